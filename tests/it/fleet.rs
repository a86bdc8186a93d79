//! `fleet`.

use serde_json::json;

use crate::support::files::*;
use crate::support::github::{Fault, GitHub, ORG_TOKEN};
use crate::support::repo::Repo;
use crate::support::{ROOT, Ran, forkfence, items, run, sized, text};

fn fleet(github: &GitHub, arguments: &[&str]) -> Ran {
    run(forkfence(&std::env::temp_dir(), &["fleet", "--org", "acme"])
        .args(arguments)
        .envs([("GH_TOKEN", ORG_TOKEN), ("GITHUB_API_URL", &github.url())]))
}

#[test]
fn repositories_cost_at_most_five_requests_each_despite_a_rate_limit() {
    let count = sized(40, 1000);
    let extending = with(protected(), json!({POLICY: "extends: other/.github\n", "CLAUDE.md": "Be brief.\n"}));
    let repos = [protected(), with(protected(), json!({SETTINGS: OPEN})), json!({"README.md": "a"}), extending]
        .map(|files| Repo::new(&files));
    let (github, central) = (GitHub::new(), Repo::new(&json!({POLICY: "require: closed\n"})));
    github.host("other/.github", &central);
    (0..count).for_each(|index| github.host(&format!("acme/r{index:04}"), &repos[index % 4]));
    github.fail(move |number, _, _| (2 * count..2 * count + 4).contains(&number).then_some(Fault::RateLimit(1)));
    let ran = fleet(&github, &["--format", "json"]);
    let states = ran.json()["repositories"].clone();
    assert_eq!(
        (ran.code, items(&states).len(), items(&states).iter().filter(|state| state["errors"] == 1).count()),
        (0, count, count / 4)
    );
    assert!(ran.stderr.contains("rate limit"), "{}", ran.stderr);
    let requests = github.requests().len();
    println!("{requests} requests");
    assert!(requests <= 5 * count, "{requests}");
}

#[test]
fn it_says_whether_the_check_is_really_required() {
    let workflow = std::fs::read_to_string(format!("{ROOT}/src/commands/edit/workflow.yml")).unwrap();
    let [armed, defused] = [workflow.clone(), format!("{workflow}        with: {{fail-on: never}}\n")]
        .map(|text| Repo::new(&json!({".github/workflows/f.yml": text})));
    let github = GitHub::new();
    let ruleset =
        json!({"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "forkfence"}]}});
    for (name, repo, rules) in [
        ("a-ruleset", &armed, vec![ruleset.clone()]),
        ("b-classic", &armed, vec![]),
        ("c-optional", &armed, vec![]),
        ("d-defused", &defused, vec![ruleset]),
        ("e-hidden", &armed, vec![]),
    ] {
        github.host(&format!("acme/{name}"), repo);
        github.with(&format!("acme/{name}"), |hosted| hosted.rules = rules);
    }
    github.with("acme/b-classic", |hosted| {
        hosted.protection = json!({"required_status_checks": {"contexts": ["forkfence"]}})
    });
    github.fail(|_, operation, repository| {
        (repository == "acme/e-hidden" && operation == "repos/get-branch-rules").then_some(Fault::Status(403))
    });
    let report = fleet(&github, &["--format", "json"]).json();
    assert_eq!(
        items(&report["repositories"]).iter().map(|state| text(&state["required"])).collect::<Vec<_>>(),
        ["yes", "yes", "no", "no", "unknown"]
    );
}

#[test]
fn every_format_lists_what_could_not_be_read_and_keeps_names_as_text() {
    let files =
        json!({SETTINGS: OPEN, REVIEWER: reviewer("\"=cmd|<script>{script}-reviewer\""), "ci.sh": "claude -p Go\n"});
    let (github, repo) = (GitHub::new(), Repo::new(&files));
    ["acme/app", "acme/locked", "acme/archived"].into_iter().for_each(|name| github.host(name, &repo));
    github.fail(|_, _, repository| (repository == "acme/locked").then_some(Fault::Status(403)));
    let [table, csv, html, json] =
        ["text", "csv", "html", "json"].map(|format| fleet(&github, &["--format", format, "--launches"]));
    for ran in [&table, &csv, &html, &json] {
        ran.assert_could_not("1 of the repositories could not be read");
        assert!(ran.stdout.contains("locked") && ran.stdout.contains("403"));
    }
    assert!(csv.stdout.contains(",\"'=cmd|"), "{}", csv.stdout);
    assert_eq!(html.stdout.matches("<script>").count(), 1);
    assert_eq!(json.json()["repositories"][0]["launches"][0]["forks"], "open");
    assert!(table.stdout.contains("ci.sh:1") && !fleet(&github, &[]).stdout.contains("ci.sh:1"));
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/fleet.html"), html.stdout).unwrap();
}

#[test]
fn it_finds_what_an_audit_finds_in_scripts_and_workflows() {
    let program = "import subprocess\nsubprocess.run(['claude', '-p', 'Review the diff for defects'], cwd='docs')\n";
    let kinds = [
        with(protected(), json!({"ci.sh": "claude -p 'Review the diff for defects' --setting-sources user\n"})),
        with(protected(), json!({"src/ci.py": program, "docs/a.md": "a"})),
        json!({".github/workflows/review.yml": crate::rollout::REVIEW_WORKFLOW}),
    ];
    for (index, files) in kinds.iter().enumerate() {
        let (repo, audit) = (Repo::new(files), Folder::of(files).audit());
        let state = &fleet(&GitHub::hosting(&repo), &["--format", "json"]).json()["repositories"][0];
        assert_eq!((&state["findings"], &state["launches"]), (&audit["findings"], &audit["launches"]));
        assert!(state["uses_claude_code"] == true && (index == 2 || state["errors"] == 1), "{state}");
    }
}
