//! What one tree holds: its sessions, instructions, hooks and launches, before any call is followed.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::{Reviewer, hooks};
use crate::base::cause::Place;
use crate::claude::configuration::Configuration;
use crate::claude::document::Definition;
use crate::claude::session::Session;
use crate::claude::skill::Skill;
use crate::claude::start::Start;
use crate::language::roles::Role;
use crate::language::{self, ForkRequests, Reliance};
use crate::launch::Launch;
use crate::policy::workflow;
use crate::source::{Snapshot, Unseen, path};

pub struct Inventory {
    pub snapshot: Snapshot,
    pub configuration: Configuration,
    /// A person's session in each scope. The first is the one in focus.
    pub scopes: Vec<Arc<Session>>,
    pub instructions: Vec<Instruction>,
    pub launches: Vec<Launch>,
    /// Scripts that look as if they launch Claude Code and could not be followed, and why.
    pub unread_scripts: Vec<(Place, String)>,
    /// Files too large to look into, which matter only if they held a launch before.
    pub large_bundles: Vec<String>,
    pub unseen_dirs: Vec<UnseenDir>,
    pub forkfence_steps: Vec<workflow::Step>,
    /// The paths that it was made from, beyond those of the layout.
    pub reads: BTreeSet<String>,
    pub(super) hooks: Vec<hooks::DeclaredHook>,
    /// Of each agent and skill, by path.
    pub(super) readings: foldhash::HashMap<String, Arc<Reading>>,
}

pub struct UnseenDir {
    /// `agents`, `skills`, `commands` or `rules`.
    pub holds: String,
    /// The path that Claude Code opens.
    pub path: String,
    pub place: Place,
    pub why: Unseen,
}

/// Any file whose words Claude follows.
pub struct Instruction {
    /// The folder that it applies to.
    pub dir: String,
    pub definition: Arc<Definition>,
    /// The agent or the skill that it defines.
    pub(super) of: Option<Reviewer>,
    pub(super) reading: Arc<Reading>,
}

/// What a file's words say. Each part is worked out when it is first needed, once for both sides.
#[derive(Default)]
pub(super) struct Reading {
    pub role: Option<Arc<Role>>,
    pub requests: OnceLock<ForkRequests>,
    pub reliance: OnceLock<Option<Reliance>>,
    pub hands_on: OnceLock<bool>,
}

impl Instruction {
    pub fn fork_requests(&self) -> &ForkRequests {
        self.reading.requests.get_or_init(|| language::fork_requests(&self.definition.document))
    }

    pub fn skill(&self) -> Option<&Skill> {
        if let Some(Reviewer::Skill(skill)) = &self.of { Some(skill) } else { None }
    }
}

impl Inventory {
    pub fn role(&self, definition: &Definition) -> &Role {
        self.known_role(definition).expect("the agents and skills in view have roles")
    }

    /// `None` for a file outside the folder in focus.
    pub fn known_role(&self, definition: &Definition) -> Option<&Role> {
        self.readings.get(&definition.path)?.role.as_deref()
    }

    pub(super) fn shared_role(&self, definition: &Definition) -> Arc<Role> {
        self.readings[&definition.path].role.clone().expect("agents and skills have roles")
    }

    /// The first phrase of an agent or a skill that leans on the conversation. Only a skill has a user to ask.
    pub fn reliance(&self, definition: &Definition, is_skill: bool) -> Option<&Reliance> {
        self.readings[&definition.path]
            .reliance
            .get_or_init(|| language::first_reliance(&definition.document, is_skill))
            .as_ref()
    }

    pub fn scope(&self, dir: &str) -> Option<&Session> {
        self.scopes.iter().find(|scope| scope.dir == dir).map(|scope| &**scope)
    }

    /// The scope at or nearest above a folder.
    pub fn scope_around(&self, dir: &str) -> &Session {
        path::ancestors(dir).find_map(|above| self.scope(above)).unwrap_or(&self.scopes[0])
    }

    pub(super) fn session_in(&self, dir: &str) -> Arc<Session> {
        Arc::new(Session::new(&self.configuration, &Start::in_folder(dir, self.configuration.version)))
    }

    /// Whether a folder is a scope only because it holds a plugin or a marketplace.
    pub fn is_only_a_plugin(&self, dir: &str) -> bool {
        let has = |name: &str| self.snapshot.entry(&path::join(dir, name)).is_some();
        dir != self.scopes[0].dir
            && !has(".claude")
            && (has(".claude-plugin") || self.configuration.plugin_name(dir).is_some())
    }

    /// Whether a path lies in a folder that is out of sight.
    pub fn hides(&self, path: &str) -> bool {
        self.unseen_dirs.iter().any(|dir| path::below(path, &dir.path).is_some())
    }

    /// The text of a file, for a repair to be made from.
    pub fn text(&self, path: &str) -> Option<String> {
        self.snapshot.store.text(self.snapshot.entry(path)?.file_id()?).ok()
    }

    /// All that its scopes give a launch to call, each as a line of text.
    pub fn offers(&self) -> BTreeSet<String> {
        let mut offers = BTreeSet::new();
        for scope in &self.scopes {
            for agent in
                scope.roster.agents.iter().filter(|agent| !agent.origin.is_inherited && agent.obstacle.is_none())
            {
                let is_reviewer = self.role(&agent.definition).is_reviewer;
                offers.insert(format!(
                    "{}\0{}\0{is_reviewer}\0{:?}",
                    scope.dir,
                    agent.definition.name,
                    agent.delegates_only_to()
                ));
            }
            for skill in scope
                .roster
                .skills
                .iter()
                .filter(|skill| !skill.origin.is_inherited && self.role(&skill.definition).is_reviewer)
            {
                offers.insert(format!(
                    "{}\0/{}\0{}\0{}",
                    scope.dir,
                    skill.definition.name,
                    skill.is_fresh(),
                    scope.obstacle_to_skill(skill).is_none()
                ));
            }
        }
        offers
    }

    /// The part of its scopes' settings that can bear on a launch.
    pub fn settings_in_force(&self) -> BTreeSet<String> {
        let layers = self.scopes.iter().flat_map(|scope| &scope.settings);
        layers
            .flat_map(|layer| layer.decisive_parts().into_iter().map(|part| format!("{}\0{part}", layer.path)))
            .collect()
    }
}
