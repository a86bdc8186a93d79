//! The root's posture is less than the policy requires.

use super::Change;
use super::shared::opening;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::SETTINGS_PATH;
use crate::claude::session::Session;
use crate::map::Map;
use crate::policy::{Item, Require};

pub const RULE: Rule = Rule::error("policy-unmet");

pub fn find(change: &Change) -> Vec<Finding> {
    let Some(require) = unmet_requirement(change) else { return Vec::new() };
    if is_left_as_it_was(change, require) {
        return Vec::new();
    }
    let root = &change.scopes[0];
    let was_met = root.base.is_some_and(|base| require.value.is_met_by(&base.posture));
    let lost = if was_met { opening::cause(change, root) } else { None };
    let cause = lost.or_else(|| opening::failed_attempt(root.head)).unwrap_or_else(|| never_declared(root.head));
    let claim =
        Claim::Whole(format!("The policy at {} requires a `{}` posture", require.place.quoted(), require.value.name()));
    vec![Finding::new(RULE, ".", claim, cause)]
}

pub fn notes(change: &Change) -> Vec<String> {
    match unmet_requirement(change) {
        Some(require) if is_left_as_it_was(change, require) => vec![format!(
            "The repository already falls short of `require: {}`. The next change to its settings or agents must meet it.",
            require.value.name()
        )],
        _ => Vec::new(),
    }
}

fn unmet_requirement<'a>(change: &'a Change) -> Option<&'a Item<Require>> {
    let uses_claude_code = has_claude_folder(change.base) || has_claude_folder(change.head);
    let require = change.facts.policy.settings.require.as_ref()?;
    (uses_claude_code && falls_short(change.head, require)).then_some(require)
}

/// Whether the shortfall is none of the change's doing.
fn is_left_as_it_was(change: &Change, require: &Item<Require>) -> bool {
    let was_so = if has_claude_folder(change.base) { falls_short(change.base, require) } else { !change.is_audit };
    was_so && !change.facts.touches_settings_or_agents
}

fn has_claude_folder(map: &Map) -> bool {
    map.snapshot.entry(".claude").is_some()
}

fn falls_short(map: &Map, require: &Item<Require>) -> bool {
    map.scope("").is_some_and(|root| !require.value.is_met_by(&root.posture))
}

fn never_declared(root: &Session) -> Cause {
    let (place, reason) = root.posture.reason();
    let settings = root.settings.last().map(|layer| &*layer.path);
    let file = settings.or(root.roster.agents.first().map(|agent| &*agent.definition.real_path));
    let place = place.cloned().unwrap_or_else(|| Place::new(file.unwrap_or(SETTINGS_PATH), 1));
    Cause::new(place, format!("Forks are {}: {reason}. {}", root.posture.forks.name(), opening::advice(root)))
}
