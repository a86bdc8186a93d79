//! What git ignores in a folder on disk.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use gix::config::Source;
use gix::glob::pattern::Case;
use gix_ignore::Search;

use super::folder::{Kind, read};
use super::path;

pub const FILE: &str = ".gitignore";

/// The patterns in force in one folder. A file of them that cannot be read hides nothing from us.
#[derive(Clone)]
pub struct Ignores<'a> {
    root: &'a Path,
    /// Those of each `.gitignore`, from the root down.
    nested: Vec<Arc<Search>>,
    /// The user's own, and those of `.git/info/exclude`. `None` outside a repository.
    standing: Option<Arc<OnceLock<Search>>>,
}

impl<'a> Ignores<'a> {
    /// The patterns that the folders above `dir` give it.
    pub fn above(root: &'a Path, dir: &str) -> Self {
        let is_repository = [".git", ".jj"].iter().any(|name| root.join(name).exists());
        let mut ignores = Self { root, nested: Vec::new(), standing: is_repository.then(Arc::default) };
        for above in Vec::from_iter(path::ancestors(dir).skip(1)).into_iter().rev() {
            ignores.add_file_in(above);
        }
        ignores
    }

    pub fn add_file_in(&mut self, dir: &str) {
        let (file, mut search) = (self.root.join(dir).join(FILE), Search::default());
        if self.standing.is_some()
            && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            && let Some(bytes) = read(&file, Kind::File).ok().and_then(|blob| blob.bytes())
            && search.add_patterns_buffer(&bytes, file, Some(self.root), Default::default()).is_ok()
        {
            self.nested.push(Arc::new(search));
        }
    }

    pub fn cover(&self, path: &str, is_dir: bool) -> bool {
        let standing = self.standing.iter().map(|standing| standing.get_or_init(|| read_standing(self.root)));
        let mut searches = self.nested.iter().rev().map(|search| &**search).chain(standing);
        searches
            .find_map(|search| search.pattern_matching_relative_path(path.into(), Some(is_dir), Case::Sensitive))
            .is_some_and(|found| !found.pattern.is_negative())
    }
}

fn read_standing(root: &Path) -> Search {
    // A linked working tree has a file for `.git`, and shares the main one's patterns.
    let dot_git = root.join(".git");
    let own = gix::discover::path::from_gitdir_file(&dot_git).unwrap_or(dot_git);
    let common = gix::discover::path::from_plain_file_relative_to_file(&own.join("commondir"));
    let git_dir = common.and_then(Result::ok).unwrap_or(own);

    let (home, mut variable) = (std::env::home_dir(), |name: &str| std::env::var_os(name));
    let personal = [Source::User, Source::Git, Source::System].map(|source| source.storage_location(&mut variable));
    let named = std::iter::once(git_dir.join("config")).chain(personal.into_iter().flatten()).find_map(|config| {
        let named = gix::config::File::from_path_no_includes(config, Source::User).ok()?.path("core.excludesFile")?;
        named
            .interpolate(gix::config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() })
            .ok()
    });
    let excludes = named.map(|file| root.join(file)).or_else(|| gix::path::env::xdg_config("ignore", &mut variable));
    Search::from_git_dir(&git_dir, excludes, &mut Vec::new(), Default::default()).unwrap_or_default()
}
