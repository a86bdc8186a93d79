//! Fresh records from the real Claude Code. `scripts/conformance.sh` runs these.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{REVIEW, verify};
use crate::support::model::{Play, TASK_MARK, Turn, bash};
use crate::support::record::{POST, SECRET};
use crate::support::text;

fn play(main: Vec<Turn>, arguments: &[&'static str]) -> Play {
    Play { main, arguments: [arguments, &["--allowedTools", "Bash(gh pr diff:*)"]].concat(), ..Play::default() }
}

fn delegate(kind: &str, in_background: bool) -> Turn {
    let prompt = format!("{REVIEW}. {TASK_MARK}");
    Turn::Use(
        "Agent",
        json!({"subagent_type": kind, "description": "Review the change", "prompt": prompt, "run_in_background": in_background}),
    )
}

#[test]
#[ignore = "needs Claude Code"]
fn each_outcome_is_known_in_a_fresh_record() {
    let (read, may_post) = (|| bash("gh pr diff 5"), ["--allowedTools", "Bash(gh pr comment:*)"]);
    let edit = Turn::Use("Write", json!({"file_path": "new.py", "content": SECRET}));
    let spent = Turn::Error(400, "Your credit balance is too low to access the Anthropic API.");
    let plays = [
        (play(vec![read(), bash(POST)], &may_post), "reviewed", ""),
        (
            Play { subagent: vec![read(), bash(POST)], ..play(vec![delegate("change-review", false)], &may_post) },
            "reviewed",
            "",
        ),
        (Play { prompt: Some("/hidden"), ..Play::default() }, "not-started", "`user-invocable`"),
        (play(vec![Turn::Use("Skill", json!({"skill": SECRET}))], &[]), "not-started", "not found"),
        (play(vec![read(), read()], &["--max-turns", "1"]), "cut-short", "`--max-turns`"),
        (play(vec![read(), read()], &["--max-budget-usd", "0.0001"]), "cut-short", "`--max-budget-usd`"),
        (play(vec![read(), spent.clone()], &[]), "failed", "credit"),
        (Play { subagent: vec![spent], ..play(vec![delegate("change-review", false)], &[]) }, "failed", "subagent"),
        (
            Play { subagent: vec![Turn::Stall], ..play(vec![delegate("change-review", true)], &[]) },
            "unfinished",
            "background",
        ),
        (play(vec![read(), bash(POST)], &[]), "refused", "`Bash(gh pr comment:*)`"),
        (play(vec![read(), bash(POST)], &["--disallowedTools", "Bash(gh pr comment:*)"]), "refused", "deny rule"),
        (
            Play { is_read_only: true, ..play(vec![read(), bash(&format!("{POST} 2>&1 | tail -1"))], &may_post) },
            "refused",
            "`pull-requests: write`",
        ),
        (play(vec![delegate("absent", false)], &[]), "refused", "type of agent"),
        // The pause lets the fork, which always runs in the background, end before the run does.
        (
            play(
                vec![edit, delegate("fork", false), bash("sleep 1.9"), bash("sleep 1.9"), bash("sleep 1.9")],
                &["--allowedTools", "Write"],
            ),
            "not-fresh",
            "fork",
        ),
        (play(vec![read()], &[]), "undelivered", "no post"),
    ];
    plays.par_iter().for_each(|(play, outcome, words)| {
        let record = Value::from(play.record()).to_string();
        let ran = verify(&*record, "json");
        let is_right = text(&ran.json()["outcome"]) == *outcome && ran.stdout.contains(words);
        assert!(is_right && !ran.stdout.contains(SECRET), "expected {outcome} and {words}: {}\n{record}", ran.stdout);
    });
}
