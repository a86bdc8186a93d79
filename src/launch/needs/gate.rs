//! Whether a review can fail its job.

use super::need::{Need, Requirement};
use crate::base::cause::Cause;
use crate::flow::Files;
use crate::launch::ci::action_release::Behaviour;
use crate::launch::gate::{FailsBy, Gate, Strength};
use crate::launch::invocation::Invocation;

pub fn of(invocation: &Invocation, Gate { strength, passes_on_crash, skipped_by }: Gate, files: &Files) -> Vec<Need> {
    let at = |line: u32, text: &str| Cause::new(files.place(line), text);
    let here = |text: &str| at(invocation.line, text);
    if invocation.fails_by == FailsBy::Unseen {
        return vec![Requirement::FailsOnRejection.unknown(here("What acts on its verdict cannot be seen here."))];
    }
    let swallowed =
        invocation.swallowed_by.map(|line| at(line, "This line throws away the failure that used to stop the job."));
    let of_gate = |requirement: Requirement, least: Strength, met: &str, lost: Option<&str>| match strength >= least {
        true => Some(requirement.met(here(met))),
        false => Some(requirement.absent(swallowed.clone().or(lost.map(here))?)),
    };
    let passes_on_error =
        invocation.action.as_ref().is_some_and(|action| action.release.has(Behaviour::PassesOnApiError));
    let on_error = if passes_on_error && strength == Strength::OnCrash {
        let text = "Releases 1.0.146 to 1.0.171 of the action pass after an error from the API, such as a spent key. Pin a newer one.";
        Some(Requirement::FailsOnError.absent(here(text)))
    } else if passes_on_crash {
        let text = "If Claude Code fails here, the hook does not exit 2, and so blocks nothing. Catch the failure, and exit 2.";
        Some(Requirement::FailsOnError.absent(here(text)))
    } else {
        of_gate(Requirement::FailsOnError, Strength::OnCrash, "An error fails the job.", None)
    };
    let without_key = (strength >= Strength::OnRejection).then(|| match skipped_by {
        Some(line) => Requirement::FailsWithoutKey.absent(at(
            line,
            "When Claude Code cannot start, this line passes the job with no review. Have it exit 1.",
        )),
        None => Requirement::FailsWithoutKey.met(here("Nothing passes the job when Claude Code cannot start.")),
    });
    let untested = "Its verdict used to decide the job, and nothing tests it any more.";
    let only_bad = "It fails only on a bad verdict, so an empty answer passes. Test for the good verdict instead.";
    [
        without_key,
        on_error,
        of_gate(Requirement::FailsOnRejection, Strength::OnRejection, "A bad verdict fails the job.", Some(untested)),
        of_gate(Requirement::FailsOnSilence, Strength::OnSilence, "An empty answer fails the job.", Some(only_bad)),
    ]
    .into_iter()
    .flatten()
    .collect()
}
