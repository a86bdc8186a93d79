//! Follows things across a change, so that what only moved is not taken for new.

use std::hash::Hash;

use foldhash::HashMap;

use crate::base::cause::Side;

/// The base's item and the head's.
pub type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

/// Pairs items pass by pass. Each pass takes only those that are still single.
pub struct Pairing<'a, T> {
    /// The base's items, until each is taken.
    singles: Vec<Option<&'a T>>,
    pairs: Vec<Pair<'a, T>>,
}

impl<'a, T> Pairing<'a, T> {
    pub fn of(base: &'a [T], head: &'a [T]) -> Self {
        Self { singles: base.iter().map(Some).collect(), pairs: head.iter().map(|item| (None, Some(item))).collect() }
    }

    /// Pairs those with equal keys, in order. An item with no key sits this pass out.
    pub fn by<K: Eq + Hash>(mut self, key: impl Fn(&'a T, Side) -> Option<K>) -> Self {
        let mut waiting: HashMap<K, Vec<usize>> = HashMap::default();
        for (index, item) in self.singles.iter().enumerate().rev() {
            if let Some(key) = item.and_then(|item| key(item, Side::Base)) {
                waiting.entry(key).or_default().push(index);
            }
        }
        if waiting.is_empty() {
            return self;
        }
        for (old, new) in self.pairs.iter_mut().filter(|(old, _)| old.is_none()) {
            let index = new.and_then(|item| waiting.get_mut(&key(item, Side::Head)?)?.pop());
            *old = index.and_then(|index| self.singles[index].take());
        }
        self
    }

    /// What was moved and reworded at once still shares most of its words.
    pub fn by_similar(self, text: impl Fn(&T) -> &str) -> Self {
        self.by_test(|old, new| is_similar(text(old), text(new)))
    }

    /// Compares each with each, and so only the first few that are still single.
    pub fn by_test(mut self, is_same: impl Fn(&T, &T) -> bool) -> Self {
        const MAX_COMPARED: usize = 200;
        self.singles.retain(Option::is_some);
        for (old, new) in self.pairs.iter_mut().filter(|(old, _)| old.is_none()).take(MAX_COMPARED) {
            let is_alike = |single: &Option<&T>| single.zip(*new).is_some_and(|(old, new)| is_same(old, new));
            *old = self.singles.iter().take(MAX_COMPARED).position(is_alike).and_then(|at| self.singles.remove(at));
        }
        self
    }

    /// The head's items come first and in order, then what only the base has.
    pub fn finish(self) -> Vec<Pair<'a, T>> {
        self.pairs.into_iter().chain(self.singles.into_iter().flatten().map(|item| (Some(item), None))).collect()
    }
}

pub fn is_similar(old: &str, new: &str) -> bool {
    let start = |text: &str| text.chars().take(400).collect::<String>();
    !new.is_empty() && strsim::sorensen_dice(&start(old), &start(new)) > 0.6
}
