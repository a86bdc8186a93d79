//! Tries each repair before it is suggested: it must clear its finding and raise no other.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::catalog::Rule;
use crate::finding::Finding;
use crate::project::Loader;
use crate::rules::{self, Facts};

/// Each trial runs the rules again, so a report with many repairs suggests only the first ones.
const MAX_TRIALS: usize = 12;

pub fn keep_those_that_work(
    findings: &mut [Finding],
    facts: &Facts,
    loader: &mut Loader,
    scripts: &[String],
) -> Result<()> {
    let mut tried: Vec<(String, Arc<str>, Option<HashSet<String>>)> = Vec::new();
    let known: HashSet<(Rule, String)> =
        findings.iter().map(|finding| (finding.rule, finding.subject.clone())).collect();
    let before: Vec<String> = findings.iter().map(kind).collect();
    for finding in findings.iter_mut() {
        let Some(repaired) = finding.cause.repaired.take() else { continue };
        let path = &finding.cause.place.path;
        let is_same = |(other, text, _): &(String, Arc<str>, _)| other == path && *text == repaired;
        if !tried.iter().any(is_same) && tried.len() < MAX_TRIALS {
            let after = trial(path, &repaired, facts, loader, scripts)?
                .filter(|after| after.iter().all(|finding| known.contains(&(finding.rule, finding.subject.clone()))));
            let count = |kinds: &[String], of: &str| kinds.iter().filter(|kind| *kind == of).count();
            let cleared = after.map(|after| after.iter().map(kind).collect::<Vec<_>>()).map(|after| {
                let left: HashSet<&String> = after.iter().collect();
                before
                    .iter()
                    .filter(|kind| {
                        !left.contains(kind) || (before.len() < 200 && count(&after, kind) < count(&before, kind))
                    })
                    .cloned()
                    .collect()
            });
            tried.push((path.clone(), repaired.clone(), cleared));
        }
        let works = tried
            .iter()
            .find(|entry| is_same(entry))
            .and_then(|(.., cleared)| cleared.as_ref())
            .is_some_and(|cleared| cleared.contains(&kind(finding)));
        finding.cause.repaired = works.then_some(repaired);
    }
    Ok(())
}

/// An edit changes a line's text, so findings are compared without it.
fn kind(finding: &Finding) -> String {
    format!("{}\0{}", finding.rule.name(), finding.subject)
}

/// The findings with one file replaced. `None` if it cannot be, or if a launch goes missing.
fn trial(
    path: &str,
    repaired: &str,
    facts: &Facts,
    loader: &mut Loader,
    scripts: &[String],
) -> Result<Option<Vec<Finding>>> {
    let snapshot = &facts.head.snapshot;
    let Some(snapshot) = snapshot.with_text(path, repaired)? else { return Ok(None) };
    let head = loader.load(&snapshot, scripts)?;
    let head_policy = crate::policy::read(&snapshot)?;
    let is_whole = head.launches.len() == facts.head.launches.len();
    Ok(is_whole.then(|| rules::apply(&Facts { head: &head, head_policy: &head_policy, ..*facts }).findings))
}
