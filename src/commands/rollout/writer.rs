//! The writes that make the branch and its pull request.

use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::branch::{Tip, change_trailer, tree_trailer};
use super::change::{Change, File};
use super::description;
use crate::github::pull::{self, Pull, Repository};
use crate::github::{ApiError, Client};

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
        let message = format!("{}\n\n{}\n{}", change.title, tree_trailer(&tree), change_trailer(&change.digest));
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
        let body = description::new(&change.summary);
        self.post("pulls", json!({"title": change.title, "body": body, "head": change.branch, "base": base}))
    }

    pub fn describe(&self, pull: &Pull, body: &str) -> Result<()> {
        self.patch(&pull::route(&self.repository.full_name, pull.number), json!({"body": body}))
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
