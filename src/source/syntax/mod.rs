//! JSON and YAML read into one tree that remembers where each value stood.

pub mod argument;
pub mod json;
mod json_slips;
pub mod shell;
pub mod text;
pub mod yaml;

use std::ops::Range;

use crate::base::cause::Place;

/// How deeply lists and maps may nest before a file counts as unreadable.
pub const MAX_DEPTH: usize = 128;
const MAX_VALUES: usize = 200_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub value: Value,
    /// The line that the value starts on, from 1.
    pub line: u32,
    /// Byte offsets into the source. Only JSON records them.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Node>),
    /// In source order, duplicates included.
    Map(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub key: String,
    pub line: u32,
    pub key_span: Range<usize>,
    pub value: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub message: String,
    pub line: u32,
    pub column: u32,
    /// The text may be valid, but it is past one of our limits.
    pub over_limit: bool,
}

impl Node {
    /// Its line and column in `source`, which is JSON.
    pub fn place(&self, path: &str, source: &str) -> Place {
        Place::new(path, self.line).at_column(text::column_at(source, self.span.start))
    }

    /// Of duplicate keys the last wins, as in JavaScript.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rev().find(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.value)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn str_at(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Empty unless the key holds a map.
    pub fn members_at(&self, key: &str) -> &[Member] {
        self.get(key).map_or(&[], Self::members)
    }

    /// Empty unless the key holds a list.
    pub fn items_at(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn members(&self) -> &[Member] {
        match &self.value {
            Value::Map(members) => members,
            _ => &[],
        }
    }

    /// The members that no later duplicate replaces.
    pub fn live_members(&self) -> Vec<&Member> {
        let mut seen = foldhash::HashSet::default();
        let mut live: Vec<_> = self.members().iter().rev().filter(|member| seen.insert(&member.key)).collect();
        live.reverse();
        live
    }

    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A list's items, or a lone value as a list of one.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Adds to the line of every value.
    pub fn shift(&mut self, lines: u32) {
        self.line += lines;
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.shift(lines)),
            Value::Map(members) => members.iter_mut().for_each(|member| {
                member.line += lines;
                member.value.shift(lines);
            }),
            _ => {}
        }
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let members =
            self.members().iter().map(|member| size_of::<Member>() + member.key.len() + member.value.weight());
        2 * size_of::<Self>()
            + self.as_str().map_or(0, str::len)
            + members.chain(self.items().iter().map(Self::weight)).sum::<usize>()
    }

    /// What JavaScript's `String(value)` gives.
    pub fn to_js_string(&self) -> String {
        match &self.value {
            Value::Null => "null".into(),
            Value::Bool(flag) => flag.to_string(),
            // Adding zero turns -0 into 0.
            Value::Number(number) => (number + 0.0).to_string(),
            Value::String(text) => text.clone(),
            Value::List(items) => {
                let part = |item: &Node| if item.value == Value::Null { String::new() } else { item.to_js_string() };
                items.iter().map(part).collect::<Vec<_>>().join(",")
            }
            Value::Map(_) => "[object Object]".into(),
        }
    }

    /// The value's type, worded to follow "is".
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "an object",
        }
    }
}
