//! GitHub workflows and composite actions, followed job by job and step by step.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::{Context, MAX_FILLED_BYTES};
use super::{checkout, claude_action, parse};
use crate::ci::{Expression, Input, Job, JobRun, Scope, Step, Template, Uses, Value, Workflow};
use crate::claude::flags::Word;
use crate::launch::disk::{Disk, ELSEWHERE, absolute, change_dir};
use crate::launch::environment::Environment;
use crate::launch::files::File;
use crate::launch::gate::Status;
use crate::launch::invocation::{CiStep, Invocation, Output, Style};
use crate::launch::kinds::Kind;
use crate::launch::script::{Script, Source};
use crate::launch::trace;
use crate::source::path;

/// Inputs of other actions that hold a command for them to run.
const COMMAND_INPUTS: [&str; 6] = ["command", "run", "cmd", "runCmd", "script", "commands"];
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

pub fn run(source: Source, _: &mut Environment, script: &mut Script) -> Status {
    let Some(root) = parse(source, script) else { return Status::default() };
    if root.get("runs").is_some() {
        let scope = Scope::of_action(&absolute(path::parent(source.path)), &[], None);
        run_job(JobRun::of_unknown_caller(root.line), &Step::of_action(&root), scope, script);
        return Status::default();
    }
    let workflow = Arc::new(Workflow::read(&root));
    run_jobs(&workflow, &JobRun::of_workflow(workflow.clone()), &Scope::default(), script);
    let is_triggered = workflow.triggers.iter().any(|trigger| !trigger.is_call());
    script.invocations.iter_mut().for_each(|invocation| invocation.is_triggered = is_triggered);
    Status::default()
}

fn run_jobs(workflow: &Workflow, caller: &JobRun, scope: &Scope, script: &mut Script) {
    let scope = scope.with_env(&workflow.env);
    for job in &workflow.jobs {
        if !script.spend(job.line, scope.env.weight() / 4 + 8 * workflow.jobs.len() * (1 + job.needs.len())) {
            continue;
        }
        let run = caller.with_job(workflow, job, &scope);
        match &job.uses {
            Some(uses) => call_workflow(job, uses, run, &scope, script),
            None => run_job(run, &job.steps, scope.of_job(job), script),
        }
    }
}

fn run_job(job: JobRun, steps: &[Step], scope: Scope, script: &mut Script) {
    (script.disk, script.first_of_job) = (Arc::new(Disk::empty()), Some(script.invocations.len()));
    let machine = Environment { unattended: true, ..Environment::in_dir("") };
    let mut runner = Runner { job, machine, outputs: BTreeMap::new(), launches: Vec::new() };
    let status = runner.steps(steps, scope, None, script);
    let status = unless_tolerated(runner.job.continues_on_error.as_ref(), status, script);
    script.settle(&status);
    let job = Arc::new(runner.job);
    for (launch, index) in runner.launches {
        script.invocations[launch].ci = Some(CiStep { job: job.clone(), index });
    }
}

fn call_workflow(job: &Job, uses: &Uses, mut run: JobRun, scope: &Scope, script: &mut Script) {
    if let Some(local) = uses.in_workspace().or(uses.in_repository()) {
        let Some(file) = script.open(local) else { return };
        return script.call_into(&file, uses.line, |script| {
            let Some(called) = parse(source_of(&file), script).map(|root| Workflow::read(&root)) else { return };
            let inner = scope.of_called_workflow(job, called.interface().map_or(&[], |interface| &interface.inputs));
            run_jobs(&called, &run.with_called(job, &called, &inner), &inner, script);
        });
    }
    // Its names are all that says what it is for.
    let file_words = path::stem(&uses.name()).replace(['-', '_'], " ");
    let is_a_review = file_words.split(' ').any(|word| CODE_REVIEW_WORDS[..2].contains(&word))
        && file_words.split_whitespace().all(|word| CODE_REVIEW_WORDS.contains(&word));
    let secrets = job.secrets.iter().flat_map(|secrets| secrets.iter()).map(|(name, _)| name.to_lowercase());
    if !is_a_review && !secrets.chain([uses.name()]).any(|name| name.contains("claude") || name.contains("anthropic_"))
    {
        return;
    }
    let step = Step { line: uses.line, uses: Some(uses.clone()), with: scope.bind_all(&job.with), ..Step::default() };
    let prompt = Context { job: &run, steps: &BTreeMap::new(), exported: BTreeMap::new() }.input(&step, "prompt");
    run.steps.push(step);
    (script.disk, script.first_of_job) = (Arc::new(Disk::empty()), Some(script.invocations.len()));
    script.record(Invocation {
        line: uses.line,
        style: Style::Remote,
        args: vec![
            Word::new("-p", uses.line),
            prompt.unwrap_or_else(|| Word::new(format!("{} {file_words}", job.id.replace(['-', '_'], " ")), uses.line)),
        ],
        cwd: Word::unknown(uses.line),
        ci: Some(CiStep { job: Arc::new(run), index: 0 }),
        ..Invocation::default()
    });
}

fn source_of(file: &File) -> Source<'_> {
    Source {
        kind: Kind::Workflow,
        path: &file.path,
        text: &file.text,
        first_line: file.first_line,
        output: Output::Shown,
    }
}

fn unless_tolerated(continues_on_error: Option<&Template>, status: Status, script: &mut Script) -> Status {
    match continues_on_error {
        Some(tolerates) if tolerates.is_always_on() => {
            script.swallow(&status, tolerates.line);
            Status::default()
        }
        _ => status,
    }
}

/// What outlives a step.
struct Runner {
    job: JobRun,
    machine: Environment,
    /// By the step's id.
    outputs: BTreeMap<String, String>,
    /// Each invocation's index, with its step's.
    launches: Vec<(usize, usize)>,
}

impl Runner {
    fn context(&self, script: &Script) -> Context<'_> {
        Context { job: &self.job, steps: &self.outputs, exported: script.disk.for_later_steps.clone() }
    }

    /// `caller` is the step that uses them, if they are a composite action's.
    fn steps(&mut self, steps: &[Step], mut scope: Scope, caller: Option<&Step>, script: &mut Script) -> Status {
        let mut status = Status::default();
        for written in steps {
            script.disk.for_later_steps.keys().for_each(|name| scope.env.remove(name));
            let mut step = scope.bind_step(written);
            let weight: usize =
                step.templates().map(|template| template.expression.weight().min(MAX_FILLED_BYTES) / 8).sum();
            if !script.spend(step.line, 8 + weight + 4 * script.disk.for_later_steps.len()) {
                break;
            }
            step.conditions.splice(0..0, caller.iter().flat_map(|caller| caller.conditions.iter().cloned()));
            let (output_file, before) = (format!("{ELSEWHERE}/GITHUB_OUTPUT"), script.invocations.len());
            let is_conditional = usize::from(!written.conditions.is_empty());
            script.doubts += is_conditional;
            let mut result = self.step(&step, script);
            script.doubts -= is_conditional;
            result.add(failure_by_condition(&step, &self.context(script)));
            if step.switched_off_by().is_some() {
                continue;
            }
            status.add(unless_tolerated(step.continues_on_error.as_ref(), result, script));
            script.stdout.clear();
            let written = script.disk.written(&output_file).map(|written| written.text.clone());
            if written.is_some() {
                Arc::make_mut(&mut script.disk).restore(&output_file);
            }
            if let Some(id) = step.id {
                let launched = (before..script.invocations.len()).map(trace::output_of);
                self.outputs.insert(id, written.into_iter().chain(launched).collect::<Vec<_>>().join("\n"));
            }
        }
        status
    }

    fn step(&mut self, step: &Step, script: &mut Script) -> Status {
        if let Some(status) = self.composite_action(step, script) {
            return status;
        }
        let (before, context) = (script.invocations.len(), self.context(script));
        let mut environment = Environment { unknown_exports: step.env.is_open, ..self.machine.clone() };
        context.exported.iter().for_each(|(name, value)| environment.export(name, value.clone()));
        step.env.iter().for_each(|(name, value)| environment.export(name, context.value(value)));
        let code = match (&step.uses, &step.run) {
            (Some(_), _) if let Some(release) = claude_action::release(step, script) => {
                let invocation = claude_action::invocation(step, release, &context, &environment, script);
                let launch = script.record(invocation);
                self.note(step, before, script);
                return launch.map(Status::of_launch).unwrap_or_default();
            }
            (Some(uses), _) => {
                checkout::apply(&uses.name(), step, &context, Arc::make_mut(&mut script.disk));
                command_of_action(step, &uses.name(), &context, &mut environment)
            }
            (None, run) => run.as_ref().map(|run| (set_up_shell(step, &context, &mut environment), context.value(run))),
        };
        let status = code.map(|(kind, code)| self.code(kind, &code, environment, script)).unwrap_or_default();
        self.note(step, before, script);
        status
    }

    /// Adds a step to the job, as the one that made the invocations from `first` on.
    fn note(&mut self, step: &Step, first: usize, script: &Script) {
        self.launches.extend((first..script.invocations.len()).map(|launch| (launch, self.job.steps.len())));
        self.job.steps.push(step.clone());
    }

    fn code(&mut self, kind: Kind, code: &Word, mut environment: Environment, script: &mut Script) -> Status {
        let source = Source { kind, path: "", text: &code.text, first_line: code.line, output: Output::Shown };
        environment.parameters = Some(Vec::new());
        let status = script.in_process(|script| script.run(source, &mut environment));
        (self.machine.installed, self.machine.has_cloned) = (environment.installed, environment.has_cloned);
        status
    }

    fn composite_action(&mut self, step: &Step, script: &mut Script) -> Option<Status> {
        let uses = step.uses.as_ref()?;
        let folder = uses.in_workspace().or(uses.in_repository())?;
        let file =
            ["action.yml", "action.yaml"].iter().map(|name| path::join(folder, name)).find_map(|name| {
                match uses.in_repository() {
                    Some(_) => script.open(&name),
                    None => script.open_at(&self.machine.cwd, &Word::new(name, uses.line)),
                }
            })?;
        script.call_into(&file, uses.line, |script| {
            let root = parse(source_of(&file), script)?;
            let steps = Some(Step::of_action(&root)).filter(|steps| !steps.is_empty())?;
            let scope = Scope::of_action(&absolute(folder), &Input::all(&root, "inputs"), Some(step));
            let status = self.steps(&steps, scope.clone(), Some(step), script);
            self.job.steps.push(scope.bind_step(&Step::of_outputs(&root)));
            Some(status)
        })
    }
}

fn set_up_shell(step: &Step, context: &Context, environment: &mut Environment) -> Kind {
    if let Some(dir) = &step.working_directory {
        environment.cwd = change_dir(&environment.cwd, &context.value(dir));
    }
    let shell = step.shell.as_deref().unwrap_or(if context.job.is_windows { "pwsh" } else { "" });
    environment.exits_on_failure = !shell.contains("{0}") || shell.contains(" -e");
    environment.pipes_fail = shell == "bash" || shell.contains("pipefail");
    match shell.split(' ').next().unwrap_or_default() {
        "python" | "python3" => Kind::Python,
        "node" => Kind::Tsx,
        "pwsh" | "powershell" => Kind::PowerShell,
        _ => Kind::Shell,
    }
}

fn command_of_action(
    step: &Step,
    action: &str,
    context: &Context,
    environment: &mut Environment,
) -> Option<(Kind, Word)> {
    let code = COMMAND_INPUTS.iter().find_map(|name| context.input(step, name))?;
    environment.exits_on_failure = true;
    // A command that is sent to another machine finds other files there.
    if action.contains("ssh") {
        environment.cwd = Word::unknown(code.line);
    }
    Some((if action == "actions/github-script" { Kind::Tsx } else { Kind::Shell }, code))
}

/// A step that only fails, and whose `if` reads a verdict.
fn failure_by_condition(step: &Step, context: &Context) -> Status {
    let code = step.run.as_ref().or(step.with.get("script")).map(|code| context.value(code).text).unwrap_or_default();
    let fails = code.trim_end().ends_with("exit 1") || code.contains("setFailed");
    let Some(condition) = step.conditions.last().filter(|_| fails).map(|condition| &condition.expression) else {
        return Status::default();
    };
    let tested = Status::of_test(&context.made_from_steps(condition));
    if holds_on_silence(condition) { tested } else { tested.negated() }
}

/// Where earlier steps have failed, and left no output.
fn holds_on_silence(condition: &Expression) -> bool {
    let after_silence = |path: &str| match Vec::from_iter(path.split('.'))[..] {
        ["steps", _, "outputs", ..] => Value::NULL,
        ["steps", _, _] => Value::text("failure"),
        _ => Value::Unknown,
    };
    condition.evaluate(&after_silence).truth() != Some(false)
}
