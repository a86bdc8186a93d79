//! The pipeline: from snapshots, through policy, the two maps and the rules, to a report.

mod comparison;
mod finish;
mod options;
mod policies;
mod proposal;
mod reach;
pub mod repairs;

use std::collections::HashMap;

use anyhow::Result;

use crate::base::wording::code;
use crate::claude::SETTINGS_PATH;
use crate::claude::version::Version;
use crate::launch::starts::Programs;
use crate::map::{CallReader, Inventory, Loader, Map, Sides};
use crate::policy::{self, Policy, PolicyFile};
use crate::report::Report;
use crate::rules::{self, Facts};
use crate::source::merge::Merge;
use crate::source::{Snapshot, path};
use comparison::compare;
pub use options::Options;
use policies::{MissingCentral, PolicyPair};
use proposal::fails_apart_from_policy;
use repairs::Trials;

/// Compares the base's tip with what merging would make of it.
pub fn check(merge: &Merge, options: &Options) -> Result<Report> {
    let changes = merge.base.changes(&merge.merged)?;
    reach::prefetch(&merge.base, &changes)?;
    let mut policies = PolicyPair::of(merge, options)?;
    let mut report = compare(merge, &changes, &policies.base, &policies.head, options)?;
    let mut notes = std::mem::take(&mut policies.notes);
    if let Some(missing) = policies.missing.take() {
        notes.extend(without_central_policy(missing, &report, &policies.base)?);
    }
    if let Ok(proposed) = &policies.head {
        let compare_under = |policy: &Policy| compare(merge, &changes, policy, &policies.head, options);
        notes.extend(proposal::preview(&mut report, &policies.base, proposed, compare_under)?);
    }
    report.notes.splice(0..0, notes);
    Ok(report)
}

/// A report that was made without the central policy stands only if that policy could not have failed it.
fn without_central_policy(
    MissingCentral { error, is_repaired }: MissingCentral,
    report: &Report,
    base: &Policy,
) -> Result<Option<String>> {
    if !is_repaired && report.is_watched() {
        return Err(error);
    }
    if !is_repaired {
        let cause = code(&format!("{error:#}"));
        return Ok(Some(format!(
            "Nothing that forkfence watches is changed, so it passes without the central policy: {cause}."
        )));
    }
    // A private central policy looks missing too, and might have failed the rest of the change.
    if report.watched.iter().any(|path| *path != base.own.origin) && !fails_apart_from_policy(report) {
        return Err(error.context("repair `extends` in a pull request of its own"));
    }
    Ok(None)
}

/// Reports the state of one tree as if all of it were new. `focus` is the first scope.
pub fn audit(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Report> {
    audit_with(snapshot, focus, options, |_, report| report)
}

/// As [`audit`], for a caller that needs the map too.
pub fn audit_with<T>(
    snapshot: &Snapshot,
    focus: &str,
    options: &Options,
    then: impl FnOnce(&Map, Report) -> T,
) -> Result<T> {
    let own = policy::read(snapshot, rules::ALL)?;
    let mut policy = options.policy(&own.clone().unwrap_or_default())?;
    let head_policy = own.map(|_| policy.clone());
    if !focus.is_empty() {
        policy.unignore(&path::join(focus, SETTINGS_PATH))?;
    }
    let mut loader = Loader::new(&policy, options.version(&policy), focus);
    let merge = Merge::direct(snapshot.emptied(), snapshot.clone());
    let programs = Some(Programs::All);
    let (base, head) = (loader.load(&merge.base, None)?, loader.load(snapshot, programs)?);
    let reader = CallReader::for_sides([&base, &head])?;
    let (base, head) = (Map::new(base, &reader, None)?, Map::new(head, &reader, None)?);
    let sides = Sides { base: &base, head: &head, is_audit: true, renames: &HashMap::new() };
    let facts =
        Facts { sides, policy: &policy, head_policy: &head_policy, is_watched: true, touches_settings_or_agents: true };
    let trials = Trials { facts, loader: &mut loader, reader: &reader, programs, options };
    let report = finish::report(rules::apply(&facts), trials, &merge)?;
    Ok(then(&head, report))
}

/// One scope's sessions, classified by the repository's own policy alone so that no network is needed.
pub fn load_offline(
    snapshot: &Snapshot,
    focus: &str,
    version: Option<Version>,
    programs: Option<Programs>,
) -> Result<Inventory> {
    let policy = Policy::new(
        Vec::new(),
        &PolicyFile { ignore: Vec::new(), ..policy::read(snapshot, rules::ALL)?.unwrap_or_default() },
    )?;
    Loader::new(&policy, version.unwrap_or(policy.settings.version()), focus).load(snapshot, programs)
}
