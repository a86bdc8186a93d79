//! The workflow steps that run forkfence, and what keeps each from blocking a merge.

use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::version::Version;
use crate::source::syntax::{Member, Node, Value, yaml};

pub struct Step {
    pub place: Place,
    /// The name of its job, which is the name of its check.
    pub job: String,
    strengths: Vec<(Strength, Place)>,
    gaps: Vec<(Gap, Place)>,
}

/// What a step would be weaker without.
#[derive(PartialEq)]
enum Strength {
    Event(String),
    /// One of the `types` of `pull_request`.
    Activity(&'static str),
    Pattern(Filter, String),
    FailsOnWarnings,
    Policy(String),
    /// The repository that the Action comes from.
    Action(String),
}

/// What lets a pull request past a step.
#[derive(PartialEq)]
enum Gap {
    Filter(Filter),
    Exclusion(Filter, String),
    Condition(String),
    Needs(String),
    ContinuesOnError(String),
    FailureDiscarded,
    NeverFails(String),
    OlderVersion(String),
}

/// Such as `paths` on `pull_request`.
#[derive(Clone, PartialEq)]
struct Filter {
    event: String,
    key: String,
}

const REVIEW_EVENT: &str = "pull_request_review";

impl Strength {
    fn when_lost(&self) -> String {
        match self {
            Self::Event(event) => format!("It no longer runs on `{event}`."),
            Self::Activity(kind) => format!("It no longer runs when a pull request is `{kind}`."),
            Self::Pattern(_, pattern) => format!("It no longer runs for {}.", code(pattern)),
            Self::FailsOnWarnings => "It no longer fails on warnings.".to_owned(),
            Self::Policy(_) => "It no longer imposes this policy.".to_owned(),
            Self::Action(repository) => format!("It no longer runs the Action from {}.", code(repository)),
        }
    }

    /// With no approvers, a review changes nothing, and anyone may choose which copy to run.
    fn needs_approvers(&self) -> bool {
        matches!(self, Self::Action(_)) || *self == Self::Event(REVIEW_EVENT.to_owned())
    }
}

impl Gap {
    fn when_gained(&self) -> String {
        match self {
            Self::Filter(filter) | Self::Exclusion(filter, _) => {
                format!("It filters `{}` by {}.", filter.event, code(&filter.key))
            }
            Self::Condition(_) => "A job or step that is skipped passes.".to_owned(),
            Self::Needs(_) => "A job whose `needs` fail is skipped, and a skipped job passes.".to_owned(),
            Self::ContinuesOnError(_) => "With `continue-on-error` its failure blocks nothing.".to_owned(),
            Self::FailureDiscarded => "Its failure is thrown away.".to_owned(),
            Self::NeverFails(value) => format!("With `fail-on` at {} it blocks nothing.", code(value)),
            Self::OlderVersion(version) => format!("It assumes the older Claude Code {}.", code(version)),
        }
    }

    fn passes_everything(&self) -> bool {
        match self {
            Self::Condition(condition) => condition == "false",
            Self::ContinuesOnError(condition) => condition == "true",
            _ => matches!(self, Self::FailureDiscarded | Self::NeverFails(_)),
        }
    }
}

pub fn steps(path: &str, text: &str) -> Vec<Step> {
    let Ok(root) = yaml::parse(text) else { return Vec::new() };
    let mut found = Vec::new();
    for Member { key, value: job, .. } in root.members_at("jobs") {
        // A job may itself call a reusable workflow.
        for node in job.get("steps").map_or(std::slice::from_ref(job), Node::items) {
            let uses = node.get("uses").filter(|uses| our_action(uses).is_some());
            let Some(runs) = uses.or(node.get("run").filter(|run| check_line(run).is_some())) else { continue };
            let mut step = Step {
                place: Place::new(path, runs.line),
                job: job.str_at("name").unwrap_or(key).to_owned(),
                strengths: Vec::new(),
                gaps: Vec::new(),
            };
            step.read_events(&root);
            step.read_conditions(job, node);
            step.read_inputs(node);
            if let Some(repository) = uses.and_then(our_action) {
                step.add_strength(Strength::Action(repository), runs.line);
            }
            found.push(step);
        }
    }
    found
}

/// `owner/name`, if the action is a copy of forkfence.
fn our_action(uses: &Node) -> Option<String> {
    let action = uses.as_str()?.split('@').next()?.to_lowercase();
    action.contains("forkfence").then(|| action.split('/').take(2).collect::<Vec<_>>().join("/"))
}

fn check_line(run: &Node) -> Option<&str> {
    let runs_check = |line: &&str| {
        ["forkfence check", "forkfence action", "forkfence audit"].iter().any(|command| line.contains(command))
    };
    let mut code =
        run.as_str()?.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("echo"));
    code.find(runs_check)
}

impl Step {
    /// Whether its failure on a pull request fails its job.
    pub fn can_block(&self) -> bool {
        self.has(&Strength::Event("pull_request".to_owned()))
            && !self.gaps.iter().any(|(gap, _)| gap.passes_everything())
    }

    /// The line of a `fail-on` with which it only warns.
    pub fn only_warns_at(&self) -> Option<&Place> {
        self.gaps.iter().find(|(gap, _)| matches!(gap, Gap::NeverFails(_))).map(|(_, place)| place)
    }

    /// Each way in which it is weaker than `old`.
    pub fn losses_since(&self, old: &Self, has_approvers: bool) -> Vec<Cause> {
        let gained = self.gaps.iter().filter(|(gap, _)| !old.has_gap(gap));
        let lost = old
            .strengths
            .iter()
            .filter(|(strength, _)| !self.has(strength) && (has_approvers || !strength.needs_approvers()));
        gained
            .map(|(gap, place)| Cause::new(place.clone(), gap.when_gained()))
            .chain(lost.map(|(strength, place)| Cause::removed(place.clone(), strength.when_lost())))
            .collect()
    }

    fn has(&self, wanted: &Strength) -> bool {
        match wanted {
            // With the filter gone, it runs for every pattern.
            Strength::Pattern(filter, _) if !self.has_gap(&Gap::Filter(filter.clone())) => true,
            _ => self.strengths.iter().any(|(strength, _)| strength == wanted),
        }
    }

    fn has_gap(&self, wanted: &Gap) -> bool {
        match wanted {
            Gap::NeverFails(_) => self.only_warns_at().is_some(),
            _ => self.gaps.iter().any(|(gap, _)| gap == wanted),
        }
    }

    fn add_strength(&mut self, strength: Strength, line: u32) {
        self.strengths.push((strength, Place::new(&self.place.path, line)));
    }

    fn add_gap(&mut self, gap: Gap, line: u32) {
        self.gaps.push((gap, Place::new(&self.place.path, line)));
    }

    fn read_events(&mut self, root: &Node) {
        let Some(on) = root.get("on") else { return };
        let listed = on.one_or_many().iter().filter_map(|event| Some((event.as_str()?, event.line, None)));
        let with_options = on.members().iter().map(|event| (&*event.key, event.line, Some(&event.value)));
        for (event, line, options) in listed.chain(with_options) {
            let event = event.trim_end_matches("_target");
            if !matches!(event, "pull_request" | "merge_group" | "push" | "workflow_call" | REVIEW_EVENT) {
                continue;
            }
            self.add_strength(Strength::Event(event.to_owned()), line);
            if event == "pull_request" {
                self.read_activities(options.and_then(|options| options.get("types")), line);
            }
            for filter in options.into_iter().flat_map(Node::members).filter(|member| member.key != "types") {
                self.read_filter(event, filter);
            }
        }
    }

    fn read_activities(&mut self, types: Option<&Node>, event_line: u32) {
        for kind in ["opened", "synchronize", "reopened", "edited"] {
            let (runs, line) = match types {
                Some(types) => (types.one_or_many().iter().any(|listed| listed.as_str() == Some(kind)), types.line),
                None => (kind != "edited", event_line),
            };
            if runs {
                self.add_strength(Strength::Activity(kind), line);
            }
        }
    }

    fn read_filter(&mut self, event: &str, member: &Member) {
        let filter = Filter { event: event.to_owned(), key: member.key.clone() };
        self.add_gap(Gap::Filter(filter.clone()), member.line);
        for node in member.value.one_or_many() {
            let pattern = node.to_js_string();
            if filter.key.ends_with("-ignore") || pattern.starts_with('!') {
                self.add_gap(Gap::Exclusion(filter.clone(), pattern), node.line);
            } else {
                self.add_strength(Strength::Pattern(filter.clone(), pattern), node.line);
            }
        }
    }

    fn read_conditions(&mut self, job: &Node, step: &Node) {
        for member in [job, step].into_iter().flat_map(Node::members) {
            let value = member.value.to_js_string();
            let always_holds = ["always()", "!cancelled()", "true"].contains(&value.trim_matches(['$', '{', '}', ' ']));
            let gap = match &*member.key {
                "if" if !always_holds => Gap::Condition(value),
                "needs" => Gap::Needs(value),
                "continue-on-error" if member.value.value != Value::Bool(false) => Gap::ContinuesOnError(value),
                _ => continue,
            };
            self.add_gap(gap, member.line);
        }
        let Some(run) = step.get("run") else { return };
        let goes_on = check_line(run).is_some_and(|line| line.contains("||") || line.ends_with('&'));
        if goes_on || run.to_js_string().contains("set +e") {
            self.add_gap(Gap::FailureDiscarded, run.line);
        }
    }

    fn read_inputs(&mut self, step: &Node) {
        for input in step.members_at("with") {
            let value = input.value.to_js_string();
            let is_current = value.parse().is_ok_and(|version: Version| version >= Version::MEASURED);
            match &*input.key {
                "fail-on" if value == "warning" => self.add_strength(Strength::FailsOnWarnings, input.line),
                "fail-on" if value != "error" => self.add_gap(Gap::NeverFails(value), input.line),
                "policy" => self.add_strength(Strength::Policy(value), input.line),
                "claude-code" if !is_current => self.add_gap(Gap::OlderVersion(value), input.line),
                _ => {}
            }
        }
    }
}
