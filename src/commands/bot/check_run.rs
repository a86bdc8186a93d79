//! The one check run of a commit, which has the worst verdict of all that the commit heads.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::job::Task;
use super::standings::Standing;
use crate::github::Client;

const NAME: &str = "forkfence";
const MAX_SUMMARIES: usize = 3;

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
}

pub fn publish(client: &Client, app_id: &str, repository: &str, sha: &str, standings: &[Standing]) -> Result<()> {
    let mut worst_first: Vec<&Standing> = standings.iter().collect();
    worst_first
        .sort_by_key(|standing| ["fail", "error", "pass"].iter().position(|verdict| *verdict == standing.verdict));
    let Some(worst) = worst_first.first() else { return Ok(()) };
    let number =
        |standing: &Standing| if let Task::Pull { number, .. } = standing.job.task { Some(number) } else { None };
    let section = |standing: &&Standing| match number(standing).filter(|_| standings.len() > 1) {
        Some(number) => format!("## Pull request {number}\n\n{}", standing.summary),
        None => standing.summary.clone(),
    };
    let mut run = json!({
        "name": NAME,
        "external_id": number(worst).map(|number| number.to_string()).unwrap_or_default(),
        "status": "completed",
        // `neutral` would pass a required check, so what could not be checked fails.
        "conclusion": if worst.verdict == "pass" { "success" } else { "failure" },
        "output": {"title": worst.title, "summary": worst_first.iter().take(MAX_SUMMARIES).map(section).collect::<Vec<_>>().join("\n")},
    });
    // A workflow's job can have the same name, and is another App's.
    let existing: CheckRuns =
        client.get(&format!("/repos/{repository}/commits/{sha}/check-runs?check_name={NAME}&app_id={app_id}"))?;
    match existing.check_runs.iter().map(|run| run.id).max() {
        Some(id) => client.update::<IgnoredAny>(
            http::Method::PATCH,
            &format!("/repos/{repository}/check-runs/{id}"),
            Some(&run),
        )?,
        None => {
            run["head_sha"] = json!(sha);
            client.create(&format!("/repos/{repository}/check-runs"), &run)?
        }
    };
    Ok(())
}
