//! The roll-out's branch in one repository, and whose it is.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::github::{Client, encode};

pub const INSTALL_BRANCH: &str = "forkfence/install";
pub const ENFORCE_BRANCH: &str = "forkfence/enforce";

/// The newest commit of a branch.
pub struct Tip {
    pub commit: String,
    pub tree: String,
    message: String,
}

impl Tip {
    pub fn of(client: &Client, repository: &str, branch: &str) -> Result<Option<Self>> {
        let found: Option<Value> = client.find(&format!("/repos/{repository}/branches/{}", encode(branch)))?;
        let Some(branch) = found else { return Ok(None) };
        let text = |pointer: &str| {
            branch
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned)
                .context("GitHub gave a branch with no commit")
        };
        Ok(Some(Self {
            commit: text("/commit/sha")?,
            tree: text("/commit/commit/tree/sha")?,
            message: text("/commit/commit/message")?,
        }))
    }

    /// Our commit names its own tree, so it stops being ours if anyone amends it or builds on it.
    pub fn is_ours(&self) -> bool {
        self.message.lines().any(|line| line == tree_trailer(&self.tree))
    }

    pub fn has(&self, digest: &str) -> bool {
        self.message.lines().any(|line| line == change_trailer(digest))
    }
}

pub fn tree_trailer(tree: &str) -> String {
    format!("Forkfence-Tree: {tree}")
}

pub fn change_trailer(digest: &str) -> String {
    format!("Forkfence-Change: {digest}")
}
