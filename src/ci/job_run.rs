//! One job, with all that the workflows which call it decide.

use std::collections::HashSet;
use std::sync::Arc;

use super::bindings::Bindings;
use super::expression::{Condition, Template};
use super::permissions::{Access, Permissions};
use super::scenario::Scenario;
use super::scope::Scope;
use super::trigger::Trigger;
use super::validity;
use super::workflow::{Concurrency, Fault, Job, Matrix, Step, Workflow};

/// The labels of GitHub's own runners start with one of these.
const HOSTED_SYSTEMS: [&str; 3] = ["ubuntu", "windows", "macos"];
/// A workflow may list any number of activity types.
const MAX_SCENARIOS: usize = 64;

/// Every template in it is bound.
#[derive(Clone, Debug, Default)]
pub struct JobRun {
    /// The workflow that an event starts.
    pub workflow: Arc<Workflow>,
    /// The id and the name of the job that calls it, and so on down to its own.
    pub names: Vec<(String, String)>,
    /// The `if` of each of those jobs.
    pub conditions: Vec<Condition>,
    /// The `if` of each job that they wait for. When one is skipped, so is this.
    pub awaited: Vec<Condition>,
    pub faults: Vec<Fault>,
    pub permissions: Option<Permissions>,
    pub(super) groups: Vec<Group>,
    /// It runs on a machine of GitHub's and in no image of its own, so it starts with nothing.
    pub is_hosted: bool,
    pub is_windows: bool,
    pub continues_on_error: Option<Template>,
    pub outputs: Bindings,
    pub matrix: Matrix,
    /// Another job waits for it, and may take its artifacts.
    pub is_awaited: bool,
    /// With the steps of its composite actions after the step that uses each.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    pub concurrency: Concurrency,
    /// How many of the conditions a run must meet before it joins the group.
    pub after_conditions: usize,
}

impl JobRun {
    /// What every job of a workflow starts from.
    pub fn of_workflow(workflow: Arc<Workflow>) -> Self {
        Self { workflow: workflow.clone(), ..Self::default() }.within(&workflow, &Scope::default())
    }

    /// For a composite action that is read by itself.
    pub fn of_unknown_caller(line: u32) -> Self {
        let workflow = Workflow { line, triggers: vec![Trigger::unknown(line)], ..Workflow::default() };
        Self::of_workflow(Arc::new(workflow))
    }

    fn within(mut self, workflow: &Workflow, scope: &Scope) -> Self {
        self.faults.extend(workflow.faults.iter().cloned());
        self.permissions = workflow.permissions.clone().or(self.permissions);
        self.join(workflow.concurrency.as_ref(), scope);
        self
    }

    fn join(&mut self, concurrency: Option<&Concurrency>, scope: &Scope) {
        let after_conditions = self.conditions.len();
        let bound = |Concurrency { group, cancels }: &Concurrency| Concurrency {
            group: scope.bind(group),
            cancels: cancels.as_ref().map(|cancels| scope.bind(cancels)),
        };
        self.groups.extend(concurrency.map(bound).map(|concurrency| Group { concurrency, after_conditions }));
    }

    /// Goes on into one job of `workflow`, which is the workflow that it has reached.
    pub fn with_job(&self, workflow: &Workflow, job: &Job, scope: &Scope) -> Self {
        let mut run = self.clone();
        run.names.push((job.id.clone(), job.shown_name().to_owned()));
        run.conditions.extend(job.condition.iter().map(|condition| scope.bind(condition)));
        run.awaited.extend(awaited_conditions(workflow, job).map(|condition| scope.bind(condition)));
        run.permissions = job.permissions.clone().or(run.permissions);
        run.join(job.concurrency.as_ref(), scope);
        let system = |label: &Template| Some(scope.bind(label).expression.as_text()?.split('-').next()?.to_lowercase());
        let systems = Vec::from_iter(job.runner.iter().map(system));
        run.is_hosted =
            !job.has_container && matches!(&systems[..], [Some(system)] if HOSTED_SYSTEMS.contains(&&**system));
        run.is_windows = systems.iter().flatten().any(|system| system == "windows");
        run.continues_on_error = job.continues_on_error.as_ref().map(|tolerates| scope.bind(tolerates));
        run.outputs = scope.bind_all(&job.outputs);
        run.matrix.extend(job.matrix.clone());
        run.is_awaited |=
            workflow.jobs.iter().flat_map(|other| &other.needs).any(|(id, _)| id.eq_ignore_ascii_case(&job.id));
        run
    }

    /// Goes on into the reusable workflow that `job` calls. `scope` is that workflow's.
    pub fn with_called(&self, job: &Job, called: &Workflow, scope: &Scope) -> Self {
        let mut run = self.clone();
        run.faults.extend(validity::of_call(job, called));
        if self.permissions.is_some() || !self.has_unknown_caller() {
            run.faults.extend(validity::of_permissions(job, self.permissions.as_ref(), called));
        }
        run.within(called, scope)
    }

    /// Only another repository's workflow can start it.
    pub fn has_unknown_caller(&self) -> bool {
        self.workflow.triggers.iter().all(Trigger::is_call)
    }

    /// Every way that an event starts the workflow. An unknown caller counts only where there is no other.
    pub fn scenarios(&self) -> impl Iterator<Item = Scenario<'_>> {
        let has_events = self.workflow.triggers.iter().any(|trigger| !trigger.is_on_demand());
        let triggers = self.workflow.triggers.iter().filter(move |trigger| !(has_events && trigger.is_call()));
        triggers.flat_map(Scenario::all).take(MAX_SCENARIOS)
    }

    /// All that must hold for a step to run.
    pub fn conditions_of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Condition> + Clone {
        self.conditions.iter().chain(&step.conditions).chain(&self.awaited)
    }

    /// The scenarios in which a step may run.
    pub fn reaching<'a>(&'a self, step: &Step) -> Vec<Scenario<'a>> {
        self.scenarios().filter(|scenario| scenario.meets(self.conditions_of(step)) != Some(false)).collect()
    }

    /// About the work of judging one of its steps against all the others, on every event.
    pub fn weight(&self) -> usize {
        let of_steps: usize =
            self.steps.iter().flat_map(Step::templates).map(|template| template.expression.weight()).sum();
        (of_steps + 64 * self.steps.len()) * self.scenarios().count()
    }

    /// Of the job's token, with the line that decides it. `None` where the repository's settings do.
    pub fn access(&self, scope: &str) -> Option<(Access, u32)> {
        self.permissions.as_ref().map(|permissions| permissions.access(scope))
    }

    /// Whether raising its access where it is written would raise that of other jobs too.
    pub fn shares_permissions(&self) -> bool {
        self.permissions.as_ref().is_some_and(|permissions| permissions.is_shared)
    }
}

fn awaited_conditions<'a>(workflow: &'a Workflow, job: &'a Job) -> impl Iterator<Item = &'a Condition> {
    const MAX_JOBS: usize = 100;
    let (mut waiting, mut seen, mut conditions) = (vec![job], HashSet::new(), Vec::new());
    while let Some(job) = waiting.pop().filter(|_| seen.len() < MAX_JOBS) {
        if job.condition.as_ref().is_some_and(|condition| condition.expression.overrides_status()) {
            continue;
        }
        for needed in job
            .needs
            .iter()
            .take(MAX_JOBS)
            .filter_map(|(id, _)| workflow.job(id))
            .filter(|needed| seen.insert(&needed.id))
        {
            conditions.extend(&needed.condition);
            waiting.push(needed);
        }
    }
    conditions.into_iter()
}
