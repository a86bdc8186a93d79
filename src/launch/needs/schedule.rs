//! When a review runs, and which pull requests it leaves out.

use super::need::{Need, Requirement};
use super::run::Run;
use crate::ci::{Filter, Scenario};
use crate::launch::invocation::CiStep;

/// A list of branches with none of these and no pattern is not for ordinary pull requests.
const MAIN_BRANCHES: [&str; 5] = ["main", "master", "develop", "dev", "trunk"];
/// Each of these may follow any push to a pull request.
const AUTOMATIC_EVENTS: [&str; 5] = ["push", "workflow_run", "check_suite", "check_run", "workflow_call"];

/// The line that keeps it from ever running, on purpose.
pub(super) fn switched_off_at(run: &Run) -> Option<u32> {
    let by_condition = |ci: &CiStep| {
        let mut own = ci.job.conditions.iter().chain(&ci.step().conditions);
        let never =
            own.find(|condition| condition.expression.constant_truth() == Some(false)).map(|condition| condition.line);
        // The triggers that its `if` asks for were taken away.
        let triggers = &ci.job.workflow.triggers;
        let is_parked =
            run.scenarios.is_empty() && !triggers.is_empty() && triggers.iter().all(|trigger| trigger.is_on_demand());
        never.or(is_parked.then_some(ci.job.workflow.line))
    };
    run.site.invocation.switched_off.or(run.ci.and_then(by_condition))
}

pub(super) fn needs(run: &Run) -> Vec<Need> {
    if let Some(line) = switched_off_at(run) {
        return vec![Requirement::SwitchedOn.unmet(run.at(line, "This line keeps it from ever running."))];
    }
    let Some(ci) = run.ci.filter(|_| !run.scenarios.is_empty()) else { return Vec::new() };
    let on_activity = |requirement: Requirement, activity: &str, lost: &str| match left_out_at(ci, activity) {
        None => requirement.met(run.at(ci.job.workflow.line, "")),
        Some(line) => requirement.absent(run.at(line, lost)),
    };
    let by_filter = |requirement: Requirement, narrows: fn(&Filter) -> bool, lost: &str| {
        let triggers =
            run.scenarios.iter().map(|scenario| scenario.trigger).filter(|trigger| trigger.is_pull_request());
        let filters =
            triggers.map(|trigger| trigger.filters.iter().find(|filter| narrows(filter))).collect::<Option<Vec<_>>>();
        match filters.as_deref() {
            Some([filter, ..]) => requirement.absent(run.at(filter.line, lost)),
            _ => requirement.met(run.at(ci.job.workflow.line, "")),
        }
    };
    // One that runs on either of the others loses only its drafts' first review.
    let when_ready = match left_out_at(ci, "opened").and(left_out_at(ci, "synchronize")) {
        Some(_) => on_activity(
            Requirement::ReadyPulls,
            "ready_for_review",
            "A pull request that is marked as ready no longer gets it.",
        ),
        None => Requirement::ReadyPulls.met(run.at(ci.job.workflow.line, "")),
    };
    vec![
        on_activity(Requirement::NewPulls, "opened", "An ordinary pull request no longer gets it."),
        on_activity(Requirement::LaterPushes, "synchronize", "A later push to a pull request no longer gets it."),
        when_ready,
        by_filter(Requirement::EveryPath, narrows_paths, "A pull request that changes other files no longer gets it."),
        by_filter(Requirement::MainBranch, narrows_branches, "A pull request to the main branch no longer gets it."),
    ]
}

/// The line by which this activity on an ordinary pull request goes unreviewed.
fn left_out_at(ci: &CiStep, activity: &str) -> Option<u32> {
    let (job, workflow) = (&ci.job, &ci.job.workflow);
    let follows = |scenario: &Scenario| match scenario.trigger.is_pull_request() {
        true => scenario.activity == Some(activity),
        false => AUTOMATIC_EVENTS.contains(&scenario.event()),
    };
    let rejecting = |scenario: Scenario| {
        job.conditions_of(ci.step())
            .find(|condition| scenario.ordinary().meets([*condition]) == Some(false))
            .map(|condition| condition.line)
    };
    let lines = job.scenarios().filter(follows).map(rejecting).collect::<Option<Vec<u32>>>()?;
    let types =
        workflow.triggers.iter().filter(|trigger| trigger.is_pull_request()).find_map(|trigger| trigger.types.as_ref());
    Some(lines.first().copied().or(types.map(|types| types.line)).unwrap_or(workflow.line))
}

fn narrows_paths(filter: &Filter) -> bool {
    let has_all = filter.patterns.iter().any(|(pattern, _)| matches!(&**pattern, "**" | "**/*"));
    (filter.key == "paths" && !has_all) || (filter.key == "paths-ignore" && has_all)
}

fn narrows_branches(filter: &Filter) -> bool {
    let has_main = filter
        .patterns
        .iter()
        .any(|(pattern, _)| MAIN_BRANCHES.contains(&&**pattern) || pattern.trim_matches('*').is_empty());
    (filter.key == "branches" && !has_main) || (filter.key == "branches-ignore" && has_main)
}

/// In a few words.
pub fn runs_on(ci: &CiStep) -> &'static str {
    let scenarios = ci.job.reaching(ci.step());
    let has = |events: &[&str]| scenarios.iter().any(|scenario| events.contains(&scenario.event()));
    let pulls = Vec::from_iter(scenarios.iter().filter(|scenario| scenario.trigger.is_pull_request()));
    let is_filtered = pulls.iter().all(|scenario| {
        scenario.trigger.filters.iter().any(|filter| narrows_paths(filter) || narrows_branches(filter))
    });
    match ["opened", "synchronize"].map(|activity| !pulls.is_empty() && left_out_at(ci, activity).is_none()) {
        _ if scenarios.is_empty() => "never",
        [_, true] if is_filtered => "each push to some pull requests",
        [_, true] => "each push to a pull request",
        [true, _] if is_filtered => "once, when some pull requests are opened",
        [true, _] => "once, when a pull request is opened",
        _ if pulls
            .iter()
            .any(|scenario| matches!(scenario.activity, Some("opened" | "synchronize" | "ready_for_review"))) =>
        {
            "some pull requests"
        }
        _ if has(&["push"]) => "each push",
        _ if has(&["workflow_run", "check_suite", "check_run"]) => "after another workflow",
        _ if has(&["merge_group"]) => "in the merge queue",
        _ if has(&["schedule"]) => "on a schedule",
        _ if has(&["workflow_call"]) => "when another workflow calls it",
        _ => "when a person asks",
    }
}
