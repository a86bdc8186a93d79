//! A review that could fail its job can now pass without a verdict.

use super::Change;
use super::shared::launches;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::launch::{Effect, Requirement};
use crate::map::ReviewChange;

pub const RULE: Rule =
    Rule::warning("review-fails-open").with_stakes("The check would be green with no review behind it.");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = (review.old?, review.new?);
        let launches = change.base.launch_of(old).zip(change.head.launch_of(new));
        let is_orphaned = launches.is_some_and(|(old, new)| old.is_automatic() && !new.is_automatic());
        let need =
            *review.lost_needs(Effect::FailsOpen).first().filter(|_| !is_orphaned && !review.is_in_a_broken_hook())?;
        let predicate = if need.requirement == Requirement::Verified {
            "is no longer verified"
        } else {
            "can now pass without a verdict"
        };
        Some(launches::of_any_review(RULE, change.head, new, predicate, need.because.clone()))
    };
    change.reviews().filter_map(finding).collect()
}
