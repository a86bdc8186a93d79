//! The few fields of pull requests and reviews that we read.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::Client;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Clone, Debug, Deserialize, serde::Serialize)]
pub struct Repository {
    pub full_name: String,
    #[serde(default)]
    pub default_branch: String,
    #[serde(default)]
    pub archived: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
    /// Null once a fork is deleted.
    pub repo: Option<Repository>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub state: String,
    pub user: Option<User>,
    pub head: Branch,
    pub base: Branch,
    pub updated_at: Option<Timestamp>,
    #[serde(default)]
    pub html_url: String,
    pub body: Option<String>,
    pub merged_at: Option<String>,
    pub merge_commit_sha: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub state: String,
    pub commit_id: Option<String>,
    pub submitted_at: Option<Timestamp>,
}

impl Pull {
    pub fn get(client: &Client, repository: &str, number: u64) -> Result<Self> {
        client.get(&route(repository, number))
    }

    /// GitHub's replies can lag behind its events.
    pub fn is_older_than(&self, updated_at: Option<Timestamp>) -> bool {
        self.updated_at.is_some() && self.updated_at < updated_at
    }

    /// Once it is merged, its base branch holds it, and would show no change.
    pub fn base_revision(&self) -> &str {
        if self.is_open() { &self.base.name } else { &self.base.sha }
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

pub fn route(repository: &str, number: u64) -> String {
    format!("/repos/{repository}/pulls/{number}")
}

/// A deleted account has no login.
pub fn login(user: &Option<User>) -> &str {
    user.as_ref().map_or("", |user| &user.login)
}
