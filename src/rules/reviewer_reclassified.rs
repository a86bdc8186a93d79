//! An edit makes a reviewer read as a worker.

use super::Change;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::map::ReviewChange;

pub const RULE: Rule = Rule::warning("reviewer-reclassified").usually_meant();

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = review.old.zip(review.new)?;
        let agent = new.agent().filter(|agent| agent.loaded() && old.agent().is_some_and(|old| old.loaded()))?;
        if !old.role.is_reviewer || !new.role.differs_from(&old.role) {
            return None;
        }
        let text = format!(
            "It now reads as a worker ({}), so it is no longer guarded. If it still reviews, list it under `reviewers` in the policy.",
            new.role.reason()
        );
        let cause =
            Cause::new(agent.definition.place_of(if old.name == new.name { "description" } else { "name" }), text);
        Some(
            Finding::new(RULE, &old.name, Claim::OfSubject("will no longer count as a reviewer"), cause)
                .defined_in(new.path()),
        )
    };
    change.reviews().filter_map(finding).collect()
}
