//! The workflow steps that run forkfence, and what keeps each from blocking a merge.

use crate::base::cause::Place;
use crate::base::wording::code;
use crate::source::syntax::{Member, Node, Value, yaml};

/// Something about a step, as a key to compare by, with its line and its description.
#[derive(Clone, Debug)]
pub struct Trait {
    pub key: String,
    pub place: Place,
    pub text: String,
}

pub struct Step {
    pub place: Place,
    /// The name of its job, which is the name of its check.
    pub job: String,
    /// What it would be weaker without: its events and its inputs.
    pub strengths: Vec<Trait>,
    /// What lets a pull request past it: conditions, filters and tolerated failures.
    pub gaps: Vec<Trait>,
}

pub fn steps(path: &str, text: &str) -> Vec<Step> {
    let Ok(root) = yaml::parse(text) else { return Vec::new() };
    let mut found = Vec::new();
    for Member { key, value: job, .. } in root.get("jobs").map_or(&[][..], Node::members) {
        // A job may itself call a reusable workflow.
        for step in job.get("steps").map_or(std::slice::from_ref(job), Node::items) {
            if let Some(runs) = step
                .get("uses")
                .filter(|uses| is_ours(uses))
                .or(step.get("run").filter(|run| check_line(run).is_some()))
            {
                let mut builder = Builder {
                    path,
                    step: Step {
                        place: Place::new(path, runs.line),
                        job: job.str_at("name").unwrap_or(key).to_owned(),
                        strengths: Vec::new(),
                        gaps: Vec::new(),
                    },
                };
                builder.events(&root);
                builder.conditions(job, step);
                builder.inputs(step);
                found.push(builder.step);
            }
        }
    }
    found
}

fn is_ours(uses: &Node) -> bool {
    uses.as_str()
        .and_then(|uses| uses.split('@').next())
        .is_some_and(|action| action.to_lowercase().contains("forkfence"))
}

fn check_line(run: &Node) -> Option<&str> {
    let runs_check = |line: &&str| {
        ["forkfence check", "forkfence action", "forkfence audit"].iter().any(|command| line.contains(command))
    };
    run.as_str()?
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#') && !line.starts_with("echo"))
        .find(runs_check)
}

struct Builder<'a> {
    path: &'a str,
    step: Step,
}

impl Builder<'_> {
    fn strength(&mut self, key: &str, line: u32, text: String) {
        self.step.strengths.push(Trait { key: key.to_owned(), place: Place::new(self.path, line), text });
    }

    fn gap(&mut self, key: String, line: u32, text: String) {
        self.step.gaps.push(Trait { key, place: Place::new(self.path, line), text });
    }

    fn events(&mut self, root: &Node) {
        let Some(on) = root.get("on") else { return };
        let listed = on.one_or_many().iter().filter_map(|event| Some((event.as_str()?, event.line, None)));
        for (event, line, options) in
            listed.chain(on.members().iter().map(|event| (&*event.key, event.line, Some(&event.value))))
        {
            let event = event.trim_end_matches("_target");
            if !matches!(event, "pull_request" | "merge_group" | "push" | "workflow_call") {
                continue;
            }
            self.strength(event, line, format!("It no longer runs on `{event}`."));
            let types = options.and_then(|options| options.get("types"));
            for kind in ["opened", "synchronize", "reopened", "edited"].into_iter().filter(|_| event == "pull_request")
            {
                if types.map_or(kind != "edited", |types| {
                    types.one_or_many().iter().any(|listed| listed.as_str() == Some(kind))
                }) {
                    self.strength(
                        kind,
                        types.map_or(line, |types| types.line),
                        format!("It no longer runs when a pull request is `{kind}`."),
                    );
                }
            }
            for filter in options.map_or(&[][..], Node::members).iter().filter(|member| member.key != "types") {
                self.filter(event, filter);
            }
        }
    }

    fn filter(&mut self, event: &str, filter: &Member) {
        let text = format!("It filters `{event}` by {}.", code(&filter.key));
        self.gap(format!("{event} {}", filter.key), filter.line, text.clone());
        for pattern in filter.value.one_or_many() {
            let key = format!("{event} {} {}", filter.key, pattern.to_js_string());
            if filter.key.ends_with("-ignore") || pattern.to_js_string().starts_with('!') {
                self.gap(key, pattern.line, text.clone());
            } else {
                self.strength(
                    &format!("{event} {}\n{key}", filter.key),
                    pattern.line,
                    format!("It no longer runs for {}.", code(&pattern.to_js_string())),
                );
            }
        }
    }

    fn conditions(&mut self, job: &Node, step: &Node) {
        for member in [job, step].into_iter().flat_map(Node::members) {
            let value = member.value.to_js_string();
            let text = match &*member.key {
                "if" if !["always()", "!cancelled()", "true"].contains(&value.trim_matches(['$', '{', '}', ' '])) => {
                    "A job or step that is skipped passes."
                }
                "needs" => "A job whose `needs` fail is skipped, and a skipped job passes.",
                "continue-on-error" if member.value.value != Value::Bool(false) => {
                    "With `continue-on-error` its failure blocks nothing."
                }
                _ => continue,
            };
            self.gap(format!("{} {value}", member.key), member.line, text.to_owned());
        }
        if let Some(run) = step.get("run").filter(|run| {
            check_line(run).is_some_and(|line| line.contains("||") || line.ends_with('&'))
                || run.to_js_string().contains("set +e")
        }) {
            self.gap("tolerated".to_owned(), run.line, "Its failure is thrown away.".to_owned());
        }
    }

    fn inputs(&mut self, step: &Node) {
        for input in step.get("with").map_or(&[][..], Node::members) {
            let value = input.value.to_js_string();
            match (&*input.key, &*value) {
                ("fail-on", "warning") => {
                    self.strength("fail-on", input.line, "It no longer fails on warnings.".to_owned())
                }
                ("fail-on", "error") => {}
                ("fail-on", _) => self.gap(
                    "fail-on".to_owned(),
                    input.line,
                    format!("With `fail-on` at {} it blocks nothing.", code(&value)),
                ),
                ("policy", _) => self.strength(
                    &format!("policy {value}"),
                    input.line,
                    "It no longer imposes this policy.".to_owned(),
                ),
                ("claude-code", _)
                    if value.parse().is_ok_and(|version: crate::claude::version::Version| {
                        version >= crate::claude::version::Version::MEASURED
                    }) => {}
                ("claude-code", _) => self.gap(
                    format!("version {value}"),
                    input.line,
                    format!("It assumes the older Claude Code {}.", code(&value)),
                ),
                _ => {}
            }
        }
    }
}

impl Step {
    /// Whether its failure on a pull request fails its job.
    pub fn can_block(&self) -> bool {
        let is_tolerated =
            |gap: &Trait| matches!(&*gap.key, "fail-on" | "tolerated" | "continue-on-error true" | "if false");
        self.strengths.iter().any(|strength| strength.key == "pull_request") && !self.gaps.iter().any(is_tolerated)
    }

    /// Whether this step has a strength that another had. A pattern of a filter that is gone
    /// altogether is not missed.
    pub fn keeps(&self, strength: &Trait) -> bool {
        let filter_is_gone = strength.key.split_once('\n').is_some_and(|(filter, _)| {
            !strength.key.starts_with("policy ") && !self.gaps.iter().any(|gap| gap.key == filter)
        });
        filter_is_gone || self.strengths.iter().any(|own| own.key == strength.key)
    }
}
