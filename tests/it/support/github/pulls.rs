//! Pull requests, their reviews and comments, and check runs.

use serde_json::{Value, json};

use super::{ApiCall, GitHub, Reply, State, refusal};
use crate::support::{items, optional_text, text};

#[derive(Clone, Default)]
pub struct Pull {
    pub author: String,
    pub branch: String,
    pub base: String,
    /// The base's tip when it was opened, which goes stale as GitHub's does.
    pub base_sha: String,
    pub body: String,
    pub is_closed: bool,
    pub merge_commit: Option<String>,
    pub reviews: Vec<Value>,
    /// On lines of the diff.
    pub comments: Vec<Value>,
    /// The comments that are on no line.
    pub conversation: Vec<Value>,
    pub events: Vec<Value>,
}

impl Pull {
    /// Our comments that are not marked fixed.
    pub fn standing_comments(&self) -> Vec<&Value> {
        self.comments.iter().filter(|comment| text(&comment["body"]).contains("<!-- forkfence:1 findings")).collect()
    }
}

impl GitHub {
    /// Opens a pull request by `author` from `branch` into `main`.
    pub fn open(&self, repository: &str, branch: &str) -> u64 {
        self.record_push(repository, branch, "author");
        let base_sha = self.state().resolve(repository, "main");
        self.with(repository, |hosted| {
            let number = hosted.pulls.len() as u64 + 1;
            hosted.pulls.insert(
                number,
                Pull {
                    author: "author".into(),
                    branch: branch.into(),
                    base: "main".into(),
                    base_sha,
                    ..Pull::default()
                },
            );
            number
        })
    }

    pub fn pull(&self, repository: &str, number: u64) -> Pull {
        self.with(repository, |hosted| hosted.pulls[&number].clone())
    }

    pub fn change_pull(&self, repository: &str, number: u64, change: impl FnOnce(&mut Pull)) {
        self.with(repository, |hosted| change(hosted.pulls.get_mut(&number).unwrap()));
    }

    pub fn record_push(&self, repository: &str, branch: &str, by: &str) {
        let (_, time) = self.state().tick();
        let push = json!({"ref": format!("refs/heads/{branch}"), "after": self.state().resolve(repository, branch), "timestamp": time, "actor": {"login": by}});
        self.with(repository, |hosted| hosted.pushes.push(push));
    }

    /// A person's review of the current head.
    pub fn review(&self, repository: &str, number: u64, by: &str, state: &str, body: &str) {
        let (id, time) = self.state().tick();
        let head = self.state().pull_json(repository, number).unwrap()["head"]["sha"].clone();
        self.change_pull(repository, number, |pull| pull.reviews.push(json!({"id": id, "user": {"login": by}, "state": state, "body": body, "commit_id": head, "submitted_at": time})));
    }

    pub fn retarget(&self, repository: &str, number: u64, base: &str) {
        let (_, time) = self.state().tick();
        self.change_pull(repository, number, |pull| {
            pull.base = base.to_owned();
            pull.events.push(json!({"event": "base_ref_changed", "created_at": time}));
        });
    }

    pub fn check_runs(&self, repository: &str, sha: &str) -> Vec<Value> {
        self.with(repository, |hosted| hosted.check_runs.iter().filter(|run| run["head_sha"] == sha).cloned().collect())
    }
}

impl State {
    pub(super) fn pull_json(&self, repository: &str, number: u64) -> Option<Value> {
        let pull = self.repositories[repository].pulls.get(&number)?;
        let side = |name: &str, sha: &str| json!({"ref": name, "sha": sha, "repo": {"full_name": repository}});
        Some(json!({
            "html_url": format!("https://github.com/{repository}/pull/{number}"), "body": pull.body,
            "number": number, "state": if pull.is_closed { "closed" } else { "open" }, "user": {"login": pull.author},
            "head": side(&pull.branch, &self.resolve(repository, &pull.branch)), "base": side(&pull.base, &pull.base_sha),
            "merged_at": pull.merge_commit.as_ref().map(|_| "2026-01-01T00:00:00Z"), "merge_commit_sha": pull.merge_commit,
            "updated_at": self.repositories[repository].pushes.last().map(|push| &push["timestamp"]),
        }))
    }

    pub(super) fn answer_of_pulls(&mut self, call: &ApiCall, login: &str) -> Option<Reply> {
        let (repository, first) = (&*call.repository, call.parameters.first().map_or("", String::as_str));
        let number: u64 = first.parse().unwrap_or(0);
        let all = |state: &Self| {
            state.repositories[repository]
                .pulls
                .keys()
                .filter_map(|number| state.pull_json(repository, *number))
                .collect::<Vec<_>>()
        };
        if call.body.to_string().chars().count() > 200_000 || optional_text(&call.body["body"]).chars().count() > 65_536
        {
            return Some(refusal(422, "Body is too long (maximum is 65536 characters)"));
        }
        let body = match call.operation {
            "pulls/get" if let Some(stale) = self.stale_pulls.pop() => stale,
            "pulls/get" => self.pull_json(repository, number)?,
            "pulls/list" => all(self)
                .into_iter()
                .filter(|pull| pull["state"] == "open" || call.query.get("state").is_some_and(|state| state == "all"))
                .filter(|pull| call.query.get("base").is_none_or(|base| pull["base"]["ref"] == *base))
                .filter(|pull| {
                    call.query.get("head").is_none_or(|head| *head == format!("acme:{}", text(&pull["head"]["ref"])))
                })
                .collect(),
            "repos/list-pull-requests-associated-with-commit" => {
                all(self).into_iter().filter(|pull| pull["merge_commit_sha"] == first).collect()
            }
            "pulls/list-files" => {
                let pull = self.pull_json(repository, number)?;
                self.diff(repository, text(&pull["base"]["ref"]), text(&pull["head"]["sha"])).into()
            }
            "pulls/create-review" | "pulls/create-review-comment" => return self.create(call, number, login),
            _ => return self.answer_from_lists(call, number, login),
        };
        Some((200, body))
    }

    fn answer_from_lists(&mut self, call: &ApiCall, number: u64, login: &str) -> Option<Reply> {
        let (id, _) = self.tick();
        let hosted = self.repositories.get_mut(&call.repository)?;
        let edit = |item: &mut Value| {
            call.body.as_object()?.iter().for_each(|(key, value)| item[key] = value.clone());
            Some(item.clone())
        };
        let is_recent = |comment: &&Value| {
            call.query.get("since").is_none_or(|time| optional_text(&comment["updated_at"]) >= &**time)
        };
        let since = |comments: &[Value]| comments.iter().filter(is_recent).cloned().collect::<Value>();
        let (item, list) = match call.operation {
            "pulls/list-reviews" => return Some((200, hosted.pulls.get(&number)?.reviews.clone().into())),
            "pulls/list-review-comments" => return Some((200, since(&hosted.pulls.get(&number)?.comments))),
            "issues/list-comments" => return Some((200, since(&hosted.pulls.get(&number)?.conversation))),
            "issues/list-events" => return Some((200, hosted.pulls.get(&number)?.events.clone().into())),
            "repos/list-activities" => {
                return Some((
                    200,
                    hosted.pushes.iter().rev().filter(|push| push["ref"] == call.query["ref"]).cloned().collect(),
                ));
            }
            "checks/list-for-ref" => {
                return Some((
                    200,
                    json!({"check_runs": hosted.check_runs.iter().filter(|run| run["head_sha"] == call.parameters[0]).collect::<Vec<_>>()}),
                ));
            }
            "checks/create" => {
                hosted.check_runs.push(json!({"id": id}));
                return Some((201, edit(hosted.check_runs.last_mut()?)?));
            }
            "checks/update" => {
                return Some((200, edit(hosted.check_runs.iter_mut().find(|run| run["id"] == number)?)?));
            }
            "pulls/update-review" => (
                call.parameters[1].parse().ok()?,
                hosted.pulls.get_mut(&number)?.reviews.iter_mut().collect::<Vec<_>>(),
            ),
            "pulls/update-review-comment" => {
                (number, hosted.pulls.values_mut().flat_map(|pull| &mut pull.comments).collect())
            }
            _ => return None,
        };
        let item = list.into_iter().find(|other| other["id"] == item)?;
        if item["user"]["login"] != login {
            self.violations.push(format!("{login} edited what {} wrote", item["user"]["login"]));
        }
        Some((200, edit(item)?))
    }

    /// One comment outside the diff fails a whole review.
    fn create(&mut self, call: &ApiCall, number: u64, login: &str) -> Option<Reply> {
        let is_review = call.operation == "pulls/create-review";
        let base = self.repositories[&call.repository].pulls.get(&number)?.base.clone();
        let files = self.diff(&call.repository, &base, text(&call.body["commit_id"]));
        let mut comments = if is_review { items(&call.body["comments"]).to_vec() } else { vec![call.body.clone()] };
        if !comments.iter().all(|comment| is_in_diff(comment, &files)) {
            return Some((422, json!({"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]})));
        }
        let mut review = json!({"state": "COMMENTED", "body": call.body["body"], "event": call.body["event"], "commit_id": call.body["commit_id"]});
        for item in comments.iter_mut().chain([&mut review]) {
            (item["id"], item["user"]) = (json!(self.tick().0), json!({"login": login}));
            item["node_id"] = json!(format!("node{}", item["id"]));
        }
        let pull = self.repositories.get_mut(&call.repository)?.pulls.get_mut(&number)?;
        pull.comments.extend(comments.clone());
        pull.reviews.extend(is_review.then(|| review.clone()));
        Some(if is_review { (200, review) } else { (201, comments.remove(0)) })
    }
}

fn is_in_diff(comment: &Value, files: &[Value]) -> bool {
    let patch =
        files.iter().find(|file| file["filename"] == comment["path"]).map_or("", |file| optional_text(&file["patch"]));
    let (Some(last), start) = (comment["line"].as_u64(), comment["start_line"].as_u64()) else { return false };
    format!("\n{patch}").split("\n@@ -").skip(1).any(|hunk| {
        let numbers: Vec<u64> =
            hunk.split(" +").take(2).map(|range| range.split([',', ' ']).next().unwrap().parse().unwrap()).collect();
        let lines = |first: u64, signs: &str| {
            (first..)
                .zip(hunk.lines().skip(1).filter(|line| line.starts_with(|sign| signs.contains(sign))))
                .collect::<Vec<_>>()
        };
        match text(&comment["side"]) {
            "LEFT" => lines(numbers[0], "- ").iter().any(|(number, line)| *number == last && line.starts_with('-')),
            "RIGHT" => {
                start.is_none_or(|start| start < last)
                    && [start.unwrap_or(last), last]
                        .iter()
                        .all(|wanted| lines(numbers[1], "+ ").iter().any(|(number, _)| number == wanted))
            }
            _ => false,
        }
    })
}
