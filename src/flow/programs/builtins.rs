//! Commands that change the shell itself.

use super::options::{after_options, has_letter, is, is_option, operands, split_options};
use crate::flow::disk::ELSEWHERE;
use crate::flow::language::Language;
use crate::flow::lower::{JOBS, RECIPE, SCRIPT_RECIPE};
use crate::flow::machine::{Machine, REDIRECTED, Sink, Use};
use crate::flow::run::{ERROR_TRAP, EXIT_TRAP, any_item};
use crate::flow::step::{ARGUMENTS, Leave};
use crate::flow::value::{Shape, Value};
use crate::source::Found;
use crate::source::syntax::argument::ShellOptions;

const DIRECTORY_STACK: &str = "<directories>";
/// These only put a tool on the path.
const HARMLESS_SOURCES: [&str; 5] = ["/activate", "nvm.sh", ".cargo/env", "/bin/env", "asdf.sh"];

impl Machine<'_> {
    /// Says whether `name` was one.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value]) -> bool {
        let status = std::mem::replace(&mut self.state.status, Value::number(0));
        match name {
            // An alias is not applied, and may add anything to the command that it names.
            "alias" if arguments.iter().any(|alias| self.watcher.matters(&alias.sketch())) => {
                self.state.spoil_process(self.line)
            }
            ":" | "true" | "shopt" | "umask" | "ulimit" | "alias" | "disown" => {}
            "false" => self.state.status = Value::number(1),
            "cd" | "pushd" | "popd" => self.change_directory(name, operands(arguments).first()),
            "set" => self.set_options(arguments),
            "shift" => self.shift(arguments.first().map_or(Some(1), Value::as_number)),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(name, arguments),
            "unset" if has_letter(arguments, 'f') => {
                arguments.iter().for_each(|name| self.state.functions.remove(&name.sketch().into()))
            }
            "unset" => operands(arguments).iter().for_each(|name| self.unset(name)),
            "read" | "mapfile" | "readarray" | "getopts" => self.read_into(name, arguments),
            "printf"
                if let [option, variable, rest @ ..] = arguments
                    && is(option, "-v") =>
            {
                self.state.set(&variable.sketch(), super::tools::formatted(rest).at(self.line))
            }
            "exit" | "return" => {
                self.state.status = status.clone();
                self.leave(
                    if name == "exit" { Leave::Exit } else { Leave::Return },
                    arguments.first().cloned().unwrap_or(status),
                );
            }
            "break" | "continue" => {
                let kind = if name == "break" { Leave::Break } else { Leave::Continue };
                // Leaving several loops at once is taken as any way out of the first.
                if !arguments.is_empty() {
                    self.maybe(|machine| machine.leave(Leave::Break, Value::default()));
                }
                self.leave(kind, Value::default());
            }
            "wait" if !arguments.is_empty() => {
                // Which job it waits for is not followed. A gate is taken to wait for all.
                let statuses = Vec::from_iter(self.state.get(JOBS).items().iter().map(any_item));
                let worst = statuses.iter().fold(Value::number(0), |worst, status| worst.or_worse(status));
                self.state.status = if self.assumes_success { worst } else { worst.join(&Value::number(0)) };
            }
            "wait" => {}
            RECIPE | SCRIPT_RECIPE => arguments.iter().for_each(|code| self.recipe(code, name == SCRIPT_RECIPE)),
            "trap" => self.trap(arguments),
            "source" | "." if let Some((file, rest)) = arguments.split_first() => self.source(file, rest),
            "eval" => self.eval(&Value::joined(arguments, " ")),
            "exec" if !arguments.is_empty() => {
                self.start(after_options(arguments, &["-a"]));
                self.exit(self.state.status.clone());
            }
            "exec" if self.context.sink == Sink::File => self.state.set(REDIRECTED, Value::number(1)),
            "exec" => {}
            "command" if has_letter(split_options(arguments, &[]).0, 'v') => self.locate(after_options(arguments, &[])),
            "type" | "hash" => self.locate(after_options(arguments, &[])),
            "builtin" | "command" => self.builtin_or_program(after_options(arguments, &[])),
            "time" => self.command(after_options(arguments, &[])),
            _ => {
                self.state.status = status;
                return false;
            }
        }
        true
    }

    fn change_directory(&mut self, verb: &str, target: Option<&Value>) {
        let stack = self.state.get(DIRECTORY_STACK);
        let next = match target {
            _ if verb == "popd" => {
                let mut below = stack.items();
                let top = below.pop().filter(|top| !top.is_spread());
                self.state.set(DIRECTORY_STACK, Value::list(below));
                top.unwrap_or(Value::unknown(self.line))
            }
            Some(target) if is(target, "-") => self.state.get("OLDPWD"),
            Some(target) => return self.enter_directory(target, (verb == "pushd").then_some(stack)),
            None => Value::text(ELSEWHERE).at(self.line),
        };
        let old = std::mem::replace(&mut self.state.cwd, next);
        self.state.set("OLDPWD", old);
    }

    /// A folder that the repository lacks may not be there.
    pub(in crate::flow) fn enter_directory(&mut self, target: &Value, stack: Option<Value>) {
        let is_there = matches!(self.look_up(target), Some(Found::Dir { .. }));
        let is_ours = is_there && !self.state.disk.is_uncertain;
        let is_in_clone =
            self.state.disk.has_clone && !is_ours && !target.sketch().starts_with(crate::flow::disk::ROOT);
        let next = if is_in_clone { Value::unknown(self.line) } else { self.resolve(&target.clone().at(self.line)) };
        let old = std::mem::replace(&mut self.state.cwd, next);
        if let Some(stack) = stack {
            self.state.set(DIRECTORY_STACK, Value::list(stack.items().into_iter().chain([old.clone()])));
        }
        self.state.set("OLDPWD", old);
        self.state.status = if is_there { Value::number(0) } else { Value::unknown(self.line) };
    }

    fn set_options(&mut self, arguments: &[Value]) {
        let options = ShellOptions::read(arguments.iter().map(Value::sketch));
        self.state.options.switch(&options);
        if let Some(first) = options.operands {
            self.state.set(ARGUMENTS, Value::list(arguments[first..].iter().cloned()));
        }
    }

    fn shift(&mut self, count: Option<i64>) {
        let arguments = self.state.get(ARGUMENTS).items();
        let known = arguments.iter().take_while(|argument| !argument.is_spread()).count();
        let rest = match count.and_then(|count| usize::try_from(count).ok()) {
            Some(count) if count <= known => arguments[count..].to_vec(),
            Some(_) if known == arguments.len() => {
                self.state.status = Value::number(1);
                arguments
            }
            _ => vec![Value::any_items(0).tainted(&Value::list(arguments).origin)],
        };
        self.state.set(ARGUMENTS, Value::list(rest));
    }

    /// The operands whose names are only known now. The others were lowered to assignments.
    fn declare(&mut self, verb: &str, arguments: &[Value]) {
        let exports = (verb == "export" || has_letter(arguments, 'x')).then(|| !has_letter(arguments, 'n'));
        for word in arguments.iter().filter(|word| !is_option(word)) {
            let name = match word.split_once('=') {
                Some((name, value)) => {
                    self.state.set(&name, value.at(self.line));
                    name
                }
                None if let Some(name) = word.known() => name.into_owned(),
                None if exports.is_some() => return self.state.spoil_environment(),
                None => continue,
            };
            exports
                .into_iter()
                .for_each(|exports| self.state.change(&name, |variable| variable.is_exported = Some(exports)));
        }
    }

    fn unset(&mut self, name: &Value) {
        match name.known() {
            _ if let Some((array, _)) = name.split_once('[') => {
                let spoiled = self.state.get(&array).join(&Value::list([Value::any_items(self.line)]));
                self.state.set(&array, spoiled);
            }
            Some(name) => self.state.unset(&name),
            None => self.state.spoil_environment(),
        }
    }

    fn read_into(&mut self, verb: &str, arguments: &[Value]) {
        let input = self.state.stdin.clone().filter(|_| verb != "getopts").unwrap_or(Value::unknown(self.line));
        let (options, names) = split_options(arguments, &["-d", "-rd", "-p", "-rp", "-n", "-u"]);
        self.note(&input.origin, Use::Read);
        let is_blank = input.as_text().is_some_and(|text| text.trim().is_empty());
        let value = match verb {
            _ if verb != "getopts" && (verb != "read" || has_letter(options, 'a')) => {
                Value::list([Value::any_items(self.line).tainted(&input.origin)])
            }
            // `read -d ''` takes in a whole here-document.
            _ if has_letter(options, 'd') && options.iter().any(|word| is(word, "")) => input.clone(),
            _ if is_blank => Value::text("").tainted(&input.origin),
            _ => Value::unknown(self.line).tainted(&input.origin),
        };
        let implied = if verb == "getopts" { "OPTARG" } else { "REPLY" };
        for name in names.iter().map(Value::sketch).chain([implied.into()]) {
            self.state.set(&name, value.clone().at(self.line));
        }
        self.set_status(input.as_text().filter(|text| text.is_empty()).map(|_| false), &Value::default());
    }

    fn trap(&mut self, arguments: &[Value]) {
        let Some((code, signals)) = after_options(arguments, &[]).split_first() else { return };
        let is_for = |names: &[&str]| signals.iter().any(|signal| names.iter().any(|name| is(signal, name)));
        let trap =
            [(EXIT_TRAP, &["EXIT", "0"][..]), (ERROR_TRAP, &["ERR"])].into_iter().find(|(_, names)| is_for(names));
        if let Some((trap, _)) = trap {
            self.state.set(trap, if is(code, "-") { Value::text("") } else { code.clone() });
        } else if self.watcher.matters(&code.sketch()) {
            self.maybe(|machine| machine.subshell(|machine| machine.evaluate_code(Language::Shell, code, true)));
        }
    }

    fn source(&mut self, file: &Value, arguments: &[Value]) {
        let outer = self.state.get(ARGUMENTS);
        if !arguments.is_empty() {
            self.state.set(ARGUMENTS, Value::list(arguments.iter().cloned()));
        }
        let name = file.sketch();
        if !self.include(file) && !HARMLESS_SOURCES.iter().any(|ending| name.ends_with(ending)) {
            self.state.has_unknown_variables = true;
            self.meet_if_missing(file);
            self.state.status = Value::unknown(self.line);
            // A library defines functions. A file of settings exports.
            if self.state.options.exports_all || file.is_opaque() || name.contains("env") {
                self.state.spoil_environment();
            }
        }
        if !arguments.is_empty() {
            self.state.set(ARGUMENTS, outer);
        }
    }

    fn eval(&mut self, code: &Value) {
        if matches!(code.shape, Shape::Unknown { .. }) && !self.watcher.is_program(code) {
            self.blind_spots += 1;
            self.state.spoil_environment();
            self.state.status = Value::unknown(self.line);
        } else {
            self.evaluate_code(self.language(), &code.clone().at(self.line), false);
        }
    }

    /// `command -v` and `which`
    pub(super) fn locate(&mut self, names: &[Value]) {
        let Some(name) = names.first() else { return };
        if self.withheld.contains(&&*name.sketch()) {
            (self.state.status, self.state.is_focused) = (Value::number(1), true);
            return;
        }
        let is_there = self.assumes_success && self.watcher.is_program(name);
        self.print(if is_there { name.clone() } else { name.clone().presumed() });
        self.set_status(is_there.then_some(true), &Value::default());
    }
}
