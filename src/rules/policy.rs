//! `policy-unmet`, `policy-weakened` and `policy-invalid`.

use super::change::Change;
use super::opening;
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::wording::code;
use crate::map::Project;
use crate::policy::workflow::Step;
use crate::policy::{self, Item, Require, Waiver, loosening};

/// The requirement, if the root falls short of it, and whether that is none of the change's doing.
fn shortfall<'a>(change: &'a Change) -> Option<(&'a Item<Require>, bool)> {
    let require = change.policy.settings.require.as_ref()?;
    let has_claude = |project: &Project| project.snapshot.entry(".claude").is_some();
    let falls_short = |project: &Project| project.scope("").is_some_and(|root| !require.value.is_met_by(&root.posture));
    let was_so = has_claude(change.base) && falls_short(change.base) || !has_claude(change.base) && !change.is_audit;
    ((has_claude(change.base) || has_claude(change.head)) && falls_short(change.head))
        .then_some((require, was_so && !change.touches_settings_or_agents))
}

pub fn unmet(change: &Change) -> Vec<Finding> {
    let Some((require, false)) = shortfall(change) else { return Vec::new() };
    let root = &change.scopes[0];
    let met_before = root.base.is_some_and(|base| require.value.is_met_by(&base.posture));
    let cause = opening::cause(change, root)
        .filter(|_| met_before)
        .or_else(|| opening::failed_attempt(root.head))
        .unwrap_or_else(|| {
            let (place, reason) = root.head.posture.reason();
            let fallback = root.head.settings.last().map(|layer| &layer.path).or(root
                .head
                .agents
                .first()
                .map(|agent| &agent.definition.real_path));
            let place = place
                .cloned()
                .unwrap_or_else(|| Place::new(fallback.map_or(crate::claude::SETTINGS_PATH, String::as_str), 1));
            Cause::new(
                place,
                format!("Forks are {}: {reason}. {}", root.head.posture.forks.name(), opening::advice(root.head)),
            )
        });
    let claim =
        Claim::Whole(format!("The policy at {} requires a `{}` posture", require.place.quoted(), require.value.name()));
    vec![Finding::new(Rule::PolicyUnmet, ".", claim, cause)]
}

pub fn already_unmet(change: &Change) -> Option<String> {
    let (require, _) = shortfall(change).filter(|(_, is_old)| *is_old)?;
    Some(format!(
        "The repository already falls short of `require: {}`. The next change to its settings or agents must meet it.",
        require.value.name()
    ))
}

pub fn weakened(change: &Change) -> Vec<Finding> {
    let mut causes: Vec<(&str, Cause)> = Vec::new();
    match change.head_policy {
        _ if change.is_audit => {}
        Ok(head) if change.policy.own.exists && !head.own.exists => causes.push((
            "The policy is deleted",
            Cause::removed(Place::new(policy::PATH, 1), "The defaults would apply from here on."),
        )),
        Ok(head) => {
            let loosened = loosening::of_change(change.policy, head);
            causes.extend(loosened.into_iter().map(|cause| ("The policy is loosened", cause)));
        }
        Err(_) => {}
    }
    let defused = change.base.forkfence_steps.iter().filter_map(|step| defusal(step, &change.head.forkfence_steps));
    causes.extend(defused.map(|cause| ("The forkfence workflow is weakened", cause)));
    let level = change.policy.settings.levels(Rule::PolicyWeakened)[1];
    let finding = |(headline, cause): (&str, Cause)| {
        let (subject, detail) = (cause.place.path.clone(), cause.text.clone());
        Finding {
            level,
            ..Finding::new(Rule::PolicyWeakened, &subject, Claim::Whole(headline.to_owned()), cause)
                .with_detail(&detail)
        }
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

pub fn invalid(change: &Change) -> Vec<Finding> {
    let finding = |cause: &Cause| {
        Finding::new(
            Rule::PolicyInvalid,
            policy::PATH,
            Claim::Whole("The policy cannot be read".to_owned()),
            cause.clone(),
        )
    };
    let head = match change.head_policy {
        Ok(head) => head,
        Err(cause) => return vec![finding(cause)],
    };
    let is_new = |new: &&Item<Waiver>| {
        !change
            .policy
            .own
            .short_years()
            .any(|old| (old.value.rule, old.value.until) == (new.value.rule, new.value.until))
    };
    let short_year = |waiver: &Item<Waiver>| {
        let text = "The year of `until` needs four digits, as in `2027-03-01`.";
        finding(&Cause::new(Place::new(&waiver.place.path, waiver.value.until_line), text))
    };
    head.own.short_years().filter(is_new).map(short_year).collect()
}

/// Lines of the proposed policy that would do nothing.
pub fn idle_lines(change: &Change) -> Vec<String> {
    let Ok(head) = change.head_policy else { return Vec::new() };
    let mut notes: Vec<String> =
        head.notes.iter().filter(|note| !change.policy.notes.contains(note)).cloned().collect();
    let configuration = &change.head.configuration;
    let agents = configuration.all_agents().map(|(_, agent)| &*agent.definition.name);
    let names: Vec<&str> = agents.chain(configuration.all_skills().map(|(_, skill)| &*skill.definition.name)).collect();
    if change.is_watched {
        notes.extend(head.idle_reviewers(&names).map(|item| {
            format!("{} under `reviewers` at {} matches no agent or skill.", code(&item.value), item.place.quoted())
        }));
    }
    notes
}
