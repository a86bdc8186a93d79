//! What git leaves out of a commit: whatever a pattern ignores, unless it is tracked already.

use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::index::entry::Mode;
use gix::worktree::Stack;
use gix::worktree::stack::State;
use gix::worktree::stack::state::Ignore;
use gix::worktree::stack::state::ignore::Source;

const SOURCE: Source = Source::WorktreeThenIdMappingIfNotSkipped;

/// Each thread needs its own.
#[derive(Clone)]
pub struct Excludes<'a> {
    patterns: Stack,
    repository: Option<(gix::OdbHandle, &'a gix::index::State)>,
}

impl<'a> Excludes<'a> {
    pub fn of(git: &gix::Repository, index: &'a gix::index::State) -> Result<Self> {
        let mut git = git.clone();
        // To git an empty value names no file. gix would read the default one.
        if git.config_snapshot().string("core.excludesFile").is_some_and(|file| file.is_empty()) {
            git.config_snapshot_mut().append_config(["core.excludesFile=/dev/null"], gix::config::Source::Api)?;
        }
        Ok(Self {
            patterns: git.excludes(index, None, SOURCE)?.detach(),
            repository: Some((git.objects.clone(), index)),
        })
    }

    /// By the `.gitignore` files in `dir` and below it alone.
    pub fn within(dir: &Path) -> Self {
        let state =
            State::IgnoreStack(Ignore::new(Default::default(), Default::default(), None, SOURCE, Default::default()));
        Self { patterns: Stack::new(dir, state, Default::default(), Vec::new(), Vec::new()), repository: None }
    }

    pub fn leaves_out(&mut self, path: &Path, is_dir: bool) -> Result<bool> {
        let mut objects: &dyn gix::objs::Find = &gix::objs::find::Never;
        if let Some((stored, index)) = &self.repository {
            let name = gix::path::to_unix_separators_on_windows(gix::path::into_bstr(path)?);
            let name = name.as_bstr();
            if index.entry_index_by_path(name).is_ok() || (is_dir && index.path_is_directory(name)) {
                return Ok(false);
            }
            objects = stored;
        }
        Ok(self.patterns.at_path(path, Some(if is_dir { Mode::DIR } else { Mode::FILE }), objects)?.is_excluded())
    }
}
