//! `posture-removed`, `posture-weakened`, `posture-ineffective` and `posture-undeclared`.

use super::change::{Change, ScopePair};
use super::opening;
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::claude::posture::Forks;
use crate::claude::{FORK_VARIABLE, switch};
use crate::map::Project;
use crate::source::path;

pub fn removed(change: &Change) -> Vec<Finding> {
    let finding = |pair: &ScopePair| {
        let (before, after) = (&pair.base?.posture, &pair.head.posture);
        let lost_variable = before.variable.is_some() && after.variable.is_none();
        let lost_any = lost_variable
            || (before.rule.is_some() && after.rule.is_none())
            || (before.guard.is_some() && after.guard.is_none());
        let is_grave = lost_any && (pair.opened() || !after.declared());
        if pair.is_gone || after.unseen || !(is_grave || (lost_variable && after.rule.is_some())) {
            return None;
        }
        let what = if pair.opened() {
            "Forks are no longer held back"
        } else if is_grave {
            "No fork posture is declared any more"
        } else {
            "Only the deny rule is left to hold the posture"
        };
        let claim = Claim::Whole(format!("{what}{}", pair.place_words()));
        Some(
            Finding::new(Rule::PostureRemoved, pair.subject(), claim, opening::cause(change, pair)?)
                .warning_if(!is_grave),
        )
    };
    change.scopes.iter().filter_map(finding).collect()
}

pub fn weakened(change: &Change) -> Vec<Finding> {
    let weakened = change.scopes.iter().filter(|pair| {
        pair.base.is_some_and(|base| base.posture.forks == Forks::Closed) && pair.head.posture.forks == Forks::Guarded
    });
    let finding = |pair: &ScopePair| {
        let claim = Claim::Whole(format!("Forks go from closed to guarded{}", pair.place_words()));
        Some(Finding::new(
            Rule::PostureWeakened,
            pair.subject(),
            claim,
            opening::cause(change, pair)?.with_repair(None),
        ))
    };
    weakened.filter_map(finding).collect()
}

pub fn ineffective(change: &Change) -> Vec<Finding> {
    let state = |project: &Project| -> Vec<Finding> {
        let own_layers = project.scopes.iter().flat_map(|scope| &scope.settings);
        let mut causes: Vec<Cause> = own_layers.flat_map(|layer| layer.lookalikes.clone()).collect();
        causes.extend(
            project
                .configuration
                .misplaced
                .iter()
                .filter(|(dir, _)| project.scope(dir).is_some())
                .map(|(_, cause)| cause.clone()),
        );
        for scope in project.scopes.iter().filter(|scope| scope.posture.is_known_open()) {
            let is_overridden = scope.settings.iter().any(|layer| {
                layer.env.get(FORK_VARIABLE).is_some_and(|variable| switch(&variable.value) == Some(false))
            });
            causes.extend(opening::turned_on(scope).filter(|_| is_overridden));
        }
        causes.sort_by(|a, b| (&a.place, &a.text).cmp(&(&b.place, &b.text)));
        causes.dedup();
        let finding = |cause: Cause| {
            // Line numbers are left out, so that the same mistake is known again after it moves.
            let detail: String = cause.text.chars().filter(|c| !c.is_ascii_digit()).collect();
            Finding::new(
                Rule::PostureIneffective,
                &cause.place.path.clone(),
                Claim::Whole("A declaration does not do what it says".to_owned()),
                cause,
            )
            .with_detail(&detail)
        };
        causes.into_iter().map(finding).collect()
    };
    change.only_new(&state(change.base), &state(change.head))
}

pub fn undeclared(change: &Change) -> Vec<Finding> {
    let scope = &change.head.scopes[0];
    let first_agent = scope.agents.iter().find(|agent| !agent.inherited);
    let Some(agent) = first_agent.filter(|_| change.is_audit && !scope.posture.declared() && !scope.posture.unseen)
    else {
        return Vec::new();
    };
    let cause = opening::failed_attempt(scope).unwrap_or_else(|| {
        let place = scope
            .settings
            .last()
            .map_or_else(|| Place::new(&agent.definition.real_path, 1), |layer| Place::new(&layer.path, 1));
        Cause::new(place, format!("Whether Claude can fork is left to its version. {}", opening::advice(scope)))
    });
    vec![Finding::new(
        Rule::PostureUndeclared,
        path::shown(&scope.dir),
        Claim::Whole("There are agents, and no fork posture is declared".to_owned()),
        cause,
    )]
}
