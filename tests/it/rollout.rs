//! `rollout`.

mod choices;

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::editing::ACTION;
use crate::support::action::step;
use crate::support::bot::eventually;
use crate::support::files::*;
use crate::support::github::{Fault, GitHub, ORG_TOKEN, REPOSITORY};
use crate::support::repo::Repo;
use crate::support::{Ran, assert_snapshot, forkfence, items, run, text};

const BRANCH: &str = "forkfence/install";
const WORKFLOW: &str = ".github/workflows/forkfence.yml";

pub const REVIEW_WORKFLOW: &str = "\
on: pull_request
permissions: {contents: read, pull-requests: write, id-token: write}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.KEY }}
          prompt: Review pull request ${{ github.event.number }} for defects, and post them with `gh pr comment`.
          claude_args: --allowedTools 'Bash(gh pr:*)'
";

fn command(github: &GitHub, arguments: &[&str]) -> Command {
    let mut command = forkfence(&std::env::temp_dir(), arguments);
    command.args(["--org", "acme"]).envs([("GH_TOKEN", ORG_TOKEN), ("GITHUB_API_URL", &github.url())]);
    command
}

fn host_the_action(github: &GitHub) {
    // It is never dropped, so it lies where `cargo clean` finds it.
    static COPY: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        let (repo, copy) =
            (Repo::new(&json!({"action.yml": "name: forkfence\n"})), concat!(env!("CARGO_TARGET_TMPDIR"), "/action"));
        _ = std::fs::remove_dir_all(copy);
        repo.git(&["clone", "-q", ".", copy]);
        copy.into()
    });
    github.state().repositories.entry("tools/forkfence".to_owned()).or_default().git = COPY.clone();
}

fn rollout_as_given(github: &GitHub, arguments: &[&str]) -> Ran {
    host_the_action(github);
    run(command(github, &["rollout", "--writes-per-hour", "100000000"]).args(arguments))
}

fn rollout(github: &GitHub, arguments: &[&str]) -> Ran {
    rollout_as_given(github, &[arguments, &["--action", ACTION]].concat())
}

fn steps(github: &GitHub, arguments: &[&str]) -> Vec<String> {
    let report = rollout(github, &[arguments, &["--format", "json"]].concat()).json();
    items(&report["repositories"]).iter().map(|entry| text(&entry["step"]).to_owned()).collect()
}

fn writes(github: &GitHub) -> Vec<&'static str> {
    github.requests().into_iter().filter(|name| name.contains("create") || name.contains("update")).collect()
}

fn unprotected() -> Value {
    json!({REVIEWER: reviewer("change-review"), "CLAUDE.md": "Have the `change-review` agent review each change.\n"})
}

#[test]
#[ignore = "large"]
fn each_repository_gets_one_pull_request_despite_kills_and_failures_and_each_passes_its_check() {
    let (github, count) = (GitHub::new(), 200);
    let kinds = [
        unprotected(),
        with(unprotected(), json!({SETTINGS: OPEN, "CODEOWNERS": "* @acme/all"})),
        with(unprotected(), json!({"web/.claude/settings.json": "{}\n", POLICY: "version: 1"})),
        protected(),
    ];
    let repos: Vec<(String, Repo)> = (0..count)
        .into_par_iter()
        .map(|index| (format!("acme/r{index:03}"), Repo::new(&kinds[index % kinds.len()])))
        .collect();
    repos.iter().for_each(|(name, repo)| github.host(name, repo));
    let central = Repo::new(&json!({POLICY: "require: closed\n"}));
    github.host("hq/.github", &central);
    host_the_action(&github);
    github.state().teams.insert("acme/security".to_owned(), Vec::new());
    let mut rng = fastrand::Rng::with_seed(1);
    github.fail(move |_, _, _| {
        [Fault::ServerError, Fault::ErrorAfterEffect, Fault::CutOff].get(rng.usize(..90)).copied()
    });

    let choices = ["--write", "--extends", "hq/.github", "--code-owners", "@acme/security"];
    let opened = || github.state().repositories.values().map(|hosted| hosted.pulls.len()).sum::<usize>();
    for share in [4, 2] {
        let mut killed = command(&github, &["rollout", "--writes-per-hour", "1000000", "--action", ACTION]);
        let mut killed = killed.args(choices).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("some pull requests", || opened() >= count / share);
        killed.kill().unwrap();
        killed.wait().unwrap();
        assert!(opened() < count);
    }
    assert!((0..3).any(|_| rollout(&github, &choices).code == 0));

    github.state().faults = None;
    github.requests();
    assert_eq!((steps(&github, &choices), writes(&github)), (vec!["up-to-date".to_owned(); count], vec![]));
    repos.par_iter().for_each(|(name, repo)| {
        assert_eq!(
            (github.with(name, |hosted| hosted.pulls.len()), repo.git(&["rev-list", "--count", BRANCH])),
            (1, "2".to_owned())
        );
        let checked =
            step(&github, "pull_request", &github.pull_event(name, "pull_request", 1), &[("GITHUB_REPOSITORY", name)]);
        assert_eq!((checked.ran.code, checked.rules()), (0, vec![]), "{name}");
    });
}

#[test]
fn it_shows_its_plan_and_writes_nothing_unless_told_to() {
    let repos =
        [unprotected(), json!({"README.md": "a"}), json!({SETTINGS: "{ // ours\n}"})].map(|files| Repo::new(&files));
    let github = GitHub::hosting(&repos[0]);
    github.host("acme/plain", &repos[1]);
    github.host("acme/a-broken-one", &repos[2]);
    let plan = rollout(&github, &["--warn-only"]);
    assert_eq!(writes(&github), Vec::<&str>::new());
    let done = rollout(&github, &["--warn-only", "--write"]);
    done.assert_could_not("1 repository failed");
    let shown = format!("{}\n{}\n{}", plan.stdout, done.stdout, github.pull(REPOSITORY, 1).body);
    assert_snapshot("commands", "rollout", &shown);
    rollout(&github, &["--repo", "ap"]).assert_could_not("matches no active repository");
    rollout(&github, &["--extends", "acme/polcy"]).assert_could_not("cannot read the central policy");
    assert_eq!(steps(&github, &["--repo", "acme/Plain"]), ["open"]);
}

#[test]
fn a_second_run_updates_its_own_and_leaves_alone_what_people_have_touched() {
    let (github, repos) = (GitHub::new(), [(); 4].map(|()| Repo::new(&unprotected())));
    let names = ["acme/a-ours", "acme/b-closed", "acme/c-pushed", "acme/d-amended"];
    names.iter().zip(&repos).for_each(|(name, repo)| github.host(name, repo));
    assert_eq!(steps(&github, &["--write", "--warn-only"]), ["open"; 4]);

    repos[0].commit("main", &json!({SETTINGS: "{\"model\": \"opus\"}\n"}));
    github.change_pull(names[1], 1, |pull| pull.is_closed = true);
    repos[2].commit(BRANCH, &json!({"notes.md": "Ours\n"}));
    repos[3].git(&["checkout", "-qf", BRANCH]);
    write(repos[3].path(), &json!({POLICY: "version: 1\n"}));
    repos[3].git(&["commit", "-qa", "--amend", "--no-edit"]);
    github.requests();
    assert_eq!(steps(&github, &["--write", "--enforce"]), ["update", "closed", "pushed-to", "pushed-to"]);
    assert_eq!(writes(&github), ["pulls/update", "git/create-tree", "git/create-commit", "git/update-ref"]);
    repos[0].merge("main", BRANCH);
    let read = |path: &str| repos[0].git(&["show", &format!("main:{path}")]);
    assert!(
        read(SETTINGS).contains("opus") && read(SETTINGS).contains("Agent(fork)") && !read(WORKFLOW).contains("never")
    );
}

#[test]
fn fleet_follows_a_repository_from_not_installed_to_required() {
    let repo = Repo::new(&unprotected());
    let github = GitHub::hosting(&repo);
    let state = || {
        let state = &run(&mut command(&github, &["fleet", "--format", "json"])).json()["repositories"][0];
        format!("{} {}", text(&state["stage"]), state["reviews"])
    };
    let merge = |number: u64, branch: &str| {
        repo.merge("main", branch);
        github.change_pull(REPOSITORY, number, |pull| pull.is_closed = true);
    };
    assert_eq!(state(), r#"not-installed {"forkable":1}"#);
    rollout(&github, &["--write", "--warn-only"]);
    assert_eq!(state(), r#"proposed {"forkable":1}"#);
    merge(1, BRANCH);
    let required =
        json!({"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "forkfence"}]}});
    github.with(REPOSITORY, |hosted| hosted.rules.push(required));
    assert_eq!(
        (state(), steps(&github, &["--warn-only"])),
        (r#"warning {"fresh":1}"#.to_owned(), vec!["installed".to_owned()])
    );
    assert_eq!(steps(&github, &["--write", "--enforce"]), ["open"]);
    merge(2, "forkfence/enforce");
    assert_eq!(state(), r#"required {"fresh":1}"#);
}

#[test]
fn after_its_pull_request_is_merged_it_opens_another_only_to_add_oversight() {
    let repo = Repo::new(&unprotected());
    let github = GitHub::hosting(&repo);
    rollout(&github, &["--write"]);
    let merged = repo.merge("main", BRANCH);
    github.change_pull(REPOSITORY, 1, |pull| (pull.is_closed, pull.merge_commit) = (true, Some(merged)));
    let with_owners = ["--write", "--code-owners", "@acme/security"];
    assert_eq!([steps(&github, &with_owners), steps(&github, &with_owners)], [["open"], ["up-to-date"]]);

    repo.commit("main", &json!({WORKFLOW: null}));
    github.change_pull(REPOSITORY, 2, |pull| pull.is_closed = true);
    assert_eq!(steps(&github, &["--write"]), ["closed"]);
}
