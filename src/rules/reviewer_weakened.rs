//! A reviewer can now edit, gains a memory, has its memory edited, or loses its frontmatter.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::agent::Agent;
use crate::map::ReviewChange;
use crate::source::{Entry, path};

pub const RULE: Rule = Rule::warning("reviewer-weakened");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |review: ReviewChange| {
        let (old, new) = (review.old?.agent()?, review.new?.agent()?);
        if !review.old?.role.is_reviewer || !review.old?.runs() || !review.new?.runs() {
            return None;
        }
        let (predicate, cause) = lost_frontmatter(old, new)
            .or_else(|| gained_memory(change, old, new))
            .or_else(|| can_edit(old, new))
            .or_else(|| edited_memory(change, new))?;
        Some(
            Finding::new(RULE, &review.old?.name, Claim::OfSubject(predicate), cause).with_detail(&new.definition.path),
        )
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
    let folder = new
        .memory_folder(&change.head.scope_around(&new.definition.path).dir)
        .into_iter()
        .find(|folder| change.head.snapshot.has_dir(folder))?;
    let Some(Entry::Dir(files)) = change.head.snapshot.entry(&folder) else { return None };
    let mut paths = files.entries().map(|(name, _)| path::join(&folder, name));
    let is_moved = |path: &String| change.renames.values().any(|moved| moved == path);
    let edited =
        paths.find(|path| change.base.snapshot.entry(path) != change.head.snapshot.entry(path) && !is_moved(path))?;
    let [before, after] = [change.base, change.head].map(|side| side.text(&edited).unwrap_or_default());
    let (line, _) = (1..).zip(after.lines()).find(|(_, line)| !before.lines().any(|old| old == *line))?;
    let text = "The reviewer reads this before it judges the same change. Move the edit to a pull request of its own.";
    Some(("has its memory edited by this change", Cause::new(Place::new(&edited, line), text)))
}
