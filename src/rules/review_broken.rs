//! A review in CI, a script or a hook cannot start, read the change or deliver its result.

use std::collections::HashSet;

use super::Change;
use super::shared::launches;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::launch::{Effect, Launch, Need, Requirement, What};
use crate::map::ReviewChange;

pub const RULE: Rule = Rule::error("review-broken").with_minor_cases();

pub fn find(change: &Change) -> Vec<Finding> {
    change.reviews().flat_map(|review| of_review(change, review)).collect()
}

fn of_review(change: &Change, review: ReviewChange) -> Vec<Finding> {
    let old = review.old.and_then(|old| change.base.launch_of(old));
    if let Some((old, cause)) = old.zip(review.cannot_be_found()).filter(|_| !review.is_in_a_broken_hook()) {
        return vec![
            launches::of_review(RULE, old, "cannot start", cause)
                .warning_if(!review.worked())
                .guess_if(review.is_guess),
        ];
    }
    let Some(new) = review.new else { return Vec::new() };
    let launch = change.head.launch_of(new);
    if review.old.is_none() && is_hardly_a_review(change, &review, launch) {
        return Vec::new();
    }
    let events = old.and_then(|old| old.job.as_ref()).zip(launch.and_then(|new| new.job.as_ref()));
    // Taking an event away, and adding none, is how a review that shares its workflow is switched off.
    let only_drops_events =
        events.is_some_and(|(old, new)| new.events != old.events && new.events.is_subset(&old.events));
    let is_a_newer_pin = old.zip(launch).is_some_and(|(old, new)| old.differs_only_in_release(new));
    // That it worked by hand says nothing of a job or a hook that is new.
    let is_newly_automatic = old.zip(launch).is_some_and(|(old, new)| !old.is_automatic() && new.is_automatic());
    let within_file = launch.map_or(&new.name, |launch| launch.job.as_ref().map_or(&launch.source, |job| &job.id));
    let finding = |need: &Need| {
        let predicate = match need.requirement.what() {
            _ if need.requirement == Requirement::KnownName => "does not get all that it is given",
            What::Start if need.is_minor => "does not always start",
            What::Start => "cannot start",
            What::Read if need.requirement == Requirement::Instructions => "cannot get its instructions",
            What::Read => "cannot read the change",
            _ if matches!(need.requirement, Requirement::InlineComments | Requirement::ProgressComment) => {
                "cannot post its findings"
            }
            _ => "cannot deliver its result",
        };
        let finding = launches::of_any_review(RULE, change.head, new, predicate, need.because.clone());
        // One script may serve the hooks of many events.
        let shares_a_message = launch.is_none() && need.requirement == Requirement::Script && !change.is_audit;
        Finding { shares_a_message, ..finding }
            .with_detail(&format!("{within_file} {:?} {}", need.requirement, need.because.key))
            .warning_if(!review.worked() || is_a_newer_pin || is_newly_automatic)
            .warning_if(only_drops_events && need.requirement == Requirement::Trigger)
            .guess_if(review.is_guess || need.is_minor)
    };
    // Several needs that one line leaves unmet have one cause.
    let (mut lost, mut places) = (review.lost_needs(Effect::Breaks), HashSet::new());
    lost.sort_by_key(|need| need.is_minor);
    lost.into_iter().filter(|need| places.insert(&need.because.place)).map(finding).collect()
}

/// Scheduled upkeep often reads like a review, and a new nested `.claude` is often installed elsewhere with its scripts.
fn is_hardly_a_review(change: &Change, review: &ReviewChange, launch: Option<&Launch>) -> bool {
    match launch {
        Some(launch) => {
            review.is_guess
                && launch.job.as_ref().is_some_and(|job| job.events.contains("schedule") && !job.is_on_pull_requests)
        }
        None => !change.is_audit && change.is_in_new_scope(review.reviewer.path()),
    }
}
