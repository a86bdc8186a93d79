//! What merging a head into a base would give, and the way back to the pull request's own lines.

use std::collections::HashMap;
use std::collections::hash_map::Entry::Vacant;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use similar::{DiffOp, MergeResolution, TextDiff, TextMerge};

use super::{Changed, Entry, Id, Snapshot, Store, renames};

/// At worst, comparing files takes time by their length to the power of 1.5. A longer one counts as a conflict.
const MAX_MERGED_LINES: usize = 200_000;
/// After this a diff is rougher, which can only move a comment into the review's body.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

pub struct Merge {
    /// Where the head left the base: the left side of the pull request's diff.
    pub ancestor: Snapshot,
    pub base: Snapshot,
    pub head: Snapshot,
    pub merged: Snapshot,
    /// Paths where the two sides conflict, and the head's side was taken.
    pub conflicts: Vec<String>,
    /// For files that the base renamed: the new path to the old.
    renamed_on_base: HashMap<String, String>,
    /// The line differences of each pair of files that was asked about.
    diffs: Mutex<HashMap<(Id, Id), Vec<DiffOp>>>,
}

impl Merge {
    /// A change with nothing to merge: `head` replaces `base`.
    pub fn direct(base: Snapshot, head: Snapshot) -> Self {
        Self {
            ancestor: base.clone(),
            merged: head.clone(),
            base,
            head,
            conflicts: Vec::new(),
            renamed_on_base: HashMap::new(),
            diffs: Mutex::default(),
        }
    }

    pub fn three_way(ancestor: Snapshot, base: Snapshot, head: Snapshot) -> Result<Self> {
        let on_base = ancestor.changes(&base)?;
        if on_base.is_empty() {
            return Ok(Self::direct(base, head));
        }
        let on_head = ancestor.changes(&head)?;
        let store = &*base.store;
        let (base_changes, head_changes) = (by_path(&on_base), by_path(&on_head));
        let base_renames = renames::find(&on_base, store, |path| head_changes.contains_key(path))?;
        let head_renames = renames::find(&on_head, store, |path| base_changes.contains_key(path))?;
        let contested = head_renames.iter().filter(|(old, _)| base_changes.contains_key(old.as_str()));
        let mut edits: HashMap<String, Option<Entry>> =
            on_head.iter().map(|change| (change.path.clone(), change.new.clone())).collect();
        for (_, new) in contested {
            edits.remove(new);
        }

        let mut clashes = Vec::new();
        for change in on_head.iter().filter(|change| base_changes.contains_key(change.path.as_str())) {
            let base_path = base_renames.get(&change.path).unwrap_or(&change.path);
            let head_path = head_renames.get(&change.path);
            edits.extend([(change.path.clone(), None), (base_path.clone(), None)]);
            let theirs = head.entry(head_path.unwrap_or(&change.path)).filter(|entry| !matches!(entry, Entry::Dir(_)));
            clashes.push((head_path.unwrap_or(base_path), [change.old.as_ref(), base.entry(base_path), theirs]));
        }
        store.prefetch(
            clashes.iter().flat_map(|(_, sides)| sides.iter().filter_map(|side| side.and_then(Entry::file_id))),
        )?;
        let mut conflicts = Vec::new();
        for (path, [old, ours, theirs]) in clashes {
            let (entry, clean) = merge_entry(store, old, ours, theirs)?;
            conflicts.extend((!clean).then(|| path.clone()));
            edits.insert(path.clone(), entry);
        }
        let merged = base.edited(edits.into_iter().collect());
        let renamed_on_base = base_renames.into_iter().map(|(old, new)| (new, old)).collect();
        Ok(Self { ancestor, base, head, merged, conflicts, renamed_on_base, diffs: Mutex::default() })
    }

    /// Whether the conflict in a file may be none, because the base's version is too large for us to merge.
    pub fn is_too_large(&self, path: &str) -> Result<bool> {
        let Some(id) = self.base.entry(path).and_then(Entry::file_id) else { return Ok(false) };
        Ok(self.base.store.read(id)?.bytes().is_none_or(|bytes| has_too_many_lines(&bytes)))
    }

    /// A line of the merged tree as a line of the head, if the head has it.
    pub fn line_on_head(&self, path: &str, line: u32) -> Result<Option<(String, u32)>> {
        self.carry(&self.merged, &self.head, path, line)
    }

    /// A line of the base's tip as a line of the ancestor, if the ancestor has it.
    pub fn line_on_ancestor(&self, path: &str, line: u32) -> Result<Option<(String, u32)>> {
        self.carry(&self.base, &self.ancestor, path, line)
    }

    fn carry(&self, from: &Snapshot, to: &Snapshot, path: &str, line: u32) -> Result<Option<(String, u32)>> {
        let to_path = match self.renamed_on_base.get(path) {
            Some(renamed) if to.entry(path).is_none() => renamed,
            _ => path,
        };
        let ids = (from.entry(path).and_then(Entry::file_id), to.entry(to_path).and_then(Entry::file_id));
        let line = match ids {
            (Some(from_id), Some(to_id)) if from_id != to_id => {
                let mut diffs = self.diffs.lock();
                if let Vacant(slot) = diffs.entry((from_id, to_id)) {
                    let (old, new) = (from.store.text(from_id)?, to.store.text(to_id)?);
                    slot.insert(TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new).ops().to_vec());
                }
                same_line(&diffs[&(from_id, to_id)], line)
            }
            (Some(_), None) => None,
            _ => Some(line),
        };
        Ok(line.map(|line| (to_path.to_owned(), line)))
    }
}

fn by_path(changes: &[Changed]) -> HashMap<&str, &Changed> {
    changes.iter().map(|change| (change.path.as_str(), change)).collect()
}

/// The merged entry, and whether it merged cleanly.
fn merge_entry(
    store: &Store,
    old: Option<&Entry>,
    ours: Option<&Entry>,
    theirs: Option<&Entry>,
) -> Result<(Option<Entry>, bool)> {
    if ours == theirs || ours == old {
        return Ok((theirs.cloned(), true));
    }
    if theirs == old {
        return Ok((ours.cloned(), true));
    }
    let bytes = |entry: Option<&Entry>| {
        entry.and_then(Entry::file_id).map_or(Ok(None), |id| store.read(id).map(super::Blob::bytes))
    };
    let (Some(our_bytes), Some(their_bytes), Some(&Entry::File { executable, .. })) =
        (bytes(ours)?, bytes(theirs)?, theirs)
    else {
        return Ok((theirs.cloned(), false));
    };
    let old_bytes = bytes(old)?.unwrap_or_default();
    // Git merges no binary file, and takes UTF-16 for one.
    let is_mergeable = |bytes: &[u8]| !bytes.contains(&0) && !has_too_many_lines(bytes);
    if ![&old_bytes, &our_bytes, &their_bytes].iter().all(|bytes| is_mergeable(bytes)) {
        return Ok((theirs.cloned(), false));
    }
    let merge = TextMerge::from_lines(&*old_bytes, &*our_bytes, &*their_bytes);
    let mut merged = Vec::new();
    for region in merge.regions() {
        match region.resolution() {
            MergeResolution::Ours => {
                merged.extend(region.ours_range().filter_map(|line| merge.ours_line(line)).flatten())
            }
            _ => merged.extend(region.theirs_range().filter_map(|line| merge.theirs_line(line)).flatten()),
        }
    }
    Ok((Some(Entry::File { id: store.add(&merged), executable }), !merge.is_conflicted()))
}

fn has_too_many_lines(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'\n', bytes).count() > MAX_MERGED_LINES
}

/// Where a line stands after a diff, if it is unchanged.
fn same_line(diff: &[DiffOp], line: u32) -> Option<u32> {
    let index = (line as usize).checked_sub(1)?;
    diff.iter().find_map(|op| match *op {
        DiffOp::Equal { old_index, new_index, len } if (old_index..old_index + len).contains(&index) => {
            Some((new_index + index - old_index) as u32 + 1)
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(ancestor: &[(&str, &str)], base: &[(&str, &str)], head: &[(&str, &str)]) -> Merge {
        let empty = Snapshot::of([]);
        let tree = |files: &[(&str, &str)]| {
            empty.edited(
                files
                    .iter()
                    .map(|(path, text)| (path.to_string(), Some(Entry::file(empty.store.add(text.as_bytes())))))
                    .collect(),
            )
        };
        Merge::three_way(tree(ancestor), tree(base), tree(head)).unwrap()
    }

    fn text(merge: &Merge, path: &str) -> Option<String> {
        merge.merged.bytes(path).unwrap().map(|bytes| crate::source::syntax::text::decode(&bytes))
    }

    #[test]
    fn an_edit_follows_a_rename_on_either_side() {
        let (old, moved, edited) =
            ([("a", "1\n2\n3\n4\n5\n")], [("b", "0\n1\n2\n3\n4\n5\n")], [("a", "1\n2\n3\n4\nx\n")]);
        for merge in [merged(&old, &moved, &edited), merged(&old, &edited, &moved)] {
            assert_eq!((text(&merge, "a"), text(&merge, "b").unwrap().as_str()), (None, "0\n1\n2\n3\n4\nx\n"));
            assert!(merge.conflicts.is_empty());
        }
        assert_eq!(merged(&old, &moved, &edited).line_on_head("b", 6).unwrap(), Some(("a".into(), 5)));
    }

    #[test]
    fn a_conflict_takes_the_heads_hunk_and_keeps_the_rest() {
        let merge = merged(&[("a", "1\n2\n3\n4\n5\n")], &[("a", "b\n2\n3\n4\nb\n")], &[("a", "h\n2\n3\n4\n5\n")]);
        assert_eq!(text(&merge, "a").unwrap(), "h\n2\n3\n4\nb\n");
        assert_eq!(merge.conflicts, ["a"]);
    }

    #[test]
    fn a_deletion_follows_a_rename() {
        let merge = merged(&[("a", "1\n")], &[("b", "1\n")], &[]);
        assert_eq!(text(&merge, "b"), None);
    }
}
