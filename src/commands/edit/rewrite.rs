//! One file's new contents: shown as a diff, or written.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use similar::TextDiff;

use super::deletions;
use crate::base::wording::code;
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

    /// What it takes out with nothing in its place, each piece with its line.
    pub fn deletions(&self) -> Vec<(usize, String)> {
        deletions::between(&text::decode(&self.old), &text::decode(&self.new))
    }

    /// Writes atomically, and only over the bytes that the edit was made from.
    pub fn write(&self, root: &Path) -> Result<()> {
        let target = root.join(&self.path);
        let write = || -> Result<()> {
            let dir = target.parent().unwrap_or(root);
            let nearest = dir.ancestors().find(|above| above.exists()).unwrap_or(root);
            ensure!(nearest.canonicalize()?.starts_with(root), "its folder links out of the repository");
            ensure!(
                fs::read(&target).unwrap_or_default() == self.old && !target.is_symlink(),
                "it is not the file that was read"
            );
            let (old, folder) = (fs::metadata(&target).ok(), fs::metadata(nearest)?);
            fs::create_dir_all(dir)?;
            // Under `sudo`, what is new belongs to whoever owns the folder. Nobody else may give a file away.
            dir.ancestors().take_while(|made| *made != nearest).for_each(|made| _ = set_owner(made, &folder));
            #[cfg_attr(not(unix), expect(unused_mut))]
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.tempfile_in(dir)?;
            let is_given = set_owner(file.path(), old.as_ref().unwrap_or(&folder)).is_ok();
            if let Some(old) = old {
                // Another user's file stays theirs only if it is written in place.
                if !is_given {
                    return Ok(fs::write(&target, &self.new)?);
                }
                file.as_file().set_permissions(old.permissions())?;
            }
            file.write_all(&self.new)?;
            file.as_file().sync_all()?;
            file.persist(&target)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", code(&self.path)))
    }
}

#[cfg(unix)]
fn set_owner(path: &Path, like: &fs::Metadata) -> std::io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};
    lchown(path, Some(like.uid()), Some(like.gid()))
}

#[cfg(not(unix))]
fn set_owner(_: &Path, _: &fs::Metadata) -> std::io::Result<()> {
    Ok(())
}
