//! Commits, trees, blobs and diffs, as the real `git` gives them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Call, Reply, State};
use crate::support::files::encoded;
use crate::support::repo::{git, tip};
use crate::support::text;

/// GitHub lists no more files of a pull request than this.
const MAX_FILES: usize = 3000;

impl State {
    /// Arguments name only ids, so the output never changes and is remembered.
    fn git(&mut self, repository: &str, arguments: &[&str]) -> Option<Arc<[u8]>> {
        let dir = &self.repositories[repository].git;
        self.git_output
            .entry(format!("{dir:?} {arguments:?}"))
            .or_insert_with(|| git(dir, arguments, b"").map(Arc::from))
            .clone()
    }

    fn git_text(&mut self, repository: &str, arguments: &[&str]) -> Option<String> {
        self.git(repository, arguments).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn resolve(&self, repository: &str, revision: &str) -> String {
        tip(&self.repositories[repository].git, revision).unwrap_or_else(|| revision.to_owned())
    }

    pub(super) fn answer_of_objects(&mut self, call: &Call) -> Option<Reply> {
        let (repository, first) = (&*call.repository, call.parameters.first().map_or("", String::as_str));
        let content = |bytes: Arc<[u8]>| json!({"encoding": "base64", "content": encoded(&bytes)["base64"]});
        let body = match call.operation {
            "git/get-tree" => {
                self.tree(repository, &self.resolve(repository, first), call.query.contains_key("recursive"))?
            }
            "git/get-blob" => content(self.git(repository, &["cat-file", "blob", first])?),
            "repos/get-content" => content(
                self.git(repository, &["cat-file", "blob", &format!("{}:{first}", self.resolve(repository, "main"))])?,
            ),
            "repos/compare-commits-with-basehead" => {
                let (base, head) = first
                    .split_once("...")
                    .map(|(base, head)| (self.resolve(repository, base), self.resolve(repository, head)))?;
                json!({"base_commit": {"sha": base}, "merge_base_commit": {"sha": self.git_text(repository, &["merge-base", &base, &head])?.trim()}})
            }
            "repos/get-branch-rules" => self.repositories[repository].rules.clone().into(),
            "repos/get-branch" => {
                json!({"protected": !self.repositories[repository].protection.is_null(), "protection": self.repositories[repository].protection})
            }
            "graphql" => {
                let mut found = json!({});
                for field in
                    text(&call.body["query"]).split("} } ").filter_map(|field| field.split_once(": object(oid: \""))
                {
                    // Like GitHub, it gives no text for a binary file and re-encodes any other.
                    let bytes = self.git(repository, &["cat-file", "blob", field.1.split('"').next()?])?;
                    found[field.0.rsplit(' ').next()?] =
                        json!({"text": (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes))});
                }
                json!({"data": {"repository": found}})
            }
            _ => return None,
        };
        Some((200, body))
    }

    fn tree(&mut self, repository: &str, id: &str, recursive: bool) -> Option<Value> {
        let listing = self.git_text(repository, &["ls-tree", if recursive { "-zlrt" } else { "-zl" }, id])?;
        let row = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, kind, sha, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { return None };
            Some(json!({"path": path, "mode": mode, "type": kind, "sha": sha, "size": size.parse::<u64>().ok()}))
        };
        let mut rows: Vec<Value> = listing.split('\0').filter_map(row).collect();
        let limit = self.tree_limit.filter(|limit| recursive && rows.len() > *limit);
        rows.truncate(limit.unwrap_or(usize::MAX));
        Some(json!({"sha": id, "tree": rows, "truncated": limit.is_some()}))
    }

    /// The files of a three-dot diff, each with its patch.
    pub(super) fn diff(&mut self, repository: &str, base: &str, head: &str) -> Vec<Value> {
        let range = format!("{}...{head}", self.resolve(repository, base));
        let names = self.git_text(repository, &["diff", "-M", "-z", "--name-status", &range]).unwrap();
        let patches = format!("\n{}", self.git_text(repository, &["diff", "-M", &range]).unwrap());
        let (mut names, mut patches) = (names.split('\0'), patches.split("\ndiff --git ").skip(1));
        let mut files = Vec::new();
        while let Some(status) = names.next().filter(|status| !status.is_empty() && files.len() < MAX_FILES) {
            let previous = status.starts_with('R').then(|| names.next());
            // Git shows a change of type as a deletion and an addition.
            let patch = patches
                .nth(usize::from(status == "T"))
                .and_then(|patch| Some(patch[patch.find("\n@@")? + 1..].trim_end_matches('\n')));
            files.push(json!({"filename": names.next(), "previous_filename": previous, "patch": patch}));
        }
        files
    }
}
