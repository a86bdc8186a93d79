//! What a change does to the needs of a review. Each need is paired by itself.

use super::{Map, Review, ReviewChange, Reviewer};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::launch::{Effect, Launch, Need, Requirement, State};
use crate::source::path;
use crate::source::syntax::{text, yaml};

impl Map {
    pub fn needs_of<'a>(&'a self, review: &'a Review) -> &'a [Need] {
        match &review.who {
            Reviewer::Launch(id) => &self.launches[*id].needs,
            Reviewer::Hook(hook) => &hook.needs,
            _ => &[],
        }
    }

    /// With those of the hook that runs it.
    pub fn all_needs_of<'a>(&'a self, review: &'a Review) -> impl Iterator<Item = &'a Need> {
        self.hook_of(review).into_iter().chain([review]).flat_map(|review| self.needs_of(review))
    }

    fn hook_of(&self, review: &Review) -> Option<&Review> {
        let place = self.launch_of(review)?.hook.as_ref()?;
        self.reviews.iter().find(|other| matches!(other.who, Reviewer::Hook(_)) && other.place == *place)
    }
}

impl<'a> ReviewChange<'a> {
    /// `None` for a review that is new, or newly switched on.
    fn old_needs(&self) -> Option<&'a [Need]> {
        let needs = self.diff.base.needs_of(self.old?);
        needs.iter().all(|need| need.requirement != Requirement::SwitchedOn).then_some(needs)
    }

    /// Whether it could start, read and deliver on the base.
    pub fn worked(&self) -> bool {
        self.old_needs().is_some_and(|needs| !needs.iter().any(Need::stops_the_review))
    }

    /// The needs of one kind that it lacks, and did not lack before.
    pub fn lost_needs(&self, effect: Effect) -> Vec<&'a Need> {
        let news = self.new.map_or(&[][..], |new| self.diff.head.needs_of(new));
        if effect != Effect::Narrows && news.iter().any(|need| need.requirement == Requirement::SwitchedOn) {
            return Vec::new();
        }
        let is_lost = |new: &&Need| {
            // One with no key stands for all of its requirement that have no need of their own.
            let has_own = |old: &Need| news.iter().any(|other| is_same(other, old));
            let is_its_past = |old: &&Need| {
                is_same(old, new) || (old.requirement == new.requirement && new.because.key.is_empty() && !has_own(old))
            };
            let olds = Vec::from_iter(self.old_needs().unwrap_or_default().iter().filter(is_its_past));
            match new.state {
                State::Met | State::Unknown => false,
                // A file that it never had may be made on the way.
                State::Absent
                    if matches!(new.requirement, Requirement::Instructions | Requirement::Script)
                        && self.diff.base.snapshot.entry(&new.because.key).is_some() =>
                {
                    self.old_needs().is_some()
                }
                State::Absent => olds.iter().any(|old| old.state == State::Met),
                // What could not be judged while it was broken is not this change's doing.
                State::Unmet if olds.is_empty() => {
                    self.old_needs().is_none() || self.worked() || new.requirement == Requirement::KnownName
                }
                State::Unmet => olds.iter().all(|old| old.state != State::Unmet || (old.is_minor && !new.is_minor)),
            }
        };
        news.iter().filter(|need| need.requirement.effect() == effect).filter(is_lost).collect()
    }

    /// Whether the change breaks the hook that ran it, which then speaks for both.
    pub fn is_in_a_broken_hook(&self) -> bool {
        let Some(hook) = self.old.and_then(|old| self.diff.base.hook_of(old)) else { return false };
        let mut hooks = self.diff.reviews().filter(|other| other.old.is_some_and(|old| std::ptr::eq(old, hook)));
        hooks.any(|hook| !hook.lost_needs(Effect::Breaks).is_empty())
    }

    /// Why a launch that is still asked for is gone from the map: its workflow no longer parses, or its file has gone.
    pub fn cannot_be_found(&self) -> Option<Cause> {
        let (base, head) = (self.diff.base, self.diff.head);
        let old = base.launch_of(self.old?).filter(|old| old.is_automatic())?;
        if self.new.and_then(|new| head.launch_of(new)).is_some_and(Launch::is_automatic) {
            return None;
        }
        let paths = [&old.start().path, &old.place.path].map(|path| self.diff.path_now(path));
        let mut of_ci =
            paths.into_iter().filter(|path| old.is_in_ci && matches!(path.rsplit('.').next(), Some("yml" | "yaml")));
        let unparsed = of_ci.find_map(|path| {
            let error = yaml::parse(&head.text(path)?).err().filter(|error| !error.over_limit)?;
            let text = format!("The file is no longer valid YAML, so none of it runs: {}.", code(&error.message));
            Some(Cause::new(Place::new(path, error.line), text))
        });
        unparsed.or_else(|| self.call_of_missing_file(old))
    }

    fn call_of_missing_file(&self, old: &Launch) -> Option<Cause> {
        let (base, head, call) = (self.diff.base, self.diff.head, old.started_at.as_ref()?);
        let (caller, file) = (self.diff.path_now(&call.path), &old.place.path);
        let source = base.text(&call.path)?;
        let written = text::line(&source, call.line)?.trim();
        let named = if path::stem(file) == "action" { path::parent(file) } else { path::name(file) };
        if head.snapshot.entry(file).is_some() || !written.contains(named) {
            return None;
        }
        let line = head.text(caller)?.lines().position(|line| line.trim() == written)?;
        let text =
            format!("This line runs {}, which is no longer there. Restore the file, or correct the path.", code(file));
        Some(Cause::new(Place::new(caller, line as u32 + 1), text))
    }
}

fn is_same(one: &Need, other: &Need) -> bool {
    (one.requirement, &one.because.key) == (other.requirement, &other.because.key)
}
