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
            Cause::removed(Place::new(policy::PATH, 1), "The defaults would apply from here on."),
        )),
        Ok(head) => {
            let loosened = loosening::of_change(change.facts.policy, head);
            causes.extend(loosened.into_iter().map(|cause| ("The policy is loosened", cause)));
        }
        Err(_) => {}
    }
    let defused = change.base.forkfence_steps.iter().filter_map(|step| defusal(step, &change.head.forkfence_steps));
    causes.extend(defused.map(|cause| ("The forkfence workflow is weakened", cause)));
    let level = change.facts.policy.settings.levels(RULE)[1];
    let finding = |(headline, cause): (&str, Cause)| {
        let (subject, detail) = (cause.place.path.clone(), cause.text.clone());
        Finding { level, ..Finding::new(RULE, &subject, Claim::Whole(headline.to_owned()), cause).with_detail(&detail) }
    };
    causes.into_iter().map(finding).collect()
}

/// What the nearest of the head's steps lacks, unless one of them is as strong as `old`.
fn defusal(old: &Step, news: &[Step]) -> Option<Cause> {
    let losses = |new: &Step| -> Vec<Cause> {
        let gaps = new
            .gaps
            .iter()
            .filter(|gap| !old.gaps.iter().any(|known| known.key == gap.key))
            .map(|gap| Cause::new(gap.place.clone(), &*gap.text));
        let lost = old
            .strengths
            .iter()
            .filter(|strength| !new.keeps(strength))
            .map(|strength| Cause::removed(strength.place.clone(), &*strength.text));
        gaps.chain(lost).collect()
    };
    match news.iter().map(losses).min_by_key(Vec::len) {
        Some(losses) => losses.into_iter().next(),
        None => Some(Cause::removed(old.place.clone(), "No workflow runs the check any more.")),
    }
}
