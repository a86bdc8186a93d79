//! Hooks, as settings, plugins, skills and agents declare them.

use super::tools;
use crate::base::cause::Place;
use crate::source::syntax::{Node, Value};

const DEFAULT_SECONDS: f64 = 600.0;
/// The tools of a conversation beyond those of a subagent, and the older names of some.
const OTHER_TOOLS: &str = "AskUserQuestion BashOutput EnterPlanMode ExitPlanMode LS LSP MultiEdit PowerShell SlashCommand Task \
    TaskCreate TaskGet TaskList TaskOutput TaskUpdate TodoWrite Workflow";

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
    /// With these, the command is a program and no shell is used.
    pub args: Option<Vec<String>>,
    pub place: Place,
    pub event_line: u32,
    pub matcher_line: u32,
    /// The line of an `async` with which Claude does not wait for it.
    pub background_line: Option<u32>,
    /// In seconds, with its line.
    timeout: Option<(f64, u32)>,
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
                let line_if_on =
                    |key: &str| hook.get(key).filter(|node| node.value == Value::Bool(true)).map(|node| node.line);
                hooks.push(Hook {
                    event: event.key.clone(),
                    matcher: group.str_at("matcher").unwrap_or_default().to_owned(),
                    kind,
                    text: text.to_js_string(),
                    args: hook.get("args").map(|args| args.items().iter().map(Node::to_js_string).collect()),
                    place: Place::new(path, text.line),
                    event_line: event.line,
                    matcher_line: group.get("matcher").map_or(event.line, |matcher| matcher.line),
                    // `asyncRewake` runs in the background too, but wakes Claude when it blocks.
                    background_line: line_if_on("async").filter(|_| line_if_on("asyncRewake").is_none()),
                    timeout: hook.get("timeout").and_then(|node| Some((node.to_js_string().parse().ok()?, node.line))),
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

    /// Its command with its arguments, or its prompt.
    pub fn whole_text(&self) -> String {
        Vec::from_iter([&self.text].into_iter().chain(self.args.iter().flatten()).map(String::as_str)).join(" ")
    }

    /// The seconds after which it is cut off, and the line that says so.
    pub fn time_limit(&self) -> (f64, u32) {
        self.timeout.unwrap_or((DEFAULT_SECONDS, self.place.line))
    }

    /// Whether it runs for an agent or a tool of this name.
    pub fn matches(&self, name: &str) -> bool {
        self.matches_any([name])
    }

    /// A matcher is names joined by `|` or `,`, or a pattern.
    fn matches_any<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> bool {
        let mut names = names.into_iter();
        match &*self.matcher {
            "" | "*" => true,
            list if list.chars().all(|c| c.is_alphanumeric() || "|-_:, ".contains(c)) => {
                names.any(|name| list.split(['|', ',']).any(|listed| listed.trim() == name))
            }
            pattern => regex::RegexBuilder::new(pattern)
                .size_limit(100_000)
                .build()
                .is_ok_and(|pattern| names.any(|name| pattern.is_match(name))),
        }
    }

    /// An MCP server's tools may have any name.
    pub fn may_match_a_tool(&self) -> bool {
        self.matcher.contains("mcp_") || self.matches_any(all_tools())
    }

    /// The tool that a matcher such as `bash` or `Bash(git push:*)` is after.
    pub fn tool_meant(&self) -> Option<&'static str> {
        let mut words = self.matcher.split(|c: char| !c.is_alphabetic());
        words.find_map(|word| all_tools().find(|tool| tool.eq_ignore_ascii_case(word)))
    }
}

fn all_tools() -> impl Iterator<Item = &'static str> {
    tools::AVAILABLE.into_iter().chain(OTHER_TOOLS.split(' '))
}
