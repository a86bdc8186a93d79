//! What git ignores in a folder on disk.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use gix::glob::pattern::Case;
use gix_ignore::Search;

use super::disk::{Kind, read};
use super::path;

pub const FILE: &str = ".gitignore";

/// The patterns in force in one folder. A file of them that cannot be read hides nothing from us.
#[derive(Clone)]
pub struct Ignores<'a> {
    root: &'a Path,
    /// `None` outside a repository, where nothing is ignored.
    git_dir: Option<&'a Path>,
    /// Those of each `.gitignore`, from the root down.
    nested: Vec<Arc<Search>>,
    /// Those that git's settings and `.git/info/exclude` give, and whether case counts.
    standing: Arc<OnceLock<(Search, Case)>>,
}

impl<'a> Ignores<'a> {
    /// The patterns that the folders above `dir` give it.
    pub fn above(root: &'a Path, git_dir: Option<&'a Path>, dir: &str) -> Self {
        let mut ignores = Self { root, git_dir, nested: Vec::new(), standing: Arc::default() };
        for above in Vec::from_iter(path::ancestors(dir).skip(1)).into_iter().rev() {
            ignores.add_file_in(&root.join(above), above);
        }
        ignores
    }

    pub fn add_file_in(&mut self, on_disk: &Path, dir: &str) {
        let (file, mut search) = (on_disk.join(FILE), Search::default());
        if self.git_dir.is_some()
            && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            && let Some(bytes) = read(&file, Kind::File).ok().and_then(|blob| blob.bytes())
            && search
                .add_patterns_buffer(&bytes, path::join(dir, FILE), Some(Path::new("")), Default::default())
                .is_ok()
        {
            self.nested.push(Arc::new(search));
        }
    }

    pub fn cover(&self, path: &str, is_dir: bool) -> bool {
        let Some(git_dir) = self.git_dir else { return false };
        let (standing, case) = self
            .standing
            .get_or_init(|| read_standing(self.root, git_dir).unwrap_or((Search::default(), Case::Sensitive)));
        let mut searches = self.nested.iter().rev().map(|search| &**search).chain([standing]);
        searches
            .find_map(|search| search.pattern_matching_relative_path(path.into(), Some(is_dir), *case))
            .is_some_and(|found| !found.pattern.is_negative())
    }
}

fn read_standing(root: &Path, git_dir: &Path) -> Option<(Search, Case)> {
    let git = gix::open(git_dir).ok()?;
    let config = git.config_snapshot();
    let excludes = match config.string("core.excludesFile") {
        Some(named) if named.is_empty() => None,
        Some(_) => config.trusted_path("core.excludesFile").ok().flatten().map(|file| root.join(file)),
        None => gix::path::env::xdg_config("ignore", &mut |name| std::env::var_os(name)),
    };
    let search = Search::from_git_dir(git.common_dir(), excludes, &mut Vec::new(), Default::default());
    Some((
        search.unwrap_or_default(),
        if config.boolean("core.ignoreCase") == Some(true) { Case::Fold } else { Case::Sensitive },
    ))
}
