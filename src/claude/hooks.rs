//! Hooks, as settings, plugins, skills and agents declare them.

use crate::base::cause::Place;
use crate::source::syntax::Node;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Command,
    /// A model that is given the conversation.
    Prompt,
    /// A subagent that is given the last message and the transcript's path.
    Agent,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub event: String,
    pub matcher: String,
    pub kind: Kind,
    /// Its command or its prompt.
    pub text: String,
    pub place: Place,
}

/// The hooks under the `hooks` key of `root`.
pub fn declared_in(path: &str, root: &Node) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for event in root.get("hooks").map(Node::live_members).unwrap_or_default() {
        for group in event.value.items() {
            for hook in group.items_at("hooks") {
                let (kind, key) = match hook.str_at("type") {
                    Some("command") => (Kind::Command, "command"),
                    Some("prompt") => (Kind::Prompt, "prompt"),
                    Some("agent") => (Kind::Agent, "prompt"),
                    _ => continue,
                };
                let Some(text) = hook.get(key) else { continue };
                hooks.push(Hook {
                    event: event.key.clone(),
                    matcher: group.str_at("matcher").unwrap_or_default().to_owned(),
                    kind,
                    text: text.to_js_string(),
                    place: Place::new(path, text.line),
                });
            }
        }
    }
    hooks
}

impl Hook {
    pub fn runs_on_stop(&self) -> bool {
        matches!(&*self.event, "Stop" | "SubagentStop")
    }

    /// Whether it runs for an agent of this name. A matcher is names joined by `|`, or a pattern.
    pub fn matches(&self, agent: &str) -> bool {
        match &*self.matcher {
            "" | "*" => true,
            names if names.chars().all(|c| c.is_alphanumeric() || "|-_:".contains(c)) => {
                names.split('|').any(|name| name == agent)
            }
            pattern => regex::RegexBuilder::new(pattern)
                .size_limit(100_000)
                .build()
                .is_ok_and(|pattern| pattern.is_match(agent)),
        }
    }
}
