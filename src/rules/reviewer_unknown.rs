//! A call names a reviewer that nothing in the repository defines.

use std::cell::LazyCell;

use super::Change;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::{code, nearest};
use crate::claude::{name_key, short_name};
use crate::language::calls::{Form, Target};
use crate::map::call::Call;

pub const RULE: Rule = Rule::warning("reviewer-unknown");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |call: &Call| {
        let (name, is_skill) = (&call.wording.name, call.wording.target == Target::Skill);
        let reviewers = change.head.reviews.iter().filter(|review| {
            review.role.is_reviewer && if is_skill { review.skill().is_some() } else { review.agent().is_some() }
        });
        let is_alike =
            |near: &&str| near.contains(short_name(name)) || strsim::jaro_winkler(name, short_name(near)) > 0.7;
        let near = nearest(name, reviewers.clone().map(|review| &*review.name).filter(|near| short_name(near) == name));
        if let Some(full) = near.filter(|full| !name.contains(':') && full.contains(':')) {
            let text = format!(
                "A plugin's agent answers only to its full name, even inside its plugin. Write {}.",
                code(full)
            );
            let claim = Claim::OfSubject("is called without its plugin's prefix, so the call fails");
            return Finding::new(RULE, name, claim, Cause::new(call.place.clone(), text));
        }
        let near = near.or_else(|| nearest(name, reviewers.map(|review| &*review.name)).filter(is_alike));
        let guess = near.map(|near| format!(" Did you mean {}?", code(near)));
        let outcome = if is_skill || call.wording.form != Form::Literal {
            "Claude will improvise"
        } else {
            "the review does not run as written"
        };
        let text = format!("Unless each person has their own, {outcome}.{}", guess.unwrap_or_default());
        let claim = Claim::OfSubject("cannot be found in the repository under that name");
        Finding::new(RULE, name, claim, Cause::new(call.place.clone(), text)).sharing_a_message()
    };
    let kept_for_users = LazyCell::new(|| change.head.names_kept_elsewhere());
    let calls = change.new_calls_to_nothing().filter(|call| !kept_for_users.contains(&name_key(&call.wording.name)));
    calls.map(finding).collect()
}
