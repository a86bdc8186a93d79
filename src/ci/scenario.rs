//! One kind of event, and what an expression can know of it.

use github_actions_expressions::Evaluation;

use super::evaluate::Value;
use super::expression::Template;
use super::trigger::Trigger;

/// The members of each event's payload that tell it from the others. Any of them that an event lacks is null.
const PAYLOADS: [(&str, &[&str]); 13] = [
    ("pull_request", &["pull_request", "number"]),
    ("pull_request_target", &["pull_request", "number"]),
    ("pull_request_review", &["pull_request", "review"]),
    ("pull_request_review_comment", &["pull_request", "comment"]),
    ("issue_comment", &["issue", "comment"]),
    ("issues", &["issue"]),
    ("push", &["head_commit", "commits"]),
    ("merge_group", &["merge_group"]),
    ("workflow_run", &["workflow_run"]),
    ("workflow_dispatch", &["inputs"]),
    ("repository_dispatch", &["client_payload"]),
    ("check_suite", &["check_suite"]),
    ("schedule", &[]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pull {
    Any,
    /// From a branch of the repository, ready for review, with no label.
    Ordinary,
    /// The same, from a forked repository.
    Forked,
}

/// Who set the event off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sender<'a> {
    Anyone,
    /// Somebody whom the workflow does not name, and who says nothing that it looks for.
    Person,
    Bot(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario<'a> {
    pub trigger: &'a Trigger,
    pub activity: Option<&'a str>,
    pub pull: Pull,
    pub sender: Sender<'a>,
    /// It is about a second pull request.
    pub is_another_pull: bool,
}

impl<'a> Scenario<'a> {
    /// One for each of the trigger's activity types.
    pub fn all(trigger: &'a Trigger) -> impl Iterator<Item = Self> {
        let activities = trigger.activities();
        let unnamed = activities.is_empty().then_some(None);
        let of =
            move |activity| Self { trigger, activity, pull: Pull::Any, sender: Sender::Anyone, is_another_pull: false };
        activities.into_iter().map(Some).chain(unnamed).map(of)
    }

    pub fn ordinary(self) -> Self {
        Self { pull: Pull::Ordinary, sender: Sender::Person, ..self }
    }

    pub fn event(&self) -> &'a str {
        &self.trigger.event
    }

    pub fn value(&self, template: &Template) -> Value {
        template.expression.evaluate(&|path| self.context(path))
    }

    /// Whether every one of the conditions holds.
    pub fn meets<'c>(&self, conditions: impl IntoIterator<Item = &'c Template>) -> Option<bool> {
        let truths = Vec::from_iter(conditions.into_iter().map(|condition| self.value(condition).truth()));
        if truths.contains(&Some(false)) { Some(false) } else { truths.iter().all(Option::is_some).then_some(true) }
    }

    /// Whether a checkout with no `ref` gives the pull request, and not the default branch.
    pub fn checks_out_the_pull(&self) -> bool {
        matches!(self.event(), "pull_request" | "pull_request_review" | "pull_request_review_comment")
    }

    pub fn context(&self, path: &str) -> Value {
        let named = |name: &str| Value::Named(name.to_owned());
        match path.split_once('.').unwrap_or((path, "")) {
            ("github", name @ ("token" | "repository" | "repository_owner" | "workflow" | "job")) => named(name),
            _ if self.trigger.is_call() => Value::Unknown,
            ("secrets", _) if self.pull == Pull::Forked && self.checks_out_the_pull() => Value::NULL,
            ("secrets", _) => named(path),
            ("inputs", name) => self.input(name),
            ("github", "event_name") => Value::text(self.event()),
            ("github", "actor" | "triggering_actor") => self.login(),
            ("github", "run_id" | "run_number" | "sha") => named(&format!("{path} of {self:?}")),
            ("github", "head_ref") if self.trigger.is_pull_request() => self.of_pull("head.ref"),
            ("github", "head_ref") => Value::NULL,
            // No pull request has either number.
            ("github", "ref") if self.checks_out_the_pull() => {
                Value::text(if self.is_another_pull { "refs/pull/00/merge" } else { "refs/pull/0/merge" })
            }
            ("github", "ref_name") if self.checks_out_the_pull() => self.own("merge ref"),
            ("github", "ref" | "ref_name") if self.trigger.is_pull_request() || self.trigger.is_comment() => {
                named("base")
            }
            ("github", "ref") if let Some(branch) = self.only_branch() => Value::text(&format!("refs/heads/{branch}")),
            ("github", "ref_name") if let Some(branch) = self.only_branch() => Value::text(branch),
            ("github", rest) if let Some(member) = rest.strip_prefix("event.") => self.payload(member),
            _ => Value::Unknown,
        }
    }

    /// Of a `push` that names one branch, and no tags.
    fn only_branch(&self) -> Option<&'a str> {
        let is_a_push =
            self.event() == "push" && self.trigger.filter("tags").or(self.trigger.filter("tags-ignore")).is_none();
        let [(branch, _)] = &self.trigger.filter("branches").filter(|_| is_a_push)?.patterns[..] else { return None };
        branch.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '/')).then_some(branch)
    }

    /// Something that differs from one pull request to the next.
    fn own(&self, name: &str) -> Value {
        Value::Named(format!("{name}{}", if self.is_another_pull { " of another" } else { "" }))
    }

    fn input(&self, name: &str) -> Value {
        let declared = self.trigger.inputs.iter().find(|input| input.name.eq_ignore_ascii_case(name));
        if declared.is_some() || name.is_empty() { Value::Unknown } else { Value::NULL }
    }

    fn login(&self) -> Value {
        match self.sender {
            Sender::Anyone => Value::Unknown,
            Sender::Person => Value::Plain("sender".to_owned()),
            Sender::Bot(login) => Value::text(login),
        }
    }

    fn account_type(&self) -> Value {
        match self.sender {
            Sender::Anyone => Value::Unknown,
            Sender::Person => Value::text("User"),
            Sender::Bot(_) => Value::text("Bot"),
        }
    }

    fn payload(&self, path: &str) -> Value {
        let Some((_, members)) = PAYLOADS.iter().find(|(event, _)| *event == self.event()) else {
            return Value::Unknown;
        };
        let (member, rest) = path.split_once('.').unwrap_or((path, ""));
        let is_anothers = !members.contains(&member) && PAYLOADS.iter().any(|(_, others)| others.contains(&member));
        match (member, rest) {
            _ if is_anothers => Value::NULL,
            ("action", _) => self.activity.map_or(Value::Unknown, Value::text),
            ("inputs", name) => self.input(name),
            ("number", _) => self.own("number"),
            ("label", _) if self.activity.is_some_and(|activity| !matches!(activity, "labeled" | "unlabeled")) => {
                Value::NULL
            }
            ("label", "name") | ("comment" | "review", "body") if self.sender != Sender::Anyone => {
                Value::Plain(path.to_owned())
            }
            ("sender", "login") | ("comment" | "review", "user.login") => self.login(),
            ("sender", "type") | ("comment" | "review", "user.type") => self.account_type(),
            ("repository", "full_name") => self.context("github.repository"),
            ("issue", "pull_request") if self.event() == "issues" => Value::NULL,
            ("pull_request" | "issue", _) => self.of_pull(rest),
            (_, "") if members.contains(&member) => Value::Set,
            _ => Value::Unknown,
        }
    }

    fn of_pull(&self, path: &str) -> Value {
        let is_forked = self.pull == Pull::Forked;
        match path {
            "" => Value::Set,
            "number" | "id" | "html_url" | "head.sha" => self.own(path),
            "base.repo.full_name" => self.context("github.repository"),
            "state" if self.activity == Some("closed") => Value::text("closed"),
            "head.ref" if self.pull == Pull::Any || self.is_another_pull => self.own(path),
            _ if self.pull == Pull::Any => Value::Unknown,
            "pull_request" => Value::Set,
            "draft" => Value::flag(false),
            "labels.*.name" => Value::Known(Evaluation::Array(Vec::new())),
            "title" | "body" | "head.ref" => Value::Plain(path.to_owned()),
            // Whoever opens a pull request pushes to it too, but anyone may comment.
            "user.login" if self.trigger.is_pull_request() => self.login(),
            "user.type" if self.trigger.is_pull_request() => self.account_type(),
            "head.repo.fork" => Value::flag(is_forked),
            "head.repo.full_name" if is_forked => Value::Plain(path.to_owned()),
            "head.repo.full_name" => self.context("github.repository"),
            _ => Value::Unknown,
        }
    }
}
