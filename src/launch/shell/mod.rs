//! Follows a shell script without running it.

mod environment;
mod expand;

use std::collections::{BTreeMap, HashSet};

use tree_sitter::Node;

use super::grammar::{self, Budget, children, fields};
use super::{Output, Script, change_dir, command};
use crate::claude::flags::{UNKNOWN, Word};
pub use environment::{Environment, either};

/// Follows `text`, which starts on `first_line` of its file, and leaves `environment` as it ends.
pub fn run(text: &str, first_line: u32, environment: &mut Environment, script: &mut Script) {
    run_with_output(text, first_line, environment, Output::Shown, script);
}

pub(super) fn run_with_output(
    text: &str,
    first_line: u32,
    environment: &mut Environment,
    output: Output,
    script: &mut Script,
) {
    let source = &format!("{text}\n");
    let Some(tree) = grammar::parse(&tree_sitter_bash::LANGUAGE.into(), source, first_line, script) else { return };
    let mut walk = Walk {
        source,
        first_line,
        script,
        budget: Budget::default(),
        functions: BTreeMap::new(),
        called: HashSet::new(),
        running: Vec::new(),
        launched: HashSet::new(),
        last_command: Vec::new(),
    };
    walk.statement(tree.root_node(), environment, output);
    // A function that nothing here calls may still be called by whoever sources the file.
    for (name, body) in walk.functions.clone() {
        if !walk.called.contains(name) {
            walk.statement(body, &mut environment.clone(), Output::Shown);
        }
    }
}

struct Walk<'a> {
    source: &'a str,
    first_line: u32,
    script: &'a mut Script,
    budget: Budget,
    functions: BTreeMap<&'a str, Node<'a>>,
    called: HashSet<&'a str>,
    running: Vec<&'a str>,
    /// Commands already recorded, since a function may be called many times.
    launched: HashSet<usize>,
    last_command: Vec<Word>,
}

impl<'a> Walk<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn line(&self, node: Node) -> u32 {
        self.first_line + node.start_position().row as u32
    }

    fn statement(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) {
        if !self.budget.enter(self.line(node), self.script) {
            return;
        }
        match node.kind() {
            "command" => self.command(node, &[], environment, output),
            "variable_assignment" => _ = self.assign(node, environment),
            "declaration_command" => self.declare(node, environment),
            "unset_command" => children(node).into_iter().for_each(|name| environment.unset(self.text(name))),
            "redirected_statement" => self.redirected(node, environment, output),
            "pipeline" => self.pipeline(node, environment, output),
            "subshell" => {
                let mut inner = environment.clone();
                children(node).into_iter().for_each(|child| self.statement(child, &mut inner, output));
                environment.for_later_steps = inner.for_later_steps;
            }
            "list" => self.list(node, environment, output),
            "function_definition" => self.functions.extend(
                node.child_by_field_name("name").map(|name| self.text(name)).zip(node.child_by_field_name("body")),
            ),
            "if_statement" => self.conditional(node, environment, output),
            "case_statement" => {
                let before = environment.clone();
                for item in children(node).into_iter().filter(|child| child.kind() == "case_item") {
                    let mut branch = before.clone();
                    children(item).into_iter().for_each(|child| self.statement(child, &mut branch, output));
                    environment.join(&branch);
                }
            }
            "for_statement" => {
                let values: Vec<Word> =
                    fields(node, "value").into_iter().flat_map(|value| self.words(value, environment)).collect();
                let value = if let [only] = &values[..]
                    && !only.text.contains('*')
                {
                    Word { spreads: false, ..only.clone() }
                } else {
                    Word::unknown(self.line(node))
                };
                fields(node, "variable")
                    .into_iter()
                    .for_each(|name| environment.set(self.text(name), vec![value.clone()]));
                fields(node, "body").into_iter().for_each(|body| self.statement(body, environment, output));
            }
            "command_substitution" | "process_substitution" => _ = self.words(node, environment),
            _ => children(node).into_iter().for_each(|child| self.statement(child, environment, output)),
        }
        self.budget.leave();
    }

    /// `a && b` and `a || b`. A command is taken to succeed; a test is worked out if it can be.
    fn list(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) {
        let [left, right] = children(node)[..] else { return };
        self.statement(
            left,
            environment,
            if node.parent().is_some_and(|parent| parent.kind() == "redirected_statement") {
                Output::Shown
            } else {
                output
            },
        );
        let on_success = node.children(&mut node.walk()).any(|child| child.kind() == "&&");
        let succeeds = if left.kind() == "test_command" { self.test(left, environment) } else { Some(true) };
        let mut after = environment.clone();
        self.statement(right, &mut after, output);
        match succeeds.map(|succeeds| succeeds == on_success) {
            Some(true) => *environment = after,
            Some(false) => {}
            None => environment.join(&after),
        }
    }

    fn conditional(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) {
        let conditions = fields(node, "condition").into_iter().filter(Node::is_named).collect::<Vec<_>>();
        conditions.iter().for_each(|condition| self.statement(*condition, environment, Output::Shown));
        let holds = if let [only] = conditions[..] { self.test(only, environment) } else { None };
        let (clauses, body): (Vec<Node>, Vec<Node>) = children(node)
            .into_iter()
            .filter(|child| !conditions.contains(child))
            .partition(|child| child.kind().ends_with("_clause"));
        let mut branch = |statements: &[Node<'a>]| {
            let mut state = environment.clone();
            statements.iter().for_each(|statement| self.statement(*statement, &mut state, output));
            let leaves = statements
                .last()
                .is_some_and(|last| matches!(self.text(*last).split(' ').next(), Some("exit" | "return" | "continue")));
            (!leaves).then_some(state)
        };
        let taken = branch(&body);
        let mut others: Vec<_> = clauses.iter().map(|clause| branch(&children(*clause))).collect();
        if clauses.last().is_none_or(|last| last.kind() != "else_clause") {
            others.push(Some(environment.clone()));
        }
        let possible = std::iter::once(taken.filter(|_| holds != Some(false)))
            .chain(others.into_iter().filter(|_| holds != Some(true)));
        if let Some(after) = possible.flatten().reduce(|mut one, other| {
            one.join(&other);
            one
        }) {
            *environment = after;
        }
    }

    /// The result of `[ -z "$A" ]`, `[ "$A" = b ]` and the like, if it can be known.
    fn test(&mut self, node: Node<'a>, environment: &mut Environment) -> Option<bool> {
        let expression = node.named_child(0).filter(|_| node.kind() == "test_command")?;
        let operator = self.text(expression.child_by_field_name("operator")?);
        let operands = children(expression).into_iter().filter(|child| child.kind() != "test_operator");
        let operands: Vec<Word> = operands.map(|operand| self.word(operand, environment)).collect();
        match (operator, &operands[..]) {
            _ if operands.iter().any(|word| word.text.contains([UNKNOWN, '*'])) => None,
            ("-z" | "-n", [only]) => Some(only.text.is_empty() == (operator == "-z")),
            ("=" | "==" | "!=", [left, right]) => Some((left.text == right.text) == (operator != "!=")),
            _ => None,
        }
    }

    fn pipeline(&mut self, node: Node<'a>, environment: &Environment, output: Output) {
        let stages = children(node);
        for (index, stage) in stages.iter().enumerate() {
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

    fn redirected(&mut self, node: Node<'a>, environment: &mut Environment, mut output: Output) {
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

    fn assign(&mut self, node: Node<'a>, environment: &mut Environment) -> &'a str {
        let name = node.child_by_field_name("name").map_or("", |name| self.text(name));
        let appends = self.text(node).get(name.len()..).is_some_and(|rest| rest.starts_with("+="));
        let mut values = if appends { environment.get(name).unwrap_or_default() } else { Vec::new() };
        match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => {
                children(array).into_iter().for_each(|item| values.extend(self.words(item, environment)))
            }
            value => {
                let added = value.map(|value| self.word(value, environment).text).unwrap_or_default();
                values =
                    vec![Word::new(values.first().map_or("", |old| &old.text).to_owned() + &added, self.line(node))];
            }
        }
        environment.set(name, values);
        name
    }

    fn declare(&mut self, node: Node<'a>, environment: &mut Environment) {
        let parts = children(node);
        let has_option = |letter: char| {
            parts.iter().any(|part| self.text(*part).starts_with('-') && self.text(*part).contains(letter))
        };
        let is_export = self.text(node).starts_with("export");
        let exports = (is_export || has_option('x')).then(|| !(is_export && has_option('n')));
        for part in parts.iter().copied() {
            let name = match part.kind() {
                "variable_assignment" => self.assign(part, environment).to_owned(),
                _ => {
                    let word = self.word(part, environment);
                    let (name, value) =
                        word.text.split_once('=').map_or((&*word.text, None), |(name, value)| (name, Some(value)));
                    value.into_iter().for_each(|value| environment.set(name, vec![Word::new(value, word.line)]));
                    environment.unknown_exports |= is_export && name.contains(UNKNOWN);
                    name.to_owned()
                }
            };
            exports.into_iter().for_each(|exported| environment.mark_exported(&name, exported));
        }
    }

    /// `after_redirects` are arguments that the grammar files under a redirection.
    fn command(&mut self, node: Node<'a>, after_redirects: &[Node<'a>], environment: &mut Environment, output: Output) {
        let parts =
            fields(node, "name").into_iter().chain(fields(node, "argument")).chain(after_redirects.iter().copied());
        let words: Vec<Word> = parts.flat_map(|part| self.words(part, environment)).collect();
        fields(node, "redirect").into_iter().for_each(|redirect| self.statement(redirect, environment, Output::Shown));
        let assignments: Vec<Node> =
            children(node).into_iter().filter(|child| child.kind() == "variable_assignment").collect();
        let mut own = environment.clone();
        for assignment in &assignments {
            let name = self.assign(*assignment, &mut own);
            own.mark_exported(name, true);
        }
        let Some((program, arguments)) = words.split_first() else { return };
        if let Some((&name, &body)) =
            self.functions.get_key_value(&*program.text).filter(|(name, _)| !self.running.contains(name))
        {
            self.called.insert(name);
            self.running.push(name);
            own.parameters = Some(arguments.to_vec());
            self.statement(body, &mut own, output);
            self.running.pop();
            if assignments.is_empty() {
                own.parameters = environment.parameters.take();
                *environment = own;
            }
        } else if !builtin(&program.text, arguments, environment) && !self.launched.contains(&node.start_byte()) {
            let before = self.script.invocations.len();
            command::run(&words, own, output, self.script);
            if self.script.invocations.len() > before {
                self.launched.insert(node.start_byte());
            }
        }
        self.last_command = words;
    }
}

/// Applies a command that changes the shell itself, and says whether it was one.
fn builtin(program: &str, arguments: &[Word], environment: &mut Environment) -> bool {
    let mut operands = arguments.iter().filter(|word| !word.text.starts_with('-') || word.text == "-");
    let has = |wanted: &dyn Fn(&str) -> bool| arguments.iter().any(|word| wanted(&word.text));
    match program {
        "cd" | "pushd" => {
            let next = match operands.next() {
                Some(target) if target.text == "-" => {
                    environment.dir_stack.pop().unwrap_or_else(|| Word::unknown(target.line))
                }
                Some(target) if environment.has_cloned => Word::unknown(target.line),
                Some(target) => change_dir(&environment.cwd, target),
                None => Word::new("/elsewhere", 0),
            };
            environment.dir_stack.truncate(32);
            environment.dir_stack.push(std::mem::replace(&mut environment.cwd, next));
        }
        "git" | "gh" if has(&|text| matches!(text, "clone" | "worktree")) => environment.has_cloned = true,
        "popd" => environment.cwd = environment.dir_stack.pop().unwrap_or_else(|| environment.cwd.clone()),
        "set" if has(&|text| text == "+a") => environment.export_all = false,
        "set" => {
            environment.export_all |= has(&|text| text == "allexport" || (text.starts_with('-') && text.contains('a')))
        }
        "shift" => environment
            .parameters
            .iter_mut()
            .filter(|given| given.first().is_some_and(|first| !first.spreads))
            .for_each(|given| _ = given.remove(0)),
        "read" | "mapfile" | "readarray" => operands.for_each(|name| {
            environment.set(&name.text, vec![Word { spreads: program != "read", ..Word::unknown(name.line) }])
        }),
        "source" | "." if has(&|text| text.ends_with("/activate") || text.ends_with("nvm.sh")) => {}
        "source" | "." => {
            environment.sourced = true;
            environment.unknown_exports |= environment.export_all || has(&|text| text.contains("env"));
        }
        "npm" | "pnpm" | "bun" | "yarn" if has(&|text| matches!(text, "install" | "i" | "add")) => {
            environment.installed =
                arguments.iter().find_map(|word| command::pinned_version(&word.text)).or(environment.installed);
        }
        _ => return false,
    }
    true
}
