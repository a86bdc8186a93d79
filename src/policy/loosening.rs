//! The ways in which one policy is looser than another.

use super::file::{Item, PolicyFile};
use crate::catalog::Rule;
use crate::cause::Cause;
use crate::wording::code;

pub struct Loosening {
    pub key: &'static str,
    pub cause: Cause,
}

/// What `new` allows and `old` does not. A line that only `old` has is on the base's side.
pub fn between(old: &PolicyFile, new: &PolicyFile) -> Vec<Loosening> {
    let mut found = Vec::new();
    let mut note = |key, cause| found.push(Loosening { key, cause });
    let lacks = |list: &[Item<String>], item: &Item<String>| !list.iter().any(|other| other.value == item.value);
    for (key, old, new) in [
        ("workers", &old.workers, &new.workers),
        ("ignore", &old.ignore, &new.ignore),
        ("approvers", &old.approvers, &new.approvers),
        ("allow", &old.allow, &new.allow),
    ] {
        for item in new.iter().filter(|item| lacks(old, item)) {
            note(key, Cause::new(item.place.clone(), format!("It adds {} to `{key}`.", code(&item.value))));
        }
    }
    for item in old.reviewers.iter().filter(|item| lacks(&new.reviewers, item)) {
        note(
            "reviewers",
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
            note(
                "waivers",
                Cause::new(place.clone(), format!("It waives `{}` until {}.", waiver.rule.name(), waiver.until)),
            );
        }
    }
    for &rule in Rule::ALL.iter().filter(|&&rule| new.level(rule) < old.level(rule)) {
        let text =
            format!("It lowers `{}` from {} to {}.", rule.name(), old.level(rule).name(), new.level(rule).name());
        changed(old.set_level(rule), new.set_level(rule), text).into_iter().for_each(|cause| note("rules", cause));
    }
    let required = |file: &PolicyFile| file.require.as_ref().map(|item| item.value);
    if let Some(before) = required(old).filter(|&before| required(new) < Some(before)) {
        let text = format!("It no longer requires `{}`.", before.name());
        changed(old.require.as_ref(), new.require.as_ref(), text).into_iter().for_each(|cause| note("require", cause));
    }
    if new.version() < old.version() {
        let text = format!("It assumes Claude Code {} in place of {}.", new.version(), old.version());
        changed(old.claude_code.as_ref(), new.claude_code.as_ref(), text)
            .into_iter()
            .for_each(|cause| note("claude_code", cause));
    }
    if let Some(before) = old
        .extends
        .as_ref()
        .filter(|before| new.extends.as_ref().is_none_or(|after| !after.value.eq_ignore_ascii_case(&before.value)))
    {
        let text = format!("It no longer extends {}.", code(&before.value));
        changed(Some(before), new.extends.as_ref(), text).into_iter().for_each(|cause| note("extends", cause));
    }
    found
}

/// On the new line if there is one, or else on the old.
fn changed<T>(old: Option<&Item<T>>, new: Option<&Item<T>>, text: String) -> Option<Cause> {
    match new {
        Some(new) => Some(Cause::new(new.place.clone(), text)),
        None => Some(Cause::removed(old?.place.clone(), text)),
    }
}
