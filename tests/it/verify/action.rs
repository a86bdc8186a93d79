//! The Action with `execution-file`.

use serde_json::{Value, json};

use super::INLINE;
use crate::support::action::{Scene, Step, step};
use crate::support::files::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::record::*;

const WORKFLOW: &str = ".github/workflows/review.yml";
const BEFORE: &str = "2026-12-01T11:59:59Z";
const AFTER: &str = "2026-12-01T12:00:00Z";

/// The check would fail it.
fn scene() -> Scene {
    Scene::new(protected(), json!({SETTINGS: OPEN}))
}

fn verified(scene: &Scene, record: &Record, more: &[(&str, &str)]) -> Step {
    let temp = Folder::of(&json!({"output.json": record.clone().ended().as_list()}));
    let file = temp.path().join("output.json");
    let step = scene.run_with(&[&[("INPUT_EXECUTION-FILE", file.to_str().unwrap())], more].concat());
    assert!(!format!("{step:?}").contains(SECRET), "{step:?}");
    step
}

fn outcome(step: &Step) -> &str {
    step.outputs.lines().find_map(|line| line.strip_prefix("outcome=")).unwrap_or_else(|| panic!("{step:?}"))
}

fn post(by: &str, made: &str, edited: &str) -> Value {
    json!({"id": 1, "user": {"login": by}, "body": SECRET, "created_at": made, "updated_at": edited})
}

#[test]
fn it_judges_the_run_and_not_the_pull_request() {
    let scene = scene();
    let green = verified(&scene, &Record::having_read().posted(), &[]);
    assert_eq!((green.ran.code, &*green.outputs), (0, "verdict=pass\nerrors=0\nwarnings=0\noutcome=reviewed\n"));
    assert!(!green.ran.stdout.contains("::"), "{green:?}");

    let red = verified(&scene, &Record::having_read().was_refused(POST), &[]);
    assert_eq!((red.ran.code, &*red.outputs), (1, "verdict=fail\nerrors=1\nwarnings=0\noutcome=refused\n"));
    let annotations = Vec::from_iter(red.ran.stdout.lines().filter(|line| line.starts_with("::")));
    let rule = "`Bash(gh pr comment:*)`";
    assert!(matches!(annotations[..], [only] if only.starts_with("::error ") && only.contains(rule)), "{red:?}");
    assert!(red.summary.contains(rule) && scene.pull().reviews.is_empty(), "{red:?}");
}

#[test]
fn fail_on_means_what_it_always_does() {
    let scene = scene();
    let exit = |record: &Record, fail_on| verified(&scene, record, &[("INPUT_FAIL-ON", fail_on)]).ran.code;
    let (silent, refused) = (Record::having_read(), Record::having_read().was_refused(POST));
    assert_eq!([exit(&silent, ""), exit(&silent, "warning"), exit(&refused, "never")], [0, 1, 0]);
    let other = scene.run_with(&[("INPUT_EXECUTION-FILE", "event.json"), ("INPUT_FAIL-ON", "never")]);
    other.ran.assert_could_not("not the record of a run");
    assert!(other.outputs.starts_with("verdict=error\n"));
}

#[test]
fn an_empty_value_is_a_review_that_did_not_start_and_the_default_is_the_check() {
    let scene = Scene::new(protected(), json!({"a": "a"}));
    let action: Value = serde_norway::from_str(&crate::support::read("action.yml")).unwrap();
    let unset = scene
        .run_with(&[("INPUT_EXECUTION-FILE", crate::support::text(&action["inputs"]["execution-file"]["default"]))]);
    assert_eq!((unset.ran.code, &*unset.outputs), (0, "verdict=pass\nerrors=0\nwarnings=0\n"));
    let empty = scene.run_with(&[("INPUT_EXECUTION-FILE", "")]);
    assert_eq!((empty.ran.code, outcome(&empty)), (1, "not-started"));
}

#[test]
fn the_file_is_found_where_a_container_has_the_runners_folder() {
    let temp = Folder::of(&json!({"output.json": Record::having_read().posted().ended().as_list()}));
    let mounted = ("RUNNER_TEMP", temp.path().to_str().unwrap());
    let step = scene().run_with(&[("INPUT_EXECUTION-FILE", "/nonexistent/work/_temp/output.json"), mounted]);
    assert_eq!(outcome(&step), "reviewed");
}

#[test]
fn the_pull_request_settles_what_the_record_cannot() {
    let read = Record::having_read;
    let (held, hidden) = (read().used(INLINE, json!({}), "{}"), read().ran("gh pr review 5 -c -b x 2>&- | cat", ""));
    let mut our_own = post("github-actions[bot]", AFTER, AFTER);
    our_own["body"] = json!("### forkfence passed\n\n<!-- forkfence:1 review -->");
    let review = json!({"id": 1, "user": {"login": "claude[bot]"}, "state": "COMMENTED", "submitted_at": AFTER});
    for (index, (record, list, posted, expected)) in [
        (&read(), "issue", post("claude[bot]", AFTER, AFTER), "reviewed"),
        (&read(), "issue", post("claude[bot]", BEFORE, AFTER), "undelivered"),
        (&read(), "issue", post("coverage[bot]", AFTER, AFTER), "undelivered"),
        (&read(), "issue", our_own, "undelivered"),
        (&held, "inline", post("claude[bot]", AFTER, AFTER), "reviewed"),
        (&held, "inline", post("claude[bot]", BEFORE, BEFORE), "undelivered"),
        (&hidden, "review", review, "reviewed"),
        (&hidden, "issue", post("author", AFTER, AFTER), "refused"),
        (&hidden, "issue", post("a-teams-own-app[bot]", AFTER, AFTER), "reviewed"),
        (&read().was_refused(POST), "issue", post("github-actions[bot]", AFTER, AFTER), "refused"),
    ]
    .into_iter()
    .enumerate()
    {
        let scene = scene();
        scene.github.change_pull(REPOSITORY, 1, |pull| match list {
            "issue" => pull.conversation.push(posted),
            "inline" => pull.comments.push(posted),
            _ => pull.reviews.push(posted),
        });
        assert_eq!(outcome(&verified(&scene, record, &[])), expected, "case {index}");
    }
}

#[test]
fn a_comment_on_a_pull_request_is_looked_up_and_any_other_event_is_not() {
    let (scene, temp) = (scene(), Folder::of(&json!({"output.json": Record::having_read().ended().as_list()})));
    scene.github.change_pull(REPOSITORY, 1, |pull| pull.conversation.push(post("claude[bot]", AFTER, AFTER)));
    let file = temp.path().join("output.json");
    let on = |event, payload| step(&scene.github, event, &payload, &[("INPUT_EXECUTION-FILE", file.to_str().unwrap())]);
    assert_eq!(outcome(&on("issue_comment", json!({"issue": {"number": 1, "pull_request": {}}}))), "reviewed");
    assert_eq!(outcome(&on("issue_comment", json!({"issue": {"number": 1}}))), "undelivered");
    assert_eq!(outcome(&on("schedule", json!({}))), "undelivered");
}

#[test]
fn a_failed_look_up_leaves_the_records_answer_and_says_so() {
    let scene = scene();
    scene.github.fail(|_, _, _| Some(Fault::Status(403)));
    let step = verified(&scene, &Record::having_read().used(INLINE, json!({}), "{}"), &[]);
    assert!(
        step.ran.code == 0 && outcome(&step) == "reviewed" && step.summary.contains("could not be looked up"),
        "{step:?}"
    );
}

#[test]
fn a_pull_request_that_edits_the_reviews_workflow_gets_a_warning_that_says_why() {
    let workflow = |inputs: &str| {
        let step = format!("{{uses: anthropics/claude-code-action@v1, with: {{{inputs}}}}}");
        json!({WORKFLOW: format!("on: pull_request\njobs:\n  review:\n    runs-on: x\n    steps: [{step}]\n")})
    };
    let skipped = |scene: &Scene| {
        let reference = format!("{REPOSITORY}/{WORKFLOW}@refs/pull/1/merge");
        let step = scene.run_with(&[
            ("INPUT_EXECUTION-FILE", ""),
            ("GITHUB_WORKFLOW_REF", &reference),
            ("GITHUB_JOB", "review"),
        ]);
        assert_eq!(outcome(&step), "not-started");
        (step.ran.code, step.ran.stdout.starts_with("::warning ") && step.summary.contains("No re-run"))
    };
    let base = || workflow("prompt: Review");
    assert_eq!(skipped(&Scene::new(base(), workflow("prompt: Review it"))), (0, true));
    assert_eq!(skipped(&Scene::new(base(), workflow("github_token: x"))), (1, false), "the action would have run");
    let stacked = Scene::new(base(), json!({"a": "a"}));
    assert_eq!(skipped(&stacked), (1, false));
    stacked.repo.commit("below", &workflow("prompt: Review it"));
    stacked.github.retarget(REPOSITORY, 1, "below");
    assert_eq!(skipped(&stacked), (0, true));
}
