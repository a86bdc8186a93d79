//! Snapshots of a folder on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::index::entry::Mode;
use rayon::prelude::*;

use super::disk::{Kind, read, relative};
use super::excludes::Excludes;
use super::listing::{Leaf, Listing};
use super::working_tree::read_index;
use super::{Backend, Blob, Dir, Entry, Id, Snapshot, Store, path};

/// The root that holds `dir`, and the path from the one to the other.
pub fn locate(dir: &Path) -> Result<(PathBuf, String)> {
    let dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let root = dir.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&dir);
    Ok((root.to_owned(), relative(&dir, root)))
}

/// The folder as a program started in `focus` would find it. Files that git ignores and does not track
/// are left out, apart from `focus` itself and the names in `always`, which are read whole wherever they stand.
pub fn snapshot(root: &Path, focus: &str, always: &'static [&'static str]) -> Result<Snapshot> {
    let git = gix::open(root).ok();
    let index = git.as_ref().map(read_index).transpose()?;
    let repository = git.as_ref().zip(index.as_deref());
    let excludes = match repository {
        Some((git, index)) => Some(Excludes::of(git, index)?),
        None => root.join(".git").exists().then(|| Excludes::within(root)),
    };
    let mut listing = Listing::new(root, always);
    listing.add_unignored("", excludes)?;
    if !focus.is_empty() && !listing.leaves.iter().any(|leaf| path::below(&leaf.path, focus).is_some()) {
        listing.add_unignored(focus, Some(Excludes::within(&root.join(focus))))?;
    }
    listing.add_link_targets(|link| link.split('/').any(|part| always.contains(&part)))?;
    let ignores_modes = |git: &gix::Repository| git.config_snapshot().boolean("core.fileMode") == Some(false);
    Ok(into_snapshot(listing, repository.filter(|(git, _)| ignores_modes(git)).map(|(_, index)| index)))
}

/// Only `paths` and what their links lead to, for when walking the whole folder would be too slow.
pub fn sparse(root: &Path, paths: &[String]) -> Result<Snapshot> {
    let mut listing = Listing::new(root, &[]);
    for path in paths {
        let link_above =
            path::ancestors(path).filter(|above| !above.is_empty() && root.join(above).is_symlink()).last();
        let start = root.join(link_above.unwrap_or(path));
        if start.symlink_metadata().is_ok() {
            listing.add_whole(&start)?;
        }
    }
    listing.add_link_targets(|_| true)?;
    Ok(into_snapshot(listing, None))
}

/// Where git does not trust the disk for modes, they come from its index, `modes`.
fn into_snapshot(listing: Listing, modes: Option<&gix::index::State>) -> Snapshot {
    let Listing { root, mut leaves, .. } = listing;
    leaves.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    leaves.dedup_by(|a, b| a.path == b.path);
    let entry = |index: usize, leaf: &Leaf| {
        let id = Disk::id(index);
        let executable = || match modes {
            Some(index) => {
                index.entry_by_path(leaf.path.as_str().into()).is_some_and(|entry| entry.mode == Mode::FILE_EXECUTABLE)
            }
            // Only a name with no ending needs its mode, to be known for a script. Others are asked for singly.
            None => !path::name(&leaf.path).contains('.') && leaf.is_executable(root),
        };
        match leaf.kind {
            Kind::File => Entry::File { id, executable: executable() },
            Kind::Symlink => Entry::Symlink(id),
            Kind::Submodule => Entry::Submodule,
        }
    };
    let edits = leaves.iter().enumerate().map(|(index, leaf)| (&leaf.path, Some(entry(index, leaf))));
    let tree = Dir::default().edited(edits.collect());
    Snapshot::new(tree, Store::new(Disk { root: root.to_owned(), leaves, has_modes: modes.is_none() }))
}

/// Hashing every file would mean reading it, so a file's id is its place in the listing.
struct Disk {
    root: PathBuf,
    leaves: Vec<Leaf>,
    has_modes: bool,
}

impl Disk {
    fn id(index: usize) -> Id {
        let mut bytes = [0; 20];
        bytes[..8].copy_from_slice(&(index as u64).to_le_bytes());
        Id::from(bytes)
    }

    fn leaf(&self, id: Id) -> Result<&Leaf> {
        let index = u64::from_le_bytes(id.as_bytes()[..8].try_into()?);
        self.leaves.get(index as usize).context("a file is missing from the listing")
    }
}

impl Backend for Disk {
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()> {
        ids.par_iter().try_for_each(|&id| {
            let leaf = self.leaf(id)?;
            deliver(id, read(&leaf.on_disk(&self.root), leaf.kind)?)
        })
    }

    fn is_executable(&self, id: Id) -> bool {
        self.has_modes && self.leaf(id).is_ok_and(|leaf| leaf.is_executable(&self.root))
    }
}
