//! PowerShell's expressions.

use tree_sitter::Node;

use super::{PowerShell, call, environment_name, innermost, variable_name};
use crate::flow::lower::grammar::{child_of_kind, children, field, opening, row, tokens};
use crate::flow::lower::{concat, pieces};
use crate::flow::step::{ARGUMENTS, Action, Constant, Expr, Missing, Op, STATUS};

/// Where a value is wanted, each of these gives what it prints.
const STATEMENTS: [&str; 13] = [
    "assignment_expression",
    "command",
    "do_statement",
    "flow_control_statement",
    "for_statement",
    "foreach_statement",
    "if_statement",
    "pipeline",
    "pipeline_chain",
    "statement_list",
    "switch_statement",
    "try_statement",
    "while_statement",
];

impl PowerShell<'_> {
    fn variable(self, text: &str) -> Expr {
        match (environment_name(text), &*variable_name(text)) {
            (Some(name), _) => Expr::variable(name),
            (_, "true#") => Expr::Constant(Constant::Bool(true)),
            (_, "false#") => Expr::Constant(Constant::Bool(false)),
            (_, "null#") => Expr::nothing(),
            (_, "lastexitcode#") => Expr::variable(STATUS),
            (_, "pwd#") => Expr::variable("PWD"),
            (_, "args#") => Expr::variable("args#").or(Expr::variable(ARGUMENTS), Missing::Unset),
            (_, name) => Expr::variable(name),
        }
    }

    fn string(self, node: Node) -> Expr {
        let (text, literal) = (self.source.of(node), children(node).pop().unwrap_or(node));
        let (quotes, is_verbatim) = match literal.kind() {
            "verbatim_here_string_characters" => (3, true),
            "expandable_here_string_literal" => (3, false),
            "verbatim_string_characters" => (1, true),
            _ => (1, false),
        };
        let (mut done, end) =
            (node.end_byte() - text.trim_start().len() + quotes, node.end_byte().saturating_sub(quotes));
        let plain = |from: usize, to: usize| {
            let text = self.source.text.get(from..to).unwrap_or_default();
            pieces(
                &if is_verbatim {
                    text.replace("''", "'")
                } else {
                    text.replace("`n", "\n").replace("`\"", "\"").replace("\"\"", "\"")
                },
                None,
            )
        };
        let mut parts = Vec::new();
        for inner in children(literal) {
            parts.extend(
                plain(done, inner.end_byte() - self.source.of(inner).trim_start().len())
                    .into_iter()
                    .chain([self.value(inner)]),
            );
            done = inner.end_byte();
        }
        parts.extend(plain(done, end));
        concat(parts)
    }

    pub(super) fn value(self, node: Node) -> Expr {
        let Some(_level) = self.source.descend() else { return Expr::unknown() };
        let node = innermost(node);
        let (text, parts) = (self.text(node), children(node));
        let items = |nodes: Vec<Node>| {
            nodes
                .into_iter()
                .filter(|item| item.kind() != "empty_statement")
                .map(|item| Op::Items.of([self.value(item)]).spread())
                .collect::<Vec<_>>()
        };
        let operator = || tokens(node).get(1).map_or(String::new(), |operator| self.text(*operator).to_lowercase());
        match (node.kind(), &parts[..]) {
            ("variable" | "braced_variable", _) => self.variable(text),
            ("string_literal", _) => self.string(node),
            ("decimal_integer_literal", _) => text.parse().map_or(Expr::unknown(), Expr::number),
            ("generic_token" | "command_parameter" | "command_name" | "simple_name", _) => {
                concat(pieces(&text.replace('\\', "/"), None))
            }
            ("array_literal_expression", _) => Op::List.of(items(parts)),
            ("array_expression", _) => Op::List.of(items(parts.into_iter().flat_map(children).collect())),
            ("hash_literal_expression", _) => {
                let entry =
                    |entry: Node| Some((Some(self.key(*children(entry).first()?)), self.value(children(entry).pop()?)));
                Expr::Map(parts.into_iter().flat_map(children).filter_map(entry).collect())
            }
            ("script_block_expression", _) => self.function(node, ""),
            ("parenthesized_expression" | "sub_expression" | "cast_expression", [.., inner]) => self.value(*inner),
            ("member_access" | "element_access", [object, key]) => self.value(*object).member(self.key(*key)),
            ("path_command_name", [first, ..]) if first.kind() == "variable" => {
                let rest = text[self.text(*first).len().min(text.len())..].replace('\\', "/");
                if rest.starts_with('.') {
                    self.value(*first)
                } else {
                    Op::Concat.of([self.value(*first), Expr::text(&rest)])
                }
            }
            ("invokation_expression", [object, method, rest @ ..]) => {
                let arguments = rest
                    .iter()
                    .flat_map(|list| children(*list))
                    .flat_map(children)
                    .map(|argument| self.value(argument))
                    .collect();
                Expr::Call(
                    match self.text(*method) {
                        "SetEnvironmentVariable" => call(Expr::variable("os#"), Some("putenv"), arguments, node),
                        method => call(self.value(*object), Some(method), arguments, node),
                    }
                    .into(),
                )
            }
            ("post_increment_expression", [name]) => Expr::After(
                vec![Action::set(&variable_name(self.text(*name)), Expr::unknown()).at(row(node))],
                Expr::unknown().into(),
            ),
            ("expression_with_unary_operator", [inner]) if matches!(opening(node), "!" | "-not") => {
                self.value(*inner).negated()
            }
            ("additive_expression" | "logical_expression" | "comparison_expression", [left, .., right]) => {
                let (left, right) = (self.value(*left), self.value(*right));
                let ignoring_case = |pattern: Expr| Op::Concat.of([Expr::text("(?i)"), pattern]);
                match &*operator() {
                    "+" => Op::Add.of([left, right]),
                    "-and" => left.and(right),
                    "-or" => left.or(right, Missing::False),
                    "-eq" => Op::Equal.of([left, right]),
                    "-ne" => Op::Equal.of([left, right]).negated(),
                    "-gt" => Op::Less.of([right, left]),
                    "-lt" => Op::Less.of([left, right]),
                    "-match" => Op::MatchesRegex.of([left, ignoring_case(right)]),
                    "-notmatch" => Op::MatchesRegex.of([left, ignoring_case(right)]).negated(),
                    _ => Op::Resemble.of([left, right]),
                }
            }
            ("if_statement", _) if field(node, &["elseif_clauses"]).is_none() => {
                let arm = |clause: Option<Node>| {
                    clause
                        .and_then(|clause| children(child_of_kind(clause, "statement_block")?).pop())
                        .map_or(Expr::nothing(), |body| self.value(body))
                };
                self.condition(node, "condition").choose(arm(Some(node)), arm(field(node, &["else_clause"])))
            }
            ("command", _) if let Some(value) = self.cmdlet_value(node) => value,
            (kind, _) if STATEMENTS.contains(&kind) => Expr::Printed(self.block(node)),
            _ => Op::Derive.of(parts.into_iter().map(|part| self.value(part))),
        }
    }
}
