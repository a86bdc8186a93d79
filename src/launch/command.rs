//! What one command starts: Claude Code, a script or a recipe, perhaps through `env`, `timeout`,
//! `npx` or any other wrapper.

use super::disk::change_dir;
use super::environment::Environment;
use super::gate::Status;
use super::invocation::{Invocation, Output};
use super::kinds::{Kind, is_claude, is_test};
use super::options::{after_assignments, after_options, after_options_before, take_option};
use super::script::{Script, Source, TOO_MUCH};
use super::signs::{is_worth_parsing, may_launch};
use super::trace;
use crate::claude::flags::{Flags, Word};
use crate::claude::version::Version;
use crate::source::path;

const PACKAGE: &str = "@anthropic-ai/claude-code";
/// Bounds `bash -c` inside `bash -c`.
const MAX_NESTED_SHELLS: usize = 4;
/// Programs whose arguments are only text, whatever they spell.
const TAKE_TEXT: [&str; 22] = [
    "echo", "printf", "grep", "egrep", "rg", "sed", "awk", "git", "gh", "which", "type", "alias", "pkill", "pgrep",
    "test", "man", "cat", "ln", "die", "say", "note", "usage",
];
const PRINT_TEXT: [&str; 10] = ["log", "print", "warn", "err", "info", "debug", "assert", "expect", "write-", "fail"];

/// The version in `@anthropic-ai/claude-code@2.1.200`.
pub fn pinned_version(word: &str) -> Option<Version> {
    word.split_once(PACKAGE)?.1.strip_prefix('@')?.parse().ok()
}

fn is_package(word: &str) -> bool {
    word.strip_prefix(PACKAGE).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
}

/// Follows the command if it starts anything of ours. `environment` is the command's own copy.
pub fn run(mut words: &[Word], environment: &mut Environment, output: Output, script: &mut Script) -> Option<Status> {
    let mut process = Process { environment, output, script };
    loop {
        let (first, rest) = words.split_first()?;
        let program = path::name(&first.text);
        words = match program {
            _ if is_claude(&first.text) || is_package(&first.text) => return process.claude(first, rest),
            "env" | "cross-env" => after_assignments(rest, process.environment),
            "command" if rest.first().is_some_and(|word| word.text.eq_ignore_ascii_case("-v")) => return None,
            "exec" | "command" | "nohup" | "time" | "setsid" | "caffeinate" | "unbuffer" | "chronic" => {
                after_options(rest, &[])
            }
            "nice" | "stdbuf" | "ionice" => after_options(rest, &["-n", "-o", "-e", "-i", "-c"]),
            "timeout" | "gtimeout" => after_options(rest, &["-s", "-k", "--signal", "--kill-after"]).get(1..)?,
            "xargs" => after_options(rest, &["-I", "-n", "-P", "-L", "-d", "-a"]),
            "sudo" => process.sudo(rest),
            "uv" | "poetry" | "pipenv" if rest.first()?.text == "run" => {
                after_options(&rest[1..], &["--with", "--python"])
            }
            "npx" | "bunx" | "pnpx" => return process.package_binary(rest),
            "npm" | "pnpm" | "yarn" | "bun" => return process.package_manager(first, rest),
            "bash" | "sh" | "zsh" | "dash" => return process.shell(rest),
            "eval" | "cross-env-shell" => return process.code(Kind::Shell, rest, None),
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => return process.package_tasks(first, rest),
            "python" | "python3" | "node" | "tsx" | "ts-node" | "deno" | "zx" | "pwsh" | "powershell" => {
                let Some(file) = rest.iter().position(|word| Kind::by_name("", path::name(&word.text)).is_some())
                else {
                    return process.without_a_file(program, rest);
                };
                match process.file(&rest[file..], None) {
                    // A script from elsewhere may be a wrapper.
                    None if starts_a_command(&rest[file + 1..]) => &rest[file + 1..],
                    None => return process.without_a_file(program, rest),
                    status => return status,
                }
            }
            "make" | "gmake" => return process.recipes(first, rest, Kind::Makefile),
            "just" => return process.recipes(first, rest, Kind::Justfile),
            _ if (first.text.contains('/') || Kind::by_name("", program).is_some())
                && let Some(status) = process.file(words, None) =>
            {
                return Some(status);
            }
            _ if takes_text(program) => return None,
            _ => {
                process.enter_wrapper(first, rest);
                match rest.iter().enumerate().position(|(at, _)| starts_a_command(&rest[at..])) {
                    Some(at) => &rest[at..],
                    None => return process.quoted_command(program, rest),
                }
            }
        };
    }
}

fn takes_text(program: &str) -> bool {
    let program = program.to_lowercase();
    TAKE_TEXT.contains(&&*program)
        || program.split(['_', ':']).any(|part| PRINT_TEXT.iter().any(|verb| part.starts_with(verb)))
}

/// Whether the words that an unknown program is given are, from here on, a command for it to run.
fn starts_a_command(words: &[Word]) -> bool {
    let [first, second, ..] = words else { return false };
    match path::name(&first.text) {
        "npx" | "bunx" | "env" | "bash" | "sh" => second.text != "bash",
        program => is_claude(program) && !is_claude(&second.text) && Flags::parse(&words[1..]).print,
    }
}

struct Process<'a> {
    environment: &'a mut Environment,
    output: Output,
    script: &'a mut Script,
}

impl Process<'_> {
    fn claude(&mut self, program: &Word, args: &[Word]) -> Option<Status> {
        let Self { environment, script, .. } = self;
        let flags = Flags::parse(args);
        let has_no_terminal = environment.unattended || self.output != Output::Shown;
        let is_headless = flags.print || environment.stdin.is_some() || (has_no_terminal && !flags.prompt.is_empty());
        // A test writes its own `claude`, and runs that. The real one is downloaded, so its text is unknown.
        let is_in_a_test = is_test(&script.files.holding(program.line).path);
        let is_stub = script
            .disk
            .written_files()
            .any(|(file, contents)| is_claude(file) && (is_in_a_test || !trace::plain(&contents.text).is_empty()));
        script.launches_met += usize::from(!flags.starts_no_session);
        if flags.starts_no_session || !is_headless || is_stub {
            return None;
        }
        let is_versioned = program.text.starts_with(PACKAGE) && program.text != PACKAGE;
        let launch = script.record(Invocation {
            line: program.line,
            args: args.to_vec(),
            stdin: environment.stdin.clone(),
            env: environment.switches(),
            env_unknown: environment.unknown_exports,
            cwd: environment.cwd.clone(),
            version: if is_versioned { pinned_version(&program.text) } else { environment.installed },
            output: self.output,
            skipped_by: environment.skipped_by,
            ..Invocation::default()
        })?;
        script.print(&trace::output_of(launch));
        Some(Status::of_launch(launch))
    }

    fn sudo<'w>(&mut self, words: &'w [Word]) -> &'w [Word] {
        let command = after_options(words, &["-u", "-g"]);
        let options = &words[..words.len() - command.len()];
        if !options.iter().any(|word| word.text.contains('E') || word.text.starts_with("--preserve-env")) {
            self.environment.clear();
        }
        after_assignments(command, self.environment)
    }

    /// A container or another machine has an environment and files of its own.
    fn enter_wrapper(&mut self, program: &Word, arguments: &[Word]) {
        let name = path::name(&program.text);
        let is_engine =
            !program.is_known() && arguments.first().is_some_and(|verb| matches!(&*verb.text, "run" | "exec"));
        if !is_engine
            && !matches!(name, "docker" | "podman" | "nerdctl" | "kubectl" | "ssh" | "docker-compose" | "devcontainer")
        {
            return;
        }
        let outside = self.environment.clone();
        self.environment.clear();
        self.environment.unknown_exports = true;
        // A development container has the workspace as its folder.
        if name != "devcontainer" {
            self.environment.cwd = Word::unknown(program.line);
        }
        for pair in arguments.windows(2).filter(|pair| matches!(&*pair[0].text, "-e" | "--env" | "--remote-env")) {
            match pair[1].text.split_once('=') {
                Some((name, value)) => self.environment.export(name, Word::new(value, pair[1].line)),
                None => {
                    let passed = outside.exported().find(|(name, _)| **name == pair[1].text);
                    if let Some((name, value)) = passed {
                        self.environment.export(name, value.clone());
                    }
                }
            }
        }
    }

    /// `ssh host "claude -p …"` and the like.
    fn quoted_command(&mut self, program: &str, arguments: &[Word]) -> Option<Status> {
        let runs_text =
            matches!(program, "ssh" | "su" | "runuser" | "tmux" | "screen" | "script" | "watch" | "flock" | "parallel")
                || program.contains("retry");
        let code = arguments.iter().find(|word| runs_text && word.text.contains("claude "))?;
        self.code(Kind::Shell, std::slice::from_ref(code), Some(Vec::new()))
    }

    fn package_binary(&mut self, words: &[Word]) -> Option<Status> {
        let command = after_options(words, &["-p", "--package"]);
        let options = &words[..words.len() - command.len()];
        self.environment.installed =
            options.iter().find_map(|word| pinned_version(&word.text)).or(self.environment.installed);
        // `npm exec PACKAGE -- ARGS`
        let command = match command {
            [package, dashes, args @ ..] if dashes.text == "--" => &[std::slice::from_ref(package), args].concat(),
            _ => command,
        };
        self.script.enter(command.first()?.line).then(|| {
            let status = run(command, self.environment, self.output, self.script);
            self.script.leave();
            status
        })?
    }

    fn package_manager(&mut self, program: &Word, words: &[Word]) -> Option<Status> {
        let words = self.after_folder_option(words, &["--prefix", "-C", "--dir", "--cwd"]);
        // A workspace is picked by its package's name, which says nothing of its folder.
        let mut own_words = words.iter().take_while(|word| word.text != "--");
        if own_words.any(|word| word.text.starts_with("--filter") || word.text.starts_with("--workspace")) {
            return None;
        }
        let words = after_options(&words, &["--loglevel"]);
        let (verb, rest) = words.split_first()?;
        let task = match &*verb.text {
            "exec" | "dlx" | "x" => return self.package_binary(rest),
            "claude" => return self.package_binary(words),
            "run" | "run-script" => after_options(rest, &[]),
            _ => words,
        };
        if Kind::by_name("", path::name(&task.first()?.text)).is_some() {
            return self.file(task, None);
        }
        let task = task.iter().filter(|word| word.text != "--").cloned().collect();
        self.nearest(&["package.json"], Kind::PackageJson, program.line, task)
    }

    /// `run-s lint review`
    fn package_tasks(&mut self, program: &Word, tasks: &[Word]) -> Option<Status> {
        let mut status = Status::default();
        for task in tasks.iter().filter(|word| !word.text.starts_with('-')) {
            status.add(self.nearest(&["package.json"], Kind::PackageJson, program.line, vec![task.clone()])?);
        }
        Some(status)
    }

    /// An interpreter that is given a module, or code as an argument or on its input.
    fn without_a_file(&mut self, interpreter: &str, words: &[Word]) -> Option<Status> {
        let kind = match interpreter {
            "python" | "python3" => Kind::Python,
            "pwsh" | "powershell" => Kind::PowerShell,
            _ => Kind::TypeScript,
        };
        let code = match after_options_before(words, &["-m", "-c", "-e", "--eval", "-Command", "-"]) {
            [option, module, arguments @ ..] if option.text == "-m" => {
                return [".py", "/__main__.py"].iter().find_map(|ending| {
                    let file = Word::new(module.text.replace('.', "/") + ending, module.line);
                    self.file(&[&[file], arguments].concat(), None)
                });
            }
            [] => self.environment.stdin.clone()?,
            [option, ..] if option.text == "-" => self.environment.stdin.clone()?,
            [option, code, ..] if option.text.starts_with('-') => code.clone(),
            _ => return None,
        };
        if !may_launch(code.text.as_bytes(), kind.is_program()) {
            return None;
        }
        self.environment.stdin = None;
        self.code(kind, &[code], Some(Vec::new()))
    }

    fn recipes(&mut self, program: &Word, words: &[Word], kind: Kind) -> Option<Status> {
        let mut words = self.after_folder_option(words, &["-C", "--directory"]);
        let mut names = if kind == Kind::Makefile {
            vec!["GNUmakefile", "makefile", "Makefile"]
        } else {
            vec!["justfile", "Justfile", ".justfile"]
        };
        let given = take_option(&mut words, &["-f", "--file", "--justfile"]);
        if let Some(given) = &given {
            names = vec![&given.text];
        }
        words.retain(|word| !word.text.starts_with('-'));
        self.nearest(&names, kind, program.line, words)
    }

    fn after_folder_option(&mut self, words: &[Word], names: &[&str]) -> Vec<Word> {
        let mut words = words.to_vec();
        if let Some(dir) = take_option(&mut words, names) {
            self.environment.cwd = change_dir(&self.environment.cwd, &dir);
        }
        words
    }

    /// Runs the first of `names` in this folder. All but Make also look in the folders above.
    fn nearest(&mut self, names: &[&str], kind: Kind, line: u32, arguments: Vec<Word>) -> Option<Status> {
        let cwd = self.environment.cwd.clone();
        let levels = if kind == Kind::Makefile { 1 } else { cwd.text.matches('/').count() };
        let mut folders = (0..levels).map(|up| Word::new(cwd.text.clone() + &"/..".repeat(up), cwd.line));
        let (folder, file) = folders.find_map(|folder| {
            let file = names.iter().find_map(|name| self.script.open_at(&folder, &Word::new(*name, line)))?;
            Some((folder, file))
        })?;
        let mut child = Environment::clone(self.environment).child(Some(arguments));
        child.cwd = folder;
        Some(self.script.execute(&file, kind, line, &mut child, self.output))
    }

    fn shell(&mut self, words: &[Word]) -> Option<Status> {
        let rest = after_options(words, &["-o", "-eo", "-euo", "-euxo"]);
        let options = &words[..words.len() - rest.len()];
        let has = |letter: char| {
            options
                .iter()
                .any(|word| !word.text.starts_with("--") && word.text.starts_with('-') && word.text.contains(letter))
        };
        match rest.split_first() {
            // `bash -n` only checks the syntax.
            _ if has('n') => None,
            Some((code, parameters)) if has('c') => self.code(
                Kind::Shell,
                std::slice::from_ref(code),
                Some(parameters.get(1..).unwrap_or_default().to_vec()),
            ),
            Some(_) if !has('s') => self.file(rest, Some(Kind::Shell)),
            _ => {
                let code = self.environment.stdin.take().filter(|code| code.text.contains("claude"))?;
                self.code(Kind::Shell, &[code], Some(rest.to_vec()))
            }
        }
    }

    /// Code that is given as words. With no `parameters` it runs in this shell.
    fn code(&mut self, kind: Kind, words: &[Word], parameters: Option<Vec<Word>>) -> Option<Status> {
        let first_line = words.first()?.line;
        if self.environment.nesting == MAX_NESTED_SHELLS {
            self.script.fail(first_line, TOO_MUCH);
            return None;
        }
        let text = words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ");
        let own = self.environment.clone();
        let mut child = if parameters.is_some() { own.child(parameters) } else { own };
        child.nesting += 1;
        let source = Source { kind, path: "", text: &text, first_line, output: self.output };
        Some(self.script.in_process(|script| script.run(source, &mut child)))
    }

    /// A script of the repository, and its arguments.
    fn file(&mut self, words: &[Word], interpreter: Option<Kind>) -> Option<Status> {
        let (name, arguments) = words.split_first()?;
        let file = self.script.open_at(&self.environment.cwd, name).filter(|file| self.script.matters(file))?;
        if is_test(&self.script.files.holding(name.line).path) && !is_test(&file.path) {
            return None;
        }
        let by_name = || Kind::by_name("", path::name(&file.path));
        let kind = interpreter.or_else(by_name).or_else(|| Kind::by_first_line(&file.path, &file.text))?;
        if kind.is_program() && !is_worth_parsing(&file.path, kind, file.text.as_bytes()) {
            return None;
        }
        let mut child = Environment::clone(self.environment).child(Some(arguments.to_vec()));
        Some(self.script.execute(&file, kind, name.line, &mut child, self.output))
    }
}
