//! Lists, conditions and loops: which way they go where that can be known, and what fails the script.

use tree_sitter::Node;

use super::Walk;
use super::redirect::Redirects;
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::grammar::{children, fields};
use crate::launch::invocation::Output;
use crate::launch::trace;

impl<'a> Walk<'a> {
    /// Statements one after another.
    pub(super) fn sequence(
        &mut self,
        statements: &[Node<'a>],
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        let (mut status, mut exit) = (Status::default(), None);
        for &statement in statements {
            status = self.statement(statement, environment, output);
            if statement.kind() == "command" && self.text(statement).split(' ').next() == Some("exit") {
                exit = exit.or(Some((self.script.invocations.len(), self.line(statement))));
            }
            if self.skips_without_claude(statement) {
                environment.skipped_by = Some(self.line(statement));
            }
            let rest = self.source.get(statement.end_byte()..).unwrap_or_default().trim_start_matches([' ', '\t']);
            if rest.starts_with('&') && !rest.starts_with("&&") {
                status = Status::default();
            }
            // `set -e` passes over a negated command.
            if environment.exits_on_failure && !self.text(statement).starts_with("! ") {
                self.script.fatal.add(status.clone());
            }
            self.last_status = status.clone();
        }
        if let Some((first, line)) = exit {
            self.script.switch_off(first, line);
        }
        status
    }

    /// `[ -z "$ANTHROPIC_API_KEY" ] && exit 0`, `command -v claude || exit 0`, or the same as an `if`.
    fn skips_without_claude(&self, statement: Node) -> bool {
        const NEEDS: [&str; 4] = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "command -v claude", "which claude"];
        let text = self.text(statement);
        if !matches!(statement.kind(), "list" | "if_statement") || text.len() > 500 {
            return false;
        }
        let condition = text.lines().next().unwrap_or_default();
        NEEDS.iter().any(|need| condition.contains(need)) && text.contains("exit 0")
    }

    /// A statement whose failure is looked at, and so does not end the script.
    fn condition(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        let exits_on_failure = std::mem::take(&mut environment.exits_on_failure);
        let status = self.statement(node, environment, output);
        environment.exits_on_failure |= exits_on_failure;
        self.last_status = status.clone();
        status
    }

    /// Runs code that may or may not run, or that `runs` says will or will not.
    fn branch(&mut self, runs: Option<bool>, run: impl FnOnce(&mut Self) -> Status) -> Status {
        let (disk, is_doubt) = (self.script.disk.clone(), usize::from(runs.is_none()));
        self.script.doubts += is_doubt;
        let (printed, status) = self.capture(run);
        self.script.doubts -= is_doubt;
        match runs {
            Some(false) => self.script.disk = disk,
            None if !printed.is_empty() && !printed.ends_with("claude\n") => {
                self.script.print(&format!("{UNKNOWN}{printed}"))
            }
            _ => self.script.print(&printed),
        }
        status
    }

    /// Whether code ends by failing, as `{ echo "Rejected"; exit 1; }` does.
    fn fails(&self, mut node: Node) -> bool {
        while !matches!(node.kind(), "command" | "variable_assignment")
            && let Some(last) = children(node).pop()
        {
            node = last;
        }
        match self.text(node).split_whitespace().collect::<Vec<_>>()[..] {
            ["exit" | "return", code] => code != "0",
            [name, ..] if let Some((_, value)) = name.split_once('=') => matches!(value, "1" | "$?"),
            [name, ..] => matches!(name, "false" | "exit" | "die" | "fail" | "fatal" | "abort"),
            [] => false,
        }
    }

    /// `a && b` and `a || b`. A command is taken to succeed; a test is worked out if it can be.
    pub(super) fn list(
        &mut self,
        node: Node<'a>,
        redirects: Option<&Redirects<'a>>,
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        let [left, right] = children(node)[..] else { return Status::default() };
        let mut status = self.condition(left, environment, if redirects.is_some() { Output::Shown } else { output });
        let on_success = node.children(&mut node.walk()).any(|child| child.kind() == "&&");
        let succeeds = if left.kind() == "test_command" { self.test(left, environment) } else { Some(true) };
        let runs = succeeds.map(|succeeds| succeeds == on_success);
        let mut after = environment.clone();
        let last = self.branch(runs, |walk| match redirects {
            Some(redirects) => walk.with_redirects(right, redirects, &mut after, output),
            None => walk.statement(right, &mut after, output),
        });
        match runs {
            Some(true) => *environment = after,
            Some(false) => {}
            None => environment.join(&after),
        }
        if self.fails(right) {
            self.script.fatal.add(if on_success { status.negated() } else { status });
            return last;
        }
        if !on_success {
            self.script.swallow(&status, self.line(right));
            return last;
        }
        status.add(last);
        status
    }

    pub(super) fn conditional(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        let (clauses, parts): (Vec<Node>, Vec<Node>) =
            children(node).into_iter().partition(|child| child.kind().ends_with("_clause"));
        self.alternatives(node, &parts, &clauses, environment, output)
    }

    /// An `if` or an `elif` with its own `parts`, and the `clauses` that follow it.
    fn alternatives(
        &mut self,
        node: Node<'a>,
        parts: &[Node<'a>],
        clauses: &[Node<'a>],
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        let then =
            node.children(&mut node.walk()).find(|child| child.kind() == "then").map_or(0, |then| then.start_byte());
        let (conditions, body) = parts.split_at(parts.partition_point(|part| part.start_byte() < then));
        let (_, tested) =
            self.capture(|walk| conditions.iter().map(|part| walk.condition(*part, environment, Output::Shown)).last());
        let holds = if let [only] = conditions { self.test(*only, environment) } else { None };
        let (mut taken, mut other) = (environment.clone(), environment.clone());
        let mut status = self.branch(holds, |walk| walk.sequence(body, &mut taken, output));
        let otherwise = self.branch(holds.map(|holds| !holds), |walk| match clauses {
            [clause, rest @ ..] if clause.kind() == "elif_clause" && walk.script.enter(walk.line(*clause)) => {
                let status = walk.alternatives(*clause, &children(*clause), rest, &mut other, output);
                walk.script.leave();
                status
            }
            [clause, ..] => walk.sequence(&children(*clause), &mut other, output),
            [] => Status::default(),
        });
        status.add(otherwise);

        let tested = tested.unwrap_or_default();
        let is_followed_by_failure =
            node.next_named_sibling().is_some_and(|next| next.kind() == "command" && self.fails(next));
        if body.last().is_some_and(|last| self.fails(*last)) {
            self.script.fatal.add(tested.negated());
        } else if clauses.last().is_some_and(|last| self.fails(*last)) || (self.leaves(body) && is_followed_by_failure)
        {
            self.script.fatal.add(tested);
        } else {
            self.script.swallow(&tested, self.line(node));
        }

        let last_clause =
            clauses.first().filter(|clause| clause.kind() == "else_clause").map(|clause| children(*clause));
        let taken = (holds != Some(false) && !self.leaves(body)).then_some(taken);
        let other = (holds != Some(true) && !self.leaves(&last_clause.unwrap_or_default())).then_some(other);
        match (taken, other) {
            (Some(mut taken), Some(other)) => {
                taken.join(&other);
                *environment = taken;
            }
            (Some(only), None) | (None, Some(only)) => *environment = only,
            (None, None) => {}
        }
        status
    }

    fn leaves(&self, statements: &[Node]) -> bool {
        statements
            .last()
            .is_some_and(|last| matches!(self.text(*last).split(' ').next(), Some("exit" | "return" | "continue")))
    }

    pub(super) fn case(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        let subject = node.child_by_field_name("value").map(|value| self.word(value, environment)).unwrap_or_default();
        let (before, mut status) = (environment.clone(), Status::default());
        for item in children(node).into_iter().filter(|child| child.kind() == "case_item") {
            if !self.script.spend(self.line(item), environment.size()) {
                break;
            }
            let patterns = fields(item, "value");
            let body: Vec<Node> = children(item).into_iter().filter(|child| !patterns.contains(child)).collect();
            let mut arm = before.clone();
            status.add(self.branch(None, |walk| walk.sequence(&body, &mut arm, output)));
            environment.join(&arm);
            if self.fails(item) {
                let (tested, is_default) =
                    (Status::of_test(&subject.text), patterns.iter().any(|pattern| self.text(*pattern) == "*"));
                self.script.fatal.add(if is_default { tested } else { tested.negated() });
            }
        }
        status
    }

    pub(super) fn for_loop(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        let values: Vec<Word> =
            fields(node, "value").into_iter().flat_map(|value| self.words(value, environment)).collect();
        let value = match &values[..] {
            [only] if !only.text.contains('*') => Word { spreads: false, ..only.clone() },
            // A search for the program among the places where it may be.
            _ if let Some(program) = values.iter().find(|value| crate::launch::kinds::is_claude(&value.text)) => {
                program.clone()
            }
            _ => Word::new(trace::derived(values.iter().map(|value| &*value.text)), self.line(node)),
        };
        for name in fields(node, "variable") {
            environment.set(self.text(name), vec![value.clone()]);
        }
        self.sequence(&fields(node, "body"), environment, output)
    }

    pub(super) fn while_loop(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        for condition in fields(node, "condition").into_iter().filter(Node::is_named) {
            self.condition(condition, environment, Output::Shown);
        }
        self.sequence(&fields(node, "body"), environment, output)
    }

    /// How `[ … ]` depends on what launches printed.
    pub(super) fn test_status(&mut self, node: Node<'a>, environment: &mut Environment) -> Status {
        let (mut pending, mut operands) = (children(node), String::new());
        while let Some(part) = pending.pop() {
            if part.kind().ends_with("_expression") {
                pending.extend(children(part));
            } else {
                operands += &self.word(part, environment).text;
            }
        }
        let text = self.text(node);
        let holds_of_nothing = [" != ", " -ne ", " -z ", " -gt ", " ! "].iter().any(|operator| text.contains(operator));
        if holds_of_nothing { Status::of_test(&operands).negated() } else { Status::of_test(&operands) }
    }

    /// The result of `[ -z "$A" ]`, `[ "$A" = b ]` and the like, if it can be known.
    fn test(&mut self, node: Node<'a>, environment: &mut Environment) -> Option<bool> {
        if node.kind() == "test_command" { self.holds(node.named_child(0)?, environment) } else { None }
    }

    fn holds(&mut self, expression: Node<'a>, environment: &mut Environment) -> Option<bool> {
        let operator = self.text(expression.child_by_field_name("operator")?);
        let operands: Vec<Node> =
            children(expression).into_iter().filter(|child| child.kind() != "test_operator").collect();
        if let ("!", [inner]) = (operator, &operands[..])
            && !self.text(*inner).starts_with('!')
        {
            return self.holds(*inner, environment).map(|holds| !holds);
        }
        // Its substitutions have been run already, and must not launch twice.
        if self.text(expression).contains("$(") {
            return None;
        }
        let operands: Vec<Word> = operands.into_iter().map(|operand| self.word(operand, environment)).collect();
        match (operator, &operands[..]) {
            _ if operands.iter().any(|word| word.text.contains([UNKNOWN, '*'])) => None,
            ("-z" | "-n", [only]) => Some(only.text.is_empty() == (operator == "-z")),
            ("-f" | "-e" | "-r" | "-x", [file]) => self.script.open_at(&environment.cwd, file).map(|_| true),
            ("=" | "==" | "!=", [left, right]) => Some((left.text == right.text) == (operator != "!=")),
            _ => None,
        }
    }
}
