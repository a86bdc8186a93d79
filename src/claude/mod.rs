//! What Claude Code would load from a snapshot. All that is known of its behaviour lives here.

pub mod agent;
pub mod configuration;
pub mod deny;
pub mod document;
pub mod flags;
pub mod frontmatter;
pub mod guard;
pub mod imports;
pub mod layout;
mod lookalike;
pub mod posture;
mod schema;
pub mod scope;
pub mod settings;
pub mod skill;
mod stray_hooks;
mod tools;
pub mod version;

pub const FORK_VARIABLE: &str = "CLAUDE_CODE_FORK_SUBAGENT";
pub const FOREGROUND_VARIABLE: &str = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";
pub const FORK_RULE: &str = "Agent(fork)";
pub const SETTINGS_PATH: &str = ".claude/settings.json";
/// The agent that takes a call which names none.
pub const DEFAULT_AGENT: &str = "general-purpose";

/// Whether a call with this `subagent_type` asks for a fork. Case, width and separators do not count.
pub fn is_fork_type(name: &str) -> bool {
    let letters = name
        .chars()
        .filter(|&c| !crate::source::syntax::text::is_js_space(c) && !matches!(c, '-' | '_' | '\u{2010}'..='\u{2015}'));
    unicode_normalization::UnicodeNormalization::nfkc(letters).flat_map(char::to_lowercase).eq("fork".chars())
}

/// What a switch in the environment says: `None` for a value that is neither on nor off.
pub fn switch(value: &str) -> Option<bool> {
    match value.trim_matches(crate::source::syntax::text::is_js_space).to_lowercase().as_str() {
        "0" | "false" | "no" | "off" => Some(false),
        "1" | "true" | "yes" | "on" => Some(true),
        _ => None,
    }
}
