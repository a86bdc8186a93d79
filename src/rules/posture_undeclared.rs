//! In an audit, there are agents and no fork posture.

use super::Change;
use super::shared::opening;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::source::path;

pub const RULE: Rule = Rule::error("posture-undeclared");

pub fn find(change: &Change) -> Vec<Finding> {
    let scope = &change.head.scopes[0];
    let first_agent = scope.roster.agents.iter().find(|agent| !agent.origin.is_inherited && !agent.origin.is_plugin);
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
    vec![
        Finding::new(
            RULE,
            path::shown(&scope.dir),
            Claim::Whole("There are agents, and no fork posture is declared".to_owned()),
            cause,
        )
        .with_remedy(opening::remedy(change.head, scope)),
    ]
}
