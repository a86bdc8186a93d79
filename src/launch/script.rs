//! One walk from a start: what it has found, the machine that it runs on, and the work left to it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::disk::{Disk, absolute, change_dir};
use super::environment::Environment;
use super::files::{File, Files};
use super::gate::Status;
use super::grammar::Trees;
use super::invocation::{Invocation, Output};
use super::kinds::{self, Kind};
use super::signs;
use super::trace;
use crate::claude::flags::{UNKNOWN, Word};
use crate::source::syntax::text;
use crate::source::{Found, Snapshot, path};

pub const TOO_MUCH: &str = "it is too long or too deeply nested to follow";
/// A unit is about the work of copying one variable, or one byte of a word.
const WORK_OF_A_FILE: usize = 6_000_000;
const MAX_WORK: usize = 5 * WORK_OF_A_FILE;
const WORK_OF_A_NODE: usize = 10;
const MAX_DEPTH: usize = 150;
const MAX_CALLS_DEEP: usize = 10;
const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_LAUNCHES: usize = 500;
/// A helper may be called with any number of prompts. The first ones say what it is for.
const MAX_PROMPTS_OF_A_LINE: usize = 20;
const MAX_TEXT_BYTES: usize = 24 << 10;

/// Code to follow.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub kind: Kind,
    /// The repository's file that holds it.
    pub path: &'a str,
    pub text: &'a str,
    pub first_line: u32,
    pub output: Output,
}

/// Any kind of code can start any other, so the readers reach each other through this.
pub type Reader = fn(Source, &mut Environment, &mut Script) -> Status;

pub struct Script {
    pub invocations: Vec<Invocation>,
    pub files: Files,
    /// Every path of the repository that was looked at, there or not.
    pub reads: BTreeSet<String>,
    /// The line and the reason, where part of a file could not be read.
    pub faults: Vec<(u32, String)>,
    error: Option<anyhow::Error>,
    pub work: usize,
    /// How often it started a session, or would have with other arguments.
    pub launches_met: usize,
    pub(super) disk: Arc<Disk>,
    /// What has been printed since it was last taken.
    pub(super) stdout: String,
    /// What ends the current process with a failure.
    pub(super) fatal: Status,
    /// How many branches deep the walk is whose conditions cannot be known.
    pub(super) doubts: usize,
    /// The byte in its text of the command being run.
    pub(super) offset: usize,
    pub(super) trail: Vec<u32>,
    pub(super) first_of_job: Option<usize>,
    /// The functions that were called, by their first line and byte, and how often since their last launch.
    pub(super) called: HashMap<(u32, usize), usize>,
    pub(super) running: Vec<(u32, usize)>,
    pub(super) trees: Arc<Mutex<Trees>>,
    snapshot: Snapshot,
    reader: Reader,
    /// Scripts that lead to a launch without naming Claude Code.
    callers: Arc<HashSet<String>>,
    open_files: Vec<String>,
    /// The calls into files that are under way: each one's line, and the file's first line.
    calls: Vec<(u32, u32)>,
    allowed_work: usize,
    depth: usize,
}

impl Script {
    pub(super) fn new(
        snapshot: &Snapshot,
        reader: Reader,
        callers: &Arc<HashSet<String>>,
        trees: &Arc<Mutex<Trees>>,
    ) -> Self {
        Self {
            invocations: Vec::new(),
            files: Files::default(),
            reads: BTreeSet::new(),
            faults: Vec::new(),
            error: None,
            work: 0,
            launches_met: 0,
            disk: Arc::new(Disk::with_repository()),
            stdout: String::new(),
            fatal: Status::default(),
            doubts: 0,
            offset: 0,
            trail: Vec::new(),
            first_of_job: None,
            called: HashMap::new(),
            running: Vec::new(),
            trees: trees.clone(),
            snapshot: snapshot.clone(),
            reader,
            callers: callers.clone(),
            open_files: Vec::new(),
            calls: Vec::new(),
            allowed_work: 0,
            depth: 0,
        }
    }

    pub(super) fn finish(mut self) -> anyhow::Result<Self> {
        // Only the files that launches and faults point into are needed from here on.
        if self.invocations.is_empty() && self.faults.is_empty() {
            self.files = Files::default();
        }
        self.trees = Arc::default();
        self.error.take().map_or(Ok(self), Err)
    }

    /// Whether a walk from the same start would read just the same in another tree.
    pub(super) fn would_repeat(&self, snapshot: &Snapshot, callers: &HashSet<String>) -> bool {
        // Prose can be a launch's prompt, and cannot make a launch where there was none.
        self.reads.iter().filter(|path| !self.invocations.is_empty() || !path.ends_with(".md")).all(|path| {
            let is_same = match (self.snapshot.resolve(path), snapshot.resolve(path)) {
                (Ok(Found::File { id: old, .. }), Ok(Found::File { id: new, .. })) => old == new,
                (Ok(Found::Dir { dir: old, .. }), Ok(Found::Dir { dir: new, .. })) => {
                    old.entries().map(|(name, _)| name).eq(new.entries().map(|(name, _)| name))
                }
                (old, new) => matches!((old, new), (Ok(Found::Missing), Ok(Found::Missing))),
            };
            is_same && self.callers.contains(path) == callers.contains(path)
        })
    }

    /// A file of the repository, by its path there.
    pub(super) fn open(&mut self, path: &str) -> Option<File> {
        self.reads.insert(path.to_owned());
        let found = self.snapshot.resolve(path).map_err(|error| self.error = Some(error)).ok()?;
        let Found::File { path, id } = found else { return None };
        if let Some(file) = self.files.named(&path) {
            return Some(file.clone());
        }
        let bytes = self.snapshot.store.read(id).map_err(|error| self.error = Some(error)).ok()?.bytes()?;
        self.work += bytes.len() / 16;
        self.reads.insert(path.clone());
        Some(self.files.add(&path, &text::decode(&bytes), 1))
    }

    /// The repository's file that a word names, if it is on disk as it was committed.
    pub(super) fn open_at(&mut self, cwd: &Word, name: &Word) -> Option<File> {
        let absolute = change_dir(cwd, name);
        let is_as_committed = absolute.is_known() && self.disk.written(&absolute.text).is_none();
        if is_as_committed { self.open(&self.disk.in_repository(&absolute.text)?) } else { None }
    }

    /// As [`Self::open_at`], where the last part of the name may hold one `*`.
    pub(super) fn open_matching(&mut self, cwd: &Word, name: &Word) -> Vec<File> {
        let Some((start, end)) = path::name(&name.text).split_once('*') else {
            return Vec::from_iter(self.open_at(cwd, name));
        };
        let folder = self.disk.in_repository(&change_dir(cwd, &Word::new(path::parent(&name.text), name.line)).text);
        let Some(Ok(Found::Dir { path: folder, dir })) = folder.map(|folder| self.snapshot.resolve(&folder)) else {
            return Vec::new();
        };
        self.reads.insert(folder.clone());
        let matching =
            dir.entries().map(|(name, _)| name).filter(|name| name.starts_with(start) && name.ends_with(end));
        matching.filter_map(|name| self.open(&path::join(&folder, name))).collect()
    }

    /// What reading a file would give.
    pub(super) fn contents(&mut self, cwd: &Word, name: &Word) -> Word {
        if let Some(written) = self.disk.written(&change_dir(cwd, name).text) {
            return written.clone();
        }
        match self.open_at(cwd, name) {
            Some(file) => Word::new(&file.text[..file.text.floor_char_boundary(MAX_TEXT_BYTES)], file.first_line),
            None => Word::new(trace::derived([&*name.text]), name.line),
        }
    }

    pub(super) fn write(&mut self, cwd: &Word, name: &Word, mut contents: Word) {
        if self.doubts > 0 {
            contents.text = trace::derived([&*contents.text]) + &contents.text;
        }
        self.spend(name.line, contents.text.len() / 8 + self.disk.written_files().count());
        Arc::make_mut(&mut self.disk).write(&change_dir(cwd, name).text, contents);
    }

    pub(super) fn append(&mut self, cwd: &Word, name: &Word, contents: Word) {
        let before = self.disk.written(&change_dir(cwd, name).text).filter(|before| before.text.len() < 1 << 15);
        let before = before.map_or(UNKNOWN.into(), |before| before.text.clone());
        self.write(cwd, name, Word { text: before + &contents.text, ..contents });
    }

    /// Adds `NAME=value` lines to `$GITHUB_ENV`.
    pub(super) fn export_to_later_steps(&mut self, entries: &str, line: u32) {
        for (name, value) in entries.lines().filter_map(|entry| entry.trim_start().split_once('=')) {
            let value = if self.doubts > 0 { trace::derived([value]) } else { value.to_owned() };
            self.spend(line, self.disk.for_later_steps.len() + value.len());
            Arc::make_mut(&mut self.disk).for_later_steps.insert(name.to_owned(), Word::new(value, line));
        }
    }

    pub(super) fn print(&mut self, text: &str) {
        if self.stdout.len() < MAX_TEXT_BYTES {
            self.stdout += text;
        }
    }

    /// Runs another process, whose exit ends only itself.
    pub(super) fn in_process(&mut self, run: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = std::mem::take(&mut self.fatal);
        let mut status = run(self);
        status.add(std::mem::replace(&mut self.fatal, outer));
        status
    }

    pub(super) fn run(&mut self, source: Source, environment: &mut Environment) -> Status {
        self.allowed_work = self.allowed_work.max(WORK_OF_A_FILE);
        (self.reader)(source, environment, self)
    }

    /// Whether running a file can bear on a launch.
    pub(super) fn matters(&self, file: &File) -> bool {
        self.callers.contains(&file.path)
            || (!kinds::is_test(&file.path) && signs::may_prepare_a_launch(file.text.as_bytes()))
    }

    /// Follows a call on `line` into `file`. A file that is already running adds nothing new.
    pub(super) fn call_into<T: Default>(&mut self, file: &File, line: u32, run: impl FnOnce(&mut Self) -> T) -> T {
        if file.text.len() > MAX_SCRIPT_BYTES {
            self.fail(file.first_line, "it is larger than 1 MiB");
            return T::default();
        }
        let call = (line, file.first_line);
        if self.calls.contains(&call) {
            return T::default();
        }
        if self.trail.len() > MAX_CALLS_DEEP {
            self.fail(line, format!("its scripts call each other more than {MAX_CALLS_DEEP} deep"));
            return T::default();
        }
        if !self.open_files.contains(&file.path) {
            self.open_files.push(file.path.clone());
            self.allowed_work = (self.allowed_work + WORK_OF_A_FILE).min(MAX_WORK);
        }
        self.trail.push(line);
        self.calls.push(call);
        let result = run(self);
        self.calls.pop();
        self.trail.pop();
        result
    }

    /// Runs a file as a process of its own.
    pub(super) fn execute(
        &mut self,
        file: &File,
        kind: Kind,
        line: u32,
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        environment.script = absolute(&path::join(self.disk.root().trim_start_matches(&absolute("")), &file.path));
        environment.source_file = environment.script.clone();
        let source = Source { kind, path: &file.path, text: &file.text, first_line: file.first_line, output };
        self.call_into(file, line, |script| script.in_process(|script| script.run(source, environment)))
    }

    /// Records a launch, and gives its index.
    pub(super) fn record(&mut self, invocation: Invocation) -> Option<usize> {
        self.launches_met += 1;
        let invocation = Invocation {
            offset: self.offset,
            trail: self.trail.clone(),
            disk: Some(self.disk.clone()),
            first_of_job: self.first_of_job,
            ..invocation
        };
        self.spend(invocation.line, self.invocations.len());
        let alike: Vec<usize> = (0..self.invocations.len())
            .filter(|&index| self.invocations[index].differs_only_in_prompt(&invocation))
            .collect();
        let prompt = invocation.prompt();
        let repeated = alike.iter().find(|&&index| self.invocations[index].prompt() == prompt);
        if let Some(&index) = repeated.or(alike.get(MAX_PROMPTS_OF_A_LINE - 1)) {
            return Some(index);
        }
        if self.invocations.len() == MAX_LAUNCHES {
            self.fail(invocation.line, format!("it has more than {MAX_LAUNCHES} launches"));
            return None;
        }
        self.invocations.push(invocation);
        Some(self.invocations.len() - 1)
    }

    /// Notes that a job or a hook fails with `status`.
    pub(super) fn settle(&mut self, status: &Status) {
        for check in &status.0 {
            if let Some(invocation) = self.invocations.get_mut(check.launch) {
                invocation.gate = invocation.gate.max(check.gate());
            }
        }
    }

    pub(super) fn swallow(&mut self, status: &Status, line: u32) {
        for check in &status.0 {
            if let Some(invocation) = self.invocations.get_mut(check.launch) {
                invocation.swallowed_by = Some(line);
            }
        }
    }

    /// Notes that the launches from `first` on never run, because of `line`.
    pub(super) fn switch_off(&mut self, first: usize, line: u32) {
        self.invocations[first..].iter_mut().for_each(|invocation| invocation.switched_off = Some(line));
    }

    pub(super) fn fail(&mut self, line: u32, why: impl Into<String>) {
        let path = &self.files.holding(line).path;
        if !self.faults.iter().any(|(known, _)| self.files.holding(*known).path == *path) {
            self.faults.push((line, why.into()));
        }
    }

    /// Counts work, and says whether to go on.
    pub(super) fn spend(&mut self, line: u32, work: usize) -> bool {
        let was_within = self.work <= self.allowed_work;
        self.work = self.work.saturating_add(work);
        if self.work > self.allowed_work && (was_within || self.faults.is_empty()) {
            self.fail(line, TOO_MUCH);
        }
        self.work <= self.allowed_work
    }

    /// Whether a walk may go one level deeper. If so, `leave` must follow.
    pub(super) fn enter(&mut self, line: u32) -> bool {
        if self.depth == MAX_DEPTH {
            self.fail(line, TOO_MUCH);
            return false;
        }
        let may_go_on = self.spend(line, WORK_OF_A_NODE);
        self.depth += usize::from(may_go_on);
        may_go_on
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Whether there is plenty left for work that can be done without.
    pub(super) fn has_room(&self) -> bool {
        self.work < self.allowed_work / 3 && self.depth < MAX_DEPTH / 2
    }
}
