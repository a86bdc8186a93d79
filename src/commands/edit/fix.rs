//! `fix`: applies the repairs that clear a finding and raise no other, until none is left.

use anyhow::Result;

use super::{Plan, forks_in_use, packages, settings};
use crate::base::finding::Finding;
use crate::base::rule::{Level, Rule};
use crate::check::repairs::{Batch, Repair};
use crate::check::{self, Options};
use crate::claude::posture::Forks;
use crate::report::Report;
use crate::rules::{posture_undeclared, settings_discarded};
use crate::source::Snapshot;

/// A round makes every repair that can be seen. One can uncover another in the same file.
const MAX_ROUNDS: usize = 20;

/// A tree that is being repaired, and its audit.
pub struct Draft<'a> {
    pub snapshot: Snapshot,
    pub report: Report,
    focus: &'a str,
    options: &'a Options<'a>,
    fixed: Vec<Finding>,
}

impl<'a> Draft<'a> {
    pub fn new(snapshot: Snapshot, focus: &'a str, options: &'a Options<'a>) -> Result<Self> {
        Ok(Self { report: check::audit(&snapshot, focus, options)?, snapshot, focus, options, fixed: Vec::new() })
    }

    pub fn replace(&mut self, snapshot: Snapshot) -> Result<()> {
        let report = check::audit(&snapshot, self.focus, self.options)?;
        self.accept(snapshot, report);
        Ok(())
    }

    fn accept(&mut self, snapshot: Snapshot, report: Report) {
        self.fixed.extend(std::mem::replace(&mut self.report, report).findings);
        self.snapshot = snapshot;
    }

    /// Makes one round of the repairs to findings that are `wanted`, and says whether there were any.
    pub fn repair(&mut self, wanted: impl Fn(&Finding) -> bool) -> Result<bool> {
        let findings = self.report.findings.iter().filter(|finding| finding.waived.is_none() && wanted(finding));
        let batch = Batch::of(findings.filter_map(Repair::of));
        if batch.is_empty() {
            return Ok(false);
        }
        self.replace(batch.apply(&self.snapshot)?)?;
        Ok(true)
    }

    /// Forks are closed only where nothing is declared, so that a choice to open them stands.
    fn close_forks(&mut self) -> Result<bool> {
        let mut dirs = packages::left_open(&self.report, &self.snapshot);
        dirs.retain(|dir| self.report.scopes.iter().any(|scope| scope.dir == *dir && !scope.declared));
        if self.has(posture_undeclared::RULE) {
            dirs.push(self.focus.to_owned());
        }
        if dirs.is_empty() {
            return Ok(false);
        }
        let mut closed = self.snapshot.clone();
        for dir in &dirs {
            // What cannot be edited keeps its finding.
            closed = settings::with_posture(&closed, dir, None).unwrap_or(closed);
        }
        let after = check::audit(&closed, self.focus, self.options)?;
        let is_harmless = |finding: &Finding| {
            has_same(&self.report.findings, finding) || (finding.level == Level::Error && finding.suggestion.is_some())
        };
        if self.snapshot.changes(&closed)?.is_empty() || !after.findings.iter().all(is_harmless) {
            return Ok(false);
        }
        self.accept(closed, after);
        Ok(true)
    }

    fn has(&self, rule: Rule) -> bool {
        self.report.findings.iter().any(|finding| finding.rule == rule && finding.waived.is_none())
    }

    pub fn finish(self, notes: Vec<String>) -> Plan {
        let mut fixed: Vec<Finding> = Vec::new();
        for finding in self.fixed {
            if !has_same(&self.report.findings, &finding) && !has_same(&fixed, &finding) {
                fixed.push(finding);
            }
        }
        Plan { after: self.snapshot, notes, fixed, left: self.report }
    }
}

fn has_same(findings: &[Finding], one: &Finding) -> bool {
    findings.iter().any(|other| one.rule == other.rule && one.subject == other.subject)
}

pub fn plan(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Plan> {
    let mut draft = Draft::new(snapshot.clone(), focus, options)?;
    let was_closed = draft.report.scopes[0].forks == Forks::Closed;
    let mut rounds = 0;
    // Declaring a posture pins launches too, so it comes before the repair of their warnings.
    let is_fundamental = |finding: &Finding| finding.rule.level == Level::Error;
    while rounds < MAX_ROUNDS && (draft.repair(is_fundamental)? || draft.close_forks()? || draft.repair(|_| true)?) {
        rounds += 1;
    }

    let would_close = draft.report.scopes[0].forks == Forks::Closed
        || draft.has(posture_undeclared::RULE)
        || draft.has(settings_discarded::RULE);
    let mut notes = if would_close && !was_closed { forks_in_use(snapshot, focus)?.requests } else { Vec::new() };
    if !notes.is_empty() {
        notes.push("Forks are left open until then. `forkfence init` closes them regardless.".to_owned());
    } else if draft.has(posture_undeclared::RULE) {
        notes.push("Forks are left open, because closing them needs an edit that only a person can make. `forkfence init` closes them regardless, and lists what is left.".to_owned());
    }
    if rounds == MAX_ROUNDS {
        notes.push(format!("It stopped after {MAX_ROUNDS} rounds of repairs. Run it again for the rest."));
    }
    Ok(draft.finish(notes))
}
