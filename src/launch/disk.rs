//! What is on a machine's disk: which repositories are checked out where, and what was written since.

use std::collections::BTreeMap;

use crate::claude::flags::Word;
use crate::source::path;

/// The folder that a job starts in, which is the repository's root unless it is checked out elsewhere.
pub const ROOT: &str = "/\u{E000}";
/// The home folder, and any other outside the workspace.
pub const ELSEWHERE: &str = "/elsewhere";

pub fn absolute(path: &str) -> String {
    format!("{ROOT}/{path}")
}

/// Where `cd target` leads from `cwd`.
pub fn change_dir(cwd: &Word, target: &Word) -> Word {
    match &*target.text {
        "" | "." => cwd.clone(),
        text if let Some(rest) = text.strip_prefix('~') => Word::new(format!("{ELSEWHERE}{rest}"), target.line),
        text if text.starts_with('/') || !target.is_known() => target.clone(),
        text => Word::new(format!("{}/{text}", cwd.text), target.line),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// Below [`ROOT`].
    pub folder: String,
    pub is_another_repository: bool,
    /// The patterns of a sparse checkout.
    pub only: Option<Vec<String>>,
    /// The patterns are folders, as they are unless `sparse-checkout-cone-mode` is off.
    pub is_cone: bool,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Disk {
    pub checkouts: Vec<Checkout>,
    /// Files came some way that cannot be followed, such as `git clone`.
    pub is_uncertain: bool,
    /// What was written to `$GITHUB_ENV`.
    pub for_later_steps: BTreeMap<String, Word>,
    /// By absolute path. Empty text is a file or a folder that was removed.
    written: BTreeMap<String, Word>,
}

fn key(absolute: &str) -> String {
    path::normalize(absolute).unwrap_or_else(|| absolute.to_owned())
}

impl Disk {
    pub fn with_repository() -> Self {
        Self { checkouts: vec![Checkout::default()], ..Self::empty() }
    }

    pub fn empty() -> Self {
        Self { checkouts: Vec::new(), is_uncertain: false, for_later_steps: BTreeMap::new(), written: BTreeMap::new() }
    }

    /// The checkout that holds an absolute path, and the path inside it.
    pub fn checkout_of(&self, absolute: &str) -> Option<(&Checkout, String)> {
        let inside = path::normalize(absolute.strip_prefix(ROOT)?)?;
        let holders =
            self.checkouts.iter().filter_map(|checkout| Some((checkout, path::below(&inside, &checkout.folder)?)));
        holders.max_by_key(|(checkout, _)| checkout.folder.len()).map(|(checkout, rest)| (checkout, rest.to_owned()))
    }

    /// The repository's path for an absolute one.
    pub fn in_repository(&self, absolute: &str) -> Option<String> {
        match self.checkout_of(absolute) {
            Some((checkout, path)) => (!checkout.is_another_repository).then_some(path),
            None if self.is_uncertain => path::normalize(absolute.strip_prefix(ROOT)?),
            None => None,
        }
    }

    /// Where the repository's root is, or would be.
    pub fn root(&self) -> String {
        let ours = self.checkouts.iter().rfind(|checkout| !checkout.is_another_repository);
        absolute(ours.map_or("", |checkout| &checkout.folder))
    }

    pub fn write(&mut self, absolute: &str, contents: Word) {
        self.written.insert(key(absolute), contents);
    }

    /// Takes back what was written at a path or below it.
    pub fn restore(&mut self, absolute: &str) {
        let top = key(absolute);
        self.written.retain(|file, _| path::below(file, &top).is_none());
    }

    /// What was written at a path, or over a folder above it.
    pub fn written(&self, absolute: &str) -> Option<&Word> {
        path::ancestors(&key(absolute)).find_map(|above| self.written.get(above))
    }

    pub fn written_files(&self) -> impl Iterator<Item = (&String, &Word)> {
        self.written.iter()
    }
}

impl Checkout {
    /// Whether a sparse checkout has a file or a folder below the root.
    pub fn has(&self, wanted: &str) -> bool {
        let covers = |pattern: &str| {
            let pattern = pattern.trim_start_matches("./").trim_matches(['/', '*']);
            // A pattern such as `.claude/*.json` is taken to match all that starts as it does.
            if let Some((start, _)) = pattern.split_once('*') {
                return wanted.starts_with(start) || path::below(start, wanted).is_some();
            }
            if !self.is_cone && wanted.ends_with(pattern) {
                return true;
            }
            path::below(wanted, pattern).is_some()
                || path::below(pattern, wanted).is_some()
                // A cone has the files of each folder on the way to it.
                || (self.is_cone && wanted.ends_with(".json") && path::below(pattern, path::parent(wanted)).is_some())
        };
        self.only.as_ref().is_none_or(|patterns| {
            let decisive = patterns.iter().rfind(|pattern| covers(pattern.trim_start_matches('!')));
            decisive.is_some_and(|pattern| !pattern.starts_with('!'))
        })
    }
}
