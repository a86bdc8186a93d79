//! The map of one tree: its sessions, its reviews, the calls to them and their routes. A check is
//! the difference of two maps.

mod authors;
pub mod call;
mod call_change;
mod callers;
mod diff;
mod hooks;
mod identity;
mod inventory;
mod launch_change;
mod loader;
mod moves;
mod need_change;
mod pairing;
mod questions;
mod review;
mod review_change;
mod route;
mod routes;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::base::cause::Cause;
use crate::claude::session::Session;
use crate::launch::{Launch, trials};
pub use authors::ReviewFromMemory;
use call::{Call, Reach};
pub use call_change::CallChange;
pub use callers::CallReader;
pub use diff::{Diff, ScopePair, Sides};
use inventory::Reading;
pub use inventory::{Instruction, Inventory, UnseenDir};
pub use launch_change::LaunchOpening;
pub use loader::Loader;
pub use review::{Review, Reviewer};
pub use review_change::{ReviewChange, RouteChange};
pub use route::{Route, Standing, State, Via};

pub struct Map {
    inventory: Inventory,
    pub calls: Vec<Call>,
    pub reviews: Vec<Review>,
    /// Sessions in folders that only the other side has as scopes.
    retired: Vec<Arc<Session>>,
    agent_files_named: OnceLock<HashSet<String>>,
}

impl std::ops::Deref for Map {
    type Target = Inventory;

    fn deref(&self) -> &Inventory {
        &self.inventory
    }
}

impl Map {
    /// Finds the calls, the reviews and their routes. A head is given its `base` and the files that moved.
    pub fn new(
        inventory: Inventory,
        reader: &CallReader,
        base: Option<(&Map, &HashMap<String, String>)>,
    ) -> Result<Self> {
        let retired = base.map(|(base, renames)| diff::retired_scopes(base, &inventory, renames)).unwrap_or_default();
        let calls = callers::find(&inventory, reader)?;
        let mut map = Self { inventory, calls, reviews: Vec::new(), retired, agent_files_named: OnceLock::new() };
        let (reviews, reads) = routes::reviews(&map, base.map(|(base, _)| base))?;
        map.inventory.reads.extend(reads);
        map.reviews = reviews;
        map.try_gates(base)?;
        Ok(map)
    }

    /// Of each launch that is a review, or is in a file that had one, so that relabelling hides nothing.
    fn try_gates(&mut self, base: Option<(&Map, &HashMap<String, String>)>) -> Result<()> {
        let had_reviews = base.iter().flat_map(|(base, renames)| {
            base.launched_reviews().map(|launch| renames.get(&launch.place.path).unwrap_or(&launch.place.path))
        });
        let had_reviews: HashSet<&String> = had_reviews.collect();
        let reviews: HashSet<usize> = self.launched_reviews().map(|launch| launch.id).collect();
        let Inventory { launches, unread_scripts, reads, .. } = &mut self.inventory;
        let is_tried = |launch: &&mut Launch| reviews.contains(&launch.id) || had_reviews.contains(&launch.place.path);
        let tried = trials::try_gates(launches.iter_mut().filter(is_tried))?;
        reads.extend(tried.reads);
        for (place, why) in tried.unread {
            let is_known = unread_scripts.iter().any(|(known, _)| known.path == place.path);
            unread_scripts.extend((!is_known).then_some((place, why)));
        }
        Ok(())
    }

    fn launched_reviews(&self) -> impl Iterator<Item = &Launch> {
        self.reviews.iter().filter(|review| review.role.is_reviewer).filter_map(|review| self.launch_of(review))
    }

    /// Of a tree that is compared with no other.
    pub fn alone(inventory: Inventory) -> Result<Self> {
        let reader = CallReader::for_sides([&inventory, &inventory])?;
        Self::new(inventory, &reader, None)
    }

    /// A review stands as its worst need, route or call does.
    pub fn standing(&self, review: &Review) -> (Standing, Cause) {
        if let Some(need) = self.all_needs_of(review).find(|need| need.stops_the_review()) {
            return (Standing::Unavailable, need.because.clone());
        }
        // A plugin's own folder says nothing once a session of the repository has the plugin.
        let is_superseded = |route: &Route| route.is_published && review.is_in_use();
        // A scope below may replace or deny what it inherits, but a fork there is a fork all the same.
        let is_excused = |route: &Route| route.is_borrowed && route.standing() != Standing::Forkable;
        let counts = |route: &&Route| !is_excused(route) && !is_superseded(route);
        let of_routes = review.routes.iter().filter(counts).map(|route| (route.standing(), &*route.because));
        let calls = review.callers.iter().map(|&index| &self.calls[index]);
        let of_calls = calls.chain(self.built_ins_typed_by(review)).filter_map(|call| match call {
            Call { reach: Reach::Blocked(obstacle), .. } if !call.is_guess() => {
                Some((Standing::Unavailable, &obstacle.cause))
            }
            _ => None,
        });
        let inline = review.inline_with_no_judging();
        let of_inline = inline.iter().map(|cause| (Standing::Inherits, cause));
        let worst = of_routes.chain(of_calls).chain(of_inline).min_by_key(|(standing, _)| *standing);
        let unloaded = || {
            (Standing::Unknown, Cause::new(review.place.clone(), "It is defined above the folder that was audited."))
        };
        let borrowed = || {
            review.routes.iter().min_by_key(|route| route.standing()).map(|route| (route.standing(), &*route.because))
        };
        worst.or_else(borrowed).map_or_else(unloaded, |(standing, cause)| (standing, cause.clone()))
    }
}
