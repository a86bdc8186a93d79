//! Forks go from closed to guarded.

use super::Change;
use super::shared::opening;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::posture::Forks;
use crate::map::ScopePair;

pub const RULE: Rule = Rule::warning("posture-weakened")
    .usually_meant()
    .with_stakes("The guard judges each task and can be wrong, where a closed posture stops every fork.");

pub fn find(change: &Change) -> Vec<Finding> {
    let weakened = change.scopes.iter().filter(|pair| {
        pair.base.is_some_and(|base| base.posture.forks == Forks::Closed) && pair.head.posture.forks == Forks::Guarded
    });
    let finding = |pair: &ScopePair| {
        let claim = Claim::Whole(format!("Forks go from closed to guarded{}", pair.place_words()));
        Some(Finding::new(RULE, pair.subject(), claim, Cause { repair: None, ..opening::cause(change, pair)? }))
    };
    weakened.filter_map(finding).collect()
}
