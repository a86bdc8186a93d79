//! `prove`: runs a real Claude Code on a copy of the configuration, and compares what each child
//! could see with what the audit predicts.

mod api;
mod copy;
mod process;
mod trials;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde_json::json;

use crate::base::wording::{code, counted, excerpt};
use crate::check;
use crate::claude::version::Version;
use crate::report::page::Page;
use crate::source::Snapshot;
use api::{Api, CANARY, Play};
use process::Claude;
use trials::{Outcome, Trial};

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
}

impl Proof {
    pub fn make(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Self> {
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
            let project = check::load_offline(snapshot, focus, Some(version), None)?;
            copy::write(snapshot, &project, &root, options.run_project_code)?;
            let unseen = project.scopes[0].posture.unseen || !project.unseen_dirs.is_empty();
            let notes =
                version.caveat().into_iter().chain(unseen.then(|| {
                    "Some files are out of sight and were not copied; `forkfence audit` names them.".to_owned()
                }));
            let mut proof = Self { schema: 1, claude_code: version, trials: Vec::new(), notes: notes.collect() };
            for trial in trials::plan(&project, version, options)? {
                proof.trials.push(run(trial, &claude, &api, &root.join(focus), options.run_project_code).await?);
            }
            Ok(proof)
        })
    }

    pub fn agrees(&self) -> bool {
        self.trials.iter().all(|tried| tried.predicted == tried.observed)
    }

    pub fn write(&self, page: &mut Page) {
        let row = |tried: &Tried| {
            let verdict = if tried.predicted == tried.observed {
                "yes".to_owned()
            } else {
                format!("NO {}", tried.message.as_deref().map(code).unwrap_or_default())
            };
            [code(&tried.name), tried.predicted.words().to_owned(), tried.observed.words().to_owned(), verdict]
        };
        page.table(
            ["Call", "Audit predicts", "Claude Code did", "Agree"],
            &self.trials.iter().map(row).collect::<Vec<_>>(),
        );
        self.notes.iter().for_each(|note| page.line(&format!("note: {note}")));
        let disagreements = self.trials.iter().filter(|tried| tried.predicted != tried.observed).count();
        page.line(&format!(
            "{} in {} (Claude Code {})",
            counted(disagreements, "disagreement"),
            counted(self.trials.len(), "call"),
            self.claude_code
        ));
    }
}

async fn version_of(claude: &Claude) -> Result<Version> {
    let printed = claude.run(&claude.home, &["--version"]).await?;
    let version = printed.stdout.split(' ').next().and_then(|version| version.parse().ok());
    version.with_context(|| {
        format!(
            "{} does not answer --version as Claude Code does; it said {}",
            claude.binary.display(),
            code(&(printed.stdout + &printed.stderr))
        )
    })
}

async fn run(trial: Trial, claude: &Claude, api: &Api, dir: &Path, run_project_code: bool) -> Result<Tried> {
    *api.play() = Play::new(trial.tool, trial.input);
    // Settings given as a flag beat the project's.
    let mut settings = json!({"env": {"ANTHROPIC_BASE_URL": api.url}});
    if !run_project_code {
        (settings["disableAllHooks"], settings["disableSkillShellExecution"]) = (json!(true), json!(true));
    }
    let (prompt, settings) = (format!("Remember {CANARY}."), settings.to_string());
    // In auto mode a safety check also carries the conversation, and would pass for a fork.
    let mut arguments =
        vec!["-p", &prompt, "--permission-mode", "default", "--settings", &settings, "--allowedTools", "Skill"];
    arguments.extend((!run_project_code).then_some("--strict-mcp-config"));
    let printed = claude.run(dir, &arguments).await?;
    let play = std::mem::take(&mut *api.play());
    ensure!(
        play.was_reached,
        "{} ended without calling the API; it said {}",
        claude.binary.display(),
        code(&(printed.stderr + &printed.stdout))
    );
    let observed = match play.child_saw_parent {
        Some(true) => Outcome::Inherits,
        Some(false) => Outcome::Fresh,
        None => Outcome::Refused,
    };
    Ok(Tried {
        name: trial.name,
        predicted: trial.predicted,
        observed,
        message: play.refusal.map(|message| excerpt(&message, 300)),
    })
}
