//! Whether a review can get at the change: a checkout, the pull request's number, and a command to fetch it.

use super::need::{Need, Requirement};
use super::permission::{Permission, Rules, Use};
use super::run::{Mode, Run};
use super::{plugins, steps};
use crate::base::wording::code;
use crate::ci::{Scenario, Step, StepCommand, Template, context_name};
use crate::claude::flags::UNKNOWN;
use crate::claude::operations::{FETCHING_COMMANDS, GITHUB_READING_TOOLS, LOCAL_READING_COMMANDS, Operation};
use crate::flow::ROOT;
use crate::launch::ci::action_release::{Behaviour, Generation};
use crate::source::syntax::argument::Argument;

const NUMBERS: [&str; 5] = [
    "github.event.pull_request.number",
    "github.event.number",
    "github.event.issue.number",
    "github.event.pull_request.html_url",
    "github.event.issue.html_url",
];
/// These say nothing of which pull request it is.
const IMPERSONAL: [&str; 7] = [
    "github.repository",
    "github.repository_owner",
    "github.server_url",
    "github.token",
    "github.workspace",
    "github.actor",
    "github.run_id",
];
/// A `ref` made of these is the branch that the pull request is for.
const BASE_PARTS: [&str; 3] = ["base", "base_ref", "default_branch"];

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let number = run.where_it_starts(|mode, scenario| number(run, scenario.filter(|_| mode == Mode::Agent)?));
    let change = run.where_it_starts(|mode, scenario| change(run, mode, scenario));
    run.on_each_event(|scenario| checkout(run, scenario))
        .into_iter()
        .chain(early_gh(run))
        .chain(number)
        .chain(change)
        .collect()
}

fn is_about_a_pull(scenario: &Scenario) -> bool {
    scenario.trigger.is_pull_request() || scenario.trigger.is_comment()
}

fn checkout(run: &Run, scenario: &Scenario) -> Option<Need> {
    let (release, disk) = (run.release.filter(|_| run.is_main_action() && is_about_a_pull(scenario))?, run.site.disk);
    if let Some((checkout, _)) = disk.checkout_of(ROOT) {
        return Some(Requirement::Checkout.met(run.at(checkout.line, "A repository is checked out.")));
    }
    let may_check_out = |step| steps::is_opaque(step) || steps::has_word(step, &["git", "clone"]);
    if disk.is_uncertain || !run.is_on_a_new_machine() || run.earlier_steps().any(may_check_out) {
        return Some(
            Requirement::Checkout.unknown(run.at(0, "The machine or an earlier step may have the repository.")),
        );
    }
    let cause = match disk.checkouts.last() {
        Some(elsewhere) => run.at(elsewhere.line, "The action runs git in the workspace itself, which is no repository, so it fails. Check out with no `path`."),
        None => run.at(0, "The job checks nothing out, so the action fails. Put `actions/checkout` before it."),
    };
    let may_do_without = release.generation == Generation::V1
        && !release.has(Behaviour::RestoresConfiguration)
        && run.mode(scenario) != Mode::Tag;
    Some(Requirement::Checkout.unmet(cause).minor_if(may_do_without || !disk.checkouts.is_empty()))
}

/// Before a checkout `gh` knows of no repository, so a step that uses it fails the job.
fn early_gh(run: &Run) -> Option<Need> {
    let may_check_out = |step: &&Step| {
        steps::uses(step, "actions/checkout") || steps::is_opaque(step) || steps::has_word(step, &["git", "clone"])
    };
    let names_repository = |step: &Step| {
        let mut contexts = step.templates().flat_map(|template| template.expression.contexts());
        step.env.get("GH_REPO").is_some()
            || step.env.is_open
            || contexts
                .any(|context| matches!(Vec::from_iter(context.split(['.', '_']))[..], ["github", "event", .., "url"]))
            || steps::has_word(step, &["GH_REPO", "GITHUB_ENV"])
    };
    let fails = |step: &Step, command: &StepCommand| {
        let [gh, noun, _, target, ..] = &command.words[..] else { return false };
        // Anything else may be a pull request's address, which names the repository too.
        let is_a_number = match step
            .env
            .get(target.trim_matches(['$', '{', '}']))
            .or(step.run.as_ref().filter(|_| target == "$EXPRESSION"))
        {
            Some(value) if target == "$EXPRESSION" => {
                value.expression.contexts().any(|context| NUMBERS[..3].contains(&context))
            }
            Some(value) => {
                value.expression.texts().next().is_none()
                    && value.expression.contexts().all(|context| NUMBERS[..3].contains(&context))
            }
            None => target.parse::<u32>().is_ok(),
        };
        let is_aimed = command
            .words
            .iter()
            .any(|word| Argument::of(word).has_letter('R') || Argument::of(word) == Argument::Long("repo"));
        gh == "gh"
            && matches!(&**noun, "pr" | "issue")
            && is_a_number
            && !is_aimed
            && command.fails_the_step
            && !command.may_be_skipped
    };
    let early = run.earlier_steps().take_while(|step| !may_check_out(step) && !names_repository(step));
    let mut certain = early.filter(|step| step.continues_on_error.is_none() && run.is_on_a_new_machine());
    let step = certain.find(|step| step.commands_around("gh ").iter().any(|command| fails(step, command)))?;
    let text = "Nothing is checked out yet, so `gh` knows of no repository and this step fails the job. Set `GH_REPO: ${{ github.repository }}` in its `env`.";
    Some(
        Requirement::Checkout
            .unmet(run.at(step.run.as_ref()?.line, text))
            .minor_if(!step.conditions.is_empty())
            .keyed("gh"),
    )
}

fn number(run: &Run, scenario: &Scenario) -> Option<Need> {
    let step = run.step()?;
    let is_number = |context: &str| NUMBERS.contains(&context);
    let asks_for_it = |template: &&Template| template.expression.contexts().any(is_number);
    let asking = match run.release {
        Some(_) => run.input("prompt").filter(asks_for_it)?,
        None => step.templates().find(asks_for_it).filter(|_| {
            run.brief.orders("gh pr")
                || run.plumbing().fed_by.iter().chain(&run.plumbing().read_by).any(|command| command.is("gh"))
        })?,
    };
    let may_tell = |context: &str| {
        !IMPERSONAL.contains(&context)
            && context_name(context) != "secrets"
            && scenario.context(context).truth() != Some(false)
    };
    if step.templates().flat_map(|template| template.expression.contexts()).any(may_tell) {
        return Some(Requirement::Number.met(run.at(asking.line, "It is told which pull request to review.")));
    }
    // With its other triggers taken away, a workflow is switched off, and not broken.
    let is_parked = run.ci?.job.workflow.triggers.iter().all(|trigger| trigger.is_on_demand());
    let text = format!(
        "The pull request's number is empty here, because the event {} does not have it under that name. Take it from that event, or skip the review there.",
        code(scenario.event())
    );
    (!is_parked).then(|| Requirement::Number.unmet(run.at(asking.line, text)))
}

/// How much of the pull request the job has checked out.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum OnDisk {
    Nothing,
    /// Its files, and no commit to compare them with.
    Files,
    History,
}

/// `None` where some other step may have fetched it.
pub(super) fn on_disk(run: &Run, scenario: &Scenario) -> Option<OnDisk> {
    let may_fetch = |step| steps::is_opaque(step) || steps::has_word(step, &["git", "gh", "curl"]);
    if !run.is_on_a_new_machine() || !is_about_a_pull(scenario) || run.earlier_steps().any(may_fetch) {
        return None;
    }
    let of_checkout = |step: &Step| {
        let revision = step.with.get("ref").filter(|revision| scenario.value(revision).truth() != Some(false));
        let is_base = |revision: &Template| {
            revision.expression.contexts().all(|context| context.split('.').any(|part| BASE_PARTS.contains(&part)))
        };
        let is_shallow = step.with.get("fetch-depth").is_none_or(|depth| depth.expression.as_text() == Some("1"));
        match revision.map_or(scenario.checks_out_the_pull(), |revision| !is_base(revision)) {
            false => OnDisk::Nothing,
            true if is_shallow => OnDisk::Files,
            true => OnDisk::History,
        }
    };
    let checkouts = run.earlier_steps().filter(|step| steps::uses(step, "actions/checkout"));
    // With all its history, a checkout of the base has the other branches too.
    let names_the_head = run
        .step()?
        .templates()
        .flat_map(|template| template.expression.contexts())
        .any(|context| context.split(['.', '_']).any(|part| part == "head"));
    if (names_the_head || run.script_has(&["GITHUB_HEAD_REF"]))
        && checkouts.clone().any(|step| step.with.get("fetch-depth").is_some())
    {
        return None;
    }
    let is_ours =
        run.site.disk.is_uncertain || run.site.disk.checkouts.iter().any(|checkout| !checkout.is_another_repository);
    Some(
        checkouts
            .filter(|_| is_ours)
            .map(of_checkout)
            .fold(OnDisk::Nothing, |best, next| if next > best { next } else { best }),
    )
}

fn change(run: &Run, mode: Mode, scenario: Option<&Scenario>) -> Option<Need> {
    let (rules, brief) = (Rules::new(run, mode), &run.brief);
    let met = |text: String| Some(Requirement::Change.met(run.at(brief.line, text)));
    let unknown =
        || Some(Requirement::Change.unknown(run.at(brief.line, "How it gets the change cannot be seen here.")));
    if mode == Mode::Tag {
        return met("The action checks out the pull request, and names its files.".to_owned());
    }
    if let Some(need) = piped_change(run, scenario) {
        return Some(need);
    }
    let fetches_for_itself =
        brief.typed.and_then(|name| plugins::command(run, name)).is_some_and(|command| command.allows.is_empty());
    if fetches_for_itself || is_handed_the_change(run) {
        return unknown();
    }
    let ways = FETCHING_COMMANDS.into_iter().map(Use::Command).chain(GITHUB_READING_TOOLS.map(Use::Tool));
    let ways = Vec::from_iter(ways.map(|way| (way, rules.of(way))));
    if let Some((way, _)) = ways.iter().find(|(_, permission)| *permission == Permission::Allowed) {
        return met(format!("It may fetch the change with {}.", code(way.name())));
    }
    let (local, remote) = (Use::Command(LOCAL_READING_COMMANDS[0]), Use::Command(FETCHING_COMMANDS[0]));
    let (has_git, on_disk) = (rules.of(local).may_be_given(), scenario.and_then(|scenario| on_disk(run, scenario)));
    let told = |way: Use| format!("It is told to run {}, and may not.", code(way.name()));
    let (cause, is_minor) = match on_disk {
        _ if !has_git && brief.orders(local.name()) && !rules.of(remote).may_be_given() => {
            (rules.refusal(local, &told(local)), false)
        }
        _ if rules.of(remote).may_be_given() || super::delivery::may_reach_github(&rules) => return unknown(),
        _ if brief.orders(remote.name()) => {
            (rules.refusal(remote, &told(remote)), has_git && on_disk.is_none_or(|on_disk| on_disk == OnDisk::History))
        }
        Some(OnDisk::Nothing) if brief.typed.is_none() || run.release.is_some() => (
            rules.refusal(remote, "The pull request is not what the job checks out, and the review may not fetch it."),
            !brief.orders(local.name()),
        ),
        Some(OnDisk::Files | OnDisk::History) if has_git => return met("The pull request is checked out.".to_owned()),
        _ => return unknown(),
    };
    Some(Requirement::Change.unmet(cause).minor_if(is_minor || rules.may_be_overruled()))
}

/// A diff that its script gives it.
fn piped_change(run: &Run, scenario: Option<&Scenario>) -> Option<Need> {
    let mut readers = run.plumbing().fed_by.iter().filter(|command| command.does(Operation::ReadsChange));
    if let Some(fetching) = readers.clone().find(|command| !command.is("git")) {
        return Some(Requirement::Change.met(run.at(fetching.line, "Its script fetches the change for it.")));
    }
    let diff = readers.find(|command| command.is("git diff"))?;
    let on_disk = scenario
        .and_then(|scenario| on_disk(run, scenario))
        .filter(|_| !run.script_has(&["fetch", "checkout", "clone", "switch", "pull"]));
    let names_a_revision = diff.words[2..].iter().any(|word| !Argument::of(&word.text).is_option());
    Some(match on_disk {
        Some(OnDisk::Nothing) => {
            let text = "The pull request is not what the job checks out, so this is not its diff. Use `gh pr diff`, with the pull request's number.";
            Requirement::Change.unmet(run.at(diff.line, text))
        }
        Some(OnDisk::Files) if names_a_revision => {
            let text = "The checkout has one commit, and so nothing to compare it with. Give it `fetch-depth: 0`.";
            Requirement::Change.absent(run.at(diff.line, text))
        }
        _ => Requirement::Change.met(run.at(diff.line, "Its script gives it the diff.")),
    })
}

/// Whether its prompt may hold the diff, or name a file that an earlier step made.
fn is_handed_the_change(run: &Run) -> bool {
    let Some(prompt) = run.input("prompt") else {
        return run.site.invocation.stdin.is_some()
            || run.flags.prompt.contains(UNKNOWN) && !run.brief.orders("gh pr diff");
    };
    let is_computed = |context: &str| matches!(context_name(context), "steps" | "needs" | "env");
    let fetches = |step: &&Step| steps::is_opaque(step) || steps::has_word(step, &["diff", "api", "curl"]);
    let mut fetching = run.earlier_steps().filter(fetches);
    let is_in_the_prompt = prompt.expression.contexts().any(is_computed);
    fetching.any(|step| is_in_the_prompt || run.brief.files.iter().any(|file| steps::names_file(step, file)))
}
