//! The library calls that start a process, and those that help to build its arguments.

use super::value::{Map, Value};
use crate::claude::flags::{Flags, Word};
use crate::launch::command;
use crate::launch::disk::change_dir;
use crate::launch::environment::Environment;
use crate::launch::invocation::{Output, Style};
use crate::launch::kinds::{Kind, is_claude};
use crate::launch::script::{Script, Source};
use crate::source::path;

/// A function with one of these in its name only looks at a command, or builds one.
const RUN_NOTHING: [&str; 14] = [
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
];

pub struct Call<'a> {
    /// Dotted, with imports resolved: `subprocess.run`.
    pub name: &'a str,
    pub arguments: &'a [Value],
    pub keywords: &'a Map,
    pub line: u32,
    /// What the program does with the call's result.
    pub result: Output,
}

/// The process that the program runs in.
pub struct Process<'a> {
    pub env: &'a Value,
    pub cwd: &'a Word,
    pub is_python: bool,
}

impl Call<'_> {
    /// Python's keywords, or the object that a JavaScript call ends with.
    pub fn options(&self) -> &Map {
        let object = self
            .arguments
            .iter()
            .rev()
            .find_map(|argument| if let Value::Map(map) = argument { Some(map) } else { None });
        match object {
            Some(object) if self.keywords.entries.is_empty() => object,
            _ => self.keywords,
        }
    }

    /// What becomes of the output, if this is a library's way to start a process.
    pub fn output_of_process(&self) -> Option<Output> {
        let options = self.options();
        let is_piped =
            options.option("stdout").is_some_and(|to| matches!(to, Value::Named(name) if name.ends_with(".PIPE")));
        let captures = is_piped || options.option("capture_output").is_some_and(|flag| flag.word(0).text == "True");
        let inherits_stdio = options.option("stdio").is_some_and(|stdio| stdio.word(0).text == "inherit");
        Some(match self.name.rsplit_once('.').unwrap_or((self.name, self.name)) {
            ("subprocess", "check_output" | "getoutput") | ("os", "popen") => Output::Consumed,
            ("subprocess", "run" | "call" | "check_call" | "Popen")
            | ("os", "system")
            | ("asyncio", "create_subprocess_exec" | "create_subprocess_shell") => {
                if captures {
                    Output::Consumed
                } else {
                    Output::Shown
                }
            }
            ("child_process" | "cross-spawn", "spawn" | "cross-spawn") => Output::Shown,
            ("child_process", "exec" | "execSync" | "execFile" | "execFileSync" | "spawnSync")
            | ("execa", "execa" | "execaSync" | "execaCommand" | "$")
            | ("@actions/exec", "exec" | "getExecOutput")
            | ("zx" | "bun" | "$", "$" | "spawn")
            | ("Bun", "spawn" | "spawnSync" | "$") => {
                if inherits_stdio {
                    Output::Shown
                } else {
                    self.result
                }
            }
            _ => return None,
        })
    }

    /// The command, or shell code as a single word.
    fn words(&self) -> Vec<Word> {
        let options = self.options();
        let named = ["args", "cmd", "command", "argv"].iter().filter_map(|name| options.option(name));
        let mut given: Vec<&Value> =
            self.arguments.iter().take_while(|argument| !matches!(argument, Value::Map(_))).collect();
        if given.is_empty() {
            given = named.collect();
            given.sort_by_key(|value| matches!(value, Value::List(_)));
        }
        match given[..] {
            _ if self.name.ends_with("_exec") => given
                .iter()
                .flat_map(|part| if let Value::Text(word) = part { vec![word.clone()] } else { part.words(self.line) })
                .collect(),
            [Value::List(words), ..] => words.clone(),
            [Value::Text(program), rest, ..] if !program.text.contains(' ') => {
                [vec![program.clone()], rest.words(self.line)].concat()
            }
            [Value::Text(code), ..] => vec![code.clone()],
            _ => Vec::new(),
        }
    }

    /// Whether the arguments are Claude Code's command line, whatever the function is.
    pub fn is_given_a_launch(&self) -> bool {
        let words = self.words();
        let is_launch = words.split_first().is_some_and(|(program, rest)| {
            is_claude(&program.text) && (Flags::parse(rest).print || self.options().option("input").is_some())
        });
        is_launch
            && !RUN_NOTHING
                .iter()
                .any(|word| self.name.rsplit('.').next().is_some_and(|name| name.to_lowercase().contains(word)))
    }

    /// Follows the command. Gives what it prints, if it leads to anything of ours.
    pub fn start_process(&self, process: &Process, output: Output, script: &mut Script) -> Option<Value> {
        let (options, mut words) = (self.options(), self.words());
        let mut environment = self.environment(options, process, true);
        environment.stdin = options.option("input").or(options.option("stdin")).map(|input| input.word(self.line));
        words.iter_mut().filter(|word| is_claude(&word.text)).for_each(|program| program.line = self.line);
        let (before, outer) = (script.invocations.len(), std::mem::take(&mut script.stdout));
        let status = match &words[..] {
            [code] if code.text.contains(' ') && (code.text.contains("claude") || code.text.contains(".sh")) => {
                let source = Source {
                    kind: Kind::Shell,
                    path: "",
                    text: &code.text.replace('\n', " "),
                    first_line: self.line,
                    output,
                };
                environment.parameters = Some(Vec::new());
                Some(script.in_process(|script| script.run(source, &mut environment)))
            }
            _ => command::run(&words, &mut environment, output, script),
        };
        let printed = std::mem::replace(&mut script.stdout, outer);
        let depth = script.trail.len();
        script.invocations[before..]
            .iter_mut()
            .filter(|launch| launch.trail.len() == depth)
            .for_each(|launch| launch.style = Style::Process);
        let raises = options.option("check").is_some_and(|check| check.word(0).text == "True")
            || self.name.contains("check_")
            || self.name.contains("exec");
        let status = status?;
        if raises {
            script.fatal.add(status);
        }
        Some(Value::Text(Word::new(Word::unknown(0).text + &printed, self.line)))
    }

    /// The child's environment and folder. A given `env` replaces the process's own, or adds to it.
    pub fn environment(&self, options: &Map, process: &Process, replaces: bool) -> Environment {
        let mut variables = Map::default();
        if !replaces || options.option("env").is_none() {
            variables.merge(process.env);
        }
        if let Some(env) = options.option("env") {
            variables.merge(env);
        }
        let mut environment = Environment::in_dir("");
        environment.unknown_exports = variables.open || (options.open && options.option("env").is_none());
        for (name, value) in variables.entries.iter().filter(|(_, value)| **value != Value::Nothing) {
            environment.export(name, value.word(self.line));
        }
        environment.cwd = options
            .option("cwd")
            .map_or_else(|| process.cwd.clone(), |dir| change_dir(process.cwd, &dir.word(self.line)));
        environment
    }

    /// The result of a call that only builds a value.
    pub fn value(&self, process: &Process) -> Value {
        let word = |index: usize| {
            self.arguments.get(index).map_or_else(|| Word::unknown(self.line), |argument| argument.word(self.line))
        };
        let text = |text: &str| Value::Text(Word::new(text, self.line));
        let first = self.arguments.first().cloned().unwrap_or(Value::Nothing);
        match self.name.rsplit('.').next().unwrap_or_default() {
            "require" | "import" => Value::Named(word(0).text.trim_start_matches("node:").to_owned()),
            "dict" | "assign" | "ClaudeAgentOptions" | "ClaudeCodeOptions" => {
                let mut map = Map::default();
                self.arguments.iter().chain([&Value::Map(self.keywords.clone())]).for_each(|part| map.merge(part));
                Value::Map(map)
            }
            "str" | "String" | "list" | "which" | "promisify" | "quote" | "fileURLToPath" | "abspath" | "realpath"
            | "deepcopy" | "fspath" => first,
            "getenv" if let Value::Map(env) = process.env => {
                env.entries.get(&word(0).text).or(self.arguments.get(1)).cloned().unwrap_or(Value::Nothing)
            }
            "cwd" | "getcwd" => Value::Text(process.cwd.clone()),
            "dumps" | "stringify" => text(&first.to_json().to_string()),
            "dirname" if word(0).is_known() => text(path::parent(&word(0).text)),
            "split"
                if self.name == "shlex.split"
                    && let Ok(parts) = shell_words::split(&word(0).text) =>
            {
                Value::List(parts.into_iter().map(|part| Word::new(part, self.line)).collect())
            }
            "Path" | "join" | "resolve" if self.name.to_lowercase().contains("path") => {
                let parts = (0..self.arguments.len()).map(word);
                parts.reduce(|base, part| change_dir(&base, &part)).map_or_else(|| text("."), Value::Text)
            }
            // A wrapper around one of the SDK's functions is still that function.
            _ if matches!(&first, Value::Named(name) if name.contains("claude")) => first,
            _ => Value::Text(Word::new(first.derived(), self.line)),
        }
    }
}
