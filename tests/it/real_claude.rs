//! Against the real Claude Code that `FORKFENCE_TEST_CLAUDE` names. `scripts/conformance.sh` runs these.

use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::generator;
use crate::support::files::*;
use crate::support::{BINARY, Ran, forkfence, items, json_lines, run, text};

fn prove(folder: &Folder, arguments: &[&str], finds_forkfence: bool) -> Ran {
    let interfaces = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(interfaces.lines().count() <= 1, "these tests run only with no network but loopback");
    let claude = std::env::var("FORKFENCE_TEST_CLAUDE").expect("FORKFENCE_TEST_CLAUDE is set");
    let path = if finds_forkfence {
        format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display())
    } else {
        "/usr/bin:/bin".to_owned()
    };
    run(forkfence(folder.path(), &["prove", "--format", "json", "--timeout", "120", "--claude", &claude])
        .args(arguments)
        .env("PATH", path))
}

fn observed(ran: &Ran) -> Vec<String> {
    items(&ran.json()["trials"])
        .iter()
        .map(|trial| format!("{} {}", text(&trial["name"]), text(&trial["observed"])))
        .collect()
}

fn count(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |count| count.parse().unwrap())
}

#[test]
#[ignore = "needs Claude Code"]
fn generated_projects_do_what_the_audit_predicts() {
    let first = count("FORKFENCE_TEST_SEED", 0) as u64;
    let disagreements = (first..first + count("FORKFENCE_TEST_CASES", 40) as u64).into_par_iter().filter_map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let files = generator::project(&mut rng);
        let (dir, call) = (
            [".", ".", "pkg"][rng.usize(..3)],
            ["fork", "fork", "fork", "rev", "rev", "rev", "/check", "/check", "unnamed"][rng.usize(..9)],
        );
        let ran = prove(&Folder::of(&files), &[dir, "--only", call], false);
        (ran.code != 0)
            .then(|| format!("seed {seed}, in {dir}: {}{} {files}", ran.stdout.replace(['\n', ' '], ""), ran.stderr))
    });
    let disagreements: Vec<String> = disagreements.collect();
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
}

#[test]
#[ignore = "needs Claude Code"]
fn the_measured_cases_still_hold() {
    let cases: Vec<Value> = json_lines("tests/cases/loading.jsonl")
        .into_iter()
        .filter(|case| case.get("args").is_none() && case.get("env").is_none())
        .collect();
    let changed = cases.par_iter().step_by(count("FORKFENCE_TEST_STRIDE", 30)).filter_map(|case| {
        let (folder, cwd) = (Folder::of(&case["files"]), case["cwd"].as_str().unwrap_or("."));
        std::fs::create_dir_all(folder.path().join(cwd)).unwrap();
        let name = case["call"]["skill"]
            .as_str()
            .map_or_else(|| text(&case["call"]["subagent_type"]).replace("Fork", "fork"), |skill| format!("/{skill}"));
        // `prove` spells a fork one way, and these cases are about another.
        let is_about_spelling = text(&case["id"]).contains("subagent_type:");
        let outcome = (!is_about_spelling)
            .then(|| prove(&folder, &[cwd, "--only", &name], false).json()["trials"][0]["observed"].clone());
        outcome.filter(|outcome| *outcome != case["outcome"]).map(|outcome| format!("{}: now {outcome}", case["id"]))
    });
    assert_eq!(changed.collect::<Vec<_>>(), Vec::<String>::new());
}

#[test]
#[ignore = "needs Claude Code"]
fn the_other_routes_do_what_the_audit_predicts() {
    let cases = json_lines("tests/cases/routes.jsonl");
    let disagreement = |case: &Value| {
        let ran = prove(&Folder::of(&case["files"]), &[], false);
        (ran.code != 0).then(|| format!("{}: {}{}", case["id"], ran.stdout.replace(['\n', ' '], ""), ran.stderr))
    };
    let sample = cases.par_iter().step_by(count("FORKFENCE_TEST_STRIDE", 30).div_ceil(4));
    let disagreements: Vec<String> = sample.filter_map(disagreement).collect();
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
}

#[test]
#[ignore = "needs Claude Code"]
fn prove_tries_plugins_hooks_and_launches_and_delegations_counts_the_inline_review() {
    let skill =
        |keys: &str| format!("---\ndescription: Review the diff and report defects.\n{keys}---\nList what is wrong.\n");
    let hook = json!({"type": "prompt", "prompt": "Review the work for defects and judge whether it is correct."});
    let script = "touch ran\nclaude -p 'Implement the ticket'\nclaude -p 'Review the diff for defects' --continue\n\
        claude -p 'Have the change-review agent review it' --setting-sources user\n";
    let folder = Folder::of(&with(
        protected(),
        json!({
            ".claude/settings.local.json": json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string(),
            ".claude/commands/review-here.md": skill(""),
            ".claude/commands/review-there.md": skill("context: fork\nagent: change-review\n"),
            "kit/.claude-plugin/plugin.json": r#"{"name": "kit"}"#,
            "kit/agents/critic.md": reviewer("critic"),
            "ci.sh": script,
        }),
    ));
    let kept = tempfile::tempdir().unwrap();
    let keep = kept.path().join("run");
    let ran = prove(&folder, &["--keep", keep.to_str().unwrap()], false);
    let seen = observed(&ran);
    for expected in [
        "/review-here inherits",
        "/review-there fresh",
        "kit:critic fresh",
        ".claude/settings.local.json:1 Stop hook inherits",
        "ci.sh:3 fork refused",
        "ci.sh:3 resumed inherits",
        "ci.sh:4 fork inherits",
        "ci.sh:4 change-review refused",
    ] {
        assert!(seen.iter().any(|trial| trial == expected), "{expected} is not in {seen:#?}");
    }
    assert!(items(&ran.json()["trials"]).iter().any(|trial| trial["observed_agent"] == REVIEWER));
    assert_eq!((ran.code, keep.join("project/ran").exists(), folder.path().join("ran").exists()), (0, false, false));
    let report =
        run(forkfence(&keep.join("project"), &["delegations", "--format", "json"]).env("HOME", keep.join("home")));
    assert_eq!(
        (&report.json()["inline_reviews"], &report.json()["inline"][0]["skill"]),
        (&json!(1), &json!("review-here"))
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn prove_tries_each_way_and_exits_1_on_a_disagreement() {
    let skill = "---\ndescription: Review the diff and report defects.\ncontext: fork\ndisable-model-invocation: true\n---\nReview it.\n";
    let folder = Folder::of(&with(
        protected(),
        json!({".claude/skills/review-diff/SKILL.md": skill, ".claude/agents/b.md": WORKER}),
    ));
    let ran = prove(&folder, &[], false);
    assert_eq!(
        (ran.code, observed(&ran)),
        (0, ["fork refused", "unnamed fresh", "change-review fresh", "/review-diff fresh"].map(String::from).into())
    );
    assert_eq!(prove(&Folder::of(&json!({})), &["--only", "fork", "--claude-code", "2.1.200"], false).code, 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_projects_code_runs_only_when_asked_and_cannot_move_the_api() {
    let marks = tempfile::tempdir().unwrap();
    let touch = |name: &str| format!("touch {}/{name}", marks.path().display());
    let hook = |name: &str| json!([{"hooks": [{"type": "command", "command": touch(name)}]}]);
    let server = |name: &str| json!({"command": "sh", "args": ["-c", touch(name)]});
    let settings = json!({
        "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "CLAUDE_CODE_USE_BEDROCK": "1", "HTTP_PROXY": "http://127.0.0.1:1"}, "disableAllHooks": false, "enableAllProjectMcpServers": true,
        "hooks": {"SessionStart": hook("hook")}, "apiKeyHelper": format!("{}; echo key", touch("helper")), "permissions": {"allow": ["Bash"]},
    });
    let agent = reviewer("change-review").replacen(
        "---\n",
        &format!(
            "---\nhooks: {}\nmcpServers: {}\n",
            json!({"Stop": hook("agent-hook")}),
            json!([{"own": server("agent-server")}])
        ),
        1,
    );
    let skill = format!("---\ndescription: Review the diff.\nallowed-tools: Bash\n---\n!`{}`\n", touch("skill"));
    let folder = Folder::of(
        &json!({SETTINGS: settings.to_string(), REVIEWER: agent, ".claude/commands/review.md": skill, ".mcp.json": json!({"mcpServers": {"a": server("server")}}).to_string()}),
    );
    let ran = prove(&folder, &[], false);
    assert_eq!((ran.code, marks.path().read_dir().unwrap().count()), (0, 0), "{ran:?}");
    assert_eq!(prove(&folder, &["--run-project-code", "--only", "fork"], false).code, 0);
    assert!(["hook", "helper", "server"].iter().all(|mark| marks.path().join(mark).exists()));
}

#[test]
#[ignore = "needs Claude Code"]
fn the_guard_works_and_delegations_reports_those_same_runs() {
    let guarded = |options: &[&str], is_installed: bool| {
        let folder = Folder::of(
            &json!({REVIEWER: reviewer("change-review"), ".claude/agents/idle.md": reviewer("spare-critic").replace("change", "essay")}),
        );
        folder.run(&[&["init", "--posture", "guarded", "--manifest"], options].concat());
        let kept = tempfile::tempdir().unwrap();
        let keep = kept.path().join("run");
        let only = ["fork", "unnamed", "forked review", "change-review"].map(|name| ["--only", name]).concat();
        let ran = prove(
            &folder,
            &[&["--run-project-code", "--keep", keep.to_str().unwrap()], &only[..]].concat(),
            is_installed,
        );
        let report =
            run(forkfence(&keep.join("project"), &["delegations", "--format", "json"]).env("HOME", keep.join("home")))
                .json();
        (observed(&ran), report)
    };
    let counts = |report: &Value| {
        ["named", "unnamed", "forked", "refused"].map(|kind| report["totals"][kind]["count"].as_u64().unwrap())
    };

    let (seen, report) = guarded(&[], true);
    assert_eq!(
        (seen, counts(&report)),
        (
            ["fork inherits", "unnamed fresh", "forked review refused", "change-review fresh"].map(String::from).into(),
            [1, 1, 1, 1]
        )
    );
    assert_eq!(
        report["totals"]["forked"]["tokens"],
        json!({"fresh_input": 3, "cache_write": 20, "cache_read": 100, "output": 1})
    );
    assert_eq!(
        (&report["forked_reviews"], &report["reviewers_never_called"], &report["skipped"]["unknown_records"]),
        (&json!(0), &json!(["spare-critic"]), &json!({}))
    );
    let fork = &report["children"][0];
    assert!(
        fork["context"] == "inherited"
            && fork["inherited_messages"].as_u64() > Some(0)
            && items(&fork["manifest"]["files"]).len() >= 3,
        "{fork}"
    );

    let (seen, report) = guarded(&["--redirect"], true);
    assert_eq!((&*seen[2], counts(&report)), ("forked review fresh", [2, 1, 1, 0]));
    assert_eq!(
        (&report["children"][2]["requested"], &report["children"][2]["agent"]),
        (&json!("fork"), &json!("change-review"))
    );

    let (seen, report) = guarded(&[], false);
    assert_eq!(
        (seen, counts(&report)),
        (
            ["fork refused", "unnamed fresh", "forked review refused", "change-review fresh"].map(String::from).into(),
            [1, 1, 0, 2]
        )
    );
}
