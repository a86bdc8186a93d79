//! The events that start a workflow.

use super::expression::Template;
use crate::source::syntax::{Member, Node, Value};

pub const PULL_REQUEST_ACTIVITIES: &str = "assigned auto_merge_disabled auto_merge_enabled closed converted_to_draft \
    demilestoned dequeued edited enqueued labeled locked milestoned opened ready_for_review reopened \
    review_request_removed review_requested synchronize unassigned unlabeled unlocked";

#[derive(Clone, Debug)]
pub struct Trigger {
    pub event: String,
    pub line: u32,
    /// `types`, if it is given.
    pub types: Option<Filter>,
    /// `paths`, `branches` and the like.
    pub filters: Vec<Filter>,
    /// Of `workflow_dispatch` and `workflow_call`.
    pub inputs: Vec<Input>,
    pub secrets: Vec<Input>,
}

#[derive(Clone, Debug)]
pub struct Filter {
    pub key: String,
    pub line: u32,
    /// Each with its line.
    pub patterns: Vec<(String, u32)>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub default: Option<Template>,
    pub is_required: bool,
}

impl Input {
    /// Those that `node` declares under `key`.
    pub fn all(node: &Node, key: &str) -> Vec<Self> {
        let input = |member: &Member| Self {
            name: member.key.clone(),
            default: member.value.get("default").map(Template::read),
            is_required: member.value.get("required").is_some_and(|required| required.value == Value::Bool(true)),
        };
        node.members_at(key).iter().map(input).collect()
    }
}

impl Trigger {
    /// From the value of `on`: a name, a list of names, or a map.
    pub(super) fn all(on: &Node) -> Vec<Self> {
        let listed = on.one_or_many().iter().filter_map(|event| Some(Self::new(event.as_str()?, event.line, event)));
        listed.chain(on.members().iter().map(|event| Self::new(&event.key, event.line, &event.value))).collect()
    }

    fn new(event: &str, line: u32, options: &Node) -> Self {
        let filter = |member: &Member| Filter {
            key: member.key.clone(),
            line: member.line,
            patterns: member.value.one_or_many().iter().map(|item| (item.to_js_string(), item.line)).collect(),
        };
        let is_filter = |member: &&Member| !matches!(&*member.key, "types" | "inputs" | "secrets" | "outputs");
        Self {
            event: event.to_owned(),
            line,
            types: options.member("types").map(filter).filter(|types| !types.patterns.is_empty()),
            filters: options.members().iter().filter(is_filter).map(filter).collect(),
            inputs: Input::all(options, "inputs"),
            secrets: Input::all(options, "secrets"),
        }
    }

    /// A caller in another repository, as for a composite action read by itself.
    pub fn unknown(line: u32) -> Self {
        Self::new("workflow_call", line, &Node { value: Value::Null, line, span: 0..0 })
    }

    pub fn is_pull_request(&self) -> bool {
        matches!(&*self.event, "pull_request" | "pull_request_target")
    }

    /// A comment or a review on a pull request.
    pub fn is_comment(&self) -> bool {
        matches!(&*self.event, "issue_comment" | "pull_request_review" | "pull_request_review_comment")
    }

    pub fn is_call(&self) -> bool {
        self.event == "workflow_call"
    }

    /// No event starts it: a person or another workflow must ask.
    pub fn is_on_demand(&self) -> bool {
        self.is_call() || self.event == "workflow_dispatch"
    }

    /// The activity types that start it. Empty where any does, or the event has none.
    pub fn activities(&self) -> Vec<&str> {
        match &self.types {
            Some(types) => types.patterns.iter().map(|(name, _)| &**name).collect(),
            None if self.is_pull_request() => vec!["opened", "synchronize", "reopened"],
            None => Vec::new(),
        }
    }

    /// Those of a pull request's `types` that GitHub is not known to send, each with its line.
    pub fn unknown_activities(&self) -> impl Iterator<Item = &(String, u32)> {
        let types = self.types.iter().filter(|_| self.is_pull_request()).flat_map(|types| &types.patterns);
        types.filter(|(name, _)| !PULL_REQUEST_ACTIVITIES.split(' ').any(|known| known == name))
    }

    pub fn filter(&self, key: &str) -> Option<&Filter> {
        self.filters.iter().find(|filter| filter.key == key)
    }
}
