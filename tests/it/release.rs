//! The release script, against a real git remote and stand-ins for `docker` and `gh`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::files::Folder;
use crate::support::repo::Repo;
use crate::support::{read, run};

#[test]
fn both_tags_pull_the_image_by_digest_and_a_version_is_released_once() {
    let pinned = format!("ghcr.io/acme/forkfence@sha256:{}", "0".repeat(64));
    let stand_in = format!("#!/bin/sh\necho \"$@\" >>\"$0.log\"\n[ \"$1\" != inspect ] || echo {pinned}\n");
    let tools = Folder::of(&json!({"docker": stand_in, "gh": stand_in, "binaries/forkfence-a.tar.gz": "a"}));
    for tool in ["docker", "gh"] {
        std::fs::set_permissions(tools.path().join(tool), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let remote = Repo::new(&json!({"README.md": ""}));
    let files = json!({"action.yml": read("action.yml"), "Cargo.toml": "version = \"1.2.3\"\n", "scripts/release.sh": read("scripts/release.sh")});
    let checkout = Repo::new(&files);
    checkout.git(&["checkout", "-qf", "main"]);
    checkout.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
    let release = || {
        let mut script = Command::new("bash");
        script.arg("scripts/release.sh").arg(tools.path().join("binaries")).current_dir(checkout.path()).env_clear();
        script.env("PATH", format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap()));
        run(script
            .env("GITHUB_REPOSITORY", "Acme/forkfence")
            .envs(["GITHUB_ACTOR", "GITHUB_SERVER_URL", "GH_TOKEN"].map(|name| (name, "x"))))
    };

    let first = release();
    assert_eq!(first.code, 0, "{first:?}");
    for tag in ["v1.2.3", "v1"] {
        assert!(remote.git(&["show", &format!("{tag}:action.yml")]).contains(&format!("image: docker://{pinned}\n")));
    }
    assert!(tools.read("gh.log").contains("./SHA256SUMS ./forkfence-a.tar.gz"));
    assert!(release().stderr.contains("released already"));
    assert_eq!(tools.read("docker.log").matches("push ghcr.io/acme/forkfence:1.2.3").count(), 1);
}
