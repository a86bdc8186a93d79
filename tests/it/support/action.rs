//! Runs `forkfence action` as the runner would.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::github::{GitHub, REPOSITORY, TOKEN};
use super::repo::Repo;
use super::{Ran, forkfence, items, run, text};

#[derive(Debug)]
pub struct Step {
    pub ran: Ran,
    pub outputs: String,
    pub summary: String,
    pub sarif: Value,
}

impl Step {
    /// The rules of the findings that are not waived, sorted and each once.
    pub fn rules(&self) -> Vec<&str> {
        let results = items(&self.sarif["runs"][0]["results"]).iter();
        results.map(|result| text(&result["ruleId"])).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

/// `variables` are added to the runner's, and replace them.
pub fn step(github: &GitHub, event: &str, payload: &Value, variables: &[(&str, &str)]) -> Step {
    let workspace = TempDir::new().unwrap();
    std::fs::write(workspace.path().join("event.json"), payload.to_string()).unwrap();
    let mut command = forkfence(workspace.path(), &["action"]);
    command.envs([
        ("GITHUB_EVENT_NAME", event),
        ("GITHUB_EVENT_PATH", "event.json"),
        ("GITHUB_REPOSITORY", REPOSITORY),
        ("GITHUB_API_URL", &github.url()),
    ]);
    command.envs([
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "summary"),
        ("INPUT_GITHUB-TOKEN", TOKEN),
        ("INPUT_SARIF-FILE", "out/forkfence.sarif"),
        ("INPUT_POLICY", ""),
    ]);
    let ran = run(command.envs(variables.iter().copied()));
    let read = |name: &str| std::fs::read_to_string(workspace.path().join(name)).unwrap_or_default();
    Step {
        ran,
        outputs: read("outputs"),
        summary: read("summary"),
        sarif: serde_json::from_str(&read("out/forkfence.sarif")).unwrap_or_default(),
    }
}

/// Pull request 1 of `acme/app`, from `topic` into `main`.
pub struct Scene {
    pub repo: Repo,
    pub github: GitHub,
}

impl Scene {
    pub fn new(base: Value, head: Value) -> Self {
        Self::of(Repo::of_case(&json!({"base": base, "head": head})))
    }

    pub fn of(repo: Repo) -> Self {
        let github = GitHub::hosting(&repo);
        github.open(REPOSITORY, "topic");
        Self { repo, github }
    }

    pub fn push(&self, files: Value) {
        self.repo.commit("topic", &files);
        self.github.record_push(REPOSITORY, "topic", "author");
    }

    pub fn run(&self) -> Step {
        self.run_with(&[])
    }

    pub fn run_with(&self, variables: &[(&str, &str)]) -> Step {
        step(&self.github, "pull_request", &self.github.pull_event(REPOSITORY, "pull_request", 1), variables)
    }

    /// Sends an event about the pull request, lets `runner` run all that follows from it, and says
    /// whether the required check is then green.
    pub fn is_green_after(&self, event: &str, runner: Runner) -> bool {
        self.github.queue_run(event, self.github.pull_event(REPOSITORY, event, 1));
        while let Some(step) = self.next_run(runner) {
            assert!(step.ran.code < 2, "{step:?}");
        }
        self.github.is_green(&self.repo.tip("topic"))
    }

    /// Runs the run that waits, if one does.
    pub fn next_run(&self, runner: Runner) -> Option<Step> {
        let (id, run) = self.github.start_run()?;
        let step = runner(&run.event, &run.payload, &[("GITHUB_RUN_ID", &id.to_string())]);
        self.github.finish_run(id, step.ran.code == 0);
        Some(step)
    }

    pub fn push_to_base(&self, files: Value) {
        self.repo.commit("main", &files);
        self.github.record_push(REPOSITORY, "main", "colleague");
    }

    /// What GitHub may do after "Update branch".
    pub fn move_approvals_to_head(&self) {
        self.github.change_pull(REPOSITORY, 1, |pull| {
            let approvals = pull.reviews.iter_mut().filter(|review| review["state"] == "APPROVED");
            approvals.for_each(|review| review["commit_id"] = json!(self.repo.tip("topic")));
        });
    }

    /// Presses "Update branch".
    pub fn update_branch(&self, by: &str) {
        self.repo.merge("topic", "main");
        self.github.record_push(REPOSITORY, "topic", by);
    }

    pub fn dismiss_approvals(&self) {
        self.github.change_pull(REPOSITORY, 1, |pull| {
            let approvals = pull.reviews.iter_mut().filter(|review| review["state"] == "APPROVED");
            approvals.for_each(|review| review["state"] = json!("DISMISSED"));
        });
    }

    pub fn pull(&self) -> super::github::Pull {
        self.github.pull(REPOSITORY, 1)
    }
}

/// Runs the Action on an event's name and payload, with further variables.
pub type Runner<'a> = &'a dyn Fn(&str, &Value, &[(&str, &str)]) -> Step;
