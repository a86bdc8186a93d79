//! The case sets of `tests/cases`, through the command line.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::files::{Folder, SETTINGS, with};
use crate::support::{items, json_lines, text};

/// Fails with every case for which `judge` gives two different answers.
fn assert_all<T: PartialEq + std::fmt::Debug>(file: &str, judge: impl Fn(&Value) -> (T, T) + Sync) {
    let miss = |case: &Value| {
        Some(judge(case))
            .filter(|(expected, got)| expected != got)
            .map(|(expected, got)| format!("{}: expected {expected:?}, got {got:?}", case.get("id").unwrap_or(case)))
    };
    assert_eq!(json_lines(file).par_iter().filter_map(miss).collect::<Vec<_>>(), Vec::<String>::new());
}

/// What the audit says that a loading case's call would do.
fn predicted(case: &Value) -> String {
    if case.get("args").is_some() || case.get("env").is_some() {
        let variables =
            case["env"].as_object().into_iter().flatten().map(|(name, value)| format!("{name}={} ", text(value)));
        let script = format!(
            "#!/bin/sh\n{}claude -p Go {}\n",
            variables.collect::<String>(),
            shell_words::join(items(&case["args"]).iter().map(text))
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
            .find(|skill| skill["name"] == *name)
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
    assert_all("tests/cases/loading.jsonl", |case| (text(&case["outcome"]).to_owned(), predicted(case)));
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
    assert_all("tests/cases/launches.jsonl", |case| {
        let settings = case["settings"].is_object().then(|| case["settings"].to_string());
        let report = Folder::of(&json!({text(&case["path"]): case["text"], SETTINGS: settings})).audit();
        let postures: Vec<&str> = items(&report["launches"]).iter().map(|launch| text(&launch["forks"])).collect();
        (text(&case["forks"]).replace("none", ""), postures.join(" "))
    });
}

#[test]
fn forked_reviews_are_told_from_mere_mentions() {
    let cases = json_lines("tests/cases/delegation.jsonl");
    let files: serde_json::Map<_, _> = cases
        .iter()
        .enumerate()
        .map(|(index, case)| (format!("{index}/{}", text(&case["path"])), case["text"].clone()))
        .collect();
    let report = Folder::of(&files.into()).audit();
    let is_found = |index: usize| {
        items(&report["findings"]).iter().any(|finding| {
            finding["rule"] == "review-forked" && text(&finding["path"]).starts_with(&format!("{index}/"))
        })
    };
    let misses: Vec<&Value> = cases
        .iter()
        .enumerate()
        .filter(|(index, case)| case["label"] != is_found(*index))
        .map(|(_, case)| &case["id"])
        .collect();
    assert_eq!(misses, Vec::<&Value>::new());
}
