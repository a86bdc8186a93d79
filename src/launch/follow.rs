//! Walks every start, and keeps each launch once for each way that it is really reached.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::AhoCorasick;
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::disk::absolute;
use super::environment::Environment;
use super::found::Launch;
use super::gate::Status;
use super::grammar::Trees;
use super::invocation::{Invocation, Output};
use super::kinds::{self, Kind};
use super::script::{Script, Source};
use super::signs;
use super::starts::{HookStart, ScriptStart, Starts};
use super::weigh;
use super::{ci, powershell, program, recipes, shell};
use crate::base::cause::Place;
use crate::claude::configuration::Configuration;
use crate::claude::flags::Word;
use crate::source::{Snapshot, path};

const MAX_LAUNCHES: usize = 10_000;
/// Of all walks together. About twenty seconds of one core.
const MAX_TOTAL_WORK: usize = 400_000_000;

/// A finished walk, and the hook that started it.
type Walk<'a> = (Arc<Script>, Option<&'a Place>);

#[derive(Default)]
pub struct Followed {
    pub launches: Vec<Launch>,
    /// Scripts that look as if they launch Claude Code and could not be followed, and why.
    pub unread: Vec<(Place, String)>,
    /// Every path that was looked at, there or not.
    pub reads: BTreeSet<String>,
}

fn read(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    match source.kind {
        Kind::Shell | Kind::Executable => shell::run(source, environment, script),
        Kind::PowerShell => powershell::run(source, environment, script),
        Kind::Workflow => ci::workflow::run(source, environment, script),
        Kind::GitLab => ci::gitlab::run(source, environment, script),
        Kind::Makefile => recipes::make::run(source, environment, script),
        Kind::Justfile => recipes::just::run(source, environment, script),
        Kind::PackageJson => recipes::package::run(source, environment, script),
        Kind::Python | Kind::TypeScript | Kind::Tsx => program::run(source, environment, script),
    }
}

/// The walks so far. Most are the same on both sides of a change, and when a repair is tried.
#[derive(Default)]
pub struct Walks(HashMap<String, Arc<Script>>);

impl Walks {
    pub fn follow(&mut self, snapshot: &Snapshot, configuration: &Configuration, starts: &Starts) -> Result<Followed> {
        let walker = Walker {
            snapshot,
            callers: Arc::new(starts.scripts.iter().map(|start| start.path.clone()).collect()),
            trees: Arc::default(),
            work: AtomicUsize::new(0),
        };
        let (mut walks, leads) = self.walk_scripts(&walker, starts)?;
        let hooks = starts
            .hooks
            .par_iter()
            .filter(|hook| leads.is_match(&hook.command) || signs::may_launch(hook.command.as_bytes(), false));
        let of_hooks = hooks.map(|hook| Ok((walker.walk(|script| start_hook(hook, script))?, Some(&hook.place))));
        walks.extend(of_hooks.collect::<Result<Vec<Walk>>>()?);
        ensure!(
            walker.work.into_inner() <= MAX_TOTAL_WORK,
            "the scripts that mention Claude Code are too much to follow; leave some out with `ignore` in the policy"
        );
        let found: usize = walks.iter().map(|(script, _)| script.invocations.len()).sum();
        ensure!(found <= MAX_LAUNCHES, "there are more than {MAX_LAUNCHES} launches, which is past the limit");
        gather(&walks, snapshot, configuration)
    }

    /// Most scripts that name Claude Code never run it, so callers are walked only of those that do.
    /// Gives also a search for the text by which those are called.
    fn walk_scripts(&mut self, walker: &Walker, starts: &Starts) -> Result<(Vec<Walk<'static>>, AhoCorasick)> {
        let (mut round, mut waiting): (Vec<_>, Vec<_>) = starts.scripts.iter().partition(|start| start.names_claude);
        let (mut walked, mut leads) = (BTreeMap::new(), Vec::new());
        loop {
            round.sort_by_key(|start| std::cmp::Reverse(start.bytes.len()));
            let walk = |start: &&'_ ScriptStart| match self.0.get(&start.path) {
                Some(earlier) if earlier.would_repeat(walker.snapshot, &walker.callers) => Ok(earlier.clone()),
                _ => walker.walk(|script| start_script(&start.path, start.kind, script)),
            };
            let scripts = round.par_iter().with_max_len(1).map(walk).collect::<Result<Vec<_>>>()?;
            for (start, script) in round.iter().zip(scripts) {
                if script.launches_met > 0 || !script.faults.is_empty() || signs::assigns_claude(&start.bytes) {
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
    callers: Arc<HashSet<String>>,
    trees: Arc<Mutex<Trees>>,
    work: AtomicUsize,
}

impl Walker<'_> {
    fn walk(&self, start: impl FnOnce(&mut Script)) -> Result<Arc<Script>> {
        let mut script = Script::new(self.snapshot, read, &self.callers, &self.trees);
        if self.work.load(Ordering::Relaxed) <= MAX_TOTAL_WORK {
            start(&mut script);
        }
        self.work.fetch_add(script.work, Ordering::Relaxed);
        script.finish().map(Arc::new)
    }
}

fn gather(walks: &[Walk], snapshot: &Snapshot, configuration: &Configuration) -> Result<Followed> {
    // A script that something calls is not a start of its own.
    let mut reached_by_callers = HashSet::new();
    for (script, _) in walks {
        for way in
            script.invocations.iter().map(|invocation| way_to(invocation, script)).filter(|way| !is_under_test(way))
        {
            reached_by_callers.extend((1..way.len()).map(|skipped| way[skipped..].to_vec()));
        }
    }
    let mut followed = Followed::default();
    for (script, hook) in walks {
        let is_kept = |invocation: &Invocation| {
            let way = way_to(invocation, script);
            !is_under_test(&way) && (invocation.is_triggered || !reached_by_callers.contains(&way))
        };
        let launches = weigh::all(script, *hook, snapshot, configuration, &mut followed.reads)?;
        followed.launches.extend(
            launches
                .into_iter()
                .zip(&script.invocations)
                .filter(|(_, invocation)| is_kept(invocation))
                .map(|(launch, _)| launch),
        );
        if !script.invocations.is_empty() || !script.faults.is_empty() {
            followed.reads.extend(script.reads.iter().cloned());
        }
        for (line, why) in &script.faults {
            let file = script.files.holding(*line);
            let has_launch =
                script.invocations.iter().any(|invocation| script.files.holding(invocation.line).path == file.path);
            if has_launch || signs::looks_like_a_launch(&file.path, &file.text) {
                followed.unread.push((script.files.place(*line), why.clone()));
            }
        }
    }
    followed.launches.sort_by(|a, b| (&a.place, a.offset).cmp(&(&b.place, b.offset)));
    Ok(followed)
}

/// A test runs the real script in surroundings of its own, and mostly with a stub.
fn is_under_test(way: &[Place]) -> bool {
    way.split_last().is_some_and(|(launch, calls)| {
        !kinds::is_test(&launch.path) && calls.iter().any(|call| kinds::is_test(&call.path))
    })
}

/// The calls that lead from the start to a launch, and its own line.
fn way_to(invocation: &Invocation, script: &Script) -> Vec<Place> {
    let lines = invocation.trail.iter().chain([&invocation.line]).filter(|line| **line > 0);
    let mut way: Vec<Place> = lines.map(|line| script.files.place(*line)).collect();
    way.dedup();
    way
}

fn start_script(path: &str, kind: Kind, script: &mut Script) {
    let Some(file) = script.open(path) else { return };
    let Some(kind) = (if kind == Kind::Executable { Kind::by_first_line(path, &file.text) } else { Some(kind) }) else {
        return;
    };
    let runs_in_its_folder = matches!(kind, Kind::Makefile | Kind::Justfile | Kind::PackageJson)
        && !path.ends_with(".mk")
        && !path.ends_with(".just");
    let mut environment = Environment::in_dir(if runs_in_its_folder { path::parent(path) } else { "" });
    let status = script.execute(&file, kind, 0, &mut environment, Output::Shown);
    script.settle(&status);
}

fn start_hook(hook: &HookStart, script: &mut Script) {
    let file = script.files.add(&hook.place.path, &hook.command.replace('\n', "; "), hook.place.line);
    let mut environment =
        Environment { unattended: true, parameters: Some(Vec::new()), ..Environment::in_dir(&hook.project_dir) };
    environment.export("CLAUDE_PROJECT_DIR", Word::new(absolute(&hook.project_dir), 0));
    environment.export("CLAUDE_PLUGIN_ROOT", Word::new(absolute(&hook.dir), 0));
    let source = Source {
        kind: Kind::Shell,
        path: &file.path,
        text: &file.text,
        first_line: file.first_line,
        output: Output::Shown,
    };
    let status = script.in_process(|script| script.run(source, &mut environment));
    script.settle(&status);
}
