//! A tree that is being repaired, and its audit.

use anyhow::Result;

use super::off_limits::Site;
use super::plan::{Edits, Plan, Purpose};
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::check::repairs::{Batch, Repair};
use crate::check::{self, Options};
use crate::report::Report;
use crate::source::Snapshot;

pub struct Draft<'a> {
    pub edits: Edits,
    pub report: Report,
    pub site: Site<'a>,
    pub options: &'a Options<'a>,
    /// Every finding of an earlier audit.
    earlier: Vec<Finding>,
}

impl<'a> Draft<'a> {
    pub fn new(edits: Edits, site: Site<'a>, options: &'a Options<'a>) -> Result<Self> {
        Ok(Self {
            report: check::audit(&edits.snapshot, site.focus, options)?,
            edits,
            site,
            options,
            earlier: Vec::new(),
        })
    }

    pub fn audit(&self, snapshot: &Snapshot) -> Result<Report> {
        check::audit(snapshot, self.site.focus, self.options)
    }

    /// `report` is the audit of `snapshot`.
    pub fn accept(&mut self, purpose: Purpose, snapshot: Snapshot, report: Report) -> Result<()> {
        self.earlier.extend(std::mem::replace(&mut self.report, report).findings);
        self.edits.accept(purpose, snapshot)
    }

    /// Makes one round of the repairs to findings that are `wanted`, and says whether there were any.
    /// A finding that rests on a guess has none.
    pub fn repair(&mut self, wanted: impl Fn(&Finding) -> bool) -> Result<bool> {
        let is_due = |finding: &&Finding| finding.waived.is_none() && finding.cause.repair.is_some() && wanted(finding);
        let due = Vec::from_iter(self.report.findings.iter().filter(is_due));
        let off_limits = self.site.off_limits(&Vec::from_iter(due.iter().map(|finding| &*finding.cause.place.path)))?;
        let mut repairs = Vec::new();
        for finding in due {
            let place = &finding.cause.place;
            match off_limits.get(&*place.path) {
                Some(why) => {
                    self.edits.note(format!("{} is left alone, because {why}. {}", place.quoted(), finding.cause.text))
                }
                None => repairs.extend(Repair::of(finding)),
            }
        }
        let repaired = Batch::of(repairs).apply(&self.edits.snapshot)?;
        if self.edits.snapshot.changes(&repaired)?.is_empty() {
            return Ok(false);
        }
        let report = self.audit(&repaired)?;
        self.accept(Purpose::Repair, repaired, report).map(|()| true)
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.report.findings.iter().any(|finding| finding.rule == rule && finding.waived.is_none())
    }

    pub fn finish(self) -> Plan {
        let mut fixed: Vec<Finding> = Vec::new();
        for finding in self.earlier {
            if !has_same(&self.report.findings, &finding) && !has_same(&fixed, &finding) {
                fixed.push(finding);
            }
        }
        Plan { edits: self.edits, fixed, left: self.report }
    }
}

pub fn has_same(findings: &[Finding], one: &Finding) -> bool {
    findings.iter().any(|other| one.rule == other.rule && one.subject == other.subject)
}
