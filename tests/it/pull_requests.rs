//! Pull-request cases: the verdict that each is labelled with, and a snapshot of all that is said.
//!
//! `CASE='part of an id' cargo test pull_requests` runs one alone.
//! `FORKFENCE_TEST_FULL=1 INSTA_UPDATE=always` rewrites the snapshots.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use rayon::prelude::*;
use serde_json::Value;

use crate::support::action::Scene;
use crate::support::files::Folder;
use crate::support::repo::Repo;
use crate::support::{items, json_lines, rules, sized, text};

const SETS: [&str; 5] = ["pull-requests", "policy", "calls", "scripts", "inherits"];

fn cases() -> Vec<Value> {
    SETS.iter().flat_map(|set| json_lines(&format!("tests/cases/{set}.jsonl"))).collect()
}

/// Runs every chosen case, and fails with the ids of those that fail.
fn for_each(cases: &[Value], test: fn(&Value)) {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let stride = if wanted.is_empty() { sized(8, 1) } else { 1 };
    let chosen = cases.par_iter().step_by(stride).filter(|case| text(&case["id"]).contains(&wanted));
    let failed: Vec<&str> =
        chosen.filter(|case| catch_unwind(|| test(case)).is_err()).map(|case| text(&case["id"])).collect();
    assert!(failed.is_empty(), "these cases failed: {failed:#?}");
}

/// The snapshot starts with the case's own files, so that it can be read alone.
fn assert_snapshot(folder: &str, name: &str, case: &Value, output: &str) {
    let mut shown = String::new();
    for side in ["base", "base_later", "head"] {
        for (path, contents) in case[side].as_object().into_iter().flatten() {
            shown += &format!("{side} {path}: {:.400}\n", contents.to_string());
        }
    }
    let name =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    crate::support::assert_snapshot(folder, &name.to_lowercase(), &format!("{shown}\n{output}"));
}

/// JSON with each item of a list on one line.
fn compact(report: &Value) -> String {
    let field = |(key, value): (&String, &Value)| match items(value) {
        [] => format!("{key}: {value}\n"),
        list => list.iter().map(|item| format!("{key}: {item}\n")).collect(),
    };
    report.as_object().into_iter().flatten().map(field).collect()
}

#[test]
fn each_gets_its_verdict_and_its_report() {
    for_each(&cases(), |case| {
        let ran = Repo::of_case(case).check();
        let report = if ran.code == 2 { Value::Null } else { ran.json() };
        let [must, must_not] =
            ["must", "must_not"].map(|key| items(&case[key]).iter().map(text).collect::<BTreeSet<_>>());
        let counts = |rule: &&str| case["silent"] == true || must.contains(rule) || must_not.contains(rule);
        let got: BTreeSet<&str> = rules(&report).into_iter().filter(counts).collect();
        let exit = case["exit"].as_i64().unwrap_or(ran.code.into());
        assert_eq!((ran.code.into(), &got), (exit, &must), "{}: {}", case["id"], report["findings"]);
        assert_snapshot(
            "reports",
            text(&case["id"]),
            case,
            &format!("exit: {}\n{}{}", ran.code, compact(&report), ran.stderr),
        );
    });
}

#[test]
fn each_rule_has_a_case_that_shows_its_text_and_its_review() {
    let (all, known) = (cases(), Folder::of(&serde_json::json!({})).run(&["explain", "--format", "json"]).json());
    let example = |rule: &Value| {
        let mut case = all.iter().find(|case| items(&case["must"]).contains(&rule["rule"]))?.clone();
        case["id"] = rule["rule"].clone();
        Some(case)
    };
    let (shown, unshown): (Vec<_>, Vec<_>) = items(&known["rules"]).iter().partition(|rule| example(rule).is_some());
    assert_eq!(
        unshown.iter().map(|rule| text(&rule["rule"])).collect::<Vec<_>>(),
        ["posture-undeclared"],
        "only an audit has it"
    );
    for_each(&shown.into_iter().filter_map(example).collect::<Vec<_>>(), |case| {
        let scene = Scene::of(Repo::of_case(case));
        let mut output = scene.repo.run(&["check", "--base", "main", "--head", "topic"]).stdout;
        scene.run();
        let pull = scene.pull();
        output.extend(pull.reviews.iter().map(|review| format!("\n== The review\n{}\n", text(&review["body"]))));
        output.extend(pull.comments.iter().map(|comment| {
            format!(
                "\n== On {} line {} of {}\n{}\n",
                text(&comment["side"]),
                comment["line"],
                comment["path"],
                text(&comment["body"])
            )
        }));
        assert_snapshot("rules", text(&case["id"]), case, &output);
    });
}
