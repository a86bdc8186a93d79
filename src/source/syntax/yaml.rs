//! YAML 1.2 with the core schema, duplicate keys kept and aliases bounded.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

use super::{MAX_DEPTH, MAX_VALUES, Member, Node, SyntaxError, Value};

/// How much aliases may add to a document, counting each value and each byte of text.
const MAX_ALIASED: usize = 1_000_000;

/// Reads a single document. An empty one is null.
pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let mut reader =
        Reader { events: Parser::new_from_str(text), anchors: HashMap::new(), values: 0, size: 0, aliased: 0 };
    let mut document = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(document.unwrap_or(Node { value: Value::Null, line: 1, span: 0..0 })),
            (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
            (_, span) if document.is_some() => return Err(error("a second document starts here", &span.start, false)),
            (event, span) => document = Some(reader.node(event, span, 0)?),
        }
    }
}

fn error(message: &str, at: &Marker, over_limit: bool) -> SyntaxError {
    SyntaxError { message: message.to_owned(), line: at.line().max(1) as u32, column: at.col() as u32 + 1, over_limit }
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Node, usize)>,
    values: usize,
    size: usize,
    aliased: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), SyntaxError> {
        match self.events.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(failure)) => {
                Err(error(failure.info(), failure.marker(), failure.info().contains("recursion limit")))
            }
            None => Err(error("the text ends too soon", &Marker::default(), false)),
        }
    }

    /// Counts a copy against the limit, whether an anchor or an alias makes it.
    fn charge(&mut self, size: usize, at: &Marker) -> Result<(), SyntaxError> {
        self.aliased += size;
        if self.aliased > MAX_ALIASED { Err(error("its aliases expand too far", at, true)) } else { Ok(()) }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(error(&format!("it nests more than {MAX_DEPTH} levels deep"), &span.start, true));
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(error(&format!("it has more than {MAX_VALUES} values"), &span.start, true));
        }
        let size_before = self.size;
        self.size += 1;
        // A block scalar's text starts below its `|` or `>`.
        let is_block = matches!(event, Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..));
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.size += text.len();
                let forced = tag.is_some_and(|tag| tag.suffix == "str" || tag.suffix == "!");
                (
                    if style == ScalarStyle::Plain && !forced {
                        plain(&text)
                    } else {
                        Value::String(text.into_owned())
                    },
                    anchor,
                )
            }
            Event::SequenceStart(anchor, ..) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, ..) => (self.map(depth)?, anchor),
            Event::Alias(anchor) => {
                let (node, size) = self
                    .anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or_else(|| error("an alias refers to itself", &span.start, false))?;
                self.size += size;
                self.charge(size, &span.start)?;
                return Ok(node);
            }
            _ => return Err(error("a value is missing", &span.start, false)),
        };
        let node = Node { value, line: span.start.line() as u32 + u32::from(is_block), span: 0..0 };
        if anchor != 0 {
            self.charge(self.size - size_before, &span.start)?;
            self.anchors.insert(anchor, (node.clone(), self.size - size_before));
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items)),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let (mut merged, mut members) = (Vec::new(), Vec::new());
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth + 1)?;
            if key.as_str() == Some("<<") && value.one_or_many().iter().all(Node::is_map) {
                merged.extend(value.one_or_many().iter().rev().flat_map(Node::members).cloned());
            } else {
                members.push(Member { key: key.to_js_string(), line: key.line, key_span: 0..0, value });
            }
        }
        merged.append(&mut members);
        Ok(Value::Map(merged))
    }
}

fn plain(text: &str) -> Value {
    let radix = |digits: &str, radix| u128::from_str_radix(digits, radix).ok().map(|number| number as f64);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number = match text {
        "" | "~" | "null" | "Null" | "NULL" => return Value::Null,
        "true" | "True" | "TRUE" => return Value::Bool(true),
        "false" | "False" | "FALSE" => return Value::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => Some(f64::INFINITY),
        _ if let Some(digits) = text.strip_prefix("0x") => radix(digits, 16),
        _ if let Some(digits) = text.strip_prefix("0o") => radix(digits, 8),
        _ if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => text.parse().ok(),
        _ => None,
    };
    number.map_or_else(|| Value::String(text.to_owned()), Value::Number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_scalar_starts_on_its_first_line_of_text() {
        assert_eq!(parse("a: 1\nrun: |\n  x\n  y\n").unwrap().get("run").unwrap().line, 3);
    }

    #[test]
    fn an_alias_bomb_is_stopped() {
        let mut text = String::from("a0: &a0 [x, x]\n");
        for n in 1..60 {
            text += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        }
        assert!(parse(&text).unwrap_err().over_limit);
    }
}
