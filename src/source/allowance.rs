//! Bounds a list of paths. A few trees that repeat each other can name millions of them.

use anyhow::{Context, Result};

/// What a listed path costs beyond its own bytes.
const OVERHEAD_BYTES: usize = 100;

pub struct Allowance {
    bytes_left: usize,
    paths: usize,
    what: &'static str,
}

impl Allowance {
    /// For this many paths of up to 100 bytes, or fewer longer ones. `what` they are follows the number.
    pub fn new(paths: usize, what: &'static str) -> Self {
        Self { bytes_left: paths * 2 * OVERHEAD_BYTES, paths, what }
    }

    pub fn spend(&mut self, path: &str) -> Result<()> {
        let left = self.bytes_left.checked_sub(OVERHEAD_BYTES + path.len().max(OVERHEAD_BYTES));
        self.bytes_left = left.with_context(|| {
            format!(
                "there are more than {} {}, or their paths are very long, which is past the limit",
                self.paths, self.what
            )
        })?;
        Ok(())
    }
}
