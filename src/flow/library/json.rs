//! Values as JSON text, and back.

use crate::flow::machine::{Machine, Use};
use crate::flow::origin::Origin;
use crate::flow::value::{Map, Shape, Value};

impl Machine<'_> {
    /// JSON text, with a gap for each value that is not known.
    pub fn to_json(&self, value: &Value, depth: usize) -> Value {
        const MAX_DEPTH: usize = 6;
        let around = |start: &str, parts: Vec<Value>, end: &str| {
            Value::concat([Value::text(start), Value::joined(&parts, ","), Value::text(end)])
        };
        let escaped = |text: &str, _, _| {
            serde_json::Value::from(text).to_string()[1..].strip_suffix('"').unwrap_or_default().to_owned()
        };
        if value.alternatives().len() > 1 {
            return value.each(&mut |choice| self.to_json(choice, depth));
        }
        let loaded = self.state.load(value).settled();
        match &loaded.shape {
            Shape::Nothing => Value::text("null"),
            Shape::Bool(_) | Shape::Number(_) => Value::concat([loaded]),
            Shape::List(items) if depth < MAX_DEPTH => {
                around("[", items.iter().map(|item| self.to_json(item, depth + 1)).collect(), "]")
            }
            Shape::Map(map) if !map.is_open && depth < MAX_DEPTH => {
                let entry = |(key, value): &(std::sync::Arc<str>, Value)| {
                    Value::concat([
                        Value::text(format!("\"{}\":", escaped(key, true, true))),
                        self.to_json(value, depth + 1),
                    ])
                };
                around(
                    "{",
                    map.entries.iter().filter(|(_, value)| value.shape != Shape::Nothing).map(entry).collect(),
                    "}",
                )
            }
            Shape::Map(_) | Shape::List(_) => self.derive([&loaded]),
            _ => around("\"", vec![loaded.edited(&escaped)], "\""),
        }
    }

    pub(super) fn parse_json(&mut self, text: &Value) -> Value {
        let text = if text.shape == Shape::Import("sys.stdin".into()) { self.standard_input() } else { text.clone() };
        self.note(&text.origin, Use::Read);
        match text.as_text().map(|known| serde_json::from_str(&known)) {
            Some(Ok(parsed)) => {
                let parsed = Value::of_json(&parsed, &text.origin);
                self.allocate(parsed, self.offset)
            }
            Some(Err(_)) => self.throw("JSONDecodeError"),
            None => Value::unknown(self.line).tainted(&text.origin),
        }
    }
}

impl Value {
    pub fn of_json(json: &serde_json::Value, origin: &Origin) -> Self {
        let value = match json {
            serde_json::Value::Null => Self::default(),
            serde_json::Value::Bool(flag) => Shape::Bool(*flag).into(),
            serde_json::Value::Number(number) => number.as_i64().map_or(Self::unknown(0), Self::number),
            serde_json::Value::String(text) => Self::text(&**text),
            serde_json::Value::Array(items) => Self::list(items.iter().map(|item| Self::of_json(item, origin))),
            serde_json::Value::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| ((**key).into(), Self::of_json(value, origin)));
                Self::map(Map { entries: entries.collect(), ..Map::default() })
            }
        };
        value.tainted(origin)
    }
}
