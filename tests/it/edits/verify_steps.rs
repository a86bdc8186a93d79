//! `init --verify`.

use super::*;
use crate::rollout::REVIEW_WORKFLOW;
use crate::support::{assert_snapshot, items};

const REVIEW: &str = ".github/workflows/review.yml";
const LAST_STEP: &str = "      - run: echo Done\n";

/// The check is installed, so nothing but the steps is added.
fn verified(workflow: &str) -> (Folder, String) {
    let folder = Folder::of(&json!({WORKFLOW: installed(""), REVIEW: workflow}));
    let ran = folder.run(&["init", "--verify"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    (folder, ran.stdout)
}

/// As another YAML reader sees them.
fn steps_of(workflow: &str) -> Vec<Value> {
    let root: Value = serde_norway::from_str(workflow.trim_start_matches('\u{feff}')).unwrap();
    items(&root["jobs"]["review"]["steps"]).to_vec()
}

fn verify_step(id: &str, outcome: &str) -> Value {
    json!({
        "name": "Verify the review",
        "if": format!("${{{{ !cancelled() && steps.{id}.outcome {outcome} }}}}"),
        "uses": "OWNER/forkfence@v0",
        "with": {"execution-file": format!("${{{{ steps.{id}.outputs.execution_file }}}}")},
    })
}

fn review_step() -> &'static str {
    &REVIEW_WORKFLOW[REVIEW_WORKFLOW.find("      - uses: anthropics").unwrap()..]
}

#[test]
fn it_adds_one_step_and_says_so() {
    let folder = Folder::of(&json!({REVIEW: REVIEW_WORKFLOW}));
    assert!(
        folder.run(&["init", "--verify"]).stdout.contains("again with `--action")
            && folder.read(REVIEW) == REVIEW_WORKFLOW
    );
    let said = folder.run(&["init", "--verify", "--action", ACTION]).stdout;
    assert_snapshot("commands", "init-verify", &format!("{said}\n{}", folder.read(REVIEW)));
}

#[test]
fn it_only_inserts_lines_however_the_workflow_is_written() {
    let block = |style: &str| REVIEW_WORKFLOW.replace("claude_args: ", &format!("claude_args: {style}\n            "));
    let with_id = |workflow: &str| workflow.replace("- uses: anthropics", "- id: Claude-1\n        uses: anthropics");
    let (opening, inputs) = REVIEW_WORKFLOW.split_once("      - uses: anthropics/claude-code-action@v1\n").unwrap();
    let flow = "      - {id: Claude-1, uses: anthropics/claude-code-action@v1,\n         with: {prompt: Review the pull request for defects}}\n";
    let workflows = [
        (REVIEW_WORKFLOW.trim_end().to_owned(), "review"),
        (format!("{REVIEW_WORKFLOW}{}", LAST_STEP.trim_end()), "review"),
        (format!("\u{feff}{REVIEW_WORKFLOW}{LAST_STEP}").replace('\n', "\r\n"), "review"),
        (with_id(REVIEW_WORKFLOW) + "\n      # The last\n" + LAST_STEP, "Claude-1"),
        (REVIEW_WORKFLOW.replace("\n      ", "\n    ") + "    timeout-minutes: 5\n", "review"),
        (REVIEW_WORKFLOW.replace("checkout@v5", "checkout@v5\n        id: REVIEW"), "review-2"),
        (
            REVIEW_WORKFLOW.replace("          claude_args", "# Old\n\n          claude_args")
                + "  other:\n    uses: a/b/.github/workflows/c.yml@v1\n",
            "review",
        ),
        (block("|") + "\n            # Not a comment\n\n" + LAST_STEP, "review"),
        (block("|+") + "\n\n" + LAST_STEP, "review"),
        (format!("{opening}      -\n{inputs}        uses: 'anthropics/claude-code-action@v1' # Pinned\n"), "review"),
        (format!("{opening}{flow}{LAST_STEP}"), "Claude-1"),
    ];
    for (before, id) in workflows {
        let (folder, said) = verified(&before);
        let after = folder.read(REVIEW);
        let mut expected = steps_of(&before);
        expected[1]["id"] = json!(id);
        expected.insert(2, verify_step(id, "!= 'skipped'"));
        assert_eq!(steps_of(&after), expected, "{said}{after}");
        let mut kept = after.split_inclusive('\n');
        assert!(before.split_inclusive('\n').all(|old| kept.any(|new| new.starts_with(old))), "{after:?}");
        assert!(!before.contains('\r') || after.matches('\n').count() == after.matches("\r\n").count(), "{after:?}");
        assert_eq!(folder.audit()["reviews"][0]["verified"], true, "{after}");
        assert_eq!(folder.run(&["init", "--verify"]).stdout, "nothing to change\n");
    }
}

#[test]
fn the_check_passes_the_edit() {
    let base = json!({WORKFLOW: installed(""), REVIEW: REVIEW_WORKFLOW});
    let repo = Repo::of_case(&json!({"base": base, "head": {REVIEW: verified(REVIEW_WORKFLOW).0.read(REVIEW)}}));
    assert_eq!(repo.check().json()["findings"], json!([]));
}

#[test]
fn what_is_no_review_or_cannot_be_edited_is_left_alone() {
    let opening = &REVIEW_WORKFLOW[..REVIEW_WORKFLOW.len() - review_step().len()];
    let mentions = REVIEW_WORKFLOW
        .replace("on: pull_request", "name: Code review\non: [issue_comment, pull_request_review]")
        .replace("  prompt:", "  # prompt:");
    let shared = format!(
        "{}  again:\n    runs-on: ubuntu-latest\n    steps: *steps\n",
        REVIEW_WORKFLOW.replace("steps:", "steps: &steps")
    );
    let disarmed = verified(REVIEW_WORKFLOW).0.read(REVIEW) + "        continue-on-error: true\n";
    for (workflow, note) in [
        (mentions, ""),
        (format!("{opening}      - uses: anthropics/claude-code-action@v1\n        with:\n          prompt: Write the changelog and commit it.\n").replace("review:", "notes:").replace("on: pull_request", "name: Changelog\non: workflow_dispatch"), "nothing to verify"),
        (format!("{opening}      - {{uses: anthropics/claude-code-action@v1, with: {{prompt: Review the pull request for defects}}}}\n"), "No plain edit"),
        (shared, "No plain edit"),
        (format!("{opening}      - run: git diff | claude -p 'Review the diff for defects'\n"), "`forkfence verify -`"),
        (
            format!("{opening}      - uses: anthropics/claude-code-action@v1\n        with:\n          prompt: ${{{{ github.event.pull_request && 'Review the pull request for defects' || '' }}}}\n"),
            "only answers mentions",
        ),
        (disarmed, "reads its record"),
    ] {
        let (folder, said) = verified(&workflow);
        assert!(folder.read(REVIEW) == workflow && said.contains(note), "{said}{workflow}");
    }
}

#[test]
fn each_review_gets_its_own_and_steps_that_handle_a_failure_still_run() {
    let tolerant = review_step().replace("- uses", "- id: first\n        continue-on-error: true\n        uses");
    let retry = review_step().replace("- uses", "- if: steps.first.outcome == 'failure'\n        uses");
    let opening = REVIEW_WORKFLOW.replace(review_step(), "");
    for (steps, expected) in [
        (review_step().repeat(2), vec![(2, "review-2", "!= 'skipped'"), (4, "review", "!= 'skipped'")]),
        (format!("{tolerant}{LAST_STEP}"), vec![(3, "first", "!= 'skipped'")]),
        (format!("{tolerant}{retry}"), vec![(2, "first", "== 'success'"), (4, "review", "!= 'skipped'")]),
    ] {
        let after = verified(&format!("{opening}{steps}")).0.read(REVIEW);
        let added = steps_of(&after).into_iter().enumerate().filter(|(_, step)| step["name"] == "Verify the review");
        assert_eq!(
            Vec::from_iter(added),
            Vec::from_iter(expected.iter().map(|(at, id, outcome)| (*at, verify_step(id, outcome))))
        );
    }
}

#[test]
fn a_runner_without_containers_gets_the_native_entry() {
    for (runner, entry) in
        [("macos-15", "/native"), ("[self-hosted, ARM64]", "/native"), ("[self-hosted, build-farm]", "")]
    {
        let after = verified(&REVIEW_WORKFLOW.replace("ubuntu-latest", runner)).0.read(REVIEW);
        assert_eq!(steps_of(&after)[2]["uses"], format!("OWNER/forkfence{entry}@v0"));
    }
}

#[test]
fn a_job_that_may_be_other_work_gets_a_step_only_if_the_policy_names_it() {
    let nightly = REVIEW_WORKFLOW
        .replace("on: pull_request", "on: {schedule: [{cron: '0 0 * * *'}]}")
        .replace("contents: read", "contents: write")
        .replace("Bash(gh pr:*)", "Bash,Edit,Write");
    let (folder, said) = verified(&nightly);
    assert!(folder.read(REVIEW) == nightly && said.contains("may be other work"), "{said}");
    write(folder.path(), &json!({POLICY: format!("reviewers: [{REVIEW}]\n")}));
    folder.run(&["init", "--verify"]);
    assert_eq!(steps_of(&folder.read(REVIEW))[2], verify_step("review", "!= 'skipped'"));
}

#[test]
fn a_request_for_a_review_is_verified_and_any_other_mention_is_not() {
    for (phrase, is_added) in [("@claude", false), ("@claude review", true), ("/review", true)] {
        let condition = format!("  review:\n    if: contains(github.event.comment.body, '{phrase}')\n");
        let workflow =
            REVIEW_WORKFLOW.replace("on: pull_request", "on: issue_comment").replace("  review:\n", &condition);
        assert_eq!(verified(&workflow).0.read(REVIEW) != workflow, is_added, "{phrase}");
    }
}
