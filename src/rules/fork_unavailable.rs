//! An instruction asks for a fork where forks are closed.

use super::Change;
use super::shared::fork_requests::findings;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::claude::posture::Forks;
use crate::map::{Instruction, Map};

pub const RULE: Rule = Rule::warning("fork-unavailable");

pub fn find(change: &Change) -> Vec<Finding> {
    let is_closed = |map: &Map, instruction: &Instruction| {
        let posture = &map.scope_around(&instruction.dir).posture;
        // With an agent of that name, the call runs it.
        posture.forks == Forks::Closed && (posture.side_effect.is_none() || posture.rule.is_some())
    };
    let [mut olds, mut news] = change
        .changed_instructions(|instruction| is_closed(change.base, instruction) != is_closed(change.head, instruction));
    olds.retain(|instruction| is_closed(change.base, instruction));
    news.retain(|instruction| is_closed(change.head, instruction));
    let advice = "Forks are closed here, so the call will fail. Name an agent instead.";
    let [olds, news] = [olds, news].map(|instructions| {
        findings(&instructions, RULE, "This instruction asks for a fork", advice, |request| !request.typed_by_person)
    });
    change.only_new(&olds, &news)
}
