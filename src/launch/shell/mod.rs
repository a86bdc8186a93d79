//! Follows a shell script without running it.

mod builtin;
mod environment;
mod expand;
mod redirect;

use std::collections::{BTreeMap, HashSet};

use tree_sitter::Node;

use super::grammar::{self, children, fields};
use super::{Output, Script, command};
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
        functions: BTreeMap::new(),
        called: HashSet::new(),
        running: Vec::new(),
        launched: HashSet::new(),
        last_command: Vec::new(),
    };
    walk.statement(tree.root_node(), environment, output);
    // A function that nothing here calls may still be called by whoever sources the file.
    for (name, body) in walk.functions.clone() {
        if !walk.called.contains(name) && walk.script.spend(first_line, environment.size()) {
            walk.statement(body, &mut environment.clone(), Output::Shown);
        }
    }
}

struct Walk<'a> {
    source: &'a str,
    first_line: u32,
    script: &'a mut Script,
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
        if !self.script.spend(self.line(node), environment.size()) || !self.script.enter(self.line(node)) {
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
                    if !self.script.spend(self.line(item), environment.size()) {
                        break;
                    }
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
        self.script.leave();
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
        } else if !builtin::apply(&program.text, arguments, environment) && !self.launched.contains(&node.start_byte())
        {
            let before = self.script.invocations.len();
            command::run(&words, own, output, self.script);
            if self.script.invocations.len() > before {
                self.launched.insert(node.start_byte());
            }
        }
        self.last_command = words;
    }
}
