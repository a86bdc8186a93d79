//! An instruction sends a review to a fork subagent.

use super::Change;
use super::shared::fork_requests::findings;
use crate::base::finding::Finding;
use crate::base::rule::{FORK_STAKES, Rule};

pub const RULE: Rule = Rule::warning("review-forked").with_stakes(FORK_STAKES);

pub fn find(change: &Change) -> Vec<Finding> {
    let advice = "Call a reviewer by name instead: a named agent always starts fresh.";
    let [olds, news] = change.changed_instructions(|_| false).map(|instructions| {
        findings(&instructions, RULE, "This instruction sends a review to a fork", advice, |request| request.is_review)
    });
    change.only_new(&olds, &news)
}
