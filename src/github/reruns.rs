//! Each workflow run makes a check run of its own, and a required check needs them all to pass. So
//! after an approval, the runs that failed before it must run again.
//!
//! A concurrency group lets one run wait, and cancels it when another comes. So one run is restarted at
//! a time, none while another waits, and each run that passes starts the next.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::pull::Pull;
use super::{ApiError, Client};
use crate::base::wording::code;

/// Under `cancel-in-progress`, two runs would otherwise cancel and restart each other for ever.
const MAX_ATTEMPTS: u32 = 5;
const ROUNDS_IN_AN_OUTAGE: usize = 3;
const WHAT_TO_PRESS: &str = "press \"Re-run all jobs\"";

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    workflow_id: u64,
    event: String,
    status: Option<String>,
    conclusion: Option<String>,
    run_attempt: u32,
    run_started_at: Timestamp,
    html_url: String,
}

impl Run {
    fn is_waiting(&self) -> bool {
        matches!(self.status.as_deref(), Some("queued" | "pending"))
    }

    fn was_cancelled(&self) -> bool {
        self.conclusion.as_deref() == Some("cancelled")
    }

    /// Not `action_required`: running that again would release what a maintainer has yet to allow.
    fn has_failed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("failure" | "timed_out"))
    }
}

pub struct Reruns<'a> {
    pub client: &'a Client,
    pub repository: &'a str,
    /// The run that we are in.
    pub own_id: u64,
    /// With the head that this run has checked.
    pub pull: &'a Pull,
    pub has_passed: bool,
    /// When the approval that let it pass was given.
    pub approved_at: Option<Timestamp>,
}

/// A run that keeps the required check from turning green.
struct Blocker {
    run: Run,
    may_restart: bool,
}

impl Reruns<'_> {
    /// Starts one blocking run again, and gives what a person should be told.
    pub fn start_next(&self) -> Option<String> {
        let mut round = 1;
        loop {
            let Blocker { run, may_restart } = match self.next_blocker() {
                Ok(blocker) => blocker?,
                Err(error) if self.has_passed && self.approved_at.is_some() => {
                    return Some(could_not_restart("it from the pull request's Checks tab", &error));
                }
                Err(_) => return None,
            };
            let link = code(&run.html_url);
            if !may_restart {
                return Some(format!(
                    "Another run of this check still blocks the merge. Open {link} and {WHAT_TO_PRESS}."
                ));
            }
            let path = format!("/repos/{}/actions/runs/{}/rerun", self.repository, run.id);
            match self.client.create::<IgnoredAny>(&path, &json!({})) {
                // It may be cancelled or meet an outage, and then nothing else would say so.
                Ok(_) => {
                    return Some(format!(
                        "An earlier run of this check is being run again. If it stays red, open {link} and {WHAT_TO_PRESS}."
                    ));
                }
                Err(error)
                    if round < ROUNDS_IN_AN_OUTAGE && matches!(ApiError::of(&error), Some(ApiError::Outage(_))) =>
                {
                    round += 1
                }
                Err(error) => return Some(could_not_restart(&link, &error)),
            }
        }
    }

    fn next_blocker(&self) -> Result<Option<Blocker>> {
        // A run for an old head starts nothing of its own, but may have taken the place of the new head's.
        let now = Pull::get(self.client, self.repository, self.pull.number)?;
        let is_superseded = now.head.sha != self.pull.head.sha && !now.is_older_than(self.pull.updated_at);
        if !now.is_open() || !(is_superseded || self.has_passed) {
            return Ok(None);
        }
        let head = if is_superseded { &now.head.sha } else { &self.pull.head.sha };
        let approved_at = self.approved_at.filter(|_| !is_superseded);

        let actions = format!("/repos/{}/actions", self.repository);
        let own: Run = self.client.get(&format!("{actions}/runs/{}", self.own_id))?;
        let listed: Runs =
            self.client.get(&format!("{actions}/workflows/{}/runs?head_sha={head}&per_page=100", own.workflow_id))?;
        let mut runs = listed.workflow_runs;
        runs.retain(|run| run.id != own.id && run.event.starts_with("pull_request"));
        if runs.iter().any(Run::is_waiting) {
            return Ok(None);
        }
        runs.retain(|run| run.was_cancelled() || (run.has_failed() && approved_at.is_some()));
        // One that has failed since the approval met an outage, or fails in another job. Only a new
        // event restarts it, so that two such runs do not take turns.
        let may_restart = |run: &Run| {
            approved_at.is_some_and(|time| run.run_started_at <= time)
                || (run.run_attempt < MAX_ATTEMPTS && (run.was_cancelled() || own.run_attempt == 1))
        };
        let blockers = runs.into_iter().map(|run| Blocker { may_restart: may_restart(&run), run });
        Ok(blockers.min_by_key(|blocker| !blocker.may_restart))
    }
}

fn could_not_restart(which: &str, error: &anyhow::Error) -> String {
    let why = match ApiError::refusal(error) {
        Some(403 | 404) => "forkfence does that itself where the workflow has `actions: write`, \
                            which a pull request from a forked repository never gets."
            .to_owned(),
        _ => format!("forkfence tried to, and failed: {}.", code(&format!("{error:#}"))),
    };
    format!("An earlier run of this check still blocks the merge. Open {which} and {WHAT_TO_PRESS}. {why}")
}
