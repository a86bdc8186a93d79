//! Where a command's input comes from and its output goes: a pipe, a file or `$GITHUB_ENV`.

use tree_sitter::Node;

use super::Walk;
use crate::claude::flags::Word;
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::grammar::{children, fields};
use crate::launch::invocation::Output;

/// A command's redirections.
#[derive(Default)]
pub(super) struct Redirects<'a> {
    pub stdin: Option<Word>,
    /// The file, and whether it is added to.
    stdout: Option<(Word, bool)>,
    is_consumed: bool,
    /// Arguments that the grammar files under a redirection.
    pub arguments: Vec<Node<'a>>,
    /// What follows a here-document's marker on its line: the rest of a pipeline, or of a list.
    piped_to: Vec<Node<'a>>,
    followed_by: Vec<Node<'a>>,
}

impl<'a> Walk<'a> {
    pub(super) fn pipeline(&mut self, stages: &[Node<'a>], environment: &Environment, output: Output) -> Status {
        let (mut stdin, mut status) = (environment.stdin.clone(), Status::default());
        for (index, &stage) in stages.iter().enumerate() {
            if !self.script.spend(self.line(stage), 8 * stages.len()) {
                break;
            }
            let piped = self.use_of_output(&stages[index + 1..], output);
            let mut own = Environment { stdin, ..environment.clone() };
            let (printed, last) = self.capture(|walk| walk.in_process(|walk| walk.statement(stage, &mut own, piped)));
            stdin = Some(Word::new(printed, self.line(stage)));
            if !environment.pipes_fail {
                status = Status::default();
            }
            status.add(last);
        }
        self.script.print(&stdin.unwrap_or_default().text);
        // The grammar puts a `!` on the first stage, where the shell applies it to the whole.
        let is_negated = stages.len() > 1 && stages[0].kind() == "negated_command";
        if is_negated { status.negated() } else { status }
    }

    fn use_of_output(&self, later_stages: &[Node], output: Output) -> Output {
        let texts = || later_stages.iter().take(20).map(|stage| self.text(*stage));
        let takes_first = |text: &str| {
            ["head ", "head\n", "first(", "-m1", "-m 1", "[0]"].iter().any(|sign| format!("{text} ").contains(sign))
        };
        match texts().all(|text| matches!(text.split(' ').next(), Some("tee" | "cat" | "less" | "ts"))) {
            _ if texts().any(takes_first) => Output::FirstResultTaken,
            true => output,
            false => Output::Consumed,
        }
    }

    pub(super) fn redirects(&mut self, node: Node<'a>, environment: &mut Environment) -> Redirects<'a> {
        let mut found = Redirects::default();
        let mut pending = fields(node, "redirect");
        pending.extend(
            children(node)
                .into_iter()
                .filter(|child| child.kind() == "herestring_redirect" && !fields(node, "redirect").contains(child)),
        );
        while let Some(redirect) = pending.pop() {
            let parts = children(redirect);
            match redirect.kind() {
                "heredoc_redirect" => {
                    pending.extend(fields(redirect, "redirect"));
                    found.arguments.extend(fields(redirect, "argument"));
                    let body = parts.iter().find(|part| part.kind() == "heredoc_body");
                    found.stdin = body.map(|body| self.word(*body, environment));
                    found.piped_to =
                        parts.into_iter().filter(|part| part.kind() == "pipeline").flat_map(children).collect();
                    found.followed_by = fields(redirect, "right");
                }
                "herestring_redirect" => found.stdin = parts.last().map(|text| self.word(*text, environment)),
                _ => self.file_redirect(redirect, environment, &mut found),
            }
        }
        found
    }

    fn file_redirect(&mut self, redirect: Node<'a>, environment: &mut Environment, found: &mut Redirects<'a>) {
        let mut destinations = fields(redirect, "destination").into_iter();
        let Some(destination) = destinations.next() else { return };
        let (target, text) = (self.word(destination, environment), self.text(redirect).trim_start_matches('1'));
        found.arguments.extend(destinations);
        if text.starts_with('<') && destination.kind() == "process_substitution" {
            found.stdin = Some(target);
        } else if text.starts_with('<') && target.text != "/dev/tty" {
            found.stdin = Some(self.script.contents(&environment.cwd, &target));
        } else if text.starts_with('>') || text.starts_with("&>") {
            found.is_consumed |=
                !["/dev/", "log", "LOG", "&", "GITHUB_STEP_SUMMARY"].iter().any(|sign| text.contains(sign));
            found.stdout = Some((target, text.contains(">>")));
        }
    }

    pub(super) fn redirected(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        let Some(body) = node.child_by_field_name("body") else { return Status::default() };
        let redirects = self.redirects(node, environment);
        self.with_redirects(body, &redirects, environment, output)
    }

    /// The grammar hangs a redirection on a whole list or pipeline, where it belongs to the last command.
    pub(super) fn with_redirects(
        &mut self,
        body: Node<'a>,
        redirects: &Redirects<'a>,
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        if body.kind() == "list" && self.script.enter(self.line(body)) {
            let status = self.list(body, Some(redirects), environment, output);
            self.script.leave();
            return status;
        }
        let own_output =
            self.use_of_output(&redirects.piped_to, if redirects.is_consumed { Output::Consumed } else { output });
        let outer_stdin = environment.stdin.clone();
        environment.stdin = redirects.stdin.clone().or(outer_stdin.clone());
        let (mut printed, mut status) = self.capture(|walk| match body.kind() {
            "command" => walk.command(body, &redirects.arguments, environment, own_output),
            _ => walk.statement(body, environment, own_output),
        });
        environment.stdin = outer_stdin;
        if let Some((file, appends)) = &redirects.stdout {
            self.write(file, std::mem::take(&mut printed), *appends, environment);
        }
        if redirects.piped_to.is_empty() {
            self.script.print(&printed);
        } else {
            let piped = Environment { stdin: Some(Word::new(printed, self.line(body))), ..environment.clone() };
            status = self.pipeline(&redirects.piped_to, &piped, output);
        }
        redirects.followed_by.iter().for_each(|next| _ = self.statement(*next, environment, Output::Shown));
        status
    }

    fn write(&mut self, file: &Word, printed: String, appends: bool, environment: &Environment) {
        if file.text.ends_with("GITHUB_ENV") {
            return self.script.export_to_later_steps(&printed, file.line);
        }
        let is_a_stream = file.text.starts_with("/dev/") || file.text.chars().all(|c| c.is_ascii_digit() || c == '-');
        match (is_a_stream, appends) {
            (true, _) => {}
            (false, true) => self.script.append(&environment.cwd, file, Word::new(printed, file.line)),
            (false, false) => self.script.write(&environment.cwd, file, Word::new(printed, file.line)),
        }
    }
}
