//! The difference of two maps: what is the same thing on both sides, and so what is new.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use foldhash::HashSet;

use super::call::Call;
use super::pairing::Pair;
use super::review_change::ReviewChange;
use super::{Instruction, Inventory, Map, Review, identity};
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
    /// A path of the base, as the head has it.
    pub fn path_now<'p>(&'p self, path: &'p str) -> &'p str {
        self.renames.get(path).map_or(path, String::as_str)
    }
}

/// For each scope that moved, the new folder to the old.
fn moved_scopes<'r>(
    base: &Inventory,
    head: &Inventory,
    renames: &'r HashMap<String, String>,
) -> BTreeMap<&'r str, &'r str> {
    fn dir(path: &str) -> Option<&str> {
        path.find("/.claude").map(|at| &path[..at])
    }
    let moves = renames.iter().filter_map(|(old, new)| Some((dir(new)?, dir(old)?)));
    let mut moves: Vec<_> = moves.filter(|(new, old)| base.scope(new).is_none() && head.scope(old).is_none()).collect();
    moves.sort_unstable();
    moves.into_iter().collect()
}

/// The head's view from each folder that was a scope and no longer is.
pub(super) fn retired_scopes(
    base: &Inventory,
    head: &Inventory,
    renames: &HashMap<String, String>,
) -> Vec<Arc<Session>> {
    let moved: HashSet<&str> = moved_scopes(base, head, renames).into_values().collect();
    let is_retired = |dir: &&str| head.scope(dir).is_none() && !moved.contains(dir) && !base.is_only_a_plugin(dir);
    base.scopes.iter().map(|scope| &*scope.dir).filter(is_retired).map(|dir| head.session_in(dir)).collect()
}

impl<'a> Diff<'a> {
    pub fn of(sides: Sides<'a>) -> Self {
        let Sides { base, head, renames, .. } = sides;
        let moved = moved_scopes(base, head, renames);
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
        let launches = identity::launches(&sides);
        let mut calls: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (old, new) in identity::calls(&sides, &launches) {
            calls
                .entry(new.or(old).map(|call| name_key(short_name(&call.wording.name))).unwrap_or_default())
                .or_default()
                .push((old, new));
        }
        Self { sides, scopes, calls, reviews: identity::reviews(&sides, &launches), launches }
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
        let pairs = identity::findings(self, base, head);
        pairs.into_iter().filter(|(old, _)| old.is_none()).filter_map(|(_, new)| new.cloned()).collect()
    }
}
