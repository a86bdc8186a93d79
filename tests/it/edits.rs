//! What `init` and `fix` must leave alone.

mod verify_steps;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::editing::ACTION;
use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{forkfence, read, sized};

const WORKFLOW: &str = ".github/workflows/forkfence.yml";
const ASKS_FOR_A_FORK: &str = "Use a fork subagent to write the changelog.\n";

fn installed(inputs: &str) -> String {
    read("src/commands/edit/workflow.yml") + inputs
}

/// With `untracked` on disk alone.
pub fn checked_out(files: &Value, untracked: &Value) -> Repo {
    let repo = Repo::new(files);
    repo.git(&["checkout", "-qf", "main"]);
    write(repo.path(), untracked);
    repo
}

#[test]
fn a_build_that_is_no_release_names_no_action_and_says_what_is_missing() {
    let folder = Folder::of(&json!({REVIEWER: reviewer("change-review")}));
    let ran = folder.run(&["init"]);
    assert!(ran.code == 0 && ran.stdout.contains("again with `--action OWNER/REPO@REF`"), "{ran:?}");
    assert!(!folder.path().join(WORKFLOW).exists() && folder.read(POLICY).contains("require: closed"));
    for wrong in ["forkfence", "a/b", "a@v1", "../a/b@v1", "a/b@v1 # c"] {
        assert_eq!(folder.run(&["init", "--action", wrong]).code, 2, "{wrong}");
    }
    folder.run(&["init", "--action", "acme/forkfence/native@v1"]);
    assert!(folder.read(WORKFLOW).ends_with("- uses: acme/forkfence/native@v1\n"));
}

#[test]
fn the_workflow_may_rerun_others_only_where_approvers_can_apply() {
    for (policy, flags, may_rerun) in [
        ("version: 1\n", &[][..], false),
        ("approvers: [ana]\n", &[], true),
        ("extends: acme/.github\n", &[], true),
        ("version: 1\n", &["--extends", "acme/.github"], true),
    ] {
        let folder = Folder::of(&json!({POLICY: policy}));
        folder.run(&[&["init", "--action", ACTION], flags].concat());
        assert_eq!(folder.read(WORKFLOW).contains("actions: write"), may_rerun, "{policy} {flags:?}");
    }
}

#[test]
fn present_owners_keep_what_they_own() {
    type Matches = fn(&str) -> bool;
    let patterns: [(&str, Matches); 11] = [
        ("*", |_| true),
        ("*.yml", |path| path.ends_with(".yml")),
        ("*.sh", |path| path.ends_with(".sh")),
        ("deploy*", |path| path.contains("/deploy")),
        ("/.github/", |path| path.starts_with(".github/")),
        ("/.github/*", |path| path.starts_with(".github/") && path.matches('/').count() == 1),
        ("workflows/", |path| path.contains("workflows/")),
        ("/.github/workflows/*", |path| path.starts_with(".github/workflows/") && path.matches('/').count() == 2),
        ("/.github/workflows/deploy.yml", |path| path == ".github/workflows/deploy.yml"),
        ("/.github/workflows/**/*.sh", |path| path.starts_with(".github/workflows/") && path.ends_with(".sh")),
        ("/.github/[w]orkflows/", |_| false),
    ];
    let matches =
        |pattern: &str, path: &str| match (patterns.iter().find(|known| known.0 == pattern), pattern.split_once('*')) {
            (Some((_, matches)), _) => matches(path),
            (None, Some((dir, end))) => patterns[7].1(path) && path.starts_with(&dir[1..]) && path.ends_with(end),
            (None, None) => path == &pattern[1..] || (pattern.ends_with('/') && path.starts_with(&pattern[1..])),
        };
    let owners = |file: &str, path: &str| -> Vec<String> {
        let mut rules =
            file.lines().map(|line| Vec::from_iter(line.split(" #").next().unwrap().split(' ').map(str::to_owned)));
        rules.rfind(|rule| rule[0] != "#" && matches(&rule[0], path)).map(|rule| rule[1..].to_vec()).unwrap_or_default()
    };
    let guarded = [WORKFLOW, POLICY, "CODEOWNERS", ".github/workflows/new.yml", ".github/workflows/new.yaml"];
    let others = [
        ".github/workflows/deploy.yml",
        ".github/workflows/deploy-eu.yaml",
        ".github/workflows/lib/a.sh",
        ".github/a.yml",
        "a.sh",
    ];
    (0..sized(40, 400)).into_par_iter().for_each(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rule = |index: usize| {
            let owner =
                [format!(" @acme/t{index}"), format!(" @acme/t{index} # Why"), String::new()][rng.usize(..3)].clone();
            format!("# Rule {index}\n{}{owner}\n", patterns[rng.usize(..patterns.len())].0)
        };
        let before: String = (0..seed as usize % 6).map(rule).collect();
        let (folder, init) =
            (Folder::of(&json!({"CODEOWNERS": before})), ["init", "--action", ACTION, "--code-owners", "@sec"]);
        folder.run(&init);
        let after = folder.read("CODEOWNERS");
        for path in guarded.iter().chain(&others) {
            let mut now = owners(&after, path);
            let is_guarded = now.pop_if(|last| last == "@sec").is_some();
            assert!(now == owners(&before, path) && (is_guarded || !guarded.contains(path)), "{path} in\n{after}");
        }
        assert_eq!(folder.run(&init).stdout, "nothing to change\n", "{after}");
    });
}

#[test]
fn once_the_check_is_installed_a_flag_changes_only_what_it_names() {
    let guarded = Folder::of(&json!({}));
    guarded.run(&["init", "--posture", "guarded", "--redirect"]);
    let flags: [(&[&str], &str); 4] = [
        (&["--on-edit"], SETTINGS),
        (&["--enforce"], WORKFLOW),
        (&["--extends", "acme/.github"], POLICY),
        (&["--code-owners", "@ana"], ".github/CODEOWNERS"),
    ];
    for settings in [guarded.read(SETTINGS), OPEN.to_owned()] {
        for (flags, path) in flags {
            let files = json!({SETTINGS: settings, WORKFLOW: installed("        with:\n          fail-on: never\n")});
            let said = Folder::of(&with(protected(), files)).run(&[&["init"], flags].concat()).stdout;
            assert_eq!(Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("wrote "))), [path]);
        }
    }
    let before = guarded.read(SETTINGS);
    guarded.run(&["init", "--action", ACTION]);
    assert_eq!(guarded.read(SETTINGS), before);
}

#[test]
fn enforcing_changes_the_value_of_fail_on_and_no_other_word() {
    for inputs in [
        "        with: {policy: acme/never-again, fail-on: VALUE} # never mind\n",
        "        with:\n          fail-on: # never before May\n            'VALUE'\n",
        "        name: never\n        with:\r\n          fail-on: \"VALUE\"\r\n",
    ] {
        let folder = Folder::of(&json!({WORKFLOW: installed(&inputs.replace("VALUE", "Never"))}));
        folder.run(&["init", "--enforce"]);
        assert_eq!(folder.read(WORKFLOW), installed(&inputs.replace("VALUE", "error")));
    }
}

#[test]
fn a_file_that_git_ignores_is_neither_edited_nor_shown() {
    let local = ".claude/settings.local.json";
    let private = "{\"env\": {\n\"ANTHROPIC_API_KEY\": \"sk-private\",\n}}\n";
    let ignored = json!({local: private, format!("web/{SETTINGS}"): "{}\n"});
    let repo =
        checked_out(&with(protected(), json!({".gitignore": "*.local.json\n/web/\n!/web/\nweb/.claude/\n"})), &ignored);
    for arguments in [&["fix", "--dry-run"][..], &["fix"], &["init"]] {
        let said = repo.run(arguments).stdout;
        assert!(
            said.contains("because git ignores it") && !said.contains("--force") && !said.contains("sk-private"),
            "{said}"
        );
    }
    for (path, text) in ignored.as_object().unwrap() {
        assert_eq!(std::fs::read_to_string(repo.path().join(path)).unwrap(), *text);
    }
    repo.git(&["add", "--force", local]);
    assert!(repo.run(&["fix"]).stdout.contains(&format!("wrote {local}")));
}

#[test]
fn init_says_so_if_git_ignores_the_settings_that_it_wrote() {
    let repo = checked_out(&json!({".gitignore": ".claude\n"}), &json!({}));
    let said = repo.run(&["init"]).stdout;
    assert!(said.contains("Git ignores `.claude/settings.json`") && !said.contains("--force"), "{said}");
    assert_eq!(repo.run(&["check", "--format", "json"]).json()["findings"], json!([]));
}

#[test]
fn packages_are_told_from_samples_and_copies_and_none_is_closed_without_a_word() {
    let (closed, passed_over) = (
        ["resampler", "libs/counterexamples", "asks"],
        ["vendor/kit", "a/third_party/b", "examples/demo", "sample-app"],
    );
    let agents = closed.iter().chain(&passed_over).map(|dir| (format!("{dir}/{REVIEWER}"), json!(reviewer("critic"))));
    let more = json!({"asks/CLAUDE.md": ASKS_FOR_A_FORK, format!("vendor/broken/{SETTINGS}"): trailing_comma()});
    let files = with(with(protected(), Value::Object(agents.collect())), more);
    for command in ["init", "fix"] {
        let folder = Folder::of(&files);
        let said = folder.run(&[command]).stdout;
        let is_written = |dir: &str| folder.path().join(dir).join(SETTINGS).exists();
        assert_eq!(
            (closed.map(is_written), passed_over.map(is_written)),
            ([true, true, command == "init"], [false; 4]),
            "{said}"
        );
        assert!(
            said.contains("`asks/CLAUDE.md:1` asks for a fork") && passed_over.iter().all(|dir| said.contains(dir)),
            "{said}"
        );
        assert_eq!(folder.read(&format!("vendor/broken/{SETTINGS}")), trailing_comma());
    }
}

#[test]
fn files_stay_with_their_owner_under_root() {
    let folder = Folder::of(&json!({REVIEWER: reviewer("change-review"), SETTINGS: "{}\n"}));
    let owner = |path: &str| folder.path().join(path).metadata().map(|file| (file.uid(), file.gid())).unwrap();
    // Only root can give files away. For anyone else, all must stay theirs.
    if owner(".").0 == 0 {
        std::os::unix::fs::chown(folder.path().join(SETTINGS), Some(1001), Some(1002)).unwrap();
        std::os::unix::fs::chown(folder.path(), Some(1003), Some(1004)).unwrap();
    }
    let expected = [SETTINGS, ".", ".", "."].map(owner);
    folder.run(&["init", "--action", ACTION]);
    assert!(folder.read(SETTINGS).contains("Agent(fork)"));
    assert_eq!([SETTINGS, ".github", ".github/workflows", WORKFLOW].map(owner), expected);
}

#[test]
fn ctrl_c_leaves_no_temporary_file_and_no_half_of_the_edits() {
    // The names fill a pipe, so `fix` cannot have finished when the signal comes.
    let paths = Vec::from_iter((0..150).map(|index| format!("{0}/{0}/{0}/{index}/{SETTINGS}", "p".repeat(250))));
    let folder =
        Folder::of(&with(protected(), paths.iter().map(|path| (path.clone(), json!(trailing_comma()))).collect()));
    let mut fix = forkfence(folder.path(), &["fix"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(fix.stdout.take().unwrap()).lines().map(Result::unwrap);
    said.find(|line| line.starts_with("wrote")).unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_child(&fix), rustix::process::Signal::INT).unwrap();
    said.for_each(drop);
    fix.wait().unwrap();
    for path in paths {
        let beside = folder.path().join(&path).parent().unwrap().read_dir().unwrap().count();
        assert_eq!((folder.read(&path), beside), (CLOSED.to_owned(), 1));
    }
}

#[test]
fn every_comment_that_goes_is_announced() {
    let comments = ["// 2026-05-01 #1234", "// ----", "/* deny */", "// 承認済み"];
    let settings = format!(
        "{{\n  {}\n  {}\n  \"permissions\": {{\"deny\": {} [\"Agent(fork)\"]}} {}\n}}\n",
        comments[0], comments[1], comments[2], comments[3]
    );
    let said = Folder::of(&with(protected(), json!({SETTINGS: settings}))).run(&["fix"]).stdout;
    let expected =
        comments.iter().zip([2, 3, 4, 4]).map(|(comment, line)| format!("  deleted `{comment}` from line {line}"));
    assert_eq!(Vec::from_iter(said.lines().filter(|line| line.contains("deleted"))), Vec::from_iter(expected));
}

#[test]
fn fix_does_not_isolate_a_skill_that_never_was() {
    let (path, skill) = (
        ".claude/commands/review.md",
        "---\ndescription: Reviews a change and reports defects.\n---\nReview the staged diff. List what is wrong, by severity. Do not edit files.\n",
    );
    let folder =
        Folder::of(&with(protected(), json!({path: skill, "CLAUDE.md": "Run `/review` before each commit.\n"})));
    assert_eq!(folder.audit()["findings"][0]["rule"], "review-inherits");
    assert!(folder.run(&["fix"]).stdout.contains("nothing to change"));
}

#[test]
fn init_writes_no_workflow_through_a_link() {
    let folder = Folder::of(&json!({".github": {"symlink": "shared"}, "shared/a.md": "a"}));
    folder.run(&["init", "--action", ACTION]).assert_could_not("`.github` is a symlink");
    assert!(!folder.path().join(SETTINGS).exists() && folder.path().join("shared").read_dir().unwrap().count() == 1);
}

#[test]
fn no_name_steers_a_runner_or_reorders_a_line_in_any_output() {
    let dir = "a##[group]\u{202e}b";
    let untracked = json!({
        format!("{dir}/{REVIEWER}"): reviewer("critic"),
        format!("{dir}/ci.sh"): "claude -p 'Review the diff for defects' --setting-sources user\n",
        format!("x{dir}/{SETTINGS}"): trailing_comma(),
    });
    let repo = checked_out(&protected(), &untracked);
    let formats = ["text", "markdown", "json", "github", "sarif"];
    let mut commands =
        Vec::from_iter(formats.iter().flat_map(|format| ["check", "audit"].map(|name| vec![name, "--format", format])));
    commands.extend([vec!["audit", "--verbose"], vec!["explain", "critic"], vec!["fix", "--dry-run"], vec!["init"]]);
    for command in commands {
        let said = repo.run(&command).stdout;
        assert!(said.contains("group") && !said.contains("##[") && !said.contains('\u{202e}'), "{command:?}: {said}");
    }
}
