//! The starter policy, and `extends`. A policy that is there is added to, and never replaced.

use anyhow::Result;

use super::files::with_lines;
use super::plan::{Edits, Purpose};
use crate::base::wording::code;
use crate::claude::posture::{Forks, Posture};
use crate::policy::{self, PolicyFile};
use crate::rules;

const STARTER: &str =
    "# The policy is read from the base branch, so a pull request cannot excuse itself.\nversion: 1\n";

fn readable(edits: &mut Edits) -> Result<Option<PolicyFile>> {
    let file = policy::read(&edits.snapshot, rules::ALL)?;
    if let Err(cause) = &file {
        edits.note(format!("{} is left alone, and is unreadable. {}", cause.place.quoted(), cause.text));
    }
    Ok(file.ok())
}

/// Writes a policy if there is none, and says if the one that is there asks for more than `posture`.
pub fn start(edits: &mut Edits, posture: &Posture, require: Option<Forks>, central: Option<&str>) -> Result<()> {
    let Some(file) = readable(edits)? else { return Ok(()) };
    if let Some(require) = file.require.as_ref().filter(|require| !require.value.is_met_by(posture)) {
        edits.note(format!(
            "{} requires `{}`, which this does not meet. Lower that first, in a pull request of its own.",
            require.place.quoted(),
            require.value.name()
        ));
    }
    if file.exists {
        return Ok(());
    }
    edits.accept(Purpose::Policy, with_lines(&edits.snapshot, policy::PATH, STARTER)?)?;
    central.map_or(Ok(()), |central| extend(edits, central))?;
    let require = require.map(|forks| format!("require: {}\n", forks.name())).unwrap_or_default();
    edits.accept(Purpose::Policy, with_lines(&edits.snapshot, policy::PATH, &require)?)
}

pub fn extend(edits: &mut Edits, central: &str) -> Result<()> {
    let Some(file) = readable(edits)? else { return Ok(()) };
    if let Some(other) = &file.extends {
        if !other.value.eq_ignore_ascii_case(central) {
            edits.note(format!("{} is left alone, and extends {}.", other.place.quoted(), code(&other.value)));
        }
        return Ok(());
    }
    let (path, start) = if file.exists { (&*file.origin, "") } else { (policy::PATH, STARTER) };
    let after = with_lines(&edits.snapshot, path, &format!("{start}extends: {central}\n"))?;
    if policy::read(&after, rules::ALL)?.is_ok_and(|file| file.extends.is_some()) {
        return edits.accept(Purpose::CentralPolicy, after);
    }
    edits.note(format!("{} is left alone, because a line cannot be added to it. Add `extends` there.", code(path)));
    Ok(())
}
