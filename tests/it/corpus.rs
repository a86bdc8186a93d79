//! The lists of labelled files, and the script that fetches what they name.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::support::repo::Repo;
use crate::support::{ROOT, Ran, read, run};

/// Fetches to `files` from the repositories under `base`. Each row is a repository, a commit and a path.
fn fetch(scratch: &Path, rows: &[[&str; 3]]) -> Ran {
    let list = scratch.join("list.tsv");
    let rows = String::from_iter(rows.iter().map(|row| format!("{}\tworker\n", row.join("\t"))));
    std::fs::write(&list, format!("repository\tcommit\tpath\trole\n{rows}")).unwrap();
    run(Command::new(format!("{ROOT}/scripts/fetch-corpus.sh"))
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .arg(scratch.join("files"))
        .arg(format!("file://{}/base", scratch.display()))
        .arg(list))
}

#[test]
fn files_are_fetched_as_they_were_at_their_commit() {
    let (scratch, path) = (TempDir::new().unwrap(), ".claude/agents/레뷰 [1].md");
    let repo = Repo::new(&json!({path: "Old\r\n", "other.md": "Other\n"}));
    let old = repo.tip("main");
    repo.commit("main", &json!({path: "New\n"}));
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    std::fs::create_dir_all(scratch.path().join("base/acme")).unwrap();
    std::os::unix::fs::symlink(repo.path(), scratch.path().join("base/acme/app")).unwrap();

    let ran = fetch(scratch.path(), &[["acme/ace", &old, "a.md"], ["acme/app", &old, path]]);
    assert_eq!(ran.code, 1, "{ran:?}");
    assert!(ran.stderr.contains("cannot fetch acme/ace at"), "{ran:?}");
    let fetched = scratch.path().join("files/acme/app").join(&old);
    assert_eq!(std::fs::read_to_string(fetched.join(path)).unwrap(), "Old\r\n");
    assert!(!fetched.join("other.md").exists());

    let ran = fetch(scratch.path(), &[["acme/app", &old, "gone.md"]]);
    assert!(ran.code == 1 && ran.stderr.contains("no such file: gone.md"), "{ran:?}");

    // What is there already needs no server.
    std::fs::remove_file(scratch.path().join("base/acme/app")).unwrap();
    assert_eq!(fetch(scratch.path(), &[["acme/app", &old, path]]).code, 0);
}

#[test]
fn each_listed_file_is_pinned_and_stays_in_its_folder() {
    for list in ["roles", "calls"] {
        for row in read(&format!("training/labels/{list}.tsv")).lines().skip(1) {
            let [repository, commit, path, ..] = Vec::from_iter(row.split('\t'))[..] else { panic!("{row}") };
            assert!(commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()), "{row}");
            assert!(repository.split('/').chain(path.split('/')).all(|part| !matches!(part, "" | "..")), "{row}");
        }
    }
}
