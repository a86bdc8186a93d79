//! Making trees, commits, branches and pull requests, with the refusals that GitHub gives.

use serde_json::{Value, json};

use super::{ApiCall, Pull, Reply, State, refusal};
use crate::support::repo::{git, tip};
use crate::support::{items, text};

impl State {
    pub(super) fn answer_of_writes(&mut self, call: &ApiCall, login: &str) -> Option<Reply> {
        let (dir, body) = (self.repositories[&call.repository].git.clone(), &call.body);
        let run = |arguments: &[&str], input: &str| {
            git(&dir, arguments, input.as_bytes()).map(|output| String::from_utf8(output).unwrap().trim().to_owned())
        };
        let made = |id: String| (201, json!({"sha": id}));
        Some(match call.operation {
            "git/create-tree" => {
                run(&["read-tree", text(&body["base_tree"])], "")?;
                for entry in items(&body["tree"]) {
                    let blob = run(&["hash-object", "-w", "--stdin"], text(&entry["content"]))?;
                    run(
                        &["update-index", "--add", "--cacheinfo", text(&entry["mode"]), &blob, text(&entry["path"])],
                        "",
                    )?;
                }
                made(run(&["write-tree"], "")?)
            }
            "git/create-commit" => {
                let parents = items(&body["parents"]).iter().flat_map(|parent| ["-p", text(parent)]);
                let arguments: Vec<&str> = ["commit-tree", text(&body["tree"])].into_iter().chain(parents).collect();
                made(run(&arguments, text(&body["message"]))?)
            }
            // An empty old value says that the branch must not exist.
            "git/create-ref" => run(&["update-ref", text(&body["ref"]), text(&body["sha"]), ""], "")
                .map_or(refusal(422, "Reference already exists"), |_| (201, json!({}))),
            "git/update-ref" => {
                let (name, new) = (format!("refs/{}", call.parameters[0]), text(&body["sha"]));
                if body["force"] != true && run(&["merge-base", "--is-ancestor", &name, new], "").is_none() {
                    return Some(refusal(422, "Update is not a fast forward"));
                }
                (200, json!({"ref": run(&["update-ref", &name, new], "").map(|_| &name)?}))
            }
            "pulls/create" => {
                let (branch, base) = (text(&body["head"]), text(&body["base"]));
                let pulls = &mut self.repositories.get_mut(&call.repository)?.pulls;
                if tip(&dir, branch).is_none() || pulls.values().any(|pull| pull.branch == branch && !pull.is_closed) {
                    return Some(refusal(422, "Validation Failed"));
                }
                let pull = Pull {
                    author: login.to_owned(),
                    branch: branch.to_owned(),
                    base: base.to_owned(),
                    base_sha: tip(&dir, base)?,
                    body: text(&body["body"]).to_owned(),
                    ..Pull::default()
                };
                let number = pulls.len() as u64 + 1;
                pulls.insert(number, pull);
                (201, self.pull_json(&call.repository, number)?)
            }
            "pulls/update" => {
                let number = call.parameters[0].parse().ok()?;
                self.repositories.get_mut(&call.repository)?.pulls.get_mut(&number)?.body =
                    text(&body["body"]).to_owned();
                (200, self.pull_json(&call.repository, number)?)
            }
            _ => return None,
        })
    }

    pub(super) fn minimize(&mut self, call: &ApiCall) -> Reply {
        let comments = self
            .repositories
            .values_mut()
            .flat_map(|hosted| hosted.pulls.values_mut())
            .flat_map(|pull| &mut pull.comments);
        match comments.into_iter().find(|comment| comment["node_id"] == call.body["variables"]["id"]) {
            Some(comment) => {
                comment["is_minimized"] = Value::Bool(true);
                (200, json!({"data": {"minimizeComment": {}}}))
            }
            None => (200, json!({"data": null, "errors": [{"message": "Could not resolve to a node"}]})),
        }
    }
}
