//! The policy cannot be read.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::policy::{self, Item, Waiver};

pub const RULE: Rule = Rule::error("policy-invalid");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |cause: &Cause| {
        Finding::new(RULE, policy::PATH, Claim::Whole("The policy cannot be read".to_owned()), cause.clone())
    };
    let head = match change.facts.head_policy {
        Ok(head) => head,
        Err(cause) => return vec![finding(cause)],
    };
    let is_new = |new: &&Item<Waiver>| {
        !change
            .facts
            .policy
            .own
            .short_years()
            .any(|old| (old.value.rule, old.value.until) == (new.value.rule, new.value.until))
    };
    let short_year = |waiver: &Item<Waiver>| {
        let text = "The year of `until` needs four digits, as in `2027-03-01`.";
        finding(&Cause::new(Place::new(&waiver.place.path, waiver.value.until_line), text))
    };
    head.own.short_years().filter(is_new).map(short_year).collect()
}

/// Lines of the proposed policy that would do nothing.
pub fn notes(change: &Change) -> Vec<String> {
    let Ok(head) = change.facts.head_policy else { return Vec::new() };
    let mut notes: Vec<String> =
        head.notes.iter().filter(|note| !change.facts.policy.notes.contains(note)).cloned().collect();
    let configuration = &change.head.configuration;
    let agents = configuration.all_agents().map(|(_, agent)| &*agent.definition.name);
    let skills = configuration.all_skills().map(|(_, skill)| &*skill.definition.name);
    let scripts = change.head.launches.iter().flat_map(|launch| [&*launch.place.path, &launch.start().path]);
    let names = Vec::from_iter(agents.chain(skills).chain(scripts));
    if change.facts.is_watched {
        notes.extend(head.idle_reviewers(&names).map(|item| {
            format!(
                "{} under `reviewers` at {} matches no agent, skill, workflow or script.",
                code(&item.value),
                item.place.quoted()
            )
        }));
    }
    notes
}
