//! What a change can affect, so that a check reads no more than it must.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::claude::layout::{Layout, is_claude_path};
use crate::claude::settings::State;
use crate::launch;
use crate::map::{Loader, Project};
use crate::policy;
use crate::source::merge::Merge;
use crate::source::{Changed, Entry, Snapshot, path, renames};

/// Up to this many changed files are fetched along with the policy.
const FIRST_BATCH: usize = 90;

pub struct Reach<'a> {
    merge: &'a Merge,
    changes: &'a [Changed],
    /// The changed paths that matter.
    watched: HashSet<&'a str>,
    /// A changed JSON file may be what some launch passes to `--settings`.
    changes_loose_settings: bool,
    pub touches_settings_or_agents: bool,
}

fn is_json(path: &str) -> bool {
    path.ends_with(".json") && !path.ends_with("lock.json")
}

/// Fetches in one batch what every check reads first.
pub fn prefetch(base: &Snapshot, changes: &[Changed]) -> Result<()> {
    let is_read = |change: &&Changed| {
        is_json(&change.path)
            || change.path == policy::PATH
            || change
                .sides()
                .any(|entry| launch::kind(path::parent(&change.path), path::name(&change.path), entry).is_some())
    };
    let changed = changes.iter().filter(is_read).flat_map(Changed::sides).take(FIRST_BATCH);
    let standing = [policy::PATH, "CLAUDE.md", "AGENTS.md", crate::claude::SETTINGS_PATH]
        .into_iter()
        .filter_map(|path| base.entry(path));
    base.store.prefetch(standing.chain(changed).filter_map(Entry::file_id))
}

impl<'a> Reach<'a> {
    pub fn of(merge: &'a Merge, changes: &'a [Changed], layouts: [&Layout; 2], loader: &Loader) -> Result<Self> {
        let read: HashSet<&str> = layouts.into_iter().flat_map(Layout::watched).collect();
        let policy_files: Vec<_> =
            [&merge.base, &merge.merged].map(|side| side.resolve(policy::PATH)).into_iter().collect::<Result<_>>()?;
        let is_policy = |path: &str| {
            path == policy::PATH
                || policy_files
                    .iter()
                    .any(|found| matches!(found, crate::source::Found::File { path: real, .. } if real == path))
        };
        let is_link = |change: &Changed| change.sides().any(|entry| matches!(entry, Entry::Symlink(_)));
        let mut watched: HashSet<&str> = changes
            .iter()
            .filter(|change| read.contains(&*change.path) || is_policy(&change.path))
            .map(|change| &*change.path)
            .collect();
        // A link matters if what the two sides lead to differs, wherever it stands on the way.
        let reached = |layout: &Layout| layout.files().map(|file| (file.path.clone(), file.id())).collect::<Vec<_>>();
        if changes.iter().any(is_link) && reached(layouts[0]) != reached(layouts[1]) {
            watched.extend(changes.iter().filter(|change| is_link(change)).map(|change| &*change.path));
        }
        let folders = layouts.into_iter().flat_map(|layout| layout.folders.values());
        let files = folders.flat_map(|folder| {
            folder.settings.iter().chain(&folder.local_settings).chain(folder.own.agents.iter().map(|(_, file)| file))
        });
        let settings_and_agents: HashSet<&str> =
            files.flat_map(|file| path::ancestors(&file.path).chain([file.real_path()])).collect();
        let touches_settings_or_agents =
            watched.iter().any(|path| path.contains(".claude/agents/") || settings_and_agents.contains(path));

        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        let mut relevant = loader.relevant_scripts(&merge.base, &paths)?;
        relevant.extend(loader.relevant_scripts(&merge.merged, &paths)?);
        let relevant: HashSet<&str> = relevant.into_iter().map(|(path, ..)| path).collect();
        watched.extend(changes.iter().map(|change| &*change.path).filter(|path| relevant.contains(path)));

        let loose = changes.iter().filter(|change| is_json(&change.path) && !read.contains(&*change.path));
        let loose: Vec<_> = loose.flat_map(Changed::sides).filter_map(Entry::file_id).collect();
        let changes_loose_settings = !merge.base.store.sift("settings", &loose, speaks_of_forks)?.is_empty();
        Ok(Self { merge, changes, watched, changes_loose_settings, touches_settings_or_agents })
    }

    pub fn is_watched(&self) -> bool {
        !self.watched.is_empty() || self.changes_loose_settings
    }

    pub fn watched(&self) -> Vec<String> {
        let is_watched =
            |path: &&String| self.watched.contains(path.as_str()) || (self.changes_loose_settings && is_json(path));
        self.changes.iter().map(|change| &change.path).filter(is_watched).cloned().collect()
    }

    pub fn watches(&self, path: &str) -> bool {
        self.watched.contains(path) || is_claude_path(path)
    }

    /// The scripts to read: those that changed, or all of them if settings or agent names did.
    pub fn scripts(&self, base: &Project, head: &Project, loader: &Loader) -> Result<Vec<String>> {
        let head_names: HashSet<&str> =
            head.configuration.all_agents().map(|(_, agent)| &*agent.definition.name).collect();
        let loses_reviewer = base.configuration.all_agents().any(|(_, agent)| {
            !head_names.contains(&*agent.definition.name) && base.role(&agent.definition).is_reviewer
        });
        let mut paths: BTreeSet<String> = self.watched.iter().map(|&path| path.to_owned()).collect();
        if self.changes_loose_settings || loses_reviewer || what_launches_load(base) != what_launches_load(head) {
            paths.extend(loader.scripts_below(&self.merge.merged, "")?);
        } else if paths.iter().any(|path| path.starts_with(".github/workflows/")) {
            // Another workflow may take over from the one that changed.
            paths.extend(loader.scripts_below(&self.merge.merged, ".github/workflows")?);
        }
        Ok(paths.into_iter().collect())
    }

    pub fn renames(&self) -> Result<HashMap<String, String>> {
        let watched: Vec<Changed> =
            self.changes.iter().filter(|change| self.watched.contains(&*change.path)).cloned().collect();
        renames::find(&watched, &self.merge.base.store, |_| true)
    }
}

fn speaks_of_forks(bytes: &[u8]) -> bool {
    let has = |needle: &[u8]| memchr::memmem::find(bytes, needle).is_some();
    has(b"FORK_SUBAGENT") || (has(b"\"deny\"") && (has(b"\"Agent") || has(b"\"Task")))
}

/// The part of all settings that can decide a launch's posture.
fn what_launches_load(project: &Project) -> Vec<String> {
    let layers = project.scopes.iter().flat_map(|scope| scope.settings.iter().map(move |layer| (&scope.dir, layer)));
    let decisive = layers.flat_map(|(dir, layer)| {
        let variables = [crate::claude::FORK_VARIABLE, crate::claude::FOREGROUND_VARIABLE]
            .into_iter()
            .filter_map(|name| Some(format!("{name}={}", layer.env.get(name)?.value)));
        let rules =
            layer.deny.iter().chain(&layer.asks_first).filter(|rule| rule.denies_forks()).map(|rule| rule.text.clone());
        let flags = [
            (layer.guard.is_some(), "guard"),
            (layer.hooks_disabled.as_ref().is_some_and(|disabled| disabled.value), "no hooks"),
            (matches!(layer.state, State::Unseen(_)), "unseen"),
        ];
        variables
            .chain(rules)
            .chain(flags.into_iter().filter(|(set, _)| *set).map(|(_, name)| name.to_owned()))
            .map(move |what| format!("{dir}\0{}\0{what}", layer.path))
    });
    decisive.collect()
}
