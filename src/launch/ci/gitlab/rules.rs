//! When a job runs and whether it may fail, from its `rules`, `when`, `only` and `allow_failure`.

use crate::source::syntax::{Member, Node};

/// The pipelines that an ordinary change starts, by their `$CI_PIPELINE_SOURCE`.
const ORDINARY_SOURCES: [&str; 2] = ["merge_request_event", "push"];
/// The values of `only` that leave out both of those.
const OTHER_SOURCES: [&str; 6] = ["schedules", "web", "tags", "api", "triggers", "chat"];
const CONDITIONS: [&str; 3] = ["if", "changes", "exists"];

#[derive(Clone, Default)]
pub struct Schedule {
    /// The line that keeps it from ever running.
    pub switched_off_by: Option<u32>,
    /// An ordinary change does not start it.
    pub is_on_demand: bool,
    /// The line that lets the pipeline pass when it fails.
    pub tolerated_by: Option<u32>,
    /// The variables of each rule that may be the one that applies.
    pub variables: Vec<Vec<Member>>,
}

/// A predefined variable or a string, for a change on a branch of its own.
fn value_of<'a>(operand: &'a str, source: &'a str) -> Option<&'a str> {
    let only_on = |own: &str, value: &'static str| if source == own { value } else { "" };
    Some(match operand {
        "$CI_PIPELINE_SOURCE" => source,
        "$CI_COMMIT_BRANCH" => only_on("push", "<branch>"),
        "$CI_COMMIT_REF_NAME" => "<branch>",
        "$CI_DEFAULT_BRANCH" => "<default branch>",
        "$CI_MERGE_REQUEST_ID" | "$CI_MERGE_REQUEST_IID" => only_on("merge_request_event", "<number>"),
        "$CI_COMMIT_TAG" | "null" => "",
        _ => operand.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?,
    })
}

/// An `if`, as far as it tests the kind of pipeline.
fn holds(condition: &str, source: &str) -> Option<bool> {
    let test = |test: &str| match test.split_whitespace().collect::<Vec<_>>()[..] {
        [left, operator @ ("==" | "!="), right] => {
            Some((value_of(left, source)? == value_of(right, source)?) == (operator == "=="))
        }
        [variable] => Some(!value_of(variable, source)?.is_empty()),
        _ => None,
    };
    // `||` is decided by one operand that holds, and `&&` by one that does not.
    let combined = |answers: Vec<Option<bool>>, deciding: bool| {
        if answers.contains(&Some(deciding)) {
            Some(deciding)
        } else {
            answers.iter().all(Option::is_some).then_some(!deciding)
        }
    };
    let all = |tests: &str| combined(tests.split("&&").map(test).collect(), false);
    combined(condition.split("||").map(all).collect(), true).filter(|_| !condition.contains('('))
}

/// The rules that may be the first to match. With no `source`, that is in any pipeline.
fn applying<'a>(rules: &'a [Node], source: Option<&str>) -> Vec<&'a Node> {
    let mut applying = Vec::new();
    for rule in rules {
        let answer = |key: &&str| match rule.get(key) {
            None => Some(true),
            Some(condition) => holds(condition.as_str().filter(|_| *key == CONDITIONS[0])?, source?),
        };
        let answers = Vec::from_iter(CONDITIONS.iter().map(answer));
        applying.extend((!answers.contains(&Some(false))).then_some(rule));
        if answers.iter().all(|answer| *answer == Some(true)) {
            break;
        }
    }
    applying
}

impl Schedule {
    /// Of a job, or of the `workflow`.
    pub fn of(job: &Node) -> Self {
        let rules = job.get("rules").map_or(std::slice::from_ref(job), Node::items);
        let setting = |rule: &Node, key: &str| rule.get(key).or(job.get(key)).cloned();
        let is = |rule: &Node, when: &str| setting(rule, "when").is_some_and(|given| given.as_str() == Some(when));
        let possible = applying(rules, None);
        let running = Vec::from_iter(possible.iter().copied().filter(|rule| !is(rule, "never")));
        let ordinary = ORDINARY_SOURCES.iter().flat_map(|source| applying(rules, Some(source)));
        let automatic = Vec::from_iter(ordinary.filter(|rule| !is(rule, "never") && !is(rule, "manual")));
        let only = job.get("only").map(|only| only.get("refs").unwrap_or(only).items()).unwrap_or_default();
        let is_only_others =
            !only.is_empty() && only.iter().all(|source| OTHER_SOURCES.contains(&&*source.to_js_string()));
        // A gate fails with 1.
        let tolerates = |allowed: &Node| {
            let codes = allowed.get("exit_codes").map_or(&[][..], Node::one_or_many);
            allowed.to_js_string() == "true" || codes.iter().any(|code| code.to_js_string() == "1")
        };
        Self {
            switched_off_by: possible
                .last()
                .and_then(|rule| setting(rule, "when"))
                .map(|when| when.line)
                .filter(|_| running.is_empty()),
            is_on_demand: automatic.is_empty() || is_only_others,
            tolerated_by: automatic
                .iter()
                .find_map(|rule| setting(rule, "allow_failure").filter(tolerates))
                .map(|allowed| allowed.line),
            variables: running
                .iter()
                .filter(|_| job.get("rules").is_some())
                .map(|rule| rule.members_at("variables").to_vec())
                .collect(),
        }
    }

    /// Inside a workflow or a trigger with a schedule of its own.
    pub fn within(self, outer: &Self) -> Self {
        let has_variables = |schedule: &Self| schedule.variables.iter().any(|variables| !variables.is_empty());
        Self {
            switched_off_by: self.switched_off_by.or(outer.switched_off_by),
            is_on_demand: self.is_on_demand || outer.is_on_demand,
            tolerated_by: self.tolerated_by.or(outer.tolerated_by),
            variables: if has_variables(&self) { self.variables } else { outer.variables.clone() },
        }
    }
}
