//! What an expression in Python or JavaScript is known to be.

use std::collections::BTreeMap;

use crate::claude::flags::Word;
use crate::launch::environment::either;
use crate::launch::kinds::is_claude;
use crate::launch::trace;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nothing,
    /// A string, or any other scalar written as one. Also whatever is unknown.
    Text(Word),
    List(Vec<Word>),
    Map(Map),
    /// Something imported or built in, by its dotted name.
    Named(String),
    /// An SDK client, by the index of its launch.
    Client(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map {
    pub entries: BTreeMap<String, Value>,
    /// It has further entries that cannot be known.
    pub open: bool,
}

impl Map {
    pub fn merge(&mut self, other: &Value) {
        match other {
            Value::Map(other) => {
                self.entries.extend(other.entries.clone());
                self.open |= other.open;
            }
            Value::Nothing => {}
            _ => self.open = true,
        }
    }

    /// An entry by its Python or its JavaScript name.
    pub fn option(&self, snake_case: &str) -> Option<&Value> {
        let wanted = snake_case.replace('_', "");
        self.entries
            .iter()
            .find(|(key, _)| key.replace('_', "").eq_ignore_ascii_case(&wanted))
            .map(|(_, value)| value)
            .filter(|value| **value != Value::Nothing)
    }
}

impl Value {
    pub fn unknown(line: u32) -> Self {
        Self::Text(Word::unknown(line))
    }

    pub fn word(&self, line: u32) -> Word {
        match self {
            Self::Text(word) => word.clone(),
            _ => Word::unknown(line),
        }
    }

    /// An unknown value that was made from this one.
    pub fn derived(&self) -> String {
        match self {
            Self::Text(word) => trace::derived([&*word.text]),
            Self::List(words) => trace::derived(words.iter().map(|word| &*word.text)),
            Self::Client(launch) => trace::output_of(*launch),
            _ => trace::derived([]),
        }
    }

    pub fn if_claude(self) -> Option<Self> {
        matches!(&self, Self::Text(word) if is_claude(&word.text)).then_some(self)
    }

    /// The words that spreading this value gives.
    pub fn words(&self, line: u32) -> Vec<Word> {
        match self {
            Self::List(words) => words.clone(),
            Self::Nothing => Vec::new(),
            _ => vec![Word::any_words(line)],
        }
    }

    /// A rough count of bytes, by which runaway values are dropped.
    pub fn size(&self) -> usize {
        match self {
            Self::Nothing | Self::Client(_) => 1,
            Self::Named(name) => name.len(),
            Self::Text(word) => word.text.len() + 16,
            Self::List(words) => words.iter().map(|word| word.text.len() + 16).sum(),
            Self::Map(map) => map.entries.iter().map(|(key, value)| key.len() + value.size() + 256).sum(),
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Text(word) => serde_json::from_str(&word.text.to_lowercase())
                .ok()
                .filter(|value: &serde_json::Value| value.is_boolean() || value.is_number())
                .unwrap_or_else(|| word.text.as_str().into()),
            Self::List(words) => words.iter().map(|word| word.text.as_str()).collect(),
            Self::Map(map) if !map.open => {
                map.entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect()
            }
            Self::Nothing => serde_json::Value::Null,
            _ => Word::unknown(0).text.into(),
        }
    }

    /// The value after either of two branches.
    pub fn either(&self, other: &Self, line: u32) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Text(one), Self::Text(other)) if one.text == other.text => self.clone(),
            _ if let Some(program) = self.clone().if_claude().or_else(|| other.clone().if_claude()) => program,
            (Self::Named(_) | Self::Client(_), Self::Nothing) => self.clone(),
            (Self::Nothing, Self::Named(_) | Self::Client(_)) => other.clone(),
            (Self::Text(one), Self::Text(other)) if one.text.contains(' ') && other.text.contains(' ') => {
                either(std::slice::from_ref(one), std::slice::from_ref(other))
                    .pop()
                    .map_or(Self::unknown(line), Self::Text)
            }
            (Self::List(one), Self::List(other)) => Self::List(either(one, other)),
            (Self::Map(one), Self::Map(other)) => {
                let entry = |key: &String| {
                    (
                        key.clone(),
                        one.entries
                            .get(key)
                            .unwrap_or(&Self::Nothing)
                            .either(other.entries.get(key).unwrap_or(&Self::Nothing), line),
                    )
                };
                Self::Map(Map {
                    entries: one.entries.keys().chain(other.entries.keys()).map(entry).collect(),
                    open: one.open || other.open,
                })
            }
            _ => Self::Text(Word::new(trace::derived([&*self.derived(), &other.derived()]), line)),
        }
    }
}
