//! What a review needs of its workflow: a valid file, a trigger, a key, and no run that cancels it.

use super::need::{Need, Requirement};
use super::run::{Mode, Run};
use super::steps;
use crate::base::wording::{code, listed, nearest};
use crate::ci::{Canceller, PULL_REQUEST_ACTIVITIES, Pull, Scenario, Template, Trigger};
use crate::claude::CREDENTIALS;
use crate::launch::ci::action_release::{APP_LOGIN, CREDENTIAL_INPUTS, Product};
use crate::launch::invocation::{CiStep, Style};

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let Some(ci) = run.ci else { return Vec::new() };
    let has_own_key = run.site.invocation.style != Style::Remote || run.release.is_some();
    let key = has_own_key.then(|| run.on_each_event(|scenario| Some(key(run, ci, scenario)))).flatten();
    [Some(validity(run, ci)), trigger(run, ci), Some(cancellation(run, ci)), key, forks(run, ci)]
        .into_iter()
        .flatten()
        .collect()
}

fn validity(run: &Run, ci: &CiStep) -> Need {
    match ci.job.faults.iter().min_by_key(|fault| fault.may_be_new) {
        Some(fault) => {
            let text = format!("GitHub refuses the whole workflow, because {}.", fault.reason);
            Requirement::ValidWorkflow.unmet(run.at(fault.line, text)).minor_if(fault.may_be_new)
        }
        None => Requirement::ValidWorkflow.met(run.at(ci.job.workflow.line, "The workflow is valid.")),
    }
}

fn trigger(run: &Run, ci: &CiStep) -> Option<Need> {
    let (job, workflow) = (&ci.job, &ci.job.workflow);
    if super::schedule::switched_off_at(run).is_some() || workflow.triggers.is_empty() {
        return None;
    }
    let fails_on = |trigger: &Trigger, condition: &Template| {
        Scenario::all(trigger).all(|scenario| scenario.meets([condition]) == Some(false))
    };
    let rejection = |triggers: &[&Trigger]| {
        let mut conditions = job.conditions_of(ci.step());
        let rejecting =
            conditions.clone().find(|condition| triggers.iter().all(|trigger| fails_on(trigger, condition)));
        let condition = rejecting.or(conditions.next())?;
        let events = listed(&Vec::from_iter(triggers.iter().map(|trigger| code(&trigger.event))));
        let skipped = if job.awaited.contains(condition) {
            "this job is skipped, and the review's job with it"
        } else {
            "the review is skipped"
        };
        let text = format!("This `if` never holds on {events}, so {skipped}. Make the condition and `on` agree.");
        Some(Requirement::Trigger.unmet(run.at(condition.line, text)))
    };
    if run.scenarios.is_empty() {
        return rejection(&Vec::from_iter(&workflow.triggers));
    }
    if let Some((name, line)) = workflow.triggers.iter().flat_map(Trigger::unknown_activities).next() {
        let meant = nearest(name, PULL_REQUEST_ACTIVITIES.split(' ')).map(|meant| format!(" Did you mean `{meant}`?"));
        let text = format!(
            "GitHub is not known to send the type {}, so it starts nothing.{}",
            code(name),
            meant.unwrap_or_default()
        );
        return Some(Requirement::Trigger.unmet(run.at(*line, text)).minor_if(true));
    }
    // Another job may be what a trigger is there for.
    let starts_nothing = |trigger: &&Trigger| {
        trigger.is_pull_request()
            && workflow
                .jobs
                .iter()
                .all(|job| job.condition.as_ref().is_some_and(|condition| fails_on(trigger, condition)))
    };
    match workflow.triggers.iter().find(starts_nothing) {
        Some(unused) => Some(rejection(&[unused])?.minor_if(true)),
        None => {
            Some(Requirement::Trigger.met(run.at(workflow.line, "An event starts it, and its conditions can hold.")))
        }
    }
}

fn cancellation(run: &Run, ci: &CiStep) -> Need {
    let about_a_pull =
        run.scenarios.iter().filter(|scenario| scenario.trigger.is_pull_request() || scenario.trigger.is_comment());
    let count = about_a_pull.clone().count();
    let cancellers = about_a_pull.filter_map(|scenario| {
        // What the job's own token does starts no workflow.
        let comments_as_app =
            run.is_main_action() && run.mode(scenario) == Mode::Tag && run.input("github_token").is_none();
        ci.job.canceller(ci.step(), *scenario, comments_as_app.then_some(APP_LOGIN))
    });
    let cancellers = Vec::from_iter(cancellers);
    let hits_every_run = cancellers.iter().filter(|(canceller, _)| canceller.is_certain()).count() == count;
    let Some((canceller, line)) = cancellers.into_iter().min_by_key(|(canceller, _)| !canceller.is_certain()) else {
        return Requirement::Uncancelled.met(run.at(0, "No run that skips it is known to cancel it."));
    };
    let cure =
        "Move `concurrency` to the job, under an `if` that such a run fails, or set `cancel-in-progress: false`.";
    let text = match canceller {
        Canceller::OwnComment => format!("The review's own progress comment starts a run in this group, which cancels the review. {cure}"),
        Canceller::Skipped(event) => {
            format!("A run on {} joins this group and cancels the review, even when it then skips its own. {cure}", code(event))
        }
        Canceller::Deadlock => "Its workflow already holds this group, so GitHub cancels the job as a deadlock. Keep only one of the two.".to_owned(),
        Canceller::AnotherPull => {
            "Every pull request shares this group, so each cancels the review of another. Put the pull request's number in it.".to_owned()
        }
    };
    Requirement::Uncancelled.unmet(run.at(line, text)).minor_if(!hits_every_run)
}

/// The inputs and the variables that may give it a key.
fn credentials<'a>(run: &Run<'a>, ci: &'a CiStep) -> impl Iterator<Item = &'a Template> {
    let reads_variables = run.release.is_none_or(|release| release.product != Product::SecurityReview);
    let variables = CREDENTIALS.into_iter().filter(move |_| reads_variables).filter_map(|name| ci.step().env.get(name));
    CREDENTIAL_INPUTS.into_iter().filter_map(|name| run.input(name)).chain(variables)
}

fn gives_a_key(scenario: &Scenario, credential: &Template) -> bool {
    scenario.value(credential).as_text().is_none_or(|text| !matches!(text.trim(), "" | "false" | "0"))
}

fn key(run: &Run, ci: &CiStep, scenario: &Scenario) -> Need {
    let step = ci.step();
    if let Some(given) = credentials(run, ci).find(|credential| gives_a_key(scenario, credential)) {
        return Requirement::Key.met(run.at(given.line, "It is given a key."));
    }
    if !run.plumbing().credentials.iter().all(|name| !CREDENTIALS.contains(&&**name) || step.env.get(name).is_some()) {
        return Requirement::Key.met(run.at(0, "Its script gives it a key."));
    }
    let script_may_set_it = run.release.is_none()
        && (run.site.invocation.env_unknown
            || run.site.invocation.style != Style::Shell
            || run.script_has(&CREDENTIALS)
            || run.script_has(&[".credentials.json", "login"]));
    let may_export =
        |step| steps::is_opaque(step) || steps::has_word(step, &["GITHUB_ENV", ".claude", ".credentials.json"]);
    if !ci.job.is_hosted
        || step.env.is_open
        || script_may_set_it
        || run.earlier_steps().any(may_export)
        || run.session.settings.iter().any(|layer| layer.has_credentials)
    {
        return Requirement::Key
            .unknown(run.at(0, "Its key, if it has one, comes from the machine, a script or an earlier step."));
    }
    let misnamed = step.with.iter().find(|(name, _)| {
        let is_like_a_key =
            |known: &&str| known.ends_with(&name.to_lowercase().replace('-', "_")) || nearest(name, [*known]).is_some();
        run.ignored_input(name).is_some() && CREDENTIAL_INPUTS.iter().any(is_like_a_key)
    });
    let right_name =
        CREDENTIAL_INPUTS.into_iter().find(|name| run.release.is_some_and(|release| release.has_input(name)));
    Requirement::Key.unmet(match (credentials(run, ci).next(), misnamed, right_name) {
        (Some(empty), ..) if ci.job.names.len() > 1 => {
            run.at(empty.line, "This key is empty, because the job that calls the workflow does not pass it. Add `secrets: inherit` there.")
        }
        (Some(empty), ..) => run.at(empty.line, "This key is empty. Give it a secret."),
        (None, Some((name, input)), Some(right)) => {
            run.at(input.line, format!("It has no key, because the action has no input {}. Name it `{right}`.", code(name)))
        }
        (None, _, Some(right)) => run.at(0, format!("It has no key. Give it `{right}`, from a secret.")),
        (None, _, None) => run.at(0, "It has no key. Set `ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN` in its `env`, from a secret."),
    })
}

/// Most repositories never review these, so it is a fault only to stop.
fn forks(run: &Run, ci: &CiStep) -> Option<Need> {
    let from_forks = run
        .scenarios
        .iter()
        .filter(|scenario| scenario.trigger.is_pull_request())
        .map(|scenario| Scenario { pull: Pull::Forked, ..*scenario });
    let reached =
        Vec::from_iter(from_forks.filter(|scenario| scenario.meets(ci.job.conditions_of(ci.step())) != Some(false)));
    let line = reached.first().filter(|_| credentials(run, ci).next().is_some())?.trigger.line;
    Some(match reached.iter().find(|scenario| !scenario.checks_out_the_pull()) {
        Some(with_secrets) => Requirement::Forks
            .met(run.at(with_secrets.trigger.line, "A pull request from a forked repository gets its secrets.")),
        None => {
            let text = "On `pull_request`, a pull request from a forked repository gets no secrets, so its review now fails. \
                If that is meant, skip those with an `if`.";
            Requirement::Forks.absent(run.at(line, text)).minor_if(true)
        }
    })
}
