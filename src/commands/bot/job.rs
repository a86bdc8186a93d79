//! Jobs, and which events ask for them. They are stored as JSON, so fields are only ever added.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::github::event::{MergeGroup, Push};

pub const EVENTS: [&str; 6] =
    ["pull_request", "pull_request_review", "merge_group", "push", "check_run", "check_suite"];

#[derive(Clone, Deserialize, Serialize)]
pub struct Job {
    pub installation: i64,
    pub repository: String,
    pub task: Task,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    /// The head is read again when the job runs.
    Pull {
        number: u64,
        #[serde(flatten)]
        seen: Sighting,
    },
    MergeGroup(MergeGroup),
    Push(Push),
    Rerun {
        sha: String,
    },
    /// Writes a commit's check run from the standings.
    Publish {
        sha: String,
    },
}

/// The newest state that a pull request is known to have had. Both events and replies can be late.
#[derive(Clone, Deserialize, Serialize)]
pub struct Sighting {
    pub head_hint: String,
    /// When it last changed. A reply from before then is stale.
    pub updated_at: Option<Timestamp>,
    /// Another head was seen with the same time, which is in whole seconds.
    #[serde(default)]
    pub is_tied: bool,
}

impl Sighting {
    pub fn new(head: &str, updated_at: Option<Timestamp>) -> Self {
        Self { head_hint: head.to_owned(), updated_at, is_tied: false }
    }

    pub fn newest(self, other: Self) -> Self {
        match self.updated_at.cmp(&other.updated_at) {
            Ordering::Greater => self,
            Ordering::Less => other,
            Ordering::Equal => {
                Self { is_tied: self.is_tied || other.is_tied || self.head_hint != other.head_hint, ..self }
            }
        }
    }
}

impl Job {
    /// This job in place of an earlier one of its name, whose event may have been the newer.
    pub fn replacing(mut self, earlier: Self) -> Self {
        if let (Task::Pull { seen, .. }, Task::Pull { seen: before, .. }) = (&mut self.task, earlier.task) {
            *seen = seen.clone().newest(before);
        }
        self
    }

    /// Jobs of one name are one job, and never run at the same time.
    pub fn name(&self) -> String {
        let task = match &self.task {
            Task::Pull { number, .. } => format!("pull {number}"),
            Task::MergeGroup(group) => format!("merge_group {}", group.head_sha),
            Task::Push(push) => format!("push {} {}", push.after, push.reference),
            Task::Rerun { sha } => format!("rerun {sha}"),
            Task::Publish { sha } => format!("publish {sha}"),
        };
        format!("{} {} {task}", self.installation, self.repository)
    }

    pub fn with(&self, task: Task) -> Self {
        Self { installation: self.installation, repository: self.repository.clone(), task }
    }

    /// The jobs that a delivery asks for. An error is a payload that lacks what its event promises.
    pub fn from_event(event: &str, payload: &Value) -> serde_json::Result<Vec<Self>> {
        fn field<T: serde::de::DeserializeOwned>(payload: &Value, pointer: &str) -> serde_json::Result<T> {
            T::deserialize(payload.pointer(pointer).unwrap_or(&Value::Null))
        }
        let pull = |pull: &Value| {
            Ok(Task::Pull {
                number: field(pull, "/number")?,
                seen: Sighting::new(&field::<String>(pull, "/head/sha")?, field(pull, "/updated_at")?),
            })
        };
        let tasks = match (event, payload["action"].as_str().unwrap_or_default()) {
            ("pull_request", "opened" | "reopened" | "synchronize" | "closed")
            | ("pull_request_review", "dismissed") => vec![pull(&payload["pull_request"])?],
            ("pull_request", "edited") if !payload["changes"]["base"].is_null() => {
                vec![pull(&payload["pull_request"])?]
            }
            // Our own review is a comment, and must not start another round.
            ("pull_request_review", "submitted")
                if !payload["review"]["state"]
                    .as_str()
                    .is_some_and(|state| state.eq_ignore_ascii_case("commented")) =>
            {
                vec![pull(&payload["pull_request"])?]
            }
            ("merge_group", "checks_requested") => vec![Task::MergeGroup(field(payload, "/merge_group")?)],
            ("push", _) => Some(field::<Push>(payload, "")?)
                .filter(|push| push.branch().is_some() && !push.is_deletion())
                .map(Task::Push)
                .into_iter()
                .collect(),
            ("check_run" | "check_suite", "rerequested") => {
                let sha: String = field(&payload[event], "/head_sha")?;
                // For a fork the list is empty, and the check run's own id has the number.
                let listed = payload[event]["pull_requests"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|pull| pull["number"].as_u64());
                let numbers = listed.chain(payload[event]["external_id"].as_str().and_then(|id| id.parse().ok()));
                numbers
                    .map(|number| Task::Pull { number, seen: Sighting::new(&sha, None) })
                    .chain([Task::Rerun { sha: sha.clone() }])
                    .collect()
            }
            _ => Vec::new(),
        };
        tasks
            .into_iter()
            .map(|task| {
                Ok(Self {
                    installation: field(payload, "/installation/id")?,
                    repository: field(payload, "/repository/full_name")?,
                    task,
                })
            })
            .collect()
    }
}
