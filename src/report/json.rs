//! The JSON report. Fields are only ever added to it.

use serde::Serialize;

use super::{LaunchEntry, Report, ScopeEntry, escape};
use crate::base::cause::{Place, Side};
use crate::base::finding::{Finding, Suggestion, Voice, Waived};
use crate::base::rule::{Level, Rule};
use crate::claude::version::Version;
use crate::policy::Provenance;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    claude_code: Version,
    verdict: &'static str,
    errors: usize,
    warnings: usize,
    provisional: bool,
    scopes: &'a [ScopeEntry],
    launches: &'a [LaunchEntry],
    reviews: &'a [super::reviews::ReviewEntry],
    findings: Vec<Entry<'a>>,
    notes: &'a [String],
    policy: &'a [Provenance],
}

#[derive(Serialize)]
pub struct Entry<'a> {
    rule: Rule,
    severity: Level,
    voice: Voice,
    subject: &'a str,
    #[serde(flatten)]
    place: &'a Place,
    side: Side,
    message: String,
    waived: Option<&'a Waived>,
    suggestion: Option<&'a Suggestion>,
    fingerprint: String,
}

pub fn findings(report: &Report) -> Vec<Entry<'_>> {
    report.findings.iter().map(entry).collect()
}

fn entry(finding: &Finding) -> Entry<'_> {
    Entry {
        rule: finding.rule,
        severity: finding.level,
        voice: finding.voice(),
        subject: &finding.subject,
        place: &finding.cause.place,
        side: finding.cause.side,
        message: finding.message(),
        waived: finding.waived.as_ref(),
        suggestion: finding.suggestion.as_ref(),
        fingerprint: finding.fingerprint(),
    }
}

pub fn render(report: &Report) -> String {
    escape::json(&Document {
        schema: 1,
        claude_code: report.claude_code,
        verdict: report.verdict(),
        errors: report.count(Level::Error),
        warnings: report.count(Level::Warning),
        provisional: report.provisional,
        scopes: &report.scopes,
        launches: &report.launches,
        reviews: &report.reviews,
        findings: findings(report),
        notes: &report.notes,
        policy: &report.policy,
    })
}
