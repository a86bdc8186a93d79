//! Snapshots of a folder on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::disk::{Kind, is_executable, read, relative};
use super::listing::{Leaf, Listing};
use super::{Backend, Blob, Dir, Entry, Id, Snapshot, Store, path};

/// The root that holds `dir`, and the path from the one to the other.
pub fn locate(dir: &Path) -> Result<(PathBuf, String)> {
    let dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let root = dir.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&dir);
    Ok((root.to_owned(), relative(&dir, root)))
}

/// The folder as a program started in `focus` would find it. Git-ignored files are left out, apart
/// from `focus` itself and the names in `always`, which are read whole wherever they stand.
pub fn snapshot(root: &Path, focus: &str, always: &'static [&'static str]) -> Result<Snapshot> {
    let mut listing = Listing::new(root, always);
    listing.add_unignored("")?;
    if !focus.is_empty() && !listing.leaves.iter().any(|leaf| path::below(&leaf.path, focus).is_some()) {
        listing.add_unignored(focus)?;
    }
    listing.add_link_targets(|link| link.split('/').any(|part| always.contains(&part)))?;
    Ok(into_snapshot(listing))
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
    Ok(into_snapshot(listing))
}

fn into_snapshot(listing: Listing) -> Snapshot {
    let Listing { root, mut leaves, .. } = listing;
    leaves.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    leaves.dedup_by(|a, b| a.path == b.path);
    let entry = |index: usize, leaf: &Leaf| {
        let id = Disk::id(index);
        // Only a name with no ending needs its mode, to be known for a script.
        let executable = || {
            !path::name(&leaf.path).contains('.')
                && leaf.on_disk(root).metadata().is_ok_and(|meta| is_executable(&meta))
        };
        match leaf.kind {
            Kind::File => Entry::File { id, executable: executable() },
            Kind::Symlink => Entry::Symlink(id),
            Kind::Submodule => Entry::Submodule,
        }
    };
    let edits = leaves.iter().enumerate().map(|(index, leaf)| (&leaf.path, Some(entry(index, leaf))));
    let tree = Dir::default().edited(edits.collect());
    Snapshot::new(tree, Store::new(Disk { root: root.to_owned(), leaves }))
}

/// Hashing every file would mean reading it, so a file's id is its place in the listing.
struct Disk {
    root: PathBuf,
    leaves: Vec<Leaf>,
}

impl Disk {
    fn id(index: usize) -> Id {
        let mut bytes = [0; 20];
        bytes[..8].copy_from_slice(&(index as u64).to_le_bytes());
        Id::from(bytes)
    }
}

impl Backend for Disk {
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()> {
        let fetch = |id: &Id| {
            let index = u64::from_le_bytes(id.as_bytes()[..8].try_into()?);
            let leaf = self.leaves.get(index as usize).context("a file is missing from the listing")?;
            deliver(*id, read(&leaf.on_disk(&self.root), leaf.kind)?)
        };
        ids.par_iter().try_for_each(fetch)
    }
}
