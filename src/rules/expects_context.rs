//! `reviewer-expects-context` and `skill-expects-context`: a fresh child leans on the conversation.

use foldhash::HashSet;

use super::change::Change;
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::parallel;
use crate::base::wording::code;
use crate::claude::document::Definition;
use crate::map::Project;

pub fn reviewers(change: &Change) -> Vec<Finding> {
    find(change, Rule::ReviewerExpectsContext, |project| {
        let own =
            project.scopes.iter().flat_map(|scope| &scope.agents).filter(|agent| !agent.inherited && agent.loaded());
        own.map(|agent| &*agent.definition).filter(|definition| project.role(definition).is_reviewer).collect()
    })
}

pub fn skills(change: &Change) -> Vec<Finding> {
    find(change, Rule::SkillExpectsContext, |project| {
        let own =
            project.scopes.iter().flat_map(|scope| &scope.skills).filter(|skill| !skill.inherited && skill.is_fresh());
        own.map(|skill| &*skill.definition).collect()
    })
}

fn find(change: &Change, rule: Rule, subjects: fn(&Project) -> Vec<&Definition>) -> Vec<Finding> {
    let (olds, news) = (subjects(change.base), subjects(change.head));
    let findings = |project: &Project, own: &[&Definition], others: &[&Definition]| -> Vec<Finding> {
        let unchanged: HashSet<_> = others.iter().map(|other| (&other.path, other.document.id)).collect();
        let changed: Vec<_> = own.iter().filter(|own| !unchanged.contains(&(&own.path, own.document.id))).collect();
        parallel::map(&changed, |definition| finding(rule, project, definition)).into_iter().flatten().collect()
    };
    change.only_new(&findings(change.base, &olds, &news), &findings(change.head, &news, &olds))
}

fn finding(rule: Rule, project: &Project, definition: &Definition) -> Option<Finding> {
    let reliance = project.reliance(definition, rule == Rule::SkillExpectsContext)?;
    let (claim, advice) = match reliance.asks_user {
        true => (
            "cannot ask the user anything",
            "needs an answer, and a skill with `context: fork` runs with nobody to ask. Take the answer as an argument.",
        ),
        false => (
            "will not see the conversation",
            "leans on the parent's conversation, and it starts fresh. Have the caller pass what it needs.",
        ),
    };
    let cause =
        Cause::new(Place::new(&definition.real_path, reliance.line), format!("{} {advice}", code(&reliance.phrase)));
    Some(Finding::new(rule, &definition.name, Claim::OfSubject(claim), cause))
}
