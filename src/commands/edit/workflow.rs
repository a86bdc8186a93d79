//! The workflow that runs the check. One that is there is never replaced.

use std::collections::BTreeSet;

use anyhow::Result;

use super::files::{text_at, with_text};
use super::plan::{Edits, Purpose};
use super::setup::{Setup, Strictness};
use super::step_list;
use crate::base::cause::Place;
use crate::base::release;
use crate::base::wording::code;
use crate::policy::workflow::{self, Step};
use crate::source::syntax::{Node, text, yaml};
use crate::source::{Entry, Snapshot, path};
use crate::{policy, rules};

pub const FOLDER: &str = ".github/workflows";
pub const PATH: &str = ".github/workflows/forkfence.yml";
const TEMPLATE: &str = include_str!("workflow.yml");
const ACTION_IN_TEMPLATE: &str = "OWNER/forkfence@v0";
const WARN_ONLY: &str = "        with:\n          fail-on: never\n";
const MAY_RERUN: &str = "permissions:\n  actions: write # to turn an earlier red run green after an approval\n";

fn is_yaml(name: &str) -> bool {
    name.ends_with(".yml") || name.ends_with(".yaml")
}

/// The path and the text of each workflow.
pub fn all(snapshot: &Snapshot) -> Result<Vec<(String, String)>> {
    let Some(Entry::Dir(dir)) = snapshot.entry(FOLDER) else { return Ok(Vec::new()) };
    let files = || dir.entries().filter(|(name, _)| is_yaml(name));
    snapshot.store.prefetch(files().filter_map(|(_, entry)| entry.file_id()))?;
    let paths = files().map(|(name, _)| path::join(FOLDER, name));
    paths.map(|path| Ok((path.clone(), text_at(snapshot, &path)?))).collect()
}

/// The steps that run the check.
pub fn check_steps(snapshot: &Snapshot) -> Result<Vec<Step>> {
    Ok(all(snapshot)?.iter().flat_map(|(path, text)| workflow::steps(path, text)).collect())
}

fn steps_in(root: &Node) -> impl Iterator<Item = &Node> {
    step_list::lists(root).into_iter().flat_map(|list| list.steps).flat_map(step_list::members)
}

fn is_verify_step(step: &Node) -> bool {
    step.get("uses").is_some() && step.at(&["with", "execution-file"]).is_some()
}

/// What the first of `checks` that runs the Action has as its `uses`.
pub fn action_in_use(snapshot: &Snapshot, checks: &[Step]) -> Result<Option<String>> {
    for Place { path, line, .. } in checks.iter().map(|step| &step.place) {
        let Ok(root) = yaml::parse(&text_at(snapshot, path)?) else { continue };
        let mut uses = steps_in(&root).filter_map(|step| step.get("uses")).filter(|uses| uses.line == *line);
        if let Some(action) = uses.find_map(Node::as_str).filter(|action| action.contains('@')) {
            return Ok(Some(action.to_owned()));
        }
    }
    Ok(None)
}

/// The Action, the strictness and `verify`, going by the steps that `init` added to `before`.
pub fn setup_between(before: &Snapshot, after: &Snapshot) -> Result<Setup> {
    let mut setup = Setup::default();
    let mut changes = before.changes(after)?;
    changes.retain(|change| is_yaml(&change.path));
    // The check decides, since a runner may have called for the Action's other entry.
    changes.sort_by_key(|change| change.path == PATH);
    for change in changes {
        let parse = |snapshot: &Snapshot| text_at(snapshot, &change.path).map(|text| yaml::parse(&text).ok());
        let (Some(old), Some(new)) = (parse(before)?, parse(after)?) else { continue };
        let input = |step: &Node| step.at(&["with", "execution-file"]).map(Node::to_js_string);
        let verifies = steps_in(&new).filter(|step| is_verify_step(step)).count()
            > steps_in(&old).filter(|step| is_verify_step(step)).count();
        let mut added = steps_in(&new).filter(|step| match change.path == PATH && change.old.is_none() {
            true => true,
            false => verifies && is_verify_step(step) && !steps_in(&old).any(|other| input(other) == input(step)),
        });
        setup.verify |= verifies;
        if let Some(step) = added.next() {
            setup.action = step.str_at("uses").map(str::to_owned);
            setup.strictness = step.at(&["with", "fail-on"]).map(|_| Strictness::WarnOnly);
        }
    }
    Ok(setup)
}

pub fn add(edits: &mut Edits, setup: &Setup, default_branch: &str) -> Result<()> {
    if edits.snapshot.entry(PATH).is_some() {
        edits.note(format!("{} is left alone, since it is there already.", code(PATH)));
        return Ok(());
    }
    let Some(action) = setup.action.clone().or_else(release::action) else {
        edits.lacks_action = true;
        return Ok(());
    };
    let mut text = TEMPLATE
        .replace("[main]", &format!("[{}]", branch_pattern(default_branch)))
        .replace(ACTION_IN_TEMPLATE, &action);
    // A central policy may name approvers at any time.
    let own = policy::read(&edits.snapshot, rules::ALL)?;
    if own.is_ok_and(|own| own.extends.is_some() || !own.approvers.is_empty()) {
        text = text.replace("permissions:\n", MAY_RERUN);
    }
    let (purpose, inputs) = match setup.strictness {
        Some(Strictness::WarnOnly) => (Purpose::WarningCheck, WARN_ONLY),
        _ => (Purpose::Check, ""),
    };
    edits.action = Some(action);
    edits.accept(purpose, with_text(&edits.snapshot, PATH, &(text + inputs))?)
}

/// A branch's name as YAML, and as a filter that matches only it. `1.10` would be read as a number.
fn branch_pattern(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
    if is_plain && yaml::parse(name).is_ok_and(|node| node.as_str() == Some(name)) {
        return name.to_owned();
    }
    format!("'{}'", name.replace('+', "\\+").replace('!', "\\!").replace('\'', "''"))
}

/// Says which flags do nothing to the steps that are there.
pub fn note_what_stays(edits: &mut Edits, setup: &Setup, steps: &[Step]) -> Result<()> {
    for step in steps {
        let source = text_at(&edits.snapshot, &step.place.path)?;
        let line = text::line(&source, step.place.line).unwrap_or_default();
        if let Some(action) = setup.action.as_ref().filter(|action| !line.contains(*action)) {
            edits.note(format!("{} is left alone. Edit its `uses` to name {}.", step.place.quoted(), code(action)));
        }
        if setup.strictness == Some(Strictness::WarnOnly) && step.can_block() {
            edits.note(format!("The check at {} already blocks, and is left so.", step.place.quoted()));
        }
    }
    Ok(())
}

/// The lines of `fail-on` with which the check or a step that verifies only warns.
fn warning_only(path: &str, text: &str) -> Option<BTreeSet<u32>> {
    let (root, checks) = (yaml::parse(text).ok()?, workflow::steps(path, text));
    let inputs =
        steps_in(&root).filter(|step| is_verify_step(step)).filter_map(|step| step.get("with")?.member("fail-on"));
    let never = inputs.filter(|input| input.value.to_js_string().trim().eq_ignore_ascii_case("never"));
    Some(
        checks
            .iter()
            .filter_map(Step::only_warns_at)
            .map(|place| place.line)
            .chain(never.map(|input| input.line))
            .collect(),
    )
}

/// Makes each `fail-on: never` of ours `fail-on: error`.
pub fn enforce(edits: &mut Edits) -> Result<()> {
    for (path, old) in all(&edits.snapshot)? {
        let (mut new, mut left) = (old.clone(), warning_only(&path, &old).unwrap_or_default());
        // The word may stand in a comment or in another value too, so each one is tried. No offset moves.
        for (at, word) in old.to_ascii_lowercase().match_indices("never") {
            if left.is_empty() {
                break;
            }
            let tried = text::splice(&new, at..at + word.len(), "error");
            if let Some(still) = warning_only(&path, &tried).filter(|still| still.len() < left.len()) {
                (new, left) = (tried, still);
            }
        }
        for line in left {
            edits.note(format!("{} is left alone, because it does not say `never`.", Place::new(&path, line).quoted()));
        }
        if new != old {
            edits.accept(Purpose::Enforce, with_text(&edits.snapshot, &path, &new)?)?;
        }
    }
    Ok(())
}
