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
    /// Pull requests start it, or the policy names it.
    #[serde(skip)]
    pub is_routine: bool,
}

/// In the order of their files and lines. One that several workflows call is verified only if it is in each.
pub fn of(map: &Map) -> Vec<CiReview> {
    let mut all: BTreeMap<&Place, CiReview> = BTreeMap::new();
    for review in map.reviews.iter().filter(|review| review.is_listed()) {
        let launches = map.launches_running_as(review).chain([review]).filter_map(|review| map.launch_of(review));
        for launch in launches {
            let Some((job, verified)) = launch.job.as_ref().zip(launch.is_verified()) else { continue };
            // A nightly job that "reviews the docs and opens a pull request" reads like a review, and is work.
            let is_set_up_as_one = job.is_on_pull_requests || job.only_reviews || !job.may_edit;
            let is_guess =
                launch.is_declared_a_review.is_none() && !(review.role.is_likely_reviewer() && is_set_up_as_one);
            let is_routine = job.is_on_pull_requests || launch.is_declared_a_review.is_some();
            let new =
                || CiReview { title: job.title.clone(), place: launch.place.clone(), verified, is_guess, is_routine };
            let known = all.entry(&launch.place).or_insert_with(new);
            known.verified &= verified;
            known.is_guess &= is_guess;
            known.is_routine |= is_routine;
        }
    }
    all.into_values().collect()
}
