//! Whether an unattended session may use a tool, by the allow and deny rules from each place.

use std::sync::Arc;

use super::plugins;
use super::run::{Mode, Run};
use super::steps;
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::claude::deny::{self, DenyRule};
use crate::claude::flags::UNKNOWN;
use crate::claude::operations::{self, LOCAL_READING_COMMANDS};
use crate::claude::settings::{Settings, State};
use crate::claude::skill::Skill;
use crate::claude::tools;
use crate::launch::ci::action_release::Generation;
use crate::source::syntax::text;

const FIRST_TO_ASK_FOR_TRUST: &str = "2.1.193";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use<'a> {
    /// A shell command, by its first words.
    Command(&'a str),
    Tool(&'a str),
    Skill(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permission {
    Allowed,
    Unknown,
    /// No rule allows it, and nobody is there to ask.
    Refused,
    /// No allow rule would help.
    Denied(Cause),
}

impl Permission {
    pub fn may_be_given(&self) -> bool {
        matches!(self, Self::Allowed | Self::Unknown)
    }
}

impl Use<'_> {
    fn tool(&self) -> &str {
        match self {
            Self::Command(_) => "Bash",
            Self::Tool(tool) => tool,
            Self::Skill(_) => "Skill",
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Command(name) | Self::Tool(name) | Self::Skill(name)) = self;
        name
    }

    /// The rule that allows it.
    pub fn rule(&self) -> String {
        match self {
            Self::Command(command) => format!("Bash({command}:*)"),
            Self::Tool(tool) => (*tool).to_owned(),
            Self::Skill(name) => format!("Skill({name})"),
        }
    }

    /// Whether a rule covers every such use.
    fn is_covered_by(&self, rule: &str) -> bool {
        let Some((tool, argument)) = deny::split(rule) else { return false };
        let is_its_server = |server: &str| tool.trim_end_matches("__*") == format!("mcp__{server}");
        let is_its_tool = tool == self.tool() || tools::server_of(self.tool()).is_some_and(is_its_server);
        match (self, argument.filter(|argument| !matches!(*argument, "*" | ""))) {
            (_, None) => is_its_tool,
            (Self::Command(command), Some(pattern)) => {
                let pattern = pattern.strip_suffix(":*").map_or(pattern.to_owned(), |prefix| format!("{prefix} *"));
                is_its_tool && deny::matches_pattern(&pattern, &format!("{command} {UNKNOWN}"))
            }
            (Self::Skill(name), Some(pattern)) => {
                let pattern = pattern.trim_start_matches('/');
                let prefix = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
                is_its_tool
                    && (deny::matches_pattern(pattern, name) || prefix.is_some_and(|prefix| name.starts_with(prefix)))
            }
            (Self::Tool(_), Some(_)) => false,
        }
    }

    /// Whether a rule covers some such use, as `Bash(gh api repos/a/b/*)` does.
    pub fn is_opened_by(&self, rule: &str) -> bool {
        let is_narrower = match (self, deny::split(rule)) {
            (Self::Command(command), Some(("Bash", Some(pattern)))) => {
                // A diff needs no argument, and a comment does.
                let is_whole = pattern == *command && command.rsplit(' ').next() == Some("diff");
                let words = Vec::from_iter(pattern.trim_end_matches(":*").split(' '));
                // As in `gh pr * 5 *`.
                let has_a_gap = pattern
                    .split_once('*')
                    .is_some_and(|(start, rest)| !start.is_empty() && !rest.is_empty() && command.starts_with(start));
                is_whole
                    || has_a_gap
                    || (pattern != *command && operations::starts_with(&words, command))
                    || pattern.starts_with(UNKNOWN)
            }
            // A bare `Edit` does not allow `Write`, but its paths do.
            (Self::Tool("Write"), Some((tool, path))) => tool == "Write" || (tool == "Edit" && path.is_some()),
            (Self::Tool(tool), Some((pattern, _))) => {
                tools::server_of(pattern).is_some() && deny::matches_pattern(pattern, tool)
            }
            _ => false,
        };
        is_narrower || self.is_covered_by(rule)
    }
}

pub(super) struct Rules<'a> {
    run: &'a Run<'a>,
    mode: Mode,
    allowed: Vec<&'a str>,
    /// The project's own allow rules, which do not count in a folder that nobody has trusted.
    untrusted: Vec<&'a DenyRule>,
    /// Something out of sight may allow more.
    is_open: bool,
}

impl<'a> Rules<'a> {
    pub fn new(run: &'a Run, mode: Mode) -> Self {
        let is_own = |layer: &&Arc<Settings>| run.own_settings.iter().any(|own| own.path == layer.path);
        let of_project = run.session.settings.iter().filter(|layer| !is_own(layer)).flat_map(|layer| &layer.allow);
        let of_settings = run.own_settings.iter().flat_map(|layer| &layer.allow).map(|rule| &*rule.text);
        let allowed = run.flags.allowed.iter().map(|rule| &*rule.text).chain(of_settings).collect();
        let mut rules =
            Self { run, mode, allowed, untrusted: of_project.collect(), is_open: is_decided_elsewhere(run) };
        if FIRST_TO_ASK_FOR_TRUST.parse().is_ok_and(|first| run.site.version < first) {
            rules.allowed.extend(rules.untrusted.drain(..).map(|rule| &*rule.text));
        }
        rules.add_those_of_skills();
        rules
    }

    /// A skill's `allowed-tools` count once it has started.
    fn add_those_of_skills(&mut self) {
        let Run { brief, session, .. } = self.run;
        let typed = brief.typed.filter(|_| self.mode == Mode::Agent);
        let called = brief.called_names.iter().copied().filter(|name| self.of(Use::Skill(name)).may_be_given());
        for name in Vec::from_iter(typed.into_iter().chain(called)) {
            match (session.roster.skill(name), plugins::command(self.run, name)) {
                (Some(skill), _) => self.allowed.extend(allowed_by(skill)),
                (None, Some(command)) => self.allowed.extend(command.allows),
                (None, None) => self.is_open |= plugins::may_define(self.run, name),
            }
        }
    }

    pub fn allowed(&self) -> &[&'a str] {
        &self.allowed
    }

    pub fn of(&self, wanted: Use) -> Permission {
        let accepts_edits = self.mode == Mode::Tag
            || self.run.flags.permission_mode.as_ref().is_some_and(|mode| mode.text == "acceptEdits");
        let needs_no_rule = match wanted {
            Use::Command(command) => LOCAL_READING_COMMANDS.contains(&command),
            Use::Tool(tool) => tool == "Write" && accepts_edits,
            Use::Skill(name) => self.run.session.roster.skill(name).is_some_and(|skill| allowed_by(skill).is_empty()),
        };
        match self.denial(wanted) {
            Some(cause) => Permission::Denied(cause),
            None if needs_no_rule || self.allowed.iter().any(|rule| wanted.is_opened_by(rule)) => Permission::Allowed,
            None if self.is_open || self.allowed.iter().any(|rule| rule.starts_with(UNKNOWN)) => Permission::Unknown,
            None => Permission::Refused,
        }
    }

    fn denial(&self, wanted: Use) -> Option<Cause> {
        let (Run { session, flags, .. }, tool, name) = (self.run, wanted.tool(), code(wanted.name()));
        let asked = session.settings.iter().flat_map(|layer| &layer.ask).filter(|_| self.run.is_on_a_new_machine());
        if let Some(rule) = session.deny_rules().chain(asked).find(|rule| wanted.is_covered_by(&rule.text)) {
            let text =
                format!("The rule {} refuses {name}, whatever allows it. Drop or narrow that rule.", code(&rule.text));
            return Some(Cause::new(rule.place.clone(), text));
        }
        let is_built_in = tools::server_of(tool).is_none();
        // `--tools` chooses only among the built-in tools.
        if let Some(line) = flags.withholds(tool).filter(|_| is_built_in) {
            return Some(
                self.run
                    .at(line, format!("`--tools` leaves out {tool}, so it cannot use {name}. Add {tool} to the list.")),
            );
        }
        let agent = session.running_as()?;
        let key = agent.lacks(tool).filter(|_| is_built_in)?;
        let text = format!(
            "It runs as {}, whose `{key}` keeps {tool} from it, so it cannot use {name}. Give the agent {tool}.",
            code(&agent.definition.name)
        );
        Some(Cause::new(agent.definition.place_of(key), text))
    }

    /// A hook before a shell command may allow it, which no file shows.
    pub fn may_be_overruled(&self) -> bool {
        self.run.session.hooks().any(|hook| hook.event == "PreToolUse" && hook.matches("Bash"))
    }

    /// Why a use is not allowed and what to do, on the line that was meant to allow it if there is one.
    /// `problem` is a sentence that says what the review cannot do.
    pub fn refusal(&self, wanted: Use, problem: &str) -> Cause {
        let run = self.run;
        if let Permission::Denied(cause) = self.of(wanted) {
            return Cause { text: format!("{problem} {}", cause.text), ..cause };
        }
        let opens = |text: &str| text.split([',', '\n', '"', '\'']).any(|rule| wanted.is_opened_by(rule.trim()));
        let cure = match run.release.map(|release| release.generation) {
            Some(Generation::Beta) => format!("Add {} to `allowed_tools`.", code(&wanted.rule())),
            _ => format!("Add {}{}.", code(&format!("--allowedTools \"{}\"", wanted.rule())), run.where_flags_go()),
        };
        let losses = run.site.invocation.action.iter().flat_map(|action| &action.arguments.losses);
        let ignored =
            ["allowed_tools", "claude_args"].into_iter().filter_map(|name| Some((name, run.ignored_input(name)?)));
        if let Some(cause) = cut_rule(run) {
            Cause { text: format!("{problem} {}", cause.text), ..cause }
        } else if let Some(loss) = losses.into_iter().find(|loss| opens(&loss.text)) {
            run.at(loss.line, format!("{problem} Its allow rule is lost, because {}. {}", loss.reason, loss.advice))
        } else if let Some((name, input)) = ignored.into_iter().find(|(_, input)| input.expression.texts().any(opens)) {
            run.at(input.line, format!("{problem} This version of the action ignores `{name}`. {cure}"))
        } else if let Some(rule) = self.untrusted.iter().find(|rule| wanted.is_opened_by(&rule.text)) {
            let text = format!(
                "{problem} The rule at {} does not count, as nobody has trusted the folder in CI. {cure}",
                rule.place.quoted()
            );
            run.at(self.line(), text)
        } else {
            run.at(self.line(), format!("{problem} {cure}"))
        }
    }

    /// Where its allow rules are, or would go.
    fn line(&self) -> u32 {
        let of_input = self.run.input("claude_args").map(|input| input.line);
        self.run.flags.allowed.first().map(|rule| rule.line).or(of_input).unwrap_or(self.run.brief.line)
    }
}

/// An allow rule that lost its closing bracket to a space.
pub(super) fn cut_rule(run: &Run) -> Option<Cause> {
    let cut = run
        .flags
        .allowed
        .iter()
        .find(|rule| rule.is_known() && deny::split(&rule.text).is_none() && !text::is_phrase(&rule.text))?;
    let text = format!(
        "Without quotes its allow rules are cut at each space, and {} matches nothing. Quote the list.",
        code(&cut.text)
    );
    Some(run.with_edit(run.at(cut.line, text), cut.line, |line, _| with_rules_quoted(line)))
}

pub fn allowed_by(skill: &Skill) -> Vec<&str> {
    tools::listed(&skill.definition.document, "allowed-tools")
}

fn is_decided_elsewhere(run: &Run) -> bool {
    let Run { flags, session, .. } = run;
    let of_settings = session.settings.iter().find_map(|layer| layer.default_mode.as_deref());
    let asks = match flags.permission_mode.as_ref().map(|mode| &*mode.text) {
        Some(mode) => matches!(mode, "default" | "manual" | "dontAsk" | "plan" | "acceptEdits"),
        None => of_settings.is_none_or(|mode| matches!(mode, "default" | "manual" | "dontAsk" | "plan")),
    };
    let is_unseen = |layer: &Arc<Settings>| matches!(layer.state, State::Unseen(_));
    !run.is_on_a_new_machine()
        || !asks
        || flags.has_permission_tool
        || flags.open_ended.is_some()
        || session.settings.iter().any(is_unseen)
        || session.hooks().any(|hook| hook.event == "PermissionRequest")
        || run.earlier_steps().any(steps::may_configure_claude)
}

/// `--allowedTools Bash(a b),Bash(c d) --verbose` with quotes around the list.
fn with_rules_quoted(line: &str) -> Option<String> {
    let after_flag =
        ["--allowedTools ", "--allowed-tools "].iter().find_map(|flag| Some(line.find(flag)? + flag.len()));
    let (before, rest) = line.split_at(after_flag.unwrap_or(line.len() - line.trim_start().len()));
    let list = rest.split(" --").next()?.trim_end().trim_end_matches(['"', '\'']);
    // The line's own quotes, if it has any, are YAML's.
    let quote = if line.contains('"') { '\'' } else { '"' };
    let is_whole = !list.contains(['"', '\'']) && list.matches('(').count() == list.matches(')').count();
    is_whole.then(|| format!("{before}{quote}{list}{quote}{}", &rest[list.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_match_a_command_as_they_do_in_claude_code() {
        let opens = |rule| Use::Command("gh pr comment").is_opened_by(rule);
        let allowing = "Bash;Bash(*);Bash(gh:*);Bash(gh pr:*);Bash(gh pr comment:*);Bash(gh pr comment *);Bash(gh pr comment*);Bash(gh * comment *);Bash(gh pr comment 5:*)";
        assert_eq!(allowing.split(';').find(|rule| !opens(rule)), None);
        let others = "Bash(gh pr comment);Bash(gh pr com:*);Bash(gh pr review:*);bash(gh:*);*;Bash(gh";
        assert_eq!(others.split(';').find(|rule| opens(rule)), None);
        assert!(!Use::Command("gh pr comment").is_covered_by("Bash(gh pr comment --delete-last:*)"));
    }

    #[test]
    fn a_servers_name_covers_its_tools_and_no_other_servers() {
        let tool = Use::Tool("mcp__github_inline_comment__create_inline_comment");
        assert!(tool.is_opened_by("mcp__github_inline_comment") && tool.is_opened_by("mcp__github_inline_comment__*"));
        assert!(!tool.is_opened_by("mcp__github") && !tool.is_opened_by("mcp__github__*"));
    }
}
