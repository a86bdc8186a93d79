//! What users stored with the first release still works.

use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::bot::{Deployment, execute};
use crate::support::files::*;
use crate::support::github::REPOSITORY;
use crate::support::{items, read, rules, run};

const WORKFLOW: &str = ".github/workflows/forkfence.yml";

fn stored(name: &str) -> String {
    read(&format!("tests/data/released/{name}"))
}

/// It raises the two rules whose fingerprints hash their messages, and some whose do not.
fn commented_on() -> Scene {
    let head = json!({
        SETTINGS: CLOSED.replace("(fork)", "(Fork)"),
        POLICY: "workers: [builder]\n",
        "CLAUDE.md": "Review the diff with a fork subagent.\n",
        "run.sh": "claude -p 'Review the branch' --setting-sources user\n",
    });
    Scene::new(protected(), head)
}

#[test]
fn its_workflow_is_kept_and_may_be_upgraded() {
    let repo = crate::support::repo::Repo::of_case(&json!({
        "base": {WORKFLOW: stored("workflow.yml")},
        "head": {WORKFLOW: read("src/commands/edit/workflow.yml")},
    }));
    assert_eq!(repo.check().json()["findings"], json!([]));
    let folder = Folder::of(&json!({WORKFLOW: stored("workflow.yml")}));
    assert_eq!((folder.run(&["init"]).code, folder.read(WORKFLOW)), (0, stored("workflow.yml")));
}

#[test]
fn its_policy_opens_whole() {
    let scene = Scene::new(with(protected(), json!({POLICY: stored("policy.yml")})), json!({SETTINGS: OPEN}));
    let report = scene.repo.check().json();
    assert_eq!((rules(&report), items(&report["policy"]).len()), (vec!["reviewer-forkable"], 9));
}

#[test]
fn its_comments_are_known_again_and_none_is_posted_twice() {
    let (scene, posted) = (commented_on(), serde_json::from_str::<Value>(&stored("review.json")).unwrap());
    scene.github.change_pull(REPOSITORY, 1, |pull| {
        (pull.reviews, pull.comments) = (items(&posted["reviews"]).to_vec(), items(&posted["comments"]).to_vec());
    });
    scene.run();
    let (pull, count) = (scene.pull(), items(&posted["comments"]).len());
    assert_eq!((pull.reviews.len(), pull.comments.len(), pull.standing_comments().len()), (1, count, count));
    let ids = |comments: &[Value]| Vec::from_iter(comments.iter().map(|comment| comment["id"].clone()));
    assert_eq!(ids(&pull.comments), ids(items(&posted["comments"])));
}

#[test]
fn its_database_opens_and_its_waiting_jobs_are_done() {
    let scene = Scene::new(protected(), json!({SETTINGS: OPEN}));
    let queued = scene.repo.commit("queue", &json!({"a": "a"}));
    let deployment = Deployment::new(&scene.github);
    execute(&format!("{}?mode=rwc", deployment.database), &stored("database.sql"));
    let export = || run(&mut deployment.command(&["serve", "export"])).stdout;
    assert!(export().contains("reviewer-forkable"));
    deployment.start().settle();
    let conclusions =
        [scene.repo.tip("topic"), queued].map(|sha| scene.github.check_runs(REPOSITORY, &sha)[0]["conclusion"].clone());
    assert_eq!(conclusions, ["failure", "success"]);
}
