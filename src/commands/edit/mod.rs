//! `init` and `fix`. Both edit a snapshot, check the result, and only then write what differs.

pub mod fix;
pub mod github_files;
pub mod init;
mod packages;
mod rewrite;
mod settings;

use anyhow::Result;

use crate::base::cause::Place;
use crate::base::finding::Finding;
use crate::check;
use crate::claude::posture::Forks;
use crate::report::Report;
use crate::source::Snapshot;
pub use rewrite::{Rewrite, rewrites};

/// The files as they should be, and what the user should know first.
pub struct Plan {
    pub after: Snapshot,
    pub notes: Vec<String>,
    pub fixed: Vec<Finding>,
    /// The audit of the result.
    pub left: Report,
}

/// The signs that a scope, whose forks are not closed yet, uses them on purpose.
struct ForksInUse {
    /// A note for each prompt that asks for one.
    requests: Vec<String>,
    turned_on_at: Option<Place>,
}

fn forks_in_use(snapshot: &Snapshot, focus: &str) -> Result<ForksInUse> {
    let map = check::load_offline(snapshot, focus, None, None)?;
    let posture = &map.scopes[0].posture;
    let mut in_use = ForksInUse { requests: Vec::new(), turned_on_at: None };
    if posture.forks == Forks::Closed {
        return Ok(in_use);
    }
    in_use.turned_on_at = posture.variable.as_ref().map(|variable| variable.place.clone());
    for instruction in map.instructions.iter().filter(|instruction| map.scope_around(&instruction.dir).dir == focus) {
        for request in instruction.fork_requests().found.iter().filter(|request| !request.typed_by_person) {
            let place = Place::new(&instruction.definition.real_path, request.line).quoted();
            in_use
                .requests
                .push(format!("{place} asks for a fork, which will fail once forks are closed. Name an agent there."));
        }
    }
    Ok(in_use)
}
