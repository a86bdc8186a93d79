//! An agent's routes: by name, through a fork, and with a transcript that a hook hands it.

use std::sync::Arc;

use super::{List, route_in};
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::claude::posture::Forks;
use crate::claude::session::Session;
use crate::launch::names_transcript;
use crate::map::hooks::DeclaredHook;
use crate::map::{Reviewer, Route, State, Via};

pub(super) fn add(list: &mut List, scope: &Arc<Session>) {
    let (decided_by, reason) = scope.posture.reason();
    let fork_state = match scope.posture.forks {
        Forks::Open if scope.posture.unseen => State::Unknown,
        Forks::Open => State::Open,
        Forks::Guarded | Forks::Closed => State::Blocked,
    };
    for agent in &scope.roster.agents {
        if !list.is_seen_from(scope, agent.origin) {
            continue;
        }
        let review = list.review_of(&agent.definition, || Reviewer::Agent(agent.clone()));
        let own = |text: &str| Arc::new(Cause::new(review.place.clone(), text));
        if let Some(obstacle) = scope.obstacle(agent) {
            let state = if agent.definition.document.unseen().is_some() { State::Unknown } else { State::Blocked };
            review.routes.push(
                route_in(scope, agent.origin, Via::Name, state, Arc::new(obstacle.cause)).guess_if(!obstacle.certain),
            );
            continue;
        }
        let (state, because) = if scope.only_publishes(agent.origin) {
            (State::Unknown, own("Whether forks are open is up to whoever installs its plugin."))
        } else {
            let elsewhere = if agent.origin.is_inherited && !scope.dir.is_empty() {
                format!(" in {}", code(&scope.dir))
            } else {
                String::new()
            };
            let text = format!("Forks are {}{elsewhere}: {reason}.", scope.posture.forks.name());
            (fork_state, Arc::new(Cause::new(decided_by.unwrap_or(&review.place).clone(), text)))
        };
        let by_name = route_in(scope, agent.origin, Via::Name, State::Open, own("Called by name, it starts fresh."));
        review.routes.extend([route_in(scope, agent.origin, Via::Fork, state, because), by_name]);
    }
}

pub(super) fn add_transcripts(list: &mut List) {
    let hands_one_over = |declared: &DeclaredHook| {
        declared.any_code(names_transcript) && declared.any_code(|code| code.contains("additionalContext"))
    };
    for declared in
        list.map.hooks.iter().filter(|declared| declared.hook.event == "SubagentStart" && hands_one_over(declared))
    {
        let text = "This hook puts the author's transcript into the reviewer's context. Leave the reviewer out of its `matcher`, or pass it only the diff.";
        for review in
            list.reviews.iter_mut().filter(|review| review.agent().is_some() && declared.hook.matches(&review.name))
        {
            review.routes.push(
                Route::new(Via::Transcript, State::Open, Cause::new(declared.hook.place.clone(), text)).guess_if(true),
            );
        }
    }
}

/// A worker's `observer` is shown all that the worker does.
pub(super) fn add_observers(list: &mut List) {
    let map = list.map;
    for scope in map.scopes.iter().filter(|scope| scope.is_switched_on("CLAUDE_CODE_EXPERIMENTAL_OBSERVER_AGENTS")) {
        for worker in
            scope.roster.agents.iter().filter(|agent| agent.loaded() && !map.role(&agent.definition).is_reviewer)
        {
            let worker = &worker.definition;
            let observer = worker.document.field("observer").and_then(|name| scope.roster.agent(name.as_str()?));
            if let Some(&index) = observer.and_then(|observer| list.by_path.get(&observer.definition.path)) {
                let text = format!(
                    "As the `observer` of {} it is shown that agent's reasoning. Drop the key, and call it afterwards.",
                    code(&worker.name)
                );
                let cause = Cause::new(worker.place_of("observer"), text);
                list.reviews[index].routes.push(Route::new(Via::Transcript, State::Open, cause));
            }
        }
    }
}
