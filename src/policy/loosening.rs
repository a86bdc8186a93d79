//! The ways in which one policy is looser than another.

use super::file::{Item, PolicyFile, Require};
use super::{Key, Policy};
use crate::base::cause::{Cause, Place, Side};
use crate::base::rule::Rule;
use crate::base::wording::code;

pub struct Loosening {
    pub key: Key,
    pub cause: Cause,
}

/// What `new` allows and `old` does not. A line that only `old` has is on the base's side.
pub fn between(old: &PolicyFile, new: &PolicyFile) -> Vec<Loosening> {
    let mut found = Vec::new();
    // `what` tells it from other loosenings of its key, so that the approval of one waives no other.
    let mut note = |key: Key, what: &str, cause: Cause| {
        found.push(Loosening { key, cause: cause.with_key(&format!("{} {what}", key.name())) });
    };
    let lacks = |list: &[Item<String>], item: &Item<String>| !list.iter().any(|other| other.value == item.value);
    for (key, old, new) in [
        (Key::Workers, &old.workers, &new.workers),
        (Key::Ignore, &old.ignore, &new.ignore),
        (Key::Approvers, &old.approvers, &new.approvers),
        (Key::Allow, &old.allow, &new.allow),
    ] {
        for item in new.iter().filter(|item| lacks(old, item)) {
            note(
                key,
                &item.value,
                Cause::new(item.place.clone(), format!("It adds {} to `{}`.", code(&item.value), key.name())),
            );
        }
    }
    for item in old.reviewers.iter().filter(|item| lacks(&new.reviewers, item)) {
        note(
            Key::Reviewers,
            &item.value,
            Cause::removed(item.place.clone(), format!("It drops {} from `reviewers`.", code(&item.value))),
        );
    }
    for Item { value: waiver, place } in &new.waivers {
        let covers = |old: &Item<super::Waiver>| {
            old.value.rule == waiver.rule
                && old.value.until >= waiver.until
                && (old.value.subject.is_none() || old.value.subject == waiver.subject)
        };
        if !old.waivers.iter().any(covers) {
            let subject = waiver.subject.as_deref().map_or_else(|| "every subject".to_owned(), code);
            let text = format!("It waives `{}` for {subject} until {}.", waiver.rule.name, waiver.until);
            note(
                Key::Waivers,
                &format!("{} {} {}", waiver.rule.name, waiver.until, waiver.subject.as_deref().unwrap_or_default()),
                Cause::new(place.clone(), text),
            );
        }
    }
    let mut named: Vec<Rule> = old.rules.iter().chain(&new.rules).map(|item| item.value.0).collect();
    named.sort_by_key(|rule| rule.name);
    named.dedup();
    for &rule in &named {
        let mut levels = old.levels(rule).into_iter().zip(new.levels(rule)).rev();
        let Some((before, after)) = levels.find(|(before, after)| after < before) else { continue };
        let text = format!("It lowers `{}` from {} to {}.", rule.name, before.name(), after.name());
        if let Some(cause) = changed(old.set_level(rule), new.set_level(rule), text) {
            note(Key::Rules, &format!("{} {}", rule.name, after.name()), cause);
        }
    }
    let is_set_anyway = named.iter().any(|rule| rule.needs_approval);
    if new.approvers.is_empty()
        && !is_set_anyway
        && let Some(approver) = old.approvers.first()
    {
        let text = "It drops the last of the `approvers`, so the policy could be loosened with no approval.";
        note(Key::Approvers, "", Cause::removed(approver.place.clone(), text));
    }
    let required = |file: &PolicyFile| file.require.as_ref().map(|item| item.value);
    if let Some(before) = required(old).filter(|&before| required(new) < Some(before)) {
        let text = format!("It no longer requires `{}`.", before.name());
        if let Some(cause) = changed(old.require.as_ref(), new.require.as_ref(), text) {
            note(Key::Require, required(new).map_or("", Require::name), cause);
        }
    }
    if new.version() < old.version() {
        let text = format!("It assumes Claude Code {} in place of {}.", new.version(), old.version());
        if let Some(cause) = changed(old.claude_code.as_ref(), new.claude_code.as_ref(), text) {
            note(Key::ClaudeCode, &new.version().to_string(), cause);
        }
    }
    found
}

/// What a change loosens, by what is in force before and after. Each cause is in the repository's own file.
pub fn of_change(old: &Policy, new: &Policy) -> Vec<Cause> {
    let mut causes = in_force(old, new);
    if let Some((whole, parent)) = new.confidential.as_ref().zip(new.own.extends.as_ref()) {
        // What the repository's own file drops, the new central policy may well supply.
        causes.retain(|cause| cause.side == Side::Head);
        if in_force(old, whole).iter().any(|cause| !causes.contains(cause)) {
            let text = format!(
                "With {} it allows more than before. That policy may be private, so read it there.",
                code(&parent.value)
            );
            causes.push(Cause::new(parent.place.clone(), text).with_key(&format!("extends {}", parent.value)));
        }
    }
    causes
}

fn in_force(old: &Policy, new: &Policy) -> Vec<Cause> {
    // `allow` binds the repositories that extend this one, whatever binds this one.
    let with_own_allow = |side: &Policy| PolicyFile { allow: side.own.allow.clone(), ..side.settings.clone() };
    let (before, after) = (with_own_allow(old), with_own_allow(new));
    let mut causes: Vec<Cause> = between(&before, &after).into_iter().map(|loosening| loosening.cause).collect();

    // Where forks were closed only by an old default, a newer version makes opening them an old problem.
    if !before.approvers.is_empty()
        && after.version() > before.version()
        && !after.version().forks_like(before.version())
    {
        let text =
            format!("It assumes Claude Code {}, which forks differently from {}.", after.version(), before.version());
        causes.extend(
            changed(before.claude_code.as_ref(), after.claude_code.as_ref(), text)
                .map(|cause| cause.with_key(&format!("claude_code {}", after.version()))),
        );
    }

    let is_own = |cause: &Cause| [old, new].iter().any(|side| side.own.origin == cause.place.path);
    let (mut own, central): (Vec<Cause>, Vec<Cause>) = causes.into_iter().partition(is_own);
    match &old.own.extends {
        Some(parent) if !old.own.extends_same(&new.own) => {
            let text = format!("It no longer extends {}.", code(&parent.value));
            let key = format!("extends {}", new.own.extends.as_ref().map_or("", |parent| &parent.value));
            own.extend(changed(Some(parent), new.own.extends.as_ref(), text).map(|cause| cause.with_key(&key)));
        }
        _ => {
            let place =
                new.own.extends.as_ref().map_or_else(|| Place::new(super::PATH, 1), |parent| parent.place.clone());
            own.extend(central.into_iter().map(|cause| Cause::new(place.clone(), cause.text).with_key(&cause.key)));
        }
    }
    own
}

/// On the new line if there is one, or else on the old.
fn changed<T>(old: Option<&Item<T>>, new: Option<&Item<T>>, text: String) -> Option<Cause> {
    match new {
        Some(new) => Some(Cause::new(new.place.clone(), text)),
        None => Some(Cause::removed(old?.place.clone(), text)),
    }
}
