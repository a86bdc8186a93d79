//! The value of an expression.

use std::sync::Arc;

use super::any_item;
use crate::flow::budget::Budget;
use crate::flow::language::Language;
use crate::flow::lower::hole_character;
use crate::flow::machine::{Machine, Sink};
use crate::flow::state::Cell;
use crate::flow::step::{Constant, Expr, Missing, STATUS, Step, split_scope};
use crate::flow::table::hash;
use crate::flow::value::{Closure, Map, Shape, Value};

impl Machine<'_> {
    pub(in crate::flow) fn evaluate(&mut self, expr: &Expr) -> Value {
        if !self.charge(Budget::enter) {
            return Value::unknown(self.line);
        }
        let value = self.value_of(expr);
        self.budget.leave();
        self.spend(value.size() / 128);
        value
    }

    fn value_of(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Constant(value) => Value::from(value).at(self.line),
            Expr::Literal(value, row) => Value::from(value).at(self.context.code.line(*row)),
            Expr::Variable(name) => {
                self.state.is_focused |= self.withheld.contains(&&**name);
                self.variable(name)
            }
            Expr::Hole(index) => {
                self.context.code.holes.get(*index).cloned().unwrap_or_else(|| Value::text(hole_character(*index)))
            }
            Expr::Spread(_) | Expr::Fields(_) => Value::list(self.items(std::slice::from_ref(expr))),
            Expr::Map(entries) => Value::map(self.entries(entries)),
            Expr::Allocate(inner, offset) => {
                let value = self.evaluate(inner);
                self.allocate(value, *offset)
            }
            Expr::Apply(op, operands) => {
                let operands = self.items(operands);
                self.apply(*op, operands)
            }
            Expr::And(first, second) => self.and(first, second),
            Expr::Or(first, second, missing) => {
                let first = self.evaluate(first);
                self.or(first, second, *missing)
            }
            Expr::Not(_) | Expr::Succeeds(_) => {
                let [yes, no] = [true, false].map(|holds| Expr::Constant(Constant::Bool(holds)));
                self.choose(expr, &yes, &no)
            }
            Expr::Choose(parts) => self.choose(&parts[0], &parts[1], &parts[2]),
            Expr::Function(function) => {
                self.define(Closure { function: function.clone(), code: self.context.code.clone(), receiver: None })
            }
            Expr::Call(call) => self.call(call),
            Expr::Printed(steps) => self.printed(steps),
            Expr::After(steps, value) => {
                self.block(steps);
                self.evaluate(value)
            }
            Expr::At(row, inner) => {
                let line = std::mem::replace(&mut self.line, self.context.code.line(*row));
                let value = self.evaluate(inner).at(self.context.code.line(*row));
                self.line = line;
                value
            }
        }
    }

    pub(in crate::flow) fn variable(&self, name: &str) -> Value {
        if name == STATUS {
            return self.state.status.clone();
        } else if self.withheld.contains(&name) {
            return Value::default();
        }
        let (plain, scope) = split_scope(name).unzip();
        let value = match scope {
            // A name that a program never sets is built in, or comes from a module that it takes in whole.
            Some(_) if self.state.variables.get(name).is_none() => self.imported(plain.unwrap_or(name)),
            None if name == "PWD" => self.state.cwd.clone(),
            _ => self.state.get(name),
        };
        self.labelled(value, plain.unwrap_or(name))
    }

    /// The name by which an unknown value was got may say what it is.
    fn labelled(&self, mut value: Value, name: &str) -> Value {
        if value.is_opaque() {
            value.origin = self.watcher.label(name, value.origin);
        }
        value
    }

    pub fn allocate(&mut self, value: Value, offset: usize) -> Value {
        let id = hash((self.context.turn, self.context.code.lines.start, offset));
        self.state.heap.set(id, Cell { value, is_conditional: false });
        Value::from(Shape::Object(id)).at(self.line)
    }

    /// The values of a list of expressions, with whatever spreads spread.
    pub(super) fn items(&mut self, exprs: &[Expr]) -> Vec<Value> {
        let mut items = Vec::with_capacity(exprs.len());
        for expr in exprs {
            match expr {
                Expr::Spread(inner) => {
                    let value = self.evaluate(inner);
                    items.extend(self.iterated(&value));
                }
                Expr::Fields(parts) => items.extend(self.fields(parts)),
                Expr::At(row, inner) if matches!(**inner, Expr::Fields(_) | Expr::Spread(_)) => {
                    let line = std::mem::replace(&mut self.line, self.context.code.line(*row));
                    items.extend(self.items(std::slice::from_ref(inner)));
                    self.line = line;
                }
                _ => items.push(self.evaluate(expr)),
            }
        }
        items
    }

    pub(super) fn entries(&mut self, entries: &[(Option<Expr>, Expr)]) -> Map {
        let mut map = Map::default();
        for (key, value) in entries {
            self.spend(map.entries.len() / 8);
            match (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(value)) {
                (Some(ref key), value) if let Some(key) = key.known() => map.set(&key, value),
                (Some(_), _) => map.is_open = true,
                (None, other) => self.merge_into(&mut map, &other),
            }
        }
        map
    }

    /// `{...map, ...other}`
    pub fn merge_into(&self, map: &mut Map, other: &Value) {
        let merged = self.state.load(other).settled().each(&mut |other| {
            let mut merged = map.clone();
            match &other.shape {
                Shape::Map(other) => {
                    other.entries.iter().for_each(|(key, value)| merged.set(key, value.clone()));
                    merged.is_open |= other.is_open;
                    merged.inherits |= other.inherits;
                }
                _ if other.as_text().is_some() => {}
                _ => merged.is_open = true,
            }
            Value::map(merged)
        });
        match merged.shape {
            Shape::Map(merged) => *map = Arc::unwrap_or_clone(merged),
            _ => map.is_open = true,
        }
    }

    pub fn is_true(&self, value: &Value) -> Option<bool> {
        let is_python = self.language() == Language::Python;
        let value = if is_python { self.state.load(value) } else { value.clone() };
        value.decide(&mut |value| match &value.shape {
            Shape::Bool(holds) => Some(*holds),
            Shape::Number(number) => Some(*number != 0),
            Shape::List(items) if items.iter().all(Value::is_spread) => items.is_empty().then_some(false),
            Shape::Map(map) if map.entries.is_empty() => (!map.is_open && !map.inherits).then_some(false),
            Shape::List(_) | Shape::Map(_) | Shape::Object(_) | Shape::Function(_) | Shape::Environment => Some(true),
            _ => value.is_empty().map(|is_empty| !is_empty),
        })
    }

    fn and(&mut self, first: &Expr, second: &Expr) -> Value {
        let (first, mut last) = (self.evaluate(first), Value::default());
        self.when(&first, |machine| last = machine.evaluate(second));
        match self.is_true(&first) {
            Some(true) => last,
            Some(false) => first,
            None => last.join(&Shape::Bool(false).into()).tainted(&first.origin.decided()),
        }
    }

    pub(super) fn or_default(&mut self, value: Value, default: Option<&Expr>) -> Value {
        default.map_or(value.clone(), |default| self.or(value, default, Missing::Unset))
    }

    fn or(&mut self, first: Value, second: &Expr, missing: Missing) -> Value {
        let is_missing = |machine: &Self, value: &Value| match missing {
            Missing::Unset => value.decide(&mut Value::is_unset),
            Missing::Empty => value.decide(&mut Value::is_empty),
            Missing::False => machine.is_true(value).map(|holds| !holds),
        };
        let (verdict, mut default) = (is_missing(self, &first), Value::default());
        if verdict == Some(false) {
            return first;
        }
        self.when(&Value::truth(verdict, &first.origin), |machine| default = machine.evaluate(second));
        with_default(&first, &default, &|choice| is_missing(self, choice))
    }

    pub(in crate::flow) fn member(&mut self, object: &Value, key: &Value) -> Value {
        let found = object.each(&mut |object| key.each(&mut |key| self.member_of_one(object, key)));
        if let Shape::Function(closure) = &found.shape
            && closure.function.is_getter
        {
            return self.invoke(closure, Some((&[], &Map::default())));
        }
        match key.known() {
            Some(name) => self.labelled(found, &name),
            None => found,
        }
    }

    fn member_of_one(&mut self, object: &Value, key: &Value) -> Value {
        let name = key.as_text();
        if let (Shape::Environment, Some(name)) = (&object.shape, &name) {
            self.state.is_focused |= self.withheld.contains(&&**name);
            return self.variable(name);
        }
        self.state.load(object).each(&mut |held| match (&held.shape, name.as_deref()) {
            (Shape::Map(map), Some(name)) => match map.get(name) {
                Some(entry) => bound(entry, object),
                None if map.is_open => self.derive([held]),
                None if map.inherits => Shape::Outside(name.into()).into(),
                None => Value::default(),
            },
            (Shape::Map(map), None) => {
                let entries = map.entries.iter().map(|(_, value)| value.clone());
                Value::join_all(entries.chain([self.derive([key])])).unwrap_or_default()
            }
            // Taking apart an answer that is not there may well throw.
            _ if held.is_empty() == Some(true) && held.origin.is_watched() && key.as_number().is_some() => {
                self.derive([held])
            }
            (Shape::List(items), _) if let Some(index) = key.as_number() => item_at(items, index),
            (Shape::List(items), None) => Value::join_all(items.iter().map(any_item)).unwrap_or_default(),
            (_, Some(name)) if let Some(value) = self.property(held, name) => value,
            (Shape::Nothing, _) => held.clone(),
            _ => self.derive(
                [held, key]
                    .into_iter()
                    .filter(|part| !matches!(part.shape, Shape::Text(_)) || part.origin.is_watched()),
            ),
        })
    }

    /// `$(...)`
    fn printed(&mut self, steps: &[Step]) -> Value {
        let printed = self.capture(Sink::Variable, |machine| {
            let in_this_shell = machine.language() == Language::PowerShell;
            if in_this_shell {
                return machine.block(steps);
            }
            machine.subshell(|machine| {
                machine.state.options.exits_on_failure = false;
                machine.block(steps);
            });
        });
        printed.edited(&|text, _, is_last| if is_last { text.trim_end_matches('\n') } else { text }.to_owned())
    }
}

impl Value {
    pub(in crate::flow) fn is_empty(&self) -> Option<bool> {
        match &self.shape {
            Shape::List(items) if items.iter().all(Self::is_spread) => items.is_empty().then_some(true),
            Shape::List(items) => items.iter().any(|item| item.is_empty() == Some(false)).then_some(false),
            Shape::Concat(parts) => parts.iter().any(|part| part.as_text().is_some()).then_some(false),
            _ => Some(self.as_text()?.is_empty()),
        }
    }

    pub(in crate::flow) fn is_unset(&self) -> Option<bool> {
        (!self.is_opaque() && !matches!(self.shape, Shape::Presumed(_))).then_some(self.shape == Shape::Nothing)
    }
}

/// What comes from outside is presumed to be left at its default.
pub(in crate::flow) fn with_default(
    value: &Value,
    default: &Value,
    is_missing: &dyn Fn(&Value) -> Option<bool>,
) -> Value {
    value.each(&mut |choice| match is_missing(choice) {
        _ if matches!(choice.shape, Shape::Outside(_)) => default.clone().presumed(),
        Some(true) => default.clone().tainted(&choice.origin.decided()),
        Some(false) => choice.clone(),
        None => choice.join(default),
    })
}

/// A method knows the object that it was taken from.
fn bound(entry: &Value, object: &Value) -> Value {
    let Shape::Function(closure) = &entry.shape else { return entry.clone() };
    Shape::Function(Closure { receiver: Some(object.clone()), ..Closure::clone(closure) }.into()).into()
}

pub(in crate::flow) fn item_at(items: &[Value], index: i64) -> Value {
    let mut ordered = Vec::from_iter(items);
    if index < 0 {
        ordered.reverse();
    }
    let place = usize::try_from(if index < 0 { -(index + 1) } else { index }).unwrap_or(usize::MAX);
    match ordered.iter().take(place.saturating_add(1)).position(|item| item.is_spread()) {
        None => ordered.get(place).map_or(Value::default(), |item| Value::clone(item)),
        // Each unknown argument is a file name of its own.
        Some(first) => {
            let any = Value::join_all(ordered[first..].iter().map(|item| any_item(item))).unwrap_or_default();
            any.join(&Value::unknown(u32::MAX - place.min(99) as u32)).at(0)
        }
    }
}
