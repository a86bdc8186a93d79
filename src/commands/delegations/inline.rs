//! The reviews that ran inside their author's conversation.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::files::Conversation;
use crate::check;
use crate::claude::BUILT_IN_REVIEWS;
use crate::claude::layout::ALWAYS_READ;
use crate::language::calls::is_a_reviewers_name;
use crate::map::Map;
use crate::source::folder;

#[derive(Serialize)]
pub struct InlineReview {
    pub skill: String,
    pub session: String,
    pub time: Option<String>,
}

pub fn find(conversations: &[Conversation], project: Option<&Path>) -> Vec<InlineReview> {
    // A named agent's own conversation is not the author's.
    let authors =
        conversations.iter().filter(|conversation| conversation.child.as_ref().is_none_or(|(_, meta)| meta.is_fork));
    let mut reviews = Vec::new();
    // A resumed session repeats its history.
    let mut seen = HashSet::new();
    for Conversation { session, transcript, .. } in authors {
        for run in transcript.inline_runs.iter().filter(|run| run.time.is_none() || seen.insert((&run.name, &run.time)))
        {
            reviews.push(InlineReview { skill: run.name.clone(), session: session.clone(), time: run.time.clone() });
        }
    }
    if !reviews.is_empty() {
        let map = project.and_then(|dir| map_of(dir).ok());
        reviews.retain(|review| judges(&review.skill, map.as_ref()));
    }
    reviews.sort_by(|a, b| a.time.cmp(&b.time));
    reviews
}

fn map_of(dir: &Path) -> Result<Map> {
    let (root, focus) = folder::locate(dir)?;
    Map::alone(check::load_offline(&folder::snapshot(&root, &focus, &ALWAYS_READ)?, &focus, None, None)?)
}

/// A skill that the project does not have now can be told only by its name.
fn judges(name: &str, map: Option<&Map>) -> bool {
    let defined = map.and_then(|map| Some((map, &map.scopes[0].roster.skill(name)?.definition)));
    match defined {
        Some((map, skill)) => map.role(skill).is_reviewer && !map.hands_on(skill),
        None => BUILT_IN_REVIEWS.contains(&(name, false)) || is_a_reviewers_name(name),
    }
}
