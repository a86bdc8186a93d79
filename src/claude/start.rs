//! How a session is started: its folder, flags and environment, and what is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::flags::{Flags, Word};
use super::settings::Settings;
use super::version::Version;
use crate::base::cause::{Cause, Place};

pub struct Start<'a> {
    /// `None` outside the repository.
    pub dir: Option<&'a str>,
    pub version: Version,
    pub is_unattended: bool,
    pub flags: Flags,
    pub env: BTreeMap<String, Word>,
    /// Where the line of a flag or a variable is.
    pub place_of: &'a dyn Fn(u32) -> Place,
    /// Why the repository's file or folder at a path is not on disk, if it is not.
    pub absence_of: &'a dyn Fn(&str) -> Option<Cause>,
    /// Settings files that were written over, by path.
    pub overwritten: BTreeMap<String, Arc<Settings>>,
    /// What `--settings` gives.
    pub given_settings: Option<Arc<Settings>>,
    /// What `--managed-settings` gives. Of that, Claude Code takes the deny rules and not `env`.
    pub managed_settings: Option<Arc<Settings>>,
    pub user_settings: Vec<Arc<Settings>>,
    /// The folders that `--plugin-dir` names in the repository.
    pub plugin_dirs: Vec<String>,
    /// The folders that `--add-dir` names in the repository.
    pub added_dirs: Vec<String>,
    /// The names that `--agents` defines.
    pub given_agents: Vec<String>,
}

impl<'a> Start<'a> {
    /// A person who types `claude` in a folder.
    pub fn in_folder(dir: &'a str, version: Version) -> Self {
        Self {
            dir: Some(dir),
            version,
            is_unattended: false,
            flags: Flags::default(),
            env: BTreeMap::new(),
            place_of: &|line| Place::new("", line),
            absence_of: &|_| None,
            overwritten: BTreeMap::new(),
            given_settings: None,
            managed_settings: None,
            user_settings: Vec::new(),
            plugin_dirs: Vec::new(),
            added_dirs: Vec::new(),
            given_agents: Vec::new(),
        }
    }

    /// The added folders whose `agents` or `skills` are loaded. Bare mode keeps their skills.
    pub fn added_for(&self, what: &str) -> Vec<String> {
        let is_kept = what == "skills" && self.flags.bare.is_some() && self.flags.skills_off.is_none();
        if is_kept || self.without(what).is_none() { self.added_dirs.clone() } else { Vec::new() }
    }

    /// Why the project's `agents` or `skills` are not loaded, if they are not.
    pub fn without(&self, what: &str) -> Option<Cause> {
        let Self { flags, place_of, .. } = self;
        let by_flag =
            |line: u32, flag: &str| Cause::new(place_of(line), format!("{flag} leaves out the project's {what}."));
        if let Some(line) = flags.bare {
            return Some(by_flag(line, "Bare mode"));
        }
        if let Some(line) = flags.safe_mode {
            return Some(by_flag(line, "Safe mode"));
        }
        if what == "skills"
            && let Some(line) = flags.skills_off
        {
            return Some(by_flag(line, "`--disable-slash-commands`"));
        }
        let sources = flags.setting_sources.as_ref().filter(|sources| sources.is_known() && !flags.loads("project"))?;
        Some(by_flag(sources.line, "A list of setting sources without `project`"))
    }
}
