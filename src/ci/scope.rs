//! What `inputs`, `secrets`, `env` and `steps` mean at one place in a workflow.

use github_actions_expressions::Evaluation;

use super::bindings::Bindings;
use super::expression::{Expression, Template};
use super::trigger::Input;
use super::workflow::{Job, Step};

/// Binding a template puts the caller's own expressions in the place of these contexts, so that
/// what is left depends only on the event and on earlier steps.
#[derive(Clone, Default)]
pub struct Scope {
    /// `None` where the event or an unknown caller gives them.
    inputs: Option<Bindings>,
    secrets: Option<Bindings>,
    pub env: Bindings,
    /// Put before the ids of a composite action's steps, which its caller cannot see.
    id_prefix: String,
    action_path: Option<String>,
}

impl Scope {
    pub fn bind(&self, template: &Template) -> Template {
        // A value that is only an input was written where the input was given.
        if let Expression::Context(path) = &template.expression
            && let Some(given) = path.strip_prefix("inputs.").and_then(|name| self.inputs.as_ref()?.get(name))
        {
            return given.clone();
        }
        Template { expression: template.expression.substituted(&|path| self.meaning(path)), line: template.line }
    }

    fn meaning(&self, path: &str) -> Option<Expression> {
        let given = |bindings: &Bindings, name: &str| match bindings.get(name) {
            Some(template) => template.expression.clone(),
            None if name == "*" => Expression::Opaque,
            None => Expression::constant(Evaluation::Null),
        };
        match path.split_once('.')? {
            ("secrets", "github_token") => Some(Expression::Context("github.token".into())),
            ("inputs", name) => Some(given(self.inputs.as_ref()?, name)),
            ("secrets", name) => Some(given(self.secrets.as_ref()?, name)),
            ("env", name) => Some(self.env.get(name)?.expression.clone()),
            ("steps", rest) => Some(Expression::Context(format!("steps.{}{rest}", self.id_prefix).into())),
            ("github", "action_path") => self.action_path.as_deref().map(Expression::text),
            _ => None,
        }
    }

    pub fn bind_all(&self, bindings: &Bindings) -> Bindings {
        let mut bound = bindings.clone();
        bound.values_mut().for_each(|template| *template = self.bind(template));
        bound
    }

    /// With the `env` of a workflow, a job or a step.
    pub fn with_env(&self, env: &Bindings) -> Self {
        let mut inner = self.clone();
        inner.env.extend(self.bind_all(env).into_text());
        inner
    }

    pub fn of_job(&self, job: &Job) -> Self {
        let mut inner = self.with_env(&job.env);
        // What is set for a step beats what its container starts with.
        let for_steps = std::mem::replace(&mut inner.env, self.bind_all(&job.container_env));
        inner.env.extend(for_steps);
        inner.secrets = inner.secrets.filter(|_| !job.has_environment);
        inner
    }

    /// The step with all its templates bound, and with every variable that it is given.
    pub fn bind_step(&self, step: &Step) -> Step {
        let inner = self.with_env(&step.env);
        let bind = |template: &Option<Template>| template.as_ref().map(|template| inner.bind(template));
        Step {
            id: step.id.as_ref().map(|id| format!("{}{id}", self.id_prefix)),
            conditions: step.conditions.iter().map(|condition| inner.bind(condition)).collect(),
            continues_on_error: bind(&step.continues_on_error),
            with: inner.bind_all(&step.with),
            run: bind(&step.run),
            working_directory: bind(&step.working_directory),
            env: inner.env.clone(),
            ..step.clone()
        }
    }

    /// Inside the reusable workflow that `job` calls.
    pub fn of_called_workflow(&self, job: &Job, declared: &[Input]) -> Self {
        let secrets = job.secrets.as_ref().map(|given| self.bind_all(given)).or_else(|| self.secrets.clone());
        Self { inputs: Some(with_defaults(declared, self.bind_all(&job.with))), secrets, ..Self::default() }
    }

    /// Inside a composite action at `path`. `caller` is the bound step that uses it, if that is known.
    pub fn of_action(path: &str, declared: &[Input], caller: Option<&Step>) -> Self {
        let mut env = caller.map(|step| step.env.clone()).unwrap_or_default();
        env.set("GITHUB_ACTION_PATH", Template { expression: Expression::text(path), line: 0 });
        Self {
            inputs: caller.map(|step| with_defaults(declared, step.with.clone()).into_text()),
            secrets: None,
            env,
            id_prefix: caller.map(|step| format!("{}/", step.line)).unwrap_or_default(),
            action_path: Some(path.to_owned()),
        }
    }
}

fn with_defaults(declared: &[Input], given: Bindings) -> Bindings {
    let mut inputs = Bindings::default();
    declared
        .iter()
        .filter_map(|input| Some((input, input.default.clone()?)))
        .for_each(|(input, default)| inputs.set(&input.name, default));
    inputs.extend(given);
    inputs
}
