//! Programs that run code: shells, Python, Node, Make, just and the package managers.

use std::sync::Arc;

use super::options::{after_options, has_letter, has_long, is, is_option, split_options, take_option};
use crate::flow::files::File;
use crate::flow::language::Language;
use crate::flow::machine::{Machine, Obstacle};
use crate::flow::value::Value;
use crate::source::syntax::argument::ShellOptions;
use crate::source::{Found, path};

/// A script that only reads a watched process's output is followed up to this size.
const MAX_READER_BYTES: usize = 100_000;
/// A script that may be any of more files than this is not followed.
const MAX_CHOICES: usize = 8;

fn has_language(word: &Value) -> bool {
    Language::by_name(path::name(&word.sketch())).is_some_and(|language| !language.has_tasks())
}

impl Machine<'_> {
    /// Says whether `name` was one, and was followed.
    pub(super) fn interpreter(&mut self, name: &str, words: &[Value]) -> bool {
        let arguments = &words[1..];
        self.state.has_unknown_exports |= Language::by_interpreter(name).is_some() && has_long(arguments, "env-file");
        match (name, Language::by_interpreter(name)) {
            ("npx" | "bunx" | "pnpx", _) => self.package_binary(arguments),
            ("npm" | "pnpm" | "yarn" | "bun", _) => self.package_manager(name, arguments),
            ("node", _)
                if let [option, rest @ ..] = arguments
                    && is(option, "--run") =>
            {
                self.package_manager(name, &[&[Value::text("run")], rest].concat())
            }
            ("run-s" | "run-p" | "npm-run-all" | "npm-run-all2", _) => {
                self.all_of(arguments, |machine, task| {
                    machine.start(&[Value::text("npm"), Value::text("run"), task.clone()])
                });
                true
            }
            ("make" | "gmake", _) => {
                self.task_runner(arguments, Language::Make, &["GNUmakefile", "makefile", "Makefile"])
            }
            ("just", _) => self.task_runner(arguments, Language::Just, &["justfile", "Justfile", ".justfile"]),
            ("uv", _) | (_, None) => false,
            (_, Some(Language::Shell)) => self.shell(arguments),
            (_, Some(language)) => match arguments.iter().position(has_language) {
                Some(file) if !arguments[..file].iter().any(|word| is(word, "-m") || is(word, "-c")) => {
                    self.script(&arguments[file..], Language::by_name(path::name(&arguments[file].sketch())))
                }
                _ => self.without_a_file(language, arguments),
            },
        }
    }

    fn shell(&mut self, arguments: &[Value]) -> bool {
        let given = ShellOptions::read(arguments.iter().map(Value::sketch));
        let (options, rest) = arguments.split_at(given.operands.unwrap_or(arguments.len()));
        let run = |machine: &mut Self, code: &Value, arguments: &[Value]| {
            machine.child(arguments, &given, |machine| machine.execute_code(Language::Shell, code, true));
            true
        };
        match rest.split_first() {
            // `bash -n` only checks the syntax.
            _ if has_letter(options, 'n') => {
                self.state.status = Value::unknown(self.line);
                true
            }
            Some((code, arguments)) if has_letter(options, 'c') => {
                run(self, code, arguments.get(1..).unwrap_or_default())
            }
            Some(_) if !has_letter(options, 's') => self.script_with(rest, Some(Language::Shell), &given),
            _ => self.state.stdin.take_if(|code| !code.is_opaque()).is_some_and(|code| run(self, &code, rest)),
        }
    }

    /// An interpreter that is given a module, or code as an argument or on its input.
    fn without_a_file(&mut self, language: Language, words: &[Value]) -> bool {
        let is_skipped =
            |word: &&Value| is_option(word) && !["-m", "-c", "-e", "--eval", "-Command"].contains(&&*word.sketch());
        let (code, arguments) = match &words[words.iter().take_while(is_skipped).count()..] {
            [option, module, arguments @ ..] if is(option, "-m") => {
                return [".py", "/__main__.py"].iter().any(|ending| {
                    let file = Value::text(module.sketch().replace('.', "/") + ending).at(module.line);
                    self.open_at(&file).is_some() && self.script(&[&[file], arguments].concat(), Some(language))
                });
            }
            [option, code, arguments @ ..] if is_option(option) => (code.clone(), arguments),
            [first, ..] if !is(first, "-") => return self.script(after_options(words, &[]), Some(language)),
            rest => match self.state.stdin.take() {
                Some(code) => (code, rest.get(1..).unwrap_or_default()),
                None => return false,
            },
        };
        let is_followed = self.watcher.matters(&code.sketch())
            || code.origin.is_watched()
            || self.is_given_output(arguments, &code.sketch());
        if is_followed {
            self.subshell(|machine| {
                machine.begin(Some(arguments));
                machine.execute_code(language, &code, true);
            });
        }
        is_followed
    }

    /// Whether code is handed what a watched process printed, or names a file that holds it.
    fn is_given_output(&self, arguments: &[Value], code: &str) -> bool {
        let mut files = self.state.disk.written_files().filter(|(_, contents)| contents.origin.is_watched());
        let is_file =
            |word: &Value| self.state.disk.written(&self.resolve(word)).is_some_and(|text| text.origin.is_watched());
        code.len() <= MAX_READER_BYTES
            && (arguments.iter().chain(&self.state.stdin).any(|given| given.origin.is_watched())
                || (self.state.disk.holds_output
                    && (arguments.iter().any(is_file) || files.any(|(file, _)| code.contains(path::name(file)))))
                || (self.sightings > 0
                    && self.state.exported().any(|(name, value)| value.origin.is_watched() && code.contains(&**name))))
    }

    /// A script and its arguments. With no `interpreter` it is started by its path.
    pub(super) fn script(&mut self, words: &[Value], interpreter: Option<Language>) -> bool {
        self.script_with(words, interpreter, &ShellOptions::default())
    }

    fn script_with(&mut self, words: &[Value], interpreter: Option<Language>, options: &ShellOptions) -> bool {
        let Some((name, arguments)) = words.split_first() else { return false };
        if let files @ [_, ..] = &self.files_among(name)[..] {
            return self.any_of(files, |machine, file| {
                machine.script_with(&[std::slice::from_ref(file), arguments].concat(), interpreter, options)
            });
        }
        let by_name = Language::by_name(path::name(&name.sketch()));
        if let Some(code) = self.state.disk.written(&self.resolve(name)).cloned() {
            let language = interpreter.or(by_name).or_else(|| Language::by_first_line(&code.sketch()));
            let Some(language) = language.filter(|_| !code.is_opaque() && self.watcher.matters(&code.sketch())) else {
                return false;
            };
            self.child(arguments, options, |machine| machine.execute_code(language, &code, true));
            return true;
        }
        let Some(file) = self.open_at(name) else {
            self.meet_if_missing(name);
            return false;
        };
        let cannot_run = interpreter.is_none()
            && !self.is_executable(&file)
            && !self.state.disk.was_made_executable(&self.resolve(name));
        if cannot_run && self.language() != Language::PowerShell {
            self.meet(Obstacle { line: self.line, path: file.path.clone(), is_missing: false });
        }
        let language = interpreter.or(by_name).or_else(|| Language::by_first_line(&file.text));
        let is_followed =
            |language: &Language| self.watcher.follows(&file, *language) || self.is_given_output(arguments, &file.text);
        let Some(language) = language.filter(is_followed) else { return false };
        // An interpreter that is named passes over the `#!` line.
        let of_shebang = interpreter.is_none().then(|| Language::options_in_shebang(&file.text));
        self.execute_child(&file, language, arguments, of_shebang.as_ref().unwrap_or(options));
        true
    }

    /// The committed files that a name may stand for, if it or the folder is one of several.
    fn files_among(&mut self, name: &Value) -> Vec<Value> {
        let choices = self.resolve(name).expanded(MAX_CHOICES).filter(|choices| choices.len() > 1).unwrap_or_default();
        let files = Vec::from_iter(choices.iter().map(|choice| self.resolve(choice).at(name.line)));
        files.into_iter().filter(|file| self.open_at(file).is_some()).collect()
    }

    /// Runs `follow` on each choice as an alternative, and says whether any was followed.
    fn any_of(&mut self, choices: &[Value], follow: impl Fn(&mut Self, &Value) -> bool) -> bool {
        let mut is_followed = false;
        self.either(choices.len(), |machine, index| {
            machine.state.status = Value::unknown(machine.line);
            is_followed |= follow(machine, &choices[index]);
            Value::default()
        });
        is_followed
    }

    pub(super) fn meet_if_missing(&mut self, script: &Value) {
        if let (Some(Found::Missing), Some(path)) = (self.look_up(script), self.committed_path(script)) {
            self.meet(Obstacle { line: self.line, path, is_missing: true });
        }
    }

    fn meet(&mut self, obstacle: Obstacle) {
        if self.state.unreached.is_none() && !self.obstacles.contains(&obstacle) {
            self.spend(self.obstacles.len());
            self.obstacles.push(obstacle);
        }
    }

    fn install(&mut self, packages: &[Value]) {
        let watched = packages
            .iter()
            .filter(|package| self.watcher.is_program(package))
            .map(|package| package.sketch().into_owned());
        let watched = Vec::from_iter(watched.filter(|package| self.state.disk.packages.last() != Some(package)));
        Arc::make_mut(&mut self.state.disk.packages).extend(watched);
    }

    fn package_binary(&mut self, words: &[Value]) -> bool {
        let (options, command) = split_options(words, &["-p", "--package"]);
        let installed = self.state.disk.packages.clone();
        self.install(&Vec::from_iter(
            options.iter().map(|word| word.split_once('=').map_or(word.clone(), |(_, value)| value)),
        ));
        match command {
            // `npm exec PACKAGE -- ARGS`
            [package, dashes, arguments @ ..] if is(dashes, "--") => {
                self.program(&[std::slice::from_ref(package), arguments].concat())
            }
            _ => self.program(command),
        }
        self.state.disk.packages = installed;
        true
    }

    fn package_manager(&mut self, manager: &str, words: &[Value]) -> bool {
        let (own, passed) = words.split_at(words.iter().position(|word| is(word, "--")).unwrap_or(words.len()));
        let mut own = own.to_vec();
        take_option(&mut own, "C", &["prefix", "dir", "cwd"])
            .into_iter()
            .for_each(|dir| self.state.cwd = self.resolve(&dir));
        // pnpm's `-w` is the root of all workspaces.
        let workspace = take_option(&mut own, if manager == "npm" { "w" } else { "F" }, &["workspace", "filter"]);
        let is_for_all = |word: &Value| matches!(&*word.sketch(), "--workspaces" | "-ws" | "--recursive" | "-r");
        match workspace {
            Some(dir) if self.open_at(&Value::concat([dir.clone(), Value::text("/package.json")])).is_some() => {
                self.state.cwd = self.resolve(&dir)
            }
            // A package's name says nothing of its folder.
            Some(_) => return false,
            None if if manager == "npm" { &own } else { split_options(&own, &[]).0 }.iter().any(is_for_all) => {
                return false;
            }
            None => {}
        }
        let words = [after_options(&own, &["--loglevel"]), passed].concat();
        let Some((verb, rest)) = words.split_first() else { return false };
        let task = match &*verb.sketch() {
            "install" | "i" | "add" | "global" => {
                self.install(rest);
                self.state.status = Value::unknown(self.line);
                return true;
            }
            "exec" | "dlx" | "x" => return self.package_binary(rest),
            "run" | "run-script" => after_options(rest, &[]),
            name if self.watcher.is_program(verb) || Language::by_interpreter(name).is_some() => {
                return self.package_binary(&words);
            }
            _ => &words,
        };
        if task.first().is_some_and(has_language) {
            return self.script(task, Some(Language::TypeScript));
        }
        // npm keeps for itself each option that stands before the `--`.
        let (before, after) = task.split_at(task.len().saturating_sub(passed.len()));
        let before = before.iter().filter(|word| manager != "npm" || !is_option(word));
        let task = Vec::from_iter(before.chain(after).filter(|word| !is(word, "--")).cloned());
        !task.is_empty() && self.nearest(&[Value::text("package.json")], Language::PackageJson, &task)
    }

    fn task_runner(&mut self, words: &[Value], language: Language, names: &[&str]) -> bool {
        let mut words = words.to_vec();
        take_option(&mut words, "C", &["directory"]).into_iter().for_each(|dir| self.state.cwd = self.resolve(&dir));
        let given = take_option(&mut words, "f", &["file", "makefile", "justfile"]);
        let names = given.map_or_else(|| names.iter().map(|name| Value::text(*name)).collect(), |given| vec![given]);
        if words.iter().any(|word| is(word, "-n") || is(word, "--dry-run")) {
            return false;
        }
        let own = if language == Language::Make { words.len() } else { split_options(&words, &[]).0.len() };
        let options = Vec::from_iter(words.extract_if(..own, |word| is_option(word)));
        let is_followed = self.nearest(&names, language, &words);
        if is_followed && (has_letter(&options, 'i') || has_long(&options, "ignore-errors")) {
            self.tolerate();
        }
        is_followed
    }

    /// Runs the first of `names` in this folder. All but Make also look in the folders above, and move there.
    fn nearest(&mut self, names: &[Value], language: Language, arguments: &[Value]) -> bool {
        if let Some(folders) = self.state.cwd.expanded(MAX_CHOICES).filter(|folders| folders.len() > 1) {
            return self.any_of(&folders, |machine, folder| {
                machine.state.cwd = folder.clone();
                machine.nearest(names, language, arguments)
            });
        }
        // From a folder that is not known, only a file with an absolute name is found.
        let cwd = self.state.cwd.sketch().into_owned();
        let looks_above = language != Language::Make && self.state.cwd.known().is_some();
        let folders = path::ancestors(&cwd).take(if looks_above { usize::MAX } else { 1 });
        let mut candidates = folders
            .flat_map(|folder| names.iter().map(move |name| crate::flow::disk::resolve(&Value::text(folder), name)));
        let found: Option<(File, Value)> = candidates.find_map(|name| Some((self.open_at(&name)?, name)));
        let Some((file, name)) = found else { return false };
        if language != Language::Make && path::parent(&name.sketch()) != cwd {
            self.state.cwd = Value::text(path::parent(&name.sketch())).at(self.line);
        }
        self.execute_child(&file, language, arguments, &ShellOptions::default());
        true
    }
}
