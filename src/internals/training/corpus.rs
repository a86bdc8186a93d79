//! The labelled public files, as `scripts/fetch-corpus.sh` lays them out, and the text written for training.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::claude::document::Document;
use crate::source::syntax::text::decode_utf8;
use crate::source::{path, sha256};

pub const FOLDS: usize = 5;

/// The columns that each list in `training/labels/` starts with.
#[derive(Deserialize)]
struct Location {
    repository: String,
    commit: String,
    path: String,
}

/// A public file, with the rest of its row.
pub struct Labelled<T> {
    pub repository: String,
    /// What Claude Code calls it.
    pub name: String,
    pub document: Document,
    pub label: T,
}

impl<T> Labelled<T> {
    /// A fifth of the repositories, picked by name alone.
    pub fn is_set_aside(&self) -> bool {
        sha256(self.repository.as_bytes()).as_bytes()[0].is_multiple_of(5)
    }

    pub fn fold(&self) -> usize {
        usize::from(sha256(self.repository.as_bytes()).as_bytes()[1]) % FOLDS
    }
}

/// The files of one list, read from the folder that they were fetched to.
pub fn labelled<T: DeserializeOwned>(list: &Path, fetched: &Path) -> Result<Vec<Labelled<T>>> {
    let reader = csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(list);
    let mut reader = reader.with_context(|| format!("cannot read {}", list.display()))?;
    let header = reader.headers()?.clone();
    let read = |row: csv::Result<csv::StringRecord>| {
        let row = row?;
        let Location { repository, commit, path: file } = row.deserialize(Some(&header))?;
        let copy = fetched.join(&repository).join(commit).join(&file);
        let bytes = std::fs::read(&copy)
            .with_context(|| format!("cannot read {}, which scripts/fetch-corpus.sh fetches", copy.display()))?;
        let name = if path::name(&file) == "SKILL.md" { path::name(path::parent(&file)) } else { path::stem(&file) };
        let (document, label) = (Document::from_text(decode_utf8(&bytes)), row.deserialize(Some(&header))?);
        Ok(Labelled { repository, name: name.to_owned(), document, label })
    };
    reader.records().map(read).collect()
}

/// A file with one JSON object on each line.
pub fn written<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.lines()
        .map(|line| serde_json::from_str(line).with_context(|| format!("{} has a malformed line", file.display())))
        .collect()
}
