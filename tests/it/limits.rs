//! Past a limit, the answer is clear and never a silent pass. Each run has 512 MB.
//!
//! `.ci/run` runs the large ones.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::repo::{Repo, git};
use crate::support::{BINARY, Ran, rules, run, text};

fn in_512_mb(dir: &Path, arguments: &str) -> Ran {
    let script = format!("ulimit -d 524288 && exec \"$0\" {arguments}");
    run(Command::new("sh").args(["-c", &script, BINARY]).current_dir(dir).env_clear())
}

fn check_in_512_mb(repo: &Repo) -> Ran {
    in_512_mb(repo.path(), "check --base main --head topic --format json")
}

#[test]
#[ignore = "large"]
fn a_finding_for_each_of_40000_reviewers_can_be_written() {
    let body = "Read the diff and list defects.\n".repeat(90);
    let agent = |n| (format!(".claude/agents/a{n}.md"), json!(reviewer(&format!("a{n}-reviewer")) + &body));
    let folder = Folder::of(&Value::Object((0..40_000).map(agent).collect()));
    for format in ["json", "sarif"] {
        let Ran { code, stdout, stderr } = in_512_mb(folder.path(), &format!("audit --format {format}"));
        assert!(code == 1 && stdout.matches("\"reviewer-forkable\"").count() >= 40_000, "{format}: {code} {stderr}");
    }
}

#[test]
#[ignore = "large"]
fn many_hooks_may_share_a_large_script() {
    let hook = |n| json!({"type": "command", "command": format!("sh hook.sh {n}")});
    let settings = json!({"hooks": {"Stop": [{"hooks": Vec::from_iter((0..3000).map(hook))}]}});
    let script = "echo \"the build is done for now\"\n".repeat(3000);
    let folder = Folder::of(&json!({SETTINGS: settings.to_string(), "hook.sh": script}));
    assert_eq!(in_512_mb(folder.path(), "audit").code, 0);
}

#[test]
#[ignore = "large"]
fn what_is_past_a_limit_is_a_finding() {
    let bomb: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let chain: serde_json::Map<_, _> =
        (0..45).map(|n| (format!("{n}"), json!({"symlink": format!("{}", n + 1)}))).collect();
    let doubling: String = (0..40).map(|_| "A=\"$A$A$A\"\n").collect();
    let calls: String = (1..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n - 1)).collect();
    let cases: [(Value, &str); 16] = [
        (
            json!({REVIEWER: reviewer("change-review").replacen("---\n", &format!("---\na: [{}]\n", "a,".repeat(400_000)), 1)}),
            "config-unreadable",
        ),
        (json!({SETTINGS: format!("{{\"a\": [{}1]}}", "1,".repeat(900_000))}), "config-unreadable"),
        (json!({"CLAUDE.md": "Write it in a fork subagent.\n\n".repeat(300)}), "config-unreadable"),
        (
            json!({"CLAUDE.md": "- Be brief\n".repeat(300_000) + "\nReview it in a fork subagent.\n"}),
            "config-unreadable",
        ),
        (json!({SETTINGS: format!("{CLOSED}{}", " ".repeat(5 << 20))}), "settings-discarded"),
        (json!({SETTINGS: format!("{{\"a\": {}{}}}", "[".repeat(200_000), "]".repeat(200_000))}), "config-unreadable"),
        (json!({REVIEWER: reviewer("change-review") + &"x".repeat(5 << 20)}), "reviewer-unavailable"),
        (
            json!({REVIEWER: reviewer("change-review").replacen("---\n", &format!("---\na0: &a0 [x]\n{bomb}"), 1)}),
            "config-unreadable",
        ),
        (json!({POLICY: format!("a0: &a0 [x]\n{bomb}")}), "policy-invalid"),
        (with(chain.into(), json!({SETTINGS: {"symlink": "../0"}, "45": CLOSED})), "posture-removed"),
        (json!({SETTINGS: {"symlink": "/etc/hostname"}}), "config-unreadable"),
        (json!({SETTINGS: null, REVIEWER: null, ".claude": {"submodule": true}}), "config-unreadable"),
        (json!({"a.sh": format!("{}claude -p Go{}", "$(".repeat(20_000), ")".repeat(20_000))}), "config-unreadable"),
        (
            json!({"a.py": format!("import subprocess\nsubprocess.run({}['claude', '-p']{})", "(".repeat(20_000), ")".repeat(20_000))}),
            "config-unreadable",
        ),
        (json!({"a.sh": format!("f0() {{ claude -p Go --setting-sources user; }}\n{calls}f39\n")}), "launch-forkable"),
        (json!({"a.sh": format!("A=a\n{doubling}claude -p \"$A\" --setting-sources user\n")}), "launch-forkable"),
    ];
    for (index, (head, rule)) in cases.into_iter().enumerate() {
        let ran = check_in_512_mb(&Repo::of_case(&json!({"base": protected(), "head": head})));
        assert!(rules(&ran.json()).contains(&rule), "case {index}: {ran:?}");
    }
}

#[test]
#[ignore = "large"]
fn a_script_that_takes_much_work_is_followed_or_is_a_finding() {
    let lines = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let (launch, long) = ("claude -p Go\n", "x ".repeat(15_000));
    let variables = lines(5000, |n| format!("V{n}=a\n"));
    let scripts = [
        ("a.sh", launch.repeat(5000)),
        ("a.sh", format!("A='{long}'\nclaude -p {}\n", "$A ".repeat(2000))),
        ("a.sh", format!("{}\n(\n{launch}", "a|".repeat(20_000))),
        ("a.sh", format!("{variables}{}{launch}", "if a; then B=b; fi\n".repeat(5000))),
        ("a.ts", format!("import {{ query }} from '@anthropic-ai/claude-agent-sdk';\n{}", "a<b<".repeat(200_000))),
        (
            "a.py",
            format!(
                "from claude_agent_sdk import query\n{variables}{}query(prompt='Go')\n",
                lines(5000, |n| format!("def f{n}(): pass\n"))
            ),
        ),
        ("Makefile", format!("A = {}\na:\n{}\t{launch}", "$(A)".repeat(1000), "\t$(A)\n".repeat(200))),
        ("Makefile", format!("export\n{variables}{}\t{launch}", lines(5000, |n| format!("t{n}:\n\ta\n")))),
        (
            "justfile",
            format!("{}{} {launch}", variables.replace("=a", " := 'a'"), lines(5000, |n| format!("t{n}:\n a\n"))),
        ),
        (
            ".github/workflows/a.yml",
            format!(
                "env:\n{}jobs:\n a:\n  steps:\n{}",
                lines(4000, |n| format!(" V{n}: a\n")),
                "  - run: claude -p Go\n".repeat(4000)
            ),
        ),
    ];
    for (index, (path, script)) in scripts.into_iter().enumerate() {
        let ran = check_in_512_mb(&Repo::of_case(&json!({"base": protected(), "head": {path: script}})));
        let (report, is_linear) = (ran.json(), [3, 5, 6].contains(&index));
        let is_followed = report["launches"].as_array().is_some_and(|launches| launches.len() == 1);
        assert!(if is_linear { is_followed } else { rules(&report).contains(&"config-unreadable") }, "script {index}");
    }
}

#[test]
fn a_launch_cannot_hide_by_making_its_file_large() {
    let launch = "require('child_process').execSync('claude -p Go');\n";
    let grown = format!("{launch}//{}", "x".repeat(5 << 20));
    let check = |base: Value| {
        Repo::of_case(&json!({"base": with(protected(), base), "head": {"run.js": grown}})).check().json()
    };
    assert_eq!(rules(&check(json!({"run.js": launch}))), ["config-unreadable"]);
    assert_eq!(check(json!({"run.js": "a();\n"}))["findings"], json!([]));
}

#[test]
fn an_edit_to_settings_that_were_already_past_a_limit_fails() {
    let deep = |settings: &str| settings.replacen('{', &format!("{{\"a\": {}{},", "[".repeat(130), "]".repeat(130)), 1);
    let base = with(protected(), json!({SETTINGS: deep(CLOSED)}));
    for (head, code) in [(json!({SETTINGS: deep(OPEN)}), 1), (json!({"README.md": "New\n"}), 0)] {
        assert_eq!(Repo::of_case(&json!({"base": base, "head": head})).check().code, code);
    }
}

#[test]
#[ignore = "large"]
fn a_long_file_that_both_sides_rewrite_hides_nothing() {
    let data = |step: usize| (0..300_000).map(|line| format!("{}\n", line * step % 1009)).collect::<String>();
    let head = json!({"data.txt": data(3), SETTINGS: OPEN});
    let case = json!({"base": with(protected(), json!({"data.txt": data(1)})), "head": head, "base_later": {"data.txt": data(7)}});
    assert_eq!(rules(&check_in_512_mb(&Repo::of_case(&case)).json()), ["posture-removed", "reviewer-forkable"]);
}

#[test]
#[ignore = "large"]
fn loops_of_links_and_imports_end() {
    let head = json!({".claude/agents/again": {"symlink": "."}, "CLAUDE.md": "@a.md\n", "a.md": "@CLAUDE.md\n\nReview it with a fork subagent.\n"});
    assert_eq!(
        rules(&check_in_512_mb(&Repo::of_case(&json!({"base": protected(), "head": head}))).json()),
        ["fork-unavailable", "review-forked"]
    );
}

#[test]
#[ignore = "large"]
fn a_link_that_leads_nowhere_is_named_as_the_cause() {
    let report =
        Repo::of_case(&json!({"base": protected(), "head": {SETTINGS: {"symlink": "gone.json"}}})).check().json();
    assert!(text(&report["findings"][0]["message"]).contains("This symlink leads nowhere"), "{report}");
}

/// A change that adds `10 ^ levels` copies of `files`, each in a folder of its own.
fn repeated(base: &Value, files: &Value, levels: usize) -> Repo {
    let (repo, parts) = (Repo::new(base), Repo::new(files));
    repo.git(&["fetch", "-q", parts.path().to_str().unwrap(), "main"]);
    let tree = |listing: String| {
        String::from_utf8(git(repo.path(), &["mktree"], listing.as_bytes()).unwrap()).unwrap().trim().to_owned()
    };
    let nest = |id: String, _| tree((0..10).map(|name| format!("040000 tree {id}\t{name}\n")).collect());
    let copies = (0..levels).fold(repo.git(&["rev-parse", "FETCH_HEAD^{tree}"]), nest);
    let root = tree(format!("{}\n040000 tree {copies}\tcopies\n", repo.git(&["ls-tree", "main"])));
    repo.git(&["branch", "topic", &repo.git(&["commit-tree", "-p", "main", "-m", "Repeat", &root])]);
    repo
}

#[test]
#[ignore = "large"]
fn a_tree_that_repeats_itself_exits_2() {
    let many = |count: usize, path: fn(usize) -> String| {
        Value::Object((0..count).map(|index| (path(index), json!(reviewer(&format!("r{index}"))))).collect())
    };
    let agents = many(200, |index| format!(".claude/agents/{index}.md"));
    for (repo, cause) in [
        (repeated(&protected(), &protected(), 9), "more than 2000000 files and folders"),
        (repeated(&protected(), &many(100, |index| format!("{index}.txt")), 4), "more than 300000 changed files"),
        (repeated(&protected(), &json!({"x".repeat(100_000): ""}), 4), "add up to more than 32 MiB"),
        (repeated(&protected(), &agents, 3), "more than 50000 agents"),
        (repeated(&agents, &json!({SETTINGS: "{}"}), 3), "more than 150000 agents and skills"),
        (repeated(&protected(), &json!({SETTINGS: "{}"}), 4), "more than 2000 folders"),
    ] {
        check_in_512_mb(&repo).assert_could_not(cause);
    }
}

#[test]
#[ignore = "large"]
fn an_index_past_the_limit_exits_2() {
    let repo = repeated(&protected(), &json!({"a": "", "b": "", "c": ""}), 6);
    repo.git(&["read-tree", "topic"]);
    in_512_mb(repo.path(), "check").assert_could_not("more than 2000000 files and folders");
}

#[test]
#[ignore = "large"]
fn many_files_that_each_expand_exit_2() {
    let aliases = format!("---\na: &a [{}]\nb: [{}]\n", "x,".repeat(500), "*a,".repeat(500));
    let agents = (0..40).map(|index| {
        (format!(".claude/agents/{index}.md"), json!(reviewer(&format!("r{index}")).replacen("---\n", &aliases, 1)))
    });
    let repo = Repo::of_case(&json!({"base": protected(), "head": Value::Object(agents.collect())}));
    check_in_512_mb(&repo).assert_could_not("once parsed");
}

#[test]
#[ignore = "large"]
fn a_list_that_doubles_and_a_long_chain_of_package_scripts_end() {
    let launch = "claude -p Review --setting-sources user";
    let doubling = format!("$a = @('x')\n{}{launch}\n", "$a += $a\n".repeat(4000));
    let chain = (0..4000).map(|n| (format!("s{n}"), json!(format!("npm run s{}", n + 1))));
    let scripts: serde_json::Map<_, _> = chain.chain([("s4000".to_owned(), json!(launch))]).collect();
    for (head, rule) in [
        (json!({"a.ps1": doubling}), "launch-forkable"),
        (json!({"package.json": json!({"scripts": scripts}).to_string()}), "config-unreadable"),
    ] {
        let ran = check_in_512_mb(&Repo::of_case(&json!({"base": protected(), "head": head})));
        assert!(rules(&ran.json()).contains(&rule), "{ran:?}");
    }
}
