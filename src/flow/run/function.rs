//! Calls: into a function of the script, a class, a method or a library.

use crate::flow::definitions::Record;
use crate::flow::language::Language;
use crate::flow::library_call::LibraryCall;
use crate::flow::lower::{CLASS, CONSTRUCTOR};
use crate::flow::machine::Machine;
use crate::flow::origin::Origin;
use crate::flow::state::State;
use crate::flow::step::{ARGUMENTS, CallSite, Leave, Takes};
use crate::flow::value::{Closure, Map, Shape, Value};

type Arguments<'a> = (&'a [Value], &'a Map);

impl Machine<'_> {
    pub(super) fn define(&mut self, closure: Closure) -> Value {
        self.functions.index_of(&closure);
        Value::from(Shape::Function(closure.into())).at(self.line)
    }

    /// Remembers which class each method belongs to, for when nothing in the file calls it.
    pub(in crate::flow) fn define_class(&mut self, class: &Value) {
        for method in self.state.load(class).parts() {
            if let Shape::Function(closure) = &method.shape {
                let index = self.functions.index_of(closure);
                self.functions.records[index].class.get_or_insert_with(|| class.clone());
            }
        }
    }

    pub(super) fn call(&mut self, call: &CallSite) -> Value {
        let target = self.evaluate(&call.callee);
        let (arguments, keywords) = (self.items(&call.arguments), self.entries(&call.keywords));
        let targets = target.settled();
        // In `options.run ?? run`, what a caller may put in a function's place is taken to do the same.
        let has_function =
            targets.alternatives().iter().any(|target| matches!(target.shape, Shape::Function(_) | Shape::Import(_)));
        let is_callable = |target: &&Value| match target.shape {
            Shape::Unknown { .. } => !has_function,
            _ => target.shape != Shape::Nothing,
        };
        let targets = Vec::from_iter(targets.alternatives().iter().filter(is_callable));
        self.scoped(|machine| {
            let call_one = |machine: &mut Self, target: &Value| {
                (machine.line, machine.offset) = (machine.context.code.line(call.row), call.offset);
                let mut library = LibraryCall {
                    name: "",
                    receiver: None,
                    arguments: &arguments,
                    keywords: &keywords,
                    is_discarded: call.is_discarded,
                };
                let Some(method) = &call.method else { return machine.call_value(target, library) };
                let is_own = |map: &Map| map.get(method).is_some_and(|entry| entry.as_text().is_none());
                if matches!(target.shape, Shape::Import(_))
                    || matches!(&machine.state.load(target).shape, Shape::Map(map) if is_own(map))
                {
                    let callee = machine.member(target, &Value::text(method.clone())).settled();
                    library.name = method;
                    return machine.either(callee.alternatives().len(), |machine, index| {
                        machine.call_value(&callee.alternatives()[index], library)
                    });
                }
                machine.call_method(&LibraryCall { name: method, receiver: Some(target), ..library })
            };
            match targets[..] {
                [] => call_one(machine, &Value::unknown(0).tainted(&target.origin)),
                [only] => call_one(machine, only),
                _ => machine
                    .either(targets.len(), |machine, index| {
                        machine.state.control = machine.state.control.union(&target.origin.decided());
                        call_one(machine, targets[index])
                    })
                    .tainted(&target.origin.decided()),
            }
        })
    }

    pub(in crate::flow) fn call_value(&mut self, callee: &Value, call: LibraryCall) -> Value {
        match &callee.shape {
            Shape::Function(closure) => {
                let (sightings, blind_spots) = (self.sightings, self.blind_spots);
                let result = self.call_function(closure, (call.arguments, call.keywords));
                // A helper that is too involved to follow still runs the command that it is given.
                let call = LibraryCall { name: &closure.function.name, ..call };
                let is_lost = self.sightings == sightings
                    && self.blind_spots > blind_spots
                    && self.state.unreached.is_none()
                    && !self.watcher.is_command(&self.state.load(&result).items());
                let result = if is_lost { self.start_given_command(&call).unwrap_or(result) } else { result };
                // What it finds and cannot be known may be told by its name, as a variable's value is.
                let named = self.watcher.label(call.name, Origin::default());
                let with_name =
                    &mut |value: &Value| if value.is_opaque() { value.clone().tainted(&named) } else { value.clone() };
                if named.is_empty() { result } else { result.each(with_name) }
            }
            Shape::Import(name) => self.call_library(&LibraryCall { name, ..call }),
            Shape::Object(_) if let Some(result) = self.call_partial(callee, call) => result,
            Shape::Object(_) => self.construct(callee, Some((call.arguments, call.keywords))),
            _ => self.call_unknown(&LibraryCall { receiver: Some(callee), ..call }),
        }
    }

    fn construct(&mut self, class: &Value, given: Option<Arguments>) -> Value {
        let Shape::Map(members) = self.state.load(class).shape else { return self.derive([class]) };
        let mut members = Map { is_open: true, ..Map::clone(&members) };
        if members.get(CONSTRUCTOR).is_none() {
            // A data class takes its fields in order or by name. Where it is made elsewhere, any may be set.
            let fields = members
                .entries
                .iter_mut()
                .filter(|(key, value)| **key != *CLASS && !matches!(value.shape, Shape::Function(_)));
            for (index, (key, value)) in fields.enumerate() {
                *value = match given {
                    Some((arguments, keywords)) => arguments.get(index).or(keywords.get(key)).unwrap_or(value).clone(),
                    None => value.clone().presumed(),
                };
            }
        }
        let constructor = members.get(CONSTRUCTOR).or(members.get("__post_init__")).cloned().unwrap_or_default();
        let instance = self.allocate(Value::map(members), self.offset);
        if let Shape::Function(closure) = &constructor.shape {
            self.invoke(&Closure { receiver: Some(instance.clone()), ..Closure::clone(closure) }, given);
        }
        instance
    }

    pub(in crate::flow) fn call_function(&mut self, closure: &Closure, given: Arguments) -> Value {
        let index = self.functions.index_of(closure);
        self.summarised(index, closure, given).unwrap_or_else(|| self.invoke(closure, Some(given)))
    }

    /// Runs a function's body, with the arguments of a call or else with any.
    pub(in crate::flow) fn invoke(&mut self, closure: &Closure, given: Option<Arguments>) -> Value {
        let index = self.functions.index_of(closure);
        let record = &mut self.functions.records[index];
        if std::mem::replace(&mut record.is_running, true) {
            return self.recurse(index, closure, given.map_or(&[], |(arguments, _)| arguments));
        }
        record.calls += 1;
        let (before, sightings, work) =
            (self.state.clone(), (self.sightings, self.functions.sighted_calls), self.budget.work());
        let (mark, locals) = (self.pending.len(), self.locals.len());
        let is_elsewhere = given.is_some()
            && self.files.holding(self.line).first_line != self.files.holding(closure.code.lines.start).first_line;
        self.trail.extend(is_elsewhere.then_some(self.line));
        let result = self.rejoining(|machine| {
            machine.scoped(|machine| {
                machine.push_frame();
                machine.context.code = closure.code.clone();
                machine.bind(closure, given);
                machine.block(&closure.function.body);
            });
            let returns = machine.catch(mark, Leave::Return);
            let falls_through = machine.state.unreached.is_none().then(Value::default);
            let is_decided = returns.len() + usize::from(falls_through.is_some()) > 1;
            let is_focused = returns.iter().any(|pending| pending.ending.state.is_focused);
            let mut results = Vec::from_iter(falls_through.filter(|_| machine.state.is_focused || !is_focused));
            for pending in returns {
                results.extend((pending.ending.state.is_focused || !is_focused).then_some(pending.value));
                machine.join(pending.ending.state);
            }
            let result = Value::join_all(results).unwrap_or(Value::unknown(machine.line));
            if is_decided { result.tainted(&machine.state.control) } else { result }
        });
        self.trail.truncate(self.trail.len() - usize::from(is_elsewhere));
        self.locals.split_off(locals).iter().for_each(|name| self.state.restore(name, &before));
        let record = &mut self.functions.records[index];
        record.is_running = false;
        record.has_returned |= self.state.unreached.is_none();
        record.work += self.budget.work() - work;
        record.is_sighted |= (self.sightings, self.functions.sighted_calls) != sightings;
        self.functions.sighted_calls += usize::from(record.is_sighted);
        result
    }

    fn bind(&mut self, closure: &Closure, given: Option<Arguments>) {
        let (function, line) = (&closure.function, self.line);
        if closure.code.language == Language::Shell {
            self.locals.push(ARGUMENTS.into());
            let arguments = given.map_or_else(|| vec![Value::any_items(0)], |(arguments, _)| arguments.to_vec());
            return self.state.set(ARGUMENTS, Value::list(arguments));
        }
        if let Some(name) = &function.receiver {
            self.state.set(name, closure.receiver.clone().unwrap_or(Value::unknown(line)));
        }
        let mut place = 0;
        for parameter in &function.parameters {
            let value = match (parameter.takes, given) {
                (Takes::One, Some((arguments, keywords))) => {
                    let named = keywords.get(&parameter.keyword).cloned();
                    place += usize::from(named.is_none());
                    let value = named.unwrap_or_else(|| super::item_at(arguments, place as i64 - 1));
                    let value =
                        if value.shape == Shape::Nothing && keywords.is_open { Value::unknown(line) } else { value };
                    self.or_default(value, parameter.default.as_ref())
                }
                (Takes::Rest, Some((arguments, _))) => {
                    let rest =
                        Value::list(arguments.iter().skip(std::mem::replace(&mut place, arguments.len())).cloned());
                    if closure.code.language.is_program() { self.allocate(rest, function.bytes.start) } else { rest }
                }
                (Takes::Keywords, Some((_, keywords))) => {
                    let mut rest = keywords.clone();
                    rest.entries.retain(|(key, _)| function.parameters.iter().all(|named| named.keyword != *key));
                    self.allocate(Value::map(rest), function.bytes.end)
                }
                (_, None) => self.or_default(Value::unknown(line), parameter.default.as_ref()),
            };
            self.assign(&parameter.target, value);
        }
    }

    /// A function that is handed to something unknown may be called by it.
    pub(in crate::flow) fn call_back(&mut self, callback: &Value, argument: &Value) -> Option<Value> {
        let Shape::Function(closure) = &callback.shape else { return None };
        let (arguments, mut result) = (vec![argument.clone(); closure.function.parameters.len()], Value::default());
        self.maybe(|machine| result = machine.call_function(closure, (&arguments, &Map::default())));
        Some(result)
    }

    /// What a file never calls itself, something else may call with any arguments. Callers go before their helpers.
    pub(super) fn run_uncalled(&mut self, first: usize, mark: usize) {
        let last = self.functions.count();
        let uncalled = (first..last).filter(|index| self.functions.records[*index].calls == 0).collect::<Vec<_>>();
        let mut uncalled = Vec::from_iter(uncalled.into_iter().filter(|index| self.may_start_anything(*index)));
        if uncalled.is_empty() {
            return;
        }
        let named = Vec::from_iter(uncalled.iter().map(|index| self.effects(*index)));
        let named = foldhash::HashSet::from_iter(named.iter().flat_map(|effects| &effects.callees));
        uncalled.sort_by_key(|index| named.contains(&self.functions.records[*index].closure.function.name));
        let finished = self.state.clone();
        let mut module = State {
            unreached: None,
            ..self.pending[mark..]
                .last()
                .filter(|_| finished.unreached.is_some())
                .map_or(&finished, |last| &last.ending.state)
                .clone()
        };
        (module.control, module.is_focused, module.status) = (Default::default(), false, Value::number(0));
        for index in uncalled {
            let Record { calls: 0, closure, class, .. } = &self.functions.records[index] else { continue };
            let (mut closure, class) = (closure.clone(), class.clone());
            (self.state, self.line, self.offset) =
                (module.clone(), closure.code.lines.start, closure.function.bytes.start);
            let (defined, mark) = (self.functions.count(), self.pending.len());
            self.scoped(|machine| {
                machine.context.code = closure.code.clone();
                closure.receiver = class.map(|class| machine.construct(&class, None));
                machine.invoke(&closure, None);
                machine.run_uncalled(defined, mark);
            });
            let status =
                if closure.code.language == Language::Shell { self.state.status.clone() } else { Value::number(0) };
            self.exit(status);
        }
        self.state = finished;
    }
}
