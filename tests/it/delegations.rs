//! `delegations`, on transcripts written here. `real_claude` tries it on real ones.

use serde_json::{Value, json};

use crate::hook::{REVIEW, WORK};
use crate::support::files::*;
use crate::support::{forkfence, items, run};

fn assistant(id: &str, content: Value) -> String {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 700, "cache_creation_input_tokens": null, "output_tokens": 1});
    json!({"type": "assistant", "timestamp": "2026-12-01T00:00:00Z", "message": {"id": id, "content": content, "usage": usage}}).to_string() + "\n"
}

fn call(id: &str, subagent_type: Option<&str>, [description, prompt]: [&str; 2]) -> String {
    assistant(
        id,
        json!([{"type": "tool_use", "id": id, "name": "Agent", "input": {"subagent_type": subagent_type, "description": description, "prompt": format!("{prompt} PRIVATE")}}]),
    )
}

#[test]
fn damaged_transcripts_are_counted_and_the_rest_is_read() {
    let refusal =
        json!({"type": "user", "message": {"content": [{"tool_use_id": "d", "is_error": true, "content": "PRIVATE"}]}});
    let damage = "{\"type\": \"hologram\", \"version\": \"9.0.0\"}\n{\"type\": \"assistant\", \"mess\n";
    let parent = [
        call("a", Some("fork"), REVIEW),
        damage.to_owned(),
        call("b", Some("builder"), WORK),
        call("c", None, WORK),
        call("d", Some("fork"), WORK),
        format!("{refusal}\n"),
    ]
    .concat();
    let opening = "{\"type\": \"fork-context-ref\", \"contextLength\": 12}\n".to_owned()
        + &call("a", Some("fork"), REVIEW)
        + "{\"type\": \"user\", \"message\": {\"content\": \"PRIVATE\"}}\n";
    let fork = opening + &assistant("m1", json!("PRIVATE")).repeat(2) + &assistant("m2", json!([]));

    let project = Folder::of(&protected());
    let stored = format!(
        ".claude/projects/{}",
        project.path().canonicalize().unwrap().to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    );
    let meta = json!({"agentType": "fork", "isFork": true, "toolUseId": "a"}).to_string();
    let home = Folder::of(
        &json!({format!("{stored}/s1.jsonl"): parent, format!("{stored}/s1/subagents/agent-x.jsonl"): fork, format!("{stored}/s1/subagents/agent-x.meta.json"): meta}),
    );
    let read =
        |format: &str| run(forkfence(project.path(), &["delegations", "--format", format]).env("HOME", home.path()));

    let report = read("json").json();
    assert_eq!(
        ["named", "unnamed", "forked", "refused"].map(|kind| report["totals"][kind]["count"].as_u64().unwrap()),
        [1; 4]
    );
    assert_eq!(
        report["totals"]["forked"]["tokens"],
        json!({"fresh_input": 10, "cache_write": 0, "cache_read": 1400, "output": 2})
    );
    assert_eq!(
        (&report["forked_reviews"], &report["inherited_tokens"], &report["reviewers_never_called"]),
        (&json!(1), &json!(700), &json!(["change-review"]))
    );
    assert_eq!(
        report["skipped"],
        json!({"unreadable_lines": 1, "unreadable_files": 0, "unknown_records": {"hologram": 1}, "newer_transcripts": 1})
    );
    let child = items(&report["children"]).iter().find(|child| child["id"] == "x").unwrap();
    assert_eq!(
        (&child["parent"], &child["context"], &child["inherited_messages"]),
        (&json!("s1"), &json!("inherited"), &json!(12))
    );
    assert!(
        read("text").stdout.contains("1 review ran as a fork")
            && ["text", "json", "markdown"].iter().all(|format| !read(format).stdout.contains("PRIVATE"))
    );
}

#[test]
fn reviews_that_ran_inline_are_counted_whoever_started_them() {
    let user = |second: u8, content: Value, is_meta: bool| {
        let time = format!("2026-12-01T00:00:0{second}Z");
        json!({"type": "user", "timestamp": time, "isMeta": is_meta, "message": {"content": content}}).to_string()
            + "\n"
    };
    let result = |second: u8, text: &str| user(second, json!([{"type": "tool_result", "content": text}]), false);
    let typed = |second: u8, name: &str| user(second, json!(format!("<command-name>/{name}</command-name>")), false);
    let transcript = [
        result(1, "Launching skill: look-over"),
        result(2, "Launching skill: review-all"),
        result(3, "Launching skill: deploy"),
        result(4, "Skill \"audit\" completed (forked execution)."),
        typed(5, "security-review"),
        user(5, json!("You are a security engineer."), true),
        typed(6, "code-review"),
        user(6, json!("<local-command-stdout>Done.</local-command-stdout>"), false),
    ];
    let project = Folder::of(&with(
        protected(),
        json!({
            ".claude/commands/look-over.md": "---\ndescription: Review the diff and report its defects.\n---\nList what is wrong.\n",
            ".claude/commands/review-all.md": "---\ndescription: Review the diff.\n---\nLaunch the `change-review` agent.\n",
        }),
    ));
    let opening = json!({"type": "user", "timestamp": "2026-12-01T00:00:00Z", "cwd": project.path(), "message": {"content": "Hello"}}).to_string() + "\n";
    let stored = Folder::of(&json!({"logs/s1.jsonl": opening + &transcript.concat()}));
    let report = stored.run(&["delegations", "logs", "--format", "json"]).json();
    let skills: Vec<&Value> = items(&report["inline"]).iter().map(|review| &review["skill"]).collect();
    assert_eq!((skills, &report["inline_reviews"]), (vec![&json!("look-over"), &json!("security-review")], &json!(2)));
}

#[test]
fn a_project_with_no_transcripts_is_a_clear_error() {
    Folder::of(&json!({})).run(&["delegations"]).assert_could_not("there are no transcripts");
}
