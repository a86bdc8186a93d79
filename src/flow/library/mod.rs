//! The libraries of Python and JavaScript, as far as they build a command, start it or test its result.

mod callbacks;
mod json;
mod methods;
mod spawn;
mod unknown;

pub(super) use methods::MUTATORS;
pub(super) use spawn::starts_processes;

use super::language::Language;
use super::library_call::LibraryCall;
use super::lower::CLASS;
use super::machine::{Machine, Use};
use super::run::with_default;
use super::step::{ARGUMENTS, Op, SCRIPT};
use super::value::{Map, Shape, Value};
use crate::source::path;

/// These give their first argument back, or something that stands for it.
const IDENTITIES: [&str; 14] = [
    "str",
    "String",
    "promisify",
    "fspath",
    "expanduser",
    "normalize",
    "normpath",
    "freeze",
    "dedent",
    "cleandoc",
    "cast",
    "wait_for",
    "int",
    "Number",
];
const FILE_SCHEME: &str = "file://";
const PATH_MODULES: [&str; 6] = ["path", "pathlib", "Path", "posixpath", "pathe", "upath"];

/// As one word of shell code.
pub(super) fn quoted(value: &Value) -> Value {
    Value::concat([Value::text("'"), value.edited(&|text, _, _| text.replace('\'', r"'\''")), Value::text("'")])
}

/// The letter that says what a file is opened for, as in `open(name, mode="ab")`.
fn open_mode(call: &LibraryCall) -> Option<char> {
    let mode = call.keywords.get("mode").or(call.arguments.get(1))?.known()?;
    mode.chars().find(|letter| !matches!(letter, 'b' | 't' | '+'))
}

impl Machine<'_> {
    pub(super) fn call_library(&mut self, call: &LibraryCall) -> Value {
        let watcher = self.watcher;
        watcher
            .call(call, self)
            .or_else(|| self.start_process(call))
            .or_else(|| self.with_callback(call))
            .or_else(|| self.with_effect(call))
            .or_else(|| self.pure(call))
            .unwrap_or_else(|| self.call_unknown(call))
    }

    /// Whether there is a `.env` for a library to find. One that is not committed is a person's own environment.
    fn has_env_file(&mut self) -> bool {
        let (cwd, script) = (self.state.cwd.sketch().into_owned(), self.state.get(SCRIPT).sketch().into_owned());
        let mut files = path::ancestors(&cwd)
            .chain(path::ancestors(path::parent(&script)))
            .map(|folder| Value::text(format!("{folder}/.env")));
        self.state.cwd.known().is_none()
            || files.any(|file| self.state.disk.written(&file).is_some() || self.open_at(&file).is_some())
    }

    /// `sys.argv`, `path.parent`, `list.length` and the like.
    pub(super) fn property(&mut self, object: &Value, name: &str) -> Option<Value> {
        let folder = |file: &str| Value::text(path::parent(file.trim_end_matches('/')));
        Some(match (&object.shape, name) {
            (Shape::Import(module), _) => self.imported(&format!("{module}.{name}")),
            (_, "length" | "Length" | "Count") => self.length(object),
            (Shape::Text(_), "href") => object.clone(),
            (_, "parent") => folder(&self.resolve(object).known()?),
            (_, "parents") => Value::list(path::ancestors(&self.resolve(object).known()?).map(folder)),
            (_, "Source" | "Path" | "FullName") if self.language() == Language::PowerShell => object.clone(),
            _ => return None,
        })
    }

    /// The value of a dotted name.
    pub(super) fn imported(&self, name: &str) -> Value {
        let script = self.state.get(SCRIPT);
        match name {
            "os.environ" | "process.env" | "Bun.env" | "$.env" | "zx.$.env" => Shape::Environment.into(),
            "sys.argv" | "process.argv" => {
                let start = vec![script; if name == "sys.argv" { 1 } else { 2 }];
                Value::list(start.into_iter().chain(self.state.get(ARGUMENTS).items()))
            }
            // Imports are not followed, so each file is the main one.
            "__name__" | "require.main" | "module" => Value::text("__main__"),
            "import.meta.main" => Shape::Bool(true).into(),
            "import.meta.url" => Value::concat([Value::text(FILE_SCHEME), script]),
            "__file__" | "__filename" | "import.meta.filename" => script,
            "__dirname" | "import.meta.dirname" | "import.meta.dir" | "psscriptroot" => {
                Value::text(path::parent(&script.sketch()))
            }
            _ => Value::from(Shape::Import(name.trim_end_matches(".default").into())).at(self.line),
        }
    }

    pub(super) fn set_in_library(&mut self, module: &Value, key: &Value, value: Value) {
        let Shape::Import(module) = &module.shape else { return };
        match (&**module, &*key.sketch()) {
            ("process", "exitCode") => self.state.status = value,
            // These hold for its commands, and not for other processes.
            ("$" | "zx.$", "cwd") => self.maybe(|machine| machine.enter_directory(&value, None)),
            ("$" | "zx.$", "env") => self.state.spoil_environment(),
            _ => {}
        }
    }

    fn with_effect(&mut self, call: &LibraryCall) -> Option<Value> {
        let (first, second) = (call.argument(0), call.argument(1));
        let line_of = |machine: &Self| {
            let words = Vec::from_iter(call.arguments.iter().map(|value| machine.as_string(value)));
            Value::concat([Value::joined(&words, " "), Value::text("\n")])
        };
        match (call.module(), call.function()) {
            ("process", "exit") if call.arguments.is_empty() => self.exit(self.state.status.clone()),
            ("sys" | "process" | "os" | "Deno" | "exit" | "quit", "exit" | "_exit" | "quit") => self.exit(first),
            ("os" | "process" | "Deno" | "zx" | "cd", "chdir" | "cd") => {
                let status = self.state.status.clone();
                self.enter_directory(&first, None);
                self.state.status = status;
            }
            ("os", "putenv") => self.set_member(&Shape::Environment.into(), &first, second),
            ("os", "unsetenv") => self.set_member(&Shape::Environment.into(), &first, Value::default()),
            ("dotenv", "load_dotenv" | "config") | ("process", "loadEnvFile") => {
                self.state.has_unknown_exports |=
                    !call.arguments.is_empty() || !call.keywords.entries.is_empty() || self.has_env_file();
            }
            ("require", _) if first.sketch() == "dotenv/config" => {
                self.state.has_unknown_exports |= self.has_env_file()
            }
            // These two undo what they did at the end of a `with` block.
            ("contextlib", "chdir") => self.maybe(|machine| machine.enter_directory(&first, None)),
            (_, "dict") if call.owner() == "patch" => self.maybe(|machine| machine.merge_object(&first, &second)),
            ("assert" | "assert/strict", function) => {
                let is_plain = matches!(function, "assert" | "assert/strict" | "ok");
                let holds = if is_plain { first } else { self.derive(call.arguments) };
                let fails = Value::truth(self.is_true(&holds).map(|holds| !holds), &holds.origin);
                self.when(&fails, |machine| _ = machine.throw("AssertionError"));
            }
            ("json", "dump") if second.shape == Shape::Import("sys.stdout".into()) => {
                self.print(self.to_json(&first, 0))
            }
            ("json", "dump") if !second.is_opaque() => self.write(&second, self.to_json(&first, 0), true),
            ("print", _) if call.keywords.get("file").is_some() => self.print_error(line_of(self)),
            ("print" | "console", "print" | "log" | "info") => self.print(line_of(self)),
            ("console", "error" | "warn") => self.print_error(line_of(self)),
            (_, "write") if call.owner() == "stdout" => self.print(first),
            (_, "write") if call.owner() == "stderr" => self.print_error(first),
            ("fs" | "fs/promises" | "Bun", "writeFileSync" | "writeFile" | "write") => {
                self.write(&first, second, false)
            }
            ("fs" | "fs/promises", "appendFileSync" | "appendFile") => self.write(&first, second, true),
            (
                "fs" | "fs/promises" | "os" | "shutil",
                "rmSync" | "rm" | "unlinkSync" | "unlink" | "remove" | "rmtree",
            ) => self.remove(&first),
            ("fs" | "shutil", "copyFileSync" | "copy" | "copyfile" | "copy2") => self.copy(&first, &second, false),
            ("core" | "@actions/core", "setFailed") => self.state.status = Value::number(1),
            ("core" | "@actions/core", verb @ ("exportVariable" | "setOutput")) => {
                let file = self.state.get(if verb == "setOutput" { "GITHUB_OUTPUT" } else { "GITHUB_ENV" });
                self.write(&file, Value::concat([first, Value::text("="), second, Value::text("\n")]), true);
            }
            ("Object", "assign") => {
                call.arguments.iter().skip(1).for_each(|more| self.merge_object(&first, more));
                return Some(first);
            }
            _ if call.name == CLASS => {
                self.define_class(&first);
                return Some(first);
            }
            _ => return None,
        }
        Some(Value::default())
    }

    /// The result of a call that only builds a value.
    fn pure(&mut self, call: &LibraryCall) -> Option<Value> {
        let first = call.argument(0);
        Some(match call.function() {
            "str" | "String" => self.as_string(&first),
            name if IDENTITIES.contains(&name) => call.arguments.get(usize::from(name == "cast"))?.clone(),
            "fileURLToPath" => first.edited(&|url, _, _| url.trim_start_matches(FILE_SCHEME).to_owned()),
            "pathToFileURL" => Value::concat([Value::text(FILE_SCHEME), self.resolve(&first)]),
            "run" if call.name == "asyncio.run" => first,
            "require" | "import" => self.imported(first.known()?.trim_start_matches("node:")),
            "dict" | "list" | "tuple" | "deepcopy" | "copy" | "from" | "structuredClone" => {
                let mut copy = self.state.load(&first);
                if call.function() == "dict" {
                    let mut map = Map::default();
                    [&first, &Value::map(call.keywords.clone())]
                        .into_iter()
                        .for_each(|part| self.merge_into(&mut map, part));
                    copy = Value::map(map);
                } else if call.arguments.is_empty() {
                    copy = Value::list([]);
                }
                self.allocate(copy, self.offset)
            }
            "field" if let Some(default) = call.keywords.get("default") => default.clone(),
            "keys" | "values" | "entries" if call.owner() == "Object" => self.call_method(&LibraryCall {
                name: call.function(),
                receiver: Some(&first),
                arguments: &[],
                ..*call
            }),
            function @ ("any" | "all") if call.name == function => {
                let truths = Vec::from_iter(self.iterated(&first).iter().map(|item| self.is_true(item)));
                let deciding = Some(function == "any");
                let holds = if truths.contains(&deciding) {
                    deciding
                } else {
                    truths.iter().all(Option::is_some).then_some(function == "all")
                };
                Value::truth(holds, &self.state.load(&first).origin)
            }
            "len" => self.length(&first),
            "bool" | "Boolean" => Value::truth(self.is_true(&first), &first.origin),
            "which" | "whichSync" => {
                if self.withheld.contains(&&*first.sketch()) {
                    Value::default()
                } else {
                    first.presumed()
                }
            }
            "getenv" => {
                let value = self.member(&Shape::Environment.into(), &first);
                call.arguments.get(1).map_or(value.clone(), |default| with_default(&value, default, &Value::is_unset))
            }
            "cwd" | "getcwd" => self.state.cwd.clone(),
            "home" | "homedir" => Value::text(super::disk::ELSEWHERE),
            "dumps" | "stringify" => self.to_json(&first, 0),
            "loads" | "load" | "parse" if matches!(call.owner(), "json" | "JSON") => self.parse_json(&first),
            "quote" if matches!(first.shape, Shape::Object(_)) => self.quoted_words(&first),
            "quote" => quoted(&first),
            "<copy>" if matches!(&first.shape, Shape::Import(name) if self.watcher.matters(name)) => first,
            "<copy>" => {
                let mut map = Map::default();
                call.arguments.iter().for_each(|part| self.merge_into(&mut map, part));
                self.allocate(Value::map(map), self.offset)
            }
            "split" if call.name == "shlex.split" => {
                let words = shell_words::split(&first.known()?).ok()?;
                self.allocate(Value::list(words.into_iter().map(|word| Value::text(word).at(self.line))), self.offset)
            }
            "join" if call.name == "shlex.join" => self.quoted_words(&first),
            "dirname" => first.each(&mut |file| {
                file.as_text().map_or(Value::unknown(self.line), |file| Value::text(path::parent(&file)))
            }),
            "abspath" | "realpath" | "realpathSync" => self.resolve(&first),
            "Path" | "join" | "resolve" if call.is_under(&PATH_MODULES) => {
                let joined = call.arguments.iter().cloned().reduce(|base, part| super::disk::resolve(&base, &part));
                joined.unwrap_or(Value::text(".")).at(self.line)
            }
            "exists" | "existsSync" | "isfile" | "isdir" => self.file_test(Op::Exists, &first),
            "open" if let Some(mode @ ('w' | 'x' | 'a')) = open_mode(call) => {
                self.write(&first, Value::text(""), mode == 'a');
                first
            }
            "open" | "readFileSync" | "readFile" if first.as_number().is_none() => self.contents(&first),
            "read" | "readFileSync" if call.is_under(&["stdin"]) || first.as_number() == Some(0) => {
                self.standard_input()
            }
            "search" | "match" | "fullmatch" | "findall" if call.owner() == "re" => {
                self.search(&first, &call.argument(1))
            }
            // A wrapper around an imported function is still that function.
            _ if matches!(&first.shape, Shape::Import(name) if self.watcher.matters(name)) => first,
            _ => return None,
        })
    }

    fn quoted_words(&self, list: &Value) -> Value {
        let words = self.iterated(list).into_iter().map(|word| if word.is_spread() { word } else { quoted(&word) });
        Value::joined(&Vec::from_iter(words), " ")
    }

    fn standard_input(&mut self) -> Value {
        self.state.stdin.clone().unwrap_or(Value::unknown(self.line))
    }

    /// A match is only known to be missing.
    fn search(&mut self, pattern: &Value, text: &Value) -> Value {
        self.note(&text.origin, Use::Read);
        let is_blank = text.as_text().is_some_and(|text| text.trim().is_empty());
        let fails = is_blank && self.compare(Op::MatchesRegex, text, pattern) != Some(true);
        if fails { Value::default() } else { Value::unknown(self.line) }.tainted(&text.origin)
    }
}
