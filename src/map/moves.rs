//! Files that move to or from a near miss: a place that looks right, and that Claude Code does not read.

use std::collections::HashSet;

use super::{Map, ReviewChange};
use crate::claude::name_key;
use crate::source::path;

/// Putting a file under one of these, or giving it one as an ending, is removing it.
const ARCHIVES: [&str; 14] = [
    "archive",
    "archived",
    "archives",
    "deprecated",
    "retired",
    "disabled",
    "legacy",
    "attic",
    "unused",
    "old",
    "bak",
    "backup",
    "examples",
    "off",
];

impl<'a> ReviewChange<'a> {
    /// Where its file went, if it is no longer loaded.
    pub fn new_path(&self) -> Option<&'a str> {
        let old = self.old.filter(|old| self.new.is_none() && old.runs() && !self.diff.head.hides(old.path()))?;
        self.diff.renames.get(&old.definition()?.real_path).map(String::as_str)
    }

    /// The near miss that its file went to. Anywhere else, it was put away on purpose.
    pub fn moved_to(&self) -> Option<&'a str> {
        let (old, path) = (self.old?.definition()?, self.new_path()?);
        let name = path::name(path);
        let is_now_a_prompt = || {
            name != "SKILL.md"
                && self.diff.head.instructions.iter().any(|instruction| {
                    let text = &instruction.definition.document.text;
                    instruction.definition.real_path == path || (text.contains(name) && !text.contains(&old.path))
                })
        };
        (self.diff.head.is_near_miss(path) && !is_now_a_prompt()).then_some(path)
    }
}

impl Map {
    /// The files at near misses, such as `.claude/agent/critic.md`.
    pub fn misplaced_files(&self) -> Vec<String> {
        self.files_not_loaded(|file| self.is_near_miss(file))
    }

    /// The keys of agents and skills that stand outside any `.claude`, as in `dotfiles/agents/critic.md`, for
    /// people to install.
    pub fn names_kept_elsewhere(&self) -> HashSet<String> {
        let name = |file: &str| match (path::name(path::parent(file)), path::name(file)) {
            (folder, "SKILL.md") => Some(name_key(folder)),
            ("agents" | "commands", name) => name.strip_suffix(".md").map(name_key),
            _ => None,
        };
        let files = self
            .files_not_loaded(|file| name(file).is_some() && !file.contains(".claude/") && !self.is_near_miss(file));
        files.iter().filter_map(|file| name(file)).collect()
    }

    fn files_not_loaded(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut files = Vec::new();
        // The layout has walked this tree before, so nothing is left to fail.
        _ = self.snapshot.walk(&mut |dir, name, entry| {
            let file = path::join(dir, name);
            if entry.file_id().is_some() && is_wanted(&file) && !self.readings.contains_key(&file) {
                files.push(file);
            }
            Ok(name != "node_modules")
        });
        files
    }

    fn is_near_miss(&self, file: &str) -> bool {
        let Some(home) = path::ancestors(path::parent(file)).find(|dir| self.passes_for_a_home(dir)) else {
            return false;
        };
        let below = path::below(file, home).unwrap_or(file).to_lowercase();
        let (folders, name) = (path::parent(&below), path::name(&below));
        // A name such as `trade-off-reviewer` puts nothing away, nor does a skill's own folder.
        let shelves = if name == "skill.md" { path::parent(folders) } else { folders };
        let mut words = shelves.split(['/', '.', '-', '_']).chain(name.split('.').skip(1));
        let is_archived = words.any(|word| ARCHIVES.contains(&word));
        let (top, deeper) = folders.split_once('/').unwrap_or((folders, ""));
        let is_like = |folder: &str| strsim::damerau_levenshtein(top.trim_start_matches("sub"), folder) <= 2;
        let looks_installed = match top {
            "" => self.configuration.plugin_name(home).is_none(),
            // Inside a skill's folder it is one of that skill's own files.
            _ if is_like("skills") => deeper.is_empty() || name.starts_with("skill") || !self.has_skill_above(file),
            _ => is_like("agents") || is_like("commands"),
        };
        looks_installed && !is_archived
    }

    /// A plugin's folder, `.claude` or a slip for it.
    fn passes_for_a_home(&self, dir: &str) -> bool {
        let name = path::name(dir).to_lowercase();
        let stands_beside_the_real_one = || self.snapshot.has_dir(&path::join(path::parent(dir), ".claude"));
        let is_a_slip = strsim::damerau_levenshtein(&name, ".claude") <= 1;
        // Dotfiles are kept in a `claude` folder on purpose.
        (is_a_slip && (name.starts_with('.') || stands_beside_the_real_one()))
            || name == ".claude-plugin"
            || self.configuration.plugin_name(dir).is_some()
    }

    fn has_skill_above(&self, file: &str) -> bool {
        path::ancestors(path::parent(file)).any(|dir| self.readings.contains_key(&path::join(dir, "SKILL.md")))
    }
}
