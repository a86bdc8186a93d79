//! GitHub's record of the pushes to a branch. A commit's own author and dates are whatever its maker wrote.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::pull::User;
use super::{Client, encode};

/// A busy branch is searched no further back.
const MAX_PUSHES: usize = 2000;

#[derive(Deserialize)]
pub struct Activity {
    /// The commit that it left the branch at.
    pub after: String,
    pub timestamp: Timestamp,
    pub actor: Option<User>,
}

/// The newest first.
pub struct Pushes(Vec<Activity>);

impl Pushes {
    /// All since `time`, and at least one before it if there is one.
    pub fn back_to(client: &Client, repository: &str, branch: &str, time: Timestamp) -> Result<Self> {
        let path = format!("/repos/{repository}/activity?ref={}", encode(&format!("refs/heads/{branch}")));
        let is_enough =
            |read: &[Activity]| read.len() >= MAX_PUSHES || read.last().is_some_and(|push| push.timestamp < time);
        client.list_until(&path, is_enough).map(Self)
    }

    pub fn last_of(&self, commit: &str) -> Option<&Activity> {
        self.0.iter().find(|push| push.after == commit)
    }

    /// The commit that the branch was at.
    pub fn tip_at(&self, time: Timestamp) -> Option<&str> {
        self.0.iter().find(|push| push.timestamp < time).map(|push| &*push.after)
    }
}
