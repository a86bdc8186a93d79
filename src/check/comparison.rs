//! One comparison under one policy: map both sides, apply the rules, and finish the report.

use anyhow::Result;

use super::finish;
use super::options::Options;
use super::reach::Reach;
use super::repairs::Trials;
use crate::base::cause::Cause;
use crate::base::wording::{code, listed};
use crate::launch::starts::Programs;
use crate::map::{CallReader, Inventory, Loader, Map, Sides};
use crate::policy::Policy;
use crate::report::Report;
use crate::rules::{self, Facts};
use crate::source::Changed;
use crate::source::merge::Merge;

pub fn compare(
    merge: &Merge,
    changes: &[Changed],
    policy: &Policy,
    head_policy: &Result<Policy, Cause>,
    options: &Options,
) -> Result<Report> {
    let mut loader = Loader::new(policy, options.version(policy), "");
    let mut reach = Reach::of(merge, changes, [&loader.layout(&merge.base)?, &loader.layout(&merge.merged)?])?;
    let changed = reach.changed_paths();
    let mut depth = Depth {
        has_definitions: !options.skips_unaffected_definitions || reach.may_need_definitions(),
        programs: Programs::Named(&changed),
    };
    loop {
        let [base, head] = load_enough(merge, &mut depth, &mut reach, &mut loader)?;
        let (renames, reader) = (reach.renames()?, CallReader::for_sides([&base, &head])?);
        let base = Map::new(base, &reader, None)?;
        let head = Map::new(head, &reader, Some((&base, &renames)))?;
        let facts = Facts {
            sides: Sides { base: &base, head: &head, is_audit: false, renames: &renames },
            policy,
            head_policy,
            is_watched: reach.is_watched(),
            touches_settings_or_agents: reach.touches_settings_or_agents,
        };
        let outcome = rules::apply(&facts);
        // A program that was not read may still call what seems to have lost its last caller.
        let loses_a_review = outcome.findings.iter().any(|finding| finding.rule == rules::reviewer_removed::RULE);
        if loses_a_review && !depth.has_all_programs() {
            depth = Depth::ALL;
            continue;
        }
        let trials = Trials { facts, loader: &mut loader, reader: &reader, programs: Some(depth.programs), options };
        let mut report = finish::report(outcome, trials, merge)?;
        report.watched = reach.watched();
        report.is_welcome = installs_forkfence(&base, &head, policy, head_policy);
        note_conflicts(&mut report, merge, &reach);
        return Ok(report);
    }
}

/// Reads both sides, and reads more of them if what it finds shows that the change reaches further.
fn load_enough(merge: &Merge, depth: &mut Depth, reach: &mut Reach, loader: &mut Loader) -> Result<[Inventory; 2]> {
    loop {
        let [base, head] = load(merge, *depth, loader)?;
        reach.add_reads([&base, &head]);
        if !depth.has_definitions && reach.is_watched() {
            depth.has_definitions = true;
        } else if !depth.has_all_programs() && reach.may_affect_any_program(&base, &head)? {
            *depth = Depth::ALL;
        } else {
            return Ok([base, head]);
        }
    }
}

/// How much of each side is read.
#[derive(Clone, Copy)]
struct Depth<'a> {
    /// Agents, skills and instructions, beyond the settings.
    has_definitions: bool,
    programs: Programs<'a>,
}

impl Depth<'_> {
    const ALL: Self = Self { has_definitions: true, programs: Programs::All };

    fn has_all_programs(self) -> bool {
        matches!(self.programs, Programs::All)
    }
}

fn load(merge: &Merge, depth: Depth, loader: &mut Loader) -> Result<[Inventory; 2]> {
    let mut layouts = [loader.layout(&merge.base)?, loader.layout(&merge.merged)?];
    if !depth.has_definitions {
        layouts.iter_mut().for_each(|layout| layout.keep_only_settings());
    }
    merge.base.store.prefetch(layouts.iter().flat_map(|layout| layout.files()).filter_map(|file| file.id()))?;
    let mut sides = [loader.load_scopes(&merge.base, &layouts[0])?, loader.load_scopes(&merge.merged, &layouts[1])?];
    sides.iter_mut().try_for_each(|side| loader.add_launches(side, depth.programs))?;
    Ok(sides)
}

fn installs_forkfence(base: &Map, head: &Map, policy: &Policy, head_policy: &Result<Policy, Cause>) -> bool {
    let had_it = !base.forkfence_steps.is_empty() || policy.own.exists;
    !had_it && (!head.forkfence_steps.is_empty() || head_policy.as_ref().is_ok_and(|policy| policy.own.exists))
}

fn note_conflicts(report: &mut Report, merge: &Merge, reach: &Reach) {
    let conflicts: Vec<String> =
        merge.conflicts.iter().filter(|path| reach.watches(path)).map(|path| code(path)).collect();
    if !conflicts.is_empty() {
        report.provisional = true;
        report.notes.insert(
            0,
            format!(
                "This result is provisional: {} conflicts with the base, and the head's side was taken.",
                listed(&conflicts)
            ),
        );
    }
}
