//! A reviewer starts fresh, and its prompt leans on the conversation.

use super::Change;
use super::shared::reliance;
use crate::base::finding::Finding;
use crate::base::rule::Rule;

pub const RULE: Rule = Rule::warning("reviewer-expects-context");

pub fn find(change: &Change) -> Vec<Finding> {
    reliance::find(change, RULE, |review| review.role.is_reviewer && review.agent().is_some_and(|agent| agent.loaded()))
}
