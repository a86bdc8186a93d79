//! What `audit` and the default `check` see of a folder, held to what git itself sees.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::repo::{Repo, git};
use crate::support::{forkfence, items, rules, run, text};

const LAUNCH: &str = "claude -p 'Write the changelog'\n";

fn launches(dir: &Path, home: &Path, command: &str) -> BTreeSet<String> {
    let report = run(forkfence(dir, &[command, "--format", "json"]).env("HOME", home)).json();
    items(&report["launches"]).iter().map(|launch| text(&launch["path"]).to_owned()).collect()
}

fn scripts(paths: &[&str]) -> Value {
    Value::Object(paths.iter().map(|path| ((*path).to_owned(), json!(LAUNCH))).collect())
}

#[test]
fn what_git_ignores_is_left_out_and_nothing_else() {
    let repo = Repo::new(&json!({"README.md": "Hello\n"}));
    repo.git(&["checkout", "-qf", "main"]);
    let elsewhere = Folder::of(&json!({"excludes": "named-*.sh\n"}));
    let linked = elsewhere.path().join("linked");
    repo.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    repo.git(&["config", "core.excludesFile", elsewhere.path().join("excludes").to_str().unwrap()]);
    write(repo.path(), &json!({".git/info/exclude": "private.sh\n!named-kept.sh\n"}));
    let ignores = json!({
        ".gitignore": "\u{feff}/top.sh\r\nbuild/\n*.gen.sh\n!keep.gen.sh\ndocs/**/old.sh\n\\#x.sh\n[unclosed\n!build/in.sh\n",
        "pkg/.gitignore": "!*.gen.sh\n/own.sh\n",
    });
    let paths = "top.sh pkg/top.sh build/in.sh pkg/build/in.sh x.gen.sh keep.gen.sh pkg/deep/x.gen.sh a.sh \
                 docs/old.sh docs/1/2/old.sh #x.sh pkg/own.sh pkg/deep/own.sh own.sh private.sh named-x.sh named-kept.sh";
    for dir in [repo.path(), &linked] {
        write(dir, &with(ignores.clone(), scripts(&Vec::from_iter(paths.split(' ')))));
        let listed = String::from_utf8(git(dir, &["ls-files", "-o", "--exclude-standard", "*.sh"], b"").unwrap());
        let expected: BTreeSet<String> = listed.unwrap().lines().map(str::to_owned).collect();
        assert_eq!(expected.len(), 7, "{expected:?}");
        for command in ["audit", "check"] {
            assert_eq!(launches(dir, elsewhere.path(), command), expected, "{command} in {dir:?}");
        }
    }
}

#[test]
fn the_users_own_patterns_count_in_a_repository_and_none_count_outside_one() {
    let files = with(json!({".gitignore": "c.sh\n"}), scripts(&["a.sh", "b.sh", "c.sh"]));
    let usual = json!({".config/git/ignore": "a.sh\n"});
    let named = with(usual.clone(), json!({".gitconfig": "[core]\n\texcludesfile = ~/mine\n", "mine": "b.sh\n"}));
    let repo = Repo::new(&json!({"README.md": "Hello\n"}));
    write(repo.path(), &files);
    let (usual, named, plain) = (Folder::of(&usual), Folder::of(&named), Folder::of(&files));
    assert_eq!(Vec::from_iter(launches(repo.path(), usual.path(), "audit")), ["b.sh"]);
    assert_eq!(Vec::from_iter(launches(repo.path(), named.path(), "audit")), ["a.sh"]);
    std::fs::remove_dir_all(plain.path().join(".git")).unwrap();
    assert_eq!(launches(plain.path(), named.path(), "audit").len(), 3);
}

#[test]
fn a_tracked_file_counts_though_its_folder_is_ignored() {
    let repo = Repo::new(&json!({".gitignore": "tools/\n", "tools/run.sh": "true\n"}));
    repo.git(&["checkout", "-qf", "main"]);
    write(repo.path(), &scripts(&["tools/run.sh", "tools/new.sh"]));
    for command in ["audit", "check"] {
        assert_eq!(Vec::from_iter(launches(repo.path(), repo.path(), command)), ["tools/run.sh"], "{command}");
    }
}

/// What `check` says of the working tree, once it is seen to say the same of the commit that git makes of it.
fn checked_as_committed(repo: &Repo) -> Value {
    let check = |head: &[&str]| repo.run(&[&["check", "--base", "main", "--format", "json"], head].concat()).json();
    let uncommitted = check(&[]);
    repo.git(&["add", "-A"]);
    repo.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
    assert_eq!(uncommitted, check(&["--head", "HEAD"]));
    uncommitted
}

#[test]
fn braces_in_a_pattern_are_plain_characters() {
    let repo = Repo::new(&json!({".gitignore": "{a,b}.sh\n"}));
    repo.git(&["checkout", "-qfb", "topic", "main"]);
    write(repo.path(), &scripts(&["a.sh", "{a,b}.sh"]));
    assert_eq!(Vec::from_iter(launches(repo.path(), repo.path(), "audit")), ["a.sh"]);
    assert_eq!(checked_as_committed(&repo)["launches"][0]["path"], "a.sh");
}

#[test]
fn line_ends_are_converted_as_git_would_and_no_filter_is_run() {
    for (setting, attributes) in [("true", "*.md filter=noisy\n"), ("false", "* text=auto eol=crlf\n")] {
        let repo = Repo::new(&with(protected(), json!({".gitattributes": attributes})));
        repo.git(&["config", "core.autocrlf", setting]);
        repo.git(&["checkout", "-qfb", "topic", "main"]);
        repo.commit("main", &json!({SETTINGS: format!("\n{CLOSED}")}));
        let on_windows = |text: String| text.replace('\n', "\r\n");
        let files = json!({SETTINGS: on_windows(trailing_comma()), REVIEWER: on_windows(reviewer("change-review"))});
        write(repo.path(), &files);
        repo.git(&["config", "filter.noisy.clean", "touch ran; cat"]);
        repo.run(&["check"]);
        assert!(!repo.path().join("ran").exists());
        repo.git(&["config", "--unset", "filter.noisy.clean"]);
        let report = checked_as_committed(&repo);
        assert!(report["provisional"] == false && rules(&report).contains(&"reviewer-forkable"), "{report}");
    }
}

#[test]
fn a_file_in_an_encoding_that_only_git_knows_stops_nothing() {
    let repo = Repo::new(&with(protected(), json!({".gitattributes": "*.txt working-tree-encoding=SHIFT-JIS\n"})));
    repo.git(&["checkout", "-qf", "main"]);
    write(repo.path(), &json!({"a.txt": encoded(b"\x82\xa0\n"), SETTINGS: OPEN}));
    assert_eq!(repo.run(&["check"]).code, 1);
}

#[test]
fn modes_and_links_come_from_the_index_where_git_does_not_trust_the_disk() {
    let script = |executable: bool| json!({"text": format!("#!/bin/sh\n{LAUNCH}"), "executable": executable});
    let linked = json!({SETTINGS: {"symlink": "../shared.json"}, "shared.json": CLOSED});
    let repo =
        Repo::new(&with(with(protected(), linked), json!({"tools/on": script(true), "tools/off": script(false)})));
    repo.git(&["config", "core.fileMode", "false"]);
    repo.git(&["config", "core.symlinks", "false"]);
    repo.git(&["checkout", "-qfb", "topic", "main"]);
    write(repo.path(), &json!({"tools/on": script(false), "tools/off": script(true), SETTINGS: "../shared.json"}));
    let audited = launches(repo.path(), repo.path(), "audit");
    let report = checked_as_committed(&repo);
    assert_eq!((rules(&report), audited), (vec![], launches(repo.path(), repo.path(), "check")));
}

#[test]
fn a_sparse_checkout_deletes_nothing_and_hides_no_edit() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = Repo::new(&with(protected(), json!({"src/a.ts": "export {};\n"})));
        repo.git(&["checkout", "-qf", "main"]);
        repo.git(&["sparse-checkout", "set", index, "src"]);
        assert!(!repo.path().join(SETTINGS).exists());
        let report = repo.run(&["check", "--format", "json"]).json();
        assert_eq!((rules(&report), text(&report["scopes"][0]["forks"])), (vec![], "closed"), "{index}");
        write(repo.path(), &json!({SETTINGS: trailing_comma()}));
        assert_eq!(repo.run(&["check"]).code, 1, "{index}");
    }
}

#[test]
fn a_file_that_became_a_folder_and_a_folder_that_became_a_file_are_both_seen() {
    let repo = Repo::new(&json!({"a": "A file\n", "b.sh/inner": "In a folder\n"}));
    repo.git(&["checkout", "-qf", "main"]);
    repo.git(&["rm", "-rq", "a", "b.sh"]);
    repo.git(&["reset", "-q"]);
    write(repo.path(), &scripts(&["a/run.sh", "b.sh"]));
    assert_eq!(Vec::from_iter(launches(repo.path(), repo.path(), "check")), ["a/run.sh", "b.sh"]);
}

#[test]
fn gits_settings_decide_what_is_ignored() {
    let home = Folder::of(&json!({
        ".config/git/ignore": "a.sh\n", "mine": "b.sh\n", "included": "[core]\n\texcludesFile = ~/mine\n",
    }));
    for (key, value, seen) in [
        ("include.path", "~/included", &["a.sh", "c.sh"][..]),
        ("core.excludesFile", "", &["a.sh", "b.sh", "c.sh"]),
        ("core.ignoreCase", "true", &["b.sh"]),
    ] {
        let repo = Repo::new(&json!({"README.md": "Hello\n"}));
        write(repo.path(), &with(json!({".gitignore": "C.SH\n"}), scripts(&["a.sh", "b.sh", "c.sh"])));
        repo.git(&["config", key, value]);
        for command in ["audit", "check"] {
            assert_eq!(Vec::from_iter(launches(repo.path(), home.path(), command)), seen, "{command} with {key}");
        }
    }
}

#[test]
fn a_name_that_is_not_utf8_or_a_dangling_git_link_hides_nothing() {
    let repo = Repo::new(&json!({"README.md": "Hello\n"}));
    write(repo.path(), &with(json!({"pkg/.git": {"symlink": "nowhere"}}), scripts(&["pkg/a.sh"])));
    let dir = repo.path().join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&dir).unwrap();
    for (name, text) in [(".gitignore", "old.sh\n"), ("old.sh", LAUNCH), ("new.sh", LAUNCH)] {
        std::fs::write(dir.join(name), text).unwrap();
    }
    let seen = |command| Vec::from_iter(launches(repo.path(), repo.path(), command));
    let untracked = [seen("audit"), seen("check")];
    repo.git(&["add", "caf*"]);
    for seen in untracked.into_iter().chain([seen("check")]) {
        assert_eq!(seen, ["caf\u{fffd}/new.sh", "pkg/a.sh"]);
    }
}

#[test]
fn only_a_real_repository_hides_its_folder() {
    let repo = Repo::new(&json!({"README.md": "Hello\n"}));
    repo.git(&["init", "-q", "nested"]);
    repo.git(&["worktree", "add", "-q", "linked"]);
    let pretenders = json!({"folder/.git/x": "", "file/.git": "", "stale/.git": "gitdir: ../gone\n"});
    let all = ["nested/a.sh", "linked/a.sh", "file/a.sh", "folder/a.sh", "stale/a.sh"];
    write(repo.path(), &with(pretenders, scripts(&all)));
    let listed = repo.git(&["ls-files", "-o", "*.sh"]);
    assert_eq!(Vec::from_iter(listed.lines()), all[2..]);
    for command in ["audit", "check"] {
        assert_eq!(Vec::from_iter(launches(repo.path(), repo.path(), command)), all[2..], "{command}");
    }
}

#[test]
fn every_source_has_the_same_limit_on_depth() {
    for (depth, code) in [(256, 0), (257, 2)] {
        let repo = Repo::new(&json!({"README.md": "Hello\n"}));
        let files = json!({"a/".repeat(depth) + "x": "Deep\n"});
        repo.commit("topic", &files);
        write(repo.path(), &files);
        assert_eq!([repo.check().code, repo.run(&["check"]).code, repo.run(&["audit"]).code], [code; 3], "{depth}");
    }
}
