//! The paths of a folder on disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::disk::{Kind, relative};
use super::ignores::{self, Ignores};
use super::{Dir, Entry, path, within_depth, within_size};
use crate::base::parallel;

pub struct Listing<'a> {
    pub root: &'a Path,
    /// Names that are listed whole wherever they stand, even if git ignores them.
    always: &'a [&'a str],
    /// A submodule that is not checked out is an empty folder, known only by `.gitmodules`.
    submodules: HashSet<String>,
    pub leaves: Vec<Leaf>,
    pub dirs: Vec<String>,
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
}

/// A folder that is still to be listed.
struct Pending<'a> {
    on_disk: PathBuf,
    path: String,
    /// `None` where it is listed whole.
    ignores: Option<Ignores<'a>>,
    /// What is known to be in it, and need not be listed.
    known: Option<&'a Dir>,
}

#[derive(Default)]
struct Contents<'a> {
    leaves: Vec<Leaf>,
    dirs: Vec<Pending<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(root: &'a Path, always: &'a [&'a str]) -> Self {
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules =
            settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().to_owned()).collect();
        Self { root, always, submodules, leaves: Vec::new(), dirs: Vec::new() }
    }

    /// Lists what git does not ignore below the folder `dir`, apart from the files in `known`.
    pub fn add_unignored(&mut self, dir: &str, git_dir: Option<&'a Path>, known: Option<&'a Dir>) -> Result<()> {
        let ignores = Some(Ignores::above(self.root, git_dir, dir));
        self.add_below(Pending { on_disk: self.root.join(dir), path: dir.to_owned(), ignores, known })
    }

    /// Lists `start` and all that is below it.
    pub fn add_whole(&mut self, start: &Path) -> Result<()> {
        let kind = start.symlink_metadata().with_context(|| format!("cannot open {}", start.display()))?.file_type();
        let path = relative(start, self.root);
        if kind.is_dir() {
            return self.add_below(Pending { on_disk: start.to_owned(), path, ignores: None, known: None });
        }
        self.leaves.extend(leaf_kind(kind).map(|kind| Leaf::new(path, kind, || start.to_owned())));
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

    fn add_below(&mut self, top: Pending<'a>) -> Result<()> {
        let mut level = vec![top];
        while !level.is_empty() {
            let listed = parallel::map(&level, |dir| self.list(dir));
            self.dirs.extend(level.drain(..).map(|dir| dir.path));
            for contents in listed {
                let Contents { leaves, dirs } = contents?;
                self.leaves.extend(leaves);
                level.extend(dirs);
            }
            within_size(self.leaves.len() + self.dirs.len())?;
        }
        Ok(())
    }

    fn list(&self, dir: &Pending<'a>) -> Result<Contents<'a>> {
        within_depth(dir.path.split('/').count())?;
        let named =
            |entry: std::io::Result<fs::DirEntry>| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)));
        let entries: Vec<_> = fs::read_dir(&dir.on_disk)
            .and_then(|entries| entries.map(named).collect())
            .with_context(|| format!("cannot list {}", dir.on_disk.display()))?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let mut contents = Contents::default();
        let is_submodule = || {
            (has(".git") && gix::discover::is_git(&dir.on_disk.join(".git")).is_ok())
                || (entries.is_empty() && self.submodules.contains(&dir.path))
        };
        if !dir.path.is_empty() && dir.known.is_none() && is_submodule() {
            contents.leaves.push(Leaf::new(dir.path.clone(), Kind::Submodule, || dir.on_disk.clone()));
            return Ok(contents);
        }
        let mut ignores = dir.ignores.clone();
        if let Some(ignores) = &mut ignores
            && has(ignores::FILE)
        {
            ignores.add_file_in(&dir.on_disk, &dir.path);
        }
        let known: HashMap<&str, &Entry> = dir.known.into_iter().flat_map(Dir::entries).collect();
        for (raw_name, kind) in &entries {
            let name = raw_name.to_string_lossy();
            let known = match known.get(&*name) {
                _ if name == ".git" => continue,
                Some(Entry::Dir(known)) => Some(&**known),
                Some(_) => continue,
                None => None,
            };
            let path = path::join(&dir.path, &name);
            let ignores = ignores.as_ref().filter(|_| !self.always.contains(&&*name));
            if ignores.is_some_and(|ignores| ignores.cover(&path, kind.is_dir())) {
                continue;
            }
            let on_disk = || dir.on_disk.join(raw_name);
            match kind.is_dir() {
                true => contents.dirs.push(Pending { on_disk: on_disk(), path, ignores: ignores.cloned(), known }),
                false => contents.leaves.extend(leaf_kind(*kind).map(|kind| Leaf::new(path, kind, on_disk))),
            }
        }
        Ok(contents)
    }
}

/// Pipes, sockets and devices have none.
fn leaf_kind(kind: fs::FileType) -> Option<Kind> {
    kind.is_file().then_some(Kind::File).or(kind.is_symlink().then_some(Kind::Symlink))
}
