//! Files that Claude Code reads, and that are not the repository's to edit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::files::text_at;
use crate::launch::kinds::is_vendored;
use crate::source::excludes::Excludes;
use crate::source::{Snapshot, path};

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The root of a folder on disk.
    Folder(&'a Path),
    Commit(&'a Snapshot),
}

/// Where edits are made.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub target: Target<'a>,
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
        let git = match self.target {
            Target::Commit(commit) => return ignored_in(commit, paths),
            Target::Folder(root) => (!paths.is_empty()).then(|| gix::open(root).ok()).flatten(),
        };
        let Some(git) = git else { return Ok(Vec::new()) };
        let index = git.index_or_empty()?;
        let mut excludes = Excludes::of(&git, &index)?;
        let is_apart = !self.focus.is_empty() && excludes.leaves_out(Path::new(self.focus), true)?;
        let mut ignored = Vec::new();
        for &path in paths.iter().filter(|path| !is_apart || path::below(path, self.focus).is_none()) {
            if excludes.leaves_out(Path::new(path), false)? {
                ignored.push(path);
            }
        }
        Ok(ignored)
    }
}

/// If such a file were committed, a pull would replace each person's own copy without a word.
fn ignored_in<'p>(commit: &Snapshot, paths: &[&'p str]) -> Result<Vec<&'p str>> {
    let mut ignored = Vec::new();
    for &file in paths.iter().filter(|file| commit.entry(file).is_none()) {
        let (mut patterns, downwards) = (gix::ignore::Search::default(), Vec::from_iter(path::ancestors(file)));
        for pair in downwards.windows(2).rev() {
            let list = path::join(pair[1], ".gitignore");
            patterns.add_patterns_buffer(
                text_at(commit, &list)?.as_bytes(),
                &list,
                Some(Path::new("")),
                Default::default(),
            )?;
            let found =
                patterns.pattern_matching_relative_path(pair[0].into(), Some(pair[0] != file), Default::default());
            if found.is_some_and(|found| !found.pattern.is_negative()) {
                ignored.push(file);
                break;
            }
        }
    }
    Ok(ignored)
}
