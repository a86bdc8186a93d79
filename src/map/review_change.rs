//! One review on both sides of a change, and the routes that it gains and loses.

use super::diff::{Diff, ScopePair};
use super::{Review, Route, State, Via};
use crate::claude::skill::Skill;
use crate::language::roles::Confidence;
use crate::launch::kinds::is_test;

#[derive(Clone, Copy)]
pub struct ReviewChange<'a> {
    pub(super) diff: &'a Diff<'a>,
    pub old: Option<&'a Review>,
    pub new: Option<&'a Review>,
    /// The side on which it is a reviewer, the head first. Either counts, so that relabelling hides nothing.
    pub reviewer: &'a Review,
    /// No side is surely a reviewer.
    pub is_guess: bool,
}

pub struct RouteChange<'a> {
    pub review: &'a Review,
    pub route: &'a Route,
    /// The same route on the base.
    pub before: Option<&'a Route>,
    pub scope: Option<&'a ScopePair<'a>>,
    pub is_guess: bool,
    /// It is in a nested scope that the change creates.
    pub may_be_a_template: bool,
}

impl<'a> ReviewChange<'a> {
    pub(super) fn of(diff: &'a Diff<'a>, old: Option<&'a Review>, new: Option<&'a Review>) -> Option<Self> {
        let mut reviewers = [new, old].into_iter().flatten().filter(|side| side.role.is_reviewer);
        let is_guess = reviewers.clone().all(|side| side.role.confidence == Confidence::Low);
        Some(Self { diff, old, new, reviewer: reviewers.next()?, is_guess })
    }

    /// The routes that are open, and were not.
    pub fn gained(&self, via: Via) -> Vec<RouteChange<'a>> {
        let Some(new) = self.new else { return Vec::new() };
        let is_newly_a_reviewer = new.role.is_reviewer && self.old.is_some_and(|old| new.role.differs_from(&old.role));
        let is_gain = |change: &RouteChange| match change.before {
            Some(before) if before.state == State::Blocked => true,
            Some(_) => is_newly_a_reviewer,
            // A near tie that tips over the line makes no new review.
            None if self.old.is_some_and(|old| !old.role.is_reviewer && old.runs()) => is_newly_a_reviewer,
            None => new.role.is_reviewer,
        };
        self.changes(via, State::Open).filter(is_gain).collect()
    }

    /// The routes that are blocked, and were not.
    pub fn lost(&self, via: Via) -> Vec<RouteChange<'a>> {
        let is_loss = |change: &RouteChange| match change.before {
            // A scope may replace or deny what it inherits, if it always did.
            _ if change.route.is_borrowed && !self.is_in_the_same_scope(change) => false,
            Some(before) => before.state != State::Blocked,
            None => true,
        };
        let guess_if_borrowed =
            |change: RouteChange<'a>| RouteChange { is_guess: change.is_guess || change.route.is_borrowed, ..change };
        self.changes(via, State::Blocked).filter(is_loss).map(guess_if_borrowed).collect()
    }

    /// For one that is new, the base's agent or skill with the very same text.
    pub fn copied_from(&self) -> Option<&'a Review> {
        let id = self.new.filter(|_| self.old.is_none())?.definition()?.document.id?;
        self.diff.base.reviews.iter().find(|old| old.definition().is_some_and(|old| old.document.id == Some(id)))
    }

    /// Whether the base's side was an agent, or a skill with `context: fork`.
    pub fn was_isolated(&self) -> bool {
        self.old.is_some_and(|old| old.runs() && (old.agent().is_some() || old.skill().is_some_and(Skill::is_fresh)))
    }

    fn changes(&self, via: Via, state: State) -> impl Iterator<Item = RouteChange<'a>> {
        let routes =
            self.new.into_iter().flat_map(move |review| review.routes_via(via).map(move |route| (review, route)));
        routes.filter(move |(_, route)| route.state == state).filter_map(|(review, route)| {
            let scope = route.scope.as_ref().and_then(|scope| self.diff.scope_pair(&scope.dir));
            let may_be_a_template =
                self.old.is_none() && self.diff.is_in_new_scope(scope.map_or(review.path(), |scope| &scope.head.dir));
            let before = self.counterpart(route, scope);
            let mut change = RouteChange { review, route, before, scope, is_guess: false, may_be_a_template };
            change.is_guess = self.is_guess
                || route.is_guess
                || (may_be_a_template && is_test(&self.diff.head.scope_around(review.path()).dir))
                || (route.is_borrowed && !self.is_in_the_same_scope(&change));
            scope.is_none_or(|scope| !scope.is_gone).then_some(change)
        })
    }

    /// The base's route in the same scope, or else where the review used to be.
    fn counterpart(&self, route: &Route, scope: Option<&ScopePair>) -> Option<&'a Route> {
        let olds = || self.old.into_iter().flat_map(|old| old.routes_via(route.via));
        let in_scope = olds().find(|old| is_in(old, scope));
        let elsewhere = olds()
            .filter(|old| !old.is_borrowed && (!old.is_published || route.is_published || route.via == Via::Name));
        in_scope.or_else(|| elsewhere.max_by_key(|old| old.state == route.state))
    }

    fn is_in_the_same_scope(&self, change: &RouteChange) -> bool {
        change.before.is_some_and(|before| is_in(before, change.scope))
    }
}

fn is_in(old: &Route, scope: Option<&ScopePair>) -> bool {
    old.scope.as_ref().zip(scope.and_then(|pair| pair.base)).is_some_and(|(own, base)| own.dir == base.dir)
}
