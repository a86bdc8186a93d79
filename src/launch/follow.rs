//! Walks every start, and keeps each launch once for each way that it is really reached.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use aho_corasick::AhoCorasick;
use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::found::Launch;
use super::invocation::Invocation;
use super::starts::{ScriptStart, Starts};
use super::walk::{Start, Walk};
use super::{assembly, kinds, signs};
use crate::base::cause::Place;
use crate::claude::configuration::Configuration;
use crate::flow::Cache;
use crate::source::Snapshot;

const MAX_LAUNCHES: usize = 10_000;
/// Of all walks together. About twenty seconds of one core.
const MAX_TOTAL_WORK: usize = 200_000_000;

/// A finished walk, and the hook that started it.
type Started<'a> = (Arc<Walk>, Option<&'a Place>);

#[derive(Default)]
pub struct Followed {
    pub launches: Vec<Launch>,
    /// Scripts that look as if they launch Claude Code and could not be followed, and why.
    pub unread: Vec<(Place, String)>,
    /// Every path that was looked at, there or not.
    pub reads: BTreeSet<String>,
}

/// The interpreter recurses as deep as a script nests, up to its limit.
pub(super) fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    const STACK_BYTES: usize = 12 << 20;
    const MAX_THREADS: usize = 8;
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let threads = rayon::current_num_threads().min(MAX_THREADS);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .build()
            .expect("threads can be started")
    });
    POOL.install(work)
}

/// The walks so far. Most are the same on both sides of a change, and when a repair is tried.
#[derive(Default)]
pub struct Walks(HashMap<String, Arc<Walk>>);

impl Walks {
    pub fn follow(&mut self, snapshot: &Snapshot, configuration: &Configuration, starts: &Starts) -> Result<Followed> {
        if starts.scripts.is_empty() && starts.hooks.is_empty() {
            return Ok(Followed::default());
        }
        on_a_deep_stack(|| self.follow_all(snapshot, configuration, starts))
    }

    fn follow_all(&mut self, snapshot: &Snapshot, configuration: &Configuration, starts: &Starts) -> Result<Followed> {
        let walker = Walker {
            snapshot,
            callers: starts.scripts.iter().map(|start| start.path.clone()).collect(),
            cache: Cache::default(),
            work: AtomicUsize::new(0),
        };
        let (mut walks, leads) = self.walk_scripts(&walker, starts)?;
        let hooks = starts
            .hooks
            .par_iter()
            .filter(|hook| leads.is_match(&hook.text()) || signs::may_launch(hook.text().as_bytes(), false));
        let of_hooks = hooks.map(|hook| Ok((walker.walk(Start::Hook(hook.clone()))?, Some(&hook.place))));
        walks.extend(of_hooks.collect::<Result<Vec<Started>>>()?);
        let found: usize = walks.iter().map(|(script, _)| script.invocations.len()).sum();
        ensure!(found <= MAX_LAUNCHES, "there are more than {MAX_LAUNCHES} launches, which is past the limit");
        gather(&walks, &leads, snapshot, configuration)
    }

    /// Most scripts that name Claude Code never run it, so callers are walked only of those that do.
    /// Gives also a search for the text by which those are called.
    fn walk_scripts(&mut self, walker: &Walker, starts: &Starts) -> Result<(Vec<Started<'static>>, AhoCorasick)> {
        let (mut round, mut waiting): (Vec<_>, Vec<_>) = starts.scripts.iter().partition(|start| start.names_claude);
        let (mut walked, mut leads) = (BTreeMap::new(), Vec::new());
        loop {
            round.sort_by_key(|start| std::cmp::Reverse(start.bytes.len()));
            let walk = |start: &&'_ ScriptStart| match self.0.get(&start.path) {
                Some(earlier) if earlier.would_repeat(walker.snapshot, &walker.callers) => Ok(earlier.clone()),
                _ => walker.walk(Start::Script(start.path.clone(), start.kind)),
            };
            // A test or another project's script counts only where something of this project's runs it.
            let (passed, own): (Vec<_>, Vec<_>) = round.into_iter().partition(|start| {
                !start.names_claude && kinds::is_test(&start.path) || start.path.split('/').any(kinds::is_vendored)
            });
            leads.extend(passed.iter().flat_map(|start| &start.called_as));
            round = own;
            let scripts = round.par_iter().with_max_len(1).map(walk).collect::<Result<Vec<_>>>()?;
            for (start, script) in round.iter().zip(scripts) {
                if script.meets_claude || !script.faults.is_empty() || signs::assigns_claude(&start.bytes) {
                    leads.extend(&start.called_as);
                }
                walked.insert(start.path.clone(), script);
            }
            let search = AhoCorasick::new(&leads)?;
            (round, waiting) = waiting.into_iter().partition(|start| search.is_match(&*start.bytes));
            if round.is_empty() {
                self.0.extend(walked.clone());
                return Ok((walked.into_values().map(|script| (script, None)).collect(), search));
            }
        }
    }
}

/// What the walks of one tree share.
struct Walker<'a> {
    snapshot: &'a Snapshot,
    callers: HashSet<String>,
    cache: Cache,
    work: AtomicUsize,
}

impl Walker<'_> {
    fn walk(&self, start: Start) -> Result<Arc<Walk>> {
        let walk = Walk::of(start, self.snapshot, &self.callers, &self.cache)?;
        count_work(&self.work, walk.work)?;
        Ok(Arc::new(walk))
    }
}

pub(super) fn count_work(total: &AtomicUsize, more: usize) -> Result<()> {
    ensure!(
        total.fetch_add(more, Ordering::Relaxed) + more <= MAX_TOTAL_WORK,
        "the scripts that mention Claude Code are too much to follow; leave some out with `ignore` in the policy"
    );
    Ok(())
}

fn gather(
    walks: &[Started],
    leads: &AhoCorasick,
    snapshot: &Snapshot,
    configuration: &Configuration,
) -> Result<Followed> {
    // A script that something calls is not a start of its own.
    let (mut reached_by_callers, mut reached) = (HashSet::new(), HashSet::new());
    for (script, _) in walks {
        for invocation in script.invocations.iter().filter(|invocation| invocation.switched_off.is_none()) {
            let way = way_to(invocation, script);
            if !is_under_test(invocation, &way) {
                reached_by_callers.extend((1..way.len()).map(|skipped| way[skipped..].to_vec()));
                reached.extend(way.last().cloned());
            }
        }
    }
    let (mut followed, neighbours) = (Followed::default(), OnceCell::new());
    for (script, hook) in walks {
        let is_kept = |invocation: &Invocation| {
            let way = way_to(invocation, script);
            // That one caller never gets to it says nothing, if another does.
            let is_reached_otherwise = invocation.switched_off.is_some()
                && way.len() > 1
                && way.last().is_some_and(|place| reached.contains(place));
            !is_under_test(invocation, &way)
                && !is_reached_otherwise
                && (invocation.is_triggered || !reached_by_callers.contains(&way))
        };
        let launches = assembly::launches(script, *hook, snapshot, configuration, &neighbours, &mut followed.reads)?;
        followed.launches.extend(
            launches
                .into_iter()
                .zip(&script.invocations)
                .filter(|(_, invocation)| is_kept(invocation))
                .map(|(launch, _)| launch),
        );
        if script.meets_claude || !script.faults.is_empty() {
            followed.reads.extend(script.reads.iter().cloned());
        }
        for (line, why) in &script.faults {
            let file = script.files.holding(*line);
            let has_launch =
                script.invocations.iter().any(|invocation| script.files.holding(invocation.line).path == file.path);
            // A script that was given up on may have led to any launch.
            let leads_on = script.is_exhausted && (script.meets_claude || leads.is_match(&*file.text));
            if has_launch || leads_on || signs::looks_like_a_launch(&file.path, &file.text) {
                followed.unread.push((script.files.place(*line), why.clone()));
            }
        }
    }
    followed.launches.sort_by(|a, b| (&a.place, a.offset).cmp(&(&b.place, b.offset)));
    Ok(followed)
}

/// A test runs the real script in surroundings of its own, and mostly with a stub.
fn is_under_test(invocation: &Invocation, way: &[Place]) -> bool {
    let is_test = |place: Option<&Place>| place.is_some_and(|place| kinds::is_test(&place.path));
    !is_test(way.last()) && (is_test(way.first()) || invocation.may_be_a_stub)
}

/// The calls that lead from the start to a launch, and its own line.
fn way_to(invocation: &Invocation, script: &Walk) -> Vec<Place> {
    let lines = invocation.trail.iter().chain([&invocation.line]).filter(|line| **line > 0);
    let mut way: Vec<Place> = lines.map(|line| script.files.place(*line)).collect();
    way.dedup();
    way
}
