//! PowerShell. Its cmdlets become the shell commands and library calls that do the same.

use std::sync::LazyLock;

use foldhash::HashSet;
use tree_sitter::Node;

use super::{concat, pieces};
use crate::flow::lower::grammar::{self, Mask, Source, child_of_kind, children, field, opening, row, tokens};
use crate::flow::step::{
    ARGUMENTS, Action, Block, CallSite, Constant, Expr, Function, Leave, Missing, Op, Parameter, Program, STATUS,
    Takes, Target,
};

mod command;

/// `--model=opus`
static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| vec![Mask::new(r"\s--[\w-]+(=)", b"=", b'_')]);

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

pub fn lower(text: &str, allowance: usize) -> Option<Program> {
    static FUNCTION: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"(?im-u)^\s*function\s+([\w-]+)").expect("valid"));
    let functions = FUNCTION.captures_iter(text).map(|found| found[1].to_lowercase()).collect();
    let mut program =
        grammar::lower(tree_sitter_powershell::LANGUAGE.into(), &MASKS, text, allowance, |source, root| {
            PowerShell { source, functions: &functions }.block(root)
        })?;
    // The grammar rejects much that is valid, and recovers well.
    program.errors.clear();
    Some(program)
}

#[derive(Clone, Copy)]
struct PowerShell<'a> {
    source: &'a Source<'a>,
    /// The names of the file's own functions, in lower case.
    functions: &'a HashSet<String>,
}

/// The grammar wraps each value in a node for every level of precedence.
fn innermost(mut node: Node) -> Node {
    const OPAQUE: [&str; 8] = [
        "command",
        "string_literal",
        "variable",
        "array_expression",
        "hash_literal_expression",
        "script_block_expression",
        "flow_control_statement",
        "statement_block",
    ];
    while !OPAQUE.contains(&node.kind())
        && node.child_count() == 1
        && let Some(only) = node.named_child(0)
    {
        node = only;
    }
    node
}

fn call(callee: Expr, method: Option<&str>, arguments: Vec<Expr>, node: Node) -> CallSite {
    CallSite {
        callee,
        method: method.map(Into::into),
        arguments,
        keywords: Vec::new(),
        row: row(node),
        offset: node.start_byte(),
        is_discarded: false,
    }
}

/// Names ignore case, and scopes are not told apart.
fn variable_name(text: &str) -> String {
    format!(
        "{}#",
        text.trim()
            .trim_start_matches(['$', '@'])
            .trim_matches(['{', '}'])
            .rsplit(':')
            .next()
            .unwrap_or_default()
            .to_lowercase()
    )
}

fn environment_name(text: &str) -> Option<&str> {
    let (drive, name) = text.trim().trim_start_matches('$').trim_matches(['{', '}']).split_once(':')?;
    drive.eq_ignore_ascii_case("env").then_some(name)
}

impl<'a> PowerShell<'a> {
    fn text(self, node: Node) -> &'a str {
        self.source.of(node).trim()
    }

    fn block(self, node: Node) -> Block {
        let mut steps = Vec::new();
        self.statement(node, &mut steps);
        steps
    }

    fn body(self, node: Node) -> Block {
        child_of_kind(node, "statement_block").map(|body| self.block(body)).unwrap_or_default()
    }

    fn condition(self, node: Node, name: &str) -> Expr {
        field(node, &[name]).map_or(Expr::number(1), |test| self.value(test))
    }

    fn statement(self, node: Node, steps: &mut Block) {
        let Some(_level) = self.source.descend() else { return };
        let node = innermost(node);
        let action = match node.kind() {
            "assignment_expression" if let [target, operator, .., value] = children(node)[..] => {
                self.assignment(target, self.text(operator), value)
            }
            "command" | "pipeline_chain" => return steps.extend(self.pipeline(node)),
            "if_statement" => {
                let clauses =
                    [node].into_iter().chain(field(node, &["elseif_clauses"]).map(children).unwrap_or_default());
                let arms = clauses.map(|clause| (self.condition(clause, "condition"), self.body(clause))).collect();
                Action::Branch(
                    arms,
                    field(node, &["else_clause"]).map(|otherwise| self.body(otherwise)).unwrap_or_default(),
                )
            }
            "foreach_statement" if let [name, items, ..] = children(node)[..] => {
                let items = self.value(items);
                let items = if matches!(items, Expr::Printed(_)) { items } else { Op::Items.of([items]) };
                Action::Each(Target::Variable(variable_name(self.text(name)).into()), items, self.body(node))
            }
            "while_statement" => Action::While(self.condition(node, "condition"), self.body(node)),
            "for_statement" | "do_statement" => {
                let counts = field(node, &["for_initializer"]).map(|start| self.block(start)).unwrap_or_default();
                let count = field(node, &["for_iterator"]).map(|next| self.block(next)).unwrap_or_default();
                steps.extend(counts);
                Action::While(Expr::unknown(), count.into_iter().chain(self.body(node)).collect())
            }
            "try_statement" => {
                let handlers = child_of_kind(node, "catch_clauses").map(children).unwrap_or_default();
                let catch = handlers.first().map(|handler| self.body(*handler));
                Action::Try {
                    body: self.body(node),
                    catch,
                    finally: child_of_kind(node, "finally_clause").map(|last| self.body(last)).unwrap_or_default(),
                }
            }
            "flow_control_statement" => {
                let kind = match &*self.text(node).split([' ', '(']).next().unwrap_or_default().to_lowercase() {
                    "exit" => Leave::Exit,
                    "return" => Leave::Return,
                    "break" => Leave::Break,
                    "continue" => Leave::Continue,
                    _ => Leave::Throw,
                };
                Action::Leave(kind, children(node).pop().map_or(Expr::nothing(), |value| self.value(value)))
            }
            "function_statement" => {
                let name = child_of_kind(node, "function_name").map_or("", |name| self.text(name));
                Action::set(&variable_name(&format!("{name}()")), self.function(node, name))
            }
            // A script's parameters are whatever it is given.
            "script_parameter" | "param_block" => {
                let set = |parameter: Parameter| {
                    Action::Set(
                        parameter.target,
                        parameter
                            .default
                            .map_or(Expr::unknown(), |default| Expr::unknown().or(default, Missing::Unset)),
                    )
                };
                return steps.extend(self.parameters(node).into_iter().map(|parameter| set(parameter).at(row(node))));
            }
            // `break` leaves a `switch` as it does a loop.
            "switch_statement" | "ERROR" | "switch_clause" => {
                let parts = vec![
                    Action::Unknown(children(node).into_iter().flat_map(|part| self.block(part)).collect())
                        .at(row(node)),
                ];
                if node.kind() == "switch_statement" {
                    Action::Each(Target::Pattern(Vec::new()), Op::List.of([Expr::nothing()]), parts)
                } else {
                    Action::Unknown(parts)
                }
            }
            "program" | "statement_list" | "statement_block" | "script_block" | "script_block_body" | "pipeline"
            | "switch_body" | "switch_clauses" | "named_block_list" | "named_block" => {
                return children(node).into_iter().for_each(|part| self.statement(part, steps));
            }
            "empty_statement" | "pipeline_chain_tail" | "block_name" => return,
            "invokation_expression" | "post_increment_expression" => Action::Evaluate(self.value(node)),
            _ => Action::run(&["echo"], [Op::Concat.of([self.value(node)])], node.start_byte()),
        };
        steps.push(action.at(row(node)));
    }

    fn assignment(self, target: Node, operator: &str, value: Node) -> Action {
        let target = innermost(target);
        let target = children(target).pop().filter(|_| target.kind() == "cast_expression").map_or(target, innermost);
        let value = match operator {
            "=" => self.value(value),
            "+=" => Op::Add.of([self.value(target), self.value(value)]),
            _ => Op::Derive.of([self.value(value)]),
        };
        match (environment_name(self.text(target)), &children(target)[..]) {
            (Some(name), _) => {
                Action::Set(Target::Member(Expr::Constant(Constant::Environment), Expr::text(name)), value)
            }
            // `$info.FileName = …`, and then its `Arguments`.
            (_, [info, key]) if self.text(*key) == "Arguments" => {
                let program = self.value(*info).member(Expr::text("FileName"));
                Action::run(&["sh", "-c"], [Op::Concat.of([program, Expr::text(" "), value])], target.start_byte())
            }
            (_, [object, key]) if target.kind() != "variable" => {
                Action::Set(Target::Element(variable_name(self.text(*object)).into(), self.key(*key)), value)
            }
            _ => Action::set(&variable_name(self.text(target)), value),
        }
    }

    fn key(self, node: Node) -> Expr {
        if matches!(innermost(node).kind(), "simple_name") { Expr::text(self.text(node)) } else { self.value(node) }
    }

    fn parameters(self, node: Node) -> Vec<Parameter> {
        let (mut found, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop() {
            match (node.kind(), child_of_kind(node, "variable")) {
                ("script_parameter", Some(name)) => {
                    let default =
                        child_of_kind(node, "script_parameter_default").and_then(|default| children(default).pop());
                    let (name, default) = (variable_name(self.text(name)), default.map(|default| self.value(default)));
                    found.push(Parameter {
                        keyword: name.trim_end_matches('#').into(),
                        target: Target::Variable(name.into()),
                        default,
                        takes: Takes::One,
                    });
                }
                ("script_block_body", _) => {}
                _ => pending.extend(children(node).into_iter().rev()),
            }
        }
        found
    }

    fn function(self, node: Node, name: &str) -> Expr {
        let block = child_of_kind(node, "script_block").and_then(|block| child_of_kind(block, "script_block_body"));
        let mut parameters = self.parameters(node);
        let rest = if name.is_empty() { ("_#", Takes::One) } else { ("args#", Takes::Rest) };
        parameters.push(Parameter {
            keyword: "".into(),
            target: Target::Variable(rest.0.into()),
            default: None,
            takes: rest.1,
        });
        let body = block.map(|body| self.block(body)).unwrap_or_default();
        Expr::Function(
            Function {
                name: format!("{}()", name.to_lowercase()).into(),
                parameters,
                receiver: None,
                body,
                bytes: node.byte_range(),
            }
            .into(),
        )
    }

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

    fn value(self, node: Node) -> Expr {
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
                Expr::Call(call(self.value(*object), Some(self.text(*method)), arguments, node).into())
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
