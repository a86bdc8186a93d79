//! Commits, trees, blobs and diffs, as the real `git` gives them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{ApiCall, Reply, State, refusal};
use crate::support::files::encoded;
use crate::support::repo::{git, tip};
use crate::support::{items, text};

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

    pub(super) fn answer_of_objects(&mut self, call: &ApiCall) -> Option<Reply> {
        let (repository, first) = (&*call.repository, call.parameters.first().map_or("", String::as_str));
        let content = |bytes: Arc<[u8]>| json!({"encoding": "base64", "content": encoded(&bytes)["base64"]});
        let body = match call.operation {
            "git/get-tree" => {
                self.tree(repository, &self.resolve(repository, first), call.query.contains_key("recursive"))?
            }
            "git/get-blob" => content(self.git(repository, &["cat-file", "blob", first])?),
            "repos/get-content" => content(self.file(call, first)?),
            "repos/codeowners-errors" => self.unknown_owners(call)?,
            "repos/compare-commits-with-basehead" if self.is_compare_slow => {
                return Some(refusal(422, "Server Error: Sorry, this diff is taking too long to generate."));
            }
            "repos/list-commits" => {
                let start = self.resolve(repository, &call.query["sha"]);
                let commit = |line: &str| {
                    let ids: Vec<&str> = line.split_whitespace().collect();
                    let parents: Vec<Value> = ids[2..].iter().map(|id| json!({"sha": id})).collect();
                    json!({"sha": ids[0], "commit": {"tree": {"sha": ids[1]}}, "parents": parents})
                };
                self.git_text(repository, &["log", "--date-order", "--format=%H %T %P", &start])?
                    .lines()
                    .map(commit)
                    .collect()
            }
            "git/list-matching-refs" => {
                let format = "--format=%(refname) %(objectname)";
                let refs =
                    String::from_utf8(git(&self.repositories[repository].git, &["for-each-ref", format], b"")?).ok()?;
                let matching = refs.lines().filter(|line| line.starts_with(&format!("refs/{first}")));
                matching
                    .filter_map(|line| line.split_once(' '))
                    .map(|(name, id)| json!({"ref": name, "object": {"sha": id}}))
                    .collect()
            }
            "repos/compare-commits-with-basehead" => {
                let (base, head) = first
                    .split_once("...")
                    .map(|(base, head)| (self.resolve(repository, base), self.resolve(repository, head)))?;
                json!({"base_commit": {"sha": base}, "merge_base_commit": {"sha": self.git_text(repository, &["merge-base", &base, &head])?.trim()}})
            }
            "repos/get-branch-rules" => self.repositories[repository].rules.clone().into(),
            "repos/get-branch" => {
                let id = tip(&self.repositories[repository].git, first)?;
                let shown = self.git_text(repository, &["log", "-1", "--format=%T%n%B", &id])?;
                let (tree, message) = shown.trim().split_once('\n')?;
                let commit = json!({"sha": id, "commit": {"message": message, "tree": {"sha": tree}}});
                let protection = &self.repositories[repository].protection;
                json!({"commit": commit, "protected": !protection.is_null(), "protection": protection})
            }
            "graphql" => json!({"data": {"repository": self.objects(repository, text(&call.body["query"]))?}}),
            _ => return None,
        };
        Some((200, body))
    }

    /// A file at the call's `ref`.
    fn file(&mut self, call: &ApiCall, path: &str) -> Option<Arc<[u8]>> {
        let commit = self.resolve(&call.repository, call.query.get("ref").map_or("main", String::as_str));
        self.git(&call.repository, &["cat-file", "blob", &format!("{commit}:{path}")])
    }

    fn unknown_owners(&mut self, call: &ApiCall) -> Option<Value> {
        let places = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];
        let (path, file) = places.into_iter().find_map(|path| Some((path, self.file(call, path)?)))?;
        let mut errors = Vec::new();
        for (line, source) in (1..).zip(String::from_utf8_lossy(&file).lines()) {
            let owners =
                source.split('#').next()?.split_whitespace().skip(1).filter_map(|owner| owner.strip_prefix('@'));
            for team in owners.filter(|owner| owner.contains('/') && !self.teams.contains_key(*owner)) {
                let suggestion = format!(
                    "make sure the team @{team} exists, is publicly visible, and has write access to the repository"
                );
                errors.push(json!({
                    "line": line, "column": source.find(team), "kind": "Unknown owner", "source": source, "path": path,
                    "message": format!("Unknown owner on line {line}: {suggestion}"), "suggestion": suggestion,
                }));
            }
        }
        Some(json!({"errors": errors}))
    }

    fn objects(&mut self, repository: &str, query: &str) -> Option<Value> {
        let mut found = json!({});
        for field in regex::Regex::new(r#"(\w+): object\(oid: "(\w+)"\)"#).unwrap().captures_iter(query) {
            found[&field[1]] = if query.contains("on Tree") {
                let entry = |row: &Value| {
                    let mode = u32::from_str_radix(text(&row["mode"]), 8).unwrap();
                    json!({"name": row["path"], "mode": mode, "oid": row["sha"], "size": row["size"].as_u64().unwrap_or(0)})
                };
                json!({"entries": items(&self.tree(repository, &field[2], false)?["tree"]).iter().map(entry).collect::<Value>()})
            } else {
                // Like GitHub, it gives no text for a binary file and re-encodes any other.
                let bytes = self.git(repository, &["cat-file", "blob", &field[2]])?;
                json!({"text": (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes))})
            };
        }
        Some(found)
    }

    /// `None`, and so a 404, for the empty tree too.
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
        (!rows.is_empty()).then(|| json!({"sha": id, "tree": rows, "truncated": limit.is_some()}))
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
