//! JSON as `JSON.parse` accepts it, with positions, and edits that keep its formatting.

use std::sync::LazyLock;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstObject, CstRootNode};
use regex::Regex;

pub use super::json_slips::Invalid;
use super::json_slips::{diagnose, validate};
use super::text::LineIndex;
use super::{MAX_DEPTH, MAX_VALUES, Member, Node, SyntaxError, Value};

pub fn parse(text: &str) -> Result<Node, Invalid> {
    if let Err(error) = validate(text) {
        return Err(diagnose(text, &error));
    }
    parse_leniently(text).ok_or_else(|| Invalid {
        error: SyntaxError {
            message: format!("it nests more than {MAX_DEPTH} levels deep or has more than {MAX_VALUES} values"),
            line: 1,
            column: 1,
            over_limit: true,
        },
        repaired: None,
    })
}

/// What the author meant, despite comments and stray commas.
pub fn parse_leniently(text: &str) -> Option<Node> {
    if text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_VALUES {
        return None;
    }
    // JavaScript allows half a surrogate pair. The stand-in has the same length, so spans hold.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2})|\\)").expect("valid")
    });
    let paired = if text.contains("\\u") {
        ESCAPE.replace_all(
            text,
            |found: &regex::Captures| {
                if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() }
            },
        )
    } else {
        text.into()
    };
    let parsed = jsonc_parser::parse_to_ast(&paired, &Default::default(), &Default::default()).ok()?;
    convert(parsed.value?, &LineIndex::new(text), 0)
}

/// Changes the top-level object and leaves the rest of the text as it is.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Option<()>) -> Option<String> {
    let root = CstRootNode::parse(if text.trim().is_empty() { "{\n}\n" } else { text }, &Default::default()).ok()?;
    change(&root.object_value()?)?;
    Some(root.to_string())
}

fn convert(value: ast::Value, lines: &LineIndex, depth: usize) -> Option<Node> {
    if depth > MAX_DEPTH {
        return None;
    }
    let span = value.start()..value.end();
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(text) => Value::String(text.value.into_owned()),
        ast::Value::Array(list) => {
            Value::List(list.elements.into_iter().map(|item| convert(item, lines, depth + 1)).collect::<Option<_>>()?)
        }
        ast::Value::Object(object) => {
            let member = |property: ast::ObjectProp| {
                let key_span = property.name.start()..property.name.end();
                let value = convert(property.value, lines, depth + 1)?;
                Some(Member { key: property.name.into_string(), line: lines.line(key_span.start), key_span, value })
            };
            Value::Map(object.properties.into_iter().map(member).collect::<Option<_>>()?)
        }
    };
    Some(Node { value, line: lines.line(span.start), span })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invalid(text: &str) -> (u32, u32, Option<String>) {
        let Invalid { error, repaired } = parse(text).unwrap_err();
        (error.line, error.column, repaired)
    }

    #[test]
    fn a_slip_is_placed_where_it_was_made() {
        assert_eq!(invalid("[\n 1,\n]"), (2, 3, Some("[\n 1\n]".into())));
        assert_eq!(invalid("[\n 1\n 2]"), (2, 3, Some("[\n 1,\n 2]".into())));
        assert_eq!(invalid("[\r\n // a\r\n 2]"), (2, 2, Some("[\r\n 2]".into())));
        assert_eq!(invalid("{\"é\": nope}").2, None);
    }

    #[test]
    fn what_javascript_accepts_is_accepted() {
        for text in [r#"["\ud800"]"#, r#"["\\ud800", "\ud83d\ude00"]"#, "[1e999]", "[-0]"] {
            assert!(parse(text).is_ok(), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_a_limit_and_not_a_mistake() {
        let text = "[".repeat(100_000) + &"]".repeat(100_000);
        assert!(parse(&text).unwrap_err().error.over_limit);
    }
}
