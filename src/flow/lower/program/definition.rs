//! Functions, classes, and what can be assigned to.

use tree_sitter::Node;

use super::Lowering;
use super::expression::{self, is_function};
use crate::flow::lower::grammar::{children, field, fields, row, tokens};
use crate::flow::lower::{BIND, CLASS, CONSTRUCTOR, DECORATED};
use crate::flow::step::{Action, Expr, Function, Leave, Parameter, Takes, Target};

fn member_name(name: &str) -> Expr {
    Expr::text(if matches!(name, "__init__" | "constructor") { CONSTRUCTOR } else { name })
}

impl<'a> Lowering<'a> {
    pub(super) fn target(&mut self, node: Node, declares: bool) -> Target {
        let source = self.source;
        let Some(_level) = source.descend() else { return Target::Pattern(Vec::new()) };
        match node.kind() {
            "attribute" | "member_expression" | "subscript" | "subscript_expression" => {
                let (object, key) = self.access(node);
                Target::Member(object, key)
            }
            "object_pattern" | "array_pattern" | "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple"
            | "expression_list" => {
                let part = |(index, part): (usize, Node)| {
                    let inner = field(part, &["value"]).unwrap_or(part);
                    let named = field(inner, &["left"]).unwrap_or(inner);
                    let key = match node.kind() {
                        _ if matches!(part.kind(), "rest_pattern" | "list_splat_pattern") => Expr::unknown(),
                        "object_pattern" => {
                            Expr::text(self.text(field(part, &["key"]).unwrap_or(named)).trim_matches(['"', '\'']))
                        }
                        _ => Expr::number(index as i64),
                    };
                    let default = field(inner, &["right"]).map(|default| self.expression(default));
                    (key, self.target(named, declares), default)
                };
                // `[, , command]` leaves places out.
                let mut commas = 0;
                let placed = tokens(node).into_iter().filter_map(|token| {
                    commas += usize::from(token.kind() == ",");
                    token.is_named().then_some((commas, token))
                });
                Target::Pattern(placed.map(part).collect())
            }
            _ if let Some(inner) = children(node).first() => self.target(*inner, declares),
            _ if declares => Target::Variable(self.declare(self.text(node))),
            _ => Target::Variable(self.name(self.text(node))),
        }
    }

    pub(super) fn function(&mut self, node: Node, name: Option<&str>) -> Expr {
        let name = name.or(field(node, &["name"]).map(|name| self.text(name))).unwrap_or_default().into();
        let mut parameters = field(node, &["parameters"]).map_or_else(|| fields(node, "parameter"), children);
        parameters.retain(|parameter| !matches!(parameter.kind(), "keyword_separator" | "positional_separator"));
        let definition = node.kind().eq("function_definition").then(|| node.parent()).flatten();
        let decorators =
            definition.filter(|parent| parent.kind() == "decorated_definition").map(children).unwrap_or_default();
        let decorators = decorators.into_iter().filter(|part| part.kind() == "decorator").flat_map(children);
        let decorators =
            Vec::from_iter(decorators.map(|decorator| self.text(field(decorator, &["function"]).unwrap_or(decorator))));
        let is_getter = tokens(node).iter().any(|token| token.kind() == "get")
            || decorators.iter().any(|name| matches!(name.rsplit('.').next(), Some("property" | "cached_property")));
        let decorators = Vec::from_iter(decorators.iter().map(|name| Expr::Variable(self.name(name))));
        let decorated = (!decorators.is_empty())
            .then(|| expression::call(Expr::variable(&format!("{DECORATED}#")), None, decorators, node));
        self.in_scope(node, |lowering| {
            let receiver = match parameters.first().map(|first| lowering.text(*first)) {
                Some(first @ ("self" | "cls")) if lowering.is_python => {
                    Some(lowering.declare(first)).inspect(|_| _ = parameters.remove(0))
                }
                _ => (node.kind() == "method_definition").then(|| lowering.declare("this")),
            };
            let (mut body, outer_has_yielded) = (Vec::new(), std::mem::take(&mut lowering.has_yielded));
            body.extend(decorated.map(|call| Action::Evaluate(call).at(row(node))));
            let parameters =
                Vec::from_iter(parameters.iter().map(|parameter| lowering.parameter(*parameter, &mut body)));
            match field(node, &["body"]) {
                Some(block) if matches!(block.kind(), "block" | "statement_block") => {
                    body.extend(lowering.block(block))
                }
                Some(value) => body.push(Action::Leave(Leave::Return, lowering.expression(value)).at(row(value))),
                None => {}
            }
            // What a generator yields is not followed.
            if std::mem::replace(&mut lowering.has_yielded, outer_has_yielded) {
                body.push(Action::Leave(Leave::Return, Expr::unknown()).at(row(node)));
            }
            Expr::Function(Function { name, parameters, receiver, is_getter, body, bytes: node.byte_range() }.into())
        })
    }

    fn parameter(&mut self, node: Node, body: &mut Vec<crate::flow::step::Step>) -> Parameter {
        let named = field(node, &["name", "pattern"])
            .or_else(|| children(node).first().copied().filter(|_| node.kind() == "typed_parameter"))
            .unwrap_or(node);
        let takes = match named.kind() {
            "list_splat_pattern" | "rest_pattern" => Takes::Rest,
            "dictionary_splat_pattern" => Takes::Keywords,
            _ => Takes::One,
        };
        let default = field(node, &["value"]).map(|default| self.expression(default));
        let (keyword, target) = (self.text(named), self.target(named, true));
        // `constructor(private options)`
        if tokens(node).iter().any(|part| matches!(part.kind(), "accessibility_modifier" | "readonly")) {
            let member = Target::Member(Expr::Variable(self.name("this")), Expr::text(keyword));
            body.push(Action::Set(member, Expr::Variable(self.name(keyword))).at(row(node)));
        }
        Parameter { keyword: keyword.into(), target, default, takes }
    }

    /// The base class's method in `super.run()` or `super().run()`, or its constructor in `super()`.
    pub(super) fn inherited(&self, object: Node, method: Option<&str>) -> Option<Expr> {
        let base = self.base.filter(|_| self.text(object) == if self.is_python { "super()" } else { "super" })?;
        let function = Expr::Variable(self.name(base)).member(member_name(method.unwrap_or(CONSTRUCTOR)));
        let receiver = Expr::Variable(self.name(if self.is_python { "self" } else { "this" }));
        Some(expression::call(Expr::variable(&format!("{BIND}#")), None, vec![function, receiver], object))
    }

    /// A map of its members, after those of its bases.
    pub(super) fn class(&mut self, node: Node) -> Expr {
        let heritage = children(node)
            .into_iter()
            .filter(|part| matches!(part.kind(), "argument_list" | "class_heritage"))
            .flat_map(children);
        let bases = heritage.map(|base| field(base, &["value"]).unwrap_or(base));
        let bases = Vec::from_iter(bases.filter(|base| base.kind() == "identifier").map(|base| self.text(base)));
        let mut members = Vec::from_iter(bases.iter().map(|base| (None, Expr::Variable(self.name(base)))));
        let outer = std::mem::replace(&mut self.base, bases.first().copied());
        for member in field(node, &["body"]).map(children).unwrap_or_default() {
            let member = field(member, &["definition"])
                .or_else(|| children(member).pop().filter(|_| member.kind() == "expression_statement"))
                .unwrap_or(member);
            let Some(name) = field(member, &["name", "left", "property"]).map(|name| self.text(name)) else { continue };
            let value = match field(member, &["value", "right"]) {
                Some(value) if is_function(value) => self.function(value, Some(name)),
                Some(value) => self.expression(value),
                None if field(member, &["parameters"]).is_some() => self.function(member, None),
                None => Expr::unknown(),
            };
            members.push((Some(member_name(name)), value));
        }
        self.base = outer;
        let class = Expr::Allocate(Expr::Map(members).into(), node.start_byte());
        expression::call(Expr::variable(&format!("{CLASS}#")), None, vec![class], node)
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn each_python_name_is_in_its_scope() {
        assert_lowered(
            Language::Python,
            &[
                ("def f(a):\n  global b\n  b = c = a", "f# = function {b# = after {c#0 = $a#0} $c#0}"),
                (
                    "def f():\n  def g(): yield\n",
                    "f# = function {g#0 = function {after {unknown {Return Derive()}} Derive(); Return Derive()}}",
                ),
                ("from a import b as c", "c# = Member($require#('a') 'b')"),
                ("a.b(f'{c} d', e=[*g])", "$a#.b(Concat($c# ' d') 'e' List(...$g#))"),
                ("if a not in b: del c['d']", "if not Contains($b# $a#) {$c#.'d' = ''} else {}"),
            ],
        );
    }

    #[test]
    fn a_javascript_block_has_names_of_its_own() {
        assert_lowered(
            Language::TypeScript,
            &[
                ("f(); function f() {}", "f# = function {}; $f#()"),
                ("let a = 1; { let a = 2; b = a }", "a# = '1'; a#11 = '2'; b# = $a#11"),
                ("const { a, b: c } = d ?? e", "(a# c#) = ($d# or $e#)"),
                ("try { a() } finally { b() }", "try {$a#()} {} {$b#()}"),
            ],
        );
    }
}
