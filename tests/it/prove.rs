//! `prove` with binaries that are not Claude Code.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::bot::eventually;
use crate::support::files::*;

fn with_binary(script: &str) -> Folder {
    let folder = Folder::of(&with(protected(), json!({"fake": format!("#!/bin/sh\n{script}\n")})));
    std::fs::set_permissions(folder.path().join("fake"), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

#[test]
fn a_missing_or_wrong_binary_is_a_clear_error() {
    with_binary("").run(&["prove", "--claude", "./gone"]).assert_could_not("cannot run");
    with_binary("echo hello").run(&["prove", "--claude", "./fake"]).assert_could_not("does not answer --version");
    with_binary("echo 2.1.358").run(&["prove", "--claude", "./fake"]).assert_could_not("ended without calling the API");
}

#[test]
fn a_hanging_binary_is_stopped_with_all_that_it_started() {
    let folder = with_binary("sleep 600 &\necho $! > \"${0%/*}/pid\"\nwait");
    folder.run(&["prove", "--claude", "./fake", "--timeout", "2"]).assert_could_not("did not finish in 2 s");
    let status = format!("/proc/{}/status", folder.read("pid").trim());
    eventually("the grandchild's end", || {
        std::fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"))
    });
}
