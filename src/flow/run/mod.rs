//! Carries out steps.

mod control;
mod expression;
mod fields;
mod function;
mod operator;
mod process;
mod streams;
mod summary;
mod tasks;

pub(super) use control::any_item;
pub(super) use expression::{item_at, with_default};
pub(super) use operator::regex_matches;
pub(super) use process::{ERROR_TRAP, EXIT_TRAP};

use super::budget::Budget;
use super::language::Language;
use super::machine::{Machine, Use};
use super::step::{Action, Expr, Leave, Mark, STATUS, Step, THROWN, Target};
use super::value::{Map, Shape, Value};

impl Machine<'_> {
    pub(super) fn block(&mut self, steps: &[Step]) {
        for step in steps {
            let is_spent = self.state.unreached.is_some()
                && (self.skips_dead_code || !self.walked_dead.insert(std::ptr::from_ref(step).addr()));
            if is_spent || !self.charge(Budget::enter) {
                return;
            }
            self.line = self.context.code.line(step.row);
            self.step(&step.action);
            self.budget.leave();
        }
    }

    fn step(&mut self, action: &Action) {
        match action {
            Action::Set(target, value) => self.set(target, value),
            Action::Mark(name, mark) => self.mark(name, *mark),
            Action::Evaluate(value) => _ = self.evaluate(value),
            Action::Test(test) => self.test(test),
            Action::Run { words, variables, offset } => self.run(words, variables, *offset),
            Action::Include(names) => self.include_all(names),
            Action::Redirect(redirects, body) => self.redirect(redirects, body),
            Action::Pipe(stages) => self.pipe(stages),
            Action::Subshell(body) => {
                self.subshell(|machine| machine.block(body));
                self.check_status();
            }
            Action::Branch(arms, otherwise) => self.branch(arms, otherwise),
            Action::Each(target, items, body) => self.each(target, items, body),
            Action::While(test, body) => self.repeat(test, body),
            Action::Try { body, catch, finally } => self.attempt(body, catch.as_deref(), finally),
            Action::Leave(kind, value) => {
                let value = self.evaluate(value);
                self.leave(*kind, value);
            }
            Action::Task(task) => self.define_task(task),
            Action::Unknown(body) => self.maybe(|machine| machine.block(body)),
        }
    }

    fn set(&mut self, target: &Target, value: &Expr) {
        let (line, value) = (self.line, self.evaluate(value));
        // A program's value keeps the line of its literal, and an array's items theirs.
        let keeps_line = self.language().is_program() && value.line > 0;
        self.assign(target, if keeps_line { value } else { value.at(line) });
    }

    pub(super) fn assign(&mut self, target: &Target, value: Value) {
        match target {
            Target::Variable(name) if **name == *STATUS => self.state.status = value,
            Target::Variable(name) => {
                let is_fixed = || self.state.variables.get(name).is_some_and(|variable| variable.is_fixed);
                if !(self.language().has_tasks() && is_fixed()) {
                    self.state.set(name, value);
                }
            }
            Target::ShellFunction(name) => self.state.functions.set(name.clone(), value),
            Target::Element(name, key) => {
                let key = self.evaluate(key);
                let array = self.state.get(name).each(&mut |array| with_entry(array, &key, &value));
                self.state.set(name, array);
            }
            Target::Member(object, key) => {
                let (object, key) = (self.evaluate(object), self.evaluate(key));
                self.set_member(&object, &key, value);
            }
            Target::Pattern(parts) => {
                for (key, target, default) in parts {
                    let key = self.evaluate(key);
                    let part = self.member(&value, &key);
                    let part = self.or_default(part, default.as_ref());
                    self.assign(target, part);
                }
            }
        }
    }

    pub(super) fn set_member(&mut self, object: &Value, key: &Value, value: Value) {
        match (&object.shape, key.known()) {
            (Shape::Environment, Some(name)) => self.state.export(&name, value.at(self.line)),
            (Shape::Environment, None) => self.state.spoil_environment(),
            (Shape::Import(_), _) => self.set_in_library(object, key, value),
            _ => self.update(object, &mut |old| with_entry(old, key, &value)),
        }
    }

    /// Changes what an object holds. If it is one of several that all exist, each may stay as it is.
    pub(super) fn update(&mut self, object: &Value, change: &mut dyn FnMut(&Value) -> Value) {
        let object = object.settled();
        let cell = |choice: &Value| match choice.shape {
            Shape::Object(id) => Some((id, self.state.heap.get(&id)?.clone())),
            _ => None,
        };
        let cells = Vec::from_iter(object.alternatives().iter().filter_map(cell));
        let is_weak = cells.iter().filter(|(_, cell)| !cell.is_conditional).count() > 1;
        for (id, mut cell) in cells {
            let changed = cell.value.each(change);
            self.spend(changed.size() / 32);
            cell.value = if is_weak { cell.value.join(&changed) } else { changed };
            self.state.heap.set(id, cell);
        }
    }

    fn mark(&mut self, name: &super::step::Name, mark: Mark) {
        match mark {
            Mark::Exported(is_exported) => self.state.change(name, |variable| variable.is_exported = Some(is_exported)),
            Mark::Fixed(is_fixed) => self.state.change(name, |variable| variable.is_fixed = is_fixed),
            Mark::Local => self.locals.push(name.clone()),
        }
    }

    fn test(&mut self, test: &Expr) {
        match test {
            Expr::Variable(name) if **name == *STATUS => {}
            _ => {
                let holds = self.evaluate(test);
                self.state.status = status_of(self.is_true(&holds), &holds);
            }
        }
        self.check_status();
    }

    /// `set -e` and `trap … ERR`. A command of which nothing is known is taken to succeed.
    pub(super) fn check_status(&mut self) {
        if self.context.is_in_test || !self.state.status.may_fail() {
            return;
        }
        let (trap, exits) = (self.state.get(ERROR_TRAP), self.state.options.exits_on_failure);
        if !exits && trap.shape == Shape::Nothing {
            return;
        }
        let failed = self.split_by_status();
        let (status, passed) = (failed.status.clone(), std::mem::replace(&mut self.state, failed));
        if trap.shape != Shape::Nothing {
            self.scoped(|machine| {
                machine.context.is_in_test = true;
                machine.evaluate_code(Language::Shell, &trap, true);
            });
            self.state.status = status.clone();
        }
        if exits {
            self.leave(Leave::Exit, status);
            self.state = passed;
        } else {
            self.join(passed);
        }
    }

    /// Ends the process.
    pub fn exit(&mut self, status: Value) {
        self.leave(Leave::Exit, status);
    }

    pub(super) fn throw(&mut self, class: &str) -> Value {
        self.state.set(THROWN, Value::text(class));
        self.leave(Leave::Throw, Value::default());
        Value::unknown(self.line)
    }

    pub(super) fn leave(&mut self, kind: Leave, value: Value) {
        let is_status = kind == Leave::Exit || (kind == Leave::Return && self.language() == Language::Shell);
        if is_status {
            if value != self.state.status && self.state.status.may_fail() {
                self.note(&self.state.status.origin.clone(), Use::Handled);
            }
            self.state.status = value.each(&mut |status| match status.as_number() {
                Some(number) => Value::number(number).tainted(&status.origin),
                None if let Shape::Bool(fails) = status.shape => Value::number(fails.into()).tainted(&status.origin),
                None if status.shape == Shape::Nothing => Value::number(0),
                None if matches!(status.shape, Shape::Text(_) | Shape::Concat(_)) => Value::number(1),
                None => status.clone(),
            });
        }
        if self.state.unreached.is_none() {
            let ending = super::machine::Ending { line: self.line, state: self.state.clone() };
            self.spend(20);
            self.pending.push(super::machine::Pending { kind, value, ending });
            self.state.unreached = Some(self.line);
        }
    }
}

impl Value {
    /// As an exit status: it is a failure on some path, or a watched process has a say in it.
    pub fn may_fail(&self) -> bool {
        let fails = |status: &Self| status.as_number().map_or(status.origin.is_watched(), |number| number != 0);
        self.settled().alternatives().iter().any(fails)
    }
}

/// The exit status of a test on `tested`.
pub(super) fn status_of(holds: Option<bool>, tested: &Value) -> Value {
    holds.map_or_else(|| Value::unknown(0).tainted(&tested.origin.decided()), |holds| Value::number((!holds).into()))
}

fn with_entry(old: &Value, key: &Value, value: &Value) -> Value {
    match (&old.shape, key.known()) {
        (Shape::List(items), _) => {
            let is_plain = |index: &usize| *index <= items.len() && !items.iter().take(index + 1).any(Value::is_spread);
            let Some(index) = key.as_number().and_then(|index| usize::try_from(index).ok()).filter(is_plain) else {
                return Value::list(items.iter().cloned().chain([Value::any_items(value.line).tainted(&value.origin)]));
            };
            Value::list(items[..index].iter().chain([value]).chain(items.iter().skip(index + 1)).cloned())
        }
        (Shape::Map(_) | Shape::Nothing | Shape::Outside(_), key) => {
            let mut map = if let Shape::Map(map) = &old.shape { Map::clone(map) } else { Map::default() };
            match key {
                Some(key) => map.set(&key, value.clone()),
                None => map.is_open = true,
            }
            Value::map(map).tainted(&value.origin)
        }
        _ => old.clone().tainted(&value.origin),
    }
}
