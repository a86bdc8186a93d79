//! The findings that a session knows of. Only their fingerprints are kept, in the repository's git folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::source::sha256;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// A session has a file for each path that it edits, so hooks that run at once seldom share one.
pub struct Told {
    sessions: PathBuf,
    session: PathBuf,
    file: PathBuf,
}

impl Told {
    pub fn of(root: &Path, session: &str, paths: &[String]) -> Result<Self> {
        let name = |text: &str| sha256(text.as_bytes()).to_string()[..16].to_owned();
        let (git_dir, _) = gix::discover::upwards(root)?.0.into_repository_and_work_tree_directories();
        let sessions = git_dir.join("forkfence/told");
        let session = sessions.join(name(session));
        Ok(Self { file: session.join(name(&paths.join("\0"))), session, sessions })
    }

    pub fn is_first_edit(&self) -> bool {
        !self.file.exists()
    }

    /// Whichever file's edit brought them up.
    pub fn fingerprints(&self) -> BTreeSet<String> {
        let files = self.session.read_dir().into_iter().flatten().flatten();
        let texts = Vec::from_iter(files.filter_map(|file| fs::read_to_string(file.path()).ok()));
        texts.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
    }

    /// A finding that is left out has been mended, and is new if it comes back.
    pub fn keep(&self, fingerprints: &BTreeSet<String>) -> Result<()> {
        if !self.session.exists() {
            self.forget_old_sessions();
            fs::create_dir_all(&self.session)?;
        }
        Ok(fs::write(&self.file, String::from_iter(fingerprints.iter().map(|one| format!("{one}\n"))))?)
    }

    fn forget_old_sessions(&self) {
        for session in self.sessions.read_dir().into_iter().flatten().flatten() {
            let age = session.metadata().and_then(|folder| folder.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(KEPT_FOR) {
                _ = fs::remove_dir_all(session.path());
            }
        }
    }
}
