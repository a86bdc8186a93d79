//! The files that one walk has read. Their lines are numbered on from one file to the next, so that
//! a value needs only a number to say where it was written.

use std::sync::Arc;

use crate::base::cause::Place;
use crate::source::syntax::text;

#[derive(Clone)]
pub struct File {
    pub path: String,
    pub text: Arc<str>,
    /// The walk's number for its first line.
    pub first_line: u32,
    /// That line's number in the file itself. A hook's command starts part of the way down.
    own_first_line: u32,
    pub(super) end_line: u32,
}

#[derive(Clone, Default)]
pub struct Files(Vec<File>);

impl Files {
    pub fn add_excerpt(&mut self, path: &str, text: &str, own_first_line: u32) -> File {
        let first_line = self.0.last().map_or(1, |last| last.end_line);
        let end_line = first_line + text::line_at(text, text.len()) + 1;
        let text = text.replace("\r\n", "\n").into();
        self.0.push(File { path: path.to_owned(), text, first_line, own_first_line, end_line });
        self.0[self.0.len() - 1].clone()
    }

    pub fn iter(&self) -> impl Iterator<Item = &File> {
        self.0.iter()
    }

    pub fn named(&self, path: &str) -> Option<&File> {
        self.0.iter().find(|file| file.path == path)
    }

    pub fn holding(&self, line: u32) -> &File {
        &self.0[self.0.partition_point(|file| file.first_line <= line).saturating_sub(1)]
    }

    pub fn place(&self, line: u32) -> Place {
        let file = self.holding(line);
        Place::new(&file.path, line.saturating_sub(file.first_line) + file.own_first_line)
    }

    pub fn line(&self, line: u32) -> &str {
        let file = self.holding(line);
        text::line(&file.text, line.saturating_sub(file.first_line) + 1).unwrap_or_default()
    }
}
