//! Hooks that review: a model that is given a prompt, or a command that runs a review, asks for a reviewer,
//! or makes the author do it.

use std::sync::Arc;

use anyhow::Result;

use super::launches::says_review;
use crate::base::cause::{Cause, Place};
use crate::claude::document::Document;
use crate::claude::hooks::{Hook, Kind};
use crate::language;
use crate::language::roles::Role;
use crate::launch::needs::hook::Purpose;
use crate::launch::{self, Need, Requirement, needs};
use crate::map::hooks::{DeclaredHook, Part};
use crate::map::review::ReviewHook;
use crate::map::{Map, Review, Reviewer, Route, State, Via};
use crate::source::path;

/// `others` are the reviews so far. A hook whose script cannot be run is known as a review from `base`.
pub(super) fn find(map: &Map, others: &[Review], base: Option<&Map>, reads: &mut Vec<String>) -> Result<Vec<Review>> {
    let mut reviews = Vec::new();
    for declared in &map.hooks {
        reviews.extend(match declared.hook.kind {
            Kind::Command => of_command(declared, map, others, base, reads)?,
            _ => role_of_prompt(&declared.hook.text).map(|role| {
                let mut review = review(
                    declared,
                    role,
                    "It is given only the tool's call.",
                    vec![needs::hook::trigger(&declared.hook)],
                );
                review.routes.extend(sees_the_conversation(declared, map));
                review
            }),
        });
    }
    Ok(reviews)
}

fn review(declared: &DeclaredHook, role: Role, because: &str, needs: Vec<Need>) -> Review {
    let hook = &declared.hook;
    Review {
        who: Reviewer::Hook(Arc::new(ReviewHook { hook: hook.clone(), needs })),
        name: format!("{} hook", hook.event),
        place: hook.place.clone(),
        role: Arc::new(role),
        only_hands_on: false,
        routes: vec![Route::new(Via::Name, State::Open, Cause::new(hook.place.clone(), because))],
        callers: Vec::new(),
    }
}

fn of_command(
    declared: &DeclaredHook,
    map: &Map,
    others: &[Review],
    base: Option<&Map>,
    reads: &mut Vec<String>,
) -> Result<Option<Review>> {
    let hook = &declared.hook;
    if let Some(route) = asks_the_author(declared, map) {
        let mut review = review(declared, Role::certain(), "It sends its message.", vec![needs::hook::trigger(hook)]);
        review.routes.push(route);
        return Ok(Some(review));
    }
    let is_its_launch = |other: &&Review| {
        other.role.is_reviewer && map.launch_of(other).is_some_and(|launch| launch.hook.as_ref() == Some(&hook.place))
    };
    let is_its_own = |place: &Place| declared.parts.iter().flat_map(|part| &part.messages).any(|(own, _)| own == place);
    let asked = || {
        let called = others
            .iter()
            .filter(|other| other.role.is_reviewer)
            .flat_map(|other| other.callers.iter().map(move |index| (other, &map.calls[*index])));
        called
            .into_iter()
            .find(|(_, call)| call.reaches() && !call.is_guess() && call.launch.is_none() && is_its_own(&call.place))
    };
    let (guessed, old) = (Arc::new(Role::guessed(true)), || base.and_then(|base| former_self(hook, map, base)));
    let (role, purpose) = if let Some(launched) = others.iter().find(is_its_launch) {
        (&launched.role, Purpose::Runs { time_limit: map.launch_of(launched).and_then(|launch| launch.time_limit) })
    } else if let Some((reviewer, call)) = asked() {
        (&reviewer.role, Purpose::Asks { name: &call.wording.name, place: &call.place })
    } else if is_named_as_a_review(hook) {
        (old().map_or(&guessed, |old| &old.role), Purpose::Guards)
    } else if let Some(old) = old() {
        (&old.role, Purpose::Unknown)
    } else {
        return Ok(None);
    };
    let run = launch::hook::run(&map.snapshot, &declared.start(map))?;
    let needs = needs::hook::of_command(hook, &run, purpose);
    reads.extend(run.reads);
    let is_kept = !matches!(purpose, Purpose::Unknown)
        || needs.iter().any(|need| need.requirement == Requirement::Script && need.stops_the_review());
    // A launch stands for the hook that runs it, and a guard judges nothing itself.
    let only_hands_on = matches!(purpose, Purpose::Runs { .. } | Purpose::Guards);
    Ok(is_kept.then(|| Review {
        only_hands_on,
        ..review(declared, Role::clone(role), "It asks for a reviewer by name.", needs)
    }))
}

/// As `hooks/review-gate.sh` is.
fn is_named_as_a_review(hook: &Hook) -> bool {
    let text = hook.whole_text();
    says_review(text.split_whitespace().filter(|word| word.contains('/')).map(path::name))
}

/// The base's review hook that this one is, or that it has taken the place of.
fn former_self<'a>(hook: &Hook, map: &Map, base: &'a Map) -> Option<&'a Review> {
    let has = |side: &Map, hook: &Hook| side.hooks.iter().any(|other| other.hook.whole_text() == hook.whole_text());
    base.reviews.iter().find(|review| {
        matches!(&review.who, Reviewer::Hook(old) if old.kind == Kind::Command && old.event == hook.event
            && (old.whole_text() == hook.whole_text() || (old.place.path == hook.place.path && !has(map, old) && !has(base, hook))))
    })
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
