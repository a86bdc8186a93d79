//! A place that sends work to a review, and whether it gets there.

use std::sync::Arc;

use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::agent::{Agent, Obstacle, denial};
use crate::claude::configuration::Configuration;
use crate::claude::deny::DenyRule;
use crate::claude::document::Definition;
use crate::claude::roster::Roster;
use crate::claude::session::Session;
use crate::claude::skill::Skill;
use crate::claude::{BUILT_IN_AGENTS, BUILT_IN_REVIEWS, name_key};
use crate::language::calls::{Form, Target, Wording};

pub struct Call {
    pub place: Place,
    pub wording: Wording,
    /// The id of the launch that makes it.
    pub launch: Option<usize>,
    /// What it names, if the repository defines that.
    pub callee: Option<Arc<Definition>>,
    pub is_to_an_agent: bool,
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

    /// What keeps it from one of Claude Code's own commands.
    pub fn obstacle_to_built_in(&self) -> Option<&Cause> {
        match &self.reach {
            Reach::Blocked(obstacle) if self.callee.is_none() => Some(&obstacle.cause),
            _ => None,
        }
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
    /// A saved workflow's `agentType`, which must match exactly.
    Workflow,
}

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub session: &'a Session,
    /// Every agent and skill of the repository.
    pub everything: &'a Roster,
    pub configuration: &'a Configuration,
    pub may_load_more: bool,
    pub is_in_a_launch: bool,
    /// The skill whose text makes the calls.
    pub within: Option<&'a Skill>,
}

/// An agent or a skill of the repository.
#[derive(Clone, Copy)]
struct Callee<'a> {
    definition: &'a Arc<Definition>,
    is_agent: bool,
    is_in_a_plugin: bool,
}

impl<'a> Callee<'a> {
    fn agent(agent: &'a Agent) -> Self {
        Self { definition: &agent.definition, is_agent: true, is_in_a_plugin: agent.origin.is_plugin }
    }

    fn skill(skill: &'a Skill) -> Self {
        Self { definition: &skill.definition, is_agent: false, is_in_a_plugin: skill.origin.is_plugin }
    }
}

impl Resolver<'_> {
    pub fn resolve(&self, wording: Wording, place: Place, caller: Caller) -> Call {
        // `claude --agent NAME` starts a process of its own, whoever runs it.
        let caller = if wording.is_typed && wording.target == Target::Agent { Caller::Configuration } else { caller };
        let (callee, reach) = self.in_session(&wording, caller).unwrap_or_else(|| self.elsewhere(&wording));
        let is_to_an_agent = wording.target == Target::Agent || callee.is_some_and(|callee| callee.is_agent);
        Call {
            place,
            wording,
            launch: None,
            callee: callee.map(|callee| callee.definition.clone()),
            is_to_an_agent,
            reach,
        }
    }

    fn in_session(&self, wording: &Wording, caller: Caller) -> Option<(Option<Callee<'_>>, Reach)> {
        let (agent, skill) = find(&self.session.roster, wording, caller);
        let as_agent = agent.map(|agent| (Callee::agent(agent), self.obstacle_to_agent(agent, caller)));
        let as_skill = skill
            .map(|skill| (Callee::skill(skill), self.obstacle_to_skill(skill, wording, caller).map(Obstacle::certain)));
        let (callee, obstacle) = as_agent.into_iter().chain(as_skill).min_by_key(|(_, obstacle)| obstacle.is_some())?;
        Some((Some(callee), obstacle.map_or(Reach::Reaches, Reach::Blocked)))
    }

    fn obstacle_to_agent(&self, agent: &Agent, caller: Caller) -> Option<Obstacle> {
        let own_limit =
            |own: Option<&Agent>| own.and_then(|own| lacking(own, "Agent")).or_else(|| self.session.nesting_limit());
        let by_skill = || self.denied_by_skill(|rule| rule.denies_agent(&agent.definition.name));
        match caller {
            Caller::Configuration => self.session.obstacle_to_running(agent),
            Caller::Conversation | Caller::Workflow => {
                self.session.obstacle(agent).or_else(|| by_skill().map(Obstacle::certain))
            }
            Caller::Subagent(own) => {
                self.session.obstacle(agent).or_else(|| by_skill().or_else(|| own_limit(own)).map(Obstacle::certain))
            }
        }
    }

    fn obstacle_to_skill(&self, skill: &Skill, wording: &Wording, caller: Caller) -> Option<Cause> {
        let refusal = || {
            let by_skill = || self.denied_by_skill(|rule| rule.denies_skill(&skill.definition.name));
            self.session.obstacle_to_skill(skill).or_else(by_skill)
        };
        match caller {
            _ if wording.is_typed => self.session.obstacle_to_typing(skill, self.is_in_a_launch),
            Caller::Subagent(Some(own)) if own.preloads().contains(&&*wording.name) => skill.load_fault(),
            Caller::Subagent(Some(own)) => refusal().or_else(|| lacking(own, "Skill")),
            _ => refusal(),
        }
    }

    fn denied_by_skill(&self, denies: impl Fn(&DenyRule) -> bool) -> Option<Cause> {
        self.within?.deny_rules().find(denies).as_ref().map(denial)
    }

    /// For a name that the session's own roster does not have.
    fn elsewhere(&self, wording: &Wording) -> (Option<Callee<'_>>, Reach) {
        let (name, may_be_an_agent) = (&*wording.name, wording.target != Target::Skill);
        let (agent, skill) = find(self.everything, wording, Caller::Conversation);
        let callee = agent.map(Callee::agent).or(skill.map(Callee::skill));
        if self.may_load_more {
            return (callee, Reach::Unknown);
        }
        if may_be_an_agent && self.session.is_given_agent(name) {
            return (None, Reach::BuiltIn { is_fresh: true });
        }
        if let Some(Callee { is_agent, is_in_a_plugin: false, .. }) = callee
            && let Some(cause) = if is_agent { &self.session.without_agents } else { &self.session.without_skills }
        {
            return (callee, Reach::Blocked(Obstacle::certain(cause.clone())));
        }
        if !may_be_an_agent && let Some(&(_, is_fresh)) = BUILT_IN_REVIEWS.iter().find(|(own, _)| *own == name) {
            let obstacle = self.session.obstacle_to_built_in(name, wording.is_typed).map(Obstacle::certain);
            return (None, obstacle.map_or(Reach::BuiltIn { is_fresh }, Reach::Blocked));
        }
        if let Some(Callee { definition, .. }) = callee {
            // A key such as a skill's `agent` must match exactly, and this one is only nearly right.
            let is_misspelt = self.session.roster.agent(name).is_some_and(|own| own.definition.path == definition.path);
            return if is_misspelt { (None, Reach::Missing) } else { (callee, Reach::NotLoaded) };
        }
        if may_be_an_agent && BUILT_IN_AGENTS.iter().any(|own| name_key(own) == name_key(name)) {
            return (None, Reach::BuiltIn { is_fresh: true });
        }
        let is_of_a_foreign_plugin =
            name.split_once(':').is_some_and(|(plugin, _)| !self.configuration.has_plugin(plugin));
        (None, if is_of_a_foreign_plugin { Reach::Unknown } else { Reach::Missing })
    }
}

fn find<'r>(roster: &'r Roster, wording: &Wording, caller: Caller) -> (Option<&'r Agent>, Option<&'r Skill>) {
    let name = &*wording.name;
    let agent = match caller {
        _ if wording.target == Target::Skill => None,
        Caller::Configuration if wording.is_typed => {
            roster.agent(name).or_else(|| roster.agents_called(name).find(|_| !name.contains(':')))
        }
        Caller::Configuration | Caller::Workflow => roster.agent(name).filter(|agent| agent.definition.name == name),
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
