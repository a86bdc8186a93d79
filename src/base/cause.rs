//! A line of a file, and what it does wrong.

use std::sync::Arc;

use serde::Serialize;

use crate::base::wording::code;

/// A repair is a copy of its file, and trying it runs the rules again, so only so many are offered.
pub const MAX_REPAIRS: usize = 12;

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
    /// The whole file with the mistake put right, where there is just one way to do that.
    pub repaired: Option<Arc<str>>,
}

impl Cause {
    pub fn new(place: Place, text: impl Into<String>) -> Self {
        Self { place, side: Side::Head, text: text.into(), repaired: None }
    }

    /// A line that only the base has.
    pub fn removed(place: Place, text: impl Into<String>) -> Self {
        Self { side: Side::Base, ..Self::new(place, text) }
    }

    pub fn with_repair(self, repaired: Option<String>) -> Self {
        Self { repaired: repaired.map(Arc::from), ..self }
    }
}
