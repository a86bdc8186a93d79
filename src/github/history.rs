//! Where two commits parted.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::{ApiError, Client, encode};

/// Each holds a hundred commits.
const MAX_PAGES: usize = 50;

#[derive(Deserialize)]
pub struct Object {
    pub sha: String,
}

#[derive(Deserialize)]
struct Comparison {
    base_commit: Object,
    merge_base_commit: Object,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    parents: Vec<Object>,
    commit: Contents,
}

#[derive(Deserialize)]
struct Contents {
    tree: Object,
}

pub struct History<'a> {
    pub client: &'a Client,
    pub repository: &'a str,
}

impl History<'_> {
    /// The commit that `base` names now, and where `head` left it.
    pub fn compare(&self, base: &str, head: &str) -> Result<(String, String)> {
        let path = format!("/repos/{}/compare/{}...{}?per_page=1", self.repository, encode(base), encode(head));
        match self.client.get::<Comparison>(&path) {
            Ok(comparison) => Ok((comparison.base_commit.sha, comparison.merge_base_commit.sha)),
            // The diff, which we have no use for, took GitHub too long.
            Err(error) if ApiError::refusal(&error) == Some(422) => self.compare_commit_lists(base, head),
            Err(error) => Err(error),
        }
    }

    pub fn tree_of(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.commits(revision, 1, 1)?.pop().map(|commit| commit.commit.tree.sha))
    }

    fn commits(&self, from: &str, per_page: usize, page: usize) -> Result<Vec<Commit>> {
        self.client.get(&format!(
            "/repos/{}/commits?sha={}&per_page={per_page}&page={page}",
            self.repository,
            encode(from)
        ))
    }

    fn compare_commit_lists(&self, base: &str, head: &str) -> Result<(String, String)> {
        let (mut on_base, mut on_head): (Vec<Commit>, Vec<Commit>) = Default::default();
        for page in 1..=MAX_PAGES {
            for (known, start) in [(&mut on_base, base), (&mut on_head, head)] {
                // The branch may move between pages.
                let from = known.first().map_or(start, |tip| &tip.sha);
                known.extend(self.commits(from, 100, page)?);
            }
            if let Some(ancestor) = merge_base(&on_base, &on_head) {
                return Ok((on_base[0].sha.clone(), ancestor.to_owned()));
            }
        }
        bail!("GitHub cannot compare the branches, and they parted over {MAX_PAGES}00 commits ago; update the branch")
    }
}

/// `None` until the lists, each newest first, show every line of the head's history meeting the base's.
fn merge_base<'a>(on_base: &'a [Commit], on_head: &'a [Commit]) -> Option<&'a str> {
    let age: HashMap<&str, usize> = on_base.iter().enumerate().map(|(age, commit)| (&*commit.sha, age)).collect();
    let parents: HashMap<&str, &[Object]> = on_head.iter().map(|commit| (&*commit.sha, &*commit.parents)).collect();
    let (mut ahead, mut seen, mut shared) = (vec![&*on_head.first()?.sha], HashSet::new(), Vec::new());
    while let Some(commit) = ahead.pop() {
        if age.contains_key(commit) {
            shared.push(commit);
        } else if seen.insert(commit) {
            ahead.extend(parents.get(commit)?.iter().map(|parent| &*parent.sha));
        }
    }
    shared.into_iter().min_by_key(|commit| age[commit])
}
