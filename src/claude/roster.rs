//! The agents and skills that a session finds on disk, by name. Sessions that find the same share one.

use foldhash::HashMap;

use super::agent::{self, Agent};
use super::skill::Skill;
use super::{name_key, short_name};

#[derive(Default)]
pub struct Roster {
    /// Every file that Claude Code would look at, loaded or not.
    pub agents: Vec<Agent>,
    /// Those that won their name.
    pub skills: Vec<Skill>,
    /// Indices by the key of the short name.
    agent_names: HashMap<String, Vec<usize>>,
    skill_names: HashMap<String, Vec<usize>>,
}

impl Roster {
    /// Later definitions beat earlier ones.
    pub fn new(mut agents: Vec<Agent>, mut skills: Vec<Skill>) -> Self {
        agent::mark_shadowed(&mut agents);
        skills.sort_by_key(|skill| (skill.loads(), skill.kind));
        let winners: std::collections::BTreeMap<String, Skill> =
            skills.into_iter().map(|skill| (skill.definition.name.clone(), skill)).collect();
        let mut roster = Self { agents, skills: winners.into_values().collect(), ..Self::default() };
        for (index, agent) in roster.agents.iter().enumerate() {
            roster.agent_names.entry(name_key(short_name(&agent.definition.name))).or_default().push(index);
        }
        for (index, skill) in roster.skills.iter().enumerate() {
            for name in skill.alias().iter().chain([&skill.definition.name]) {
                roster.skill_names.entry(name_key(short_name(name))).or_default().push(index);
            }
        }
        roster
    }

    /// The agent that a call finds: one that runs if there is one, and the exact spelling first.
    pub fn agent(&self, name: &str) -> Option<&Agent> {
        let key = name_key(name);
        let matching = self.agents_called(name).filter(|agent| name_key(&agent.definition.name) == key);
        matching.max_by_key(|agent| (agent.obstacle.is_none(), agent.definition.name == name))
    }

    /// Agents of this short name, whatever their plugin.
    pub fn agents_called(&self, name: &str) -> impl Iterator<Item = &Agent> + use<'_> {
        self.agent_names.get(&name_key(short_name(name))).into_iter().flatten().map(|&index| &self.agents[index])
    }

    /// A skill answers to its folder's name and to its `name` key. A plugin's need not be given its prefix.
    pub fn skill(&self, name: &str) -> Option<&Skill> {
        let candidates = self.skill_names.get(&name_key(short_name(name)))?.iter().map(|&index| &self.skills[index]);
        let fit = |skill: &Skill| {
            let names = [Some(skill.definition.name.clone()), skill.alias()];
            let exact = names.iter().flatten().position(|own| own.eq_ignore_ascii_case(name));
            let is_short = names.iter().flatten().any(|own| short_name(own).eq_ignore_ascii_case(name));
            exact.or(is_short.then_some(2))
        };
        candidates.filter_map(|skill| Some((fit(skill)?, skill))).min_by_key(|(fit, _)| *fit).map(|(_, skill)| skill)
    }
}
