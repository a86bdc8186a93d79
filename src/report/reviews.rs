//! The map's reviews as a report lists them.

use serde::Serialize;

use crate::base::cause::Place;
use crate::base::wording::{code, counted, listed};
use crate::map::{Map, Review, Standing};

#[derive(Serialize)]
pub struct ReviewEntry {
    pub name: String,
    pub kind: &'static str,
    pub path: String,
    pub line: u32,
    pub standing: Standing,
    pub because: Because,
    pub callers: Vec<CallerEntry>,
}

#[derive(Serialize)]
pub struct Because {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

#[derive(Serialize)]
pub struct CallerEntry {
    #[serde(flatten)]
    pub place: Place,
    pub reaches: bool,
}

impl ReviewEntry {
    pub fn new(map: &Map, review: &Review) -> Self {
        let (standing, cause) = map.standing(review);
        let calls =
            review.callers.iter().map(|&index| &map.calls[index]).filter(|call| call.reaches() || !call.is_guess());
        let mut callers: Vec<CallerEntry> =
            calls.map(|call| CallerEntry { place: call.place.clone(), reaches: call.reaches() }).collect();
        callers.extend(
            map.launch_of(review)
                .and_then(|launch| launch.started_at.clone())
                .map(|place| CallerEntry { place, reaches: true }),
        );
        callers.dedup_by(|one, other| (&one.place, one.reaches) == (&other.place, other.reaches));
        Self {
            name: review.name.clone(),
            kind: review.kind(),
            path: review.path().to_owned(),
            line: review.place.line,
            standing,
            because: Because { place: cause.place, text: cause.text },
            callers,
        }
    }

    /// Its name as a person would call it.
    pub fn label(&self) -> String {
        if self.kind == "skill" { format!("/{}", self.name) } else { self.name.clone() }
    }
}

/// The worst standing first.
pub fn of(map: &Map) -> Vec<ReviewEntry> {
    let mut entries: Vec<ReviewEntry> =
        map.reviews.iter().filter(|review| review.is_listed()).map(|review| ReviewEntry::new(map, review)).collect();
    entries.sort_by(|a, b| (a.standing, &a.path, a.line).cmp(&(b.standing, &b.path, b.line)));
    // A launch that several callers start is one review, which stands as the worst of them does.
    let mut merged: Vec<ReviewEntry> = Vec::new();
    for entry in entries {
        match merged.iter_mut().find(|known| entry.kind == "launch" && known.name == entry.name) {
            Some(known) => known.callers.extend(entry.callers),
            None => merged.push(entry),
        }
    }
    merged
}

pub fn by_standing(reviews: &[ReviewEntry]) -> impl Iterator<Item = &[ReviewEntry]> {
    reviews.chunk_by(|one, other| one.standing == other.standing)
}

/// "7 reviews: 3 can go to a fork, 4 start fresh".
pub fn tally(reviews: &[ReviewEntry]) -> String {
    let part = |alike: &[ReviewEntry]| {
        let [one, many] = match alike[0].standing {
            Standing::Unavailable => ["never runs", "never run"],
            Standing::Inherits => ["runs in the author's conversation", "run in the author's conversation"],
            Standing::Forkable => ["can go to a fork"; 2],
            Standing::Unknown => ["is decided outside the repository", "are decided outside the repository"],
            Standing::Fresh => ["starts fresh", "start fresh"],
        };
        format!("{} {}", alike.len(), if alike.len() == 1 { one } else { many })
    };
    let parts: Vec<String> = by_standing(reviews).map(part).collect();
    if parts.is_empty() {
        "No reviews found".to_owned()
    } else {
        format!("{}: {}", counted(reviews.len(), "review"), parts.join(", "))
    }
}

/// A row for each standing, with the names that have it.
pub fn summary(reviews: &[ReviewEntry]) -> Vec<[String; 2]> {
    let row = |alike: &[ReviewEntry]| {
        [
            alike[0].standing.words().to_owned(),
            listed(&alike.iter().map(|review| code(&review.label())).collect::<Vec<_>>()),
        ]
    };
    by_standing(reviews).map(row).collect()
}

/// A row for each review.
pub fn rows(reviews: &[ReviewEntry]) -> Vec<[String; 3]> {
    let row = |review: &ReviewEntry| {
        [
            code(&review.label()),
            review.standing.words().to_owned(),
            format!("{} ({})", review.because.text, review.because.place.quoted()),
        ]
    };
    reviews.iter().map(row).collect()
}
