//! The steps of one GitHub job.

use super::context::{Context, JOB_STATUS, MAX_FILLED_BYTES};
use super::step_files::outcome;
use super::{artifacts, checkout, claude_action, parse, step_files};
use crate::ci::{Expression, Input, JobRun, Scope, Step};
use crate::flow::{Language, Machine, Origin, State, Use, Value, absolute};
use crate::launch::recogniser::Recogniser;
use crate::source::path;
use crate::source::syntax::text;

/// Inputs of other actions that hold a command for them to run.
const COMMAND_INPUTS: [&str; 6] = ["command", "run", "cmd", "runCmd", "script", "commands"];
const SCRIPT_ACTION: &str = "actions/github-script";

pub struct Runner<'a> {
    pub job: JobRun,
    /// Each launch's index, with its step's.
    pub launches: Vec<(usize, usize)>,
    recogniser: &'a Recogniser<'a>,
    /// The paths on which a step has failed. They are kept apart, since most later steps do not run on them.
    failed: Option<State>,
    /// The conditions of the step whose launch is being tried. They held, so they hold for later steps too.
    held: Vec<Expression>,
}

impl<'a> Runner<'a> {
    pub fn new(job: JobRun, recogniser: &'a Recogniser<'a>) -> Self {
        Self { job, launches: Vec::new(), recogniser, failed: None, held: Vec::new() }
    }

    /// Leaves the job's status.
    pub fn run(&mut self, steps: &[Step], scope: Scope, machine: &mut Machine) {
        self.steps(steps, scope, None, machine);
        self.failed.take().into_iter().for_each(|failed| machine.join(failed));
        machine.state.status = machine.state.get(JOB_STATUS);
    }

    /// `caller` is the step that uses them, if they are a composite action's.
    fn steps(&mut self, steps: &[Step], mut scope: Scope, caller: Option<&Step>, machine: &mut Machine) {
        for written in steps {
            step_files::exported_names(machine).iter().for_each(|name| scope.env.remove(name));
            let mut step = scope.bind_step(written);
            let weight: usize =
                step.templates().map(|template| template.expression.weight().min(MAX_FILLED_BYTES) / 4).sum();
            machine.line = step.line;
            if !machine.spend(300 + weight + 40 * step.env.values().count()) {
                return;
            }
            step.conditions.splice(0..0, caller.iter().flat_map(|caller| caller.conditions.iter().cloned()));
            if step.continues_on_error.is_none() {
                step.continues_on_error = caller.and_then(|caller| caller.continues_on_error.clone());
            }
            if self.composite_action(&step, machine).is_none() {
                self.step(&step, machine);
            }
        }
    }

    fn step(&mut self, step: &Step, machine: &mut Machine) {
        let overrides_status = step.conditions.iter().any(|condition| condition.expression.overrides_status());
        self.failed.take_if(|_| overrides_status).into_iter().for_each(|failed| machine.join(failed));
        let (is_trial, first) = (self.recogniser.trial.get().is_some(), self.recogniser.records.borrow().0.len());
        let open =
            Vec::from_iter(step.conditions.iter().filter(|condition| !self.held.contains(&condition.expression)));
        let (holds, was_focused) = (Context { job: &self.job, machine }.holds(&open), machine.state.is_focused);
        machine.line = step.conditions.last().map_or(step.line, |condition| condition.line);
        machine.state.is_focused |= Context { job: &self.job, machine }.reads_withheld(step);
        if machine.is_true(&holds) == Some(false) && !is_trial {
            // Its needs say why it never runs.
            let before = machine.state.clone();
            self.perform(step, machine);
            machine.state = before;
        } else {
            machine.when(&holds, |machine| self.perform(step, machine));
        }
        if machine.state.is_focused && !was_focused && machine.withheld.is_empty() {
            let conditions = step.conditions.iter().map(|condition| condition.expression.clone());
            self.held = conditions.filter(|condition| !condition.overrides_status()).collect();
        }
        let count = self.recogniser.records.borrow().0.len();
        self.launches.extend((first..count).map(|launch| (launch, self.job.steps.len())));
        self.job.steps.push(step.clone());
        machine.state.status = machine.state.get(JOB_STATUS);
        if machine.state.status.may_fail() {
            let mut failed = machine.split_by_status();
            failed.set(JOB_STATUS, failed.status.clone());
            self.failed.take().into_iter().for_each(|earlier| _ = failed.join(earlier));
            self.failed = Some(failed);
            // What a step is given on a real runner is too little known to say that the rest never runs.
            machine.state.unreached = machine.state.unreached.filter(|_| is_trial);
            machine.state.set(JOB_STATUS, Value::number(0));
        }
    }

    fn perform(&self, step: &Step, machine: &mut Machine) {
        step_files::clear(machine);
        let mut answer = None;
        machine.subshell(|machine| {
            (machine.line, machine.state.status) = (step.line, Value::number(0));
            let context = Context { job: &self.job, machine };
            let env = Vec::from_iter(step.env.iter().map(|(name, value)| (name, context.value(value))));
            if step.env.is_open {
                machine.state.spoil_environment();
            }
            env.into_iter().for_each(|(name, value)| machine.state.export(name, value));
            match (&step.uses, claude_action::release(step, machine)) {
                (Some(_), Some(release)) => {
                    answer = claude_action::run(step, release, &self.job, self.recogniser, machine)
                }
                (Some(uses), None) => self.action(step, &uses.name(), machine),
                (None, _) => self.script(step, machine),
            }
        });
        let status = machine.state.status.clone();
        step_files::take(step, answer, machine);
        if let Some(tolerates) = step.continues_on_error.as_ref().filter(|tolerates| tolerates.is_always_on()) {
            machine.line = tolerates.line;
            machine.tolerate();
        }
        if let Some(id) = &step.id {
            machine.state.set(&format!("<steps.{id}.outcome>"), outcome(&status));
            machine.state.set(&format!("<steps.{id}.conclusion>"), outcome(&machine.state.status));
        }
        if machine.state.status.may_fail() {
            machine.state.set(JOB_STATUS, machine.state.get(JOB_STATUS).or_worse(&machine.state.status));
        }
    }

    fn script(&self, step: &Step, machine: &mut Machine) {
        let Some(run) = &step.run else { return };
        let context = Context { job: &self.job, machine };
        let (code, dir) = (context.value(run), step.working_directory.as_ref().map(|dir| context.value(dir)));
        dir.into_iter().for_each(|dir| machine.state.cwd = machine.resolve(&dir));
        let shell = step.shell.as_deref().unwrap_or(if self.job.is_windows { "pwsh" } else { "" });
        let language =
            Language::by_interpreter(path::name(shell.split(' ').next().unwrap_or_default())).unwrap_or_default();
        machine.begin(Some(&[]));
        if language == Language::Shell {
            (machine.state.options.exits_on_failure, machine.state.options.pipes_fail) = step.shell_options();
        }
        machine.execute_code(language, &code, true);
    }

    fn action(&self, step: &Step, action: &str, machine: &mut Machine) {
        let (context, mut disk) = (Context { job: &self.job, machine }, machine.state.disk.clone());
        checkout::apply(action, step, &context, &mut disk);
        artifacts::apply(action, step, &context, &mut disk);
        let code = COMMAND_INPUTS.iter().find_map(|name| context.given(step, name));
        let inputs = Vec::from_iter(step.with.values().filter(|_| disk.holds_output).map(|input| context.value(input)));
        let files = inputs.iter().filter_map(|name| disk.written(&machine.resolve(name)));
        let read = inputs.iter().chain(files).fold(Origin::default(), |all, input| all.union(&input.origin));
        machine.state.disk = disk;
        if !text::has_word(action, &["upload"]) {
            machine.note(&read, Use::Read);
        }
        let Some(code) = code else { return };
        // A command that is sent to another machine finds other files there.
        if text::has_word(action, &["ssh"]) {
            machine.state.cwd = Value::unknown(code.line);
        }
        machine.begin(Some(&[]));
        machine.state.options.exits_on_failure = action != SCRIPT_ACTION;
        machine.execute_code(if action == SCRIPT_ACTION { Language::Tsx } else { Language::Shell }, &code, true);
    }

    fn composite_action(&mut self, step: &Step, machine: &mut Machine) -> Option<()> {
        let uses = step.uses.as_ref()?;
        let folder = uses.in_workspace().or(uses.in_repository())?;
        let file =
            ["action.yml", "action.yaml"].iter().map(|name| path::join(folder, name)).find_map(|name| {
                match uses.in_repository() {
                    Some(_) => machine.open(&name),
                    None => machine.open_at(&Value::text(name)),
                }
            })?;
        let root = parse(&file.text, file.first_line, machine)?;
        let steps = Some(Step::of_action(&root)).filter(|steps| !steps.is_empty())?;
        let mut scope = Scope::of_action(&absolute(folder), &Input::all(&root, "inputs"), Some(step));
        let path = crate::ci::Template { expression: Expression::text(&absolute(folder)), line: uses.line };
        scope.env.set("GITHUB_ACTION_PATH", path);
        machine.line = uses.line;
        machine.call_into(&file, |machine| self.steps(&steps, scope.clone(), Some(step), machine));
        let outputs = scope.bind_step(&Step::of_outputs(&root));
        for (id, (name, template)) in step.id.iter().flat_map(|id| outputs.with.iter().map(move |output| (id, output)))
        {
            let value = Context { job: &self.job, machine }.value(template);
            machine.state.set(&format!("<steps.{id}.outputs.{}>", name.to_lowercase()), value);
        }
        self.job.steps.push(outputs);
        Some(())
    }
}
