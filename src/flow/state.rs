//! All that a script can change, at one point of one path.

use std::sync::Arc;

use super::disk::{Disk, absolute};
use super::origin::Origin;
use super::step::{Name, split_scope};
use super::table::{Table, Tally};
use super::value::{Shape, Value};
use crate::source::syntax::argument::ShellOptions;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub value: Value,
    /// `None` if it is exported on some paths only.
    pub is_exported: Option<bool>,
    /// It was given on Make's command line, which beats the file.
    pub is_fixed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub value: Value,
    /// It was made on some paths only.
    pub is_conditional: bool,
}

/// `set -e`, `set -o pipefail` and `set -a`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub exits_on_failure: bool,
    pub pipes_fail: bool,
    pub exports_all: bool,
}

impl Options {
    pub(super) fn switch(&mut self, given: &ShellOptions) {
        self.exits_on_failure = given.errexit.unwrap_or(self.exits_on_failure);
        self.pipes_fail = given.pipefail.unwrap_or(self.pipes_fail);
        self.exports_all = given.allexport.unwrap_or(self.exports_all);
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub(super) variables: Table<Name, Variable>,
    /// A shell's functions, whose names are apart from its variables'.
    pub(super) functions: Table<Name, Value>,
    pub(super) heap: Table<u64, Cell>,
    pub options: Options,
    /// Absolute.
    pub cwd: Value,
    pub disk: Disk,
    /// `$?`
    pub status: Value,
    pub stdin: Option<Value>,
    /// What has been written so far, where anything will read it.
    pub stdout: Value,
    pub stderr: Value,
    /// Nothing comes from outside, as after `env -i`.
    pub is_cleared: bool,
    /// Something that cannot be read has set variables.
    pub has_unknown_variables: bool,
    pub has_unknown_exports: bool,
    /// The undecided tests that led here.
    pub control: Origin,
    /// No run gets here, because of this line.
    pub unreached: Option<u32>,
    /// This path passed the point that is being studied, and wins a join with one that did not.
    pub is_focused: bool,
}

impl State {
    /// In a folder of a checkout of the repository.
    pub fn in_dir(dir: &str) -> Self {
        Self {
            cwd: Value::text(absolute(dir)),
            disk: Disk::with_repository(),
            status: Value::number(0),
            ..Self::default()
        }
    }

    pub fn get(&self, name: &str) -> Value {
        self.variables.get(name).map_or_else(|| self.never_set(name), |variable| variable.value.clone())
    }

    /// By convention only a name in capitals comes from the environment.
    fn never_set(&self, name: &str) -> Value {
        let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_outside = self.has_unknown_variables || (!self.is_cleared && !name.contains(char::is_lowercase));
        if is_plain && is_outside { Shape::Outside(name.into()).into() } else { Value::default() }
    }

    pub(super) fn change(&mut self, name: &str, change: impl FnOnce(&mut Variable)) {
        let old = self.variables.entry(name);
        let new = || (name.into(), Variable { is_exported: Some(false), ..Variable::default() });
        let (name, mut variable) = old.cloned().unwrap_or_else(new);
        change(&mut variable);
        // What is not written stays shared with other paths, and a join passes over it.
        if old.is_none_or(|(_, old)| old.value.line != variable.value.line || *old != variable) {
            self.variables.set(name, variable);
        }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        let exports = self.options.exports_all && name.starts_with(char::is_alphabetic);
        self.change(name, |variable| {
            variable.value = value;
            variable.is_exported = if exports { Some(true) } else { variable.is_exported };
        });
    }

    pub fn export(&mut self, name: &str, value: Value) {
        self.change(name, |variable| (variable.value, variable.is_exported) = (value, Some(true)));
    }

    pub fn unset(&mut self, name: &str) {
        self.change(name, |variable| (variable.value, variable.is_exported) = (Value::default(), Some(false)));
    }

    /// Gives a variable back what it was in `earlier`.
    pub(super) fn restore(&mut self, name: &Name, earlier: &Self) {
        match earlier.variables.get(name) {
            Some(variable) => self.variables.set(name.clone(), variable.clone()),
            None => self.variables.remove(name),
        }
    }

    /// What a child process finds in its environment.
    pub fn exported(&self) -> impl Iterator<Item = (&Name, Value)> {
        self.variables.iter().filter(|(_, variable)| variable.value.shape != Shape::Nothing).filter_map(
            |(name, variable)| match variable.is_exported {
                Some(true) => Some((name, variable.value.clone())),
                Some(false) => None,
                None => Some((name, variable.value.join(&Value::default()))),
            },
        )
    }

    /// Standard output and standard error, which start again empty.
    pub(super) fn take_streams(&mut self) -> [Value; 2] {
        [&mut self.stdout, &mut self.stderr].map(std::mem::take)
    }

    pub fn is_exported(&self, name: &str) -> bool {
        self.variables.get(name).is_some_and(|variable| variable.is_exported != Some(false))
    }

    pub fn clear_environment(&mut self) {
        (self.variables, self.is_cleared) = (Table::default(), true);
        (self.has_unknown_variables, self.has_unknown_exports) = (false, false);
    }

    /// Something that cannot be read may have set or changed any exported variable.
    pub fn spoil_environment(&mut self) {
        (self.has_unknown_variables, self.has_unknown_exports) = (true, true);
        for name in Vec::from_iter(self.exported().map(|(name, _)| name.clone())) {
            self.change(&name, |variable| variable.is_exported = None);
        }
    }

    /// Something that is not followed may have changed the folder too.
    pub(super) fn spoil_process(&mut self, line: u32) {
        self.spoil_environment();
        self.cwd = self.cwd.join(&Value::unknown(line));
    }

    /// Drops all that a new process does not inherit, and gives the work that it took.
    pub(super) fn enter_child(&mut self) -> usize {
        let all = std::mem::take(&mut self.variables);
        for (name, variable) in all.iter().filter(|(_, variable)| variable.is_exported != Some(false)) {
            self.variables.set(name.clone(), variable.clone());
        }
        (self.options, self.functions, self.heap) = Default::default();
        self.has_unknown_variables = self.has_unknown_exports;
        4 * all.iter().count()
    }

    /// The state after either of two paths.
    pub fn join(&mut self, other: Self) -> Tally {
        self.merge(other, &Value::join)
    }

    pub(super) fn merge(&mut self, other: Self, join: &dyn Fn(&Value, &Value) -> Value) -> Tally {
        let mut tally = Tally::default();
        let rank = |state: &Self| (state.unreached.is_none(), state.is_focused);
        if rank(&other) > rank(self) {
            (*self, tally.has_changed) = (other, true);
            return tally;
        } else if rank(&other) < rank(self) || self.unreached.is_some() {
            return tally;
        }
        // What differs was decided by the tests that led to each side.
        let cause = self.control.union(&other.control);
        let size = std::cell::Cell::new(0);
        let join = |own: &Value, others: &Value| {
            size.set(size.get() + own.size() + others.size());
            if own == others { own.clone() } else { join(own, others).tainted(&cause) }
        };
        self.variables.merge(&other.variables, &mut tally, |name, own, others| {
            // A variable of Python or JavaScript cannot be read before it is set.
            if let Some(only) = own.xor(others).filter(|_| split_scope(name).is_some()) {
                return only.clone();
            }
            let missing = || Variable { value: other.never_set(name), is_exported: Some(false), is_fixed: false };
            let [own, others] = [own, others].map(|variable| variable.cloned().unwrap_or_else(missing));
            let is_exported = own.is_exported.filter(|_| own.is_exported == others.is_exported);
            let value = join(&own.value, &others.value);
            Variable { value, is_exported, is_fixed: own.is_fixed }
        });
        self.functions.merge(&other.functions, &mut tally, |_, own, others| {
            Value::join_all(own.into_iter().chain(others).cloned()).unwrap_or_default()
        });
        self.heap.merge(&other.heap, &mut tally, |_, own, others| match own.zip(others) {
            Some((own, others)) => Cell { value: join(&own.value, &others.value), ..own.clone() },
            None => {
                Cell { value: own.or(others).map(|cell| cell.value.clone()).unwrap_or_default(), is_conditional: true }
            }
        });
        self.disk.merge(&other.disk, &mut tally, &join);
        let cwd = join(&self.cwd, &other.cwd);
        tally.has_changed |= cwd != self.cwd;
        (self.cwd, self.status) = (cwd, self.status.join(&other.status));
        if self.status.shape != other.status.shape || matches!(self.status.shape, Shape::OneOf(_)) {
            self.status = self.status.clone().tainted(&cause);
        }
        (self.stdout, self.stderr) = (join(&self.stdout, &other.stdout), join(&self.stderr, &other.stderr));
        self.options.exits_on_failure &= other.options.exits_on_failure;
        self.options.pipes_fail &= other.options.pipes_fail;
        if self.options.exports_all != other.options.exports_all {
            (self.options.exports_all, self.has_unknown_exports) = (false, true);
        }
        self.has_unknown_variables |= other.has_unknown_variables;
        self.has_unknown_exports |= other.has_unknown_exports;
        tally.work += size.get() / 64;
        self.control = cause;
        tally
    }

    /// The list or map that an object holds. Any other value is itself.
    pub fn load(&self, value: &Value) -> Value {
        if !value
            .alternatives()
            .iter()
            .any(|choice| matches!(choice.shape, Shape::Object(_) | Shape::Environment | Shape::Presumed(_)))
        {
            return value.clone();
        }
        value.each(&mut |choice| match &choice.shape {
            Shape::Object(id) => self.heap.get(id).map_or(Value::unknown(choice.line), |cell| cell.value.clone()),
            Shape::Environment => {
                let mut entries = Vec::from_iter(self.exported().map(|(name, value)| (Arc::clone(name), value)));
                entries.sort_by(|(a, _), (b, _)| a.cmp(b));
                Value::map(super::value::Map { entries, is_open: self.has_unknown_exports, inherits: !self.is_cleared })
            }
            _ => choice.clone(),
        })
    }
}
