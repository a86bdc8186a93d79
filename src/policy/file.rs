//! What one policy file says.

use jiff::civil::Date;

use crate::base::cause::Place;
use crate::base::rule::{Level, Rule};
use crate::claude::posture::{Forks, Posture};
use crate::claude::version::Version;

/// A value, and the line of the file that gave it.
#[derive(Clone, Debug)]
pub struct Item<T> {
    pub value: T,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Require {
    Declared,
    Guarded,
    Closed,
}

impl Require {
    pub fn name(self) -> &'static str {
        match self {
            Self::Declared => "declared",
            Self::Guarded => "guarded",
            Self::Closed => "closed",
        }
    }

    pub fn is_met_by(self, posture: &Posture) -> bool {
        match self {
            Self::Declared => posture.declared(),
            Self::Guarded => posture.forks >= Forks::Guarded,
            Self::Closed => posture.forks == Forks::Closed,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Waiver {
    pub rule: Rule,
    /// `None` is every subject.
    pub subject: Option<String>,
    pub reason: String,
    /// The last day on which it holds, in UTC.
    pub until: Date,
    pub until_line: u32,
}

#[derive(Clone, Debug, Default)]
pub struct PolicyFile {
    /// False for the defaults that stand in where there is no file.
    pub exists: bool,
    /// How messages name the file.
    pub origin: String,
    pub extends: Option<Item<String>>,
    pub allow: Vec<Item<String>>,
    pub claude_code: Option<Item<Version>>,
    pub require: Option<Item<Require>>,
    pub reviewers: Vec<Item<String>>,
    pub workers: Vec<Item<String>>,
    pub ignore: Vec<Item<String>>,
    pub rules: Vec<Item<(Rule, Level)>>,
    pub approvers: Vec<Item<String>>,
    pub waivers: Vec<Item<Waiver>>,
}

impl PolicyFile {
    pub fn set_level(&self, rule: Rule) -> Option<&Item<(Rule, Level)>> {
        self.rules.iter().rfind(|item| item.value.0 == rule)
    }

    /// The levels that a rule's mildest and gravest findings get.
    pub fn levels(&self, rule: Rule) -> [Level; 2] {
        match self.set_level(rule) {
            Some(item) => [item.value.1; 2],
            None if rule.needs_approval && !self.approvers.is_empty() => [Level::Error; 2],
            None => rule.range,
        }
    }

    /// Waivers whose year has too few digits, as in `27-03-01`. One that is in the base must still open.
    pub fn short_years(&self) -> impl Iterator<Item = &Item<Waiver>> {
        self.waivers.iter().filter(|waiver| waiver.value.until.year() < 1000)
    }

    pub fn extends_same(&self, other: &Self) -> bool {
        let parent = |file: &Self| file.extends.as_ref().map(|parent| parent.value.to_lowercase());
        parent(self) == parent(other)
    }

    pub fn version(&self) -> Version {
        self.claude_code.as_ref().map_or(Version::MEASURED, |item| item.value)
    }
}
