//! The rules. Each is a file, with its id and level beside a pure function of a [`Change`].

mod shared;
mod shifts;

use std::collections::HashSet;

use crate::base::cause::Cause;
use crate::base::finding::Finding;
use crate::base::rule::{Level, Rule};
use crate::map::{Diff, Sides};
use crate::policy::Policy;
pub use shifts::Shift;

// Declared one by one, because rustfmt does not look inside a macro for modules.
pub mod config_unreadable;
pub mod fork_unavailable;
pub mod launch_forkable;
pub mod launch_parses_text;
pub mod launch_unpinned;
pub mod no_landing_spot;
pub mod policy_invalid;
pub mod policy_unmet;
pub mod policy_weakened;
pub mod posture_ineffective;
pub mod posture_removed;
pub mod posture_undeclared;
pub mod posture_weakened;
pub mod review_broken;
pub mod review_fails_open;
pub mod review_forked;
pub mod review_inherits;
pub mod reviewer_expects_context;
pub mod reviewer_forkable;
pub mod reviewer_reclassified;
pub mod reviewer_removed;
pub mod reviewer_unavailable;
pub mod reviewer_unknown;
pub mod reviewer_weakened;
pub mod settings_discarded;
pub mod skill_expects_context;
pub mod skill_isolation_lost;

macro_rules! in_order {
    ($($rule:ident,)+) => {
        /// In the order in which a report mentions them.
        pub const ALL: &[Rule] = &[$($rule::RULE,)+];
        const FINDERS: &[fn(&Change) -> Vec<Finding>] = &[$($rule::find,)+];
    };
}

in_order! {
    reviewer_forkable,
    reviewer_unavailable,
    review_broken,
    skill_isolation_lost,
    config_unreadable,
    settings_discarded,
    posture_removed,
    posture_undeclared,
    launch_forkable,
    policy_invalid,
    policy_unmet,
    policy_weakened,
    posture_weakened,
    posture_ineffective,
    review_inherits,
    review_fails_open,
    reviewer_unknown,
    reviewer_weakened,
    reviewer_removed,
    reviewer_reclassified,
    reviewer_expects_context,
    skill_expects_context,
    review_forked,
    fork_unavailable,
    no_landing_spot,
    launch_parses_text,
    launch_unpinned,
}

/// What the rules are given, apart from the difference that is worked out for them.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub sides: Sides<'a>,
    pub policy: &'a Policy,
    pub head_policy: &'a Result<Policy, Cause>,
    pub is_watched: bool,
    pub touches_settings_or_agents: bool,
}

pub struct Change<'a> {
    diff: Diff<'a>,
    facts: Facts<'a>,
}

impl<'a> std::ops::Deref for Change<'a> {
    type Target = Diff<'a>;

    fn deref(&self) -> &Diff<'a> {
        &self.diff
    }
}

pub struct Outcome {
    /// At the policy's levels, the gravest first.
    pub findings: Vec<Finding>,
    /// Problems that are not the change's doing.
    pub notes: Vec<String>,
    pub shifts: Vec<Shift>,
}

pub fn apply(facts: &Facts) -> Outcome {
    let change = Change { diff: Diff::of(facts.sides), facts: *facts };
    let mut findings: Vec<Finding> = FINDERS.iter().flat_map(|find| find(&change)).collect();
    for finding in &mut findings {
        if let Some(item) = facts.policy.settings.set_level(finding.rule) {
            finding.level = item.value.1.min(if finding.is_guess { Level::Warning } else { Level::Error });
        }
    }
    findings.retain(|finding| finding.level != Level::Off);
    findings.sort_by_cached_key(|finding| {
        let position = ALL.iter().position(|rule| *rule == finding.rule);
        (std::cmp::Reverse(finding.level), position, finding.cause.place.clone(), finding.subject.clone())
    });
    // Several scopes may see the same thing. The gravest view of it stays.
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.rule, finding.subject.clone(), finding.detail.clone())));
    let notes = [
        config_unreadable::notes(&change),
        launch_forkable::notes(&change),
        policy_unmet::notes(&change),
        policy_invalid::notes(&change),
    ];
    Outcome { shifts: shifts::find(&change, &findings), findings, notes: notes.concat() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_a_page_for_each_rule_and_no_other() {
        let headings: Vec<&str> =
            include_str!("../../docs/rules.md").lines().filter_map(|line| line.strip_prefix("## ")).collect();
        assert_eq!(headings, super::ALL.iter().map(|rule| rule.name).collect::<Vec<_>>());
        for rule in super::ALL {
            assert!(rule.page().contains(&format!("**Level:** {}", rule.level.name())), "{}", rule.name);
        }
    }
}
