//! The result of a check or an audit, and the forms that it is written in.

pub mod annotations;
mod body;
mod deciding;
mod entries;
pub mod escape;
mod group;
pub mod json;
pub mod markdown;
mod mermaid;
pub mod overview;
pub mod page;
pub mod reviews;
pub mod sarif;
pub mod text;

use crate::base::cause::Place;
use crate::base::finding::{Finding, Remedy, Voice};
use crate::base::rule::Level;
use crate::base::wording::{code, counted};
use crate::claude::version::Version;
use crate::policy::Provenance;
use crate::rules::{Facts, Outcome, Shift};
pub use entries::LaunchEntry;
use entries::{RoleEntry, ScopeEntry};
pub use group::Group;
use reviews::ReviewEntry;

pub struct Report {
    pub claude_code: Version,
    pub is_audit: bool,
    /// The merge has conflicts in files that matter.
    pub provisional: bool,
    /// The changed files that matter.
    pub watched: Vec<String>,
    pub scopes: Vec<ScopeEntry>,
    pub launches: Vec<LaunchEntry>,
    pub reviews: Vec<ReviewEntry>,
    /// The change installs forkfence.
    pub is_welcome: bool,
    /// Its errors fail nothing.
    pub is_advisory: bool,
    /// Closing forks at the root, if they are open.
    pub remedy: Option<Remedy>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub shifts: Vec<Shift>,
    pub policy: Vec<Provenance>,
    /// Logins and teams whose approval waives errors.
    pub approvers: Vec<String>,
}

impl Report {
    pub fn new(facts: &Facts, outcome: Outcome, claude_code: Version) -> Self {
        let head = facts.sides.head;
        let root = &head.scopes[0];
        let has_settings = head
            .configuration
            .settings_file(&crate::source::path::join(&root.dir, crate::claude::SETTINGS_PATH))
            .is_some();
        Self {
            claude_code,
            is_audit: facts.sides.is_audit,
            provisional: false,
            is_welcome: false,
            is_advisory: false,
            remedy: root.posture.is_known_open().then(|| Remedy { dir: root.dir.clone(), has_settings }),
            watched: Vec::new(),
            scopes: head.scopes.iter().map(|scope| ScopeEntry::new(head, scope)).collect(),
            launches: LaunchEntry::all(head),
            reviews: reviews::of(head),
            findings: outcome.findings,
            notes: outcome.notes,
            shifts: outcome.shifts,
            policy: facts.policy.provenance(),
            approvers: facts.policy.settings.approvers.iter().map(|item| item.value.clone()).collect(),
        }
    }

    pub fn is_watched(&self) -> bool {
        !self.watched.is_empty()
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

    /// The comments, one for each cause.
    pub fn groups(&self) -> Vec<Group<'_>> {
        group::of(self.in_voice(Voice::Comment), self.is_audit)
    }

    /// The changes that are usually meant: what happens, where, and the rule.
    pub fn rows(&self) -> Vec<[String; 3]> {
        group::rows(self.in_voice(Voice::Row))
    }

    fn in_voice(&self, voice: Voice) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.voice() == voice)
    }

    /// Whether a pull request that has no review of ours should get one.
    pub fn has_something_to_say(&self) -> bool {
        self.is_welcome || self.findings.iter().any(|finding| finding.waived.is_none())
    }

    /// The policy's settings with their places: all of them in an audit, and in a check those that decided something.
    pub fn policy_rows(&self) -> Vec<[String; 3]> {
        let row = |setting: &Provenance| {
            [code(setting.key.name()), code(&setting.value), Place::new(&setting.source, setting.line).quoted()]
        };
        let is_shown = |setting: &&Provenance| self.is_audit || deciding::has_decided(setting, &self.findings);
        self.policy.iter().filter(is_shown).map(row).collect()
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
