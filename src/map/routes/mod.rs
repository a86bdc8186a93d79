//! Lists one side's reviews, each with its routes. Each kind of reviewer has a file.

mod agents;
mod hooks;
mod launches;
mod skills;

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use super::{Map, Review, Reviewer, Route, State, Via};
use crate::base::cause::Cause;
use crate::claude::document::{Definition, Origin};
use crate::claude::session::Session;

/// Also gives the paths that were read for it.
pub fn reviews(map: &Map, base: Option<&Map>) -> Result<(Vec<Review>, Vec<String>)> {
    let mut list = List { map, reviews: Vec::new(), by_path: HashMap::default() };
    for scope in map.scopes.iter().chain(&map.retired) {
        agents::add(&mut list, scope);
        skills::add(&mut list, scope);
    }
    for (index, call) in map.calls.iter().enumerate() {
        if let Some(&review) = call.callee.as_ref().and_then(|callee| list.by_path.get(&callee.path)) {
            list.reviews[review].callers.push(index);
        }
    }
    let mut reads = skills::add_ways_in(&mut list)?;
    agents::add_transcripts(&mut list);
    agents::add_observers(&mut list);
    let mut reviews = list.reviews;
    reviews.extend(launches::find(map, &reviews));
    reviews.extend(skills::built_in(map));
    reviews.extend(hooks::find(map, &reviews, base, &mut reads)?);
    Ok((reviews, reads))
}

/// The agents and skills so far. Several scopes may see one file.
struct List<'a> {
    map: &'a Map,
    reviews: Vec<Review>,
    by_path: HashMap<String, usize>,
}

impl List<'_> {
    fn review_of(&mut self, definition: &Definition, who: impl FnOnce() -> Reviewer) -> &mut Review {
        let index = *self.by_path.entry(definition.path.clone()).or_insert(self.reviews.len());
        if index == self.reviews.len() {
            let (name, place, role) =
                (definition.name.clone(), definition.place_of("name"), self.map.shared_role(definition));
            self.reviews.push(Review {
                who: who(),
                name,
                place,
                role,
                only_hands_on: false,
                routes: Vec::new(),
                callers: Vec::new(),
            });
        }
        &mut self.reviews[index]
    }

    /// Nobody starts Claude Code in a plugin's folder, so it has only what the plugin brings.
    fn is_seen_from(&self, scope: &Session, origin: Origin) -> bool {
        !origin.is_inherited || !self.map.is_only_a_plugin(&scope.dir)
    }
}

fn route_in(scope: &Arc<Session>, origin: Origin, via: Via, state: State, because: Arc<Cause>) -> Route {
    let (is_borrowed, is_published) = (origin.is_inherited && !origin.is_plugin, scope.only_publishes(origin));
    Route { scope: Some(scope.clone()), via, state, because, is_guess: false, is_borrowed, is_published }
}
