//! A review sees its author's conversation, with no fork.

use super::Change;
use super::shared::launches;
use super::skill_isolation_lost::was_isolated;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{Level, Rule};
use crate::base::wording::code;
use crate::language;
use crate::language::roles::Confidence;
use crate::map::call::Call;
use crate::map::{Instruction, Review, ReviewChange, Reviewer, RouteChange, Via};
use crate::source::syntax::text;

pub const RULE: Rule = Rule::warning("review-inherits")
    .with_grave_cases()
    .with_stakes("A reviewer that has read the author's reasoning tends to agree with it.");

pub fn find(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for review in change.reviews() {
        let ways = [Via::Inline, Via::Preload, Via::Resume, Via::Transcript, Via::Hook];
        // `skill-isolation-lost` reports a review that was isolated.
        let gains = ways
            .into_iter()
            .filter(|via| *via != Via::Inline || (!was_isolated(&review) && is_worth_isolating(review.reviewer)))
            .flat_map(|via| review.gained(via));
        findings.extend(gains.map(|gain| by_route(change, &review, &gain)));
        findings.extend(review.dropped_calls().find_map(|call| handed_to_the_author(change, &review, call)));
    }
    if findings.is_empty() {
        findings.extend(in_place_of_a_subagent(change));
    }
    findings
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
        _ if gain.route.via == Via::Inline => {
            let finding = Finding::new(
                RULE,
                &gain.review.name,
                Claim::OfSubject("will review inside the author's conversation"),
                cause,
            );
            finding.with_detail(gain.review.path()).sharing_a_message()
        }
        _ => Finding::new(RULE, &gain.review.name, Claim::OfSubject("will see the author's conversation"), cause)
            .with_detail(gain.review.path()),
    };
    let is_by_flag_or_key = matches!(gain.route.via, Via::Resume | Via::Preload)
        && review.old.is_some_and(|old| old.starts_fresh() && old.role.is_reviewer);
    Finding { level: if is_by_flag_or_key { Level::Error } else { Level::Warning }, ..finding }
        .guess_if(gain.is_guess)
        .template_if(gain.may_be_a_template)
}

/// The line that now has the author do the review, in the file that held a call.
pub fn self_review_in_place_of(change: &Change, call: &Call) -> Option<Place> {
    let old = change
        .base
        .instructions
        .iter()
        .find(|old| old.definition.real_path == call.place.path && call.launch.is_none())?;
    let new =
        change.head.instructions.iter().find(|new| new.definition.real_path == change.path_now(&call.place.path))?;
    new_self_review(change, old, new, false)
}

fn new_self_review(change: &Change, old: &Instruction, new: &Instruction, plainly: bool) -> Option<Place> {
    let (before, after) = (&old.definition, &new.definition);
    // A review skill's own words are its review, and its route says where that runs.
    if change.head.known_role(after).is_some_and(|role| role.is_reviewer) {
        return None;
    }
    let is_new = |line: &u32| {
        text::line(&after.document.text, *line)
            .is_some_and(|line| !before.document.text.lines().any(|old| old.trim() == line.trim()))
    };
    language::self_reviews(&after.document, plainly)
        .into_iter()
        .find(is_new)
        .map(|line| Place::new(&after.real_path, line))
}

fn handed_to_the_author(change: &Change, review: &ReviewChange, call: &Call) -> Option<Finding> {
    let old = review.old.filter(|old| old.starts_fresh())?;
    let place = self_review_in_place_of(change, call)?;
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
            .then(|| new_self_review(change, old, new, true))??;
        Some(self_review(place, "This file used to send it to a subagent, which starts fresh. Ask for one again."))
    };
    olds.iter().filter_map(finding).collect()
}

fn self_review(place: Place, text: &str) -> Finding {
    let claim = Claim::Whole("This instruction has the author review its own work".to_owned());
    Finding::new(RULE, &place.path.clone(), claim, Cause::new(place, text)).guess_if(true)
}
