//! An agent's `tools`. Claude Code refuses to start an agent whose list resolves to nothing.

use super::deny::{self, DenyRule};
use super::document::Document;
use crate::source::syntax::Node;

/// The tools that a subagent can be given on the measured version.
pub const AVAILABLE: [&str; 17] = [
    "Agent",
    "Bash",
    "Edit",
    "EnterWorktree",
    "ExitWorktree",
    "Glob",
    "Grep",
    "Monitor",
    "NotebookEdit",
    "Read",
    "SendMessage",
    "Skill",
    "TaskStop",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
    "Write",
];

/// Why a list resolves to nothing.
pub enum Toolless<'a> {
    /// These are known tools in the wrong case, and no other name can be a tool.
    Miscased(Vec<(&'a str, &'static str)>),
    Denied(&'a DenyRule),
    /// A newer version, or an MCP server, may know these names.
    Unknown(Vec<&'a str>),
}

pub fn listed<'a>(document: &'a Document, key: &str) -> Vec<&'a str> {
    document
        .field(key)
        .map_or(&[][..], Node::one_or_many)
        .iter()
        .filter_map(Node::as_str)
        .flat_map(deny::split_list)
        .collect()
}

pub fn tool_of(entry: &str) -> &str {
    deny::split(entry).map_or(entry, |(tool, _)| deny::canonical(tool))
}

/// The server in `mcp__server__tool`, or in a rule for all of a server's tools. `None` for a built-in tool.
pub fn server_of(tool: &str) -> Option<&str> {
    tool.strip_prefix("mcp__")?.split("__").next()
}

pub fn toolless<'a>(document: &'a Document, rules: &'a [DenyRule], has_mcp_servers: bool) -> Option<Toolless<'a>> {
    // Memory brings the file tools with it.
    let remembers = matches!(document.field("memory").and_then(Node::as_str), Some("user" | "project" | "local"));
    let mut names = listed(document, "tools");
    if remembers || names.contains(&"*") {
        return None;
    }
    let disallowed: Vec<&str> = listed(document, "disallowedTools").into_iter().map(tool_of).collect();
    names.retain(|name| !disallowed.contains(&tool_of(name)));
    let has_mcp_servers = has_mcp_servers || document.field("mcpServers").is_some();
    let is_real = |tool: &&str| AVAILABLE.contains(tool) || (has_mcp_servers && server_of(tool).is_some());
    let real = names.iter().map(|name| tool_of(name)).filter(is_real);
    let denials: Vec<&DenyRule> =
        real.map(|tool| rules.iter().find(|rule| rule.denies_tool(tool))).collect::<Option<_>>()?;
    if let Some(rule) = denials.first() {
        return Some(Toolless::Denied(rule));
    }
    let recased =
        |name: &&'a str| AVAILABLE.into_iter().find(|tool| tool.eq_ignore_ascii_case(name)).map(|tool| (*name, tool));
    let miscased: Vec<_> = names.iter().filter_map(recased).collect();
    // No version has had a tool with a lower-case name, apart from those of MCP servers.
    let may_be_a_tool = |name: &&str| name.starts_with(char::is_uppercase) || server_of(name).is_some();
    if names.is_empty() {
        None
    } else if miscased.len() == names.len() || (!miscased.is_empty() && !names.iter().any(may_be_a_tool)) {
        Some(Toolless::Miscased(miscased))
    } else {
        Some(Toolless::Unknown(names))
    }
}
