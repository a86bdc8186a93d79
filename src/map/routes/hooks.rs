//! Hooks that review: a model that is given a prompt, or a command that makes the author do it.

use std::sync::Arc;

use crate::base::cause::{Cause, Place};
use crate::claude::document::Document;
use crate::claude::hooks::Kind;
use crate::language;
use crate::language::roles::Role;
use crate::map::hooks::{DeclaredHook, Part};
use crate::map::{Map, Review, Reviewer, Route, State, Via};

pub(super) fn find(map: &Map) -> Vec<Review> {
    let review = |declared: &DeclaredHook| {
        let hook = &declared.hook;
        let (role, inherited) = match hook.kind {
            Kind::Command => (Role::certain(), Some(asks_the_author(declared, map)?)),
            _ => (role_of_prompt(&hook.text)?, sees_the_conversation(declared, map)),
        };
        let mut routes = vec![Route::new(
            Via::Name,
            State::Open,
            Cause::new(hook.place.clone(), "It is given only the tool's call."),
        )];
        routes.extend(inherited);
        let name = format!("{} hook", hook.event);
        Some(Review {
            who: Reviewer::Hook(hook.clone()),
            name,
            place: hook.place.clone(),
            role: Arc::new(role),
            only_hands_on: false,
            routes,
            callers: Vec::new(),
        })
    };
    map.hooks.iter().filter_map(review).collect()
}

/// Every model hook decides something. Only one that looks at the work is a review.
fn role_of_prompt(prompt: &str) -> Option<Role> {
    const WORK: [&str; 16] = [
        "review",
        "verif",
        "audit",
        "correct",
        "secur",
        "code",
        "diff",
        "change",
        "edit",
        "implement",
        "work",
        "task",
        "test",
        "bug",
        "file",
        "requirement",
    ];
    let (role, words) = (Role::of_task(prompt), prompt.to_lowercase());
    let is_of_the_work = !prompt.is_ascii() || WORK.iter().any(|word| words.contains(word));
    (role.is_reviewer && is_of_the_work).then_some(role)
}

/// A hook that fires only when a reviewer stops sees the reviewer's conversation, and not the author's.
fn follows_an_author(declared: &DeclaredHook, map: &Map) -> bool {
    let (hook, roster) = (&declared.hook, &map.scope_around(&declared.dir).roster);
    let is_reviewer = |name: &str| roster.agent(name).is_some_and(|agent| map.role(&agent.definition).is_reviewer);
    let follows_reviewers = declared.agent.as_deref().is_some_and(is_reviewer)
        || (hook.event == "SubagentStop" && hook.matcher.split('|').all(is_reviewer));
    hook.runs_on_stop() && !follows_reviewers
}

fn sees_the_conversation(declared: &DeclaredHook, map: &Map) -> Option<Route> {
    let hook = &declared.hook;
    let sees = if hook.kind == Kind::Prompt {
        "A `prompt` hook is given the whole conversation"
    } else {
        "An `agent` hook is given the last message and the transcript's path"
    };
    let text = format!("{sees} on {}. Use a command hook that passes only the diff to `claude -p`.", hook.event);
    follows_an_author(declared, map).then(|| Route::new(Via::Hook, State::Open, Cause::new(hook.place.clone(), text)))
}

fn asks_the_author(declared: &DeclaredHook, map: &Map) -> Option<Route> {
    let blocks = |code: &str| ["block", "exit 2", "exit(2)"].iter().any(|sign| code.contains(sign));
    if !follows_an_author(declared, map) || !declared.any_code(blocks) {
        return None;
    }
    let place = declared.parts.iter().find_map(|part| part.self_review.get_or_init(|| self_review_in(part)).clone())?;
    let is_own = |place: &Place| declared.parts.iter().flat_map(|part| &part.messages).any(|(own, _)| own == place);
    let has_a_reviewer = map.calls.iter().any(|call| is_own(&call.place))
        || map.launches.iter().any(|launch| launch.hook.as_ref() == Some(&declared.hook.place));
    if has_a_reviewer {
        return None;
    }
    let text = "This message goes back to the author, who then reviews its own work. Name a reviewer in it.";
    Some(Route::new(Via::Hook, State::Open, Cause::new(place, text)).guess_if(true))
}

fn self_review_in(part: &Part) -> Option<Place> {
    let asks = |text: &str| {
        // An order has an object, which a label such as "Review gate locked" lacks.
        let has_object = !text.is_ascii()
            || text.split(' ').any(|word| ["your", "the", "all", "this", "these", "each", "every"].contains(&word));
        has_object
            && !language::self_reviews(&Document::from_text(text.trim()), false).is_empty()
            && Role::of_task(text).is_reviewer
    };
    part.messages.iter().find(|(_, text)| asks(text)).map(|(place, _)| place.clone())
}
