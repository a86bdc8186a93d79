//! What `rollout` needs to be told, and what a second run keeps.

use serde_json::{Value, json};

use super::*;
use crate::support::read;

const OWNERS: &str = ".github/CODEOWNERS";

fn on_branch(repo: &Repo, path: &str) -> String {
    repo.git(&["show", &format!("{BRANCH}:{path}")])
}

fn with_central_policy(repo: &Repo, central: &Repo) -> GitHub {
    let github = GitHub::hosting(repo);
    github.host("hq/.github", central);
    github.state().teams.insert("acme/security".to_owned(), Vec::new());
    github
}

#[test]
fn it_stops_before_its_first_write_unless_it_knows_an_action_that_exists() {
    let repo = Repo::new(&unprotected());
    let github = GitHub::hosting(&repo);
    let plan = rollout_as_given(&github, &[]);
    assert!(plan.code == 0 && plan.stdout.contains("`--action OWNER/REPO@REF`"), "{plan:?}");
    rollout_as_given(&github, &["--write"]).assert_could_not("`--action OWNER/REPO@REF`");
    for missing in ["tools/forkfense@main", "tools/forkfence@v9", "tools/forkfence/nativ@main"] {
        rollout_as_given(&github, &["--write", "--action", missing]).assert_could_not("sees no Action");
    }
    assert_eq!(writes(&github), Vec::<&str>::new());
}

#[test]
fn a_flag_changes_only_what_it_names_in_a_pull_request_that_is_open() {
    let (repo, central) = (Repo::new(&unprotected()), Repo::new(&json!({POLICY: "version: 1\n"})));
    let github = with_central_policy(&repo, &central);
    let first =
        "--write --warn-only --extends hq/.github --code-owners @acme/security --posture guarded --redirect --on-edit";
    rollout(&github, &Vec::from_iter(first.split(' ')));
    let files = || [SETTINGS, POLICY, OWNERS, WORKFLOW].map(|path| on_branch(&repo, path));
    let mut expected = files();

    repo.commit("main", &json!({"README.md": "Moved on\n"}));
    github.requests();
    assert_eq!((rollout_as_given(&github, &["--write"]).code, writes(&github)), (0, vec![]));

    assert_eq!(rollout_as_given(&github, &["--enforce", "--write"]).code, 0);
    expected[3] = expected[3].strip_suffix("\n        with:\n          fail-on: never").unwrap().to_owned();
    assert_eq!(files(), expected);

    rollout_as_given(&github, &["--write", "--posture", "guarded", "--manifest", "--code-owners", "@ana"]);
    expected[0] = expected[0].replace("--redirect", "--redirect --manifest");
    expected[2] = expected[2].replace("@acme/security", "@acme/security @ana");
    assert_eq!(files(), expected);
}

#[test]
fn enforcing_changes_one_word_whatever_the_posture() {
    for posture in ["guarded", "closed"] {
        let repo = Repo::new(&unprotected());
        let github = GitHub::hosting(&repo);
        rollout(&github, &["--write", "--warn-only", "--posture", posture]);
        repo.merge("main", BRANCH);
        github.change_pull(REPOSITORY, 1, |pull| pull.is_closed = true);
        if posture == "closed" {
            repo.commit("main", &json!({SETTINGS: OPEN}));
        }
        assert_eq!(rollout_as_given(&github, &["--enforce", "--write"]).code, 0);
        assert_eq!(repo.git(&["diff", "--numstat", "main", "forkfence/enforce"]), format!("1\t1\t{WORKFLOW}"));
    }
}

#[test]
fn what_a_person_wrote_in_the_description_stays() {
    let edits: [fn(&str) -> String; 4] = [
        |body| format!("Tracked in SEC-12.\n\n{body}\n- [ ] Tell the team\n"),
        |body| format!("{body}Tracked in SEC-12.\n").replace('\n', "\r\n"),
        |body| body.replace("work as before.", "work as before. Tracked in SEC-12."),
        |_| "Tracked in SEC-12.".to_owned(),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let repo = Repo::new(&unprotected());
        let github = GitHub::hosting(&repo);
        rollout(&github, &["--write", "--warn-only"]);
        let edited = edit(&github.pull(REPOSITORY, 1).body);
        github.change_pull(REPOSITORY, 1, |pull| pull.body.clone_from(&edited));
        assert_eq!(steps(&github, &["--write"]), ["up-to-date"]);
        for flag in ["--enforce", "--warn-only", "--enforce"] {
            assert_eq!(steps(&github, &["--write", flag]), ["update"]);
        }
        let body = github.pull(REPOSITORY, 1).body;
        assert_eq!(body.matches("Fails a pull request").count(), 1, "{body}");
        let is_ours_renewed = index < 2;
        for line in
            edited.lines().filter(|line| !is_ours_renewed || !line.contains("fails none") && !line.contains("<!--"))
        {
            assert!(body.lines().any(|kept| kept == line), "{line} is not in {body}");
        }
        assert_eq!(body.contains("fails none"), index == 2, "{body}");
    }
}

#[test]
fn it_reports_a_team_that_github_cannot_assign() {
    let repo = Repo::new(&with(unprotected(), json!({OWNERS: "/docs/ @acme/gone\n"})));
    let github = GitHub::hosting(&repo);
    github.state().teams.insert("acme/security".to_owned(), Vec::new());
    for _ in 0..2 {
        let said = rollout(&github, &["--write", "--code-owners", "@acme/security,@acme/securty"]).stdout;
        assert!(said.contains("cannot assign `@acme/securty`") && said.matches("cannot assign").count() == 1, "{said}");
    }
}

#[test]
fn it_writes_nothing_below_a_link_or_a_submodule() {
    for entry in
        [json!({"symlink": "shared"}), json!({"symlink": "../out"}), json!({"submodule": true}), json!("a file")]
    {
        let repo = Repo::new(&with(unprotected(), json!({".github": entry, "shared/forkfence.yml": "version: 1\n"})));
        let github = GitHub::hosting(&repo);
        let ran = rollout(&github, &["--write"]);
        assert!(ran.code == 2 && ran.stdout.contains("'.github' is a symlink or otherwise not a folder"), "{ran:?}");
        assert_eq!(writes(&github), Vec::<&str>::new());
    }
}

#[test]
fn it_commits_no_settings_that_would_replace_a_persons_own() {
    for (ignores, is_added) in [
        (json!({".gitignore": "node_modules\r\n.claude/\r\n!.claude/settings.json\r\n"}), false),
        (json!({".claude/.gitignore": "/*.json\n"}), false),
        (json!({".gitignore": ".claude/*\n!.claude/settings.json\n"}), true),
        (json!({".gitignore": "*.json\n", ".claude/.gitignore": "!settings.json\n"}), true),
        (json!({".gitignore": ".claude\n", SETTINGS: OPEN}), true),
    ] {
        let repo = Repo::new(&with(unprotected(), ignores));
        let github = GitHub::hosting(&repo);
        let said = rollout(&github, &["--write", "--on-edit"]).stdout;
        let changed = repo.git(&["diff", "--name-only", "main", BRANCH]);
        let seen = [
            changed.contains(SETTINGS),
            on_branch(&repo, POLICY).contains("require"),
            !said.contains("git ignores it"),
        ];
        assert_eq!(seen, [is_added; 3], "{said}");
    }
}

#[test]
fn a_repository_that_uses_only_the_action_or_a_script_is_included() {
    let kinds =
        [json!({".github/workflows/review.yml": REVIEW_WORKFLOW}), json!({"ci.sh": "git diff | claude -p Review\n"})];
    for files in kinds {
        let repo = Repo::new(&files);
        assert_eq!(steps(&GitHub::hosting(&repo), &[]), ["open"]);
    }
}

#[test]
fn a_name_in_a_path_mentions_nobody() {
    use pulldown_cmark::{Event, Options, Parser};
    let files = ["@acme/a", "@ana #1"].map(|dir| {
        json!({format!("{dir}/{REVIEWER}"): reviewer("critic"), format!("{dir}/CLAUDE.md"): "Use a fork subagent to write the changelog.\n"})
    });
    let broken =
        json!({format!("@ana #1/{SETTINGS}"): "{\"env\": {}, \"env\": {}, \"permissions\": {}, \"permissions\": {}}"});
    let repo = Repo::new(&files.into_iter().fold(with(unprotected(), broken), with));
    let github = GitHub::hosting(&repo);
    rollout(&github, &["--write"]);
    let body = github.pull(REPOSITORY, 1).body;
    assert!(body.contains("`@ana #1/.claude/settings.json` is left alone"), "{body}");
    for event in Parser::new_ext(body.split("```mermaid").next().unwrap(), Options::all()) {
        assert!(!matches!(&event, Event::Text(plain) if plain.contains(['@', '#'])), "{event:?} in {body}");
    }
}

#[test]
fn a_pull_request_that_the_first_release_opened_is_kept_up() {
    let stored: Value = serde_json::from_str(&read("tests/data/released/rollout.json")).unwrap();
    let (repo, central) = (Repo::new(&stored["base"]), Repo::new(&json!({POLICY: "version: 1\n"})));
    let github = with_central_policy(&repo, &central);
    let tree = format!("{}^{{tree}}", repo.commit(BRANCH, &stored["files"]));
    let commit = repo.git(&["commit-tree", &tree, "-p", "main", "-m", text(&stored["message"])]);
    repo.git(&["update-ref", &format!("refs/heads/{BRANCH}"), &commit]);
    let body = format!("{}\nTracked in SEC-12.", text(&stored["body"]));
    github.open(REPOSITORY, BRANCH);
    github.change_pull(REPOSITORY, 1, |pull| pull.body.clone_from(&body));

    let said = rollout_as_given(&github, &["--enforce", "--write"]);
    assert!(said.code == 0 && said.stdout.contains("sees no Action at `forkfence/forkfence@v0`"), "{said:?}");
    let was = |path: &str| text(&stored["files"][path]).trim().to_owned();
    assert_eq!([SETTINGS, POLICY].map(|path| on_branch(&repo, path)), [SETTINGS, POLICY].map(was));
    assert_eq!(on_branch(&repo, WORKFLOW) + "\n        with:\n          fail-on: never", was(WORKFLOW));
    let owners = on_branch(&repo, OWNERS);
    assert!(
        owners.find("/.github/workflows/ @acme/security").unwrap() < owners.find("deploy.yml @acme/sre").unwrap(),
        "{owners}"
    );

    assert_eq!([steps(&github, &["--write"]), steps(&github, &["--write"])], [["update"], ["up-to-date"]]);
    assert!(on_branch(&repo, WORKFLOW).ends_with(ACTION) && github.pull(REPOSITORY, 1).body.starts_with(&body));
    assert_eq!(github.with(REPOSITORY, |hosted| hosted.pulls.len()), 1);
}

#[test]
fn verifying_can_be_rolled_out_later_and_fleet_follows_it() {
    let path = ".github/workflows/review.yml";
    let repo = Repo::new(&json!({path: REVIEW_WORKFLOW}));
    let github = GitHub::hosting(&repo);
    let merge = |number: u64| {
        let merged = repo.merge("main", BRANCH);
        github.change_pull(REPOSITORY, number, |pull| (pull.is_closed, pull.merge_commit) = (true, Some(merged)));
    };
    let fleet = |format: &str| run(&mut command(&github, &["fleet", "--format", format]));
    rollout(&github, &["--write"]);
    merge(1);
    assert_eq!(fleet("json").json()["repositories"][0]["ci_reviews"][0]["verified"], false);
    for format in ["text", "markdown", "csv", "html"] {
        assert!(fleet(format).stdout.contains("review.yml:8"), "{format}");
    }

    assert_eq!(rollout_as_given(&github, &["--write", "--verify", "--warn-only"]).code, 0);
    assert_eq!(repo.git(&["diff", "--name-only", "main", BRANCH]), path);
    let proposed = on_branch(&repo, path);
    assert!(proposed.contains(ACTION) && proposed.ends_with("fail-on: never"), "{proposed}");
    rollout_as_given(&github, &["--write", "--on-edit"]);
    assert!(on_branch(&repo, SETTINGS).contains("PostToolUse") && on_branch(&repo, path) == proposed);
    merge(2);

    rollout_as_given(&github, &["--write", "--enforce"]);
    repo.merge("main", "forkfence/enforce");
    assert_eq!(fleet("json").json()["repositories"][0]["ci_reviews"][0]["verified"], true);
    assert!(fleet("csv").stdout.ends_with("\"1 of 1\",\"\"\n"));
    assert_eq!(steps(&github, &["--write", "--verify"]), ["installed"]);
}
