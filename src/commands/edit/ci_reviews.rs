//! The reviews that run in a workflow, and whether a step verifies each.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::cause::Place;
use crate::map::Map;

#[derive(Serialize)]
pub struct CiReview {
    /// The names of its workflow and job.
    pub title: String,
    #[serde(flatten)]
    pub place: Place,
    pub verified: bool,
    /// It may be other work.
    #[serde(skip)]
    pub is_guess: bool,
}

/// In the order of their files and lines. One that several workflows call is verified only if it is in each.
pub fn of(map: &Map) -> Vec<CiReview> {
    let mut all: BTreeMap<&Place, CiReview> = BTreeMap::new();
    for review in map.reviews.iter().filter(|review| review.is_listed()) {
        let launches = map.launches_running_as(review).chain([review]).filter_map(|review| map.launch_of(review));
        for launch in launches {
            let Some((job, verified)) = launch.job.as_ref().zip(launch.is_verified()) else { continue };
            let is_guess = !review.role.is_likely_reviewer();
            let new = || CiReview { title: job.title.clone(), place: launch.place.clone(), verified, is_guess };
            let known = all.entry(&launch.place).or_insert_with(new);
            known.verified &= verified;
            known.is_guess &= is_guess;
        }
    }
    all.into_values().collect()
}
