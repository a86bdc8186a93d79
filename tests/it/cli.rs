//! `audit`, `check`, `explain` and `replay`, as a person uses them.

use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{forkfence, items, rules, run, text};

fn broken() -> Repo {
    Repo::of_case(&json!({"base": protected(), "head": {SETTINGS: trailing_comma()}}))
}

fn finding<'a>(report: &'a Value, rule: &str) -> &'a Value {
    items(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == rule)
        .unwrap_or_else(|| panic!("no {rule} in {report:#}"))
}

#[test]
fn text_shows_the_offending_line_as_a_compiler_would() {
    let ran = broken().run(&["check", "--head", "topic"]);
    assert_eq!(ran.code, 1);
    assert!(
        ran.stdout
            .contains(" --> .claude/settings.json:7:20\n  |\n7 |       \"Agent(fork)\",\n  |                    ^\n"),
        "{}",
        ran.stdout
    );
    assert!(
        ran.stdout.contains("including `Agent(fork)` on line 7")
            && ran.stdout.ends_with("(assuming Claude Code 2.1.358)\n")
    );
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let repo = broken();
    let is_coloured = |variables: &[(&str, &str)]| {
        run(forkfence(repo.path(), &["check", "--head", "topic"]).envs(variables.iter().copied()))
            .stdout
            .contains('\x1b')
    };
    assert_eq!(
        [
            is_coloured(&[]),
            is_coloured(&[("CLICOLOR_FORCE", "1")]),
            is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
        ],
        [false, true, false]
    );
}

#[test]
fn the_default_check_reads_the_working_tree_without_what_git_ignores() {
    let repo = Repo::new(&with(
        protected(),
        json!({".gitignore": "settings.local.json\n", SETTINGS: OPEN.replace("\"1\"", "\"0\"")}),
    ));
    repo.git(&["checkout", "-qf", "main"]);
    write(repo.path(), &json!({".claude/settings.local.json": OPEN}));
    assert_eq!((repo.run(&["check"]).code, repo.run(&["audit"]).code), (0, 1));
    write(repo.path(), &json!({SETTINGS: null}));
    assert_eq!(run(&mut forkfence(&repo.path().join(".claude/agents"), &["check"])).code, 1);
}

#[test]
fn bare_repositories_and_worktrees_give_the_same_report() {
    let repo = broken();
    repo.git(&["clone", "-q", "--bare", ".", "bare.git"]);
    repo.git(&["worktree", "add", "-q", "linked", "topic"]);
    let report = |dir: &str, head: &[&str]| {
        run(forkfence(&repo.path().join(dir), &["check", "--base", "main", "--format", "json"])
            .args(head)
            .env("PATH", ""))
        .json()
    };
    assert_eq!(report("bare.git", &["--head", "topic"]), repo.check().json());
    assert_eq!(report("linked", &[]), repo.check().json());
}

#[test]
fn what_cannot_be_checked_exits_2_with_the_cause() {
    let repo = broken();
    repo.run(&["check", "--base", "mian"]).assert_could_not("unknown revision `mian`");
    repo.run(&["audit", "nowhere"]).assert_could_not("cannot open nowhere");
    repo.run(&["explain", "reviewer-forkble"]).assert_could_not("`reviewer-forkable`");
    run(&mut forkfence(tempfile::tempdir().unwrap().path(), &["check"])).assert_could_not("not in a git repository");
    repo.commit("main", &json!({"a": "a"}));
    repo.git(&[
        "clone",
        "-q",
        "--depth=1",
        "--no-single-branch",
        &format!("file://{}", repo.path().display()),
        "shallow",
    ]);
    run(&mut forkfence(&repo.path().join("shallow"), &["check", "--head", "origin/topic"]))
        .assert_could_not("git fetch --unshallow");
}

#[test]
fn line_numbers_are_those_of_the_pull_requests_own_diff() {
    let later = CLOSED.replacen("{\n", "{\n  \"model\": \"opus\",\n  \"language\": \"en\",\n", 1);
    let report = |head: &str| {
        Repo::of_case(&json!({"base": protected(), "base_later": {SETTINGS: later}, "head": {SETTINGS: head}}))
            .check()
            .json()
    };
    let added = report(&trailing_comma());
    assert_eq!(
        (
            &finding(&added, "settings-discarded")["line"],
            &finding(&added, "settings-discarded")["suggestion"]["start_line"]
        ),
        (&json!(7), &json!(7))
    );
    let removed = report(&CLOSED.replace("      \"Agent(fork)\"\n", ""));
    assert_eq!(
        (&finding(&removed, "posture-removed")["line"], &finding(&removed, "posture-removed")["side"]),
        (&json!(7), &json!("base"))
    );
}

#[test]
fn a_conflict_makes_the_report_provisional() {
    let report = Repo::of_case(&json!({"base": protected(), "base_later": {SETTINGS: CLOSED.replace("Agent(", "Task(")}, "head": {SETTINGS: trailing_comma()}})).check().json();
    assert!(report["provisional"] == true && text(&report["notes"][0]).contains("provisional"), "{report:#}");
}

#[test]
fn files_as_people_save_them_keep_their_line_numbers() {
    let source = CLOSED.replace("  }\n}", "  },\n  \"note\": \"café\",\n  \"cleanupPeriodDays\": \"30\"\n}");
    let utf16: Vec<u8> = format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = source.chars().map(|c| c as u8).collect();
    for bytes in [
        source.clone().into_bytes(),
        format!("\u{feff}{source}").into_bytes(),
        source.replace('\n', "\r\n").into_bytes(),
        utf16,
        latin1,
    ] {
        let report = Folder::of(&json!({"my app é/.claude/settings.json": encoded(&bytes)})).audit();
        let found = finding(&report, "settings-discarded");
        assert_eq!(
            (text(&found["path"]), &found["line"], &found["column"]),
            ("my app é/.claude/settings.json", &json!(11), &json!(24))
        );
        assert!(
            text(&found["message"]).contains(
                "`cleanupPeriodDays` is a string, not a whole number, so Claude Code ignores this whole file"
            )
        );
    }
}

#[test]
fn each_version_has_its_own_behaviour() {
    let forks = |settings: &str, version: &str| {
        let report = Folder::of(&json!({SETTINGS: settings, "ci.sh": "claude -p Go\n"}))
            .run(&["audit", "--format", "json", "--claude-code", version])
            .json();
        assert_eq!(report["claude_code"], version);
        format!("{} {}", text(&report["scopes"][0]["forks"]), text(&report["launches"][0]["forks"]))
    };
    assert_eq!(
        ["2.1.175", "2.1.231", "2.1.232", "2.1.301", "2.1.302"].map(|version| forks("{}", version)),
        ["closed closed", "closed closed", "open closed", "open closed", "open open"]
    );
    assert_eq!(["2.1.175", "2.1.176"].map(|version| forks(CLOSED, version)), ["open open", "closed closed"]);
    assert!(
        Folder::of(&protected())
            .run(&["audit", "--claude-code", "9.0.0"])
            .stdout
            .contains("newer than any version measured")
    );
}

#[test]
fn unknown_keys_and_tools_are_never_errors() {
    let head = json!({SETTINGS: CLOSED.replacen('{', "{\"nextYearsKey\": [1],", 1), REVIEWER: reviewer("change-review").replacen("---\n", "---\ntools: NextYearsTool\n", 1)});
    let ran = Repo::of_case(&json!({"base": protected(), "head": head})).check();
    assert_eq!((ran.code, rules(&ran.json())), (0, vec!["reviewer-unavailable"]));
}

#[test]
fn a_plugins_agents_load_without_frontmatter_under_its_name() {
    let files = json!({"kit/.claude-plugin/plugin.json": "{\"name\": \"kit\"}", "kit/agents/qa/code-reviewer.md": "Review the diff and report defects.", "kit/skills/ship/SKILL.md": "Ship it."});
    let scope = &Folder::of(&files).audit()["scopes"][1];
    assert_eq!(
        (text(&scope["agents"][0]["name"]), &scope["agents"][0]["callable"], text(&scope["skills"][0]["name"])),
        ("kit:qa:code-reviewer", &json!(true), "kit:ship")
    );
}

#[test]
fn roles_follow_the_main_job() {
    let agents = [
        ("devils-advocate", "Argues against a proposed plan to expose its weak assumptions.", "reviewer"),
        ("silent-failure-hunter", "Finds swallowed errors and misleading fallbacks in a change.", "reviewer"),
        ("review-feedback-fixer", "Applies the changes that reviewers asked for.", "worker"),
        ("builder", "Implements the ticket, then reviews its own diff and verifies the tests pass.", "worker"),
        ("kensa", "実装後の差分をレビューし、問題点を指摘する。", "reviewer"),
        ("shencha", "审查代码改动并按严重程度列出问题。", "reviewer"),
        ("geomto", "변경 사항을 검토하고 문제점을 보고한다.", "reviewer"),
        ("ojo", "Revisa los cambios y señala los errores, sin modificar nada.", "reviewer"),
        ("olho", "Audita as alterações e aponta falhas, sem alterar o código.", "reviewer"),
        ("oeil", "Relit le diff et signale les défauts sans modifier le code.", "reviewer"),
        ("auge", "Prüft die Änderung auf Fehler und meldet Befunde.", "reviewer"),
        ("glaz", "Проводит ревью изменений и выявляет ошибки.", "reviewer"),
        ("jissou", "チケットに沿って機能を実装する。", "worker"),
    ];
    let files: serde_json::Map<_, _> = agents
        .iter()
        .map(|(name, description, _)| {
            (
                format!(".claude/agents/{name}.md"),
                json!(format!("---\nname: {name}\ndescription: {description}\n---\n")),
            )
        })
        .collect();
    let report = Folder::of(&files.into()).audit();
    for (name, _, role) in agents {
        let agent = items(&report["scopes"][0]["agents"]).iter().find(|agent| agent["name"] == name).unwrap();
        assert_eq!(agent["role"], role, "{agent}");
    }
}

#[test]
fn each_of_many_broken_reviewers_gets_its_suggestion_unless_that_would_make_it_forkable() {
    let broken = (0..20).map(|index| {
        (format!(".claude/agents/{index}.md"), json!(format!("\n{}", reviewer(&format!("reviewer-{index}")))))
    });
    let broken = Value::Object(broken.collect());
    for (settings, suggestions) in [(CLOSED, 20), (OPEN, 0)] {
        let report = Folder::of(&with(broken.clone(), json!({SETTINGS: settings}))).audit();
        let findings = items(&report["findings"]);
        assert_eq!(
            (findings.len(), findings.iter().filter(|finding| finding["suggestion"].is_object()).count()),
            (20, suggestions)
        );
    }
}

#[test]
fn advice_above_the_title_does_not_decide_a_file_with_no_description() {
    let body = "# Pull request review\n\nRead the diff and list its defects by severity. Do not edit files.\n";
    for advice in ["", "Write short commit messages, and add a note when you change a default.\n\n"] {
        let report = Folder::of(&json!({".claude/commands/look.md": format!("{advice}{body}")})).audit();
        assert_eq!(report["scopes"][0]["skills"][0]["role"], "reviewer", "{report}");
    }
}

#[test]
fn only_phrases_that_lean_on_the_conversation_are_reported() {
    let leans = |sentence: &str| {
        rules(&Folder::of(&with(protected(), json!({REVIEWER: reviewer("change-review") + sentence}))).audit())
            == ["reviewer-expects-context"]
    };
    for sentence in [
        "Check it against the design, as agreed\nabove.",
        "Start from what we discussed.",
        "Review the code that you **just** wrote.",
        "Pick up where we left off.",
        "Use the decisions made earlier in this session.",
        "Vérifie le plan comme convenu plus haut.",
        "これまでの会話を踏まえて確認する。",
    ] {
        assert!(leans(sentence), "{sentence}");
    }
    for sentence in [
        "Continue with the earlier files.",
        "Do not rely on anything said earlier in this conversation.",
        "Ignore what we discussed.",
        "Flag comments such as \"as discussed above\".",
    ] {
        assert!(!leans(sentence), "{sentence}");
    }
}

#[test]
fn instructions_are_followed_through_imports() {
    let files = json!({"CLAUDE.md": "See @docs/flow.md and `@docs/unread.md`.\n", "docs/flow.md": "# Flow\n\nLeave out `subagent_type` to fork yourself for the review.\n", "docs/unread.md": "Review it with a fork subagent.\n"});
    let report = Folder::of(&files).audit();
    assert_eq!(
        items(&report["findings"])
            .iter()
            .map(|finding| format!("{}:{}", text(&finding["path"]), finding["line"]))
            .collect::<Vec<_>>(),
        ["docs/flow.md:3"]
    );
}

#[test]
fn a_launch_fix_wins_where_the_variable_would_not() {
    let report = Repo::of_case(
        &json!({"base": protected(), "head": {"ci.sh": "claude -p 'Review it' --setting-sources user\n"}}),
    )
    .check()
    .json();
    assert_eq!(
        finding(&report, "launch-forkable")["suggestion"]["text"],
        "claude --disallowedTools 'Agent(fork)' -p 'Review it' --setting-sources user\n"
    );
}

#[test]
fn a_script_that_does_not_parse_hides_no_other_finding() {
    let ran =
        Repo::of_case(&json!({"base": protected(), "head": {"ci.sh": "if claude -p 'Go' then (\n", SETTINGS: OPEN}}))
            .check();
    assert_eq!(finding(&ran.json(), "config-unreadable")["severity"], "warning");
    assert_eq!(finding(&ran.json(), "reviewer-forkable")["severity"], "error");
}

#[test]
fn audit_fits_one_screen_and_has_the_rest_on_request() {
    let skill =
        |job: &str| format!("---\ndescription: Review the {job} and report its defects.\n---\nList what is wrong.\n");
    let folder = Folder::of(&json!({
        REVIEWER: reviewer("change-review"),
        ".claude/agents/critic.md": reviewer("critic"),
        ".claude/agents/verifier.md": format!("\n{}", reviewer("verifier")),
        ".claude/agents/builder.md": WORKER,
        ".claude/commands/review-api.md": skill("API"),
        ".claude/commands/review-docs.md": skill("docs") + "Ask the user which pages matter.\n",
        "CLAUDE.md": "Have the `change-review` agent review each change.\nThen launch the `verifier` agent.\n",
        "ci.sh": "claude -p 'Review the diff for defects'\n",
    }));
    for (name, arguments) in [
        ("audit", &["audit"][..]),
        ("audit-verbose", &["audit", "--verbose"]),
        ("audit-markdown", &["audit", "--format", "markdown"]),
        ("explain-review", &["explain", "change-review"]),
    ] {
        crate::support::assert_snapshot("commands", name, &folder.run(arguments).stdout);
    }
    folder.run(&["explain", "change-reviews"]).assert_could_not("the nearest name is `change-review`");
}

#[test]
fn explain_shows_evidence_and_a_way_to_overrule_it_that_works() {
    let folder = Folder::of(&protected());
    let explained = folder.run(&["explain", REVIEWER, "--format", "json"]).json();
    assert!(
        items(&explained["evidence"])
            .contains(&json!({"line": 3, "text": "Reviews a finished change and reports its defects"})),
        "{explained}"
    );
    write(folder.path(), &json!({POLICY: explained["overrule"]}));
    assert!(folder.run(&["explain", REVIEWER]).stdout.starts_with("`change-review` is a worker (declared confidence)"));
    assert!(folder.run(&["explain", "settings-discarded"]).stdout.contains("trailing comma"));
}

#[test]
fn replay_judges_each_merge_and_totals_by_rule() {
    let repo = broken();
    let start = repo.tip("main");
    repo.merge("main", "topic");
    repo.commit("main", &json!({"README.md": "More\n"}));
    let replay = repo.run(&["replay", &format!("{start}..main"), "--format", "json"]).json();
    assert_eq!(
        items(&replay["commits"]).iter().map(|commit| text(&commit["verdict"])).collect::<Vec<_>>(),
        ["fail", "pass"]
    );
    assert_eq!(replay["totals"]["reviewer-forkable"]["errors"], 1);
    assert!(repo.run(&["replay", "main"]).stdout.contains("3 commits: 1 would have been blocked"));
}

#[test]
fn the_version_names_what_was_measured_and_completions_know_the_commands() {
    let folder = Folder::of(&json!({}));
    assert!(folder.run(&["--version"]).stdout.contains("Claude Code 2.1.358"));
    assert!(folder.run(&["completions", "bash"]).stdout.contains("delegations"));
}

#[test]
fn a_suggestion_prints_no_workflow_command() {
    let script = "claude -p 'Review the diff ##[error]x' --setting-sources user\n";
    let said = Folder::of(&with(protected(), json!({"ci.sh": script}))).run(&["audit", "--format", "markdown"]).stdout;
    assert!(said.contains("forkfence fix") && !said.contains("##["), "{said}");
}

#[test]
fn a_reviewer_that_a_package_can_fork_does_not_stand_as_fresh() {
    let report = Folder::of(&with(protected(), json!({"web/.claude/settings.json": "{}\n"}))).audit();
    let review = &report["reviews"][0];
    assert!(review["standing"] == "forkable" && text(&review["because"]["text"]).contains("in `web`"), "{review}");
}

#[test]
fn explain_takes_a_script_for_its_launches() {
    let folder = Folder::of(&json!({"ci.sh": "claude -p 'Review the diff for defects'\n", "build.sh": "make\n"}));
    assert_eq!(folder.run(&["explain", "ci.sh", "--format", "json"]).json()["reviews"][0]["name"], "ci.sh:1");
    folder.run(&["explain", "build.sh"]).assert_could_not("holds no launch");
}

#[test]
fn a_transcript_is_seen_far_down_a_script_that_a_skill_runs() {
    let script = "# a line\n".repeat(20_000) + "cat ~/.claude/projects/*/*.jsonl\n";
    let skill = "---\nname: review\ndescription: Reviews a change and reports defects.\ncontext: fork\n---\nContext: !`sh ctx.sh`\n\nReview the diff. List what is wrong, by severity. Do not edit files.\n";
    let folder = Folder::of(&with(protected(), json!({".claude/skills/review/SKILL.md": skill, "ctx.sh": script})));
    assert_eq!(rules(&folder.audit()), ["review-inherits"]);
}
