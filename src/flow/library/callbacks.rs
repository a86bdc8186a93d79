//! Library calls that take a function and are sure to call it: promises, a process's events, threads and the like.

use crate::flow::library_call::LibraryCall;
use crate::flow::lower::{BIND, DECORATED};
use crate::flow::machine::Machine;
use crate::flow::step::{ARGUMENTS, Op};
use crate::flow::value::{Closure, Map, Shape, Value};

/// The two functions that a promise's executor is given. Each is followed by a dot and the promise's variable.
const RESOLVE: &str = "<resolve>";
const REJECT: &str = "<reject>";
/// The member of a partial function that lists the function and its first arguments. Its keywords are the others.
const PARTIAL: &str = "<partial>";
const SUBCOMMAND: &str = "<subcommand>";

impl Machine<'_> {
    pub(super) fn with_callback(&mut self, call: &LibraryCall) -> Option<Value> {
        let (first, rest) =
            call.arguments.split_first().map_or((Value::default(), &[][..]), |(first, rest)| (first.clone(), rest));
        let is_callable = matches!(first.shape, Shape::Function(_) | Shape::Import(_));
        Some(match (call.owner(), call.function(), &first.shape) {
            ("", "Promise", Shape::Function(executor)) => self.promise(executor),
            (RESOLVE, variable, _) => {
                self.state.set(variable, first);
                Value::default()
            }
            (REJECT, ..) => self.throw("Error"),
            ("functools", "partial", _) if is_callable => self.partial(call.arguments, call.keywords),
            (_, "to_thread" | "submit", _) if is_callable => {
                self.call_value(&first, LibraryCall { receiver: None, arguments: rest, ..*call })
            }
            (_, BIND, Shape::Function(method)) => {
                Shape::Function(Closure { receiver: rest.first().cloned(), ..Closure::clone(method) }.into()).into()
            }
            (_, DECORATED, _) => {
                call.arguments.iter().for_each(|decorator| self.enter_decorator(decorator));
                Value::default()
            }
            // argparse runs a subcommand's function only if the command line names it.
            (_, "add_parser", Shape::Text(_)) => {
                let parser = Map { entries: vec![(SUBCOMMAND.into(), first)], is_open: true, ..Map::default() };
                self.allocate(Value::map(parser), self.offset)
            }
            (_, "set_defaults", _) if let Shape::Map(parser) = self.state.load(call.receiver?).shape => {
                let is_named =
                    self.apply(Op::Contains, vec![self.state.get(ARGUMENTS), parser.get(SUBCOMMAND)?.clone()]);
                let functions = call.keywords.entries.iter().map(|(_, function)| function);
                self.when(&is_named, |machine| {
                    functions.for_each(|function| _ = machine.call_back(function, &Value::unknown(0)))
                });
                Value::default()
            }
            _ => return None,
        })
    }

    /// A decorator is not applied. One of the file's own may still prepare the process for what it wraps.
    fn enter_decorator(&mut self, decorator: &Value) {
        let Shape::Function(closure) = &decorator.shape else { return };
        let index = self.functions.index_of(closure);
        let effects = self.effects(index);
        if effects.matters || effects.callees.iter().any(|callee| &**callee == "chdir") {
            self.state.spoil_process(self.line);
        }
    }

    /// What it is resolved with. A path on which it never is does not go on.
    fn promise(&mut self, executor: &Closure) -> Value {
        let variable = format!("<promise {}>", self.offset);
        self.state.set(&variable, Value::default());
        let settlers = [RESOLVE, REJECT].map(|name| Value::from(Shape::Import(format!("{name}.{variable}").into())));
        self.invoke(executor, Some((&settlers, &Map::default())));
        let resolved = self.state.get(&variable);
        let given = resolved.alternatives().iter().filter(|value| value.shape != Shape::Nothing);
        Value::join_all(given.cloned()).unwrap_or(Value::unknown(self.line)).tainted(&resolved.origin)
    }

    /// `function_and_arguments` starts with the function.
    pub(super) fn partial(&mut self, function_and_arguments: &[Value], keywords: &Map) -> Value {
        let mut members = keywords.clone();
        members.set(PARTIAL, Value::list(function_and_arguments.iter().cloned()));
        self.allocate(Value::map(members), self.offset)
    }

    /// `None` if the object is no partial function.
    pub(in crate::flow) fn call_partial(&mut self, object: &Value, call: LibraryCall) -> Option<Value> {
        let Shape::Map(members) = self.state.load(object).shape else { return None };
        let given = [&members.get(PARTIAL)?.items(), call.arguments].concat();
        let (function, arguments) =
            given.split_first().filter(|(first, _)| !matches!(first.shape, Shape::Object(_)))?;
        let mut keywords = Map::clone(&members);
        keywords.entries.retain(|(name, _)| **name != *PARTIAL);
        self.merge_into(&mut keywords, &Value::map(call.keywords.clone()));
        Some(self.call_value(function, LibraryCall { arguments, keywords: &keywords, ..call }))
    }

    /// `child.on("close", handler)` and `child.stdout.on("data", handler)`. The process has ended by now.
    pub(super) fn listen(&mut self, call: &LibraryCall, emitter: &Value) -> Option<Value> {
        let [event, Value { shape: Shape::Function(handler), .. }] = call.arguments else { return None };
        let held = self.state.load(emitter);
        let argument = match (&*event.known()?, &held.shape) {
            _ if !held.origin.is_watched() => return None,
            ("close" | "exit", Shape::Map(process)) => process.get("status")?.clone(),
            ("data" | "end", _) => held.clone(),
            ("error", _) if self.assumes_success => return Some(emitter.clone()),
            _ => return None,
        };
        self.call_function(handler, (&[argument], &Map::default()));
        Some(emitter.clone())
    }

    /// Calls the function that `exec` and `execFile` end with, as `(error, stdout)`.
    pub(super) fn report_to(&mut self, callback: &Value, process: &Value) {
        let (Shape::Function(closure), Shape::Map(process)) = (&callback.shape, self.state.load(process).shape) else {
            self.call_back(callback, &self.derive([process]));
            return;
        };
        let [status, stdout] = ["status", "stdout"].map(|name| process.get(name).cloned().unwrap_or_default());
        let error = match status.as_number() {
            Some(0) => Value::default(),
            Some(_) => Value::text("failed"),
            None => self.derive([&status]),
        };
        self.call_function(closure, (&[error, stdout, Value::unknown(self.line)], &Map::default()));
    }
}
