//! Makes the report: gives findings the pull request's own line numbers, their suggestions and their waivers.

use anyhow::Result;
use jiff::civil::Date;

use super::repairs::{self, Trials};
use crate::base::cause::Side;
use crate::base::edit;
use crate::base::finding::{Finding, Suggestion, Waived};
use crate::base::wording::code;
use crate::policy;
use crate::report::Report;
use crate::rules::{Facts, Outcome};
use crate::source::merge::Merge;
use crate::source::syntax::text;

pub fn report(mut outcome: Outcome, mut trials: Trials, merge: &Merge) -> Result<Report> {
    repairs::keep_those_that_work(&mut outcome.findings, &mut trials)?;
    let (facts, version) = (&trials.facts, trials.loader.version);
    place(&mut outcome.findings, merge)?;
    outcome.notes.extend(waive(&mut outcome.findings, facts, trials.options.today));
    outcome.notes.extend(facts.policy.notes.iter().cloned().chain(version.caveat()));
    if facts.sides.head.snapshot.entry(".github/forkfence.yaml").is_some() {
        outcome.notes.push(format!("`.github/forkfence.yaml` is not read. The policy belongs in `{}`.", policy::PATH));
    }
    Ok(Report::new(facts, outcome, version))
}

fn place(findings: &mut [Finding], merge: &Merge) -> Result<()> {
    for finding in findings {
        let (side, place) = (finding.cause.side, &mut finding.cause.place);
        let snapshot = if side == Side::Base { &merge.base } else { &merge.merged };
        let id = snapshot.entry(&place.path).and_then(|entry| entry.file_id());
        let source = &id.map(|id| snapshot.store.text(id)).transpose()?.unwrap_or_default();
        finding.source_line = text::line(source, place.line).map(str::to_owned);
        if let Some(repaired) = finding.cause.repair.as_ref().and_then(|repair| edit::apply(source, [repair])) {
            let suggestion = suggestion(source, &repaired, place.line);
            let on_head = (
                merge.line_on_head(&place.path, suggestion.start_line)?,
                merge.line_on_head(&place.path, suggestion.end_line)?,
            );
            finding.suggestion = on_head
                .0
                .zip(on_head.1)
                .filter(|(start, end)| end.1 - start.1 == suggestion.end_line - suggestion.start_line)
                .map(|(start, end)| Suggestion { start_line: start.1, end_line: end.1, ..suggestion });
        }
        let in_diff = if side == Side::Base {
            merge.line_on_ancestor(&place.path, place.line)?
        } else {
            merge.line_on_head(&place.path, place.line)?
        };
        if let Some((path, line)) = in_diff {
            (place.path, place.line) = (path, line);
        }
    }
    Ok(())
}

/// The fewest whole lines that turn `old` into `new`, widened to take in `line`.
fn suggestion(old: &str, new: &str, line: u32) -> Suggestion {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let index = (line as usize - 1).min(old.len().saturating_sub(1));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count().min(index);
    let kept = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count()
        .min(old.len().saturating_sub(index + 1));
    let text = new[start..new.len() - kept].iter().map(|line| format!("{line}\n")).collect();
    Suggestion { start_line: start as u32 + 1, end_line: (old.len() - kept).max(1) as u32, text }
}

/// Applies the policy's waivers, and returns notes on those that have expired or waive nothing.
fn waive(findings: &mut [Finding], facts: &Facts, today: Date) -> Vec<String> {
    let mut notes = Vec::new();
    for item in &facts.policy.settings.waivers {
        let waiver = &item.value;
        let covers = |finding: &&mut Finding| {
            finding.rule == waiver.rule && waiver.subject.as_ref().is_none_or(|subject| *subject == finding.subject)
        };
        let covered: Vec<&mut Finding> = findings.iter_mut().filter(covers).collect();
        let named = format!(
            "The waiver of `{}`{} at {}",
            waiver.rule.name,
            waiver.subject.as_ref().map(|subject| format!(" for {}", code(subject))).unwrap_or_default(),
            item.place.quoted()
        );
        if waiver.until < today {
            notes.push(format!("{named} expired on {}.", waiver.until));
        } else if covered.is_empty() && facts.sides.is_audit {
            // A check sees only what is new, so there a waiver with nothing to waive is the norm.
            notes.push(format!("{named} is unused."));
        } else {
            let waived = Waived {
                by: format!("{}:{}", item.place.path, item.place.line),
                reason: waiver.reason.clone(),
                until: Some(waiver.until.to_string()),
            };
            for finding in covered {
                finding.waived = Some(waived.clone());
            }
        }
    }
    notes
}
