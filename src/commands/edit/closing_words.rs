//! How `init` ends: what it did, and what to do next.

use super::plan::{Plan, Purpose};
use crate::base::rule::Level;
use crate::report::reviews;

/// A line each. A dry run did nothing, so it says only what would be missing.
pub fn of(plan: &Plan, is_written: bool) -> Vec<String> {
    let mut purposes = Vec::from_iter(plan.edits.purposes.iter().map(|(purpose, _)| *purpose).filter(|_| is_written));
    purposes.dedup();
    let mut lines = Vec::new();
    if !purposes.is_empty() {
        lines.extend([String::new(), "Done:".to_owned()]);
        lines.extend(purposes.iter().map(|purpose| format!("  - {}", done(*purpose))));
        lines.push(format!("{}.", reviews::tally(&plan.left.reviews)));
    }
    let next = next_steps(plan, &purposes);
    if !next.is_empty() {
        lines.extend([String::new(), "Next:".to_owned()]);
        lines.extend((1..).zip(next).map(|(number, step)| format!("  {number}. {step}")));
    }
    lines
}

fn done(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::CloseForks => "Closed forks, so Claude cannot hand a review to one. Named agents work as before.",
        Purpose::GuardForks => "Added the guard, which refuses a fork whose task is a review.",
        Purpose::OnEdit => "Added a hook that tells Claude when its edit breaks a review.",
        Purpose::Policy => "Wrote a starter policy.",
        Purpose::CentralPolicy => "Made the policy extend the central one.",
        Purpose::Check => {
            "Added the check, which fails a pull request that stops a review or takes away its independence."
        }
        Purpose::WarningCheck => "Added the check, which comments on pull requests and fails none.",
        Purpose::Enforce => "Made forkfence fail on errors, where it only warned.",
        Purpose::Verify => "Added a step after each review in CI, which says when the review did not happen.",
        Purpose::CodeOwners => "Gave the policy and the workflows their code owners.",
        Purpose::Repair => "Repaired the errors that have just one right fix.",
    }
}

fn next_steps(plan: &Plan, done: &[Purpose]) -> Vec<String> {
    let did = |any: &[Purpose]| any.iter().any(|purpose| done.contains(purpose));
    let errors = format!("Left: {}. `forkfence audit` shows them.", plan.left.tally());
    let steps = [
        (
            plan.edits.lacks_action,
            "No workflow step was added, because this build does not know where the Action is. \
             Run the same command again with `--action OWNER/REPO@REF`, naming your copy of forkfence.",
        ),
        (plan.left.fails_at(Level::Error), &errors),
        (!done.is_empty(), "Read the changes, commit them, and open a pull request."),
        (
            did(&[Purpose::GuardForks, Purpose::OnEdit]),
            "Have everyone who runs Claude Code here put `forkfence` on their PATH.",
        ),
        (
            did(&[Purpose::Check, Purpose::Enforce]),
            "Once it is merged, make `forkfence` a required check of the default branch.",
        ),
        (
            did(&[Purpose::WarningCheck]),
            "When the team is used to the comments, `forkfence init --enforce` makes the check fail on errors.",
        ),
        (
            did(&[Purpose::Verify]),
            "Expect claude-code-action to skip that pull request, which edits its workflow. After it, the review's job can be required.",
        ),
        (did(&[Purpose::CodeOwners]), "Have the default branch require a review from code owners."),
    ];
    steps.into_iter().filter(|(applies, _)| *applies).map(|(_, step)| step.to_owned()).collect()
}
