//! The simple commands of a shell text, as it is written. Nothing is expanded and no call is followed.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::source::path;

const MAX_DEPTH: usize = 64;
/// These run the rest of their words as a command.
const WRAPPERS: [&str; 8] = ["env", "command", "exec", "sudo", "time", "timeout", "nice", "xargs"];

/// What becomes of a command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Status {
    /// A failure is the statement's, so `set -e` stops at it.
    Returned,
    /// As in `a && b`: a failure is the statement's, and `set -e` goes on.
    Chained,
    /// As in `a | b`: only `pipefail` keeps it.
    Piped,
    /// As in `a || true`, `if a`, `a &` and `echo $(a)`.
    Dropped,
}

#[derive(Debug)]
pub struct Command {
    /// Without their quotes. A `$NAME` stays as it is written.
    pub words: Vec<String>,
    pub status: Status,
    /// No statement follows the one that it is in.
    pub is_last: bool,
    /// The text can succeed without running it, as when it is in a branch or after `||`.
    pub is_conditional: bool,
}

impl Command {
    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// Whether the whole text fails when this command does, with no `set -e` and no `pipefail`.
    pub fn decides_status(&self) -> bool {
        self.is_last && self.status <= Status::Chained
    }
}

#[derive(Clone, Copy)]
struct Position {
    status: Status,
    is_last: bool,
    is_conditional: bool,
    depth: usize,
}

/// In the order in which they are written.
pub fn commands(text: &str) -> Vec<Command> {
    let mut found = Vec::new();
    read(text, Position { status: Status::Returned, is_last: true, is_conditional: false, depth: 0 }, &mut found);
    found
}

fn read(text: &str, position: Position, found: &mut Vec<Command>) {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
    // Recovering from syntax errors can take time by the square of the length.
    let mut allowance = 100 + text.len() / 4;
    let mut spend = |_: &ParseState| {
        allowance = allowance.saturating_sub(1);
        if allowance == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut input = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    if let Some(tree) =
        parser.parse_with_options(&mut input, None, Some(ParseOptions::new().progress_callback(&mut spend)))
    {
        visit(tree.root_node(), text, position, found);
    }
}

fn visit(node: Node, text: &str, position: Position, found: &mut Vec<Command>) {
    if position.depth > MAX_DEPTH {
        return;
    }
    let children = Vec::from_iter(node.children(&mut node.walk()).filter(|child| child.kind() != "comment"));
    if node.kind() == "command" {
        add(&children, text, position, found);
    }
    let last = children.iter().rposition(Node::is_named).unwrap_or(0);
    for (index, &child) in children.iter().enumerate().filter(|(_, child)| child.is_named()) {
        let next = children.get(index + 1).map_or("", Node::kind);
        let status = match (node.kind(), next) {
            (_, "&") | ("negated_command", _) => Status::Dropped,
            (_, "||") if !children.get(index + 2).is_some_and(|handler| ends_in_failure(*handler, text)) => {
                Status::Dropped
            }
            (_, "&&") => Status::Chained,
            (_, "|" | "|&") => Status::Piped,
            ("command", _) => Status::Dropped,
            ("if_statement" | "elif_clause" | "while_statement", _) if is_condition(&children[..index]) => {
                Status::Dropped
            }
            // In `a <<EOF | b`, the grammar puts the pipe inside the here-document.
            ("redirected_statement", _) if index == 0 => status_after_heredoc(&children),
            _ => Status::Returned,
        };
        let is_sequence =
            matches!(node.kind(), "program" | "compound_statement" | "subshell" | "do_group" | "if_statement");
        let is_branch = matches!(node.kind(), "if_statement" | "case_statement" | "do_group" | "function_definition");
        let inner = Position {
            status: if status > position.status { status } else { position.status },
            is_last: position.is_last && (!is_sequence || index == last),
            is_conditional: position.is_conditional
                || is_branch
                || (node.kind() == "list" && index > 0 && (!position.is_last || children[index - 1].kind() == "||")),
            depth: position.depth + 1,
        };
        visit(child, text, inner, found);
    }
}

fn is_condition(before: &[Node]) -> bool {
    matches!(before, [keyword] if matches!(keyword.kind(), "if" | "elif" | "while" | "until"))
}

fn status_after_heredoc(parts: &[Node]) -> Status {
    let inside = parts.iter().filter(|part| part.kind() == "heredoc_redirect");
    let kinds = Vec::from_iter(
        inside.flat_map(|part| Vec::from_iter(part.children(&mut part.walk()).map(|child| child.kind()))),
    );
    match kinds {
        _ if kinds.contains(&"||") => Status::Dropped,
        _ if kinds.contains(&"pipeline") => Status::Piped,
        _ => Status::Returned,
    }
}

/// As `exit 1` and `{ echo no; false; }` do.
fn ends_in_failure(mut node: Node, text: &str) -> bool {
    while node.kind() == "compound_statement"
        && let Some(last) = node.named_children(&mut node.walk()).last()
    {
        node = last;
    }
    let words = Vec::from_iter(text[node.byte_range()].split_whitespace().take(3));
    matches!(words[..], ["false"] | ["exit", "$?"])
        || matches!(words[..], ["exit", code] if code.parse::<u8>().is_ok_and(|code| code > 0))
}

fn add(parts: &[Node], text: &str, position: Position, found: &mut Vec<Command>) {
    let is_word = |part: &&Node| part.kind() != "variable_assignment" && !part.kind().ends_with("_redirect");
    let unquoted = |part: &Node| {
        let written = &text[part.byte_range()];
        shell_words::split(written).map_or_else(|_| written.trim_matches('"').to_owned(), |pieces| pieces.join(" "))
    };
    let all = Vec::from_iter(parts.iter().filter(is_word).map(unquoted));
    let mut words = &all[..];
    while let [program, rest @ ..] = words
        && WRAPPERS.contains(&path::name(program))
    {
        let is_setting =
            |word: &&String| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
        words = &rest[rest.iter().take_while(is_setting).count()..];
    }
    let Position { status, is_last, is_conditional, depth } = position;
    match words {
        [shell, flag, code, ..]
            if matches!(path::name(shell), "bash" | "sh" | "zsh") && flag.starts_with('-') && flag.ends_with('c') =>
        {
            read(code, Position { depth: depth + MAX_DEPTH / 4, ..position }, found);
        }
        [] => {}
        _ => found.push(Command { words: words.to_vec(), status, is_last, is_conditional }),
    }
}

#[cfg(test)]
mod tests {
    use super::Status::*;
    use super::*;

    #[test]
    fn a_commands_status_is_followed_to_the_end_of_the_text() {
        for (text, status, is_last) in [
            ("a 'b c'", Returned, true),
            ("X=1 timeout 5 env Y=2 a \"b c\" 2>&1 # done", Returned, true),
            ("x | a b\\ c", Returned, true),
            ("a 'b c'\nx", Returned, false),
            ("bash -c \"a 'b c'\"", Returned, true),
            ("out=$(a 'b c')", Returned, true),
            ("a 'b c' || { echo no; exit 1; }", Returned, true),
            ("if x; then a 'b c'; fi", Returned, true),
            ("a 'b c' <<'EOF'\n# x `y\nEOF", Returned, true),
            ("cat <<EOF | a 'b c'\nx\nEOF", Returned, true),
            ("a 'b c' && x", Chained, true),
            ("a 'b c' 2>&1 | tail", Piped, true),
            ("a 'b c' <<EOF | tail\nx\nEOF", Piped, true),
            ("a 'b c' <<EOF || true\nx\nEOF", Dropped, true),
            ("a 'b c' >/dev/null || exit 0", Dropped, true),
            ("a 'b c' && x || y", Dropped, true),
            ("if a 'b c'; then x; fi", Dropped, false),
            ("! a 'b c'", Dropped, true),
            ("a 'b c' &", Dropped, true),
            ("echo $(a 'b c')", Dropped, true),
        ] {
            let found = commands(text);
            let command = found
                .iter()
                .find(|command| command.words == ["a", "b c"])
                .unwrap_or_else(|| panic!("{text}: {found:?}"));
            assert_eq!((command.status, command.is_last), (status, is_last), "{text}");
        }
    }

    #[test]
    fn quoted_text_is_no_command() {
        let text = "echo 'a b'\n# c\ncat <<'EOF'\nd\nEOF\ne --body \"$(cat <<'EOF'\nIt's `f` (g\nEOF\n)\"";
        assert_eq!(
            Vec::from_iter(commands(text).iter().map(|command| command.words[0].clone())),
            ["echo", "cat", "e", "cat"]
        );
    }
}
