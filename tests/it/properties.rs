//! What must hold for any project, tried on seeded ones.

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::generator;
use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{items, json_lines, text};

#[test]
fn a_tree_against_itself_has_no_new_findings_even_with_each_file_touched() {
    (0..60).into_par_iter().for_each(|seed| {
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

#[test]
fn the_three_sources_agree() {
    (0..40).into_par_iter().for_each(|seed| {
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
    (0..12).into_par_iter().for_each(|seed| {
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
    let fixed: usize = (0..80)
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
    assert!(fixed > 80, "only {fixed} findings were fixed");
}
