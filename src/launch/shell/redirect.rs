//! Where a command's output goes: a pipe, a file or `$GITHUB_ENV`.

use tree_sitter::Node;

use super::{Environment, Walk};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::Output;
use crate::launch::grammar::{children, fields};

impl<'a> Walk<'a> {
    pub(super) fn pipeline(&mut self, node: Node<'a>, environment: &Environment, output: Output) {
        let stages = children(node);
        for (index, stage) in stages.iter().enumerate() {
            if !self.script.spend(self.line(*stage), node.byte_range().len() / 8) {
                break;
            }
            let piped = self.use_of_output(&stages[index + 1..], output);
            self.statement(*stage, &mut environment.clone(), piped);
        }
    }

    fn use_of_output(&self, later_stages: &[Node], output: Output) -> Output {
        let texts = || later_stages.iter().map(|stage| self.text(*stage));
        let takes_first = |text: &str| {
            ["head ", "head\n", "first(", "-m1", "-m 1", "[0]"].iter().any(|sign| format!("{text} ").contains(sign))
        };
        match texts().all(|text| matches!(text.split(' ').next(), Some("tee" | "cat" | "less" | "ts"))) {
            _ if texts().any(takes_first) => Output::FirstResultTaken,
            true => output,
            false => Output::Consumed,
        }
    }

    pub(super) fn redirected(&mut self, node: Node<'a>, environment: &mut Environment, mut output: Output) {
        let (mut heredoc, mut to_github_env, mut after_heredoc, mut arguments) = (None, false, Vec::new(), Vec::new());
        let mut redirects = fields(node, "redirect");
        while let Some(redirect) = redirects.pop() {
            if redirect.kind() == "heredoc_redirect" {
                redirects.extend(fields(redirect, "redirect"));
                arguments.extend(fields(redirect, "argument"));
                heredoc = children(redirect).into_iter().find(|child| child.kind() == "heredoc_body");
                after_heredoc = children(redirect)
                    .into_iter()
                    .filter(|child| child.kind() == "pipeline")
                    .chain(fields(redirect, "right"))
                    .collect();
                continue;
            }
            let text = self.text(redirect);
            let mut destinations = fields(redirect, "destination").into_iter();
            destinations.next().into_iter().for_each(|target| _ = self.words(target, environment));
            arguments.extend(destinations);
            to_github_env |= text.contains("GITHUB_ENV");
            let is_record = ["/dev/", "log", "LOG", "&", "GITHUB_STEP_SUMMARY"].iter().any(|sign| text.contains(sign));
            if text.trim_start_matches('1').starts_with('>') && !is_record {
                output = Output::Consumed;
            }
        }
        let stages: Vec<Node> =
            after_heredoc.iter().copied().filter(|node| node.kind() == "pipeline").flat_map(children).collect();
        let output = self.use_of_output(&stages, output);
        let Some(body) = node.child_by_field_name("body") else { return };
        let heredoc = heredoc.map(|text| self.word(text, environment));
        if to_github_env {
            self.write_github_env(body, heredoc, environment);
        } else if body.kind() == "command" {
            self.command(body, &arguments, environment, output);
        } else {
            self.statement(body, environment, output);
        }
        after_heredoc.into_iter().for_each(|next| self.statement(next, environment, Output::Shown));
    }

    fn write_github_env(&mut self, body: Node<'a>, heredoc: Option<Word>, environment: &mut Environment) {
        let mut printed: Vec<Word> = heredoc.into_iter().collect();
        for statement in if body.kind() == "compound_statement" { children(body) } else { vec![body] } {
            self.statement(statement, environment, Output::Consumed);
            let command = std::mem::take(&mut self.last_command);
            let is_print = command.first().is_some_and(|program| matches!(&*program.text, "echo" | "printf"));
            printed.extend(command.into_iter().skip(1).filter(|_| is_print));
        }
        for word in printed {
            let text = word.text.replace("\\n", "\n").replace("%s", &UNKNOWN.to_string());
            let entries = (word.line..)
                .zip(text.lines())
                .filter_map(|(line, entry)| Some((line, entry.trim_start().split_once('=')?)));
            environment
                .for_later_steps
                .extend(entries.map(|(line, (name, value))| (name.to_owned(), Word::new(value, line))));
        }
    }
}
