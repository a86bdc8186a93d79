//! Whether Claude can start forks, given the settings in force.

use std::sync::Arc;

use serde::Serialize;

use super::deny::DenyRule;
use super::settings::{Setting, Settings, State};
use super::version::Version;
use super::{FORK_VARIABLE, switch};
use crate::base::cause::Place;
use crate::base::wording::code;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Forks {
    Open,
    Guarded,
    Closed,
}

impl Forks {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Guarded => "guarded",
            Self::Closed => "closed",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Posture {
    pub forks: Forks,
    /// The value of the fork variable that wins.
    pub variable: Option<Setting<String>>,
    /// A rule that really stops forks.
    pub rule: Option<DenyRule>,
    /// The guard, if it runs.
    pub guard: Option<Place>,
    /// Something that closes forks without declaring a posture, and its description.
    pub side_effect: Option<Setting<String>>,
    /// Fork mode is on, whether or not a rule then refuses each fork.
    pub fork_mode: bool,
    /// A settings file is out of sight, so `open` is only a guess.
    pub unseen: bool,
}

impl Posture {
    /// `layers` go from the highest precedence to the lowest.
    pub fn of(layers: &[Arc<Settings>], version: Version, unattended: bool) -> Self {
        let env = |name: &str| layers.iter().find_map(|layer| layer.env.get(name));
        let variable = env(FORK_VARIABLE).cloned();
        let fork_mode = variable
            .as_ref()
            .and_then(|variable| switch(&variable.value))
            .unwrap_or(version.forks_by_default(unattended))
            && version.has_forks();
        let stops =
            |rule: &&DenyRule| if version.names_forks() { rule.denies_forks() } else { rule.denies_every_agent() };
        let rule = layers.iter().flat_map(|layer| &layer.deny).find(stops).cloned();
        let hooks_run =
            !layers.iter().find_map(|layer| layer.hooks_disabled.as_ref()).is_some_and(|disabled| disabled.value);
        let can_guard = hooks_run && version.names_forks();
        let guard = if can_guard { layers.iter().find_map(|layer| layer.guard.clone()) } else { None };
        let forks = match (&rule, &guard) {
            (None, None) if fork_mode => Forks::Open,
            (None, Some(_)) if fork_mode => Forks::Guarded,
            _ => Forks::Closed,
        };
        let unseen = layers.iter().any(|layer| matches!(layer.state, State::Unseen(_)));
        let mut posture = Self { forks, variable, rule, guard, side_effect: None, fork_mode, unseen };
        if let Some(rule) = layers.iter().find_map(|layer| layer.asks_first.as_ref()) {
            posture.close(
                rule.place.clone(),
                format!("{} under `ask` lets no agent start unless a person allows it", code(&rule.text)),
            );
        }
        posture
    }

    pub fn close(&mut self, place: Place, why: String) {
        self.forks = Forks::Closed;
        self.side_effect = Some(Setting { value: why, place });
    }

    pub fn declarations(&self) -> impl Iterator<Item = &Place> {
        self.variable
            .iter()
            .map(|variable| &variable.place)
            .chain(self.rule.iter().map(|rule| &rule.place))
            .chain(&self.guard)
    }

    pub fn declared(&self) -> bool {
        self.declarations().next().is_some()
    }

    pub fn is_known_open(&self) -> bool {
        self.forks == Forks::Open && !self.unseen
    }

    /// The line that decides the posture, and what it says.
    pub fn reason(&self) -> (Option<&Place>, String) {
        let variable = self
            .variable
            .as_ref()
            .map(|variable| (Some(&variable.place), format!("`{FORK_VARIABLE}` is {}", code(&variable.value))));
        match (&self.rule, &self.side_effect, &self.guard) {
            (Some(rule), ..) => (Some(&rule.place), format!("{} is denied", code(&rule.text))),
            (_, Some(effect), _) => (Some(&effect.place), effect.value.clone()),
            (_, _, Some(guard)) if self.forks == Forks::Guarded => {
                (Some(guard), "`forkfence hook` turns reviews away".to_owned())
            }
            _ if self.unseen && self.forks == Forks::Open => (None, "its settings cannot be read".to_owned()),
            _ => variable.unwrap_or((None, "nothing is declared, so the version's default applies".to_owned())),
        }
    }
}
