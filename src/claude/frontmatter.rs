//! YAML frontmatter, read as leniently as Claude Code reads it and no more so.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::syntax::text::{is_js_space, line_at};
use crate::source::syntax::{Node, SyntaxError, yaml};

#[derive(Debug)]
pub enum Frontmatter {
    /// Lines in the node are the file's.
    Parsed(Node),
    Absent,
    Unclosed,
    Invalid(SyntaxError),
}

/// The frontmatter, and the offset where the body starts.
pub fn read(text: &str) -> (Frontmatter, usize) {
    let Some(after_fence) = text.strip_prefix("---") else { return (Frontmatter::Absent, 0) };
    let space = &after_fence[..after_fence.len() - after_fence.trim_start_matches(is_js_space).len()];
    let Some(start) = space.rfind('\n').map(|at| at + 4) else { return (Frontmatter::Absent, 0) };
    // The first three dashes close it, even in the middle of a line.
    let Some(end) = memchr::memmem::find(&text.as_bytes()[start..], b"---").map(|at| start + at) else {
        return (Frontmatter::Unclosed, 0);
    };
    let source = "\n".repeat(line_at(text, start) as usize - 1) + &text[start..end];
    let parsed = parse(&source).or_else(|error| {
        if error.over_limit {
            Err(error)
        } else {
            parse(&repair(&source))
                .or_else(|error| repair_crlf(&source).and_then(|repaired| parse(&repaired).ok()).ok_or(error))
        }
    });
    (parsed.map_or_else(Frontmatter::Invalid, Frontmatter::Parsed), end + 3)
}

fn parse(source: &str) -> Result<Node, SyntaxError> {
    let mut above = "";
    for (number, line) in (1..).zip(source.lines()) {
        let indent = &line[..line.len() - line.trim_start().len()];
        if above.ends_with(':')
            && indent.contains(" \t")
            && (line.trim_start().starts_with("- ") || line.contains(": "))
        {
            return Err(SyntaxError {
                message: "a tab cannot indent".to_owned(),
                line: number,
                column: 1,
                over_limit: false,
            });
        }
        above = line.trim_end();
    }
    yaml::parse(source).or_else(|error| yaml::parse(&in_standard_yaml(source).ok_or(error)?))
}

/// Claude Code's parser allows a few things that ours does not: a byte-order mark anywhere, a value
/// that starts with a comma, and a surrogate pair in escapes. `None` if the source has none of them.
fn in_standard_yaml(source: &str) -> Option<String> {
    static SURROGATES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}").expect("valid"));
    let mut standard = source.replace('\u{feff}', "\u{200b}").replace(": ,", ": ，").replace("- ,", "- ，");
    if standard.contains("\\u") {
        standard = SURROGATES.replace_all(&standard, "\u{fffd}").into_owned();
    }
    (standard != source).then_some(standard)
}

/// A top-level `key: value` line. A line that ends in a carriage return is not one.
fn pair(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let value = rest.trim_start_matches(is_js_space);
    let simple_key =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-'));
    (simple_key && value.len() < rest.len() && !value.is_empty() && !value.contains(['\r', '\u{2028}', '\u{2029}']))
        .then_some((key, value))
}

fn is_quoted(value: &str) -> bool {
    ['"', '\''].into_iter().any(|quote| value.starts_with(quote) && value.ends_with(quote))
}

fn needs_quotes(value: &str) -> bool {
    let special =
        value.contains(['{', '}', '[', ']', '*', '&', '#', '!', '|', '>', '%', '@', '`']) || value.contains(": ");
    let is_list = || {
        value.starts_with('[')
            && value.ends_with(']')
            && parse(value).is_ok_and(|node| matches!(node.value, crate::source::syntax::Value::List(_)))
    };
    special && !is_quoted(value) && !is_list()
}

/// The retry after a failed parse: one-line values with special characters are quoted, and leading
/// tabs become spaces.
fn repair(source: &str) -> String {
    let mend = |line: &str| match pair(line) {
        Some((key, value)) if needs_quotes(value) && !is_complete_before_comment(value) => {
            format!("{key}: \"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
        }
        _ => {
            let rest = line.trim_start_matches('\t');
            "  ".repeat(line.len() - rest.len()) + rest
        }
    };
    source.split('\n').map(mend).collect::<Vec<_>>().join("\n")
}

/// A quoted value or a list, followed by nothing but space or a comment.
fn is_complete_before_comment(value: &str) -> bool {
    value.starts_with(['"', '\'', '[']) && parse(&format!("key: {value}")).is_ok()
}

/// The retry does not see CRLF lines. A second one does, but gives up wherever quoting a value
/// might change what its author meant.
fn repair_crlf(source: &str) -> Option<String> {
    let unix = source.contains("\r\n").then(|| source.replace("\r\n", "\n"))?;
    let mut quoted = unix
        .split('\n')
        .filter_map(pair)
        .map(|(_, value)| value)
        .filter(|value| needs_quotes(value) && !is_complete_before_comment(value));
    (!quoted.any(might_be_syntax)).then(|| repair(&unix))
}

fn might_be_syntax(value: &str) -> bool {
    let value = value.trim_end();
    let has_comment = value.match_indices('#').any(|(at, _)| at == 0 || value[..at].ends_with([' ', '\t']));
    let is_alias = value.strip_prefix('*').is_some_and(|name| {
        let rest = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        rest.len() < name.len() && (rest.is_empty() || rest.starts_with([' ', '\t', ',']))
    });
    let is_flow = match value.as_bytes().first() {
        Some(b'[') => !value.ends_with(']'),
        Some(b'{') => !value.contains('}') || parse(value).is_ok_and(|node| node.is_map()),
        _ => false,
    };
    has_comment || is_alias || is_flow || value.starts_with(['!', '&', '|', '>', '"', '\''])
}
