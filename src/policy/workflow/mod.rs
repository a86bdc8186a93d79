//! The workflow steps that run forkfence's check, and what keeps each from blocking a merge.

mod script;
mod strength;

use crate::base::cause::{Cause, Place};
use crate::ci::{self, Expression, Job, Operator, Scenario, Template, Trigger, Uses, Workflow};
use crate::claude::version::Version;
use crate::source::syntax::yaml;
use script::CheckCommand;
use strength::{Filter, Gap, REVIEW_EVENT, Strength};

/// The events that the check answers, each with the types on which its verdict can change.
const EVENTS: [(&str, &[&str]); 5] = [
    ("pull_request", &["opened", "synchronize", "reopened", "edited"]),
    (REVIEW_EVENT, &["submitted", "dismissed"]),
    ("merge_group", &["checks_requested"]),
    ("push", &[]),
    ("workflow_call", &[]),
];

pub struct Step {
    pub place: Place,
    /// The name of its job, which is the name of its check.
    pub job: String,
    /// Each with its line.
    strengths: Vec<(Strength, u32)>,
    gaps: Vec<(Gap, u32)>,
    /// It is skipped on every pull request, or its failure always counts for nothing.
    is_disarmed: bool,
    /// No event runs it, so it has nothing to lose.
    pub never_runs: bool,
    only_warns_at: Option<Place>,
}

/// A step that is given `execution-file` verifies a review, and is not among them.
pub fn steps(path: &str, text: &str) -> Vec<Step> {
    let Ok(root) = yaml::parse(text) else { return Vec::new() };
    let workflow = Workflow::read(&root);
    let mut found = Vec::new();
    for job in &workflow.jobs {
        // A job may itself call a reusable workflow.
        let call = ci::Step { uses: job.uses.clone(), with: job.with.clone(), ..ci::Step::default() };
        found.extend(job.steps.iter().chain([&call]).filter_map(|step| Step::read(path, &workflow, job, step)));
    }
    found
}

/// Whether it names a copy of forkfence, such as `acme/forkfence/native` or `./.github/actions/forkfence`.
fn is_our_action(uses: &Uses) -> bool {
    uses.name().split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "forkfence")
}

/// Those of `a && b && c`, or else the expression itself.
fn operands(expression: &Expression, wanted: Operator) -> &[Expression] {
    match expression {
        Expression::Apply { operator, operands, .. } if *operator == wanted => operands,
        _ => std::slice::from_ref(expression),
    }
}

fn event_of(trigger: &Trigger) -> Option<(&'static str, &'static [&'static str])> {
    let name = if trigger.is_pull_request() { "pull_request" } else { &trigger.event };
    EVENTS.into_iter().find(|(event, _)| *event == name)
}

impl Step {
    /// Whether its failure on a pull request fails its job.
    pub fn can_block(&self) -> bool {
        self.has(&Strength::Event("pull_request")) && !self.is_disarmed
    }

    /// The place of a `fail-on` with which it only warns.
    pub fn only_warns_at(&self) -> Option<&Place> {
        self.only_warns_at.as_ref()
    }

    /// Each way in which it is weaker than `old`.
    pub fn losses_since(&self, old: &Self, has_approvers: bool) -> Vec<Cause> {
        let gained = self.gaps.iter().filter(|(gap, _)| match gap {
            _ if gap.event().is_some_and(|event| !old.has(&Strength::Event(event))) => false,
            _ if gap.event() == Some(REVIEW_EVENT) && !has_approvers => false,
            Gap::Exclusion(filter, _) if !old.has_gap(&Gap::Filter(filter.clone())) => false,
            // `a || b` skips no more than `a` did.
            Gap::Condition(new)
                if operands(new, Operator::Or).iter().any(|one| old.has_gap(&Gap::Condition(one.clone()))) =>
            {
                false
            }
            _ => !old.has_gap(gap),
        });
        let lost = old.strengths.iter().filter(|(strength, _)| {
            let whole_event = strength.event().map(Strength::Event);
            let goes_with_its_event = whole_event.is_some_and(|event| event != *strength && !self.has(&event));
            !self.has(strength) && !goes_with_its_event && (has_approvers || !strength.needs_approvers())
        });
        let gained = gained.map(|(gap, line)| {
            let (key, text) = gap.when_gained();
            Cause::new(self.at(*line), text).with_key(&(key + &self.patterns_of(gap)))
        });
        let lost = lost.map(|(strength, line)| {
            let (key, text) = strength.when_lost();
            Cause::removed(old.at(*line), text).with_key(&key)
        });
        gained.chain(lost).collect()
    }

    /// What a filter lists, which tells it from another filter in its place.
    fn patterns_of(&self, gap: &Gap) -> String {
        let Gap::Filter(wanted) = gap else { return String::new() };
        let included = self.strengths.iter().filter_map(|(strength, _)| match strength {
            Strength::Pattern(filter, pattern) if filter == wanted => Some(pattern),
            _ => None,
        });
        let excluded = self.gaps.iter().filter_map(|(gap, _)| match gap {
            Gap::Exclusion(filter, pattern) if filter == wanted => Some(pattern),
            _ => None,
        });
        included.chain(excluded).map(|pattern| format!(" {pattern}")).collect()
    }

    fn at(&self, line: u32) -> Place {
        Place::new(&self.place.path, line)
    }

    fn has(&self, wanted: &Strength) -> bool {
        match wanted {
            // With the filter gone, it runs for every pattern.
            Strength::Pattern(filter, _) if !self.has_gap(&Gap::Filter(filter.clone())) => true,
            _ => self.strengths.iter().any(|(strength, _)| strength == wanted),
        }
    }

    fn has_gap(&self, wanted: &Gap) -> bool {
        self.gaps.iter().any(|(gap, _)| gap == wanted)
    }

    fn disarm(&mut self, gap: Gap, line: u32) {
        self.is_disarmed = true;
        self.gaps.push((gap, line));
    }

    fn read(path: &str, workflow: &Workflow, job: &Job, step: &ci::Step) -> Option<Self> {
        let uses = step.uses.as_ref().filter(|uses| is_our_action(uses) && !step.has_execution_file());
        let command = CheckCommand::of(step);
        let line = uses.map(|uses| uses.line).or(command.as_ref().map(|command| command.line))?;
        let (place, name) = (Place::new(path, line), job.shown_name().to_owned());
        let mut read = Self {
            place,
            job: name,
            strengths: Vec::new(),
            gaps: Vec::new(),
            is_disarmed: false,
            never_runs: false,
            only_warns_at: None,
        };
        workflow.triggers.iter().for_each(|trigger| read.read_trigger(trigger));
        read.read_conditions(workflow, job, step);
        if let Some(fault) = workflow.faults.iter().find(|fault| !fault.may_be_new) {
            read.disarm(Gap::InvalidWorkflow, fault.line);
        }
        if let Some(uses) = uses {
            let repository = Vec::from_iter(uses.name().split('/').take(2).map(str::to_owned)).join("/");
            read.strengths.push((Strength::Action(repository), line));
            step.with.iter().for_each(|(name, value)| read.read_input(&name.to_lowercase(), value));
        }
        command.iter().for_each(|command| read.read_command(command));
        Some(read)
    }

    fn read_trigger(&mut self, trigger: &Trigger) {
        let Some((event, kinds)) = event_of(trigger) else { return };
        self.strengths.push((Strength::Event(event), trigger.line));
        let (activities, line) =
            (trigger.activities(), trigger.types.as_ref().map_or(trigger.line, |types| types.line));
        let answered = kinds.iter().filter(|kind| activities.is_empty() || activities.contains(kind));
        self.strengths.extend(answered.map(|kind| (Strength::Activity(event, kind), line)));
        for ci::Filter { key, line, patterns } in &trigger.filters {
            let filter = Filter { event, key: key.clone() };
            self.gaps.push((Gap::Filter(filter.clone()), *line));
            for (pattern, line) in patterns.iter().cloned() {
                if key.ends_with("-ignore") || pattern.starts_with('!') {
                    self.gaps.push((Gap::Exclusion(filter.clone(), pattern), line));
                } else {
                    self.strengths.push((Strength::Pattern(filter.clone(), pattern), line));
                }
            }
        }
    }

    fn read_conditions(&mut self, workflow: &Workflow, job: &Job, step: &ci::Step) {
        // A workflow may list any number of triggers and types.
        const MAX_SCENARIOS: usize = 64;
        let answered = workflow.triggers.iter().filter(|trigger| event_of(trigger).is_some());
        let scenarios = Vec::from_iter(answered.flat_map(Scenario::all).take(MAX_SCENARIOS + 1));
        let always_is = |truth: bool, condition: &Template| {
            condition.expression.constant_truth() == Some(truth)
                || (scenarios.len() <= MAX_SCENARIOS
                    && scenarios.iter().all(|scenario| scenario.meets([condition]) == Some(truth)))
        };
        let on_every_pull_is = |truth: bool, condition: &Template| {
            let mut pulls = scenarios.iter().filter(|scenario| scenario.trigger.is_pull_request());
            pulls.all(|scenario| scenario.ordinary().meets([condition]) == Some(truth))
        };
        for Template { expression, line } in job.condition.iter().chain(&step.conditions) {
            // Each part is a gap of its own, so that dropping one opens none.
            for part in operands(expression, Operator::And) {
                let part = Template { expression: part.clone(), line: *line };
                self.is_disarmed |= on_every_pull_is(false, &part);
                self.never_runs |= !scenarios.is_empty() && always_is(false, &part);
                if !always_is(true, &part) {
                    self.gaps.push((Gap::Condition(part.expression), *line));
                }
            }
        }
        let tolerances = job.continues_on_error.iter().chain(&step.continues_on_error);
        for tolerates in tolerances
            .filter(|tolerates| !always_is(false, tolerates) && tolerates.expression.as_text() != Some("false"))
        {
            self.is_disarmed |= on_every_pull_is(true, tolerates);
            self.gaps.push((Gap::ContinuesOnError(tolerates.expression.clone()), tolerates.line));
        }
        if !job.condition.as_ref().is_some_and(|condition| condition.expression.overrides_status()) {
            self.gaps.extend(job.needs.iter().map(|(id, line)| (Gap::Needs(id.to_lowercase()), *line)));
        }
    }

    fn read_input(&mut self, name: &str, Template { expression, line }: &Template) {
        // `None` where only the run decides it.
        let value = expression.evaluate(&|_| ci::Value::Unknown).as_text().map(|value| value.trim().to_lowercase());
        match (name, value.as_deref()) {
            (_, Some("")) | ("fail-on", Some("error")) => {}
            ("fail-on", Some("warning")) => self.strengths.push((Strength::FailsOnWarnings, *line)),
            ("fail-on", _) => {
                self.only_warns_at = Some(self.at(*line));
                self.disarm(Gap::NeverFails, *line);
            }
            ("policy", _) => self.strengths.push((Strength::Policy(expression.clone()), *line)),
            ("claude-code", Some(version))
                if version.parse().is_ok_and(|version: Version| version >= Version::MEASURED) => {}
            ("claude-code", _) => self.gaps.push((Gap::OlderVersion(expression.clone()), *line)),
            _ => {}
        }
    }

    fn read_command(&mut self, check: &CheckCommand) {
        if !check.command.fails_the_step {
            self.disarm(Gap::FailureDiscarded, check.line);
        }
        self.gaps.extend(check.command.may_be_skipped.then_some((Gap::Branch, check.line)));
        for name in ["policy", "claude-code"] {
            if let Some(value) = check.value_of(&format!("--{name}")) {
                self.read_input(name, &Template { expression: Expression::text(value), line: check.line });
            }
        }
    }
}
