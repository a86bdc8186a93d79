//! A place that sends work to a review, and whether it gets there.

use std::sync::Arc;

use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::agent::{Agent, Obstacle};
use crate::claude::configuration::Configuration;
use crate::claude::document::Definition;
use crate::claude::roster::Roster;
use crate::claude::session::Session;
use crate::claude::skill::Skill;
use crate::claude::{BUILT_IN_AGENTS, BUILT_IN_REVIEWS, name_key};
use crate::language::calls::{Form, Target, Wording};

pub struct Call {
    pub place: Place,
    pub wording: Wording,
    /// The index of the launch that makes it.
    pub launch: Option<usize>,
    /// What it names, if the repository defines that.
    pub callee: Option<Arc<Definition>>,
    pub reach: Reach,
}

pub enum Reach {
    Reaches,
    Blocked(Obstacle),
    /// The callee is defined where the caller's session does not look.
    NotLoaded,
    /// Nothing in the repository has the name.
    Missing,
    /// Claude Code has it with no file: it is built in, or `--agents` defines it.
    BuiltIn {
        is_fresh: bool,
    },
    /// A plugin from another repository, or a launch that cannot be worked out.
    Unknown,
}

impl Call {
    pub fn reaches(&self) -> bool {
        matches!(self.reach, Reach::Reaches | Reach::BuiltIn { .. })
    }

    pub fn is_to_an_agent(&self) -> bool {
        self.wording.target == Target::Agent
            || self.callee.as_ref().is_some_and(|callee| callee.path.contains("agents/"))
    }

    pub fn is_guess(&self) -> bool {
        self.wording.form == Form::Implied
    }
}

/// Who makes a call.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Conversation,
    /// A subagent, with its definition if the repository has it.
    Subagent(Option<&'a Agent>),
    /// `--agent`, the `agent` setting or a skill's `agent`, which no deny rule stops.
    Configuration,
}

pub struct Resolver<'a> {
    pub session: &'a Session,
    /// Every agent and skill of the repository.
    pub everything: &'a Roster,
    pub configuration: &'a Configuration,
    pub may_load_more: bool,
}

impl Resolver<'_> {
    pub fn resolve(&self, wording: Wording, place: Place, caller: Caller) -> Call {
        let (callee, reach) = self.in_session(&wording, caller).unwrap_or_else(|| self.elsewhere(&wording));
        Call { place, wording, launch: None, callee, reach }
    }

    fn in_session(&self, wording: &Wording, caller: Caller) -> Option<(Option<Arc<Definition>>, Reach)> {
        let (agent, skill) = find(&self.session.roster, wording, caller);
        let as_agent = agent.map(|agent| (&agent.definition, self.obstacle_to_agent(agent, caller)));
        let as_skill = skill
            .map(|skill| (&skill.definition, self.obstacle_to_skill(skill, wording, caller).map(Obstacle::certain)));
        let (definition, obstacle) =
            as_agent.into_iter().chain(as_skill).min_by_key(|(_, obstacle)| obstacle.is_some())?;
        Some((Some(definition.clone()), obstacle.map_or(Reach::Reaches, Reach::Blocked)))
    }

    fn obstacle_to_agent(&self, agent: &Agent, caller: Caller) -> Option<Obstacle> {
        match caller {
            Caller::Configuration => self.session.obstacle_to_running(agent),
            Caller::Conversation => self.session.obstacle(agent),
            Caller::Subagent(own) => {
                let own_limit = || own.and_then(|own| lacking(own, "Agent")).or_else(|| self.session.nesting_limit());
                self.session.obstacle(agent).or_else(|| own_limit().map(Obstacle::certain))
            }
        }
    }

    fn obstacle_to_skill(&self, skill: &Skill, wording: &Wording, caller: Caller) -> Option<Cause> {
        match caller {
            _ if wording.is_typed => self.session.obstacle_to_typing(skill),
            Caller::Subagent(Some(own)) if own.preloads().contains(&&*wording.name) => skill.load_fault(),
            Caller::Subagent(Some(own)) => self.session.obstacle_to_skill(skill).or_else(|| lacking(own, "Skill")),
            _ => self.session.obstacle_to_skill(skill),
        }
    }

    fn elsewhere(&self, wording: &Wording) -> (Option<Arc<Definition>>, Reach) {
        let (name, target) = (&*wording.name, wording.target);
        let (agent, skill) = find(self.everything, wording, Caller::Conversation);
        let as_agent = agent.map(|agent| (&agent.definition, agent.origin, &self.session.without_agents));
        let defined = as_agent.or(skill.map(|skill| (&skill.definition, skill.origin, &self.session.without_skills)));
        let built_in = BUILT_IN_REVIEWS.iter().find(|(own, _)| *own == name && target == Target::Skill);
        let reach = match (defined, built_in) {
            _ if self.may_load_more => Reach::Unknown,
            _ if target != Target::Skill && self.session.is_given_agent(name) => {
                return (None, Reach::BuiltIn { is_fresh: true });
            }
            (Some((_, origin, Some(cause))), _) if !origin.is_plugin => {
                Reach::Blocked(Obstacle::certain(cause.clone()))
            }
            (_, Some(&(_, is_fresh))) => return (None, Reach::BuiltIn { is_fresh }),
            // A key such as a skill's `agent` must match exactly, and this one is only nearly right.
            (Some((definition, ..)), _)
                if self.session.roster.agent(name).is_some_and(|agent| agent.definition.path == definition.path) =>
            {
                return (None, Reach::Missing);
            }
            (Some(_), _) => Reach::NotLoaded,
            _ if target != Target::Skill && BUILT_IN_AGENTS.iter().any(|own| name_key(own) == name_key(name)) => {
                Reach::BuiltIn { is_fresh: true }
            }
            _ if name.split_once(':').is_some_and(|(plugin, _)| !self.configuration.has_plugin(plugin)) => {
                Reach::Unknown
            }
            _ => Reach::Missing,
        };
        (defined.map(|(definition, ..)| definition.clone()), reach)
    }
}

fn find<'r>(roster: &'r Roster, wording: &Wording, caller: Caller) -> (Option<&'r Agent>, Option<&'r Skill>) {
    let name = &*wording.name;
    let agent = match caller {
        _ if wording.target == Target::Skill => None,
        Caller::Configuration if wording.is_typed => {
            roster.agent(name).or_else(|| roster.agents_called(name).find(|_| !name.contains(':')))
        }
        Caller::Configuration => roster.agent(name).filter(|agent| agent.definition.name == name),
        // Claude sees the list of agents, so in prose it finds a plugin's without the prefix.
        _ if wording.form != Form::Literal && !name.contains(':') => {
            roster.agent(name).or_else(|| roster.agents_called(name).next())
        }
        _ => roster.agent(name),
    };
    (agent, if wording.target == Target::Agent { None } else { roster.skill(name) })
}

fn lacking(caller: &Agent, tool: &str) -> Option<Cause> {
    let key = caller.lacks(tool)?;
    let advice = if key == "tools" {
        format!("Add `{tool}` to its `tools`")
    } else {
        format!("Take `{tool}` out of its `{key}`")
    };
    let text = format!(
        "{} is told to call it, and has no {tool} tool. {advice}, or have its own caller make the call.",
        code(&caller.definition.name)
    );
    Some(Cause::new(caller.definition.place_of(key), text))
}
