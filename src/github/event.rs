//! The parts of event payloads that we read. The Action and the bot get the same ones.

use serde::{Deserialize, Serialize};

use super::pull::{Pull, Repository};

#[derive(Deserialize)]
pub struct PullEvent {
    pub pull_request: Pull,
}

#[derive(Deserialize)]
pub struct MergeGroupEvent {
    pub merge_group: MergeGroup,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct MergeGroup {
    pub head_sha: String,
    pub head_ref: String,
    pub base_sha: String,
}

impl MergeGroup {
    pub fn pull_number(&self) -> Option<u64> {
        Some(QueueEntry::named(&self.head_ref)?.number)
    }
}

/// The merge queue names its branches `gh-readonly-queue/TARGET/pr-NUMBER-PARENT`.
pub struct QueueEntry<'a> {
    pub target: &'a str,
    pub number: u64,
    /// The commit of the entry before it, or of the target.
    pub parent: &'a str,
}

impl<'a> QueueEntry<'a> {
    pub fn named(reference: &'a str) -> Option<Self> {
        let (target, entry) = reference.split_once("gh-readonly-queue/")?.1.rsplit_once("/pr-")?;
        let (number, parent) = entry.split_once('-')?;
        Some(Self { target, number: number.parse().ok()?, parent })
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Push {
    #[serde(rename = "ref")]
    pub reference: String,
    pub before: String,
    pub after: String,
    #[serde(default)]
    pub forced: bool,
    #[serde(default)]
    pub commits: Vec<PushedCommit>,
    pub head_commit: Option<PushedCommit>,
    pub repository: Repository,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct PushedCommit {
    pub id: String,
}

impl Push {
    pub fn is_deletion(&self) -> bool {
        is_null_id(&self.after)
    }

    pub fn is_first(&self) -> bool {
        is_null_id(&self.before)
    }

    pub fn branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }

    /// For an annotated tag, `after` is the tag and not its commit.
    pub fn head(&self) -> &str {
        match &self.head_commit {
            Some(commit) if self.branch().is_none() => &commit.id,
            _ => &self.after,
        }
    }
}

fn is_null_id(id: &str) -> bool {
    id.bytes().all(|byte| byte == b'0')
}
