//! GitHub workflows and composite actions, followed job by job.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::{Context, JOB_STATUS};
use super::parse;
use super::steps::Runner;
use crate::ci::{Job, JobRun, Scope, Step, Uses, Workflow};
use crate::flow::{Disk, ELSEWHERE, Ending, File, Machine, ROOT, State, Value, absolute};
use crate::launch::invocation::{CiStep, Invocation, Style};
use crate::launch::recogniser::{Given, Recogniser, names};
use crate::source::path;

/// What every runner sets. Any other variable may be set, or may not.
const RUNNER_VALUES: [(&str, &str); 5] = [
    ("CI", "true"),
    ("GITHUB_ACTIONS", "true"),
    ("GITHUB_WORKSPACE", ROOT),
    ("HOME", ELSEWHERE),
    ("RUNNER_TEMP", ELSEWHERE),
];
const RUNNER_FILES: [&str; 4] = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH"];
/// Beside these, `review` in a workflow's name is a review of code. `dependency-review` is not one.
const CODE_REVIEW_WORDS: [&str; 14] = [
    "review",
    "reviewer",
    "code",
    "pr",
    "pull",
    "request",
    "ai",
    "llm",
    "auto",
    "automated",
    "agent",
    "reusable",
    "shared",
    "bot",
];

/// What a finished job leaves for those that wait for it.
struct Finished {
    id: String,
    /// `outputs.name` and `result`.
    values: Vec<(String, Value)>,
    is_focused: bool,
    disk: Disk,
}

impl Finished {
    /// Of a job that calls a workflow. Any of its outputs may be any of those that hold a launch's.
    fn of_called(job: &Job, inner: &[Self]) -> Self {
        let values = inner
            .iter()
            .flat_map(|inner| &inner.values)
            .filter(|(name, value)| name != "result" && value.origin.is_watched());
        let output = Value::join_all(values.map(|(_, value)| value.clone()));
        let mut disk = Disk::default();
        inner.iter().for_each(|inner| super::artifacts::hand_on(&inner.disk, &mut disk));
        let (values, is_focused) = (
            Vec::from_iter(output.map(|output| ("outputs.*".to_owned(), output))),
            inner.iter().any(|inner| inner.is_focused),
        );
        Self { id: job.id.to_lowercase(), values, is_focused, disk }
    }
}

/// The endings of each job.
pub fn run(file: &File, machine: &mut Machine, recogniser: &Recogniser) -> Vec<Vec<Ending>> {
    let Some(root) = parse(&file.text, file.first_line, machine) else { return Vec::new() };
    let mut jobs = Jobs { recogniser, endings: Vec::new() };
    machine.trail.push(0);
    if root.get("runs").is_some() {
        let scope = Scope::of_action(&absolute(path::parent(&file.path)), &[], None);
        jobs.run_job(JobRun::of_unknown_caller(root.line), &Step::of_action(&root), scope, &[], machine);
    } else {
        let workflow = Arc::new(Workflow::read(&root));
        jobs.run_all(&workflow, &JobRun::of_workflow(workflow.clone()), &Scope::default(), machine);
        let is_triggered = workflow.triggers.iter().any(|trigger| !trigger.is_call());
        recogniser.records.borrow_mut().0.iter_mut().for_each(|record| record.invocation.is_triggered = is_triggered);
    }
    machine.trail.pop();
    jobs.endings
}

struct Jobs<'a> {
    recogniser: &'a Recogniser<'a>,
    endings: Vec<Vec<Ending>>,
}

impl Jobs<'_> {
    fn run_all(&mut self, workflow: &Workflow, caller: &JobRun, scope: &Scope, machine: &mut Machine) -> Vec<Finished> {
        let (scope, mut finished) = (scope.with_env(&workflow.env), Vec::<Finished>::new());
        for job in &workflow.jobs {
            machine.line = job.line;
            if !machine.spend(scope.env.weight() / 4 + 8 * workflow.jobs.len() * (1 + job.needs.len())) {
                break;
            }
            let run = caller.with_job(workflow, job, &scope);
            if let Some(uses) = &job.uses {
                finished.push(Finished::of_called(job, &self.call_workflow(job, uses, run, &scope, machine)));
                continue;
            }
            let is_needed = |earlier: &&Finished| job.needs.iter().any(|(id, _)| id.eq_ignore_ascii_case(&earlier.id));
            let values = self.run_job(
                run,
                &job.steps,
                scope.of_job(job),
                &Vec::from_iter(finished.iter().filter(is_needed)),
                machine,
            );
            finished.push(Finished {
                id: job.id.to_lowercase(),
                values,
                is_focused: machine.state.is_focused,
                disk: machine.state.disk.clone(),
            });
        }
        finished
    }

    fn start_machine(&self, needed: &[&Finished], machine: &mut Machine) {
        self.recogniser.job.update(|job| job + 1);
        let mut state = State::in_dir("");
        (state.disk, state.is_focused) = (Disk::default(), needed.iter().any(|earlier| earlier.is_focused));
        RUNNER_VALUES.iter().for_each(|(name, value)| state.export(name, Value::text(*value)));
        RUNNER_FILES.iter().for_each(|name| state.export(name, Value::text(format!("{ELSEWHERE}/{name}"))));
        for Finished { id, values, disk, .. } in needed {
            super::artifacts::hand_on(disk, &mut state.disk);
            values.iter().for_each(|(name, value)| state.set(&format!("<needs.{id}.{name}>"), value.clone()));
        }
        state.set(JOB_STATUS, Value::number(0));
        machine.state = state;
    }

    /// Gives what later jobs can read of it.
    fn run_job(
        &mut self,
        job: JobRun,
        steps: &[Step],
        scope: Scope,
        needed: &[&Finished],
        machine: &mut Machine,
    ) -> Vec<(String, Value)> {
        self.start_machine(needed, machine);
        for (name, choices) in &job.matrix {
            let any = Value::join_all(choices.iter().map(|choice| Value::text(&**choice))).unwrap_or_default();
            machine.state.set(&format!("<matrix.{name}>"), any.presumed());
        }
        let mut runner = Runner::new(job, self.recogniser);
        let mut values = Vec::new();
        let endings = machine.process(|machine| {
            let context = Context { job: &runner.job, machine };
            let holds =
                runner.job.conditions.last().map_or(Value::number(1), |condition| context.on_earlier_jobs(condition));
            machine.when(&holds, |machine| runner.run(steps, scope, machine));
            let context = Context { job: &runner.job, machine };
            let outputs = runner
                .job
                .outputs
                .iter()
                .map(|(name, template)| (format!("outputs.{}", name.to_lowercase()), context.value(template)));
            values.extend(outputs.chain([("result".to_owned(), super::step_files::outcome(&machine.state.status))]));
            if let Some(tolerates) = runner.job.continues_on_error.as_ref().filter(|tolerates| tolerates.is_always_on())
            {
                machine.line = tolerates.line;
                machine.tolerate();
            }
        });
        let is_off = runner.job.conditions.iter().any(|condition| condition.expression.constant_truth() == Some(false));
        self.endings.extend((!is_off).then_some(endings));
        let (job, steps) = (Arc::new(runner.job), BTreeMap::from_iter(runner.launches));
        // The needs of each launch scan the whole job.
        machine.spend(steps.len() * job.weight() / 8);
        let mut records = self.recogniser.records.borrow_mut();
        for (launch, index) in steps {
            records.0[launch].invocation.ci = Some(CiStep { job: job.clone(), index });
        }
        values
    }

    /// Gives the called workflow's jobs, if it is one of the repository's.
    fn call_workflow(
        &mut self,
        job: &Job,
        uses: &Uses,
        run: JobRun,
        scope: &Scope,
        machine: &mut Machine,
    ) -> Vec<Finished> {
        let mut finished = Vec::new();
        machine.line = uses.line;
        let Some(local) = uses.in_workspace().or(uses.in_repository()) else {
            self.call_remote(job, uses, run, scope, machine);
            return finished;
        };
        let Some(file) = machine.open(local) else { return finished };
        machine.call_into(&file, |machine| {
            let Some(called) = parse(&file.text, file.first_line, machine).map(|root| Workflow::read(&root)) else {
                return;
            };
            let inner = scope.of_called_workflow(job, called.interface().map_or(&[], |interface| &interface.inputs));
            finished = self.run_all(&called, &run.with_called(job, &called, &inner), &inner, machine);
        });
        finished
    }

    fn call_remote(&mut self, job: &Job, uses: &Uses, mut run: JobRun, scope: &Scope, machine: &mut Machine) {
        // Its names are all that says what it is for.
        let file_words = path::stem(&uses.name()).replace(['-', '_'], " ");
        let is_a_review = file_words.split(' ').any(|word| CODE_REVIEW_WORDS[..2].contains(&word))
            && file_words.split_whitespace().all(|word| CODE_REVIEW_WORDS.contains(&word));
        let secrets = job.secrets.iter().flat_map(|secrets| secrets.iter()).map(|(name, _)| name.to_lowercase());
        if !is_a_review && !secrets.chain([uses.name()]).any(|name| names::is_named_for_claude(&name)) {
            return;
        }
        self.start_machine(&[], machine);
        let step =
            Step { line: uses.line, uses: Some(uses.clone()), with: scope.bind_all(&job.with), ..Step::default() };
        let purpose = Value::text(format!("{} {file_words}", job.id.replace(['-', '_'], " "))).at(uses.line);
        let prompt = Context { job: &run, machine }.given(&step, "prompt").unwrap_or(purpose);
        run.steps.push(step);
        machine.state.cwd = Value::unknown(uses.line);
        let given = Given::of(&[Value::text("-p").at(uses.line), prompt], machine);
        let ci = Some(CiStep { job: Arc::new(run), index: 0 });
        self.recogniser.launch(
            Invocation { line: uses.line, style: Style::Remote, ci, ..given.invocation() },
            given,
            machine,
        );
    }
}
