//! `reviewer-forkable`: a reviewer is forkable, and was not.

use foldhash::HashMap;

use super::change::{Change, ScopePair, pair_definitions};
use super::opening;
use crate::base::catalog::Rule;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::claude::agent::Agent;
use crate::language::roles::{Confidence, Role};
use crate::map::Project;

pub fn find(change: &Change) -> Vec<Finding> {
    let already_forkable = std::cell::LazyCell::new(|| already_forkable(change));
    let mut findings = Vec::new();
    for pair in change.scopes.iter().filter(|pair| pair.head.posture.is_known_open() && !pair.is_gone) {
        let opened_by = pair.opened().then(|| opening::cause(change, pair)).flatten();
        let attempt = opening::failed_attempt(pair.head).filter(|_| pair.base.is_none());
        let was_open = pair.base.is_some() && !pair.opened();
        for &(old, new) in &pair.agents {
            let Some(new) = new.filter(|new| new.callable()) else { continue };
            let role = change.head.role(&new.definition);
            let (definition, confidence) = if pair.opened() {
                let Some(reviewer) =
                    change.reviewer_on_either_side(old.map(|old| &*old.definition), Some(&new.definition))
                else {
                    continue;
                };
                reviewer
            } else {
                let here = old.filter(|old| was_open && old.callable()).map(|old| change.base.role(&old.definition));
                let earlier = here.or_else(|| already_forkable.get(&*new.definition.path).copied());
                if !role.is_reviewer || earlier.is_some_and(|earlier| !role.differs_from(earlier)) {
                    continue;
                }
                (&*new.definition, role.confidence)
            };
            let cause = opened_by.clone().or(attempt.clone()).unwrap_or_else(|| arrival(change, pair, old, new));
            let claim = Claim::OfSubject(if change.is_audit {
                "can be handed to a fork"
            } else {
                "can now be handed to a fork"
            });
            let finding =
                Finding::new(Rule::ReviewerForkable, &definition.name, claim, cause).with_detail(&new.definition.path);
            findings.push(finding.guess_if(
                confidence == Confidence::Low || pair.is_new_and_nested || (new.inherited && !pair.opened()),
            ));
        }
    }
    findings
}

/// The role that each of the head's agents had where it was callable with forks open, even if it
/// has since moved to another scope.
fn already_forkable<'a>(change: &Change<'a>) -> HashMap<&'a str, &'a Role> {
    let own = |project: &'a Project, only_open: bool| {
        let scopes = project.scopes.iter().filter(move |scope| !only_open || scope.posture.is_known_open());
        scopes.flat_map(|scope| &scope.agents).filter(|agent| !agent.inherited && agent.callable())
    };
    let base = change.facts.base;
    let pairs = pair_definitions(change, own(base, true), own(change.facts.head, false), |agent| &agent.definition);
    pairs.into_iter().filter_map(|(old, new)| Some((&*new?.definition.path, base.role(&old?.definition)))).collect()
}

/// The reviewer's own line, for when forks were open before it came.
fn arrival(change: &Change, pair: &ScopePair, old: Option<&Agent>, new: &Agent) -> Cause {
    let definition = &new.definition;
    let renamed = old.is_none_or(|old| old.definition.name != definition.name);
    let is_template = pair.is_new_and_nested && new.inherited && !change.is_audit;
    let own_settings = pair.head.settings.last().filter(|layer| is_template && layer.path.starts_with(&pair.head.dir));
    let place = own_settings.map_or_else(
        || definition.place_of(if renamed { "name" } else { "description" }),
        |layer| crate::base::cause::Place::new(&layer.path, 1),
    );
    let state = match pair.head.dir.is_empty() {
        true => "Forks are open in this repository.".to_owned(),
        false => format!("Forks are open{}, where the root's `settings.json` is not loaded.", pair.place_words()),
    };
    Cause::new(place, format!("{state} {}", opening::advice(pair.head)))
}
