//! A large script calls its helpers thousands of times. One that starts no watched process is run a few
//! times, and after that stands for a summary: all that it may set becomes unknown.

use std::sync::Arc;

use foldhash::HashSet;

use crate::flow::definitions::Effects;
use crate::flow::language::Language;
use crate::flow::library::{MUTATORS, starts_processes};
use crate::flow::machine::Machine;
use crate::flow::step::{Action, Expr, Mark, Name, Op, Redirect, STATUS, Step, Target, split_scope};
use crate::flow::value::{Closure, Map, Shape, Value};

const CALLS_BEFORE_SUMMARY: usize = 3;
/// A function whose calls have taken this much work is not run again.
const WORK_BEFORE_SUMMARY: usize = 4000;
/// What these change is not written in the function's own steps.
const CHANGE_THE_PROCESS: [&str; 10] =
    ["cd", "pushd", "popd", "chdir", "source", ".", "eval", "export", "builtin", "putenv"];
const SET_THEIR_OPERANDS: [&str; 5] = ["read", "mapfile", "readarray", "getopts", "unset"];

/// Gathers the effects of one function's own steps.
#[derive(Default)]
struct Scan {
    effects: Effects,
    locals: HashSet<Name>,
    /// Variables that hold an object of the function's own making.
    fresh: HashSet<Name>,
}

fn constant(expr: &Expr) -> Option<Name> {
    match expr {
        Expr::Constant(value) | Expr::Literal(value, _) => Some(Value::from(value).as_text()?.into()),
        Expr::At(_, inner) => constant(inner),
        _ => None,
    }
}

impl Scan {
    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            match &step.action {
                Action::Set(target, value) => {
                    if let (Target::Variable(name), Expr::Allocate(..)) = (target, value) {
                        self.fresh.insert(name.clone());
                    }
                    self.target(target);
                    self.expr(value);
                }
                Action::Mark(name, Mark::Local) => _ = self.locals.insert(name.clone()),
                Action::Mark(name, _) => _ = self.effects.exports.insert(name.clone()),
                Action::Include(_) | Action::Task(_) => self.effects.is_opaque = true,
                Action::Evaluate(value) | Action::Test(value) | Action::Leave(_, value) => self.expr(value),
                Action::Run { words, variables, .. } => self.run(words, variables),
                Action::Redirect(redirects, body) => {
                    for redirect in redirects {
                        if let Redirect::Input(value) | Redirect::File { path: value, .. } = redirect {
                            self.expr(value);
                        }
                    }
                    self.block(body);
                }
                Action::Pipe(stages) => stages.iter().for_each(|stage| self.in_subshell(stage)),
                Action::Subshell(body) => self.in_subshell(body),
                Action::Unknown(body) => self.block(body),
                Action::Branch(arms, otherwise) => {
                    for (test, body) in arms {
                        self.expr(test);
                        self.block(body);
                    }
                    self.block(otherwise);
                }
                Action::Each(target, value, body) => {
                    self.target(target);
                    self.expr(value);
                    self.block(body);
                }
                Action::While(test, body) => {
                    self.expr(test);
                    self.block(body);
                }
                Action::Try { body, catch, finally } => {
                    [body, finally].into_iter().chain(catch).for_each(|part| self.block(part))
                }
            }
        }
    }

    fn run(&mut self, words: &[Expr], variables: &[(Name, Expr)]) {
        if let Some(name) = words.first().and_then(constant) {
            let second = words.get(1).and_then(constant).unwrap_or_default();
            self.effects.is_opaque |= CHANGE_THE_PROCESS.contains(&if &*name == "command" { &*second } else { &*name });
            if SET_THEIR_OPERANDS.contains(&&*name) || (&*name, &*second) == ("printf", "-v") {
                self.effects.variables.extend(words[1..].iter().filter_map(constant));
            }
            self.effects.callees.insert(name);
        }
        words.iter().chain(variables.iter().map(|(_, value)| value)).for_each(|word| self.expr(word));
    }

    fn in_subshell(&mut self, steps: &[Step]) {
        let mut inner = Self::default();
        inner.block(steps);
        self.effects.callees.extend(inner.effects.callees);
    }

    fn target(&mut self, target: &Target) {
        match target {
            Target::Variable(name) | Target::Element(name, _) => _ = self.effects.variables.insert(name.clone()),
            Target::Member(Expr::Variable(object), key)
                if is_receiver(object)
                    && let Some(key) = constant(key) =>
            {
                self.effects.members.insert(key);
            }
            Target::Member(object, _) => self.changes(object),
            Target::Pattern(parts) => parts.iter().for_each(|(_, target, _)| self.target(target)),
            Target::ShellFunction(_) => self.effects.is_opaque = true,
        }
    }

    fn changes(&mut self, object: &Expr) {
        match object {
            Expr::Variable(name) if self.fresh.contains(name) => {}
            Expr::Apply(_, parts)
                if let [Expr::Variable(object), key] = &parts[..]
                    && is_receiver(object) =>
            {
                self.effects.members.extend(constant(key));
            }
            Expr::Apply(_, parts) if let Some(outer) = parts.first() => self.changes(outer),
            _ => self.effects.is_opaque = true,
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Constant(_) | Expr::Literal(..) | Expr::Hole(_) => {}
            // A function that is named may be called back.
            Expr::Variable(name) => self.effects.callees.extend(split_scope(name).map(|(plain, _)| plain.into())),
            Expr::Spread(inner) | Expr::Allocate(inner, _) | Expr::Not(inner) | Expr::At(_, inner) => self.expr(inner),
            Expr::Fields(parts) => parts.iter().for_each(|(part, _)| self.expr(part)),
            Expr::Map(entries) => entries.iter().for_each(|(_, value)| self.expr(value)),
            Expr::Apply(Op::Grow, operands) if let [list, more @ Expr::Allocate(..)] = &operands[..] => {
                self.changes(list);
                self.expr(more);
            }
            Expr::Apply(_, operands) => operands.iter().for_each(|operand| self.expr(operand)),
            Expr::And(first, second) | Expr::Or(first, second, _) => {
                [first, second].into_iter().for_each(|part| self.expr(part))
            }
            Expr::Choose(parts) => parts.iter().for_each(|part| self.expr(part)),
            Expr::Function(function) => self.block(&function.body),
            Expr::Call(call) => {
                if let Some(method) = &call.method {
                    if MUTATORS.contains(&&**method) {
                        self.changes(&call.callee);
                    }
                    self.effects.is_opaque |= CHANGE_THE_PROCESS.contains(&&**method) && !MUTATORS.contains(&&**method);
                    self.effects.callees.insert(method.clone());
                }
                let keywords = call.keywords.iter().map(|(_, value)| value);
                [&call.callee].into_iter().chain(&call.arguments).chain(keywords).for_each(|part| self.expr(part));
            }
            Expr::Printed(steps) => self.in_subshell(steps),
            Expr::Succeeds(steps) => self.block(steps),
            Expr::After(steps, value) => {
                self.block(steps);
                self.expr(value);
            }
        }
    }
}

fn is_receiver(variable: &str) -> bool {
    matches!(split_scope(variable), Some(("self" | "this", _)))
}

impl Machine<'_> {
    fn own_effects(&mut self, index: usize) -> Effects {
        let Closure { function, code, .. } = self.functions.records[index].closure.clone();
        let mut scan = Scan::default();
        scan.block(&function.body);
        self.spend(function.bytes.len() / 8);
        let is_own = |name: &Name| {
            let scope = split_scope(name).and_then(|(_, scope)| scope.parse().ok());
            scan.locals.contains(name)
                || **name == *STATUS
                || scope.is_some_and(|start| function.bytes.contains(&start))
        };
        let variables = scan.effects.variables.iter().filter(|name| !is_own(name)).cloned().collect();
        let mut effects = Effects { variables, ..scan.effects };
        effects.matters = code.text.get(function.bytes.clone()).is_some_and(|text| self.watcher.matters(text));
        for global in
            effects.callees.iter().filter(|_| code.language.is_program()).map(|name| self.variable(&format!("{name}#")))
        {
            let module = if let Shape::Import(name) = &global.shape { &**name } else { "" };
            effects.matters |= self.watcher.is_program(&global) || self.watcher.matters(module);
            effects.starts_processes |= starts_processes(module);
        }
        effects
    }

    /// Whether it is worth running though nothing calls it.
    pub(super) fn may_start_anything(&mut self, index: usize) -> bool {
        let effects = self.effects(index);
        effects.matters || effects.starts_processes || !self.functions.records[index].closure.code.language.is_program()
    }

    /// Callees are found by name alone. In a circle of calls, each sees what is known of the others so far.
    pub(in crate::flow) fn effects(&mut self, index: usize) -> Arc<Effects> {
        if let Some(effects) = &self.functions.records[index].effects {
            return effects.clone();
        }
        let mut effects = self.own_effects(index);
        self.functions.records[index].effects = Some(effects.clone().into());
        let callees = effects.callees.iter().filter_map(|name| self.functions.by_name.get(name)).flatten();
        for callee in Vec::from_iter(callees.copied()) {
            if !self.charge(crate::flow::budget::Budget::enter) {
                break;
            }
            let more = self.effects(callee);
            self.budget.leave();
            self.spend(more.variables.len() + more.members.len());
            effects.variables.extend(more.variables.iter().cloned());
            effects.members.extend(more.members.iter().cloned());
            effects.exports.extend(more.exports.iter().cloned());
            effects.starts_processes |= more.starts_processes;
            (effects.matters, effects.is_opaque) =
                (effects.matters || more.matters, effects.is_opaque || more.is_opaque);
        }
        self.functions.records[index].effects.insert(effects.into()).clone()
    }

    /// The result of a call, if a summary will do for it.
    pub(super) fn summarised(
        &mut self,
        index: usize,
        closure: &Closure,
        (arguments, keywords): (&[Value], &Map),
    ) -> Option<Value> {
        let record = &self.functions.records[index];
        let is_costly = record.work > WORK_BEFORE_SUMMARY;
        if (record.calls < CALLS_BEFORE_SUMMARY && !is_costly) || record.is_sighted || !record.has_returned {
            return None;
        }
        let is_watched = |argument: &Value| {
            let loaded = self.state.load(argument);
            let is_special = |part: &Value| match &part.shape {
                Shape::Function(_) => true,
                Shape::Text(text) => {
                    self.watcher.is_program(part)
                        || self.functions.by_name.contains_key(text)
                        || self.watcher.matters(text)
                }
                _ => self.watcher.is_program(part),
            };
            is_special(&loaded) || (matches!(loaded.shape, Shape::List(_)) && loaded.parts().any(is_special))
        };
        if arguments.iter().chain(keywords.entries.iter().map(|(_, value)| value)).any(is_watched) {
            return None;
        }
        let effects = self.effects(index);
        ((is_costly || !effects.matters) && !effects.is_opaque).then(|| self.recurse(index, closure, arguments))
    }

    /// Stands for a call that is not run, as a recursive one is not.
    pub(super) fn recurse(&mut self, index: usize, closure: &Closure, arguments: &[Value]) -> Value {
        let (effects, result) = (self.effects(index), self.derive(arguments));
        self.blind_spots += 1;
        let cause = result.origin.union(&self.state.control);
        let spoiled = |old: &Value| match &old.shape {
            Shape::List(items) if items.last().is_some_and(Value::is_spread) => old.clone(),
            Shape::List(items) => Value::list(items.iter().cloned().chain([Value::any_items(old.line)])),
            _ => old.join(&Value::unknown(old.line).tainted(&cause)),
        };
        self.spend(5 * (effects.variables.len() + effects.members.len()));
        effects.variables.iter().for_each(|name| self.state.set(name, spoiled(&self.state.get(name))));
        for name in &effects.exports {
            self.state.change(name, |variable| variable.is_exported = None);
        }
        if let Some(receiver) = closure.receiver.as_ref().filter(|_| !effects.members.is_empty()) {
            self.update(receiver, &mut |object| {
                let Shape::Map(map) = &object.shape else { return object.clone() };
                let mut map = Map::clone(map);
                let changed = map.entries.iter_mut().filter(|(key, _)| effects.members.contains(key));
                changed.for_each(|(_, value)| *value = Value::unknown(value.line).tainted(&cause));
                Value::map(map)
            });
        }
        if closure.code.language == Language::Shell {
            self.print(result.clone());
            self.state.status = Value::unknown(self.line);
        }
        result
    }
}
