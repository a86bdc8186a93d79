//! One way that a review can run, and the standing that it gives the review.

use std::sync::Arc;

use serde::Serialize;

use crate::base::cause::Cause;
use crate::claude::session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// Started as itself.
    Name,
    /// Its job is handed to a fork subagent.
    Fork,
    /// A skill or a command runs in its caller's conversation.
    Inline,
    /// A worker starts with the skill's text.
    Preload,
    /// A launch goes on with the author's session.
    Resume,
    /// The author's transcript or output is put into its prompt.
    Transcript,
    /// A hook shows it the conversation, or has the author do it.
    Hook,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Blocked,
    /// Something outside the repository decides.
    Unknown,
}

#[derive(Clone)]
pub struct Route {
    /// The person's session that it runs in. A launch or a hook has only its own.
    pub scope: Option<Arc<Session>>,
    pub via: Via,
    pub state: State,
    pub because: Arc<Cause>,
    /// It rests on a reading of words, or on something out of sight.
    pub is_guess: bool,
    /// The scope has it from a folder above.
    pub is_borrowed: bool,
    /// The scope is only its plugin's own folder.
    pub is_published: bool,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Unavailable,
    Inherits,
    Forkable,
    Unknown,
    Fresh,
}

impl Via {
    pub fn words(self) -> &'static str {
        match self {
            Self::Name => "as itself",
            Self::Fork => "as a fork subagent",
            Self::Inline => "inline",
            Self::Preload => "preloaded by a worker",
            Self::Resume => "in a resumed session",
            Self::Transcript => "with a transcript",
            Self::Hook => "in a hook",
        }
    }
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unavailable => "unavailable",
            Self::Inherits => "inherits",
            Self::Forkable => "forkable",
            Self::Unknown => "unknown",
            Self::Fresh => "fresh",
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Unavailable => "cannot be called",
            Self::Inherits => "sees the conversation",
            Self::Forkable => "can go to a fork",
            Self::Unknown => "unknown",
            Self::Fresh => "starts fresh",
        }
    }
}

impl Route {
    pub fn new(via: Via, state: State, because: Cause) -> Self {
        Self {
            scope: None,
            via,
            state,
            because: Arc::new(because),
            is_guess: false,
            is_borrowed: false,
            is_published: false,
        }
    }

    pub fn guess_if(self, is_guess: bool) -> Self {
        Self { is_guess, ..self }
    }

    pub fn standing(&self) -> Standing {
        match (self.via, self.state) {
            (_, State::Unknown) => Standing::Unknown,
            (Via::Name, State::Blocked) => Standing::Unavailable,
            (Via::Name, _) | (_, State::Blocked) => Standing::Fresh,
            (Via::Fork, _) => Standing::Forkable,
            _ => Standing::Inherits,
        }
    }
}
