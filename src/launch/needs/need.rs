//! One thing that a review needs, and whether it has it.

use serde::Serialize;

use crate::base::cause::Cause;

/// What a review must be able to do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    Start,
    Read,
    Deliver,
    Fail,
}

/// Each is paired across a change by itself. In the order in which a run meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requirement {
    // To run as widely as it did.
    SwitchedOn,
    NewPulls,
    LaterPushes,
    ReadyPulls,
    EveryPath,
    MainBranch,
    // To start.
    ValidWorkflow,
    Trigger,
    Label,
    AcceptedEvent,
    Uncancelled,
    Script,
    Prompt,
    Token,
    Key,
    Forks,
    Bot,
    Plugin,
    Flags,
    KnownName,
    // To read.
    Checkout,
    Number,
    Instructions,
    Change,
    // To deliver.
    Delivery,
    Posting,
    InlineComments,
    ProgressComment,
    Permission,
    // To fail.
    FailsWithoutKey,
    FailsOnError,
    FailsOnRejection,
    FailsOnSilence,
    Time,
    Verified,
}

/// What becomes of a review without it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Narrows,
    Breaks,
    FailsOpen,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Met,
    Unknown,
    /// The review lacks it, and may be meant to. It is a fault only to lose it.
    Absent,
    Unmet,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub requirement: Requirement,
    pub state: State,
    /// Only some runs are hit, or it rests on a guess.
    pub is_minor: bool,
    /// Its `key` tells apart several of one requirement: the file, the flag or the bot.
    pub because: Cause,
}

impl Requirement {
    pub fn what(self) -> What {
        match self {
            _ if self >= Self::FailsWithoutKey => What::Fail,
            _ if self >= Self::Delivery => What::Deliver,
            _ if self >= Self::Checkout => What::Read,
            _ => What::Start,
        }
    }

    pub fn effect(self) -> Effect {
        match self.what() {
            What::Fail => Effect::FailsOpen,
            _ if self < Self::ValidWorkflow => Effect::Narrows,
            _ => Effect::Breaks,
        }
    }

    pub fn met(self, because: Cause) -> Need {
        Need { requirement: self, state: State::Met, is_minor: false, because }
    }

    pub fn unknown(self, because: Cause) -> Need {
        Need { state: State::Unknown, ..self.met(because) }
    }

    pub fn absent(self, because: Cause) -> Need {
        Need { state: State::Absent, ..self.met(because) }
    }

    pub fn unmet(self, because: Cause) -> Need {
        Need { state: State::Unmet, ..self.met(because) }
    }
}

impl Need {
    pub fn minor_if(self, is_minor: bool) -> Self {
        Self { is_minor: self.is_minor || is_minor, ..self }
    }

    pub fn keyed(self, key: &str) -> Self {
        Self { because: self.because.with_key(key), ..self }
    }

    /// Whether, for want of it, the review never does its job.
    pub fn stops_the_review(&self) -> bool {
        self.state == State::Unmet && !self.is_minor && self.requirement.what() != What::Fail
    }

    /// Whether a report lists it. How widely a review runs is said in other words, and `Delivery` speaks for `Posting`.
    pub fn is_listed(&self) -> bool {
        let is_said_otherwise =
            self.requirement.effect() == Effect::Narrows || self.requirement == Requirement::Posting;
        self.state == State::Unmet || (self.state != State::Absent && !is_said_otherwise)
    }
}
