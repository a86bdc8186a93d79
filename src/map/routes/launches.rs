//! A launch's routes: as it starts, through a fork, and with an earlier conversation.

use std::sync::Arc;

use foldhash::HashMap;

use crate::base::cause::Cause;
use crate::claude::document::Definition;
use crate::claude::posture::Forks;
use crate::claude::skill::Skill;
use crate::claude::{BUILT_IN_REVIEWS, short_name};
use crate::language::calls::is_a_reviewers_name;
use crate::language::roles::Role;
use crate::launch::kinds::is_test;
use crate::launch::{Launch, Past, Style, Turn, Way};
use crate::map::call::Call;
use crate::map::{Map, Review, Reviewer, Route, State, Via};
use crate::source::path;
use crate::source::syntax::text;

const REVIEWING: [&str; 5] = ["review", "reviews", "reviewer", "codereview", "ultrareview"];
const OTHER_WORK: [&str; 12] = [
    "fix",
    "fixes",
    "autofix",
    "address",
    "respond",
    "response",
    "resolve",
    "apply",
    "implement",
    "triage",
    "sync",
    "release",
];

/// `defined` are the agents and skills.
pub(super) fn find(map: &Map, defined: &[Review]) -> Vec<Review> {
    let by_path: HashMap<&str, &Review> = defined.iter().map(|review| (review.path(), review)).collect();
    let mut calls: Vec<Vec<&Call>> = vec![Vec::new(); map.launches.len()];
    map.calls.iter().filter_map(|call| Some((call.launch?, call))).for_each(|(launch, call)| calls[launch].push(call));
    let review = |(index, launch): (usize, &Launch)| {
        let reviewer =
            |definition: &Definition| by_path.get(&*definition.path).copied().filter(|review| review.role.is_reviewer);
        let runs_as = launch.session.running_as().and_then(|agent| reviewer(&agent.definition));
        let sure_calls = calls[index].iter().filter(|call| !call.is_guess());
        let called: Vec<&Review> = sure_calls.filter_map(|call| reviewer(call.callee.as_ref()?)).collect();
        let role = role_of(launch, runs_as, map);
        let delegates = runs_as.is_none() && delegates_the_review(launch, &called);

        let mut routes = own_routes(launch);
        let mut inherited = Vec::new();
        if role.is_reviewer && !delegates {
            inherited.extend(launch.past.iter().filter(|past| is_the_authors(past, launch, map)));
        }
        routes.extend(inherited.iter().map(|past| past_route(past, launch)));
        // A script that only runs one of the repository's skills is that skill's caller. A job has needs of its own.
        let only_hands_on =
            (delegates || typed_skill(launch).is_some()) && inherited.is_empty() && launch.job.is_none();
        Review {
            who: Reviewer::Launch(index),
            name: format!("{}:{}", launch.place.path, launch.place.line),
            place: launch.place.clone(),
            role,
            only_hands_on,
            routes,
            callers: Vec::new(),
        }
    };
    map.launches.iter().enumerate().map(review).collect()
}

fn typed_skill(launch: &Launch) -> Option<&Skill> {
    launch.session.roster.skill(launch.typed_command()?)
}

fn role_of(launch: &Launch, runs_as: Option<&Review>, map: &Map) -> Arc<Role> {
    if let Some(is_reviewer) = launch.is_declared_a_review {
        return Arc::new(Role::declared(is_reviewer));
    }
    // A test's grader is meant to be shown what it grades.
    if is_test(&launch.place.path) {
        return Arc::new(Role::guessed(false));
    }
    if let Some(reviewer) = runs_as {
        return reviewer.role.clone();
    }
    if let Some(skill) = typed_skill(launch).filter(|skill| map.known_role(&skill.definition).is_some()) {
        return map.shared_role(&skill.definition);
    }
    let is_a_review = |name: &str| is_a_reviewers_name(name) || BUILT_IN_REVIEWS.iter().any(|(own, _)| *own == name);
    let is_by_its_kind =
        launch.typed_command().is_some_and(is_a_review) || launch.job.as_ref().is_some_and(|job| job.only_reviews);
    Arc::new(if is_by_its_kind { Role::certain() } else { role_by_words(launch) })
}

fn delegates_the_review(launch: &Launch, called: &[&Review]) -> bool {
    if called.is_empty() {
        return launch.typed_command().is_some_and(|name| BUILT_IN_REVIEWS.contains(&(name, true)));
    }
    called.iter().any(|review| review.starts_fresh() || review.only_hands_on)
}

fn role_by_words(launch: &Launch) -> Role {
    let is_unread = launch.task.split_whitespace().count() < 2 && launch.task.is_ascii();
    // A step with no prompt answers whoever mentions it.
    let takes_a_prompt = launch.style != Style::Action || launch.has_prompt;
    let is_named_so = is_named_as_a_review(launch);
    let job_on_pulls = launch.job.as_ref().filter(|job| job.is_on_pull_requests && is_named_so);
    if !is_unread {
        match (Role::of_task(&launch.task), job_on_pulls) {
            (role, Some(_)) if role.is_reviewer => Role::certain(),
            // As with "Follow docs/review.md", which says nothing of the work itself.
            (role, Some(job)) if !job.may_edit && (!role.is_sure_worker() || says_review([&*launch.task])) => {
                Role::guessed(true)
            }
            // A prompt that says what to check before it fixes or sorts reads much like a review's.
            _ if launch
                .job
                .as_ref()
                .is_some_and(|job| has_word([&*job.id], &OTHER_WORK) && !has_word([&*job.id], &REVIEWING)) =>
            {
                Role::guessed(false)
            }
            (role, _) => role,
        }
    } else if !launch.instructions.is_empty() && takes_a_prompt && job_on_pulls.is_none() {
        Role::of_task(&launch.instructions).unsure()
    } else {
        Role::guessed(job_on_pulls.is_some() || (takes_a_prompt && is_named_so))
    }
}

fn is_named_as_a_review(launch: &Launch) -> bool {
    says_review(
        launch.job.iter().flat_map(|job| &job.names).map(String::as_str).chain([path::stem(&launch.place.path)]),
    )
}

/// "PR review" does, and "Address review comments" does not.
pub(super) fn says_review<'a>(names: impl IntoIterator<Item = &'a str> + Clone) -> bool {
    has_word(names.clone(), &REVIEWING) && !has_word(names, &OTHER_WORK)
}

fn has_word<'a>(names: impl IntoIterator<Item = &'a str>, known: &[&str]) -> bool {
    names.into_iter().any(|name| text::has_word(name, known))
}

fn own_routes(launch: &Launch) -> Vec<Route> {
    let verdict = &launch.verdict;
    let fork_state = match verdict.forks {
        None => State::Unknown,
        Some(Forks::Open) => State::Open,
        Some(_) => State::Blocked,
    };
    vec![
        Route::new(
            Via::Fork,
            fork_state,
            Cause::new(verdict.decided_by.clone(), format!("Forks are {}: {}.", verdict.name(), verdict.reason)),
        ),
        match launch.switched_off() {
            Some(place) => Route::new(
                Via::Name,
                State::Blocked,
                Cause::new(place.clone(), "This line keeps it from ever running."),
            ),
            None => {
                Route::new(Via::Name, State::Open, Cause::new(launch.place.clone(), "It starts a session of its own."))
            }
        },
    ]
}

fn is_the_authors(past: &Past, launch: &Launch, map: &Map) -> bool {
    let is_a_review = |turn: &Turn| {
        let agent = turn.agent.as_ref().and_then(|name| launch.session.roster.agent(name));
        match agent.and_then(|agent| map.known_role(&agent.definition)) {
            Some(role) => role.is_reviewer,
            None if let Some(command) = turn.task.strip_prefix('/') => {
                is_a_reviewers_name(short_name(command.split(' ').next().unwrap_or_default()))
            }
            // The same line in a loop, or a first look at the work.
            None => {
                turn.place == launch.place && turn.task == launch.task
                    || !crate::language::roles::is_authoring_task(&turn.task)
            }
        }
    };
    past.turns.is_empty() || !past.turns.iter().all(is_a_review)
}

fn past_route(past: &Past, launch: &Launch) -> Route {
    let whose = past.turns.first().map_or("the author's session".to_owned(), |turn| {
        format!("the session of the launch at {}", turn.place.quoted())
    });
    let option = |flag: &str, option: &str| format!("`{}`", if launch.style == Style::Sdk { option } else { flag });
    let (via, text) = match past.way {
        Way::Continues => (Via::Resume, format!("It continues {whose}. Drop {}.", option("--continue", "continue"))),
        Way::Resumes => (
            Via::Resume,
            format!(
                "It resumes {whose}, and a forked session keeps the history too. Drop {}.",
                option("--resume", "resume")
            ),
        ),
        Way::SameClient => (Via::Resume, format!("It is a further turn in {whose}. Open a new client for the review.")),
        Way::Piped => {
            (Via::Transcript, format!("What was said in {whose} is put into its prompt. Give it only the diff."))
        }
    };
    Route::new(via, State::Open, Cause::new(past.place.clone(), text)).guess_if(past.is_guess || past.way == Way::Piped)
}
