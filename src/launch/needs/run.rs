//! A launch with all that its needs are judged from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::brief::Brief;
use super::need::{Need, Requirement, State};
use crate::base::cause::Cause;
use crate::base::wording::{code, listed};
use crate::ci::{Scenario, Step, Template, Value};
use crate::claude::flags::Flags;
use crate::claude::session::Session;
use crate::claude::settings::Settings;
use crate::launch::ci::action_release::{
    AUTOMATION_EVENTS, Behaviour, ENTITY_EVENTS, Generation, Product, Release, TRACKED_ACTIVITIES,
};
use crate::launch::invocation::CiStep;
use crate::launch::site::Site;
use crate::source::syntax::text;

pub(super) struct Run<'a> {
    pub site: &'a Site<'a>,
    pub flags: &'a Flags,
    pub session: &'a Session,
    pub ci: Option<&'a CiStep>,
    pub release: Option<Release>,
    pub brief: Brief<'a>,
    /// The settings that the launch itself is given, as against the project's.
    pub own_settings: Vec<Arc<Settings>>,
    /// The events on which its step may run.
    pub scenarios: Vec<Scenario<'a>>,
}

/// How the action answers an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    /// Claude is given the prompt and nothing else, as in a script.
    Agent,
    /// The action checks out the pull request, describes it, and keeps a comment for Claude to fill.
    Tag,
    /// It ends without starting Claude.
    Idle,
    /// It fails on this event.
    Refuses,
    /// It would run, but for `track_progress`.
    RefusesTracking,
    Unknown,
}

impl<'a> Run<'a> {
    pub fn new(site: &'a Site, session: &'a Session, told: &[&'a str], reads: &mut BTreeSet<String>) -> Result<Self> {
        let ci = site.invocation.ci.as_ref();
        let mut own_settings = if site.flags.loads("user") { site.user_settings(reads)? } else { Vec::new() };
        own_settings.extend(site.given_settings(reads)?);
        Ok(Self {
            site,
            flags: site.flags,
            session,
            ci,
            release: site.invocation.action.as_ref().map(|action| action.release),
            brief: Brief::new(site, session, told),
            own_settings,
            scenarios: ci.map(|ci| ci.job.reaching(ci.step())).unwrap_or_default(),
        })
    }

    /// Line zero is the launch's own.
    pub fn at(&self, line: u32, text: impl Into<String>) -> Cause {
        Cause::new(self.site.place(line), text)
    }

    /// With an edit to one line of the cause's file.
    pub fn with_edit(&self, cause: Cause, line: u32, edit: impl Fn(&str, &str) -> Option<String>) -> Cause {
        let place = self.site.place(line);
        let Some(source) = self.site.source_of(&place.path).filter(|_| place.path == cause.place.path) else {
            return cause;
        };
        let edited = text::line(&source, place.line).and_then(|written| edit(written, text::newline(&source)));
        cause.with_repair(&source, edited.and_then(|edited| text::replace_line(&source, place.line, &edited)))
    }

    pub fn step(&self) -> Option<&'a Step> {
        self.ci.map(CiStep::step)
    }

    pub fn earlier_steps(&self) -> impl Iterator<Item = &'a Step> + Clone + use<'a> {
        self.ci.into_iter().flat_map(CiStep::earlier)
    }

    pub fn later_steps(&self) -> impl Iterator<Item = &'a Step> + Clone + use<'a> {
        self.ci.into_iter().flat_map(CiStep::later)
    }

    /// On a machine that starts empty, so that what is not in the workflow is not there.
    pub fn is_on_a_new_machine(&self) -> bool {
        self.ci.is_some_and(|ci| ci.job.is_hosted)
    }

    pub fn is_main_action(&self) -> bool {
        self.release.is_some_and(|release| release.product == Product::Main)
    }

    /// An input that this release of the action reads.
    pub fn input(&self, name: &str) -> Option<&'a Template> {
        self.step()?.with.get(name).filter(|_| self.release.is_some_and(|release| release.has_input(name)))
    }

    /// An input that is given, and that this release does not read.
    pub fn ignored_input(&self, name: &str) -> Option<&'a Template> {
        self.step()?.with.get(name).filter(|_| self.release.is_some_and(|release| !release.has_input(name)))
    }

    pub fn input_on(&self, scenario: &Scenario, name: &str) -> Value {
        self.input(name).map_or(Value::NULL, |input| scenario.value(input))
    }

    pub fn mode(&self, scenario: &Scenario) -> Mode {
        let Some(release) = self.release else { return Mode::Agent };
        let has = |name: &str| self.input_on(scenario, name).as_text().is_none_or(|text| !text.trim().is_empty());
        let has_prompt = has(release.prompt_input());
        match (release.product, release.generation) {
            (Product::SecurityReview, _) => Mode::Tag,
            (Product::Base, _) if has_prompt != has("prompt_file") => Mode::Agent,
            (Product::Base, _)
                if ["prompt", "prompt_file"].iter().all(|name| self.input_on(scenario, name).truth() == Some(true)) =>
            {
                Mode::Idle
            }
            (Product::Base, _) if has_prompt => Mode::Unknown,
            (Product::Base, _) => Mode::Idle,
            (Product::Main, Generation::Beta) => self.beta_mode(scenario, has_prompt),
            (Product::Main, Generation::V1) => self.v1_mode(release, scenario, has_prompt),
        }
    }

    fn v1_mode(&self, release: Release, scenario: &Scenario, has_prompt: bool) -> Mode {
        let (trigger, event) = (scenario.trigger, scenario.event());
        let is_tracked = self.input_on(scenario, "track_progress").as_text().map(|text| text == "true");
        let is_trackable = |activity: &str| {
            TRACKED_ACTIVITIES.contains(&activity) || (activity == "labeled" && release.has(Behaviour::TracksLabels))
        };
        match is_tracked {
            _ if trigger.is_call() && !has_prompt => Mode::Unknown,
            _ if !trigger.is_call() && !ENTITY_EVENTS.contains(&event) && !AUTOMATION_EVENTS.contains(&event) => {
                Mode::Refuses
            }
            Some(true) if AUTOMATION_EVENTS.contains(&event) => Mode::RefusesTracking,
            Some(true) if trigger.is_pull_request() && !scenario.activity.is_none_or(is_trackable) => {
                Mode::RefusesTracking
            }
            _ if !has_prompt => without_a_prompt(scenario),
            Some(true) => Mode::Tag,
            Some(false) => Mode::Agent,
            None => Mode::Unknown,
        }
    }

    fn beta_mode(&self, scenario: &Scenario, has_prompt: bool) -> Mode {
        let event = scenario.event();
        match self.input_on(scenario, "mode").as_text().as_deref() {
            _ if scenario.trigger.is_call() => Mode::Unknown,
            _ if event == "pull_request_target" => Mode::Refuses,
            Some("agent") if ENTITY_EVENTS.contains(&event) => Mode::Refuses,
            Some("" | "tag") if !ENTITY_EVENTS.contains(&event) => Mode::Refuses,
            Some("" | "tag") if has_prompt => Mode::Tag,
            Some("" | "tag") => without_a_prompt(scenario),
            _ => Mode::Unknown,
        }
    }

    /// A need as it stands over all the events that start the step. It is minor if only some of them leave it unmet.
    pub fn on_each_event(&self, judge: impl Fn(&Scenario) -> Option<Need>) -> Option<Need> {
        self.worst(Vec::from_iter(self.scenarios.iter().filter_map(|scenario| Some((scenario, judge(scenario)?)))))
    }

    fn worst(&self, judged: Vec<(&Scenario, Need)>) -> Option<Need> {
        let is_hit = |need: &Need| matches!(need.state, State::Unmet | State::Absent);
        let gravity = |need: &Need| {
            (need.state == State::Unmet, is_hit(need), is_hit(need) && !need.is_minor, need.state == State::Unknown)
        };
        let mut worst = judged.iter().rev().map(|(_, need)| need).max_by_key(|need| gravity(need))?.clone();
        let hit = Vec::from_iter(judged.iter().filter(|(_, need)| need.state == worst.state));
        worst.is_minor = hit.iter().any(|(_, need)| need.is_minor);
        if is_hit(&worst) && hit.len() < self.scenarios.len() {
            let is_whole = |scenario: &Scenario| {
                let count = |others: &mut dyn Iterator<Item = &Scenario>| {
                    others.filter(|other| other.event() == scenario.event()).count()
                };
                count(&mut hit.iter().map(|(other, _)| *other)) == count(&mut self.scenarios.iter())
            };
            let name = |scenario: &Scenario| {
                code(scenario.activity.filter(|_| !is_whole(scenario)).unwrap_or(scenario.event()))
            };
            let mut names = Vec::from_iter(hit.iter().map(|(scenario, _)| name(scenario)));
            names.dedup();
            worst.because.text = format!("This hits its runs on {}. {}", listed(&names), worst.because.text);
            worst.is_minor = true;
        }
        Some(worst)
    }

    /// As [`Self::on_each_event`], where Claude starts. A launch outside a GitHub job is judged once, with no event.
    pub fn where_it_starts<N: IntoIterator<Item = Need>>(
        &self,
        judge: impl Fn(Mode, Option<&Scenario>) -> N,
    ) -> Vec<Need> {
        if self.ci.is_none() {
            return Vec::from_iter(judge(Mode::Agent, None));
        }
        let mut judged: BTreeMap<Requirement, Vec<_>> = BTreeMap::new();
        for scenario in &self.scenarios {
            if let mode @ (Mode::Agent | Mode::Tag) = self.mode(scenario) {
                judge(mode, Some(scenario))
                    .into_iter()
                    .for_each(|need| judged.entry(need.requirement).or_default().push((scenario, need)));
            }
        }
        judged.into_values().filter_map(|alike| self.worst(alike)).collect()
    }

    /// Where to add a flag, in words that follow it.
    pub fn where_flags_go(&self) -> &'static str {
        if self.release.is_some() { " to `claude_args`" } else { "" }
    }
}

/// Only a mention starts it.
fn without_a_prompt(scenario: &Scenario) -> Mode {
    if scenario.trigger.is_comment() || scenario.event() == "issues" { Mode::Tag } else { Mode::Idle }
}
