//! What makes a step that runs the check strong or weak, and what is said when that changes.

use crate::base::wording::code;
use crate::ci::Expression;

pub const REVIEW_EVENT: &str = "pull_request_review";

/// What a step would be weaker without.
#[derive(PartialEq)]
pub enum Strength {
    Event(&'static str),
    /// One of an event's `types`.
    Activity(&'static str, &'static str),
    Pattern(Filter, String),
    FailsOnWarnings,
    Policy(Expression),
    /// The repository that the Action comes from.
    Action(String),
}

/// What lets a pull request past a step.
#[derive(PartialEq)]
pub enum Gap {
    Filter(Filter),
    Exclusion(Filter, String),
    Condition(Expression),
    /// The script runs the check on only some of its paths.
    Branch,
    Needs(String),
    ContinuesOnError(Expression),
    FailureDiscarded,
    NeverFails,
    OlderVersion(Expression),
    InvalidWorkflow,
}

/// Such as `paths` on `pull_request`.
#[derive(Clone, PartialEq)]
pub struct Filter {
    pub event: &'static str,
    pub key: String,
}

impl Strength {
    /// The finding's key, and its text.
    pub fn when_lost(&self) -> (String, String) {
        match self {
            Self::Event(event) => (format!("on {event}"), format!("It no longer runs on `{event}`.")),
            Self::Activity(event, kind) => {
                (format!("on {event} {kind}"), format!("It no longer runs when `{event}` is of the type `{kind}`."))
            }
            Self::Pattern(Filter { event, key }, pattern) => {
                (format!("on {event} {key} {pattern}"), format!("It no longer runs for {}.", code(pattern)))
            }
            Self::FailsOnWarnings => ("fail-on warning".to_owned(), "It no longer fails on warnings.".to_owned()),
            Self::Policy(_) => ("policy".to_owned(), "It no longer imposes this policy.".to_owned()),
            Self::Action(repository) => {
                (format!("uses {repository}"), format!("It no longer runs the Action from {}.", code(repository)))
            }
        }
    }

    pub fn event(&self) -> Option<&'static str> {
        match self {
            Self::Event(event) | Self::Activity(event, _) | Self::Pattern(Filter { event, .. }, _) => Some(event),
            _ => None,
        }
    }

    /// With no approvers, a review changes nothing, and anyone may choose which copy to run.
    pub fn needs_approvers(&self) -> bool {
        matches!(self, Self::Action(_)) || self.event() == Some(REVIEW_EVENT)
    }
}

impl Gap {
    /// The finding's key, and its text.
    pub fn when_gained(&self) -> (String, String) {
        let said = |key: &str, text: &str| (key.to_owned(), text.to_owned());
        match self {
            Self::Filter(Filter { event, key }) => {
                (format!("on {event} {key}"), format!("It filters `{event}` by {}.", code(key)))
            }
            Self::Exclusion(Filter { event, key }, pattern) => {
                (format!("on {event} {key} {pattern}"), format!("It leaves {} out of `{event}`.", code(pattern)))
            }
            Self::Condition(condition) => said(&format!("if {condition:?}"), "A job or step that is skipped passes."),
            Self::Branch => said("run if", "Its script can pass without running the check."),
            Self::Needs(job) => {
                said(&format!("needs {job}"), "A job whose `needs` fail is skipped, and a skipped job passes.")
            }
            Self::ContinuesOnError(when) => {
                said(&format!("continue-on-error {when:?}"), "With `continue-on-error` its failure blocks nothing.")
            }
            Self::FailureDiscarded => said("run status", "Its failure is thrown away."),
            Self::NeverFails => said("fail-on never", "With this `fail-on` it may block nothing."),
            Self::OlderVersion(version) => {
                said(&format!("claude-code {version:?}"), "It assumes an older Claude Code.")
            }
            Self::InvalidWorkflow => said("invalid", "GitHub would refuse the file, so the check would not run."),
        }
    }

    pub fn event(&self) -> Option<&'static str> {
        match self {
            Self::Filter(filter) | Self::Exclusion(filter, _) => Some(filter.event),
            _ => None,
        }
    }
}
