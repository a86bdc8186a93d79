//! The one line that took a scope's posture away, which several rules point to.

use crate::base::cause::{Cause, Place};
use crate::base::finding::Remedy;
use crate::base::wording::code;
use crate::claude::posture::{Forks, Posture};
use crate::claude::session::Session;
use crate::claude::settings::State;
use crate::claude::{FORK_RULE, FORK_VARIABLE, SETTINGS_PATH, switch};
use crate::map::{Diff, Map, ScopePair};
use crate::source::{Entry, path};

/// How to close forks in a scope.
pub fn advice(scope: &Session) -> String {
    let file = path::join(&scope.dir, SETTINGS_PATH);
    if scope
        .settings
        .iter()
        .any(|layer| path::name(&layer.path) != "settings.local.json" && !layer.path.contains("hooks"))
    {
        format!("Add `{FORK_RULE}` to `permissions.deny` in {}.", code(&file))
    } else {
        format!("Create {}, with `{FORK_RULE}` in `permissions.deny`.", code(&file))
    }
}

/// Closing forks in a scope, if nothing there stands in the way.
pub fn remedy(map: &Map, scope: &Session) -> Option<Remedy> {
    let has_settings = map.snapshot.entry(&path::join(&scope.dir, SETTINGS_PATH)).is_some();
    (failed_attempt(scope).is_none() && !scope.posture.declared())
        .then(|| Remedy { dir: scope.dir.clone(), has_settings })
}

/// Why the head's posture is less than the base's. A fault that explains a loss comes before the loss itself.
pub fn cause(change: &Diff, pair: &ScopePair) -> Option<Cause> {
    let before = &pair.base?.posture;
    let lost = lost_declarations(before, &pair.head.posture);
    let held_one = |file: &str| lost.iter().any(|(place, _)| change.path_now(&place.path) == file);
    let discarded = pair.head.settings.iter().find_map(|layer| match &layer.state {
        State::Discarded { cause, .. } if held_one(&layer.path) => Some(cause.clone()),
        _ => None,
    });
    let removed =
        || lost.first().map(|(place, what)| Cause::removed((*place).clone(), format!("This change removes {what}.")));
    // Under a deny rule the variable decided nothing, so the rule's loss is the better cause.
    let turned_on = || if before.rule.is_none() { variable_turned_on(pair) } else { None };
    discarded
        .or_else(|| dangling_link(change, pair))
        .or_else(|| new_lookalike(change, pair))
        .or_else(turned_on)
        .or_else(|| hooks_disabled(pair))
        .or_else(removed)
        .or_else(|| variable_turned_on(pair))
}

/// Each line that held forks back and no longer does, the strongest first.
fn lost_declarations<'a>(before: &'a Posture, after: &Posture) -> Vec<(&'a Place, String)> {
    let mut lost = Vec::new();
    if let (Some(rule), None) = (&before.rule, &after.rule) {
        lost.push((&rule.place, format!("{}, which refused forks", code(&rule.text))));
    }
    if let (Some(guard), None) = (&before.guard, &after.guard) {
        lost.push((guard, "the guard, which turned reviews away from forks".to_owned()));
    }
    if let Some(variable) = &before.variable
        && !before.fork_mode
        && after.fork_mode
    {
        lost.push((&variable.place, format!("the setting of `{FORK_VARIABLE}` that kept forks off")));
    }
    if let Some(effect) = &before.side_effect
        && after.forks != Forks::Closed
    {
        lost.push((&effect.place, format!("what closed forks: {}", effect.value)));
    }
    if let (Some(variable), None) = (&before.variable, &after.variable) {
        let what = format!("`{FORK_VARIABLE}`, so whether subagents run in the background now depends on the version");
        lost.push((&variable.place, what));
    }
    lost
}

fn dangling_link(change: &Diff, pair: &ScopePair) -> Option<Cause> {
    let path = path::join(&pair.head.dir, SETTINGS_PATH);
    let is_link = matches!(change.head.snapshot.entry(&path), Some(Entry::Symlink(_)));
    let [had, has] = [change.base, change.head].map(|side| side.configuration.settings_file(&path).is_some());
    let text = "This symlink leads nowhere, or through too many other links, so Claude Code finds no settings here.";
    (is_link && had && !has && change.base.snapshot.entry(&path) != change.head.snapshot.entry(&path))
        .then(|| Cause::new(Place::new(&path, 1), text))
}

fn new_lookalike(change: &Diff, pair: &ScopePair) -> Option<Cause> {
    let olds: Vec<&str> =
        pair.base?.settings.iter().flat_map(|layer| &layer.lookalikes).map(|cause| &*cause.key).collect();
    let misplaced = change.head.configuration.misplaced.iter().filter(|(dir, _)| {
        *dir == pair.head.dir && !change.base.configuration.misplaced.iter().any(|(old, _)| old == dir)
    });
    pair.head
        .settings
        .iter()
        .flat_map(|layer| &layer.lookalikes)
        .chain(misplaced.map(|(_, cause)| cause))
        .find(|cause| !olds.contains(&&*cause.key))
        .cloned()
}

fn variable_turned_on(pair: &ScopePair) -> Option<Cause> {
    let before = &pair.base?.posture;
    if before.fork_mode || !pair.head.posture.fork_mode {
        return None;
    }
    let variable = pair.head.posture.variable.as_ref()?;
    let layer = pair.base?.settings.iter().find(|layer| layer.path == variable.place.path);
    // If this line was there before, the cause is whatever stopped overriding it.
    if layer.and_then(|layer| layer.env.get(FORK_VARIABLE)).is_some_and(|old| old.value == variable.value) {
        return None;
    }
    turned_on(pair.head)
}

fn hooks_disabled(pair: &ScopePair) -> Option<Cause> {
    let disabled =
        pair.head.settings.iter().find_map(|layer| layer.hooks_disabled.as_ref()).filter(|disabled| disabled.value)?;
    pair.base?
        .posture
        .guard
        .as_ref()
        .map(|_| Cause::new(disabled.place.clone(), "`disableAllHooks` switches the guard off."))
}

/// The line that sets the variable so that forks are on.
pub fn turned_on(scope: &Session) -> Option<Cause> {
    let variable = scope.posture.variable.as_ref()?;
    let mut setting = scope.settings.iter().filter_map(|layer| Some((layer, layer.env.get(FORK_VARIABLE)?)));
    let (layer, _) = setting.next()?;
    let overridden = setting
        .find(|(_, lower)| switch(&lower.value) == Some(false))
        .map(|(_, lower)| format!(", and overrides the {} at {}", code(&lower.value), lower.place.quoted()));
    let text =
        format!("`{FORK_VARIABLE}` at {} turns forks on{}.", code(&variable.value), overridden.unwrap_or_default());
    Some(
        Cause::new(variable.place.clone(), text)
            .with_key(FORK_VARIABLE)
            .with_repair(&layer.text, layer.with_forks_off()),
    )
}

/// What was meant to close an open scope, and does not.
pub fn failed_attempt(scope: &Session) -> Option<Cause> {
    scope.settings.iter().find_map(|layer| match &layer.state {
        State::Discarded { cause, meant_to_close: true } => Some(cause.clone()),
        _ => layer.lookalikes.first().cloned(),
    })
}
