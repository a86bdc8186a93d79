//! Snapshots of git commits and of a working tree, read without running `git`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use foldhash::{HashMap, HashSet};
use gix::bstr::ByteSlice;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use rayon::prelude::*;

use super::disk;
use super::working_tree::{Contents, Uncommitted, WorkingTree, read_index};
use super::{Backend, Blob, Dir, Entry, Id, MAX_FILE_BYTES, Snapshot, Store, within_depth};

/// Each thread opens the packs for itself, which is worth it only for this many objects.
const MIN_READS: usize = 32;

const DELTA_CACHE_BYTES: usize = 2 << 20;

pub struct Repository {
    git: gix::Repository,
    store: Arc<Store>,
    trees: HashMap<Id, Arc<Dir>>,
    uncommitted: Arc<Uncommitted>,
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
        let uncommitted = Arc::<Uncommitted>::default();
        let store = Store::new(Objects { git: git.clone().into_sync(), uncommitted: uncommitted.clone() });
        Ok(Self { git, store, trees: HashMap::default(), uncommitted })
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
        Ok(Snapshot::new(self.tree(tree)?.within_limit()?, self.store.clone()))
    }

    /// Reads a level at a time, so that its trees can be read at once.
    fn tree(&mut self, top: Id) -> Result<Arc<Dir>> {
        let (git, mut listed) = (self.git.clone().into_sync(), HashMap::default());
        let (mut level, mut seen) = (vec![top], HashSet::default());
        for depth in 0.. {
            level.retain(|id| !self.trees.contains_key(id) && seen.insert(*id));
            if level.is_empty() {
                break;
            }
            within_depth(depth)?;
            let trees: Vec<Tree> = level
                .par_iter()
                .with_min_len(MIN_READS)
                .map_init(|| reader(&git), |git, &id| Tree::read(git, id))
                .collect::<Result<_>>()?;
            let below = trees.iter().flat_map(|tree| &tree.subtrees).map(|(_, id)| *id).collect();
            listed.extend(std::mem::replace(&mut level, below).into_iter().zip(trees));
        }
        self.assemble(top, &mut listed, 0)
    }

    fn assemble(&mut self, id: Id, listed: &mut HashMap<Id, Tree>, depth: usize) -> Result<Arc<Dir>> {
        if let Some(Tree { mut leaves, subtrees }) = listed.remove(&id) {
            within_depth(depth)?;
            for (name, id) in subtrees {
                leaves.push((name, Entry::Dir(self.assemble(id, listed, depth + 1)?)));
            }
            self.trees.insert(id, Dir::new(leaves));
        }
        self.trees.get(&id).cloned().with_context(|| format!("tree {id} holds itself"))
    }

    pub fn working_tree(&mut self) -> Result<Snapshot> {
        let root = self
            .git
            .workdir()
            .context("a bare repository has no working tree; name a commit with --head")?
            .canonicalize()?;
        let index = read_index(&self.git)?;
        let mut sparse = Vec::new();
        for entry in index.entries().iter().filter(|entry| entry.mode.is_sparse()) {
            let path = entry.path(&index).to_string().trim_end_matches('/').to_owned();
            sparse.push((path, Some(Entry::Dir(self.tree(entry.id)?))));
        }
        let tree = WorkingTree::new(&self.git, &root, &index, &self.uncommitted)?;
        Ok(Snapshot::new(tree.read(&Dir::default().edited(sparse))?.within_limit()?, self.store.clone()))
    }
}

/// A handle for one thread. Without a cache, each object is rebuilt from the far end of its chain of deltas.
fn reader(git: &gix::ThreadSafeRepository) -> gix::Repository {
    let mut git = git.to_thread_local();
    git.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)));
    git
}

#[derive(Default)]
struct Tree {
    leaves: Vec<(Box<str>, Entry)>,
    subtrees: Vec<(Box<str>, Id)>,
}

impl Tree {
    fn read(git: &gix::Repository, id: Id) -> Result<Self> {
        let mut tree = Self::default();
        for entry in
            git.find_tree(id).with_context(|| format!("tree {id} is missing; is this a partial clone?"))?.iter()
        {
            let entry = entry?;
            let name: Box<str> = entry.filename().to_str_lossy().into();
            if entry.mode().is_tree() {
                tree.subtrees.push((name, entry.object_id()))
            } else {
                tree.leaves.push((name, Entry::from_mode(entry.mode().value().into(), entry.object_id())))
            }
        }
        Ok(tree)
    }
}

struct Objects {
    git: gix::ThreadSafeRepository,
    uncommitted: Arc<Uncommitted>,
}

impl Backend for Objects {
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()> {
        let uncommitted = self.uncommitted.read();
        let fetch = |git: &gix::Repository, &id: &Id| {
            let missing = || format!("blob {id} is missing; is this a partial clone?");
            let blob = match uncommitted.get(&id) {
                Some(Contents::OnDisk(path, kind)) => disk::read(path, *kind)?,
                Some(Contents::Converted(blob)) => blob.clone(),
                None if git.find_header(id).with_context(missing)?.size() > MAX_FILE_BYTES => Blob::TooLarge,
                None => Blob::new(&git.find_blob(id).with_context(missing)?.data),
            };
            deliver(id, blob)
        };
        ids.par_iter().with_min_len(MIN_READS).try_for_each_init(|| reader(&self.git), |git, id| fetch(git, id))
    }
}
