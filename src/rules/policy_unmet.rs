//! The root's posture is less than the policy requires.

use super::Change;
use super::shared::opening;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::map::Map;
use crate::policy::{Item, Require};

pub const RULE: Rule = Rule::error("policy-unmet");

pub fn find(change: &Change) -> Vec<Finding> {
    let Some((require, false)) = shortfall(change) else { return Vec::new() };
    let root = &change.scopes[0];
    let met_before = root.base.is_some_and(|base| require.value.is_met_by(&base.posture));
    let cause = opening::cause(change, root)
        .filter(|_| met_before)
        .or_else(|| opening::failed_attempt(root.head))
        .unwrap_or_else(|| {
            let (place, reason) = root.head.posture.reason();
            let fallback = root.head.settings.last().map(|layer| &layer.path).or(root
                .head
                .roster
                .agents
                .first()
                .map(|agent| &agent.definition.real_path));
            let place = place
                .cloned()
                .unwrap_or_else(|| Place::new(fallback.map_or(crate::claude::SETTINGS_PATH, String::as_str), 1));
            Cause::new(
                place,
                format!("Forks are {}: {reason}. {}", root.head.posture.forks.name(), opening::advice(root.head)),
            )
        });
    let claim =
        Claim::Whole(format!("The policy at {} requires a `{}` posture", require.place.quoted(), require.value.name()));
    vec![Finding::new(RULE, ".", claim, cause)]
}

/// The requirement, if the root falls short of it, and whether that is none of the change's doing.
fn shortfall<'a>(change: &'a Change) -> Option<(&'a Item<Require>, bool)> {
    let require = change.facts.policy.settings.require.as_ref()?;
    let has_claude = |map: &Map| map.snapshot.entry(".claude").is_some();
    let falls_short = |map: &Map| map.scope("").is_some_and(|root| !require.value.is_met_by(&root.posture));
    let was_so = has_claude(change.base) && falls_short(change.base) || !has_claude(change.base) && !change.is_audit;
    ((has_claude(change.base) || has_claude(change.head)) && falls_short(change.head))
        .then_some((require, was_so && !change.facts.touches_settings_or_agents))
}

pub fn notes(change: &Change) -> Vec<String> {
    let Some((require, true)) = shortfall(change) else { return Vec::new() };
    vec![format!(
        "The repository already falls short of `require: {}`. The next change to its settings or agents must meet it.",
        require.value.name()
    )]
}
