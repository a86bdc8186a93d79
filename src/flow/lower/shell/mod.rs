//! POSIX shell and Bash: statements.

mod chain;
mod test;
mod word;

use std::sync::LazyLock;

use tree_sitter::Node;

use super::JOBS;
use super::grammar::{self, Mask, Source, children, field, fields, holds_kind, opening, row, tokens};
use crate::flow::step::{
    ARGUMENTS, Action, Block, Expr, Function, Leave, Mark, Missing, Op, Program, STATUS, Step, Target,
};
use crate::source::syntax::argument::Argument;

/// The grammar takes memory by the square of a pipeline's length.
const MAX_PIPES: usize = 4000;

static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| {
    vec![
        // `*.@(ts|tsx)`
        Mask::new(r"[@?*+!](\([\w|.*-]+\))", b"()|", b'_'),
        // `case $a in (b) …`
        Mask::new(r"(?m)(?:\bin|;;|^)\s+(\()[^\s()]+(?:\([^()]*\))?\)\s", b"(", b' '),
        // `exec {log}>file`
        Mask::new(r"(\{\w+\})[<>]", b"{}", b' '),
        // `${A:-Bash(git *)}` and `${t:+$t|}`
        Mask::new(r"\$\{\w+:?[-+=?]((?:[^{}\n$]|\$\w|\$\{\w+\})*)\}", b"()|;&<>", b'_'),
        // `${text:$i:1}`
        Mask::new(r"\$\{\w+:(\$\w+:?\$?\w*|\w+:\$\w+)\}", b"$", b'_'),
        // `$((10#$x))` and `$((0x${hex}))`
        Mask::new(r"\b(\d+#|0x)\$", b"0123456789#x", b' '),
        // `[[ $a =~ ^\|(x)\{ ]]`
        Mask::new(r"(?m) =~ +(\S+) +\]\]", b"\\(){}|[]^#&;<>", b'_'),
        // `<<'END' &` and `<<END; next`
        Mask::new(r#"(?m)<<-?\s*['"]?\w+['"]?[^\n&]*\s(&)[ \t]*$"#, b"&", b' '),
        // `2>/dev/null <<<"$x"`
        Mask::new(r">\s*[&/\w]+ +(<<)<", b"<", b' '),
        // `x=$(a) 2>/dev/null`
        Mask::new(r#"=\S*\$\([^\n]*\)"? +(2>/dev/null)"#, b"2>/devnul", b' '),
        Mask::new(r"(\x00)", b"\0", b'_'),
        // A here-document whose first line starts with a backslash.
        Mask::new(r#"<<-?\s*['"]?\w+['"]?[^\n]*\n\s*(\\.)"#, b"\\`$", b'_'),
        // `a=1 b=2` on a line of its own, which the grammar joins to the next.
        Mask::new(r"(?m)^[ \t]*((?:\w+=[\w.-]* )+)\w+=[\w.-]*$", b" ", b';'),
    ]
});

pub fn lower(text: &str, allowance: usize) -> Option<Program> {
    if text.lines().any(|line| line.matches('|').count() > MAX_PIPES) || text.matches("|\n").count() > MAX_PIPES {
        return None;
    }
    grammar::lower(tree_sitter_bash::LANGUAGE.into(), &MASKS, text, allowance, |source, root| {
        let mut steps = Vec::new();
        Shell { source }.statement(root, &mut steps);
        steps
    })
}

#[derive(Clone, Copy)]
struct Shell<'a> {
    source: &'a Source<'a>,
}

fn is_redirect(node: &Node) -> bool {
    matches!(node.kind(), "file_redirect" | "heredoc_redirect" | "herestring_redirect")
}

fn set_status(status: i64, row: u32) -> Step {
    Action::set(STATUS, Expr::number(status)).at(row)
}

impl<'a> Shell<'a> {
    fn text(self, node: Node) -> &'a str {
        self.source.of(node)
    }

    /// `nodes` has the tokens between the statements too, since `&` sends one to the background.
    fn block(self, nodes: &[Node]) -> Block {
        let mut steps = Vec::new();
        for (at, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_named()) {
            if nodes.get(at + 1).is_none_or(|next| next.kind() != "&") {
                self.statement(*node, &mut steps);
                continue;
            }
            let (mut job, row) = (Vec::new(), row(*node));
            self.statement(*node, &mut job);
            steps.push(Action::Evaluate(Expr::Succeeds(vec![Action::Subshell(job).at(row)])).at(row));
            steps.extend([
                Action::set(JOBS, Op::List.of([Expr::variable(JOBS).spread(), Expr::variable(STATUS)])).at(row),
                set_status(0, row),
            ]);
        }
        steps
    }

    fn statement(self, node: Node, steps: &mut Block) {
        let Some(_level) = self.source.descend() else { return };
        let row = row(node);
        let action = match node.kind() {
            "list" | "pipeline" | "negated_command" | "redirected_statement" => {
                return steps.extend(self.chain(node).into_steps());
            }
            "command" => return self.command(node, steps),
            "variable_assignment" | "variable_assignments" => {
                let all = if node.kind() == "variable_assignment" { vec![node] } else { children(node) };
                return self.assignments(&all, steps);
            }
            "declaration_command" => return self.declaration(node, steps),
            "unset_command" => {
                Action::run(&["unset"], children(node).into_iter().map(|name| self.argument(name)), node.start_byte())
            }
            "test_command" => Action::Test(self.test_command(node)),
            "compound_statement" if opening(node) == "((" => Action::Test(Expr::After(
                self.arithmetic_steps(&children(node)),
                self.arithmetic_test(children(node).pop()).into(),
            )),
            "subshell" => Action::Subshell(self.block(&tokens(node))),
            "if_statement" => self.conditional(node),
            "case_statement" => return self.case(node, steps),
            "for_statement" => self.for_loop(node),
            "c_style_for_statement" => {
                steps.extend(self.arithmetic_steps(&fields(node, "initializer")));
                let test = self.arithmetic_test(field(node, &["condition"]));
                // The update comes first here, so that `continue` does not skip it. It only counts.
                let body = [self.arithmetic_steps(&fields(node, "update")), self.block(&fields(node, "body"))];
                Action::While(test, body.into_iter().flatten().collect())
            }
            "while_statement" => {
                let test = self.succeeds(&fields(node, "condition"));
                Action::While(
                    if opening(node) == "until" { test.negated() } else { test },
                    self.block(&fields(node, "body")),
                )
            }
            "function_definition" => self.function(node),
            "program" | "compound_statement" | "do_group" => return steps.extend(self.block(&tokens(node))),
            "ERROR" => Action::Unknown(self.block(&tokens(node))),
            _ => Action::Evaluate(self.value(node)),
        };
        steps.push(action.at(row));
    }

    fn succeeds(self, nodes: &[Node]) -> Expr {
        match nodes.iter().filter(|node| node.is_named() || node.kind() == "&").collect::<Vec<_>>()[..] {
            [only] => self.chain(*only).into_test(),
            _ => Expr::Succeeds(self.block(nodes)),
        }
    }

    fn command(self, node: Node, steps: &mut Block) {
        let parts = children(node);
        let (assignments, rest): (Vec<Node>, Vec<Node>) =
            parts.into_iter().partition(|part| part.kind() == "variable_assignment");
        let (redirects, words): (Vec<Node>, Vec<Node>) = rest.into_iter().partition(is_redirect);
        // The grammar takes `a=1 b=2` on a line of its own for the start of the next line's command.
        let is_before = |assignment: &Node| {
            let gap = words.first().and_then(|name| self.source.text.get(assignment.end_byte()..name.start_byte()));
            gap.is_none_or(|gap| gap.replace("\\\n", "").contains('\n'))
        };
        let (own_line, assignments) =
            assignments.split_at(assignments.iter().take_while(|assignment| is_before(assignment)).count());
        if !own_line.is_empty() {
            self.assignments(own_line, steps);
        }
        let row = assignments.iter().chain(&words).next().map_or(row(node), |first| row(*first));
        let action = match words.split_first() {
            Some((name, operands)) if self.text(*name) == "test" => Action::Test(self.test_of(operands, false)),
            Some((name, operands)) if self.text(*name) == "let" => Action::Unknown(self.spoiled_names(operands)),
            _ => Action::Run {
                words: words.iter().map(|word| self.argument_at(*word, row)).collect(),
                variables: assignments
                    .iter()
                    .map(|assignment| (self.name_of(*assignment).into(), self.assigned(*assignment)))
                    .collect(),
                offset: node.start_byte(),
            },
        };
        steps.extend(self.with_redirects(vec![action.at(row)], &redirects));
    }

    /// `let i++`
    fn spoiled_names(self, nodes: &[Node]) -> Block {
        let name = |node: &Node| {
            self.text(*node).split(|c: char| !c.is_alphanumeric() && c != '_').find(|name| !name.is_empty())
        };
        nodes.iter().filter_map(|node| Some(Action::set(name(node)?, Expr::unknown()).at(row(*node)))).collect()
    }

    fn name_of(self, assignment: Node) -> &'a str {
        let name = field(assignment, &["name"]);
        name.map_or("", |name| self.text(field(name, &["name"]).unwrap_or(name)))
    }

    fn assignments(self, nodes: &[Node], steps: &mut Block) {
        steps.extend(nodes.iter().map(|node| self.assignment(*node)));
        let Some(last) = nodes.last() else { return };
        // It ends as its last `$(...)` did.
        let substitutes = nodes.iter().any(|node| holds_kind(*node, &["command_substitution"]));
        steps.push(if substitutes {
            Action::Test(Expr::variable(STATUS)).at(row(*last))
        } else {
            set_status(0, row(*last))
        });
    }

    fn assignment(self, node: Node) -> Step {
        let name = self.name_of(node).into();
        let target = match field(node, &["name"]).and_then(|name| field(name, &["index"])) {
            Some(index) => Target::Element(name, self.value(index)),
            None => Target::Variable(name),
        };
        Action::Set(target, self.assigned(node)).at(row(node))
    }

    fn assigned(self, node: Node) -> Expr {
        let appends = tokens(node).iter().any(|token| token.kind() == "+=");
        let old = || Expr::variable(self.name_of(node));
        match field(node, &["value"]) {
            Some(array) if array.kind() == "array" => {
                let items = children(array);
                if let Some(entries) =
                    items.iter().map(|item| self.entry(*item)).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
                {
                    return Expr::Map(appends.then(|| (None, old())).into_iter().chain(entries).collect());
                }
                let kept = appends.then(|| Op::Items.of([old()]).spread());
                Op::List.of(kept.into_iter().chain(items.into_iter().map(|item| self.argument_at(item, row(node)))))
            }
            Some(value) if appends => Op::Concat.of([old().or(Expr::text(""), Missing::Unset), self.value(value)]),
            Some(value) => self.value(value),
            None if appends => old(),
            None => Expr::text(""),
        }
    }

    /// `export`, `local` and their like.
    fn declaration(self, node: Node, steps: &mut Block) {
        let (verb, parts) = (tokens(node).first().map_or("", |verb| self.text(*verb)), children(node));
        let (options, operands): (Vec<Node>, Vec<Node>) =
            parts.iter().partition(|part| Argument::of(self.text(**part)) != Argument::Operand);
        let switched =
            |letter: char| options.iter().find_map(|option| Argument::of(self.text(*option)).switches(letter));
        let has = |letter: char| switched(letter) == Some(true);
        let unexports = (verb == "export" && has('n')) || switched('x') == Some(false);
        let exports = (verb == "export" || has('x') || unexports).then_some(!unexports);
        let is_local = !matches!(verb, "export" | "readonly") && !has('g');
        for operand in operands.into_iter().filter(|_| !has('f') && !has('p')) {
            let (name, row) = (
                if operand.kind() == "variable_assignment" { self.name_of(operand) } else { self.text(operand) },
                row(operand),
            );
            match operand.kind() {
                // A reference to another variable, which anything may be done to from here on.
                "variable_assignment" if verb != "export" && has('n') => {
                    steps.push(Action::run(&["mapfile"], [self.assigned(operand)], node.start_byte()).at(row));
                    steps.push(Action::set(name, Expr::unknown()).at(row))
                }
                "variable_assignment" if name.is_ascii() => steps.push(self.assignment(operand)),
                "variable_name" if name.is_ascii() => {
                    steps.extend((verb == "local").then(|| Action::set(name, Expr::nothing()).at(row)))
                }
                _ => {
                    let words = options.iter().chain([&operand]).map(|word| self.argument(*word));
                    steps.push(Action::run(&[verb], words, node.start_byte()).at(row));
                    continue;
                }
            }
            let marks = exports.map(Mark::Exported).into_iter().chain(is_local.then_some(Mark::Local));
            steps.extend(marks.map(|mark| Action::Mark(name.into(), mark).at(row)));
        }
        steps.push(set_status(0, row(node)));
    }

    fn conditional(self, node: Node) -> Action {
        let (mut arms, mut otherwise) = (Vec::new(), vec![set_status(0, row(node))]);
        let is_clause = |node: &Node| matches!(node.kind(), "elif_clause" | "else_clause");
        for clause in [node].into_iter().chain(children(node).into_iter().filter(is_clause)) {
            let parts = Vec::from_iter(tokens(clause).into_iter().filter(|part| !is_clause(part)));
            match parts.iter().position(|part| part.kind() == "then") {
                Some(then) => arms.push((self.succeeds(&parts[..then]), self.block(&parts[then..]))),
                None => otherwise = self.block(&parts),
            }
        }
        Action::Branch(arms, otherwise)
    }

    fn case(self, node: Node, steps: &mut Block) {
        let subject = format!("<case>#{}", node.start_byte());
        steps.push(
            Action::set(&subject, field(node, &["value"]).map_or(Expr::unknown(), |value| self.value(value)))
                .at(row(node)),
        );
        let items = Vec::from_iter(children(node).into_iter().filter(|child| child.kind() == "case_item"));
        let arm = |item: &Node| {
            let patterns = fields(*item, "value");
            let body = Vec::from_iter(tokens(*item).into_iter().filter(|child| !patterns.contains(child)));
            let tests = patterns
                .iter()
                .take(100)
                .map(|pattern| Op::MatchesGlob.of([Expr::variable(&subject), self.pattern(&[*pattern])]));
            let test = tests
                .chain((patterns.len() > 100).then(Expr::unknown))
                .reduce(|any, test| any.or(test, Missing::False));
            (
                test.unwrap_or(Expr::unknown()),
                [set_status(0, row(*item))].into_iter().chain(self.block(&body)).collect(),
            )
        };
        // After `;&` any of the later arms may run too.
        if items.iter().any(|item| field(*item, &["fallthrough"]).is_some()) {
            return steps.extend(items.iter().map(|item| Action::Unknown(arm(item).1).at(row(*item))));
        }
        steps.push(Action::Branch(items.iter().map(arm).collect(), vec![set_status(0, row(node))]).at(row(node)));
    }

    fn for_loop(self, node: Node) -> Action {
        let item = |value: Node| match self.is_generated(value) {
            true => Op::List.of([Op::Derive.of([self.value(value)]).spread()]).spread(),
            false => self.argument(value),
        };
        let has_list = tokens(node).iter().any(|token| token.kind() == "in");
        let items =
            if has_list { Op::List.of(fields(node, "value").into_iter().map(item)) } else { Expr::variable(ARGUMENTS) };
        let name = field(node, &["variable"]).map_or("", |name| self.text(name));
        Action::Each(Target::Variable(name.into()), items, self.block(&fields(node, "body")))
    }

    fn function(self, node: Node) -> Action {
        let name = field(node, &["name"]).map_or("", |name| self.text(name));
        let mut body = self.with_redirects(self.block(&fields(node, "body")), &fields(node, "redirect"));
        body.push(Action::Leave(Leave::Return, Expr::variable(STATUS)).at(node.end_position().row as u32));
        let function = Function { name: name.into(), body, bytes: node.byte_range(), ..Function::default() };
        Action::Set(Target::ShellFunction(name.into()), Expr::Function(function.into()))
    }
}
