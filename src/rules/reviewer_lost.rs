//! `reviewer-unavailable`, `reviewer-removed` and `reviewer-reclassified`: a reviewer is gone.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::change::{Change, ScopePair, pair_definitions};
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::wording::code;
use crate::claude::agent::Agent;
use crate::claude::document::{Definition, Document};
use crate::language::roles::Confidence;
use crate::language::{self, Callers};
use crate::source::path;

/// The file is still there, and a call would not run it.
pub fn unavailable(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pair in change.scopes.iter().filter(|pair| !pair.is_gone) {
        for &(old, new) in &pair.agents {
            let Some((new, obstacle)) = new.and_then(|new| Some((new, new.obstacle.as_ref()?))) else { continue };
            let Some((reviewer, confidence)) =
                change.reviewer_on_either_side(old.map(|old| &*old.definition), Some(&new.definition))
            else {
                continue;
            };
            // A README among the agents is not a reviewer that fails to load.
            let is_stray = old.is_none() && !obstacle.loaded && confidence == Confidence::Low;
            // A scope may replace or deny what it inherits, if it always did.
            let is_own_choice = new.inherited && (old.is_none() || pair.base.is_none());
            if old.is_some_and(|old| !old.callable())
                || is_stray
                || is_own_choice
                || new.definition.document.unseen().is_some()
            {
                continue;
            }
            let name = old.map_or(&reviewer.name, |old| &old.definition.name);
            let claim = Claim::OfSubject(if old.is_some() { "can no longer be called" } else { "cannot be called" });
            let finding = Finding::new(Rule::ReviewerUnavailable, name, claim, obstacle.cause.clone())
                .with_detail(&new.definition.path);
            findings.push(finding.warning_if(old.is_none()).guess_if(
                confidence == Confidence::Low || !obstacle.certain || new.inherited || pair.is_new_and_nested,
            ));
        }
    }
    findings
}

struct Lost<'a> {
    pair: &'a ScopePair<'a>,
    old: &'a Agent,
    /// What its file has become, if it was renamed.
    new: Option<&'a Agent>,
    confidence: Confidence,
}

fn lost_in<'a>(change: &Change, pair: &'a ScopePair) -> Vec<Lost<'a>> {
    let callable = pair.head.agents.iter().filter(|agent| agent.callable());
    let names = LazyCell::new(|| callable.map(|agent| &*agent.definition.name).collect::<HashSet<_>>());
    let lost = |&(old, new): &(Option<&'a Agent>, Option<&'a Agent>)| {
        let old = old.filter(|old| old.callable() && !old.inherited && !names.contains(&*old.definition.name))?;
        let (_, confidence) = change.reviewer_on_either_side(Some(&old.definition), None)?;
        (new.is_none_or(Agent::callable) && !change.head.hides(&old.definition.path)).then_some(Lost {
            pair,
            old,
            new,
            confidence,
        })
    };
    pair.agents.iter().filter_map(lost).collect()
}

/// No file has the reviewer's name any more.
pub fn deleted_or_renamed(change: &Change) -> Vec<Finding> {
    let lost: Vec<_> = change.scopes.iter().flat_map(|pair| lost_in(change, pair)).collect();
    if lost.is_empty() {
        return Vec::new();
    }
    let everywhere: HashSet<&str> =
        change.head.configuration.all_agents().map(|(_, agent)| &*agent.definition.name).collect();
    let instructions = change.head.instructions.iter().map(|instruction| &*instruction.definition.document);
    let prompts: Vec<Document> =
        change.head.launches.iter().map(|launch| Document::from_text(&*launch.prompt)).collect();
    let [in_instructions, in_prompts] = [Vec::from_iter(instructions), Vec::from_iter(&prompts)]
        .map(|documents| language::callers(lost.iter().map(|lost| &*lost.old.definition.name), &documents));
    let mut findings = Vec::new();
    for Lost { pair, old, new, confidence } in lost {
        let name = &old.definition.name;
        let finding = match (caller(change, pair, &old.definition, new, &in_instructions, &in_prompts), new) {
            (Some(caller), _) => {
                let still = format!("{} still calls {}.", caller.quoted(), code(name));
                let cause = match new {
                    Some(new) => Cause::new(
                        new.definition.place_of("name"),
                        format!("It is now named {}, and {still}", code(&new.definition.name)),
                    ),
                    None => Cause::removed(old.definition.place_of("name"), format!("It is deleted, and {still}")),
                };
                Finding::new(Rule::ReviewerUnavailable, name, Claim::OfSubject("can no longer be called"), cause)
                    .guess_if(confidence == Confidence::Low)
            }
            (None, None) if !everywhere.contains(&**name) => {
                let cause =
                    Cause::removed(old.definition.place_of("name"), "Nothing calls it by name, but its reviews stop.");
                Finding::new(Rule::ReviewerRemoved, name, Claim::OfSubject("will be deleted"), cause)
            }
            (None, _) => continue,
        };
        findings.push(finding.with_detail(&old.definition.path));
    }
    findings
}

fn caller(
    change: &Change,
    pair: &ScopePair,
    old: &Definition,
    new: Option<&Agent>,
    in_instructions: &Callers,
    in_prompts: &Callers,
) -> Option<Place> {
    let is_near = |dir: &str| {
        path::below(dir, &pair.head.dir).is_some() || (!pair.is_gone && path::below(&pair.head.dir, dir).is_some())
    };
    let has_its_own = |dir: &str| {
        change.head.scope_around(dir).agents.iter().any(|agent| agent.callable() && agent.definition.name == old.name)
    };
    let calls = in_instructions.get(&*old.name).into_iter().flatten();
    let in_prose = calls.map(|&(index, line)| (&change.head.instructions[index], line)).find(|(instruction, _)| {
        is_near(&instruction.dir)
            && new.is_none_or(|new| new.definition.path != instruction.definition.path)
            && !has_its_own(&instruction.dir)
    });
    let in_launch = || {
        let launches = &change.head.launches;
        let by_prompt = in_prompts.get(&*old.name).map(|calls| &launches[calls[0].0]);
        launches
            .iter()
            .find(|launch| launch.agent.as_ref() == Some(&old.name))
            .or(by_prompt)
            .map(|launch| launch.place.clone())
    };
    let in_settings = || {
        pair.head
            .settings
            .iter()
            .filter_map(|layer| layer.main_agent.as_ref())
            .find(|main| main.value == old.name)
            .map(|main| main.place.clone())
    };
    in_prose
        .map(|(instruction, line)| Place::new(&instruction.definition.real_path, line))
        .or_else(in_launch)
        .or_else(in_settings)
}

/// A review skill counts as a reviewer if it ran fresh.
pub fn deleted_skills(change: &Change) -> Vec<Finding> {
    let [olds, news] =
        [change.base, change.head].map(|project| project.configuration.all_skills().map(|(_, skill)| skill));
    let deleted = pair_definitions(change, olds, news, |skill| &skill.definition)
        .into_iter()
        .filter_map(|(old, new)| old.filter(|old| new.is_none() && old.is_fresh()));
    let reviews = |definition: &&Definition| {
        change
            .reviewer_on_either_side(Some(definition), None)
            .is_some_and(|(_, confidence)| confidence > Confidence::Low)
    };
    let finding = |definition: &Definition| {
        let cause = Cause::removed(
            definition.place_of("context"),
            "This review skill ran fresh, and Claude Code no longer finds it.",
        );
        Finding::new(Rule::ReviewerRemoved, &definition.name, Claim::OfSubject("will be deleted"), cause)
            .with_detail(&definition.path)
    };
    deleted
        .map(|skill| &*skill.definition)
        .filter(reviews)
        .filter(|definition| !change.head.hides(&definition.path))
        .map(finding)
        .collect()
}

pub fn reclassified(change: &Change) -> Vec<Finding> {
    let pairs = change.scopes.iter().flat_map(|pair| &pair.agents).filter_map(|&(old, new)| old.zip(new));
    let changed = pairs.filter(|(old, new)| old.loaded() && new.loaded() && !new.inherited).filter_map(|(old, new)| {
        let (before, after) = (change.base.role(&old.definition), change.head.role(&new.definition));
        (before.is_reviewer && after.differs_from(before)).then(|| {
            let key = if old.definition.name == new.definition.name { "description" } else { "name" };
            let text = format!(
                "It now reads as a worker ({}), so it is no longer guarded. \
                 If it still reviews, list it under `reviewers` in the policy.",
                after.reason()
            );
            let cause = Cause::new(new.definition.place_of(key), text);
            Finding::new(
                Rule::ReviewerReclassified,
                &old.definition.name,
                Claim::OfSubject("will no longer count as a reviewer"),
                cause,
            )
            .with_detail(&new.definition.path)
        })
    });
    changed.collect()
}
