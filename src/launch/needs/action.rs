//! What Anthropic's action needs before it starts Claude: an event, a prompt, a token and a person.

use super::need::{Need, Requirement};
use super::permission::{Rules, Use};
use super::run::{Mode, Run};
use crate::base::wording::{code, nearest};
use crate::ci::{Access, Scenario, Sender, Template};
use crate::claude::operations::{FETCHING_COMMANDS, POSTING_COMMANDS};
use crate::launch::ci::action_release::{Behaviour, Generation, Product, Release};
use crate::launch::invocation::CiStep;

/// Inputs that hold a prompt in some version of the action.
const PROMPT_INPUTS: [&str; 5] = ["direct_prompt", "prompt", "override_prompt", "prompt_file", "custom_instructions"];
const BOT_SUFFIX: &str = "[bot]";
const MAX_NAMES: usize = 20;

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let Some((ci, release)) = run.ci.zip(run.release) else { return Vec::new() };
    let mut needs = Vec::from_iter(run.on_each_event(|scenario| event(run, scenario)));
    needs.extend(run.on_each_event(|scenario| prompt(run, release, scenario)));
    needs.extend(ignored_inputs(run, ci, release));
    if release.product == Product::Main {
        needs.extend(run.on_each_event(|scenario| Some(token(run, ci, scenario))));
        needs.extend(bots(run, ci, release));
    }
    needs
}

fn event(run: &Run, scenario: &Scenario) -> Option<Need> {
    let (trigger, event) = (scenario.trigger, code(scenario.event()));
    let cause = match run.mode(scenario) {
        Mode::Refuses if let Some(mode) = run.input("mode") => run.at(
            mode.line,
            format!("In this `mode` the action does not run on {event}. Drop it, or move to version 1."),
        ),
        Mode::Refuses => run.at(
            trigger.line,
            format!("This version of the action fails on {event}. Run it on `pull_request`, or skip it there."),
        ),
        Mode::RefusesTracking => {
            let (member, name) = match scenario.activity.filter(|_| trigger.is_pull_request()) {
                Some(activity) => ("event.action", activity),
                None => ("event_name", scenario.event()),
            };
            let cure = code(&format!("${{{{ github.{member} != '{name}' }}}}"));
            let text = format!(
                "With `track_progress` the action fails on {}. Set it to {cure}, and allow another way to post.",
                code(name)
            );
            run.at(run.input("track_progress")?.line, text)
        }
        Mode::Unknown => return None,
        _ => return Some(Requirement::AcceptedEvent.met(run.at(trigger.line, "The action accepts the event."))),
    };
    Some(Requirement::AcceptedEvent.unmet(cause))
}

fn prompt(run: &Run, release: Release, scenario: &Scenario) -> Option<Need> {
    let right = release.prompt_input();
    match run.mode(scenario) {
        Mode::Idle => {}
        Mode::Agent | Mode::Tag => {
            return Some(Requirement::Prompt.met(run.at(run.input(right)?.line, "It has a prompt.")));
        }
        _ => return None,
    }
    if let Some((_, file)) = run.input(right).zip(run.input("prompt_file")) {
        return Some(
            Requirement::Prompt
                .unmet(run.at(file.line, "The base action needs exactly one of `prompt` and `prompt_file`.")),
        );
    }
    let outcome = if release.product == Product::Main { "passes without starting Claude" } else { "fails" };
    let misplaced = PROMPT_INPUTS
        .into_iter()
        .filter(|name| *name != right)
        .find_map(|name| Some((name, run.step()?.with.get(name)?)));
    Some(Requirement::Prompt.unmet(match misplaced {
        Some((name, input)) => {
            let cause = run.at(input.line, format!("This version of the action takes no prompt from `{name}`, so it {outcome}. Put the text in `{right}`."));
            let rename = |line: &str, _: &str| line.trim_start().starts_with(name).then(|| line.replacen(name, right, 1));
            // A block of text starts on the line below its key.
            let is_on_its_line = run.site.line(input.line).trim_start().starts_with(name);
            let is_a_prompt = PROMPT_INPUTS[..2].contains(&name) && run.input(right).is_none();
            if is_a_prompt { run.with_edit(cause, input.line - u32::from(!is_on_its_line), rename) } else { cause }
        }
        None => run.at(0, format!("It has no `{right}`, so it {outcome}. Give it one.")),
    }))
}

/// One that it can do without, such as an old `timeout_minutes`, is no need.
fn ignored_inputs(run: &Run, ci: &CiStep, release: Release) -> Vec<Need> {
    let rules = Rules::new(run, Mode::Agent);
    let opens_more = |list: &str| {
        let mut refused = FETCHING_COMMANDS
            .into_iter()
            .chain(POSTING_COMMANDS)
            .map(Use::Command)
            .filter(|wanted| !rules.of(*wanted).may_be_given());
        refused.any(|wanted| list.split([',', '\n', '"', '\'']).any(|rule| wanted.is_opened_by(rule.trim())))
    };
    let ignored = ci.step().with.iter().filter(|(name, _)| !release.has_input(name)).take(MAX_NAMES);
    let need = |(name, input): (&str, &Template)| {
        let is_prose = input.expression.texts().any(|text| text.split_whitespace().count() > 3);
        let text = match name {
            _ if !release.other_generation().has_input(name) => {
                let meant = nearest(name, release.inputs()).map(|meant| format!(" Did you mean `{meant}`?"));
                format!("The action has no input {} that forkfence knows of, and ignores what it does not know.{}", code(name), meant.unwrap_or_default())
            }
            _ if PROMPT_INPUTS.contains(&name) && is_prose => {
                format!("This version of the action ignores `{name}`, so Claude is never told this. Move it to `{}`.", release.prompt_input())
            }
            "allowed_tools" if release.generation == Generation::V1 && input.expression.texts().any(opens_more) => {
                "Version 1 of the action ignores `allowed_tools`, so these commands are refused. Move them to `claude_args`, after `--allowedTools`.".to_owned()
            }
            _ => return None,
        };
        Some(Requirement::KnownName.unmet(run.at(input.line, text)).minor_if(true).keyed(name))
    };
    ignored.filter_map(need).collect()
}

fn token(run: &Run, ci: &CiStep, scenario: &Scenario) -> Need {
    if run.input_on(scenario, "github_token").truth() != Some(false) {
        return Requirement::Token
            .met(run.at(run.input("github_token").map_or(0, |token| token.line), "It is given a GitHub token."));
    }
    let text = "It has no `github_token`, and without `id-token: write` it cannot ask for the Claude app's, so the step fails. \
        Add that to the job's `permissions`.";
    match ci.job.access("id-token") {
        Some((Access::Write, _)) if scenario.event() == "pull_request_target" => {
            let text = "The Claude app is reported to refuse its token on `pull_request_target`. Give it `github_token: ${{ github.token }}`.";
            Requirement::Token.unmet(run.at(0, text)).minor_if(true)
        }
        Some((Access::Write, line)) => Requirement::Token.met(run.at(line, "It can ask for the Claude app's token.")),
        Some((_, line)) => {
            // `permissions:` is followed by its first entry, whose indentation the new one takes.
            let is_block = run.site.line(line).trim() == "permissions:";
            let add = |entry: &str, newline: &str| {
                let indent = &entry[..entry.len() - entry.trim_start().len()];
                (is_block && !ci.job.shares_permissions()).then(|| format!("{indent}id-token: write{newline}{entry}"))
            };
            Requirement::Token.unmet(run.with_edit(run.at(line, text), line + 1, add))
        }
        None if scenario.trigger.is_call() => {
            Requirement::Token.unknown(run.at(0, "Its caller decides whether it can ask for a token."))
        }
        None => Requirement::Token.unmet(run.at(0, text)),
    }
}

/// One for each bot that is listed or that an `if` names, and one with no key for all others.
fn bots(run: &Run, ci: &CiStep, release: Release) -> Vec<Need> {
    let input = run.input("allowed_bots");
    let Some(list) = input.map_or(Some(""), |list| list.expression.as_text()) else { return Vec::new() };
    if list.trim() == "*" || !release.has(Behaviour::RefusesBots) {
        return Vec::new();
    }
    let (line, short) =
        (input.map_or(0, |list| list.line), |login: &str| login.trim().to_lowercase().replace(BOT_SUFFIX, ""));
    let listed = Vec::from_iter(list.split(',').map(short).filter(|name| !name.is_empty()).take(MAX_NAMES));
    let conditions = ci.job.conditions_of(ci.step());
    let admits = |login: &str| {
        let as_bot = |scenario: &Scenario| {
            Scenario { sender: Sender::Bot(login), ..scenario.ordinary() }.meets(conditions.clone())
        };
        run.scenarios.iter().any(|scenario| as_bot(scenario) != Some(false))
    };
    let admits_any = admits(BOT_SUFFIX);
    let mut needs = Vec::from_iter(
        listed
            .iter()
            .map(|name| Requirement::Bot.met(run.at(line, format!("It accepts the bot {}.", code(name)))).keyed(name)),
    );
    let named =
        conditions.clone().flat_map(|condition| condition.expression.texts()).filter(|text| text.ends_with(BOT_SUFFIX));
    let unlisted = named.filter(|login| *login != BOT_SUFFIX && !listed.contains(&short(login))).take(MAX_NAMES);
    let (admitted, skipped): (Vec<_>, Vec<_>) = unlisted.partition(|login| admits(login));
    for login in admitted.into_iter().filter(|_| !admits_any) {
        let text = format!(
            "Its `if` lets {} through, and the action fails for a bot that `allowed_bots` does not list. List it there.",
            code(login)
        );
        needs.push(Requirement::Bot.unmet(run.at(line, text)).minor_if(true).keyed(&short(login)));
    }
    let skip = |login: &str| {
        Requirement::Bot.unknown(run.at(line, format!("Its `if` skips {}.", code(login)))).keyed(&short(login))
    };
    needs.extend(skipped.into_iter().map(skip));
    if admits_any {
        let text = "A bot that `allowed_bots` listed now fails the step. List it again, or skip it with an `if`.";
        needs.push(Requirement::Bot.absent(run.at(line, text)).minor_if(true));
    }
    needs
}
