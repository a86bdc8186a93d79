//! Which files of a snapshot Claude Code would look at. Only links, manifests and imports are read.

mod finder;
mod plugins;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::base::cause::{Cause, Place};
use crate::source::syntax::Node;
use crate::source::{Found, Id, path};

/// Names that Claude Code reads even where git ignores them.
pub const ALWAYS_READ: [&str; 3] = [".claude", ".claude-plugin", "CLAUDE.local.md"];
const MEMORY_FILES: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];

/// A path that Claude Code would open, and what is there. Never a folder.
#[derive(Clone)]
pub struct Located {
    pub path: String,
    pub found: Found,
}

impl Located {
    pub fn id(&self) -> Option<Id> {
        match self.found {
            Found::File { id, .. } => Some(id),
            _ => None,
        }
    }

    pub fn real_path(&self) -> &str {
        match &self.found {
            Found::File { path, .. } | Found::Unseen { path, .. } => path,
            _ => &self.path,
        }
    }
}

/// Agents, skills and commands, each with the name that its place gives it.
#[derive(Default)]
pub struct Components {
    pub agents: Vec<(String, Located)>,
    pub skills: Vec<(String, Located)>,
    pub commands: Vec<(String, Located)>,
    pub workflows: Vec<Located>,
    /// The other Markdown files in each skill's folder, by the skill's path.
    pub side_files: HashMap<String, Arc<[Located]>>,
}

/// What one folder contributes: its `.claude`, and the plugin that it may be.
#[derive(Default)]
pub struct Folder {
    pub settings: Option<Located>,
    pub local_settings: Option<Located>,
    pub misplaced_settings: Vec<Located>,
    pub own: Components,
    pub plugin: Option<Plugin>,
}

pub struct Plugin {
    pub name: String,
    pub components: Components,
    /// What keeps its manifest, and so all of it, from loading.
    pub fault: Option<Cause>,
    /// The file that declares its hooks.
    pub hooks: Option<Located>,
}

#[derive(Clone)]
pub struct Marketplace {
    pub name: String,
    pub dir: String,
    pub offers: Vec<Offer>,
}

/// A marketplace's entry for a plugin in the repository.
#[derive(Clone)]
pub struct Offer {
    pub name: String,
    pub dir: String,
    pub entry: Node,
    pub place: Place,
}

/// A file of standing instructions, and the folder that they apply to.
pub struct Memory {
    pub dir: String,
    pub file: Located,
}

#[derive(Default)]
pub struct Layout {
    pub folders: BTreeMap<String, Folder>,
    pub memories: Vec<Memory>,
    pub marketplaces: Vec<Marketplace>,
    /// Folders of agents or skills that are out of sight.
    pub unseen_dirs: Vec<(String, Located)>,
    /// Real paths that were consulted without being listed above.
    consulted: BTreeSet<String>,
}

/// Whether a path is one of Claude Code's by its name alone.
pub fn is_claude_path(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, ".claude" | ".claude-plugin")) || MEMORY_FILES.contains(&path::name(path))
}

impl Layout {
    pub fn files(&self) -> impl Iterator<Item = &Located> {
        let settings = self
            .folders
            .values()
            .flat_map(|folder| folder.settings.iter().chain(&folder.local_settings).chain(&folder.misplaced_settings));
        let hooks = self.folders.values().filter_map(|folder| folder.plugin.as_ref()?.hooks.as_ref());
        settings.chain(hooks).chain(self.documents()).chain(self.workflows())
    }

    fn components(&self) -> impl Iterator<Item = &Components> {
        self.folders.values().flat_map(|folder| {
            std::iter::once(&folder.own).chain(folder.plugin.as_ref().map(|plugin| &plugin.components))
        })
    }

    /// The Markdown files that Claude Code loads itself.
    pub fn documents(&self) -> impl Iterator<Item = &Located> {
        let named = self.components().flat_map(|parts| parts.agents.iter().chain(&parts.skills).chain(&parts.commands));
        named.map(|(_, file)| file).chain(self.memories.iter().map(|memory| &memory.file))
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Located> {
        self.components().flat_map(|parts| &parts.workflows)
    }

    /// Every real path whose contents matter.
    pub fn watched(&self) -> impl Iterator<Item = &str> {
        self.files()
            .chain(self.components().flat_map(|parts| parts.side_files.values()).flat_map(|files| &**files))
            .chain(self.unseen_dirs.iter().map(|(_, dir)| dir))
            .map(Located::real_path)
            .chain(self.consulted.iter().map(String::as_str))
    }

    /// Leaves only the settings and hooks, for a change that touches nothing else of ours.
    pub fn keep_only_settings(&mut self) {
        self.memories.clear();
        for folder in self.folders.values_mut() {
            folder.own = Components::default();
            folder.plugin.iter_mut().for_each(|plugin| plugin.components = Components::default());
        }
    }
}
