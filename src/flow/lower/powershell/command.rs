//! PowerShell's commands and pipelines.

use tree_sitter::Node;

use super::{PowerShell, call, environment_name, innermost, set_environment, variable_name};
use crate::flow::lower::grammar::{child_of_kind, children, field, row};
use crate::flow::step::{Action, Block, Expr, Leave, Missing, Op, Redirect, Stream};

/// A cmdlet, and the shell command that does the same with its operands.
const EQUIVALENTS: [(&str, &str); 17] = [
    ("set-location", "cd"),
    ("sl", "cd"),
    ("push-location", "pushd"),
    ("pop-location", "popd"),
    ("get-location", "pwd"),
    ("get-content", "cat"),
    ("gc", "cat"),
    ("get-command", "which"),
    ("resolve-path", "realpath"),
    ("remove-item", "rm"),
    ("copy-item", "cp"),
    ("write-output", "echo"),
    ("out-string", "cat"),
    ("out-host", "cat"),
    ("tee-object", "tee"),
    ("invoke-expression", "eval"),
    ("select-string", "grep"),
];
/// The parameters of a cmdlet that take no value, and those whose value is an operand.
const SWITCHES: [&str; 11] =
    ["raw", "append", "force", "recurse", "wait", "nonewwindow", "passthru", "nonewline", "quiet", "parent", "leaf"];
const OPERANDS: [&str; 9] =
    ["path", "literalpath", "filepath", "value", "childpath", "destination", "name", "pattern", "argumentlist"];

impl<'a> PowerShell<'a> {
    fn name_of(self, command: Node) -> String {
        field(command, &["command_name"]).map_or(String::new(), |name| self.text(name).to_lowercase())
    }

    fn elements<'t>(self, command: Node<'t>) -> Vec<Node<'t>> {
        let all = field(command, &["command_elements"]).map(children).unwrap_or_default();
        all.into_iter().filter(|element| !matches!(element.kind(), "command_argument_sep" | "redirection")).collect()
    }

    /// Each argument, with the name of its parameter if it has one. A switch is its own value.
    fn bound<'t>(self, command: Node<'t>) -> Vec<(Option<String>, Node<'t>)> {
        let (mut bound, mut elements) = (Vec::new(), self.elements(command).into_iter().peekable());
        while let Some(element) = elements.next() {
            let name = self
                .text(element)
                .strip_prefix('-')
                .filter(|_| element.kind() == "command_parameter")
                .map(str::to_lowercase);
            let takes_value = name.as_ref().is_some_and(|name| !SWITCHES.contains(&&**name));
            bound.push((
                name,
                elements.next_if(|next| takes_value && next.kind() != "command_parameter").unwrap_or(element),
            ));
        }
        bound
    }

    fn has_switch(self, command: Node, switch: &str) -> bool {
        self.bound(command).iter().any(|(name, _)| name.as_deref() == Some(switch))
    }

    fn operands(self, command: Node) -> Vec<Expr> {
        let is_operand =
            |(name, _): &(Option<String>, Node)| name.as_ref().is_none_or(|name| OPERANDS.contains(&&**name));
        self.bound(command).into_iter().filter(is_operand).map(|(_, value)| self.value(value)).collect()
    }

    /// The value of a command that gives more than text.
    pub(super) fn cmdlet_value(self, command: Node) -> Option<Expr> {
        let name = self.name_of(command);
        let library =
            |function: &str| Expr::Call(call(Expr::variable(function), None, self.operands(command), command).into());
        Some(match &*name {
            "test-path" => Op::Exists.of(self.operands(command).into_iter().take(1)),
            "join-path" => library("path.join#"),
            "split-path" if !self.has_switch(command, "leaf") => library("path.dirname#"),
            "new-object" => Expr::Map(Vec::new()),
            _ if self.functions.contains(&name) => {
                let mut call = call(Expr::variable(&variable_name(&format!("{name}()"))), None, Vec::new(), command);
                for (keyword, value) in self.bound(command) {
                    match keyword {
                        Some(keyword) => call.keywords.push((Some(Expr::text(&keyword)), self.value(value))),
                        None => call.arguments.push(self.value(value)),
                    }
                }
                // It gives what it returns, or else what it prints.
                let printed = Expr::Printed(vec![Action::set("<returned>#", Expr::Call(call.into())).at(row(command))]);
                Expr::After(
                    vec![Action::set("<printed>#", printed).at(row(command))],
                    Expr::variable("<returned>#").or(Expr::variable("<printed>#"), Missing::Unset).into(),
                )
            }
            _ => return None,
        })
    }

    pub(super) fn pipeline(self, node: Node) -> Block {
        let parts = if node.kind() == "command" { vec![node] } else { children(node) };
        let (redirections, stages): (Vec<Node>, Vec<Node>) =
            parts.into_iter().partition(|part| part.kind() == "redirections");
        let stage = |stage: Node| {
            if innermost(stage).kind() == "command" { self.command(innermost(stage)) } else { self.block(stage) }
        };
        let mut stages = Vec::from_iter(stages.into_iter().map(stage));
        let redirects =
            redirections.into_iter().flat_map(children).filter_map(|redirection| self.redirection(redirection));
        let body = if stages.len() == 1 { stages.remove(0) } else { vec![Action::Pipe(stages).at(row(node))] };
        redirected(redirects.collect(), body, node)
    }

    fn redirection(self, node: Node) -> Option<Redirect> {
        let (operator, path) = (
            self.text(child_of_kind(node, "file_redirection_operator")?),
            children(child_of_kind(node, "redirected_file_name")?).pop()?,
        );
        let (descriptor, arrows) = operator.split_at(operator.find('>')?);
        let stream = if descriptor == "2" { Stream::Error } else { Stream::Out };
        Some(Redirect::File { stream, path: self.value(path), appends: arrows == ">>" })
    }

    fn command(self, node: Node) -> Block {
        let (name, offset, row) = (self.name_of(node), node.start_byte(), row(node));
        let all = field(node, &["command_elements"]).map(children).unwrap_or_default();
        let mut redirects = Vec::from_iter(all.into_iter().filter_map(|element| self.redirection(element)));
        let words = |values: Vec<Expr>| values.into_iter().map(|value| Op::Items.of([value]).spread());
        let action = match &*name {
            _ if let Some(value) = self.cmdlet_value(node) => Action::run(&["echo"], [Op::Concat.of([value])], offset),
            "remove-item" | "set-item"
                if let Some(variable) =
                    self.bound(node).first().and_then(|(_, path)| environment_name(self.text(*path))) =>
            {
                set_environment(Expr::text(variable), self.operands(node).into_iter().nth(1).unwrap_or(Expr::nothing()))
            }
            _ if let Some((_, command)) = EQUIVALENTS.iter().find(|(cmdlet, _)| *cmdlet == name) => {
                Action::run(&[command], words(self.operands(node)), offset)
            }
            "out-file" | "add-content" | "set-content" | "out-null" => {
                let mut operands = self.operands(node).into_iter();
                let appends = name == "add-content" || self.has_switch(node, "append");
                redirects.push(Redirect::File {
                    stream: Stream::Out,
                    path: operands.next().unwrap_or(Expr::nothing()),
                    appends,
                });
                operands
                    .next()
                    .map_or_else(|| Action::run(&["cat"], [], offset), |text| Action::run(&["echo"], [text], offset))
            }
            "write-error" => {
                let print = Action::run(&["echo"], words(self.operands(node)), offset).at(row);
                let stops = Op::Equal.of([Expr::variable("erroractionpreference#"), Expr::text("stop")]);
                let throw = Action::Branch(
                    vec![(stops, vec![Action::Leave(Leave::Throw, Expr::nothing()).at(row)])],
                    Vec::new(),
                );
                return vec![Action::Redirect(vec![Redirect::Merge(Stream::Out)], vec![print]).at(row), throw.at(row)];
            }
            "write-host" | "write-warning" => {
                redirects.push(Redirect::Merge(Stream::Out));
                Action::run(&["echo"], words(self.operands(node)), offset)
            }
            // Its arguments are joined, and split again by the program.
            "start-process" => {
                let line = self.operands(node).into_iter().flat_map(|operand| [operand, Expr::text(" ")]);
                Action::run(&["sh", "-c"], [Op::Concat.of(line)], offset)
            }
            _ if child_of_kind(node, "command_invokation_operator")
                .is_some_and(|operator| self.text(operator) == ".") =>
            {
                Action::Include(field(node, &["command_name"]).map_or(Expr::unknown(), |file| self.value(file)))
            }
            _ => {
                let elements = field(node, &["command_name"]).into_iter().chain(self.elements(node));
                let (blocks, elements): (Vec<Node>, Vec<Node>) =
                    elements.partition(|element| innermost(*element).kind() == "script_block_expression");
                let word = |element: Node| match self.text(element) {
                    splat if splat.starts_with('@') => self.value(element).spread(),
                    _ => Op::Items.of([self.value(element)]).spread(),
                };
                let run = Action::run(&[], elements.into_iter().map(word), offset).at(row);
                // A script block is called by the cmdlet that it is given to.
                let callbacks = blocks.into_iter().map(|block| self.value(block)).collect::<Vec<_>>();
                let calls = (!callbacks.is_empty())
                    .then(|| Action::Evaluate(Expr::Call(call(Expr::unknown(), None, callbacks, node).into())).at(row));
                return redirected(redirects, [run].into_iter().chain(calls).collect(), node);
            }
        };
        redirected(redirects, vec![action.at(row)], node)
    }
}

fn redirected(redirects: Vec<Redirect>, body: Block, node: Node) -> Block {
    if redirects.is_empty() { body } else { vec![Action::Redirect(redirects, body).at(row(node))] }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn cmdlets_become_commands() {
        assert_lowered(
            Language::PowerShell,
            &[
                ("$env:A = \"$B c\"", "'<env>'.'A' = Concat('' $b# ' c')"),
                ("Set-Location -Path a", "run 'cd' ...Items('a')"),
                ("if (Test-Path a) { exit 1 }", "if Exists('a') {Exit '1'} else {}"),
                ("if (-Not $a) { b }; if (!$a) {}", "if not $a# {run ...Items('b')} else {}; if not $a# {} else {}"),
                ("$a = 'it''s'; $b = @'\nx\n'@", "a# = 'it's'; b# = 'x'"),
                ("a | Out-File -FilePath b -Append", "run ...Items('a') | {run 'cat'} Out> 'b'"),
            ],
        );
    }
}
