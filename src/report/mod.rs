//! The result of a check or an audit, and the forms that it is written in.

pub mod annotations;
pub mod escape;
pub mod json;
pub mod markdown;
pub mod page;
pub mod sarif;
pub mod text;

use std::collections::HashMap;

use serde::Serialize;

use crate::catalog::{Level, Rule};
use crate::cause::Place;
use crate::classify::{Confidence, Evidence, Role};
use crate::claude::posture::Forks;
use crate::claude::scope::Scope;
use crate::claude::version::Version;
use crate::finding::{Claim, Finding, Suggestion};
use crate::policy::Provenance;
use crate::project::Project;
use crate::rules::{Facts, Outcome, Shift};
use crate::source::path;
use crate::syntax::text::{code, counted, listed};

pub struct Report {
    pub claude_code: Version,
    pub is_audit: bool,
    /// The merge has conflicts in files that matter.
    pub provisional: bool,
    /// The change touches a file that forkfence watches.
    pub is_watched: bool,
    pub scopes: Vec<ScopeEntry>,
    pub launches: Vec<LaunchEntry>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub shifts: Vec<Shift>,
    pub policy: Vec<Provenance>,
    /// Logins and teams whose approval waives errors.
    pub approvers: Vec<String>,
}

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
    fn new(project: &Project, scope: &Scope) -> Self {
        let agents = scope.agents.iter().map(|agent| {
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
            agents: agents.collect(),
            skills: skills.collect(),
        }
    }
}

impl Report {
    pub fn new(facts: &Facts, outcome: Outcome, claude_code: Version) -> Self {
        let launches = facts.head.launches.iter().map(|launch| LaunchEntry {
            path: launch.place.path.clone(),
            line: launch.place.line,
            forks: launch.forks_name(),
            reason: launch.reason.clone(),
            decided_by: launch.decided_by.clone(),
        });
        Self {
            claude_code,
            is_audit: facts.is_audit,
            provisional: false,
            is_watched: true,
            scopes: facts.head.scopes.iter().map(|scope| ScopeEntry::new(facts.head, scope)).collect(),
            launches: launches.collect(),
            findings: outcome.findings,
            notes: outcome.notes,
            shifts: outcome.shifts,
            policy: facts.policy.provenance(),
            approvers: facts.policy.settings.approvers.iter().map(|item| item.value.clone()).collect(),
        }
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.counts_as(level)).count()
    }

    /// Whether any finding is at `threshold` or above it.
    pub fn fails_at(&self, threshold: Level) -> bool {
        self.findings.iter().any(|finding| finding.waived.is_none() && finding.level >= threshold)
    }

    pub fn verdict(&self) -> &'static str {
        if self.fails_at(Level::Error) { "fail" } else { "pass" }
    }

    /// "2 errors, 1 warning".
    pub fn tally(&self) -> String {
        let waived = self.findings.iter().filter(|finding| finding.waived.is_some()).count();
        let counts =
            [(self.count(Level::Error), "error"), (self.count(Level::Warning), "warning"), (waived, "waived finding")];
        let parts: Vec<String> =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
        if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
    }

    /// The findings by the line that caused them, the gravest first.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut groups: Vec<Group> = Vec::new();
        let mut index = HashMap::new();
        for finding in &self.findings {
            let place = &finding.cause.place;
            let at = *index.entry((&place.path, place.line, finding.cause.side)).or_insert(groups.len());
            if at == groups.len() {
                groups.push(Group { findings: Vec::new() });
            }
            groups[at].findings.push(finding);
        }
        groups.iter_mut().for_each(|group| group.findings.sort_by_key(|finding| finding.waived.is_some()));
        groups.sort_by_key(|group| group.lead().waived.is_some());
        groups
    }

    /// Every way in, with its posture, the reason and the line that decides it.
    pub fn ways_in(&self) -> Vec<[String; 3]> {
        let at = |place: Option<&Place>| place.map(|place| format!(" ({})", place.quoted())).unwrap_or_default();
        let scopes = self.scopes.iter().map(|scope| {
            [
                format!("interactive, in {}", code(&scope.dir)),
                scope.forks.name().to_owned(),
                scope.reason.clone() + &at(scope.decided_by.as_ref()),
            ]
        });
        let launches = self.launches.iter().map(|launch| {
            let place = Place::new(&launch.path, launch.line);
            [
                format!("launch at {}", place.quoted()),
                launch.forks.to_owned(),
                launch.reason.clone() + &at(Some(&launch.decided_by).filter(|by| **by != place)),
            ]
        });
        scopes.chain(launches).collect()
    }

    /// Each agent and skill of one role: its name, how it runs, and why it has that role.
    pub fn roster(&self, reviewers: bool) -> Vec<[String; 3]> {
        let mut rows = Vec::new();
        for (index, scope) in self.scopes.iter().enumerate() {
            let named =
                |name: &str| if index == 0 { code(name) } else { format!("{} in {}", code(name), code(&scope.dir)) };
            let is_listed =
                |role: &RoleEntry, inherited: bool| role.is_reviewer() == reviewers && (index == 0 || !inherited);
            for agent in scope.agents.iter().filter(|agent| is_listed(&agent.role, agent.inherited)) {
                rows.push([
                    named(&agent.name),
                    if agent.callable { "agent" } else { "agent, not callable" }.to_owned(),
                    agent.role.reason.clone(),
                ]);
            }
            for skill in scope.skills.iter().filter(|skill| is_listed(&skill.role, skill.inherited)) {
                rows.push([
                    named(&format!("/{}", skill.name)),
                    format!("skill, {}", if skill.context == "fresh" { "runs fresh" } else { "runs inline" }),
                    skill.role.reason.clone(),
                ]);
            }
        }
        rows
    }
}

/// The findings that one line causes.
pub struct Group<'a> {
    pub findings: Vec<&'a Finding>,
}

impl<'a> Group<'a> {
    pub fn lead(&self) -> &'a Finding {
        self.findings[0]
    }

    pub fn rules(&self) -> Vec<Rule> {
        let mut rules: Vec<Rule> = Vec::new();
        self.findings.iter().for_each(|finding| rules.extend((!rules.contains(&finding.rule)).then_some(finding.rule)));
        rules
    }

    /// One sentence for each claim, with all the subjects that it is made of.
    pub fn headlines(&self) -> Vec<String> {
        let mut claims: Vec<(&Finding, Vec<String>)> = Vec::new();
        for finding in &self.findings {
            match claims
                .iter_mut()
                .find(|(first, _)| first.claim == finding.claim && first.waived.is_some() == finding.waived.is_some())
            {
                Some((_, subjects)) => subjects.push(code(&finding.subject)),
                None => claims.push((finding, vec![code(&finding.subject)])),
            }
        }
        let sentence = |(first, subjects): (&Finding, Vec<String>)| {
            let sentence = if let Claim::OfSubject(predicate) = first.claim {
                format!("{} {predicate}", listed(&subjects))
            } else {
                first.headline()
            };
            sentence + if first.waived.is_some() { " (waived)" } else { "" }
        };
        claims.into_iter().map(sentence).collect()
    }

    /// What the line does, what that costs, and who waived it.
    pub fn explanation(&self) -> Vec<String> {
        let stakes = match self.lead().rule {
            Rule::ReviewerForkable | Rule::ReviewForked | Rule::PostureRemoved | Rule::LaunchForkable => {
                Some("A fork sees the conversation that produced the change, so its review is not independent.")
            }
            Rule::SkillIsolationLost => {
                Some("Inline, it sees the conversation that produced the change, so its review is not independent.")
            }
            Rule::PostureWeakened => {
                Some("The guard judges each task and can be wrong, where a closed posture stops every fork.")
            }
            _ => None,
        };
        let waivers = self.findings.iter().filter_map(|finding| finding.waived.as_ref()).map(|waived| {
            format!(
                "Waived by {}{}: {}.",
                code(&waived.by),
                waived.until.as_ref().map(|until| format!(" until {until}")).unwrap_or_default(),
                code(&waived.reason)
            )
        });
        let mut sentences: Vec<String> = Vec::new();
        for sentence in self
            .findings
            .iter()
            .map(|finding| finding.cause.text.clone())
            .chain(stakes.map(str::to_owned))
            .chain(waivers)
        {
            if !sentences.contains(&sentence) && sentences.len() < 12 {
                sentences.push(sentence);
            }
        }
        sentences
    }

    pub fn suggestion(&self) -> Option<&'a Suggestion> {
        self.findings.iter().filter(|finding| finding.waived.is_none()).find_map(|finding| finding.suggestion.as_ref())
    }
}
