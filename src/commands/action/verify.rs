//! The Action when it is given `execution-file`: it judges that run, and not the pull request.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::inputs;
use super::runner::{Event, append, required, set_outputs};
use crate::base::rule::Level;
use crate::base::variables::variable;
use crate::base::wording::code;
use crate::ci::Workflow;
use crate::commands::verify::{self, Run, Verification};
use crate::github::posts::Posts;
use crate::github::pull::{self, Pull, Repository, User, login};
use crate::github::{Client, Endpoint, contents};
use crate::source::syntax::{text, yaml};

/// Where the runner mounts its temporary folder in a container.
const MOUNTED_TEMP: &str = "/github/runner_temp";

/// Whether the step passes. An empty `file` is a review that gave no output.
pub fn run(file: &str) -> Result<bool> {
    let fail_on = inputs::fail_on()?;
    let record = if file.is_empty() { None } else { verify::read(&locate(Path::new(file)))? };
    let shown = look_up(file, record.as_ref());
    let mut verification = match &shown {
        Ok(Shown::EditedWorkflow) => Verification::of_edited_workflow(),
        Ok(Shown::Posts(posts)) => Verification::of(record.as_ref(), Some(posts))?,
        Ok(Shown::Nothing) | Err(_) => Verification::of(record.as_ref(), None)?,
    };
    verification.notes.extend(shown.err().map(|error| {
        format!(
            "The pull request could not be looked up, which takes `pull-requests: read`, \
             so this is the record's answer alone: {}.",
            code(&format!("{error:#}"))
        )
    }));

    let failed = verification.fails_at(fail_on.unwrap_or(Level::Error));
    write!(std::io::stdout(), "{}", verification.workflow_commands())?;
    append("GITHUB_STEP_SUMMARY", &verification.markdown())?;
    set_outputs(failed, verification.count(Level::Error), verification.count(Level::Warning))?;
    append("GITHUB_OUTPUT", &format!("outcome={}\n", verification.outcome))?;
    Ok(!failed || fail_on.is_none())
}

/// What the pull request adds to the record.
enum Shown {
    Nothing,
    EditedWorkflow,
    Posts(Posts),
}

fn look_up(file: &str, record: Option<&Run>) -> Result<Shown> {
    let Some(pull) = PullRequest::of_event()? else { return Ok(Shown::Nothing) };
    Ok(match record.and_then(|run| run.began) {
        Some(began) => Shown::Posts(Posts::since(&pull.client, &pull.repository, pull.number, &pull.author, began)?),
        None if file.is_empty() && pull.changes_the_review()? => Shown::EditedWorkflow,
        None => Shown::Nothing,
    })
}

/// The review's step names its file as the host sees it, as in `/home/runner/work/_temp/x.json`.
fn locate(given: &Path) -> PathBuf {
    let temp = variable("RUNNER_TEMP").map(PathBuf::from);
    let host_temp = given.ancestors().find(|above| above.ends_with("_temp") || Some(*above) == temp.as_deref());
    let inside = host_temp.and_then(|host_temp| given.strip_prefix(host_temp).ok());
    let mounts = temp.iter().map(PathBuf::as_path).chain([Path::new(MOUNTED_TEMP)]);
    let moved = mounts.filter_map(|mount| Some(mount.join(inside?)));
    std::iter::once(given.to_owned()).chain(moved).find(|path| path.exists()).unwrap_or_else(|| given.to_owned())
}

#[derive(Deserialize)]
struct Payload {
    pull_request: Option<Numbered>,
    issue: Option<Numbered>,
    repository: Option<Repository>,
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
    user: Option<User>,
    /// An issue has this if it is a pull request.
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
}

struct PullRequest {
    client: Client,
    repository: String,
    default_branch: String,
    number: u64,
    author: String,
    /// The workflow's file is the pull request's own, and not the default branch's.
    supplies_the_workflow: bool,
}

impl PullRequest {
    /// `None` if the event is not about one.
    fn of_event() -> Result<Option<Self>> {
        let event = Event::from_env()?;
        let Payload { pull_request, issue, repository } = event.payload()?;
        let supplies_the_workflow = pull_request.is_some() && event.name != "pull_request_target";
        let Some(pull) = pull_request.or(issue.filter(|issue| issue.pull_request.is_some())) else { return Ok(None) };
        Ok(Some(Self {
            client: Endpoint::from_env()?.client(Some(inputs::token()?), Duration::ZERO),
            repository: required("GITHUB_REPOSITORY")?,
            default_branch: repository.map(|repository| repository.default_branch).unwrap_or_default(),
            number: pull.number,
            author: login(&pull.user).to_owned(),
            supplies_the_workflow,
        }))
    }

    /// Whether the workflow that we are in differs from the default branch's, in a job that needs the Claude app's token.
    fn changes_the_review(&self) -> Result<bool> {
        // As in `acme/app/.github/workflows/review.yml@refs/pull/5/merge`.
        let reference = variable("GITHUB_WORKFLOW_REF").filter(|_| self.supplies_the_workflow).unwrap_or_default();
        let Some((path, _)) =
            reference.strip_prefix(&format!("{}/", self.repository)).and_then(|rest| rest.split_once('@'))
        else {
            return Ok(false);
        };
        let pull = Pull::get(&self.client, &self.repository, self.number)?;
        let file_at = |revision: &str| contents::at(&self.client, &self.repository, path, revision);
        let lists_it = |files: &[ChangedFile]| files.iter().any(|file| file.filename == path);
        let changed =
            self.client.list_until(&format!("{}/files", pull::route(&self.repository, self.number)), lists_it)?;
        let differs = lists_it(&changed)
            || (pull.base.name != self.default_branch && file_at(&pull.base.name)? != file_at(&self.default_branch)?);
        Ok(differs && !file_at(&pull.head.sha)?.is_some_and(|bytes| brings_its_own_token(&text::decode(&bytes))))
    }
}

/// With `github_token`, claude-code-action asks no server for leave, so an edit is not why it did not run.
fn brings_its_own_token(workflow: &str) -> bool {
    let Ok(root) = yaml::parse(workflow) else { return false };
    let workflow = Workflow::read(&root);
    let steps = variable("GITHUB_JOB").and_then(|id| workflow.job(&id)).map_or(&[][..], |job| &job.steps);
    let mut reviews = steps
        .iter()
        .filter(|step| step.uses.as_ref().is_some_and(|uses| uses.name() == "anthropics/claude-code-action"))
        .peekable();
    reviews.peek().is_some() && reviews.all(|step| step.with.get("github_token").is_some())
}
