//! `init`: the workflow, a starter policy and the posture.

use anyhow::{Result, ensure};

use super::{Plan, prompts_that_ask_for_forks, settings};
use crate::base::wording::code;
use crate::check;
use crate::claude::guard;
use crate::claude::posture::Forks;
use crate::policy::{self, workflow};
use crate::source::{Entry, Found, Snapshot, path};

const WORKFLOW_PATH: &str = ".github/workflows/forkfence.yml";
const STARTER_POLICY: &str =
    "# The policy is read from the base branch, so a pull request cannot excuse itself.\nversion: 1\n";

pub struct Wishes<'a> {
    /// `None` closes forks.
    pub guard: Option<guard::Options>,
    pub action: &'a str,
    pub default_branch: &'a str,
}

pub fn plan(snapshot: &Snapshot, focus: &str, wishes: &Wishes) -> Result<Plan> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "./@_-:".contains(c);
    ensure!(
        !wishes.action.is_empty() && wishes.action.chars().all(is_plain),
        "--action is not of the form OWNER/REPO@REF"
    );
    let wanted = if wishes.guard.is_some() { Forks::Guarded } else { Forks::Closed };
    let mut notes = if wanted == Forks::Closed { prompts_that_ask_for_forks(snapshot, focus)? } else { Vec::new() };
    let mut after = settings::with_posture(snapshot, focus, wishes.guard)?;
    let posture = check::load_offline(&after, focus, None, None)?.scopes[0].posture.clone();
    if posture.forks != wanted {
        let (place, reason) = posture.reason();
        notes.push(format!(
            "Forks stay {}: {reason} at {}.",
            posture.forks.name(),
            place.map(crate::base::cause::Place::quoted).unwrap_or_default()
        ));
    }

    match (snapshot.resolve(policy::PATH)?, policy::read(snapshot, crate::rules::ALL)?) {
        (Found::Missing, Ok(_)) => {
            let require = if focus.is_empty() { format!("require: {}\n", wanted.name()) } else { String::new() };
            after = after.with_text(policy::PATH, &format!("{STARTER_POLICY}{require}"))?.unwrap_or(after);
        }
        (_, Ok(file)) => {
            notes.extend(file.require.filter(|require| !require.value.is_met_by(&posture)).map(|require| {
                format!("{} requires `{}`, which this does not meet.", require.place.quoted(), require.value.name())
            }))
        }
        (_, Err(cause)) => {
            notes.push(format!("{} is left alone, and is unreadable. {}", cause.place.quoted(), cause.text))
        }
    }
    if !runs_forkfence(snapshot)? {
        let branch = if wishes.default_branch.chars().all(is_plain) { wishes.default_branch } else { "main" };
        let workflow = include_str!("workflow.yml")
            .replace("forkfence/forkfence@v0", wishes.action)
            .replace("[main]", &format!("[{branch}]"));
        match snapshot.resolve(WORKFLOW_PATH)? {
            Found::Missing if snapshot.entry(WORKFLOW_PATH).is_none() => {
                after = after.with_text(WORKFLOW_PATH, &workflow)?.unwrap_or(after)
            }
            _ => notes.push(format!("{} is left alone, since it is there already.", code(WORKFLOW_PATH))),
        }
    }
    Ok(Plan { after, notes })
}

fn runs_forkfence(snapshot: &Snapshot) -> Result<bool> {
    let Some(Entry::Dir(dir)) = snapshot.entry(path::parent(WORKFLOW_PATH)) else { return Ok(false) };
    for id in dir.entries().filter_map(|(_, entry)| entry.file_id()) {
        if !workflow::steps("", &snapshot.store.text(id)?).is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
