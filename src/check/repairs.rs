//! Tries repairs before they are suggested: each must clear its finding and raise no other.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::options::Options;
use super::policies;
use crate::base::edit::{self, Edit};
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::launch::starts::Programs;
use crate::map::{CallReader, Loader, Map, Sides};
use crate::policy;
use crate::rules::{self, Facts};
use crate::source::Snapshot;

/// A trial runs all the rules again. Repairs are tried together, and only so many then singly.
const MAX_SINGLE_TRIALS: usize = 12;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Repair {
    path: String,
    line: u32,
    edit: Edit,
}

/// An edit changes a line's text, so findings are counted without it.
type Tally = HashMap<(Rule, String), usize>;

impl Repair {
    pub fn of(finding: &Finding) -> Option<Self> {
        let place = &finding.cause.place;
        Some(Self { path: place.path.clone(), line: place.line, edit: finding.cause.repair.clone()? })
    }

    /// Two repairs to one line are mostly two ways to the same end.
    fn clashes_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.edit.range, &other.edit.range);
        self.line == other.line || (own.start <= others.end && others.start <= own.end)
    }
}

/// Repairs that can all be made at once, by file.
#[derive(Default)]
pub struct Batch(BTreeMap<String, Vec<Repair>>);

impl Batch {
    /// Of two that clash, the first is taken.
    pub fn of(repairs: impl IntoIterator<Item = Repair>) -> Self {
        let mut batch = Self::default();
        for repair in repairs {
            let taken = batch.0.entry(repair.path.clone()).or_default();
            if !taken.iter().any(|other| other.clashes_with(&repair)) {
                taken.push(repair);
            }
        }
        batch.0.values_mut().for_each(|repairs| repairs.sort_by_key(|repair| repair.edit.range.start));
        batch
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn has(&self, repair: &Repair) -> bool {
        self.0.get(&repair.path).is_some_and(|repairs| repairs.contains(repair))
    }

    /// A file that cannot be written back byte for byte is left as it is.
    pub fn apply(&self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut entries = Vec::new();
        for (path, repairs) in &self.0 {
            let Some(id) = snapshot.entry(path).and_then(|entry| entry.file_id()) else { continue };
            let edits = repairs.iter().map(|repair| &repair.edit);
            let Some(text) = edit::apply(&snapshot.store.text(id)?, edits) else { continue };
            entries.extend(snapshot.entry_with_text(path, &text)?.map(|entry| (path.clone(), Some(entry))));
        }
        Ok(snapshot.edited(entries))
    }
}

/// All that it takes to map the head again with a repair applied.
pub struct Trials<'a, 'policy> {
    pub facts: Facts<'a>,
    pub loader: &'a mut Loader<'policy>,
    pub reader: &'a CallReader,
    pub programs: Option<Programs<'a>>,
    pub options: &'a Options<'a>,
}

pub fn keep_those_that_work(findings: &mut [Finding], trials: &mut Trials) -> Result<()> {
    let repairs: Vec<Option<Repair>> = findings.iter().map(Repair::of).collect();
    let together = Batch::of(repairs.iter().flatten().cloned());
    let mut cleared = cleared_by(&together, findings, trials)?;

    let mut tried = HashSet::new();
    let is_one_repair = repairs.iter().flatten().collect::<HashSet<_>>().len() == 1;
    for (index, repair) in repairs.iter().enumerate() {
        let Some(repair) = repair else { continue };
        if !is_one_repair && !cleared.contains(&index) && tried.len() < MAX_SINGLE_TRIALS && tried.insert(repair) {
            cleared.extend(cleared_by(&Batch::of([repair.clone()]), findings, trials)?);
        }
    }
    for (index, finding) in findings.iter_mut().enumerate() {
        if !cleared.contains(&index) {
            finding.cause.repair = None;
        }
    }
    Ok(())
}

/// The indices of the findings that their own repair in `batch` clears, with no harm done.
fn cleared_by(batch: &Batch, findings: &[Finding], trials: &mut Trials) -> Result<HashSet<usize>> {
    let Some(left) = trial(batch, trials)? else { return Ok(HashSet::new()) };
    let (before, after) = (tally(findings), tally(&left));
    let mut blamed = HashSet::new();
    for raised in left.iter().filter(|finding| !before.contains_key(&kind(finding))) {
        let culprits = Vec::from_iter(
            [&raised.cause.place.path].into_iter().chain(&raised.definition).filter(|path| batch.0.contains_key(*path)),
        );
        if culprits.is_empty() {
            return Ok(HashSet::new());
        }
        blamed.extend(culprits);
    }
    let is_tried = |finding: &&Finding| Repair::of(finding).is_some_and(|repair| batch.has(&repair));
    let tried = tally(findings.iter().filter(is_tried));
    let is_cleared = |finding: &Finding| {
        let kind = kind(finding);
        is_tried(&finding)
            && !blamed.contains(&finding.cause.place.path)
            && after.get(&kind).unwrap_or(&0) + tried[&kind] <= before[&kind]
    };
    Ok((0..findings.len()).filter(|&index| is_cleared(&findings[index])).collect())
}

fn kind(finding: &Finding) -> (Rule, String) {
    (finding.rule, finding.subject.clone())
}

fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Tally {
    let mut counts = Tally::new();
    for finding in findings {
        *counts.entry(kind(finding)).or_default() += 1;
    }
    counts
}

/// The findings once `batch` is applied. `None` if it is empty, or costs a launch or a launch's reviewer.
fn trial(batch: &Batch, trials: &mut Trials) -> Result<Option<Vec<Finding>>> {
    if batch.is_empty() {
        return Ok(None);
    }
    let facts = trials.facts;
    let Sides { base, head: untouched, renames, is_audit } = facts.sides;
    let snapshot = batch.apply(&untouched.snapshot)?;
    let inventory = trials.loader.load(&snapshot, trials.programs)?;
    let head = Map::new(inventory, trials.reader, (!is_audit).then_some((base, renames)))?;
    let reached = |map: &Map| map.calls.iter().filter(|call| call.launch.is_some() && call.reaches()).count();
    if head.launches.len() != untouched.launches.len() || reached(&head) < reached(untouched) {
        return Ok(None);
    }
    let head_policy = match facts.head_policy {
        Ok(policy) => Ok(policy.clone()),
        Err(_) => policies::proposed(policy::read(&snapshot, rules::ALL)?, facts.policy, trials.options)?,
    };
    let sides = Sides { head: &head, ..facts.sides };
    Ok(Some(rules::apply(&Facts { sides, head_policy: &head_policy, ..facts }).findings))
}
