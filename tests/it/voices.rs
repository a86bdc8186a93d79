//! What is said, and in which voice.

use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::files::{Folder, POLICY, REVIEWER, SETTINGS, protected, reviewer, with};
use crate::support::repo::Repo;
use crate::support::{items, text};

const SKILL: &str = ".claude/skills/look-over/SKILL.md";

fn skill(keys: &str, more: &str) -> String {
    format!(
        "---\nname: look-over\ndescription: Reviews the current diff for defects before it is merged.\n{keys}---\n\
         Read the diff. List each defect with its severity, and end with a verdict.\n{more}"
    )
}

fn findings(base: Value, head: Value) -> Vec<Value> {
    items(&Repo::of_case(&json!({"base": base, "head": head})).check().json()["findings"]).to_vec()
}

/// What shows of a body before anything is unfolded.
fn unfolded(body: &str) -> &str {
    body.split("<details>").next().unwrap()
}

#[test]
fn isolation_is_offered_as_an_edit_only_to_restore_it() {
    for keys in ["", "agent: change-review\n", "context: inline\n", "# context: fork\n"] {
        let folder = Folder::of(&with(protected(), json!({SKILL: skill(keys, "")})));
        folder.run(&["fix"]);
        assert_eq!(folder.read(SKILL), skill(keys, ""), "{keys}");
    }
    let isolated = with(protected(), json!({SKILL: skill("context: fork\n", "")}));
    for keys in ["context: inline\n", "context: Fork\n"] {
        let found = findings(isolated.clone(), json!({SKILL: skill(keys, "")}));
        assert_eq!(found[0]["suggestion"]["text"], "context: fork\n", "{keys}");
        let found = findings(isolated.clone(), json!({SKILL: skill(keys, "Ask the user which parts matter.\n")}));
        assert_eq!((&found[0]["rule"], &found[0]["suggestion"]), (&json!("skill-isolation-lost"), &Value::Null));
    }
}

#[test]
fn a_fixture_that_may_be_broken_on_purpose_is_not_edited() {
    let broken = r#"{"permissions": {"deny": ["Agent(fork)"]},}"#;
    let [fixture, package] = ["tests/fixtures/broken", "web"].map(|dir| format!("{dir}/{SETTINGS}"));
    let folder = Folder::of(&with(protected(), json!({&fixture: broken, &package: broken})));
    folder.run(&["fix"]);
    assert_eq!((folder.read(&fixture) == broken, folder.read(&package) == broken), (true, false));
}

#[test]
fn a_change_that_is_usually_meant_is_a_row_with_no_advice_until_it_is_an_error() {
    let can_edit = json!({REVIEWER: reviewer("change-review").replace("---\nname", "---\nmemory: project\nname")});
    let scene = Scene::new(protected(), can_edit.clone());
    assert_eq!(scene.repo.check().json()["findings"][0]["voice"], "row");
    let step = scene.run();
    let pull = scene.pull();
    let body = text(&pull.reviews[0]["body"]);
    assert!(pull.comments.is_empty() && !step.ran.stdout.contains("::warning"));
    assert!(unfolded(body).contains("| `change-review` will keep a memory |") && !body.contains("Drop"), "{body}");

    let scene = Scene::new(with(protected(), json!({POLICY: "rules: {reviewer-weakened: error}\n"})), can_edit);
    assert_eq!(scene.repo.check().json()["findings"][0]["voice"], "comment");
    scene.run();
    assert!(text(&scene.pull().comments[0]["body"]).contains("Drop the key"));
}

#[test]
fn a_large_change_gets_a_body_of_one_screen_and_only_the_policy_that_decided() {
    let named = |index: usize| (format!(".claude/agents/review-{index}.md"), reviewer(&format!("review-{index}")));
    let policy = "workers: [builder]\nrules: {reviewer-unavailable: warning, no-landing-spot: off}\n";
    let base = Value::from_iter((0..60).map(named).chain([(POLICY.to_owned(), policy.to_owned())]));
    let head = Value::from_iter((0..60).map(named).map(|(path, agent)| (path, format!("# Notes\n\n{agent}"))));
    let scene = Scene::new(with(protected(), base), head);
    let summary = scene.run().summary;
    for body in [text(&scene.pull().reviews[0]["body"]), &summary] {
        assert!(unfolded(body).len() < 2_000 && unfolded(body).lines().count() < 50 && body.len() < 9_000, "{body}");
        assert!(body.contains("more problems") && body.contains("`reviewer-unavailable: warning`"), "{body}");
        assert!(!body.contains("builder") && !body.contains("no-landing-spot"), "{body}");
    }
}
