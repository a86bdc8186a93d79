//! Scopes, agents, skills and launches as a report lists them.

use serde::Serialize;

use crate::base::cause::Place;
use crate::base::parallel;
use crate::claude::posture::Forks;
use crate::claude::scope::Scope;
use crate::language::roles::{Confidence, Evidence, Role};
use crate::map::Project;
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
    pub(super) fn new(project: &Project, scope: &Scope) -> Self {
        let agents = parallel::map(&scope.agents, |agent| {
            let definition = &agent.definition;
            AgentEntry {
                name: definition.name.clone(),
                path: definition.path.clone(),
                loads: agent.loaded(),
                callable: agent.callable(),
                role: RoleEntry::new(project.role(definition)),
                inherited: agent.inherited,
            }
        });
        let invocable = scope
            .skills
            .iter()
            .filter(|skill| !scope.deny_rules().any(|rule| rule.denies_skill(&skill.definition.name)));
        let skills = invocable.map(|skill| {
            let (definition, context) = (&skill.definition, if skill.is_fresh() { "fresh" } else { "inherits" });
            SkillEntry {
                name: definition.name.clone(),
                path: definition.path.clone(),
                context,
                role: RoleEntry::new(project.role(definition)),
                inherited: skill.inherited,
            }
        });
        let (decided_by, reason) = scope.posture.reason();
        Self {
            dir: path::shown(&scope.dir).to_owned(),
            forks: scope.posture.forks,
            declared: scope.posture.declared(),
            reason,
            decided_by: decided_by.cloned(),
            agents,
            skills: skills.collect(),
        }
    }
}
