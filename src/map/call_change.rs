//! What a change does to the calls of a review.

use super::call::{Call, Reach};
use super::diff::Diff;
use super::{Review, ReviewChange};
use crate::claude::{BUILT_IN_REVIEWS, name_key, short_name};
use crate::language::calls::{Form, Target, is_a_reviewers_name, is_a_slip_for};
use crate::source::syntax::text;

/// A call of the head that does not reach its review, and is newly so.
pub struct CallChange<'a> {
    pub call: &'a Call,
    pub reached_before: bool,
    pub is_guess: bool,
}

fn is_to(call: &Call, review: Option<&Review>) -> bool {
    call.callee.as_ref().zip(review).is_some_and(|(callee, review)| callee.path == review.path())
}

impl<'a> ReviewChange<'a> {
    /// The calls that either side makes to it.
    fn calls(&self) -> impl Iterator<Item = (Option<&'a Call>, Option<&'a Call>)> + use<'a> {
        let (diff, names) =
            (self.diff, [self.old, self.new].map(|side| side.map(|side| name_key(short_name(&side.name)))));
        let alias =
            self.old.and_then(Review::skill).and_then(|skill| skill.alias()).map(|alias| name_key(short_name(&alias)));
        let mut keys: Vec<String> = names.into_iter().chain([alias]).flatten().collect();
        keys.dedup();
        keys.into_iter().flat_map(move |key| diff.calls.get(&key).into_iter().flatten().copied())
    }

    pub fn broken_calls(&self) -> Vec<CallChange<'a>> {
        let broken = |(old, new): (Option<&'a Call>, Option<&'a Call>)| {
            let (call, old) = (new?, old.filter(|old| is_to(old, self.old)));
            let reached_before = old.is_some_and(Call::reaches);
            let is_broken = match &call.reach {
                Reach::Blocked(_) if old.is_none() => {
                    is_to(call, self.new)
                        && !call.is_guess()
                        && self.new.is_some_and(|new| new.runs())
                        && !self.diff.head.is_advice_in_an_agent(call)
                }
                Reach::Missing if old.is_some() && !reached_before => false,
                Reach::Missing if (call.is_guess() && old.is_none()) || self.may_be_the_ordinary_word(call) => false,
                Reach::Blocked(_) | Reach::NotLoaded => reached_before,
                Reach::Missing => {
                    (!self.keeps_its_name() && old.is_some_and(|old| old.wording.name == call.wording.name))
                        || (old.is_none() && self.was_its_name(call))
                }
                // Its whole plugin is gone, or has another name.
                Reach::Unknown => {
                    reached_before
                        && call.callee.is_none()
                        && call.launch.is_none_or(|launch| !self.diff.head.launches[launch].may_load_more)
                        && !self.diff.head.enables_foreign_plugin(call)
                }
                Reach::Reaches | Reach::BuiltIn { .. } => false,
            };
            let is_unsure = matches!(&call.reach, Reach::Blocked(obstacle) if !obstacle.certain);
            let is_hidden = self.old.is_some_and(|old| self.diff.head.hides(old.path()));
            (is_broken && !is_hidden).then_some(CallChange {
                call,
                reached_before,
                is_guess: self.is_guess || call.is_guess() || is_unsure,
            })
        };
        self.calls().filter_map(broken).collect()
    }

    /// Whether a call that the base already made reaches it only now.
    pub fn mends_a_call(&self) -> bool {
        self.calls().any(|(old, new)| {
            old.is_some_and(|old| matches!(old.reach, Reach::Missing | Reach::NotLoaded) && !old.is_guess())
                && new.is_some_and(|new| new.reaches() && is_to(new, self.new))
        })
    }

    /// Whether a launch that calls it may load it from a place that cannot be followed.
    pub fn may_be_installed(&self) -> bool {
        let mut launches = self.calls().filter_map(|(_, new)| new?.launch);
        launches.any(|launch| self.diff.head.launches[launch].may_load_more)
    }

    /// "The Referee pool" and "DRAFT → PROOFREAD" do not call `referee` or `proofread`. Where the call
    /// is only implied, the name must also be marked as one.
    fn may_be_the_ordinary_word(&self, call: &Call) -> bool {
        let Some(name) = self.old.map(|old| short_name(&old.name)) else { return false };
        let is_spelt_as_the_name = || {
            let source = self.diff.head.text(&call.place.path).unwrap_or_default();
            let line = text::line(&source, call.place.line).unwrap_or_default();
            let is_marked = |(at, _): (usize, &str)| line[..at].ends_with(['`', '/', '@', '*', '"', '\'']);
            line.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == name)
                && (!call.is_guess() || line.match_indices(name).any(is_marked))
        };
        let is_one_word = name.chars().all(|c| c.is_ascii_alphabetic());
        is_one_word && call.launch.is_none() && call.wording.target == Target::Either && !is_spelt_as_the_name()
    }

    fn keeps_its_name(&self) -> bool {
        let names =
            |review: &Review| (review.kind(), review.name.clone(), review.skill().and_then(|skill| skill.alias()));
        self.old.map(names) == self.new.map(names)
    }

    /// Whether a new call uses the name that the change takes from it.
    fn was_its_name(&self, call: &Call) -> bool {
        let kind = if call.wording.target == Target::Skill { "skill" } else { "agent" };
        let has_it = |side: Option<&Review>| {
            side.is_some_and(|side| side.kind() == kind && name_key(&side.name) == name_key(&call.wording.name))
        };
        has_it(self.old) && !has_it(self.new)
    }

    /// The base's sure calls to it that the head does not make.
    pub fn dropped_calls(&self) -> impl Iterator<Item = &'a Call> + use<'a> {
        let review = self.old;
        let dropped = self.calls().filter_map(|(old, new)| if new.is_none() { old } else { None });
        dropped.filter(move |call| is_to(call, review) && call.reaches() && !call.is_guess())
    }

    pub fn lost_last_caller(&self) -> Option<&'a Call> {
        let is_still_called =
            self.new.is_none_or(|new| !new.callers.is_empty()) || self.calls().any(|(_, new)| new.is_some());
        if is_still_called { None } else { self.dropped_calls().next() }
    }
}

impl<'a> Diff<'a> {
    /// Calls to Claude Code's own review commands that the settings refuse, and newly so.
    pub fn refused_built_ins(&self) -> impl Iterator<Item = CallChange<'a>> {
        self.calls.values().flatten().filter_map(|&(old, new)| {
            let call = new.filter(|new| new.obstacle_to_built_in().is_some())?;
            let reached_before = old.is_some_and(Call::reaches);
            (reached_before || (old.is_none() && !call.is_guess())).then(|| CallChange {
                call,
                reached_before,
                is_guess: call.is_guess(),
            })
        })
    }

    /// New calls to what looks like a reviewer, and is defined on neither side.
    pub fn new_calls_to_nothing(&self) -> impl Iterator<Item = &'a Call> {
        let new = self.calls.values().flatten().filter_map(|&(old, new)| {
            new.filter(|new| {
                old.is_none_or(|old| {
                    // Prose that came to nothing is a new fault once it is a tool's argument.
                    (old.reaches() || (old.wording.form != Form::Literal && new.wording.form == Form::Literal))
                        && (&old.wording.name, old.wording.form) != (&new.wording.name, new.wording.form)
                })
            })
        });
        new.filter(|call| {
            let name = &call.wording.name;
            let was_defined = || {
                self.base.reviews.iter().any(|old| {
                    name_key(&old.name) == name_key(name) && !self.head.reviews.iter().any(|new| new.name == old.name)
                })
            };
            // In prose, a bare name may be that of an agent in someone else's plugin.
            let may_be_foreign = || {
                call.wording.form != Form::Literal && self.head.scope_around(&call.place.path).enables_foreign_plugins()
            };
            let is_misspelt = |review: &Review| {
                review.role.is_reviewer && (short_name(&review.name) == name || is_a_slip_for(name, &review.name))
            };
            let is_for_a_review = || {
                is_a_reviewers_name(name)
                    || self.head.is_in_a_review_skill(call)
                    || self.head.reviews.iter().any(is_misspelt)
            };
            // In "a code review agent" the words only describe it.
            let is_only_words = call.wording.form != Form::Literal
                && (name.contains(' ') || BUILT_IN_REVIEWS.iter().any(|(own, _)| own == name));
            matches!(call.reach, Reach::Missing)
                && !is_only_words
                && !call.is_guess()
                && is_for_a_review()
                && !was_defined()
                && !may_be_foreign()
                && !self.head.hides_any_agents()
        })
    }
}
