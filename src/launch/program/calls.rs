//! The library calls that start a process, and those that help to build its arguments.

use super::value::{Map, Value};
use crate::claude::flags::Word;
use crate::launch::shell::{self, Environment};
use crate::launch::{Invocation, Output, Script, Style, change_dir, command};
use crate::source::path;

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

const SDKS: [&str; 4] =
    ["claude_agent_sdk", "claude_code_sdk", "@anthropic-ai/claude-agent-sdk", "@anthropic-ai/claude-code"];

impl Call<'_> {
    /// Python's keywords, or the object that a JavaScript call ends with.
    fn options(&self) -> &Map {
        let object = self
            .arguments
            .iter()
            .rev()
            .find_map(|argument| if let Value::Map(map) = argument { Some(map) } else { None });
        object.filter(|_| self.keywords.entries.is_empty()).unwrap_or(self.keywords)
    }

    /// Records the launch, if this call makes one.
    pub fn launch(&self, process: &Process, script: &mut Script) {
        let Some((module, function)) = self.name.rsplit_once('.') else { return };
        let options = self.options();
        let first =
            self.arguments.first().or(options.option("args")).or(options.option("cmd")).unwrap_or(&Value::Nothing);
        let is_piped = options.option("stdout").is_some_and(|to| *to == Value::Named("subprocess.PIPE".into()));
        let captures = is_piped || options.option("capture_output").is_some_and(|flag| flag.word(0).text == "True");
        let inherits_stdio = options.option("stdio").is_some_and(|stdio| stdio.word(0).text == "inherit");
        let output = match (module, function) {
            _ if SDKS.contains(&module) && matches!(function, "query" | "ClaudeSDKClient") => {
                return script.invocations.push(self.sdk(process));
            }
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
            ("child_process", "exec" | "execSync" | "execFile" | "execFileSync" | "spawn" | "spawnSync")
            | ("execa", "execa" | "execaSync" | "execaCommand" | "$")
            | ("@actions/exec", "exec" | "getExecOutput")
            | ("zx" | "bun", "$")
            | ("Bun", "spawn" | "spawnSync" | "$") => {
                if inherits_stdio || function == "spawn" {
                    Output::Shown
                } else {
                    self.result
                }
            }
            _ => return,
        };
        let environment = self.environment(options, process, true);
        let words = match (first, self.arguments.get(1)) {
            (Value::List(words), _) => words.clone(),
            _ if function == "create_subprocess_exec" => {
                self.arguments
                    .iter()
                    .flat_map(|argument| {
                        if let Value::Text(word) = argument { vec![word.clone()] } else { argument.words(self.line) }
                    })
                    .collect()
            }
            (Value::Text(program), Some(rest @ (Value::List(_) | Value::Text(_)))) if !program.text.contains(' ') => {
                [vec![program.clone()], rest.words(self.line)].concat()
            }
            (Value::Text(code), _) if code.text.contains("claude") => {
                return shell::run_with_output(
                    &code.text.replace('\n', " "),
                    self.line,
                    &mut { environment },
                    output,
                    script,
                );
            }
            _ => return,
        };
        command::run(&words, environment, output, script);
    }

    /// The child's environment and folder. A given `env` replaces the process's own, or adds to it.
    fn environment(&self, options: &Map, process: &Process, replaces: bool) -> Environment {
        let mut variables = Map::default();
        if !replaces || options.option("env").is_none() {
            variables.merge(process.env);
        }
        options.option("env").into_iter().for_each(|env| variables.merge(env));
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

    fn sdk(&self, process: &Process) -> Invocation {
        let call = self.options();
        let mut options = Map::default();
        let is_client = self.name.ends_with("Client");
        call.option("options")
            .or(self.arguments.first().filter(|_| is_client))
            .into_iter()
            .for_each(|given| options.merge(given));
        let prompt = call.option("prompt").map(|prompt| prompt.word(self.line).text).unwrap_or_default();
        let mut args = vec![Word::new("-p", self.line), Word::new(format!(" {prompt}"), self.line)];
        let mut flag = |name: &str, value: &Value| {
            let value = match value {
                Value::List(words) => Word::new(
                    words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(","),
                    words.first().map_or(self.line, |word| word.line),
                ),
                Value::Map(_) if name == "--tools" => Word::new("default", self.line),
                Value::Map(_) => Word::new(value.to_json().to_string(), self.line),
                other => other.word(self.line),
            };
            args.push(Word::new(format!("{name}={}", value.text), value.line));
        };
        for (option, name) in [
            ("disallowed_tools", "--disallowedTools"),
            ("tools", "--tools"),
            ("setting_sources", "--setting-sources"),
            ("settings", "--settings"),
        ] {
            options.option(option).into_iter().for_each(|value| flag(name, value));
        }
        if let Some(Value::Map(extra)) = options.option("extra_args") {
            extra.entries.iter().for_each(|(name, value)| flag(&format!("--{name}"), value));
        }
        args.extend(options.open.then(|| Word::any_words(self.line)));
        let environment = self.environment(&options, process, !process.is_python);
        let output = if self.result == Output::FirstResultTaken { self.result } else { Output::Shown };
        Invocation {
            line: self.line,
            style: Style::Sdk,
            args,
            env: environment.switches(),
            env_unknown: environment.unknown_exports,
            cwd: environment.cwd,
            output,
            ..Default::default()
        }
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
            _ => Value::unknown(self.line),
        }
    }
}
