//! A review that ran fresh, as a skill or as an agent, now runs inline.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{INLINE_STAKES, Rule};
use crate::base::wording::code;
use crate::claude::document::Definition;
use crate::claude::skill::Skill;
use crate::language;
use crate::map::{Review, ReviewChange, Via};
use crate::source::syntax::text;

pub const RULE: Rule = Rule::error("skill-isolation-lost").with_stakes(INLINE_STAKES);

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = review.old.zip(review.new).filter(|(_, new)| new.runs())?;
        let skill = new.skill().filter(|skill| !skill.is_fresh())?;
        // One that hands the judging on loses nothing, unless its `agent` key shows that isolation is still meant.
        let hands_on = change.head.hands_on(&skill.definition);
        if hands_on && skill.agent().is_none() {
            return None;
        }
        // Isolated, it had nobody to ask, so this repairs it.
        let waits = |definition: &Definition| language::waits_for_user(&definition.document).is_some();
        if waits(old.definition()?) && waits(&skill.definition) {
            return None;
        }
        let claim = Claim::OfSubject("will now run inside the conversation");
        let is_guess =
            review.is_guess || hands_on || (old.only_hands_on && new.routes_via(Via::Inline).next().is_none());
        let mut cause = cause(change, old, skill)?;
        cause.repair.take_if(|_| language::may_need_its_caller(&skill.definition.document));
        Some(Finding::new(RULE, &new.name, claim, cause).defined_in(new.path()).guess_if(is_guess))
    };
    change.reviews().filter(ReviewChange::was_isolated).filter_map(finding).collect()
}

fn cause(change: &Change, old: &Review, new: &Skill) -> Option<Cause> {
    let (before, after) = (old.definition()?, &new.definition);
    if let Some(fault) = new.isolation_fault() {
        return Some(fault);
    }
    let text = if old.skill().is_none() || change.path_now(&before.real_path) != after.real_path {
        format!("This file takes the place of {}, and has no `context: fork`.", code(&before.path))
    } else if let Some(context) = after.document.field("context") {
        let text = format!("`context` is now {}. Only `context: fork` isolates it.", code(&context.to_js_string()));
        let (place, source) = (after.place_of("context"), &after.document.text);
        let restored = text::replace_line(source, place.line, "context: fork");
        return Some(Cause::new(place, text).with_repair(source, restored));
    } else {
        let text = "This change removes `context: fork`, which gave it a fresh context. Put it back.";
        return Some(Cause::removed(before.place_of("context"), text));
    };
    Some(Cause::new(Place::new(&after.real_path, 1), text).with_repair(&after.document.text, new.isolated()))
}
