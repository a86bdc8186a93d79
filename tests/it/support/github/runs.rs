//! Workflow runs. Each makes a check run of its own, and a required check needs them all to pass.
//! All are in one concurrency group, so a run that joins it cancels the one that was waiting.

use serde_json::{Value, json};

use super::{ApiCall, GitHub, REPOSITORY, Reply, State, refusal};

#[derive(Clone)]
pub struct Run {
    pub event: String,
    pub payload: Value,
    pub attempt: u32,
    started_at: String,
    /// `queued`, `in_progress`, or its conclusion.
    pub state: &'static str,
}

fn evict_waiting(runs: &mut [Run]) {
    runs.iter_mut().filter(|run| run.state == "queued").for_each(|run| run.state = "cancelled");
}

/// This also releases a run that is held for a maintainer.
fn rerun(runs: &mut [Run], id: usize, now: String) {
    evict_waiting(runs);
    (runs[id].state, runs[id].attempt, runs[id].started_at) = ("queued", runs[id].attempt + 1, now);
}

impl GitHub {
    /// A person presses "Re-run all jobs".
    pub fn rerun(&self, id: usize) {
        let (_, now) = self.state().tick();
        self.with(REPOSITORY, |hosted| rerun(&mut hosted.runs, id, now));
    }

    pub fn runs(&self) -> Vec<Run> {
        self.with(REPOSITORY, |hosted| hosted.runs.clone())
    }

    pub fn queue_run(&self, event: &str, payload: Value) {
        let (_, started_at) = self.state().tick();
        let run = Run { event: event.to_owned(), payload, attempt: 1, started_at, state: "queued" };
        self.with(REPOSITORY, |hosted| {
            evict_waiting(&mut hosted.runs);
            hosted.runs.push(run);
        });
    }

    /// Starts the oldest queued run, and gives its id.
    pub fn start_run(&self) -> Option<(usize, Run)> {
        let (_, now) = self.state().tick();
        self.with(REPOSITORY, |hosted| {
            let (id, run) = hosted.runs.iter_mut().enumerate().find(|(_, run)| run.state == "queued")?;
            (run.state, run.started_at) = ("in_progress", now);
            Some((id, run.clone()))
        })
    }

    pub fn finish_run(&self, id: usize, passed: bool) {
        self.with(REPOSITORY, |hosted| hosted.runs[id].state = if passed { "success" } else { "failure" });
    }

    pub fn is_green(&self, sha: &str) -> bool {
        self.with(REPOSITORY, |hosted| {
            let mut runs =
                hosted.runs.iter().filter(|run| run.payload["pull_request"]["head"]["sha"] == sha).peekable();
            runs.peek().is_some() && runs.all(|run| run.state == "success")
        })
    }
}

impl State {
    pub(super) fn answer_of_runs(&mut self, call: &ApiCall) -> Reply {
        let (_, now) = self.tick();
        let hosted = self.repositories.get_mut(&call.repository).unwrap();
        let shown = |(id, run): (usize, &Run)| {
            let is_over = !matches!(run.state, "queued" | "in_progress");
            json!({
                "id": id, "workflow_id": 7, "event": run.event, "run_attempt": run.attempt,
                "head_sha": run.payload["pull_request"]["head"]["sha"], "conclusion": is_over.then_some(run.state),
                "status": if is_over { "completed" } else { run.state },
                "run_started_at": run.started_at, "html_url": format!("http://127.0.0.1/{REPOSITORY}/actions/runs/{id}"),
            })
        };
        let mut runs: Vec<Value> = hosted.runs.iter().enumerate().map(shown).collect();
        let id: usize = call.parameters[0].parse().unwrap();
        match call.operation {
            "actions/get-workflow-run" => (200, runs.remove(id)),
            "actions/list-workflow-runs" => {
                runs.retain(|run| run["head_sha"] == call.query["head_sha"]);
                runs.reverse();
                (200, json!({"workflow_runs": runs}))
            }
            _ if !self.may_rerun => refusal(403, "Resource not accessible by integration"),
            _ if runs[id]["status"] != "completed" => refusal(403, "This workflow is already running"),
            _ => {
                rerun(&mut hosted.runs, id, now);
                (201, json!({}))
            }
        }
    }
}
