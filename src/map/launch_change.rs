//! What a change does to launches, whether or not they review.

use super::Map;
use super::diff::Diff;
use crate::claude::posture::Forks;
use crate::launch::{Launch, Style};

/// A launch that can fork, and is newly so.
pub struct LaunchOpening<'a> {
    /// The same launch on the base, where it could not.
    pub held: Option<&'a Launch>,
    pub new: &'a Launch,
    pub is_guess: bool,
    pub is_a_newer_pin: bool,
}

impl<'a> Diff<'a> {
    /// The head's launches of which something holds that did not hold on the base, each with its old self.
    pub fn launches_newly(
        &self,
        holds: impl Fn(&Map, &Launch) -> bool,
    ) -> impl Iterator<Item = (Option<&'a Launch>, &'a Launch)> {
        let now = self.launches.iter().filter_map(|&(old, new)| Some((old, new?)));
        now.filter_map(move |(old, new)| {
            if new.is_turn || new.switched_off().is_some() || !holds(self.head, new) {
                return None;
            }
            // A further caller of an old line is compared with the callers that the line had.
            let is_same_line =
                |other: &&Launch| other.source == new.source && self.path_now(&other.place.path) == new.place.path;
            let olds: Vec<&Launch> =
                old.map_or_else(|| self.base.launches.iter().filter(is_same_line).collect(), |old| vec![old]);
            let held_before = olds.iter().any(|old| old.switched_off().is_none() && holds(self.base, old));
            (!held_before).then(|| (olds.first().copied(), new))
        })
    }

    pub fn opened_launches(&self) -> impl Iterator<Item = LaunchOpening<'a>> {
        let root = &self.head.scopes[0].posture;
        // One that moves into another repository's checkout loses all that held it back here.
        let is_unheld = |_: &Map, launch: &Launch| {
            launch
                .verdict
                .forks
                .map_or(launch.is_in_another_repository && launch.verdict.escapes_root, |forks| forks == Forks::Open)
        };
        self.launches_newly(is_unheld).filter_map(move |(old, new)| {
            let old = old.filter(|old| old.switched_off().is_none());
            let held = old.filter(|old| old.verdict.forks.is_some());
            if held.is_none() && (root.forks == Forks::Open || !root.declared() || new.verdict.forks.is_none()) {
                return None;
            }
            let was_unknown = old.is_some() && held.is_none();
            let is_template = old.is_none() && !self.is_audit && self.is_in_new_scope(&new.place.path);
            // Nothing starts it any more, so nobody knows what its environment will be.
            let is_orphaned = new.started_at.is_none() && old.is_some_and(|old| loses_its_caller(old, new));
            // Only the version that it installs has changed, and with it the default.
            let is_a_newer_pin = held.is_some_and(|old| {
                old.version != new.version && !old.session.posture.declared() && new.style == Style::Action
            });
            Some(LaunchOpening { held, new, is_guess: was_unknown || is_template || is_orphaned, is_a_newer_pin })
        })
    }
}

/// Its script is no longer called, or it has left a workflow for a script whose caller cannot be followed.
fn loses_its_caller(old: &Launch, new: &Launch) -> bool {
    if old.place.path == new.place.path {
        return old.started_at.is_some();
    }
    old.is_automatic() && !new.is_automatic() && !new.verdict.escapes_root
}
