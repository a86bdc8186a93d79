//! `init` and `fix`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{assert_snapshot, rules, text};

/// A copy of the Action. A build that is no release knows of none.
pub const ACTION: &str = "tools/forkfence@main";

#[test]
fn init_makes_a_repository_pass_and_then_changes_nothing() {
    for posture in ["closed", "guarded"] {
        let folder = Folder::of(&json!({REVIEWER: reviewer("change-review")}));
        let said = folder.run(&["init", "--posture", posture, "--action", ACTION]).stdout;
        assert_snapshot("commands", &format!("init-{posture}"), &said);
        let report = folder.audit();
        assert_eq!(
            (text(&report["scopes"][0]["forks"]), &report["findings"], text(&report["policy"][0]["value"])),
            (posture, &json!([]), posture)
        );
        assert_eq!(folder.run(&["init", "--posture", posture]).stdout, "nothing to change\n");
    }
}

#[test]
fn init_keeps_formatting_line_ends_marks_modes_and_links() {
    let original =
        "\u{feff}{\r\n\t\"model\":\"opus\",\r\n\t\"permissions\": {\r\n\t\t\"deny\": [\"WebFetch\"]\r\n\t}\r\n}";
    let folder = Folder::of(
        &json!({"shared.json": original, SETTINGS: {"symlink": "../shared.json"}, POLICY: "# Ours\nversion: 1\n"}),
    );
    std::fs::set_permissions(folder.path().join("shared.json"), PermissionsExt::from_mode(0o640)).unwrap();
    folder.run(&["init"]);
    let expected = original
        .replace("\"WebFetch\"", "\"WebFetch\", \"Agent(fork)\"")
        .replace("\t}\r\n}", "\t},\r\n\t\"env\": {\r\n\t\t\"CLAUDE_CODE_FORK_SUBAGENT\": \"0\"\r\n\t}\r\n}");
    assert_eq!((folder.read("shared.json"), folder.read(POLICY)), (expected, "# Ours\nversion: 1\n".to_owned()));
    assert!(folder.path().join(SETTINGS).is_symlink());
    assert_eq!(folder.path().join("shared.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn what_is_not_understood_is_left_alone() {
    let latin1 = encoded(b"{\"note\": \"caf\xe9\"}");
    let cases = [
        (json!("{ // ours\n}"), "no comments"),
        (json!("{\"env\": {}, \"permissions\": {}, \"env\": {}, \"permissions\": {}}"), "repeated key"),
        (latin1, "not UTF-8"),
        (json!({"symlink": "../../out.json"}), "links out"),
    ];
    for (settings, why) in cases {
        let folder = Folder::of(&json!({SETTINGS: settings}));
        let before = std::fs::read(folder.path().join(SETTINGS)).ok();
        folder.run(&["init"]).assert_could_not(why);
        assert!(std::fs::read(folder.path().join(SETTINGS)).ok() == before && !folder.path().join(".github").exists());
    }
}

#[test]
fn prompts_that_ask_for_a_fork_are_pointed_out_before_forks_close() {
    let files =
        json!({REVIEWER: reviewer("change-review"), "CLAUDE.md": "Use a fork subagent to write the changelog.\n"});
    let (fixed, initialised) = (Folder::of(&files).run(&["fix"]), Folder::of(&files).run(&["init"]));
    for ran in [&fixed, &initialised] {
        assert!(ran.stdout.starts_with("note: `CLAUDE.md:1` asks for a fork"), "{ran:?}");
    }
    assert!(fixed.stdout.contains("nothing to change") && initialised.stdout.contains("wrote .claude/settings.json"));
}

#[test]
fn a_dry_run_shows_the_diff_that_fix_then_writes() {
    let broken = trailing_comma().replace('\n', "\r\n");
    let folder = Folder::of(&with(protected(), json!({SETTINGS: broken})));
    assert!(folder.run(&["fix", "--dry-run"]).stdout.contains("-      \"Agent(fork)\",\n+      \"Agent(fork)\"\n"));
    assert_eq!(folder.read(SETTINGS), broken);
    assert_eq!((folder.run(&["fix"]).code, folder.read(SETTINGS)), (0, CLOSED.replace('\n', "\r\n")));
}

#[test]
fn the_guard_counts_only_as_init_writes_it() {
    let folder = Folder::of(&protected());
    folder.run(&["init", "--posture", "guarded", "--redirect"]);
    let guarded = folder.read(SETTINGS);
    let check = |base: &str, head: &str| {
        Repo::of_case(&json!({"base": with(protected(), json!({SETTINGS: base})), "head": {SETTINGS: head}})).check()
    };
    let weakened = check(CLOSED, &guarded);
    assert_eq!((weakened.code, rules(&weakened.json())), (0, vec!["posture-weakened"]));
    assert_eq!(check(&guarded, CLOSED).json()["findings"], json!([]));
    let defused = [
        OPEN.to_owned(),
        guarded.replace("; fi\"", "; fi || true\""),
        guarded.replace("Agent|Task", "Bash"),
        guarded.replacen('{', "{\"disableAllHooks\": true,", 1),
        guarded.replace("\"type\"", "\"async\": true, \"type\""),
    ];
    for head in defused {
        let ran = check(&guarded, &head);
        assert!(ran.code == 1 && rules(&ran.json()).contains(&"reviewer-forkable"), "{head}");
    }
}

#[test]
fn init_closes_every_package_and_repairs_the_launch_that_would_escape() {
    let folder = Folder::of(&json!({
        REVIEWER: reviewer("change-review"),
        "web/.claude/settings.json": "{}\n",
        "api/.claude/agents/critic.md": reviewer("critic"),
        "examples/demo/.claude/settings.json": "{}\n",
        "ci.sh": "cd docs\nclaude -p 'Review the diff for defects'\n",
        "docs/a.md": "a",
    }));
    assert_snapshot("commands", "init-monorepo", &folder.run(&["init"]).stdout);
    for dir in [".", "web", "api"] {
        assert_eq!(folder.run(&["audit", dir]).code, 0, "{dir}");
    }
    assert_eq!(folder.read("examples/demo/.claude/settings.json"), "{}\n");
}

#[test]
fn init_says_what_closing_forks_breaks_and_takes_the_choices_of_a_roll_out() {
    let files = json!({SETTINGS: OPEN, "CLAUDE.md": "Use a fork subagent to write the changelog.\n", "CODEOWNERS": "* @acme/all\r\n"});
    let choices = ["init", "--action", ACTION, "--extends", "acme/.github", "--code-owners", "acme/security,@ana"];
    let folder = Folder::of(&files);
    let shown = folder.run(&[&choices[..], &["--warn-only", "--dry-run"]].concat()).stdout;
    assert_snapshot("commands", "init-choices", &shown);
    folder.run(&[&choices[..], &["--warn-only"]].concat());
    assert!(folder.read("CODEOWNERS").ends_with("/.github/workflows/ @acme/all @acme/security @ana\r\n"));
    assert_eq!(folder.run(&choices).stdout, "nothing to change\n");
    folder.run(&["init", "--enforce"]);
    assert!(folder.read(".github/workflows/forkfence.yml").ends_with("fail-on: error\n"));
    assert_eq!(folder.run(&["init", "--code-owners", "a b"]).code, 2);
}

#[test]
fn fix_says_what_it_deletes_and_changes_no_other_byte() {
    let settings = "{\r\n\t// Agreed in May\r\n\t\"permissions\" : {\"deny\":[\"Agent(fork)\",]} /* ours */\r\n}";
    let folder = Folder::of(&with(protected(), json!({SETTINGS: settings})));
    let said = folder.run(&["fix"]).stdout;
    assert!(
        said.contains("deleted `// Agreed in May` from line 2") && said.contains("/* ours */` from line 3"),
        "{said}"
    );
    assert_eq!(folder.read(SETTINGS), "{\r\n\t\"permissions\" : {\"deny\":[\"Agent(fork)\"]}\r\n}");
}

#[test]
fn fix_repairs_many_scopes_and_many_lines_of_one_script_in_one_run() {
    let scopes = (0..30).map(|index| (format!("p{index}/{SETTINGS}"), json!(trailing_comma())));
    let script: String =
        (0..30).map(|index| format!("claude -p 'Review part {index}' --setting-sources local\n")).collect();
    let folder = Folder::of(&with(with(protected(), json!({"ci.sh": script})), Value::Object(scopes.collect())));
    assert_eq!(folder.run(&["fix"]).code, 0);
    assert_eq!(
        (folder.read(&format!("p29/{SETTINGS}")), folder.read("ci.sh").matches("Agent(fork)").count()),
        (CLOSED.to_owned(), 30)
    );
}

#[test]
fn fix_leaves_a_launch_its_reviewer() {
    let script = "claude 'Have the change-review agent review the diff' -p --settings '{\"env\": {\"CLAUDE_CODE_FORK_SUBAGENT\": \"1\"}}'\n";
    let settings = r#"{"env": {"CLAUDE_CODE_FORK_SUBAGENT": "0"}}"#;
    let folder = Folder::of(&with(protected(), json!({SETTINGS: settings, "ci.sh": script})));
    assert!(folder.run(&["fix"]).stdout.contains("fixed launch-forkable"));
    assert_eq!(folder.audit()["reviews"][0]["callers"], json!([{"path": "ci.sh", "line": 1, "reaches": true}]));
}

#[test]
fn init_claims_no_deletion_where_it_only_spreads_a_line_and_leaves_a_plugins_folder_alone() {
    let folder = Folder::of(&json!({
        REVIEWER: reviewer("change-review"),
        SETTINGS: r#"{"permissions":{"allow":["Read"]},"model":"opus"}"#,
        "plugins/tone/.claude-plugin/plugin.json": r#"{"name": "tone"}"#,
    }));
    let said = folder.run(&["init"]).stdout;
    assert!(said.contains(SETTINGS) && !said.contains("deleted") && !said.contains("plugins/tone"), "{said}");
    assert_eq!(folder.run(&["audit"]).code, 0);
}

#[test]
fn fix_says_why_it_leaves_forks_open() {
    let launch = "import subprocess\ncommand = ['claude', '-p', 'Review the diff for defects']\nsubprocess.run(command, cwd='docs')\n";
    let folder = Folder::of(&json!({REVIEWER: reviewer("change-review"), "ci.py": launch, "docs/a.md": "a"}));
    let said = folder.run(&["fix"]).stdout;
    assert!(said.contains("Forks are left open, because"), "{said}");
}

#[test]
fn init_closes_a_launch_however_it_is_written() {
    let step = |inputs: &str| {
        format!(
            "on: pull_request\r\njobs:\r\n  review:\r\n    steps:\r\n      - uses: anthropics/claude-code-action@v1\r\n        with:\r\n          prompt: Review the diff for defects\r\n{inputs}"
        )
    };
    let workflow = ".github/workflows/review.yml";
    let launches = [
        (workflow, step("")),
        (workflow, step("          claude_args: --model opus\r\n")),
        (workflow, step("          claude_args: '--model opus'\r\n")),
        (workflow, step("          claude_args: |\r\n            --model opus\r\n")),
        ("ci.sh", "cd docs && bash -c 'claude -p \"Review the diff for defects\"'\n".to_owned()),
        ("ci.sh", "cd docs; git diff | claude 'Review the diff for defects'\n".to_owned()),
        ("ci.py", "import subprocess\nsubprocess.run(['claude', '-p', 'Review the diff for defects'], cwd='docs')\n".to_owned()),
        (
            "ci.ts",
            "import { query } from '@anthropic-ai/claude-agent-sdk';\nquery({\n  prompt: 'Review the diff for defects',\n  options: { settingSources: [] },\n});\n".to_owned(),
        ),
    ];
    for (path, launch) in launches {
        let folder = Folder::of(&json!({REVIEWER: reviewer("change-review"), path: launch, "docs/a.md": "a"}));
        let said = folder.run(&["init"]).stdout;
        let (report, written) = (folder.audit(), folder.read(path));
        assert_eq!(
            (&report["errors"], text(&report["launches"][0]["forks"])),
            (&json!(0), "closed"),
            "{said}{written}"
        );
        assert_eq!(written.matches("Agent(fork)").count(), 1, "{written}");
        assert!(path != workflow || written.matches('\n').count() == written.matches("\r\n").count(), "{written:?}");
    }
}
