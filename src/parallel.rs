//! Work on many files at once.

use rayon::prelude::*;

/// For fewer items than this, starting threads takes longer than the work.
const MIN_BATCH: usize = 32;

pub fn map<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(&'a T) -> U + Sync + Send) -> Vec<U> {
    if items.len() < 2 * MIN_BATCH {
        return items.iter().map(work).collect();
    }
    items.par_iter().with_min_len(MIN_BATCH).with_max_len(4 * MIN_BATCH).map(work).collect()
}

/// Frees what was made of `items` items, on another thread if that would take a while.
pub fn discard(items: usize, value: impl Send + 'static) {
    if items >= 2 * MIN_BATCH {
        rayon::spawn(move || drop(value));
    }
}
