//! `fix`: applies each repair that clears a finding and raises no other, until none is left.

use anyhow::Result;

use super::{Plan, prompts_that_ask_for_forks, settings};
use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::check::repairs::{one_to_each_file, repair_of};
use crate::check::{self, Options};
use crate::claude::posture::Forks;
use crate::report::Report;
use crate::source::Snapshot;

const MAX_ROUNDS: usize = 500;

pub struct Outcome {
    pub plan: Plan,
    pub fixed: Vec<Finding>,
    /// The audit of the result.
    pub left: Report,
}

pub fn plan(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Outcome> {
    let audit = |snapshot: &Snapshot| check::audit(snapshot, focus, options);
    let (mut current, mut report) = (snapshot.clone(), audit(snapshot)?);
    let (found, was_closed) = (report.findings.clone(), report.scopes[0].forks == Forks::Closed);
    let mut is_settled = false;
    for _ in 0..MAX_ROUNDS {
        // Declaring a posture pins launches too, so it comes before the repair of any warning.
        let next = match repaired(&current, &report, Level::Error)? {
            Some(next) => Some(next),
            None => closed(&current, &report, focus, &audit)?
                .map_or_else(|| repaired(&current, &report, Level::Warning), |next| Ok(Some(next)))?,
        };
        let Some(next) = next else {
            is_settled = true;
            break;
        };
        (report, current) = (audit(&next)?, next);
    }
    let has =
        |report: &Report, rule| report.findings.iter().any(|finding| finding.rule == rule && finding.waived.is_none());
    let would_close = !was_closed
        && (report.scopes[0].forks == Forks::Closed
            || has(&report, crate::rules::posture_undeclared::RULE)
            || has(&report, crate::rules::settings_discarded::RULE));
    let mut notes = if would_close { prompts_that_ask_for_forks(snapshot, focus)? } else { Vec::new() };
    notes.extend(
        (!notes.is_empty())
            .then(|| "Forks are left open until then. `forkfence init` closes them regardless.".to_owned()),
    );
    notes.extend((!is_settled).then(|| format!("It stopped after {MAX_ROUNDS} repairs. Run it again for the rest.")));
    let fixed = found.into_iter().filter(|old| !report.findings.iter().any(|left| is_same(left, old))).collect();
    Ok(Outcome { plan: Plan { after: current, notes }, fixed, left: report })
}

fn is_same(one: &Finding, other: &Finding) -> bool {
    one.rule == other.rule && one.subject == other.subject
}

/// With the first repair applied, or if that is to an agent, one to each agent.
fn repaired(snapshot: &Snapshot, report: &Report, level: Level) -> Result<Option<Snapshot>> {
    let repairs =
        Vec::from_iter(report.findings.iter().filter(|finding| finding.counts_as(level)).filter_map(repair_of));
    let Some(first) = repairs.first() else { return Ok(None) };
    let chosen = if first.0.ends_with(".md") { one_to_each_file(&repairs) } else { vec![first.clone()] };
    snapshot.with_texts(chosen.iter().map(|(path, text)| (&**path, &**text)))
}

/// Forks are closed only where nothing is declared, so that a choice to open them stands.
fn closed(
    snapshot: &Snapshot,
    report: &Report,
    focus: &str,
    audit: &dyn Fn(&Snapshot) -> Result<Report>,
) -> Result<Option<Snapshot>> {
    if !report
        .findings
        .iter()
        .any(|finding| finding.rule == crate::rules::posture_undeclared::RULE && finding.waived.is_none())
    {
        return Ok(None);
    }
    let Ok(next) = settings::with_posture(snapshot, focus, None) else { return Ok(None) };
    let after = audit(&next)?.findings;
    Ok(after
        .iter()
        .all(|new| {
            new.rule != crate::rules::posture_undeclared::RULE && report.findings.iter().any(|old| is_same(old, new))
        })
        .then_some(next))
}
