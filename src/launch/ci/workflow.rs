//! GitHub workflows and composite actions, followed job by job and step by step.

use std::sync::Arc;

use super::context::{Context, MAX_FILLED_BYTES, Variables};
use super::{checkout, claude_action, parse};
use crate::claude::flags::Word;
use crate::launch::disk::{Disk, ELSEWHERE, absolute, change_dir};
use crate::launch::environment::Environment;
use crate::launch::files::File;
use crate::launch::gate::Status;
use crate::launch::invocation::{Invocation, Output, Style};
use crate::launch::kinds::Kind;
use crate::launch::script::{Script, Source};
use crate::launch::trace;
use crate::source::path;
use crate::source::syntax::Node;

/// Inputs of other actions that hold a command for them to run.
const COMMAND_INPUTS: [&str; 6] = ["command", "run", "cmd", "runCmd", "script", "commands"];

pub fn run(source: Source, _: &mut Environment, script: &mut Script) -> Status {
    let Some(root) = parse(source, script) else { return Status::default() };
    run_jobs(&root, None, script);
    if let Some(action) = root.get("runs") {
        let context = Context { action_path: absolute(path::parent(source.path)), ..Context::default() };
        let status = Runner::new().steps(&[action], context, script);
        script.settle(&status);
    }
    if let Some(on) = root.member("on") {
        let listed = on.value.one_or_many().iter().filter_map(Node::as_str);
        let events = Vec::from_iter(listed.chain(on.value.members().iter().map(|event| &*event.key)));
        let is_on_demand = events.iter().all(|event| matches!(*event, "workflow_call" | "workflow_dispatch"));
        for invocation in &mut script.invocations {
            invocation.is_triggered = events.iter().any(|event| *event != "workflow_call");
            invocation.only_on_demand = is_on_demand.then_some(on.line);
        }
    }
    Status::default()
}

fn run_jobs(workflow: &Node, inputs: Option<Variables>, script: &mut Script) {
    let context = Context { inputs, ..Context::default() }.with_env_of(workflow);
    for job in workflow.members_at("jobs") {
        if !script.spend(job.line, 8 * context.env.len()) {
            continue;
        }
        (script.disk, script.first_of_job) = (Arc::new(Disk::empty()), Some(script.invocations.len()));
        let before = script.invocations.len();
        match job.value.get("uses") {
            Some(uses) => call_workflow(&job.key, &job.value, uses, &context, script),
            None => {
                let mut context = context.with_env_of(&job.value);
                // What is set for a step beats what its container starts with.
                let of_container = job.value.get("container").map(|container| context.values(container, "env"));
                context.env = of_container.into_iter().flatten().chain(context.env).collect();
                let status = Runner::new().steps(&[&job.value, workflow], context, script);
                let status = unless_tolerated(&job.value, status, script);
                script.settle(&status);
            }
        }
        mark_if_switched_off(&job.value, before, script);
    }
}

fn call_workflow(name: &str, job: &Node, uses: &Node, context: &Context, script: &mut Script) {
    let (target, given) = (uses.to_js_string(), context.values(job, "with"));
    if let Some(local) = target.strip_prefix("./") {
        let Some(file) = script.open(local) else { return };
        return script.call_into(&file, uses.line, |script| {
            let Some(called) = parse(source_of(&file), script) else { return };
            run_jobs(&called, Some(inputs_of(called.at(&["on", "workflow_call", "inputs"]), given)), script);
        });
    }
    let secrets = job.members_at("secrets").iter().map(|secret| secret.key.to_lowercase());
    if secrets.chain([target.to_lowercase()]).any(|name| name.contains("claude") || name.contains("anthropic_")) {
        // Its names are all that says what it is for.
        let purpose =
            format!("{name} {}", path::stem(target.split('@').next().unwrap_or_default())).replace(['-', '_'], " ");
        let args = vec![
            Word::new("-p", uses.line),
            given.get("prompt").cloned().unwrap_or_else(|| Word::new(purpose, uses.line)),
        ];
        script.record(Invocation {
            line: uses.line,
            style: Style::Remote,
            args,
            cwd: Word::unknown(uses.line),
            ..Invocation::default()
        });
    }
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

fn inputs_of(declared: Option<&Node>, given: Variables) -> Variables {
    let default = |input: &Node| input.get("default").map(|value| Context::default().value(value)).unwrap_or_default();
    let defaults =
        declared.map_or(&[][..], Node::members).iter().map(|input| (input.key.clone(), default(&input.value)));
    defaults.chain(given).collect()
}

/// With `if: false`, the launches from `first` on never run.
fn mark_if_switched_off(job_or_step: &Node, first: usize, script: &mut Script) {
    if let Some(condition) = job_or_step.get("if").filter(|condition| is_always(condition, "false")) {
        script.switch_off(first, condition.line);
    }
}

fn is_always(condition: &Node, value: &str) -> bool {
    condition.to_js_string().trim_matches(['$', '{', '}', ' ']) == value
}

fn unless_tolerated(job_or_step: &Node, status: Status, script: &mut Script) -> Status {
    match job_or_step.get("continue-on-error") {
        Some(tolerates) if is_always(tolerates, "true") => {
            script.swallow(&status, tolerates.line);
            Status::default()
        }
        _ => status,
    }
}

/// What outlives a step.
struct Runner {
    machine: Environment,
}

impl Runner {
    fn new() -> Self {
        Self { machine: Environment { unattended: true, ..Environment::in_dir("") } }
    }

    /// `levels` are the job and its workflow, or a composite action.
    fn steps(&mut self, levels: &[&Node], mut context: Context, script: &mut Script) -> Status {
        let mut status = Status::default();
        for step in levels[0].items_at("steps") {
            let copied: usize = context.env.values().map(|value| 4 + value.text.len() / 64).sum();
            if !script.spend(step.line, copied + context.steps.len() + step.weight().min(MAX_FILLED_BYTES) / 16) {
                break;
            }
            context.env.extend(script.disk.for_later_steps.clone());
            let (output_file, before) = (format!("{ELSEWHERE}/GITHUB_OUTPUT"), script.invocations.len());
            let is_conditional = usize::from(step.get("if").is_some());
            script.doubts += is_conditional;
            let mut result = self.step(step, levels, &context.with_env_of(step), script);
            script.doubts -= is_conditional;
            mark_if_switched_off(step, before, script);
            result.add(failure_by_condition(step, &context));
            if step.get("if").is_some_and(|condition| is_always(condition, "false")) {
                continue;
            }
            status.add(unless_tolerated(step, result, script));
            script.stdout.clear();
            let written = script.disk.written(&output_file).map(|written| written.text.clone());
            if written.is_some() {
                Arc::make_mut(&mut script.disk).restore(&output_file);
            }
            if let Some(id) = step.str_at("id") {
                let launched = (before..script.invocations.len()).map(trace::output_of);
                context.steps.insert(id.to_owned(), written.into_iter().chain(launched).collect::<Vec<_>>().join("\n"));
            }
        }
        status
    }

    fn step(&mut self, step: &Node, levels: &[&Node], context: &Context, script: &mut Script) -> Status {
        let mut environment = self.machine.clone();
        environment.unknown_exports = levels.iter().chain([&step]).any(|level| level.str_at("env").is_some());
        context.env.iter().for_each(|(name, value)| environment.export(name, value.clone()));
        environment.export("GITHUB_ACTION_PATH", Word::new(&*context.action_path, 0));
        if let Some(uses) = step.get("uses") {
            return self.action(step, uses, context, environment, script);
        }
        let Some(code) = step.get("run") else { return Status::default() };
        let setting =
            |key: &str| step.get(key).or_else(|| levels.iter().find_map(|level| level.at(&["defaults", "run", key])));
        if let Some(dir) = setting("working-directory") {
            environment.cwd = change_dir(&environment.cwd, &context.value(dir));
        }
        let is_windows = levels[0].str_at("runs-on").is_some_and(|runner| runner.starts_with("windows"));
        let shell = setting("shell").and_then(Node::as_str).unwrap_or(if is_windows { "pwsh" } else { "" });
        let kind = match shell.split(' ').next().unwrap_or_default() {
            "python" | "python3" => Kind::Python,
            "node" => Kind::Tsx,
            "pwsh" | "powershell" => Kind::PowerShell,
            _ => Kind::Shell,
        };
        environment.exits_on_failure = !shell.contains("{0}") || shell.contains(" -e");
        environment.pipes_fail = shell == "bash" || shell.contains("pipefail");
        self.code(kind, &context.value(code), environment, script)
    }

    fn code(&mut self, kind: Kind, code: &Word, mut environment: Environment, script: &mut Script) -> Status {
        let source = Source { kind, path: "", text: &code.text, first_line: code.line, output: Output::Shown };
        environment.parameters = Some(Vec::new());
        let status = script.in_process(|script| script.run(source, &mut environment));
        (self.machine.installed, self.machine.has_cloned) = (environment.installed, environment.has_cloned);
        status
    }

    fn action(
        &mut self,
        step: &Node,
        uses: &Node,
        context: &Context,
        environment: Environment,
        script: &mut Script,
    ) -> Status {
        let target = uses.to_js_string();
        let action = target.split('@').next().unwrap_or_default().to_lowercase();
        if target.starts_with("./") {
            return self.local_action(step, &Word::new(target, uses.line), context, script);
        }
        if claude_action::is_claude_action(&action) {
            let invocation = claude_action::invocation(step, uses, context, &environment, script);
            return script.record(invocation).map(Status::of_launch).unwrap_or_default();
        }
        checkout::apply(&action, step, context, Arc::make_mut(&mut script.disk));
        let Some(code) = COMMAND_INPUTS.iter().find_map(|name| context.input(step, name)) else {
            return Status::default();
        };
        let kind = if action == "actions/github-script" { Kind::Tsx } else { Kind::Shell };
        // A command that is sent to another machine finds other files there.
        let cwd = if action.contains("ssh") { Word::unknown(code.line) } else { environment.cwd.clone() };
        self.code(kind, &code, Environment { exits_on_failure: true, cwd, ..environment }, script)
    }

    fn local_action(&mut self, step: &Node, folder: &Word, context: &Context, script: &mut Script) -> Status {
        let action_path = change_dir(&self.machine.cwd, folder);
        let Some(file) =
            ["action.yml", "action.yaml"].iter().find_map(|name| script.open_at(&action_path, &Word::new(*name, 0)))
        else {
            return Status::default();
        };
        script
            .call_into(&file, folder.line, |script| {
                let root = parse(source_of(&file), script)?;
                let inputs = Some(inputs_of(root.get("inputs"), context.values(step, "with")));
                let inner = Context {
                    env: context.env.clone(),
                    inputs,
                    action_path: action_path.text.clone(),
                    ..Context::default()
                };
                Some(self.steps(&[root.get("runs")?], inner, script))
            })
            .unwrap_or_default()
    }
}

/// A step that only fails, and whose `if` reads a verdict.
fn failure_by_condition(step: &Node, context: &Context) -> Status {
    let code = step.get("run").or_else(|| step.at(&["with", "script"])).map(Node::to_js_string).unwrap_or_default();
    let fails = code.trim_end().ends_with("exit 1") || code.contains("setFailed");
    let condition = match step.get("if") {
        Some(condition) if fails => condition.to_js_string(),
        _ => return Status::default(),
    };
    let tested = Status::of_test(&context.evaluate(&condition.replace("||", " ")).text);
    if condition.contains('!') || condition.contains("'failure'") { tested } else { tested.negated() }
}
