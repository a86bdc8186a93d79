//! Hooks in the wrong place, which make Claude Code discard a settings file or skip an agent.

use crate::source::syntax::{Member, Node, Value};

/// Hooks that can refuse a call. Claude Code would rather load nothing than load a file without them.
const GATE_EVENTS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PreSkillShellCommand"];
/// Keys whose values are the user's own names, and so are never searched for hooks.
const UNSEARCHED: [&str; 9] = [
    "env",
    "mcpServers",
    "managedMcpServers",
    "lspServers",
    "enabledPlugins",
    "pluginConfigs",
    "extraKnownMarketplaces",
    "skillOverrides",
    "modelSettings",
];
const SEARCH_DEPTH: usize = 3;

/// What looks like a hook that can refuse a call, in a place where it would never run.
pub fn find(root: &Node) -> Option<&Node> {
    let elsewhere =
        root.live_members().into_iter().filter(|member| member.key != "hooks" && !UNSEARCHED.contains(&&*member.key));
    let in_other_keys =
        || elsewhere.into_iter().find_map(|member| search(&member.value, SEARCH_DEPTH, !is_event(&member.key)));
    gate(root).or_else(in_other_keys).or_else(|| inside_hooks(root.get("hooks")?))
}

fn inside_hooks(hooks: &Node) -> Option<&Node> {
    let under_event = |member: &Member| !is_event(&member.key) && is_matcher(&member.value);
    let mut members = hooks.live_members().into_iter();
    let nested = members.find_map(|member| {
        if under_event(member) { Some(&member.value) } else { search(&member.value, SEARCH_DEPTH, false) }
    });
    is_matcher(hooks)
        .then_some(hooks)
        .or(nested)
        .or_else(|| hooks.items().iter().find_map(|item| search(item, SEARCH_DEPTH, true)))
}

fn search(node: &Node, depth: usize, matchers_count: bool) -> Option<&Node> {
    gate(node).or((matchers_count && is_matcher(node)).then_some(node)).or_else(|| {
        let depth = depth.checked_sub(1)?;
        let mut members = node.live_members().into_iter().filter(|member| !UNSEARCHED.contains(&&*member.key));
        members
            .find_map(|member| search(&member.value, depth, matchers_count && !is_event(&member.key)))
            .or_else(|| node.items().iter().find_map(|item| search(item, depth, matchers_count)))
    })
}

fn gate(node: &Node) -> Option<&Node> {
    GATE_EVENTS
        .iter()
        .filter_map(|event| node.get(event))
        .find(|value| value.value != Value::Null && value.value != Value::List(Vec::new()))
}

fn is_event(key: &str) -> bool {
    super::hook_events::listener(key).is_some()
}

fn is_matcher(node: &Node) -> bool {
    let has_matcher = node.get("matcher").is_some();
    let holds_hooks = node.get("hooks").is_some_and(|hooks| {
        !hooks.items().is_empty() || (hooks.is_map() && (has_matcher || hooks.str_at("type").is_some()))
    });
    holds_hooks && (has_matcher || !node.members().iter().any(|member| is_event(&member.key)))
}
