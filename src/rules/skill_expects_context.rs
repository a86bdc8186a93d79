//! An isolated skill leans on the conversation, or asks the user.

use super::Change;
use super::shared::reliance;
use crate::base::finding::Finding;
use crate::base::rule::Rule;

pub const RULE: Rule = Rule::warning("skill-expects-context");

pub fn find(change: &Change) -> Vec<Finding> {
    reliance::find(change, RULE, |review| review.runs() && review.skill().is_some_and(|skill| skill.is_fresh()))
}
