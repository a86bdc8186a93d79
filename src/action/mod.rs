//! The container's entrypoint: one event in; a verdict, annotations, a summary and a review out.

mod inputs;

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::catalog::Level;
use crate::github::event::{MergeGroupEvent, PullEvent};
use crate::github::judge::Judge;
use crate::github::pull::Pull;
use crate::github::{ApiError, Endpoint, review};
use crate::report::{Report, annotations, escape, markdown, sarif};
use crate::variables::variable;
use crate::wording::code;
use inputs::Inputs;

/// The runner drops a summary over 1 MiB.
const MAX_SUMMARY_BYTES: usize = 900_000;
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(90);

/// Whether the step passes. An error is a check that could not be made, whatever `fail-on` says.
pub fn run() -> Result<bool> {
    check().inspect_err(|error| {
        let cause = escape::error(error);
        _ = writeln!(std::io::stdout(), "::error title=forkfence could not check::{}", annotations::data(&cause));
        _ = append("GITHUB_STEP_SUMMARY", &markdown::could_not_check(&cause));
        _ = append("GITHUB_OUTPUT", "verdict=error\nerrors=0\nwarnings=0\n");
    })
}

fn check() -> Result<bool> {
    let inputs = Inputs::from_env()?;
    let event = required("GITHUB_EVENT_NAME")?;
    let payload_path = required("GITHUB_EVENT_PATH")?;
    let payload = std::fs::read(&payload_path)
        .with_context(|| format!("cannot read the event file {payload_path}; check GITHUB_EVENT_PATH"))?;
    let repository = required("GITHUB_REPOSITORY")?;
    let endpoint = Endpoint::from_env()?;
    let client = endpoint.client(Some(inputs.token.clone()), RATE_LIMIT_PATIENCE);
    let policy_client = inputs
        .policy_token
        .clone()
        .map_or_else(|| client.clone(), |token| endpoint.client(Some(token), RATE_LIMIT_PATIENCE));
    let mut judge = Judge::new(&client, &policy_client, &repository);
    (judge.version, judge.imposed) = (inputs.version, inputs.policy.clone());

    let (mut report, pull) = match &*event {
        "pull_request" | "pull_request_target" | "pull_request_review" => {
            let sent = parse::<PullEvent>(&payload, &event)?.pull_request;
            // The verdict is for the commit that the run is on, against the base as it is now.
            let pull = Pull { head: sent.head, ..Pull::get(&client, &repository, sent.number)? };
            (judge.pull_request(&pull)?, Some(pull))
        }
        "merge_group" => (judge.merge_group(&parse::<MergeGroupEvent>(&payload, &event)?.merge_group)?, None),
        "push" => (judge.push(&parse(&payload, &event)?)?, None),
        _ => (judge.audit(&required("GITHUB_SHA")?)?, None),
    };
    // With `fail-on: never` the step passes, and the verdict still says what was found.
    let failed = report.fails_at(inputs.fail_on.unwrap_or(Level::Error));
    if let Some(Err(error)) =
        pull.filter(|_| inputs.comment).map(|pull| review::post(&client, &repository, &pull, &report, failed))
    {
        let why = match ApiError::refusal(&error) {
            Some(403 | 404) => "The token cannot write reviews, as on a pull request from a fork".to_owned(),
            _ => format!("The review could not be posted ({})", code(&format!("{error:#}"))),
        };
        report.notes.push(format!("{why}, so the annotations carry the findings."));
    }
    publish(&report, failed, &inputs)?;
    Ok(!failed || inputs.fail_on.is_none())
}

fn publish(report: &Report, failed: bool, inputs: &Inputs) -> Result<()> {
    if let Some(path) = &inputs.sarif_file {
        let folder = std::path::Path::new(path).parent().unwrap_or(".".as_ref());
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(path, sarif::render(report)))
            .with_context(|| format!("cannot write the input `sarif-file`, {path}"))?;
    }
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
    append(
        "GITHUB_OUTPUT",
        &format!(
            "verdict={verdict}\nerrors={}\nwarnings={}\n",
            report.count(Level::Error),
            report.count(Level::Warning)
        ),
    )
}

fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| {
        format!("{name} is not set; `forkfence action` runs in GitHub Actions, and `forkfence check` anywhere else")
    })
}

fn parse<T: DeserializeOwned>(payload: &[u8], event: &str) -> Result<T> {
    serde_json::from_slice(payload)
        .with_context(|| format!("the event file is not a `{event}` payload; check GITHUB_EVENT_PATH"))
}

/// Adds to the file that a variable names, if it is set.
fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).with_context(|| format!("cannot write {name}, {path}"))
}
