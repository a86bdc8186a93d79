//! Python, JavaScript and TypeScript: statements. The two grammars name their nodes differently and mean much the
//! same, so one lowering serves both.

mod definition;
mod expression;

use std::sync::LazyLock;

use foldhash::HashSet;
use tree_sitter::Node;

use super::grammar::{self, Mask, Source, child_of_kind, children, field, fields, row};
use crate::flow::language::Language;
use crate::flow::step::{Action, Block, Expr, Leave, Missing, Name, Op, Program, Target};

/// `f<typeof import("x")>()`
static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| {
    vec![Mask::new(r"(\x00)", b"\0", b'_'), Mask::new(r#"<typeof (import\(["'][^"'\n]*["']\))"#, b"()\"'./@-:~", b'_')]
});
const DO_NOTHING: [&str; 9] = [
    "pass_statement",
    "empty_statement",
    "interface_declaration",
    "type_alias_declaration",
    "ambient_declaration",
    "function_signature",
    "future_import_statement",
    "hash_bang_line",
    "enum_declaration",
];

const FUNCTIONS: [&str; 3] = ["function_definition", "function_declaration", "generator_function_declaration"];
const CLASSES: [&str; 3] = ["class_definition", "class_declaration", "abstract_class_declaration"];

fn is_definition(node: Node) -> bool {
    FUNCTIONS.contains(&node.kind()) || CLASSES.contains(&node.kind())
}

pub fn lower(language: Language, text: &str, allowance: usize) -> Option<Program> {
    let grammar = match language {
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        _ => tree_sitter_typescript::LANGUAGE_TSX,
    };
    grammar::lower(grammar.into(), &MASKS, text, allowance, |source, root| {
        Lowering { source, is_python: language == Language::Python, scopes: Vec::new(), has_yielded: false }.block(root)
    })
}

/// The names that a function or a block declares. Each becomes `name#start`, so that the interpreter needs no scopes.
struct Scope<'a> {
    start: usize,
    names: HashSet<&'a str>,
    /// Python's `global` and `nonlocal`.
    outer: HashSet<&'a str>,
}

struct Lowering<'a> {
    source: &'a Source<'a>,
    is_python: bool,
    scopes: Vec<Scope<'a>>,
    /// The function that is being lowered is a generator.
    has_yielded: bool,
}

impl<'a> Lowering<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.of(node)
    }

    fn name(&self, name: &str) -> Name {
        let scope = self.scopes.iter().rev().find(|scope| scope.names.contains(name));
        scope.map_or_else(|| format!("{name}#"), |scope| format!("{name}#{}", scope.start)).into()
    }

    fn declare(&mut self, name: &'a str) -> Name {
        if let Some(scope) = self.scopes.last_mut().filter(|scope| !scope.outer.contains(name)) {
            scope.names.insert(name);
        }
        self.name(name)
    }

    fn in_scope<T>(&mut self, node: Node, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope { start: node.start_byte(), names: HashSet::default(), outer: HashSet::default() });
        let lowered = lower(self);
        self.scopes.pop();
        lowered
    }

    fn part(&mut self, node: Node, names: &[&str]) -> Block {
        field(node, names).map(|body| self.block(body)).unwrap_or_default()
    }

    fn block(&mut self, node: Node) -> Block {
        let mut steps = Vec::new();
        self.statement(node, &mut steps);
        steps
    }

    /// JavaScript's functions are there from the start of their block.
    fn sequence(&mut self, nodes: Vec<Node>, steps: &mut Block) {
        let is_hoisted = |node: &&Node| {
            !self.is_python && FUNCTIONS.contains(&field(**node, &["declaration"]).unwrap_or(**node).kind())
        };
        let (hoisted, rest): (Vec<Node>, Vec<Node>) = nodes.iter().partition(is_hoisted);
        for node in nodes
            .iter()
            .filter(|_| !self.is_python)
            .map(|node| field(*node, &["declaration"]).unwrap_or(*node))
            .collect::<Vec<_>>()
        {
            let names = if node.kind() == "lexical_declaration" { children(node) } else { vec![node] };
            let names = names.into_iter().filter(|node| is_definition(*node) || node.kind() == "variable_declarator");
            names.filter_map(|node| field(node, &["name"])).for_each(|name| _ = self.declare(self.text(name)));
        }
        hoisted.into_iter().chain(rest).for_each(|node| self.statement(node, steps));
    }

    fn statement(&mut self, node: Node, steps: &mut Block) {
        let source = self.source;
        let Some(_level) = source.descend() else { return };
        let first =
            |lowering: &mut Self| children(node).first().map_or(Expr::nothing(), |value| lowering.expression(*value));
        let action = match node.kind() {
            kind if DO_NOTHING.contains(&kind) => return,
            "statement_block" => return self.in_scope(node, |lowering| lowering.sequence(children(node), steps)),
            "module"
            | "program"
            | "block"
            | "else_clause"
            | "finally_clause"
            | "lexical_declaration"
            | "variable_declaration" => {
                return self.sequence(children(node), steps);
            }
            "export_statement" | "decorated_definition" | "labeled_statement" => {
                return field(node, &["declaration", "value", "definition", "body"])
                    .into_iter()
                    .for_each(|inner| self.statement(inner, steps));
            }
            "expression_statement" => return children(node).into_iter().for_each(|inner| self.statement(inner, steps)),
            "import_statement" | "import_from_statement" => return self.import(node, steps),
            "global_statement" | "nonlocal_statement" => {
                let names = Vec::from_iter(children(node).into_iter().map(|name| self.text(name)));
                return self.scopes.last_mut().into_iter().for_each(|scope| scope.outer.extend(&names));
            }
            kind if is_definition(node) => {
                let name = self.declare(field(node, &["name"]).map_or("", |name| self.text(name)));
                Action::Set(
                    Target::Variable(name),
                    if CLASSES.contains(&kind) { self.class(node) } else { self.function(node, None) },
                )
            }
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "augmented_assignment"
            | "augmented_assignment_expression" => {
                return steps.extend(self.assignment(node).map(|action| action.at(row(node))));
            }
            "delete_statement" => {
                return steps.extend(Vec::from_iter(
                    children(node)
                        .into_iter()
                        .map(|target| Action::Set(self.target(target, false), Expr::nothing()).at(row(node))),
                ));
            }
            "if_statement" => self.conditional(node),
            "switch_statement" | "match_statement" => self.switch(node),
            "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => {
                return self.repetition(node, steps);
            }
            "try_statement" => self.attempt(node),
            "with_statement" => {
                let items = child_of_kind(node, "with_clause").map(children).unwrap_or_default();
                steps.extend(Vec::from_iter(
                    items.into_iter().map(|item| Action::Evaluate(self.operand(item, &["value"])).at(row(item))),
                ));
                return steps.extend(self.part(node, &["body"]));
            }
            "return_statement" => Action::Leave(Leave::Return, first(self)),
            "raise_statement"
                if let Some(call) = children(node).pop()
                    && self.text(field(call, &["function"]).unwrap_or(call)) == "SystemExit" =>
            {
                let status = field(call, &["arguments"]).and_then(|arguments| children(arguments).pop());
                Action::Leave(Leave::Exit, status.map_or(Expr::nothing(), |status| self.expression(status)))
            }
            "raise_statement" | "throw_statement" => Action::Leave(Leave::Throw, first(self)),
            "assert_statement" => Action::Branch(
                vec![(first(self), Vec::new())],
                vec![Action::Leave(Leave::Throw, Expr::nothing()).at(row(node))],
            ),
            "break_statement" => Action::Leave(Leave::Break, Expr::nothing()),
            "continue_statement" => Action::Leave(Leave::Continue, Expr::nothing()),
            "ERROR" => Action::Unknown(children(node).into_iter().flat_map(|part| self.block(part)).collect()),
            _ => {
                let mut value = self.expression(node);
                if let Expr::Call(call) = &mut value {
                    call.is_discarded = true;
                }
                Action::Evaluate(value)
            }
        };
        steps.push(action.at(row(node)));
    }

    fn assignment(&mut self, node: Node) -> Option<Action> {
        let (target, declares) =
            (field(node, &["left", "name"])?, self.is_python || node.kind() == "variable_declarator");
        let value = match (field(node, &["right", "value"]), field(node, &["operator"]).map(|operator| operator.kind()))
        {
            // Python's `+=` changes a list in place.
            (Some(right), Some("+=")) if self.is_python && right.kind() == "list" => {
                return Some(Action::Evaluate(self.method_call(node, target, "extend", right)));
            }
            (Some(_), Some(_)) => self.binary(node),
            (Some(right), None) if expression::is_function(right) => self.function(right, Some(self.text(target))),
            (Some(right), None) => self.expression(right),
            (None, _) if self.is_python => return None,
            (None, _) => Expr::nothing(),
        };
        Some(Action::Set(self.target(target, declares), value))
    }

    fn conditional(&mut self, node: Node) -> Action {
        let (mut arms, mut pending) = (Vec::new(), vec![node]);
        while let Some(clause) = pending.pop() {
            match children(clause)[..] {
                [inner] if clause.kind() == "else_clause" && inner.kind() == "if_statement" && !self.is_python => {
                    pending.push(inner)
                }
                _ if clause.kind() == "else_clause" => return Action::Branch(arms, self.block(clause)),
                _ => {
                    arms.push((self.operand(clause, &["condition"]), self.part(clause, &["consequence"])));
                    pending.extend(fields(clause, "alternative").into_iter().rev());
                }
            }
        }
        Action::Branch(arms, Vec::new())
    }

    /// A `switch` is a loop of one turn, which `break` leaves. An arm that falls through goes on to the next.
    fn switch(&mut self, node: Node) -> Action {
        let subject: Name = format!("<subject>#{}", node.start_byte()).into();
        let is_on = format!("<matched>#{}", node.start_byte());
        let value = self.operand(node, &["value", "subject"]);
        let mut steps = vec![
            Action::Set(Target::Variable(subject.clone()), value).at(row(node)),
            Action::set(&is_on, Expr::number(0)).at(row(node)),
        ];
        let mut arms = Vec::new();
        for arm in field(node, &["body"]).map(children).unwrap_or_default() {
            let literal = field(arm, &["value"]).or_else(|| {
                children(child_of_kind(arm, "case_pattern")?).pop().filter(|inner| inner.kind() == "string")
            });
            let is_default = arm.kind() == "switch_default"
                || child_of_kind(arm, "case_pattern").is_some_and(|pattern| self.text(pattern) == "_");
            let test = match literal.filter(|_| field(arm, &["guard"]).is_none()) {
                Some(literal) => Op::Equal.of([Expr::Variable(subject.clone()), self.expression(literal)]),
                None => {
                    if is_default {
                        Expr::number(1)
                    } else {
                        Expr::unknown()
                    }
                }
            };
            let mut body = Vec::new();
            self.sequence([fields(arm, "body"), fields(arm, "consequence")].concat(), &mut body);
            arms.push((test, body));
        }
        if self.is_python {
            steps.push(Action::Branch(arms, Vec::new()).at(row(node)));
            return Action::Branch(Vec::new(), steps);
        }
        for (test, mut body) in arms {
            Block::push(&mut body, Action::set(&is_on, Expr::number(1)).at(row(node)));
            steps.push(
                Action::Branch(vec![(Expr::variable(&is_on).or(test, Missing::False), body)], Vec::new()).at(row(node)),
            );
        }
        Action::Each(Target::Pattern(Vec::new()), Op::List.of([Expr::nothing()]), steps)
    }

    fn repetition(&mut self, node: Node, steps: &mut Block) {
        let mut lower = |lowering: &mut Self| {
            let action = if let Some(target) = field(node, &["left"]) {
                let items = lowering.operand(node, &["right"]);
                Action::Each(lowering.target(target, true), items, lowering.part(node, &["body"]))
            } else if node.kind() == "do_statement" {
                let mut body = lowering.part(node, &["body"]);
                let leave = vec![Action::Leave(Leave::Break, Expr::nothing()).at(row(node))];
                body.push(
                    Action::Branch(vec![(lowering.operand(node, &["condition"]), Vec::new())], leave).at(row(node)),
                );
                Action::While(Expr::number(1), body)
            } else {
                steps.extend(lowering.part(node, &["initializer"]));
                let test = field(node, &["condition"]).filter(|test| test.kind() != "empty_statement");
                let test = test.map_or(Expr::number(1), |test| lowering.expression(test));
                // The update is also done on `continue`.
                let update = lowering.part(node, &["increment"]);
                Action::While(
                    test,
                    vec![
                        Action::Try { body: lowering.part(node, &["body"]), catch: None, finally: update }
                            .at(row(node)),
                    ],
                )
            };
            steps.push(action.at(row(node)));
            steps.extend(
                field(node, &["alternative"]).map(|otherwise| Action::Unknown(lowering.block(otherwise)).at(row(node))),
            );
        };
        if self.is_python { lower(self) } else { self.in_scope(node, lower) }
    }

    fn attempt(&mut self, node: Node) -> Action {
        let (mut body, mut handlers, mut finally) = (self.part(node, &["body"]), Vec::new(), Vec::new());
        for clause in children(node).into_iter().skip(1) {
            match clause.kind() {
                "else_clause" => body.extend(self.block(clause)),
                "finally_clause" => finally = self.block(clause),
                _ => handlers.extend(children(clause).pop().map(|handler| (Expr::unknown(), self.block(handler)))),
            }
        }
        let catch = handlers.pop().map(|(_, last)| vec![Action::Branch(handlers, last).at(row(node))]);
        Action::Try { body, catch, finally }
    }

    fn import(&mut self, node: Node, steps: &mut Block) {
        let module = field(node, &["module_name", "source"]).map(|module| self.text(module).trim_matches(['"', '\'']));
        let required = |name: &str| expression::call(Expr::variable("require#"), None, vec![Expr::text(name)], node);
        let mut pending =
            if self.is_python { fields(node, "name") } else { Vec::from_iter(child_of_kind(node, "import_clause")) };
        while let Some(part) = pending.pop() {
            let original = self.text(field(part, &["name"]).unwrap_or(part));
            let alias = field(part, &["alias"]).map(|alias| self.text(alias));
            let (local, value) = match (part.kind(), module) {
                ("import_clause" | "named_imports" | "namespace_import", _) => {
                    pending.extend(children(part));
                    continue;
                }
                ("identifier", Some(module)) => (original, required(module)),
                (_, Some(module)) => (alias.unwrap_or(original), required(module).member(Expr::text(original))),
                (_, None) if let Some(alias) = alias => (alias, required(original)),
                // `import os.path` binds `os`, which is what a name that is never set stands for anyway.
                (_, None) => continue,
            };
            steps.push(Action::Set(Target::Variable(self.declare(local)), value).at(row(node)));
        }
    }
}
