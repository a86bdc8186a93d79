//! The review, through a pull request's life.

use serde_json::json;

use crate::support::action::{Scene, step};
use crate::support::files::*;
use crate::support::github::{Fault, REPOSITORY};
use crate::support::text;

fn writes(scene: &Scene) -> Vec<&'static str> {
    scene
        .github
        .requests()
        .into_iter()
        .filter(|operation| operation.contains("create") || operation.contains("update"))
        .collect()
}

#[test]
fn opened_rerun_made_worse_fixed_and_broken_again() {
    let scene = Scene::new(protected(), json!({SETTINGS: trailing_comma()}));
    assert_eq!(scene.run().ran.code, 1);
    let pull = scene.pull();
    let ([review], [comment]) = (&pull.reviews[..], &pull.comments[..]) else { panic!("one review with one comment") };
    assert_eq!(review["event"], "COMMENT");
    assert!(
        text(&review["body"]).contains("| `change-review` | starts fresh | can go to a fork |"),
        "{}",
        review["body"]
    );
    assert_eq!((text(&comment["path"]), &comment["line"], text(&comment["side"])), (SETTINGS, &json!(7), "RIGHT"));
    assert!(text(&comment["body"]).starts_with("**`change-review` can now be handed to a fork subagent**\n"));
    assert!(text(&comment["body"]).contains("```suggestion\n      \"Agent(fork)\"\n```"));
    writes(&scene);

    assert_eq!((scene.run().ran.code, writes(&scene)), (1, vec![]));

    scene.push(json!({".claude/agents/gate.md": reviewer("gate-verify"), "CLAUDE.md": "Review the diff with a fork subagent.\n"}));
    assert_eq!(scene.run().ran.code, 1);
    let pull = scene.pull();
    assert_eq!((pull.reviews.len(), pull.comments.len(), text(&pull.comments[1]["path"])), (1, 2, "CLAUDE.md"));
    assert!(text(&pull.comments[0]["body"]).starts_with("**`change-review` and `gate-verify` can now"));

    scene.push(json!({SETTINGS: CLOSED, "CLAUDE.md": null}));
    assert_eq!(scene.run().ran.code, 0);
    let pull = scene.pull();
    assert!(pull.comments.iter().all(|comment| text(&comment["body"]).starts_with("**Fixed** in ")));
    assert!(pull.comments.iter().all(|comment| comment["is_minimized"] == true));
    assert!(text(&pull.reviews[0]["body"]).starts_with("### forkfence passed"));
    writes(&scene);
    assert_eq!((scene.run().ran.code, writes(&scene)), (0, vec![]));

    scene.push(json!({SETTINGS: trailing_comma()}));
    assert_eq!(scene.run().ran.code, 1);
    assert_eq!((scene.pull().reviews.len(), scene.pull().standing_comments().len()), (1, 1));
}

#[test]
fn the_pull_request_that_installs_it_is_welcomed_and_fails_nothing_old() {
    let base = json!({REVIEWER: reviewer("change-review"), "CLAUDE.md": "Have the `change-review` agent review each change.\n"});
    let scene = Scene::new(
        base,
        json!({".github/workflows/forkfence.yml": crate::support::read("src/commands/edit/workflow.yml")}),
    );
    assert_eq!((scene.run().ran.code, scene.run().ran.code, scene.pull().reviews.len()), (0, 0, 1));
    crate::support::assert_snapshot("commands", "welcome", text(&scene.pull().reviews[0]["body"]));
}

#[test]
fn a_check_that_only_warns_never_says_that_it_failed() {
    let scene = Scene::new(protected(), json!({SETTINGS: trailing_comma()}));
    let step = scene.run_with(&[("INPUT_FAIL-ON", "never")]);
    for said in [&*step.summary, text(&scene.pull().reviews[0]["body"])] {
        assert!(said.starts_with("### forkfence, advisory only: 3 errors") && !said.contains("failed"), "{said}");
    }
}

#[test]
fn a_clean_pull_request_gets_no_comment() {
    let scene = Scene::new(protected(), json!({".claude/agents/builder.md": WORKER}));
    assert_eq!((scene.run().ran.code, writes(&scene)), (0, vec![]));
}

#[test]
fn a_removal_is_commented_on_the_left() {
    for head in [json!(OPEN), json!(null)] {
        let scene = Scene::new(protected(), json!({SETTINGS: head}));
        scene.run();
        let comment = &scene.pull().comments[0];
        assert_eq!((&comment["line"], text(&comment["side"])), (&json!(7), "LEFT"));
    }
}

#[test]
fn a_suggestion_over_several_lines_repairs_the_file() {
    let scene = Scene::new(
        protected(),
        json!({REVIEWER: format!("# Title\n{}", reviewer("change-review").replace("defects", "faults"))}),
    );
    scene.run();
    let comment = &scene.pull().comments[0];
    assert_eq!((&comment["start_line"], &comment["line"]), (&json!(1), &json!(5)));
    assert!(
        text(&comment["body"]).contains("```suggestion\n---\nname: change-review\n")
            && text(&comment["body"]).contains("---\n# Title\n```")
    );
}

#[test]
fn a_cause_outside_the_diff_goes_in_the_body() {
    let scene = Scene::new(
        json!({SETTINGS: OPEN, "CLAUDE.md": "Use a fork subagent to write the changelog.\n"}),
        json!({SETTINGS: CLOSED}),
    );
    assert_eq!(scene.run().rules(), ["fork-unavailable"]);
    assert!(scene.pull().comments.is_empty() && text(&scene.pull().reviews[0]["body"]).contains("`CLAUDE.md:1`"));
}

#[test]
fn a_review_that_github_cannot_place_is_posted_again_without_its_comments() {
    let scene = Scene::new(protected(), json!({SETTINGS: OPEN}));
    let mut refused = false;
    scene.github.fail(move |_, operation, _| {
        (operation == "pulls/create-review" && !std::mem::replace(&mut refused, true)).then_some(Fault::Status(422))
    });
    assert_eq!(scene.run().ran.code, 1);
    assert!(text(&scene.pull().reviews[0]["body"]).contains("can now be handed to a fork"));
}

#[test]
fn what_others_wrote_is_never_touched_or_trusted_however_many_pages_it_fills() {
    let scene = Scene::new(protected(), json!({SETTINGS: OPEN}));
    scene.run();
    let ours = scene.pull();
    scene.github.change_pull(REPOSITORY, 1, |pull| (pull.reviews, pull.comments) = Default::default());
    for index in 0..120 {
        scene.github.review(REPOSITORY, 1, "author", "COMMENTED", text(&ours.reviews[0]["body"]));
        scene.github.change_pull(REPOSITORY, 1, |pull| {
            pull.comments.push(with(ours.comments[0].clone(), json!({"id": 9000 + index, "user": {"login": "author"}})))
        });
    }
    for _ in 0..2 {
        assert_eq!(scene.run().ran.code, 1);
        assert_eq!((scene.pull().reviews.len(), scene.pull().comments.len()), (121, 121));
    }
    scene.push(json!({SETTINGS: CLOSED}));
    scene.run();
    assert_eq!(scene.pull().standing_comments().len(), 120);
}

#[test]
fn a_late_run_does_not_write_over_a_newer_one() {
    let scene = Scene::new(protected(), json!({SETTINGS: OPEN}));
    let late = scene.github.pull_event(REPOSITORY, "pull_request", 1);
    scene.push(json!({SETTINGS: CLOSED}));
    assert_eq!((step(&scene.github, "pull_request", &late, &[]).ran.code, writes(&scene)), (1, vec![]));
}

#[test]
fn past_thirty_comments_the_rest_go_in_the_body() {
    let agents: serde_json::Map<_, _> = (0..300)
        .map(|index| (format!(".claude/agents/{index}.md"), json!(reviewer(&format!("reviewer-{index}")))))
        .collect();
    let scene = Scene::new(json!({SETTINGS: OPEN}), agents.into());
    for _ in 0..2 {
        scene.run();
        assert_eq!((scene.pull().reviews.len(), scene.pull().comments.len()), (1, 30));
    }
}
