//! The run-time guard. It lets a fork through for work, and turns a review away.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::input::{HookInput, UNREADABLE};
use crate::base::wording::{code, excerpt};
use crate::claude::document::Definition;
use crate::claude::guard::Options;
use crate::claude::{DEFAULT_AGENT, is_fork_type};
use crate::commands::running::manifest;
use crate::commands::running::surroundings::Surroundings;
use crate::language::roles;
use crate::report::escape;

const MAX_REVIEWERS_NAMED: usize = 5;

/// What to print. An error exits 2, which Claude Code takes as a refusal.
pub fn answer(call: HookInput, options: Options) -> Result<String> {
    if call.tool_name.as_deref().is_some_and(|tool| !matches!(tool, "Agent" | "Task")) {
        return Ok(String::new());
    }
    let is_fork = is_fork_type(call.input("subagent_type"));
    anyhow::ensure!(!is_fork || !call.input("prompt").trim().is_empty(), "{UNREADABLE}: it has no prompt");
    let is_forked_review = is_fork && roles::is_review_task(call.input("description"), call.input("prompt"));
    if !is_forked_review && !options.manifest {
        return Ok(String::new());
    }
    let surroundings = Surroundings::of(&call.project_dir(), options.manifest);
    let record = |surroundings| manifest::record(&call.session_id, &call.tool_use_id, surroundings);
    // A record that cannot be kept must not stop the work.
    if options.manifest
        && let Err(error) = surroundings.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(record)
    {
        tracing::warn!("no manifest was written: {}", escape::error(&error));
    }
    // The review is refused even if the project's reviewers cannot be read.
    Ok(if is_forked_review {
        escape::json(&turn_away(call, surroundings.ok(), options.redirect))
    } else {
        String::new()
    })
}

fn turn_away(call: HookInput, surroundings: Option<Surroundings>, redirect: bool) -> Value {
    let mut reviewers: Vec<&Definition> = surroundings.iter().flat_map(Surroundings::reviewers).collect();
    let task = stems(&format!("{} {}", call.input("description"), call.input("prompt")));
    let description = |reviewer: &Definition| {
        reviewer.document.field("description").map(|node| node.to_js_string()).unwrap_or_default()
    };
    let fit = |reviewer: &Definition| {
        3 * stems(&reviewer.name).intersection(&task).count()
            + stems(&excerpt(&description(reviewer), 200)).intersection(&task).count()
    };
    reviewers.sort_by_cached_key(|reviewer| std::cmp::Reverse(fit(reviewer)));

    let mut output = json!({"hookEventName": "PreToolUse"});
    if redirect && let Some(best) = reviewers.first() {
        let mut input = call.tool_input;
        input.insert("subagent_type".to_owned(), json!(best.name));
        (output["permissionDecision"], output["updatedInput"]) = (json!("allow"), Value::Object(input));
        output["permissionDecisionReason"] =
            json!(format!("forkfence sent this review to {}, which starts fresh.", code(&best.name)));
    } else {
        let named: Vec<String> = reviewers
            .iter()
            .take(MAX_REVIEWERS_NAMED)
            .map(|reviewer| format!("{} ({})", code(&reviewer.name), excerpt(&description(reviewer), 100)))
            .collect();
        let choice = if named.is_empty() { format!("`{DEFAULT_AGENT}`") } else { named.join(" or ") };
        output["permissionDecision"] = json!("deny");
        output["permissionDecisionReason"] = json!(format!(
            "forkfence: this task is a review, and a fork would see the conversation that produced the work. Call the Agent tool again with subagent_type {choice}. It starts fresh, so say in the prompt what to review and against which requirements, and leave out your own conclusions."
        ));
    }
    json!({"hookSpecificOutput": output})
}

fn stems(text: &str) -> HashSet<String> {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 3)
        .map(|word| word.chars().take(6).collect())
        .collect()
}
