//! The signs that a scope, whose forks are not closed yet, uses them on purpose.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::cause::Place;
use crate::check;
use crate::claude::posture::Forks;
use crate::source::Snapshot;

#[derive(Default)]
pub struct ForksInUse {
    /// A note for each prompt that asks for one.
    pub requests: Vec<String>,
    pub turned_on_at: Option<Place>,
}

/// By the scope's folder.
pub fn by_scope(snapshot: &Snapshot, focus: &str) -> Result<BTreeMap<String, ForksInUse>> {
    let map = check::load_offline(snapshot, focus, None, None)?;
    let mut all = BTreeMap::new();
    for scope in map.scopes.iter().filter(|scope| scope.posture.forks != Forks::Closed) {
        let turned_on_at = scope.posture.variable.as_ref().map(|variable| variable.place.clone());
        all.insert(scope.dir.clone(), ForksInUse { requests: Vec::new(), turned_on_at });
    }
    for instruction in map.instructions.iter() {
        let Some(in_use) = all.get_mut(&map.scope_around(&instruction.dir).dir) else { continue };
        for request in instruction.fork_requests().found.iter().filter(|request| !request.typed_by_person) {
            let place = Place::new(&instruction.definition.real_path, request.line).quoted();
            in_use
                .requests
                .push(format!("{place} asks for a fork, which will fail once forks are closed. Name an agent there."));
        }
    }
    Ok(all)
}
