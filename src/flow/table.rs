//! A persistent map. A copy costs nothing, and a join looks only at what two copies no longer share.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::quality::FixedState;

const WIDTH: usize = 16;

type Level<T> = Option<Arc<[T; WIDTH]>>;
type Bucket<K, V> = Option<Arc<Vec<(K, V)>>>;

#[derive(Clone, Debug)]
pub struct Table<K, V>(Level<Level<Bucket<K, V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

pub fn hash(key: impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}

fn slots(key: impl Hash) -> (usize, usize) {
    let hash = hash(key) as usize;
    (hash % WIDTH, hash / WIDTH % WIDTH)
}

fn is_shared<T>(one: Option<&Arc<T>>, other: Option<&Arc<T>>) -> bool {
    one.map(Arc::as_ptr) == other.map(Arc::as_ptr)
}

impl<K: Clone + Hash + Eq, V: Clone> Table<K, V> {
    fn row(&self, row: usize) -> Option<&Arc<[Bucket<K, V>; WIDTH]>> {
        self.0.as_ref()?[row].as_ref()
    }

    fn bucket(&self, (row, column): (usize, usize)) -> Option<&Arc<Vec<(K, V)>>> {
        self.row(row)?[column].as_ref()
    }

    fn bucket_mut(&mut self, (row, column): (usize, usize)) -> &mut Vec<(K, V)> {
        let row = &mut Arc::make_mut(self.0.get_or_insert_default())[row];
        Arc::make_mut(Arc::make_mut(row.get_or_insert_default())[column].get_or_insert_default())
    }

    pub fn entry<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&(K, V)>
    where
        K: Borrow<Q>,
    {
        self.bucket(slots(key))?.iter().find(|(own, _)| own.borrow() == key)
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entry(key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: K, value: V) {
        let bucket = self.bucket_mut(slots(&key));
        match bucket.iter_mut().find(|(own, _)| *own == key) {
            Some((_, old)) => *old = value,
            None => bucket.push((key, value)),
        }
    }

    pub fn remove(&mut self, key: &K) {
        self.bucket_mut(slots(key)).retain(|(own, _)| own != key);
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        let rows = self.0.iter().flat_map(|rows| rows.iter().flatten());
        rows.flat_map(|row| row.iter().flatten()).flat_map(|bucket| bucket.iter())
    }
}

impl<K: Clone + Hash + Eq, V: Clone + PartialEq> Table<K, V> {
    /// Sets each entry in which the two differ to what `merge` makes of it.
    pub fn merge(&mut self, other: &Self, tally: &mut Tally, merge: impl Fn(&K, Option<&V>, Option<&V>) -> V) {
        if is_shared(self.0.as_ref(), other.0.as_ref()) {
            return;
        }
        let mut changes = Vec::new();
        let rows = (0..WIDTH).filter(|&row| !is_shared(self.row(row), other.row(row)));
        for slot in rows.flat_map(|row| (0..WIDTH).map(move |column| (row, column))) {
            if is_shared(self.bucket(slot), other.bucket(slot)) {
                continue;
            }
            let [own, others] = [&*self, other].map(|table| table.bucket(slot).map_or(&[][..], |bucket| bucket));
            let find = |entries: &[(K, V)], key: &K| entries.iter().position(|(own, _)| own == key);
            tally.work += 2 * (own.len() + others.len());
            for (key, _) in own.iter().chain(others.iter().filter(|(key, _)| find(own, key).is_none())) {
                let [old, new] = [own, others].map(|entries| find(entries, key).map(|at| &entries[at].1));
                if old != new {
                    tally.work += 20;
                    changes.extend(
                        Some(merge(key, old, new))
                            .filter(|merged| Some(merged) != old)
                            .map(|merged| (key.clone(), merged)),
                    );
                }
            }
        }
        tally.has_changed |= !changes.is_empty();
        changes.into_iter().for_each(|(key, value)| self.set(key, value));
    }
}

/// What a join took, and whether it added anything.
#[derive(Default)]
pub struct Tally {
    pub work: usize,
    pub has_changed: bool,
}
