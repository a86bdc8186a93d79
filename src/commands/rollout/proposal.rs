//! What one repository has, and what is still to be done there.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::branch::{ENFORCE_BRANCH, INSTALL_BRANCH, Tip};
use super::campaign::Campaign;
use super::change::Change;
use super::writer::Writer;
use super::{description, earlier, reading};
use crate::check::{self, Options};
use crate::commands::edit::setup::Strictness;
use crate::commands::edit::workflow;
use crate::github::organisation::pulls_from;
use crate::github::pull::{Pull, Repository};
use crate::github::trees::Trees;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Open,
    Update,
    UpToDate,
    Installed,
    Closed,
    PushedTo,
    NoClaudeCode,
    Failed,
}

impl Step {
    pub fn writes(self) -> bool {
        matches!(self, Self::Open | Self::Update)
    }

    pub fn words(self, is_written: bool) -> &'static str {
        match self {
            Self::Open if is_written => "opened",
            Self::Open => "to open",
            Self::Update if is_written => "updated",
            Self::Update => "to update",
            Self::UpToDate => "open and up to date",
            Self::Installed => "with nothing to change",
            Self::Closed => "closed, so left alone",
            Self::PushedTo => "pushed to by someone else, so left alone",
            Self::NoClaudeCode => "without Claude Code",
            Self::Failed => "failed",
        }
    }
}

pub struct Proposal {
    pub step: Step,
    pub pull: Option<Pull>,
    pub change: Option<Change>,
    /// Of our branch, if it exists.
    pub tip: Option<Tip>,
}

impl Proposal {
    pub fn none(step: Step, pull: Option<Pull>) -> Self {
        Self { step, pull, change: None, tip: None }
    }

    pub fn of(campaign: &Campaign, repository: &Repository, needs_claude_code: bool) -> Result<Self> {
        let (client, name) = (campaign.client, &repository.full_name);
        let Some(base) = Tip::of(client, name, &repository.default_branch)? else {
            return Ok(Self::none(Step::NoClaudeCode, None));
        };
        let mut trees = Trees::new(client, name);
        let snapshot = trees.snapshot(&base.commit)?;
        let options = Options { repository: Some(name), ..campaign.options };
        let has_configuration = reading::prefetch(&snapshot)?;
        if needs_claude_code
            && !has_configuration
            && !reading::starts_claude_code(&check::audit(&snapshot, "", &options)?)
        {
            return Ok(Self::none(Step::NoClaudeCode, None));
        }
        let is_installed = !workflow::check_steps(&snapshot)?.is_empty();
        let enforces = is_installed && campaign.setup.strictness == Some(Strictness::Enforce);
        let branch = if enforces { ENFORCE_BRANCH } else { INSTALL_BRANCH };
        let (pulls, tip) = (pulls_from(client, name, branch)?, Tip::of(client, name, branch)?);
        let is_pending = pulls.is_empty() || pulls.iter().any(Pull::is_open);
        let setup = match tip.as_ref().filter(|tip| is_pending && tip.is_ours()) {
            Some(tip) => campaign.setup.over(earlier::setup(&mut trees, &base, tip)?),
            None => campaign.setup.clone(),
        };
        let change = Change::of(repository, &snapshot, setup, &options, base, branch)?;
        if change.files.is_empty() && !change.lacks_action {
            return Ok(Self::none(Step::Installed, None));
        }
        let is_follow_up = is_installed && !enforces && change.adds_a_part;
        // A person may have reopened an older one.
        let pull = pulls
            .into_iter()
            .filter(|pull| !is_follow_up || pull.merged_at.is_none())
            .min_by_key(|pull| !pull.is_open());
        if pull.as_ref().is_some_and(|pull| !pull.is_open()) {
            return Ok(Self::none(Step::Closed, pull));
        }
        let step = match (&tip, &pull) {
            (Some(tip), _) if !tip.is_ours() => return Ok(Self::none(Step::PushedTo, pull)),
            (Some(tip), Some(pull))
                if tip.has(&change.digest) && !description::is_stale(body(pull), &change.summary) =>
            {
                Step::UpToDate
            }
            (_, Some(_)) => Step::Update,
            (_, None) => Step::Open,
        };
        Ok(Self { step, pull, change: Some(change), tip })
    }

    pub fn carry_out(&mut self, writer: &Writer) -> Result<()> {
        let Some(change) = self.change.as_ref().filter(|_| self.step.writes()) else { return Ok(()) };
        ensure!(!change.lacks_action, "it needs a workflow step, so give `--action`");
        // The commit comes last, since it is what tells the next run that this one finished.
        if let Some(pull) = &self.pull {
            let updated = description::updated(body(pull), &change.summary);
            if updated != body(pull) {
                writer.describe(pull, &updated)?;
            }
        }
        if !self.tip.as_ref().is_some_and(|tip| tip.has(&change.digest)) {
            writer.commit(change, self.tip.as_ref())?;
        }
        if self.pull.is_none() {
            self.pull = Some(writer.open_pull(change)?);
        }
        Ok(())
    }
}

fn body(pull: &Pull) -> &str {
    pull.body.as_deref().unwrap_or_default()
}
