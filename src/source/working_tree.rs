//! What committing everything that git does not ignore would give.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Stat};
use gix::index::fs::Metadata;
use parking_lot::RwLock;

use super::folder::{self, Kind};
use super::listing::Listing;
use super::{Dir, Entry, Id, blob_id};
use crate::parallel;

/// Where to find the files that git has no object for.
pub type Uncommitted = RwLock<HashMap<Id, (PathBuf, Kind)>>;

pub struct WorkingTree<'a> {
    pub root: &'a Path,
    pub index: &'a gix::index::State,
    pub uncommitted: &'a Uncommitted,
}

impl WorkingTree<'_> {
    /// `sparse` holds the folders that the index names only by their tree.
    pub fn read(&self, sparse: &Dir) -> Result<Arc<Dir>> {
        let files = Vec::from_iter(self.index.entries().iter().filter(|entry| !entry.mode.is_sparse()));
        let tracked = parallel::try_map(&files, |entry| {
            let path = entry.path(self.index).to_str_lossy();
            self.tracked(&path, entry).map(|entry| (path, entry))
        })?;
        let tracked = sparse.edited(tracked);
        let mut untracked = Listing::new(self.root, &[]);
        untracked.add_unignored("", Some(&tracked))?;
        let untracked = parallel::try_map(&untracked.leaves, |(path, kind)| match kind {
            Kind::Submodule => Ok((path, Some(Entry::Submodule))),
            _ => self
                .look_at(path)
                .map(|(file, metadata)| self.hash(file, &metadata))
                .transpose()
                .map(|entry| (path, entry)),
        })?;
        Ok(tracked.edited(untracked))
    }

    fn look_at(&self, path: &str) -> Option<(PathBuf, Metadata)> {
        let mut file = PathBuf::with_capacity(self.root.as_os_str().len() + 1 + path.len());
        file.extend([self.root, Path::new(path)]);
        let metadata = Metadata::from_path_no_follow(&file).ok().filter(|metadata| !metadata.is_dir())?;
        Some((file, metadata))
    }

    fn tracked(&self, path: &str, entry: &gix::index::Entry) -> Result<Option<Entry>> {
        let as_indexed = Entry::from_mode(entry.mode.bits(), entry.id);
        let is_untouched = |metadata: &Metadata| {
            Stat::from_fs(metadata)
                .is_ok_and(|stat| stat == entry.stat && !stat.is_racy(self.index.timestamp(), Default::default()))
        };
        Ok(match self.look_at(path) {
            _ if as_indexed == Entry::Submodule => Some(as_indexed),
            // A sparse checkout leaves files out without deleting them.
            None => entry.flags.contains(Flags::SKIP_WORKTREE).then_some(as_indexed),
            Some((_, metadata)) if is_untouched(&metadata) => Some(as_indexed),
            Some((file, metadata)) => Some(self.hash(file, &metadata)?),
        })
    }

    fn hash(&self, file: PathBuf, metadata: &Metadata) -> Result<Entry> {
        let (kind, hash) = (if metadata.is_symlink() { Kind::Symlink } else { Kind::File }, self.index.object_hash());
        // Files too large to read are all alike to us, so they share an id.
        let id = folder::read(&file, kind)?.bytes().and_then(|bytes| blob_id(hash, &bytes)).unwrap_or(Id::null(hash));
        self.uncommitted.write().insert(id, (file, kind));
        Ok(if kind == Kind::Symlink {
            Entry::Symlink(id)
        } else {
            Entry::File { id, executable: metadata.is_executable() }
        })
    }
}
