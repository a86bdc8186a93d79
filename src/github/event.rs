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
    /// The queue names its branches `gh-readonly-queue/BASE/pr-NUMBER-SHA`.
    pub fn pull_number(&self) -> Option<u64> {
        self.head_ref.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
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
        self.head_commit.as_ref().filter(|_| self.branch().is_none()).map_or(&self.after, |commit| &commit.id)
    }
}

fn is_null_id(id: &str) -> bool {
    id.bytes().all(|byte| byte == b'0')
}
