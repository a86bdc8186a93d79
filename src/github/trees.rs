//! Snapshots of a repository on GitHub. Changes are found by comparing trees, never from a file
//! list, which GitHub cuts short.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::Client;
use super::blobs::{Blobs, Sizes};
use super::history::History;
use super::listings::{Listings, Row};
use crate::source::merge::Merge;
use crate::source::{Dir, Entry, Snapshot, Store, path, within_depth};

/// Up to this many folders are listed whole, a request each. More are listed a level at a time.
const FEW_FOLDERS: usize = 20;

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

    fn each(&self) -> [Option<&str>; 3] {
        [&self.ancestor, &self.base, &self.head].map(Option::as_deref)
    }
}

pub struct Trees {
    listings: Listings,
    store: Arc<Store>,
    sizes: Sizes,
    /// By the id of a tree, or by the revision that was asked for.
    known: HashMap<String, Arc<Dir>>,
    /// The top levels of trees that were not listed whole.
    tops: HashMap<String, Arc<[Row]>>,
}

impl Trees {
    pub fn new(client: &Client, repository: &str) -> Self {
        let sizes = Sizes::default();
        let store = Store::new(Blobs::new(client.clone(), repository, sizes.clone()));
        let listings = Listings { client: client.clone(), repository: repository.to_owned() };
        Self { listings, store, sizes, known: HashMap::new(), tops: HashMap::new() }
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
        for revision in revisions.each().into_iter().flatten() {
            self.list(&[revision], 0)?;
        }
        self.merge_of(revisions.each().map(|revision| revision.map(|revision| self.known[revision].clone())))
    }

    /// Where the tree is too large to list at once, a merge in which the folders that every side has
    /// alike are empty, apart from those whose names start with a dot.
    pub fn outline(&mut self, revisions: &Revisions) -> Result<Option<Merge>> {
        let Some(head) = &revisions.head else { return Ok(None) };
        if self.is_listed_whole(head, 0)? {
            return Ok(None);
        }
        let dirs = self.outline_dirs(revisions.each(), 0)?;
        self.merge_of(dirs).map(Some)
    }

    fn merge_of(&self, dirs: [Option<Arc<Dir>>; 3]) -> Result<Merge> {
        let [ancestor, base, head] =
            dirs.map(|dir| dir.unwrap_or_default().within_limit().map(|dir| Snapshot::new(dir, self.store.clone())));
        Merge::three_way(ancestor?, base?, head?)
    }

    fn outline_dirs(&mut self, trees: [Option<&str>; 3], depth: usize) -> Result<[Option<Arc<Dir>>; 3]> {
        within_depth(depth)?;
        let present: Vec<&str> = trees.into_iter().flatten().collect();
        if self.is_listed_whole(present[present.len() - 1], depth)? {
            self.list(&present, depth)?;
            return Ok(trees.map(|tree| tree.map(|tree| self.known[tree].clone())));
        }
        let mut tops: [Arc<[Row]>; 3] = Default::default();
        for (top, tree) in tops.iter_mut().zip(trees) {
            *top = tree.map(|tree| self.top(tree)).transpose()?.unwrap_or_default();
        }
        let mut entries: [Vec<(Box<str>, Entry)>; 3] = Default::default();
        let mut folders: BTreeMap<&str, [Option<&str>; 3]> = BTreeMap::new();
        for (side, row) in tops.iter().enumerate().flat_map(|(side, top)| top.iter().map(move |row| (side, row))) {
            if row.is_dir() {
                folders.entry(&row.path).or_default()[side] = Some(&row.sha);
            } else {
                entries[side].push((row.path.as_str().into(), self.leaf(row)?));
            }
        }
        let is_wanted =
            |name: &str, ids: &[Option<&str>; 3]| name.starts_with('.') || ids.iter().any(|id| *id != ids[0]);
        let wanted: Vec<&str> =
            folders.iter().filter(|(name, ids)| is_wanted(name, ids)).flat_map(|(_, ids)| *ids).flatten().collect();
        if wanted.len() > 3 * FEW_FOLDERS {
            self.list(&wanted, depth + 1)?;
        }
        let unlisted = Arc::<Dir>::default();
        for (name, ids) in folders {
            let dirs = if is_wanted(name, &ids) {
                self.outline_dirs(ids, depth + 1)?
            } else {
                ids.map(|_| Some(unlisted.clone()))
            };
            for (entries, dir) in entries.iter_mut().zip(dirs) {
                entries.extend(dir.map(|dir| (name.into(), Entry::Dir(dir))));
            }
        }
        Ok(entries.map(|entries| Some(Dir::new(entries))))
    }

    /// Lists a tree with one request, if GitHub will.
    fn is_listed_whole(&mut self, tree: &str, depth: usize) -> Result<bool> {
        if self.known.contains_key(tree) || self.tops.contains_key(tree) {
            return Ok(self.known.contains_key(tree));
        }
        let Some(rows) = self.listings.whole(tree)? else { return self.top(tree).map(|_| false) };
        self.assemble(tree, &rows, depth).map(|()| true)
    }

    fn top(&mut self, tree: &str) -> Result<Arc<[Row]>> {
        if !self.tops.contains_key(tree) {
            self.tops.insert(tree.to_owned(), self.listings.top_level(tree)?.into());
        }
        Ok(self.tops[tree].clone())
    }

    /// Makes each of `trees` known.
    fn list(&mut self, trees: &[&str], depth: usize) -> Result<()> {
        within_depth(depth)?;
        let unknown = Vec::from_iter(
            trees.iter().copied().filter(|tree| !self.known.contains_key(*tree)).collect::<BTreeSet<_>>(),
        );
        let mut tops: Vec<(&str, Arc<[Row]>)> = Vec::new();
        if unknown.len() > FEW_FOLDERS {
            tops.extend(unknown.iter().copied().zip(self.listings.top_levels(&unknown)?.into_iter().map(Arc::from)));
        } else {
            for tree in unknown {
                if !self.is_listed_whole(tree, depth)? {
                    tops.push((tree, self.top(tree)?));
                }
            }
        }
        let below: Vec<&str> =
            tops.iter().flat_map(|(_, top)| &**top).filter(|row| row.is_dir()).map(|row| &*row.sha).collect();
        if !below.is_empty() {
            self.list(&below, depth + 1)?;
        }
        tops.iter().try_for_each(|(tree, top)| self.assemble(tree, top, depth))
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
