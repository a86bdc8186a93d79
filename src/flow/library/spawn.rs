//! The library calls that start a process.

use crate::flow::language::Language;
use crate::flow::library_call::LibraryCall;
use crate::flow::machine::{Machine, Sink};
use crate::flow::state::State;
use crate::flow::value::{Map, Shape, Value};
use crate::source::syntax::argument::{Argument, ShellOptions};

/// What a call gives back.
#[derive(Clone, Copy, PartialEq)]
enum Gives {
    Status,
    Output,
    /// An object with both.
    Process,
}

#[derive(Clone, Copy)]
struct Starter {
    module: &'static str,
    functions: &'static [&'static str],
    gives: Gives,
    /// A failure is an exception.
    throws: bool,
    /// It keeps the output unless it is told otherwise.
    captures: bool,
    /// Its one string is shell code.
    has_shell: bool,
}

const fn starter(
    module: &'static str,
    functions: &'static [&'static str],
    gives: Gives,
    [throws, captures, has_shell]: [bool; 3],
) -> Starter {
    Starter { module, functions, gives, throws, captures, has_shell }
}

const STARTERS: [Starter; 24] = [
    starter("subprocess", &["run", "Popen"], Gives::Process, [false, false, false]),
    starter("subprocess", &["call"], Gives::Status, [false, false, false]),
    starter("subprocess", &["check_call"], Gives::Status, [true, false, false]),
    starter("subprocess", &["check_output"], Gives::Output, [true, true, false]),
    starter("subprocess", &["getoutput", "getstatusoutput"], Gives::Output, [false, true, true]),
    starter("os", &["system"], Gives::Status, [false, false, true]),
    starter("os", &["execv", "execvp"], Gives::Status, [true, false, false]),
    starter("os", &["popen"], Gives::Output, [false, true, true]),
    starter("asyncio", &["create_subprocess_exec"], Gives::Process, [false, false, false]),
    starter("asyncio", &["create_subprocess_shell"], Gives::Process, [false, false, true]),
    starter("child_process", &["spawn"], Gives::Process, [false, false, false]),
    starter("child_process", &["spawnSync", "execFile"], Gives::Process, [false, true, false]),
    starter("child_process", &["exec"], Gives::Process, [false, true, true]),
    starter("child_process", &["execSync"], Gives::Output, [true, true, true]),
    starter("child_process", &["execFileSync"], Gives::Output, [true, true, false]),
    starter("cross-spawn", &["cross-spawn", "spawn", "sync"], Gives::Process, [false, false, false]),
    starter("execa", &["execa", "execaSync"], Gives::Process, [true, true, false]),
    starter("execa", &["execaCommand", "$"], Gives::Process, [true, true, true]),
    starter("@actions/exec", &["exec"], Gives::Status, [true, false, false]),
    starter("@actions/exec", &["getExecOutput"], Gives::Process, [true, true, false]),
    starter("zx", &["$"], Gives::Process, [true, true, true]),
    starter("$", &["$"], Gives::Process, [true, true, true]),
    starter("bun", &["$"], Gives::Process, [true, true, true]),
    starter("bun", &["spawn", "spawnSync"], Gives::Process, [false, true, false]),
];
/// A function of the project's own, given what can only be a watched command.
const HELPER: Starter = starter("", &[], Gives::Output, [false, true, false]);
/// A function with one of these in its name only looks at a command, or builds one.
const RUN_NOTHING: [&str; 17] = [
    "assert",
    "expect",
    "equal",
    "called",
    "mock",
    "log",
    "print",
    "join",
    "push",
    "append",
    "extend",
    "concat",
    "includes",
    "stringify",
    "debug",
    "info",
    "echo",
];
/// Modules and builtins that leave their arguments as they are, and send them nowhere.
const READ_ONLY: [&str; 21] = [
    "logging",
    "console",
    "json",
    "JSON",
    "os",
    "sys",
    "fs",
    "path",
    "shlex",
    "subprocess",
    "assert",
    "pprint",
    "enumerate",
    "map",
    "filter",
    "set",
    "Set",
    "sorted",
    "zip",
    "repr",
    "isinstance",
];

/// Whether an imported name is a module with such a call, or is in one.
pub fn starts_processes(import: &str) -> bool {
    STARTERS.iter().any(|starter| import.split('.').next() == Some(starter.module))
}

pub fn only_looks(call: &LibraryCall) -> bool {
    let name = call.function().to_lowercase();
    let is_read_only = call.receiver.is_none() && READ_ONLY.contains(&call.module());
    is_read_only || RUN_NOTHING.iter().any(|word| name.contains(word))
}

fn holds(value: &Value, test: fn(&Shape) -> bool) -> bool {
    value.settled().alternatives().iter().any(|choice| test(&choice.shape))
}

impl Machine<'_> {
    /// Python's keywords, or the object that a JavaScript call ends with.
    pub fn options_of(&self, call: &LibraryCall) -> Map {
        let mut options = call.keywords.clone();
        let is_map = |argument: &&Value| holds(&self.state.load(argument), |shape| matches!(shape, Shape::Map(_)));
        if let Some(object) = call.arguments.iter().rfind(is_map).filter(|_| options.entries.is_empty()) {
            self.merge_into(&mut options, object);
        }
        options
    }

    /// The words of the command. Shell code is one.
    fn words_of(&self, call: &LibraryCall, options: &Map) -> Vec<Value> {
        let loaded = call.arguments.iter().map(|argument| self.state.load(argument));
        let mut given = Vec::from_iter(
            loaded.take_while(|argument| !holds(argument, |shape| matches!(shape, Shape::Map(_) | Shape::Function(_)))),
        );
        let is_list = |value: &Value| holds(value, |shape| matches!(shape, Shape::List(_)));
        if given.is_empty() {
            given.extend(
                ["args", "cmd", "command", "argv"]
                    .iter()
                    .filter_map(|name| Some(self.state.load(options.option(name)?))),
            );
            given.sort_by_key(is_list);
        }
        match &given[..] {
            _ if call.function() == "create_subprocess_exec" => given,
            [_, list] if matches!(call.function(), "execv" | "execvp") => list.settled().items(),
            // A helper may take each word as an argument of its own too.
            [_, second, _, ..] if second.as_text().is_some_and(|word| Argument::of(&word).is_option()) => given,
            [list, ..] if is_list(list) => list.settled().items(),
            [program, rest, ..] if !program.is_phrase() => [vec![program.clone()], rest.settled().items()].concat(),
            [code, ..] => vec![code.clone()],
            [] => Vec::new(),
        }
    }

    pub(super) fn start_process(&mut self, call: &LibraryCall) -> Option<Value> {
        let (module, function) = call.name.rsplit_once('.').unwrap_or((call.name, call.name));
        // `exec` is `@actions/exec` in a github-script step.
        let module = if module == "exec" { "@actions/exec" } else { module };
        let starter = STARTERS
            .iter()
            .find(|starter| starter.module.eq_ignore_ascii_case(module) && starter.functions.contains(&function))?;
        let mut options = self.options_of(call);
        // Options that come from elsewhere may set anything.
        options.is_open |= self.language() != Language::Python
            && call.arguments.get(2 - usize::from(starter.has_shell)).is_some_and(Value::is_opaque);
        let words = self.words_of(call, &options);
        if words.is_empty() && self.language() != Language::Python {
            return Some(self.partial(&[Shape::Import(call.name.into()).into()], &options));
        }
        let has_callback = call.arguments.last().is_some_and(|last| matches!(last.shape, Shape::Function(_)));
        let result = self.spawn(words, &options, *starter, call.is_discarded && !has_callback);
        call.arguments.last().into_iter().for_each(|callback| self.report_to(callback, &result));
        Some(result)
    }

    pub(in crate::flow) fn start_given_command(&mut self, call: &LibraryCall) -> Option<Value> {
        let names_program = |value: &Value| {
            let loaded = self.state.load(value).settled();
            self.watcher.is_program(&loaded)
                || loaded
                    .alternatives()
                    .iter()
                    .any(|choice| choice.parts().take(2).any(|word| self.watcher.is_program(word)))
        };
        let options = call.arguments.first().into_iter().chain(call.keywords.entries.iter().map(|(_, value)| value));
        let in_object = call
            .arguments
            .first()
            .map(|first| self.state.load(first))
            .filter(|first| matches!(first.shape, Shape::Map(_)));
        if !options.chain(in_object.iter().flat_map(Value::parts)).any(names_program) || only_looks(call) {
            return None;
        }
        let options = Map { is_open: false, ..self.options_of(call) };
        let words = self.words_of(call, &options);
        let is_given_input =
            options.option("input").is_some() && words.first().is_some_and(|first| self.watcher.is_program(first));
        let is_command = self.watcher.trusts_helpers(self) && (is_given_input || self.watcher.is_command(&words));
        is_command
            .then(|| self.spawn(words, &options, HELPER, call.is_discarded))
            .map(|printed| self.derive([&printed]))
    }

    /// Gives the present state a child's `env` and `cwd`. A given `env` replaces the process's own, or adds to it.
    pub fn apply_options(&mut self, options: &Map, replaces: bool) {
        let mut env = Map::default();
        if let Some(given) = options.option("env") {
            let given = given.each(&mut |given| {
                if given.shape == Shape::Nothing { Shape::Environment.into() } else { given.clone() }
            });
            self.merge_into(&mut env, &given);
            if replaces {
                self.state.clear_environment();
                self.state.is_cleared = !env.inherits;
            }
        }
        if env.is_open || (options.is_open && options.option("env").is_none()) {
            self.state.spoil_environment();
        }
        env.entries.into_iter().for_each(|(name, value)| self.state.export(&name, value));
        if let Some(dir) = options.option("cwd") {
            self.state.cwd = self.resolve(&if dir.line == 0 { dir.clone().at(self.line) } else { dir.clone() });
        }
    }

    fn spawn(&mut self, mut words: Vec<Value>, options: &Map, starter: Starter, is_discarded: bool) -> Value {
        let is_on =
            |machine: &Self, name: &str| options.option(name).is_some_and(|flag| machine.is_true(flag) != Some(false));
        let mentions = |machine: &Self, name: &str, text: &str| {
            options.option(name).is_some_and(|stream| match &machine.state.load(stream).shape {
                Shape::Import(name) => name.ends_with(text),
                Shape::List(streams) => streams.get(1).is_some_and(|out| out.sketch() == text),
                _ => stream.sketch() == text,
            })
        };
        let captures = (starter.captures && !mentions(self, "stdio", "inherit"))
            || is_on(self, "capture_output")
            || mentions(self, "stdout", ".PIPE");
        let throws = (starter.throws && options.option("reject").or(options.option("nothrow")).is_none())
            || is_on(self, "check");
        let has_shell = starter.has_shell || is_on(self, "shell") || matches!(&words[..], [only] if only.is_phrase());
        let line = self.line;
        words.iter_mut().filter(|word| self.watcher.is_program(word)).for_each(|program| program.line = line);
        let before = self.state.clone();
        let run = |machine: &mut Self| {
            machine.apply_options(options, starter.module != "execa" || options.option("extend_env").is_some());
            let input = options.option("input").or(options.option("stdin"));
            machine.state.stdin = input.map(|input| machine.as_string(input));
            let limit =
                options.option("timeout").and_then(Value::as_number).and_then(|limit| u32::try_from(limit).ok());
            let limit = limit.map(|limit| if machine.language() == Language::Python { limit } else { limit / 1000 });
            machine.context.time_limit = limit.into_iter().chain(machine.context.time_limit).min();
            if has_shell {
                machine.shell_code(&Value::joined(&words, " ").at(line), &ShellOptions::default(), false)
            } else {
                machine.start(&words)
            }
        };
        // Python's `open` gives the file's name.
        let file = options
            .option("stdout")
            .filter(|file| self.language() == Language::Python && file.known().is_some() && file.as_number().is_none());
        let printed = match (captures, is_discarded) {
            _ if let Some(file) = file => {
                let printed = self.capture(Sink::File, run);
                self.write(file, printed, true);
                Value::default()
            }
            (true, true) => self.capture(Sink::Discarded, run),
            (true, false) => self.capture(Sink::Variable, run),
            (false, _) => {
                // A program may still listen to the stream.
                let printed = self.capture(self.context.sink, run);
                self.print(printed.clone());
                if starter.gives == Gives::Process && printed.origin.is_watched() {
                    printed
                } else {
                    Value::unknown(line).tainted(&printed.origin)
                }
            }
        };
        let State { disk, status, stdout, stderr, is_focused, .. } = std::mem::take(&mut self.state);
        self.state = State { disk, stdout, stderr, is_focused, ..before };
        if throws {
            self.throw_on_failure(&status);
        }
        match starter.gives {
            Gives::Status => status,
            Gives::Output => printed,
            Gives::Process => {
                let mut process = Map { is_open: true, ..Map::default() };
                process.set("stdout", printed);
                ["returncode", "status", "exitCode"].iter().for_each(|name| process.set(name, status.clone()));
                ["error", "signal"]
                    .iter()
                    .filter(|_| self.assumes_success)
                    .for_each(|name| process.set(name, Value::default()));
                self.allocate(Value::map(process), self.offset)
            }
        }
    }
}
