//! What is known of a value, in every language.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::language::Language;
use super::origin::Origin;
use super::step::{Constant, Function};
use crate::source::syntax::text;

/// Stands for an unknown part where a value is shown as text. Values themselves never hold it.
const GAP: char = '\u{FFFC}';
/// Larger or deeper values become unknown, so that a loop of appends cannot fill memory.
const MAX_TEXT_SIZE: u32 = 32 << 10;
const MAX_COLLECTION_SIZE: u32 = 128 << 10;
const MAX_DEPTH: u8 = 24;
const MAX_RESEMBLED_BYTES: usize = 8 << 10;
const SIZE_OF_A_PART: u32 = 32;

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub shape: Shape,
    pub origin: Origin,
    /// Where it was written, or 0.
    pub line: u32,
    size: u32,
    depth: u8,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// Unset, `None`, `null` or `undefined`.
    #[default]
    Nothing,
    Bool(bool),
    Number(i64),
    Text(Arc<str>),
    /// `id` tells one unknown file name from another. `resembles` is text that it is much like, such as a template.
    Unknown {
        id: u32,
        resembles: Option<Arc<str>>,
    },
    /// An environment variable that nothing in the repository sets.
    Outside(Arc<str>),
    /// This unless someone says otherwise, as a default is. It is used as it stands, but a test on it goes both ways.
    Presumed(Arc<Value>),
    /// Text of which some parts are not known.
    Concat(Arc<[Value]>),
    List(Arc<[Value]>),
    /// In a list, all the items of a value that is not itself a known list.
    Spread(Arc<Value>),
    Map(Arc<Map>),
    OneOf(Arc<[Value]>),
    /// A list or a map on the heap, which other variables may share.
    Object(u64),
    /// `os.environ` or `process.env`.
    Environment,
    Function(Arc<Closure>),
    /// Something imported or built in, by its dotted name.
    Import(Arc<str>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map {
    /// In the order of insertion.
    pub entries: Vec<(Arc<str>, Value)>,
    /// It has further entries that cannot be known.
    pub is_open: bool,
    /// It was copied from the environment, and so has whatever was set outside.
    pub inherits: bool,
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries.iter().find(|(own, _)| **own == *key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: &str, value: Value) {
        match self.entries.iter_mut().find(|(own, _)| **own == *key) {
            Some((_, old)) => *old = value,
            None => self.entries.push((key.into(), value)),
        }
    }

    /// An entry that is set, by its Python name or the same in `camelCase`.
    pub fn option(&self, snake_case: &str) -> Option<&Value> {
        let letters = |name: &str| name.replace('_', "").to_lowercase();
        let wanted = letters(snake_case);
        let entry = self.entries.iter().find(|(key, _)| letters(key) == wanted);
        entry.map(|(_, value)| value).filter(|value| value.shape != Shape::Nothing)
    }
}

/// A text that is being run, and where it stands among a walk's lines.
#[derive(Debug, Default)]
pub struct Code {
    pub text: Arc<str>,
    pub language: Language,
    pub lines: Range<u32>,
    pub holes: Vec<Value>,
    /// It is Python or JavaScript, or a command line that one of those holds.
    pub is_in_program: bool,
}

impl Code {
    pub fn line(&self, row: u32) -> u32 {
        (self.lines.start + row).min(self.lines.end.saturating_sub(1))
    }
}

#[derive(Clone, Debug)]
pub struct Closure {
    pub function: Arc<Function>,
    pub code: Arc<Code>,
    pub receiver: Option<Value>,
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function) && self.receiver == other.receiver
    }
}

/// Where a value was written is no part of what it is.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.shape == other.shape && self.origin == other.origin
    }
}

/// With this, `Arc` compares two copies of one value by their address.
impl Eq for Value {}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        if let Shape::Text(text) = &shape
            && text.len() <= MAX_TEXT_SIZE as usize
        {
            return Self { size: text.len() as u32, shape, ..Self::default() };
        }
        let mut value = Self { shape, ..Self::default() };
        let mut size = match &value.shape {
            Shape::Text(text) | Shape::Import(text) | Shape::Unknown { resembles: Some(text), .. } => text.len(),
            _ => 0,
        };
        let (mut depth, mut origin, mut line) = (0, Origin::default(), 0);
        for part in value.parts() {
            size += (part.size + SIZE_OF_A_PART) as usize;
            (depth, origin, line) = (depth.max(part.depth + 1), origin.union(&part.origin), line.max(part.line));
        }
        (value.size, value.depth, value.origin, value.line) = (size.min(1 << 30) as u32, depth, origin, line);
        value.within_limits()
    }
}

impl From<&Constant> for Value {
    fn from(constant: &Constant) -> Self {
        Self::from(match constant {
            Constant::Nothing => Shape::Nothing,
            Constant::Bool(holds) => Shape::Bool(*holds),
            Constant::Number(number) => Shape::Number(*number),
            Constant::Text(text) => Shape::Text(text.clone()),
            Constant::Environment => Shape::Environment,
        })
    }
}

impl Value {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Shape::Text(text.into()).into()
    }

    pub fn number(number: i64) -> Self {
        Shape::Number(number).into()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Shape::List(items.into_iter().collect()).into()
    }

    pub fn map(map: Map) -> Self {
        Shape::Map(map.into()).into()
    }

    pub fn unknown(line: u32) -> Self {
        Self { shape: Shape::Unknown { id: line, resembles: None }, line, ..Self::default() }
    }

    /// Any number of unknown items.
    pub fn any_items(line: u32) -> Self {
        Shape::Spread(Self::unknown(line).into()).into()
    }

    /// An unknown value that is much like `text`.
    pub fn resembling(text: &str, line: u32) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_RESEMBLED_BYTES)];
        Self::from(Shape::Unknown { id: line, resembles: Some(text.into()) }).at(line)
    }

    /// The result of a test on something with this origin.
    pub fn truth(holds: Option<bool>, origin: &Origin) -> Self {
        holds.map_or_else(|| Self::unknown(0).tainted(&origin.decided()), |holds| Shape::Bool(holds).into())
    }

    pub fn presumed(self) -> Self {
        match self.shape {
            Shape::Presumed(_) | Shape::Unknown { .. } | Shape::Outside(_) => self,
            _ => Shape::Presumed(self.into()).into(),
        }
    }

    /// Text made of the text of each part.
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut flat, mut known, mut origin, mut line) = (Vec::new(), String::new(), Origin::default(), 0);
        for part in parts {
            (origin, line) = (origin.union(&part.origin), if line == 0 { part.line } else { line });
            for piece in part.pieces() {
                match piece.as_text() {
                    Some(text) if known.len() <= MAX_TEXT_SIZE as usize => known += &text,
                    Some(_) => {}
                    None => {
                        flat.extend((!known.is_empty()).then(|| Self::text(std::mem::take(&mut known))));
                        flat.push(piece.clone());
                    }
                }
            }
        }
        flat.extend((!known.is_empty() || flat.is_empty()).then(|| Self::text(known)));
        let whole = if flat.len() == 1 { flat.remove(0) } else { Shape::Concat(flat.into()).into() };
        whole.tainted(&origin).at(line)
    }

    /// `items` as one text.
    pub fn joined(items: &[Self], separator: &str) -> Self {
        let item = |(index, item): (usize, &Self)| {
            let gap = Self::text(if index == 0 { "" } else { separator });
            let Shape::Spread(inner) = &item.shape else { return Self::concat([gap, item.clone()]) };
            inner.each(&mut |list| match &list.shape {
                Shape::List(items) if items.is_empty() => Self::text(""),
                Shape::List(items) => Self::concat([gap.clone(), Self::joined(items, separator)]),
                _ => Self::concat([gap.clone(), list.clone()]),
            })
        };
        Self::concat(items.iter().enumerate().map(item))
    }

    pub fn at(self, line: u32) -> Self {
        Self { line, ..self }
    }

    pub fn tainted(self, origin: &Origin) -> Self {
        if origin.is_empty() { self } else { Self { origin: self.origin.union(origin), ..self } }
    }

    /// Roughly its bytes.
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The values that it is built from.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (items, entries): (&[Self], &[(Arc<str>, Self)]) = match &self.shape {
            Shape::Concat(parts) | Shape::List(parts) | Shape::OneOf(parts) => (parts, &[]),
            Shape::Presumed(inner) | Shape::Spread(inner) => (std::slice::from_ref(inner), &[]),
            Shape::Map(map) => (&[], &map.entries),
            _ => (&[], &[]),
        };
        items.iter().chain(entries.iter().map(|(_, value)| value))
    }

    /// The stretches of a text.
    pub fn pieces(&self) -> &[Self] {
        if let Shape::Concat(parts) = &self.shape { parts } else { std::slice::from_ref(self) }
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Shape::OneOf(choices) = &self.shape { choices } else { std::slice::from_ref(self) }
    }

    /// What spreading it into a list gives.
    pub fn items(&self) -> Vec<Self> {
        match &self.shape {
            Shape::List(items) => items.to_vec(),
            Shape::Nothing => Vec::new(),
            _ => vec![Shape::Spread(self.clone().into()).into()],
        }
    }

    pub fn is_spread(&self) -> bool {
        matches!(self.shape, Shape::Spread(_))
    }

    /// Whether it is more than a value that can be written down.
    pub fn is_opaque(&self) -> bool {
        matches!(self.shape, Shape::Unknown { .. } | Shape::Outside(_) | Shape::Import(_))
    }

    /// Its text, if that is certain.
    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match &self.shape {
            Shape::Nothing => Some("".into()),
            Shape::Bool(flag) => Some(flag.to_string().into()),
            Shape::Number(number) => Some(number.to_string().into()),
            Shape::Text(text) => Some(Cow::Borrowed(text)),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        if let Shape::Number(number) = self.shape { Some(number) } else { self.as_text()?.trim().parse().ok() }
    }

    /// With each presumption taken as true.
    pub fn settled(&self) -> Self {
        let settled = match &self.shape {
            Shape::Presumed(inner) => inner.settled(),
            Shape::Concat(parts) => Self::concat(parts.iter().map(Self::settled)),
            Shape::OneOf(choices) => {
                choices.iter().map(Self::settled).reduce(|all, one| all.or(&one)).unwrap_or_default()
            }
            _ => return self.clone(),
        };
        settled.tainted(&self.origin).at(self.line)
    }

    /// Its text, if that is certain or presumed.
    pub fn known(&self) -> Option<Cow<'_, str>> {
        match &self.shape {
            Shape::Presumed(inner) => inner.known(),
            Shape::Concat(parts) => parts.iter().map(Self::known).collect::<Option<String>>().map(Cow::Owned),
            Shape::OneOf(choices) => choices[0]
                .known()
                .filter(|first| choices[1..].iter().all(|other| other.known().as_ref() == Some(first))),
            _ => self.as_text(),
        }
    }

    /// As much of its text as is known, for a person or for a look at its start or end.
    pub fn sketch(&self) -> Cow<'_, str> {
        match &self.shape {
            Shape::Concat(parts) => parts.iter().map(Self::sketch).collect::<String>().into(),
            Shape::Presumed(inner) => inner.sketch(),
            Shape::Unknown { resembles: Some(text), .. } => format!("{GAP}{text}").into(),
            _ if let Some(text) = self.known() => text,
            // Of several sentences the longest says most.
            Shape::OneOf(choices) => {
                let sentences = choices.iter().map(Self::sketch).filter(|choice| text::is_phrase(choice));
                format!("{GAP}{}", sentences.max_by_key(|text| text.len()).unwrap_or_default()).into()
            }
            _ => GAP.to_string().into(),
        }
    }

    pub fn is_phrase(&self) -> bool {
        text::is_phrase(&self.sketch())
    }

    /// `NAME` and the value, from `NAME=value`.
    pub fn split_once(&self, separator: char) -> Option<(String, Self)> {
        let (first, rest) = self.pieces().split_first()?;
        let text = first.known()?;
        let (before, after) = text.split_once(separator)?;
        let value = Self::concat([Self::text(after)].into_iter().chain(rest.iter().cloned()));
        Some((before.to_owned(), value.tainted(&self.origin).at(self.line)))
    }

    /// Each known stretch changed by `edit`, which is told whether it is the first and the last.
    pub fn edited(&self, edit: &dyn Fn(&str, bool, bool) -> String) -> Self {
        self.each(&mut |value| {
            let pieces = value.pieces();
            let edited = pieces.iter().enumerate().map(|(index, piece)| {
                let (is_first, is_last) = (index == 0, index + 1 == pieces.len());
                match &piece.shape {
                    _ if let Some(text) = piece.as_text() => Self::text(edit(&text, is_first, is_last)),
                    Shape::OneOf(_) | Shape::Presumed(_) => {
                        piece.edited(&|text, first, last| edit(text, first && is_first, last && is_last))
                    }
                    _ => piece.clone(),
                }
            });
            Self::concat(edited).tainted(&value.origin).at(value.line)
        })
    }

    fn within_limits(self) -> Self {
        const KEPT_ITEMS: usize = 64;
        let is_collection = !matches!(self.shape, Shape::Text(_) | Shape::Concat(_) | Shape::Import(_));
        if self.depth <= MAX_DEPTH && self.size <= if is_collection { MAX_COLLECTION_SIZE } else { MAX_TEXT_SIZE } {
            return self;
        }
        let rest = Self::any_items(self.line).tainted(&self.origin);
        match &self.shape {
            Shape::List(items) if items.len() > 2 => {
                Self::list(items[..KEPT_ITEMS.min(items.len() / 2)].iter().cloned().chain([rest]))
            }
            Shape::List(_) => Self::list([rest]),
            Shape::Spread(_) => rest,
            // A long prompt's start still says what it is for.
            _ => Self::resembling(&self.sketch(), self.line).tainted(&self.origin),
        }
    }
}
