//! Python, JavaScript and TypeScript: statements. The two grammars name their nodes differently and mean much the
//! same, so one lowering serves both.

mod control;
mod definition;
mod expression;

use std::sync::LazyLock;

use foldhash::HashSet;
use tree_sitter::Node;

use super::grammar::{self, Mask, Source, child_of_kind, children, field, fields, row};
use crate::flow::language::Language;
use crate::flow::step::{Action, Block, Expr, Leave, Name, Op, Program, Target};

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
        Lowering {
            source,
            is_python: language == Language::Python,
            scopes: Vec::new(),
            has_yielded: false,
            on_break: None,
            base: None,
        }
        .block(root)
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
    /// The variable that a `break` sets, in a loop that has an `else`.
    on_break: Option<String>,
    /// The name of the class that the one being lowered extends.
    base: Option<&'a str>,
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
            "with_statement" => return self.with(node, steps),
            "return_statement" => Action::Leave(Leave::Return, first(self)),
            "raise_statement"
                if let Some(call) = children(node).pop()
                    && self.text(field(call, &["function"]).unwrap_or(call)) == "SystemExit" =>
            {
                let status = field(call, &["arguments"]).and_then(|arguments| children(arguments).pop());
                Action::Leave(Leave::Exit, status.map_or(Expr::nothing(), |status| self.expression(status)))
            }
            "raise_statement" | "throw_statement" => return self.throw(node, steps),
            "assert_statement" => {
                Action::Branch(vec![(first(self), Vec::new())], control::throwing("AssertionError", node))
            }
            "break_statement" => {
                steps.extend(self.on_break.as_ref().map(|name| Action::set(name, Expr::number(1)).at(row(node))));
                Action::Leave(Leave::Break, Expr::nothing())
            }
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
            (Some(right), Some("+=")) if self.is_python => {
                Op::Grow.of([self.expression(target), self.expression(right)])
            }
            (Some(_), Some(_)) => self.binary(node),
            (Some(right), None) if expression::is_function(right) => self.function(right, Some(self.text(target))),
            (Some(right), None) => self.expression(right),
            (None, _) if self.is_python => return None,
            (None, _) => Expr::nothing(),
        };
        Some(Action::Set(self.target(target, declares), value))
    }

    fn import(&mut self, node: Node, steps: &mut Block) {
        let module = field(node, &["module_name", "source"]).map(|module| self.text(module).trim_matches(['"', '\'']));
        let required = |name: &str| expression::call(Expr::variable("require#"), None, vec![Expr::text(name)], node);
        let mut pending =
            if self.is_python { fields(node, "name") } else { Vec::from_iter(child_of_kind(node, "import_clause")) };
        // `import "dotenv/config"` is there for what it does.
        steps.extend(
            module.filter(|_| pending.is_empty()).map(|module| Action::Evaluate(required(module)).at(row(node))),
        );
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
