//! What one repository has, and what is still to be done there.

use anyhow::Result;
use serde::Serialize;

use super::branch::{self, Tip, Writer};
use super::{Campaign, description};
use crate::check::Options;
use crate::commands::edit::init::{self, Strictness, Wishes};
use crate::commands::edit::{self, github_files};
use crate::commands::fleet;
use crate::github::organisation::pulls_from;
use crate::github::pull::{Pull, Repository};
use crate::github::trees::Trees;
use crate::policy;
use crate::source::{Entry, Snapshot, sha256};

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

pub struct File {
    pub path: String,
    pub text: String,
    pub is_executable: bool,
}

/// The commit and the pull request as they should be.
pub struct Change {
    pub branch: &'static str,
    pub base: Tip,
    pub files: Vec<File>,
    /// The same for the same edits to the same files, wherever the default branch has moved.
    pub digest: String,
    pub title: &'static str,
    pub body: String,
    pub notes: Vec<String>,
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
        let snapshot = Trees::new(client, name).snapshot(&base.commit)?;
        if !fleet::prefetch(&snapshot)? && needs_claude_code {
            return Ok(Self::none(Step::NoClaudeCode, None));
        }
        let is_installed = !github_files::forkfence_steps(&snapshot)?.is_empty();
        let (branch, title) = match campaign.wishes.strictness {
            Strictness::Enforce if is_installed => (branch::ENFORCE_BRANCH, "Make forkfence's check fail on errors"),
            _ => (branch::INSTALL_BRANCH, "Check that Claude Code's reviews run, and run fresh"),
        };
        let change = Change::of(campaign, repository, &snapshot, base, branch, title)?;
        if change.files.is_empty() {
            return Ok(Self::none(Step::Installed, None));
        }
        // Once forkfence is in, a central policy or code owners may still be added.
        let is_follow_up = is_installed && branch == branch::INSTALL_BRANCH && change.adds_oversight();
        let pulls = pulls_from(client, name, branch)?.into_iter();
        // A person may have reopened an older one.
        let pull = pulls.filter(|pull| !is_follow_up || pull.merged_at.is_none()).min_by_key(|pull| !pull.is_open());
        if pull.as_ref().is_some_and(|pull| !pull.is_open()) {
            return Ok(Self::none(Step::Closed, pull));
        }
        let tip = Tip::of(client, name, branch)?;
        let step = match (&tip, &pull) {
            (Some(tip), _) if !tip.is_ours() => return Ok(Self::none(Step::PushedTo, pull)),
            (Some(tip), Some(pull)) if tip.has(&change) && has_body(pull, &change) => Step::UpToDate,
            (_, Some(_)) => Step::Update,
            (_, None) => Step::Open,
        };
        Ok(Self { step, pull, change: Some(change), tip })
    }

    pub fn carry_out(&mut self, writer: &Writer) -> Result<()> {
        if !self.step.writes() {
            return Ok(());
        }
        let Some(change) = &self.change else { return Ok(()) };
        if !self.tip.as_ref().is_some_and(|tip| tip.has(change)) {
            writer.commit(change, self.tip.as_ref())?;
        }
        match &self.pull {
            None => self.pull = Some(writer.open_pull(change)?),
            Some(pull) if !has_body(pull, change) => writer.describe(pull, change)?,
            Some(_) => {}
        }
        Ok(())
    }
}

fn has_body(pull: &Pull, change: &Change) -> bool {
    pull.body.as_deref().unwrap_or_default().replace('\r', "").trim() == change.body.trim()
}

impl Change {
    fn adds_oversight(&self) -> bool {
        self.files.iter().any(|file| file.path == policy::PATH || file.path.ends_with("CODEOWNERS"))
    }

    fn of(
        campaign: &Campaign,
        repository: &Repository,
        snapshot: &Snapshot,
        base: Tip,
        branch: &'static str,
        title: &'static str,
    ) -> Result<Self> {
        let name = &repository.full_name;
        // The repository that holds the central policy cannot extend itself.
        let extends = campaign.wishes.extends.filter(|central| !central.eq_ignore_ascii_case(name));
        let wishes = Wishes { default_branch: &repository.default_branch, extends, ..campaign.wishes };
        let plan = init::plan(snapshot, "", &wishes, &Options { repository: Some(name), ..campaign.options })?;
        let rewrites = edit::rewrites(snapshot, &plan.after)?;
        let mut digested = Vec::new();
        let mut files = Vec::new();
        for rewrite in &rewrites {
            digested.extend([rewrite.path.as_bytes(), &rewrite.old, &rewrite.new]);
            files.push(File {
                path: rewrite.path.clone(),
                text: String::from_utf8(rewrite.new.clone())?,
                is_executable: matches!(snapshot.entry(&rewrite.path), Some(Entry::File { executable: true, .. })),
            });
        }
        let (digest, body) = (sha256(&digested.join(&0)).to_string(), description::write(&plan, &rewrites, &wishes));
        Ok(Self { branch, base, files, digest, title, body, notes: plan.notes })
    }
}
