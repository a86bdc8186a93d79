//! The options and subcommands of Claude Code's command line, the hidden ones too.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    Nothing,
    One,
    MaybeOne,
    /// Every following word, a prompt included.
    All,
}

const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config doctor gateway import install kill login \
    logout logs mcp migrate-installer plugin plugins purge remote-control respawn rm setup-token stop update upgrade";

const OPTIONS: [(Takes, &str); 4] = [
    (
        Takes::Nothing,
        "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --background --bare --bg --brief \
        --chrome --continue --dangerously-skip-permissions --debug-to-stderr --desktop --disable-slash-commands \
        --enable-auto-mode --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --help --ide \
        --include-hook-events --include-partial-messages --init --init-only --maintenance --no-chrome \
        --no-session-persistence --print --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux \
        --verbose --version",
    ),
    (
        Takes::One,
        "--advisor --agent --agents --append-subagent-system-prompt --append-system-prompt --append-system-prompt-file \
        --autocompact --debug-file --effort --environment --fallback-model --input-format --json-schema --managed-settings \
        --max-budget-usd --max-thinking-tokens --max-turns --model --name -n --output-format --permission-mode \
        --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url --remote-control-session-name-prefix \
        --resume-session-at --sdk-skills --session-id --setting-sources --settings --system-prompt --system-prompt-file \
        --system-prompt-snapshot --task-budget --teammate-mode --thinking --thinking-display",
    ),
    (
        Takes::MaybeOne,
        "--cloud --debug -d --from-pr --prompt-suggestions --remote-control --resume -r --teleport --worktree -w",
    ),
    (
        Takes::All,
        "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config --tools",
    ),
];

const CHOICES: [(&str, &[&str]); 3] = [
    ("--output-format", &["text", "json", "stream-json"]),
    ("--input-format", &["text", "stream-json"]),
    ("--permission-mode", &["default", "acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan"]),
];
const NUMBERS: [&str; 2] = ["--max-turns", "--max-budget-usd"];

pub fn is_subcommand(word: &str) -> bool {
    SUBCOMMANDS.split(' ').any(|known| known == word)
}

/// `None` for an option that is not known.
pub fn takes(option: &str) -> Option<Takes> {
    static BY_NAME: LazyLock<HashMap<&str, Takes>> = LazyLock::new(|| {
        OPTIONS.iter().flat_map(|(takes, names)| names.split(' ').map(|name| (name, *takes))).collect()
    });
    BY_NAME.get(option).copied()
}

pub fn all() -> impl Iterator<Item = &'static str> {
    OPTIONS.iter().flat_map(|(_, names)| names.split(' '))
}

/// Empty unless the option has a fixed list of them.
pub fn choices(option: &str) -> &'static [&'static str] {
    CHOICES.iter().find(|(name, _)| *name == option).map_or(&[], |(_, choices)| choices)
}

/// Whether Claude Code exits at once when it is given this value.
pub fn refuses(option: &str, value: &str) -> bool {
    let choices = choices(option);
    let is_no_number = !value.is_empty() && !value.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '.');
    (!choices.is_empty() && !choices.contains(&value)) || (NUMBERS.contains(&option) && is_no_number)
}
