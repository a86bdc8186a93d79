//! Work on many files at once.

use std::sync::LazyLock;

use anyhow::Result;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// For fewer items than this, starting threads takes longer than the work.
const MIN_BATCH: usize = 32;
/// Each thread takes memory, and more than these gain little.
const MAX_THREADS: usize = 8;

/// `None` where no thread can be started.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build().ok()
});

fn are_many(items: usize) -> bool {
    items >= 2 * MIN_BATCH
}

fn pool_if(is_worth_it: bool) -> Option<&'static ThreadPool> {
    is_worth_it.then(|| POOL.as_ref())?
}

pub fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(&'a T) -> U + Sync + Send) -> Vec<U> {
    match pool_if(are_many(items.len())) {
        Some(pool) => {
            pool.install(|| items.par_iter().with_min_len(MIN_BATCH).with_max_len(4 * MIN_BATCH).map(work).collect())
        }
        None => items.iter().map(work).collect(),
    }
}

/// For a few items that may each be much work.
pub fn map_each_if<'a, T: Sync, U: Send>(
    is_much: bool,
    items: &'a [T],
    work: impl Fn(&'a T) -> U + Sync + Send,
) -> Vec<U> {
    match pool_if(is_much) {
        Some(pool) => pool.install(|| items.par_iter().map(work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// Gives the first error in the order of `items`.
pub fn try_map<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<U> + Sync + Send,
) -> Result<Vec<U>> {
    try_map_with(items, || (), |(), item| work(item))
}

/// As [`try_map`], with a `tool` for each batch of items.
pub fn try_map_with<'a, T: Sync, Tool, U: Send>(
    items: &'a [T],
    tool: impl Fn() -> Tool + Sync + Send,
    work: impl Fn(&Tool, &'a T) -> Result<U> + Sync + Send,
) -> Result<Vec<U>> {
    let batches = Vec::from_iter(items.chunks(MIN_BATCH.max(items.len() / 128)));
    let batches = map_each_if(are_many(items.len()), &batches, |&items| {
        let tool = tool();
        items.iter().map(|item| work(&tool, item)).collect::<Result<Vec<U>>>()
    });
    let mut all = Vec::with_capacity(items.len());
    for batch in batches {
        all.append(&mut batch?);
    }
    Ok(all)
}

/// Frees what was made of `items` items, on another thread if that would take a while.
pub fn discard(items: usize, value: impl Send + 'static) {
    if let Some(pool) = pool_if(are_many(items)) {
        pool.spawn(move || drop(value));
    }
}
