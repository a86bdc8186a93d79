//! A skill's routes: by name, inline, preloaded by a worker, and with a transcript injected.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::{List, route_in};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::BUILT_IN_REVIEWS;
use crate::claude::session::Session;
use crate::claude::skill::{Kind, Skill, workflow};
use crate::language;
use crate::language::roles::{Confidence, Role};
use crate::launch::names_transcript;
use crate::map::call::Reach;
use crate::map::hooks::files_named_by;
use crate::map::{Map, Review, Reviewer, Route, State, Via};
use crate::source::path;

pub(super) fn add(list: &mut List, scope: &Arc<Session>) {
    let map = list.map;
    for skill in scope.roster.skills.iter().filter(|skill| !skill.origin.is_inherited || skill.origin.is_plugin) {
        if !list.is_seen_from(scope, skill.origin) {
            continue;
        }
        let review = list.review_of(&skill.definition, || Reviewer::Skill(skill.clone()));
        if let Some(role) = role_by_its_agents(map, scope, skill).filter(|_| !review.role.is_sure_reviewer()) {
            review.role = role;
        }
        let (state, because) = match scope.obstacle_to_loading(skill) {
            Some(cause) if skill.definition.document.unseen().is_some() => (State::Unknown, cause),
            Some(cause) => (State::Blocked, cause),
            None if skill.kind == Kind::Workflow => {
                (State::Open, Cause::new(review.place.clone(), "A saved workflow's agents start fresh."))
            }
            None => {
                (State::Open, Cause::new(skill.definition.place_of("context"), "With `context: fork` it starts fresh."))
            }
        };
        review.routes.push(route_in(scope, skill.origin, Via::Name, state, Arc::new(because)));
    }
}

/// Whatever its words, a workflow that starts only reviewers is a review. So is an inline skill whose `agent` is one,
/// since that agent never starts.
fn role_by_its_agents(map: &Map, scope: &Session, skill: &Skill) -> Option<Arc<Role>> {
    let names: Vec<String> = match skill.kind {
        Kind::Workflow => workflow::agent_types(&skill.definition.document.text).map(|(name, _)| name).collect(),
        _ => skill.agent().filter(|_| !skill.is_fresh()).map(str::to_owned).into_iter().collect(),
    };
    let is_a_reviewer =
        |name: &String| scope.roster.agent(name).is_some_and(|agent| map.role(&agent.definition).is_sure_reviewer());
    let own = map.role(&skill.definition);
    let is_settled = own.confidence == Confidence::Declared || (skill.kind == Kind::Workflow && own.is_sure_worker());
    (!is_settled && !names.is_empty() && names.iter().all(is_a_reviewer)).then(|| Arc::new(Role::certain()))
}

/// Gives the paths that were read.
pub(super) fn add_ways_in(list: &mut List) -> Result<Vec<String>> {
    let map = list.map;
    let is_review_skill = |review: &&mut Review| review.skill().is_some() && review.role.is_reviewer && review.runs();
    let add_to = |review: &mut Review| -> Result<BTreeSet<String>> {
        let mut reads = BTreeSet::new();
        let Some(skill) = review.skill().filter(|skill| skill.kind != Kind::Workflow).cloned() else {
            return Ok(reads);
        };
        review.only_hands_on = map.hands_on(&skill.definition);
        if !skill.is_fresh() && !review.only_hands_on {
            review.routes.push(Route::new(Via::Inline, State::Open, why_inline(map, &skill)));
        } else if skill.is_fresh() {
            review.routes.extend(injected_transcript(map, &skill, &mut reads)?);
        }
        Ok(reads)
    };
    let reads: Vec<BTreeSet<String>> =
        list.reviews.par_iter_mut().filter(is_review_skill).map(add_to).collect::<Result<_>>()?;
    for scope in &map.scopes {
        let is_worker = |agent: &&crate::claude::agent::Agent| {
            !agent.origin.is_inherited && agent.loaded() && map.role(&agent.definition).is_sure_worker()
        };
        for worker in scope.roster.agents.iter().filter(is_worker) {
            for skill in worker.preloads().into_iter().filter_map(|name| scope.roster.skill(name)) {
                let text = format!(
                    "{} preloads it, and so reviews its own work. Take it out of `skills`, and call the skill instead.",
                    code(&worker.definition.name)
                );
                let review = list
                    .by_path
                    .get(&skill.definition.path)
                    .map(|&index| &mut list.reviews[index])
                    .filter(|review| review.judges() && review.role.is_sure_reviewer());
                if let Some(review) = review {
                    review.routes.push(Route::new(
                        Via::Preload,
                        State::Open,
                        Cause::new(worker.definition.place_of("skills"), &*text),
                    ));
                }
            }
        }
    }
    Ok(reads.into_iter().flatten().collect())
}

fn why_inline(map: &Map, skill: &Skill) -> Cause {
    if let Some(fault) = skill.isolation_fault() {
        let may_need_its_caller = language::may_need_its_caller(&skill.definition.document);
        return Cause { repair: fault.repair.filter(|_| !may_need_its_caller), ..fault };
    }
    let definition = &skill.definition;
    let is_built_in = BUILT_IN_REVIEWS.contains(&(&definition.name, true));
    let (key, why) = match skill.agent() {
        Some(agent) => {
            ("agent", format!("`agent` does nothing without `context: fork`, so {} never starts.", code(agent)))
        }
        None if is_built_in => (
            "description",
            format!("It replaces the built-in `/{}`, which starts fresh, and has no `context: fork`.", definition.name),
        ),
        None => ("description", "It has no `context: fork`.".to_owned()),
    };
    let advice = match map.reliance(definition, true) {
        Some(reliance) if reliance.asks_user => {
            "It asks the user, so split it: keep the questions here, and move the judging to an agent."
        }
        Some(_) => {
            "It needs the conversation, so split it: have it pass what matters to an agent that does the judging."
        }
        None if language::also_edits(&definition.document) => {
            "It also does the work, so split it: keep the edits here, and move the judging to an agent."
        }
        None => {
            "If it needs neither the conversation nor the user, add `context: fork`. Otherwise move the judging to an agent."
        }
    };
    Cause::new(definition.place_of(key), format!("{why} {advice}"))
}

/// A command between `` !` `` and `` ` `` runs first, and what it prints becomes part of the prompt.
fn injected_transcript(map: &Map, skill: &Skill, reads: &mut BTreeSet<String>) -> Result<Option<Route>> {
    let definition = &skill.definition;
    for (number, line) in (1..).zip(definition.document.text.lines()) {
        let Some((command, _)) = line.split_once("!`").and_then(|(_, rest)| rest.split_once('`')) else { continue };
        let mut reads_transcript = names_transcript(command);
        for (path, id) in files_named_by(command, path::parent(&definition.real_path), &map.snapshot)? {
            if reads.insert(path) {
                reads_transcript |= names_transcript(&map.snapshot.store.text(id)?);
            }
        }
        if reads_transcript {
            let cause = Cause::new(
                Place::new(&definition.real_path, number),
                "This command puts the author's transcript into its prompt. Remove it.",
            );
            return Ok(Some(Route::new(Via::Transcript, State::Open, cause).guess_if(true)));
        }
    }
    Ok(None)
}

/// Claude Code's own review commands, where an instruction has the author run one.
pub(super) fn built_in(map: &Map) -> Vec<Review> {
    let mut reviews: BTreeMap<&str, Review> = BTreeMap::new();
    for (index, call) in map.calls.iter().enumerate().filter(|(_, call)| call.launch.is_none() && !call.is_guess()) {
        let name = &*call.wording.name;
        let is_built_in = matches!(call.reach, Reach::BuiltIn { .. }) || call.obstacle_to_built_in().is_some();
        let Some(&(_, is_fresh)) = BUILT_IN_REVIEWS.iter().find(|(own, _)| is_built_in && *own == name) else {
            continue;
        };
        let route =
            |via: Via, text: &str| Route::new(via, State::Open, Cause::new(call.place.clone(), text)).guess_if(true);
        let mut routes = vec![route(Via::Name, "This built-in command starts fresh.")];
        if !is_fresh && call.reaches() && !call.wording.is_typed && !map.is_fresh_file(&call.place.path) {
            routes.push(route(Via::Inline, "This built-in command runs in the conversation that calls it. Run it in a launch of its own, or define a skill of that name with `context: fork`."));
        }
        let review = || Review {
            who: Reviewer::BuiltIn,
            name: name.to_owned(),
            place: call.place.clone(),
            role: Arc::new(Role::certain()),
            only_hands_on: false,
            routes: Vec::new(),
            callers: Vec::new(),
        };
        let review = reviews.entry(name).or_insert_with(review);
        review.callers.push(index);
        if routes.len() > review.routes.len() {
            review.routes = routes;
        }
    }
    reviews.into_values().collect()
}
