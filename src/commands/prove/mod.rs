//! `prove`: runs a real Claude Code on a copy of the configuration, and compares what each child
//! could see with what the audit predicts.

mod api;
mod copy;
mod hooks;
mod launches;
mod process;
mod selection;
mod sessions;
mod trials;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::json;

use crate::base::wording::{code, counted, excerpt};
use crate::check;
use crate::claude::version::Version;
use crate::launch::starts::Programs;
use crate::map::Map;
use crate::report::page::Page;
use crate::source::Snapshot;
use api::{Api, CANARY, Play, TASK_MARK};
use process::Claude;
use trials::{Opening, Outcome, Trial};

pub struct Options<'a> {
    pub claude: &'a Path,
    pub only: &'a [String],
    pub keep: Option<&'a Path>,
    pub run_project_code: bool,
    pub timeout: Duration,
    pub version: Option<Version>,
}

#[derive(Serialize)]
pub struct Proof {
    schema: u32,
    claude_code: Version,
    trials: Vec<Tried>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Tried {
    name: String,
    predicted: Outcome,
    observed: Outcome,
    /// What Claude Code said, if it refused.
    message: Option<String>,
    /// The file of the agent that a skill or a launch runs as.
    predicted_agent: Option<String>,
    observed_agent: Option<String>,
}

impl Tried {
    fn agrees(&self) -> bool {
        (self.predicted, &self.predicted_agent) == (self.observed, &self.observed_agent)
    }
}

impl Proof {
    pub fn make(snapshot: &Snapshot, focus: &str, options: &Options, progress: &ProgressBar) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("forkfence-").tempdir()?;
        options.keep.map(std::fs::create_dir).transpose().context("--keep takes a folder that does not exist yet")?;
        let top = options.keep.unwrap_or(scratch.path()).canonicalize()?;
        let (home, root) = (top.join("home"), top.join("project"));
        std::fs::create_dir(&home)?;
        std::fs::create_dir_all(root.join(focus))?;
        gix::init(&root).map_err(|error| anyhow!("cannot make the copy a repository: {error}"))?;
        // A bare name is looked up in PATH.
        let binary = if options.claude.components().count() > 1 {
            std::path::absolute(options.claude)?
        } else {
            options.claude.to_owned()
        };

        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let api = Api::start().await?;
            let claude = Claude { binary, home, api_url: api.url.clone(), timeout: options.timeout };
            let version = match options.version {
                Some(version) => version,
                None => version_of(&claude).await?,
            };
            let project = Map::alone(check::load_offline(snapshot, focus, Some(version), Some(Programs::All))?)?;
            copy::write(snapshot, &project, &root, options.run_project_code)?;
            let unseen = project.scopes[0].posture.unseen || !project.unseen_dirs.is_empty();
            let notes =
                version.caveat().into_iter().chain(unseen.then(|| {
                    "Some files are out of sight and were not copied; `forkfence audit` names them.".to_owned()
                }));
            let mut proof = Self { schema: 1, claude_code: version, trials: Vec::new(), notes: notes.collect() };
            let trials = selection::trials(&project, options.only, options.run_project_code, &mut proof.notes)?;
            progress.set_length(trials.len() as u64);
            for trial in progress.wrap_iter(trials.into_iter()) {
                proof.trials.push(run(trial, &claude, &api, &root, options.run_project_code).await?);
            }
            Ok(proof)
        })
    }

    pub fn agrees(&self) -> bool {
        self.trials.iter().all(Tried::agrees)
    }

    pub fn write(&self, page: &mut Page) {
        let row = |tried: &Tried| {
            let verdict = if tried.agrees() {
                "yes".to_owned()
            } else {
                format!("NO {}", tried.message.as_deref().map(code).unwrap_or_default())
            };
            let words = |outcome: Outcome, agent: &Option<String>| match agent {
                Some(path) => format!("{} as {}", outcome.words(), code(path)),
                None => outcome.words().to_owned(),
            };
            [
                code(&tried.name),
                words(tried.predicted, &tried.predicted_agent),
                words(tried.observed, &tried.observed_agent),
                verdict,
            ]
        };
        page.table(
            ["Call", "Audit predicts", "Claude Code did", "Agree"],
            &self.trials.iter().map(row).collect::<Vec<_>>(),
        );
        self.notes.iter().for_each(|note| page.line(&format!("note: {note}")));
        let disagreements = self.trials.iter().filter(|tried| !tried.agrees()).count();
        page.line(&format!(
            "{} in {} (Claude Code {})",
            counted(disagreements, "disagreement"),
            counted(self.trials.len(), "call"),
            self.claude_code
        ));
    }
}

async fn version_of(claude: &Claude) -> Result<Version> {
    let printed = claude.run(&claude.home, &["--version".to_owned()], &[]).await?;
    let version = printed.stdout.split(' ').next().and_then(|version| version.parse().ok());
    version.with_context(|| {
        format!(
            "{} does not answer --version as Claude Code does; it said {}",
            claude.binary.display(),
            code(&(printed.stdout + &printed.stderr))
        )
    })
}

async fn run(trial: Trial, claude: &Claude, api: &Api, root: &Path, run_project_code: bool) -> Result<Tried> {
    let dir = trial.dir.as_ref().map_or(root.with_file_name("empty"), |dir| root.join(dir));
    std::fs::create_dir_all(&dir)?;
    let mut arguments = arguments(&trial, api, root, run_project_code);
    let remember = format!("Remember {CANARY}.");
    let (prompt, call) = match trial.opening {
        Opening::Parent(call) => (remember, call),
        Opening::Review => (TASK_MARK.to_owned(), None),
        Opening::ReviewAfterAuthor { by_id } => {
            let id = format!("{:08x}-0000-4000-8000-000000000000", fastrand::u32(..));
            *api.play() = Play::new(None);
            let earlier = [&["-p".to_owned(), remember, format!("--session-id={id}")], &arguments[..]].concat();
            claude.run(&dir, &earlier, &trial.variables).await?;
            arguments.push(if by_id { format!("--resume={id}") } else { "--continue".to_owned() });
            (TASK_MARK.to_owned(), None)
        }
    };
    *api.play() = Play::new(call);
    let printed = claude.run(&dir, &[&["-p".to_owned(), prompt], &arguments[..]].concat(), &trial.variables).await?;
    let play = std::mem::take(&mut *api.play());
    // A launch's own flags may keep Claude Code from starting at all.
    ensure!(
        play.was_reached || !trial.flags.is_empty(),
        "{} ended without calling the API; it said {}",
        claude.binary.display(),
        code(&(printed.stderr + &printed.stdout))
    );
    let observed = match play.child_saw_parent {
        Some(true) => Outcome::Inherits,
        Some(false) => Outcome::Fresh,
        None => Outcome::Refused,
    };
    let message = if play.was_reached { play.refusal } else { Some(printed.stderr + &printed.stdout) };
    Ok(Tried {
        name: trial.name,
        predicted: trial.predicted,
        observed,
        message: message.map(|message| excerpt(&message, 300)),
        observed_agent: if trial.checks_agent { play.child_agent } else { None },
        predicted_agent: trial.agent,
    })
}

fn arguments(trial: &Trial, api: &Api, root: &Path, run_project_code: bool) -> Vec<String> {
    // Settings given as a flag beat the project's.
    let mut settings = trial.settings.clone();
    settings["env"]["ANTHROPIC_BASE_URL"] = json!(api.url);
    if !run_project_code && trial.dir.is_some() {
        (settings["disableAllHooks"], settings["disableSkillShellExecution"]) = (json!(true), json!(true));
    }
    // In auto mode a safety check also carries the conversation, and would pass for a fork.
    let mut arguments = vec![
        "--permission-mode=default".to_owned(),
        format!("--settings={settings}"),
        "--allowedTools=Skill".to_owned(),
    ];
    if !run_project_code {
        arguments.push("--strict-mcp-config".to_owned());
    }
    arguments.extend(trial.plugins.iter().map(|dir| format!("--plugin-dir={}", root.join(dir).display())));
    arguments.extend(trial.flags.iter().cloned());
    arguments
}
