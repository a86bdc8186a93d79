//! The rules. Each is a pure function of a [`Change`].

mod change;
mod config_unreadable;
mod expects_context;
mod fork_requests;
mod launches;
mod no_landing_spot;
mod opening;
mod pairing;
mod policy;
mod posture;
mod reviewer_forkable;
mod reviewer_lost;
mod settings_discarded;
mod shifts;
mod skill_isolation_lost;

use std::collections::HashSet;

use crate::base::catalog::Level;
use crate::base::finding::Finding;
use change::Change;
pub use change::Facts;
pub use shifts::Shift;

const RULES: &[fn(&Change) -> Vec<Finding>] = &[
    reviewer_forkable::find,
    reviewer_lost::unavailable,
    reviewer_lost::deleted_or_renamed,
    reviewer_lost::deleted_skills,
    reviewer_lost::reclassified,
    skill_isolation_lost::find,
    config_unreadable::find,
    settings_discarded::find,
    posture::removed,
    posture::weakened,
    posture::ineffective,
    posture::undeclared,
    expects_context::reviewers,
    expects_context::skills,
    fork_requests::review_forked,
    fork_requests::fork_unavailable,
    fork_requests::unread,
    no_landing_spot::find,
    launches::forkable,
    launches::unpinned,
    launches::parses_text,
    policy::unmet,
    policy::weakened,
    policy::invalid,
];

pub struct Outcome {
    /// At the policy's levels, the gravest first.
    pub findings: Vec<Finding>,
    /// Problems that are not the change's doing.
    pub notes: Vec<String>,
    pub shifts: Vec<Shift>,
}

pub fn apply(facts: &Facts) -> Outcome {
    let retired = facts.retired_scopes();
    let change = Change::new(facts, &retired);
    let mut findings: Vec<Finding> = RULES.iter().flat_map(|rule| rule(&change)).collect();
    for finding in &mut findings {
        if let Some(item) = facts.policy.settings.set_level(finding.rule) {
            finding.level = item.value.1.min(if finding.is_guess { Level::Warning } else { Level::Error });
        }
    }
    findings.retain(|finding| finding.level != Level::Off);
    findings.sort_by(|a, b| {
        (b.level, a.rule, &a.cause.place, &a.subject).cmp(&(a.level, b.rule, &b.cause.place, &b.subject))
    });
    // Several scopes may see the same thing. The gravest view of it stays.
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.rule, finding.subject.clone(), finding.detail.clone())));
    let notes = config_unreadable::notes(&change)
        .into_iter()
        .chain(launches::newly_unknown(&change))
        .chain(policy::already_unmet(&change))
        .chain(policy::idle_lines(&change))
        .collect();
    Outcome { shifts: shifts::find(&change, &findings), findings, notes }
}
