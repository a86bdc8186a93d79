//! Pull-request cases: the verdict that each is labelled with, and the exact list of what is found.
//!
//! `CASE='part of an id' cargo test pull_requests` runs one alone.
//! `FORKFENCE_TEST_FULL=1 INSTA_UPDATE=always` rewrites the lists and the snapshots.

use std::collections::{BTreeSet, HashMap};
use std::panic::{RefUnwindSafe, catch_unwind};

use rayon::prelude::*;
use serde_json::Value;

use crate::support::action::Scene;
use crate::support::files::Folder;
use crate::support::repo::Repo;
use crate::support::{ROOT, items, json_lines, rules, sized, text};

const FOLDER: &str = "tests/cases/changes";

/// Each set's path, without its ending.
fn sets() -> Vec<String> {
    let names = std::fs::read_dir(format!("{ROOT}/{FOLDER}")).unwrap().map(|entry| entry.unwrap().file_name());
    let sets = names.filter_map(|name| Some(format!("{FOLDER}/{}", name.to_str()?.strip_suffix(".jsonl")?)));
    let mut sets = Vec::from_iter(sets);
    // A rule's example is its first case, and the plainest are in this set.
    sets.sort_by_key(|set| (!set.ends_with("/pull-requests"), set.clone()));
    sets
}

/// Runs every chosen case. Gives each id with its result, which is `None` if the test failed.
fn run_each<T: Send>(cases: &[Value], test: impl Fn(&Value) -> T + Sync + RefUnwindSafe) -> Vec<(&str, Option<T>)> {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let stride = if wanted.is_empty() { sized(8, 1) } else { 1 };
    let chosen = cases.par_iter().step_by(stride).filter(|case| text(&case["id"]).contains(&wanted));
    chosen.map(|case| (text(&case["id"]), catch_unwind(|| test(case)).ok())).collect()
}

/// The snapshot starts with the case's own files, so that it can be read alone.
fn assert_snapshot(case: &Value, output: &str) {
    let mut shown = String::new();
    for side in ["base", "base_later", "head"] {
        for (path, contents) in case[side].as_object().into_iter().flatten() {
            shown += &format!("{side} {path}: {:.400}\n", contents.to_string());
        }
    }
    crate::support::assert_snapshot("rules", text(&case["id"]), &format!("{shown}\n{output}"));
}

/// JSON with each item of a list on one line.
fn compact(report: &Value) -> String {
    let field = |(key, value): (&String, &Value)| match value.as_array().filter(|list| !list.is_empty()) {
        Some(list) => list.iter().map(|item| format!("{key}: {item}\n")).collect(),
        None => format!("{key}: {value}\n"),
    };
    report.as_object().into_iter().flatten().map(field).collect()
}

/// One line for each finding: its level, rule, place and subject.
fn listed(report: &Value) -> String {
    let line = |finding: &Value| {
        let [level, rule, path, subject] = ["severity", "rule", "path", "subject"].map(|key| text(&finding[key]));
        let marks = [
            (subject != path, format!(" {subject:?}")),
            (finding["side"] == "base", " (in the base)".to_owned()),
            (finding["voice"] == "row", " (a row)".to_owned()),
            (!finding["waived"].is_null(), " (waived)".to_owned()),
            (!finding["suggestion"].is_null(), " (with an edit)".to_owned()),
        ];
        let marks = String::from_iter(marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark));
        format!("  {level} {rule} {}:{}{marks}\n", path.escape_debug(), finding["line"])
    };
    items(&report["findings"]).iter().map(line).collect()
}

/// Holds a case to its label, and gives its entry in the set's list.
fn judge(case: &Value) -> String {
    let repo = Repo::of_case(case);
    let ran = repo.check();
    let report = if ran.code == 2 { serde_json::json!({"findings": []}) } else { ran.json() };
    let [must, must_not] = ["must", "must_not"]
        .map(|key| case.get(key).map(items).unwrap_or_default().iter().map(text).collect::<BTreeSet<_>>());
    let counts = |rule: &&str| case["silent"] == true || must.contains(rule) || must_not.contains(rule);
    let got: BTreeSet<&str> = rules(&report).into_iter().filter(counts).collect();
    assert_eq!(got, must, "{}: {}", case["id"], report["findings"]);
    let exits = case["exit"].as_i64().map_or(0..=1, |exit| exit..=exit);
    assert!(exits.contains(&ran.code.into()), "{}: {ran:?}", case["id"]);
    if case["not_closed"] == true {
        repo.git(&["checkout", "-qf", "topic"]);
        let audit = repo.run(&["audit", "--format", "json"]).json();
        let forks = Vec::from_iter(items(&audit["launches"]).iter().map(|launch| text(&launch["forks"])));
        let is_seen = !forks.is_empty() || got.contains("config-unreadable");
        assert!(is_seen && !forks.contains(&"closed"), "{}: {forks:?}", case["id"]);
    }
    format!("{}\n  exit {}\n{}", text(&case["id"]), ran.code, listed(&report))
}

#[test]
fn each_gets_its_verdict_and_exactly_its_findings() {
    let is_updating = std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always");
    let (mut failures, mut has_run) = (Vec::new(), false);
    for set in sets() {
        let (cases, path) = (json_lines(&format!("{set}.jsonl")), format!("{ROOT}/{set}.txt"));
        let stored = std::fs::read_to_string(&path).unwrap_or_default();
        let entries = stored.split("\n\n").map(|entry| format!("{}\n", entry.trim_end()));
        let mut entries: HashMap<String, String> =
            entries.map(|entry| (entry.lines().next().unwrap_or_default().to_owned(), entry)).collect();
        for (id, got) in run_each(&cases, judge) {
            has_run = true;
            match (got, entries.get(id)) {
                (None, _) => failures.push(format!("{id}\n  differs from its label\n")),
                (Some(got), _) if is_updating => _ = entries.insert(id.to_owned(), got),
                (Some(got), expected) if expected != Some(&got) => failures.push(format!(
                    "expected: {}got: {got}",
                    expected.map_or("no entry; INSTA_UPDATE=always adds one\n", String::as_str)
                )),
                (Some(_), _) => {}
            }
        }
        if is_updating {
            let kept = Vec::from_iter(cases.iter().filter_map(|case| entries.remove(text(&case["id"]))));
            std::fs::write(&path, kept.join("\n")).unwrap();
        }
    }
    assert!(has_run, "no case's id holds `CASE`");
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn each_rule_has_a_case_that_shows_its_text_and_its_review() {
    let all = Vec::from_iter(sets().iter().flat_map(|set| json_lines(&format!("{set}.jsonl"))));
    let known = Folder::of(&serde_json::json!({})).run(&["explain", "--format", "json"]).json();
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
    let examples = Vec::from_iter(shown.into_iter().filter_map(example));
    let results = run_each(&examples, |case| {
        let scene = Scene::of(Repo::of_case(case));
        let mut output = scene.repo.run(&["check", "--base", "main", "--head", "topic"]).stdout;
        output += &format!("\n== As JSON\n{}", compact(&scene.repo.check().json()));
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
        assert_snapshot(case, &output);
    });
    let failed = Vec::from_iter(results.iter().filter(|(_, result)| result.is_none()).map(|(id, _)| id));
    assert!(failed.is_empty(), "these rules' snapshots differ: {failed:#?}");
}
