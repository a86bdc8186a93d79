//! The image's entrypoint against the fake. `scripts/test-image.sh` builds the image and runs this.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::action::{Scene, Step};
use crate::support::files::*;
use crate::support::github::{REPOSITORY, TOKEN};
use crate::support::repo::Repo;
use crate::support::{json_lines, run};

fn in_container(scene: &Scene, event: &str, payload: &Value, more: &[(&str, &str)]) -> Step {
    with_temp(scene, event, payload, more, &Folder::of(&json!({})))
}

/// `temp` is the runner's temporary folder.
fn with_temp(scene: &Scene, event: &str, payload: &Value, more: &[(&str, &str)], temp: &Folder) -> Step {
    let variable = |name: &str| std::env::var(name).expect(name);
    let workspace = Folder::of(&json!({"event.json": payload.to_string()}));
    // By name, so that the image must resolve one.
    let api = scene.github.url().replace("127.0.0.1", "localhost");
    let variables = [
        ("GITHUB_EVENT_NAME", event),
        ("GITHUB_EVENT_PATH", "/github/workspace/event.json"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "summary"),
        ("GITHUB_REPOSITORY", REPOSITORY),
        ("GITHUB_API_URL", &api),
        ("INPUT_GITHUB-TOKEN", TOKEN),
        ("INPUT_EXECUTION-FILE", "unset"),
    ];
    let mut buildah = Command::new("buildah");
    buildah.args(shell_words::split(&variable("FORKFENCE_TEST_BUILDAH")).unwrap());
    buildah.args(["run", "--workingdir", "/github/workspace"]);
    buildah.arg(format!("--volume={}:/github/workspace", workspace.path().display()));
    buildah.arg(format!("--volume={}:/github/runner_temp", temp.path().display()));
    buildah.args(variables.iter().chain(more).map(|(name, value)| format!("--env={name}={value}")));
    let ran = run(buildah.args([
        &variable("FORKFENCE_TEST_CONTAINER"),
        "--",
        &variable("FORKFENCE_TEST_ENTRYPOINT"),
        "action",
    ]));
    Step { ran, outputs: workspace.read("outputs"), summary: workspace.read("summary"), sarif: Value::Null }
}

#[test]
#[ignore = "needs the image"]
fn the_entrypoint_posts_the_review() {
    let scene = Scene::new(protected(), json!({SETTINGS: trailing_comma()}));
    let step = in_container(&scene, "pull_request", &scene.github.pull_event(REPOSITORY, "pull_request", 1), &[]);
    assert_eq!(
        (step.ran.code, &*step.outputs, scene.pull().comments.len()),
        (1, "verdict=fail\nerrors=3\nwarnings=0\n", 1),
        "{step:?}"
    );
}

/// The records are the real Claude Code's, without the rule and with it.
#[test]
#[ignore = "needs the image"]
fn a_review_job_goes_red_for_a_refused_post_and_green_once_the_rule_is_added() {
    let (scene, cases) = (Scene::new(protected(), json!({"a": "a"})), json_lines("tests/cases/runs.jsonl"));
    let job = |id: &str| {
        let case = cases.iter().find(|case| case["id"] == id).unwrap();
        let temp = Folder::of(&json!({"claude-execution-output.json": case["record"]}));
        let file = ("INPUT_EXECUTION-FILE", "/home/runner/work/_temp/claude-execution-output.json");
        with_temp(&scene, "pull_request", &scene.github.pull_event(REPOSITORY, "pull_request", 1), &[file], &temp)
    };
    let (red, green) = (job("post refused -a"), job("gh pr comment -a"));
    assert!(red.ran.code == 1 && red.summary.contains("`Bash(gh pr comment:*)`"), "{red:?}");
    assert!(green.ran.code == 0 && green.outputs.ends_with("outcome=reviewed\n"), "{green:?}");
    assert!(scene.github.requests().contains(&"issues/list-comments"));
}

/// `FORKFENCE_TEST_REPOSITORY` names a clone whose files and history to start from.
#[test]
#[ignore = "needs the image"]
fn the_required_check_goes_through_a_pull_requests_whole_life() {
    let repo = Repo::new(&json!({}));
    if let Ok(clone) = std::env::var("FORKFENCE_TEST_REPOSITORY") {
        repo.git(&["fetch", "-q", "--update-head-ok", &clone, "+HEAD:main"]);
    }
    repo.commit("main", &with(protected(), json!({POLICY: "approvers: ['@lead']\n"})));
    repo.commit("topic", &json!({SETTINGS: OPEN}));
    let scene = Scene::of(repo);
    crate::approvals::whole_life(&scene, json!({SETTINGS: CLOSED}), &|event, payload, more| {
        in_container(&scene, event, payload, more)
    });
}
