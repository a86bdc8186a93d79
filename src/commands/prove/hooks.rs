//! Trials of model hooks. Each runs alone in an empty folder, so that no command of the project's does.

use serde_json::json;

use super::api::{CANARY, TASK_MARK};
use super::trials::{Opening, Outcome, Trial};
use crate::claude::hooks::Kind;
use crate::map::{Map, Review, Reviewer, Via};

pub fn trials(map: &Map) -> Vec<Trial> {
    map.reviews.iter().filter_map(|review| trial(map, review)).collect()
}

fn trial(map: &Map, review: &Review) -> Option<Trial> {
    let Reviewer::Hook(hook) = &review.who else { return None };
    let kind = match hook.kind {
        Kind::Command => return None,
        Kind::Prompt => "prompt",
        Kind::Agent => "agent",
    };
    let follows_an_author = review.routes_via(Via::Hook).next().is_some();
    let subagent = |prompt: &str| {
        Some(("Agent", json!({"description": "Work", "prompt": prompt, "subagent_type": "general-purpose"})))
    };
    // An agent's own Stop hook runs as that agent's SubagentStop.
    let (event, call) = match &*hook.event {
        "Stop" if follows_an_author => ("Stop", None),
        "SubagentStop" if follows_an_author => ("SubagentStop", subagent(CANARY)),
        "Stop" | "SubagentStop" => ("SubagentStop", subagent("Review the change.")),
        event @ ("PreToolUse" | "PostToolUse") => (event, Some(("Bash", json!({"command": "pwd"})))),
        _ => return None,
    };
    Some(Trial {
        name: format!("{}:{} {}", hook.place.path, hook.place.line, review.name),
        opening: Opening::Parent(call),
        dir: None,
        plugins: Vec::new(),
        settings: json!({"hooks": {event: [{"hooks": [{"type": kind, "prompt": format!("{} {TASK_MARK}", hook.text)}]}]}}),
        predicted: if follows_an_author { Outcome::Inherits } else { Outcome::Fresh },
        ..Trial::in_session(&map.scopes[0])
    })
}
