//! Why GitHub would refuse a workflow, and so run none of its jobs.

use std::collections::HashSet;

use super::bindings::Bindings;
use super::expression::{Expression, Template};
use super::permissions::{Access, Permissions};
use super::trigger::Input;
use super::workflow::{Fault, Job, Workflow};
use crate::base::wording::{code, excerpt, nearest};
use crate::source::syntax::Node;

const WORKFLOW_KEYS: &str = "name run-name description on permissions env defaults concurrency jobs cache-mode";
const JOB_KEYS: &str = "name needs if runs-on permissions environment concurrency outputs env defaults steps \
    timeout-minutes cancel-timeout-minutes strategy continue-on-error container services snapshot uses with secrets cache-mode";
/// A job that calls a workflow has no others.
const CALLER_KEYS: &str = "name needs if permissions concurrency strategy uses with secrets cache-mode";
const STEP_KEYS: &str = "id name if uses run with env shell working-directory continue-on-error timeout-minutes \
    background wait wait-all cancel parallel";
/// A step has exactly one of these.
const STEP_KINDS: [&str; 6] = ["uses", "run", "parallel", "wait", "wait-all", "cancel"];
const EVENTS: &str = "branch_protection_rule check_run check_suite create delete deployment deployment_status discussion \
    discussion_comment fork gollum image_version issue_comment issues label merge_group milestone page_build project \
    project_card project_column public pull_request pull_request_review pull_request_review_comment pull_request_target \
    push registry_package release repository_dispatch schedule status watch workflow_call workflow_dispatch workflow_run";
const SCOPES: &str = "actions artifact-metadata attestations checks code-quality contents copilot-requests deployments \
    discussions id-token issues models packages pages pull-requests repository-projects security-events statuses vulnerability-alerts";
const CONTEXTS: &str = "github env vars job jobs steps runner secrets strategy matrix needs inputs";
/// One is enough to refuse the file.
const MAX_FAULTS: usize = 8;

#[derive(Default)]
struct Faults(Vec<Fault>);

impl Faults {
    fn add(&mut self, line: u32, reason: String) {
        self.0.push(Fault { line, reason, may_be_new: false });
    }

    fn unless_among(&mut self, known: &str, kind: &str, name: &str, line: u32) {
        if self.0.len() < MAX_FAULTS && !known.split(' ').any(|known| known == name) {
            let meant = nearest(name, known.split(' ')).map(|meant| format!(", though it has `{meant}`"));
            let reason = format!("it has no {kind} {}{}", code(name), meant.unwrap_or_default());
            self.0.push(Fault { line, reason, may_be_new: true });
        }
    }

    fn of_keys(&mut self, node: &Node, known: &str, kind: &str) {
        node.members().iter().for_each(|member| self.unless_among(known, kind, &member.key, member.line));
        for map in node.members().iter().map(|member| &member.value).chain([node]) {
            let mut seen = HashSet::new();
            if let Some(twice) = map.members().iter().find(|member| !seen.insert(&member.key)) {
                self.add(twice.line, format!("{} is given twice", code(&twice.key)));
            }
        }
        for scope in node.members_at("permissions") {
            self.unless_among(SCOPES, "permission", &scope.key, scope.line);
            if scope.value.as_str().and_then(Access::named).is_none() {
                self.add(scope.line, "a permission must be `read`, `write` or `none`".to_owned());
            }
        }
    }

    fn of_steps(&mut self, steps: &[Node]) {
        for step in steps {
            self.of_keys(step, STEP_KEYS, "key of a step called");
            if STEP_KINDS.iter().filter(|kind| step.get(kind).is_some()).count() != 1 {
                self.add(step.line, "a step must have either `run` or `uses`".to_owned());
            }
            self.of_steps(step.items_at("parallel"));
        }
    }

    fn of_template(&mut self, template: &Template, is_condition: bool) {
        for node in template.expression.nodes() {
            match node {
                Expression::Invalid { text, is_unknown_function } => self.0.push(Fault {
                    line: template.line,
                    reason: format!("it cannot read the expression {}", code(&excerpt(text, 60))),
                    may_be_new: *is_unknown_function,
                }),
                Expression::Context(path) => match path.split('.').next().unwrap_or_default() {
                    "secrets" if is_condition => self.add(template.line, "an `if` cannot read `secrets`".to_owned()),
                    context => self.unless_among(CONTEXTS, "context", context, template.line),
                },
                _ => {}
            }
        }
    }

    fn of_job(&mut self, job: &Job, node: &Node, ids: &HashSet<String>) {
        self.of_keys(node, JOB_KEYS, "key of a job called");
        let is_for_steps = |key: &str| {
            !CALLER_KEYS.split(' ').any(|known| known == key) && JOB_KEYS.split(' ').any(|known| known == key)
        };
        match node.members().iter().find(|member| is_for_steps(&member.key)) {
            Some(key) if job.uses.is_some() => {
                self.add(key.line, format!("a job that calls a workflow cannot have {}", code(&key.key)))
            }
            _ if job.uses.is_some() => {}
            _ if job.runner.is_empty() => self.add(job.line, format!("the job {} has no `runs-on`", code(&job.id))),
            _ if job.steps.is_empty() => self.add(job.line, format!("the job {} has no steps", code(&job.id))),
            _ => {}
        }
        for (id, line) in job.needs.iter().filter(|(id, _)| !ids.contains(&id.to_lowercase())) {
            self.add(*line, format!("there is no job {} to wait for", code(id)));
        }
        self.of_steps(node.items_at("steps"));
        let conditions = job.condition.iter().chain(job.steps.iter().flat_map(|step| &step.conditions));
        conditions.for_each(|condition| self.of_template(condition, true));
        let values =
            job.env.values().chain(job.with.values()).chain(job.steps.iter().flat_map(|step| step.templates()));
        values.for_each(|template| self.of_template(template, false));
    }
}

impl Workflow {
    pub fn read(root: &Node) -> Self {
        let workflow = Self::as_written(root);
        Self { faults: faults(&workflow, root), ..workflow }
    }
}

/// The certain ones first.
fn faults(workflow: &Workflow, root: &Node) -> Vec<Fault> {
    let mut faults = Faults::default();
    faults.of_keys(root, WORKFLOW_KEYS, "key of a workflow called");
    if workflow.triggers.is_empty() {
        faults.add(workflow.line, "it names no event under `on`".to_owned());
    }
    for trigger in &workflow.triggers {
        faults.unless_among(EVENTS, "event", &trigger.event, trigger.line);
        for filter in &trigger.filters {
            if let Some(other) = filter.key.strip_suffix("-ignore").and_then(|key| trigger.filter(key)) {
                faults.add(
                    filter.line,
                    format!("an event cannot have both {} and {}", code(&other.key), code(&filter.key)),
                );
            }
        }
    }
    let ids = workflow.jobs.iter().map(|job| job.id.to_lowercase()).collect();
    for (job, member) in workflow.jobs.iter().zip(root.members_at("jobs")) {
        faults.of_job(job, &member.value, &ids);
    }
    faults.0.sort_by_key(|fault| fault.may_be_new);
    faults.0.truncate(MAX_FAULTS);
    faults.0
}

/// A call must give what the called workflow requires, and nothing that it does not declare.
pub(super) fn of_call(job: &Job, called: &Workflow) -> Vec<Fault> {
    let (mut faults, line) = (Faults::default(), job.uses.as_ref().map_or(job.line, |uses| uses.line));
    let Some(interface) = called.interface() else {
        faults.add(line, "the workflow that this job calls has no `workflow_call`".to_owned());
        return faults.0;
    };
    let mut compare = |kind: &str, declared: &[Input], given: &Bindings| {
        let is_missing =
            |input: &&Input| input.is_required && input.default.is_none() && given.get(&input.name).is_none();
        if let Some(input) = declared.iter().find(is_missing) {
            faults.add(line, format!("this call leaves out the required {kind} {}", code(&input.name)));
        }
        let names = HashSet::<String>::from_iter(declared.iter().map(|input| input.name.to_lowercase()));
        if let Some((name, value)) = given.iter().find(|(name, _)| !names.contains(&name.to_lowercase())) {
            faults.add(value.line, format!("the called workflow declares no {kind} {}", code(name)));
        }
    };
    compare("input", &interface.inputs, &job.with);
    if let Some(secrets) = &job.secrets {
        compare("secret", &interface.secrets, secrets);
    }
    faults.0
}

/// A called workflow can lower its caller's permissions, and never raise them.
pub(super) fn of_permissions(job: &Job, granted: Option<&Permissions>, called: &Workflow) -> Option<Fault> {
    let mut asked = called.jobs.iter().filter_map(|inner| inner.permissions.as_ref().or(called.permissions.as_ref()));
    let scope = asked.find_map(|asked| asked.excess(granted))?;
    Some(Fault {
        line: granted.map_or(job.line, |granted| granted.access(scope).1),
        reason: format!(
            "the called workflow asks for more of {} than the `permissions` of its caller grant",
            code(scope)
        ),
        may_be_new: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::syntax::yaml;

    #[test]
    fn each_fault_is_named_on_its_line() {
        let first = |job: &str| {
            let workflow = Workflow::read(&yaml::parse(&format!("on: push\njobs:\n  a:\n{job}")).unwrap());
            workflow.faults.first().map(|fault| (fault.line, fault.may_be_new, fault.reason.clone()))
        };
        let with_step = |step: &str| first(&format!("    runs-on: x\n    steps:\n      - {step}"));
        assert_eq!(with_step("run: echo ${{ format('}}') }}"), None);
        assert_eq!(first("    steps: [{run: x}]"), Some((3, false, "the job `a` has no `runs-on`".into())));
        assert_eq!(with_step("name: x"), Some((6, false, "a step must have either `run` or `uses`".into())));
        assert_eq!(with_step("{run: x, if: secrets.A}"), Some((6, false, "an `if` cannot read `secrets`".into())));
        assert_eq!(with_step("{run: x, if: a = b}"), Some((6, false, "it cannot read the expression `a = b`".into())));
        assert_eq!(
            with_step("run: ${{ secret.A }}"),
            Some((6, true, "it has no context `secret`, though it has `secrets`".into()))
        );
    }
}
