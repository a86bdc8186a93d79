//! Phrases by which something that starts fresh leans on the conversation.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::claude::document::Definition;
use crate::map::{Diff, Map, Review};

/// The new ones among the agents or skills that `is_subject` picks.
pub fn find(change: &Diff, rule: Rule, is_subject: fn(&Review) -> bool) -> Vec<Finding> {
    let [olds, news] = [change.base, change.head]
        .map(|map| map.reviews.iter().filter(|review| is_subject(review)).collect::<Vec<_>>());
    let findings = |map: &Map, own: &[&Review], others: &[&Review]| -> Vec<Finding> {
        let key = |review: &Review| {
            (review.path().to_owned(), review.definition().and_then(|definition| definition.document.id))
        };
        let unchanged: HashSet<_> = others.iter().map(|other| key(other)).collect();
        let changed = own.par_iter().filter(|own| !unchanged.contains(&key(own)));
        changed.filter_map(|review| finding(rule, map, review.definition()?, review.skill().is_some())).collect()
    };
    change.only_new(&findings(change.base, &olds, &news), &findings(change.head, &news, &olds))
}

fn finding(rule: Rule, map: &Map, definition: &Definition, is_skill: bool) -> Option<Finding> {
    let reliance = map.reliance(definition, is_skill)?;
    let (claim, advice) = if reliance.asks_user {
        (
            "cannot ask the user anything",
            "needs an answer, and a skill with `context: fork` runs with nobody to ask. Take the answer as an argument.",
        )
    } else {
        (
            "will not see the conversation",
            "leans on the parent's conversation, and it starts fresh. Have the caller pass what it needs.",
        )
    };
    let cause =
        Cause::new(Place::new(&definition.real_path, reliance.line), format!("{} {advice}", code(&reliance.phrase)));
    Some(Finding::new(rule, &definition.name, Claim::OfSubject(claim), cause))
}
