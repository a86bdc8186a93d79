//! Methods of lists, maps, text and paths.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::flow::language::Language;
use crate::flow::library_call::LibraryCall;
use crate::flow::machine::{Machine, Use};
use crate::flow::run::{item_at, with_default};
use crate::flow::step::Op;
use crate::flow::value::{Map, Shape, Value};

/// These change the list or the map that they are called on.
pub const MUTATORS: [&str; 20] = [
    "append",
    "push",
    "extend",
    "insert",
    "unshift",
    "splice",
    "pop",
    "shift",
    "remove",
    "clear",
    "sort",
    "reverse",
    "update",
    "setdefault",
    "set",
    "delete",
    "add",
    "fill",
    "Add",
    "AddRange",
];
/// These give the same text, path or promised value.
const IDENTITIES: [&str; 13] = [
    "__enter__",
    "toString",
    "encode",
    "decode",
    "read",
    "text",
    "as_posix",
    "expanduser",
    "quiet",
    "nothrow",
    "finally",
    "bind",
    "ToString",
];

impl Machine<'_> {
    pub(in crate::flow) fn call_method(&mut self, call: &LibraryCall) -> Value {
        let Some(receiver) = call.receiver else { return self.call_unknown(call) };
        let held = self.state.load(receiver);
        let is = |test: fn(&Shape) -> bool| held.settled().alternatives().iter().any(|choice| test(&choice.shape));
        let result = if is(|shape| matches!(shape, Shape::List(_))) {
            self.list_method(call, receiver, &held)
        } else if is(|shape| matches!(shape, Shape::Map(_))) {
            self.map_method(call, receiver, &held)
        } else {
            self.text_method(call, &held)
        };
        result.or_else(|| self.promise_method(call, receiver)).unwrap_or_else(|| self.call_unknown(call))
    }

    fn promise_method(&mut self, call: &LibraryCall, promised: &Value) -> Option<Value> {
        match (call.name, &call.argument(0).shape) {
            (name, _) if IDENTITIES.contains(&name) => Some(promised.clone()),
            ("then", Shape::Function(_) | Shape::Import(_)) => {
                let (arguments, keywords) = (std::slice::from_ref(promised), &Map::default());
                Some(self.call_value(&call.argument(0), LibraryCall { receiver: None, arguments, keywords, ..*call }))
            }
            ("on" | "once", _) => self.listen(call, promised),
            _ => self.with_callback(call),
        }
    }

    fn list_method(&mut self, call: &LibraryCall, list: &Value, held: &Value) -> Option<Value> {
        let (first, items) = (call.argument(0), held.items());
        let known = items.iter().take_while(|item| !item.is_spread()).count();
        let place = |index: &Value| {
            usize::try_from(index.as_number()?)
                .ok()
                .filter(|index| *index <= known || known == items.len())
                .map(|index| index.min(known))
        };
        let (range, added) = match call.name {
            "append" | "push" | "add" | "Add" => (items.len()..items.len(), call.arguments.to_vec()),
            "extend" | "AddRange" => (items.len()..items.len(), self.iterated(&first)),
            "unshift" => (0..0, call.arguments.to_vec()),
            "insert" if let Some(at) = place(&first) => (at..at, vec![call.argument(1)]),
            "splice"
                if let Some((at, count)) = place(&first).zip(call.argument(1).as_number())
                    && at + count.max(0) as usize <= known =>
            {
                (at..at + count.max(0) as usize, call.arguments[2..].to_vec())
            }
            "pop" if call.arguments.is_empty() && items.last().is_some_and(|last| !last.is_spread()) => {
                (items.len() - 1..items.len(), Vec::new())
            }
            "shift" | "pop"
                if known > 0
                    && first.as_number().unwrap_or(0) == 0
                    && (call.name == "shift") == call.arguments.is_empty() =>
            {
                (0..1, Vec::new())
            }
            "remove" if let Some(at) = items[..known].iter().position(|item| item.shape == first.shape) => {
                (at..at + 1, Vec::new())
            }
            "clear" => (0..items.len(), Vec::new()),
            name if MUTATORS.contains(&name) => {
                self.spoil(list);
                return None;
            }
            _ => return self.list_query(call, held, items),
        };
        let is_at_end = range.start == items.len();
        self.update(list, &mut |old| {
            let mut changed = old.items();
            let range = if is_at_end {
                changed.len()..changed.len()
            } else {
                range.start.min(changed.len())..range.end.min(changed.len())
            };
            changed.splice(range, added.iter().cloned());
            Value::list(changed)
        });
        Some(items[range].first().cloned().unwrap_or(Value::unknown(self.line)))
    }

    fn list_query(&mut self, call: &LibraryCall, held: &Value, items: Vec<Value>) -> Option<Value> {
        let first = call.argument(0);
        let copied = match (call.name, &first.shape) {
            ("join", _) => {
                return Some(
                    Value::joined(&items, &call.arguments.first().map_or(",".into(), Value::sketch)).at(self.line),
                );
            }
            ("includes" | "has", _) => return Some(self.apply(Op::Contains, vec![held.clone(), first])),
            ("at", _) => return Some(item_at(&items, first.as_number()?)),
            ("copy" | "slice", Shape::Nothing) => items,
            ("slice", Shape::Number(start)) if call.arguments.len() == 1 => {
                let start = usize::try_from(*start).ok()?;
                items[start.min(items.iter().take_while(|item| !item.is_spread()).count())..].to_vec()
            }
            ("concat", _) => [items, self.flattened(call.arguments)].concat(),
            ("flat", Shape::Nothing) => self.flattened(&items),
            ("filter", Shape::Import(test)) if &**test == "Boolean" => {
                let kept = |item: Value| match self.is_true(&item) {
                    Some(false) => Vec::new(),
                    None if matches!(item.shape, Shape::OneOf(_)) => item
                        .each(&mut |choice| Value::list((self.is_true(choice) != Some(false)).then(|| choice.clone())))
                        .items(),
                    _ => vec![item],
                };
                items.into_iter().flat_map(kept).collect()
            }
            ("map" | "forEach", Shape::Function(closure))
                if items.len() <= 24 && !items.iter().any(Value::is_spread) =>
            {
                items
                    .iter()
                    .map(|item| self.call_function(closure, (std::slice::from_ref(item), &Map::default())))
                    .collect()
            }
            _ => return None,
        };
        Some(self.allocate(Value::list(copied), self.offset))
    }

    /// With the items of each list in its place. What is unknown may be a list.
    fn flattened(&self, values: &[Value]) -> Vec<Value> {
        let is_a_list = |value: &Value| value.is_opaque() || self.state.load(value) != *value;
        values
            .iter()
            .flat_map(|value| if is_a_list(value) { self.iterated(value) } else { vec![value.clone()] })
            .collect()
    }

    /// Sets in `object` each entry of `more`.
    pub(super) fn merge_object(&mut self, object: &Value, more: &Value) {
        let mut entries = Map::default();
        self.merge_into(&mut entries, more);
        entries
            .entries
            .iter()
            .for_each(|(key, value)| self.set_member(object, &Value::text(key.clone()), value.clone()));
        if entries.is_open {
            self.set_member(object, &Value::unknown(self.line), Value::unknown(self.line));
        }
        if entries.inherits {
            self.update(object, &mut |held| match &held.shape {
                Shape::Map(map) => Value::map(Map { inherits: true, ..Map::clone(map) }),
                _ => held.clone(),
            });
        }
    }

    fn map_method(&mut self, call: &LibraryCall, object: &Value, held: &Value) -> Option<Value> {
        let (key, second) = (call.argument(0), call.argument(1));
        let or_second = |machine: &mut Self| {
            let entry = machine.member(object, &key);
            if second.shape == Shape::Nothing { entry } else { with_default(&entry, &second, &Value::is_unset) }
        };
        Some(match (call.name, &held.shape) {
            ("get", _) => or_second(self),
            ("has", _) => self.apply(Op::Contains, vec![held.clone(), key]),
            ("copy", _) => self.allocate(held.clone(), self.offset),
            ("update", _) => {
                [&key, &Value::map(call.keywords.clone())].into_iter().for_each(|more| self.merge_object(object, more));
                Value::default()
            }
            ("setdefault" | "set" | "pop" | "delete", _) => {
                let value = or_second(self);
                let stored = match call.name {
                    "setdefault" => value.clone(),
                    "set" => second.clone(),
                    _ => Value::default(),
                };
                self.set_member(object, &key, stored);
                value
            }
            ("clear", _) if object.shape == Shape::Environment => {
                Vec::from_iter(self.state.exported().map(|(name, _)| name.clone()))
                    .iter()
                    .for_each(|name| self.state.unset(name));
                Value::default()
            }
            ("clear", _) => {
                self.update(object, &mut |_| Value::map(Map::default()));
                Value::default()
            }
            ("keys" | "values" | "items" | "entries", Shape::Map(map)) if !map.inherits => {
                let item = |(key, value): &(std::sync::Arc<str>, Value)| match call.name {
                    "keys" => Value::text(key.clone()),
                    "values" => value.clone(),
                    _ => Value::list([Value::text(key.clone()), value.clone()]),
                };
                Value::list(map.entries.iter().map(item).chain(map.is_open.then(|| Value::any_items(self.line))))
            }
            // Of a process.
            ("communicate", Shape::Map(map)) => Value::list([map.get("stdout")?.clone(), Value::unknown(self.line)]),
            ("wait" | "poll", Shape::Map(map)) => map.get("returncode")?.clone(),
            ("check_returncode", Shape::Map(map)) => {
                self.throw_on_failure(map.get("returncode")?);
                Value::default()
            }
            ("text" | "toString" | "read", Shape::Map(map)) => map.get("stdout")?.clone(),
            _ => return None,
        })
    }

    pub fn throw_on_failure(&mut self, status: &Value) {
        if status.may_fail() {
            let fails = Value::truth(status.decide(&mut |status| Some(status.as_number()? != 0)), &status.origin);
            self.when(&fails, |machine| _ = machine.throw("CalledProcessError"));
        }
    }

    /// Python's `"{} {name}".format(…)`.
    fn filled(&self, template: &str, call: &LibraryCall) -> Value {
        static FIELD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)\{\{|\}\}|\{(\w*)([^{}]*)\}").expect("valid"));
        let (mut parts, mut done, mut unnamed) = (Vec::new(), 0, call.arguments.iter());
        for found in FIELD.captures_iter(template.as_bytes()) {
            let whole = found.get_match().range();
            let given = found.get(1).map(|name| match &template[name.range()] {
                "" => unnamed.next(),
                name => name.parse().map_or(call.keywords.get(name), |index: usize| call.arguments.get(index)),
            });
            let value = match given {
                None => Value::text(&template[whole.start..=whole.start]),
                Some(Some(value)) if found[2].is_empty() => self.as_string(value),
                Some(value) => self.derive(value),
            };
            parts.extend([Value::text(&template[done..whole.start]), value]);
            done = whole.end;
        }
        Value::concat(parts.into_iter().chain([Value::text(&template[done..])]))
    }

    fn text_method(&mut self, call: &LibraryCall, text: &Value) -> Option<Value> {
        let first = call.argument(0);
        let is_blank = text.as_text().is_some_and(|text| text.trim().is_empty());
        let test = |machine: &mut Self, holds: fn(&str, &str) -> bool| {
            machine.note(&text.origin, Use::Read);
            Value::truth(text.decide(&mut |text| Some(holds(&text.as_text()?, &first.as_text()?))), &text.origin)
        };
        Some(match call.name {
            "strip" | "trim" | "rstrip" | "trimEnd" | "lstrip" | "trimStart" | "Trim" if call.arguments.is_empty() => {
                text.edited(&|part, is_first, is_last| {
                    let part = if is_first { part.trim_start() } else { part };
                    if is_last { part.trim_end() } else { part }.to_owned()
                })
            }
            "lower" | "toLowerCase" | "casefold" => text.edited(&|part, _, _| part.to_lowercase()),
            "upper" | "toUpperCase" => text.edited(&|part, _, _| part.to_uppercase()),
            "includes" | "Contains" => self.apply(Op::Contains, vec![text.clone(), first]),
            "startswith" | "startsWith" | "StartsWith" => test(self, |text, start| text.starts_with(start)),
            "endswith" | "endsWith" => test(self, |text, end| text.ends_with(end)),
            "count" if is_blank => Value::number(0).tainted(&text.origin),
            // In JavaScript this is a method of the text, and in Python of the pattern.
            "match" if self.language() != Language::Python => self.search(&first, text),
            "test" | "exec" | "search" | "match" | "findall" if text.as_text().is_none() => self.search(text, &first),
            "join" if text.as_text().is_some() => Value::joined(&self.iterated(&first), &text.sketch()).at(self.line),
            "split" | "splitlines" if let Some(known) = text.known() => {
                let words: Vec<&str> = match &*first.known()? {
                    "" if call.name == "split" => known.split_whitespace().collect(),
                    "" => known.lines().collect(),
                    separator => known.split(separator).collect(),
                };
                let words =
                    Value::list(words.into_iter().map(|word| Value::text(word).at(self.line).tainted(&text.origin)));
                self.allocate(words.tainted(&text.origin), self.offset)
            }
            "replace" | "replaceAll" | "Replace" if is_blank => text.clone(),
            "format" if let Some(template) = text.as_text() => self.filled(&template, call).at(text.line),
            "format" | "replace" | "replaceAll" | "Replace" | "substitute" | "safe_substitute" => {
                let given = call.arguments.iter().chain(call.keywords.entries.iter().map(|(_, value)| value));
                self.resemble(text, &Vec::from_iter(given.cloned()))
            }
            "get" => self.member(text, &first),
            "resolve" | "absolute" if call.arguments.is_empty() => self.resolve(text),
            "joinpath" => crate::flow::disk::resolve(text, &first),
            "exists" | "is_file" | "is_dir" => self.file_test(Op::Exists, text),
            "read_text" => self.contents(text),
            "write_text" | "write" if !text.is_opaque() || call.name == "write_text" => {
                self.write(text, first, call.name == "write");
                Value::default()
            }
            "unlink" => {
                self.remove(text);
                Value::default()
            }
            _ => return None,
        })
    }
}
