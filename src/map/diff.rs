//! The difference of two maps. It alone decides what is new, and what is only a guess.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use foldhash::HashSet;

use super::call::Call;
use super::pairing::{Pair, pair_up};
use super::review_change::ReviewChange;
use super::{Instruction, Map, Review, Reviewer};
use crate::base::finding::Finding;
use crate::base::wording::code;
use crate::claude::posture::Forks;
use crate::claude::session::Session;
use crate::claude::{name_key, short_name};
use crate::launch::Launch;
use crate::source::path;

/// The two sides. An audit has an empty base.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub base: &'a Map,
    pub head: &'a Map,
    pub is_audit: bool,
    /// Old path to new path.
    pub renames: &'a HashMap<String, String>,
}

pub struct Diff<'a> {
    sides: Sides<'a>,
    pub scopes: Vec<ScopePair<'a>>,
    pub launches: Vec<Pair<'a, Launch>>,
    /// By the key of the short name that is called.
    pub(super) calls: BTreeMap<String, Vec<Pair<'a, Call>>>,
    reviews: Vec<Pair<'a, Review>>,
}

pub struct ScopePair<'a> {
    pub base: Option<&'a Session>,
    pub head: &'a Session,
    /// A nested scope that the change creates, which is often a template or a fixture.
    pub is_new_and_nested: bool,
    /// Its whole folder is gone.
    pub is_gone: bool,
}

impl ScopePair<'_> {
    pub fn opened(&self) -> bool {
        !self.is_gone
            && self.head.posture.is_known_open()
            && self.base.is_some_and(|base| base.posture.forks != Forks::Open)
    }

    pub fn subject(&self) -> &str {
        path::shown(&self.head.dir)
    }

    /// " in `pkg`", or nothing for the root.
    pub fn place_words(&self) -> String {
        if self.head.dir.is_empty() { String::new() } else { format!(" in {}", code(&self.head.dir)) }
    }
}

impl<'a> std::ops::Deref for Diff<'a> {
    type Target = Sides<'a>;

    fn deref(&self) -> &Sides<'a> {
        &self.sides
    }
}

impl Sides<'_> {
    /// A path as the head has it.
    pub fn path_now<'p>(&'p self, path: &'p str, is_base: bool) -> &'p str {
        match self.renames.get(path) {
            Some(moved) if is_base => moved,
            _ => path,
        }
    }

    /// For each scope that moved, the new folder to the old.
    fn moved_scopes(&self) -> BTreeMap<&str, &str> {
        fn dir(path: &str) -> Option<&str> {
            path.find("/.claude").map(|at| &path[..at])
        }
        let moves = self.renames.iter().filter_map(|(old, new)| Some((dir(new)?, dir(old)?)));
        let mut moves: Vec<_> =
            moves.filter(|(new, old)| self.base.scope(new).is_none() && self.head.scope(old).is_none()).collect();
        moves.sort_unstable();
        moves.into_iter().collect()
    }

    /// The head's view from each folder that was a scope and no longer is.
    pub(super) fn retired_scopes(&self) -> Vec<Arc<Session>> {
        let moved: HashSet<&str> = self.moved_scopes().into_values().collect();
        let is_retired =
            |dir: &&str| self.head.scope(dir).is_none() && !moved.contains(dir) && !self.base.is_only_a_plugin(dir);
        self.base
            .scopes
            .iter()
            .map(|scope| &*scope.dir)
            .filter(is_retired)
            .map(|dir| self.head.session_in(dir))
            .collect()
    }
}

impl<'a> Diff<'a> {
    pub fn of(sides: Sides<'a>) -> Self {
        let (Sides { base, head, .. }, moved) = (sides, sides.moved_scopes());
        let scope_pair = |(index, new): (usize, &'a Arc<Session>)| {
            let old = if sides.is_audit { None } else { base.scope(moved.get(&*new.dir).unwrap_or(&&*new.dir)) };
            ScopePair {
                base: old,
                head: new,
                is_new_and_nested: old.is_none() && index > 0,
                is_gone: index > 0 && !head.snapshot.has_dir(&new.dir),
            }
        };
        let scopes = head.scopes.iter().chain(&head.retired).enumerate().map(scope_pair).collect();
        let launches = pair_launches(&sides);
        let mut calls: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (old, new) in pair_calls(&sides, &launches) {
            calls
                .entry(new.or(old).map(|call| name_key(short_name(&call.wording.name))).unwrap_or_default())
                .or_default()
                .push((old, new));
        }
        Self { sides, scopes, calls, reviews: pair_reviews(&sides, &launches), launches }
    }

    /// Everything that is a reviewer on either side.
    pub fn reviews(&self) -> impl Iterator<Item = ReviewChange<'_>> {
        self.reviews.iter().filter_map(|&(old, new)| ReviewChange::of(self, old, new))
    }

    pub fn scope_pair(&self, dir: &str) -> Option<&ScopePair<'a>> {
        self.scopes.iter().find(|pair| pair.head.dir == dir)
    }

    /// Whether a path or a folder lies in a nested scope that the change creates.
    pub fn is_in_new_scope(&self, path: &str) -> bool {
        self.scope_pair(&self.head.scope_around(path).dir).is_some_and(|pair| pair.is_new_and_nested)
    }

    /// Instructions of the base and of the head, without those that the change leaves as they were.
    pub fn changed_instructions(&self, also: impl Fn(&Instruction) -> bool) -> [Vec<&'a Instruction>; 2] {
        let key =
            |instruction: &'a Instruction| (&instruction.definition.real_path, instruction.definition.document.id);
        let Sides { base, head, .. } = self.sides;
        [(base, head), (head, base)].map(|(own, other)| {
            let others: HashSet<_> = other.instructions.iter().map(key).collect();
            own.instructions
                .iter()
                .filter(|instruction| !others.contains(&key(instruction)) || also(instruction))
                .collect()
        })
    }

    /// The head's findings that the base does not have, even moved or reworded.
    pub fn only_new(&self, base: &[Finding], head: &[Finding]) -> Vec<Finding> {
        let file = |finding: &Finding, is_base: bool| self.path_now(&finding.cause.place.path, is_base).to_owned();
        let pairs = pair_up(
            base,
            head,
            &[
                &|finding, is_base| Some(format!("{}\0{}", file(finding, is_base), finding.detail)),
                &|finding, _| non_empty(&finding.detail),
                &|finding, is_base| Some(file(finding, is_base)),
                &|finding, _| Some(finding.subject.clone()),
            ],
        );
        let pairs = pair_similar(pairs, |finding| &finding.detail);
        pairs.into_iter().filter(|(old, _)| old.is_none()).filter_map(|(_, new)| new.cloned()).collect()
    }
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// What was moved and reworded at once still shares most of its words.
fn pair_similar<'a, T>(pairs: Vec<Pair<'a, T>>, text: impl Fn(&T) -> &str) -> Vec<Pair<'a, T>> {
    const MAX_COMPARED: usize = 200;
    let (mut gone, mut pairs): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|(_, new)| new.is_none());
    let start = |item: &'a T| text(item).chars().take(400).collect::<String>();
    for (old, new) in pairs.iter_mut().filter(|(old, _)| old.is_none()).take(MAX_COMPARED) {
        let wording = new.map(start).unwrap_or_default();
        let is_alike = |(old, _): &Pair<'a, T>| {
            !wording.is_empty() && strsim::sorensen_dice(&old.map(start).unwrap_or_default(), &wording) > 0.6
        };
        *old = gone.iter().take(MAX_COMPARED).position(is_alike).and_then(|at| gone.remove(at).0);
    }
    pairs.extend(gone);
    pairs
}

/// Two launches are the same if they do the same job, wherever the line now is.
fn pair_launches<'a>(sides: &Sides<'a>) -> Vec<Pair<'a, Launch>> {
    let file = |launch: &Launch, is_base: bool| sides.path_now(&launch.place.path, is_base).to_owned();
    let start = |launch: &Launch, is_base: bool| sides.path_now(&launch.start().path, is_base).to_owned();
    let pairs = pair_up(
        &sides.base.launches,
        &sides.head.launches,
        &[
            &|launch, is_base| {
                Some(
                    [
                        &*start(launch, is_base),
                        &file(launch, is_base),
                        &launch.source,
                        &launch.task,
                        launch.verdict.name(),
                    ]
                    .join("\0"),
                )
            },
            &|launch, is_base| Some(format!("{}\0{}", start(launch, is_base), non_empty(&launch.task)?)),
            &|launch, is_base| Some(format!("{}\0{}", file(launch, is_base), non_empty(&launch.task)?)),
            &|launch, _| non_empty(&launch.task),
            &|launch, is_base| {
                Some([&*start(launch, is_base), &file(launch, is_base), launch.verdict.name()].join("\0"))
            },
            &|launch, is_base| Some(format!("{}\0{}", start(launch, is_base), launch.verdict.name())),
            &|launch, is_base| Some(start(launch, is_base)),
            &|launch, is_base| Some(file(launch, is_base)),
            &|launch, _| Some(launch.source.clone()),
            &|launch, _| Some(launch.args.iter().map(|word| &*word.text).collect()),
        ],
    );
    pair_similar(pairs, |launch| &launch.task)
}

/// For each launch of the base and then of the head, by index, the index of its pair.
fn launch_pair_indices(sides: &Sides, pairs: &[Pair<Launch>]) -> [Vec<usize>; 2] {
    let positions: HashMap<*const Launch, usize> = pairs
        .iter()
        .enumerate()
        .flat_map(|(at, (old, new))| old.iter().chain(new).map(move |launch| (std::ptr::from_ref(*launch), at)))
        .collect();
    [sides.base, sides.head]
        .map(|map| map.launches.iter().map(|launch| positions[&std::ptr::from_ref(launch)]).collect())
}

fn pair_calls<'a>(sides: &Sides<'a>, launches: &[Pair<Launch>]) -> Vec<Pair<'a, Call>> {
    let indices = launch_pair_indices(sides, launches);
    let caller = |call: &Call, is_base: bool| match call.launch {
        Some(launch) => indices[usize::from(!is_base)][launch].to_string(),
        None => sides.path_now(&call.place.path, is_base).to_owned(),
    };
    pair_up(
        &sides.base.calls,
        &sides.head.calls,
        &[
            &|call, is_base| {
                Some(format!("{}\0{}\0{}", caller(call, is_base), name_key(&call.wording.name), call.reaches()))
            },
            &|call, is_base| Some(format!("{}\0{}", caller(call, is_base), name_key(&call.wording.name))),
            &|call, _| Some(format!("{}\0{}", name_key(&call.wording.name), call.reaches())),
            &|call, _| Some(name_key(&call.wording.name)),
        ],
    )
}

fn pair_reviews<'a>(sides: &Sides<'a>, launches: &[Pair<Launch>]) -> Vec<Pair<'a, Review>> {
    let indices = launch_pair_indices(sides, launches);
    let file = |review: &Review, is_base: bool| sides.path_now(review.path(), is_base).to_owned();
    let defined = |review: &Review, key: &str| review.definition().map(|_| format!("{}\0{key}", review.kind()));
    let folder = |review: &Review| review.path().split(".claude/").next().unwrap_or_default().to_owned();
    pair_up(
        &sides.base.reviews,
        &sides.head.reviews,
        &[
            &|review, is_base| match &review.who {
                Reviewer::Launch(launch) => Some(indices[usize::from(!is_base)][*launch].to_string()),
                Reviewer::Hook(hook) => Some(format!("{}\0{}", hook.event, hook.text)),
                Reviewer::BuiltIn => Some(format!("/{}", review.name)),
                _ => Some(format!("{}\0{}", review.name, file(review, is_base))),
            },
            &|review, _| defined(review, &format!("{}\0{}", folder(review), review.name)),
            &|review, _| defined(review, &review.name),
            &|review, is_base| defined(review, &file(review, is_base)),
            &|review, is_base| Some(sides.path_now(&review.definition()?.real_path, is_base).to_owned()),
            // An agent may move into a plugin or become a skill, and a skill may replace a built-in command.
            &|review, _| matches!(review.kind(), "agent" | "skill").then(|| name_key(short_name(&review.name))),
            // The line that called one now calls the other.
            &|review, is_base| {
                let place = &if is_base { sides.base } else { sides.head }.calls[*review.callers.first()?].place;
                let line = format!("{}:{}", sides.path_now(&place.path, is_base), place.line);
                defined(review, &line).filter(|_| review.role.is_reviewer)
            },
            &|review, _| (review.kind() == "hook").then(|| review.name.clone()),
            &|review, _| (review.kind() == "hook").then(String::new),
        ],
    )
}
