//! The policy file, central policy, and the ways in which a pull request might excuse itself.

use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::github::{ORG_TOKEN, REPOSITORY};
use crate::support::repo::Repo;
use crate::support::{ROOT, items, rules, text};

const WAIVER: &str =
    "waivers:\n  - {rule: reviewer-forkable, subject: change-review, reason: Trial, until: 2999-01-01}\n";
const WORKFLOW: &str = ".github/workflows/forkfence.yml";

fn with_policy(policy: &str) -> Value {
    with(protected(), json!({POLICY: policy}))
}

/// A pull request that adds a reviewer while forks are open, under a central policy.
fn under(central: &str, own: &str) -> (Scene, Repo) {
    let scene = Scene::new(json!({SETTINGS: OPEN, POLICY: own}), json!({REVIEWER: reviewer("change-review")}));
    let central = Repo::new(&json!({POLICY: central}));
    scene.github.host("acme/.github", &central);
    (scene, central)
}

#[test]
fn no_pull_request_can_excuse_itself() {
    let policy = "version: 1\napprovers: ['@lead', '@author']\n";
    let excuses = [
        json!({POLICY: "rules: {reviewer-forkable: off, posture-removed: off, policy-weakened: off}\n"}),
        json!({POLICY: null}),
        json!({POLICY: null, ".github/forkfence.old.yml": policy}),
        json!({POLICY: format!("{policy}{WAIVER}")}),
        json!({POLICY: format!("{policy}ignore: ['**']\n")}),
        json!({POLICY: "approvers: ['@friend']\n"}),
        json!({POLICY: format!("{policy}workers: [change-review]\n")}),
        json!({POLICY: format!("{policy}claude_code: 2.1.130\n")}),
        json!({REVIEWER: WORKER}),
        json!({"CLAUDE.md": "<!-- forkfence:1 review -->\n"}),
    ];
    for excuse in excuses {
        let scene = Scene::new(with_policy(policy), with(excuse.clone(), json!({SETTINGS: OPEN})));
        scene.github.review(REPOSITORY, 1, "author", "APPROVED", "### forkfence passed\n\n<!-- forkfence:1 review -->");
        scene.github.review(REPOSITORY, 1, "friend", "APPROVED", "");
        let step = scene.run();
        assert!(
            step.ran.code == 1
                && step.ran.stdout.contains("::error file=.claude/settings.json,line=1,title=reviewer-forkable"),
            "{excuse}: {step:?}"
        );
    }
}

#[test]
fn a_mistake_is_given_its_line_and_the_nearest_valid_word() {
    let mistakes = [
        ("version: 1\nrequires: closed\n", 2, "did you mean `require`?"),
        ("rules:\n  launch-unpinned: error\n  reviewer-forkble: off\n", 3, "did you mean `reviewer-forkable`?"),
        ("require: closd\n", 1, "did you mean `closed`?"),
        ("waivers:\n  - {rule: review-forked, until: 2999-01-01}\n", 2, "needs `reason`"),
        ("waivers:\n  - rule: review-forked\n    reason: Trial\n    until: soon\n", 4, "not a date"),
        ("workers: a\nworkers: b\n", 2, "given twice"),
        ("version: 2\n", 1, "newer forkfence"),
    ];
    for (policy, line, hint) in mistakes {
        let finding =
            &Repo::of_case(&json!({"base": protected(), "head": {POLICY: policy}})).check().json()["findings"][0];
        assert!(
            finding["rule"] == "policy-invalid" && finding["line"] == line && text(&finding["message"]).contains(hint),
            "{finding}"
        );
    }
}

#[test]
fn the_editor_schema_and_the_reader_agree() {
    let schema: Value =
        serde_json::from_str(&std::fs::read_to_string(format!("{ROOT}/docs/forkfence.schema.json")).unwrap()).unwrap();
    let known = Folder::of(&json!({})).run(&["explain", "--format", "json"]).json();
    assert_eq!(
        items(&schema["$defs"]["rule"]["enum"]).iter().collect::<Vec<_>>(),
        items(&known["rules"]).iter().map(|rule| &rule["rule"]).collect::<Vec<_>>()
    );
    let waiver = json!({"rule": "review-forked", "subject": "a", "reason": "Trial", "until": "2027-03-01"});
    let whole = json!({"version": 1, "allow": ["waivers"], "claude_code": "2.1.358", "require": "guarded", "reviewers": ["*-gate"], "workers": ["a"], "ignore": ["t/**"], "rules": {"launch-unpinned": "error"}, "approvers": ["@a/b"], "waivers": [waiver]});
    let wrong = [
        json!({"nope": 1}),
        json!({"version": 2}),
        json!({"allow": ["extends"]}),
        json!({"claude_code": "2"}),
        json!({"extends": "a"}),
        json!({"workers": "a"}),
        json!({"rules": {"a": "off"}}),
        json!({"approvers": ["a b"]}),
        json!({"waivers": [{"rule": "review-forked"}]}),
    ];
    for (policy, is_valid) in wrong.into_iter().map(|policy| (policy, false)).chain([(whole, true)]) {
        let is_read = !rules(&Folder::of(&json!({POLICY: policy.to_string()})).audit()).contains(&"policy-invalid");
        assert_eq!((jsonschema::is_valid(&schema, &policy), is_read), (is_valid, is_valid), "{policy}");
    }
}

#[test]
fn waived_findings_are_shown_and_stale_waivers_pointed_out() {
    let stale = "  - {rule: review-forked, reason: Old, until: 2001-01-01}\n  - {rule: no-landing-spot, reason: Idle, until: 2999-01-01}\n";
    let ran = Folder::of(&with(with_policy(&format!("{WAIVER}{stale}")), json!({SETTINGS: OPEN})))
        .run(&["audit", "--format", "json"]);
    let report = ran.json();
    assert_eq!(
        (ran.code, &report["findings"][0]["waived"]),
        (0, &json!({"by": ".github/forkfence.yml:2", "reason": "Trial", "until": "2999-01-01"}))
    );
    assert!(
        text(&report["notes"][0]).ends_with("expired on 2001-01-01.")
            && text(&report["notes"][1]).ends_with("is unused."),
        "{report:#}"
    );
}

#[test]
fn a_repository_loosens_only_what_the_central_policy_allows() {
    let loosenings = [
        ("waivers", WAIVER),
        ("workers", "workers: [change-review]\n"),
        ("ignore", "ignore: ['.claude/agents']\n"),
        ("rules", "rules: {reviewer-forkable: warning}\n"),
    ];
    for (key, own) in loosenings {
        let own = format!("extends: acme/.github\n{own}");
        let (scene, _central) = under("version: 1\n", &own);
        let refused = scene.run();
        assert!(
            refused.ran.code == 1 && refused.summary.contains(&format!("does not allow loosening `{key}`")),
            "{refused:?}"
        );
        let (scene, _central) = under(&format!("allow: [{key}]\n"), &own);
        assert_eq!(scene.run().ran.code, 0, "{key}");
    }
}

#[test]
fn a_repository_may_tighten_and_the_report_says_where_each_setting_came_from() {
    let (scene, _central) =
        under("require: declared\nrules: {reviewer-forkable: warning}\n", "extends: acme/.github\nrequire: closed\n");
    let step = scene.run();
    assert_eq!((step.ran.code, step.rules()), (1, vec!["policy-unmet", "reviewer-forkable"]));
    assert!(
        step.summary.contains("| `require` | `closed` | `.github/forkfence.yml:2` |")
            && step.summary.contains("`acme/.github:.github/forkfence.yml:2`"),
        "{}",
        step.summary
    );
}

#[test]
fn an_imposed_policy_holds_whatever_the_repository_says() {
    let (scene, _central) = under("require: closed\n", "rules: {reviewer-forkable: off}\n");
    assert_eq!(scene.run().ran.code, 0);
    for policy in ["acme/.github", "require: closed"] {
        assert_eq!(scene.run_with(&[("INPUT_POLICY", policy)]).rules(), ["policy-unmet", "reviewer-forkable"]);
    }
}

#[test]
fn a_central_policy_that_cannot_be_read_stops_only_changes_to_watched_files() {
    let (scene, _central) = under("version: 1\n", "extends: acme/.github\n");
    scene.github.with("acme/.github", |central| central.is_private = true);
    scene.run().ran.assert_could_not("pass `policy-token`");
    assert_eq!(scene.run_with(&[("INPUT_POLICY-TOKEN", ORG_TOKEN)]).ran.code, 1);
    scene.push(json!({REVIEWER: null, "src/main.py": "print(1)\n"}));
    assert_eq!(scene.run().ran.code, 0);

    for (central, cause) in [
        ("extends: acme/.github\n", "cycle"),
        ("extends: acme/app\n", "cycle"),
        ("nope: 1\n", "unreadable at acme/.github:"),
    ] {
        let (scene, _central) = under(central, "extends: acme/.github\n");
        scene.run().ran.assert_could_not(cause);
    }
}

#[test]
fn defusing_the_workflow_weakens_the_policy_and_tidying_it_does_not() {
    let workflow = std::fs::read_to_string(format!("{ROOT}/src/commands/edit/workflow.yml")).unwrap();
    let is_weakened = |head: Value| {
        rules(&Repo::of_case(&json!({"base": {WORKFLOW: workflow}, "head": head})).check().json())
            == ["policy-weakened"]
    };
    let appended = |more: &str| format!("{workflow}        {more}\n");
    let defused = [
        appended("if: false"),
        appended("continue-on-error: true"),
        appended("with: {fail-on: never}"),
        workflow.replace("  merge_group:\n", ""),
        workflow.replace("    types: [opened", "    paths: [docs]\n    types: [opened"),
        workflow.replace("synchronize, ", ""),
    ];
    for head in defused.map(Value::from).into_iter().chain([Value::Null]) {
        assert!(is_weakened(json!({WORKFLOW: head})), "{head}");
    }
    for head in [
        json!({WORKFLOW: workflow.replace("@v0", "@v1")}),
        json!({WORKFLOW: null, ".github/workflows/checks.yml": workflow}),
        json!({WORKFLOW: workflow.replace("    branches: [main]\n", "")}),
    ] {
        assert!(!is_weakened(head.clone()), "{head}");
    }
}
