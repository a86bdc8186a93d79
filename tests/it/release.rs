//! The release script, against a real git remote and stand-ins for `docker` and `gh`.

use std::process::Command;

use serde_json::json;

use crate::support::files::Folder;
use crate::support::repo::Repo;
use crate::support::{Ran, read, run};

const LINUX: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];

struct Release {
    tools: Folder,
    remote: Repo,
    checkout: Repo,
}

impl Release {
    fn of(targets: &[&str]) -> Self {
        let docker = r#"echo "$@" >>"$0.log"; for word; do case $word in *metadata.json)
            printf '"containerimage.digest": "sha256:%064d"' 0 >"$word";; esac; done"#;
        let tools = Folder::of(&json!({"forkfence": "a", "docker.log": "", "binaries/.keep": ""}))
            .with_programs(&[("docker", docker), ("gh", r#"echo "$@" >>"$0.log""#)]);
        for target in targets {
            let archive = format!("binaries/forkfence-{target}.tar.gz");
            run(Command::new("tar").args(["czf", &archive, "forkfence"]).current_dir(tools.path()));
        }
        let (remote, checkout) = (
            Repo::new(&json!({"README.md": ""})),
            Repo::new(&json!({
                "action.yml": read("action.yml"), "Cargo.toml": "version = \"1.2.3\"\n", "native/action.yml": "",
                "scripts/release.sh": read("scripts/release.sh"),
            })),
        );
        checkout.git(&["checkout", "-qf", "main"]);
        checkout.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
        Self { tools, remote, checkout }
    }

    fn run(&self, variables: &[(&str, &str)]) -> Ran {
        let mut script = Command::new("bash");
        script.arg("scripts/release.sh").arg(self.tools.path().join("binaries")).current_dir(self.checkout.path());
        script.env_clear().env("PATH", format!("{}:{}", self.tools.path().display(), std::env::var("PATH").unwrap()));
        script.envs([("GITHUB_REPOSITORY", "Acme/forkfence"), ("GITHUB_SERVER_URL", "https://github.com")]);
        run(script.envs([("GITHUB_ACTOR", "x"), ("GH_TOKEN", "x")]).envs(variables.iter().copied()))
    }

    fn image_of(&self, tag: &str) -> String {
        let action = self.remote.git(&["show", &format!("{tag}:action.yml")]);
        action.lines().find_map(|line| line.strip_prefix("  image: ")).unwrap().to_owned()
    }
}

#[test]
fn both_tags_name_the_image_and_the_binaries_and_a_version_is_released_once() {
    let release = Release::of(&LINUX);
    let first = release.run(&[]);
    assert_eq!(first.code, 0, "{first:?}");
    let pinned = format!("docker://ghcr.io/acme/forkfence@sha256:{}", "0".repeat(64));
    assert_eq!([release.image_of("v1.2.3"), release.image_of("v1")], [&*pinned; 2]);
    let assets = release.remote.git(&["show", "v1:native/assets.txt"]);
    assert!(assets.ends_with(
        "  https://github.com/Acme/forkfence/releases/download/v1.2.3/forkfence-x86_64-unknown-linux-gnu.tar.gz"
    ));
    assert!(release.tools.read("gh.log").contains("./SHA256SUMS ./forkfence-aarch64"));
    assert!(release.run(&[]).stderr.contains("released already"));
    assert_eq!(release.tools.read("docker.log").matches("--platform linux/amd64,linux/arm64 ").count(), 1);
    assert_eq!(release.remote.git(&["tag"]), "v1\nv1.2.3");
}

#[test]
fn the_registry_follows_the_server_or_is_chosen() {
    for (variable, image) in [
        (("GITHUB_SERVER_URL", "https://git.example.com"), "containers.git.example.com/acme/forkfence@"),
        (("IMAGE", "registry.example.com/tools/forkfence"), "registry.example.com/tools/forkfence@"),
    ] {
        let release = Release::of(&LINUX[..1]);
        release.run(&[variable]);
        assert!(release.image_of("v1").starts_with(&format!("docker://{image}")));
    }
}

#[test]
fn a_platform_that_failed_to_build_costs_only_itself() {
    let release = Release::of(&["aarch64-apple-darwin"]);
    assert_eq!((release.run(&[]).code, &*release.image_of("v1")), (0, "Dockerfile"));
    assert!(release.tools.read("gh.log").contains("./forkfence-aarch64-apple-darwin.tar.gz"));
}

#[test]
fn nothing_is_published_if_a_tag_would_be_refused() {
    let (release, hooks) = (Release::of(&LINUX), Folder::of(&json!({})).with_programs(&[("pre-receive", "exit 1")]));
    release.remote.git(&["config", "core.hooksPath", hooks.path().to_str().unwrap()]);
    let ran = release.run(&[]);
    assert!(
        ran.code == 1 && ran.stderr.contains("refuses a tag") && release.tools.read("docker.log").is_empty(),
        "{ran:?}"
    );
}
