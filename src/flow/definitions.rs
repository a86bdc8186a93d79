//! The functions and the tasks that a walk has come by.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::step::{Name, Task};
use super::value::{Closure, Code, Value};

/// What a function may do, with all that it calls.
#[derive(Clone, Default)]
pub struct Effects {
    pub variables: HashSet<Name>,
    /// Those that it exports, or stops exporting.
    pub exports: HashSet<Name>,
    pub callees: HashSet<Name>,
    /// Its text, or a callee's, shows a sign of a watched process.
    pub matters: bool,
    /// It uses a library that starts processes.
    pub starts_processes: bool,
    /// It changes what a summary cannot stand for: the folder, the environment or a shared object.
    pub is_opaque: bool,
    /// The members of `self` that it sets or changes.
    pub members: HashSet<Name>,
}

/// What a walk has learnt of one function.
pub struct Record {
    pub closure: Closure,
    pub calls: usize,
    /// Of all its calls together.
    pub work: usize,
    pub is_running: bool,
    pub has_returned: bool,
    /// The watcher recognised something in a call of it.
    pub is_sighted: bool,
    /// The class that it is a method of.
    pub class: Option<Value>,
    pub effects: Option<Arc<Effects>>,
}

/// The functions that have been defined, in order.
#[derive(Default)]
pub struct Functions {
    pub records: Vec<Record>,
    /// The calls so far of functions in which the watcher has ever recognised something.
    pub sighted_calls: usize,
    by_address: HashMap<usize, usize>,
    pub by_name: HashMap<Name, Vec<usize>>,
}

impl Functions {
    pub fn count(&self) -> usize {
        self.records.len()
    }

    pub fn index_of(&mut self, closure: &Closure) -> usize {
        *self.by_address.entry(Arc::as_ptr(&closure.function).addr()).or_insert_with(|| {
            self.by_name.entry(closure.function.name.clone()).or_default().push(self.records.len());
            let closure = closure.clone();
            self.records.push(Record {
                closure,
                calls: 0,
                work: 0,
                is_running: false,
                has_returned: false,
                is_sighted: false,
                class: None,
                effects: None,
            });
            self.records.len() - 1
        })
    }
}

/// A task, as it was when its file was read.
pub struct Defined {
    pub names: Vec<String>,
    pub needs: Vec<String>,
    pub task: Arc<Task>,
    pub code: Arc<Code>,
    /// The `include` lines that lead to it.
    pub trail: Vec<u32>,
}

#[derive(Default)]
pub struct Tasks {
    /// Those of the files being read.
    pub defined: Vec<Defined>,
    pub trail_before: usize,
    /// Every task that the walk has run.
    pub entered: HashSet<usize>,
}
