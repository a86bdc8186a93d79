//! The before-and-after table of a report: postures that change, and the reviewers affected.

use std::collections::HashSet;

use super::change::Change;
use crate::base::finding::Finding;
use crate::base::wording::code;
use crate::claude::agent::Agent;
use crate::claude::posture::Forks;
use crate::claude::scope::Scope;
use crate::map::Project;

#[derive(Clone, Debug)]
pub struct Shift {
    pub what: String,
    pub before: String,
    pub after: String,
}

pub(super) fn find(change: &Change, findings: &[Finding]) -> Vec<Shift> {
    let mut shifts = Vec::new();
    let mut affected: HashSet<&str> = findings.iter().map(|finding| &*finding.detail).collect();
    for pair in change.scopes.iter().filter(|_| !change.is_audit) {
        let (before, after) = (posture(pair.base), posture(Some(pair.head).filter(|_| !pair.is_gone)));
        if before != after || (pair.head.dir.is_empty() && !findings.is_empty()) {
            shifts.push(Shift { what: format!("Forks{}", pair.place_words()), before, after });
        }
        for &(old, new) in &pair.agents {
            let (before, after) = (standing(change.base, pair.base, old), standing(change.head, Some(pair.head), new));
            if let Some(agent) = new.or(old).filter(|agent| before != after && affected.remove(&*agent.definition.path))
            {
                shifts.push(Shift {
                    what: code(&agent.definition.name),
                    before: before.to_owned(),
                    after: after.to_owned(),
                });
            }
        }
    }
    shifts
}

fn posture(scope: Option<&Scope>) -> String {
    match scope.map(|scope| &scope.posture) {
        None => "no scope".to_owned(),
        Some(posture) if posture.unseen && posture.forks == Forks::Open => "out of sight".to_owned(),
        Some(posture) => format!("{}{}", posture.forks.name(), if posture.declared() { "" } else { ", undeclared" }),
    }
}

fn standing(project: &Project, scope: Option<&Scope>, agent: Option<&Agent>) -> &'static str {
    let Some((scope, agent)) = scope.zip(agent) else { return "absent" };
    match scope.posture.forks {
        _ if !agent.callable() => "not callable",
        _ if !project.role(&agent.definition).is_reviewer => "worker",
        Forks::Open => "forkable",
        Forks::Guarded => "guarded",
        Forks::Closed => "starts fresh",
    }
}
