//! `fix`: applies the repairs that clear a finding and raise no other, until none is left.

use anyhow::Result;

use super::draft::{Draft, has_same};
use super::off_limits::Site;
use super::plan::{Edits, Plan, Purpose};
use super::setup::ForkSetting;
use super::{forks_in_use, packages, settings};
use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::base::wording::code;
use crate::check::Options;
use crate::claude::SETTINGS_PATH;
use crate::claude::posture::Forks;
use crate::rules::{posture_undeclared, settings_discarded};
use crate::source::{Snapshot, path};

/// A round makes every repair that can be seen. One can uncover another in the same file.
const MAX_ROUNDS: usize = 20;

pub fn plan(snapshot: &Snapshot, site: Site, options: &Options) -> Result<Plan> {
    let mut draft = Draft::new(Edits::of(snapshot), site, options)?;
    let was_closed = draft.report.scopes[0].forks == Forks::Closed;
    let mut rounds = 0;
    // Declaring a posture pins launches too, so it comes before the repair of their warnings.
    let is_fundamental = |finding: &Finding| finding.rule.level == Level::Error;
    while rounds < MAX_ROUNDS
        && (draft.repair(is_fundamental)? || close_forks(&mut draft)? || draft.repair(|_| true)?)
    {
        rounds += 1;
    }

    let would_close = draft.report.scopes[0].forks == Forks::Closed
        || draft.has(posture_undeclared::RULE)
        || draft.has(settings_discarded::RULE);
    let mut notes = Vec::new();
    if would_close && !was_closed {
        notes = forks_in_use::by_scope(snapshot, site.focus)?.remove(site.focus).unwrap_or_default().requests;
    }
    if !notes.is_empty() {
        notes.push("Forks are left open until then. `forkfence init` closes them regardless.".to_owned());
    } else if draft.has(posture_undeclared::RULE) {
        notes.push("Forks are left open, because closing them needs an edit that only a person can make. `forkfence init` closes them regardless, and lists what is left.".to_owned());
    }
    if rounds == MAX_ROUNDS {
        notes.push(format!("It stopped after {MAX_ROUNDS} rounds of repairs. Run it again for the rest."));
    }
    draft.edits.notes.extend(notes);
    Ok(draft.finish())
}

/// Forks are closed only where nothing is declared, so that a choice to open them stands.
fn close_forks(draft: &mut Draft) -> Result<bool> {
    let mut dirs = packages::left_open(draft)?;
    dirs.retain(|dir| draft.report.scopes.iter().any(|scope| scope.dir == *dir && !scope.declared));
    if !dirs.is_empty() {
        for (dir, in_use) in forks_in_use::by_scope(&draft.edits.snapshot, draft.site.focus)? {
            if dirs.contains(&dir) && !in_use.requests.is_empty() {
                in_use.requests.into_iter().for_each(|note| draft.edits.note(note));
                draft.edits.note(format!("Forks stay open in {} until then.", code(&dir)));
                dirs.retain(|other| *other != dir);
            }
        }
    }
    if draft.has(posture_undeclared::RULE) {
        let file = path::join(draft.site.focus, SETTINGS_PATH);
        match draft.site.off_limits(&[&file])?.get(&*file) {
            Some(why) => draft.edits.note(format!("{} is left alone, because {why}.", code(&file))),
            None => dirs.push(draft.site.focus.to_owned()),
        }
    }
    let mut closed = draft.edits.snapshot.clone();
    for dir in &dirs {
        // What cannot be edited keeps its finding.
        closed = settings::with_forks(&closed, dir, ForkSetting::Closed).unwrap_or(closed);
    }
    if draft.edits.snapshot.changes(&closed)?.is_empty() {
        return Ok(false);
    }
    let after = draft.audit(&closed)?;
    let is_harmless = |finding: &Finding| {
        has_same(&draft.report.findings, finding) || (finding.level == Level::Error && finding.suggestion.is_some())
    };
    if !after.findings.iter().all(is_harmless) {
        return Ok(false);
    }
    draft.accept(Purpose::CloseForks, closed, after).map(|()| true)
}
