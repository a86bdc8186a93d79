//! The base and the merge side by side, with each scope, agent, skill and launch paired up.

use std::collections::{BTreeMap, HashMap};

use foldhash::HashSet;

use super::pairing::{Pair, pair_up};
use crate::base::cause::Cause;
use crate::base::finding::Finding;
use crate::claude::agent::Agent;
use crate::claude::document::Definition;
use crate::claude::posture::Forks;
use crate::claude::scope::Scope;
use crate::language::roles::{Confidence, Role};
use crate::launch::Launch;
use crate::map::{Instruction, Project};
use crate::policy::Policy;
use crate::source::path;

/// What the rules are given. An audit has an empty base.
pub struct Facts<'a> {
    pub base: &'a Project,
    pub head: &'a Project,
    pub is_audit: bool,
    /// Old path to new path.
    pub renames: &'a HashMap<String, String>,
    pub policy: &'a Policy,
    pub head_policy: &'a Result<Policy, Cause>,
    pub is_watched: bool,
    pub touches_settings_or_agents: bool,
}

pub struct Change<'a> {
    pub facts: &'a Facts<'a>,
    pub scopes: Vec<ScopePair<'a>>,
    pub launches: Vec<Pair<'a, Launch>>,
}

pub struct ScopePair<'a> {
    pub base: Option<&'a Scope>,
    pub head: &'a Scope,
    pub agents: Vec<Pair<'a, Agent>>,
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
        if self.head.dir.is_empty() {
            String::new()
        } else {
            format!(" in {}", crate::base::wording::code(&self.head.dir))
        }
    }
}

impl<'a> std::ops::Deref for Change<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        self.facts
    }
}

impl Facts<'_> {
    /// A path as the head has it.
    pub fn path_now<'p>(&'p self, path: &'p str, is_base: bool) -> &'p str {
        self.renames.get(path).filter(|_| is_base).map_or(path, String::as_str)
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
    pub fn retired_scopes(&self) -> Vec<Scope> {
        let moved: HashSet<&str> = self.moved_scopes().into_values().collect();
        let retired = self
            .base
            .scopes
            .iter()
            .filter(|scope| self.head.scope(&scope.dir).is_none() && !moved.contains(&*scope.dir));
        retired.map(|scope| self.head.configuration.scope(&scope.dir)).collect()
    }
}

impl<'a> Change<'a> {
    pub fn new(facts: &'a Facts<'a>, retired: &'a [Scope]) -> Self {
        let moved = facts.moved_scopes();
        let pair = |(index, head): (usize, &'a Scope)| {
            let base = facts.base.scope(moved.get(&*head.dir).unwrap_or(&&*head.dir)).filter(|_| !facts.is_audit);
            let olds = base.map_or(&[][..], |base| &base.agents);
            let agents = pair_definitions(facts, olds, &head.agents, |agent| &agent.definition);
            ScopePair {
                base,
                head,
                agents,
                is_new_and_nested: base.is_none() && index > 0,
                is_gone: index > 0 && !facts.head.snapshot.has_dir(&head.dir),
            }
        };
        let in_file = |launch: &Launch, is_base: bool, rest: &str| {
            Some(format!("{}\0{rest}", facts.path_now(&launch.place.path, is_base)))
        };
        let launches = pair_up(
            &facts.base.launches,
            &facts.head.launches,
            &[
                &|launch, is_base| {
                    in_file(launch, is_base, &format!("{}\0{}\0{}", launch.source, launch.prompt, launch.forks_name()))
                },
                &|launch, is_base| in_file(launch, is_base, &launch.prompt).filter(|_| !launch.prompt.is_empty()),
                &|launch, _| Some(launch.prompt.clone()).filter(|prompt| !prompt.is_empty()),
                &|launch, is_base| in_file(launch, is_base, launch.forks_name()),
                &|launch, is_base| in_file(launch, is_base, ""),
                &|launch, _| Some(launch.source.clone()),
            ],
        );
        Self { facts, scopes: facts.head.scopes.iter().chain(retired).enumerate().map(pair).collect(), launches }
    }

    /// A reviewer on either side counts as one, at its higher confidence, so that relabelling it
    /// hides nothing. Gives the side that is one, the head first.
    pub fn reviewer_on_either_side<'d>(
        &self,
        old: Option<&'d Definition>,
        new: Option<&'d Definition>,
    ) -> Option<(&'d Definition, Confidence)> {
        let sides = [new.map(|new| (new, self.head.role(new))), old.map(|old| (old, self.base.role(old)))];
        let reviewers: Vec<(&Definition, &Role)> =
            sides.into_iter().flatten().filter(|(_, role)| role.is_reviewer).collect();
        Some((reviewers.first()?.0, reviewers.iter().map(|(_, role)| role.confidence).max()?))
    }

    /// Instructions of the base and of the head, without those that the change leaves as they were.
    pub fn changed_instructions(&self, also: impl Fn(&Instruction) -> bool) -> [Vec<&'a Instruction>; 2] {
        let key =
            |instruction: &'a Instruction| (&instruction.definition.real_path, instruction.definition.document.id);
        let Facts { base, head, .. } = *self.facts;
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
                &|finding, _| Some(finding.detail.clone()).filter(|detail| !detail.is_empty()),
                &|finding, is_base| Some(file(finding, is_base)),
                &|finding, _| Some(finding.subject.clone()),
            ],
        );
        // What was moved and reworded at once still shares most of its words.
        let mut gone: Vec<&Finding> =
            pairs.iter().filter_map(|pair| pair.0.filter(|_| pair.1.is_none())).take(200).collect();
        let mut is_old = |new: &Finding| {
            gone.iter()
                .position(|old| !old.detail.is_empty() && strsim::sorensen_dice(&old.detail, &new.detail) > 0.6)
                .map(|at| gone.swap_remove(at))
                .is_some()
        };
        pairs.iter().filter_map(|pair| pair.1.filter(|new| pair.0.is_none() && !is_old(new))).cloned().collect()
    }
}

/// Pairs agents or skills by name and by file.
pub fn pair_definitions<'a, T>(
    facts: &Facts,
    base: impl IntoIterator<Item = &'a T>,
    head: impl IntoIterator<Item = &'a T>,
    of: fn(&T) -> &Definition,
) -> Vec<Pair<'a, T>> {
    let file = |item: &T, is_base: bool| facts.path_now(&of(item).path, is_base).to_owned();
    pair_up(
        base,
        head,
        &[
            &|item, is_base| Some(format!("{}\0{}", of(item).name, file(item, is_base))),
            &|item, _| Some(of(item).name.clone()),
            &|item, is_base| Some(file(item, is_base)),
            &|item, is_base| Some(facts.path_now(&of(item).real_path, is_base).to_owned()),
        ],
    )
}
