//! The container's entrypoint: one event in; a verdict, annotations, a summary and a review out.

mod inputs;
mod runner;
mod verify;

use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::base::variables::variable;
use crate::base::wording::code;
use crate::github::event::{MergeGroupEvent, PullEvent, Push};
use crate::github::judge::Judge;
use crate::github::pull::Pull;
use crate::github::reruns::Reruns;
use crate::github::{ApiError, Client, Endpoint, review};
use crate::policy::central::Broken;
use crate::report::{Report, annotations, escape, markdown, sarif};
use inputs::{DEPENDABOT_HINT, Inputs, is_dependabots};
use runner::{Event, append, required, set_outputs};

/// The runner drops a summary over 1 MiB.
const MAX_SUMMARY_BYTES: usize = 900_000;
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(90);

/// Whether the step passes. An error is a check that could not be made, whatever `fail-on` says.
pub fn run() -> Result<bool> {
    inputs::execution_file().map_or_else(check, |file| verify::run(&file)).inspect_err(|error| {
        let cause = escape::error(error);
        _ = writeln!(std::io::stdout(), "::error title=forkfence could not check::{}", annotations::data(&cause));
        _ = append("GITHUB_STEP_SUMMARY", &markdown::could_not_check(&cause));
        _ = append("GITHUB_OUTPUT", "verdict=error\nerrors=0\nwarnings=0\n");
    })
}

fn check() -> Result<bool> {
    let inputs = Inputs::from_env()?;
    let event = Event::from_env()?;
    let repository = required("GITHUB_REPOSITORY")?;
    let endpoint = Endpoint::from_env()?;
    let client = endpoint.client(Some(inputs.token.clone()), RATE_LIMIT_PATIENCE);
    let policy_client = inputs
        .policy_token
        .clone()
        .map_or_else(|| client.clone(), |token| endpoint.client(Some(token), RATE_LIMIT_PATIENCE));
    let mut judge = Judge::new(&client, &policy_client, &repository);
    (judge.version, judge.imposed) = (inputs.version, inputs.policy.clone());

    let judged = judge_event(&mut judge, &client, &repository, &event);
    let lacks_secrets = inputs.policy_token.is_none() && is_dependabots();
    let Judged { mut report, pull, pushed } = match judged {
        Err(error) if lacks_secrets && error.is::<Broken>() => bail!("{error}. {DEPENDABOT_HINT}"),
        judged => judged?,
    };
    if lacks_secrets && judge.has_unread_team {
        report.notes.push(format!("{DEPENDABOT_HINT}."));
    }
    report.is_advisory = inputs.fail_on.is_none();
    // With `fail-on: never` the step passes, and the verdict still says what was found.
    let failed = report.fails_at(inputs.fail_on.unwrap_or(Level::Error));
    if let Some(pull) = pull.as_ref().filter(|_| !report.approvers.is_empty())
        && let Some(own_id) = variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok())
    {
        let (has_passed, approved_at) = (!failed, judge.approved_at);
        let reruns = Reruns { client: &client, repository: &repository, own_id, pull, has_passed, approved_at };
        report.notes.extend(reruns.start_next());
    }
    if let Some(pull) = &pull
        && inputs.comment
        && let Err(error) = review::post(&client, &repository, pull, &report, failed)
    {
        let why = match ApiError::refusal(&error) {
            Some(403 | 404) => "The token cannot write reviews, as on a pull request from a fork".to_owned(),
            _ => format!("The review could not be posted ({})", code(&format!("{error:#}"))),
        };
        report.notes.push(format!("{why}, so the annotations carry the findings."));
    }
    if let Some(path) = &inputs.sarif_file {
        let state =
            pushed.map(|commit| judge.audit(&commit)).transpose()?.map(|state| with_findings_of(&report, state));
        write_sarif(path, state.as_ref().unwrap_or(&report))?;
    }
    publish(&report, failed)?;
    Ok(!failed || inputs.fail_on.is_none())
}

struct Judged {
    report: Report,
    pull: Option<Pull>,
    /// The commit that a push leaves its branch at.
    pushed: Option<String>,
}

fn judge_event(judge: &mut Judge, client: &Client, repository: &str, event: &Event) -> Result<Judged> {
    let alone = |report| Judged { report, pull: None, pushed: None };
    Ok(match &*event.name {
        "pull_request" | "pull_request_target" | "pull_request_review" => {
            let sent = event.payload::<PullEvent>()?.pull_request;
            let now = Pull::get(client, repository, sent.number)?;
            // The verdict is for the commit that the run is on, against the base as it is now.
            let pull = if now.is_older_than(sent.updated_at) {
                sent
            } else {
                Pull { head: sent.head, updated_at: sent.updated_at, ..now }
            };
            Judged { report: judge.pull_request(&pull)?, pull: Some(pull), pushed: None }
        }
        "merge_group" => alone(judge.merge_group(&event.payload::<MergeGroupEvent>()?.merge_group)?),
        "push" => {
            let push: Push = event.payload()?;
            Judged { pushed: (!push.is_deletion()).then(|| push.head().to_owned()), ..alone(judge.push(&push)?) }
        }
        _ => alone(judge.audit(&required("GITHUB_SHA")?)?),
    })
}

/// Code scanning closes each alert that an upload lacks, so a push must upload all that is true of
/// its commit, and not only what is new.
fn with_findings_of(change: &Report, mut state: Report) -> Report {
    let new: HashSet<String> = change.findings.iter().map(Finding::fingerprint).collect();
    state.findings.retain(|finding| !new.contains(&finding.fingerprint()));
    state.findings.splice(0..0, change.findings.iter().cloned());
    state
}

fn write_sarif(path: &str, report: &Report) -> Result<()> {
    let folder = std::path::Path::new(path).parent().unwrap_or(".".as_ref());
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(path, sarif::render(report)))
        .with_context(|| format!("cannot write the input `sarif-file`, {path}"))
}

fn publish(report: &Report, failed: bool) -> Result<()> {
    let verdict = if failed { "fail" } else { "pass" };
    let notes: String = report.notes.iter().map(|note| format!("note: {}\n", escape::one_line(note))).collect();
    writeln!(
        std::io::stdout(),
        "{}{notes}{verdict}: {} (assuming Claude Code {})",
        annotations::render(report),
        report.tally(),
        report.claude_code
    )?;
    append("GITHUB_STEP_SUMMARY", &markdown::render(report, failed, MAX_SUMMARY_BYTES))?;
    set_outputs(failed, report.count(Level::Error), report.count(Level::Warning))
}
