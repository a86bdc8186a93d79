//! File contents by id, fetched in batches and remembered.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::source::syntax::text::decode;

pub type Id = gix::ObjectId;

/// Twice the largest file that Claude Code itself reads as configuration.
pub const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_HELD_BYTES: usize = 160 << 20;

#[derive(Clone, Debug)]
pub enum Blob {
    /// Valid UTF-8, which a document can share without a copy.
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
    TooLarge,
}

impl Blob {
    pub fn new(bytes: &[u8]) -> Self {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Self::TooLarge;
        }
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), |text| Self::Text(text.into()))
    }

    pub fn bytes(self) -> Option<Arc<[u8]>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Bytes(bytes) => Some(bytes),
            Self::TooLarge => None,
        }
    }
}

pub trait Backend: Send + Sync {
    /// Hands each of `ids` to `deliver`, in any order and from any thread.
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()>;

    /// For a backend whose listing leaves out modes, because each costs a look-up.
    fn is_executable(&self, _: Id) -> bool {
        false
    }
}

pub struct Store {
    backend: Option<Box<dyn Backend>>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    blobs: HashMap<Id, Blob>,
    bytes: usize,
    /// The files that each sieve has read. Those that it had a use for are in `blobs`.
    sifted: HashMap<&'static str, HashSet<Id>>,
}

pub fn sha256(bytes: &[u8]) -> Id {
    Id::from_bytes_or_panic(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

/// The id that git gives these bytes.
pub fn blob_id(kind: gix::hash::Kind, bytes: &[u8]) -> Option<Id> {
    gix::objs::compute_hash(kind, gix::objs::Kind::Blob, bytes).ok()
}

impl Store {
    pub fn new(backend: impl Backend + 'static) -> Arc<Self> {
        Arc::new(Self { backend: Some(Box::new(backend)), held: Mutex::default() })
    }

    #[cfg(any(test, feature = "internals"))]
    pub fn in_memory() -> Arc<Self> {
        Arc::new(Self { backend: None, held: Mutex::default() })
    }

    /// Holds bytes that no backend has, such as the result of a merge.
    pub fn add(&self, bytes: &[u8]) -> Id {
        let id = sha256(bytes);
        self.held.lock().blobs.insert(id, Blob::new(bytes));
        id
    }

    pub fn read(&self, id: Id) -> Result<Blob> {
        let held = || self.held.lock().blobs.get(&id).cloned();
        if let Some(blob) = held() {
            return Ok(blob);
        }
        self.prefetch([id])?;
        held().with_context(|| format!("the file with id {id} is missing from the repository"))
    }

    pub(super) fn is_executable(&self, id: Id) -> bool {
        self.backend.as_ref().is_some_and(|backend| backend.is_executable(id))
    }

    /// A file as an editor would show it. Empty if it is too large.
    pub fn text(&self, id: Id) -> Result<String> {
        Ok(decode(&self.read(id)?.bytes().unwrap_or_default()))
    }

    /// Fetches in one batch what later reads would fetch one by one.
    pub fn prefetch(&self, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        self.fetch(&Vec::from_iter(ids), &mut HashSet::default(), &|id, blob| self.hold(id, blob))
    }

    /// Reads many files and holds only those that `wanted` accepts, or that are too large to tell.
    /// A refusal is remembered under the name of the `sieve`.
    pub fn sift(&self, sieve: &'static str, ids: &[Id], wanted: fn(&[u8]) -> bool) -> Result<HashSet<Id>> {
        let is_wanted = |blob: &Blob| blob.clone().bytes().is_none_or(|bytes| wanted(&bytes));
        let mut sifted = self.held.lock().sifted.remove(sieve).unwrap_or_default();
        self.fetch(ids, &mut sifted, &|id, blob| if is_wanted(&blob) { self.hold(id, blob) } else { Ok(()) })?;
        let mut held = self.held.lock();
        held.sifted.insert(sieve, sifted);
        Ok(ids.iter().filter(|id| held.blobs.get(*id).is_some_and(is_wanted)).copied().collect())
    }

    /// What `find` makes of each of many files, where that is anything. None of them is held for it.
    pub fn scan<T: Send>(&self, ids: &[Id], find: impl Fn(Id, Blob) -> Option<T> + Sync) -> Result<HashMap<Id, T>> {
        let found = Mutex::new(HashMap::default());
        let look = |id: Id, blob: Blob| {
            let result = find(id, blob);
            found.lock().extend(result.map(|result| (id, result)));
            Ok(())
        };
        let held: Vec<(Id, Blob)> =
            ids.iter().filter_map(|id| Some((*id, self.held.lock().blobs.get(id)?.clone()))).collect();
        held.into_par_iter().try_for_each(|(id, blob)| look(id, blob))?;
        self.fetch(ids, &mut HashSet::default(), &look)?;
        Ok(found.into_inner())
    }

    /// Fetches those of `ids` that are neither held nor `done`, in the order given.
    fn fetch(
        &self,
        ids: &[Id],
        done: &mut HashSet<Id>,
        deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync),
    ) -> Result<()> {
        done.reserve(ids.len());
        let held = self.held.lock();
        let missing: Vec<Id> =
            ids.iter().copied().filter(|id| !held.blobs.contains_key(id) && done.insert(*id)).collect();
        drop(held);
        match &self.backend {
            Some(backend) if !missing.is_empty() => backend.fetch(&missing, deliver),
            _ => Ok(()),
        }
    }

    fn hold(&self, id: Id, blob: Blob) -> Result<()> {
        let mut held = self.held.lock();
        held.bytes += blob.clone().bytes().map_or(0, |bytes| bytes.len());
        if held.bytes > MAX_HELD_BYTES {
            bail!(
                "the files to check add up to more than {} MiB; leave some out with `ignore` in the policy",
                MAX_HELD_BYTES >> 20
            );
        }
        held.blobs.insert(id, blob);
        Ok(())
    }
}
