//! The workflow that runs the check. One that is there is never replaced.

use anyhow::Result;

use super::files::{text_at, with_text};
use super::plan::{Edits, Purpose};
use super::setup::{Setup, Strictness};
use crate::base::release;
use crate::base::wording::code;
use crate::policy::workflow::{self, Step};
use crate::source::syntax::{text, yaml};
use crate::source::{Entry, Snapshot, path};
use crate::{policy, rules};

pub const FOLDER: &str = ".github/workflows";
pub const PATH: &str = ".github/workflows/forkfence.yml";
const TEMPLATE: &str = include_str!("workflow.yml");
const ACTION_IN_TEMPLATE: &str = "OWNER/forkfence@v0";
const WARN_ONLY: &str = "        with:\n          fail-on: never\n";
const MAY_RERUN: &str = "permissions:\n  actions: write # to turn an earlier red run green after an approval\n";

/// The path and the text of each workflow.
pub fn all(snapshot: &Snapshot) -> Result<Vec<(String, String)>> {
    let Some(Entry::Dir(dir)) = snapshot.entry(FOLDER) else { return Ok(Vec::new()) };
    let files = || dir.entries().filter(|(name, _)| name.ends_with(".yml") || name.ends_with(".yaml"));
    snapshot.store.prefetch(files().filter_map(|(_, entry)| entry.file_id()))?;
    let paths = files().map(|(name, _)| path::join(FOLDER, name));
    paths.map(|path| Ok((path.clone(), text_at(snapshot, &path)?))).collect()
}

/// The steps that run the check.
pub fn check_steps(snapshot: &Snapshot) -> Result<Vec<Step>> {
    Ok(all(snapshot)?.iter().flat_map(|(path, text)| workflow::steps(path, text)).collect())
}

/// The Action and the strictness of a workflow that [`add`] wrote.
pub fn setup_of(snapshot: &Snapshot) -> Result<Setup> {
    let root = yaml::parse(&text_at(snapshot, PATH)?).ok();
    let step = root.as_ref().and_then(|root| root.at(&["jobs", "forkfence", "steps"])?.items().first());
    Ok(Setup {
        action: step.and_then(|step| step.str_at("uses")).map(str::to_owned),
        strictness: step.and_then(|step| step.at(&["with", "fail-on"])).map(|_| Strictness::WarnOnly),
        ..Setup::default()
    })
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

/// Makes each `fail-on: never` of ours `fail-on: error`.
pub fn enforce(edits: &mut Edits) -> Result<()> {
    for (path, old) in all(&edits.snapshot)? {
        let warning_only = |text: &str| {
            Vec::from_iter(workflow::steps(&path, text).iter().filter_map(|step| step.only_warns_at().cloned()))
        };
        let (mut new, mut left) = (old.clone(), warning_only(&old));
        // The word may stand in a comment or in another value too, so each one is tried. No offset moves.
        for (at, word) in old.to_ascii_lowercase().match_indices("never") {
            if left.is_empty() {
                break;
            }
            let tried = text::splice(&new, at..at + word.len(), "error");
            let still = warning_only(&tried);
            if still.len() < left.len() && workflow::steps(&path, &tried).len() == workflow::steps(&path, &old).len() {
                (new, left) = (tried, still);
            }
        }
        for place in left {
            edits.note(format!("{} is left alone, because it does not say `never`.", place.quoted()));
        }
        if new != old {
            edits.accept(Purpose::Enforce, with_text(&edits.snapshot, &path, &new)?)?;
        }
    }
    Ok(())
}
