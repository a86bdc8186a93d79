//! A review goes away, or nothing calls it any more.

use super::Change;
use super::shared::launches;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::claude::hooks::Kind;
use crate::launch::{Effect, Launch, Need, Requirement, State};
use crate::map::{Review, ReviewChange, Reviewer};

pub const RULE: Rule = Rule::warning("reviewer-removed").usually_meant();

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let old = review.old.filter(|old| old.role.is_reviewer && old.runs() && !change.head.hides(old.path()))?;
        let is_in_ci = change.base.launch_of(old).is_some_and(|launch| launch.is_in_ci);
        if !review.broken_calls().is_empty()
            || review.moved_to().is_some()
            || review.cannot_be_found().is_some()
            || review.is_in_a_broken_hook()
            || (review.is_guess && old.agent().is_none() && !is_in_ci)
        {
            return None;
        }
        match review.new {
            None if let Some(path) = review.new_path().filter(|_| !has_a_stand_in(change, old)) => {
                let text = format!("It is moved to {}, and no call to it is left.", code(path));
                Some(of_subject(old, "will no longer be loaded", Cause::removed(old.place.clone(), text)))
            }
            None => deleted(change, old),
            Some(new) => out_of_use(change, &review, old, new),
        }
    };
    change.reviews().filter_map(finding).collect()
}

fn of_subject(old: &Review, predicate: &'static str, cause: Cause) -> Finding {
    Finding::new(RULE, &old.name, Claim::OfSubject(predicate), cause).defined_in(old.path())
}

/// Whether something else answers to its name where it stood, such as a copy in the folder above.
fn has_a_stand_in(change: &Change, old: &Review) -> bool {
    let roster = &change.head.scope_around(old.path()).roster;
    roster.agents_called(&old.name).next().is_some() || roster.skill(&old.name).is_some()
}

fn deleted(change: &Change, old: &Review) -> Option<Finding> {
    let removed = |text: &str| Cause::removed(old.place.clone(), text);
    Some(match &old.who {
        _ if has_a_stand_in(change, old) => return None,
        Reviewer::Agent(_) => {
            of_subject(old, "will be deleted", removed("No call is known to break, but its reviews stop."))
        }
        Reviewer::Skill(skill) if skill.is_fresh() => of_subject(
            old,
            "will be deleted",
            Cause::removed(
                skill.definition.place_of("context"),
                "This review skill ran fresh, and Claude Code no longer finds it.",
            ),
        ),
        Reviewer::Launch(index) => {
            let launch = &change.base.launches[*index];
            let is_elsewhere_too = change.head.launches.iter().any(|other| {
                let is_its_retry =
                    other.job.as_ref().zip(launch.job.as_ref()).is_some_and(|(new, old)| new.title == old.title);
                let is_now_called = other.start().path != other.place.path && launch.started_at.is_none();
                other.task == launch.task && (is_its_retry || is_now_called)
            });
            if is_elsewhere_too
                || launch.is_turn
                || change.head.unread_scripts.iter().any(|(place, _)| place.path == launch.place.path)
            {
                return None;
            }
            launches::of_review(
                RULE,
                launch,
                "will no longer run",
                Cause::removed(launch.start().clone(), "Nothing else in the repository takes its place."),
            )
        }
        Reviewer::Hook(hook) if hook.kind == Kind::Command && old.starts_fresh() => {
            // Its launch, or the reviewer that it called, may say so already.
            let is_said = |other: ReviewChange| other.lost_last_caller().is_some() || !other.broken_calls().is_empty();
            if old.only_hands_on || change.reviews().any(is_said) {
                return None;
            }
            of_subject(
                old,
                "no longer asks for a review",
                removed("Its reviewer runs only when something else calls it."),
            )
        }
        // Removing one that saw the conversation is what `review-inherits` asks for.
        Reviewer::Hook(_) if old.starts_fresh() => of_subject(old, "will be deleted", removed("Its reviews stop.")),
        Reviewer::Skill(_) if old.judges() => {
            of_subject(old, "will be deleted", removed("Claude Code no longer finds this review skill."))
        }
        _ => return None,
    })
}

fn out_of_use(change: &Change, review: &ReviewChange, old: &Review, new: &Review) -> Option<Finding> {
    if let (Reviewer::Launch(before), Reviewer::Launch(after)) = (&old.who, &new.who) {
        return narrowed(change, review, &change.base.launches[*before], &change.head.launches[*after]);
    }
    let mut calls = new.callers.iter().map(|&index| &change.head.calls[index]);
    let is_loaded_by_a_launch = calls.any(|call| call.launch.is_some() && call.reaches());
    if old.is_in_use() && !new.is_in_use() && new.runs() && !is_loaded_by_a_launch {
        return Some(of_subject(
            old,
            "is no longer loaded",
            Cause::new(new.place.clone(), "No settings of the repository enable its plugin any more."),
        ));
    }
    let is_shelved =
        change.is_in_new_scope(new.path()) && new.callers.is_empty() && old.is_in_use() && !has_a_stand_in(change, old);
    if is_shelved && change.head.scope_around(old.path()).dir == change.base.scope_around(old.path()).dir {
        let text = format!("It is moved to {}, which only sessions in that folder load.", code(new.path()));
        return Some(of_subject(old, "will no longer be loaded", Cause::removed(old.place.clone(), text)));
    }
    let call = review.lost_last_caller()?;
    let is_replaced = change.new_calls_to_nothing().any(|other| other.place.path == call.place.path)
        || super::shared::self_review::in_place_of(change, call).is_some();
    (!is_replaced).then(|| {
        of_subject(
            old,
            "loses its last caller",
            Cause::removed(
                call.place.clone(),
                "Nothing else sends work to it, so it runs only if Claude happens to choose it.",
            ),
        )
    })
}

fn narrowed(change: &Change, review: &ReviewChange, before: &Launch, after: &Launch) -> Option<Finding> {
    let finding = |predicate: &str, cause: Cause| Some(launches::of_review(RULE, after, predicate, cause));
    if let Some(place) = after.switched_off() {
        return finding("will no longer run", Cause::new(place.clone(), "This line keeps it from ever running."));
    }
    // A launch that leaves a workflow for a script may be started in a way that cannot be followed.
    let is_same_script = before.place.path == after.place.path || before.started_at.is_some();
    if before.is_automatic() && !after.is_automatic() && is_same_script {
        let cause = match after.job.as_ref().and_then(|job| job.only_on_demand.as_ref()) {
            Some(place) if place.path == before.start().path => {
                Cause::new(place.clone(), "No event starts this workflow, so it runs only on request.")
            }
            _ => Cause::removed(before.start().clone(), "This line started the review."),
        };
        return finding("is no longer started by CI or a hook", cause);
    }
    // Where the same line breaks it, that is the thing to say.
    let breaks = review.lost_needs(Effect::Breaks);
    let is_broken = breaks.iter().any(|need| need.stops_the_review() || need.requirement == Requirement::Trigger);
    // As when a review of the new commits alone is added for later pushes.
    let is_taken_over = |lost: &Need| {
        let added = change.reviews().filter(|other| other.old.is_none()).filter_map(|other| other.new);
        added
            .flat_map(|new| change.head.needs_of(new))
            .any(|need| need.requirement == lost.requirement && need.state == State::Met)
    };
    let need = review.lost_needs(Effect::Narrows).into_iter().find(|need| !is_broken && !is_taken_over(need))?;
    let predicate = match need.requirement {
        Requirement::NewPulls | Requirement::ReadyPulls => "no longer runs on an ordinary pull request",
        Requirement::LaterPushes => "no longer runs on later pushes",
        Requirement::EveryPath => "now runs only for some paths",
        _ => "no longer runs for the main branch",
    };
    finding(predicate, need.because.clone())
}
