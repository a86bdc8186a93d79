//! The paths of a folder on disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashSet;
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::disk::{Kind, is_executable, relative};
use super::excludes::Excludes;
use super::{within_depth, within_size};

pub struct Listing<'a> {
    pub root: &'a Path,
    /// Names that are listed whole wherever they stand, even if git ignores them.
    always: &'static [&'static str],
    /// A submodule that is not checked out is an empty folder, known only by `.gitmodules`.
    submodules: HashSet<String>,
    pub leaves: Vec<Leaf>,
}

pub struct Leaf {
    pub path: String,
    pub kind: Kind,
    /// Where it is, if `path` stands in for a name that is not UTF-8.
    misspelt: Option<Box<Path>>,
}

impl Leaf {
    fn new(path: String, kind: Kind, on_disk: impl FnOnce() -> PathBuf) -> Self {
        Self { misspelt: path.contains(char::REPLACEMENT_CHARACTER).then(|| on_disk().into()), path, kind }
    }

    pub fn on_disk(&self, root: &Path) -> PathBuf {
        self.misspelt.as_deref().map_or_else(|| root.join(&self.path), Path::to_owned)
    }

    pub fn is_executable(&self, root: &Path) -> bool {
        self.on_disk(root).metadata().is_ok_and(|metadata| is_executable(&metadata))
    }
}

impl<'a> Listing<'a> {
    pub fn new(root: &'a Path, always: &'static [&'static str]) -> Self {
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules =
            settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().to_owned()).collect();
        Self { root, always, submodules, leaves: Vec::new() }
    }

    /// Lists the folder `dir`, less what `excludes` leaves out. Its patterns are relative to `dir`.
    pub fn add_unignored(&mut self, dir: &str, excludes: Option<Excludes>) -> Result<()> {
        let (start, always) = (self.root.join(dir), self.always);
        let mut walk = WalkBuilder::new(&start);
        walk.standard_filters(false).filter_entry(move |entry| {
            entry.file_name() != ".git" && !always.iter().any(|name| entry.file_name() == *name)
        });
        let (leaves, failure) = (Mutex::new(Vec::new()), Mutex::new(None));
        let visit = |entry: Result<DirEntry, ignore::Error>, excludes: &mut Option<Excludes>| {
            if let (Ok(entry), Some(excludes)) = (&entry, excludes)
                && entry.depth() > 0
                && excludes.leaves_out(
                    entry.path().strip_prefix(&start)?,
                    entry.file_type().is_some_and(|kind| kind.is_dir()),
                )?
            {
                return Ok(WalkState::Skip);
            }
            self.visit(entry, always, &leaves)
        };
        walk.build_parallel().run(|| {
            let (mut excludes, visit, failure) = (excludes.clone(), &visit, &failure);
            Box::new(move |entry| {
                visit(entry, &mut excludes).unwrap_or_else(|error| {
                    *failure.lock() = Some(error);
                    WalkState::Quit
                })
            })
        });
        self.leaves.extend(leaves.into_inner());
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Lists `start` and all that is below it.
    pub fn add_whole(&mut self, start: &Path) -> Result<()> {
        let leaves = Mutex::new(std::mem::take(&mut self.leaves));
        self.list_whole(start, &leaves)?;
        self.leaves = leaves.into_inner();
        Ok(())
    }

    /// A link may lead into a folder that was not listed.
    pub fn add_link_targets(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut known = HashSet::default();
        let mut next = 0;
        while let Some(leaf) = self.leaves.get(next) {
            next += 1;
            let is_followed = leaf.kind == Kind::Symlink && is_wanted(&leaf.path);
            let target = is_followed.then(|| leaf.on_disk(self.root).canonicalize().ok()).flatten();
            if let Some(target) = target
                .filter(|target| target.starts_with(self.root) && target != self.root && known.insert(target.clone()))
            {
                self.add_whole(&target)?;
            }
        }
        Ok(())
    }

    fn list_whole(&self, start: &Path, leaves: &Mutex<Vec<Leaf>>) -> Result<()> {
        // The walker would follow a link that it is started on.
        if start.is_symlink() {
            leaves.lock().push(Leaf::new(relative(start, self.root), Kind::Symlink, || start.to_owned()));
            return Ok(());
        }
        let mut skipped: Option<PathBuf> = None;
        for entry in
            WalkBuilder::new(start).standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build()
        {
            let path = entry.as_ref().ok().map(|entry| entry.path().to_owned());
            let is_skipped =
                path.as_ref().zip(skipped.as_ref()).is_some_and(|(path, skipped)| path.starts_with(skipped));
            if !is_skipped && self.visit(entry, &[], leaves)? == WalkState::Skip {
                skipped = path;
            }
        }
        Ok(())
    }

    fn visit(
        &self,
        entry: Result<DirEntry, ignore::Error>,
        always: &[&str],
        leaves: &Mutex<Vec<Leaf>>,
    ) -> Result<WalkState> {
        let entry = entry.context("cannot list the folder")?;
        let (path, Some(kind)) = (relative(entry.path(), self.root), entry.file_type()) else {
            return Ok(WalkState::Continue);
        };
        let kind = if kind.is_dir() && self.is_submodule(&path, entry.path()) {
            Some(Kind::Submodule)
        } else {
            leaf_kind(kind)
        };
        let Some(kind) = kind else {
            within_depth(entry.depth())?;
            let mut present =
                always.iter().map(|name| entry.path().join(name)).filter(|start| start.symlink_metadata().is_ok());
            return present.try_for_each(|start| self.list_whole(&start, leaves)).map(|()| WalkState::Continue);
        };
        let mut leaves = leaves.lock();
        leaves.push(Leaf::new(path, kind, || entry.path().to_owned()));
        within_size(leaves.len())?;
        Ok(if kind == Kind::Submodule { WalkState::Skip } else { WalkState::Continue })
    }

    fn is_submodule(&self, path: &str, on_disk: &Path) -> bool {
        let (git, is_empty) =
            (on_disk.join(".git"), || on_disk.read_dir().is_ok_and(|mut entries| entries.next().is_none()));
        !path.is_empty()
            && ((git.exists() && gix::discover::is_git(&git).is_ok()) || (self.submodules.contains(path) && is_empty()))
    }
}

/// Pipes, sockets and devices have none.
fn leaf_kind(kind: fs::FileType) -> Option<Kind> {
    kind.is_file().then_some(Kind::File).or(kind.is_symlink().then_some(Kind::Symlink))
}
