//! The change puts configuration out of sight.

use std::collections::HashSet;

use rayon::prelude::*;

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::language::roles::Confidence;
use crate::map::{Instruction, Map, ReviewChange};
use crate::source::{Unseen, path};

pub const RULE: Rule = Rule::error("config-unreadable").with_minor_cases();

/// No longer script is followed.
const MAX_SCRIPT_BYTES: usize = 1 << 20;

struct Hidden {
    place: Place,
    why: String,
    /// It may hold settings or a reviewer.
    is_grave: bool,
    is_over_limit: bool,
    is_a_submodule: bool,
    scope: String,
}

impl Hidden {
    fn new(place: Place, why: &Unseen, is_grave: bool, scope: &str) -> Self {
        Self {
            place,
            why: why.to_string(),
            is_grave,
            is_over_limit: matches!(why, Unseen::OverLimit(_)),
            is_a_submodule: matches!(why, Unseen::Submodule),
            scope: scope.to_owned(),
        }
    }
}

fn hidden(change: &Change, map: &Map) -> Vec<Hidden> {
    let in_view = |dir: &str| map.scope(dir).is_some();
    let settings = map.configuration.unseen_settings().filter(|(dir, ..)| in_view(dir));
    let mut all = Vec::from_iter(settings.map(|(dir, place, why)| Hidden::new(place, why, true, dir)));

    let base = change.base;
    let definitions = base
        .configuration
        .all_agents()
        .map(|(_, agent)| &agent.definition)
        .chain(base.configuration.all_skills().map(|(_, skill)| &skill.definition));
    let (reviewers, workers): (Vec<_>, Vec<_>) = definitions.partition(|definition| base.role(definition).is_reviewer);
    let held_a_reviewer = |at: &str| {
        reviewers.iter().any(|definition| {
            path::below(&definition.path, at).is_some() && base.role(definition).confidence > Confidence::Low
        })
    };
    let agents = map.configuration.all_agents().map(|(dir, agent)| (dir, &agent.definition, true));
    for (dir, definition, is_agent) in agents
        .chain(map.configuration.all_skills().map(|(dir, skill)| (dir, &skill.definition, false)))
        .filter(|(dir, ..)| in_view(dir))
    {
        let Some(why) = definition.document.unseen() else { continue };
        let was_worker = workers.iter().any(|worker| worker.path == definition.path);
        let role = map.role(definition);
        let is_grave = held_a_reviewer(&definition.path)
            || (is_agent && !was_worker && role.is_reviewer && role.confidence > Confidence::Low);
        all.push(Hidden::new(Place::new(&definition.real_path, 1), why, is_grave, dir));
    }
    for dir in &map.unseen_dirs {
        let is_grave = dir.holds == "agents" || held_a_reviewer(&dir.path);
        all.push(Hidden::new(dir.place.clone(), &dir.why, is_grave, &map.scope_around(&dir.path).dir));
    }
    let held_a_launch = |path: &&String| base.launches.iter().any(|launch| launch.place.path == **path);
    let grown = map
        .large_bundles
        .iter()
        .filter(held_a_launch)
        .map(|path| (Place::new(path, 1), "it is larger than 4 MiB".to_owned()));
    all.extend(map.unread_scripts.iter().cloned().chain(grown).map(|(place, why)| Hidden {
        is_over_limit: map.text(&place.path).is_none_or(|text| text.is_empty() || text.len() > MAX_SCRIPT_BYTES),
        place,
        why,
        is_grave: false,
        is_a_submodule: false,
        scope: String::new(),
    }));
    all.sort_by_key(|hidden| !hidden.is_grave);
    let mut seen = HashSet::new();
    all.retain(|hidden| seen.insert(hidden.place.path.clone()));
    all
}

/// What is hidden at the head: newly, and already.
fn split(change: &Change) -> (Vec<Hidden>, Vec<Hidden>) {
    let now = hidden(change, change.head);
    let before = if now.is_empty() { Vec::new() } else { hidden(change, change.base) };
    let before: HashSet<&str> = before.iter().map(|hidden| change.path_now(&hidden.place.path)).collect();
    // Claude Code reads what is only past our limits, so an edit to it could do anything.
    let is_edited = |path: &str| change.base.snapshot.entry(path) != change.head.snapshot.entry(path);
    now.into_iter().partition(|Hidden { place, is_over_limit, .. }| {
        !before.contains(&*place.path) || (*is_over_limit && is_edited(&place.path))
    })
}

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |hidden: Hidden| {
        let is_template = change.scopes.iter().any(|pair| pair.head.dir == hidden.scope && pair.is_new_and_nested);
        let cause = Cause::new(
            hidden.place.clone(),
            format!("Claude Code or CI would use it, but forkfence cannot follow it: {}.", hidden.why),
        );
        Finding::new(RULE, &hidden.place.path, Claim::OfSubject("cannot be checked"), cause)
            .warning_if(!hidden.is_grave)
            .usually_meant_if(hidden.is_a_submodule && !change.is_audit)
            .template_if(is_template)
    };
    // A file that keeps a review from starting has a graver finding already.
    let broken: HashSet<String> = change
        .reviews()
        .filter(ReviewChange::worked)
        .filter_map(|review| Some(review.cannot_be_found()?.place.path))
        .collect();
    split(change)
        .0
        .into_iter()
        .filter(|hidden| !broken.contains(&hidden.place.path))
        .map(finding)
        .chain(unread_mentions(change))
        .collect()
}

/// Files whose mentions of forks go on past a limit.
fn unread_mentions(change: &Change) -> Vec<Finding> {
    let finding = |instruction: &Instruction| {
        let path = &instruction.definition.real_path;
        let text = "It is too long or mentions forks too often, and is not read from here on.";
        let cause = Cause::new(Place::new(path, instruction.fork_requests().unread_from?), text);
        Some(Finding::new(RULE, path, Claim::OfSubject("cannot be checked"), cause).warning_if(true))
    };
    let [olds, news] = change
        .changed_instructions(|_| false)
        .map(|instructions| instructions.into_par_iter().filter_map(finding).collect::<Vec<_>>());
    change.only_new(&olds, &news)
}

pub fn notes(change: &Change) -> Vec<String> {
    split(change)
        .1
        .iter()
        .map(|hidden| format!("{} was not checked, as before: {}.", code(&hidden.place.path), hidden.why))
        .collect()
}
