//! The map of one tree: its sessions, its reviews, the calls to them and their routes. A check is
//! the difference of two maps.

pub mod call;
mod call_change;
mod callers;
mod diff;
mod hooks;
mod identity;
mod launch_change;
mod loader;
mod moves;
mod pairing;
mod questions;
mod review;
mod review_change;
mod route;
mod routes;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::base::cause::{Cause, Place};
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
use call::{Call, Reach};
pub use call_change::CallChange;
pub use callers::CallReader;
pub use diff::{Diff, ScopePair, Sides};
pub use launch_change::LaunchOpening;
pub use loader::Loader;
pub use review::{Review, Reviewer};
pub use review_change::{ReviewChange, RouteChange};
pub use route::{Route, Standing, State, Via};

pub struct Map {
    pub snapshot: Snapshot,
    pub configuration: Configuration,
    /// A person's session in each scope. The first is the one in focus.
    pub scopes: Vec<Arc<Session>>,
    pub instructions: Vec<Instruction>,
    pub launches: Vec<Launch>,
    pub calls: Vec<Call>,
    pub reviews: Vec<Review>,
    /// Scripts that look as if they launch Claude Code and could not be followed, and why.
    pub unread_scripts: Vec<(Place, String)>,
    /// Files too large to look into, which matter only if they held a launch before.
    pub large_bundles: Vec<String>,
    pub unseen_dirs: Vec<UnseenDir>,
    pub forkfence_steps: Vec<workflow::Step>,
    /// The paths that it was made from, beyond those of the layout.
    pub reads: BTreeSet<String>,
    hooks: Vec<hooks::DeclaredHook>,
    /// Sessions in folders that only the other side has as scopes.
    retired: Vec<Arc<Session>>,
    /// Of each agent and skill, by path.
    readings: foldhash::HashMap<String, Arc<Reading>>,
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
    of: Option<Reviewer>,
    reading: Arc<Reading>,
}

/// What a file's words say. Each part is worked out when it is first needed, once for both sides.
#[derive(Default)]
struct Reading {
    role: Option<Arc<Role>>,
    requests: OnceLock<ForkRequests>,
    reliance: OnceLock<Option<Reliance>>,
    hands_on: OnceLock<bool>,
}

impl Instruction {
    pub fn fork_requests(&self) -> &ForkRequests {
        self.reading.requests.get_or_init(|| language::fork_requests(&self.definition.document))
    }

    pub fn skill(&self) -> Option<&Skill> {
        if let Some(Reviewer::Skill(skill)) = &self.of { Some(skill) } else { None }
    }
}

impl Map {
    /// Finds the calls, the reviews and their routes. A head is given its `base` and the files that moved.
    pub fn chart(&mut self, reader: &CallReader, base: Option<(&Map, &HashMap<String, String>)>) -> Result<()> {
        let retired = base
            .map(|(base, renames)| Sides { base, head: self, is_audit: false, renames }.retired_scopes())
            .unwrap_or_default();
        self.calls = callers::find(self, reader)?;
        self.reviews = routes::reviews(self, &retired)?;
        self.retired = retired;
        Ok(())
    }

    /// A review stands as its worst route or call does.
    pub fn standing(&self, review: &Review) -> (Standing, Cause) {
        // A plugin's own folder says nothing once a session of the repository has the plugin.
        let is_superseded = |route: &Route| route.is_published && review.is_in_use();
        // A scope below may replace or deny what it inherits, but a fork there is a fork all the same.
        let is_excused = |route: &Route| route.is_borrowed && route.standing() != Standing::Forkable;
        let counts = |route: &&Route| !is_excused(route) && !is_superseded(route);
        let of_routes = review.routes.iter().filter(counts).map(|route| (route.standing(), &*route.because));
        let calls = review.callers.iter().map(|&index| &self.calls[index]);
        let of_calls = calls.chain(self.built_ins_typed_by(review)).filter_map(|call| match call {
            Call { reach: Reach::Blocked(obstacle), .. } if !call.is_guess() => {
                Some((Standing::Unavailable, &obstacle.cause))
            }
            _ => None,
        });
        let worst = of_routes.chain(of_calls).min_by_key(|(standing, _)| *standing);
        let unloaded = || {
            (Standing::Unknown, Cause::new(review.place.clone(), "It is defined above the folder that was audited."))
        };
        let borrowed = || {
            review.routes.iter().min_by_key(|route| route.standing()).map(|route| (route.standing(), &*route.because))
        };
        worst.or_else(borrowed).map_or_else(unloaded, |(standing, cause)| (standing, cause.clone()))
    }

    pub fn role(&self, definition: &Definition) -> &Role {
        self.known_role(definition).expect("the agents and skills in view have roles")
    }

    /// `None` for a file outside the folder in focus.
    pub fn known_role(&self, definition: &Definition) -> Option<&Role> {
        self.readings.get(&definition.path)?.role.as_deref()
    }

    fn shared_role(&self, definition: &Definition) -> Arc<Role> {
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

    fn session_in(&self, dir: &str) -> Arc<Session> {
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
}
