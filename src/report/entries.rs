//! Scopes, agents, skills and launches as a report lists them.

use serde::Serialize;

use crate::base::cause::Place;
use crate::claude::posture::Forks;
use crate::claude::session::Session;
use crate::language::roles::{Confidence, Evidence, Role};
use crate::launch::Launch;
use crate::map::Map;
use crate::source::path;

#[derive(Serialize)]
pub struct ScopeEntry {
    pub dir: String,
    pub forks: Forks,
    pub declared: bool,
    pub reason: String,
    pub decided_by: Option<Place>,
    pub agents: Vec<AgentEntry>,
    pub skills: Vec<SkillEntry>,
}

#[derive(Serialize)]
pub struct RoleEntry {
    pub role: &'static str,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
    #[serde(skip)]
    pub reason: String,
}

#[derive(Serialize)]
pub struct AgentEntry {
    pub name: String,
    pub path: String,
    /// Claude Code lists it. It may still be denied, shadowed or left with no tools.
    pub loads: bool,
    pub callable: bool,
    #[serde(flatten)]
    pub role: RoleEntry,
    #[serde(skip)]
    pub inherited: bool,
}

#[derive(Serialize)]
pub struct SkillEntry {
    pub name: String,
    pub path: String,
    pub context: &'static str,
    /// Claude can call it, and not only a person.
    pub callable: bool,
    pub aliases: Vec<String>,
    #[serde(flatten)]
    pub role: RoleEntry,
    #[serde(skip)]
    pub inherited: bool,
}

#[derive(Serialize)]
pub struct LaunchEntry {
    pub path: String,
    pub line: u32,
    pub forks: &'static str,
    pub reason: String,
    pub decided_by: Place,
    /// The first call on the way to it.
    pub started_at: Option<Place>,
}

impl LaunchEntry {
    /// A helper that one start calls with several prompts is one launch.
    pub(super) fn all(map: &Map) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        let distinct = map.launches.iter().filter(|launch| {
            !launch.is_turn && seen.insert((&launch.place, launch.offset, &launch.started_at, launch.verdict.name()))
        });
        let entry = |launch: &Launch| Self {
            path: launch.place.path.clone(),
            line: launch.place.line,
            forks: launch.verdict.name(),
            reason: launch.verdict.reason.clone(),
            decided_by: launch.verdict.decided_by.clone(),
            started_at: launch.started_at.clone(),
        };
        distinct.map(entry).collect()
    }
}

impl RoleEntry {
    fn new(role: &Role) -> Self {
        Self {
            role: role.name(),
            confidence: role.confidence,
            evidence: role.evidence.clone(),
            reason: format!("{}: {}", role.confidence_name(), role.reason()),
        }
    }

    pub fn is_reviewer(&self) -> bool {
        self.role == "reviewer"
    }
}

impl ScopeEntry {
    pub(super) fn new(map: &Map, scope: &Session) -> Self {
        let agents = scope.roster.agents.iter().map(|agent| {
            let definition = &agent.definition;
            AgentEntry {
                name: definition.name.clone(),
                path: definition.path.clone(),
                loads: agent.loaded(),
                callable: scope.can_call(agent),
                role: RoleEntry::new(map.role(definition)),
                inherited: agent.origin.is_inherited,
            }
        });
        let invocable = scope.roster.skills.iter().filter(|skill| {
            scope.obstacle_to_loading(skill).is_none() && scope.rule_against(&skill.definition.name).is_none()
        });
        let skills = invocable.map(|skill| {
            let (definition, context) = (&skill.definition, if skill.is_fresh() { "fresh" } else { "inherits" });
            SkillEntry {
                name: definition.name.clone(),
                path: definition.path.clone(),
                context,
                callable: scope.obstacle_to_skill(skill).is_none(),
                aliases: Vec::from_iter(skill.alias()),
                role: RoleEntry::new(map.role(definition)),
                inherited: skill.origin.is_inherited,
            }
        });
        let (decided_by, reason) = scope.posture.reason();
        Self {
            dir: path::shown(&scope.dir).to_owned(),
            forks: scope.posture.forks,
            declared: scope.posture.declared(),
            reason,
            decided_by: decided_by.cloned(),
            agents: agents.collect(),
            skills: skills.collect(),
        }
    }
}
