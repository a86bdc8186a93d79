//! Snapshots of a repository on GitHub. Changes are found by comparing trees, never from a file
//! list, which GitHub cuts short.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::blobs::{Blobs, Sizes};
use super::{ApiError, Client, encode};
use crate::source::merge::Merge;
use crate::source::{Dir, Entry, Id, Snapshot, Store, path, within_depth};

pub struct Trees {
    client: Client,
    repository: String,
    store: Arc<Store>,
    sizes: Sizes,
    /// By the id of a tree, or by the revision that was asked for.
    known: HashMap<String, Arc<Dir>>,
}

#[derive(Deserialize)]
struct Listing {
    tree: Vec<Row>,
    truncated: bool,
}

#[derive(Deserialize)]
struct Row {
    path: String,
    mode: String,
    sha: String,
    size: Option<u64>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct Comparison {
    base_commit: Commit,
    merge_base_commit: Commit,
}

impl Row {
    fn is_dir(&self) -> bool {
        self.mode.trim_start_matches('0') == "40000"
    }
}

impl Trees {
    pub fn new(client: &Client, repository: &str) -> Self {
        let sizes = Sizes::default();
        let store = Store::new(Blobs::new(client.clone(), repository, sizes.clone()));
        Self { client: client.clone(), repository: repository.to_owned(), store, sizes, known: HashMap::new() }
    }

    pub fn empty(&self) -> Snapshot {
        Snapshot::new(Arc::default(), self.store.clone())
    }

    pub fn snapshot(&mut self, revision: &str) -> Result<Snapshot> {
        Ok(Snapshot::new(self.dir(revision, 0)?.within_limit()?, self.store.clone()))
    }

    /// The commit that `base` names now, and where `head` left it.
    pub fn compare(&self, base: &str, head: &str) -> Result<(String, String)> {
        let comparison: Comparison = self.client.get(&format!(
            "/repos/{}/compare/{}...{}?per_page=1",
            self.repository,
            encode(base),
            encode(head)
        ))?;
        Ok((comparison.base_commit.sha, comparison.merge_base_commit.sha))
    }

    /// `head` merged into the tip of `base` as it is now. An event's own `base.sha` can be hours old.
    pub fn merge(&mut self, base: &str, head: &str) -> Result<Merge> {
        let (tip, ancestor) = self.compare(base, head)?;
        Merge::three_way(self.snapshot(&ancestor)?, self.snapshot(&tip)?, self.snapshot(head)?)
    }

    pub fn direct(&mut self, base: &str, head: &str) -> Result<Merge> {
        Ok(Merge::direct(self.snapshot(base)?, self.snapshot(head)?))
    }

    fn listing(&self, revision: &str, recursive: bool) -> Result<Listing> {
        let path = format!(
            "/repos/{}/git/trees/{}{}",
            self.repository,
            encode(revision),
            if recursive { "?recursive=1" } else { "" }
        );
        match self.client.get(&path) {
            // A repository with no commits.
            Err(error) if ApiError::refusal(&error) == Some(409) => Ok(Listing { tree: Vec::new(), truncated: false }),
            listing => listing,
        }
    }

    fn dir(&mut self, revision: &str, depth: usize) -> Result<Arc<Dir>> {
        if let Some(dir) = self.known.get(revision) {
            return Ok(dir.clone());
        }
        let mut listing = self.listing(revision, true)?;
        let is_whole = !listing.truncated;
        if !is_whole {
            listing = self.listing(revision, false)?;
            ensure!(!listing.truncated, "a folder has more entries than GitHub will list, so it cannot be checked");
        }
        let mut by_parent: HashMap<&str, Vec<&Row>> = HashMap::new();
        listing.tree.iter().for_each(|row| by_parent.entry(path::parent(&row.path)).or_default().push(row));
        let dir = self.assemble("", &by_parent, is_whole, depth)?;
        self.known.insert(revision.to_owned(), dir.clone());
        Ok(dir)
    }

    fn assemble(
        &mut self,
        at: &str,
        by_parent: &HashMap<&str, Vec<&Row>>,
        is_whole: bool,
        depth: usize,
    ) -> Result<Arc<Dir>> {
        within_depth(depth)?;
        let mut entries = Vec::new();
        for row in by_parent.get(at).into_iter().flatten() {
            let entry = match self.known.get(&row.sha).filter(|_| row.is_dir()) {
                Some(dir) => Entry::Dir(dir.clone()),
                None if row.is_dir() => {
                    let dir = if is_whole {
                        self.assemble(&row.path, by_parent, true, depth + 1)?
                    } else {
                        self.dir(&row.sha, depth + 1)?
                    };
                    self.known.insert(row.sha.clone(), dir.clone());
                    Entry::Dir(dir)
                }
                None => {
                    let id =
                        Id::from_hex(row.sha.as_bytes()).ok().context("GitHub listed a file with a malformed id")?;
                    self.sizes.lock().extend(row.size.filter(|size| *size > 16 << 10).map(|size| (id, size)));
                    Entry::from_mode(
                        u32::from_str_radix(&row.mode, 8).context("GitHub listed a file with a malformed mode")?,
                        id,
                    )
                }
            };
            entries.push((path::name(&row.path).into(), entry));
        }
        Ok(Dir::new(entries))
    }
}
