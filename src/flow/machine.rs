//! The interpreter's own state, and how it meets files and its watcher. [`super::run`] carries out the steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::budget::{Budget, TOO_MUCH};
use super::definitions::{Functions, Tasks};
use super::disk::resolve;
use super::files::{File, Files};
use super::language::Language;
use super::library_call::LibraryCall;
use super::lower::Cache;
use super::origin::{Label, Origin};
use super::state::State;
use super::step::{Leave, Name, Program};
use super::value::{Code, Shape, Value};
use crate::source::syntax::text;
use crate::source::{Found, Snapshot, path};

/// The variable that is set once `exec` has sent the shell's own output to a file.
pub(super) const REDIRECTED: &str = "<redirected>";

/// Recognises the processes that a walk is about.
pub trait Watcher {
    /// Whether a word names a watched program.
    fn is_program(&self, word: &Value) -> bool;
    /// Whether words that some other program is given are a watched command for it to run.
    fn is_command(&self, words: &[Value]) -> bool;
    /// Whether, in the code being run, an unknown function that is given such a command can be taken to run it.
    fn trusts_helpers(&self, machine: &Machine) -> bool;
    /// Stands in for a watched program: sets the status, and prints.
    fn run(&self, words: &[Value], machine: &mut Machine);
    /// Is shown any other program that is not followed, and adds to the origin of what it prints.
    fn observe(&self, words: &[Value], input: Origin, machine: &Machine) -> Origin;
    /// The result of a library call that it recognises.
    fn call(&self, call: &LibraryCall, machine: &mut Machine) -> Option<Value>;
    /// Whether code shows any sign of bearing on a watched process.
    fn matters(&self, code: &str) -> bool;
    /// Whether a script that is run is worth following.
    fn follows(&self, file: &File, language: Language) -> bool;
    /// The origin of an unknown value that was got by a name, a key or a filter.
    fn label(&self, name: &str, origin: Origin) -> Origin;
}

/// Where standard output goes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sink {
    #[default]
    Terminal,
    File,
    Pipe,
    Variable,
    Discarded,
}

/// What was done with a labelled value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Shown,
    Read,
    /// Only its start was read.
    Cut,
    /// It was tested or thrown away, so that a failure no longer ends the script by itself.
    Handled,
    /// It was passed on in a way that is not followed.
    Escaped,
}

/// A script of the repository that is started and cannot run.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub line: u32,
    pub path: String,
    /// Otherwise it lacks its run bit.
    pub is_missing: bool,
}

/// One way in which a process ends.
#[derive(Clone)]
pub struct Ending {
    pub line: u32,
    pub state: State,
}

/// A path that has left by `break`, `return` or the like, and waits for whatever catches that.
pub(super) struct Pending {
    pub kind: Leave,
    pub value: Value,
    pub ending: Ending,
}

/// What holds for the code being run, and is put back afterwards.
#[derive(Clone, Default)]
pub struct Context {
    pub(super) code: Arc<Code>,
    pub sink: Sink,
    /// The seconds after which the process is stopped.
    pub time_limit: Option<u32>,
    /// Someone may be at a terminal.
    pub is_attended: bool,
    /// Stands for the calls that lead here.
    pub stack: u64,
    /// The same, and the turn of each loop that is unrolled.
    pub(super) turn: u64,
    /// A failure is being tested for, so `set -e` does not apply.
    pub(super) is_in_test: bool,
    /// This is one of any number of turns of a loop.
    pub(super) is_in_loop: bool,
    /// How many loops around it are being run to a fixed point.
    pub(super) loops: usize,
    /// What is printed is kept, even if it only goes to the terminal.
    pub(super) is_captured: bool,
}

pub struct Machine<'a> {
    pub state: State,
    pub context: Context,
    pub files: Files,
    /// Every path of the repository that was looked at, there or not.
    pub reads: BTreeSet<String>,
    /// The line and the reason, where part of a file could not be read.
    pub faults: Vec<(u32, String)>,
    pub error: Option<anyhow::Error>,
    /// The line and the byte of the command or call being run.
    pub line: u32,
    pub offset: usize,
    /// The lines of the calls that lead from file to file.
    pub trail: Vec<u32>,
    /// The last line of each use.
    pub uses: BTreeMap<(Label, Use), u32>,
    pub obstacles: Vec<Obstacle>,
    /// Each file that was read and is not on disk, by its line and its path in the repository.
    pub missing_files: Vec<(u32, String)>,
    /// How often the watcher has recognised something.
    pub sightings: usize,
    /// Variables and programs that are taken to be absent.
    pub withheld: &'static [&'static str],
    /// Nothing that is not known throws an exception.
    pub assumes_success: bool,
    /// Code that no run reaches is not looked into.
    pub skips_dead_code: bool,
    /// A loop that can end after one turn does. That finds some of the ways in which a script ends, and not all.
    pub takes_one_turn: bool,
    /// What reaches the terminal is kept in each ending.
    pub keeps_streams: bool,
    /// How often something was run that cannot be followed, and may start what it is given.
    pub(super) blind_spots: usize,
    pub(super) watcher: &'a dyn Watcher,
    pub(super) budget: Budget,
    pub(super) pending: Vec<Pending>,
    pub(super) locals: Vec<Name>,
    pub(super) functions: Functions,
    pub(super) tasks: Tasks,
    /// Code that no run reaches is walked once, so that what is in it can be listed.
    pub(super) walked_dead: HashSet<usize>,
    /// The calls into files that are under way.
    pub(super) entered: Vec<(u32, u32, u64)>,
    /// The endings of the last process, and their join.
    pub(super) last_child: Option<(Vec<Ending>, State)>,
    pub(super) programs: HashMap<(Language, Arc<str>), Arc<Program>>,
    pub(super) cache: &'a Cache,
    snapshot: &'a Snapshot,
}

impl<'a> Machine<'a> {
    pub fn new(snapshot: &'a Snapshot, cache: &'a Cache, watcher: &'a dyn Watcher) -> Self {
        Self {
            state: State::default(),
            context: Context::default(),
            files: Files::default(),
            reads: BTreeSet::new(),
            faults: Vec::new(),
            error: None,
            line: 0,
            offset: 0,
            trail: Vec::new(),
            uses: BTreeMap::new(),
            obstacles: Vec::new(),
            missing_files: Vec::new(),
            sightings: 0,
            withheld: &[],
            assumes_success: false,
            skips_dead_code: false,
            takes_one_turn: false,
            keeps_streams: false,
            blind_spots: 0,
            watcher,
            budget: Budget::default(),
            pending: Vec::new(),
            locals: Vec::new(),
            functions: Functions::default(),
            tasks: Tasks::default(),
            walked_dead: HashSet::default(),
            entered: Vec::new(),
            last_child: None,
            programs: HashMap::default(),
            cache,
            snapshot,
        }
    }

    /// Ready for another run, with the same numbers for the same lines and a budget of its own.
    pub fn restart(&mut self) {
        (self.state, self.context, self.functions, self.last_child) = Default::default();
        self.walked_dead.clear();
        self.budget.renew();
    }

    pub fn work(&self) -> usize {
        self.budget.work()
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget.is_exhausted()
    }

    /// Counts work, and says whether to go on.
    pub fn spend(&mut self, work: usize) -> bool {
        self.charge(|budget| budget.spend(work))
    }

    pub(super) fn charge(&mut self, charge: impl FnOnce(&mut Budget) -> bool) -> bool {
        let was_exhausted = self.budget.is_exhausted();
        let may_go_on = charge(&mut self.budget);
        if !may_go_on && !was_exhausted {
            self.fail(self.line, TOO_MUCH);
        }
        may_go_on
    }

    pub fn fail(&mut self, line: u32, why: impl Into<String>) {
        let path = &self.files.holding(line).path;
        if !self.faults.iter().any(|(known, _)| self.files.holding(*known).path == *path) {
            self.faults.push((line, why.into()));
        }
    }

    pub fn note(&mut self, origin: &Origin, used: Use) {
        if !origin.is_empty() && self.state.unreached.is_none() {
            self.uses.extend(origin.labels().map(|label| ((label, used), self.line)));
        }
    }

    /// Whether the command being run is written in Python or JavaScript.
    pub fn is_in_program(&self) -> bool {
        self.context.code.is_in_program
    }

    pub fn language(&self) -> Language {
        self.context.code.language
    }

    /// Runs `body`, and then puts the context back.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (context, line, offset) = (self.context.clone(), self.line, self.offset);
        let result = body(self);
        (self.context, self.line, self.offset) = (context, line, offset);
        result
    }

    pub fn print(&mut self, text: Value) {
        if self.context.sink == Sink::Terminal {
            self.note(&text.origin, Use::Shown);
            if !text.origin.is_empty() && self.state.variables.get(REDIRECTED).is_some() {
                self.note(&text.origin, Use::Escaped);
            }
        }
        if self.context.sink != Sink::Terminal || self.context.is_captured || self.keeps_streams {
            self.spend((self.state.stdout.size() + text.size()) / 64);
            self.state.stdout = appended(&self.state.stdout, text);
        }
    }

    pub(super) fn print_error(&mut self, text: Value) {
        self.note(&text.origin, Use::Shown);
        if self.keeps_streams {
            self.spend((self.state.stderr.size() + text.size()) / 64);
            self.state.stderr = appended(&self.state.stderr, text);
        }
    }

    /// An unknown value that was made from `inputs`.
    pub(super) fn derive<'v>(&self, inputs: impl IntoIterator<Item = &'v Value>) -> Value {
        let mut origin = Origin::default();
        let inputs = Vec::from_iter(inputs);
        inputs.iter().for_each(|input| origin = origin.union(&self.state.load(input).origin));
        for piece in inputs.iter().flat_map(|input| input.pieces()) {
            if let Shape::Text(text) = &piece.shape {
                origin = self.watcher.label(text, origin);
            }
        }
        Value::unknown(self.line).tainted(&origin)
    }

    fn find(&mut self, path: &str) -> Found {
        self.reads.insert(path.to_owned());
        self.snapshot.resolve(path).map_err(|error| self.error = Some(error)).unwrap_or(Found::Missing)
    }

    /// A file of the repository, by its path there.
    pub fn open(&mut self, path: &str) -> Option<File> {
        let Found::File { path, id } = self.find(path) else { return None };
        if let Some(file) = self.files.named(&path) {
            return Some(file.clone());
        }
        let bytes = self.snapshot.store.read(id).map_err(|error| self.error = Some(error)).ok()?.bytes()?;
        self.budget.spend(bytes.len() / 16);
        self.reads.insert(path.clone());
        Some(self.files.add_excerpt(&path, &text::decode(&bytes), 1))
    }

    pub fn resolve(&self, name: &Value) -> Value {
        resolve(&self.state.cwd, name)
    }

    /// The path in the repository that a name stands for, unless something was written over it.
    pub(super) fn committed_path(&self, name: &Value) -> Option<String> {
        let file = self.resolve(name);
        self.state.disk.in_repository(&file.known()?).filter(|_| self.state.disk.written(&file).is_none())
    }

    pub fn open_at(&mut self, name: &Value) -> Option<File> {
        self.open(&self.committed_path(name)?)
    }

    /// What is committed under a name. `None` if that cannot be known.
    pub(super) fn look_up(&mut self, name: &Value) -> Option<Found> {
        Some(self.find(&self.committed_path(name)?))
    }

    pub(super) fn is_executable(&self, file: &File) -> bool {
        self.snapshot.is_executable(&file.path)
    }

    /// The committed files and folders that a name stands for, whose last part may be a pattern.
    pub fn matching(&mut self, name: &Value) -> Vec<Value> {
        let Some(text) = name.known().filter(|text| path::is_pattern(path::name(text))) else {
            return vec![name.clone()];
        };
        let (folder, pattern) = (path::parent(&text), globset::Glob::new(path::name(&text)));
        let (Some(Found::Dir { dir, .. }), Ok(pattern)) = (self.look_up(&Value::text(folder)), pattern) else {
            return Vec::new();
        };
        self.spend(2000 + text.len() * 100 + dir.entries().count());
        let (pattern, shows_hidden) = (pattern.compile_matcher(), path::is_hidden(&text));
        let names = dir.entries().map(|(name, _)| name).filter(|name| shows_hidden || !path::is_hidden(name));
        names
            .filter(|name| pattern.is_match(name))
            .map(|found| Value::text(path::join(folder, found)).at(name.line))
            .collect()
    }

    /// What reading a file gives. Any program may have changed it, unless it holds what a watched one printed.
    pub fn contents(&mut self, name: &Value) -> Value {
        if let Some(written) = self.state.disk.written(&self.resolve(name)).cloned() {
            self.note(&written.origin, Use::Read);
            return if written.origin.outputs().next().is_some() { written } else { written.presumed() };
        }
        if let Some(file) = self.open_at(name) {
            self.spend(file.text.len() / 64);
            return Value::text(file.text).at(file.first_line).presumed();
        }
        let mut unknown = self.derive([name]);
        if let Some(path) = self.committed_path(name) {
            let missing = (self.line, path);
            let index = self.missing_files.iter().position(|known| *known == missing).unwrap_or_else(|| {
                self.missing_files.push(missing);
                self.missing_files.len() - 1
            });
            unknown.origin = unknown.origin.with(Label::MissingFile(index));
        }
        unknown
    }

    pub fn write(&mut self, name: &Value, contents: Value, appends: bool) {
        self.spend(contents.size() / 32 + 10);
        write_to(&mut self.state, name, contents, appends);
    }
}

pub(super) fn appended(stream: &Value, text: Value) -> Value {
    match (&stream.shape, &text.shape) {
        (Shape::Nothing, _) => text,
        (_, Shape::Nothing) => stream.clone(),
        _ => Value::concat([stream.clone(), text]),
    }
}

pub(super) fn write_to(state: &mut State, name: &Value, contents: Value, appends: bool) {
    let file = resolve(&state.cwd, name);
    let line = if contents.line == 0 || appends { name.line } else { contents.line };
    let before = appends.then(|| state.disk.written(&file).cloned().unwrap_or(Value::unknown(name.line)));
    state.disk.write(&file, Value::concat(before.into_iter().chain([contents])).at(line));
}
