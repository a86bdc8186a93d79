//! A review sees its author's conversation, with no fork.

use super::Change;
use super::shared::{launches, self_review};
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{Level, Rule};
use crate::base::wording::code;
use crate::claude::BUILT_IN_REVIEWS;
use crate::claude::hooks::Kind;
use crate::language;
use crate::language::calls::{Form, Target, is_a_reviewers_name};
use crate::language::roles::Confidence;
use crate::map::call::Call;
use crate::map::{Instruction, Map, Review, ReviewChange, ReviewFromMemory, Reviewer, RouteChange, Via};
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

/// Why it matters that a skill runs inline, from the gravest reason down.
enum Reason<'a> {
    /// Its own keys or the policy say that it should start fresh.
    MeantToBeFresh,
    SentWork(&'a Call),
    ReplacesABuiltIn,
}

fn reason<'a>(map: &'a Map, review: &Review) -> Option<Reason<'a>> {
    let skill = review.skill();
    let asks_for_it = skill.is_some_and(|skill| skill.agent().is_some() || skill.isolation_fault().is_some());
    if asks_for_it || is_declared(review) {
        return Some(Reason::MeantToBeFresh);
    }
    let replaces = skill.is_some() && BUILT_IN_REVIEWS.contains(&(&review.name, true));
    map.call_from_the_author(review).map(Reason::SentWork).or(replaces.then_some(Reason::ReplacesABuiltIn))
}

/// A skill that only a person starts runs wherever they ask for it, so only an audit mentions it.
fn inline(change: &Change, review: &ReviewChange) -> Option<Finding> {
    // One that was isolated has a rule of its own.
    let new = review.new.filter(|new| !review.was_isolated() && is_worth_isolating(new))?;
    let route = new.routes_via(Via::Inline).next()?;
    let is_newly_inline = !review.gained(Via::Inline).is_empty();
    let original = review.old.filter(|_| !is_newly_inline).or_else(|| review.copied_from());
    if original.is_some_and(|old| reason(change.base, old).is_some()) {
        return None;
    }
    let mut cause = Cause::clone(&route.because);
    let mut claim = "will review inside the author's conversation";
    let mut is_usually_meant = false;
    match (!change.is_audit).then(|| reason(change.head, new)).flatten() {
        _ if change.is_audit => {}
        Some(Reason::MeantToBeFresh) => {}
        _ if let Some(dropped) =
            review.old.filter(|_| is_newly_inline).and_then(|old| dropped_hand_over(change, old)) =>
        {
            cause.text =
                format!("It used to hand the judging to {}, which starts fresh. Call that again.", code(dropped));
        }
        Some(Reason::SentWork(call)) => {
            is_usually_meant =
                is_inline_on_purpose(change.head, new) || is_one_step_of_a_procedure(change.head, new, call);
            if new.skill().is_some() {
                let place = if is_newly_inline { cause.place } else { call.place.clone() };
                cause = Cause::new(place, format!("{} has the author run it. {}", call.place.quoted(), cause.text));
            }
        }
        Some(Reason::ReplacesABuiltIn) => {
            (claim, is_usually_meant) = ("will run inline, in place of a built-in review that starts fresh", true);
        }
        None => return None,
    }
    let finding = Finding::new(RULE, &new.name, Claim::OfSubject(claim), cause).defined_in(new.path());
    let finding =
        if change.is_audit { finding.sharing_a_message() } else { finding.usually_meant_if(is_usually_meant) };
    Some(finding.guess_if(review.is_guess || route.is_guess).template_if(change.is_in_new_scope(new.path())))
}

/// The fresh reviewer that a skill called on the base, where it did no judging of its own.
fn dropped_hand_over<'a>(change: &'a Change, old: &Review) -> Option<&'a str> {
    let file = &old.definition().filter(|_| old.only_hands_on)?.real_path;
    let is_its_call = |call: &Call| call.place.path == *file;
    let called = change.reviews().find(|review| review.dropped_calls().any(is_its_call))?.old?;
    called.starts_fresh().then_some(&called.name)
}

/// It works on the change or talks it over, as well as judging it.
fn is_inline_on_purpose(map: &Map, review: &Review) -> bool {
    let Some(definition) = review.definition() else { return review.name != "security-review" };
    !review.role.is_sure_reviewer()
        || map.reliance(definition, true).is_some()
        || language::also_edits(&definition.document)
}

/// A skill's prose names many skills, such as checklists, that are no second opinion. One that is plainly called
/// as a skill, and is named as a review, is taken for one.
fn is_one_step_of_a_procedure(map: &Map, review: &Review, call: &Call) -> bool {
    let is_in_a_definition =
        map.reviews.iter().filter_map(Review::definition).any(|own| own.real_path == call.place.path);
    is_in_a_definition
        && call.wording.form != Form::Literal
        && !(call.wording.target == Target::Skill && is_a_reviewers_name(&review.name))
}

fn from_a_workers_memory(change: &Change) -> Vec<Finding> {
    let before = Vec::from_iter(change.base.reviews_from_memory().map(|old| change.path_now(old.worker.path())));
    let finding = |ReviewFromMemory { worker, place, does_the_work }| {
        let text = format!(
            "With `memory`, it starts from the notes that it took while doing the work. Give the review at {} to another agent.",
            place.quoted()
        );
        let had_memory =
            |old: &Review| old.name == worker.name && old.agent().is_some_and(|old| old.memory().is_some());
        let is_the_call_new = change.base.reviews.iter().any(had_memory);
        let place = if is_the_call_new { place } else { worker.definition()?.place_of("memory") };
        let claim = Claim::OfSubject("will review with the notes that it keeps as a worker");
        let finding = Finding::new(RULE, &worker.name, claim, Cause::new(place, text)).defined_in(worker.path());
        Some(finding.guess_if(true).usually_meant_if(!does_the_work && !change.is_audit))
    };
    change.head.reviews_from_memory().filter(|new| !before.contains(&new.worker.path())).filter_map(finding).collect()
}

fn is_worth_isolating(skill: &Review) -> bool {
    is_declared(skill) || (skill.role.is_likely_reviewer() && !language::is_beside_reviewing(&skill.name))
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
    let is_usually_meant = match &gain.review.who {
        // Most prompts on Stop ask whether the work is finished, which only the conversation can tell.
        Reviewer::Hook(hook) if hook.kind != Kind::Command => !asks_for_a_review(&hook.text),
        // A worker is mostly given an inline skill as knowledge to build with.
        Reviewer::Skill(skill) => gain.route.via == Via::Preload && !skill.is_fresh() && !is_declared(gain.review),
        // A second turn that only may be a review is mostly a plain conversation.
        Reviewer::Launch(_) => review.is_guess && review.old.is_none(),
        _ => false,
    };
    Finding { level: if is_by_flag_or_key { Level::Error } else { Level::Warning }, ..finding }
        .guess_if(gain.is_guess)
        .template_if(gain.may_be_a_template)
        .usually_meant_if(is_usually_meant && !change.is_audit)
}

fn asks_for_a_review(prompt: &str) -> bool {
    let opening = prompt.trim_start().split(['.', ':', '\n']).next().unwrap_or_default().to_lowercase();
    opening.split_whitespace().any(|word| ["review", "reviewer", "audit", "critique"].contains(&word))
}

fn is_declared(review: &Review) -> bool {
    review.role.confidence == Confidence::Declared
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
        language::delegations(document).into_iter().any(|number| is_a_reviewers_name(&line(number).replace(':', " ")))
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
