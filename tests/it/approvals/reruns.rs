//! Which runs of the workflow are started again, so that the required check turns green.

use serde_json::json;

use super::failing;
use crate::support::action::{Scene, Step, step};
use crate::support::files::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::text;

fn next_run(scene: &Scene) -> Option<Step> {
    scene.next_run(&|event, payload, variables| step(&scene.github, event, payload, variables))
}

fn queue(scene: &Scene, event: &str) {
    scene.github.queue_run(event, scene.github.pull_event(REPOSITORY, event, 1));
}

fn ends_green(scene: &Scene) -> bool {
    assert!(std::iter::from_fn(|| next_run(scene)).take(20).count() < 20, "the runs never end");
    scene.github.is_green(&scene.repo.tip("topic"))
}

/// Run 0 has failed, and run 1, for the approval, waits.
fn just_approved() -> Scene {
    let scene = failing("'@lead'");
    scene.github.state().may_rerun = true;
    queue(&scene, "pull_request");
    next_run(&scene);
    scene.github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    queue(&scene, "pull_request_review");
    scene
}

#[test]
fn a_run_for_an_old_head_evicts_nothing() {
    let scene = just_approved();
    scene.next_run(&|event, payload, variables| {
        scene.push(json!({SETTINGS: CLOSED}));
        queue(&scene, "pull_request");
        step(&scene.github, event, payload, variables)
    });
    assert!(ends_green(&scene));
    assert!(scene.github.runs().iter().all(|run| run.attempt == 1));
}

#[test]
fn a_run_for_an_old_head_restarts_the_run_that_it_evicted() {
    let scene = just_approved();
    scene.push(json!({SETTINGS: CLOSED}));
    queue(&scene, "pull_request");
    scene.github.rerun(0);
    assert!(ends_green(&scene));
}

#[test]
fn an_evicted_rerun_is_restarted() {
    let scene = just_approved();
    next_run(&scene);
    queue(&scene, "pull_request_review");
    assert_eq!(scene.github.runs()[0].state, "cancelled");
    assert!(ends_green(&scene));
}

#[test]
fn a_rerun_that_meets_an_outage_leaves_a_note_and_the_next_event_restarts_it() {
    let scene = just_approved();
    next_run(&scene);
    scene.github.fail(|_, _, _| Some(Fault::ServerError));
    assert!(!ends_green(&scene));
    let note = |scene: &Scene| text(&scene.pull().reviews[0]["body"]).contains("/actions/runs/0");
    assert!(note(&scene));
    scene.github.state().faults = None;
    queue(&scene, "pull_request_review");
    assert!(ends_green(&scene) && !note(&scene));
}

#[test]
fn a_request_to_rerun_that_meets_an_outage_takes_effect_once() {
    for fault in [Fault::ServerError, Fault::ErrorAfterEffect] {
        let (scene, mut fault) = (just_approved(), Some(fault));
        scene.github.fail(move |_, operation, _| fault.take_if(|_| operation == "actions/re-run-workflow"));
        assert!(ends_green(&scene) && scene.github.runs()[0].attempt == 2);
    }
}

#[test]
fn runs_that_fail_in_another_job_do_not_restart_each_other() {
    let scene = just_approved();
    let mut count = 0;
    while let Some((id, run)) = scene.github.start_run().filter(|_| count < 9) {
        step(&scene.github, &run.event, &run.payload, &[("GITHUB_RUN_ID", &id.to_string())]);
        scene.github.finish_run(id, false);
        count += 1;
    }
    assert_eq!(count, 2);
}

#[test]
fn a_run_that_is_held_for_a_maintainer_is_not_released() {
    let scene = just_approved();
    scene.github.with(REPOSITORY, |hosted| hosted.runs[0].state = "action_required");
    assert!(!ends_green(&scene));
    assert_eq!(scene.github.runs()[0].state, "action_required");
}
