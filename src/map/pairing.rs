//! Follows things across a change, so that what only moved is not taken for new.

use foldhash::HashMap;

pub type Pair<'a, T> = (Option<&'a T>, Option<&'a T>);

/// What to match by in one pass. The flag is true for the base's side.
pub type Key<'k, T> = &'k dyn Fn(&T, bool) -> Option<String>;

/// Pairs items pass by pass, each pass taking those with equal keys that are still single. The
/// head's items come first and in order, then what only the base has.
pub fn pair_up<'a, T>(
    base: impl IntoIterator<Item = &'a T>,
    head: impl IntoIterator<Item = &'a T>,
    passes: &[Key<T>],
) -> Vec<Pair<'a, T>> {
    let mut singles: Vec<Option<&T>> = base.into_iter().map(Some).collect();
    let mut pairs: Vec<Pair<T>> = head.into_iter().map(|item| (None, Some(item))).collect();
    for key in passes {
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, item) in singles.iter().enumerate().rev() {
            if let Some(key) = item.and_then(|item| key(item, true)) {
                waiting.entry(key).or_default().push(index);
            }
        }
        for (old, new) in
            pairs.iter_mut().filter(|(old, _)| old.is_none()).take_while(|_| !waiting.is_empty()).collect::<Vec<_>>()
        {
            *old =
                new.and_then(|item| waiting.get_mut(&key(item, false)?)?.pop()).and_then(|index| singles[index].take());
        }
    }
    pairs.extend(singles.into_iter().flatten().map(|item| (Some(item), None)));
    pairs
}
