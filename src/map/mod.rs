//! One side of a change, loaded and classified: all that the rules may look at.

mod loader;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::base::cause::Place;
use crate::claude::configuration::Configuration;
use crate::claude::document::Definition;
use crate::claude::scope::Scope;
use crate::language::roles::Role;
use crate::language::{self, ForkRequests, Reliance};
use crate::launch::Launch;
use crate::policy::workflow;
use crate::source::{Snapshot, Unseen, path};
pub use loader::Loader;

pub struct Project {
    pub snapshot: Snapshot,
    pub configuration: Configuration,
    /// The first is the one in focus.
    pub scopes: Vec<Scope>,
    pub instructions: Vec<Instruction>,
    pub launches: Vec<Launch>,
    /// Scripts that mention Claude Code and could not be followed, and why.
    pub unread_scripts: Vec<(Place, String)>,
    pub unseen_dirs: Vec<UnseenDir>,
    pub forkfence_steps: Vec<workflow::Step>,
    /// Of each agent and skill, by path.
    studies: HashMap<String, Arc<Study>>,
    /// The text of each script that has a launch.
    scripts: HashMap<String, String>,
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
    study: Arc<Study>,
}

/// What a definition's words say. It is kept for as long as the file and its name stay the same.
struct Study {
    role: Option<Role>,
    requests: OnceLock<ForkRequests>,
    reliance: OnceLock<Option<Reliance>>,
}

impl Instruction {
    pub fn fork_requests(&self) -> &ForkRequests {
        self.study.requests.get_or_init(|| language::fork_requests(&self.definition.document))
    }
}

impl Project {
    pub fn role(&self, definition: &Definition) -> &Role {
        self.studies[&*definition.path].role.as_ref().expect("agents and skills have roles")
    }

    /// The first phrase of an agent or a skill that leans on the conversation. Only a skill has a user to ask.
    pub fn reliance(&self, definition: &Definition, is_skill: bool) -> Option<&Reliance> {
        self.studies[&*definition.path]
            .reliance
            .get_or_init(|| language::first_reliance(&definition.document, is_skill))
            .as_ref()
    }

    pub fn script_text(&self, path: &str) -> Option<&str> {
        self.scripts.get(path).map(String::as_str)
    }

    pub fn scope(&self, dir: &str) -> Option<&Scope> {
        self.scopes.iter().find(|scope| scope.dir == dir)
    }

    /// Whether a path lies in a folder that is out of sight.
    pub fn hides(&self, path: &str) -> bool {
        self.unseen_dirs.iter().any(|dir| path::below(path, &dir.path).is_some())
    }

    /// The scope at or nearest above a folder.
    pub fn scope_around(&self, dir: &str) -> &Scope {
        path::ancestors(dir).find_map(|above| self.scope(above)).unwrap_or(&self.scopes[0])
    }
}
