//! Python, JavaScript and TypeScript: expressions.

use tree_sitter::Node;

use super::Lowering;
use crate::flow::lower::grammar::{children, field, fields, row, tokens};
use crate::flow::lower::{concat, pieces};
use crate::flow::step::{Action, CallSite, Constant, Expr, Leave, Missing, Op, Target};

/// These have the value of their first part.
const TRANSPARENT: [&str; 8] = [
    "parenthesized_expression",
    "await",
    "await_expression",
    "as_expression",
    "satisfies_expression",
    "non_null_expression",
    "expression_statement",
    "computed_property_name",
];

pub fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function" | "function_expression" | "generator_function" | "lambda" | "method_definition"
    )
}

pub fn call(callee: Expr, method: Option<&str>, arguments: Vec<Expr>, node: Node) -> Expr {
    let (row, offset) = (row(node), node.end_byte());
    Expr::Call(
        CallSite {
            callee,
            method: method.map(Into::into),
            arguments,
            keywords: Vec::new(),
            row,
            offset,
            is_discarded: false,
        }
        .into(),
    )
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(text.len()), text.chars());
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => plain.push(c),
            Some('\n') => {}
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(quote @ ('"' | '\'' | '`' | '\\' | '$')) => plain.push(quote),
            Some(other) => plain.extend([c, other]),
        }
    }
    plain
}

impl Lowering<'_> {
    pub(super) fn operand(&mut self, node: Node, names: &[&str]) -> Expr {
        field(node, names).map_or(Expr::unknown(), |operand| self.expression(operand))
    }

    pub(super) fn expression(&mut self, node: Node) -> Expr {
        let source = self.source;
        let Some(_level) = source.descend() else { return Expr::unknown() };
        let (text, literal) = (self.text(node), |constant: Constant| Expr::Literal(constant, row(node)));
        let allocated = |value: Expr| Expr::Allocate(value.into(), node.start_byte());
        match node.kind() {
            "identifier" if let Some(hole @ Expr::Hole(_)) = pieces(text, None).pop() => hole,
            "identifier" | "shorthand_property_identifier" | "this" | "import" | "meta_property" => {
                Expr::Variable(self.name(text))
            }
            "none" | "null" | "undefined" => Expr::nothing(),
            "true" | "false" => literal(Constant::Bool(node.kind() == "true")),
            "integer" | "number" => {
                text.replace('_', "").parse().map_or(Expr::unknown(), |number| literal(Constant::Number(number)))
            }
            "string" | "template_string" | "concatenated_string" => concat(self.string(node, false)),
            "list" | "tuple" | "array" | "set" | "expression_list" => {
                allocated(Op::List.of(self.items(&children(node))))
            }
            "dictionary" | "object" => self.object(node),
            "attribute" | "member_expression" | "subscript" | "subscript_expression" => self.member(node),
            "binary_operator" | "binary_expression" | "boolean_operator" | "comparison_operator" => self.binary(node),
            "not_operator" => self.operand(node, &["argument"]).negated(),
            "unary_expression" | "unary_operator" | "update_expression" => self.unary(node),
            "call" | "call_expression" | "new_expression" => self.call(node),
            "conditional_expression" | "ternary_expression" if let [a, b, c] = children(node)[..] => {
                let [test, then, otherwise] =
                    if self.is_python { [b, a, c] } else { [a, b, c] }.map(|part| self.expression(part));
                test.choose(then, otherwise)
            }
            "assignment" | "assignment_expression" | "augmented_assignment_expression" | "named_expression" => {
                let steps = Vec::from_iter(self.assignment(node).map(|action| action.at(row(node))));
                Expr::After(steps, self.operand(node, &["left", "name"]).into())
            }
            // Whatever runs it may stop here.
            "yield" | "yield_expression" => {
                self.has_yielded = true;
                let value = Op::Derive.of(Vec::from_iter(children(node).into_iter().map(|part| self.expression(part))));
                let stop = Action::Unknown(vec![Action::Leave(Leave::Return, value).at(row(node))]);
                Expr::After(vec![stop.at(row(node))], Expr::unknown().into())
            }
            "class" => self.class(node),
            _ if is_function(node) => self.function(node, None),
            kind if TRANSPARENT.contains(&kind)
                && let Some(inner) = children(node).first() =>
            {
                self.expression(*inner)
            }
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                self.comprehension(node)
            }
            // As in a namespace of TypeScript's.
            "statement_block" | "block" => {
                Expr::After(vec![Action::Unknown(self.block(node)).at(row(node))], Expr::unknown().into())
            }
            _ => Op::Derive.of(Vec::from_iter(children(node).into_iter().map(|part| self.expression(part)))),
        }
    }

    fn items(&mut self, nodes: &[Node]) -> Vec<Expr> {
        let item = |node: &Node| match children(*node).first() {
            Some(inner) if matches!(node.kind(), "list_splat" | "spread_element") => self.expression(*inner).spread(),
            _ if matches!(node.kind(), "identifier" | "attribute" | "member_expression") => {
                Expr::At(row(*node), self.expression(*node).into())
            }
            _ => self.expression(*node),
        };
        nodes.iter().map(item).collect()
    }

    /// In a command for zx or Bun, each value is one word, or a list of them.
    fn string(&mut self, node: Node, quotes_values: bool) -> Vec<Expr> {
        let is_raw = self.is_python
            && self.text(node).split(['"', '\'']).next().is_some_and(|prefix| prefix.contains(['r', 'R']));
        let mut parts = Vec::new();
        for part in children(node) {
            match (part.kind(), children(part).first()) {
                ("string_start" | "string_end", _) => {}
                ("string", _) => parts.extend(self.string(part, false)),
                ("interpolation" | "template_substitution", Some(inner))
                    if quotes_values || field(part, &["type_conversion"]).is_some_and(|how| self.text(how) == "!r") =>
                {
                    let quote = Expr::variable("require#");
                    let quote = call(quote, None, vec![Expr::text("zx")], *inner).member(Expr::text("quote"));
                    parts.push(call(quote, None, vec![self.expression(*inner)], part));
                }
                ("interpolation" | "template_substitution", Some(inner)) => parts.push(self.expression(*inner)),
                _ => {
                    let text = if is_raw { self.text(part).to_owned() } else { unescaped(self.text(part)) };
                    let doubles_braces = children(part).iter().any(|inner| inner.kind() == "escape_interpolation");
                    parts.extend(pieces(
                        &if doubles_braces { text.replace("{{", "{").replace("}}", "}") } else { text },
                        Some(row(node)),
                    ));
                }
            }
        }
        if parts.is_empty() { vec![Expr::Literal(Constant::Text("".into()), row(node))] } else { parts }
    }

    fn entries(&mut self, nodes: &[Node]) -> Vec<(Option<Expr>, Expr)> {
        let entry = |entry: &Node| match (field(*entry, &["key", "name"]), children(*entry).first()) {
            (Some(key), _) => {
                let is_bare = entry.kind() == "keyword_argument" || key.kind() == "property_identifier";
                let name = self.text(key);
                let key = if is_bare { Expr::text(name) } else { self.expression(key) };
                let value = match field(*entry, &["value"]) {
                    Some(value) if !is_function(value) => self.expression(value),
                    value => self.function(value.unwrap_or(*entry), Some(name)),
                };
                (Some(key), value)
            }
            (None, Some(spread)) => (None, self.expression(*spread)),
            (None, None) => (Some(Expr::text(self.text(*entry))), self.expression(*entry)),
        };
        nodes.iter().map(entry).collect()
    }

    fn object(&mut self, node: Node) -> Expr {
        let mut entries = self.entries(&children(node));
        match entries.first() {
            // `{ ...module }` is still that module, which only the interpreter can tell.
            Some((None, _)) if !self.is_python => {
                call(Expr::variable("<copy>#"), None, vec![entries.remove(0).1, Expr::Map(entries)], node)
            }
            _ => Expr::Allocate(Expr::Map(entries).into(), node.start_byte()),
        }
    }

    /// The two halves of `a.b` or `a["b"]`.
    pub(super) fn access(&mut self, node: Node) -> (Expr, Expr) {
        let object = self.operand(node, &["object", "value"]);
        match field(node, &["attribute", "property"]) {
            Some(name) => (object, Expr::text(self.text(name))),
            None => (object, self.operand(node, &["subscript", "index"])),
        }
    }

    fn member(&mut self, node: Node) -> Expr {
        let Some(slice) = field(node, &["subscript"]).filter(|key| key.kind() == "slice") else {
            let (object, key) = self.access(node);
            return object.member(key);
        };
        let object = self.operand(node, &["value"]);
        match self.text(slice).strip_suffix(':').map(|start| if start.is_empty() { Ok(0) } else { start.parse() }) {
            Some(Ok(start)) => call(object, Some("slice"), vec![Expr::number(start)], node),
            _ => Op::Resemble.of([object]),
        }
    }

    fn unary(&mut self, node: Node) -> Expr {
        let Some(argument) = field(node, &["argument"]) else { return Expr::unknown() };
        let mut set = |value: Expr| {
            Expr::After(vec![Action::Set(self.target(argument, false), value).at(row(node))], Expr::unknown().into())
        };
        match field(node, &["operator"]).map_or("", |operator| operator.kind()) {
            "delete" => set(Expr::nothing()),
            "++" | "--" => set(Expr::unknown()),
            "!" => self.expression(argument).negated(),
            "-" => Op::Subtract.of([Expr::number(0), self.expression(argument)]),
            _ => Op::Derive.of([self.expression(argument)]),
        }
    }

    pub(super) fn binary(&mut self, node: Node) -> Expr {
        // A long sum of strings is nested to the left.
        let (mut first, mut added) = (node, Vec::new());
        while field(first, &["operator"]).is_some_and(|operator| operator.kind() == "+")
            && let [left, right] = children(first)[..]
        {
            added.push(right);
            first = left;
        }
        if added.len() > 20 {
            return Op::Concat.of(Vec::from_iter(
                [first].into_iter().chain(added.into_iter().rev()).map(|part| self.expression(part)),
            ));
        }
        let [left, right] = children(node)[..] else {
            return Op::Derive.of(Vec::from_iter(children(node).into_iter().map(|part| self.expression(part))));
        };
        let operator =
            Vec::from_iter(tokens(node).into_iter().filter(|token| !token.is_named()).map(|token| token.kind()))
                .join(" ");
        let assigns = matches!(node.kind(), "augmented_assignment" | "augmented_assignment_expression");
        let operator = if assigns { operator.trim_end_matches('=') } else { &operator };
        let is_nothing = matches!(right.kind(), "none" | "null" | "undefined");
        let (left, right) = (self.expression(left), self.expression(right));
        match operator {
            "and" | "&&" => left.and(right),
            "or" | "||" => left.or(right, Missing::False),
            "??" => left.or(right, Missing::Unset),
            "==" | "===" | "is" if is_nothing => Op::IsUnset.of([left]),
            "!=" | "!==" | "is not" if is_nothing => Op::IsUnset.of([left]).negated(),
            "==" | "===" | "is" => Op::Equal.of([left, right]),
            "!=" | "!==" | "is not" => Op::Equal.of([left, right]).negated(),
            "in" => Op::Contains.of([right, left]),
            "not in" => Op::Contains.of([right, left]).negated(),
            "<" => Op::Less.of([left, right]),
            ">" => Op::Less.of([right, left]),
            "<=" => Op::Less.of([right, left]).negated(),
            ">=" => Op::Less.of([left, right]).negated(),
            "+" => Op::Add.of([left, right]),
            "-" => Op::Subtract.of([left, right]),
            "/" if self.is_python => Op::Divide.of([left, right]),
            "|" if self.is_python => Op::Union.of([left, right]),
            "%" if self.is_python => Op::Format.of([left, right]),
            _ => Op::Derive.of([left, right]),
        }
    }

    /// The loops and tests that it stands for. A dictionary that is made so is unknown.
    fn comprehension(&mut self, node: Node) -> Expr {
        const MAX_CLAUSES: usize = 8;
        self.in_scope(node, |lowering| {
            let (name, row) = (lowering.declare("<result>"), row(node));
            let (result, set) =
                (|| Expr::Variable(name.clone()), |value| Action::Set(Target::Variable(name.clone()), value).at(row));
            let clause = |clause: Node| match field(clause, &["left"]) {
                Some(target) => (lowering.operand(clause, &["right"]), Some(lowering.target(target, true))),
                None => (children(clause).pop().map_or(Expr::unknown(), |test| lowering.expression(test)), None),
            };
            let clauses = Vec::from_iter(children(node).into_iter().skip(1).take(MAX_CLAUSES).map(clause));
            let add = set(Op::List.of([result().spread(), lowering.operand(node, &["body"])]));
            let inside = |step, clause| match clause {
                (items, Some(target)) => Action::Each(target, items, vec![step]).at(row),
                (test, None) => Action::Branch(vec![(test, vec![step])], Vec::new()).at(row),
            };
            let made = match node.kind() {
                "dictionary_comprehension" => Op::Derive.of([result()]),
                _ => Expr::Allocate(result().into(), node.start_byte()),
            };
            Expr::After(vec![set(Op::List.of([])), clauses.into_iter().rev().fold(add, inside)], made.into())
        })
    }

    fn call(&mut self, node: Node) -> Expr {
        let Some(callee) = field(node, &["function", "constructor"]) else { return Expr::unknown() };
        // `await f<T>()` is parsed as a call of `await f`.
        let callee = children(callee).pop().filter(|_| callee.kind() == "await_expression").unwrap_or(callee);
        let method = field(callee, &["attribute", "property"]).map(|name| self.text(name));
        let given = fields(node, "arguments").into_iter().flat_map(|list| {
            if matches!(list.kind(), "arguments" | "argument_list") { children(list) } else { vec![list] }
        });
        let (named, positional): (Vec<Node>, Vec<Node>) =
            given.partition(|part| matches!(part.kind(), "keyword_argument" | "dictionary_splat"));
        let object = field(callee, &["object"]).filter(|_| method.is_some());
        let (target, method) = match (object, method, &positional[..]) {
            (Some(promise), Some("catch"), [handler]) => return self.caught(promise, *handler, node),
            _ if let Some(inherited) = self.inherited(object.unwrap_or(callee), method) => (inherited, None),
            _ => (self.expression(object.unwrap_or(callee)), method),
        };
        // zx and execa take options first: ``$({ cwd })`make` ``.
        let tag = method.unwrap_or(self.text(field(callee, &["function"]).unwrap_or(callee)));
        let arguments = match positional[..] {
            [template] if matches!(tag, "$" | "$$" | "execa") && template.kind() == "template_string" => {
                vec![concat(self.string(template, true))]
            }
            _ => self.items(&positional),
        };
        let mut lowered = call(target, method, arguments, node);
        if let Expr::Call(call) = &mut lowered {
            call.keywords = self.entries(&named);
        }
        lowered
    }
}
