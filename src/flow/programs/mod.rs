//! What one command does: a function, a builtin, a wrapper, an interpreter or one of the usual tools.

mod builtins;
mod filters;
mod interpreters;
mod jq;
mod options;
mod tools;
mod wrappers;

pub(super) use tools::formatted;

use super::budget::Budget;
use super::language::Language;
use super::machine::{Machine, Use};
use super::state::State;
use super::value::{Map, Shape, Value};
use crate::source::path;

/// Programs and functions whose arguments are only text, whatever they spell.
const TAKE_TEXT: [&str; 18] = [
    "rg", "awk", "git", "gh", "type", "alias", "pkill", "pgrep", "test", "man", "ln", "die", "say", "note", "usage",
    "hash", "find", "ls",
];
const PRINT_TEXT: [&str; 10] = ["log", "print", "warn", "err", "info", "debug", "assert", "expect", "write-", "fail"];

fn takes_text(program: &str) -> bool {
    let program = program.to_lowercase();
    TAKE_TEXT.contains(&&*program)
        || program.split(['_', ':']).any(|part| PRINT_TEXT.iter().any(|verb| part.starts_with(verb)))
}

/// Each command that words stand for, if their first is one of several.
fn alternatives(words: &[Value]) -> Option<Vec<Vec<Value>>> {
    let (first, rest) = words.split_first()?;
    let choices = match &first.shape {
        Shape::Spread(inner) if !inner.is_opaque() => {
            Vec::from_iter(inner.settled().alternatives().iter().map(Value::items))
        }
        Shape::OneOf(_) | Shape::Presumed(_) => {
            Vec::from_iter(first.settled().alternatives().iter().map(|choice| vec![choice.clone()]))
        }
        _ => return None,
    };
    let command = |mut head: Vec<Value>| {
        head.first_mut().into_iter().for_each(|program| program.line = first.line);
        head.into_iter().chain(rest.iter().cloned()).collect()
    };
    Some(choices.into_iter().map(command).collect::<Vec<Vec<Value>>>())
        .filter(|all| all.iter().all(|command| command.first() != Some(first)))
}

impl Machine<'_> {
    /// A command of the shell that is running.
    pub(super) fn command(&mut self, words: &[Value]) {
        let Some((first, arguments)) = words.split_first() else { return self.succeed() };
        if let Some(commands) = alternatives(words) {
            self.either(commands.len(), |machine, index| {
                machine.command(&commands[index]);
                Value::default()
            });
            return;
        }
        let name = first.as_text().unwrap_or_default();
        let Some(functions) = self.state.functions.get(&*name).cloned() else { return self.builtin_or_program(words) };
        let (sightings, blind_spots) = (self.sightings, self.blind_spots);
        self.either(functions.alternatives().len(), |machine, index| match &functions.alternatives()[index].shape {
            Shape::Function(closure) => machine.call_function(closure, (arguments, &Map::default())),
            _ => Value::default(),
        });
        // A wrapper that is too involved to follow still runs the command that it is given.
        if self.sightings == sightings
            && self.blind_spots > blind_spots
            && self.state.unreached.is_none()
            && !takes_text(&name)
            && let Some(command) = self.command_among(arguments)
        {
            self.start(command);
        }
    }

    fn builtin_or_program(&mut self, words: &[Value]) {
        let Some((first, arguments)) = words.split_first() else { return self.succeed() };
        if !self.builtin(&first.as_text().unwrap_or_default(), arguments) {
            self.start(words);
        }
    }

    /// Starts a program. What a wrapper does to its environment and folder lasts only as long as it does.
    pub fn start(&mut self, words: &[Value]) {
        let before = self.state.clone();
        self.scoped(|machine| machine.program(words));
        let State { disk, status, stdout, stderr, is_focused, .. } = std::mem::take(&mut self.state);
        self.state = State { disk, status, stdout, stderr, is_focused, ..before };
    }

    fn program(&mut self, words: &[Value]) {
        let Some((first, arguments)) = words.split_first() else { return self.succeed() };
        if !self.charge(Budget::enter) {
            return;
        }
        let (whole, watcher) = (first.sketch(), self.watcher);
        let name = path::name(&whole);
        if let Some(commands) = alternatives(words) {
            self.either(commands.len(), |machine, index| {
                machine.program(&commands[index]);
                Value::default()
            });
        } else if watcher.is_program(first) && !self.is_a_script(first) {
            watcher.run(words, self);
        } else if !(self.wrapper(name, arguments)
            || self.interpreter(name, words)
            || ((path::has_folder(&whole) || Language::by_name(name).is_some()) && self.script(words, None))
            || self.tool(name, arguments)
            || self.filter(name, arguments))
        {
            self.unknown_program(name, words);
        }
        self.budget.leave();
    }

    /// A script of the repository may have a watched program's name, and wrap it.
    fn is_a_script(&mut self, name: &Value) -> bool {
        path::has_folder(&name.sketch())
            && self
                .open_at(name)
                .is_some_and(|file| self.watcher.matters(&file.text) && Language::by_first_line(&file.text).is_some())
    }

    /// The words from which on an unknown program is given a command to run.
    fn command_among<'w>(&mut self, arguments: &'w [Value]) -> Option<&'w [Value]> {
        let runs_more = |words: &[Value]| matches!(words, [first, _, ..] if wrappers::RUN_A_COMMAND.contains(&path::name(&first.sketch())));
        let mut tails = (0..arguments.len()).map(|at| &arguments[at..]);
        tails.find(|words| runs_more(words) || self.watcher.is_command(words))
    }

    fn unknown_program(&mut self, name: &str, words: &[Value]) {
        if !takes_text(name) && self.unknown_wrapper(words) {
            return;
        }
        let may_be_watched = |word: &Value| word.known().is_none_or(|text| self.watcher.matters(&text));
        self.blind_spots += usize::from(words.iter().any(may_be_watched));
        let input = self.input_of(words);
        // A script that is not followed may well be the one that checks its input.
        let is_a_check = !path::extension(name).is_empty() || Language::by_interpreter(name).is_some();
        self.state.status =
            Value::unknown(self.line).tainted(&if is_a_check { input.origin.decided() } else { Default::default() });
        self.print(input);
    }

    /// Notes that a program reads all that it is given, and gives an unknown value made from that.
    fn input_of(&mut self, words: &[Value]) -> Value {
        let mut files = Vec::new();
        for word in words.iter().filter(|_| self.state.disk.holds_output) {
            let name = word.split_once('=').or_else(|| word.split_once('@')).map_or(word.clone(), |(_, name)| name);
            let name =
                name.edited(&|text, is_first, _| if is_first { text.trim_start_matches('@') } else { text }.to_owned());
            files.extend(self.state.disk.written(&self.resolve(&name)).cloned());
        }
        let stdin = self.state.stdin.clone().map(|input| Value::unknown(0).tainted(&input.origin));
        let mut input = self.derive(files.iter().chain(&stdin).chain(&words[1.min(words.len())..]));
        self.note(&input.origin, Use::Read);
        input.origin = self.watcher.observe(words, input.origin, self);
        input
    }

    fn succeed(&mut self) {
        self.state.status = Value::number(0);
    }
}
