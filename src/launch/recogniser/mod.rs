//! Recognises Claude Code in what the interpreter runs: the command and the SDKs. It stands in for each launch, and
//! keeps a record of it.

pub mod names;
mod records;
mod sdk;
pub mod words;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};

use super::gate::Trial;
use super::invocation::{Command, Invocation, Style};
use super::kinds::{self, Kind};
use super::signs;
use crate::claude::flags::Flags;
use crate::flow::{File, Label, Language, LibraryCall, Machine, Origin, Shape, Sink, Value, Watcher};
use crate::source::path;
use crate::source::syntax::argument::Argument;
pub use records::{Given, Record, Records};
use words::words;

/// What these print may be the change that a launch is to review.
const FETCHERS: [&str; 3] = ["git", "gh", "curl"];
const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const MAX_COMMANDS: usize = 200;
const SILENT_RESULT: &str = r#"{"type":"result","subtype":"success","is_error":false,"result":""}"#;

/// What a launch gives back.
pub struct Answer {
    pub launch: usize,
    pub text: Value,
    pub status: Value,
}

pub struct Recogniser<'a> {
    /// Scripts that lead to a launch without naming Claude Code. With `None`, every script is followed.
    callers: Option<&'a HashSet<String>>,
    starts_in_a_test: bool,
    pub records: RefCell<Records>,
    /// The launch that is being tried, and how.
    pub trial: Cell<Option<(usize, Trial)>>,
    /// Where none can start, each launch that was come by, with the line that kept every run from it.
    pub skipped_by: RefCell<BTreeMap<usize, Option<u32>>>,
    /// The CI job that is running, counted from 1.
    pub job: Cell<usize>,
    /// How often it started a session, or would have with other arguments.
    pub launches_met: Cell<usize>,
    /// The other commands that fetch something or are given a launch's output, each with the origin of its input.
    pub commands: RefCell<Vec<(Command, Origin)>>,
}

impl<'a> Recogniser<'a> {
    pub fn new(callers: Option<&'a HashSet<String>>, start: &str) -> Self {
        Self {
            callers,
            starts_in_a_test: kinds::is_test(start),
            records: RefCell::default(),
            trial: Cell::new(None),
            skipped_by: RefCell::default(),
            job: Cell::new(0),
            launches_met: Cell::new(0),
            commands: RefCell::default(),
        }
    }

    /// Records a launch, or in a trial finds it again, and answers for it.
    pub fn launch(&self, invocation: Invocation, given: Given, machine: &mut Machine) -> Option<Answer> {
        machine.sightings += 1;
        self.launches_met.update(|count| count + 1);
        let (line, trial) = (invocation.line, self.trial.get());
        let (flags, is_the_action) = (Flags::parse(&invocation.args), invocation.style == Style::Action);
        let is_json = !is_the_action && flags.output_format.is_some_and(|format| format.text != "text");
        // The action fails if it is given a schema, and gets no output.
        let fails_on_silence = is_the_action && flags.has_schema;
        let launch = self.records.borrow_mut().note(invocation, given, self.job.get(), trial.is_none(), machine)?;
        let unknown = |label: Label| Value::unknown(line).tainted(&Origin::from_iter([label]));
        let known = |text: &str| Value::text(text).tainted(&Origin::from_iter([Label::Output(launch)]));
        // A retry fares as the launch that it follows did.
        let is_a_retry =
            |tried: usize| machine.state.is_focused && self.records.borrow().have_one_prompt(tried, launch);
        let (text, status) = match trial
            .filter(|(tried, trial)| *tried == launch || *trial == Trial::CannotStart || is_a_retry(*tried))
            .map(|(_, trial)| trial)
        {
            None => (unknown(Label::Output(launch)), unknown(Label::Status(launch))),
            Some(Trial::CannotStart) => {
                let mut skipped_by = self.skipped_by.borrow_mut();
                let line = skipped_by.entry(launch).or_insert(machine.state.unreached);
                *line = line.and(machine.state.unreached);
                (known(""), Value::number(1))
            }
            Some(trial) => {
                machine.state.is_focused = true;
                let is_silent = trial == Trial::Silent;
                (
                    known(if is_silent && is_json { SILENT_RESULT } else { "" }),
                    Value::number((!is_silent || fails_on_silence).into()),
                )
            }
        };
        Some(Answer { launch, text, status })
    }

    /// A test writes its own `claude`, and runs that. The real one is downloaded, so its text is unknown.
    fn is_stub(machine: &Machine) -> bool {
        let is_in_a_test = kinds::is_test(&machine.files.holding(machine.line).path);
        let is_written = |contents: &Value| is_in_a_test || !words::plain(&contents.sketch()).is_empty();
        machine.state.disk.written_files().any(|(file, contents)| names::is_claude(file) && is_written(contents))
    }
}

impl Watcher for Recogniser<'_> {
    fn is_program(&self, word: &Value) -> bool {
        match &word.shape {
            Shape::Text(text) => names::is_claude(text) || names::is_package(text),
            Shape::Concat(parts) => {
                parts.first().and_then(Value::as_text).is_some_and(|start| names::is_package(&start))
                    || parts.last().is_some_and(|last| {
                        last.as_text().is_some_and(|end| path::has_folder(&end)) && self.is_program(last)
                    })
            }
            Shape::OneOf(_) | Shape::Presumed(_) | Shape::Spread(_) => word.parts().any(|part| self.is_program(part)),
            Shape::List(command) => command.first().is_some_and(|first| self.is_program(first)),
            _ => word.is_opaque() && word.origin.has(names::PROGRAM),
        }
    }

    fn is_command(&self, command: &[Value]) -> bool {
        command.first().is_some_and(|first| self.is_program(first))
            && !command.get(1).is_some_and(|second| self.is_program(second))
            && Flags::parse(words(command).get(1..).unwrap_or_default()).print
    }

    fn trusts_helpers(&self, machine: &Machine) -> bool {
        !kinds::is_test(&machine.files.holding(machine.line).path)
    }

    fn run(&self, command: &[Value], machine: &mut Machine) {
        let (program, given) = (&command[0], Given::of(&command[1..], machine));
        let mut invocation = given.invocation();
        let flags = Flags::parse(&invocation.args);
        let has_no_terminal = !machine.context.is_attended || !matches!(machine.context.sink, Sink::Terminal);
        let is_headless = flags.print || given.stdin.is_some() || (has_no_terminal && !flags.prompt.is_empty());
        // What is only named like the program must also be given its flag.
        let is_likely = flags.print
            || !program.is_opaque()
            || invocation.args.iter().any(|word| Argument::of(&word.text).is_long());
        self.launches_met.update(|count| count + usize::from(!flags.starts_no_session));
        let package = Some(program.sketch().into_owned()).filter(|word| word.matches('@').count() > 1);
        invocation.line = if program.line == 0 { machine.line } else { program.line };
        invocation.style = if machine.is_in_program() { Style::Process } else { Style::Shell };
        invocation.version =
            package.as_ref().or(machine.state.disk.packages.last()).and_then(|word| names::pinned_version(word));
        let is_launch = !flags.starts_no_session && is_headless && is_likely && !Self::is_stub(machine);
        let answer = is_launch.then(|| self.launch(invocation, given, machine)).flatten();
        let unknown = || (Value::unknown(machine.line), Value::unknown(machine.line));
        let (text, status) = answer.map_or_else(unknown, |answer| (answer.text, answer.status));
        machine.print(text);
        machine.state.status = status;
    }

    fn observe(&self, command: &[Value], input: Origin, machine: &Machine) -> Origin {
        let fetches = command.first().and_then(Value::as_text).is_some_and(|name| FETCHERS.contains(&&*name));
        if self.trial.get().is_some()
            || machine.state.unreached.is_some()
            || !(fetches || input.outputs().next().is_some())
        {
            return input;
        }
        let has_token = GITHUB_TOKENS.iter().any(|name| machine.state.is_exported(name));
        let seen = Command { words: command.iter().map(words::word).collect(), line: machine.line, has_token };
        let mut commands = self.commands.borrow_mut();
        let index = commands
            .iter()
            .position(|(known, _)| known.line == seen.line && known.words.get(..2) == seen.words.get(..2));
        let Some(index) = index.or((commands.len() < MAX_COMMANDS).then_some(commands.len())) else { return input };
        match commands.get_mut(index) {
            Some((_, earlier)) => *earlier = earlier.union(&input),
            None => commands.push((seen, input.clone())),
        }
        if fetches { input.with(Label::Source(index)) } else { input }
    }

    fn call(&self, call: &LibraryCall, machine: &mut Machine) -> Option<Value> {
        sdk::call(self, call, machine)
    }

    fn matters(&self, code: &str) -> bool {
        signs::may_prepare_a_launch(code.as_bytes())
    }

    fn follows(&self, file: &File, language: Language) -> bool {
        let (bytes, is_test) = (file.text.as_bytes(), kinds::is_test(&file.path));
        match self.callers {
            None => true,
            // A test runs the real script in surroundings of its own, and mostly with a stub.
            _ if self.starts_in_a_test && !is_test => false,
            _ if !self.starts_in_a_test
                && signs::is_stubbed_test(&file.path, bytes)
                && !signs::looks_like_a_launch(&file.path, &file.text) =>
            {
                false
            }
            Some(callers) if callers.contains(&file.path) => true,
            Some(_) if language.is_program() => signs::is_worth_parsing(&file.path, Kind::from(language), bytes),
            Some(_) => !is_test && signs::may_prepare_a_launch(bytes),
        }
    }

    fn label(&self, name: &str, origin: Origin) -> Origin {
        names::label(name, origin)
    }
}
