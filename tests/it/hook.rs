//! The run-time guard, fed as Claude Code feeds it.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::{BINARY, Ran, forkfence, items, optional_text, run, text};

pub const REVIEW: [&str; 2] = ["Review the patch", "Review the diff for security holes and report what you find."];
pub const WORK: [&str; 2] = ["Write the changelog", "Write a changelog entry for the new flag."];

fn call(subagent_type: &str, [description, prompt]: [&str; 2], id: &str) -> String {
    json!({"session_id": "s1", "tool_use_id": id, "tool_name": "Agent", "tool_input": {"subagent_type": subagent_type, "description": description, "prompt": prompt, "model": "opus"}}).to_string()
}

pub fn feed(command: &mut Command, input: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    run(command.stdin(file.reopen().unwrap()))
}

fn project() -> Folder {
    Folder::of(
        &json!({REVIEWER: reviewer("change-review"), ".claude/agents/s.md": reviewer("security-reviewer"), ".claude/agents/b.md": WORKER}),
    )
}

#[test]
fn a_forked_review_is_refused_with_the_best_reviewer_first() {
    for spelling in ["fork", "Fork", "f-o_rk", "ＦＯＲＫ"] {
        let output = &feed(&mut forkfence(project().path(), &["hook"]), &call(spelling, REVIEW, "t")).json()["hookSpecificOutput"];
        let reason = text(&output["permissionDecisionReason"]);
        assert!(
            output["permissionDecision"] == "deny"
                && reason.contains("subagent_type `security-reviewer`")
                && reason.contains("`change-review`")
                && !reason.contains("builder"),
            "{output}"
        );
    }
}

#[test]
fn a_redirect_changes_only_the_agent_and_needs_a_reviewer() {
    let output = |folder: Folder| {
        feed(&mut forkfence(folder.path(), &["hook", "--redirect"]), &call("fork", REVIEW, "t")).json()["hookSpecificOutput"].clone()
    };
    assert_eq!(
        output(project())["updatedInput"],
        json!({"subagent_type": "security-reviewer", "description": REVIEW[0], "prompt": REVIEW[1], "model": "opus"})
    );
    assert_eq!(output(Folder::of(&json!({})))["permissionDecision"], "deny");
}

#[test]
fn work_and_named_agents_pass_untouched() {
    for input in [call("fork", WORK, "t"), call("change-review", REVIEW, "t")] {
        let ran = feed(&mut forkfence(project().path(), &["hook", "--redirect"]), &input);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (0, "", ""));
    }
}

#[test]
fn unreadable_input_refuses_the_call() {
    for input in ["", "{\"tool_input\": {\"subagent", "{}", "{\"tool_input\": {\"subagent_type\": \"fork\"}}"] {
        feed(&mut forkfence(project().path(), &["hook"]), input).assert_could_not("the call is refused");
    }
}

#[test]
fn the_installed_form_refuses_forks_alone_when_the_program_is_missing_or_crashes() {
    let folder = project();
    folder.run(&["init", "--posture", "guarded"]);
    let settings: Value = serde_json::from_str(&folder.read(SETTINGS)).unwrap();
    write(folder.path(), &json!({"crashing/forkfence": {"symlink": "/bin/false"}}));
    let exit = |path: &Path, input: String| {
        let mut shell = Command::new("sh");
        feed(
            shell
                .args(["-c", text(&settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])])
                .current_dir(folder.path())
                .env_clear()
                .env("PATH", format!("{}:/usr/bin:/bin", path.display())),
            &input,
        )
        .code
    };
    assert_eq!(exit(Path::new(BINARY).parent().unwrap(), call("fork", WORK, "t")), 0);
    for path in ["missing", "crashing"].map(|dir| folder.path().join(dir)) {
        let quoting = ["Explain", "What does \"subagent_type\": \"fork\" do?"];
        let calls = [
            call("fork", WORK, "t"),
            call(" F-ork", WORK, "t"),
            call("ＦＯＲＫ", WORK, "t"),
            call("change-review", quoting, "t"),
            call("fork-lift", WORK, "t"),
            call("レビュー", WORK, "t"),
        ];
        assert_eq!(calls.map(|input| exit(&path, input)), [2, 2, 2, 0, 0, 0]);
    }
}

#[test]
fn hooks_that_run_at_once_each_leave_a_whole_manifest_outside_the_repository() {
    let folder = Folder::of(&with(
        protected(),
        json!({".claude/settings.local.json": OPEN, "CLAUDE.md": "@docs/a.md\n", "docs/a.md": "a"}),
    ));
    let home = Folder::of(&json!({".claude/agents/mine.md": reviewer("change-review")}));
    (0..16).into_par_iter().for_each(|id| {
        assert_eq!(
            feed(
                forkfence(folder.path(), &["hook", "--manifest"]).env("HOME", home.path()),
                &call("fork", WORK, &format!("t{id}"))
            )
            .stderr,
            ""
        )
    });
    for id in 0..16 {
        let manifest: Value =
            serde_json::from_str(&home.read(&format!(".local/state/forkfence/manifests/s1/t{id}.json"))).unwrap();
        let name = |path: &Value| optional_text(path).rsplit('/').next().unwrap().to_owned();
        let files: Vec<&Value> = items(&manifest["files"]).iter().filter(|file| file["level"] != "managed").collect();
        let listed: Vec<String> =
            files.iter().map(|file| format!("{}<{}", name(&file["path"]), name(&file["shadowed_by"]))).collect();
        assert_eq!(
            listed,
            [
                "settings.local.json<",
                "settings.json<settings.local.json",
                "change-review.md<",
                "mine.md<change-review.md",
                "a.md<",
                "CLAUDE.md<"
            ]
        );
        assert_eq!(files[4]["sha256"], "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb");
    }
}
