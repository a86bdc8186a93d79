//! Workflow runs. Each makes a check run of its own, and a required check needs them all to pass.

use serde_json::{Value, json};

use super::{Call, GitHub, REPOSITORY, Reply, State, refusal};

#[derive(Clone)]
pub struct Run {
    pub event: String,
    pub payload: Value,
    attempt: u32,
    started_at: String,
    /// `queued`, `in_progress`, or its conclusion.
    pub state: &'static str,
}

impl GitHub {
    pub fn queue_run(&self, event: &str, payload: Value) {
        let run = Run { event: event.to_owned(), payload, attempt: 1, started_at: String::new(), state: "queued" };
        self.with(REPOSITORY, |hosted| hosted.runs.push(run));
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
    pub(super) fn answer_of_runs(&mut self, call: &Call) -> Reply {
        let hosted = self.repositories.get_mut(&call.repository).unwrap();
        let shown = |(id, run): (usize, &Run)| {
            let is_over = !matches!(run.state, "queued" | "in_progress");
            json!({
                "id": id, "workflow_id": 7, "event": run.event, "run_attempt": run.attempt,
                "head_sha": run.payload["pull_request"]["head"]["sha"], "conclusion": is_over.then_some(run.state),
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
            _ => {
                // In one concurrency group, a newly queued run cancels the one that was waiting.
                hosted.runs.iter_mut().filter(|run| run.state == "queued").for_each(|run| run.state = "cancelled");
                hosted.runs[id].state = "queued";
                hosted.runs[id].attempt += 1;
                (201, json!({}))
            }
        }
    }
}
