//! Snapshots of a folder on disk.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{Backend, Blob, Dir, Entry, Id, MAX_ENTRIES, MAX_FILE_BYTES, MAX_TREE_DEPTH, Snapshot, Store, path};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Symlink,
    Submodule,
}

/// The root that holds `dir`, and the path from the one to the other.
pub fn locate(dir: &Path) -> Result<(PathBuf, String)> {
    let dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let root = dir.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&dir);
    Ok((root.to_owned(), relative(&dir, root)))
}

pub fn relative(path: &Path, root: &Path) -> String {
    let rest = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { rest.replace('\\', "/") } else { rest.into_owned() }
}

/// The folder as a program started in `focus` would find it. Git-ignored files are left out, apart
/// from `focus` itself and the names in `always`, which are read whole wherever they stand.
pub fn snapshot(root: &Path, focus: &str, always: &'static [&'static str]) -> Result<Snapshot> {
    let mut listing = Listing { skipped: always, ..Listing::new(root) };
    listing.add(root, true)?;
    if !focus.is_empty() && !listing.dirs.iter().any(|dir| dir == focus) {
        listing.add(&root.join(focus), true)?;
    }
    for dir in listing.dirs.clone() {
        for path in always.iter().map(|name| root.join(&dir).join(name)).filter(|path| path.symlink_metadata().is_ok())
        {
            listing.add(&path, false)?;
        }
    }
    listing.add_link_targets(|link| link.split('/').any(|part| always.contains(&part)))?;
    Ok(into_snapshot(listing))
}

/// Only `paths` and what their links lead to, for when walking the whole folder would be too slow.
pub fn sparse(root: &Path, paths: &[String]) -> Result<Snapshot> {
    let mut listing = Listing::new(root);
    for path in paths {
        let link_above =
            path::ancestors(path).filter(|above| !above.is_empty() && root.join(above).is_symlink()).last();
        let start = root.join(link_above.unwrap_or(path));
        if start.symlink_metadata().is_ok() {
            listing.add(&start, false)?;
        }
    }
    listing.add_link_targets(|_| true)?;
    Ok(into_snapshot(listing))
}

fn into_snapshot(listing: Listing) -> Snapshot {
    let Listing { root, mut leaves, .. } = listing;
    leaves.sort_by(|a, b| a.0.cmp(&b.0));
    leaves.dedup();
    let entry = |(index, (path, kind)): (usize, &(String, Kind))| {
        let id = Disk::id(index);
        // Only a name with no ending needs its mode, to be known for a script.
        let executable =
            || !path::name(path).contains('.') && root.join(path).metadata().is_ok_and(|meta| is_executable(&meta));
        let entry = match kind {
            Kind::File => Entry::File { id, executable: executable() },
            Kind::Symlink => Entry::Symlink(id),
            Kind::Submodule => Entry::Submodule,
        };
        (path.clone(), Some(entry))
    };
    let tree = Dir::default().edited(leaves.iter().enumerate().map(entry).collect());
    Snapshot::new(tree, Store::new(Disk { root: root.to_owned(), leaves }))
}

/// Every path below `root` that git does not ignore.
pub fn unignored(root: &Path) -> Result<Vec<(String, Kind)>> {
    let mut listing = Listing::new(root);
    listing.add(root, true)?;
    Ok(listing.leaves)
}

struct Listing<'a> {
    root: &'a Path,
    submodules: HashSet<String>,
    leaves: Vec<(String, Kind)>,
    dirs: Vec<String>,
    /// Names that a walk under ignore rules passes over, since they get a walk of their own.
    skipped: &'static [&'static str],
}

impl<'a> Listing<'a> {
    fn new(root: &'a Path) -> Self {
        // A submodule that is not checked out is an empty folder, known only by this file.
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules =
            settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().to_owned()).collect();
        Self { root, submodules, leaves: Vec::new(), dirs: Vec::new(), skipped: &[] }
    }

    /// A link may lead into a folder that was not listed.
    fn add_link_targets(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut known = HashSet::new();
        let mut next = 0;
        while let Some((link, kind)) = self.leaves.get(next) {
            next += 1;
            let target =
                (*kind == Kind::Symlink && is_wanted(link)).then(|| self.root.join(link).canonicalize().ok()).flatten();
            if let Some(target) = target
                .filter(|target| target.starts_with(self.root) && target != self.root && known.insert(target.clone()))
            {
                self.add(&target, false)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, start: &Path, obey_ignores: bool) -> Result<()> {
        if start.is_symlink() {
            self.leaves.push((relative(start, self.root), Kind::Symlink));
            return Ok(());
        }
        let root = self.root.to_owned();
        let is_repository = move |dir: &Path| dir != root && dir.join(".git").exists();
        let (sender, repositories) = std::sync::mpsc::channel();
        if is_repository(start) {
            self.leaves.push((relative(start, self.root), Kind::Submodule));
            return Ok(());
        }
        let skipped = if obey_ignores { self.skipped } else { &[] };
        let mut walk = ignore::WalkBuilder::new(start);
        walk.standard_filters(obey_ignores).hidden(false).ignore(false).filter_entry(move |entry| {
            let nested = entry.file_type().is_some_and(|kind| kind.is_dir()) && is_repository(entry.path());
            entry.file_name() != ".git"
                && !skipped.iter().any(|name| entry.file_name() == *name)
                && !(nested && sender.send(entry.path().to_owned()).is_ok())
        });
        for entry in walk.build() {
            let entry = match entry {
                Ok(entry) => entry,
                // A mistake in an ignore file hides nothing from us.
                Err(error) if !error.is_io() => continue,
                Err(error) => return Err(error).context("cannot list the folder"),
            };
            ensure!(
                entry.depth() <= MAX_TREE_DEPTH,
                "folders nest more than {MAX_TREE_DEPTH} deep, which is past the limit"
            );
            ensure!(
                self.leaves.len() < MAX_ENTRIES,
                "the folder has more than {MAX_ENTRIES} files, which is past the limit"
            );
            let path = relative(entry.path(), self.root);
            match entry.file_type() {
                Some(kind) if kind.is_file() => self.leaves.push((path, Kind::File)),
                Some(kind) if kind.is_symlink() => self.leaves.push((path, Kind::Symlink)),
                Some(kind)
                    if kind.is_dir()
                        && self.submodules.contains(&path)
                        && fs::read_dir(entry.path())?.next().is_none() =>
                {
                    self.leaves.push((path, Kind::Submodule))
                }
                Some(kind) if kind.is_dir() => self.dirs.push(path),
                _ => {}
            }
        }
        self.leaves.extend(repositories.try_iter().map(|dir| (relative(&dir, self.root), Kind::Submodule)));
        Ok(())
    }
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_file();
}

/// A file's bytes, or a symlink's target.
pub fn read(path: &Path, kind: Kind) -> Result<Blob> {
    let read = || -> std::io::Result<Blob> {
        if kind == Kind::Symlink {
            return Ok(Blob::new(relative(&fs::read_link(path)?, Path::new("")).as_bytes()));
        }
        let mut bytes = Vec::with_capacity(16 << 10);
        fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Blob::new(&bytes))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Hashing every file would mean reading it, so a file's id is its place in the listing.
struct Disk {
    root: PathBuf,
    leaves: Vec<(String, Kind)>,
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
        ids.par_iter().with_min_len(32).try_for_each(|id| {
            let index = u64::from_le_bytes(id.as_bytes()[..8].try_into()?);
            let (path, kind) = self.leaves.get(index as usize).context("a file is missing from the listing")?;
            deliver(*id, read(&self.root.join(path), *kind)?)
        })
    }
}
