//! The events of hooks, and how a hook speaks to Claude on each.

/// What of a hook's Claude is shown, apart from JSON that says so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listener {
    /// Standard error, after exit status 2.
    Error,
    /// Standard output, after exit status 0.
    Output,
    Nobody,
    Unknown,
}

const EVENTS: [(Listener, &str); 4] = [
    (
        Listener::Error,
        "PreToolUse PostToolUse PostToolUseFailure Stop SubagentStop TaskCreated TaskCompleted TeammateIdle",
    ),
    (Listener::Output, "SessionStart UserPromptSubmit UserPromptExpansion"),
    (Listener::Nobody, "SessionEnd Notification StopFailure CwdChanged FileChanged InstructionsLoaded WorktreeRemove"),
    (
        Listener::Unknown,
        "PermissionRequest PreSkillShellCommand PostToolBatch SubagentStart PreCompact PostCompact PermissionDenied Setup \
        Elicitation ElicitationResult ConfigChange WorktreeCreate MessageDisplay DirectoryAdded PreModelSwitch \
        PostModelSwitch Interrupt",
    ),
];

/// `None` for a name that is no event.
pub fn listener(event: &str) -> Option<Listener> {
    EVENTS.iter().find(|(_, events)| events.split(' ').any(|known| known == event)).map(|(listener, _)| *listener)
}

/// The event of which this is a misspelling.
pub fn nearest(name: &str) -> Option<&'static str> {
    let mut all = EVENTS.iter().flat_map(|(_, events)| events.split(' '));
    all.find(|event| strsim::osa_distance(&event.to_lowercase(), &name.to_lowercase().replace(['_', '-'], "")) <= 1)
}

/// Whether its matcher is tried on the name of a tool.
pub fn is_about_a_tool(event: &str) -> bool {
    matches!(event, "PreToolUse" | "PostToolUse" | "PostToolUseFailure" | "PermissionRequest" | "PermissionDenied")
}
