//! Tries each repair before it is suggested: it must clear its finding and raise no other.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::comparison::Judgement;
use super::policies;
use crate::base::cause::MAX_REPAIRS;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::map::Sides;
use crate::policy;
use crate::rules::{self, Facts};

/// A file's path, and its whole text once repaired.
pub type Repair = (String, Arc<str>);
/// An edit changes a line's text, so findings are compared without it.
type Kind<'a> = (Rule, &'a str);

pub fn keep_those_that_work(findings: &mut [Finding], judgement: &mut Judgement) -> Result<()> {
    let mut seen = HashSet::new();
    let mut waiting: Vec<Repair> =
        findings.iter().filter_map(repair_of).filter(|repair| seen.insert(repair.clone())).collect();
    let before = tally(findings);
    let is_new = |finding: &&Finding| !before.contains_key(&kind(finding));
    // For each repair that raises nothing, the findings that are left with it.
    let mut harmless: HashMap<Repair, Arc<[Finding]>> = HashMap::new();

    let together = one_to_each_file(&waiting);
    if together.len() > 1
        && let Some(after) = trial(&together, judgement)?
    {
        let is_repaired = |path: &&String| together.binary_search_by(|(other, _)| other.cmp(path)).is_ok();
        let blame =
            |finding: &Finding| [&finding.cause.place.path, &finding.detail].into_iter().find(is_repaired).cloned();
        if let Some(blamed) = after.iter().filter(is_new).map(blame).collect::<Option<HashSet<_>>>() {
            waiting.retain(|repair| together.binary_search(repair).is_err());
            let blameless = together.iter().filter(|(path, _)| !blamed.contains(path));
            harmless.extend(blameless.map(|repair| (repair.clone(), after.clone())));
        }
    }
    for repair in waiting.into_iter().take(MAX_REPAIRS) {
        let after = trial(std::slice::from_ref(&repair), judgement)?;
        harmless
            .extend(after.filter(|after| !after.iter().any(|finding| is_new(&finding))).map(|after| (repair, after)));
    }

    let works = |finding: &Finding| {
        repair_of(finding).and_then(|repair| harmless.get(&repair)).is_some_and(|after| {
            after.iter().filter(|left| kind(left) == kind(finding)).count() < before[&kind(finding)]
        })
    };
    let verdicts: Vec<bool> = findings.iter().map(works).collect();
    findings
        .iter_mut()
        .zip(verdicts)
        .filter(|(_, works)| !works)
        .for_each(|(finding, _)| finding.cause.repaired = None);
    Ok(())
}

pub fn repair_of(finding: &Finding) -> Option<Repair> {
    Some((finding.cause.place.path.clone(), finding.cause.repaired.clone()?))
}

/// The first repair to each agent, skill and settings file, by path. They seldom bear on each other,
/// so they can go in together.
pub fn one_to_each_file(repairs: &[Repair]) -> Vec<Repair> {
    let stands_alone = |path: &str| path.ends_with(".md") || path.contains(".claude/settings");
    Vec::from_iter(BTreeMap::from_iter(repairs.iter().rev().filter(|(path, _)| stands_alone(path)).cloned()))
}

fn kind(finding: &Finding) -> Kind<'_> {
    (finding.rule, &finding.subject)
}

fn tally(findings: &[Finding]) -> HashMap<Kind<'_>, usize> {
    let mut counts = HashMap::new();
    findings.iter().for_each(|finding| *counts.entry(kind(finding)).or_default() += 1);
    counts
}

/// The findings with some files replaced. `None` if one cannot be, or if a launch goes missing.
fn trial(repairs: &[Repair], judgement: &mut Judgement) -> Result<Option<Arc<[Finding]>>> {
    let (facts, texts) = (judgement.facts, repairs.iter().map(|(path, text)| (&**path, &**text)));
    let Sides { base, head: untouched, renames, is_audit } = facts.sides;
    let Some(snapshot) = untouched.snapshot.with_texts(texts)? else { return Ok(None) };
    let mut head = judgement.loader.load(&snapshot, judgement.programs)?;
    head.chart(judgement.reader, (!is_audit).then_some((base, renames)))?;
    let head_policy = match facts.head_policy {
        Ok(policy) => Ok(policy.clone()),
        Err(_) => policies::proposed(policy::read(&snapshot, rules::ALL)?, judgement.options)?,
    };
    let sides = Sides { head: &head, ..facts.sides };
    let is_whole = head.launches.len() == untouched.launches.len();
    Ok(is_whole.then(|| rules::apply(&Facts { sides, head_policy: &head_policy, ..facts }).findings.into()))
}
