//! Processes: a command, a subshell, a file or a piece of code, and the ways in which each ends.

use std::sync::Arc;

use crate::flow::budget::TOO_MUCH;
use crate::flow::disk::absolute;
use crate::flow::files::File;
use crate::flow::language::Language;
use crate::flow::lower::{MAX_HOLES, hole_character};
use crate::flow::machine::{Ending, Machine, appended};
use crate::flow::state::State;
use crate::flow::step::{ARGUMENTS, Expr, Leave, Name, Program, SCRIPT, SOURCE};
use crate::flow::table::hash;
use crate::flow::value::{Code, Shape, Value};
use crate::source::path;
use crate::source::syntax::argument::ShellOptions;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Code that may be any of more texts than this is parsed once, with holes.
const MAX_TEXTS: usize = 8;
/// With more endings than this, a trap is run once, on their join.
const MAX_TRAPPED_ENDINGS: usize = 16;
/// The variables that hold the code of `trap … EXIT` and `trap … ERR`.
pub(in crate::flow) const EXIT_TRAP: &str = "<exit trap>";
pub(in crate::flow) const ERROR_TRAP: &str = "<error trap>";

impl Machine<'_> {
    pub(super) fn run(&mut self, words: &[Expr], variables: &[(Name, Expr)], offset: usize) {
        let (line, handed_in) = (self.line, self.state.get(ARGUMENTS));
        let mut expanded = Vec::new();
        for word in words {
            let own_line = if let Expr::At(row, _) = word { self.context.code.line(*row) } else { line };
            for value in self.items(std::slice::from_ref(word)) {
                // A command is where it is run or handed to a wrapper, wherever its name was first written.
                let is_named_here = self.watcher.is_program(&value) && !handed_in.parts().any(|given| *given == value);
                let is_scalar = !matches!(word, Expr::Fields(_) | Expr::Spread(_) | Expr::At(..));
                expanded.push(if is_named_here || is_scalar || value.line == 0 { value.at(own_line) } else { value });
            }
        }
        let before = (!variables.is_empty()).then(|| self.state.clone());
        let run = |machine: &mut Self| {
            for (name, value) in variables {
                let value = machine.evaluate(value).at(machine.line);
                machine.state.export(name, value);
            }
            (machine.line, machine.offset) = (line, offset);
            machine.spend(expanded.iter().map(|word| 2 + word.size() / 32).sum());
            machine.command(&expanded);
        };
        self.finishing(run, |state| {
            before.iter().for_each(|before| variables.iter().for_each(|(name, _)| state.restore(name, before)))
        });
        self.check_status();
    }

    /// Runs `body` to its end as a process, in the present state, and gives each way that it ends.
    pub fn process(&mut self, body: impl FnOnce(&mut Self)) -> Vec<Ending> {
        let (mark, locals) = (self.pending.len(), self.locals.len());
        for trap in [EXIT_TRAP, ERROR_TRAP] {
            if self.state.variables.get(trap).is_some() {
                self.state.variables.remove(&trap.into());
            }
        }
        let mut line = self.line;
        self.last_child = None;
        self.scoped(|machine| {
            body(machine);
            line = machine.line;
        });
        self.locals.truncate(locals);
        let mut endings = self.endings_since(mark);
        endings.extend(self.state.unreached.is_none().then(|| Ending { line, state: self.state.clone() }));
        let has_trap = |ending: &Ending| ending.state.variables.get(EXIT_TRAP).is_some();
        if endings.iter().any(has_trap) {
            if endings.len() > MAX_TRAPPED_ENDINGS {
                endings = vec![Ending { line, state: self.joined(&endings) }];
            }
            endings = endings.into_iter().flat_map(|ending| self.after_trap(ending)).collect();
        }
        // A process that only passes on what its child did ends in the child's ways.
        let Some((mut inner, joined)) = self.last_child.take().filter(|(inner, _)| inner.len() > 1) else {
            return endings;
        };
        let is_passed_on = |state: &State| {
            (&state.status, &state.stdout, &state.stderr) == (&joined.status, &joined.stdout, &joined.stderr)
        };
        match &endings[..] {
            [only] if is_passed_on(&only.state) => {
                // It may have written files since.
                inner.iter_mut().for_each(|ending| ending.state.disk = only.state.disk.clone());
                inner
            }
            _ => endings,
        }
    }

    /// A trap changes the status only by an `exit` of its own.
    fn after_trap(&mut self, Ending { line, state }: Ending) -> Vec<Ending> {
        let (mark, trap, status) = (self.pending.len(), state.get(EXIT_TRAP), state.status.clone());
        self.state = state;
        self.scoped(|machine| machine.evaluate_code(Language::Shell, &trap, true));
        self.state.status = status;
        let mut endings = self.endings_since(mark);
        endings.extend(self.state.unreached.is_none().then(|| Ending { line, state: self.state.clone() }));
        self.state.unreached.get_or_insert(line);
        endings
    }

    fn endings_since(&mut self, mark: usize) -> Vec<Ending> {
        let ending = |mut pending: crate::flow::machine::Pending| {
            if pending.kind == Leave::Throw {
                pending.ending.state.status = Value::number(1);
            }
            pending.ending
        };
        self.pending.drain(mark..).map(ending).collect()
    }

    /// Of a process that has ended, only its status, its streams and the disk are left, unless a trap will run.
    fn joined(&mut self, endings: &[Ending]) -> State {
        let mut all = self.state.clone();
        all.unreached.get_or_insert(self.line);
        for ending in endings {
            let mut state = ending.state.clone();
            if state.variables.get(EXIT_TRAP).is_none() {
                (state.variables, state.heap) = (all.variables.clone(), all.heap.clone());
            }
            let work = all.join(state).work;
            self.spend(work);
        }
        all
    }

    /// Runs `body` as a child process, whose variables and folder are its own.
    pub fn subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let mut parent = self.state.clone();
        (self.state.stdout, self.state.stderr) = Default::default();
        let endings = self.process(body);
        let child = self.joined(&endings);
        parent.status = if endings.is_empty() { Value::unknown(self.line) } else { child.status.clone() };
        if child.stdout.shape != Shape::Nothing {
            parent.stdout = appended(&parent.stdout, child.stdout.clone());
        }
        if child.stderr.shape != Shape::Nothing {
            parent.stderr = appended(&parent.stderr, child.stderr.clone());
        }
        (parent.disk, parent.is_focused) = (child.disk.clone(), child.is_focused);
        (self.state, self.last_child) = (parent, Some((endings, child)));
    }

    /// Makes the present state that of a new process. `None` is whatever arguments a person may give.
    pub fn begin(&mut self, arguments: Option<&[Value]>) {
        let work = self.state.enter_child();
        self.spend(work);
        self.context.is_in_test = false;
        self.state.set(ARGUMENTS, Value::list(arguments.map_or_else(|| vec![Value::any_items(0)], <[_]>::to_vec)));
        self.state.status = Value::number(0);
    }

    /// Runs a file as a person may: with any arguments, and so with any of its tasks and functions.
    pub fn execute_any_way(&mut self, file: &File, language: Language, options: &ShellOptions) {
        self.begin(None);
        self.state.options.switch(options);
        self.execute(file, language, true);
    }

    /// Runs `body` in a child process, which starts with these arguments and shell options.
    pub(in crate::flow) fn child(&mut self, arguments: &[Value], options: &ShellOptions, body: impl FnOnce(&mut Self)) {
        self.subshell(|machine| {
            machine.begin(Some(arguments));
            machine.state.options.switch(options);
            body(machine);
        });
    }

    /// Runs a file as a child process.
    pub(in crate::flow) fn execute_child(
        &mut self,
        file: &File,
        language: Language,
        arguments: &[Value],
        options: &ShellOptions,
    ) {
        self.child(arguments, options, |machine| machine.execute(file, language, false));
    }

    fn execute(&mut self, file: &File, language: Language, is_start: bool) {
        let root = self.state.disk.root();
        let script =
            Value::text(if root == absolute("") { absolute(&file.path) } else { path::join(&root, &file.path) });
        self.state.set(SCRIPT, script);
        let defined = self.functions.count();
        self.call_into(file, |machine| {
            if language.has_tasks() {
                return machine.with_tasks(language, is_start, |machine| machine.read(file, language));
            }
            let mark = machine.pending.len();
            machine.read(file, language);
            if language.is_program() || is_start {
                machine.run_uncalled(defined, mark);
            }
        });
    }

    /// Follows a call into a file. One that is already under way, with the same arguments, adds nothing new.
    pub fn call_into(&mut self, file: &File, body: impl FnOnce(&mut Self)) {
        let call = (
            self.line,
            file.first_line,
            hash(self.state.get(ARGUMENTS).parts().map(Value::sketch).collect::<String>()),
        );
        let repeats = self.entered.iter().filter(|(line, first, _)| (*line, *first) == (call.0, call.1)).count();
        if file.text.len() > MAX_SCRIPT_BYTES {
            return self.fail(file.first_line, "it is larger than 1 MiB");
        } else if self.entered.contains(&call) || repeats > 1 {
            self.state.status = Value::unknown(self.line);
            return;
        }
        self.entered.push(call);
        self.trail.push(self.line);
        self.scoped(|machine| {
            machine.push_frame();
            body(machine);
        });
        self.trail.pop();
        self.entered.pop();
    }

    pub(super) fn push_frame(&mut self) {
        self.context.stack = hash((self.context.stack, self.line, self.offset));
        self.context.turn = hash((self.context.turn, self.line, self.offset));
    }

    fn read(&mut self, file: &File, language: Language) {
        let outer = self.state.get(SOURCE);
        self.state.set(SOURCE, Value::text(path::join(&self.state.disk.root(), &file.path)));
        let lines = file.first_line..file.end_line;
        self.run_code(Code {
            text: file.text.clone(),
            language,
            lines,
            holes: Vec::new(),
            is_in_program: language.is_program(),
        });
        if outer.shape != Shape::Nothing {
            self.state.set(SOURCE, outer);
        }
    }

    /// `source`, or Make's `include`. Says whether the file could be read.
    pub(in crate::flow) fn include(&mut self, name: &Value) -> bool {
        let (language, mark) = (self.language(), self.pending.len());
        if let Some(written) = self.state.disk.written(&self.resolve(name)).filter(|text| !text.is_opaque()).cloned() {
            self.evaluate_code(language, &written, true);
        } else if let Some(file) = self.open_at(name) {
            self.call_into(&file, |machine| machine.read(&file, language));
        } else {
            return false;
        }
        self.catch(mark, Leave::Return).into_iter().for_each(|pending| self.join(pending.ending.state));
        true
    }

    pub(super) fn include_all(&mut self, names: &Expr) {
        for name in self.items(std::slice::from_ref(names)) {
            self.matching(&name).iter().for_each(|file| _ = self.include(file));
        }
    }

    /// Runs code that is given as a value, in this process. `has_rows` if its rows are lines of its file.
    pub fn evaluate_code(&mut self, language: Language, code: &Value, has_rows: bool) {
        let line = if code.line == 0 { self.line } else { code.line };
        let whole = if let Shape::Presumed(inner) = &code.shape { inner } else { code };
        let is_syntax = |piece: &Value| matches!(piece.shape, Shape::OneOf(_)) && !is_plain(piece);
        let must_expand = whole.pieces().len() == 1 || whole.pieces().iter().any(is_syntax);
        let texts = whole.expanded(MAX_TEXTS).filter(|_| must_expand).unwrap_or_else(|| vec![whole.clone()]);
        let end = if has_rows { self.files.holding(line).end_line } else { line + 1 };
        let is_in_program = language.is_program() || self.is_in_program();
        self.either(texts.len(), |machine, index| {
            let (mut text, mut holes) = (String::new(), Vec::new());
            render(&texts[index], &mut text, &mut holes);
            machine.run_code(Code { text: text.into(), language, lines: line..end, holes, is_in_program });
            Value::default()
        });
    }

    /// The same for the whole of a process, whose functions are then run if nothing has called them.
    pub fn execute_code(&mut self, language: Language, code: &Value, has_rows: bool) {
        let (defined, mark) = (self.functions.count(), self.pending.len());
        self.evaluate_code(language, code, has_rows);
        if language.is_program() {
            self.run_uncalled(defined, mark);
        }
    }

    fn run_code(&mut self, code: Code) {
        let Some(program) = self.lowered(&code) else { return };
        let outer = std::mem::replace(&mut self.context.code, Arc::new(code));
        self.block(&program.steps);
        self.context.code = outer;
    }

    fn lowered(&mut self, code: &Code) -> Option<Arc<Program>> {
        let key = (code.language, code.text.clone());
        self.line = code.lines.start;
        self.spend(code.text.len() / 64);
        let program = self.programs.get(&key).cloned().or_else(|| {
            let program = self.cache.lower(code.language, &code.text, self.budget.left(), self.trail.len() > 1);
            // A program from the cache costs the same, so that a limit does not depend on the order of walks.
            self.spend(program.as_ref().map_or(0, |program| program.work));
            program.inspect(|program| _ = self.programs.insert(key, program.clone()))
        });
        let Some(program) = program else {
            self.fail(code.lines.start, TOO_MUCH);
            return None;
        };
        // The parser recovers from an error, so only one that may hide something is a fault.
        let matters = |bytes: &std::ops::Range<usize>| {
            code.text.get(bytes.clone()).is_some_and(|text| self.watcher.matters(text))
        };
        if let Some((row, _)) = program.errors.iter().find(|(_, bytes)| bytes.as_ref().is_none_or(matters)) {
            self.fail(code.line(*row), "it does not parse");
        }
        Some(program)
    }
}

/// Whether a value means the same as a hole in code as it would written out there.
fn is_plain(value: &Value) -> bool {
    match value.as_text() {
        Some(text) => {
            text.contains('\n') || !text.contains(['\'', '"', '$', '`', '\\', ';', '&', '|', '<', '>', '=', '#'])
        }
        None => value.parts().all(is_plain),
    }
}

fn render(value: &Value, text: &mut String, holes: &mut Vec<Value>) {
    for piece in value.pieces() {
        match &piece.shape {
            _ if let Some(known) = piece.as_text() => *text += &known,
            Shape::Presumed(inner) if !is_plain(inner) => render(inner, text, holes),
            _ => {
                *text += &hole_character(holes.len().min(MAX_HOLES - 1));
                if holes.len() < MAX_HOLES {
                    holes.push(if holes.len() + 1 < MAX_HOLES { piece.clone() } else { Value::unknown(piece.line) });
                }
            }
        }
    }
}
