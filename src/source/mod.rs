//! A repository at one moment, whether it came from a folder, from git objects or from an API.

mod allowance;
pub mod disk;
pub mod excludes;
pub mod folder;
pub mod git;
mod listing;
pub mod merge;
pub mod path;
pub mod renames;
mod store;
pub mod syntax;
mod tree;
mod working_tree;

use std::sync::Arc;

use anyhow::Result;

pub use allowance::Allowance;
pub use store::{Backend, Blob, Id, MAX_FILE_BYTES, Store, blob_id, sha256};
pub use tree::{Changed, Dir, Entry, within_depth, within_size};

/// Linux gives up on a path after this many symlinks, and so Claude Code does.
const MAX_SYMLINK_HOPS: usize = 40;
const MAX_NAMES_IN_LINKS: usize = 512;

#[derive(Clone)]
pub struct Snapshot {
    root: Arc<Dir>,
    pub store: Arc<Store>,
}

/// Why something that Claude Code would read cannot be read by us.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unseen {
    Submodule,
    LfsPointer,
    LinkOutside,
    OverLimit(String),
}

impl std::fmt::Display for Unseen {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Submodule => f.write_str("it is a submodule"),
            Self::LfsPointer => f.write_str("it is a Git LFS pointer"),
            Self::LinkOutside => f.write_str("it links out of the repository"),
            Self::OverLimit(why) => f.write_str(why),
        }
    }
}

/// Where a path leads once symlinks are followed. Each `path` is the real one.
#[derive(Clone)]
pub enum Found {
    File { path: String, id: Id },
    Dir { path: String, dir: Arc<Dir> },
    Unseen { path: String, why: Unseen },
    Missing,
}

impl Snapshot {
    pub fn new(root: Arc<Dir>, store: Arc<Store>) -> Self {
        Self { root, store }
    }

    /// A snapshot of these files alone, held in memory.
    #[cfg(any(test, feature = "internals"))]
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let empty = Self::new(Arc::default(), Store::in_memory());
        let edits = files
            .into_iter()
            .map(|(path, bytes)| (path.to_owned(), Some(Entry::file(empty.store.add(bytes)))))
            .collect();
        empty.edited(edits)
    }

    pub fn emptied(&self) -> Self {
        Self::new(Arc::default(), self.store.clone())
    }

    /// The entry at a path, with no symlink followed.
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.root.find(path)
    }

    pub fn has_dir(&self, path: &str) -> bool {
        path.is_empty() || matches!(self.entry(path), Some(Entry::Dir(_)))
    }

    /// Whether the file at a real path may be run. The entry's own flag is not set for every file on disk.
    pub fn is_executable(&self, path: &str) -> bool {
        matches!(self.entry(path), Some(&Entry::File { id, executable }) if executable || self.store.is_executable(id))
    }

    /// Visits every entry in order. `visit` says whether to enter a folder.
    pub fn walk(&self, visit: &mut dyn FnMut(&str, &str, &Entry) -> Result<bool>) -> Result<()> {
        self.root.walk(&mut String::new(), visit)
    }

    /// Every file, symlink and submodule that differs in `other`.
    pub fn changes(&self, other: &Self) -> Result<Vec<Changed>> {
        self.root.changes(&other.root)
    }

    /// A copy with entries set, or removed where `None`.
    pub fn edited(&self, edits: Vec<(String, Option<Entry>)>) -> Self {
        Self::new(self.root.edited(edits), self.store.clone())
    }

    /// A copy with the text of one file set, as by [`Self::entry_with_text`].
    pub fn with_text(&self, path: &str, text: &str) -> Result<Option<Self>> {
        Ok(self.entry_with_text(path, text)?.map(|entry| self.edited(vec![(path.to_owned(), Some(entry))])))
    }

    /// A file with other text, keeping its mode and its byte-order mark. `None` unless it was valid
    /// UTF-8, since writing it back would then change more than was meant.
    pub fn entry_with_text(&self, path: &str, text: &str) -> Result<Option<Entry>> {
        let (original, executable) = match self.entry(path) {
            Some(&Entry::File { id, executable }) => (self.store.read(id)?.bytes(), executable),
            Some(_) => (None, false),
            None => (Some(Arc::default()), false),
        };
        let Some(original) = original.as_deref().and_then(|bytes| std::str::from_utf8(bytes).ok()) else {
            return Ok(None);
        };
        let mark = if original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let id = self.store.add([mark, text].concat().as_bytes());
        Ok(Some(Entry::File { id, executable }))
    }

    /// The bytes of the file that a path leads to, if they can be read.
    pub fn bytes(&self, path: &str) -> Result<Option<Arc<[u8]>>> {
        match self.resolve(path)? {
            Found::File { id, .. } => Ok(self.store.read(id)?.bytes()),
            _ => Ok(None),
        }
    }

    /// Follows symlinks as the operating system would, but never out of the repository.
    pub fn resolve(&self, path: &str) -> Result<Found> {
        let mut ahead: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut inside: Vec<(String, Arc<Dir>)> = Vec::new();
        let mut last_link = path.to_owned();
        let (mut hops, mut names_followed) = (0, 0);
        while let Some(name) = ahead.pop() {
            if name.is_empty() || name == "." {
                continue;
            }
            if name == ".." {
                if inside.pop().is_none() {
                    return Ok(Found::Unseen { path: last_link, why: Unseen::LinkOutside });
                }
                continue;
            }
            let (parent, dir) = inside.last().map_or(("", &self.root), |(path, dir)| (path, dir));
            let here = path::join(parent, &name);
            match dir.get(&name).cloned() {
                Some(Entry::Dir(dir)) => inside.push((here, dir)),
                Some(Entry::File { id, .. }) if ahead.is_empty() => return Ok(Found::File { path: here, id }),
                Some(Entry::Submodule) => return Ok(Found::Unseen { path: here, why: Unseen::Submodule }),
                Some(Entry::Symlink(id)) if hops < MAX_SYMLINK_HOPS => {
                    hops += 1;
                    let target = self.store.read(id)?.bytes().unwrap_or_default();
                    if target.starts_with(b"/") {
                        return Ok(Found::Unseen { path: here, why: Unseen::LinkOutside });
                    }
                    names_followed += target.split(|&byte| byte == b'/').count();
                    if names_followed > MAX_NAMES_IN_LINKS {
                        return Ok(Found::Unseen {
                            path: here,
                            why: Unseen::OverLimit("its symlinks are too long to follow".to_owned()),
                        });
                    }
                    ahead.extend(String::from_utf8_lossy(&target).rsplit('/').map(str::to_owned));
                    last_link = here;
                }
                _ => return Ok(Found::Missing),
            }
        }
        let (path, dir) = inside.pop().unwrap_or_else(|| (String::new(), self.root.clone()));
        Ok(Found::Dir { path, dir })
    }
}

pub fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}
