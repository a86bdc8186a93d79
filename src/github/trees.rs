//! Snapshots of a repository on GitHub. Changes are found by comparing trees, never from a file
//! list, which GitHub cuts short.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::Client;
use super::blobs::{Blobs, Sizes};
use super::history::History;
use super::listings::{Listings, Row};
use crate::source::merge::Merge;
use crate::source::{Dir, Entry, Snapshot, Store, path, within_depth};

/// Up to this many folders are listed whole, a request each. More are listed a level at a time.
const MAX_LISTED_SINGLY: usize = 100;

/// The commits of a change. `None` is the empty tree.
pub struct Revisions {
    pub ancestor: Option<String>,
    pub base: Option<String>,
    pub head: Option<String>,
}

impl Revisions {
    /// `head` replaces `base`, with nothing to merge.
    pub fn direct(base: Option<&str>, head: Option<&str>) -> Self {
        Self { ancestor: base.map(str::to_owned), base: base.map(str::to_owned), head: head.map(str::to_owned) }
    }
}

pub struct Trees {
    listings: Listings,
    store: Arc<Store>,
    sizes: Sizes,
    /// By the id of a tree, or by the revision that was asked for.
    known: HashMap<String, Arc<Dir>>,
    /// A commit had more entries than GitHub lists at once.
    is_large: bool,
}

impl Trees {
    pub fn new(client: &Client, repository: &str) -> Self {
        let sizes = Sizes::default();
        let store = Store::new(Blobs::new(client.clone(), repository, sizes.clone()));
        let listings = Listings::new(client, repository);
        Self { listings, store, sizes, known: HashMap::new(), is_large: false }
    }

    pub fn history(&self) -> History<'_> {
        self.listings.history()
    }

    /// `head` and the tip of `base` as it is now. An event's own `base.sha` can be hours old.
    pub fn revisions(&self, base: &str, head: &str) -> Result<Revisions> {
        let (tip, ancestor) = self.history().compare(base, head)?;
        Ok(Revisions { ancestor: Some(ancestor), base: Some(tip), head: Some(head.to_owned()) })
    }

    pub fn snapshot(&mut self, revision: &str) -> Result<Snapshot> {
        self.list(&[revision], 0)?;
        Ok(Snapshot::new(self.known[revision].clone().within_limit()?, self.store.clone()))
    }

    pub fn merge(&mut self, revisions: &Revisions) -> Result<Merge> {
        let empty = Snapshot::new(Arc::default(), self.store.clone());
        let mut side = |revision: &Option<String>| match revision {
            Some(revision) => self.snapshot(revision),
            None => Ok(empty.clone()),
        };
        Merge::three_way(side(&revisions.ancestor)?, side(&revisions.base)?, side(&revisions.head)?)
    }

    /// Makes each of `trees` known. One that GitHub will not list at once is listed by its folders.
    fn list(&mut self, trees: &[&str], depth: usize) -> Result<()> {
        within_depth(depth)?;
        let unknown = self.unknown(trees.iter().copied());
        if unknown.len() > MAX_LISTED_SINGLY {
            return self.list_by_level(&unknown, depth);
        }
        for tree in unknown {
            // Two commits of one repository are about as large as each other.
            let is_known_too_large = depth == 0 && self.is_large;
            let rows = if is_known_too_large { None } else { self.listings.whole(tree)? };
            let rows = match rows {
                Some(rows) => rows,
                None => {
                    self.is_large = true;
                    let top = self.listings.top_level(tree)?;
                    self.list(&Vec::from_iter(folders(&top)), depth + 1)?;
                    top
                }
            };
            self.assemble(tree, &rows, depth)?;
        }
        Ok(())
    }

    fn list_by_level(&mut self, trees: &[&str], depth: usize) -> Result<()> {
        within_depth(depth)?;
        let tops = self.listings.top_levels(trees)?;
        let below = self.unknown(tops.iter().flat_map(|top| folders(top)));
        if !below.is_empty() {
            self.list_by_level(&below, depth + 1)?;
        }
        trees.iter().zip(&tops).try_for_each(|(tree, top)| self.assemble(tree, top, depth))
    }

    fn unknown<'a>(&self, trees: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        Vec::from_iter(BTreeSet::from_iter(trees.filter(|tree| !self.known.contains_key(*tree))))
    }

    /// Each folder among `rows` is known already, or has its own rows there too.
    fn assemble(&mut self, tree: &str, rows: &[Row], depth: usize) -> Result<()> {
        let mut by_parent: HashMap<&str, Vec<&Row>> = HashMap::new();
        rows.iter().for_each(|row| by_parent.entry(path::parent(&row.path)).or_default().push(row));
        self.assemble_at("", tree, &by_parent, depth).map(drop)
    }

    fn assemble_at(
        &mut self,
        at: &str,
        tree: &str,
        by_parent: &HashMap<&str, Vec<&Row>>,
        depth: usize,
    ) -> Result<Arc<Dir>> {
        within_depth(depth)?;
        if let Some(dir) = self.known.get(tree) {
            return Ok(dir.clone());
        }
        let mut entries = Vec::new();
        for row in by_parent.get(at).into_iter().flatten() {
            let entry = if row.is_dir() {
                Entry::Dir(self.assemble_at(&row.path, &row.sha, by_parent, depth + 1)?)
            } else {
                self.leaf(row)?
            };
            entries.push((path::name(&row.path).into(), entry));
        }
        Ok(self.known.entry(tree.to_owned()).or_insert(Dir::new(entries)).clone())
    }

    fn leaf(&self, row: &Row) -> Result<Entry> {
        let (entry, id) = row.leaf()?;
        self.sizes.lock().extend(row.size.filter(|size| *size > 16 << 10).map(|size| (id, size)));
        Ok(entry)
    }
}

fn folders(rows: &[Row]) -> impl Iterator<Item = &str> {
    rows.iter().filter(|row| row.is_dir()).map(|row| &*row.sha)
}
