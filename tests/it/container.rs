//! The image's entrypoint against the fake. `scripts/test-image.sh` builds the image and runs this.

use std::process::Command;

use serde_json::json;

use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::github::{REPOSITORY, TOKEN};
use crate::support::run;

#[test]
#[ignore = "needs the image"]
fn the_entrypoint_posts_the_review() {
    let variable = |name: &str| std::env::var(name).expect(name);
    let scene = Scene::new(protected(), json!({SETTINGS: trailing_comma()}));
    let workspace =
        Folder::of(&json!({"event.json": scene.github.pull_event(REPOSITORY, "pull_request", 1).to_string()}));
    // By name, so that the image must resolve one.
    let api = scene.github.url().replace("127.0.0.1", "localhost");
    let variables = [
        ("GITHUB_EVENT_NAME", "pull_request"),
        ("GITHUB_EVENT_PATH", "/github/workspace/event.json"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_REPOSITORY", REPOSITORY),
        ("GITHUB_API_URL", &api),
        ("INPUT_GITHUB-TOKEN", TOKEN),
    ];
    let mut buildah = Command::new("buildah");
    buildah.args(shell_words::split(&variable("FORKFENCE_TEST_BUILDAH")).unwrap()).args([
        "run",
        "--workingdir",
        "/github/workspace",
    ]);
    buildah
        .arg(format!("--volume={}:/github/workspace", workspace.path().display()))
        .args(variables.map(|(name, value)| format!("--env={name}={value}")));
    let ran = run(buildah.args([
        &variable("FORKFENCE_TEST_CONTAINER"),
        "--",
        &variable("FORKFENCE_TEST_ENTRYPOINT"),
        "action",
    ]));
    assert_eq!(
        (ran.code, &*workspace.read("outputs"), scene.pull().comments.len()),
        (1, "verdict=fail\nerrors=3\nwarnings=0\n", 1),
        "{ran:?}"
    );
}
