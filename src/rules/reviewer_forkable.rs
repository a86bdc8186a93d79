//! A reviewer's job can be handed to a fork subagent, and could not be before.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::Change;
use super::shared::opening;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::{FORK_STAKES, Rule};
use crate::claude::name_key;
use crate::claude::posture::Forks;
use crate::map::{ReviewChange, RouteChange, ScopePair, Via};
use crate::source::path;

pub const RULE: Rule = Rule::error("reviewer-forkable").with_stakes(FORK_STAKES);

pub fn find(change: &Change) -> Vec<Finding> {
    let claim = Claim::OfSubject(if change.is_audit {
        "can be handed to a fork subagent"
    } else {
        "can now be handed to a fork subagent"
    });
    let opened_by: Vec<(&str, Option<Cause>)> = change
        .scopes
        .iter()
        .filter(|pair| pair.opened())
        .map(|pair| (&*pair.head.dir, opening::cause(change, pair)))
        .collect();
    let (mut findings, misplaced) = (Vec::new(), LazyCell::new(|| misplaced_names(change)));
    for review in change.reviews() {
        for gain in review.gained(Via::Fork) {
            let Some(pair) = gain.scope else { continue };
            let was_open = pair.base.is_some_and(|base| base.posture.forks == Forks::Open);
            if was_open && is_a_repair(change, &review, &misplaced) {
                continue;
            }
            let opening = opened_by.iter().find(|(dir, _)| *dir == pair.head.dir).and_then(|(_, cause)| cause.clone());
            let attempt = || if pair.base.is_none() { opening::failed_attempt(pair.head) } else { None };
            let cause = opening.or_else(attempt).unwrap_or_else(|| arrival(change, pair, &review, &gain));
            let finding =
                Finding::new(RULE, &review.reviewer.name, claim.clone(), cause).defined_in(gain.review.path());
            let finding = finding.guess_if(gain.is_guess).template_if(gain.may_be_a_template);
            findings.push(finding.with_remedy(opening::remedy(change.head, pair.head)));
        }
    }
    findings
}

/// It was there or was called, and did not run, so its job could go to a fork already.
fn is_a_repair(change: &Change, review: &ReviewChange, misplaced: &HashSet<String>) -> bool {
    let is_linked_in = || {
        let linked = review.reviewer.definition().filter(|new| new.path != new.real_path);
        linked.is_some_and(|new| change.base.snapshot.entry(&new.real_path).is_some())
    };
    match review.old {
        Some(old) => !old.runs() || review.mends_a_call(),
        None => review.mends_a_call() || is_linked_in() || misplaced.contains(&file_key(review.reviewer.path())),
    }
}

/// Of the files that the change takes from near misses.
fn misplaced_names(change: &Change) -> HashSet<String> {
    let files = change.base.misplaced_files().into_iter();
    files.filter(|file| change.head.snapshot.entry(file).is_none()).map(|file| file_key(&file)).collect()
}

fn file_key(file: &str) -> String {
    name_key(path::name(file).split('.').next().unwrap_or_default())
}

/// The reviewer's own line, for when forks were open before it came.
fn arrival(change: &Change, pair: &ScopePair, review: &ReviewChange, gain: &RouteChange) -> Cause {
    let is_template = pair.is_new_and_nested && gain.route.is_borrowed && !change.is_audit;
    let own_settings = pair.head.settings.iter().rfind(|layer| is_template && layer.path.starts_with(&pair.head.dir));
    let is_renamed = review.old.is_none_or(|old| old.name != gain.review.name);
    let place = match (own_settings, gain.review.definition()) {
        (Some(layer), _) => Place::new(&layer.path, 1),
        (None, Some(definition)) if !is_renamed => definition.place_of("description"),
        _ => gain.review.place.clone(),
    };
    let state = if pair.head.dir.is_empty() {
        "Forks are open in this repository.".to_owned()
    } else {
        format!("Forks are open{}, where the root's `settings.json` is not loaded.", pair.place_words())
    };
    Cause::new(place, format!("{state} {}", opening::advice(pair.head)))
}
