//! Programs that run another command, perhaps in another environment.

use super::options::{after_options, has_letter, has_long, is, is_option, split_options, take_option};
use crate::flow::language::Language;
use crate::flow::machine::Machine;
use crate::flow::value::Value;
use crate::source::path;
use crate::source::syntax::argument::ShellOptions;
use crate::source::syntax::text;

/// These change nothing. Each has its options that take a value.
const TRANSPARENT: [(&str, &[&str]); 13] = [
    ("caffeinate", &[]),
    ("chronic", &[]),
    ("command", &[]),
    ("exec", &[]),
    ("ionice", &["-n", "-c"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("stdbuf", &["-o", "-e", "-i"]),
    ("time", &[]),
    ("unbuffer", &[]),
    ("winpty", &[]),
    ("xvfb-run", &[]),
];
/// Among the arguments of an unknown program, one of these starts a command.
pub const RUN_A_COMMAND: [&str; 5] = ["npx", "bunx", "env", "bash", "sh"];
/// These have an environment and files of their own.
const OTHER_MACHINES: [&str; 7] = ["docker", "podman", "nerdctl", "kubectl", "ssh", "docker-compose", "devcontainer"];
/// These give a command the variables of a file or a vault.
const LOAD_VARIABLES: [&str; 5] = ["dotenv", "dotenvx", "env-cmd", "direnv", "doppler"];
/// These hand an argument to a shell.
const RUN_TEXT: [&str; 9] = ["ssh", "su", "runuser", "tmux", "screen", "script", "watch", "flock", "parallel"];
/// Those of `uv run` and its like that take a value.
const PYTHON_RUNNER_OPTIONS: [&str; 11] = [
    "--with",
    "--with-requirements",
    "--python",
    "-p",
    "--project",
    "--package",
    "--group",
    "--extra",
    "--spec",
    "--directory",
    "--env-file",
];

fn seconds(duration: &str) -> Option<u32> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let with_unit = units.iter().find_map(|(unit, factor)| Some((duration.strip_suffix(*unit)?, *factor)));
    let (number, factor) = with_unit.unwrap_or((duration, 1.0));
    Some((number.parse::<f64>().ok()? * factor) as u32).filter(|seconds| *seconds > 0)
}

impl Machine<'_> {
    /// Says whether `name` was one.
    pub(super) fn wrapper(&mut self, name: &str, arguments: &[Value]) -> bool {
        let command = match name {
            _ if let Some((_, with_value)) = TRANSPARENT.iter().find(|(own, _)| *own == name) => {
                after_options(arguments, with_value)
            }
            "env" | "cross-env" => self.after_assignments(arguments),
            "timeout" | "gtimeout"
                if let [duration, command @ ..] =
                    after_options(arguments, &["-s", "-k", "--signal", "--kill-after"]) =>
            {
                self.context.time_limit = seconds(&duration.sketch()).into_iter().chain(self.context.time_limit).min();
                command
            }
            "sudo" => {
                let (options, command) = split_options(arguments, &["-u", "-g"]);
                if !has_letter(options, 'E') && !has_long(options, "preserve-env") {
                    self.state.clear_environment();
                }
                self.after_assignments(command)
            }
            "uv" | "poetry" | "pipenv" | "pdm" | "pipx"
                if let [verb, rest @ ..] = arguments
                    && is(verb, "run") =>
            {
                let (options, command) = split_options(rest, &PYTHON_RUNNER_OPTIONS);
                if let Some(dir) = take_option(&mut options.to_vec(), "", &["directory"]) {
                    self.state.cwd = self.resolve(&dir);
                }
                self.state.has_unknown_exports |= has_long(options, "env-file");
                let is_module = has_letter(options, 'm') || has_long(options, "module");
                let is_script = command.first().is_some_and(|file| path::extension(&file.sketch()) == "py");
                // They hand a script to Python, so it needs no run bit.
                if is_module || is_script || has_long(options, "script") {
                    let python = ["python", "-m"][..=usize::from(is_module)].iter().map(|word| Value::text(*word));
                    self.program(&Vec::from_iter(python.chain(command.iter().cloned())));
                    return true;
                }
                command
            }
            "concurrently" => {
                let commands = after_options(arguments, &["-n", "--names", "-c", "--prefix-colors", "-m", "-s"]);
                self.all_of(commands, |machine, given| {
                    match given
                        .split_once(':')
                        .filter(|(runner, _)| matches!(&**runner, "npm" | "pnpm" | "yarn" | "bun"))
                    {
                        Some((runner, task)) => machine.start(&[Value::text(runner), Value::text("run"), task]),
                        None => machine.shell_code(given, &ShellOptions::default(), true),
                    }
                });
                return true;
            }
            "find" if let Some(at) = arguments.iter().position(|word| is(word, "-exec") || is(word, "-execdir")) => {
                let command = arguments[at + 1..].split(|word| is(word, ";") || is(word, "+")).next();
                // It runs the command for any number of files, and succeeds whatever that does.
                self.maybe(|machine| machine.start(command.unwrap_or_default()));
                self.state.status = Value::unknown(self.line);
                return true;
            }
            "xargs" if let [_, ..] = after_options(arguments, &["-I", "-n", "-P", "-L", "-d", "-a"]) => {
                after_options(arguments, &["-I", "-n", "-P", "-L", "-d", "-a"])
            }
            "cross-env-shell" => {
                self.shell_code(&Value::joined(arguments, " "), &ShellOptions::default(), false);
                return true;
            }
            _ => return false,
        };
        self.program(command);
        true
    }

    /// Runs each operand, and fails if any does.
    pub(super) fn all_of(&mut self, words: &[Value], run: impl Fn(&mut Self, &Value)) {
        self.subshell(|machine| {
            (machine.state.options.exits_on_failure, machine.context.is_in_test) = (true, false);
            for word in words.iter().filter(|word| !is_option(word)) {
                run(machine, word);
                machine.check_status();
            }
        });
    }

    /// Applies the options and assignments of `env`, and gives the command after them.
    fn after_assignments<'w>(&mut self, mut words: &'w [Value]) -> &'w [Value] {
        while let Some((word, mut rest)) = words.split_first() {
            match (&*word.sketch(), word.split_once('='), rest.split_first()) {
                ("-i" | "-" | "--ignore-environment", ..) => self.state.clear_environment(),
                ("-u" | "--unset", _, Some((name, after))) => {
                    self.state.unset(&name.sketch());
                    rest = after;
                }
                ("-C" | "--chdir", _, Some((dir, after))) => {
                    self.state.cwd = self.resolve(dir);
                    rest = after;
                }
                (_, Some((name, value)), _) => match &*name {
                    "--unset" => self.state.unset(&value.sketch()),
                    "--chdir" => self.state.cwd = self.resolve(&value),
                    _ => self.state.export(&name, value),
                },
                _ if is_option(word) => {}
                _ if word.is_spread() && !rest.is_empty() && !self.watcher.is_program(word) => self.assign_some(word),
                _ => break,
            }
            words = rest;
        }
        words
    }

    /// `env "${settings[@]}" …`, where the array is one of several.
    fn assign_some(&mut self, spread: &Value) {
        let choices = spread.parts().next().map(Value::settled).unwrap_or_default();
        self.either(choices.alternatives().len(), |machine, index| {
            let choice = &choices.alternatives()[index];
            if choice.is_opaque() {
                machine.state.spoil_environment();
            } else {
                machine.after_assignments(&[choice.items(), vec![Value::text("true")]].concat());
            }
            Value::default()
        });
    }

    /// Follows a program that is not known, if it is given a command. Says whether it was.
    pub(super) fn unknown_wrapper(&mut self, words: &[Value]) -> bool {
        let (whole, arguments) = (words[0].sketch(), &words[1..]);
        let name = path::name(&whole);
        let runs_text = RUN_TEXT.contains(&name) || text::has_word(name, &["retry"]);
        let is_code = |word: &&Value| runs_text && word.is_phrase() && self.watcher.matters(&word.sketch());
        self.state.has_unknown_exports |= LOAD_VARIABLES.contains(&name);
        let (code, command) = (arguments.iter().find(is_code), self.command_among(arguments));
        if code.is_none() && command.is_none() {
            return false;
        }
        let is_engine =
            words[0].known().is_none() && arguments.first().is_some_and(|verb| is(verb, "run") || is(verb, "exec"));
        if is_engine || OTHER_MACHINES.contains(&name) {
            self.enter_other_machine(name, arguments);
        }
        match (command, code) {
            (Some(command), _) => self.program(command),
            (_, Some(code)) => self.shell_code(code, &ShellOptions::default(), true),
            _ => {}
        }
        true
    }

    fn enter_other_machine(&mut self, name: &str, arguments: &[Value]) {
        let outside = self.state.clone();
        self.state.clear_environment();
        self.state.spoil_environment();
        // A development container has the workspace as its folder.
        if name != "devcontainer" {
            self.state.cwd = Value::unknown(self.line);
        }
        for pair in arguments.windows(2).filter(|pair| matches!(&*pair[0].sketch(), "-e" | "--env" | "--remote-env")) {
            let passed = || {
                outside.exported().find(|(name, _)| is(&pair[1], name)).map(|(name, value)| (name.to_string(), value))
            };
            pair[1]
                .split_once('=')
                .or_else(passed)
                .into_iter()
                .for_each(|(name, value)| self.state.export(&name, value));
        }
    }

    /// `sh -c`
    pub(in crate::flow) fn shell_code(&mut self, code: &Value, options: &ShellOptions, has_rows: bool) {
        self.child(&[], options, |machine| machine.execute_code(Language::Shell, code, has_rows));
    }
}
