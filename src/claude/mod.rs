//! What Claude Code would load from a snapshot. All that is known of its behaviour lives here.

pub mod agent;
pub mod configuration;
pub mod deny;
pub mod document;
pub mod documents;
pub mod flags;
pub mod frontmatter;
pub mod guard;
pub mod hook_events;
pub mod hooks;
pub mod imports;
pub mod layout;
mod lookalike;
pub mod operations;
pub mod options;
pub mod posture;
pub mod roster;
mod schema;
pub mod session;
pub mod settings;
pub mod skill;
pub mod start;
mod stray_hooks;
pub mod tools;
pub mod version;

use unicode_normalization::UnicodeNormalization;

use crate::source::syntax::text::is_js_space;

pub const FORK_VARIABLE: &str = "CLAUDE_CODE_FORK_SUBAGENT";
pub const FOREGROUND_VARIABLE: &str = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";
/// Any one of these variables lets Claude Code reach a model.
pub const CREDENTIALS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FEDERATION_RULE_ID",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];
pub const FORK_RULE: &str = "Agent(fork)";
pub const SETTINGS_PATH: &str = ".claude/settings.json";
/// The agent that takes a call which names none.
pub const DEFAULT_AGENT: &str = "general-purpose";

/// Agents that Claude Code has without any file.
pub const BUILT_IN_AGENTS: [&str; 7] =
    [DEFAULT_AGENT, "Explore", "Plan", "claude", "claude-code-guide", "statusline-setup", "fork"];
/// Review commands that it has without any file, and whether each starts fresh.
pub const BUILT_IN_REVIEWS: [(&str, bool); 6] = [
    ("code-review", true),
    ("ultrareview", true),
    ("review", true),
    ("security-review", false),
    ("verify", false),
    ("simplify", false),
];

/// What a call matches an agent's name by. Case, width and separators do not count.
pub fn name_key(name: &str) -> String {
    let letters = name.chars().filter(|&c| !is_js_space(c) && !matches!(c, '-' | '_' | '\u{2010}'..='\u{2015}'));
    letters.nfkc().flat_map(char::to_lowercase).collect()
}

/// A name without its plugin or its folder.
pub fn short_name(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Whether a call with this `subagent_type` asks for a fork.
pub fn is_fork_type(name: &str) -> bool {
    name_key(name) == "fork"
}

/// What a switch in the environment says: `None` for a value that is neither on nor off.
pub fn switch(value: &str) -> Option<bool> {
    match value.trim_matches(is_js_space).to_lowercase().as_str() {
        "0" | "false" | "no" | "off" => Some(false),
        "1" | "true" | "yes" | "on" => Some(true),
        _ => None,
    }
}
