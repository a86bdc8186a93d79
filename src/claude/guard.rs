//! forkfence's own hooks as they stand in a settings file: the forms that `init` writes.

use crate::source::syntax::Node;

pub const MATCHER: &str = "Agent|Task";

pub const ON_EDIT_EVENT: &str = "PostToolUse";
pub const ON_EDIT_MATCHER: &str = "Edit|MultiEdit|Write|Bash";
/// Unlike the guard, it must stop nothing if the program is missing or crashes.
pub const ON_EDIT_COMMAND: &str = "forkfence hook 2>/dev/null || true";
pub const ON_EDIT_SECONDS: u32 = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    pub redirect: bool,
    pub manifest: bool,
}

/// Hooks fail open, so if the program is missing or crashes, the shell itself refuses a fork.
/// The pattern takes "fork" in any case, with any separators, and in full-width letters.
pub fn command(options: Options) -> String {
    let flags = [(options.redirect, " --redirect"), (options.manifest, " --manifest")];
    let flags: String = flags.iter().filter(|(on, _)| *on).map(|(_, flag)| *flag).collect();
    let letters = ["(f|ｆ|Ｆ)", "(o|ｏ|Ｏ)", "(r|ｒ|Ｒ)", "(k|ｋ|Ｋ)"].join("[^a-z0-9\"]*");
    format!(
        "call=$(cat); printf %s \"$call\" | forkfence hook{flags}; code=$?; case $code in 0|2) exit $code;; esac; \
         if printf %s \"$call\" | LC_ALL=C grep -Eiq '\"subagent_type\" *: *\"[^a-z0-9\"]*{letters}[^a-z0-9\"]*\"'; \
         then echo 'Forks are refused because forkfence is not installed here. Call an agent by name.' >&2; exit 2; fi"
    )
}

/// The options of a command, if it is exactly one of the forms.
pub fn options_of(text: &str) -> Option<Options> {
    let options = Options { redirect: text.contains(" --redirect"), manifest: text.contains(" --manifest") };
    (text == command(options)).then_some(options)
}

/// A hook that runs `forkfence hook`, and what keeps it from guarding, if anything.
pub struct Hook<'a> {
    pub node: &'a Node,
    pub options: Option<Options>,
    pub defect: Option<&'static str>,
}

fn runs_forkfence(command: &Node) -> bool {
    command.as_str().is_some_and(|text| text.contains("forkfence hook"))
}

/// After a tool has run there is nothing to guard, so any form but the guard's is meant to report on edits.
fn is_on_edit_hook(event: &str, command: &Node) -> bool {
    event == ON_EDIT_EVENT && runs_forkfence(command) && command.as_str().and_then(options_of).is_none()
}

pub fn has_on_edit_hook(settings: &Node) -> bool {
    let groups = settings.at(&["hooks", ON_EDIT_EVENT]).map(Node::items).unwrap_or_default();
    let mut commands = groups.iter().flat_map(|group| group.items_at("hooks")).filter_map(|hook| hook.get("command"));
    commands.any(|command| is_on_edit_hook(ON_EDIT_EVENT, command))
}

/// The hooks that are meant as the guard.
pub fn hooks(settings: &Node) -> Vec<Hook<'_>> {
    let events = settings.get("hooks").map(Node::live_members).unwrap_or_default();
    let groups = events.into_iter().flat_map(|event| event.value.items().iter().map(move |group| (event, group)));
    let mut found = Vec::new();
    for (event, group) in groups {
        for hook in group.items_at("hooks") {
            let Some(node) =
                hook.get("command").filter(|node| runs_forkfence(node) && !is_on_edit_hook(&event.key, node))
            else {
                continue;
            };
            let options = node.as_str().and_then(options_of);
            let extra =
                hook.members().iter().find(|member| !matches!(&*member.key, "type" | "command" | "statusMessage"));
            let (node, defect) = match group.get("matcher") {
                _ if event.key != "PreToolUse" => (node, Some("it is not a `PreToolUse` hook")),
                Some(matcher) if !matches_agent_calls(matcher) => {
                    (matcher, Some("its matcher misses the `Agent` tool"))
                }
                _ if options.is_none() || hook.str_at("type") != Some("command") => {
                    (node, Some("its command is not the one that `forkfence init --posture guarded` writes"))
                }
                _ if let Some(extra) = extra => (&extra.value, Some("this option can keep it from refusing a call")),
                _ => (node, None),
            };
            found.push(Hook { node, options, defect });
        }
    }
    found
}

fn matches_agent_calls(matcher: &Node) -> bool {
    let matcher = matcher.as_str().unwrap_or("?");
    let plain = matcher.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '|' | '_'));
    matches!(matcher, "" | "*") || (plain && matcher.split('|').any(|tool| tool == "Agent"))
}
