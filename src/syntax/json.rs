//! JSON as `JSON.parse` accepts it, with positions, and edits that keep its formatting.

use std::sync::LazyLock;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::{CstObject, CstRootNode};
use jsonc_parser::tokens::Token;
use regex::Regex;

use super::text::{LineIndex, column_at, line_at, splice};
use super::{MAX_DEPTH, Member, Node, SyntaxError, Value};

/// Why a text is not JSON, and the text repaired where that is mechanical.
#[derive(Debug)]
pub struct Invalid {
    pub error: SyntaxError,
    pub repaired: Option<String>,
}

pub fn parse(text: &str) -> Result<Node, Invalid> {
    if let Err(error) = validate(text) {
        return Err(diagnose(text, &error));
    }
    parse_leniently(text).ok_or_else(|| Invalid {
        error: SyntaxError {
            message: format!("it nests more than {MAX_DEPTH} levels deep"),
            line: 1,
            column: 1,
            over_limit: true,
        },
        repaired: None,
    })
}

/// What the author meant, despite comments and stray commas.
pub fn parse_leniently(text: &str) -> Option<Node> {
    // JavaScript allows half a surrogate pair. The stand-in has the same length, so spans hold.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2})|\\)").expect("valid")
    });
    let paired =
        match text.contains("\\u") {
            true => ESCAPE.replace_all(text, |found: &regex::Captures| {
                if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() }
            }),
            false => text.into(),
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

fn validate(text: &str) -> serde_json::Result<serde::de::IgnoredAny> {
    serde_json::from_str(text)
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

struct Slip {
    span: std::ops::Range<usize>,
    repair: &'static str,
    message: &'static str,
}

/// Comments, trailing commas and missing commas, in order.
fn slips(text: &str) -> Vec<Slip> {
    let mut scanner = jsonc_parser::Scanner::new(text, &Default::default());
    let mut slips = Vec::new();
    let (mut comma, mut value_end) = (None, None);
    while let Ok(Some(token)) = scanner.scan() {
        let span = scanner.token_start()..scanner.token_end();
        let closes = matches!(token, Token::CloseBrace | Token::CloseBracket);
        let opens = matches!(token, Token::OpenBrace | Token::OpenBracket);
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                slips.push(Slip { span: with_its_space(text, span), repair: "", message: "JSON allows no comments" });
                continue;
            }
            Token::Comma | Token::Colon => value_end = None,
            _ if closes => {
                slips.extend(comma.take().map(|span| Slip {
                    span,
                    repair: "",
                    message: "JSON allows no comma after the last item",
                }));
                value_end = Some(span.end);
            }
            _ => {
                slips.extend(value_end.map(|end| Slip {
                    span: end..end,
                    repair: ",",
                    message: "A comma is missing after this value",
                }));
                value_end = (!opens).then_some(span.end);
            }
        }
        comma = (token == Token::Comma).then_some(span);
    }
    slips.sort_by_key(|slip| (slip.span.start, slip.span.end));
    slips
}

/// A comment with the space before it, and with its line end if it stands alone.
fn with_its_space(text: &str, span: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let after = &text[span.end..];
    let line_end = ["\r\n", "\n"].into_iter().find(|end| after.starts_with(end)).map_or(0, str::len);
    let alone = before.is_empty() || before.ends_with('\n');
    before.len()..span.end + if alone { line_end } else { 0 }
}

fn diagnose(text: &str, error: &serde_json::Error) -> Invalid {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    let slips = slips(text);
    let mut repaired = String::with_capacity(text.len());
    let mut done = 0;
    for slip in &slips {
        repaired.push_str(&text[done..slip.span.start.max(done)]);
        repaired.push_str(slip.repair);
        done = slip.span.end.max(done);
    }
    repaired.push_str(&text[done..]);
    let mut repaired = Some(repaired).filter(|repaired| validate(repaired).is_ok());

    let rest = &text[offset..];
    let (offset, message) = match slips.first() {
        Some(slip) if repaired.is_some() || (slip.repair.is_empty() && slip.span.start <= offset) => {
            let indent = text[slip.span.clone()].len() - text[slip.span.clone()].trim_start().len();
            (slip.span.start + indent, slip.message.to_owned())
        }
        _ if rest.starts_with("<<<<<<<") => (offset, "A merge conflict marker is left here".to_owned()),
        _ if rest.starts_with(['\'', '“', '”', '‘', '’']) => {
            (offset, "JSON needs straight double quotes".to_owned())
        }
        _ if let Some(space) = rest.chars().next().filter(|c| c.is_whitespace() && !c.is_ascii()) => {
            repaired = Some(splice(text, offset..offset + space.len_utf8(), " "))
                .filter(|repaired| validate(repaired).is_ok());
            (offset, format!("JSON allows no U+{:04X} as a space", u32::from(space)))
        }
        _ => {
            let full = error.to_string();
            (offset, format!("This is not valid JSON ({})", full.split(" at line ").next().unwrap_or_default()))
        }
    };
    let offset = offset.min(text.trim_end().len());
    Invalid {
        error: SyntaxError { message, line: line_at(text, offset), column: column_at(text, offset), over_limit: false },
        repaired,
    }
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
