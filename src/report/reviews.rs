//! The map's reviews as a report lists them.

use std::collections::HashSet;

use serde::Serialize;

use crate::base::cause::Place;
use crate::base::wording::{code, counted};
use crate::launch::{Launch, Need, State, What};
use crate::map::{Map, Review, Reviewer, Standing};

#[derive(Serialize)]
pub struct ReviewEntry {
    pub name: String,
    pub kind: &'static str,
    pub path: String,
    pub line: u32,
    pub standing: Standing,
    pub because: Because,
    pub callers: Vec<CallerEntry>,
    pub needs: Vec<NeedEntry>,
    /// A later step checks that it happened.
    pub verified: bool,
    pub runs_on: String,
    /// A review in CI is shown by the name of its check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its callers in a few words, or what starts it if it has none.
    #[serde(skip)]
    pub called_by: String,
}

#[derive(Serialize)]
pub struct Because {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

#[derive(Serialize)]
pub struct NeedEntry {
    pub what: What,
    pub state: &'static str,
    #[serde(flatten)]
    pub because: Because,
}

impl NeedEntry {
    fn new(need: &Need) -> Self {
        let state = match need.state {
            State::Met => "met",
            State::Unknown => "unknown",
            State::Absent | State::Unmet => "unmet",
        };
        let because = Because { place: need.because.place.clone(), text: need.because.text.clone() };
        Self { what: need.requirement.what(), state, because }
    }
}

#[derive(Serialize)]
pub struct CallerEntry {
    #[serde(flatten)]
    pub place: Place,
    pub reaches: bool,
}

impl ReviewEntry {
    /// A reviewer and the launches that run as it are one review, which stands as the worst of them does.
    pub fn of(map: &Map, review: &Review) -> Self {
        let launches = map.launches_running_as(review).map(|launch| Self::new(map, launch));
        launches.fold(Self::new(map, review), Self::joined)
    }

    fn joined(mut self, mut launch: Self) -> Self {
        self.needs.append(&mut launch.needs);
        self.verified |= launch.verified;
        if launch.title.is_some() {
            self.runs_on = launch.runs_on;
        }
        if launch.standing < self.standing {
            Self { standing: launch.standing, because: launch.because, ..self }
        } else {
            self
        }
    }

    fn new(map: &Map, review: &Review) -> Self {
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
        let launch = map.launch_of(review);
        Self {
            needs: map.all_needs_of(review).filter(|need| need.is_listed()).map(NeedEntry::new).collect(),
            verified: launch.and_then(Launch::is_verified) == Some(true),
            runs_on: runs_on(review, launch, &callers),
            title: launch.and_then(|launch| Some(launch.job.as_ref()?.title.clone())),
            name: review.name.clone(),
            kind: review.kind(),
            path: review.path().to_owned(),
            line: review.place.line,
            standing,
            because: Because { place: cause.place, text: cause.text },
            called_by: called_by(map, review, &callers),
            callers,
        }
    }

    /// Its name as a person would call it.
    pub fn label(&self) -> String {
        if self.kind == "skill" { format!("/{}", self.name) } else { self.title.as_ref().unwrap_or(&self.name).clone() }
    }
}

fn runs_on(review: &Review, launch: Option<&Launch>, callers: &[CallerEntry]) -> String {
    match (&review.who, launch) {
        (_, Some(Launch { job: Some(job), .. })) => job.runs_on.to_owned(),
        (Reviewer::Hook(hook), _) => format!("each {} event", code(&hook.event)),
        (_, Some(launch)) if launch.is_in_ci => "each pipeline".to_owned(),
        (_, Some(launch)) if launch.is_automatic() => "each time its hook fires".to_owned(),
        (_, None) if callers.iter().any(|caller| caller.reaches) => "when it is called".to_owned(),
        _ => "when a person asks".to_owned(),
    }
}

fn called_by(map: &Map, review: &Review, callers: &[CallerEntry]) -> String {
    if let Some((launch, job)) = map.launch_of(review).and_then(|launch| Some((launch, launch.job.as_ref()?))) {
        return format!("CI: {}{}", job.runs_on, if launch.is_verified() == Some(true) { ", verified" } else { "" });
    }
    // A call that fails is the one to look at.
    let Some(first) = callers.iter().min_by_key(|caller| caller.reaches) else {
        return match &review.who {
            Reviewer::Hook(hook) => format!("the {} event", code(&hook.event)),
            Reviewer::Launch(index) if map.launches[*index].is_automatic() => "CI".to_owned(),
            Reviewer::Agent(_) => "nothing, unless Claude chooses it".to_owned(),
            _ => "nothing, unless a person asks for it".to_owned(),
        };
    };
    let others = if callers.len() > 1 { format!(" and {} more", callers.len() - 1) } else { String::new() };
    format!("{}{}{others}", first.place.quoted(), if first.reaches { "" } else { " (fails)" })
}

/// The worst standing first.
pub fn of(map: &Map) -> Vec<ReviewEntry> {
    let listed = || map.reviews.iter().filter(|review| review.is_listed());
    let joined: HashSet<&str> =
        listed().flat_map(|review| map.launches_running_as(review)).map(|launch| &*launch.name).collect();
    let own = listed().filter(|review| review.kind() != "launch" || !joined.contains(&*review.name));
    let mut entries = Vec::from_iter(own.map(|review| ReviewEntry::of(map, review)));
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
            Standing::Unavailable => ["does not work", "do not work"],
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

pub const COLUMNS: [&str; 4] = ["Review", "Standing", "Called by", "Why"];

/// A row for each review.
pub fn rows(reviews: &[ReviewEntry]) -> Vec<[String; 4]> {
    let row = |review: &ReviewEntry| {
        [
            code(&review.label()),
            review.standing.words().to_owned(),
            review.called_by.clone(),
            format!("{} ({})", review.because.text, review.because.place.quoted()),
        ]
    };
    reviews.iter().map(row).collect()
}

/// At most about `limit` rows. Each standing gets its share, and one row for the reviews that are left.
pub fn summary(reviews: &[ReviewEntry], limit: usize) -> Vec<[String; 3]> {
    let share = if reviews.len() <= limit { limit } else { limit / by_standing(reviews).count() };
    let rows_of = |alike: &[ReviewEntry]| {
        let (named, left) = alike.split_at(if alike.len() <= share { alike.len() } else { share - 1 });
        let uncalled =
            left.iter().filter(|review| review.callers.is_empty() && matches!(review.kind, "agent" | "skill")).count();
        let called_by = if uncalled == 0 { String::new() } else { format!("nothing, for {uncalled} of them") };
        let rest =
            left.first().map(|first| [format!("{} more", left.len()), first.standing.words().to_owned(), called_by]);
        Vec::from_iter(
            rows(named).into_iter().map(|[name, standing, called_by, _]| [name, standing, called_by]).chain(rest),
        )
    };
    by_standing(reviews).flat_map(rows_of).collect()
}
