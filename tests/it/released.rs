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

/// Each of those two rules has a comment of its own here.
fn commented_on_with_links() -> Scene {
    let head = json!({
        ".claude/settings.local.json": "{\n  \"permissions\": {\"deny\": [\"Agent(Fork)\"]}\n}\n",
        POLICY: "workers: [builder]\nwaivers:\n  - {rule: review-forked, reason: Trial, until: 2999-01-01}\n",
        WORKFLOW: stored("workflow-with-reruns.yml").replace(", edited", ""),
        "CLAUDE.md": "Review the diff with a fork subagent.\n",
    });
    Scene::new(with(protected(), json!({WORKFLOW: stored("workflow-with-reruns.yml")})), head)
}

#[test]
fn its_workflow_is_kept_and_may_be_upgraded() {
    for workflow in ["workflow.yml", "workflow-with-reruns.yml"].map(stored) {
        let repo = crate::support::repo::Repo::of_case(&json!({
            "base": {WORKFLOW: workflow},
            "head": {WORKFLOW: read("src/commands/edit/workflow.yml")},
        }));
        assert_eq!(repo.check().json()["findings"], json!([]));
        let folder = Folder::of(&json!({WORKFLOW: workflow}));
        assert_eq!((folder.run(&["init"]).code, folder.read(WORKFLOW)), (0, workflow));
    }
}

#[test]
fn its_policy_may_extend_another() {
    let scene =
        Scene::new(with(protected(), json!({POLICY: stored("policy-with-extends.yml")})), json!({SETTINGS: OPEN}));
    let central = crate::support::repo::Repo::new(&json!({POLICY: "allow: [workers, ignore, rules, approvers]\n"}));
    scene.github.host("acme/.github", &central);
    let step = scene.run();
    assert_eq!(step.rules(), ["policy-unmet", "posture-removed", "reviewer-forkable"], "{step:?}");
}

#[test]
fn its_policy_opens_whole() {
    let scene = Scene::new(with(protected(), json!({POLICY: stored("policy.yml")})), json!({SETTINGS: OPEN}));
    let report = scene.repo.check().json();
    assert_eq!((rules(&report), items(&report["policy"]).len()), (vec!["reviewer-forkable"], 9));
}

#[test]
fn its_comments_are_known_again_and_none_is_posted_twice() {
    assert_comments_stand(&commented_on(), "review.json");
    assert_comments_stand(&commented_on_with_links(), "review-with-links.json");
}

fn assert_comments_stand(scene: &Scene, file: &str) {
    let posted: Value = serde_json::from_str(&stored(file)).unwrap();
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
    ["database.sql", "database-with-times.sql"].into_iter().for_each(assert_database_works);
}

fn assert_database_works(file: &str) {
    let scene = Scene::new(protected(), json!({SETTINGS: OPEN}));
    let queued = scene.repo.commit("queue", &json!({"a": "a"}));
    let deployment = Deployment::new(&scene.github);
    execute(&format!("{}?mode=rwc", deployment.database), &stored(file));
    let export = || run(&mut deployment.command(&["serve", "export"])).stdout;
    assert!(export().contains("reviewer-forkable"));
    let bot = deployment.start();
    bot.settle();
    assert_eq!(bot.metric("forkfence_jobs_set_aside"), 0);
    let conclusions =
        [scene.repo.tip("topic"), queued].map(|sha| scene.github.check_runs(REPOSITORY, &sha)[0]["conclusion"].clone());
    assert_eq!(conclusions, ["failure", "success"]);
}
