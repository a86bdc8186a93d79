//! A workflow, its jobs and their steps, as one file has them.

use std::collections::BTreeMap;

use super::bindings::Bindings;
use super::expression::{Condition, Expression, Template};
use super::permissions::Permissions;
use super::trigger::Trigger;
use crate::source::syntax::{Member, Node, Value};

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub name: Option<String>,
    /// The line of `on`.
    pub line: u32,
    pub triggers: Vec<Trigger>,
    pub env: Bindings,
    pub permissions: Option<Permissions>,
    pub concurrency: Option<Concurrency>,
    pub jobs: Vec<Job>,
    /// Why GitHub would refuse the whole file.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub line: u32,
    /// A clause that follows "because".
    pub reason: String,
    /// It is a name that GitHub may have added since.
    pub may_be_new: bool,
}

#[derive(Clone, Debug)]
pub struct Concurrency {
    pub group: Template,
    pub cancels: Option<Template>,
}

impl Concurrency {
    fn read(node: &Node) -> Option<Self> {
        let group = if node.is_map() { node.get("group")? } else { node };
        Some(Self { group: Template::read(group), cancels: node.get("cancel-in-progress").map(Template::read) })
    }
}

/// The values of each name in a job's matrix, where they are all written out. Names are in lower case.
pub type Matrix = BTreeMap<String, Vec<String>>;

fn matrix(node: &Node) -> Matrix {
    let lists = node.members().iter().filter(|list| !matches!(&*list.key, "include" | "exclude"));
    let listed = lists.flat_map(|list| list.value.one_or_many().iter().map(move |value| (&list.key, value)));
    let included = node.items_at("include").iter().flat_map(Node::members).map(|entry| (&entry.key, &entry.value));
    let mut all = BTreeMap::<String, Option<Vec<String>>>::new();
    for (name, value) in listed.chain(included) {
        let values = all.entry(name.to_lowercase()).or_insert(Some(Vec::new()));
        match value.as_str().filter(|text| Expression::is_plain(text)) {
            Some(text) => values.iter_mut().for_each(|values| values.push(text.to_owned())),
            None => *values = None,
        }
    }
    all.into_iter().filter_map(|(name, values)| Some((name, values?))).collect()
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub id: String,
    pub line: u32,
    pub name: Option<String>,
    pub condition: Option<Condition>,
    /// Each with its line.
    pub needs: Vec<(String, u32)>,
    /// The labels of `runs-on`. A runner group counts as one.
    pub runner: Vec<Template>,
    pub continues_on_error: Option<Template>,
    pub permissions: Option<Permissions>,
    pub concurrency: Option<Concurrency>,
    /// It deploys to an environment, which may have secrets of its own.
    pub has_environment: bool,
    pub env: Bindings,
    pub has_container: bool,
    pub container_env: Bindings,
    pub outputs: Bindings,
    pub matrix: Matrix,
    pub steps: Vec<Step>,
    /// The reusable workflow that it calls, with `with` and `secrets`.
    pub uses: Option<Uses>,
    pub with: Bindings,
    /// `None` for `secrets: inherit`.
    pub secrets: Option<Bindings>,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub line: u32,
    pub id: Option<String>,
    pub name: Option<String>,
    /// Its own `if`, after those of the groups and composite actions that hold it.
    pub conditions: Vec<Condition>,
    pub continues_on_error: Option<Template>,
    pub env: Bindings,
    pub uses: Option<Uses>,
    pub with: Bindings,
    pub run: Option<Template>,
    /// These two take the job's and the workflow's `defaults`.
    pub shell: Option<String>,
    pub working_directory: Option<Template>,
}

#[derive(Clone, Debug)]
pub struct Uses {
    /// Before the `@`.
    pub target: String,
    /// After it.
    pub pin: String,
    pub line: u32,
}

impl Uses {
    fn read(node: &Node) -> Self {
        let text = node.to_js_string();
        let (target, pin) = text.trim().split_once('@').unwrap_or((text.trim(), ""));
        Self { target: target.to_owned(), pin: pin.to_owned(), line: node.line }
    }

    /// The path of `./path`, which for an action is in the job's workspace.
    pub fn in_workspace(&self) -> Option<&str> {
        self.target.strip_prefix("./")
    }

    /// The path of `$/path`, which is in this repository and needs no checkout.
    pub fn in_repository(&self) -> Option<&str> {
        self.target.strip_prefix("$/")
    }

    /// In lower case, as GitHub ignores case.
    pub fn name(&self) -> String {
        self.target.to_lowercase()
    }
}

fn text_at(node: &Node, key: &str) -> Option<String> {
    node.get(key).filter(|text| text.value != Value::Null).map(Node::to_js_string)
}

impl Workflow {
    /// With no faults yet.
    pub(super) fn as_written(root: &Node) -> Self {
        let on = root.member("on");
        let mut workflow = Self {
            name: text_at(root, "name"),
            line: on.map_or(root.line, |on| on.line),
            triggers: on.map(|on| Trigger::all(&on.value)).unwrap_or_default(),
            env: Bindings::read(root, "env"),
            permissions: root.member("permissions").map(Permissions::read),
            concurrency: root.get("concurrency").and_then(Concurrency::read),
            jobs: root.members_at("jobs").iter().map(|job| Job::read(job, root)).collect(),
            faults: Vec::new(),
        };
        if let Some(permissions) = &mut workflow.permissions {
            permissions.is_shared = workflow.jobs.iter().filter(|job| job.permissions.is_none()).count() > 1;
        }
        workflow
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id.eq_ignore_ascii_case(id))
    }

    /// Its `workflow_call`.
    pub fn interface(&self) -> Option<&Trigger> {
        self.triggers.iter().find(|trigger| trigger.is_call())
    }
}

impl Job {
    fn read(Member { key, line, value: job, .. }: &Member, root: &Node) -> Self {
        let label = |label: &Node| match label.is_map() {
            true => Template { expression: Expression::Opaque, line: label.line },
            false => Template::read(label),
        };
        let all = |key: &str| job.get(key).map_or(&[][..], Node::one_or_many).iter();
        Self {
            id: key.clone(),
            line: *line,
            name: text_at(job, "name"),
            condition: job.get("if").map(Template::condition),
            needs: all("needs").map(|id| (id.to_js_string(), id.line)).collect(),
            runner: all("runs-on").map(label).collect(),
            continues_on_error: job.get("continue-on-error").map(Template::read),
            permissions: job.member("permissions").map(Permissions::read),
            concurrency: job.get("concurrency").and_then(Concurrency::read),
            has_environment: job.get("environment").is_some(),
            env: Bindings::read(job, "env"),
            has_container: job.get("container").is_some(),
            container_env: job.get("container").map(|container| Bindings::read(container, "env")).unwrap_or_default(),
            outputs: Bindings::read(job, "outputs"),
            matrix: job.at(&["strategy", "matrix"]).map(matrix).unwrap_or_default(),
            steps: Step::all(job.items_at("steps"), &[job, root]),
            uses: job.get("uses").map(Uses::read),
            with: Bindings::read(job, "with"),
            secrets: (job.str_at("secrets") != Some("inherit")).then(|| Bindings::read(job, "secrets")),
        }
    }

    /// The name of its check.
    pub fn shown_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}

impl Step {
    /// Those of a composite action's `action.yml`.
    pub fn of_action(root: &Node) -> Vec<Self> {
        root.get("runs").map(|runs| Self::all(runs.items_at("steps"), &[])).unwrap_or_default()
    }

    /// One that stands for a composite action's `outputs`, which read its steps as a last step might.
    pub fn of_outputs(root: &Node) -> Self {
        let mut step = Self { line: root.line, ..Self::default() };
        for output in root.members_at("outputs") {
            output.value.get("value").into_iter().for_each(|value| step.with.set(&output.key, Template::read(value)));
        }
        step
    }

    /// A `parallel` group gives its steps. `levels` are the job and the workflow.
    fn all(nodes: &[Node], levels: &[&Node]) -> Vec<Self> {
        let mut steps = Vec::new();
        for node in nodes {
            let step = Self::read(node, levels);
            let Some(group) = node.get("parallel") else {
                steps.push(step);
                continue;
            };
            for mut inner in Self::all(group.items(), levels) {
                inner.conditions.splice(0..0, step.conditions.iter().cloned());
                steps.push(inner);
            }
        }
        steps
    }

    fn read(step: &Node, levels: &[&Node]) -> Self {
        let setting =
            |key: &str| step.get(key).or_else(|| levels.iter().find_map(|level| level.at(&["defaults", "run", key])));
        Self {
            line: step.line,
            id: text_at(step, "id").map(|id| id.to_lowercase()),
            name: text_at(step, "name"),
            conditions: Vec::from_iter(step.get("if").map(Template::condition)),
            continues_on_error: step.get("continue-on-error").map(Template::read),
            env: Bindings::read(step, "env"),
            uses: step.get("uses").map(Uses::read),
            with: Bindings::read(step, "with"),
            run: step.get("run").map(Template::read),
            shell: setting("shell").map(Node::to_js_string),
            working_directory: setting("working-directory").map(Template::read),
        }
    }

    /// Its script, its inputs and its variables.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.run.iter().chain(self.with.values()).chain(self.env.values())
    }

    /// The `if` that is false on every event.
    pub fn switched_off_by(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.expression.constant_truth() == Some(false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::syntax::yaml;

    #[test]
    fn a_parallel_group_gives_its_steps_its_condition() {
        let text = "on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n      - if: ${{ false }}\n        parallel:\n          - run: a\n          - uses: $/b\n      - run: c\n";
        let workflow = Workflow::read(&yaml::parse(text).unwrap());
        let steps = &workflow.jobs[0].steps;
        let switched_off =
            Vec::from_iter(steps.iter().map(|step| step.switched_off_by().map(|condition| condition.line)));
        assert_eq!(switched_off, [Some(6), Some(6), None]);
        assert_eq!(steps[1].uses.as_ref().unwrap().in_repository(), Some("b"));
        assert!(workflow.faults.is_empty());
    }
}
