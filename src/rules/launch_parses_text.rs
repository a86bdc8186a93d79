//! A launch's output is read before its background subagents finish.

use super::Change;
use super::shared::launches;
use crate::base::cause::Cause;
use crate::base::finding::Finding;
use crate::base::rule::Rule;
use crate::claude::{FOREGROUND_VARIABLE, FORK_VARIABLE};
use crate::launch::{Launch, Style, kinds};
use crate::map::Map;

pub const RULE: Rule = Rule::warning("launch-parses-text");

pub fn find(change: &Change) -> Vec<Finding> {
    let finding = |(_, launch): (_, &Launch)| {
        let foreground = format!("`{FOREGROUND_VARIABLE}` to `1`");
        let (predicate, text) = match launch.style {
            Style::Action => (
                "can end before its subagents do",
                format!(
                    "Subagents run in the background, and the action stops at the first result. Set {foreground} in the step's `env`."
                ),
            ),
            Style::Sdk => {
                (READ_EARLY, format!("A stream then has several results. Read to the last one, or set {foreground}."))
            }
            _ => (
                READ_EARLY,
                format!(
                    "Text then gains progress messages, and a stream has several results. Use `--output-format json`, or set {foreground}."
                ),
            ),
        };
        launches::finding(RULE, launch, predicate, Cause::new(launch.place.clone(), text))
    };
    change.launches_newly(misreads).map(finding).collect()
}

const READ_EARLY: &str = "has its output read while subagents run in the background";

fn misreads(map: &Map, launch: &Launch) -> bool {
    let session = &launch.session;
    let has_subagents = || {
        session.is_switched_on(FORK_VARIABLE)
            || ((launch.version.always_uses_background() || session.posture.fork_mode) && map.delegates(launch))
    };
    launch.reads_output_early
        && launch.version.has_forks()
        && launch.verdict.forks.is_some()
        && session.runs_subagents_in_background()
        && !kinds::is_test(&launch.place.path)
        && has_subagents()
}
