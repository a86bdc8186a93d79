//! GitLab CI: each job's scripts, in the pipeline and in its children.

mod pipeline;
mod rules;

use std::sync::LazyLock;

use regex::Regex;

use super::artifacts;
use crate::flow::{Disk, ELSEWHERE, Ending, File, Language, Machine, ROOT, State, Value, absolute};
use crate::launch::recogniser::Recogniser;
use crate::source::syntax::{Member, Node};
use pipeline::Pipeline;
use rules::Schedule;

/// GitLab's own limit.
const MAX_CHILDREN_DEEP: usize = 2;
const ROOT_FILE: &str = ".gitlab-ci.yml";
const RUNNER_VALUES: [(&str, &str); 4] =
    [("CI", "true"), ("GITLAB_CI", "true"), ("CI_PROJECT_DIR", ROOT), ("HOME", ELSEWHERE)];
const WITHOUT_FILES: [&str; 2] = ["none", "empty"];
/// `$[[ inputs.model ]]`, which is filled in before the shell sees it.
static INPUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\[\[.*?\]\]").expect("valid"));

/// The endings of each job.
pub fn run(file: &File, machine: &mut Machine, recogniser: &Recogniser) -> Vec<Vec<Ending>> {
    let mut jobs = Jobs { recogniser, endings: Vec::new(), artifacts: Disk::default(), is_focused: false };
    machine.trail.push(0);
    if let Some(pipeline) = Pipeline::of_file(file, machine) {
        // A template that no job here uses is there for a pipeline that includes this file.
        let is_for_others = |template: &Member| {
            file.path != ROOT_FILE
                && file.text.matches(&*template.key).count() == 1
                && !file.text.contains(&format!("{}: &", template.key))
        };
        jobs.run_all(&pipeline, &is_for_others, &Upstream::default(), machine);
    }
    machine.trail.pop();
    jobs.endings
}

/// What the job that triggers a pipeline hands down to it.
#[derive(Default)]
struct Upstream {
    variables: Vec<Member>,
    schedule: Schedule,
    depth: usize,
}

struct Jobs<'a> {
    recogniser: &'a Recogniser<'a>,
    endings: Vec<Vec<Ending>>,
    /// What the jobs so far have kept. A job is taken to come after those above it.
    artifacts: Disk,
    /// One of those ran the launch that is being tried.
    is_focused: bool,
}

impl Jobs<'_> {
    fn run_all(
        &mut self,
        pipeline: &Pipeline,
        is_run_anyway: &dyn Fn(&Member) -> bool,
        upstream: &Upstream,
        machine: &mut Machine,
    ) {
        let of_workflow = pipeline.root.get("workflow").map(Schedule::of).unwrap_or_default();
        for member in pipeline.jobs().filter(|job| !job.key.starts_with('.') || is_run_anyway(job)) {
            machine.line = member.line;
            let Some(job) = pipeline.resolved(&member.value, machine) else { return };
            let schedule = Schedule::of(&job).within(&of_workflow).within(&upstream.schedule);
            let variables = [job.members_at("variables"), &upstream.variables].concat();
            match job.get("trigger") {
                Some(trigger)
                    if upstream.depth < MAX_CHILDREN_DEEP
                        && let Some(child) = Pipeline::of_trigger(trigger, machine) =>
                {
                    let forwards =
                        trigger.at(&["forward", "yaml_variables"]).is_none_or(|flag| flag.to_js_string() != "false");
                    // Without a strategy, the trigger passes as soon as the child starts.
                    let tolerated_by =
                        schedule.tolerated_by.or(trigger.get("strategy").is_none().then_some(trigger.line));
                    let upstream = Upstream {
                        variables: if forwards { variables } else { Vec::new() },
                        schedule: Schedule { tolerated_by, ..schedule },
                        depth: upstream.depth + 1,
                    };
                    self.run_all(&child, &|_| false, &upstream, machine);
                }
                _ => self.run_job(pipeline, &job, &variables, &schedule, machine),
            }
        }
    }

    fn run_job(
        &mut self,
        pipeline: &Pipeline,
        job: &Node,
        variables: &[Member],
        schedule: &Schedule,
        machine: &mut Machine,
    ) {
        let Some(script) = job.get("script") else { return };
        self.recogniser.job.update(|job| job + 1);
        machine.state = State::in_dir("");
        RUNNER_VALUES.iter().for_each(|(name, value)| machine.state.export(name, Value::text(*value)));
        export(variables, machine);
        machine.either(schedule.variables.len().max(1), |machine, index| {
            schedule.variables.get(index).into_iter().for_each(|of_rule| export(of_rule, machine));
            Value::default()
        });
        if WITHOUT_FILES.contains(&&*machine.state.get("GIT_STRATEGY").sketch()) {
            machine.state.disk = Disk::default();
        }
        artifacts::copy_outputs(ROOT, &self.artifacts, &mut machine.state.disk);
        machine.state.is_focused = self.is_focused;
        let (first, outer) = (self.recogniser.records.borrow().0.len(), machine.trail.len());
        machine.trail.extend(pipeline.trail_to(script.line, machine));
        let in_one_shell = |keys: &[&str], machine: &mut Machine| {
            machine.subshell(|machine| {
                machine.begin(Some(&[]));
                (machine.state.options.exits_on_failure, machine.state.options.pipes_fail) = (true, true);
                for lines in keys.iter().filter_map(|key| job.get(key)) {
                    for line in pipeline.commands(lines, 0, machine) {
                        let code = INPUT.replace_all(&line.to_js_string(), "$${INPUT}").into_owned();
                        machine.evaluate_code(Language::Shell, &Value::text(code).at(line.line), true);
                    }
                }
            });
        };
        self.endings.push(machine.process(|machine| {
            in_one_shell(&["before_script", "script"], machine);
            if let Some(line) = schedule.tolerated_by {
                machine.line = line;
                machine.tolerate();
            }
            let status = machine.state.status.clone();
            in_one_shell(&["after_script"], machine);
            machine.state.status = status;
        }));
        machine.trail.truncate(outer);
        for kept in job.at(&["artifacts", "paths"]).map(Node::items).unwrap_or_default() {
            artifacts::copy_outputs(&absolute(&kept.to_js_string()), &machine.state.disk, &mut self.artifacts);
            self.is_focused |= machine.state.is_focused;
        }
        for record in &mut self.recogniser.records.borrow_mut().0[first..] {
            record.invocation.switched_off = record.invocation.switched_off.or(schedule.switched_off_by);
            record.invocation.is_on_demand = schedule.is_on_demand;
        }
    }
}

fn export(variables: &[Member], machine: &mut Machine) {
    machine.spend(10 * variables.len());
    for variable in variables {
        let value = variable.value.get("value").unwrap_or(&variable.value);
        let text = value.to_js_string();
        let given = match text.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            Some(name) if name.chars().all(|c| c.is_alphanumeric() || c == '_') => machine.state.get(name),
            Some(_) => Value::resembling(&text, value.line),
            None => Value::text(text),
        };
        machine.state.export(&variable.key, given.at(value.line));
    }
}
