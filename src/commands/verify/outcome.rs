//! Whether a run's review happened. The first fault that applies is the outcome.

use anyhow::{Result, ensure};

use super::attempt::{Attempt, Failure, Purpose, State};
use super::run::{Halt, Run};
use crate::base::rule::Level;
use crate::github::posts::Posts;

pub enum Fault<'a> {
    NoRecord,
    /// claude-code-action does not run a workflow that differs from the default branch's.
    WorkflowEdited,
    NoTurn,
    UnknownSkill,
    Halted(Halt),
    NoResult,
    ReviewerCrashed,
    Unfinished,
    /// Attempts of one purpose, none of which was made good.
    Refused(Vec<&'a Attempt>),
    /// The shell hid a post's status, and the pull request shows that it failed.
    PostLost(&'a Attempt),
    Forked,
    /// The action held inline comments for later, and did not post them.
    HeldAndLost,
    NothingPosted,
}

impl Fault<'_> {
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::NoRecord | Self::WorkflowEdited | Self::NoTurn | Self::UnknownSkill => "not-started",
            Self::Halted(Halt::TurnLimit | Halt::CostLimit) => "cut-short",
            Self::Halted(_) | Self::NoResult | Self::ReviewerCrashed => "failed",
            Self::Unfinished => "unfinished",
            Self::Refused(_) | Self::PostLost(_) => "refused",
            Self::Forked => "not-fresh",
            Self::HeldAndLost | Self::NothingPosted => "undelivered",
        }
    }

    pub fn level(&self) -> Level {
        match self {
            Self::WorkflowEdited | Self::HeldAndLost | Self::NothingPosted => Level::Warning,
            _ => Level::Error,
        }
    }
}

/// A run, and what its pull request shows, if that was looked up.
pub struct Evidence<'a> {
    pub run: &'a Run,
    pub posts: Option<&'a Posts>,
}

impl<'a> Evidence<'a> {
    /// `None` if the review happened.
    pub fn fault(&self) -> Result<Option<Fault<'a>>> {
        let fault = self.at_start().or_else(|| self.at_end()).or_else(|| self.refusal()).or_else(|| self.fork());
        if fault.is_some() || self.was_delivered() || self.posts.is_some_and(|posts| posts.new_by_reviewer > 0) {
            return Ok(fault);
        }
        ensure!(
            self.run.has_conversation,
            "a bare `json` result does not show whether anything was posted; add `--verbose`, or use `--output-format stream-json`"
        );
        let is_held = self.run.attempts.iter().any(|attempt| attempt.state == State::Held);
        Ok(Some(if is_held { Fault::HeldAndLost } else { Fault::NothingPosted }))
    }

    fn with(&self, purposes: &[Purpose]) -> impl Iterator<Item = &'a Attempt> {
        self.run.attempts.iter().filter(|attempt| purposes.contains(&attempt.purpose))
    }

    /// Where among the attempts one of these first succeeded.
    fn first_done(&self, purposes: &[Purpose]) -> Option<usize> {
        self.run.attempts.iter().position(|attempt| purposes.contains(&attempt.purpose) && attempt.state == State::Done)
    }

    fn has_done(&self, purposes: &[Purpose]) -> bool {
        self.first_done(purposes).is_some()
    }

    fn failed(&self, purposes: &[Purpose]) -> Vec<&'a Attempt> {
        self.with(purposes).filter(|attempt| matches!(attempt.state, State::Failed(_))).collect()
    }

    fn has_read(&self) -> bool {
        self.has_done(&[Purpose::ReadsChange, Purpose::ReadsFile]) || self.run.has_unseen_calls
    }

    /// Whether the record alone shows a delivery.
    pub fn shows_delivery(&self) -> bool {
        // What the progress comment said before the change was read is no review of it.
        let read_at = self.first_done(&[Purpose::ReadsChange]).unwrap_or(0);
        let is_update = |attempt: &Attempt| attempt.purpose == Purpose::UpdatesProgress && attempt.state == State::Done;
        self.run.has_structured_output
            || self.has_done(&[Purpose::Posts])
            || self.run.attempts[read_at..].iter().any(is_update)
    }

    /// Whether a post that the record leaves open counts as made.
    fn is_credited(&self, attempt: &Attempt) -> bool {
        match (attempt.state, self.posts) {
            (State::Held, Some(posts)) => posts.inline > 0,
            (State::Held, None) => true,
            (State::Unclear, Some(posts)) if posts.by_reviewer > 0 || posts.by_anyone == 0 => posts.by_reviewer > 0,
            (State::Unclear, _) => !attempt.prints_its_address(),
            _ => false,
        }
    }

    pub fn was_delivered(&self) -> bool {
        self.shows_delivery() || self.run.attempts.iter().any(|attempt| self.is_credited(attempt))
    }

    /// Whether the job of a reviewer or a skill that did not run was done all the same. An author's own review is no substitute.
    fn was_reviewed_otherwise(&self) -> bool {
        // A skill that ran earlier may be the very one that asked for the reviewer.
        let starts = [Purpose::StartsReviewer, Purpose::StartsSkill];
        let is_last_done = self.with(&starts).last().is_some_and(|last| last.state == State::Done);
        self.has_done(&[Purpose::StartsReviewer])
            || is_last_done
            || (self.has_read() && self.was_delivered() && !self.has_done(&[Purpose::Edits]))
    }

    fn at_start(&self) -> Option<Fault<'a>> {
        let Run { has_ended, turns, has_calls, has_conversation, has_cost, .. } = *self.run;
        // A forked skill reports no turns either, and in a bare result only its cost shows.
        if has_ended && turns == 0 && !has_calls && (has_conversation || !has_cost) {
            return Some(Fault::NoTurn);
        }
        let is_unknown = self.with(&[Purpose::StartsSkill]).any(|skill| skill.state == State::Failed(Failure::Missing));
        (is_unknown && !self.was_reviewed_otherwise()).then_some(Fault::UnknownSkill)
    }

    fn at_end(&self) -> Option<Fault<'a>> {
        let was_delivered = self.was_delivered();
        if !self.run.has_ended {
            return Some(Fault::NoResult);
        }
        if let Some(halt) = self.run.halt.or(self.run.earlier_halt.filter(|_| !was_delivered)) {
            return Some(Fault::Halted(halt));
        }
        // With nothing delivered, any subagent may be the one that the review waited for.
        let needed = [Purpose::StartsReviewer, Purpose::StartsHelper];
        let any_is =
            |state: State| self.with(&needed[..if was_delivered { 1 } else { 2 }]).any(|agent| agent.state == state);
        if any_is(State::Crashed) && !self.was_reviewed_otherwise() {
            return Some(Fault::ReviewerCrashed);
        }
        (any_is(State::Running) || (any_is(State::Stopped) && !self.was_reviewed_otherwise()))
            .then_some(Fault::Unfinished)
    }

    fn refusal(&self) -> Option<Fault<'a>> {
        let (was_delivered, has_read) = (self.was_delivered(), self.has_read());
        let needs: [(&[Purpose], bool); 4] = [
            (&[Purpose::ReadsChange, Purpose::Prepares], has_read),
            (&[Purpose::StartsReviewer, Purpose::StartsSkill], self.was_reviewed_otherwise()),
            (&[Purpose::Posts, Purpose::UpdatesProgress], was_delivered),
            // A review can do without the description, as when its prompt holds the diff, and without a helper.
            (&[Purpose::Describes, Purpose::StartsHelper], has_read || was_delivered),
        ];
        let mut unmet = needs.into_iter().filter(|(_, is_met)| !is_met).map(|(purposes, _)| self.failed(purposes));
        if let Some(failed) = unmet.find(|failed| !failed.is_empty()) {
            return Some(Fault::Refused(failed));
        }
        let is_refuted = !was_delivered && self.posts.is_some_and(|posts| posts.by_anyone == 0);
        self.run
            .attempts
            .iter()
            .find(|attempt| attempt.state == State::Unclear)
            .filter(|_| is_refuted)
            .map(Fault::PostLost)
    }

    /// A fork inherits only what came before it.
    fn fork(&self) -> Option<Fault<'a>> {
        let after_work = &self.run.attempts[self.first_done(&[Purpose::Edits])?..];
        let is_forked = |attempt: &Attempt| {
            attempt.purpose == Purpose::StartsReviewer && attempt.is_fork && attempt.state == State::Done
        };
        after_work.iter().any(is_forked).then_some(Fault::Forked)
    }
}
