//! `init` and `fix`. Both edit a snapshot, check the result, and only then write what differs.

pub mod fix;
pub mod init;
mod settings;

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::cause::Place;
use crate::check;
use crate::claude::posture::Forks;
use crate::report::escape;
use crate::source::syntax::text;
use crate::source::{Entry, Snapshot};

/// The files as they should be, and what the user should know first.
pub struct Plan {
    pub after: Snapshot,
    pub notes: Vec<String>,
}

pub struct Rewrite {
    pub path: String,
    old: Vec<u8>,
    new: Vec<u8>,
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
        let diff = similar::TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("a/{}", self.path), &format!("b/{}", self.path))
            .to_string();
        diff.lines().map(|line| line.split('\t').map(escape::one_line).collect::<Vec<_>>().join("\t") + "\n").collect()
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

/// A note for each prompt that asks for a fork where forks are not closed yet.
fn prompts_that_ask_for_forks(snapshot: &Snapshot, focus: &str) -> Result<Vec<String>> {
    let project = check::load_offline(snapshot, focus, None, None)?;
    let affected = project.instructions.iter().filter(|instruction| {
        let scope = project.scope_around(&instruction.dir);
        scope.dir == focus && scope.posture.forks != Forks::Closed
    });
    let places = affected.flat_map(|instruction| {
        let requests = instruction.fork_requests().found.iter().filter(|request| !request.typed_by_person);
        requests.map(|request| Place::new(&instruction.definition.real_path, request.line))
    });
    Ok(places
        .map(|place| {
            format!("{} asks for a fork, which will fail once forks are closed. Name an agent there.", place.quoted())
        })
        .collect())
}
