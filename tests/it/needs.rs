//! What a review needs, as the reports show it. The verdicts are in `tests/cases/changes`.

use serde_json::{Value, json};

use crate::support::files::{Folder, protected, with};
use crate::support::repo::Repo;
use crate::support::{items, text};

const PATH: &str = ".github/workflows/review.yml";
const WORKING: &str = r#"name: PR review
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  judge:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.KEY }}
          github_token: ${{ github.token }}
          prompt: |
            Review this pull request for defects. Post them with `gh pr comment`.
          claude_args: --allowedTools "Bash(gh pr diff:*),Bash(gh pr comment:*)" --max-turns 9
"#;

fn review_in(workflow: &str) -> Value {
    let audit = Folder::of(&with(protected(), json!({PATH: workflow}))).audit();
    items(&audit["reviews"]).iter().find(|review| review["path"] == PATH).unwrap().clone()
}

#[test]
fn a_review_with_an_unmet_need_is_unavailable_and_keeps_its_name() {
    let working = review_in(WORKING);
    assert_eq!((&working["standing"], &working["verified"]), (&json!("fresh"), &json!(false)));
    assert!(items(&working["needs"]).iter().all(|need| need["state"] == "met"), "{working}");

    let broken = review_in(&WORKING.replace("pull-requests: write", "pull-requests: read"));
    assert_eq!((text(&broken["standing"]), text(&broken["name"])), ("unavailable", &*format!("{PATH}:11")));
    let unmet = items(&broken["needs"]).iter().filter(|need| need["state"] == "unmet");
    assert_eq!(
        Vec::from_iter(unmet.map(|need| json!([need["what"], need["path"], need["line"]]))),
        [json!(["deliver", PATH, 5])]
    );
}

#[test]
fn a_report_says_when_a_review_runs_and_calls_it_by_its_check() {
    for (on, runs_on) in [
        ("pull_request", "each push to a pull request"),
        ("{pull_request: {types: [opened]}}", "once, when a pull request is opened"),
        ("{pull_request: {paths: [src/**]}}", "each push to some pull requests"),
        ("{pull_request: {types: [labeled]}}", "when a person asks"),
        ("{schedule: [{cron: '0 0 * * *'}]}", "on a schedule"),
    ] {
        assert_eq!(review_in(&WORKING.replace("on: pull_request", &format!("on: {on}")))["runs_on"], runs_on);
    }
    let unnamed = Folder::of(&with(protected(), json!({PATH: WORKING.replace("name: PR review", "name:")})));
    assert!(unnamed.run(&["audit"]).stdout.contains("review / judge"));
    let folder = Folder::of(&with(protected(), json!({PATH: WORKING})));
    let audit = folder.run(&["audit"]).stdout;
    assert!(audit.contains("PR review / judge") && audit.contains("each push to a pull request"), "{audit}");
    let explained = folder.run(&["explain", "PR review / judge"]).stdout;
    assert!(explained.contains("It may post with gh pr comment."), "{explained}");
}

#[test]
fn a_suggestion_gives_back_the_working_file_with_either_line_end() {
    let by_app = WORKING
        .replace("          github_token: ${{ github.token }}\n", "")
        .replace("permissions:\n", "permissions:\n  id-token: write\n");
    let quoted = r#""Bash(gh pr diff:*),Bash(gh pr comment:*)""#;
    for (working, from, to) in [
        (WORKING, "pull-requests: write", "pull-requests: read"),
        (WORKING, "  prompt:", "  direct_prompt:"),
        (WORKING, quoted, quoted.trim_matches('"')),
        (&by_app, "  id-token: write\n", ""),
    ] {
        for newline in ["\n", "\r\n"] {
            let repo = Repo::new(&with(protected(), json!({PATH: working.replace('\n', newline)})));
            let broken = working.replace(from, to);
            repo.commit("topic", &json!({PATH: broken.replace('\n', newline)}));
            let report = repo.check().json();
            let [finding] = items(&report["findings"]) else { panic!("{report}") };
            assert_eq!((text(&finding["rule"]), text(&finding["severity"])), ("review-broken", "error"));
            let edit = &finding["suggestion"];
            let [start, end] = ["start_line", "end_line"].map(|key| edit[key].as_u64().expect("an edit") as usize);
            let mut lines = Vec::from_iter(broken.lines());
            lines.splice(start - 1..end, text(&edit["text"]).lines());
            assert_eq!(lines, Vec::from_iter(working.lines()));
        }
    }
}

#[test]
fn no_suggestion_gives_other_jobs_more_access() {
    let with_another_job = format!("{WORKING}  build:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n");
    for (from, to) in
        [("pull-requests: write", "pull-requests: read"), ("          github_token: ${{ github.token }}\n", "")]
    {
        let repo = Repo::new(&with(protected(), json!({PATH: with_another_job})));
        repo.commit("topic", &json!({PATH: with_another_job.replace(from, to)}));
        let report = repo.check().json();
        let [finding] = items(&report["findings"]) else { panic!("{report}") };
        assert_eq!((text(&finding["rule"]), &finding["suggestion"]), ("review-broken", &Value::Null));
    }
}

#[test]
fn a_review_whose_file_a_later_script_posts_is_told_to_allow_writing() {
    let workflow = WORKING
        .replace("Post them with `gh pr comment`", "Write them to findings.md")
        .replace(",Bash(gh pr comment:*)", "")
        + "      - run: bash publish.sh\n";
    let files = json!({PATH: workflow, "publish.sh": "gh pr comment --body-file findings.md\n"});
    let audit = Folder::of(&with(protected(), files)).audit();
    let broken = items(&audit["findings"]).iter().find(|finding| finding["rule"] == "review-broken").unwrap();
    assert!(text(&broken["message"]).contains("`findings.md`, which it may not write"), "{broken}");
}
