//! What committing everything that git does not ignore would give.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Stat};
use gix::index::fs::Metadata;
use parking_lot::RwLock;
use rayon::prelude::*;

use super::disk::{self, Kind};
use super::listing::{Leaf, Listing};
use super::{Dir, Entry, Id, blob_id, path, within_size};

/// Where to find the files that git has no object for.
pub type Uncommitted = RwLock<HashMap<Id, (PathBuf, Kind)>>;

pub fn read_index(git: &gix::Repository) -> Result<gix::index::File> {
    // The header counts the entries, so too many are refused before they take any memory.
    let mut header = [0; 12];
    let _ = File::open(git.index_path()).and_then(|mut file| file.read_exact(&mut header));
    if let [b'D', b'I', b'R', b'C', _, _, _, _, count @ ..] = header {
        within_size(u32::from_be_bytes(count) as usize)?;
    }
    // As git does, this trusts the index without its checksum.
    gix::index::File::at_or_default(git.index_path(), git.object_hash(), true, Default::default())
        .context("cannot read git's index")
}

pub struct WorkingTree<'a> {
    pub root: &'a Path,
    pub index: &'a gix::index::State,
    pub uncommitted: &'a Uncommitted,
}

impl WorkingTree<'_> {
    /// `sparse` holds the folders that the index names only by their tree.
    pub fn read(&self, sparse: &Dir) -> Result<Arc<Dir>> {
        let files = Vec::from_iter(self.index.entries().iter().filter(|entry| !entry.mode.is_sparse()));
        let mut tracked = files
            .par_iter()
            .map(|entry| Ok((entry.path(self.index).to_str_lossy(), self.tracked(entry)?)))
            .collect::<Result<Vec<_>>>()?;
        // A file that a sparse checkout left out may have been written since.
        sparse.walk(&mut String::new(), &mut |dir, name, entry| {
            let path = path::join(dir, name);
            let file = self.root.join(&path);
            if let Entry::Dir(_) = entry {
                return Ok(file.is_dir());
            }
            tracked.extend(self.as_it_is(file)?.map(|entry| (path.into(), Some(entry))));
            Ok(false)
        })?;
        let tracked = sparse.edited(tracked);

        let mut untracked = Listing::new(self.root, &[]);
        untracked.add_unignored("")?;
        let is_untracked = |leaf: &&Leaf| {
            path::ancestors(&leaf.path)
                .all(|above| above.is_empty() || matches!(tracked.find(above), None | Some(Entry::Dir(_))))
        };
        let entry = |leaf: &Leaf| match leaf.kind {
            Kind::Submodule if tracked.find(&leaf.path).is_none() => {
                Ok(Some((leaf.path.clone(), Some(Entry::Submodule))))
            }
            Kind::Submodule => Ok(None),
            _ => Ok(Some((leaf.path.clone(), self.as_it_is(leaf.on_disk(self.root))?))),
        };
        let untracked: Vec<_> = untracked.leaves.par_iter().filter(is_untracked).map(entry).collect::<Result<_>>()?;
        Ok(tracked.edited(untracked.into_iter().flatten().collect()))
    }

    fn tracked(&self, entry: &gix::index::Entry) -> Result<Option<Entry>> {
        let as_indexed = Entry::from_mode(entry.mode.bits(), entry.id);
        let is_untouched = |metadata: &Metadata| {
            Stat::from_fs(metadata)
                .is_ok_and(|stat| stat == entry.stat && !stat.is_racy(self.index.timestamp(), Default::default()))
        };
        let path = entry.path(self.index).to_path().context("git's index has a path that this system cannot open")?;
        let mut file = PathBuf::with_capacity(self.root.as_os_str().len() + 1 + path.as_os_str().len());
        file.extend([self.root, path]);
        Ok(match look_at(&file)? {
            _ if as_indexed == Entry::Submodule => Some(as_indexed),
            // A sparse checkout leaves files out without deleting them.
            None => entry.flags.contains(Flags::SKIP_WORKTREE).then_some(as_indexed),
            Some(metadata) if is_untouched(&metadata) => Some(as_indexed),
            Some(metadata) => Some(self.hash(file, &metadata)?),
        })
    }

    fn as_it_is(&self, file: PathBuf) -> Result<Option<Entry>> {
        look_at(&file)?.map(|metadata| self.hash(file, &metadata)).transpose()
    }

    fn hash(&self, file: PathBuf, metadata: &Metadata) -> Result<Entry> {
        let (kind, hash) = (if metadata.is_symlink() { Kind::Symlink } else { Kind::File }, self.index.object_hash());
        // Files too large to read are all alike to us, so they share an id.
        let id = disk::read(&file, kind)?.bytes().and_then(|bytes| blob_id(hash, &bytes)).unwrap_or(Id::null(hash));
        self.uncommitted.write().insert(id, (file, kind));
        Ok(if kind == Kind::Symlink {
            Entry::Symlink(id)
        } else {
            Entry::File { id, executable: metadata.is_executable() }
        })
    }
}

/// `None` if there is no file or symlink there.
fn look_at(file: &Path) -> Result<Option<Metadata>> {
    match Metadata::from_path_no_follow(file) {
        Ok(metadata) => Ok((metadata.is_file() || metadata.is_symlink()).then_some(metadata)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot open {}", file.display())),
    }
}
