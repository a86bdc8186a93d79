//! Operators.

use super::status_of;
use crate::flow::language::Language;
use crate::flow::machine::{Machine, Use};
use crate::flow::programs::formatted;
use crate::flow::step::Op;
use crate::flow::value::{Map, Shape, Value};
use crate::source::Found;

/// Patterns are tried only on short texts, since a glob may take the product of the two lengths.
const MAX_PATTERN_WORK: usize = 1 << 20;

impl Machine<'_> {
    pub(in crate::flow) fn apply(&mut self, op: Op, operands: Vec<Value>) -> Value {
        match (op, &operands[..]) {
            (Op::List, _) => Value::list(operands),
            (Op::Concat, _) => Value::concat(operands.iter().map(|part| self.as_string(part))).at(self.line),
            (Op::Member, [object, key]) => self.member(object, key),
            (Op::Items | Op::Keys, [array]) => array.each(&mut |array| match (&array.shape, op) {
                (Shape::List(_), Op::Items) => array.clone(),
                (Shape::Map(map), Op::Items) => Value::list(map.entries.iter().map(|(_, value)| value.clone())),
                (Shape::Map(_), _) => Value::list(self.iterated(array)),
                (Shape::Nothing | Shape::Outside(_), _) => Value::list([]),
                (_, Op::Items) => Value::list([array.clone()]),
                _ => Value::list([Value::any_items(self.line)]),
            }),
            (Op::Length, [value]) => self.length(value),
            (Op::Grow, [list, more])
                if matches!((&list.shape, self.state.load(list).shape), (Shape::Object(_), Shape::List(_))) =>
            {
                let more = self.iterated(more);
                self.update(list, &mut |old| Value::list([old.items(), more.clone()].concat()));
                list.clone()
            }
            (Op::Add | Op::Grow, [left, right]) => self.add(left, right),
            (Op::Subtract, [left, right]) if let Some(result) = arithmetic(left, right, i64::checked_sub) => result,
            (Op::Divide, [left, right]) if left.as_number().is_none() => {
                Value::concat([left.clone(), Value::text("/"), right.clone()]).at(self.line)
            }
            (Op::Union, [left, right]) if matches!(left.shape, Shape::Object(_) | Shape::Environment) => {
                let mut map = Map::default();
                [left, right].into_iter().for_each(|part| self.merge_into(&mut map, part));
                self.allocate(Value::map(map), self.line as usize)
            }
            (
                Op::Equal | Op::EqualNumber | Op::Less | Op::Contains | Op::MatchesGlob | Op::MatchesRegex,
                [left, right],
            ) => {
                let (left, right) = (self.state.load(left), self.state.load(right));
                let origin = left.origin.union(&right.origin);
                self.note(&origin, Use::Read);
                self.spend(if op == Op::MatchesRegex { 100 } else { left.size() * right.size() / 1024 });
                Value::truth(left.decide(&mut |left| right.decide(&mut |right| self.compare(op, left, right))), &origin)
            }
            (Op::IsEmpty, [value]) => Value::truth(value.decide(&mut Value::is_empty), &value.origin),
            (Op::IsUnset, [value]) => Value::truth(value.decide(&mut Value::is_unset), &value.origin),
            (Op::EscapeGlob, [text]) => text.edited(&|text, _, _| {
                text.chars().flat_map(|c| "*?[\\(".contains(c).then_some('\\').into_iter().chain([c])).collect()
            }),
            (Op::Exists | Op::HasContents, [name]) => self.file_test(op, name),
            (Op::Contents, [name]) => self.contents(name),
            (Op::Glob, [patterns]) if let Some(patterns) = patterns.known() => {
                let mut files = Vec::from_iter(
                    patterns.split_whitespace().flat_map(|pattern| self.matching(&Value::text(pattern))),
                );
                files.retain(|file| matches!(self.look_up(file), Some(Found::File { .. } | Found::Dir { .. })));
                // Files that are not committed may match too.
                if files.is_empty() { Value::unknown(self.line) } else { Value::joined(&files, " ").presumed() }
            }
            (Op::Trim { from_end, longest }, [text, pattern]) => text.each(&mut |text| {
                let trimmed = text
                    .as_text()
                    .zip(pattern.as_text())
                    .and_then(|(text, pattern)| trim(&text, &pattern, from_end, longest));
                trimmed.map_or_else(|| self.derive([text]), |trimmed| Value::text(trimmed).tainted(&text.origin))
            }),
            (Op::Format, [format, values]) if matches!(format.shape, Shape::Text(_)) => {
                let values = match self.state.load(values).shape {
                    Shape::List(items) => items.to_vec(),
                    Shape::Map(_) => return self.resemble(format, &operands),
                    _ => vec![values.clone()],
                };
                let texts = values.iter().map(|value| self.as_string(value));
                formatted(&Vec::from_iter([format.clone()].into_iter().chain(texts))).at(format.line)
            }
            (Op::Substitute, [from, to, words])
                if let Some(((from, to), known)) = from.as_text().zip(to.as_text()).zip(words.known()) =>
            {
                let changed = Value::text(substituted(&from, &to, &known));
                if words.as_text().is_some() { changed } else { changed.presumed() }
            }
            (Op::Substitute, [_, to, words]) => self.resemble(words, std::slice::from_ref(to)),
            (Op::Resemble | Op::Format, [first, ..]) => self.resemble(first, &operands),
            (Op::Expand, [value]) => self.expand(value),
            (Op::Extend, [old, added]) => {
                let is_expanded =
                    matches!(old.shape, Shape::Text(_) | Shape::Concat(_) | Shape::OneOf(_)) && !holds_function(old);
                let added = if is_expanded { self.expand(added) } else { added.clone() };
                old.each(&mut |old| match &old.shape {
                    Shape::Nothing | Shape::Outside(_) => added.clone(),
                    _ => Value::concat([old.clone(), Value::text(" "), added.clone()]),
                })
            }
            _ => self.derive(&operands),
        }
    }

    /// A template with something put in is much the same text.
    pub(in crate::flow) fn resemble(&self, template: &Value, inputs: &[Value]) -> Value {
        let (unknown, text) = (self.derive(inputs.iter().chain([template])), template.sketch());
        if template.is_phrase() { Value::resembling(&text, self.line).tainted(&unknown.origin) } else { unknown }
    }

    /// A value as part of a text.
    pub fn as_string(&self, value: &Value) -> Value {
        match &value.shape {
            Shape::List(items) => Value::joined(items, " "),
            Shape::OneOf(choices) if choices.iter().any(|choice| matches!(choice.shape, Shape::List(_))) => {
                value.each(&mut |choice| self.as_string(choice))
            }
            Shape::Object(_) | Shape::Map(_) | Shape::Import(_) => self.derive([value]),
            _ => value.clone(),
        }
    }

    pub(in crate::flow) fn length(&self, value: &Value) -> Value {
        let loaded = self.state.load(value);
        let length = match &loaded.shape {
            Shape::List(items) if !items.iter().any(Value::is_spread) => Some(items.len()),
            Shape::Map(map) if !map.is_open && !map.inherits => Some(map.entries.len()),
            _ => loaded.as_text().map(|text| text.chars().count()),
        };
        length
            .map_or(Value::unknown(self.line), |length| Value::number(length as i64))
            .tainted(&loaded.origin.decided())
    }

    fn add(&mut self, left: &Value, right: &Value) -> Value {
        let (first, second) = (self.state.load(left), self.state.load(right));
        let has = |value: &Value, test: fn(&Shape) -> bool| {
            value.settled().alternatives().iter().any(|choice| test(&choice.shape))
        };
        let [is_list, is_number] =
            [|shape: &Shape| matches!(shape, Shape::List(_)), |shape: &Shape| matches!(shape, Shape::Number(_))];
        let is_text = |value: &Value| has(value, |shape| matches!(shape, Shape::Text(_) | Shape::Concat(_)));
        match self.language() {
            Language::PowerShell if has(&first, is_list) || has(&second, is_list) => Value::list(
                [first, second]
                    .into_iter()
                    .flat_map(|part| self.apply(Op::Items, vec![part]).items())
                    .collect::<Vec<_>>(),
            ),
            _ if has(&first, is_list) || has(&second, is_list) => {
                let list = Value::list(first.items().into_iter().chain(second.items()));
                self.allocate(list, self.line as usize)
            }
            language
                if language == Language::Shell
                    || ((has(&first, is_number) || has(&second, is_number))
                        && !is_text(&first)
                        && !is_text(&second)) =>
            {
                // Counting the turns of a loop would only take one more of them.
                let counts = !self.context.is_in_loop || self.assumes_success;
                arithmetic(&first, &second, i64::checked_add)
                    .filter(|_| counts)
                    .unwrap_or_else(|| self.derive([left, right]))
            }
            _ => Value::concat([self.as_string(&first), self.as_string(&second)]),
        }
    }

    pub(in crate::flow) fn compare(&self, op: Op, left: &Value, right: &Value) -> Option<bool> {
        match (op, &left.shape) {
            (Op::EqualNumber, _) => Some(left.as_number()? == right.as_number()?),
            (Op::Less, _) => Some(left.as_number()? < right.as_number()?),
            (Op::Contains, Shape::List(items)) => {
                let answers = Vec::from_iter(
                    items.iter().map(|item| item.decide(&mut |item| self.compare(Op::Equal, item, right))),
                );
                if answers.contains(&Some(true)) {
                    Some(true)
                } else {
                    answers.iter().all(Option::is_some).then_some(false)
                }
            }
            (Op::Contains, Shape::Map(map)) => match map.get(&right.as_text()?) {
                Some(entry) => entry.decide(&mut |entry| Some(entry.shape != Shape::Nothing).filter(|is_set| *is_set)),
                None => (!map.is_open && !map.inherits).then_some(false),
            },
            (Op::Contains, _) if left.as_text()?.trim().is_empty() && right.is_opaque() => Some(false),
            (Op::Contains, _) => Some(left.as_text()?.contains(&*right.as_text()?)),
            (Op::MatchesGlob, _) if right.as_text()? == "*" => Some(true),
            (Op::MatchesGlob, _) => glob_matches(&right.as_text()?, &left.as_text()?),
            (Op::MatchesRegex, _) => regex_matches(&right.as_text()?, &left.as_text()?),
            _ => {
                let (one, other) = (left.as_text()?, right.as_text()?);
                match self.language() {
                    Language::PowerShell => Some(one.eq_ignore_ascii_case(&other)),
                    // JavaScript's `==` takes `0` for `"0"`, and its `===` does not.
                    language if language.is_program() && one == other && left.shape != right.shape => {
                        [left, right].iter().any(|value| value.shape == Shape::Nothing).then_some(false)
                    }
                    _ => Some(one == other),
                }
            }
        }
    }

    /// A file that the repository lacks may be made by any program, and so may one that was removed.
    pub(in crate::flow) fn file_test(&mut self, op: Op, name: &Value) -> Value {
        if let Some(written) =
            self.state.disk.written(&self.resolve(name)).filter(|written| written.origin.is_watched())
        {
            let holds = if op == Op::Exists {
                Some(true)
            } else {
                written.decide(&mut Value::is_empty).map(|is_empty| !is_empty)
            };
            return Value::truth(holds, &if op == Op::Exists { Default::default() } else { written.origin.clone() });
        }
        let is_there = matches!(self.look_up(name), Some(Found::File { .. } | Found::Dir { .. }));
        Value::truth((is_there && op == Op::Exists).then_some(true), &name.origin)
    }

    pub(in crate::flow) fn set_status(&mut self, holds: Option<bool>, tested: &Value) {
        self.state.status = status_of(holds, tested);
    }

    /// A Make variable's value, with each reference in it expanded.
    pub(super) fn expand(&mut self, value: &Value) -> Value {
        if !holds_function(value) {
            return value.clone();
        }
        let expanded = value.each(&mut |choice| match &choice.shape {
            Shape::Function(closure) => self.invoke(closure, None),
            Shape::Concat(parts) => Value::concat(parts.iter().map(|part| self.expand(part)).collect::<Vec<_>>()),
            _ => choice.clone(),
        });
        expanded.at(value.line)
    }
}

fn holds_function(value: &Value) -> bool {
    matches!(value.shape, Shape::Function(_)) || value.parts().any(holds_function)
}

fn arithmetic(left: &Value, right: &Value, op: fn(i64, i64) -> Option<i64>) -> Option<Value> {
    let number = |value: &Value| if value.shape == Shape::Nothing { Some(0) } else { value.as_number() };
    Some(Value::number(op(number(left)?, number(right)?)?).tainted(&left.origin.union(&right.origin)))
}

fn substituted(from: &str, to: &str, words: &str) -> String {
    let changed = |word: &str| match from.split_once('%') {
        Some((start, end)) => Some(to.replacen('%', word.strip_prefix(start)?.strip_suffix(end)?, 1)),
        None => (word == from).then(|| to.to_owned()),
    };
    let words = words.split_whitespace().take(MAX_PATTERN_WORK / (to.len() + 1));
    Vec::from_iter(words.map(|word| changed(word).unwrap_or(word.to_owned()))).join(" ")
}

fn trim(text: &str, pattern: &str, from_end: bool, longest: bool) -> Option<String> {
    if text.len() * text.len() * pattern.len() > MAX_PATTERN_WORK {
        return None;
    }
    let mut cuts = Vec::from_iter(text.char_indices().map(|(at, _)| at).chain([text.len()]));
    if from_end != longest {
        cuts.reverse();
    }
    for (start, end) in cuts.into_iter().map(|at| text.split_at(at)) {
        if glob_matches(pattern, if from_end { end } else { start })? {
            return Some(if from_end { start } else { end }.to_owned());
        }
    }
    Some(text.to_owned())
}

/// `None` for a pattern with a class or a group. Those are rare, and compiling a matcher for every `case` is slow.
fn glob_matches(pattern: &str, text: &str) -> Option<bool> {
    if pattern.len() * text.len() > MAX_PATTERN_WORK {
        return None;
    }
    // Whether the pattern so far matches the text up to each place.
    let text = Vec::from_iter(text.chars());
    let mut reached = Vec::from_iter((0..=text.len()).map(|at| at == 0));
    let mut pattern = pattern.chars();
    while let Some(c) = pattern.next() {
        let wanted = match c {
            '[' | '(' if text.is_empty() => return (c == '[').then_some(false),
            '[' | '(' => return None,
            '*' => {
                (1..reached.len()).for_each(|at| reached[at] |= reached[at - 1]);
                continue;
            }
            '?' => None,
            '\\' => pattern.next(),
            _ => Some(c),
        };
        for at in (0..text.len()).rev() {
            reached[at + 1] = reached[at] && wanted.is_none_or(|wanted| wanted == text[at]);
        }
        reached[0] = false;
    }
    reached.pop()
}

pub(in crate::flow) fn regex_matches(pattern: &str, text: &str) -> Option<bool> {
    Some(regex::RegexBuilder::new(pattern).size_limit(200_000).build().ok()?.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_a_case() {
        for (pattern, text, holds) in
            [("a*c", "abbc", true), ("a?", "a", false), ("\\*", "x", false), ("*x*", "", false)]
        {
            assert_eq!(glob_matches(pattern, text), Some(holds), "{pattern}");
        }
        assert_eq!(glob_matches("[ab]", "a"), None);
    }

    #[test]
    fn each_end_is_trimmed_both_ways() {
        let trimmed = [(false, false, "*/"), (false, true, "*/"), (true, false, "/*"), (true, true, "/*")]
            .map(|(from_end, longest, pattern)| trim("a/b/c", pattern, from_end, longest).unwrap());
        assert_eq!(trimmed, ["b/c", "c", "a/b", "a"]);
    }
}
