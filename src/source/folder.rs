//! Snapshots of a folder on disk.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Backend, Blob, Dir, Entry, Id, MAX_ENTRIES, MAX_FILE_BYTES, Snapshot, Store, path, within_depth};
use crate::parallel;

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
    let root = dir.ancestors().find(|above| is_repository(above)).unwrap_or(&dir);
    Ok((root.to_owned(), relative(&dir, root)))
}

pub fn relative(path: &Path, root: &Path) -> String {
    let rest = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { rest.replace('\\', "/") } else { rest.into_owned() }
}

/// The folder as a program started in `focus` would find it. Git-ignored files are left out, apart
/// from `focus` itself and the names in `always`, which are read whole wherever they stand.
pub fn snapshot(root: &Path, focus: &str, always: &'static [&'static str]) -> Result<Snapshot> {
    let mut listing = Listing::new(root);
    listing.add_unignored(root, always)?;
    if !focus.is_empty() && !listing.dirs.iter().any(|dir| dir == focus) {
        listing.add_unignored(&root.join(focus), always)?;
    }
    for dir in listing.dirs.clone() {
        for path in always.iter().map(|name| root.join(&dir).join(name)).filter(|path| path.symlink_metadata().is_ok())
        {
            listing.add_whole(&path)?;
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
            listing.add_whole(&start)?;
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
    listing.add_unignored(root, &[])?;
    Ok(listing.leaves)
}

struct Listing<'a> {
    root: &'a Path,
    submodules: HashSet<String>,
    leaves: Vec<(String, Kind)>,
    dirs: Vec<String>,
}

impl<'a> Listing<'a> {
    fn new(root: &'a Path) -> Self {
        // A submodule that is not checked out is an empty folder, known only by this file.
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules =
            settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().to_owned()).collect();
        Self { root, submodules, leaves: Vec::new(), dirs: Vec::new() }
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
                self.add_whole(&target)?;
            }
        }
        Ok(())
    }

    /// Lists `start` and all that is below it.
    fn add_whole(&mut self, start: &Path) -> Result<()> {
        let kind = start.symlink_metadata().with_context(|| format!("cannot open {}", start.display()))?.file_type();
        let mut pending = vec![(start.to_owned(), relative(start, self.root), kind)];
        while let Some((on_disk, path, kind)) = pending.pop() {
            if !self.note(path.clone(), kind)? {
                continue;
            }
            for entry in fs::read_dir(&on_disk).with_context(|| format!("cannot list {}", on_disk.display()))? {
                let entry = entry?;
                let name = entry.file_name();
                if name != ".git" {
                    pending.push((entry.path(), path::join(&path, &name.to_string_lossy()), entry.file_type()?));
                }
            }
        }
        Ok(())
    }

    /// Lists what git does not ignore below the folder `start`, passing over the names in `skipped`.
    fn add_unignored(&mut self, start: &Path, skipped: &'static [&'static str]) -> Result<()> {
        let (sender, repositories) = std::sync::mpsc::channel();
        let is_wanted = move |entry: &ignore::DirEntry| {
            let is_nested_repository =
                || entry.file_type().is_some_and(|kind| kind.is_dir()) && is_repository(entry.path());
            entry.file_name() != ".git"
                && !skipped.iter().any(|name| entry.file_name() == *name)
                && !(is_nested_repository() && sender.send(entry.path().to_owned()).is_ok())
        };
        let mut walk = ignore::WalkBuilder::new(start);
        walk.hidden(false).ignore(false).filter_entry(is_wanted);
        for entry in walk.build() {
            match entry {
                Ok(entry) if let Some(kind) = entry.file_type() => {
                    _ = self.note(relative(entry.path(), self.root), kind)?
                }
                Err(error) if error.is_io() => return Err(error).context("cannot list the folder"),
                // A mistake in an ignore file hides nothing from us.
                _ => {}
            }
        }
        self.leaves.extend(repositories.try_iter().map(|dir| (relative(&dir, self.root), Kind::Submodule)));
        Ok(())
    }

    /// Records one entry, and says whether it is a folder to enter.
    fn note(&mut self, path: String, kind: fs::FileType) -> Result<bool> {
        within_depth(path.matches('/').count())?;
        ensure!(
            self.leaves.len() < MAX_ENTRIES,
            "the folder has more than {MAX_ENTRIES} files, which is past the limit"
        );
        let is_submodule = || {
            let dir = self.root.join(&path);
            let is_empty = || fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_none());
            !path.is_empty() && (is_repository(&dir) || (self.submodules.contains(&path) && is_empty()))
        };
        if kind.is_dir() && !is_submodule() {
            self.dirs.push(path);
            return Ok(true);
        }
        let kinds =
            [(kind.is_file(), Kind::File), (kind.is_symlink(), Kind::Symlink), (kind.is_dir(), Kind::Submodule)];
        self.leaves.extend(kinds.into_iter().find(|(is, _)| *is).map(|(_, kind)| (path, kind)));
        Ok(false)
    }
}

fn is_repository(dir: &Path) -> bool {
    dir.join(".git").exists()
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
        let fetch = |id: &Id| {
            let index = u64::from_le_bytes(id.as_bytes()[..8].try_into()?);
            let (path, kind) = self.leaves.get(index as usize).context("a file is missing from the listing")?;
            deliver(*id, read(&self.root.join(path), *kind)?)
        };
        parallel::map(ids, fetch).into_iter().collect()
    }
}
