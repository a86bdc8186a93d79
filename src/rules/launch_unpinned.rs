//! Whether a launch can fork depends on the version that happens to be installed.

use super::Change;
use super::shared::{launches, opening};
use crate::base::cause::Cause;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::claude::FORK_VARIABLE;
use crate::launch::{Launch, Style, edit, kinds};

pub const RULE: Rule = Rule::warning("launch-unpinned");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |(old, new): (Option<&Launch>, &Launch)| {
        let scope = new.dir.as_ref().and_then(|dir| change.scope_pair(dir));
        let lost_in_settings = scope.filter(|pair| {
            old.is_some() && !pair.head.posture.declared() && pair.base.is_some_and(|base| base.posture.declared())
        });
        let cause =
            lost_in_settings.and_then(|pair| opening::cause(change, pair)).unwrap_or_else(|| never_pinned(change, new));
        let remedy = scope
            .filter(|pair| new.session.loads_settings_of(pair.head))
            .and_then(|pair| opening::remedy(change.head, pair.head));
        launches::finding(RULE, new, "depends on Claude Code's version", cause).with_remedy(remedy).sharing_a_message()
    };
    let unpinned = change.launches_newly(|_, launch| !launch.verdict.is_pinned);
    unpinned.filter(|(_, new)| new.verdict.forks.is_some() && !kinds::is_test(&new.place.path)).map(finding).collect()
}

fn never_pinned(change: &Change, launch: &Launch) -> Cause {
    let place = if launch.style == Style::Action { "the step's `env`" } else { "its environment" };
    let text = format!(
        "Nothing sets the fork variable for it, and the default has changed between releases. Set `{FORK_VARIABLE}` to `0` in {place}."
    );
    let cause = Cause::new(launch.place.clone(), text);
    let source = change.head.text(&launch.place.path).unwrap_or_default();
    cause.with_repair(&source, edit::with_variable(&source, launch))
}
