//! A review sees its author's conversation, with no fork.

use super::Change;
use super::shared::{launches, self_review};
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{Level, Rule};
use crate::base::wording::code;
use crate::claude::BUILT_IN_REVIEWS;
use crate::language;
use crate::language::roles::Confidence;
use crate::map::call::Call;
use crate::map::{Instruction, Map, Review, ReviewChange, Reviewer, RouteChange, Via};
use crate::source::syntax::text;

pub const RULE: Rule = Rule::warning("review-inherits")
    .with_grave_cases()
    .with_stakes("A reviewer that has read the author's reasoning tends to agree with it.");

pub fn find(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for review in change.reviews() {
        let gains =
            [Via::Preload, Via::Resume, Via::Transcript, Via::Hook].into_iter().flat_map(|via| review.gained(via));
        findings.extend(gains.map(|gain| by_route(change, &review, &gain)));
        findings.extend(inline(change, &review));
        findings.extend(review.dropped_calls().find_map(|call| handed_to_the_author(change, &review, call)));
    }
    findings.extend(in_place_of_a_subagent(change));
    findings.extend(from_a_workers_memory(change));
    findings
}

/// A skill that only a person starts runs wherever they ask for it, so only an audit mentions it.
fn inline(change: &Change, review: &ReviewChange) -> Option<Finding> {
    // One that was isolated has a rule of its own.
    let new = review.new.filter(|new| !review.was_isolated() && is_worth_isolating(new))?;
    let route = new.routes_via(Via::Inline).next()?;
    let gain = review.gained(Via::Inline).pop();
    let was_so = gain.is_none() && review.old.is_some_and(|old| should_be_fresh(change.base, old));
    if was_so || !(change.is_audit || should_be_fresh(change.head, new)) {
        return None;
    }
    let mut cause = Cause::clone(&route.because);
    if let Some(call) = change.head.call_from_the_author(new).filter(|_| !change.is_audit && new.skill().is_some()) {
        cause.text = format!("{} has the author run it. {}", call.place.quoted(), cause.text);
        if gain.is_none() && !was_meant_to_be_fresh(new) {
            cause = Cause::new(call.place.clone(), cause.text);
        }
    }
    let claim = Claim::OfSubject("will review inside the author's conversation");
    let finding = Finding::new(RULE, &new.name, claim, cause).defined_in(new.path()).sharing_a_message();
    Some(finding.guess_if(review.is_guess || route.is_guess).template_if(change.is_in_new_scope(new.path())))
}

fn should_be_fresh(map: &Map, review: &Review) -> bool {
    was_meant_to_be_fresh(review) || map.call_from_the_author(review).is_some()
}

fn was_meant_to_be_fresh(review: &Review) -> bool {
    let asks_for_it = review.skill().is_some_and(|skill| {
        skill.agent().is_some() || skill.isolation_fault().is_some() || BUILT_IN_REVIEWS.contains(&(&review.name, true))
    });
    asks_for_it || review.role.confidence == Confidence::Declared
}

fn from_a_workers_memory(change: &Change) -> Vec<Finding> {
    let before =
        Vec::from_iter(change.base.reviews_from_a_workers_memory().map(|(worker, _)| change.path_now(worker.path())));
    let finding = |(worker, call): (&Review, &Call)| {
        let text = format!(
            "With `memory`, it starts from the notes that it took while doing the work. Give the review at {} to another agent.",
            call.place.quoted()
        );
        let had_memory =
            |old: &Review| old.name == worker.name && old.agent().is_some_and(|old| old.memory().is_some());
        let is_the_call_new = change.base.reviews.iter().any(had_memory);
        let place = if is_the_call_new { call.place.clone() } else { worker.definition()?.place_of("memory") };
        let claim = Claim::OfSubject("will review with its author's notes");
        Some(Finding::new(RULE, &worker.name, claim, Cause::new(place, text)).defined_in(worker.path()).guess_if(true))
    };
    let now = change.head.reviews_from_a_workers_memory();
    now.filter(|(worker, _)| !before.contains(&worker.path())).filter_map(finding).collect()
}

fn is_worth_isolating(skill: &Review) -> bool {
    skill.role.confidence == Confidence::Declared
        || (skill.role.is_likely_reviewer() && !language::is_beside_reviewing(&skill.name))
}

fn by_route(change: &Change, review: &ReviewChange, gain: &RouteChange) -> Finding {
    let cause = Cause::clone(&gain.route.because);
    let finding = match &gain.review.who {
        Reviewer::Launch(index) => launches::finding(
            RULE,
            &change.head.launches[*index],
            "reviews with its author's conversation in view",
            cause,
        ),
        _ => Finding::new(RULE, &gain.review.name, Claim::OfSubject("will see the author's conversation"), cause)
            .defined_in(gain.review.path()),
    };
    let is_by_flag_or_key = matches!(gain.route.via, Via::Resume | Via::Preload)
        && review.old.is_some_and(|old| old.starts_fresh() && old.role.is_reviewer);
    Finding { level: if is_by_flag_or_key { Level::Error } else { Level::Warning }, ..finding }
        .guess_if(gain.is_guess)
        .template_if(gain.may_be_a_template)
}

fn handed_to_the_author(change: &Change, review: &ReviewChange, call: &Call) -> Option<Finding> {
    let old = review.old.filter(|old| old.starts_fresh())?;
    let place = self_review::in_place_of(change, call)?;
    let still_has_a_review = change
        .head
        .calls
        .iter()
        .any(|other| other.place.path == place.path && other.place.line.abs_diff(place.line) <= 1);
    (!still_has_a_review).then(|| {
        self_review(
            place,
            &format!("This file used to send it to {}, which starts fresh. Call that again.", code(&old.name)),
        )
    })
}

/// The instruction named no reviewer, but did ask for a subagent.
fn in_place_of_a_subagent(change: &Change) -> Vec<Finding> {
    let [olds, news] = change.changed_instructions(|_| false);
    let sends_a_review = |instruction: &Instruction| {
        let document = &instruction.definition.document;
        let line = |number: u32| text::line(&document.text, number).unwrap_or_default();
        language::delegations(document)
            .into_iter()
            .any(|number| language::calls::is_a_reviewers_name(&line(number).replace(':', " ")))
    };
    let finding = |old: &&Instruction| {
        let new = news.iter().find(|new| new.definition.real_path == change.path_now(&old.definition.real_path))?;
        let has_a_call = change.head.calls.iter().any(|call| call.place.path == new.definition.real_path);
        let place = (sends_a_review(old) && !sends_a_review(new) && !has_a_call)
            .then(|| self_review::added(change, old, new, true))??;
        Some(self_review(place, "This file used to send it to a subagent, which starts fresh. Ask for one again."))
    };
    olds.iter().filter_map(finding).collect()
}

fn self_review(place: Place, text: &str) -> Finding {
    let claim = Claim::Whole("This instruction has the author review its own work".to_owned());
    Finding::new(RULE, &place.path.clone(), claim, Cause::new(place, text)).guess_if(true)
}
