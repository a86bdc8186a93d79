//! What committing everything that git does not ignore would give.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::filter::plumbing::Pipeline;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::index::entry::{Flags, Stat};
use gix::index::fs::Metadata;
use gix::objs::Find;
use gix::worktree::stack::state::attributes::Source;
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;

use super::disk::{self, Kind};
use super::excludes::Excludes;
use super::listing::{Leaf, Listing};
use super::{Blob, Dir, Entry, Id, blob_id, path, within_size};

/// The files that git may have no object for.
pub type Uncommitted = RwLock<HashMap<Id, Contents>>;

pub enum Contents {
    OnDisk(PathBuf, Kind),
    /// Git would store other bytes than the disk has, as under `core.autocrlf`.
    Converted(Blob),
}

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
    root: &'a Path,
    index: &'a gix::index::State,
    uncommitted: &'a Uncommitted,
    /// `core.fileMode` and `core.symlinks`: whether git trusts the disk for these.
    has_modes: bool,
    has_symlinks: bool,
    excludes: Mutex<Excludes<'a>>,
    conversions: Mutex<Conversions>,
}

/// What `git add` does to a file's bytes, less the filters that are programs: forkfence runs none.
struct Conversions {
    pipeline: Pipeline,
    attributes: gix::worktree::Stack,
    objects: gix::OdbHandle,
}

impl Conversions {
    fn of(git: &gix::Repository, index: &gix::index::State) -> Result<Self> {
        let attributes = git.attributes_only(index, Source::WorktreeThenIdMapping)?.detach();
        let (mut pipeline, attributes) = gix::filter::Pipeline::new(git, attributes)?.into_parts();
        pipeline.options_mut().drivers.clear();
        pipeline.options_mut().crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
        Ok(Self { pipeline, attributes, objects: git.objects.clone() })
    }

    /// `None` if git would store them as they are. `staged` is the file's id in the index.
    fn apply(&mut self, path: &Path, bytes: &[u8], staged: Option<Id>) -> Result<Option<Blob>> {
        let attributes = self.attributes.at_path(path, None, &self.objects)?;
        let converted = self.pipeline.convert_to_git(
            bytes,
            path,
            &mut |_, found| _ = attributes.matching_attributes(found),
            &mut |buffer| Ok(staged.and_then(|id| self.objects.try_find(&id, buffer).ok()?.map(drop))),
        )?;
        Ok(match converted {
            ToGitOutcome::Buffer(converted) if converted != bytes => Some(Blob::new(converted)),
            _ => None,
        })
    }
}

impl<'a> WorkingTree<'a> {
    pub fn new(
        git: &gix::Repository,
        root: &'a Path,
        index: &'a gix::index::State,
        uncommitted: &'a Uncommitted,
    ) -> Result<Self> {
        let (excludes, conversions) = (Excludes::of(git, index)?.into(), Conversions::of(git, index)?.into());
        let disk = git.filesystem_options()?;
        Ok(Self {
            root,
            index,
            uncommitted,
            has_modes: disk.executable_bit,
            has_symlinks: disk.symlink,
            excludes,
            conversions,
        })
    }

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
        untracked.add_unignored("", Some(self.excludes.lock().clone()))?;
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
            Some(metadata) => Some(self.hash(file, &metadata, Some(&as_indexed))?),
        })
    }

    fn as_it_is(&self, file: PathBuf) -> Result<Option<Entry>> {
        look_at(&file)?.map(|metadata| self.hash(file, &metadata, None)).transpose()
    }

    /// The entry that `git add` would make of a file, which the index has as `staged`.
    fn hash(&self, file: PathBuf, metadata: &Metadata, staged: Option<&Entry>) -> Result<Entry> {
        let kind = if metadata.is_symlink() { Kind::Symlink } else { Kind::File };
        let is_link = kind == Kind::Symlink || (!self.has_symlinks && matches!(staged, Some(Entry::Symlink(_))));
        let (hash, staged_id) = (self.index.object_hash(), staged.and_then(Entry::file_id));
        // Files too large to read are all alike to us, so they share an id.
        let id_of =
            |blob: &Blob| blob.clone().bytes().and_then(|bytes| blob_id(hash, &bytes)).unwrap_or(Id::null(hash));
        let on_disk = disk::read(&file, kind)?;
        let (mut id, mut converted) = (id_of(&on_disk), None);
        if let Some(bytes) = on_disk.bytes().filter(|_| !is_link && Some(id) != staged_id) {
            // gix lacks some values of `working-tree-encoding`. Such a file is read as it is.
            converted = self.conversions.lock().apply(file.strip_prefix(self.root)?, &bytes, staged_id).unwrap_or(None);
            id = converted.as_ref().map_or(id, id_of);
        }
        if Some(id) != staged_id {
            self.uncommitted.write().insert(id, converted.map_or(Contents::OnDisk(file, kind), Contents::Converted));
        }
        let executable = match self.has_modes {
            true => metadata.is_executable(),
            false => matches!(staged, Some(Entry::File { executable: true, .. })),
        };
        Ok(if is_link { Entry::Symlink(id) } else { Entry::File { id, executable } })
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
