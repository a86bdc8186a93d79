//! The rows of git trees, as GitHub lists them.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::history::History;
use super::{ApiError, Client, encode};
use crate::source::{Entry, Id};

/// Half of what a workflow's token may send in an hour.
const MAX_REQUESTS: usize = 500;
const TREES_IN_A_QUERY: usize = 200;
const FOLDER_MODE: u32 = 0o040000;

pub struct Row {
    pub path: String,
    pub sha: String,
    pub size: Option<u64>,
    mode: u32,
}

impl Row {
    pub fn is_dir(&self) -> bool {
        self.mode == FOLDER_MODE
    }

    /// The entry and the id of what is not a folder.
    pub fn leaf(&self) -> Result<(Entry, Id)> {
        let id = Id::from_hex(self.sha.as_bytes()).ok().context("GitHub listed a file with a malformed id")?;
        Ok((Entry::from_mode(self.mode, id), id))
    }
}

#[derive(Deserialize)]
struct Listing {
    tree: Vec<RestRow>,
    truncated: bool,
}

#[derive(Deserialize)]
struct RestRow {
    path: String,
    mode: String,
    sha: String,
    size: Option<u64>,
}

#[derive(Deserialize)]
struct GraphRow {
    name: String,
    mode: u32,
    oid: String,
    size: u64,
}

pub struct Listings {
    client: Client,
    repository: String,
    requests: usize,
}

impl Listings {
    pub fn new(client: &Client, repository: &str) -> Self {
        Self { client: client.clone(), repository: repository.to_owned(), requests: 0 }
    }

    fn count_request(&mut self) -> Result<()> {
        self.requests += 1;
        ensure!(
            self.requests <= MAX_REQUESTS,
            "listing this repository takes more than {MAX_REQUESTS} requests, which is past the limit; \
             check it out with its history and run `forkfence check`, which needs none"
        );
        Ok(())
    }

    pub fn history(&self) -> History<'_> {
        History { client: &self.client, repository: &self.repository }
    }

    /// Everything below a tree, unless that is more than GitHub will list.
    pub fn whole(&mut self, revision: &str) -> Result<Option<Vec<Row>>> {
        self.list(revision, "?recursive=1")
    }

    pub fn top_level(&mut self, revision: &str) -> Result<Vec<Row>> {
        self.list(revision, "")?.context("a folder has more entries than GitHub will list, so it cannot be checked")
    }

    /// The top level of each of many trees, in few requests.
    pub fn top_levels(&mut self, ids: &[&str]) -> Result<Vec<Vec<Row>>> {
        let mut levels = Vec::new();
        for batch in ids.chunks(TREES_IN_A_QUERY) {
            ensure!(
                batch.iter().all(|id| Id::from_hex(id.as_bytes()).is_ok()),
                "GitHub listed a folder with a malformed id"
            );
            self.count_request()?;
            let mut found =
                self.client.objects(&self.repository, batch, "... on Tree { entries { name mode oid size } }")?;
            for (id, tree) in batch.iter().zip(&mut found) {
                let row = |row: GraphRow| Row { path: row.name, sha: row.oid, size: Some(row.size), mode: row.mode };
                levels.push(match serde_json::from_value::<Vec<GraphRow>>(Value::take(&mut tree["entries"])) {
                    Ok(rows) => rows.into_iter().map(row).collect(),
                    Err(_) => self.top_level(id)?,
                });
            }
        }
        Ok(levels)
    }

    fn list(&mut self, revision: &str, query: &str) -> Result<Option<Vec<Row>>> {
        self.count_request()?;
        let path = format!("/repos/{}/git/trees/{}{query}", self.repository, encode(revision));
        let row = |RestRow { path, mode, sha, size }| {
            let mode = u32::from_str_radix(&mode, 8).context("GitHub listed a file with a malformed mode")?;
            Ok(Row { path, sha, size, mode })
        };
        match self.client.get::<Listing>(&path) {
            Ok(listing) if listing.truncated => Ok(None),
            Ok(listing) => listing.tree.into_iter().map(row).collect::<Result<_>>().map(Some),
            // A repository with no commits.
            Err(error) if ApiError::refusal(&error) == Some(409) => Ok(Some(Vec::new())),
            Err(error) if ApiError::refusal(&error) == Some(404) && self.is_empty(revision) => Ok(Some(Vec::new())),
            Err(error) => Err(error),
        }
    }

    /// GitHub answers for the empty tree as it does for one that is missing.
    fn is_empty(&self, revision: &str) -> bool {
        let is_empty_tree = |id: &str| Id::from_hex(id.as_bytes()).is_ok_and(|id| id.is_empty_tree());
        is_empty_tree(revision)
            || self.history().tree_of(revision).is_ok_and(|tree| tree.is_some_and(|id| is_empty_tree(&id)))
    }
}
