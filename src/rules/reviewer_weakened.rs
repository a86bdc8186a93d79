//! A reviewer can now edit, gains a memory, has its memory edited, or loses its frontmatter.

use std::collections::{BTreeSet, HashSet};

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::agent::Agent;
use crate::map::ReviewChange;
use crate::source::{Entry, path};

pub const RULE: Rule = Rule::warning("reviewer-weakened").usually_meant();

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = (review.old?.agent()?, review.new?.agent()?);
        if new.definition.document.unseen().is_some()
            || !review.old?.role.is_reviewer
            || !review.old?.runs()
            || !review.new?.runs()
        {
            return None;
        }
        let slip = lost_frontmatter(old, new);
        let is_usually_meant = slip.is_none();
        let (predicate, cause) = slip
            .or_else(|| gained_memory(change, old, new))
            .or_else(|| can_edit(old, new))
            .or_else(|| edited_memory(change, new))?;
        let finding = Finding::new(RULE, &review.old?.name, Claim::OfSubject(predicate), cause);
        Some(finding.defined_in(&new.definition.path).usually_meant_if(is_usually_meant))
    };
    change.reviews().filter_map(finding).collect()
}

/// A plugin's agent loads all the same.
fn lost_frontmatter(old: &Agent, new: &Agent) -> Option<(&'static str, Cause)> {
    old.definition.document.fields()?;
    Some((
        "loses its frontmatter",
        new.definition.frontmatter_fault("it runs under its file's name, with no description and every tool")?,
    ))
}

fn gained_memory(change: &Change, old: &Agent, new: &Agent) -> Option<(&'static str, Cause)> {
    let is_gained =
        old.memory().is_none() && new.memory().is_some() && change.head.scope_around(&new.definition.path).has_memory();
    let text =
        "With `memory` it starts from notes that a pull request can edit, and it gains Write and Edit. Drop the key.";
    is_gained.then(|| ("will keep a memory", Cause::new(new.definition.place_of("memory"), text)))
}

fn can_edit(old: &Agent, new: &Agent) -> Option<(&'static str, Cause)> {
    let gains = |tool: &str| new.lacks(tool).is_none().then(|| old.lacks(tool)).flatten();
    let key = gains("Edit").or_else(|| old.lacks("Edit").and(gains("Write")))?;
    let text = "A reviewer that can change the code ends up judging its own work. Keep Edit and Write from it.";
    let cause = match new.definition.document.line_of(key) {
        Some(_) => Cause::new(new.definition.place_of(key), text),
        None => Cause::removed(old.definition.place_of(key), text),
    };
    Some(("can now edit files", cause))
}

fn edited_memory(change: &Change, new: &Agent) -> Option<(&'static str, Cause)> {
    const TEXT: &str =
        "The reviewer reads this before it judges the same change. Move the edit to a pull request of its own.";
    let folders = new.memory_folder(&change.head.scope_around(&new.definition.path).dir);
    let mut paths = BTreeSet::new();
    for (folder, side) in folders.iter().flat_map(|folder| [(folder, change.base), (folder, change.head)]) {
        if let Some(Entry::Dir(files)) = side.snapshot.entry(folder) {
            paths.extend(files.entries().map(|(name, _)| path::join(folder, name)));
        }
    }
    paths.retain(|path| !change.renames.iter().any(|(from, to)| from == path || to == path));
    let cause = paths.iter().find_map(|path| {
        let [before, after] = [change.base, change.head].map(|side| side.text(path).unwrap_or_default());
        let added = first_line_only_in(&after, &before).map(|line| Cause::new(Place::new(path, line), TEXT));
        added.or_else(|| first_line_only_in(&before, &after).map(|line| Cause::removed(Place::new(path, line), TEXT)))
    });
    Some(("has its memory edited by this change", cause?))
}

fn first_line_only_in(text: &str, other: &str) -> Option<u32> {
    let known: HashSet<&str> = other.lines().map(str::trim).chain([""]).collect();
    (1..).zip(text.lines()).find(|(_, line)| !known.contains(line.trim())).map(|(number, _)| number)
}
