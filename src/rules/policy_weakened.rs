//! A change loosens the policy, or the workflow that runs the check.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::policy::workflow::Step;
use crate::policy::{self, loosening};

pub const RULE: Rule = Rule::warning("policy-weakened").needing_approval();

pub fn find(change: &Change) -> Vec<Finding> {
    let mut causes: Vec<(&str, Cause)> = Vec::new();
    match change.facts.head_policy {
        _ if change.is_audit => {}
        Ok(head) if change.facts.policy.own.exists && !head.own.exists => causes.push((
            "The policy is deleted",
            Cause::removed(Place::new(policy::PATH, 1), "The defaults would apply from here on.").with_key("deleted"),
        )),
        Ok(head) => {
            let loosened = loosening::of_change(change.facts.policy, head);
            causes.extend(loosened.into_iter().map(|cause| ("The policy is loosened", cause)));
        }
        Err(_) => {}
    }
    let weakened =
        change.base.forkfence_steps.iter().filter(|step| !step.never_runs).flat_map(|step| weakening(change, step));
    causes.extend(weakened.map(|cause| ("The forkfence workflow is weakened", cause)));
    let level = change.facts.policy.settings.levels(RULE)[1];
    let finding = |(headline, cause): (&str, Cause)| {
        let (subject, detail) = (cause.place.path.clone(), cause.key.clone());
        Finding { level, ..Finding::new(RULE, &subject, Claim::Whole(headline.to_owned()), cause).with_detail(&detail) }
    };
    causes.into_iter().map(finding).collect()
}

/// What the nearest of the head's steps lacks, unless one of them is as strong as `old`.
fn weakening(change: &Change, old: &Step) -> Vec<Cause> {
    let has_approvers = !change.facts.policy.settings.approvers.is_empty();
    let losses = change.head.forkfence_steps.iter().map(|new| new.losses_since(old, has_approvers));
    let gone = || vec![Cause::removed(old.place.clone(), "No workflow runs the check any more.").with_key("deleted")];
    losses.min_by_key(Vec::len).unwrap_or_else(gone)
}
