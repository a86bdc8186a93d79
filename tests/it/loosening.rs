//! Changes to the policy: what counts as loosening it, and what leaves it unreadable.

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::repo::Repo;
use crate::support::rules;

const APPROVERS: &str = "approvers: ['@lead']\n";

fn changing(base: &str, head: &str) -> Scene {
    Scene::new(with(protected(), json!({POLICY: base})), json!({POLICY: head}))
}

#[test]
fn loosening_is_judged_by_what_is_in_force() {
    let central = Repo::new(&json!({POLICY: "rules: {launch-unpinned: off}\nallow: [approvers]\n"}));
    let extends = "extends: acme/.github\n";
    for (base, head, is_looser) in [
        ("", "rules: {policy-weakened: warning}\n", true),
        ("rules: {settings-discarded: error}\n", "", true),
        ("", extends, true),
        (&format!("{extends}rules: {{launch-unpinned: warning}}\n"), extends, true),
        ("claude_code: 2.1.200\n", "claude_code: 2.1.358\n", true),
        ("claude_code: 2.1.310\n", "claude_code: 2.1.358\n", false),
        ("", "rules: {policy-weakened: error, launch-unpinned: error}\nrequire: closed\n", false),
        ("rules: {launch-unpinned: warning}\n", "", false),
        (extends, &format!("{extends}workers: [refused-by-the-central-policy]\n"), false),
    ] {
        let scene = changing(&format!("{APPROVERS}{base}"), &format!("{APPROVERS}{head}"));
        scene.github.host("acme/.github", &central);
        let step = scene.run();
        let expected = if is_looser { (1, vec!["policy-weakened"]) } else { (0, vec![]) };
        assert_eq!((step.ran.code, step.rules()), expected, "{base:?} to {head:?}");
        assert!(!step.ran.stdout.contains("file=acme"), "a finding stands in this repository: {step:?}");
    }
    assert_eq!(changing(APPROVERS, "version: 1\n").run().ran.code, 1, "the approvers are dropped");
}

#[test]
fn a_central_policys_approvers_cannot_be_talked_down() {
    let own = "extends: acme/.github\nrules: {policy-weakened: warning}\n";
    let (scene, central) = (changing(own, "version: 1\n"), Repo::new(&json!({POLICY: APPROVERS})));
    scene.github.host("acme/.github", &central);
    assert_eq!(scene.run().ran.code, 1);
}

/// Sets or drops one key.
fn mutated(policy: &Value, rng: &mut Rng) -> Value {
    let rule = rng.choice(["policy-weakened", "policy-invalid", "reviewer-forkable", "posture-removed"]).unwrap();
    let (key, value) = match rng.u8(..11) {
        0..=2 => ("rules", json!({rule: rng.choice(["off", "warning", "error"])})),
        3 => ("approvers", json!(rng.choice([vec![], vec!["@lead"], vec!["@friend"]]))),
        4 => ("extends", json!(rng.choice(["acme/lax", "acme/plain", "acme/missing"]))),
        5 => ("waivers", json!([{"rule": rule, "reason": "Trial", "until": "2999-01-01"}])),
        6 => ("claude_code", json!(rng.choice(["2.1.130", "2.1.200", "2.1.358", "2.2.0"]))),
        7 => (rng.choice(["workers", "ignore", "reviewers"]).unwrap(), json!(["**"])),
        8 => ("require", json!(rng.choice(["declared", "closed", "nonsense"]))),
        _ => (rng.choice(["approvers", "rules", "extends", "claude_code"]).unwrap(), Value::Null),
    };
    let mut next = with(policy.clone(), json!({key: value}));
    next.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    next
}

#[test]
fn no_sequence_of_unapproved_policy_changes_lets_a_failing_change_through() {
    let lax = Repo::new(&json!({POLICY: "rules: {reviewer-forkable: off, posture-removed: off}\n"}));
    let plain = Repo::new(&json!({POLICY: "version: 1\n"}));
    let merged: usize = (0..crate::support::sized(3, 16))
        .into_par_iter()
        .map(|seed| {
            let (mut rng, mut policy, mut merged) = (Rng::with_seed(seed), json!({"approvers": ["@lead"]}), 0);
            let passes = |policy: &Value, head: Value| {
                let scene = Scene::new(with(protected(), json!({POLICY: policy.to_string()})), head);
                scene.github.host("acme/lax", &lax);
                scene.github.host("acme/plain", &plain);
                scene.run_with(&[("INPUT_COMMENT", "false")]).ran.code == 0
            };
            for _ in 0..8 {
                let next = mutated(&policy, &mut rng);
                if next != policy && passes(&policy, json!({POLICY: next.to_string()})) {
                    (policy, merged) = (next, merged + 1);
                    assert!(!passes(&policy, json!({SETTINGS: OPEN})), "seed {seed}: {policy}");
                    assert!(!passes(&policy, json!({POLICY: "ignore: ['**']\n"})), "seed {seed}: {policy}");
                }
            }
            merged
        })
        .sum();
    assert!(merged >= crate::support::sized(1, 8), "too few changes passed to show anything");
}

#[test]
fn a_new_extends_is_checked_and_a_broken_one_can_be_removed() {
    let typo = "extends: acme/polcy\n";
    assert_eq!(changing("version: 1\n", typo).run().rules(), ["policy-invalid"]);
    let repair = changing(typo, "version: 1\n");
    let step = repair.run();
    assert_eq!((step.ran.code, step.rules()), (0, vec!["policy-weakened"]));
    repair.push(json!({".claude/agents/builder.md": WORKER}));
    repair.run().ran.assert_could_not("in a pull request of its own");
    assert_eq!(changing(&format!("{APPROVERS}{typo}"), APPROVERS).run().ran.code, 1);

    for scene in [changing("version: 1\n", typo), changing(typo, "version: 1\n")] {
        scene.github.fail(|_, operation, _| (operation == "repos/get-content").then_some(Fault::ServerError));
        scene.run().ran.assert_could_not("try again later");
    }
}

#[test]
fn dependabots_missing_secrets_are_named_as_the_cause() {
    let scene = Scene::new(json!({POLICY: "extends: acme/private\n"}), json!({SETTINGS: OPEN}));
    scene.github.change_pull(REPOSITORY, 1, |pull| pull.author = "dependabot[bot]".into());
    scene.run_with(&[("GITHUB_ACTOR", "dependabot[bot]")]).ran.assert_could_not("Dependabot secret");
    assert!(!scene.run_with(&[("GITHUB_ACTOR", "author")]).ran.stderr.contains("Dependabot"));
}

#[test]
fn a_short_year_is_refused_when_it_is_added_and_still_opens_in_the_base() {
    let short = "waivers: [{rule: review-forked, reason: Trial, until: 27-03-01}]\n";
    let check = |base: &str, head: &str| changing(base, head).repo.check();
    assert!(rules(&check("version: 1\n", short).json()).contains(&"policy-invalid"));
    let kept = check(short, &format!("require: closed\n{short}"));
    assert_eq!((kept.code, &kept.json()["findings"]), (0, &json!([])));
}

#[test]
fn a_reviewers_entry_that_matches_nothing_gets_a_note() {
    let report = changing("version: 1\n", "reviewers: [change-review, chnage-review]\n").repo.check().json();
    let notes = report["notes"].to_string();
    assert!(
        rules(&report).is_empty() && notes.contains("`chnage-review`") && !notes.contains("`change-review`"),
        "{report}"
    );
}

#[test]
fn a_change_that_its_own_policy_would_pass_is_told_to_merge_the_policy_first() {
    let is_told = |policy: &str| {
        let head = json!({POLICY: policy, REVIEWER: reviewer("change-review")});
        let ran = Repo::of_case(&json!({"base": {SETTINGS: OPEN}, "head": head})).check();
        (ran.code, ran.stdout.contains("Merge the policy first"))
    };
    assert_eq!([is_told("workers: [change-review]\n"), is_told("workers: [other]\n")], [(1, true), (1, false)]);
}

#[test]
fn a_breach_of_the_stricter_policy_that_a_change_proposes_is_a_warning() {
    let found = |base: Value, head: Value| {
        let ran = Repo::of_case(&json!({"base": base, "head": head})).check();
        (ran.code, rules(&ran.json()).join(" "))
    };
    let (builder, named) = (json!({".claude/agents/builder.md": WORKER}), json!({POLICY: "reviewers: [builder]\n"}));
    let open = json!({SETTINGS: OPEN});
    assert_eq!(found(open.clone(), with(builder.clone(), named.clone())), (0, "reviewer-forkable".into()));
    assert_eq!(found(with(open.clone(), builder.clone()), named), (0, String::new()), "it was there already");
    assert_eq!(found(open.clone(), with(builder, json!({POLICY: "require: closed\n"}))), (0, "policy-unmet".into()));
    let ignoring = with(open, json!({POLICY: "ignore: [.claude/agents]\n"}));
    let unignored = json!({POLICY: "version: 1\n", REVIEWER: reviewer("change-review")});
    assert_eq!(found(ignoring, unignored), (0, "reviewer-forkable".into()));
}

#[test]
fn a_new_central_policy_may_take_over_what_the_repository_set() {
    let found = |central: &str, more: &str| {
        let scene = changing("require: closed\n", &format!("extends: acme/.github\n{more}"));
        let central = Repo::new(&json!({POLICY: central}));
        scene.github.host("acme/.github", &central);
        scene.run().rules().join(" ")
    };
    assert_eq!(found("require: closed\n", ""), "");
    assert_eq!(found("require: declared\n", ""), "policy-weakened");
    assert_eq!(found("require: closed\n", "workers: [a]\n"), "policy-weakened", "what it allows is not told");
}

/// The exit code and the number of findings, where there are approvers or none.
fn workflow_change(base: &str, head: &str, has_approvers: bool) -> (i32, usize) {
    const WORKFLOW: &str = ".github/workflows/forkfence.yml";
    let policy = if has_approvers { APPROVERS } else { "version: 1\n" };
    let ran = Repo::of_case(&json!({"base": {WORKFLOW: base, POLICY: policy}, "head": {WORKFLOW: head}})).check();
    (ran.code, crate::support::items(&ran.json()["findings"]).len())
}

#[test]
fn the_workflow_is_weakened_by_what_it_means_and_not_by_how_it_is_written() {
    let workflow = crate::support::read("tests/data/released/workflow.yml");
    let on_step = |more: &str| format!("{workflow}        {more}\n");
    let on_job = |more: &str| workflow.replace("    runs-on", &format!("    {more}\n    runs-on"));
    let undismissed = workflow.replace(", dismissed", "");
    let weaker = [
        undismissed.clone(),
        workflow.replace("  merge_group:", "  merge_group:\n    types: [destroyed]"),
        workflow.replace("  merge_group:", "  merge_group:\n    branches: [never]"),
        workflow.replace("  pull_request_review:\n    types: [submitted, dismissed]\n", ""),
        workflow.replace("    runs-on: ubuntu-latest\n", ""),
        on_step("if: ${{ false }}"),
        on_job("if: github.event_name != 'merge_group'"),
        on_step("continue-on-error: ${{ 1 == 1 }}"),
        on_step("with: {Fail-On: \"${{ 'never' }}\"}"),
        on_step("with: {execution-file: ''}"),
    ];
    weaker.par_iter().for_each(|head| assert_eq!(workflow_change(&workflow, head, true), (1, 1), "{head}"));
    let as_strong = [
        workflow.replace("    types: [submitted, dismissed]\n", ""),
        workflow.replace("  merge_group:", "  merge_group:\n    types: checks_requested"),
        on_step("if: ${{ always() && !cancelled() }}"),
        on_job("if: github.event_name != 'schedule'"),
        on_step("continue-on-error: ${{ false }}"),
        on_step("with: {fail-on: Error}"),
    ];
    as_strong.par_iter().for_each(|head| assert_eq!(workflow_change(&workflow, head, true), (0, 0), "{head}"));
    assert_eq!(workflow_change(&workflow, &undismissed, false), (0, 0));
    for (before, after, code) in [
        ("vars.A=='b'", "${{ vars.A == 'b' }}", 0),
        ("vars.A && vars.B", "vars.B", 0),
        ("vars.A", "vars.A || vars.B", 0),
        ("${{ false }}", "vars.A", 0),
        ("vars.A", "vars.A && vars.B", 1),
        ("vars.A || vars.B", "vars.A", 1),
    ] {
        let [base, head] = [before, after].map(|condition| on_job(&format!("if: {condition}")));
        assert_eq!(workflow_change(&base, &head, true).0, code, "{before} to {after}");
    }
    assert_eq!(workflow_change(&workflow, &undismissed.replace("  merge_group:\n", ""), true), (1, 2));
}

#[test]
fn a_script_that_runs_the_check_must_keep_its_failure() {
    let running = |script: &str| {
        format!("on: pull_request\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: {}\n", json!(script))
    };
    let cases = [
        ("forkfence check | tee log", 1),
        ("forkfence check \\\n  || true", 1),
        ("set +e\nforkfence check\necho done", 1),
        ("exit 0\nforkfence check", 1),
        ("if false; then forkfence check; fi", 1),
        ("true # forkfence check", 1),
        ("printf 'forkfence check'", 1),
        ("forkfence check --claude-code 2.1.130", 1),
        ("set -euo pipefail\n./bin/forkfence  check | tee log", 0),
        ("forkfence check --base ${{ github.base_ref || 'main' }} || exit 1", 0),
        ("set +e\ncd app && forkfence check", 0),
    ];
    cases.par_iter().for_each(|(script, code)| {
        assert_eq!(workflow_change(&running("forkfence check"), &running(script), true).0, *code, "{script}");
    });
}
