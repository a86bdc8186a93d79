//! Unnamed delegation is refused, and no general agent can take it.

use super::Change;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::claude::DEFAULT_AGENT;
use crate::claude::agent::Agent;
use crate::claude::deny::DenyRule;
use crate::claude::session::Session;
use crate::map::Map;

pub const RULE: Rule = Rule::warning("no-landing-spot");

const GENERAL_NAMES: [&str; 7] = ["general", "generalist", "generic", "default", "fallback", "worker", "helper"];
const GENERAL_PHRASES: [&str; 17] = [
    "general-purpose",
    "general purpose",
    "general agent",
    "general work",
    "general task",
    "generalist",
    "catch-all",
    "catch all",
    "any task",
    "any other",
    "anything else",
    "no other agent",
    "no specialist",
    "all-purpose",
    "汎用",
    "通用",
    "범용",
];

pub fn find(change: &Change) -> Vec<Finding> {
    let findings = change.scopes.iter().filter(|pair| !pair.is_gone).filter_map(|pair| {
        let rule = stranding_rule(change.head, pair.head)?;
        if pair.base.is_some_and(|base| stranding_rule(change.base, base).is_some()) {
            return None;
        }
        let text = format!(
            "{} refuses every call that names no agent, and no general agent is defined to take that work. \
             Define one, or drop the rule.",
            code(&rule.text)
        );
        let claim = Claim::Whole(format!("Unnamed delegation has nowhere to go{}", pair.place_words()));
        Some(Finding::new(RULE, pair.subject(), claim, Cause::new(rule.place.clone(), text)))
    });
    findings.collect()
}

/// Where every agent is denied, nothing could take the work, and that is plainly what was meant.
fn stranding_rule<'a>(map: &Map, scope: &'a Session) -> Option<&'a DenyRule> {
    let rule = scope
        .deny_rules()
        .find(|rule| rule.denies_agent(DEFAULT_AGENT))
        .filter(|_| !scope.deny_rules().any(DenyRule::denies_every_agent))?;
    (!scope
        .roster
        .agents
        .iter()
        .any(|agent| scope.can_call(agent) && !map.role(&agent.definition).is_reviewer && is_general(agent)))
    .then_some(rule)
}

fn is_general(agent: &Agent) -> bool {
    let name = agent.definition.name.to_lowercase();
    let description = agent
        .definition
        .document
        .field("description")
        .map(|node| node.to_js_string().to_lowercase())
        .unwrap_or_default();
    let mut words = name.split(['-', '_', ' ']).filter(|word| !matches!(*word, "agent" | "task" | "purpose" | "fresh"));
    words.all(|word| GENERAL_NAMES.contains(&word))
        || name.starts_with("general")
        || description.starts_with("general")
        || GENERAL_PHRASES.iter().any(|phrase| description.contains(phrase))
}
