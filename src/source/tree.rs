//! An immutable tree of entries. Snapshots share the folders that they have in common.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Allowance, Id, path};

/// The most entries that one tree may have, counting a repeated folder each time.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_DEPTH: usize = 256;
const MAX_CHANGES: usize = 300_000;

pub fn within_depth(depth: usize) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "folders nest more than {MAX_DEPTH} deep, which is past the limit");
    Ok(())
}

pub fn within_size(entries: usize) -> Result<()> {
    ensure!(entries <= MAX_ENTRIES, "there are more than {MAX_ENTRIES} files and folders, which is past the limit");
    Ok(())
}

#[derive(Clone, Debug)]
pub enum Entry {
    File { id: Id, executable: bool },
    Symlink(Id),
    Submodule,
    Dir(Arc<Dir>),
}

impl Entry {
    #[cfg(any(test, feature = "internals"))]
    pub fn file(id: Id) -> Self {
        Self::File { id, executable: false }
    }

    /// The entry for a git mode that is not a folder's.
    pub fn from_mode(mode: u32, id: Id) -> Self {
        match mode & 0o170000 {
            0o120000 => Self::Symlink(id),
            0o160000 => Self::Submodule,
            _ => Self::File { id, executable: mode & 0o100 != 0 },
        }
    }

    pub fn file_id(&self) -> Option<Id> {
        match self {
            Self::File { id, .. } => Some(*id),
            _ => None,
        }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { id: a, executable: x }, Self::File { id: b, executable: y }) => a == b && x == y,
            (Self::Symlink(a), Self::Symlink(b)) => a == b,
            (Self::Submodule, Self::Submodule) => true,
            (Self::Dir(a), Self::Dir(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Changed {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Changed {
    pub fn sides(&self) -> impl Iterator<Item = &Entry> {
        self.old.iter().chain(&self.new)
    }
}

#[derive(Debug, Default)]
pub struct Dir {
    /// Sorted by name.
    entries: Vec<(Box<str>, Entry)>,
    size: usize,
}

impl Dir {
    pub fn new(mut entries: Vec<(Box<str>, Entry)>) -> Arc<Self> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let size_of = |entry: &Entry| if let Entry::Dir(dir) = entry { dir.size.saturating_add(1) } else { 1 };
        let size = entries.iter().fold(0, |sum: usize, (_, entry)| sum.saturating_add(size_of(entry)));
        Arc::new(Self { entries, size })
    }

    /// Refuses a tree that would take too long to walk, such as one folder repeated inside itself.
    pub fn within_limit(self: Arc<Self>) -> Result<Arc<Self>> {
        within_size(self.size)?;
        Ok(self)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(name, entry)| (&**name, entry))
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let at = self.entries.binary_search_by(|(other, _)| (**other).cmp(name)).ok()?;
        Some(&self.entries[at].1)
    }

    pub(super) fn find(&self, path: &str) -> Option<&Entry> {
        match path.split_once('/') {
            None => self.get(path),
            Some((first, rest)) => match self.get(first)? {
                Entry::Dir(dir) => dir.find(rest),
                _ => None,
            },
        }
    }

    /// `visit` gets the folder's path, and the entry's name.
    pub fn walk(&self, at: &mut String, visit: &mut dyn FnMut(&str, &str, &Entry) -> Result<bool>) -> Result<()> {
        for (name, entry) in self.entries() {
            if visit(at, name, entry)?
                && let Entry::Dir(dir) = entry
            {
                let length = at.len();
                if length > 0 {
                    at.push('/');
                }
                at.push_str(name);
                dir.walk(at, visit)?;
                at.truncate(length);
            }
        }
        Ok(())
    }

    pub(super) fn changes(&self, other: &Self) -> Result<Vec<Changed>> {
        let mut changes = Vec::new();
        self.compare(other, "", &mut changes, &mut Allowance::new(MAX_CHANGES, "changed files"))?;
        Ok(changes)
    }

    fn compare(&self, other: &Self, at: &str, changes: &mut Vec<Changed>, allowance: &mut Allowance) -> Result<()> {
        let (mut olds, mut news) = (self.entries().peekable(), other.entries().peekable());
        loop {
            let (order, name) = match (olds.peek(), news.peek()) {
                (None, None) => return Ok(()),
                (Some(old), None) => (Ordering::Less, old.0),
                (None, Some(new)) => (Ordering::Greater, new.0),
                (Some(old), Some(new)) => (old.0.cmp(new.0), old.0.min(new.0)),
            };
            let old = olds.next_if(|_| order.is_le()).map(|(_, entry)| entry);
            let new = news.next_if(|_| order.is_ge()).map(|(_, entry)| entry);
            if old == new {
                continue;
            }
            let path = path::join(at, name);
            let split = |entry: Option<&Entry>| match entry {
                Some(Entry::Dir(dir)) => (Some(dir.clone()), None),
                leaf => (None, leaf.cloned()),
            };
            let ((old_dir, old), (new_dir, new)) = (split(old), split(new));
            if old_dir.is_some() || new_dir.is_some() {
                old_dir.unwrap_or_default().compare(&new_dir.unwrap_or_default(), &path, changes, allowance)?;
            }
            if old.is_some() || new.is_some() {
                allowance.spend(&path)?;
                changes.push(Changed { path, old, new });
            }
        }
    }

    /// A copy with entries set, or removed where `None`.
    pub fn edited(&self, mut edits: Vec<(impl AsRef<str>, Option<Entry>)>) -> Arc<Self> {
        edits.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        self.edited_below(&edits, 0)
    }

    /// The `edits` are sorted, and this folder's own path takes up their first `skipped` bytes.
    fn edited_below(&self, mut edits: &[(impl AsRef<str>, Option<Entry>)], skipped: usize) -> Arc<Self> {
        let mut entries: BTreeMap<&str, Entry> = self.entries().map(|(name, entry)| (name, entry.clone())).collect();
        let mut nested = Vec::new();
        while let Some((path, edit)) = edits.first() {
            let rest = &path.as_ref()[skipped..];
            let Some((name, _)) = rest.split_once('/') else {
                match edit {
                    Some(entry) => entries.insert(rest, entry.clone()),
                    None => entries.remove(rest),
                };
                edits = &edits[1..];
                continue;
            };
            let prefix = &path.as_ref()[..=skipped + name.len()];
            let inside;
            (inside, edits) = edits.split_at(edits.partition_point(|(path, _)| path.as_ref().starts_with(prefix)));
            let old = if let Some(Entry::Dir(dir)) = entries.get(name) { Some(dir.clone()) } else { None };
            nested.push((name, old, inside));
        }
        for (name, old, inside) in nested {
            let dir = old.clone().unwrap_or_default().edited_below(inside, skipped + name.len() + 1);
            if !dir.entries.is_empty() {
                entries.insert(name, Entry::Dir(dir));
            } else if old.is_some() {
                entries.remove(name);
            }
        }
        Self::new(entries.into_iter().map(|(name, entry)| (name.into(), entry)).collect())
    }
}
