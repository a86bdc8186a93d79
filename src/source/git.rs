//! Snapshots of git commits and of a working tree, read without running `git`.

use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gix::index::entry::{Flags, Stat};
use rayon::prelude::*;

use super::folder::{self, Kind};
use super::{Backend, Blob, Dir, Entry, Id, MAX_FILE_BYTES, Snapshot, Store, blob_id, within_depth};

type Uncommitted = Arc<Mutex<HashMap<Id, (PathBuf, Kind)>>>;

pub struct Repository {
    git: gix::Repository,
    store: Arc<Store>,
    trees: HashMap<Id, Arc<Dir>>,
    uncommitted: Uncommitted,
}

pub struct Commit {
    pub id: Id,
    pub parent: Option<Id>,
    pub subject: String,
    pub seconds: i64,
}

impl Repository {
    pub fn discover(dir: &Path) -> Result<Self> {
        let git = gix::discover(dir)
            .map_err(|_| anyhow!("{} is not in a git repository; `forkfence audit` needs none", dir.display()))?;
        let uncommitted = Uncommitted::default();
        let store = Store::new(Objects { git: git.clone().into_sync(), uncommitted: uncommitted.clone() });
        Ok(Self { git, store, trees: HashMap::new(), uncommitted })
    }

    /// Drops what was read, so that a long history does not add up in memory.
    pub fn forget(&mut self) {
        self.trees.clear();
        self.store = Store::new(Objects { git: self.git.clone().into_sync(), uncommitted: self.uncommitted.clone() });
    }

    pub fn is_bare(&self) -> bool {
        self.git.workdir().is_none()
    }

    pub fn commit(&self, revision: &str) -> Result<Id> {
        let commit = self.git.rev_parse_single(revision).ok().and_then(|id| id.object().ok()?.peel_to_commit().ok());
        commit
            .map(|commit| commit.id)
            .with_context(|| format!("unknown revision `{revision}`; check its spelling, or fetch it"))
    }

    pub fn default_branch(&self) -> Result<&'static str> {
        let known = ["origin/HEAD", "origin/main", "origin/master", "main", "master"]
            .into_iter()
            .find(|name| self.commit(name).is_ok());
        known.context("cannot tell which branch is the default; name it with --base")
    }

    /// The default branch as the remote calls it.
    pub fn default_branch_name(&self) -> Option<String> {
        let remote_head = self.git.find_reference("refs/remotes/origin/HEAD").ok();
        let named = remote_head.and_then(|head| Some(head.target().try_name()?.shorten().to_string()));
        Some(named.as_deref().or(self.default_branch().ok())?.trim_start_matches("origin/").to_owned())
    }

    /// `None` if the two share no history.
    pub fn merge_base(&self, one: Id, other: Id) -> Result<Option<Id>> {
        let found =
            self.git.merge_bases_many(one, &[other]).map_err(|error| anyhow!("cannot find the merge base: {error}"))?;
        if found.is_empty() && self.git.is_shallow()? {
            bail!("this shallow clone does not reach the merge base; run `git fetch --unshallow`");
        }
        Ok(found.first().map(|id| id.detach()))
    }

    /// The first-parent commits in `A..B`, or all of those up to a lone revision, oldest first.
    pub fn history(&self, range: &str) -> Result<Vec<Commit>> {
        let or_head = |name: &str| self.commit(if name.is_empty() { "HEAD" } else { name });
        let (hidden, tip) = match range.split_once("..") {
            Some((from, to)) => (Some(or_head(from)?), or_head(to)?),
            None => (None, self.commit(range)?),
        };
        let mut commits = Vec::new();
        for info in self.git.rev_walk([tip]).with_hidden(hidden).first_parent_only().all()? {
            let commit = info?.object()?;
            let parent = commit.parent_ids().next().map(gix::Id::detach);
            ensure!(
                parent.is_none_or(|id| self.git.has_object(id)),
                "this shallow clone ends at {}; run `git fetch --unshallow`",
                commit.id
            );
            commits.push(Commit {
                id: commit.id,
                parent,
                subject: commit.message()?.summary().to_string(),
                seconds: commit.time()?.seconds,
            });
        }
        commits.reverse();
        Ok(commits)
    }

    pub fn snapshot(&mut self, commit: Id) -> Result<Snapshot> {
        let tree = self.git.find_commit(commit)?.tree_id()?.detach();
        Ok(Snapshot::new(self.tree(tree, 0)?.within_limit()?, self.store.clone()))
    }

    fn tree(&mut self, id: Id, depth: usize) -> Result<Arc<Dir>> {
        if let Some(dir) = self.trees.get(&id) {
            return Ok(dir.clone());
        }
        within_depth(depth)?;
        let tree = self.git.find_tree(id).with_context(|| format!("tree {id} is missing; is this a partial clone?"))?;
        let mut entries = Vec::new();
        let mut subtrees = Vec::new();
        for entry in tree.iter() {
            let entry = entry?;
            let name: Box<str> = String::from_utf8_lossy(entry.filename()).into();
            match entry.mode().is_tree() {
                true => subtrees.push((name, entry.object_id())),
                false => entries.push((name, Entry::from_mode(entry.mode().value().into(), entry.object_id()))),
            }
        }
        drop(tree);
        for (name, id) in subtrees {
            entries.push((name, Entry::Dir(self.tree(id, depth + 1)?)));
        }
        let dir = Dir::new(entries);
        self.trees.insert(id, dir.clone());
        Ok(dir)
    }

    /// What committing everything that git does not ignore would give.
    pub fn working_tree(&mut self) -> Result<Snapshot> {
        let root = self
            .git
            .workdir()
            .context("a bare repository has no working tree; name a commit with --head")?
            .canonicalize()?;
        let index = self.git.index_or_empty()?;
        let tracked: HashMap<String, _> =
            index.entries().iter().map(|entry| (entry.path(&index).to_string(), entry)).collect();
        let mut paths: BTreeMap<String, bool> = tracked.keys().map(|path| (path.clone(), false)).collect();
        paths.extend(folder::unignored(&root)?.into_iter().map(|(path, kind)| (path, kind == Kind::Submodule)));
        let (hash, uncommitted, indexed_at) = (self.git.object_hash(), &self.uncommitted, index.timestamp());

        let current = |path: &str, is_repository: bool| -> Result<Option<Entry>> {
            let indexed = tracked.get(path);
            let as_indexed = indexed.map(|entry| Entry::from_mode(entry.mode.bits(), entry.id));
            if is_repository || as_indexed == Some(Entry::Submodule) {
                return Ok(Some(Entry::Submodule));
            }
            let full = root.join(path);
            let Some(metadata) =
                gix::index::fs::Metadata::from_path_no_follow(&full).ok().filter(|metadata| !metadata.is_dir())
            else {
                // A sparse checkout leaves files out without deleting them.
                return Ok(
                    as_indexed.filter(|_| indexed.is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)))
                );
            };
            let untouched = |entry: &&&gix::index::Entry| {
                Stat::from_fs(&metadata)
                    .is_ok_and(|stat| stat == entry.stat && !stat.is_racy(indexed_at, Default::default()))
            };
            if indexed.filter(untouched).is_some() {
                return Ok(as_indexed);
            }
            let kind = if metadata.is_symlink() { Kind::Symlink } else { Kind::File };
            let bytes = folder::read(&full, kind)?.bytes();
            // Files too large to read are all alike to us, so they share an id.
            let id = bytes.and_then(|bytes| blob_id(hash, &bytes)).unwrap_or(Id::null(hash));
            uncommitted.lock().insert(id, (full, kind));
            Ok(Some(if kind == Kind::Symlink {
                Entry::Symlink(id)
            } else {
                Entry::File { id, executable: metadata.is_executable() }
            }))
        };
        let edits =
            paths.into_par_iter().map(|(path, is_repository)| current(&path, is_repository).map(|entry| (path, entry)));
        Ok(Snapshot::new(Dir::default().edited(edits.collect::<Result<_>>()?), self.store.clone()))
    }
}

struct Objects {
    git: gix::ThreadSafeRepository,
    uncommitted: Uncommitted,
}

impl Backend for Objects {
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()> {
        ids.par_chunks(64).try_for_each(|ids| {
            let git = self.git.to_thread_local();
            ids.iter().try_for_each(|&id| {
                let on_disk = self.uncommitted.lock().get(&id).cloned();
                let missing = || format!("blob {id} is missing; is this a partial clone?");
                let blob = match on_disk {
                    Some((path, kind)) => folder::read(&path, kind)?,
                    None if git.find_header(id).with_context(missing)?.size() > MAX_FILE_BYTES => Blob::TooLarge,
                    None => Blob::new(&git.find_blob(id).with_context(missing)?.data),
                };
                deliver(id, blob)
            })
        })
    }
}
