//! The keys of a policy file.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Version,
    Extends,
    Allow,
    ClaudeCode,
    Require,
    Reviewers,
    Workers,
    Ignore,
    Rules,
    Approvers,
    Waivers,
}

impl Key {
    /// The keys that a central policy's `allow` may name.
    pub const LOOSENABLE: [Self; 8] = [
        Self::ClaudeCode,
        Self::Require,
        Self::Reviewers,
        Self::Workers,
        Self::Ignore,
        Self::Rules,
        Self::Approvers,
        Self::Waivers,
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Version, Self::Extends, Self::Allow].into_iter().chain(Self::LOOSENABLE)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::Extends => "extends",
            Self::Allow => "allow",
            Self::ClaudeCode => "claude_code",
            Self::Require => "require",
            Self::Reviewers => "reviewers",
            Self::Workers => "workers",
            Self::Ignore => "ignore",
            Self::Rules => "rules",
            Self::Approvers => "approvers",
            Self::Waivers => "waivers",
        }
    }
}
