//! A Markdown file: an agent, a skill, a command or an instruction.

use std::sync::Arc;

use super::frontmatter::{self, Frontmatter};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::source::syntax::Node;
use crate::source::syntax::text;
use crate::source::{Blob, Id, Unseen, is_lfs_pointer};

#[derive(Debug)]
pub struct Document {
    /// `None` where there is no file to read.
    pub id: Option<Id>,
    pub text: Arc<str>,
    pub bytes: usize,
    pub frontmatter: Frontmatter,
    /// The offset in `text` where the body starts.
    pub body: usize,
    pub defect: Option<Defect>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Defect {
    DanglingLink,
    Utf16,
    Unseen(Unseen),
}

/// A document where Claude Code finds it.
#[derive(Debug)]
pub struct Definition {
    /// The name that calls it, or for a file that does not load, the one that would.
    pub name: String,
    pub path: String,
    /// `path` with symlinks followed: the file that a diff shows.
    pub real_path: String,
    pub document: Arc<Document>,
}

/// How a session comes by a definition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub is_plugin: bool,
    /// It is defined in another folder than the session's: one above it, or a plugin that it enables.
    pub is_inherited: bool,
}

impl Document {
    pub fn read(id: Id, blob: Blob) -> Self {
        let Some(bytes) = blob.clone().bytes() else {
            return Self { id: Some(id), bytes: usize::MAX, ..Self::from_text("") };
        };
        if is_lfs_pointer(&bytes) {
            return Self::defective(Defect::Unseen(Unseen::LfsPointer));
        }
        let source = match blob {
            Blob::Text(text) if !text.starts_with('\u{feff}') => text,
            _ => text::decode(&bytes).into(),
        };
        let mut document = Self { id: Some(id), bytes: bytes.len(), ..Self::from_text(source) };
        document.defect = match &document.frontmatter {
            _ if text::is_utf16(&bytes) => Some(Defect::Utf16),
            Frontmatter::Invalid(error) if error.over_limit => {
                Some(Defect::Unseen(Unseen::OverLimit(error.message.clone())))
            }
            _ => None,
        };
        document
    }

    pub fn from_text(text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        let (frontmatter, body) = frontmatter::read(&text);
        Self { id: None, bytes: text.len(), text, frontmatter, body, defect: None }
    }

    pub fn defective(defect: Defect) -> Self {
        Self { defect: Some(defect), ..Self::from_text("") }
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        self.text.len() + if let Frontmatter::Parsed(root) = &self.frontmatter { root.weight() } else { 0 }
    }

    /// The frontmatter, if Claude Code can read it.
    pub fn fields(&self) -> Option<&Node> {
        match &self.frontmatter {
            Frontmatter::Parsed(root) if self.defect.is_none() => Some(root),
            _ => None,
        }
    }

    pub fn field(&self, key: &str) -> Option<&Node> {
        self.fields()?.get(key)
    }

    pub fn line_of(&self, key: &str) -> Option<u32> {
        Some(self.fields()?.member(key)?.line)
    }

    pub fn unseen(&self) -> Option<&Unseen> {
        match &self.defect {
            Some(Defect::Unseen(why)) => Some(why),
            _ => None,
        }
    }
}

impl Definition {
    /// The line of a field, or the first line.
    pub fn place_of(&self, key: &str) -> Place {
        Place::new(&self.real_path, self.document.line_of(key).unwrap_or(1))
    }

    /// Why Claude Code sees no frontmatter here, ending with `consequence`.
    pub fn frontmatter_fault(&self, consequence: &str) -> Option<Cause> {
        let Document { text, frontmatter, defect, .. } = &*self.document;
        let top = Place::new(&self.real_path, 1);
        let (place, problem, repaired) = match (defect, frontmatter) {
            (Some(Defect::DanglingLink), _) => (top, "This symlink leads nowhere".to_owned(), None),
            (Some(Defect::Utf16), _) => (top, "The file is saved as UTF-16 and not as UTF-8".to_owned(), None),
            (Some(Defect::Unseen(why)), _) => {
                return Some(Cause::new(top, format!("The file cannot be checked: {why}.")));
            }
            (None, Frontmatter::Parsed(_)) => return None,
            (None, Frontmatter::Unclosed) => (top, "The frontmatter has no closing `---`".to_owned(), None),
            (None, Frontmatter::Absent) if text.starts_with("---") => {
                (top, "The first line must be exactly `---`".to_owned(), None)
            }
            (None, Frontmatter::Absent) => match frontmatter_moved_up(text) {
                Some(repaired) => {
                    (top, "The frontmatter does not start on the very first line".to_owned(), Some(repaired))
                }
                None => (top, "The file has no frontmatter".to_owned(), None),
            },
            (None, Frontmatter::Invalid(error)) => {
                let line = error.line.min(text::line_at(text, self.document.body));
                let place = Place::new(&self.real_path, line).at_column(error.column);
                (
                    place,
                    format!("The frontmatter is not valid YAML ({})", code(&error.message)),
                    value_quoted(text, line),
                )
            }
        };
        Some(Cause::new(place, format!("{problem}, so {consequence}.")).with_repair(text, repaired))
    }
}

/// The text with whatever stands above its frontmatter moved below it.
fn frontmatter_moved_up(text: &str) -> Option<String> {
    let (above, rest) = text.split_at(text.find("---").filter(|&at| text::line_at(text, at) <= 10)?);
    let (Frontmatter::Parsed(root), end) = frontmatter::read(rest) else { return None };
    let (head, body) = rest.split_at(rest[end..].find('\n').map_or(rest.len(), |at| end + at + 1));
    root.is_map().then(|| if above.trim().is_empty() { rest.to_owned() } else { [head, above, body].concat() })
}

/// The text with the value on one line quoted, if that makes it parse.
fn value_quoted(text: &str, line: u32) -> Option<String> {
    let (key, value) =
        text::line(text, line)?.split_once(": ").filter(|(key, _)| matches!(*key, "description" | "argument-hint"))?;
    let value = value.trim();
    let bare =
        ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value);
    let repaired = text::replace_line(text, line, &format!("{key}: {}", serde_json::Value::from(bare)))?;
    matches!(frontmatter::read(&repaired).0, Frontmatter::Parsed(_)).then_some(repaired)
}
