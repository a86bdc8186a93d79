//! Lines that newly tell the author to review its own work.

use crate::base::cause::Place;
use crate::language;
use crate::map::call::Call;
use crate::map::{Diff, Instruction};
use crate::source::syntax::text;

/// The line that now has the author do the review, in the file that held a call.
pub fn in_place_of(change: &Diff, call: &Call) -> Option<Place> {
    let old = change
        .base
        .instructions
        .iter()
        .find(|old| old.definition.real_path == call.place.path && call.launch.is_none())?;
    let new =
        change.head.instructions.iter().find(|new| new.definition.real_path == change.path_now(&call.place.path))?;
    added(change, old, new, false)
}

pub fn added(change: &Diff, old: &Instruction, new: &Instruction, plainly: bool) -> Option<Place> {
    let (before, after) = (&old.definition, &new.definition);
    // A review skill's own words are its review, and its route says where that runs.
    if change.head.known_role(after).is_some_and(|role| role.is_reviewer) {
        return None;
    }
    let is_new = |line: &u32| {
        text::line(&after.document.text, *line)
            .is_some_and(|line| !before.document.text.lines().any(|old| old.trim() == line.trim()))
    };
    language::self_reviews(&after.document, plainly)
        .into_iter()
        .find(is_new)
        .map(|line| Place::new(&after.real_path, line))
}
