//! Deny rules, matched as exactly as Claude Code matches them.

use crate::base::cause::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct DenyRule {
    pub text: String,
    pub place: Place,
}

impl DenyRule {
    /// Whether the tool is taken away altogether.
    pub fn denies_tool(&self, tool: &str) -> bool {
        match split(&self.text) {
            Some((name, None | Some("*"))) => matches_pattern(canonical(name), tool),
            _ => false,
        }
    }

    /// Most rules name only some uses of a tool, as `Bash(rm:*)` does.
    pub fn bears_on_agents(&self) -> bool {
        split(&self.text)
            .is_some_and(|(tool, argument)| matches!(argument, None | Some("*")) || canonical(tool) == "Agent")
    }

    /// Whether no delegation of any kind gets through.
    pub fn denies_every_agent(&self) -> bool {
        self.denies_tool("Agent") || matches!(self.argument_for("Agent"), Some("prompt:*" | "description:*"))
    }

    pub fn denies_agent(&self, name: &str) -> bool {
        let by_argument = |argument: &str| {
            argument == name
                || argument.strip_prefix("subagent_type:").is_some_and(|pattern| matches_pattern(pattern, name))
        };
        self.denies_every_agent() || self.argument_for("Agent").is_some_and(by_argument)
    }

    /// A pattern over `subagent_type` counts only if it leaves no other spelling, such as `Fork`.
    pub fn denies_forks(&self) -> bool {
        self.denies_every_agent() || matches!(self.argument_for("Agent"), Some("fork" | "subagent_type:*"))
    }

    pub fn denies_skill(&self, name: &str) -> bool {
        let by_argument = |argument: &str| {
            let argument = argument.trim_start_matches('/');
            argument == name
                || argument
                    .strip_suffix(":*")
                    .or(argument.strip_suffix(" *"))
                    .is_some_and(|prefix| name.starts_with(prefix))
        };
        self.denies_tool("Skill") || self.argument_for("Skill").is_some_and(by_argument)
    }

    fn argument_for(&self, tool: &str) -> Option<&str> {
        split(&self.text).filter(|(name, _)| canonical(name) == tool)?.1
    }
}

/// A rule's tool, and what is in its brackets. `None` if it is malformed.
pub fn split(rule: &str) -> Option<(&str, Option<&str>)> {
    match rule.split_once('(') {
        Some((tool, rest)) => Some((tool, Some(rest.strip_suffix(')')?))),
        None => Some((rule, None)),
    }
}

/// A tool's current name.
pub fn canonical(tool: &str) -> &str {
    match tool {
        "Task" => "Agent",
        "KillShell" | "KillBash" => "TaskStop",
        _ => tool,
    }
}

/// Splits a list of rules or tools at commas and spaces outside brackets.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let separates = move |c: char| {
        in_brackets = c == '(' || (in_brackets && c != ')');
        !in_brackets && matches!(c, ',' | ' ')
    };
    list.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

/// `*` stands for any text, and nothing else is special.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |rest, part| rest.split_once(part).map(|(_, after)| after)))
        .is_some()
}
