//! The before-and-after table of a report: postures that change, and the reviewers affected.

use std::collections::HashSet;

use super::Change;
use crate::base::finding::{Finding, Voice};
use crate::base::wording::code;
use crate::claude::posture::Forks;
use crate::claude::session::Session;
use crate::map::{Map, Review, Standing, State, Via};

#[derive(Clone, Debug)]
pub struct Shift {
    pub what: String,
    pub before: String,
    pub after: String,
}

pub(super) fn find(change: &Change, findings: &[Finding]) -> Vec<Shift> {
    if change.is_audit {
        return Vec::new();
    }
    let mut shifts = Vec::new();
    for pair in change.scopes.iter().filter(|pair| !change.head.is_only_a_plugin(&pair.head.dir)) {
        let (before, after) = (posture(pair.base), posture((!pair.is_gone).then_some(pair.head)));
        let has_a_row =
            findings.iter().any(|finding| finding.voice() == Voice::Row && finding.subject == pair.subject());
        if before != after && !has_a_row {
            shifts.push(Shift { what: format!("Forks{}", pair.place_words()), before, after });
        }
    }
    // A row already says what becomes of its review.
    let comments = findings.iter().filter(|finding| finding.voice() == Voice::Comment);
    let affected: HashSet<&str> = comments.filter_map(|finding| finding.definition.as_deref()).collect();
    for review in change.reviews() {
        let Some(named) = review.new.into_iter().chain(review.old).find(|side| affected.contains(side.path())) else {
            continue;
        };
        let (before, mut after) =
            (standing(change.base, review.old).to_owned(), standing(change.head, review.new).to_owned());
        // In a monorepo it may be fresh where it is defined, and forkable from one package.
        if let Some(pair) = review
            .gained(Via::Fork)
            .iter()
            .find(|gain| gain.route.is_borrowed)
            .and_then(|gain| gain.scope)
            .filter(|_| before == after)
        {
            after = format!("{}{}", Standing::Forkable.words(), pair.place_words());
        }
        if !review.broken_calls().is_empty() && review.new.is_some() {
            after = Standing::Unavailable.words().to_owned();
        }
        if before != after {
            shifts.push(Shift { what: code(&named.name), before, after });
        }
    }
    shifts
}

fn posture(scope: Option<&Session>) -> String {
    match scope.map(|scope| &scope.posture) {
        None => "no scope".to_owned(),
        Some(posture) if posture.unseen && posture.forks == Forks::Open => "out of sight".to_owned(),
        Some(posture) => format!("{}{}", posture.forks.name(), if posture.declared() { "" } else { ", undeclared" }),
    }
}

fn standing(map: &Map, review: Option<&Review>) -> &'static str {
    match review {
        None => "absent",
        Some(review)
            if !review.role.is_reviewer && review.routes_via(Via::Name).all(|route| route.state == State::Open) =>
        {
            "worker"
        }
        Some(review) => map.standing(review).0.words(),
    }
}
