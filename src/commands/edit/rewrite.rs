//! One file's new contents: shown as a diff, or written.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use similar::{DiffTag, TextDiff};

use crate::base::edit::Edit;
use crate::report::escape;
use crate::source::syntax::text;
use crate::source::{Entry, Snapshot};

pub struct Rewrite {
    pub path: String,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

pub fn rewrites(before: &Snapshot, after: &Snapshot) -> Result<Vec<Rewrite>> {
    let bytes = |entry: &Option<Entry>| -> Result<Vec<u8>> {
        let blob = entry.as_ref().and_then(Entry::file_id).map(|id| before.store.read(id)).transpose()?;
        Ok(blob.and_then(|blob| blob.bytes()).unwrap_or_default().to_vec())
    };
    let all = before
        .changes(after)?
        .into_iter()
        .map(|change| Ok(Rewrite { old: bytes(&change.old)?, new: bytes(&change.new)?, path: change.path }));
    Ok(all.collect::<Result<Vec<_>>>()?.into_iter().filter(|rewrite| rewrite.old != rewrite.new).collect())
}

impl Rewrite {
    pub fn diff(&self) -> String {
        let (old, new) = (text::decode(&self.old), text::decode(&self.new));
        let diff = TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("a/{}", self.path), &format!("b/{}", self.path))
            .to_string();
        diff.lines().map(|line| line.split('\t').map(escape::one_line).collect::<Vec<_>>().join("\t") + "\n").collect()
    }

    /// The words that it takes out with nothing in their place, such as a comment, each with its line.
    pub fn deletions(&self) -> Vec<(usize, String)> {
        let (old, new) = (text::decode(&self.old), text::decode(&self.new));
        let (olds, news): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
        let mut deletions = Vec::new();
        for change in TextDiff::from_slices(&olds, &news).ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
            for index in change.old_range().filter(|index| !news.contains(&olds[*index])) {
                // What is left of the line is the new line that it differs from least.
                let nothing = (change.new_range().len() < change.old_range().len()).then_some(&"");
                let edits = news[change.new_range()].iter().chain(nothing).map(|new| Edit::between(olds[index], new));
                let Some(edit) = edits.min_by_key(|edit| edit.range.len() + edit.text.len()) else { continue };
                let lost = olds[index][edit.range].trim_start_matches([',', ' ', '\t', ']', '}']).trim_end();
                // A line that is spread over several loses nothing.
                let is_kept = |word: &str| news[change.new_range()].iter().any(|new| new.contains(word));
                // A number that is changed, as `1` to `0`, is not lost.
                if !lost.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).all(is_kept)
                    && !edit.text.contains(char::is_alphanumeric)
                {
                    deletions.push((index + 1, lost.to_owned()));
                }
            }
        }
        deletions
    }

    /// Writes atomically, and only over the bytes that the edit was made from.
    pub fn write(&self, root: &Path) -> Result<()> {
        let target = root.join(&self.path);
        let write = || -> Result<()> {
            let dir = target.parent().unwrap_or(root);
            fs::create_dir_all(dir)?;
            anyhow::ensure!(dir.canonicalize()?.starts_with(root), "its folder links out of the repository");
            anyhow::ensure!(
                fs::read(&target).unwrap_or_default() == self.old && !target.is_symlink(),
                "it is not the file that was read"
            );
            #[cfg_attr(not(unix), expect(unused_mut))]
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.tempfile_in(dir)?;
            file.write_all(&self.new)?;
            if let Ok(metadata) = fs::metadata(&target) {
                file.as_file().set_permissions(metadata.permissions())?;
            }
            file.as_file().sync_all()?;
            file.persist(&target)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path))
    }
}
