//! The case sets of `tests/cases`, through the command line.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::files::{Folder, SETTINGS, with};
use crate::support::{assert_snapshot, items, json_lines, optional_items, rules, sized, text};

/// Fails with every case for which `judge` gives two different answers.
fn assert_all<T: PartialEq + std::fmt::Debug>(file: &str, judge: impl Fn(&Value) -> (T, T) + Sync) {
    let miss = |case: &Value| {
        Some(judge(case))
            .filter(|(expected, got)| expected != got)
            .map(|(expected, got)| format!("{}: expected {expected:?}, got {got:?}", case.get("id").unwrap_or(case)))
    };
    assert_eq!(
        json_lines(file).par_iter().step_by(sized(16, 1)).filter_map(miss).collect::<Vec<_>>(),
        Vec::<String>::new()
    );
}

/// What the audit says that a loading case's call would do.
fn predicted(case: &Value) -> String {
    if case.get("args").is_some() || case.get("env").is_some() {
        let variables =
            case["env"].as_object().into_iter().flatten().map(|(name, value)| format!("{name}={} ", text(value)));
        let script = format!(
            "#!/bin/sh\n{}claude -p Go {}\n",
            variables.collect::<String>(),
            shell_words::join(optional_items(&case["args"]).iter().map(text))
        );
        let report = Folder::of(&with(case["files"].clone(), json!({"run.sh": script}))).audit();
        return text(&report["launches"][0]["forks"]).replace("open", "inherits").replace("closed", "refused");
    }
    let (folder, cwd) = (Folder::of(&case["files"]), case["cwd"].as_str().unwrap_or("."));
    std::fs::create_dir_all(folder.path().join(cwd)).unwrap();
    let scope = &folder.run(&["audit", cwd, "--format", "json"]).json()["scopes"][0];
    let name = &case["call"]["subagent_type"];
    match case["call"].get("skill") {
        Some(name) => items(&scope["skills"])
            .iter()
            .find(|skill| {
                skill["callable"] == true && (skill["name"] == *name || items(&skill["aliases"]).contains(name))
            })
            .map_or("refused", |skill| text(&skill["context"])),
        None if items(&scope["agents"]).iter().any(|agent| agent["name"] == *name && agent["callable"] == true) => {
            "fresh"
        }
        None if text(name).eq_ignore_ascii_case("fork") && scope["forks"] == "open" => "inherits",
        None => "refused",
    }
    .to_owned()
}

#[test]
fn projects_load_as_they_do_in_claude_code() {
    for file in ["tests/cases/loading.jsonl", "tests/cases/loading-skills.jsonl"] {
        assert_all(file, |case| (text(&case["outcome"]).to_owned(), predicted(case)));
    }
}

#[test]
fn wrong_values_discard_settings_as_they_do_in_claude_code() {
    let cases = json_lines("tests/cases/settings-values.jsonl");
    let files: serde_json::Map<_, _> = cases
        .iter()
        .enumerate()
        .map(|(index, case)| (format!("{index}/{SETTINGS}"), json!(case["settings"].to_string())))
        .collect();
    let report = Folder::of(&files.into()).audit();
    let is_discarded = |index: usize| {
        items(&report["findings"])
            .iter()
            .any(|finding| finding["rule"] == "settings-discarded" && finding["path"] == format!("{index}/{SETTINGS}"))
    };
    let misses: Vec<&Value> = cases
        .iter()
        .enumerate()
        .filter(|(index, case)| case["discarded"] != is_discarded(*index))
        .map(|(_, case)| case)
        .collect();
    assert_eq!(misses, Vec::<&Value>::new());
}

#[test]
fn launches_get_their_postures() {
    for file in ["tests/cases/launches.jsonl", "tests/cases/launches-wild.jsonl"] {
        assert_all(file, |case| {
            let settings = case["settings"].is_object().then(|| case["settings"].to_string());
            let report = Folder::of(&json!({text(&case["path"]): case["text"], SETTINGS: settings})).audit();
            let mut got: Vec<&str> = items(&report["launches"]).iter().map(|launch| text(&launch["forks"])).collect();
            got.extend(
                rules(&report).into_iter().filter(|rule| optional_items(&case["must_not"]).contains(&json!(rule))),
            );
            (text(&case["forks"]).replace("none", ""), got.join(" "))
        });
    }
}

#[test]
fn other_ways_in_are_found() {
    assert_all("tests/cases/routes.jsonl", |case| {
        let report = Folder::of(&case["files"]).audit();
        let mut must: Vec<Value> = items(&case["must"]).to_vec();
        must.sort_by_key(Value::to_string);
        let counts = |rule: &Value| must.contains(rule) || items(&case["must_not"]).contains(rule);
        let got: Vec<Value> = rules(&report).into_iter().map(Value::from).filter(counts).collect();
        (must, got)
    });
}

/// Doubt means silence, so some are missed. The snapshot names each wrong answer.
#[test]
fn forked_reviews_are_told_from_mere_mentions() {
    let cases = ["delegation", "delegation-wild"].map(|set| json_lines(&format!("tests/cases/{set}.jsonl"))).concat();
    let file = |(index, case): (usize, &Value)| (format!("{index}/{}", text(&case["path"])), case["text"].clone());
    let report = Folder::of(&Value::Object(cases.iter().enumerate().map(file).collect())).audit();
    let is_found = |index: usize| {
        let mut findings = items(&report["findings"]).iter();
        findings.any(|finding| {
            finding["rule"] == "review-forked" && text(&finding["path"]).starts_with(&format!("{index}/"))
        })
    };
    let wrong = cases.iter().enumerate().filter(|(index, case)| case["label"] != is_found(*index));
    let lines =
        wrong.map(|(_, case)| format!("{}: {}\n", if case["label"] == true { "missed" } else { "false" }, case["id"]));
    assert_snapshot("commands", "review-forked-errors", &lines.collect::<String>());
}
