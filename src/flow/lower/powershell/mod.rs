//! PowerShell. Its cmdlets become the shell commands and library calls that do the same.

use std::sync::LazyLock;

use foldhash::HashSet;
use tree_sitter::Node;

use crate::flow::lower::grammar::{self, Mask, Source, child_of_kind, children, field, row};
use crate::flow::step::{
    Action, Block, CallSite, Constant, Expr, Function, Leave, Mark, Missing, Op, Parameter, Program, Takes, Target,
};

mod command;
mod value;

/// `--model=opus`
static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| vec![Mask::new(r"\s--[\w-]+(=)", b"=", b'_')]);

pub fn lower(text: &str, allowance: usize) -> Option<Program> {
    static FUNCTION: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"(?im-u)^\s*function\s+([\w-]+)").expect("valid"));
    let functions = FUNCTION.captures_iter(text).map(|found| found[1].to_lowercase()).collect();
    let mut program =
        grammar::lower(tree_sitter_powershell::LANGUAGE.into(), &MASKS, text, allowance, |source, root| {
            PowerShell { source, functions: &functions, is_in_function: false }.block(root)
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
    is_in_function: bool,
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
    drive.eq_ignore_ascii_case("env").then(|| name.trim_start_matches(['\\', '/']))
}

fn set_environment(name: Expr, value: Expr) -> Action {
    Action::Set(Target::Member(Expr::Constant(Constant::Environment), name), value)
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
                // A function's variables are its own, unless they name a scope as `$script:a` does.
                if innermost(target).kind() == "variable" && !self.text(target).contains(':') && self.is_in_function {
                    steps.push(Action::Mark(variable_name(self.text(target)).into(), Mark::Local).at(row(node)));
                }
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
            (Some(name), _) => set_environment(Expr::text(name), value),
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
        let inner = Self { is_in_function: self.is_in_function || !name.is_empty(), ..self };
        let body = block.map(|body| inner.block(body)).unwrap_or_default();
        Expr::Function(
            Function {
                name: format!("{}()", name.to_lowercase()).into(),
                parameters,
                body,
                bytes: node.byte_range(),
                ..Function::default()
            }
            .into(),
        )
    }
}
