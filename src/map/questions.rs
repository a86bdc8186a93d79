//! What the rules and the check ask of one map.

use super::call::{Call, Reach};
use super::{Map, Review, Reviewer};
use crate::claude::document::{Definition, Document};
use crate::claude::frontmatter::Frontmatter;
use crate::language;
use crate::language::calls::Form;
use crate::language::roles::{Job, Role, jobs};
use crate::launch::Launch;
use crate::source::syntax::text;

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

    /// Whether a file among the agents has no frontmatter because a skill or an agent reads it by its path.
    pub fn is_only_a_prompt(&self, review: &Review) -> bool {
        let Some(own) = review.agent().map(|agent| &agent.definition) else { return false };
        let below = own.path.rsplit_once(".claude/").map_or(&*own.path, |(_, below)| below);
        let readers = || self.instructions.iter().filter(|instruction| instruction.of.is_some());
        matches!(own.document.frontmatter, Frontmatter::Absent)
            && review.callers.iter().all(|&index| self.calls[index].wording.form != Form::Literal)
            && readers().any(|reader| reader.definition.document.text.contains(below))
    }

    /// Claude Code's own commands that a launch starts with. No other review stands for them.
    pub(super) fn built_ins_typed_by(&self, review: &Review) -> impl Iterator<Item = &Call> {
        let (calls, launch) = match review.who {
            Reviewer::Launch(index) => (&self.calls[..], Some(index)),
            _ => (&[][..], None),
        };
        calls.iter().filter(move |call| call.launch == launch && call.wording.is_typed && call.callee.is_none())
    }

    /// The first sure call by which the conversation that wrote a change sends it to a review.
    pub fn call_from_the_author(&self, review: &Review) -> Option<&Call> {
        let calls_to = |review: &Review| {
            let calls = review.callers.iter().map(|&index| &self.calls[index]);
            Vec::from_iter(calls.filter(|call| call.reaches() && !call.is_guess() && !call.wording.is_typed))
        };
        let reviewer_making = |call: &Call| {
            self.reviews.iter().filter(|review| review.role.is_reviewer).find(|review| {
                match (&review.who, call.launch) {
                    (Reviewer::Launch(own), launch) => Some(*own) == launch,
                    (_, None) => review.definition().is_some_and(|own| own.real_path == call.place.path),
                    _ => false,
                }
            })
        };
        let is_the_authors = |call: &Call| reviewer_making(call).is_none() && !self.is_fresh_file(&call.place.path);
        // An inline review passes on the conversation that it was called in.
        let is_passed_on = |call: &Call| {
            let inline = reviewer_making(call).filter(|caller| caller.skill().is_some_and(|skill| !skill.is_fresh()));
            inline.is_some_and(|caller| calls_to(caller).into_iter().any(is_the_authors))
        };
        calls_to(review).into_iter().find(|call| is_the_authors(call) || is_passed_on(call))
    }

    /// Calls that give a review to a worker with `memory`, which starts from the notes that it took at work.
    pub fn reviews_from_a_workers_memory(&self) -> impl Iterator<Item = (&Review, &Call)> {
        let remembers = |review: &&Review| {
            review.role.is_sure_worker()
                && review.agent().is_some_and(|agent| agent.memory().is_some())
                && self.scope_around(review.path()).has_memory()
        };
        let first_job = |call: &Call| {
            let source = self.text(&call.place.path)?;
            let (_, task) = text::line(&source, call.place.line)?.rsplit_once(&call.wording.name)?;
            let (job, _) = jobs(task).into_iter().next()?;
            Some(if job == Job::Review && Role::of_task(task).is_likely_reviewer() { Job::Review } else { Job::Work })
        };
        self.reviews.iter().filter(remembers).filter_map(move |worker| {
            let calls = worker.callers.iter().map(|&index| &self.calls[index]);
            let calls = Vec::from_iter(calls.filter(|call| call.reaches() && !call.is_guess()));
            // A specialist that is only asked for its opinion has no notes on this work.
            let does_the_work = calls.iter().any(|call| first_job(call) == Some(Job::Work));
            Some((worker, *calls.iter().find(|call| does_the_work && first_job(call) == Some(Job::Review))?))
        })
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
