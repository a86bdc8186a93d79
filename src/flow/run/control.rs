//! Branches, loops and exceptions: where paths part, and where they join again.

use super::super::machine::{Machine, Pending, Use, appended};
use super::super::origin::Origin;
use super::super::state::State;
use super::super::step::{ARGUMENTS, Action, Block, Expr, Leave, Missing, Step, THROWN, Target};
use super::super::table::hash;
use super::super::value::{Shape, Value};
use crate::flow::budget::Budget;

/// Past this many turns, a loop is run until nothing more changes.
const MAX_UNROLLED: usize = 24;
/// The rounds of nested loops multiply, so a loop inside this many others widens from its first round.
const DEEP_IN_LOOPS: usize = 2;

impl Machine<'_> {
    /// Goes on where a test holds, and gives the state where it does not.
    fn split_by(&mut self, holds: Option<bool>, tested: &Origin) -> State {
        if holds.is_none() {
            self.state.control = self.state.control.union(&tested.decided());
        }
        let mut otherwise = self.state.clone();
        self.spend(10);
        match holds {
            Some(true) => _ = otherwise.unreached.get_or_insert(self.line),
            Some(false) => _ = self.state.unreached.get_or_insert(self.line),
            None => {}
        }
        otherwise
    }

    /// Goes on where the last command succeeded, and gives the state where it failed.
    pub fn split_by_status(&mut self) -> State {
        let status = self.state.status.clone();
        let mut failed = self.split_by(status.decide(&mut |status| Some(status.as_number()? == 0)), &status.origin);
        let failures = status.alternatives().iter().filter(|status| status.as_number() != Some(0));
        failed.status = Value::join_all(failures.cloned()).unwrap_or(Value::number(1)).tainted(&status.origin);
        // A path that only an unknown command's failure leads to is no way to pass.
        if self.assumes_success && !status.may_fail() {
            failed.status = Value::number(1);
        }
        self.state.status = Value::number(0);
        failed
    }

    /// `a && b` is split piece by piece, so that whatever follows it knows that both ran.
    pub(super) fn split(&mut self, test: &Expr) -> State {
        if !self.charge(Budget::enter) {
            return self.state.clone();
        }
        let otherwise = match test {
            Expr::Not(inner) => {
                let otherwise = self.split(inner);
                std::mem::replace(&mut self.state, otherwise)
            }
            Expr::And(first, second) => {
                let mut otherwise = self.split(first);
                let more = otherwise.join(self.split(second));
                self.spend(more.work);
                otherwise
            }
            Expr::Or(first, second, Missing::False) => {
                let otherwise = self.split(first);
                let held = std::mem::replace(&mut self.state, otherwise);
                let otherwise = self.split(second);
                self.join(held);
                otherwise
            }
            Expr::Succeeds(steps) => {
                let line = self.line;
                self.scoped(|machine| {
                    machine.context.is_in_test = true;
                    machine.block(steps);
                });
                self.line = steps.first().map_or(line, |step| self.context.code.line(step.row));
                self.note(&self.state.status.origin.clone(), Use::Handled);
                self.split_by_status()
            }
            _ => {
                let value = self.evaluate(test);
                self.note(&value.origin.decided(), Use::Handled);
                self.split_by(self.is_true(&value), &value.origin)
            }
        };
        self.budget.leave();
        otherwise
    }

    pub fn join(&mut self, other: State) {
        let work = self.state.join(other).work;
        self.spend(work);
    }

    /// Once all the paths that parted in `body` have met again, its tests no longer decide what runs.
    pub(super) fn rejoining<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (control, pending) = (self.state.control.clone(), self.pending.len());
        let result = body(self);
        if self.pending.len() == pending {
            self.state.control = control;
        }
        result
    }

    /// Runs each of `count` alternatives from the same state, and joins what they leave and give.
    pub fn either(&mut self, count: usize, mut run: impl FnMut(&mut Self, usize) -> Value) -> Value {
        self.rejoining(|machine| {
            let (before, mut after, mut results) = (machine.state.clone(), None::<State>, Vec::new());
            for index in 0..count {
                machine.state = before.clone();
                let result = run(machine, index);
                results.extend((machine.state.unreached == before.unreached).then_some(result));
                after.take().into_iter().for_each(|earlier| machine.join(earlier));
                after = Some(machine.state.clone());
            }
            Value::join_all(results).unwrap_or_default()
        })
    }

    pub fn maybe(&mut self, body: impl FnOnce(&mut Self)) {
        self.when(&Value::unknown(0), body);
    }

    /// Runs `body` where a value is true.
    pub fn when(&mut self, test: &Value, body: impl FnOnce(&mut Self)) {
        self.rejoining(|machine| {
            let otherwise = machine.split_by(machine.is_true(test), &test.origin);
            body(machine);
            machine.join(otherwise);
        });
    }

    pub(super) fn branch(&mut self, arms: &[(Expr, Block)], otherwise: &[Step]) {
        self.rejoining(|machine| {
            let mut ends = Vec::new();
            for (test, body) in arms {
                let rest = machine.split(test);
                machine.block(body);
                ends.push(std::mem::replace(&mut machine.state, rest));
            }
            machine.block(otherwise);
            // Where no arm goes on, the line to blame is that of the arm that left.
            for mut end in ends.into_iter().rev() {
                if end.unreached > machine.state.unreached && machine.state.unreached.is_some() {
                    std::mem::swap(&mut end, &mut machine.state);
                }
                machine.join(end);
            }
        });
    }

    /// `test ? then : otherwise`
    pub(super) fn choose(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        self.rejoining(|machine| {
            let rest = machine.split(test);
            let first = machine.evaluate(then);
            let taken = std::mem::replace(&mut machine.state, rest);
            let second = machine.evaluate(otherwise);
            let value = match (taken.unreached, machine.state.unreached) {
                (None, Some(_)) => first,
                (Some(_), None) => second,
                _ => first.join(&second).tainted(&taken.control),
            };
            machine.join(taken);
            value
        })
    }

    /// Takes the paths that have left in this way since `mark`.
    pub(super) fn catch(&mut self, mark: usize, kind: Leave) -> Vec<Pending> {
        self.spend(self.pending.len() - mark);
        self.pending.extract_if(mark.., |pending| pending.kind == kind).collect()
    }

    fn rejoin(&mut self, mark: usize, kind: Leave) {
        self.catch(mark, kind).into_iter().for_each(|pending| self.join(pending.ending.state));
    }

    /// Runs turns of a loop until one more would add nothing. `enter` gives the state in which the loop ends instead.
    fn fixed_point(&mut self, body: &[Step], enter: impl FnMut(&mut Self) -> State) {
        // Nothing in a loop reads what it prints, so the streams are no part of what must come to rest.
        let (mark, before) = (self.pending.len(), self.state.take_streams());
        let [out, error] = self.rounds(body, enter);
        let [out, error] = [appended(&before[0], repeated(out)), appended(&before[1], repeated(error))];
        self.spend((self.pending.len() - mark) * (1 + (out.size() + error.size()) / 64));
        for state in self.pending[mark..].iter_mut().map(|pending| &mut pending.ending.state).chain([&mut self.state]) {
            let [own_out, own_error] = state.take_streams();
            (state.stdout, state.stderr) = (appended(&out, own_out), appended(&error, own_error));
        }
    }

    /// Gives what a turn prints on each stream.
    fn rounds(&mut self, body: &[Step], mut enter: impl FnMut(&mut Self) -> State) -> [Value; 2] {
        let (mut head, mut printed) = (self.state.clone(), <[Value; 2]>::default());
        let first = usize::from(self.context.loops >= DEEP_IN_LOOPS);
        for round in first.. {
            let ended = enter(self);
            if self.takes_one_turn && round > first && ended.unreached.is_none() {
                self.state = ended;
                break;
            }
            self.scoped(|machine| {
                (machine.context.is_in_loop, machine.context.loops) = (true, machine.context.loops + 1);
                machine.turn(body);
            });
            let streams = self.state.take_streams();
            if self.state.unreached.is_none() {
                printed = streams;
            }
            let tally = head.merge(std::mem::take(&mut self.state), &|old, new| old.widen(new, round));
            if !self.spend(tally.work) || !tally.has_changed {
                self.state = State { status: head.status, ..ended };
                break;
            }
            self.state = head.clone();
        }
        printed
    }

    fn turn(&mut self, body: &[Step]) {
        let mark = self.pending.len();
        self.rejoining(|machine| {
            machine.block(body);
            machine.rejoin(mark, Leave::Continue);
        });
    }

    fn unrolled(&mut self, index: usize, body: &[Step]) {
        self.scoped(|machine| {
            machine.context.turn = hash((machine.context.turn, index));
            machine.turn(body);
        });
    }

    pub(super) fn each(&mut self, target: &Target, items: &Expr, body: &[Step]) {
        let (over, mark) = (self.evaluate(items), self.pending.len());
        let items = self.iterated(&over);
        self.rejoining(|machine| {
            let known = items.iter().take_while(|item| !item.is_spread()).count();
            let known = if known > MAX_UNROLLED { 0 } else { known };
            for (index, item) in items[..known].iter().enumerate() {
                machine.assign(target, item.clone());
                machine.unrolled(index, body);
            }
            let any = Value::join_all(items[known..].iter().map(any_item));
            if any.is_some() || items.is_empty() {
                machine.fixed_point(body, |machine| {
                    let ended = machine.split_by(any.is_none().then_some(false), &over.origin);
                    machine.assign(target, any.clone().unwrap_or_default());
                    ended
                });
            }
            let leaves_early = |pending: &Pending| {
                matches!(pending.kind, Leave::Break | Leave::Return) && pending.ending.state.control.is_watched()
            };
            if machine.pending[mark..].iter().any(leaves_early) {
                machine.note(&over.origin, Use::Cut);
            }
            machine.rejoin(mark, Leave::Break);
        });
    }

    /// The items of a list, or the keys of a map.
    pub(in crate::flow) fn iterated(&self, over: &Value) -> Vec<Value> {
        let loaded = self.state.load(over);
        if self.language().is_program() && loaded.as_text().is_some_and(|text| text.is_empty()) {
            return Vec::new();
        }
        let Shape::Map(map) = &loaded.shape else { return loaded.items() };
        let keys = map.entries.iter().map(|(key, _)| Value::text(key.clone()));
        keys.chain((map.is_open || map.inherits).then(|| Value::any_items(over.line).tainted(&loaded.origin))).collect()
    }

    pub(super) fn repeat(&mut self, test: &Expr, body: &[Step]) {
        let mark = self.pending.len();
        self.rejoining(|machine| {
            // A loop over known arguments is run turn by turn, for as long as its test is certain. Any other that
            // is sure to start has its first turn apart, unless it is sure to go on for ever.
            let mut ended = None::<State>;
            for index in 0..MAX_UNROLLED {
                let (before, otherwise) = (machine.state.clone(), machine.split(test));
                if (otherwise.unreached.is_none() && machine.state.unreached.is_none()) || is_constant(test) {
                    machine.state = before;
                    break;
                }
                ended = Some(otherwise);
                machine.scoped(|machine| {
                    machine.context.is_in_loop |= before.get(ARGUMENTS).parts().all(Value::is_spread);
                    machine.unrolled(index, body);
                });
                if machine.state.get(ARGUMENTS) == before.get(ARGUMENTS) || machine.state.unreached.is_some() {
                    break;
                }
            }
            if machine.state.unreached.is_none() {
                machine.fixed_point(body, |machine| machine.split(test));
            }
            ended.into_iter().for_each(|ended| machine.join(ended));
            machine.state.status = Value::number(0);
            machine.rejoin(mark, Leave::Break);
        });
    }

    pub(super) fn attempt(&mut self, body: &[Step], catch: Option<&[Step]>, finally: &[Step]) {
        let mark = self.pending.len();
        self.rejoining(|machine| {
            let mut thrown = State { unreached: Some(machine.line), ..machine.state.clone() };
            for step in body {
                if catch.is_some() && !machine.assumes_success {
                    let work = thrown.join(machine.state.clone()).work;
                    machine.spend(work);
                }
                machine.block(std::slice::from_ref(step));
            }
            let Some(catch) = catch else { return };
            if !machine.assumes_success {
                thrown.join(machine.state.clone());
            }
            thrown.set(THROWN, Value::default());
            let finished = std::mem::replace(&mut machine.state, thrown);
            for pending in machine.catch(mark, Leave::Throw) {
                machine.note(&pending.ending.state.control, Use::Handled);
                machine.join(pending.ending.state);
            }
            machine.block(catch);
            machine.join(finished);
        });
        if finally.is_empty() {
            return;
        }
        let finished = self.state.clone();
        for mut pending in self.pending.split_off(mark) {
            self.state = pending.ending.state;
            self.block(finally);
            pending.ending.state = self.state.clone();
            self.pending.extend(self.state.unreached.is_none().then_some(pending));
        }
        self.state = finished;
        self.block(finally);
    }
}

/// What any number of turns print, where one prints `text`.
fn repeated(text: Value) -> Value {
    if text.is_empty() == Some(true) { text } else { text.or(&Value::text("")).presumed() }
}

/// `while true`
fn is_constant(test: &Expr) -> bool {
    match test {
        Expr::Succeeds(steps) => {
            matches!(&steps[..], [Step { action: Action::Run { words, .. }, .. }] if words.len() == 1)
        }
        _ => matches!(test, Expr::Constant(_) | Expr::Literal(..)),
    }
}

/// Any one of what an item of a list stands for.
pub(in crate::flow) fn any_item(item: &Value) -> Value {
    let Shape::Spread(inner) = &item.shape else { return item.clone() };
    let of_choice = |choice: &Value| match &choice.shape {
        Shape::List(items) => Value::join_all(items.iter().map(any_item)),
        _ => Some(Value::unknown(choice.line).tainted(&choice.origin)),
    };
    Value::join_all(inner.settled().alternatives().iter().filter_map(of_choice)).unwrap_or_default()
}
