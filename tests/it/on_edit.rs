//! The hook that tells Claude what its edit broke, run by a shell as `init --on-edit` wrote it.

mod real_claude;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::edits::checked_out;
use crate::hook::feed;
use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{BINARY, Ran, assert_snapshot, text};

const CALLS_IT: &str = "Have the `change-review` agent review each change.\n";

fn with_the_hook() -> String {
    let folder = Folder::of(&protected());
    folder.run(&["init", "--on-edit"]);
    folder.read(SETTINGS)
}

struct Session {
    repo: Repo,
    settings: String,
}

fn path_to_forkfence() -> String {
    format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display())
}

fn run_hook(settings: &str, dir: &Path, path: &str, input: &str) -> Ran {
    let settings: Value = serde_json::from_str(settings).unwrap();
    let command = text(&settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]);
    feed(Command::new("/bin/sh").args(["-c", command]).current_dir(dir).env_clear().env("PATH", path), input)
}

fn input(dir: &Path, tool: &str, input: Value, response: Value) -> String {
    json!({"session_id": "s1", "hook_event_name": "PostToolUse", "cwd": dir, "tool_name": tool, "tool_input": input, "tool_response": response}).to_string()
}

impl Session {
    fn of(committed: Value, uncommitted: Value) -> Self {
        let settings = with_the_hook();
        let files = with(with(protected(), json!({SETTINGS: settings, "CLAUDE.md": CALLS_IT})), committed);
        Self { repo: checked_out(&files, &uncommitted), settings }
    }

    /// What Claude is told.
    fn after(&self, tool: &str, given: Value, response: Value) -> String {
        let dir = self.repo.path();
        let ran = run_hook(&self.settings, dir, &path_to_forkfence(), &input(dir, tool, given, response));
        assert_eq!((ran.code, &*ran.stderr), (0, ""));
        if ran.stdout.is_empty() {
            ran.stdout
        } else {
            text(&ran.json()["hookSpecificOutput"]["additionalContext"]).to_owned()
        }
    }

    fn write(&self, path: &str, content: &str) -> String {
        let file = self.repo.path().join(path);
        let original = std::fs::read_to_string(&file).ok();
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        self.after("Write", json!({"file_path": file, "content": content}), json!({"originalFile": original}))
    }

    fn shell(&self, command: &str) -> String {
        assert!(
            Command::new("sh").args(["-c", command]).current_dir(self.repo.path()).output().unwrap().status.success()
        );
        self.after("Bash", json!({"command": command}), json!({"stdout": ""}))
    }
}

#[test]
fn init_adds_it_once_beside_other_hooks_and_the_audit_has_nothing_against_it() {
    let theirs = json!({"matcher": "Edit", "hooks": [{"type": "command", "command": "cargo fmt"}]});
    let folder = Folder::of(
        &json!({REVIEWER: reviewer("change-review"), SETTINGS: json!({"hooks": {"PostToolUse": [theirs]}}).to_string()}),
    );
    for posture in ["guarded", "guarded", "closed"] {
        folder.run(&["init", "--on-edit", "--posture", posture]);
        let (settings, report): (Value, _) = (serde_json::from_str(&folder.read(SETTINGS)).unwrap(), folder.audit());
        let hooks = settings["hooks"]["PostToolUse"].as_array().unwrap();
        assert_eq!((hooks.len(), &hooks[0], &report["findings"]), (2, &theirs, &json!([])));
        assert_eq!((text(&report["scopes"][0]["forks"]), report["reviews"].as_array().unwrap().len()), (posture, 1));
    }
}

#[test]
fn it_says_what_broke_and_how_to_mend_it_once_and_again_if_it_comes_back() {
    let session = Session::of(json!({}), json!({}));
    let broken = session.settings.replace("fork)\"", "fork)\",");
    let told = session.write(SETTINGS, &broken);
    assert_snapshot("commands", "on-edit", &told);
    assert_eq!(session.write(SETTINGS, &format!("\n{broken}")), "");
    assert_eq!([&session.settings, &broken].map(|text| session.write(SETTINGS, text)), ["", &told]);
    let next = session.write(REVIEWER, &reviewer("critic"));
    assert!(next.contains("can no longer be called") && !next.contains("settings-discarded"), "{next}");
}

#[test]
fn it_is_silent_about_what_this_work_did_not_change() {
    let escapes = "claude -p 'Review the diff for defects' --setting-sources user\n";
    let session = Session::of(json!({"old.sh": escapes}), json!({REVIEWER: reviewer("critic"), "theirs.sh": escapes}));
    assert_eq!(session.write("old.sh", &format!("set -e\n{escapes}")), "");
    assert_eq!(session.write("CLAUDE.md", &format!("Be brief.\n\n{CALLS_IT}")), "");
    for more in ["Be kind.\n", "Be strict.\n"] {
        assert_eq!(session.write(REVIEWER, &(reviewer("critic") + more)), "");
    }
    assert_eq!(session.shell("grep -i review theirs.sh .claude/agents/*.md > /dev/null"), "");
    let told = session.write("new.sh", escapes);
    assert!(told.contains("new.sh:1") && !told.contains("old.sh") && !told.contains("theirs.sh"), "{told}");
}

#[test]
fn it_sees_each_kind_of_file_and_of_edit() {
    let launch = |more: &str| {
        format!("import subprocess\nsubprocess.run(['claude', '-p', 'Review the diff for defects'{more}])\n")
    };
    let committed = json!({
        "src/ci.py": launch(""),
        "CLAUDE.md": format!("{CALLS_IT}\n@docs/flow.md\n"),
        "docs/flow.md": "Be brief.\n",
        "shared/critic.md": reviewer("critic"),
        ".claude/agents/critic.md": {"symlink": "../../shared/critic.md"},
    });
    let session = || Session::of(committed.clone(), json!({}));
    for (path, content, rule) in [
        ("src/ci.py", &*launch(", '--setting-sources', 'user'"), "launch-forkable"),
        ("docs/flow.md", "Review the diff with a fork subagent.\n", "review-forked"),
        (".claude/agents/critic.md", &reviewer("critic").replace("description", "summary"), "reviewer-unavailable"),
    ] {
        let told = session().write(path, content);
        assert!(told.contains(rule), "{path}: {told}");
    }
    for command in [
        "git rm -q .claude/agents/change-review.md",
        "ls && mv .claude/agents .claude/agent",
        "rm .claude/agents/ch*.md",
        "sed -i.bak s/change-review/other/ '.claude/agents/change-review.md'",
        "echo Hello >.claude/agents/change-review.md",
    ] {
        let told = session().shell(command);
        assert!(told.contains("`change-review`") && told.contains("reviewer-unavailable"), "{command}: {told}");
    }
}

#[test]
fn an_edit_that_cannot_matter_does_not_open_the_repository() {
    let session = Session::of(json!({}), json!({}));
    for path in ["src/lib.rs", "src/app.py", "README.md", "data.json"] {
        assert_eq!(session.write(path, "1\n"), "");
    }
    assert_eq!(session.shell("rm README.md; cat CLAUDE.md"), "");
    let has_looked = || session.repo.path().join(".git/forkfence").exists();
    assert!(!has_looked() && session.write("CLAUDE.md", CALLS_IT).is_empty() && has_looked());
}

#[test]
fn it_never_stops_the_work() {
    let (settings, broken) = (with_the_hook(), json!({SETTINGS: "{,}", REVIEWER: reviewer("change-review")}));
    let edit = |dir: &Path| input(dir, "Edit", json!({"file_path": dir.join(SETTINGS)}), Value::Null);
    let repo = checked_out(&protected(), &broken);
    let (plain, corrupt) = (tempfile::tempdir().unwrap(), Folder::of(&broken));
    write(plain.path(), &broken);
    let crashing = Folder::of(&json!({})).with_programs(&[("forkfence", "echo Panic >&2; kill -SEGV $$")]);
    let installed = path_to_forkfence();
    for (dir, path, input) in [
        (repo.path(), "/nonexistent", edit(repo.path())),
        (repo.path(), crashing.path().to_str().unwrap(), edit(repo.path())),
        (repo.path(), &installed, "{".to_owned()),
        (plain.path(), &installed, edit(plain.path())),
        (corrupt.path(), &installed, edit(corrupt.path())),
    ] {
        let ran = run_hook(&settings, dir, path, &input);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (0, "", ""), "{path} {input}");
    }
    assert!(run_hook(&settings, repo.path(), &installed, &edit(repo.path())).stdout.contains("settings-discarded"));
}
