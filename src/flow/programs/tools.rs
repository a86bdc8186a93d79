//! What the usual programs print, and what they do to files.

use super::options::{has_letter, has_long, is, is_option, operands, split_options};
use crate::flow::machine::{Machine, Use};
use crate::flow::value::Value;
use crate::source::syntax::text;
use crate::source::{Found, path};

const MAX_FORMATTED_PARTS: usize = 4096;
/// These succeed, and print and change nothing that is followed.
const INERT: [&str; 3] = ["true", "mkdir", "sleep"];

impl Machine<'_> {
    /// Says whether `name` was one.
    pub(super) fn tool(&mut self, name: &str, arguments: &[Value]) -> bool {
        let files = if matches!(name, "echo" | "printf") { Vec::new() } else { operands(arguments) };
        let stdin = |machine: &Self| machine.state.stdin.clone().unwrap_or(Value::unknown(machine.line));
        self.state.status = Value::number(0);
        let printed = match (name, &files[..]) {
            _ if INERT.contains(&name) => return true,
            // That the file is there may tell a later command how a test came out.
            ("touch", _) => {
                self.note(&self.state.control.clone(), Use::Escaped);
                return true;
            }
            ("echo", _) => {
                let is_own = |word: &&Value| is_option(word) && word.sketch()[1..].chars().all(|c| "neE".contains(c));
                let (options, words) = arguments.split_at(arguments.iter().take_while(is_own).count());
                let text = Value::concat([
                    Value::joined(words, " "),
                    Value::text(if has_letter(options, 'n') { "" } else { "\n" }),
                ]);
                if has_letter(options, 'e') { text.edited(&|text, _, _| text.replace("\\n", "\n")) } else { text }
            }
            ("printf", _) => formatted(arguments.strip_prefix(&[Value::text("--")]).unwrap_or(arguments)),
            ("cat" | "less" | "ts", []) => stdin(self),
            ("cat", _) => Value::concat(Vec::from_iter(
                files.iter().map(|file| if is(file, "-") { stdin(self) } else { self.read_file(file) }),
            )),
            ("tee", _) => {
                let input = stdin(self);
                let is_a_file = |file: &&Value| path::below(&file.sketch(), "/dev").is_none();
                files
                    .iter()
                    .filter(is_a_file)
                    .for_each(|file| self.write(file, input.clone(), has_letter(arguments, 'a')));
                input
            }
            ("pwd", _) => self.state.cwd.clone(),
            ("dirname" | "basename", [file]) => file.each(&mut |file| match file.as_text() {
                Some(text) if name == "basename" => Value::text(path::name(text.trim_end_matches('/'))),
                Some(text) => Value::text(path::shown(path::parent(text.trim_end_matches('/')))),
                None => Value::unknown(self.line),
            }),
            ("realpath" | "readlink", [file]) => self.resolve(file),
            ("which", _) => {
                self.locate(&files);
                return true;
            }
            ("mktemp", _) => {
                Value::concat([Value::unknown(self.line), Value::text(format!("/temporary-{}", self.context.turn))])
            }
            ("git", _) if arguments.iter().any(|word| is(word, "--show-toplevel")) => {
                Value::text(self.state.disk.root())
            }
            ("git" | "gh", _) => return self.version_control(arguments),
            ("chmod", [_, files @ ..]) => {
                files.iter().for_each(|file| self.state.disk.make_executable(&self.resolve(file)));
                return true;
            }
            ("rm", _) => {
                Vec::from_iter(files.iter().flat_map(|file| self.matching(file)))
                    .iter()
                    .for_each(|file| self.remove(file));
                return true;
            }
            ("cp" | "mv" | "install" | "ln" | "rsync", [sources @ .., target]) => {
                sources.iter().for_each(|source| self.copy(source, target, name == "mv"));
                return true;
            }
            ("sed", [.., file]) if has_letter(arguments, 'i') || has_long(arguments, "in-place") => {
                let old = self.read_file(file);
                self.write(file, self.resemble(&old, arguments), false);
                return true;
            }
            _ => return false,
        };
        self.print(printed);
        true
    }

    /// A file's contents, where showing them is not yet reading them.
    fn read_file(&mut self, file: &Value) -> Value {
        let written =
            self.state.disk.written(&self.resolve(file)).filter(|text| text.origin.outputs().next().is_some());
        written.cloned().unwrap_or_else(|| self.contents(file))
    }

    /// Only notes what it does to the disk, so it is still an unknown program.
    fn version_control(&mut self, arguments: &[Value]) -> bool {
        let words = operands(split_options(arguments, &["-C", "-c"]).1);
        let verbs = Vec::from_iter(words.iter().take(2).map(Value::sketch));
        if let Some(verb) = verbs.iter().find(|verb| matches!(&***verb, "clone" | "worktree" | "init")) {
            self.state.disk.has_clone |= verb != "init";
            self.state.disk.is_uncertain = true;
        }
        if verbs.first().is_some_and(|verb| matches!(&**verb, "checkout" | "restore")) {
            words[1..].iter().for_each(|file| self.state.disk.restore(&self.resolve(file)));
        }
        false
    }

    pub(in crate::flow) fn remove(&mut self, file: &Value) {
        if file.as_text().as_deref() != Some("") {
            self.state.disk.write(&self.resolve(file), Value::default().at(self.line));
        }
    }

    pub(in crate::flow) fn copy(&mut self, source: &Value, target: &Value, moves: bool) {
        let (from, to) = (source.sketch(), target.sketch());
        // A settings file is often copied into a `.claude` that was only just made.
        let is_json = |file: &str| text::has_word(path::name(file), &["json"]);
        let is_folder = path::name(&to).is_empty()
            || matches!(self.look_up(target), Some(Found::Dir { .. }))
            || (path::is_hidden(&to) && is_json(&from) && !is_json(&to));
        let name = Value::text(format!("/{}", path::name(from.trim_end_matches('/'))));
        let target = if is_folder { Value::concat([target.clone(), name]) } else { target.clone() };
        let contents = self.read_file(source).at(self.line);
        self.state.disk.write(&self.resolve(&target), contents);
        if moves {
            self.remove(source);
        }
    }
}

/// What `printf` prints.
pub fn formatted(arguments: &[Value]) -> Value {
    let Some((format, values)) = arguments.split_first() else { return Value::text("") };
    let Some(format) = format.as_text().map(|format| format.replace("\\n", "\n")) else {
        return Value::concat(arguments.iter().cloned()).edited(&|text, _, _| text.replace("\\n", "\n"));
    };
    let (mut values, mut parts) = (values.iter(), Vec::new());
    // The format is used again while it takes values, and there are some left.
    loop {
        let (mut rest, left) = (&*format, values.len());
        while let Some((before, after)) = rest.split_once('%') {
            let conversion = after.char_indices().find(|(_, c)| c.is_ascii_alphabetic() || *c == '%');
            let value = match conversion.map(|(_, letter)| letter) {
                Some('%') => Value::text("%"),
                letter => match values.next().cloned().unwrap_or_default() {
                    items if items.is_spread() => Value::joined(&[items], " "),
                    value if letter == Some('q') => crate::flow::library::quoted(&value),
                    value => value,
                },
            };
            parts.extend([Value::text(before), value]);
            rest = conversion.map_or("", |(at, _)| &after[at + 1..]);
        }
        parts.push(Value::text(rest));
        if values.len() == 0 || values.len() == left || parts.len() >= MAX_FORMATTED_PARTS {
            return Value::concat(parts);
        }
    }
}
