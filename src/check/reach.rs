//! What a change can affect, worked out from what the two maps read.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::claude::layout::{Layout, is_claude_path};
use crate::launch::kinds::Kind;
use crate::map::Inventory;
use crate::policy;
use crate::source::merge::Merge;
use crate::source::{Changed, Entry, Found, Snapshot, path, renames};

/// Up to this many changed files are fetched along with the policy.
const FIRST_BATCH: usize = 90;

pub struct Reach<'a> {
    merge: &'a Merge,
    changes: &'a [Changed],
    /// The changed paths that matter.
    watched: HashSet<&'a str>,
    pub touches_settings_or_agents: bool,
}

fn script_kind(change: &Changed) -> Option<Kind> {
    change.sides().find_map(|entry| Kind::of(path::parent(&change.path), path::name(&change.path), entry))
}

/// Fetches in one batch what every check reads first.
pub fn prefetch(base: &Snapshot, changes: &[Changed]) -> Result<()> {
    let is_read = |change: &&Changed| {
        change.path.ends_with(".json") || change.path == policy::PATH || script_kind(change).is_some()
    };
    let changed = changes.iter().filter(is_read).flat_map(Changed::sides).take(FIRST_BATCH);
    let standing = [policy::PATH, "CLAUDE.md", "AGENTS.md", crate::claude::SETTINGS_PATH]
        .into_iter()
        .filter_map(|path| base.entry(path));
    base.store.prefetch(standing.chain(changed).filter_map(Entry::file_id))
}

impl<'a> Reach<'a> {
    pub fn of(merge: &'a Merge, changes: &'a [Changed], layouts: [&Layout; 2]) -> Result<Self> {
        let policy_files = [merge.base.resolve(policy::PATH)?, merge.merged.resolve(policy::PATH)?];
        let real_policies = policy_files
            .iter()
            .filter_map(|found| if let Found::File { path, .. } = found { Some(&**path) } else { None });
        let read: HashSet<&str> =
            layouts.into_iter().flat_map(Layout::watched).chain(real_policies).chain([policy::PATH]).collect();
        let mut watched: HashSet<&str> =
            changes.iter().map(|change| &*change.path).filter(|path| read.contains(path)).collect();
        // A link matters if what the two sides lead to differs, wherever it stands on the way.
        let links: Vec<&str> = changes
            .iter()
            .filter(|change| change.sides().any(|entry| matches!(entry, Entry::Symlink(_))))
            .map(|change| &*change.path)
            .collect();
        let reached = |layout: &Layout| layout.files().map(|file| (file.path.clone(), file.id())).collect::<Vec<_>>();
        if !links.is_empty() && reached(layouts[0]) != reached(layouts[1]) {
            watched.extend(links);
        }
        let folders = layouts.into_iter().flat_map(|layout| layout.folders.values());
        let files = folders.flat_map(|folder| {
            folder.settings.iter().chain(&folder.local_settings).chain(folder.own.agents.iter().map(|(_, file)| file))
        });
        let settings_and_agents: HashSet<&str> =
            files.flat_map(|file| path::ancestors(&file.path).chain([file.real_path()])).collect();
        let touches_settings_or_agents =
            watched.iter().any(|path| path.contains(".claude/agents/") || settings_and_agents.contains(path));
        Ok(Self { merge, changes, watched, touches_settings_or_agents })
    }

    pub fn changed_paths(&self) -> HashSet<&'a str> {
        self.changes.iter().map(|change| &*change.path).collect()
    }

    /// Takes in what the scripts and hooks of the two sides turned out to read.
    pub fn add_reads(&mut self, sides: [&Inventory; 2]) {
        let is_read = |path: &&str| sides.iter().any(|side| side.reads.contains(*path));
        self.watched.extend(self.changed_paths().into_iter().filter(is_read));
    }

    pub fn is_watched(&self) -> bool {
        !self.watched.is_empty()
    }

    /// An agent's or a skill's hook may run any script, and a plugin's skill may attach any page of the plugin.
    pub fn may_need_definitions(&self) -> bool {
        let is_in_a_plugin = |file: &str| {
            path::ancestors(file).any(|dir| self.merge.merged.entry(&path::join(dir, ".claude-plugin")).is_some())
        };
        let may_be_used = |change: &Changed| {
            is_claude_path(&change.path)
                || script_kind(change) == Some(Kind::Shell)
                || (change.path.ends_with(".md") && is_in_a_plugin(&change.path))
        };
        self.is_watched() || self.changes.iter().any(may_be_used)
    }

    pub fn watched(&self) -> Vec<String> {
        self.changes.iter().map(|change| change.path.clone()).filter(|path| self.watched.contains(&**path)).collect()
    }

    pub fn watches(&self, path: &str) -> bool {
        self.watched.contains(path) || is_claude_path(path)
    }

    /// Whether a launch in a Python or JavaScript file that nothing led to could be affected: the
    /// sessions differ, or a file that nothing read has changed and looks like settings or sets their variables.
    pub fn may_affect_any_program(&self, base: &Inventory, head: &Inventory) -> Result<bool> {
        if !base.offers().is_subset(&head.offers()) || base.settings_in_force() != head.settings_in_force() {
            return Ok(true);
        }
        let unread = |is_wanted: fn(&Changed) -> bool| {
            let changes =
                self.changes.iter().filter(|change| is_wanted(change) && !self.watched.contains(&*change.path));
            Vec::from_iter(changes.flat_map(Changed::sides).filter_map(Entry::file_id))
        };
        let is_sourced = |change: &Changed| {
            script_kind(change) == Some(Kind::Shell) || path::name(&change.path).split('.').any(|part| part == "env")
        };
        let store = &self.merge.base.store;
        let settings = store.sift(
            "settings",
            &unread(|change| change.path.ends_with(".json")),
            crate::claude::settings::may_be_settings,
        )?;
        let sourced = store.sift("sourced", &unread(is_sourced), crate::launch::starts::may_be_used_by_a_program)?;
        Ok(settings.into_iter().chain(sourced).any(|id| store.read(id).is_ok_and(|blob| blob.bytes().is_some())))
    }

    /// A file that matters may also move to a place that does not.
    pub fn renames(&self) -> Result<HashMap<String, String>> {
        let is_watched = |change: &&Changed| self.watched.contains(&*change.path);
        let deleted = || self.changes.iter().filter(is_watched).filter(|change| change.new.is_none());
        let ids: HashSet<_> = deleted().filter_map(|change| change.old.as_ref()?.file_id()).collect();
        let stems: HashSet<String> = deleted().map(|change| path::stem(&change.path).to_lowercase()).collect();
        let may_be_its_copy = |change: &&Changed| {
            change.old.is_none()
                && (stems.contains(&path::stem(&change.path).to_lowercase())
                    || change.new.as_ref().and_then(Entry::file_id).is_some_and(|id| ids.contains(&id)))
        };
        let candidates: Vec<Changed> =
            self.changes.iter().filter(|change| is_watched(change) || may_be_its_copy(change)).cloned().collect();
        renames::find(&candidates, &self.merge.base.store, |_| true)
    }
}
