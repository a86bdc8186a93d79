//! `launch-forkable`, `launch-unpinned` and `launch-parses-text`.

use super::change::Change;
use super::opening;
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, MAX_REPAIRS, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::wording::code;
use crate::claude::posture::Forks;
use crate::claude::{FOREGROUND_VARIABLE, FORK_RULE, FORK_VARIABLE};
use crate::language::roles::{self, Confidence};
use crate::launch::{Launch, Style};
use crate::source::syntax::text;

fn finding(rule: Rule, launch: &Launch, predicate: &str, cause: Cause) -> Finding {
    let claim = Claim::Whole(format!("The launch at {} {predicate}", launch.place.quoted()));
    Finding::new(rule, &launch.place.path, claim, cause)
        .with_detail(&crate::base::wording::excerpt(&format!("{} {}", launch.prompt, launch.source), 300))
}

pub fn forkable(change: &Change) -> Vec<Finding> {
    let root = &change.head.scopes[0].posture;
    let mut findings = Vec::new();
    for &(old, new) in &change.launches {
        let Some(new) = new.filter(|new| new.forks == Some(Forks::Open)) else { continue };
        let held = old.filter(|old| old.forks.is_some_and(|forks| forks != Forks::Open));
        let escapes = old.is_none_or(|old| old.forks.is_none()) && root.forks != Forks::Open && root.declared();
        if held.is_none() && !escapes {
            continue;
        }
        let scope = change.head.scope_around(new.dir.as_deref().unwrap_or_default());
        let roles =
            scope.agents.iter().filter(|agent| agent.callable()).map(|agent| change.head.role(&agent.definition));
        let invokes = |skill: &&crate::claude::skill::Skill| {
            new.prompt.split_whitespace().any(|word| word.strip_prefix('/') == Some(&skill.definition.name))
        };
        let mut roles =
            roles.chain(scope.skills.iter().filter(invokes).map(|skill| change.head.role(&skill.definition)));
        let involves_review = roles.any(|role| role.is_reviewer && role.confidence > Confidence::Low)
            || [Some(new), old]
                .into_iter()
                .flatten()
                .any(|launch| !launch.prompt.is_empty() && roles::is_review_task(&launch.prompt, &launch.prompt));
        let predicate = if held.is_some() { "can now fork" } else { "escapes the repository's posture, and can fork" };
        let was_unknown = old.is_some_and(|old| old.forks.is_none());
        findings.push(
            finding(Rule::LaunchForkable, new, predicate, why_open(change, held, new, findings.len() < MAX_REPAIRS))
                .warning_if(!involves_review)
                .guess_if(was_unknown),
        );
    }
    findings
}

fn why_open(change: &Change, held: Option<&Launch>, new: &Launch, with_repair: bool) -> Cause {
    let opened_scope = change.scopes.iter().find(|pair| Some(&pair.head.dir) == new.dir.as_ref() && pair.opened());
    if let Some(cause) = opened_scope
        .filter(|_| held.is_some_and(|old| old.decided_by.path != old.place.path))
        .and_then(|pair| opening::cause(change, pair))
    {
        return cause;
    }
    // A deny flag wins over every setting, which the variable does not.
    let advice = match new.style {
        Style::Command => format!("Pass `--disallowedTools '{FORK_RULE}'`."),
        Style::Action => format!("Add `--disallowedTools '{FORK_RULE}'` to `claude_args`."),
        Style::Sdk => format!("Add `{FORK_RULE}` to its disallowed tools."),
    };
    match held.filter(|old| {
        new.decided_by == new.place && old.decided_by != old.place && new.variable.is_none() && !new.escapes_root
    }) {
        Some(old) => {
            Cause::removed(old.decided_by.clone(), format!("This line held it back: {}. {advice}", old.reason))
        }
        None => {
            let deny_forks = |line: &str| {
                let at = [" -p", " --print"].iter().find_map(|flag| {
                    line.find("claude").and_then(|start| line[start..].find(flag).map(|at| start + at))
                })?;
                Some(text::splice(line, at..at, &format!(" --disallowedTools '{FORK_RULE}'")))
            };
            let repaired = if with_repair { edit_command(change, new, &new.decided_by, deny_forks) } else { None };
            Cause::new(new.decided_by.clone(), format!("It is open because {}. {advice}", new.reason))
                .with_repair(repaired)
        }
    }
}

/// The script with the launch's own line edited, if `at` is in that script and the line is shell.
fn edit_command(change: &Change, launch: &Launch, at: &Place, edit: impl Fn(&str) -> Option<String>) -> Option<String> {
    let source = change.head.script_text(&at.path).filter(|_| launch.is_shell && at.path == launch.place.path)?;
    text::replace_line(source, launch.place.line, &edit(text::line(source, launch.place.line)?)?)
}

/// A launch that can no longer be worked out never blocks, and never passes without a word.
pub fn newly_unknown(change: &Change) -> Vec<String> {
    let lost = change
        .launches
        .iter()
        .filter_map(|&(old, new)| new.filter(|new| new.forks.is_none() && old.is_none_or(|old| old.forks.is_some())));
    lost.filter(|_| !change.is_audit)
        .map(|launch| {
            format!("Whether the launch at {} can fork is unknown: {}.", launch.place.quoted(), launch.reason)
        })
        .collect()
}

pub fn unpinned(change: &Change) -> Vec<Finding> {
    let is_unpinned = |launch: &Launch| launch.forks.is_some() && !launch.pinned;
    let newly = change
        .launches
        .iter()
        .filter_map(|&(old, new)| Some((old, new.filter(|new| is_unpinned(new) && old.is_none_or(|old| old.pinned))?)));
    let findings = newly.enumerate().map(|(index, (old, new))| {
        let advice = format!(
            "Set `{FORK_VARIABLE}` to `0` in {}.",
            if new.style == Style::Action { "the step's `env`" } else { "its environment" }
        );
        let scope = change
            .scopes
            .iter()
            .find(|pair| Some(&pair.head.dir) == new.dir.as_ref() && pair.head.posture.variable.is_none());
        let lost_in_settings = scope
            .filter(|pair| old.is_some() && pair.base.is_some_and(|base| base.posture.variable.is_some()))
            .and_then(|pair| opening::cause(change, pair));
        let cause = lost_in_settings.unwrap_or_else(|| {
            let set_variable = |line: &str| {
                let at = line
                    .match_indices("claude ")
                    .map(|(at, _)| at)
                    .find(|&at| at == 0 || line[..at].ends_with([' ', '\t', '(', '@']))?;
                Some(text::splice(line, at..at, &format!("{FORK_VARIABLE}=0 ")))
            };
            let repaired = if index < MAX_REPAIRS { edit_command(change, new, &new.place, set_variable) } else { None };
            Cause::new(
                new.place.clone(),
                format!(
                    "Nothing sets the fork variable for it, and the default has changed between releases. {advice}"
                ),
            )
            .with_repair(repaired)
        });
        finding(Rule::LaunchUnpinned, new, "depends on Claude Code's version", cause)
    });
    findings.collect()
}

pub fn parses_text(change: &Change) -> Vec<Finding> {
    let findings = change.launches.iter().filter_map(|&(old, new)| {
        let new = new.filter(|new| new.misreads_output && !old.is_some_and(|old| old.misreads_output))?;
        let format = if new.style == Style::Sdk { "Read to the last result" } else { "Use `--output-format json`" };
        let text = format!(
            "While fork mode is on, subagents run in the background, so text gains progress messages \
             and a stream has several results. {format}, or set {} to `1`.",
            code(FOREGROUND_VARIABLE)
        );
        Some(finding(
            Rule::LaunchParsesText,
            new,
            "has its output read while subagents run in the background",
            Cause::new(new.place.clone(), text),
        ))
    });
    findings.collect()
}
