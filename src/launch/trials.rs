//! Tries the gates of reviews. Each trial is another walk, so a launch that is no review is spared them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::Result;
use rayon::prelude::*;

use super::follow::{count_work, on_a_deep_stack};
use super::found::Launch;
use super::needs;
use crate::base::cause::Place;
use crate::flow::TOO_MUCH;

#[derive(Default)]
pub struct Tried {
    /// The launches whose trials were given up on, and why.
    pub unread: Vec<(Place, String)>,
    pub reads: BTreeSet<String>,
}

/// Gives each launch its needs to fail.
pub fn try_gates<'a>(launches: impl Iterator<Item = &'a mut Launch>) -> Result<Tried> {
    let mut by_walk: BTreeMap<usize, Vec<&mut Launch>> = BTreeMap::new();
    launches.for_each(|launch| by_walk.entry(Arc::as_ptr(&launch.walk).addr()).or_default().push(launch));
    let (mut all, work) = (Tried::default(), AtomicUsize::new(0));
    if by_walk.is_empty() {
        return Ok(all);
    }
    let try_each =
        || by_walk.into_par_iter().map(|(_, launches)| of_one_walk(launches, &work)).collect::<Result<Vec<_>>>();
    for Tried { unread, reads } in on_a_deep_stack(try_each)? {
        all.unread.extend(unread);
        all.reads.extend(reads);
    }
    all.unread.sort();
    Ok(all)
}

fn of_one_walk(mut launches: Vec<&mut Launch>, work: &AtomicUsize) -> Result<Tried> {
    let walk = launches[0].walk.clone();
    let gates = walk.gates(launches.iter().map(|launch| launch.invocation).collect())?;
    count_work(work, gates.work)?;
    let Some(by_launch) = &gates.by_launch else {
        return Ok(Tried {
            unread: vec![(launches[0].place.clone(), TOO_MUCH.to_owned())],
            reads: gates.reads.clone(),
        });
    };
    for launch in &mut launches {
        let index = launch.invocation;
        launch.needs.extend(needs::gate::of(&walk.invocations[index], by_launch[&index], &walk.files));
        launch.needs.sort_by_key(|need| need.requirement);
    }
    Ok(Tried { unread: Vec::new(), reads: gates.reads.clone() })
}
