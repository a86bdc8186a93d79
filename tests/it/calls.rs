//! Calls in prose, by what happens when the reviewer that they name is deleted.

use rayon::prelude::*;
use serde_json::json;

use crate::support::files::{protected, reviewer, with};
use crate::support::repo::Repo;
use crate::support::{items, json_lines, sized, text};

/// `sure`, `implied` or `mention`.
fn reading_of(instructions: &str, name: &str) -> &'static str {
    let path = if instructions.contains(&format!("/{name}")) {
        format!(".claude/commands/{name}.md")
    } else {
        format!(".claude/agents/{name}.md")
    };
    let base = with(protected(), json!({"CLAUDE.md": instructions, &path: reviewer(name)}));
    let report = Repo::of_case(&json!({"base": base, "head": {&path: null}})).check().json();
    match items(&report["findings"]).iter().find(|finding| finding["rule"] == "reviewer-unavailable") {
        Some(finding) if finding["severity"] == "error" => "sure",
        Some(_) => "implied",
        None => "mention",
    }
}

#[test]
fn orders_are_told_from_mentions() {
    let cases = json_lines("tests/cases/call-sentences.jsonl");
    let misread = cases.par_iter().step_by(sized(4, 1)).filter_map(|case| {
        let reading = reading_of(text(&case["text"]), text(&case["name"]));
        (reading != case["label"]).then(|| format!("{} is read as {reading}", case["text"]))
    });
    assert_eq!(misread.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_call_counts_after_any_number_of_mentions() {
    let notes = "- This note is from `patch-judge`.\n".repeat(1000);
    assert_eq!(reading_of(&notes, "patch-judge"), "mention");
    assert_eq!(reading_of(&format!("{notes}\nRun the `patch-judge` agent last.\n"), "patch-judge"), "sure");
}

#[test]
fn the_spelling_of_a_name_decides_nothing() {
    for name in ["critic", "hawk", "second-look", "qa_bot"] {
        assert_eq!(reading_of(&format!("Before you push, ask **{name}** to check the diff."), name), "sure", "{name}");
    }
}

#[test]
fn a_table_of_occasions_only_implies_a_call() {
    let table = "| When | Agent |\n|---|---|\n| You changed a query | `patch-judge` |\n";
    assert_eq!(reading_of(table, "patch-judge"), "implied");
}

#[test]
fn another_plugins_reviewer_is_not_ours() {
    assert_eq!(reading_of("Call `Agent(subagent_type: \"patch-judge\")`.", "patch-judge"), "sure");
    assert_eq!(reading_of("Call `Agent(subagent_type: \"other::patch-judge\")`.", "patch-judge"), "mention");
}

#[test]
fn a_command_line_that_starts_with_the_name_is_no_sure_call() {
    assert_ne!(reading_of("Run `patch-judge status --all` to resume.", "patch-judge"), "sure");
}
