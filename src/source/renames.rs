//! Pairs deleted files with the added files that they became.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;

use super::{Changed, Id, Store, path};

/// A line in more files than this says nothing about which became which. Skipping it keeps the
/// search linear.
const MAX_FILES_SHARING_A_LINE: usize = 16;
/// Past these, a file pairs only with an identical one.
const MAX_LINES_OF_A_FILE: usize = 10_000;
const MAX_LINES_HELD: usize = 1_500_000;

/// Old path to new path. Identical files always pair; files are read, to pair those that are at
/// least half alike, only where `worth_reading` says so of an old path.
pub fn find(
    changes: &[Changed],
    store: &Store,
    worth_reading: impl Fn(&str) -> bool,
) -> Result<HashMap<String, String>> {
    let files = |side: fn(&Changed) -> Option<Id>| -> Vec<(&str, Id)> {
        changes.iter().filter_map(|change| Some((change.path.as_str(), side(change)?))).collect()
    };
    let mut deleted = files(|change| if change.new.is_none() { change.old.as_ref()?.file_id() } else { None });
    let mut added = files(|change| if change.old.is_none() { change.new.as_ref()?.file_id() } else { None });
    let mut renames = HashMap::new();
    for same_name in [true, false] {
        let key = |(path, id): &(&str, Id)| (*id, same_name.then(|| path::name(path).to_owned()));
        let mut by_key: HashMap<_, Vec<&str>> = HashMap::new();
        added.iter().rev().for_each(|file| by_key.entry(key(file)).or_default().push(file.0));
        deleted.retain(|file| {
            let new = by_key.get_mut(&key(file)).and_then(Vec::pop);
            renames.extend(new.map(|new| (file.0.to_owned(), new.to_owned())));
            new.is_none()
        });
        let taken: HashSet<&String> = renames.values().collect();
        added.retain(|(path, _)| !taken.contains(&(*path).to_owned()));
    }
    deleted.retain(|(path, _)| worth_reading(path));
    let ending = |path: &str| path::name(path).rsplit_once('.').map(|(_, ending)| ending.to_owned());
    let endings: HashSet<_> = deleted.iter().map(|(path, _)| ending(path)).collect();
    added.retain(|(path, _)| endings.contains(&ending(path)));
    if !added.is_empty() {
        renames.extend(similar_pairs(&deleted, &added, store)?);
    }
    Ok(renames)
}

fn similar_pairs(deleted: &[(&str, Id)], added: &[(&str, Id)], store: &Store) -> Result<Vec<(String, String)>> {
    store.prefetch(deleted.iter().chain(added).map(|(_, id)| *id))?;
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    // Each distinct line with its length, which is its weight.
    let lines = |(_, id): &(&str, Id), room: usize| -> Result<HashMap<u64, usize>> {
        let bytes = store
            .read(*id)?
            .bytes()
            .filter(|bytes| memchr::memchr_iter(b'\n', bytes).count() < room.min(MAX_LINES_OF_A_FILE));
        let bytes = bytes.unwrap_or_default();
        Ok(bytes
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .map(|line| (hasher.hash_one(line), line.len()))
            .collect())
    };
    let mut room = MAX_LINES_HELD;
    let held = |file| lines(file, room).inspect(|lines| room = room.saturating_sub(lines.len()));
    let new_lines = added.iter().map(held).collect::<Result<Vec<_>>>()?;
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, lines) in new_lines.iter().enumerate() {
        lines.keys().for_each(|line| holders.entry(*line).or_default().push(index));
    }
    let mut scored = Vec::new();
    for (old, file) in deleted.iter().enumerate() {
        let old_lines = lines(file, MAX_LINES_OF_A_FILE)?;
        let rare = old_lines
            .keys()
            .filter_map(|line| holders.get(line))
            .filter(|files| files.len() <= MAX_FILES_SHARING_A_LINE);
        for new in rare.flatten().copied().collect::<HashSet<_>>() {
            let shared: usize =
                old_lines.iter().filter(|(line, _)| new_lines[new].contains_key(line)).map(|(_, length)| length).sum();
            let larger = old_lines.values().sum::<usize>().max(new_lines[new].values().sum()).max(1);
            if shared * 2 >= larger {
                scored.push((std::cmp::Reverse(shared * 1000 / larger), old, new));
            }
        }
    }
    scored.sort_unstable();
    let (mut old_taken, mut new_taken) = (HashSet::new(), HashSet::new());
    scored.retain(|&(_, old, new)| !old_taken.contains(&old) && new_taken.insert(new) && old_taken.insert(old));
    Ok(scored.into_iter().map(|(_, old, new)| (deleted[old].0.to_owned(), added[new].0.to_owned())).collect())
}
