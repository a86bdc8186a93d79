//! Follows Python, JavaScript and TypeScript far enough to know how they start Claude Code.
//!
//! The two grammars name their nodes differently and mean much the same, so one walk serves both.

mod calls;
mod expression;
mod invoke;
mod sdk;
mod value;

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use tree_sitter::Node;

use super::environment::Environment;
use super::gate::Status;
use super::grammar::{self, Mask, children, fields};
use super::kinds::{self, Kind};
use super::script::{Script, Source};
use crate::claude::flags::Word;
use crate::source::path;
use value::{Map, Value};

/// The variable that stands for `os.environ` and `process.env`.
const ENV: &str = "<env>";
const CWD: &str = "<cwd>";
const RETURNED: &str = "<returned>";
const MAX_VALUE_BYTES: usize = 32 << 10;

const MAX_UNROLLED: usize = 4;
/// `f<typeof import("x")>()`
static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| {
    vec![Mask::new(r"(\x00)", b"\0", b'_'), Mask::new(r#"<typeof (import\(["'][^"'\n]*["']\))"#, b"()\"'./@-:~", b'_')]
});

type Variables = BTreeMap<Rc<str>, Rc<Value>>;

pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    let Source { kind, first_line, .. } = source;
    let language = match kind {
        Kind::Python => tree_sitter_python::LANGUAGE,
        Kind::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        _ => tree_sitter_typescript::LANGUAGE_TSX,
    };
    let Some(tree) = grammar::parse(&language.into(), &MASKS, source.text, first_line, script) else {
        return Status::default();
    };
    grammar::note_errors(&tree, source.text, first_line, script);
    let is_python = kind == Kind::Python;
    let mut walk = Walk {
        source: source.text,
        first_line,
        is_python,
        is_test: kinds::is_test(source.path),
        script,
        variables: Variables::new(),
        functions: Vec::new(),
        entered: HashSet::new(),
    };
    let entries = environment.exported().map(|(name, word)| (name.clone(), Value::Text(word.clone()))).collect();
    walk.set(ENV, Value::Map(Map { entries, open: environment.unknown_exports }));
    walk.set(CWD, Value::Text(environment.cwd.clone()));
    let path = &*environment.script;
    for (name, place) in [
        ("__file__", path),
        ("__filename", path),
        ("import.meta.url", path),
        ("__dirname", path::parent(path)),
        ("import.meta.dirname", path::parent(path)),
    ] {
        walk.set(name, Value::Text(Word::new(place, 0)));
    }
    walk.evaluate(tree.root_node());
    // What the file never calls itself, something else may call with any arguments. Later functions
    // tend to call earlier ones, so they go first and pass on what they know.
    for (_, constructor) in
        walk.functions.clone().into_iter().filter(|(name, _)| matches!(*name, "__init__" | "constructor"))
    {
        walk.enter(constructor, None);
    }
    let module = walk.variables.clone();
    while let Some(function) = walk
        .functions
        .iter()
        .rev()
        .map(|(_, function)| *function)
        .find(|function| !walk.entered.contains(&function.id()))
    {
        if !walk.script.spend(first_line, walk.functions.len() / 4) {
            break;
        }
        walk.variables = module.clone();
        walk.enter(function, None);
    }
    Status::default()
}

struct Walk<'a> {
    source: &'a str,
    first_line: u32,
    is_python: bool,
    is_test: bool,
    script: &'a mut Script,
    variables: Variables,
    functions: Vec<(&'a str, Node<'a>)>,
    entered: HashSet<usize>,
}

impl<'a> Walk<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn line(&self, node: Node) -> u32 {
        self.first_line + node.start_position().row as u32
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.variables.get(name).map(|value| Value::clone(value))
    }

    fn set(&mut self, name: &str, value: Value) {
        self.variables.insert(
            name.into(),
            Rc::new(if value.size() > MAX_VALUE_BYTES { Value::Text(Word::new(value.derived(), 0)) } else { value }),
        );
    }

    fn field(&mut self, node: Node<'a>, name: &str) -> Value {
        node.child_by_field_name(name).map_or(Value::Nothing, |child| self.evaluate(child))
    }

    fn evaluate(&mut self, node: Node<'a>) -> Value {
        let line = self.line(node);
        if !self.script.enter(line) {
            return Value::unknown(line);
        }
        let value = if self.statement(node) { Value::unknown(line) } else { self.expression(node) };
        self.script.spend(line, value.size() / 32);
        self.script.leave();
        value
    }

    /// Carries out a statement, and says whether `node` was one.
    fn statement(&mut self, node: Node<'a>) -> bool {
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "function_definition" | "function_declaration" | "method_definition" | "generator_function_declaration" => {
                self.functions.push((field(&["name"]).map_or("", |name| self.text(name)), node))
            }
            "arrow_function" | "function_expression" | "lambda" => match node
                .parent()
                .filter(|parent| parent.kind() == "variable_declarator")
                .and_then(|parent| parent.child_by_field_name("name"))
            {
                Some(name) => self.functions.push((self.text(name), node)),
                None => _ = self.enter(node, None),
            },
            "assignment" | "assignment_expression" | "variable_declarator" | "public_field_definition" => {
                let value =
                    field(&["right", "value"]).map_or(Value::unknown(self.line(node)), |value| self.evaluate(value));
                if let Some(target) = field(&["left", "name"]) {
                    self.assign(target, value);
                }
            }
            "augmented_assignment" | "augmented_assignment_expression" => {
                let value = self.operation(node);
                if let Some(target) = field(&["left"]) {
                    self.assign(target, value);
                }
            }
            "delete_statement" => children(node).into_iter().for_each(|target| self.assign(target, Value::Nothing)),
            "unary_expression" if self.text(node).starts_with("delete ") => {
                field(&["argument"]).into_iter().for_each(|target| self.assign(target, Value::Nothing))
            }
            "return_statement" => {
                let value = node.named_child(0).map_or(Value::Nothing, |value| self.evaluate(value));
                let value = self.get(RETURNED).map_or(value.clone(), |earlier| earlier.either(&value, self.line(node)));
                self.set(RETURNED, value);
            }
            "for_statement" | "for_in_statement" if let Some(target) = field(&["left"]) => {
                let items = match self.field(node, "right") {
                    Value::List(words) if (1..=MAX_UNROLLED).contains(&words.len()) && self.script.has_room() => words,
                    many => vec![Word::new(many.derived(), self.line(node))],
                };
                for item in items {
                    self.assign(target, Value::Text(item));
                    self.field(node, "body");
                }
            }
            "as_pattern" if let Some((value, alias)) = node.named_child(0).zip(field(&["alias"])) => {
                let value = self.evaluate(value);
                self.assign(alias, value);
            }
            "if_statement" => self.conditional(node),
            _ => return false,
        }
        true
    }

    fn conditional(&mut self, node: Node<'a>) {
        let tested = Status::of_test(&self.field(node, "condition").derived());
        let [condition, consequence] =
            ["condition", "consequence"].map(|part| node.child_by_field_name(part).map_or("", |part| self.text(part)));
        if !tested.0.is_empty()
            && ["exit(1", "exit(2", "raise ", "throw ", "setFailed", "exitCode = 1", "return 1"]
                .iter()
                .any(|sign| consequence.contains(sign))
        {
            self.script.fatal.add(if condition.contains('!') || condition.contains("not ") {
                tested
            } else {
                tested.negated()
            });
        }
        self.script.spend(self.line(node), 2 * self.variables.len());
        let is_skipped = node.child_by_field_name("condition").is_some_and(|test| self.is_unset_option(test));
        let before = self.variables.clone();
        self.field(node, "consequence");
        let mut taken = std::mem::replace(&mut self.variables, before);
        if is_skipped {
            taken.clear();
        }
        for alternative in fields(node, "alternative") {
            _ = self.evaluate(alternative);
        }
        let line = self.line(node);
        for (name, value) in taken {
            let joined = match self.variables.get(&name) {
                Some(other) if !Rc::ptr_eq(other, &value) => Rc::new(value.either(other, line)),
                _ => value,
            };
            self.variables.insert(name, joined);
        }
    }

    /// Whether a test is only a parameter that this call leaves false. In a loop it may not stay so.
    fn is_unset_option(&self, test: Node) -> bool {
        let name = self.text(test).trim_matches(['(', ')']);
        let is_false = match self.get(name) {
            Some(Value::Text(word)) => word.text.eq_ignore_ascii_case("false"),
            other => other == Some(Value::Nothing),
        };
        let is_loop = |node: &Node| ["for_", "while_", "do_"].iter().any(|kind| node.kind().starts_with(kind));
        let mut around = std::iter::successors(Some(test), Node::parent).take_while(|node| !is_loop(node));
        is_false
            && around
                .find_map(|node| node.child_by_field_name("parameters"))
                .is_some_and(|parameters| self.text(parameters).contains(name))
    }

    fn import(&mut self, node: Node<'a>) {
        let module = ["module_name", "source"].into_iter().find_map(|name| node.child_by_field_name(name));
        let module = module.map(|module| self.text(module).trim_matches(['"', '\'']).trim_start_matches("node:"));
        let mut pending = if self.is_python { fields(node, "name") } else { children(node) };
        while let Some(part) = pending.pop() {
            let original = part.child_by_field_name("name").unwrap_or(part);
            let local = self.text(part.child_by_field_name("alias").unwrap_or(original));
            let full = match (part.kind(), module) {
                ("import_clause" | "named_imports" | "namespace_import", _) => {
                    pending.extend(children(part));
                    continue;
                }
                ("identifier", Some(module)) => module.to_owned(),
                (_, Some(module)) => format!("{module}.{}", self.text(original)),
                (_, None) => self.text(original).to_owned(),
            };
            self.set(local, Value::Named(full));
        }
    }

    /// The variable that an expression names, if it names one.
    fn variable(&self, node: Node) -> &'a str {
        let text = self.text(node);
        let is_env =
            matches!(text, "os.environ" | "process.env") || self.get(text) == Some(Value::Named("os.environ".into()));
        if is_env { ENV } else { text }
    }

    fn assign(&mut self, target: Node<'a>, value: Value) {
        if let Some((object, key)) = self.access(target)
            && let Some(Value::Map(mut map)) = self.get(self.variable(object))
        {
            map.entries.insert(key, value);
            return self.set(self.variable(object), Value::Map(map));
        }
        if !matches!(target.kind(), "object_pattern" | "array_pattern" | "pattern_list" | "tuple_pattern") {
            return self.set(self.variable(target), value);
        }
        for (index, part) in children(target).into_iter().enumerate() {
            let (key, local) =
                (part.child_by_field_name("key").unwrap_or(part), part.child_by_field_name("value").unwrap_or(part));
            let key = if target.kind() == "object_pattern" { self.text(key).to_owned() } else { index.to_string() };
            self.set(self.text(local), expression::member(&value, &key, self.line(part)));
        }
    }

    /// Walks a function's body, with the arguments of a call if there is one, and gives its result.
    fn enter(&mut self, function: Node<'a>, call: Option<(&[Value], &Map)>) -> Value {
        self.entered.insert(function.id());
        let line = self.line(function);
        if !self.script.spend(line, self.variables.len()) {
            return Value::unknown(line);
        }
        let outside = self.variables.clone();
        self.variables.remove(RETURNED);
        let parameters =
            function.child_by_field_name("parameters").map(children).unwrap_or_else(|| fields(function, "parameter"));
        for (index, parameter) in
            parameters.into_iter().filter(|parameter| self.text(*parameter) != "self").enumerate().collect::<Vec<_>>()
        {
            let target = ["name", "pattern"]
                .into_iter()
                .find_map(|name| parameter.child_by_field_name(name))
                .or(parameter.named_child(0))
                .unwrap_or(parameter);
            let is_rest = self.text(parameter).starts_with(['*', '.']);
            let given = call
                .filter(|_| !is_rest)
                .map(|(arguments, keywords)| arguments.get(index).or(keywords.entries.get(self.text(target))).cloned());
            let value = match given {
                Some(Some(value)) => value,
                Some(None) => self.field(parameter, "value"),
                // A default program is the one that it runs unless told otherwise.
                None => match self.field(parameter, "value") {
                    imported @ Value::Named(_) => imported,
                    default => default.if_claude().unwrap_or(Value::unknown(line)),
                },
            };
            self.assign(target, value);
        }
        let body = self.field(function, "body");
        let result = self.get(RETURNED).unwrap_or(body);
        let inside = std::mem::replace(&mut self.variables, outside);
        let outlives = |name: &str| {
            (call.is_some() && matches!(name, ENV | CWD)) || name.starts_with("self.") || name.starts_with("this.")
        };
        self.variables.extend(inside.into_iter().filter(|(name, _)| outlives(name)));
        result
    }
}
