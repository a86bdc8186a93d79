//! Bounds a list of paths. A few trees that repeat each other can name millions of them.

use anyhow::{Result, ensure};

const MAX_BYTES_OF_ALL_PATHS: usize = 32 << 20;

pub struct Allowance {
    max_paths: usize,
    /// What the paths are, to follow a number.
    what: &'static str,
    paths: usize,
    bytes: usize,
}

impl Allowance {
    pub fn new(max_paths: usize, what: &'static str) -> Self {
        Self { max_paths, what, paths: 0, bytes: 0 }
    }

    pub fn spend(&mut self, path: &str) -> Result<()> {
        self.paths += 1;
        self.bytes += path.len();
        let Self { max_paths, what, .. } = self;
        ensure!(self.paths <= *max_paths, "there are more than {max_paths} {what}, which is past the limit");
        ensure!(
            self.bytes <= MAX_BYTES_OF_ALL_PATHS,
            "the paths of the {what} add up to more than {} MiB, which is past the limit",
            MAX_BYTES_OF_ALL_PATHS >> 20
        );
        Ok(())
    }
}
