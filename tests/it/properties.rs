//! What must hold for any project, tried on seeded ones.

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::generator;
use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{items, json_lines, rules, sized, text};

#[test]
fn a_tree_against_itself_has_no_new_findings_even_with_each_file_touched() {
    (0..sized(6, 60)).into_par_iter().for_each(|seed| {
        let base = generator::whole_project(&mut Rng::with_seed(seed));
        let touched = base
            .as_object()
            .unwrap()
            .iter()
            .filter_map(|(path, value)| Some((path.clone(), json!(format!("{}\n", value.as_str()?)))));
        for head in [json!({}), Value::Object(touched.collect())] {
            assert_eq!(
                Repo::of_case(&json!({"base": base, "head": head})).check().json()["findings"],
                json!([]),
                "seed {seed}"
            );
        }
    });
}

/// The standing of each review that is surely one.
fn standings(audit: &Value) -> BTreeMap<String, String> {
    let definitions =
        items(&audit["scopes"]).iter().flat_map(|scope| [items(&scope["agents"]), items(&scope["skills"])].concat());
    let sure: Vec<Value> = definitions
        .filter(|one| one["role"] == "reviewer" && one["confidence"] == "high")
        .map(|one| one["path"].clone())
        .collect();
    let reviews = items(&audit["reviews"]).iter().filter(|review| sure.contains(&review["path"]));
    reviews.map(|review| (text(&review["path"]).to_owned(), text(&review["standing"]).to_owned())).collect()
}

#[test]
fn what_gets_worse_between_two_audits_is_reported_by_the_check() {
    let worsened = (0..sized(12, 400)).into_par_iter().map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let (base, other) =
            (with(generator::whole_project(&mut rng), json!({SETTINGS: CLOSED})), generator::whole_project(&mut rng));
        let head: serde_json::Map<_, _> =
            other.as_object().unwrap().clone().into_iter().filter(|_| rng.bool()).collect();
        let [before, after] =
            [base.clone(), with(base.clone(), head.clone().into())].map(|files| Folder::of(&files).audit());
        let report = Repo::of_case(&json!({"base": base, "head": head})).check().json();
        let mut expected: Vec<&[&str]> = Vec::new();
        let was = standings(&before);
        for (path, now) in standings(&after) {
            match (was.get(&path).map(String::as_str), &*now) {
                (Some("fresh"), "forkable") => expected.push(&["reviewer-forkable"]),
                (Some("fresh" | "forkable"), "inherits") => expected.push(&["skill-isolation-lost", "review-inherits"]),
                (Some("fresh" | "forkable" | "inherits"), "unavailable") => expected.push(&["reviewer-unavailable"]),
                _ => {}
            }
        }
        if before["launches"][0]["forks"] == "closed" && after["launches"][0]["forks"] == "open" {
            expected.push(&["launch-forkable"]);
        }
        for any_of in &expected {
            assert!(
                rules(&report).iter().any(|rule| any_of.contains(rule)),
                "seed {seed}: no {any_of:?} in {}",
                report["findings"]
            );
        }
        expected.len()
    });
    assert!(worsened.sum::<usize>() >= sized(3, 100));
}

#[test]
fn moving_a_launch_into_a_script_a_recipe_or_a_local_action_is_silent() {
    const FLAGS: [&str; 7] = [
        "",
        "--disallowedTools 'Agent(fork)'",
        "--setting-sources user",
        "--agent change-review",
        "--bare",
        "--output-format json > verdict.json",
        "| grep -q APPROVE",
    ];
    const PROMPTS: [&str; 3] =
        ["Review the diff for defects", "Have the change-review agent review it", "Write the changelog"];
    (0..sized(8, 240)).into_par_iter().for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut pick = |options: &[&'static str]| options[rng.usize(..options.len())];
        let command = format!(
            "{}claude -p '{}' {}",
            pick(&["", "CLAUDE_CODE_FORK_SUBAGENT=0 ", "timeout 60 "]),
            pick(&PROMPTS),
            pick(&FLAGS)
        );
        let (variable, settings) = (pick(&["CLAUDE_CODE_FORK_SUBAGENT", "OTHER"]), pick(&[CLOSED, OPEN, "{}"]));
        let workflow = |step: Value| {
            let steps = json!([{"uses": "actions/checkout@v5"}, with(step, json!({"env": {variable: "0"}}))]);
            let jobs = json!({"review": {"runs-on": "ubuntu-latest", "steps": steps}});
            serde_norway::to_string(&json!({"on": "pull_request", "jobs": jobs})).unwrap()
        };
        let action = json!({"runs": {"using": "composite", "steps": [{"shell": "bash", "run": command}]}});
        let (step, path, contents) = match seed % 5 {
            0 => (json!({"run": "bash ci/go.sh"}), "ci/go.sh", format!("#!/bin/bash\nset -e\n{command}\n")),
            1 => (json!({"run": "make go"}), "Makefile", format!("go:\n\t{command}\n")),
            2 => (json!({"run": "just go"}), "justfile", format!("go:\n    {command}\n")),
            3 => (json!({"run": "npm run go"}), "package.json", json!({"scripts": {"go": command}}).to_string()),
            _ => (json!({"uses": "./ci/go"}), "ci/go/action.yml", serde_norway::to_string(&action).unwrap()),
        };
        let base = with(
            protected(),
            json!({SETTINGS: settings, ".github/workflows/a.yml": workflow(json!({"run": command}))}),
        );
        let head = json!({".github/workflows/a.yml": workflow(step), path: contents});
        let report = Repo::of_case(&json!({"base": base, "head": head})).check().json();
        assert_eq!(
            (&report["findings"], &report["launches"][0]["path"]),
            (&json!([]), &json!(path)),
            "seed {seed}: {command}"
        );
    });
}

#[test]
fn the_three_sources_agree() {
    (0..sized(3, 40)).into_par_iter().for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let [base, head, later] = [(); 3].map(|()| generator::whole_project(&mut rng));
        let scene = Scene::of(Repo::of_case(
            &json!({"base": base, "head": head, "base_later": if seed % 2 == 0 { later } else { json!({}) }}),
        ));
        let Scene { repo, github } = &scene;
        repo.git(&["checkout", "-qf", "topic"]);
        let report = |arguments: &[&str]| repo.run(&[arguments, &["--format", "sarif"]].concat()).json();
        let from_git = report(&["check", "--base", "main", "--head", "topic"]);
        assert_eq!(report(&["check", "--base", "main"]), from_git, "the working tree, seed {seed}");
        assert_eq!(scene.run().sarif, from_git, "the API, seed {seed}");
        let audited =
            crate::support::action::step(github, "schedule", &json!({}), &[("GITHUB_SHA", &repo.tip("topic"))]);
        assert_eq!(audited.sarif, report(&["audit"]), "the folder, seed {seed}");
    });
}

#[test]
fn no_input_makes_it_panic() {
    let scripts =
        json_lines("tests/cases/launches.jsonl").into_iter().chain(json_lines("tests/cases/delegation.jsonl"));
    let samples: Vec<(String, Value)> =
        scripts.map(|case| (text(&case["path"]).to_owned(), case["text"].clone())).collect();
    (0..sized(1, 12)).into_par_iter().for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let generated: Vec<_> =
            (0..20).flat_map(|_| generator::project(&mut rng).as_object().unwrap().clone()).collect();
        let mut files = json!({});
        for (index, (path, value)) in samples.iter().chain(&generated).enumerate() {
            let mut bytes = bytes_of(value);
            for _ in 0..rng.usize(1..6) {
                let at = rng.usize(..=bytes.len());
                let pieces: [&[u8]; 14] = [
                    b"\"",
                    b"'",
                    b"\n",
                    b"\r",
                    b"---",
                    b"${",
                    b"$(",
                    b"\\",
                    b"`",
                    b"[",
                    b"}",
                    b"\xff",
                    "é語".as_bytes(),
                    b"",
                ];
                bytes.splice(
                    at..(at + rng.usize(..4)).min(bytes.len()),
                    pieces[rng.usize(..pieces.len())].iter().copied(),
                );
            }
            files[if path.starts_with(".github") {
                format!(".github/workflows/{index}.yml")
            } else {
                format!("{index}/{path}")
            }] = encoded(&bytes);
        }
        let ran = Folder::of(&files).run(&["audit"]);
        assert!(ran.code < 2 && ran.stderr.is_empty(), "seed {seed}: {}", ran.stderr);
    });
}

#[test]
fn fix_clears_what_it_says_raises_nothing_new_and_settles() {
    let fixed: usize = (0..sized(8, 80))
        .into_par_iter()
        .map(|seed| {
            let folder = Folder::of(&generator::whole_project(&mut Rng::with_seed(seed)));
            let findings = || {
                items(&folder.audit()["findings"])
                    .iter()
                    .map(|finding| format!("{}: {}", text(&finding["rule"]), text(&finding["subject"])))
                    .collect::<Vec<_>>()
            };
            let before = findings();
            let ran = folder.run(&["fix"]);
            let (said, after): (Vec<&str>, _) =
                (ran.stdout.lines().filter_map(|line| line.strip_prefix("fixed ")).collect(), findings());
            assert!(
                ran.code < 2 && after.iter().all(|finding| before.contains(finding) && !said.contains(&&**finding)),
                "seed {seed}: {ran:?} leaves {after:?}"
            );
            assert!(folder.run(&["fix"]).stdout.contains("nothing to change"), "seed {seed}");
            said.len()
        })
        .sum();
    assert!(fixed > sized(4, 80), "only {fixed} findings were fixed");
}
