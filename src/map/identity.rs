//! What makes a launch, a call, a review or a finding the same one on both sides. Each list of passes
//! goes from the surest likeness to the loosest.

use std::collections::HashMap;

use super::call::Call;
use super::diff::Sides;
use super::pairing::{Pair, Pairing, is_similar};
use super::{Map, Review, Reviewer};
use crate::base::cause::Side;
use crate::base::finding::Finding;
use crate::claude::{name_key, short_name};
use crate::launch::Launch;

impl<'a> Sides<'a> {
    fn map(&self, side: Side) -> &'a Map {
        if side == Side::Base { self.base } else { self.head }
    }

    /// A path of either side, as the head has it.
    fn file<'p>(&'p self, path: &'p str, side: Side) -> &'p str {
        if side == Side::Base { self.path_now(path) } else { path }
    }
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

pub fn findings<'f>(sides: &Sides, base: &'f [Finding], head: &'f [Finding]) -> Vec<Pair<'f, Finding>> {
    let file = |finding: &'f Finding, side| sides.file(&finding.cause.place.path, side);
    Pairing::of(base, head)
        .by(|finding, side| Some((file(finding, side), &finding.detail)))
        .by(|finding, _| non_empty(&finding.detail))
        .by(|finding, side| Some(file(finding, side)))
        .by(|finding, _| Some(&finding.subject))
        .by_similar(|finding| &finding.detail)
        .finish()
}

/// Two launches are the same if they do the same job, wherever the line now is.
pub fn launches<'a>(sides: &Sides<'a>) -> Vec<Pair<'a, Launch>> {
    let file = |launch: &'a Launch, side| sides.file(&launch.place.path, side);
    let start = |launch: &'a Launch, side| sides.file(&launch.start().path, side);
    let task = |launch: &'a Launch| non_empty(&launch.task);
    let way = |launch: &'a Launch, side| (start(launch, side), file(launch, side), launch.verdict.name());
    Pairing::of(&sides.base.launches, &sides.head.launches)
        .by(|launch, side| Some((way(launch, side), &launch.source, &launch.task)))
        .by(|launch, side| Some((start(launch, side), task(launch)?)))
        .by(|launch, side| Some((file(launch, side), task(launch)?)))
        .by(|launch, _| task(launch))
        .by(|launch, side| Some(way(launch, side)))
        .by(|launch, side| Some((start(launch, side), launch.verdict.name())))
        .by(|launch, side| Some(start(launch, side)))
        .by(|launch, side| Some(file(launch, side)))
        .by(|launch, _| Some(&launch.source))
        .by(|launch, _| Some(launch.args.iter().map(|word| &*word.text).collect::<String>()))
        .by_similar(|launch| &launch.task)
        .finish()
}

/// A number for each launch, which it shares with its counterpart. It takes the launch's id on its side.
fn launch_numbers(pairs: &[Pair<Launch>]) -> impl Fn(usize, Side) -> usize + use<> {
    let mut numbers = HashMap::new();
    for (number, (old, new)) in pairs.iter().enumerate() {
        numbers.extend(old.map(|old| ((old.id, Side::Base), number)));
        numbers.extend(new.map(|new| ((new.id, Side::Head), number)));
    }
    move |id, side| numbers[&(id, side)]
}

#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    Launch(usize),
    File(&'a str),
}

pub fn calls<'a>(sides: &Sides<'a>, launches: &[Pair<Launch>]) -> Vec<Pair<'a, Call>> {
    let number = launch_numbers(launches);
    let origin = |call: &'a Call, side| match call.launch {
        Some(launch) => Origin::Launch(number(launch, side)),
        None => Origin::File(sides.file(&call.place.path, side)),
    };
    let name = |call: &Call| name_key(&call.wording.name);
    Pairing::of(&sides.base.calls, &sides.head.calls)
        .by(|call, side| Some((origin(call, side), name(call), call.reaches())))
        .by(|call, side| Some((origin(call, side), name(call))))
        .by(|call, _| Some((name(call), call.reaches())))
        .by(|call, _| Some(name(call)))
        .finish()
}

#[derive(PartialEq, Eq, Hash)]
enum Unchanged<'a> {
    Launch(usize),
    Hook { event: &'a str, text: &'a str },
    BuiltIn(&'a str),
    Defined { name: &'a str, file: &'a str },
}

pub fn reviews<'a>(sides: &Sides<'a>, launches: &[Pair<Launch>]) -> Vec<Pair<'a, Review>> {
    let number = launch_numbers(launches);
    let file = |review: &'a Review, side| sides.file(review.path(), side);
    let unchanged = |review: &'a Review, side| match &review.who {
        Reviewer::Launch(launch) => Unchanged::Launch(number(*launch, side)),
        Reviewer::Hook(hook) => Unchanged::Hook { event: &hook.event, text: &hook.text },
        Reviewer::BuiltIn => Unchanged::BuiltIn(&review.name),
        Reviewer::Agent(_) | Reviewer::Skill(_) => Unchanged::Defined { name: &review.name, file: file(review, side) },
    };
    let defined_as = |review: &'a Review| review.definition().map(|_| review.kind());
    let scope = |review: &'a Review| review.path().split(".claude/").next();
    let first_call = |review: &'a Review, side| {
        let place = &sides.map(side).calls[*review.callers.first()?].place;
        review.role.is_reviewer.then(|| (sides.file(&place.path, side), place.line))
    };
    let is_hook = |review: &Review| matches!(review.who, Reviewer::Hook(_));
    Pairing::of(&sides.base.reviews, &sides.head.reviews)
        .by(|review, side| Some(unchanged(review, side)))
        .by(|review, _| Some((defined_as(review)?, scope(review), &review.name)))
        .by(|review, _| Some((defined_as(review)?, &review.name)))
        .by(|review, side| Some((defined_as(review)?, file(review, side))))
        .by(|review, side| Some(sides.file(&review.definition()?.real_path, side)))
        // An agent may move into a plugin or become a skill, and a skill may replace a built-in command.
        .by(|review, _| matches!(review.kind(), "agent" | "skill").then(|| name_key(short_name(&review.name))))
        // The line that called one now calls the other.
        .by(|review, side| Some((defined_as(review)?, first_call(review, side)?)))
        .by_test(is_renamed)
        .by(|review, _| is_hook(review).then_some(&review.name))
        .by(|review, _| is_hook(review).then_some(()))
        .finish()
}

/// `schema-reviewer` is now `db-schema-reviewer`, with another body and much the same description.
fn is_renamed(old: &Review, new: &Review) -> bool {
    fn description(review: &Review) -> Option<&str> {
        review.definition()?.document.field("description")?.as_str().filter(|_| review.role.is_reviewer)
    }
    let Some((before, after)) = description(old).zip(description(new)) else { return false };
    let [old_name, new_name] = [old, new].map(|review| name_key(short_name(&review.name)));
    let shares_its_name = old_name.contains(&new_name) || new_name.contains(&old_name);
    old.kind() == new.kind() && shares_its_name && is_similar(before, after)
}
