//! Reading a repository through the API, for `rollout` and `fleet`.

use anyhow::Result;

use crate::base::cause::Place;
use crate::base::wording::code;
use crate::claude::layout::is_claude_path;
use crate::policy;
use crate::report::page::Page;
use crate::report::{LaunchEntry, Report};
use crate::source::{Entry, Snapshot, path};

/// Fetches in one request the workflows and what an audit is likely to read. Says whether any is Claude Code's.
pub fn prefetch(snapshot: &Snapshot) -> Result<bool> {
    let (mut configuration, mut workflows) = (Vec::new(), Vec::new());
    snapshot.walk(&mut |dir, name, entry| {
        let path = path::join(dir, name);
        let is_read =
            name.ends_with(".json") || (name.ends_with(".md") && (name == "SKILL.md" || !dir.contains("/skills/")));
        match *entry {
            Entry::File { id, .. } if dir == ".github/workflows" || path == policy::PATH => workflows.push(id),
            Entry::File { id, .. } if is_read && is_claude_path(&path) => configuration.push(id),
            Entry::Symlink(id) if is_claude_path(&path) => configuration.push(id),
            _ => {}
        }
        Ok(name != "node_modules")
    })?;
    snapshot.store.prefetch(configuration.iter().chain(&workflows).copied())?;
    Ok(!configuration.is_empty())
}

/// A repository may use Claude Code in its workflows or scripts alone.
pub fn starts_claude_code(audit: &Report) -> bool {
    !audit.launches.is_empty() || !audit.reviews.is_empty()
}

pub fn list_launches<'a>(page: &mut Page, repositories: impl Iterator<Item = (&'a str, &'a [LaunchEntry])>) {
    let row = |repository: &str, launch: &LaunchEntry| {
        [
            code(repository),
            Place::new(&launch.path, launch.line).quoted(),
            launch.forks.to_owned(),
            launch.reason.clone(),
        ]
    };
    let rows = repositories.flat_map(|(name, launches)| launches.iter().map(move |launch| row(name, launch)));
    page.table(["Repository", "Launch", "Forks", "Why"], &rows.collect::<Vec<_>>());
}
