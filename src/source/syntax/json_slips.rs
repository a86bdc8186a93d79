//! Why a text is not JSON, in words that its author can act on.

use jsonc_parser::tokens::Token;

use super::SyntaxError;
use super::text::{column_at, line_at, splice};

/// Why a text is not JSON, and the text repaired where that is mechanical.
#[derive(Debug)]
pub struct Invalid {
    pub error: SyntaxError,
    pub repaired: Option<String>,
}

pub fn validate(text: &str) -> serde_json::Result<serde::de::IgnoredAny> {
    serde_json::from_str(text)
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

pub fn diagnose(text: &str, error: &serde_json::Error) -> Invalid {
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
