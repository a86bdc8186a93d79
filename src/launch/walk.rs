//! One start, run through the interpreter: its launches, what they are connected to, and their gates.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::ci;
use super::gate::{FailsBy, Gate, Outcome, Strength, Trial};
use super::invocation::{Invocation, Output, Style};
use super::kinds::Kind;
use super::recogniser::{Recogniser, Records, names};
use super::signs;
use super::starts::HookStart;
use crate::flow::{Cache, ELSEWHERE, File, Files, Label, Language, Machine, State, Use, Value, absolute};
use crate::source::{Found, Snapshot, path};

pub enum Start {
    Script(String, Kind),
    Hook(HookStart),
}

impl Start {
    fn recogniser<'a>(&self, callers: &'a HashSet<String>) -> Recogniser<'a> {
        Recogniser::new(Some(callers), if let Self::Script(path, _) = self { path } else { "" })
    }
}

/// What trials show of some of a walk's launches.
pub struct Gates {
    /// `None` if they took too much work.
    pub by_launch: Option<BTreeMap<usize, Gate>>,
    pub reads: BTreeSet<String>,
    pub work: usize,
}

pub struct Walk {
    pub invocations: Vec<Invocation>,
    pub files: Files,
    /// Every path of the repository that was looked at, there or not.
    pub reads: BTreeSet<String>,
    /// The line and the reason, where part of a file could not be read.
    pub faults: Vec<(u32, String)>,
    pub work: usize,
    pub is_exhausted: bool,
    /// It started a session, or would have with other arguments.
    pub meets_claude: bool,
    snapshot: Snapshot,
    /// Those of its reads that were known to lead to a launch.
    callers: HashSet<String>,
    start: Start,
    /// By which a trial knows each launch again.
    records: Records,
    /// The trials so far, by the launches that they were for.
    gates: Mutex<BTreeMap<Vec<usize>, Arc<Gates>>>,
}

impl Walk {
    /// `callers` are the scripts that lead to a launch without naming Claude Code.
    pub fn of(start: Start, snapshot: &Snapshot, callers: &HashSet<String>, cache: &Cache) -> Result<Self> {
        let recogniser = start.recogniser(callers);
        let mut machine = Machine::new(snapshot, cache, &recogniser);
        let outcome = run(&start, &mut machine, &recogniser);
        let invocations = connected(&machine, &recogniser, &outcome);
        let (work, is_exhausted) = (machine.work(), machine.is_exhausted());
        let Machine { files, reads, faults, error, .. } = machine;
        // Only the files that launches and faults point into are needed from here on.
        let files = if invocations.is_empty() && faults.is_empty() { Files::default() } else { files };
        let callers = reads.iter().filter(|path| callers.contains(*path)).cloned().collect();
        let meets_claude = recogniser.launches_met.get() > 0;
        error.map_or(
            Ok(Self {
                invocations,
                files,
                reads,
                faults,
                work,
                is_exhausted,
                meets_claude,
                snapshot: snapshot.clone(),
                callers,
                start,
                records: recogniser.records.take(),
                gates: Mutex::default(),
            }),
            Err,
        )
    }

    pub fn gates(&self, launches: Vec<usize>) -> Result<Arc<Gates>> {
        Ok(match self.gates.lock().entry(launches) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let gates = self.try_gates(new.key())?;
                new.insert(gates.into()).clone()
            }
        })
    }

    fn try_gates(&self, launches: &[usize]) -> Result<Gates> {
        let (recogniser, cache) = (self.start.recogniser(&self.callers), Cache::default());
        recogniser.records.replace(self.records.clone());
        let mut machine = Machine::new(&self.snapshot, &cache, &recogniser);
        (machine.files, machine.assumes_success, machine.takes_one_turn) = (self.files.clone(), true, true);
        let mut try_it = |launch: usize, trial: Trial| {
            machine.restart();
            machine.skips_dead_code = trial != Trial::CannotStart;
            machine.withheld = if trial == Trial::CannotStart { &names::PREREQUISITES } else { &[] };
            recogniser.trial.set(Some((launch, trial)));
            run(&self.start, &mut machine, &recogniser)
        };
        let has_verdict = launches.iter().any(|launch| self.invocations[*launch].fails_by == FailsBy::Verdict);
        let asks_whether_it_can_start = || self.files.iter().any(|file| signs::may_test_prerequisites(&file.text));
        let without_key = (has_verdict && asks_whether_it_can_start()).then(|| try_it(0, Trial::CannotStart));
        let skipped_by = recogniser.skipped_by.take();
        let gate = |&launch: &usize| {
            let strength = self.invocations[launch].fails_by.strength(|trial| try_it(launch, trial).may_pass(launch));
            // A hook that an error ends with 1 blocks nothing, however strict its test is.
            let is_a_hook = matches!(self.start, Start::Hook(_));
            let passes_on_crash =
                is_a_hook && strength == Strength::OnSilence && try_it(launch, Trial::Crashes).may_pass(launch);
            let passes_without_key = without_key.as_ref().is_some_and(|outcome| outcome.may_pass(launch));
            let skipped_by = skipped_by.get(&launch).and_then(|line| line.filter(|_| passes_without_key));
            (launch, Gate { strength, passes_on_crash, skipped_by })
        };
        let by_launch = Some(launches.iter().map(gate).collect()).filter(|_| !machine.is_exhausted());
        let gates = Gates { by_launch, work: machine.work(), reads: machine.reads };
        machine.error.map_or(Ok(gates), Err)
    }

    /// Whether a walk from the same start would read just the same in another tree.
    pub fn would_repeat(&self, snapshot: &Snapshot, callers: &HashSet<String>) -> bool {
        // Prose can be a launch's prompt, and cannot make a launch where there was none.
        self.reads.iter().filter(|path| !self.invocations.is_empty() || path::extension(path) != "md").all(|path| {
            let is_same = match (self.snapshot.resolve(path), snapshot.resolve(path)) {
                (Ok(Found::File { id: old, path }), Ok(Found::File { id: new, .. })) => {
                    old == new && self.snapshot.is_executable(&path) == snapshot.is_executable(&path)
                }
                (Ok(Found::Dir { dir: old, .. }), Ok(Found::Dir { dir: new, .. })) => {
                    old.entries().map(|(name, _)| name).eq(new.entries().map(|(name, _)| name))
                }
                (old, new) => matches!((old, new), (Ok(Found::Missing), Ok(Found::Missing))),
            };
            is_same && self.callers.contains(path) == callers.contains(path)
        })
    }
}

pub fn run(start: &Start, machine: &mut Machine, recogniser: &Recogniser) -> Outcome {
    recogniser.job.set(0);
    let jobs = match start {
        Start::Hook(hook) => vec![machine.process(|machine| run_hook(hook, machine))],
        Start::Script(path, kind) => match (machine.open(path), *kind) {
            (None, _) => Vec::new(),
            (Some(file), Kind::Workflow) => ci::workflow::run(&file, machine, recogniser),
            (Some(file), Kind::GitLab) => ci::gitlab::run(&file, machine, recogniser),
            (Some(file), kind) => vec![machine.process(|machine| run_script(&file, path, kind, machine))],
        },
    };
    Outcome { jobs, is_of_a_hook: matches!(start, Start::Hook(_)) }
}

fn run_script(file: &File, path: &str, kind: Kind, machine: &mut Machine) {
    let Some(language) = kind.language().or_else(|| Kind::by_first_line(path, &file.text)?.language()) else { return };
    let runs_in_its_folder = language.has_tasks() && !matches!(path::extension(path), "mk" | "just");
    machine.state = State::in_dir(if runs_in_its_folder { path::parent(path) } else { "" });
    machine.state.export("HOME", Value::text(ELSEWHERE));
    // A script that is meant for CI or a hook is read as if it ran there.
    for name in ["GITHUB_WORKSPACE", "CI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"] {
        machine.state.export(name, Value::text(absolute("")).presumed());
    }
    (machine.line, machine.context.is_attended) = (0, true);
    // Husky starts each of its hooks with `sh -e`.
    let mut options = Language::options_in_shebang(&file.text);
    options.errexit = (path::name(path::parent(path)) == ".husky").then_some(true).or(options.errexit);
    machine.execute_any_way(file, language, &options);
}

fn run_hook(hook: &HookStart, machine: &mut Machine) {
    let known = machine.files.named(&hook.place.path).cloned();
    let file = known.unwrap_or_else(|| {
        machine.files.add_excerpt(&hook.place.path, &hook.command.replace('\n', "; "), hook.place.line)
    });
    (machine.state, machine.line, machine.keeps_streams) = (State::in_dir(&hook.project_dir), file.first_line, true);
    machine.state.export("HOME", Value::text(ELSEWHERE));
    hook.env.iter().for_each(|(name, value)| machine.state.export(name, Value::text(&**value).at(file.first_line)));
    let folders = [("CLAUDE_PROJECT_DIR", absolute(&hook.project_dir)), ("CLAUDE_PLUGIN_ROOT", absolute(&hook.dir))];
    folders.iter().for_each(|(name, folder)| machine.state.export(name, Value::text(&**folder)));
    machine.begin(Some(&[]));
    let word = |text: &String| {
        let filled =
            folders.iter().fold(text.clone(), |text, (name, folder)| text.replace(&format!("${{{name}}}"), folder));
        Value::text(filled).at(file.first_line)
    };
    match &hook.args {
        Some(args) => machine.start(&Vec::from_iter([&hook.command].into_iter().chain(args).map(word))),
        None => machine.execute_code(Language::Shell, &Value::text(&*hook.command).at(file.first_line), false),
    }
}

/// The launches, with what became of their input and output.
fn connected(machine: &Machine, recogniser: &Recogniser, outcome: &Outcome) -> Vec<Invocation> {
    let (records, commands) = (&recogniser.records.borrow().0, recogniser.commands.borrow());
    let connect = |(launch, record): (usize, &super::recogniser::Record)| {
        let mut invocation = record.invocation.clone();
        let used = |label: Label, used: Use| machine.uses.get(&(label, used)).copied();
        let output = Label::Output(launch);
        let is_read = used(output, Use::Read).is_some() && invocation.style != Style::Sdk;
        let by_use = if used(output, Use::Cut).is_some() {
            Output::FirstResultTaken
        } else if is_read {
            Output::Consumed
        } else {
            Output::Shown
        };
        invocation.output = invocation.output.max(by_use);
        let has_escaped = used(output, Use::Escaped).or(used(Label::Decision(launch), Use::Escaped)).is_some();
        invocation.fails_by = match outcome.fails_by(launch) {
            FailsBy::Nothing | FailsBy::Status if has_escaped => FailsBy::Unseen,
            seen => seen,
        };
        let handled_by = used(Label::Decision(launch), Use::Handled).or(used(Label::Status(launch), Use::Handled));
        invocation.swallowed_by = handled_by.filter(|_| invocation.fails_by != FailsBy::Verdict);
        invocation.first_of_job = records.iter().position(|other| other.job == record.job).filter(|_| record.job > 0);
        let plumbing = &mut invocation.plumbing;
        plumbing.is_printed = used(output, Use::Shown).is_some();
        plumbing.is_read = is_read;
        plumbing.read_by =
            commands.iter().filter(|(_, input)| input.has(output)).map(|(command, _)| command.clone()).collect();
        let written = outcome.jobs.iter().flatten().flat_map(|ending| ending.state.disk.written_files());
        plumbing.kept_in = written
            .filter(|(_, contents)| contents.origin.has(output))
            .map(|(file, _)| path::name(file).to_owned())
            .collect();
        for label in invocation.input.labels() {
            match label {
                Label::Source(index) => plumbing.fed_by.extend(commands.get(index).map(|(command, _)| command.clone())),
                Label::MissingFile(index) => plumbing.missing_inputs.extend(machine.missing_files.get(index).cloned()),
                _ => {}
            }
        }
        invocation
    };
    records.iter().enumerate().map(connect).collect()
}
