//! Files that Claude Code reads, and that are not the repository's to edit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use crate::launch::kinds::is_vendored;
use crate::source::path;

/// Where edits are made.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The folder on disk. `None` for a commit on GitHub.
    pub root: Option<&'a Path>,
    /// The folder that was asked for, below the root.
    pub focus: &'a str,
}

impl Site<'_> {
    /// Those of `paths` that must be left alone, each with the reason.
    pub fn off_limits<'p>(&self, paths: &[&'p str]) -> Result<BTreeMap<&'p str, &'static str>> {
        let is_a_copy = |path: &&str| {
            let below = path::below(path, self.focus).unwrap_or(path);
            path::parent(below)
                .split('/')
                .any(|name| is_vendored(name) || matches!(name, "third_party" | "third-party"))
        };
        let copies = paths.iter().copied().filter(is_a_copy).map(|path| (path, "it is a copy of another project"));
        // Such a file is one person's, may hold a key, and has no history from which to undo an edit.
        let ignored = self.ignored_by_git(paths)?.into_iter().map(|path| (path, "git ignores it"));
        Ok(ignored.chain(copies).collect())
    }

    /// The files need not exist. A folder that git ignores, and that was asked for by name, is a project of its own.
    pub fn ignored_by_git<'p>(&self, paths: &[&'p str]) -> Result<Vec<&'p str>> {
        let git = self.root.filter(|_| !paths.is_empty()).and_then(|root| gix::open(root).ok());
        let Some(git) = git else { return Ok(Vec::new()) };
        let index = git.index_or_empty()?;
        let mut excludes = git.excludes(&index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
        let is_apart = !self.focus.is_empty() && excludes.at_path(self.focus, Some(Mode::DIR))?.is_excluded();
        let mut ignored = Vec::new();
        for &path in paths.iter().filter(|path| !is_apart || path::below(path, self.focus).is_none()) {
            if index.entry_by_path(path.into()).is_none() && excludes.at_path(path, None)?.is_excluded() {
                ignored.push(path);
            }
        }
        Ok(ignored)
    }
}
