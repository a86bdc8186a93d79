//! Claude Code versions, and how forks behave in each.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u32, u32, u32);

impl Version {
    /// The newest version that was measured, and the one assumed by default.
    pub const MEASURED: Self = Self(2, 1, 358);
    const OLDEST_MEASURED: Self = Self(2, 1, 121);

    pub fn has_forks(self) -> bool {
        self.0 >= 2
    }

    /// Older versions ran subagents in the background only in fork mode.
    pub fn always_uses_background(self) -> bool {
        self >= Self(2, 1, 198)
    }

    /// Before this, a call with no `subagent_type` forked, and no rule could name a fork.
    pub fn names_forks(self) -> bool {
        self >= Self(2, 1, 176)
    }

    pub fn forks_by_default(self, unattended: bool) -> bool {
        self >= if unattended { Self(2, 1, 302) } else { Self(2, 1, 232) }
    }

    pub fn forks_like(self, other: Self) -> bool {
        let behaviour =
            |version: Self| (version.names_forks(), [false, true].map(|case| version.forks_by_default(case)));
        behaviour(self) == behaviour(other)
    }

    /// What a report must say of a version outside the measured range.
    pub fn caveat(self) -> Option<String> {
        let nearest = self.clamp(Self::OLDEST_MEASURED, Self::MEASURED);
        let age = if self > nearest { "newer" } else { "older" };
        (self != nearest).then(|| {
            format!("Claude Code {self} is {age} than any version measured, so the behaviour of {nearest} is assumed.")
        })
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Option<Vec<u32>> =
            text.trim().trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect();
        match parts.as_deref() {
            Some(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(format!(
                "{} is not a Claude Code version such as {}",
                crate::base::wording::code(text),
                Self::MEASURED
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
