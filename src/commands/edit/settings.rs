//! Writes a posture into a settings file, and leaves the rest of it as it is.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject};

use crate::claude::deny::DenyRule;
use crate::claude::posture::{Forks, Posture};
use crate::claude::settings::{Settings, State};
use crate::claude::version::Version;
use crate::claude::{FORK_RULE, FORK_VARIABLE, SETTINGS_PATH, guard};
use crate::source::syntax::json;
use crate::source::{Found, Snapshot, path};

/// Closes forks in a scope, or guards them if `guard` is given.
pub fn with_posture(snapshot: &Snapshot, dir: &str, guard: Option<guard::Options>) -> Result<Snapshot> {
    let wanted = if guard.is_some() { Forks::Guarded } else { Forks::Closed };
    let old = current(snapshot, &path::join(dir, SETTINGS_PATH))?;
    let posture = |settings: &Settings| Posture::of(&[Arc::new(settings.clone())], Version::MEASURED, false);
    let is_as_wanted = |settings: &Settings| {
        let installed = json::parse(&settings.text)
            .ok()
            .and_then(|root| guard::hooks(&root).iter().find(|hook| hook.defect.is_none())?.options);
        posture(settings).forks == wanted && posture(settings).declared() && (guard.is_none() || installed == guard)
    };
    if is_as_wanted(&old) {
        return Ok(snapshot.clone());
    }
    let edited = json::edit(&old.text, |root| match guard {
        Some(options) => install_guard(root, options),
        None => close(root),
    });
    // Duplicate keys, for one, would leave the edit without effect.
    let edited = edited.filter(|text| is_as_wanted(&Settings::parse(&old.path, text.clone(), Version::MEASURED)));
    let edited = edited.with_context(|| {
        format!(
            "{} is left alone, because no plain edit makes it {}; \
             look for a repeated key, `disableAllHooks` or a rule that denies every agent",
            old.path,
            wanted.name()
        )
    })?;
    snapshot
        .with_text(&old.path, &edited)?
        .with_context(|| format!("{} is left alone, because it is not UTF-8; save it as that first", old.path))
}

fn current(snapshot: &Snapshot, path: &str) -> Result<Settings> {
    let settings = match (snapshot.resolve(path)?, snapshot.resolve(path::parent(path))?) {
        (Found::File { path, id }, _) => Settings::read(&path, snapshot.store.read(id)?, Version::MEASURED),
        (Found::Unseen { path, why }, _) => Settings::unseen(&path, why),
        (Found::Missing, Found::Dir { path: dir, dir: entries }) if entries.get(path::name(path)).is_none() => {
            Settings::parse(&path::join(&dir, path::name(path)), String::new(), Version::MEASURED)
        }
        (Found::Missing, Found::Missing) if snapshot.entry(path::parent(path)).is_none() => {
            Settings::parse(path, String::new(), Version::MEASURED)
        }
        _ => bail!("{path} is left alone, because it is not a file in a folder"),
    };
    match &settings.state {
        State::Loaded => Ok(settings),
        State::Discarded { cause, .. } => bail!(
            "{}:{} is left alone. {} Repair it first; `forkfence fix` may be able to",
            settings.path,
            cause.place.line,
            cause.text
        ),
        State::Unseen(why) => bail!("{} is left alone, because {why}", settings.path),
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
            .map(|text| DenyRule { text, place: crate::base::cause::Place::new("", 0) })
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
    let object = |members: [(&str, CstInputValue); 2]| {
        CstInputValue::Object(members.map(|(key, value)| (key.to_owned(), value)).into())
    };
    let hook = object([("type", "command".into()), ("command", guard::command(options).into())]);
    groups.append(object([("matcher", guard::MATCHER.into()), ("hooks", CstInputValue::Array(vec![hook]))]));
    Some(())
}
