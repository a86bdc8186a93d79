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
        let (old, new) = (change.base.launch_of(review.old?)?, change.head.launch_of(review.new?)?);
        let need =
            *review.lost_needs(Effect::FailsOpen).first().filter(|_| new.is_automatic() || !old.is_automatic())?;
        let predicate = if need.requirement == Requirement::Verified {
            "is no longer verified"
        } else {
            "can now pass without a verdict"
        };
        Some(launches::of_review(RULE, new, predicate, need.because.clone()))
    };
    change.reviews().filter_map(finding).collect()
}
