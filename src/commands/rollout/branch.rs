//! The roll-out's branch in one repository: whose it is, and the writes that make it.

use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::proposal::{Change, File};
use crate::github::pull::{self, Pull, Repository};
use crate::github::{ApiError, Client, encode};

pub const INSTALL_BRANCH: &str = "forkfence/install";
pub const ENFORCE_BRANCH: &str = "forkfence/enforce";

/// The newest commit of a branch.
pub struct Tip {
    pub commit: String,
    tree: String,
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

    pub fn has(&self, change: &Change) -> bool {
        self.message.lines().any(|line| line == change_trailer(change))
    }
}

fn tree_trailer(tree: &str) -> String {
    format!("Forkfence-Tree: {tree}")
}

fn change_trailer(change: &Change) -> String {
    format!("Forkfence-Change: {}", change.digest)
}

pub struct Writer<'a> {
    pub client: &'a Client,
    pub repository: &'a Repository,
    /// Before each write.
    pub pause: Duration,
}

impl Writer<'_> {
    /// An update builds on `old` and is not forced, so GitHub refuses it if someone has just pushed.
    pub fn commit(&self, change: &Change, old: Option<&Tip>) -> Result<()> {
        let entry = |file: &File| {
            let mode = if file.is_executable { "100755" } else { "100644" };
            json!({"path": file.path, "mode": mode, "type": "blob", "content": file.text})
        };
        let entries: Vec<Value> = change.files.iter().map(entry).collect();
        let tree = self.create_object("trees", json!({"base_tree": change.base.tree, "tree": entries}))?;
        let message = format!("{}\n\n{}\n{}", change.title, tree_trailer(&tree), change_trailer(change));
        let parents: Vec<&String> = old.into_iter().chain([&change.base]).map(|tip| &tip.commit).collect();
        let commit = self.create_object("commits", json!({"message": message, "tree": tree, "parents": parents}))?;
        if old.is_some() {
            self.patch(&self.route(&format!("git/refs/heads/{}", change.branch)), json!({"sha": commit}))
        } else {
            let reference = json!({"ref": format!("refs/heads/{}", change.branch), "sha": commit});
            self.post::<IgnoredAny>("git/refs", reference).map(drop)
        }
    }

    pub fn open_pull(&self, change: &Change) -> Result<Pull> {
        let base = &self.repository.default_branch;
        self.post("pulls", json!({"title": change.title, "body": change.body, "head": change.branch, "base": base}))
    }

    pub fn describe(&self, pull: &Pull, change: &Change) -> Result<()> {
        self.patch(&pull::route(&self.repository.full_name, pull.number), json!({"body": change.body}))
    }

    fn create_object(&self, kind: &str, object: Value) -> Result<String> {
        match self.post::<Value>(&format!("git/{kind}"), object) {
            Ok(made) => Ok(made["sha"].as_str().context("GitHub gave no id for what it made")?.to_owned()),
            Err(error) if matches!(ApiError::refusal(&error), Some(403 | 404)) => {
                Err(error.context("the token must be able to write contents, workflows and pull requests"))
            }
            Err(error) => Err(error),
        }
    }

    fn route(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.repository.full_name)
    }

    fn post<T: DeserializeOwned>(&self, rest: &str, body: Value) -> Result<T> {
        std::thread::sleep(self.pause);
        self.client.create(&self.route(rest), &body)
    }

    fn patch(&self, route: &str, body: Value) -> Result<()> {
        std::thread::sleep(self.pause);
        self.client.update::<IgnoredAny>(Method::PATCH, route, Some(&body)).map(drop)
    }
}
