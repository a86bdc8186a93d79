//! `forkfence verify`, on the records of runs.

mod action;
mod real_claude;

use std::fs::File;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::files::{Folder, encoded};
use crate::support::record::*;
use crate::support::{Ran, forkfence, json_lines, run, text};

const REVIEW: &str = "Review the diff and report its defects";
const INLINE: &str = "mcp__github_inline_comment__create_inline_comment";
const PROGRESS: &str = "mcp__github_comment__update_claude_comment";

fn verify(record: impl Into<Value>, format: &str) -> Ran {
    Folder::of(&json!({"record": record.into()})).run(&["verify", "record", "--format", format])
}

fn outcome(record: impl Into<Value>) -> String {
    let ran = verify(record, "json");
    assert!(!format!("{ran:?}").contains(SECRET), "{ran:?}");
    text(&ran.json()["outcome"]).to_owned()
}

#[track_caller]
fn assert_outcomes<const N: usize>(cases: [(Record, &str); N]) {
    let (got, expected): (Vec<_>, Vec<_>) =
        cases.into_par_iter().map(|(record, expected)| (outcome(record.ended().as_list()), expected)).unzip();
    assert_eq!(got, expected);
}

#[test]
fn real_records_get_their_outcomes_and_none_of_them_is_printed() {
    json_lines("tests/cases/runs.jsonl").par_iter().for_each(|case| {
        let ran = verify(case["record"].clone(), "json");
        let report = ran.json();
        assert_eq!((&json!(ran.code), &report["outcome"]), (&case["exit"], &case["outcome"]), "{}", case["id"]);
        let rule = if case["outcome"] == "reviewed" { &Value::Null } else { &case["outcome"] };
        assert_eq!((&report["findings"][0]["rule"], &report["schema"]), (rule, &json!(1)));
        let others = ["text", "markdown", "github"].map(|format| verify(case["record"].clone(), format));
        assert!(!format!("{ran:?}{others:?}").contains(text(&case["secret"])), "{}", case["id"]);
    });
}

#[test]
fn a_post_counts_by_its_status_and_its_output() {
    let read = Record::having_read;
    let forbidden = "gh: Resource not accessible by integration (HTTP 403)";
    let heredoc = "cd /repo && gh pr review 5 -c --body \"$(cat <<'EOF'\n## It's `wrong` (twice\nEOF\n)\"";
    assert_outcomes([
        (read().ran(heredoc, ""), "reviewed"),
        (read().was_refused(heredoc), "refused"),
        (read().ran("gh api repos/a/b/issues/5/comments -f body=x || true", forbidden), "refused"),
        (read().ran("gh pr review 5 -c -b x 2>&1 | tail -1", ""), "reviewed"),
        (read().ran("gh pr comment 5 -b x >/dev/null 2>&1; echo done", "done"), "undelivered"),
        (read().failed("gh pr comment 5 -b x && npm test", ADDRESS), "reviewed"),
        (read().ran("gh pr review 5 -a || gh pr comment 5 -b x", &format!("{forbidden}\n{ADDRESS}")), "reviewed"),
        (read().ran("cat <<EOF\ngh pr comment 5 -b x\nEOF", "gh pr comment 5 -b x"), "undelivered"),
        (read().ran("gh api repos/a/b/issues/5/comments", ADDRESS), "undelivered"),
        (read().posted().was_refused("gh pr review 5 --approve"), "reviewed"),
        (read().used(INLINE, json!({"confirmed": false}), "{\"buffered\": true}"), "undelivered"),
        (read().used(INLINE, json!({}), "{\"buffered\": true}"), "reviewed"),
    ]);
}

#[test]
fn a_progress_comment_is_no_review_until_it_holds_one() {
    let update = |record: Record, body: &str| record.used(PROGRESS, json!({"body": body}), ADDRESS);
    assert_outcomes([
        (update(Record::new(), "I will look.").ran("git diff main", DIFF), "undelivered"),
        (update(Record::having_read(), "### Review\n- [x] Read\n- [ ] Write").was_refused(POST), "refused"),
        (update(Record::having_read(), "- [ ] Run the tests\n\nLine 1 holds a key."), "reviewed"),
    ]);
}

#[test]
fn a_refused_read_is_made_good_only_by_seeing_the_change() {
    let refused = || Record::new().was_refused("gh pr diff 5");
    let file = |path: &str| json!({"file_path": path});
    assert_outcomes([
        (refused().ran("./show-change.sh", DIFF).posted(), "reviewed"),
        (refused().used("Read", file("/repo/app.py"), SECRET).posted(), "reviewed"),
        (refused().used("Read", file("/repo/CLAUDE.md"), SECRET).posted(), "refused"),
        (refused().ran("git log --oneline", "1234567 Fix").ran("gh pr view 5", "title").posted(), "refused"),
        (refused().ran("git diff", "(Bash completed with no output)").posted(), "refused"),
        (Record::new().ran("git diff main...HEAD | head", "fatal: bad revision").posted(), "refused"),
        (Record::new().ran("gh pr diff 5 | head", DIFF).posted(), "reviewed"),
        (Record::having_read().was_refused("git fetch origin").posted(), "reviewed"),
        (Record::new().was_refused("gh pr view 5").posted(), "reviewed"),
        (Record::new().was_refused("gh pr view 5"), "refused"),
    ]);
}

#[test]
fn a_reviewer_must_start_and_finish_or_be_replaced() {
    let missing =
        |record: Record| record.misused("Agent", json!({"prompt": REVIEW}), "Agent type 'hunter2' not found.");
    let unknown = || Record::new().misused("Skill", json!({"skill": SECRET}), "Unknown skill: hunter2");
    let edited = || Record::having_read().used("Edit", json!({"file_path": "/repo/app.py"}), "");
    let search = "Find where the settings are loaded";
    assert_outcomes([
        (missing(Record::having_read()).posted(), "reviewed"),
        (missing(Record::new()).posted(), "refused"),
        (missing(edited()).posted(), "refused"),
        (missing(Record::new().used("Skill", json!({}), "Launching skill")), "refused"),
        (unknown().used("Skill", json!({}), "Launching skill").posted(), "reviewed"),
        (Record::having_read().delegated("pr-toolkit:code-reviewer", "Pull request 5", None).posted(), "unfinished"),
        (Record::having_read().delegated("general-purpose", search, None).posted(), "reviewed"),
        (unknown().posted(), "not-started"),
        (unknown().ran("gh pr diff 5", DIFF).posted(), "reviewed"),
        (Record::new().delegated("critic", REVIEW, Some("failed")).posted(), "failed"),
        (Record::new().delegated("critic", REVIEW, Some("stopped")), "unfinished"),
        (Record::having_read().delegated("critic", REVIEW, None).posted(), "unfinished"),
        (Record::having_read().delegated("Explore", search, None).posted(), "reviewed"),
        (Record::having_read().delegated("Explore", search, None), "unfinished"),
    ]);
}

#[test]
fn a_fork_is_stale_only_after_work() {
    let wrote = |path: &str| Record::having_read().used("Write", json!({"file_path": path}), "");
    let forked = |record: Record| record.delegated("fork", REVIEW, Some("completed"));
    assert_outcomes([
        (forked(wrote("/repo/app.py")).posted(), "not-fresh"),
        (forked(Record::new().ran("git commit -am Fix", "")).posted(), "not-fresh"),
        (forked(wrote("/tmp/notes.md")).posted(), "reviewed"),
        (forked(wrote("/repo/review.md")).ran("gh pr comment 5 --body-file review.md", ADDRESS), "reviewed"),
        (forked(Record::having_read()).used("Edit", json!({"file_path": "app.py"}), "").posted(), "reviewed"),
        (wrote("/repo/app.py").delegated("fork", "Implement the parser", Some("completed")).posted(), "reviewed"),
    ]);
}

#[test]
fn the_advice_names_the_call_and_the_rule() {
    let record = (0..3).fold(Record::having_read(), |record, _| record.was_refused(POST)).ended().as_list();
    let message = verify(record, "json").json()["findings"][0]["message"].take();
    let expected = "Claude was refused `gh pr comment` three times, so its review was not posted. \
                    Add this rule to `--allowedTools`: `Bash(gh pr comment:*)`.";
    assert!(text(&message).starts_with(expected), "{message}");
}

#[test]
fn a_bare_result_is_judged_only_where_it_can_tell() {
    let result = |more: Value| {
        let success =
            json!({"type": "result", "subtype": "success", "num_turns": 3, "total_cost_usd": 0.1, "result": SECRET});
        format!("{:#}", crate::support::files::with(success, more))
    };
    let denial = json!({"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": POST}});
    for (more, expected) in [
        (json!({"structured_output": {"verdict": SECRET}}), "reviewed"),
        (json!({"permission_denials": [denial]}), "refused"),
        (json!({"subtype": "error_max_turns"}), "cut-short"),
        (json!({"is_error": true}), "failed"),
        (json!({"num_turns": 0, "total_cost_usd": 0}), "not-started"),
    ] {
        assert_eq!(outcome(result(more)), expected);
    }
    for more in [json!({}), json!({"num_turns": 0})] {
        verify(result(more), "text").assert_could_not("add `--verbose`");
    }
}

#[test]
fn a_record_reads_the_same_however_it_was_saved() {
    let unknown = json!({"type": "novelty", "message": [1], "status": {"a": SECRET}});
    let record = Record::having_read().with(unknown).with(json!({"type": "system", "subtype": "new"})).posted().ended();
    let (list, lines) = (record.as_list(), record.as_lines());
    let utf16 = Vec::from_iter(format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes));
    let noisy = format!("[warn] hunter2\n{{\"type\": \"assis\n{lines}{{not json\nBye\n");
    let half_an_emoji = lines.replace("Line 1", "\\ud83d");
    for saved in [format!("\u{feff}{list}"), lines.replace('\n', "\r\n"), noisy, half_an_emoji]
        .map(Value::from)
        .into_iter()
        .chain([encoded(&utf16)])
    {
        assert_eq!(outcome(saved), "reviewed");
    }
    for whole in [&list, &lines] {
        assert_eq!([outcome(&whole[..whole.len() - 20]), outcome(&whole[..60])], ["failed"; 2]);
    }
    let folder = Folder::of(&json!({"record": list}));
    let piped =
        run(forkfence(folder.path(), &["verify", "-"]).stdin(File::open(folder.path().join("record")).unwrap()));
    assert!(piped.code == 0 && piped.stdout.starts_with("reviewed: "), "{piped:?}");
}

#[test]
fn nothing_is_not_started_and_what_is_no_record_is_refused() {
    assert_eq!([Value::Null, json!(""), json!("[\n]\n")].map(outcome), ["not-started"; 3]);
    for other in ["hunter2\n", "{\"hunter2\": 1}", "[1, 2]", "[{\"type\": \"hunter2\"}]", &"{\"a\":[\n".repeat(50_000)]
    {
        let ran = verify(other, "json");
        ran.assert_could_not("not the record of a run");
        assert!(!ran.stderr.contains(SECRET));
    }
    verify(json!({"type": "user", "sessionId": "a", "message": {"content": "Hi"}}).to_string(), "text")
        .assert_could_not("`forkfence delegations`");
    let folder = Folder::of(&json!({}));
    folder.run(&["verify", ".git"]).assert_could_not("cannot read the record");
    File::create(folder.path().join("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    folder.run(&["verify", "huge"]).assert_could_not("larger than 256 MiB");
}
