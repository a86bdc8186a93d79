//! The configuration in force in one folder, read without walking the repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::variables::path_variable;
use crate::check;
use crate::claude::document::Definition;
use crate::map::Inventory;
use crate::policy;
use crate::source::{folder, path};

const ESSENTIALS: [&str; 4] = [".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json"];
const INSTRUCTIONS: [&str; 5] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules"];

pub struct Surroundings {
    pub root: PathBuf,
    pub project: Inventory,
}

impl Surroundings {
    pub fn of(dir: &Path, with_instructions: bool) -> Result<Self> {
        let (root, focus) = folder::locate(dir)?;
        let instructions: &[&str] = if with_instructions { &INSTRUCTIONS } else { &[] };
        let names = ESSENTIALS.iter().chain(instructions);
        let mut paths: Vec<String> =
            names.flat_map(|name| path::ancestors(&focus).map(|above| path::join(above, name))).collect();
        paths.push(policy::PATH.to_owned());
        loop {
            let project = check::load_offline(&folder::sparse(&root, &paths)?, &focus, None, None)?;
            // Imports are found only by reading, so they are added as they turn up.
            let imported = project
                .configuration
                .memories
                .iter()
                .flat_map(|(_, memory)| crate::claude::imports::of(&memory.real_path, &memory.document.text));
            let more: Vec<String> =
                imported.filter(|import| !paths.contains(import) && root.join(import).is_file()).collect();
            if more.is_empty() {
                return Ok(Self { root, project });
            }
            paths.extend(more);
        }
    }

    /// Those that a call by name would run.
    pub fn reviewers(&self) -> impl Iterator<Item = &Definition> {
        let scope = &self.project.scopes[0];
        let callable = scope.roster.agents.iter().filter(|agent| scope.can_call(agent));
        callable.map(|agent| &*agent.definition).filter(|definition| self.project.role(definition).is_reviewer)
    }
}

/// Where Claude Code keeps a person's own files.
pub fn config_dir() -> Result<PathBuf> {
    let configured = path_variable("CLAUDE_CONFIG_DIR");
    configured
        .or_else(|| Some(std::env::home_dir()?.join(".claude")))
        .context("neither HOME nor CLAUDE_CONFIG_DIR is set")
}
