//! A review that gated can now pass without a verdict, or a review cannot deliver its result.

use super::Change;
use super::shared::launches;
use crate::base::cause::Cause;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::launch::{Gate, Launch};
use crate::map::ReviewChange;

pub const RULE: Rule =
    Rule::warning("review-fails-open").with_stakes("The check would be green with no review behind it.");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = (review.old.and_then(|old| change.base.launch_of(old)), change.head.launch_of(review.new?)?);
        if let Some(place) = new
            .undelivered
            .as_ref()
            .filter(|_| old.is_none_or(|old| old.undelivered.is_none()) && new.switched_off.is_none())
        {
            let cause = Cause::new(
                place.clone(),
                "The code-review plugin posts nothing unless it is given `--comment`. Add that to the prompt.",
            );
            return Some(launches::finding(RULE, new, "reviews, and never shows its result", cause));
        }
        Some(launches::finding(RULE, new, "can now pass without a verdict", weakened_gate(old?, new)?))
    };
    change.reviews().filter_map(finding).collect()
}

fn weakened_gate(old: &Launch, new: &Launch) -> Option<Cause> {
    if new.gate >= old.gate || new.switched_off.is_some() || (old.is_automatic() && !new.is_automatic()) {
        return None;
    }
    match &new.swallowed_by {
        Some(place) if old.swallowed_by.is_none() || old.gate >= Gate::OnRejection => {
            Some(Cause::new(place.clone(), "This line throws away the failure that used to stop the job."))
        }
        _ if new.gate == Gate::OnRejection => Some(Cause::new(
            new.place.clone(),
            "It fails only on a bad verdict, so an empty answer passes. Test for the good verdict instead.",
        )),
        _ if old.gate >= Gate::OnRejection => {
            Some(Cause::new(new.place.clone(), "Its verdict used to decide the job, and nothing tests it any more."))
        }
        _ => None,
    }
}
