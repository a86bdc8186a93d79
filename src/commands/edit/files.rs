//! Reading and setting the text of one file of a snapshot.

use anyhow::{Context, Result, bail};

use crate::base::wording::code;
use crate::source::syntax::text;
use crate::source::{Entry, Snapshot, path};

/// Empty if there is no such file.
pub fn text_at(snapshot: &Snapshot, path: &str) -> Result<String> {
    snapshot.entry(path).and_then(Entry::file_id).map_or(Ok(String::new()), |id| snapshot.store.text(id))
}

pub fn with_text(snapshot: &Snapshot, path: &str, text: &str) -> Result<Snapshot> {
    // A commit would replace a link with a folder, and GitHub reads no workflow through one.
    let is_no_folder = |dir: &&str| snapshot.entry(dir).is_some() && !snapshot.has_dir(dir);
    if let Some(dir) = path::ancestors(path::parent(path)).find(is_no_folder) {
        bail!("{} cannot be written, because {} is a symlink or otherwise not a folder", code(path), code(dir));
    }
    let edited = snapshot.with_text(path, text)?;
    edited.with_context(|| format!("{} is left alone, because it is not a plain file in UTF-8", code(path)))
}

/// With lines added at the end of a file, which need not exist.
pub fn with_lines(snapshot: &Snapshot, path: &str, lines: &str) -> Result<Snapshot> {
    if lines.is_empty() {
        return Ok(snapshot.clone());
    }
    with_text(snapshot, path, &inserted(&text_at(snapshot, path)?, usize::MAX, lines))
}

/// `old` with `lines`, which end in line feeds, after its first `count` lines and in its own line ends.
pub fn inserted(old: &str, count: usize, lines: &str) -> String {
    let (before, after) = old.split_at(old.split_inclusive('\n').take(count).map(str::len).sum());
    let separator = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    [before, &format!("{separator}{lines}").replace('\n', text::newline(old)), after].concat()
}
