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

#[test]
fn an_inline_skill_is_a_comment_only_where_the_author_sends_it_work_that_could_be_isolated() {
    let told = "Before you commit, run `/look-over` on your diff.\n";
    let voices =
        |head: Value| Vec::from_iter(findings(protected(), head).iter().map(|finding| finding["voice"].clone()));
    assert_eq!(voices(json!({SKILL: skill("", "")})), Vec::<Value>::new());
    assert_eq!(voices(json!({SKILL: skill("", ""), "CLAUDE.md": told})), ["comment"]);
    assert_eq!(voices(json!({SKILL: skill("", "Ask the user which ones to keep.\n"), "CLAUDE.md": told})), ["row"]);
    assert_eq!(voices(json!({".claude/commands/review.md": skill("", "")})), ["row"]);
    let audit = Folder::of(&with(protected(), json!({SKILL: skill("", "")}))).audit();
    assert_eq!(
        (&audit["findings"][0]["rule"], &audit["findings"][0]["voice"]),
        (&json!("review-inherits"), &json!("comment"))
    );
}

#[test]
fn new_files_with_one_fault_get_one_comment() {
    let bare =
        |name: &str| (format!(".claude/agents/{name}.md"), reviewer(name).replace(&format!("name: {name}\n"), ""));
    let scene = Scene::new(protected(), Value::from_iter(["api-reviewer", "docs-reviewer", "sql-reviewer"].map(bare)));
    assert_eq!(items(&scene.repo.check().json()["findings"]).len(), 3);
    scene.run();
    let comments = scene.pull().comments;
    assert!(matches!(&comments[..], [only] if text(&only["body"]).contains("`docs-reviewer` and `sql-reviewer`")));
}

#[test]
fn audit_and_explain_give_a_review_one_answer() {
    let hands_on = skill("", "").replace("Read the diff.", "Have the `change-review` agent review the diff.");
    let launch = "claude -p 'Review the diff' --agent change-review --continue\n";
    let folder = Folder::of(&with(protected(), json!({SKILL: hands_on, "review.sh": launch})));
    let explained = |name: &str| folder.run(&["explain", name, "--format", "json"]).json()["reviews"][0].clone();
    let audit = folder.audit();
    let listed = Vec::from_iter(items(&audit["reviews"]).iter().map(|review| [&review["name"], &review["standing"]]));
    assert_eq!(listed, [["change-review", "inherits"]]);
    assert_eq!(explained("change-review")["standing"], "inherits");
    assert_eq!(explained("look-over")["standing"], "inherits");
    for topic in ["look-over", SKILL] {
        let said = folder.run(&["explain", topic]).stdout;
        assert!(said.contains("sees the conversation") && said.contains("does not count it as a review"), "{said}");
    }
}
