//! How far a repository is in the roll-out.

use anyhow::Result;
use serde::Serialize;

use super::required::Required;
use crate::commands::rollout::branch::INSTALL_BRANCH;
use crate::github::organisation::pulls_from;
use crate::github::{ApiError, Client};
use crate::policy::workflow::Step;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    NotInstalled,
    /// The pull request of `rollout` is open.
    Proposed,
    /// The check runs, and is not known to stop a merge.
    Warning,
    Required,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::NotInstalled, Self::Proposed, Self::Warning, Self::Required];

    pub fn of(client: &Client, repository: &str, required: Required, steps: &[Step]) -> Result<Self> {
        if required == Required::Yes {
            return Ok(Self::Required);
        }
        if !steps.is_empty() {
            return Ok(Self::Warning);
        }
        let pulls = match pulls_from(client, repository, INSTALL_BRANCH) {
            // A token that reads only contents is enough for the rest.
            Err(error) if ApiError::refusal(&error).is_some() => Vec::new(),
            pulls => pulls?,
        };
        Ok(if pulls.iter().any(|pull| pull.is_open()) { Self::Proposed } else { Self::NotInstalled })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NotInstalled => "not installed",
            Self::Proposed => "proposed",
            Self::Warning => "warning",
            Self::Required => "required",
        }
    }
}
