//! Which trials are made.

use anyhow::{Result, bail};

use super::trials::{Outcome, Trial, review_by, skill};
use super::{hooks, launches, sessions};
use crate::base::wording::code;
use crate::claude::is_fork_type;
use crate::map::Map;

/// The usual trials, or those asked for. A name that nothing has should be refused.
pub fn trials(map: &Map, only: &[String], run_project_code: bool, notes: &mut Vec<String>) -> Result<Vec<Trial>> {
    let mut trials = sessions::trials(map, run_project_code);
    trials.extend(hooks::trials(map));
    if only.is_empty() || only.iter().any(|name| name.contains(':')) {
        trials.extend(launches::trials(map, run_project_code, notes)?);
    }
    let is_called = |trial: &Trial, name: &String| trial.name == *name || trial.name.starts_with(&format!("{name} "));
    if only.is_empty() {
        trials.retain(|trial| trial.is_usual);
    } else {
        trials.retain(|trial| {
            only.iter().any(|name| trial.name == *name || (name.contains(':') && is_called(trial, name)))
        });
    }
    for name in only {
        if trials.iter().any(|trial| is_called(trial, name)) {
            continue;
        }
        let call = match name.strip_prefix('/') {
            Some(name) => skill(name),
            None if is_fork_type(name) => bail!("{} is tried under the name `fork`", code(name)),
            None => review_by(name),
        };
        trials.push(Trial::in_session(&map.scopes[0]).calling(name, call, Outcome::Refused));
    }
    Ok(trials)
}
