//! `init`: the posture, a starter policy, the workflow and its code owners.

use anyhow::Result;

use super::fix::Draft;
use super::{Plan, forks_in_use, github_files, packages, settings};
use crate::base::cause::Place;
use crate::base::rule::Level;
use crate::check::{self, Options};
use crate::claude::guard;
use crate::claude::posture::Forks;
use crate::source::Snapshot;

/// Declaring a posture makes an error of each launch that escapes it, and one repair may uncover another.
const ROUNDS_OF_REPAIRS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// A new workflow blocks, and one that is there stays as it is.
    Unchanged,
    WarnOnly,
    Enforce,
}

#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    /// `None` closes forks.
    pub guard: Option<guard::Options>,
    pub action: &'a str,
    pub default_branch: &'a str,
    pub strictness: Strictness,
    /// The repository of a central policy.
    pub extends: Option<&'a str>,
    pub code_owners: &'a [String],
}

impl Wishes<'_> {
    pub fn forks(&self) -> Forks {
        if self.guard.is_some() { Forks::Guarded } else { Forks::Closed }
    }
}

pub fn plan(snapshot: &Snapshot, focus: &str, wishes: &Wishes, options: &Options) -> Result<Plan> {
    let mut notes = if wishes.guard.is_none() { what_closing_breaks(snapshot, focus)? } else { Vec::new() };
    let mut after = settings::with_posture(snapshot, focus, wishes.guard)?;
    let posture = check::load_offline(&after, focus, None, None)?.scopes[0].posture.clone();
    if posture.forks != wishes.forks() {
        let (place, reason) = posture.reason();
        let place = place.map(Place::quoted).unwrap_or_default();
        notes.push(format!("Forks stay {}: {reason} at {place}.", posture.forks.name()));
    }
    after = github_files::with_policy(after, focus, &posture, wishes, &mut notes)?;
    after = github_files::with_workflow(after, wishes, &mut notes)?;
    after = github_files::with_code_owners(after, wishes.code_owners)?;

    let mut draft = Draft::new(after, focus, options)?;
    let packages = packages::left_open(&draft.report, &draft.snapshot);
    if !packages.is_empty() {
        let mut closed = draft.snapshot.clone();
        for dir in packages {
            match settings::with_posture(&closed, &dir, wishes.guard) {
                Ok(next) => closed = next,
                Err(error) => notes.push(format!("{error:#}.")),
            }
        }
        draft.replace(closed)?;
    }
    for _ in 0..ROUNDS_OF_REPAIRS {
        draft.repair(|finding| finding.level == Level::Error)?;
    }
    Ok(draft.finish(notes))
}

fn what_closing_breaks(snapshot: &Snapshot, focus: &str) -> Result<Vec<String>> {
    let in_use = forks_in_use(snapshot, focus)?;
    let mut notes = in_use.requests;
    if let Some(place) = in_use.turned_on_at {
        notes.push(format!("{} turns forks on. Closing them stops those for parallel work too.", place.quoted()));
    }
    if !notes.is_empty() {
        notes.push("To keep forks for work and refuse them only for reviews, use `--posture guarded`.".to_owned());
    }
    Ok(notes)
}
