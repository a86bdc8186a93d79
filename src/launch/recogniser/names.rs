//! The names by which Claude Code and its conversations are known in a script.

use crate::claude::version::Version;
use crate::flow::{Label, Origin};
use crate::source::syntax::text;

const PACKAGE: &str = "@anthropic-ai/claude-code";
const PROGRAMS: [&str; 3] = ["claude", "claude.exe", "claude.cmd"];
/// What follows `claude` in the name of a variable or a function that gives the program.
const PROGRAM_NOUNS: [&str; 9] = ["", "bin", "binary", "cmd", "command", "cli", "exe", "executable", "path"];
const SESSION_KEYS: [&str; 2] = ["session_id", "sessionId"];
/// The members of a hook's input that lead to the conversation.
const TRANSCRIPT_KEYS: [&str; 2] = ["transcript_path", "last_assistant_message"];
/// With none of these Claude Code cannot start: its keys, and the program itself.
pub const PREREQUISITES: [&str; 3] = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "claude"];

/// An unknown value that is most likely Claude Code's own program.
pub const PROGRAM: Label = Label::Tag("program");
/// The path or the text of a conversation.
pub const TRANSCRIPT: Label = Label::Tag("transcript");

/// Whether a command word is Claude Code's own program.
pub fn is_claude(word: &str) -> bool {
    PROGRAMS.iter().filter_map(|name| word.strip_suffix(name)).any(|dir| dir.is_empty() || dir.ends_with(['/', '\\']))
}

pub fn is_package(word: &str) -> bool {
    word.strip_prefix(PACKAGE).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
}

/// Of a secret or of a workflow: `ANTHROPIC_API_KEY`, or `claude-review.yml`.
pub fn is_named_for_claude(name: &str) -> bool {
    text::has_word(name, &["claude", "claudecode", "anthropic"])
}

/// The version in `@anthropic-ai/claude-code@2.1.200`.
pub fn pinned_version(word: &str) -> Option<Version> {
    word.strip_prefix(PACKAGE)?.strip_prefix('@')?.parse().ok()
}

/// `CLAUDE_BIN`, `claudePath` or `find_claude`.
fn names_program(name: &str) -> bool {
    const MAX_BYTES: usize = 40;
    if !(PROGRAMS[0].len()..=MAX_BYTES).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        return false;
    }
    let name = name.to_lowercase().replace('_', "");
    name.split_once(PROGRAMS[0]).is_some_and(|(_, noun)| PROGRAM_NOUNS.contains(&noun.trim_start_matches("code")))
}

pub fn names_transcript(text: &str) -> bool {
    TRANSCRIPT_KEYS.iter().any(|key| text.contains(key))
        || (text.contains(".claude/projects") && !text.contains("memory"))
}

/// The origin of an unknown value that was got by this name, key, path or filter.
pub fn label(name: &str, origin: Origin) -> Origin {
    if origin.outputs().next().is_some() && SESSION_KEYS.iter().any(|key| name.contains(key)) {
        origin.outputs().map(Label::Identifier).collect()
    } else if names_transcript(name) {
        origin.with(TRANSCRIPT)
    } else if names_program(name) {
        origin.with(PROGRAM)
    } else {
        origin
    }
}
