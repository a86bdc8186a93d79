//! Where a flag or a variable goes in shell code.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tree_sitter::{Language, Node, Parser, Tree};

use crate::claude::{FORK_RULE, FORK_VARIABLE};
use crate::launch::recogniser::names::{is_claude, is_package};
use crate::source::syntax::argument::Argument;

/// These hand their arguments on untouched. `ssh`, `eval` or a function may give them to a shell again.
const PLAIN_WRAPPERS: [&str; 13] = [
    "bunx", "command", "env", "exec", "gtimeout", "nice", "nohup", "npx", "stdbuf", "sudo", "time", "timeout", "xargs",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Addition {
    DenyFlag,
    Variable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Posix,
    PowerShell,
    /// `cmd`, or a shell that depends on the machine. Only double quotes mean the same in all of them.
    Any,
}

pub fn is_posix(shell: &str) -> bool {
    ["sh", "bash", "zsh", "dash"].contains(&shell)
}

pub fn parse(language: Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    parser.parse(text, None)
}

/// The nodes that start on a row, from 0, outermost first.
pub fn nodes_on(root: Node, row: u32) -> Vec<Node> {
    let (row, mut found, mut pending) = (row as usize, Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        found.extend((node.start_position().row == row).then_some(node));
        let covers = |child: &Node| (child.start_position().row..=child.end_position().row).contains(&row);
        pending.extend(node.named_children(&mut node.walk()).filter(covers));
    }
    found
}

/// The offset in `code` for the one launch on a row, and each way to write the addition there, the best first.
pub fn insertion(code: &str, row: u32, dialect: Dialect, addition: Addition) -> Option<(usize, Vec<String>)> {
    let language = match dialect {
        Dialect::PowerShell => tree_sitter_powershell::LANGUAGE,
        Dialect::Posix | Dialect::Any => tree_sitter_bash::LANGUAGE,
    };
    let tree = parse(language.into(), &format!("{}\n", without_expressions(code)))?;
    let text = |node: Node| code.get(node.byte_range()).unwrap_or_default();
    let names_program = |node: &Node| {
        let word = text(*node);
        node.parent().is_some_and(|parent| parent.kind() == "command") && (is_claude(word) || is_package(word))
    };
    let [program] = Vec::from_iter(nodes_on(tree.root_node(), row).into_iter().filter(names_program))[..] else {
        return in_quoted_code(tree.root_node(), code, row, dialect, addition);
    };
    let command = program.parent()?;
    let name = command.child_by_field_name("name").or(command.child_by_field_name("command_name"))?;
    let mut around = std::iter::successors(Some(command), Node::parent);
    let is_backquoted = around.clone().any(|node| node.child(0).is_some_and(|first| first.kind() == "`"));
    if around.any(|node| node.is_error()) || (name != program && !PLAIN_WRAPPERS.contains(&text(name))) {
        return None;
    }
    if addition == Addition::Variable {
        // After `env -i` or `sudo` it would be lost, and before `time` it would make that a program.
        let is_first = dialect == Dialect::Posix && (name == program || ["timeout", "npx"].contains(&text(name)));
        return is_first.then(|| (name.start_byte(), vec![format!("{FORK_VARIABLE}=0 ")]));
    }
    // The flag takes every word up to the next flag, unless its value is attached.
    let rest = code.get(program.end_byte()..)?.trim_start_matches([' ', '\t', '\\', '\r', '\n']);
    let form = |quote: &char| match Argument::of(rest).is_option() {
        true => format!(" --disallowedTools {quote}{FORK_RULE}{quote}"),
        false => format!(" {quote}--disallowedTools={FORK_RULE}{quote}"),
    };
    let quotes: &[char] = match (dialect, is_backquoted) {
        (Dialect::Any, true) => return None,
        (Dialect::Any, false) => &['"'],
        (_, true) => &['\''],
        (_, false) => &['\'', '"'],
    };
    Some((program.end_byte(), quotes.iter().map(form).collect()))
}

/// `bash -c 'claude …'`, where what is inside single quotes is the code itself.
fn in_quoted_code(
    root: Node,
    code: &str,
    row: u32,
    dialect: Dialect,
    addition: Addition,
) -> Option<(usize, Vec<String>)> {
    let text = |node: Option<Node>| node.and_then(|node| code.get(node.byte_range())).unwrap_or_default();
    let is_code = |node: &Node| {
        let option = node.prev_named_sibling();
        node.kind() == "raw_string"
            && text(option) == "-c"
            && is_posix(text(option.and_then(|it| it.prev_named_sibling())))
    };
    let quoted = nodes_on(root, row).into_iter().find(is_code).filter(|_| dialect == Dialect::Posix)?;
    let (at, mut forms) = insertion(text(Some(quoted)).trim_matches('\''), 0, dialect, addition)?;
    forms.retain(|form| !form.contains('\''));
    Some((quoted.start_byte() + 1 + at, forms))
}

/// `${{ a }}` in a workflow and `{{a}}` in a justfile are filled in before the shell sees them.
fn without_expressions(code: &str) -> String {
    static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$?\{\{.*?\}\}").expect("valid"));
    EXPRESSION.replace_all(code, |found: &Captures| "_".repeat(found[0].len())).into_owned()
}
