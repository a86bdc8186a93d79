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
        let was_delivered = old.is_none_or(|old| old.undelivered.is_none());
        if let Some(cause) = &new.undelivered
            && was_delivered
            && new.switched_off.is_none()
        {
            return Some(launches::finding(RULE, new, "reviews, and never shows its result", cause.clone()));
        }
        Some(launches::finding(RULE, new, "can now pass without a verdict", weakened_gate(old?, new)?))
    };
    change.reviews().filter_map(finding).collect()
}

fn weakened_gate(old: &Launch, new: &Launch) -> Option<Cause> {
    if new.switched_off.is_some() || (old.is_automatic() && !new.is_automatic()) {
        return None;
    }
    if let (None, Some(place)) = (&old.skipped_by, &new.skipped_by)
        && old.gate >= Gate::OnRejection
    {
        let text = "When Claude Code cannot start, this line passes the job with no review. Have it exit 1.";
        return Some(Cause::new(place.clone(), text));
    }
    if new.gate >= old.gate {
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
