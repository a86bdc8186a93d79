//! What the policy that a change proposes would make of the rest of that change. The base's policy
//! gives the verdict, so this only warns and advises.

use std::collections::HashSet;

use anyhow::Result;

use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::policy::{Policy, loosening};
use crate::report::Report;

/// Adds to `report` the breaches that only `proposed` would see, and gives notes.
pub fn preview(
    report: &mut Report,
    base: &Policy,
    proposed: &Policy,
    compare_under: impl FnOnce(&Policy) -> Result<Report>,
) -> Result<Vec<String>> {
    let is_stricter = !loosening::between(&proposed.settings, &base.settings).is_empty();
    let fails = fails_apart_from_policy(report);
    if !report.watched.contains(&proposed.own.origin) || !(is_stricter || fails) {
        return Ok(Vec::new());
    }
    let preview = compare_under(proposed)?;
    let mut notes = Vec::new();
    if fails && !fails_apart_from_policy(&preview) {
        notes.push(
            "This change would pass under the policy that it proposes, but the base's policy judges it. \
             Merge the policy first, in a pull request of its own."
                .to_owned(),
        );
    }
    if is_stricter {
        let known: HashSet<String> = report.findings.iter().map(Finding::fingerprint).collect();
        let is_breach = |finding: &Finding| {
            finding.waived.is_none() && !finding.rule.needs_approval && !known.contains(&finding.fingerprint())
        };
        for mut breach in preview.findings.into_iter().filter(is_breach) {
            breach.cause.text +=
                " This is by the policy that this change proposes, which blocks nothing until it is merged.";
            report.findings.push(breach.warning_if(true));
        }
        notes.extend(preview.notes.into_iter().filter(|note| !report.notes.contains(note)));
    }
    Ok(notes)
}

pub fn fails_apart_from_policy(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.counts_as(Level::Error) && !finding.rule.needs_approval)
}
