//! Each request of a run fails in each way. The verdict is right or the exit is 2, and no comment
//! appears twice.

use serde_json::json;

use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::sized;

fn each_request_fails(fault: Fault, lasting: bool) {
    let first_push = json!({SETTINGS: trailing_comma(), "CLAUDE.md": "Review the diff with a fork subagent.\n"});
    let scene = Scene::new(with(protected(), json!({POLICY: "approvers: ['@lead']\n"})), first_push);
    // The first run starts the review. The second edits one comment, fixes one and adds one.
    for (push, standing, all) in [
        (None, 2, 2),
        (
            Some(
                json!({"CLAUDE.md": null, "AGENTS.md": "Audit it in a fork subagent.\n", ".claude/agents/b.md": reviewer("b-review")}),
            ),
            2,
            3,
        ),
    ] {
        push.into_iter().for_each(|files| scene.push(files));
        let before = scene.pull();
        scene.github.requests();
        scene.run();
        // These two wait out every retry.
        let waits = fault == Fault::Timeout || (lasting && fault == Fault::ErrorAfterEffect);
        for target in (sized(3, 0)..scene.github.requests().len()).step_by(sized(if waits { 20 } else { 5 }, 1)) {
            scene.github.change_pull(REPOSITORY, 1, |pull| *pull = before.clone());
            scene.github.fail(move |number, _, _| (number == target || (lasting && number > target)).then_some(fault));
            let step = scene.run_with(&[("FORKFENCE_HTTP_TIMEOUT", if fault == Fault::Timeout { "1" } else { "30" })]);
            assert!(step.ran.code == 1 || (lasting && step.ran.code == 2), "request {target}: {step:?}");

            scene.github.state().faults = None;
            if lasting {
                assert_eq!(scene.run().ran.code, 1);
            }
            let pull = scene.pull();
            assert_eq!(
                (pull.reviews.len(), pull.standing_comments().len(), pull.comments.len()),
                (1, standing, all),
                "request {target}"
            );
            scene.github.requests();
        }
    }
}

#[test]
fn server_errors() {
    each_request_fails(Fault::ServerError, false);
}

#[test]
fn errors_after_the_request_took_effect() {
    each_request_fails(Fault::ErrorAfterEffect, false);
}

#[test]
fn timeouts() {
    each_request_fails(Fault::Timeout, false);
}

#[test]
fn cut_off_replies() {
    each_request_fails(Fault::CutOff, false);
}

#[test]
fn short_rate_limits() {
    each_request_fails(Fault::RateLimit(0), false);
}

#[test]
fn rate_limits_that_last() {
    each_request_fails(Fault::RateLimit(3600), true);
}

#[test]
fn outages_that_last() {
    each_request_fails(Fault::ErrorAfterEffect, true);
}
