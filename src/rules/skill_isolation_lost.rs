//! A review that ran fresh, as a skill or as an agent, now runs inline.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{INLINE_STAKES, Rule};
use crate::base::wording::code;
use crate::claude::skill::Skill;
use crate::map::{Review, ReviewChange, Via};

pub const RULE: Rule = Rule::error("skill-isolation-lost").with_stakes(INLINE_STAKES);

/// Whether the base's side was an agent, or a skill with `context: fork`.
pub fn was_isolated(review: &ReviewChange) -> bool {
    review.old.is_some_and(|old| old.runs() && (old.agent().is_some() || old.skill().is_some_and(Skill::is_fresh)))
}

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = review.old.zip(review.new).filter(|(_, new)| new.runs())?;
        let skill = new.skill().filter(|skill| !skill.is_fresh() && !change.head.hands_on(&skill.definition))?;
        let claim = Claim::OfSubject("will now run inside the conversation");
        let is_guess = review.is_guess || (old.only_hands_on && new.routes_via(Via::Inline).next().is_none());
        Some(
            Finding::new(RULE, &new.name, claim, cause(change, old, skill)?).with_detail(new.path()).guess_if(is_guess),
        )
    };
    change.reviews().filter(was_isolated).filter_map(finding).collect()
}

fn cause(change: &Change, old: &Review, new: &Skill) -> Option<Cause> {
    let (before, after) = (old.definition()?, &new.definition);
    if let Some(fault) = new.isolation_fault() {
        return Some(fault);
    }
    if old.skill().is_some() && change.path_now(&before.real_path) == after.real_path {
        return Some(Cause::removed(
            before.place_of("context"),
            "This change removes `context: fork`, which gave it a fresh context.",
        ));
    }
    let text = format!("This file takes the place of {}, and has no `context: fork`.", code(&before.path));
    Some(Cause::new(Place::new(&after.real_path, 1), text).with_repair(&after.document.text, new.isolated()))
}
