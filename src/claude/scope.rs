//! Everything that Claude Code loads when it is started in one folder.

use std::sync::Arc;

use super::agent::{Agent, Obstacle};
use super::deny::DenyRule;
use super::is_fork_type;
use super::posture::Posture;
use super::settings::Settings;
use super::skill::Skill;
use super::version::Version;
use crate::base::cause::Cause;
use crate::base::wording::code;

pub struct Scope {
    pub dir: String,
    /// From the highest precedence to the lowest.
    pub settings: Vec<Arc<Settings>>,
    pub posture: Posture,
    /// Every file that Claude Code would look at, loaded or not.
    pub agents: Vec<Agent>,
    /// Those that won their name.
    pub skills: Vec<Skill>,
}

impl Scope {
    pub fn deny_rules(&self) -> impl Iterator<Item = &DenyRule> {
        self.settings.iter().flat_map(|layer| &layer.deny)
    }

    /// The agent that the main conversation runs as, if settings name one.
    fn main_agent(&self) -> Option<&Agent> {
        let name = &self.settings.iter().find_map(|layer| layer.main_agent.as_ref())?.value;
        self.agents.iter().rfind(|agent| agent.loaded() && agent.definition.name == *name)
    }

    pub fn main_agent_allows(&self, name: &str) -> bool {
        self.main_agent().and_then(Agent::delegates_only_to).is_none_or(|allowed| allowed.contains(&name))
    }

    /// What settings say of a skill: `off`, `user-invocable-only` and so on.
    pub fn skill_override(&self, name: &str) -> Option<&str> {
        self.settings.iter().find_map(|layer| layer.skill_overrides.get(name)).map(String::as_str)
    }

    /// Agents that change what the main conversation can delegate.
    pub(super) fn apply_side_effects(&mut self, version: Version) {
        if let Some(agent) = self
            .agents
            .iter()
            .find(|agent| agent.loaded() && version.names_forks() && is_fork_type(&agent.definition.name))
        {
            self.posture
                .close(agent.definition.place_of("name"), "an agent named `fork` replaces the built-in one".to_owned());
        }
        if let Some(rule) = self.settings.iter().find_map(|layer| layer.asks_first.as_ref()) {
            let cause = Cause::new(
                rule.place.clone(),
                format!(
                    "With {} under `ask`, each call waits for a person, and an unattended one is refused.",
                    code(&rule.text)
                ),
            );
            let obstacle = Obstacle { cause, certain: false, loaded: true };
            self.agents
                .iter_mut()
                .filter(|agent| agent.callable())
                .for_each(|agent| agent.obstacle = Some(obstacle.clone()));
        }
        let Some(setting) = self.settings.iter().find_map(|layer| layer.main_agent.clone()) else { return };
        let main = self.main_agent().cloned();
        let Some(allowed) = main.as_ref().and_then(Agent::delegates_only_to) else { return };
        let why = format!("the conversation runs as {}, whose `tools` do not allow it", code(&setting.value));
        if !allowed.contains(&"fork") {
            self.posture.close(setting.place.clone(), why.clone());
        }
        for agent in
            self.agents.iter_mut().filter(|agent| agent.callable() && !allowed.contains(&&*agent.definition.name))
        {
            let cause = Cause::new(setting.place.clone(), format!("It cannot be called: {why}."));
            agent.obstacle = Some(Obstacle { cause, certain: true, loaded: true });
        }
    }
}
