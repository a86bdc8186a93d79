//! What the rules and the check ask of one map.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::call::{Call, Reach};
use super::{Map, Review, Reviewer};
use crate::claude::document::{Definition, Document};
use crate::claude::frontmatter::Frontmatter;
use crate::language;
use crate::language::calls::Form;
use crate::launch::Launch;

impl Map {
    pub fn launch_of(&self, review: &Review) -> Option<&Launch> {
        if let Reviewer::Launch(index) = review.who { self.launches.get(index) } else { None }
    }

    pub fn review_of(&self, launch: &Launch) -> &Review {
        let is_its_own = |review: &&Review| matches!(review.who, Reviewer::Launch(id) if id == launch.id);
        self.reviews.iter().find(is_its_own).expect("every launch is on the map")
    }

    /// The launches whose whole conversation runs as this agent.
    pub fn launches_running_as(&self, agent: &Review) -> impl Iterator<Item = &Review> {
        let launches =
            agent.callers.iter().filter_map(|&index| self.calls[index].launch).map(|index| &self.launches[index]);
        let runs_as_it =
            |launch: &&Launch| launch.session.running_as().is_some_and(|own| own.definition.path == agent.path());
        launches.filter(runs_as_it).map(|launch| self.review_of(launch))
    }

    /// Whether a file among the agents has no frontmatter because another file has it read by its path.
    pub fn is_only_a_prompt(&self, review: &Review) -> bool {
        let Some(own) = review.agent().map(|agent| &agent.definition) else { return false };
        let below = own.path.rsplit_once(".claude/").map_or(&*own.path, |(_, below)| below);
        matches!(own.document.frontmatter, Frontmatter::Absent)
            && review.callers.iter().all(|&index| self.calls[index].wording.form != Form::Literal)
            && self.agent_files_named.get_or_init(|| self.find_agent_files_named()).contains(below)
    }

    /// Each `agents/….md` in the text of an agent, a skill or an instruction.
    fn find_agent_files_named(&self) -> HashSet<String> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)agents/[\w./-]+\.md").expect("valid"));
        self.instructions
            .iter()
            .flat_map(|reader| PATH.find_iter(&reader.definition.document.text))
            .map(|path| path.as_str().to_owned())
            .collect()
    }

    /// An agent with no Skill tool names skills as reading, or as the next step for a person. A reviewer with no
    /// Agent tool names its peers to say whose matter something is.
    pub(super) fn is_advice_in_an_agent(&self, call: &Call) -> bool {
        let only_advises = |review: &Review| {
            let agent = review.agent().filter(|agent| agent.definition.real_path == call.place.path);
            agent.is_some_and(|agent| match call.is_to_an_agent {
                true => agent.lacks("Agent").is_some() && (review.role.is_reviewer || !review.runs()),
                false => agent.lacks("Skill").is_some(),
            })
        };
        call.wording.form != Form::Literal && self.reviews.iter().any(only_advises)
    }

    /// Claude Code's own commands that a launch starts with. No other review stands for them.
    pub(super) fn built_ins_typed_by(&self, review: &Review) -> impl Iterator<Item = &Call> {
        let (calls, launch) = match review.who {
            Reviewer::Launch(index) => (&self.calls[..], Some(index)),
            _ => (&[][..], None),
        };
        calls.iter().filter(move |call| call.launch == launch && call.wording.is_typed && call.callee.is_none())
    }

    /// Whether a launch is told to start subagents.
    pub fn delegates(&self, launch: &Launch) -> bool {
        let is_by_prompt = |call: &Call| call.launch == Some(launch.id) && !call.wording.is_typed;
        let starts_agents = |document: &Document| !language::delegations(document).is_empty();
        let typed = launch.typed_command();
        match typed.and_then(|name| launch.session.roster.skill(name)) {
            Some(skill) => !skill.is_fresh() && starts_agents(&skill.definition.document),
            None if typed == Some("code-review:code-review") => true,
            None => {
                self.calls.iter().any(|call| is_by_prompt(call) && call.is_to_an_agent)
                    || starts_agents(&Document::from_text(&*launch.task))
            }
        }
    }

    /// Whether a review skill leaves the judging to agents or to another process.
    pub fn hands_on(&self, definition: &Definition) -> bool {
        let is_its_own = |call: &&Call| {
            call.place.path == definition.real_path && Some(call.place.line) != definition.document.line_of("agent")
        };
        let starts_fresh = |call: &Call| {
            call.is_to_an_agent
                || matches!(call.reach, Reach::BuiltIn { is_fresh: true })
                || call.callee.as_ref().is_some_and(|callee| self.is_fresh_file(&callee.real_path))
        };
        *self.readings[&definition.path].hands_on.get_or_init(|| language::hands_on(&definition.document))
            || self.calls.iter().filter(is_its_own).any(|call| !call.is_guess() && starts_fresh(call))
    }

    /// Whether a file is that of a reviewer or of an isolated skill, whose conversation is not the author's.
    pub(super) fn is_fresh_file(&self, path: &str) -> bool {
        let mut defined_there = self.instructions.iter().filter(|instruction| instruction.definition.real_path == path);
        defined_there.any(|instruction| match &instruction.of {
            Some(Reviewer::Skill(skill)) => skill.is_fresh(),
            Some(_) => self.role(&instruction.definition).is_reviewer,
            None => false,
        })
    }

    /// Whether a call is a review skill's `agent`.
    pub(super) fn is_in_a_review_skill(&self, call: &Call) -> bool {
        let is_its_key = |review: &Review| {
            review
                .skill()
                .is_some_and(|skill| skill.definition.place_of("agent") == call.place && skill.agent().is_some())
        };
        self.reviews.iter().any(|review| review.role.is_reviewer && is_its_key(review))
    }

    pub(super) fn enables_foreign_plugin(&self, call: &Call) -> bool {
        let plugin = call.wording.name.split(':').next();
        let layers = &self.scope_around(&call.place.path).settings;
        let is_from_elsewhere = |market: &str| !self.configuration.has_marketplace(market);
        let mut enabled = layers
            .iter()
            .flat_map(|layer| &layer.enabled_plugins)
            .filter(|(_, is_on)| is_on.value)
            .filter_map(|(id, _)| id.split_once('@'));
        enabled.any(|(name, market)| Some(name) == plugin && is_from_elsewhere(market))
    }

    pub(super) fn hides_any_agents(&self) -> bool {
        self.unseen_dirs.iter().any(|dir| dir.holds != "rules")
    }
}
