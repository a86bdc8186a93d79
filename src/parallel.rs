//! Work on many files at once.

use anyhow::Result;
use rayon::prelude::*;

/// For fewer items than this, starting threads takes longer than the work.
const MIN_BATCH: usize = 32;

pub fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(&'a T) -> U + Sync + Send) -> Vec<U> {
    if items.len() < 2 * MIN_BATCH {
        return items.iter().map(work).collect();
    }
    items.par_iter().with_min_len(MIN_BATCH).with_max_len(4 * MIN_BATCH).map(work).collect()
}

/// For a few items that may each be much work.
pub fn map_each_if<'a, T: Sync, U: Send>(
    is_much: bool,
    items: &'a [T],
    work: impl Fn(&'a T) -> U + Sync + Send,
) -> Vec<U> {
    if is_much { items.par_iter().map(work).collect() } else { items.iter().map(work).collect() }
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
    let batch = |items: &'a [T]| {
        let tool = tool();
        items.iter().map(|item| work(&tool, item)).collect::<Result<Vec<U>>>()
    };
    if items.len() < 2 * MIN_BATCH {
        return batch(items);
    }
    let batches: Vec<_> = items.par_chunks(MIN_BATCH.max(items.len() / 128)).map(batch).collect();
    let mut all = Vec::with_capacity(items.len());
    for batch in batches {
        all.append(&mut batch?);
    }
    Ok(all)
}

/// Frees what was made of `items` items, on another thread if that would take a while.
pub fn discard(items: usize, value: impl Send + 'static) {
    if items >= 2 * MIN_BATCH {
        rayon::spawn(move || drop(value));
    }
}
