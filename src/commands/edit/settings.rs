//! Writes a posture or a hook into a settings file, and leaves the rest of it as it is.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject};

use super::setup::ForkSetting;
use crate::base::cause::Place;
use crate::base::wording::code;
use crate::claude::deny::DenyRule;
use crate::claude::posture::{Forks, Posture};
use crate::claude::settings::{Settings, State};
use crate::claude::version::Version;
use crate::claude::{FORK_RULE, FORK_VARIABLE, SETTINGS_PATH, guard};
use crate::source::syntax::json;
use crate::source::{Found, Snapshot, path};

fn setting_of(settings: &Settings) -> Option<ForkSetting> {
    let posture = Posture::of(&[Arc::new(settings.clone())], Version::MEASURED, false);
    let root = json::parse(&settings.text).ok()?;
    match posture.forks {
        Forks::Closed if posture.declared() => Some(ForkSetting::Closed),
        Forks::Guarded => {
            guard::hooks(&root).iter().find(|hook| hook.defect.is_none())?.options.map(ForkSetting::Guarded)
        }
        _ => None,
    }
}

/// What a scope's shared settings declare, unless they leave forks open.
pub fn forks_in(snapshot: &Snapshot, dir: &str) -> Option<ForkSetting> {
    setting_of(&current(snapshot, dir).ok()?)
}

pub fn with_forks(snapshot: &Snapshot, dir: &str, wanted: ForkSetting) -> Result<Snapshot> {
    let change = |root: &CstObject| match wanted {
        ForkSetting::Guarded(options) => install_guard(root, options),
        ForkSetting::Closed => close(root),
    };
    let failure = format!(
        "no plain edit makes it {}; look for a repeated key, `disableAllHooks` or a rule that denies every agent",
        wanted.forks().name()
    );
    edited(snapshot, dir, change, |settings| setting_of(settings) == Some(wanted), &failure)
}

fn calls_on_edit_hook(settings: &Settings) -> bool {
    json::parse(&settings.text).is_ok_and(|root| guard::has_on_edit_hook(&root))
}

pub fn has_on_edit_hook(snapshot: &Snapshot, dir: &str) -> bool {
    current(snapshot, dir).is_ok_and(|settings| calls_on_edit_hook(&settings))
}

pub fn with_on_edit_hook(snapshot: &Snapshot, dir: &str) -> Result<Snapshot> {
    let change = |root: &CstObject| {
        let hook = [("command", guard::ON_EDIT_COMMAND.into()), ("timeout", guard::ON_EDIT_SECONDS.into())];
        add_hook(root, guard::ON_EDIT_EVENT, guard::ON_EDIT_MATCHER, hook.into())
    };
    edited(snapshot, dir, change, calls_on_edit_hook, "no plain edit adds a hook to it; look for a repeated key")
}

fn edited(
    snapshot: &Snapshot,
    dir: &str,
    change: impl FnOnce(&CstObject) -> Option<()>,
    is_done: impl Fn(&Settings) -> bool,
    failure: &str,
) -> Result<Snapshot> {
    let old = current(snapshot, dir)?;
    if is_done(&old) {
        return Ok(snapshot.clone());
    }
    let path = code(&old.path);
    // Duplicate keys, for one, would leave the edit without effect.
    let new = json::edit(&old.text, change)
        .filter(|text| is_done(&Settings::parse(&old.path, text.clone(), Version::MEASURED)))
        .with_context(|| format!("{path} is left alone, because {failure}"))?;
    snapshot
        .with_text(&old.path, &new)?
        .with_context(|| format!("{path} is left alone, because it is not UTF-8; save it as that first"))
}

fn current(snapshot: &Snapshot, dir: &str) -> Result<Settings> {
    let path = &path::join(dir, SETTINGS_PATH);
    let settings = match (snapshot.resolve(path)?, snapshot.resolve(path::parent(path))?) {
        (Found::File { path, id }, _) => Settings::read(&path, snapshot.store.read(id)?, Version::MEASURED),
        (Found::Unseen { path, why }, _) => Settings::unseen(&path, why),
        (Found::Missing, Found::Dir { path: dir, dir: entries }) if entries.get(path::name(path)).is_none() => {
            Settings::parse(&path::join(&dir, path::name(path)), String::new(), Version::MEASURED)
        }
        (Found::Missing, Found::Missing) if snapshot.entry(path::parent(path)).is_none() => {
            Settings::parse(path, String::new(), Version::MEASURED)
        }
        _ => bail!("{} is left alone, because it is not a file in a folder", code(path)),
    };
    match &settings.state {
        State::Loaded => Ok(settings),
        State::Discarded { cause, .. } => bail!(
            "{} is left alone. {} Repair it first; `forkfence fix` may be able to",
            Place::new(&settings.path, cause.place.line).quoted(),
            cause.text
        ),
        State::Unseen(why) => bail!("{} is left alone, because {why}", code(&settings.path)),
    }
}

fn set_variable(root: &CstObject, value: &str) -> Option<()> {
    let env = root.object_value_or_create("env")?;
    match env.get(FORK_VARIABLE) {
        Some(property) => property.set_value(value.into()),
        None => _ = env.append(FORK_VARIABLE, value.into()),
    }
    Some(())
}

fn text_of(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

/// The variable holds on every version, and the rule against any later override of the variable.
fn close(root: &CstObject) -> Option<()> {
    set_variable(root, "0")?;
    let deny = root.object_value_or_create("permissions")?.array_value_or_create("deny")?;
    if !deny.elements().iter().any(|rule| text_of(rule).as_deref() == Some(FORK_RULE)) {
        deny.append(FORK_RULE.into());
    }
    Some(())
}

fn install_guard(root: &CstObject, options: guard::Options) -> Option<()> {
    set_variable(root, "1")?;
    let rules = root
        .object_value("permissions")
        .and_then(|permissions| permissions.array_value("deny"))
        .map(|deny| deny.elements());
    let denies_only_forks = |rule: &CstNode| {
        text_of(rule)
            .map(|text| DenyRule { text, place: Place::new("", 0) })
            .is_some_and(|rule| rule.denies_forks() && !rule.denies_every_agent())
    };
    rules.into_iter().flatten().filter(denies_only_forks).for_each(CstNode::remove);

    let groups = root.object_value_or_create("hooks")?.array_value_or_create("PreToolUse")?;
    // An earlier guard with other options makes way, unless someone has added to it.
    for group in groups.elements() {
        let hooks = group
            .as_object()
            .and_then(|group| group.array_value("hooks"))
            .map(|hooks| hooks.elements())
            .unwrap_or_default();
        let command = |hook: &CstNode| text_of(&hook.as_object()?.get("command")?.value()?);
        if matches!(&hooks[..], [only] if command(only).is_some_and(|command| guard::options_of(&command).is_some())) {
            group.remove();
        }
    }
    add_hook(root, "PreToolUse", guard::MATCHER, vec![("command", guard::command(options).into())])
}

fn add_hook(root: &CstObject, event: &str, matcher: &str, mut hook: Vec<(&str, CstInputValue)>) -> Option<()> {
    let object = |members: Vec<(&str, CstInputValue)>| {
        CstInputValue::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    };
    hook.insert(0, ("type", "command".into()));
    let group = object(vec![("matcher", matcher.into()), ("hooks", CstInputValue::Array(vec![object(hook)]))]);
    root.object_value_or_create("hooks")?.array_value_or_create(event)?.append(group);
    Some(())
}
