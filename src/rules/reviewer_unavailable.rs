//! A reviewer does not load, or a call does not reach it.

use super::Change;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::code;
use crate::language;
use crate::map::call::{Call, Reach};
use crate::map::{CallChange, Review, ReviewChange, RouteChange, Via};

pub const RULE: Rule = Rule::error("reviewer-unavailable").with_minor_cases();

const FETCHES_A_CHANGE: [&str; 3] = ["git diff", "git show", "gh pr diff"];

pub fn find(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for review in change.reviews().filter(|review| review.reviewer.definition().is_some()) {
        let mut own = does_not_run(change, &review);
        own.extend(moved_out_of_reach(change, &review));
        if own.iter().all(|finding| finding.is_guess) {
            own.extend(review.broken_calls().iter().map(|call| call_fails(change, &review, call)));
        }
        findings.extend(own);
        findings.extend(has_no_shell(&review));
    }
    findings.extend(change.refused_built_ins().filter_map(|call| built_in_is_off(&call)));
    findings
}

fn finding(review: &ReviewChange, was_reached: bool, cause: Cause) -> Finding {
    finding_on(&review.old.unwrap_or(review.reviewer).name, was_reached, cause)
}

fn finding_on(name: &str, was_reached: bool, cause: Cause) -> Finding {
    let claim = Claim::OfSubject(if was_reached { "can no longer be called" } else { "cannot be called" });
    Finding::new(RULE, name, claim, cause).warning_if(!was_reached)
}

fn called_at(obstacle: &Cause, call: &Call) -> Cause {
    Cause { text: format!("{} It is called at {}.", obstacle.text, call.place.quoted()), ..obstacle.clone() }
}

fn built_in_is_off(&CallChange { call, reached_before, is_guess }: &CallChange) -> Option<Finding> {
    let cause = called_at(call.obstacle_to_built_in()?, call);
    Some(finding_on(&call.wording.name, reached_before, cause).guess_if(is_guess))
}

fn does_not_run(change: &Change, review: &ReviewChange) -> Vec<Finding> {
    let losses = review.lost(Via::Name).into_iter().filter(|loss| review.old.is_some() || loss.review.is_listed());
    // Switching off an inline skill that was never one's own is a choice, and no slip.
    let losses = losses.filter(|loss| loss.before.is_some() || loss.review.skill().is_none_or(|skill| !skill.loads()));
    let losses = losses.filter(|loss| loss.before.is_some() || !change.head.is_only_a_prompt(loss.review));
    losses
        .filter(|loss| !is_replaced_by_a_reviewer(change, loss))
        .map(|loss| {
            let finding = finding(review, loss.before.is_some(), Cause::clone(&loss.route.because));
            // Files that come in together often have the same fault, and need to be told of it once.
            let is_one_of_many = loss.before.is_none() && finding.cause.repair.is_none() && !change.is_audit;
            Finding { shares_a_message: is_one_of_many, ..finding }
                .defined_in(loss.review.path())
                .guess_if(loss.is_guess)
                .template_if(loss.may_be_a_template)
        })
        .collect()
}

/// A nested scope may have its own version of a reviewer that it would inherit.
fn is_replaced_by_a_reviewer(change: &Change, loss: &RouteChange) -> bool {
    let own = loss.route.scope.as_ref().and_then(|scope| scope.roster.agent(&loss.review.name));
    loss.route.is_borrowed
        && own.is_some_and(|own| {
            own.definition.path != loss.review.path() && change.head.role(&own.definition).is_reviewer
        })
}

fn has_no_shell(review: &ReviewChange) -> Option<Finding> {
    let (new, document) = review.new.and_then(|new| Some((new, &new.definition()?.document)))?;
    let is_unchanged = review.old.and_then(Review::definition).is_some_and(|old| old.document.id == document.id);
    if is_unchanged || !new.runs() || review.is_guess || review.old.and_then(command_with_no_shell).is_some() {
        return None;
    }
    let (key, line, command) = command_with_no_shell(new)?;
    let text = format!(
        "Line {line} tells it to run {}, and its `{key}` gives it no shell. Give it `Bash`, or have its caller pass the diff.",
        code(&command)
    );
    let had_a_shell = review.old.and_then(Review::agent).is_some_and(|old| old.lacks("Bash").is_none());
    let definition = new.definition()?;
    let place = if had_a_shell || review.old.is_none() {
        definition.place_of(key)
    } else {
        Place::new(&definition.real_path, line)
    };
    let claim = Claim::OfSubject("cannot fetch the change that it is to review");
    Some(Finding::new(RULE, &new.name, claim, Cause::new(place, text)).defined_in(new.path()).guess_if(true))
}

/// The key that keeps the shell from an agent, and the first command by which it is told to fetch a change.
fn command_with_no_shell(review: &Review) -> Option<(&'static str, u32, String)> {
    let agent = review.agent()?;
    let key = agent.lacks("Bash").filter(|key| *key != "tools" || agent.lacks("PowerShell").is_some())?;
    let document = &agent.definition.document;
    // Most agents name none of them, and need no parsing.
    FETCHES_A_CHANGE.iter().find(|command| document.text.contains(*command))?;
    let fetches = |command: &str| FETCHES_A_CHANGE.iter().any(|start| command.starts_with(start));
    let mut commands = language::commands_to_run(document).into_iter();
    commands.find(|(_, command)| fetches(command)).map(|(line, command)| (key, line, command))
}

fn moved_out_of_reach(change: &Change, review: &ReviewChange) -> Option<Finding> {
    let (old, path) = (review.old?, review.moved_to()?);
    let home = if old.agent().is_some() {
        "an agent only from `.claude/agents`"
    } else {
        "a skill only from `.claude/skills/NAME/SKILL.md`"
    };
    let text = format!("It is moved to {}, and Claude Code loads {home}. Move it back, or delete it.", code(path));
    let cause = if change.head.snapshot.entry(path).is_some() {
        Cause::new(Place::new(path, 1), text)
    } else {
        Cause::removed(old.place.clone(), text)
    };
    Some(finding(review, true, cause).defined_in(old.path()).guess_if(review.is_guess || review.may_be_installed()))
}

fn call_fails(change: &Change, review: &ReviewChange, broken: &CallChange) -> Finding {
    let Call { place, reach, .. } = broken.call;
    let old = review.old.unwrap_or(review.reviewer);
    let verb = if broken.call.is_guess() { "names" } else { "calls" };
    let still = format!("{} still {verb} {}. Update that line, or undo this.", place.quoted(), code(&old.name));
    let (cause, file) = match (reach, review.new) {
        (Reach::Blocked(obstacle), _) => (called_at(&obstacle.cause, broken.call), review.reviewer.path()),
        (Reach::NotLoaded, Some(new)) => (not_loaded(change, broken.call, old, new), new.path()),
        (_, Some(new)) if new.kind() != old.kind() => {
            (Cause::new(new.place.clone(), format!("It is now a {}, and {still}", new.kind())), old.path())
        }
        (_, Some(new)) => {
            (Cause::new(new.place.clone(), format!("It is now named {}, and {still}", code(&new.name))), old.path())
        }
        (_, None) => {
            let fate = review.new_path().map_or("deleted".to_owned(), |path| format!("moved to {}", code(path)));
            (Cause::removed(old.place.clone(), format!("It is {fate}, and {still}")), old.path())
        }
    };
    finding(review, broken.reached_before, cause).defined_in(file).guess_if(broken.is_guess)
}

fn not_loaded(change: &Change, call: &Call, old: &Review, new: &Review) -> Cause {
    let plugin = new
        .name
        .split_once(':')
        .map(|(plugin, _)| plugin)
        .filter(|plugin| change.head.configuration.has_plugin(plugin));
    let Some(plugin) = plugin else {
        if old.path() == new.path() {
            let text = format!("This call's session no longer loads {}.", code(new.path()));
            return Cause::new(call.place.clone(), text);
        }
        return Cause::new(
            new.place.clone(),
            format!("It is now in a folder whose `.claude` is not loaded where {} calls it.", call.place.quoted()),
        );
    };
    let mut switches =
        change.head.scope_around(&call.place.path).settings.iter().flat_map(|layer| &layer.enabled_plugins);
    let switched_off = switches
        .find(|(id, is_on)| !is_on.value && id.split('@').next() == Some(plugin))
        .map(|(_, setting)| &setting.place);
    let offer = if call.launch.is_none() { change.head.configuration.offer_of(plugin) } else { None };
    let text =
        format!("The session that calls it at {} no longer loads the plugin {}.", call.place.quoted(), code(plugin));
    Cause::new(switched_off.or(offer).unwrap_or(&call.place).clone(), text)
}
