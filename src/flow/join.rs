//! The one join: what a value is after either of two paths. Also what can be said of all its alternatives.

use std::borrow::Cow;

use foldhash::HashSet;

use super::value::{Map, Shape, Value};

const MAX_ALTERNATIVES: usize = 24;

impl Value {
    /// What both have in common is kept apart from what differs, so `n` optional flags take `n` parts and not `2ⁿ`.
    pub fn join(&self, other: &Self) -> Self {
        let is_text = |value: &Self| matches!(value.shape, Shape::Text(_) | Shape::Concat(_));
        let joined = match (&self.shape, &other.shape) {
            (own, others) if own == others => return self.clone().tainted(&other.origin),
            (Shape::List(own), Shape::List(others)) => join_lists(own, others),
            (Shape::Map(own), Shape::Map(others)) => Self::map(join_maps(own, others, &Self::join)),
            (Shape::Presumed(own), Shape::Presumed(others)) => own.join(others).presumed(),
            _ if is_text(self) && is_text(other) => join_texts(self, other),
            _ => one_of(self, other),
        };
        joined.tainted(&self.origin.union(&other.origin)).at(self.line.max(other.line))
    }

    /// Either of the two, each as a whole.
    pub(super) fn or(&self, other: &Self) -> Self {
        one_of(self, other)
    }

    pub fn join_all(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values.into_iter().reduce(|all, value| all.join(&value))
    }

    /// The join at the head of a loop, which must stop growing. After the first round it gives up on what still changes.
    pub fn widen(&self, next: &Self, round: usize) -> Self {
        let joined = self.join(next);
        let is_counter = [self, next].iter().any(|value| matches!(value.shape, Shape::Number(_)));
        let is_finite = |value: &Self| matches!(value.shape, Shape::Nothing | Shape::Object(_) | Shape::Function(_));
        if joined.shape == self.shape || (round == 0 && !is_counter) || next.alternatives().iter().all(is_finite) {
            return joined;
        }
        // One more of a flag that it already has changes only how many there are.
        let words = |value| HashSet::<Cow<str>>::from_iter(Self::leaves(value));
        let only_repeats = !is_counter && words(self) == words(next);
        let widened = match (&self.shape, &next.shape) {
            (Shape::Map(own), Shape::Map(others)) => Self::map(join_maps(own, others, &|a, b| a.widen(b, round))),
            (Shape::List(_), Shape::List(_)) if only_repeats => self.clone(),
            (Shape::List(own), Shape::List(others)) => {
                let shared = own.iter().zip(others.iter()).take_while(|(a, b)| a == b && !a.is_spread());
                Self::list(shared.map(|(item, _)| item.clone()).chain([Self::any_items(self.line)]))
            }
            (Shape::Unknown { .. }, _) => self.clone(),
            _ if only_repeats => self.clone().presumed(),
            _ => Self::resembling(&joined.sketch(), joined.line),
        };
        widened.tainted(&joined.origin)
    }

    /// Its words, with one entry for all that are unknown.
    fn leaves(&self) -> Vec<Cow<'_, str>> {
        match &self.shape {
            Shape::Text(text) => text.split_whitespace().map(Cow::Borrowed).collect(),
            _ if self.parts().next().is_some() => self.parts().flat_map(Self::leaves).collect(),
            Shape::List(_) | Shape::Nothing => Vec::new(),
            _ => vec![self.as_text().unwrap_or_default()],
        }
    }

    /// The join of `change` on each alternative.
    pub fn each(&self, change: &mut dyn FnMut(&Self) -> Self) -> Self {
        match &self.shape {
            Shape::OneOf(choices) => {
                let changed = Self::join_all(choices.iter().map(|choice| choice.each(change)));
                changed.unwrap_or_default().tainted(&self.origin.decided())
            }
            Shape::Presumed(inner) => inner.each(change).presumed().tainted(&self.origin.decided()),
            _ => change(self),
        }
    }

    /// Its alternatives with none left inside them, or `None` if there are more than `limit`.
    pub fn expanded(&self, limit: usize) -> Option<Vec<Self>> {
        let mut all = Vec::new();
        match &self.shape {
            Shape::OneOf(choices) => {
                choices.iter().try_for_each(|choice| choice.expanded(limit).map(|more| all.extend(more)))?
            }
            Shape::Concat(parts) => {
                let mut starts = vec![Vec::new()];
                for part in parts.iter() {
                    let endings = part.expanded(limit).filter(|endings| endings.len() * starts.len() <= limit)?;
                    if let [only] = &endings[..] {
                        starts.iter_mut().for_each(|start| start.push(only.clone()));
                        continue;
                    }
                    let longer = |start: Vec<Self>| {
                        endings.iter().map(move |end| [&start[..], std::slice::from_ref(end)].concat())
                    };
                    starts = starts.into_iter().flat_map(longer).collect();
                }
                all.extend(starts.into_iter().map(Self::concat));
            }
            _ => all.push(self.clone()),
        }
        (all.len() <= limit).then_some(all)
    }

    /// The answer of `test`, if every alternative gives the same.
    pub fn decide(&self, test: &mut dyn FnMut(&Self) -> Option<bool>) -> Option<bool> {
        let all = self.expanded(MAX_ALTERNATIVES).unwrap_or_else(|| vec![self.clone()]);
        let mut answers = all.iter().map(test);
        let first = answers.next()??;
        answers.all(|answer| answer == Some(first)).then_some(first)
    }
}

fn one_of(one: &Value, other: &Value) -> Value {
    let mut choices: Vec<Value> = Vec::new();
    let is_unknown = |value: &Value| matches!(value.shape, Shape::Unknown { resembles: None, .. });
    for choice in one.alternatives().iter().chain(other.alternatives()) {
        match choices.iter_mut().find(|known| known.shape == choice.shape || (is_unknown(known) && is_unknown(choice)))
        {
            Some(known) => *known = known.clone().tainted(&choice.origin),
            None => choices.push(choice.clone()),
        }
    }
    if choices.len() == 1 {
        return choices.remove(0);
    }
    let (count, all) = (choices.len(), Value::from(Shape::OneOf(choices.into())));
    if count > MAX_ALTERNATIVES { Value::resembling(&all.sketch(), all.line).tainted(&all.origin) } else { all }
}

fn join_lists(one: &[Value], other: &[Value]) -> Value {
    let is_same = |(a, b): &(&Value, &Value)| a.shape == b.shape;
    let merged = |(a, b): (&Value, &Value)| a.join(b);
    let start = Vec::from_iter(one.iter().zip(other).take_while(is_same).map(merged));
    let (one, other) = (&one[start.len()..], &other[start.len()..]);
    let end = Vec::from_iter(one.iter().rev().zip(other.iter().rev()).take_while(is_same).map(merged));
    let as_choice = |items: &[Value]| match items {
        [only] if let Shape::Spread(inner) = &only.shape => Value::clone(inner),
        _ => Value::list(items.iter().cloned()),
    };
    let middle = match (&one[..one.len() - end.len()], &other[..other.len() - end.len()]) {
        ([one], [other]) if !one.is_spread() && !other.is_spread() => one.join(other),
        (one, other) => Shape::Spread(one_of(&as_choice(one), &as_choice(other)).into()).into(),
    };
    Value::list(start.into_iter().chain([middle]).chain(end.into_iter().rev()))
}

fn join_maps(one: &Map, other: &Map, join: &dyn Fn(&Value, &Value) -> Value) -> Map {
    let only_others = other.entries.iter().filter(|(key, _)| one.get(key).is_none());
    let entry = |(key, _): &(std::sync::Arc<str>, Value)| {
        let [own, others] = [one, other].map(|map| map.get(key).cloned().unwrap_or_default());
        (key.clone(), join(&own, &others))
    };
    Map {
        entries: one.entries.iter().chain(only_others).map(entry).collect(),
        is_open: one.is_open || other.is_open,
        inherits: one.inherits || other.inherits,
    }
}

fn join_texts(one: &Value, other: &Value) -> Value {
    let shared = one.pieces().iter().zip(other.pieces()).take_while(|(a, b)| a.shape == b.shape).count();
    let mut start = one.pieces()[..shared].to_vec();
    let mut rests = [one, other].map(|value| value.pieces()[shared..].to_vec());
    if let [Some(Shape::Text(a)), Some(Shape::Text(b))] = rests.each_ref().map(|rest| Some(rest.first()?.shape.clone()))
    {
        let common = &a[..a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(x, y)| x == y).count())];
        // A word is never cut in two.
        let is_gap = |text: &str| text[common.len()..].chars().next().is_none_or(char::is_whitespace);
        let cut =
            if is_gap(&a) && is_gap(&b) { common.len() } else { common.rfind([' ', '\n']).map_or(0, |at| at + 1) };
        start.push(Value::text(&a[..cut]));
        (rests[0][0], rests[1][0]) = (Value::text(&a[cut..]).at(one.line), Value::text(&b[cut..]).at(other.line));
    }
    let [one, other] = rests.map(Value::concat);
    Value::concat(start.into_iter().chain([one_of(&one, &other)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Value {
        Value::list(text.split_whitespace().map(Value::text))
    }

    fn texts(value: &Value) -> Vec<String> {
        value.expanded(99).unwrap().iter().map(|choice| choice.sketch().into_owned()).collect()
    }

    #[test]
    fn a_join_of_texts_stands_for_just_those_texts() {
        for (one, other) in [("0", "1"), ("1", "10"), ("-a", "-a -b"), ("see é", "see è"), ("", "x y")] {
            assert_eq!(texts(&Value::text(one).join(&Value::text(other))), [one, other]);
        }
    }

    #[test]
    fn optional_items_add_up_and_do_not_multiply() {
        let optional = |list: Value, n| list.join(&Value::list(list.items().into_iter().chain([Value::number(n)])));
        assert_eq!((0..40).fold(words("a b"), optional).items().len(), 42);
    }

    #[test]
    fn joining_again_changes_nothing() {
        for (one, other) in [(words("a b c"), words("a c")), (Value::text("a b"), Value::text("a c"))] {
            let joined = one.join(&other);
            assert_eq!((joined.join(&one), joined.join(&other)), (joined.clone(), joined));
        }
    }

    #[test]
    fn a_growing_text_stops_growing() {
        let grow =
            |text: Value, round| text.widen(&Value::concat([text.clone(), Value::text(format!(" {round}"))]), round);
        let after_three = (0..3).fold(Value::text("a"), grow);
        assert_eq!(grow(after_three.clone(), 3), after_three);
    }

    #[test]
    fn a_list_that_loses_an_item_is_not_taken_to_keep_it() {
        assert!(words("a b").widen(&words("a"), 1).items()[1].is_spread());
    }

    #[test]
    fn a_test_is_decided_only_if_all_alternatives_agree() {
        let is_short = &mut |value: &Value| Some(value.as_text()?.len() < 2);
        assert_eq!(Value::text("a").join(&Value::text("b")).decide(is_short), Some(true));
        assert_eq!(Value::text("a").join(&Value::text("bc")).decide(is_short), None);
        assert_eq!(Value::text("a").presumed().decide(is_short), None);
    }
}
