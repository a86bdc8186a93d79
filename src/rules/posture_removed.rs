//! A scope no longer declares or holds its fork posture.

use super::Change;
use super::shared::opening;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{FORK_STAKES, Rule};
use crate::map::ScopePair;

pub const RULE: Rule = Rule::error("posture-removed").with_minor_cases().with_stakes(FORK_STAKES);

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |pair: &ScopePair| {
        let (before, after) = (&pair.base?.posture, &pair.head.posture);
        let lost_variable = before.variable.is_some() && after.variable.is_none();
        let lost_any = lost_variable
            || (before.rule.is_some() && after.rule.is_none())
            || (before.guard.is_some() && after.guard.is_none());
        let is_grave = lost_any && (pair.opened() || !after.declared());
        if pair.is_gone || after.unseen || !(is_grave || (lost_variable && after.rule.is_some())) {
            return None;
        }
        let what = if pair.opened() {
            "Forks are no longer held back"
        } else if is_grave {
            "No fork posture is declared any more"
        } else {
            "Only the deny rule is left to hold the posture"
        };
        let claim = Claim::Whole(format!("{what}{}", pair.place_words()));
        Some(Finding::new(RULE, pair.subject(), claim, opening::cause(change, pair)?).warning_if(!is_grave))
    };
    change.scopes.iter().filter_map(finding).collect()
}
