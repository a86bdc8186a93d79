//! `check` and `audit` of what is on this machine.

use std::path::Path;

use anyhow::Result;

use super::args::Assumptions;
use crate::check::{self, Options};
use crate::claude::layout::ALWAYS_READ;
use crate::github::central::Policies;
use crate::report::Report;
use crate::source::git::Repository;
use crate::source::merge::Merge;
use crate::source::{Snapshot, folder};

pub fn with_options<T>(assumptions: &Assumptions, run: impl FnOnce(&Options) -> Result<T>) -> Result<T> {
    let (imposed, policies) = (assumptions.imposed()?, Policies::default());
    run(&Options { version: assumptions.claude_code, imposed: imposed.as_ref(), ..Options::new(&policies) })
}

pub fn check(base: Option<&str>, head: Option<&str>, assumptions: &Assumptions) -> Result<Report> {
    let mut repository = Repository::discover(&std::env::current_dir()?)?;
    // Before the first commit, all of the working tree is new.
    if base.is_none() && head.is_none() && repository.commit("HEAD").is_err() {
        let tree = repository.working_tree()?;
        return with_options(assumptions, |options| check::check(&Merge::direct(tree.emptied(), tree), options));
    }
    let base = repository.commit(base.map_or_else(|| repository.default_branch(), Ok)?)?;
    let tip = repository.commit(head.unwrap_or("HEAD"))?;
    let head =
        if head.is_some() || repository.is_bare() { repository.snapshot(tip)? } else { repository.working_tree()? };
    let ancestor = repository
        .merge_base(base, tip)?
        .map_or_else(|| Ok(head.emptied()), |ancestor| repository.snapshot(ancestor))?;
    let merge = Merge::three_way(ancestor, repository.snapshot(base)?, head)?;
    with_options(assumptions, |options| check::check(&merge, options))
}

/// A folder on disk, seen from its root.
pub struct Opened {
    pub root: std::path::PathBuf,
    pub focus: String,
    pub snapshot: Snapshot,
}

pub fn open(dir: &Path) -> Result<Opened> {
    let (root, focus) = folder::locate(dir)?;
    Ok(Opened { snapshot: folder::snapshot(&root, &focus, &ALWAYS_READ)?, root, focus })
}

pub fn audit(dir: &Path, assumptions: &Assumptions) -> Result<Report> {
    let opened = open(dir)?;
    with_options(assumptions, |options| check::audit(&opened.snapshot, &opened.focus, options))
}
