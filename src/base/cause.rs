//! A line of a file, and what it does wrong.

use serde::Serialize;

use crate::base::edit::Edit;
use crate::base::wording::code;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub path: String,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl Place {
    pub fn new(path: &str, line: u32) -> Self {
        Self { path: path.to_owned(), line, column: None }
    }

    pub fn at_column(self, column: u32) -> Self {
        Self { column: Some(column), ..self }
    }

    /// `path:line`, as a message quotes it.
    pub fn quoted(&self) -> String {
        code(&format!("{}:{}", self.path, self.line))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub place: Place,
    pub side: Side,
    /// Whole sentences. Text from the repository appears only through [`code`].
    pub text: String,
    /// What the line says, such as `Agent(Fork)`, where that tells one fault from another in the same file.
    /// Unlike `text` it is never reworded.
    pub key: String,
    /// The edit to its file that puts the mistake right, where there is just one way to do that.
    pub repair: Option<Edit>,
}

impl Cause {
    pub fn new(place: Place, text: impl Into<String>) -> Self {
        Self { place, side: Side::Head, text: text.into(), key: String::new(), repair: None }
    }

    /// A line that only the base has.
    pub fn removed(place: Place, text: impl Into<String>) -> Self {
        Self { side: Side::Base, ..Self::new(place, text) }
    }

    pub fn with_key(self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self }
    }

    pub fn with_repair(self, original: &str, repaired: Option<String>) -> Self {
        Self { repair: repaired.map(|repaired| Edit::between(original, &repaired)), ..self }
    }
}
