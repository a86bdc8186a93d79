//! Each workflow run makes a check run of its own, and a required check needs them all to pass. So
//! after an approval, the runs that failed before it must run again.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{ApiError, Client};
use crate::base::wording::code;

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    workflow_id: u64,
    event: String,
    conclusion: Option<String>,
    run_attempt: u32,
    run_started_at: Timestamp,
    html_url: String,
}

pub struct Reruns<'a> {
    pub client: &'a Client,
    pub repository: &'a str,
    /// The run that we are in.
    pub own_id: u64,
    pub head: &'a str,
    pub approved_at: Timestamp,
}

impl Reruns<'_> {
    /// Starts one red run again, which will start the next: a concurrency group lets only one wait.
    /// Gives what a person should be told.
    pub fn start_next(&self) -> Option<String> {
        let (error, which) = match self.next_red() {
            Ok(None) => return None,
            Ok(Some(run)) => {
                let path = format!("/repos/{}/actions/runs/{}/rerun", self.repository, run.id);
                (self.client.create::<IgnoredAny>(&path, &json!({})).err()?, code(&run.html_url))
            }
            Err(error) => (error, "it from the pull request's Checks tab".to_owned()),
        };
        let why = match ApiError::refusal(&error) {
            Some(403 | 404) => "forkfence does that itself where the workflow has `actions: write`, \
                                which a pull request from a forked repository never gets."
                .to_owned(),
            _ => format!("forkfence tried to, and failed: {}.", code(&format!("{error:#}"))),
        };
        Some(format!(
            "The approval counts, but a run of this check that failed before it still blocks the merge. \
             Open {which} and press \"Re-run all jobs\". {why}"
        ))
    }

    fn next_red(&self) -> Result<Option<Run>> {
        let actions = format!("/repos/{}/actions", self.repository);
        let own: Run = self.client.get(&format!("{actions}/runs/{}", self.own_id))?;
        let runs: Runs = self
            .client
            .get(&format!("{actions}/workflows/{}/runs?head_sha={}&per_page=100", own.workflow_id, self.head))?;
        // One that has run since the approval fails for another reason, and is left alone.
        let is_outdated = |run: &Run| match run.conclusion.as_deref() {
            Some("cancelled") if run.run_attempt == 1 => true,
            None | Some("success" | "skipped" | "neutral") => false,
            Some(_) => run.run_started_at <= self.approved_at,
        };
        Ok(runs.workflow_runs.into_iter().find(|run| run.event.starts_with("pull_request") && is_outdated(run)))
    }
}
