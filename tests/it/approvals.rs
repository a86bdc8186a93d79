//! Approvals that waive errors, and the merge queue.

mod reruns;

use serde_json::{Value, json};

use crate::support::action::{Runner, Scene, step};
use crate::support::files::*;
use crate::support::github::{Fault, ORG_TOKEN, REPOSITORY};

fn failing(approvers: &str) -> Scene {
    Scene::new(with(protected(), json!({POLICY: format!("approvers: [{approvers}]\n")})), json!({SETTINGS: OPEN}))
}

fn approved() -> Scene {
    let scene = failing("'@Lead', '@author'");
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    scene
}

#[test]
fn an_approval_of_the_head_waives_its_errors_and_is_shown() {
    let scene = failing("'@lead'");
    assert_eq!(scene.run().ran.code, 1);
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    scene.github.review(REPOSITORY, 1, "lead", "COMMENTED", "");
    let step = scene.run();
    assert!(step.ran.code == 0 && step.summary.contains("Waived by `@lead`"), "{step:?}");
    assert!(crate::support::text(&scene.pull().comments[0]["body"]).contains("Waived by `@lead`"));
}

#[test]
fn these_approvals_waive_nothing() {
    type Spoiler = fn(&Scene);
    let spoilers: [(Spoiler, &str); 8] = [
        (
            |scene| scene.github.change_pull(REPOSITORY, 1, |pull| pull.author = "lead".into()),
            "they opened the pull request",
        ),
        (|scene| scene.push(json!({"a": "a"})), "an earlier commit"),
        (|scene| scene.github.record_push(REPOSITORY, "topic", "author"), "a push since"),
        (
            |scene| scene.github.with(REPOSITORY, |hosted| hosted.pushes[0]["actor"]["login"] = json!("lead")),
            "they pushed last",
        ),
        (|scene| scene.github.retarget(REPOSITORY, 1, "main"), "base branch has changed"),
        (Scene::dismiss_approvals, ""),
        (|scene| scene.github.review(REPOSITORY, 1, "lead", "CHANGES_REQUESTED", ""), ""),
        (
            |scene| {
                scene
                    .github
                    .fail(|_, operation, _| (operation == "repos/list-activities").then_some(Fault::Status(403)))
            },
            "could not be looked up",
        ),
    ];
    for (spoil, why) in spoilers {
        let scene = approved();
        spoil(&scene);
        let step = scene.run();
        assert!(step.ran.code == 1 && step.summary.contains(why), "{why}: {step:?}");
    }
}

#[test]
fn a_team_counts_only_with_a_token_that_can_read_it() {
    let scene = failing("'@acme/platform'");
    scene.github.state().teams.insert("acme/platform".into(), vec!["lead".into()]);
    scene.github.review(REPOSITORY, 1, "stranger", "APPROVED", "");
    assert_eq!(scene.run_with(&[("INPUT_POLICY-TOKEN", ORG_TOKEN)]).ran.code, 1);
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    let blind = scene.run();
    assert!(blind.ran.code == 1 && blind.summary.contains("Teams need `policy-token`"), "{blind:?}");
    assert_eq!(scene.run_with(&[("INPUT_POLICY-TOKEN", ORG_TOKEN)]).ran.code, 0);

    scene.github.fail(|_, operation, _| operation.starts_with("teams/").then_some(Fault::ServerError));
    let in_an_outage = scene.run_with(&[("INPUT_POLICY-TOKEN", ORG_TOKEN)]).summary;
    assert!(in_an_outage.contains("try again later") && !in_an_outage.contains("policy-token"), "{in_an_outage}");
}

/// The exits of the merge queue's run, and of the push that merges pull request 1.
fn queue_and_merge(scene: &Scene) -> [i32; 2] {
    let Scene { repo, github } = scene;
    let before = repo.tip("main");
    let merged = repo.merge("queue", "topic");
    let queued = step(github, "merge_group", &github.merge_group_event(REPOSITORY, 1, &before, &merged), &[]);
    repo.git(&["update-ref", "refs/heads/main", &merged]);
    github.change_pull(REPOSITORY, 1, |pull| (pull.is_closed, pull.merge_commit) = (true, Some(merged)));
    [queued.ran.code, step(github, "push", &github.push_event(REPOSITORY, "main", &before, false), &[]).ran.code]
}

#[test]
fn an_approval_carries_to_the_queue_and_the_merge() {
    assert_eq!((queue_and_merge(&approved()), queue_and_merge(&failing("'@lead'"))), ([0, 0], [1, 1]));
}

#[test]
fn two_harmless_pull_requests_that_together_open_forks_are_caught_even_if_approved() {
    let local = ".claude/settings.local.json";
    let base = with(protected(), json!({local: CLOSED, POLICY: "approvers: ['@lead']\n"}));
    let scene = Scene::new(base, json!({SETTINGS: OPEN}));
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    assert_eq!(scene.run().rules(), Vec::<&str>::new());
    scene.repo.commit("main", &json!({local: null}));
    assert_eq!(queue_and_merge(&scene), [1, 1]);
}

/// The required check through a pull request's whole life. `fix` is the push that mends it.
pub fn whole_life(scene: &Scene, fix: Value, runner: Runner) {
    let approve = || scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    let is_green_after = |event: &str| scene.is_green_after(event, runner);
    scene.github.state().may_rerun = true;
    assert!(!is_green_after("pull_request"), "opened");
    approve();
    assert!(is_green_after("pull_request_review"), "approved");
    scene.repo.commit("main", &json!({"elsewhere.txt": "x"}));
    scene.update_branch("lead");
    assert!(is_green_after("pull_request"), "updated");
    scene.dismiss_approvals();
    assert!(!is_green_after("pull_request_review"), "dismissed");
    scene.push(fix);
    assert!(is_green_after("pull_request"), "fixed");
}

#[test]
fn the_required_check_follows_an_approval_with_no_manual_step() {
    let scene = failing("'@lead'");
    let runner =
        |event: &str, payload: &Value, variables: &[(&str, &str)]| step(&scene.github, event, payload, variables);
    whole_life(&scene, json!({SETTINGS: CLOSED}), &runner);

    scene.push(json!({SETTINGS: OPEN}));
    assert!(!scene.is_green_after("pull_request", &runner) && !scene.is_green_after("pull_request_review", &runner));
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    assert!(scene.is_green_after("pull_request_review", &runner), "two red runs in one concurrency group");
}

#[test]
fn a_token_that_cannot_rerun_says_what_to_press() {
    let scene = failing("'@lead'");
    let runner =
        |event: &str, payload: &Value, variables: &[(&str, &str)]| step(&scene.github, event, payload, variables);
    assert!(!scene.is_green_after("pull_request", &runner));
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    assert!(!scene.is_green_after("pull_request_review", &runner));
    let body = scene.pull().reviews[0]["body"].to_string();
    assert!(
        body.contains("/actions/runs/0") && body.contains("Re-run all jobs") && body.contains("actions: write"),
        "{body}"
    );
}

#[test]
fn an_update_of_the_branch_keeps_an_approval_only_for_what_was_approved() {
    let code_after = |on_main: Value, slipped_in: Value| {
        let scene = approved();
        scene.repo.commit("main", &on_main);
        scene.update_branch("author");
        scene.push(slipped_in);
        scene.run().ran.code
    };
    assert_eq!(code_after(json!({"a": "a"}), json!({})), 0);
    assert_eq!(code_after(json!({SETTINGS: format!("\n{CLOSED}")}), json!({})), 0, "a file that both sides changed");
    assert_eq!(code_after(json!({"a": "a"}), json!({"b": "b"})), 1, "more than the base came in");
    assert_eq!(code_after(json!({".claude/agents/b.md": reviewer("b-review")}), json!({})), 1, "a new finding");
}

#[test]
fn a_harmless_entry_carries_no_failing_one_through_the_queue() {
    let last_entry = |scene: Scene| {
        let Scene { repo, github } = &scene;
        let first = repo.merge(&format!("gh-readonly-queue/main/pr-1-{}", repo.tip("main")), "topic");
        repo.commit("harmless", &json!({"a": "a"}));
        let number = github.open(REPOSITORY, "harmless");
        repo.git(&["branch", "queue", &first]);
        let event = github.merge_group_event(REPOSITORY, number, &first, &repo.merge("queue", "harmless"));
        step(github, "merge_group", &event, &[]).ran.code
    };
    assert_eq!([last_entry(failing("'@lead'")), last_entry(approved())], [1, 0]);
}

#[test]
fn an_approval_that_github_moves_to_the_new_head_counts_for_the_commit_that_was_approved() {
    let code_after = |slipped_in: Option<Value>| {
        let scene = approved();
        scene.push_to_base(json!({"a": "a"}));
        scene.update_branch("author");
        slipped_in.into_iter().for_each(|files| scene.push(files));
        scene.move_approvals_to_head();
        scene.run().ran.code
    };
    assert_eq!([code_after(None), code_after(Some(json!({"b": "b"})))], [0, 1]);
}

#[test]
fn an_approval_outlives_an_update_where_both_sides_changed_a_long_lock_file() {
    let code_after = |lines: usize, width: usize, slips_in: bool| {
        let lock = |changed: &[usize]| -> Value {
            let line = |at| format!("{at:width$}: {}\n", u8::from(changed.contains(&at)));
            json!({"package-lock.json": String::from_iter((0..lines).map(line))})
        };
        let base = with(with(protected(), lock(&[])), json!({POLICY: "approvers: ['@lead']\n"}));
        let scene = Scene::new(base, with(lock(&[10]), json!({SETTINGS: OPEN})));
        scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
        scene.push_to_base(lock(&[lines - 10]));
        scene.update_branch("author");
        if slips_in {
            scene.push(lock(&[10, 50, lines - 10]));
        }
        scene.run().ran.code
    };
    assert_eq!([code_after(12_000, 8, false), code_after(12_000, 8, true)], [0, 1]);
    assert_eq!(code_after(100, 50_000, false), 0, "too large to read");
}

#[test]
fn an_approval_waives_nothing_of_another_entry_in_the_queue() {
    let waiver = |subject| format!("waivers: [{{rule: review-forked, {subject}reason: Trial, until: 2999-01-01}}]\n");
    for (approved, unapproved) in
        [("workers: [a]\n".into(), "ignore: ['**']\n".into()), (waiver("subject: a, "), waiver(""))]
    {
        let [approved, unapproved]: [String; 2] = [approved, unapproved];
        let policy = |more: &str| json!({POLICY: format!("approvers: ['@lead']\n{more}")});
        let scene = Scene::new(with(protected(), policy("")), policy(&approved));
        let Scene { repo, github } = &scene;
        github.review(REPOSITORY, 1, "lead", "APPROVED", "");
        let first = repo.merge(&format!("gh-readonly-queue/main/pr-1-{}", repo.tip("main")), "topic");
        let both = match (approved.strip_suffix("]\n"), unapproved.strip_prefix("waivers: [")) {
            (Some(start), Some(end)) => format!("{start}, {end}"),
            _ => approved + &unapproved,
        };
        let mut tip = first;
        for (branch, files) in [("loose", policy(&both)), ("harmless", json!({"a": "a"}))] {
            repo.commit(branch, &files);
            let number = github.open(REPOSITORY, branch);
            let entry = format!("gh-readonly-queue/main/pr-{number}-{tip}");
            repo.git(&["branch", &entry, &tip]);
            let head = repo.commit(&entry, &files);
            let event = github.merge_group_event(REPOSITORY, number, &std::mem::replace(&mut tip, head.clone()), &head);
            assert_eq!(step(github, "merge_group", &event, &[]).ran.code, 1, "{branch}: {both}");
        }
    }
}

#[test]
fn an_approval_covers_the_base_as_it_was_when_it_was_given() {
    let exits = |is_approved_after: bool| {
        let scene = approved();
        scene.push_to_base(json!({".claude/agents/b.md": reviewer("b-review")}));
        if is_approved_after {
            scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
            (0..120).for_each(|_| scene.github.record_push(REPOSITORY, "main", "colleague"));
        }
        queue_and_merge(&scene)
    };
    assert_eq!([exits(true), exits(false)], [[0, 0], [1, 1]]);
}
