//! `explain NAME`: one review, with its callers, its routes and all that it reads.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::args::PlainFormat;
use super::local;
use crate::base::cause::Place;
use crate::base::wording::{code, nearest};
use crate::check::{self, Options};
use crate::claude::{name_key, short_name, switch};
use crate::github::central::Policies;
use crate::map::{Map, Review, Route, State, Via};
use crate::report::page::Page;
use crate::report::reviews::{NeedEntry, ReviewEntry};
use crate::source::path;

#[derive(Serialize)]
struct Explained {
    #[serde(flatten)]
    entry: ReviewEntry,
    role: String,
    /// Why `audit` does not count it as a review, if it does not.
    unlisted: Option<&'static str>,
    routes: Vec<RouteEntry>,
    reads: Vec<Read>,
}

#[derive(Serialize)]
struct RouteEntry {
    via: Via,
    state: State,
    scope: Option<String>,
    #[serde(flatten)]
    place: Place,
    text: String,
}

#[derive(Serialize)]
struct Read {
    path: String,
    why: &'static str,
}

pub fn explain(name: &str, format: PlainFormat) -> Result<String> {
    let (opened, policies) = (local::open(Path::new("."))?, Policies::default());
    let found =
        check::audit_with(&opened.snapshot, &opened.focus, &Options::new(&policies), |map, _| find(map, name))??;
    let json = serde_json::json!({"schema": 1, "reviews": found});
    Ok(format.render(&json, |page| found.iter().for_each(|review| review.write(page))))
}

fn find(map: &Map, name: &str) -> Result<Vec<Explained>> {
    let key = name_key(name.trim_start_matches('/'));
    let is_named = |review: &&Review| {
        let names = [
            Some(review.name.clone()),
            Some(short_name(&review.name).to_owned()),
            review.skill().and_then(|skill| skill.alias()),
            map.launch_of(review).and_then(|launch| Some(launch.job.as_ref()?.title.clone())),
        ];
        let is_in_that_file = review.definition().is_none() && review.place.path == name.trim_start_matches("./");
        is_in_that_file || names.iter().flatten().any(|own| name_key(own) == key)
    };
    let found: Vec<Explained> = map.reviews.iter().filter(is_named).map(|review| Explained::of(map, review)).collect();
    if found.is_empty() {
        ensure!(!Path::new(name).is_file(), "{} holds no launch and no review hook, and is not Markdown", code(name));
        let reviews = map.reviews.iter().filter(|review| review.role.is_reviewer).map(|review| &*review.name);
        let near = nearest(name, crate::rules::ALL.iter().map(|rule| rule.name).chain(reviews)).unwrap_or_default();
        bail!("{} is not a rule, a review or a file; the nearest name is {}", code(name), code(near));
    }
    Ok(found)
}

impl Explained {
    fn of(map: &Map, review: &Review) -> Self {
        let entry = |route: &Route| RouteEntry {
            via: route.via,
            state: route.state,
            scope: route.scope.as_ref().map(|scope| path::shown(&scope.dir).to_owned()),
            place: route.because.place.clone(),
            text: route.because.text.clone(),
        };
        // An inline skill has no way to start fresh.
        let is_real = |route: &&Route| {
            route.via != Via::Name || route.state != State::Open || review.skill().is_none_or(|skill| skill.is_fresh())
        };
        let role = if review.only_hands_on {
            "a caller, which hands the judging on".to_owned()
        } else {
            format!("a {} ({} confidence)", review.role.name(), review.role.confidence_name())
        };
        Self {
            entry: ReviewEntry::of(map, review),
            role,
            unlisted: review.why_unlisted(),
            routes: review.routes.iter().filter(is_real).map(entry).collect(),
            reads: reads(map, review),
        }
    }

    fn write(&self, page: &mut Page) {
        let Self { entry, role, .. } = self;
        page.line(&format!(
            "{} at {} is {role}. Standing: {}.",
            code(&entry.label()),
            Place::new(&entry.path, entry.line).quoted(),
            entry.standing.words()
        ));
        if let Some(why) = self.unlisted {
            page.line(&format!("`audit` does not count it as a review: {why}."));
        } else if entry.callers.is_empty() {
            page.line(&format!("Called by: {}.", entry.called_by));
        }
        page.line("");
        let callers = entry
            .callers
            .iter()
            .map(|caller| [caller.place.quoted(), if caller.reaches { "yes" } else { "no" }.to_owned()]);
        page.table(["Called from", "Arrives"], &callers.collect::<Vec<_>>());
        let route = |route: &RouteEntry| {
            let scope = route.scope.as_ref().map(|dir| format!(", from {}", code(dir))).unwrap_or_default();
            [
                format!("{}{scope}", route.via.words()),
                format!("{:?}", route.state).to_lowercase(),
                format!("{} ({})", route.text, route.place.quoted()),
            ]
        };
        let need = |need: &NeedEntry| {
            let why = format!("{} ({})", need.because.text, need.because.place.quoted());
            [format!("{:?}", need.what).to_lowercase(), need.state.to_owned(), why]
        };
        page.table(["Needs to", "State", "Why"], &Vec::from_iter(entry.needs.iter().map(need)));
        page.table(["Route", "State", "Why"], &self.routes.iter().map(route).collect::<Vec<_>>());
        page.table(
            ["Reads", "As"],
            &self.reads.iter().map(|read| [code(&read.path), read.why.to_owned()]).collect::<Vec<_>>(),
        );
    }
}

fn reads(map: &Map, review: &Review) -> Vec<Read> {
    let session = map.launch_of(review).map_or_else(|| map.scope_around(review.path()), |launch| &launch.session);
    let mut reads = vec![(review.path().to_owned(), "its own prompt")];
    reads.extend(
        review
            .skill()
            .iter()
            .flat_map(|skill| &*skill.side_files)
            .map(|file| (file.path.clone(), "a side file, if it opens it")),
    );
    if let Some(agent) = review.agent() {
        let preloaded = agent.preloads().into_iter().filter_map(|name| session.roster.skill(name));
        reads.extend(preloaded.map(|skill| (skill.definition.path.clone(), "a preloaded skill")));
        reads.extend(agent.memory_folder(&session.dir).into_iter().take(1).map(|folder| (folder, "its memory")));
    }
    let omits = review.definition().and_then(|definition| definition.document.field("omitClaudeMd"));
    if omits.is_none_or(|value| switch(&value.to_js_string()) != Some(true)) {
        let in_force = map.configuration.memories.iter().filter(|(dir, _)| path::below(&session.dir, dir).is_some());
        reads.extend(in_force.map(|(_, memory)| (memory.path.clone(), "standing instructions")));
        if session.has_memory() {
            reads.push(("~/.claude/projects/*/memory".to_owned(), "auto memory, which the author writes"));
        }
    }
    reads.into_iter().map(|(path, why)| Read { path, why }).collect()
}
