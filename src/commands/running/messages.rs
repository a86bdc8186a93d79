//! Claude Code's messages, as transcripts and the records of runs both hold them. The format is not
//! documented and it moves, so a field is read only when it is asked for, and a surprise is `None`.

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::language::roles;

/// What a subagent is for shows this early in its prompt.
const MAX_PROMPT_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 1 << 10;

/// A field that has not been read yet.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// Whether it is there, and not null.
    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn object<T: Deserialize<'a>>(self) -> Option<T> {
        Some(self.json()).filter(|json| json.starts_with('{')).and_then(|json| serde_json::from_str(json).ok())
    }

    /// A number, a flag or a time.
    pub fn scalar<T: DeserializeOwned>(self) -> Option<T> {
        Some(self.json()).filter(|json| json.len() <= MAX_NAME_BYTES).and_then(|json| serde_json::from_str(json).ok())
    }

    pub fn is_true(self) -> bool {
        self.scalar() == Some(true)
    }

    /// A name or an id. Empty if there is none.
    pub fn name(self) -> String {
        self.text(MAX_NAME_BYTES).unwrap_or_default()
    }

    /// About the first `limit` bytes of a string.
    pub fn text(self, limit: usize) -> Option<String> {
        let json = Some(self.json()).filter(|json| json.starts_with('"'))?;
        if json.len() <= limit {
            return lossy(json);
        }
        // The cut may fall inside an escape, which is at most six bytes long.
        (0..7).find_map(|back| lossy(&format!("{}\"", &json[..json.floor_char_boundary(limit - back)])))
    }

    /// Visits each item of a list, without holding them all.
    pub fn for_each(self, visit: impl FnMut(Field<'a>)) {
        struct Items<F>(F);
        impl<'de, F: FnMut(Field<'de>)> Visitor<'de> for Items<F> {
            type Value = ();

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
                while let Some(item) = items.next_element()? {
                    self.0(item);
                }
                Ok(())
            }
        }
        if self.json().starts_with('[') {
            _ = serde_json::Deserializer::from_str(self.json()).deserialize_seq(Items(visit));
        }
    }
}

/// JavaScript can cut a string between the halves of an emoji, which serde_json reads only as bytes.
fn lossy(json: &str) -> Option<String> {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    serde_json::Deserializer::from_str(json).deserialize_bytes(Lossy).ok()
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Field<'a>,
    /// A list of blocks, or plain text.
    content: Field<'a>,
    pub usage: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    id: Field<'a>,
    name: Field<'a>,
    input: Field<'a>,
    tool_use_id: Field<'a>,
    is_error: Field<'a>,
    content: Field<'a>,
    text: Field<'a>,
}

pub struct ToolUse<'a> {
    pub id: String,
    pub tool: String,
    pub input: Field<'a>,
}

pub struct ToolResult<'a> {
    /// Of the use that it answers.
    pub id: String,
    pub is_error: bool,
    content: Field<'a>,
}

impl<'a> Message<'a> {
    pub fn for_each_use(&self, mut visit: impl FnMut(ToolUse<'a>)) {
        self.content.for_each(|block| {
            if let Some(Block { id, name, input, .. }) = block.object::<Block>().filter(|block| block.name.is_set()) {
                visit(ToolUse { id: id.name(), tool: name.name(), input });
            }
        });
    }

    pub fn for_each_result(&self, mut visit: impl FnMut(ToolResult<'a>)) {
        self.content.for_each(|block| {
            if let Some(block) = block.object::<Block>().filter(|block| block.tool_use_id.is_set()) {
                visit(ToolResult {
                    id: block.tool_use_id.name(),
                    is_error: block.is_error.is_true(),
                    content: block.content,
                });
            }
        });
    }
}

impl ToolResult<'_> {
    /// About the first `limit` bytes of what the tool said.
    pub fn text(&self, limit: usize) -> String {
        let mut text = self.content.text(limit).unwrap_or_default();
        self.content.for_each(|block| {
            if text.len() < limit {
                text.extend(block.object::<Block>().and_then(|block| block.text.text(limit)).map(|line| line + "\n"));
            }
        });
        text
    }
}

/// What a subagent is given.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Assignment<'a> {
    pub subagent_type: Field<'a>,
    pub description: Field<'a>,
    pub prompt: Field<'a>,
}

impl<'a> ToolUse<'a> {
    /// If it starts a subagent. The tool used to be called `Task`.
    pub fn assignment(&self) -> Option<Assignment<'a>> {
        matches!(&*self.tool, "Agent" | "Task").then(|| self.input.object().unwrap_or_default())
    }
}

impl Assignment<'_> {
    pub fn is_review(&self) -> bool {
        roles::is_review_task(&self.description.name(), &self.prompt.text(MAX_PROMPT_BYTES).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_can_be_cut_anywhere_and_may_hold_half_an_emoji() {
        let field: Field = serde_json::from_str(r#""0123456789é\\\"\u00e9\n\ud83d\ude00 \ud83d""#).unwrap();
        for limit in 10..60 {
            assert!(field.text(limit).is_some_and(|text| text.starts_with("01234567")), "{limit}");
        }
        assert!(field.name().starts_with("0123456789é\\\"é\n😀 \u{fffd}"));
    }
}
