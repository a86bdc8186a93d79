//! A launch can fork, and could not before.

use std::collections::HashSet;

use super::Change;
use super::shared::{launches, opening};
use crate::base::cause::{Cause, Place};
use crate::base::finding::Finding;
use crate::base::rule::{FORK_STAKES, Rule};
use crate::claude::FORK_RULE;
use crate::launch::{Launch, Style, edit};
use crate::map::{LaunchOpening, Map};

pub const RULE: Rule = Rule::error("launch-forkable").with_minor_cases().with_stakes(FORK_STAKES);

const ONLY_REVIEWS: &str = "This launch only reviews, so no author's conversation is at stake. \
    But a fork can take a reviewer's place, without its prompt and with all that the other reviewers have said.";

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |LaunchOpening { held, new, is_guess, is_a_newer_pin }: LaunchOpening| {
        let involves_review =
            may_review(change.head, new) || held.is_some_and(|old| change.base.review_of(old).role.is_reviewer);
        let predicate = if held.is_some() { "can now fork" } else { "escapes the repository's posture, and can fork" };
        let stakes = if only_reviews(change.head, new) { ONLY_REVIEWS } else { FORK_STAKES };
        Finding { stakes: Some(stakes), ..launches::finding(RULE, new, predicate, why_open(change, held, new)) }
            .warning_if(!involves_review || is_a_newer_pin)
            .guess_if(is_guess)
    };
    change.opened_launches().map(finding).collect()
}

fn only_reviews(head: &Map, launch: &Launch) -> bool {
    head.review_of(launch).role.is_reviewer && launch.past.is_empty()
}

/// It is a review, or its folder has a reviewer that it may call.
fn may_review(head: &Map, launch: &Launch) -> bool {
    let scope = head.scope_around(launch.dir.as_deref().unwrap_or_default());
    let has_reviewer = scope
        .roster
        .agents
        .iter()
        .any(|agent| head.role(&agent.definition).is_sure_reviewer() && scope.can_call(agent));
    has_reviewer || (head.review_of(launch).role.is_reviewer && !launch.task.is_empty())
}

fn why_open(change: &Change, held: Option<&Launch>, new: &Launch) -> Cause {
    let verdict = &new.verdict;
    let was_held_by_settings = held.is_some_and(|old| old.verdict.decided_by.path != old.place.path);
    let opened_scope =
        new.dir.as_ref().and_then(|dir| change.scope_pair(dir)).filter(|pair| pair.opened() && was_held_by_settings);
    if let Some(cause) = opened_scope.and_then(|pair| opening::cause(change, pair)) {
        return cause;
    }
    // A deny flag wins over every setting, which the variable does not.
    let advice = match new.style {
        _ if let Some(advice) = verdict.advice => advice.to_owned(),
        Style::Action => format!("Add `--disallowedTools '{FORK_RULE}'` to `claude_args`."),
        Style::Sdk => format!("Add `{FORK_RULE}` to its disallowed tools."),
        _ => format!("Pass `--disallowedTools '{FORK_RULE}'`."),
    };
    let has_no_cause_of_its_own =
        verdict.decided_by == new.place && new.session.posture.variable.is_none() && !verdict.escapes_root;
    if let Some(old) = held.filter(|old| has_no_cause_of_its_own && old.verdict.decided_by != old.place) {
        return Cause::removed(
            old.verdict.decided_by.clone(),
            format!("This line held it back: {}. {advice}", old.verdict.reason),
        );
    }
    let cause = Cause::new(verdict.decided_by.clone(), format!("It is open because {}. {advice}", verdict.reason));
    // Where the step has a slip of its own, mending that is the fix.
    if verdict.advice.is_some() || cause.place.path != new.place.path {
        return cause;
    }
    let source = change.head.text(&new.place.path).unwrap_or_default();
    cause.with_repair(&source, edit::denying_forks(&source, new))
}

/// A launch that can no longer be worked out never passes without a word.
pub fn notes(change: &Change) -> Vec<String> {
    if change.is_audit {
        return Vec::new();
    }
    let reported: HashSet<&Place> = change.opened_launches().map(|opening| &opening.new.place).collect();
    let note = |(_, launch): (_, &Launch)| {
        format!("Whether the launch at {} can fork is unknown: {}.", launch.place.quoted(), launch.verdict.reason)
    };
    let unknown = change.launches_newly(|_, launch| launch.verdict.forks.is_none());
    let mut notes: Vec<String> = unknown.filter(|(_, launch)| !reported.contains(&launch.place)).map(note).collect();
    notes.dedup();
    notes
}
