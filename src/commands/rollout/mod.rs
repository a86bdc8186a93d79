//! `rollout`: the pull request that `init` would make, opened in each repository of an organisation.
//!
//! It keeps no state of its own. Each step looks at what GitHub has, so a run can be killed and repeated.

pub mod branch;
pub mod campaign;
mod change;
mod description;
mod earlier;
mod names;
mod proposal;
pub mod reading;
mod writer;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use globset::Glob;
use indicatif::ProgressBar;
use serde::Serialize;

use crate::base::release;
use crate::base::wording::{code, counted, listed};
use crate::check::Options;
use crate::github::pull::Repository;
use crate::github::{ApiError, organisation};
use crate::policy::central::Imposed;
use crate::report::LaunchEntry;
use crate::report::page::Page;
use crate::source::path;
use campaign::Campaign;
use proposal::{Proposal, Step};
use writer::Writer;

/// A tree, a commit, a branch and the pull request itself.
const WRITES_OF_A_PULL: u32 = 4;
const ATTEMPTS: usize = 4;
const HOUR: Duration = Duration::from_secs(3600);

const NEEDS_ACTION: &str =
    "this build does not know where the Action is; name your copy with `--action OWNER/REPO@REF`";

#[derive(Serialize)]
pub struct Rollout {
    schema: u32,
    /// False for a plan.
    written: bool,
    repositories: Vec<Entry>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    repository: String,
    step: Step,
    pull_request: Option<String>,
    files: Vec<String>,
    notes: Vec<String>,
    error: Option<String>,
    #[serde(skip)]
    source: Repository,
    /// The Action that its new steps name.
    #[serde(skip)]
    action: Option<String>,
    #[serde(skip)]
    lacks_action: bool,
    /// As they will be once it is merged.
    #[serde(skip)]
    launches: Vec<LaunchEntry>,
}

impl Entry {
    fn new(campaign: &Campaign, repository: &Repository, proposal: Result<Proposal>) -> Self {
        let (proposal, error) = match proposal {
            Ok(proposal) => (proposal, None),
            Err(error) => (Proposal::none(Step::Failed, None), Some(format!("{error:#}"))),
        };
        let mut entry = Self {
            repository: repository.full_name.clone(),
            step: proposal.step,
            pull_request: proposal.pull.map(|pull| pull.html_url),
            files: Vec::new(),
            notes: Vec::new(),
            error,
            source: repository.clone(),
            action: None,
            lacks_action: false,
            launches: Vec::new(),
        };
        let Some(change) = proposal.change else { return entry };
        entry.files = change.files.iter().map(|file| file.path.clone()).collect();
        (entry.notes, entry.launches) = (change.notes, change.launches);
        (entry.action, entry.lacks_action) = (change.action, change.lacks_action);
        // GitHub judges only a file that it has.
        if entry.pull_request.is_some() {
            entry.notes.extend(names::unassignable(
                campaign.client,
                &entry.repository,
                change.branch,
                &change.code_owners,
            ));
        }
        entry
    }
}

impl Rollout {
    pub fn plan(campaign: &Campaign, org: &str, patterns: &[Glob], progress: &ProgressBar) -> Result<Self> {
        if let Some(central) = &campaign.setup.extends {
            // With a wrong name, every pull request would fail its own check.
            let imposed = Imposed::Repository(central.to_owned());
            Options { imposed: Some(&imposed), ..campaign.options }.policy(&Default::default())?;
        }
        let mut repositories = organisation::repositories(campaign.client, org)?;
        repositories.retain(|repository| !repository.archived);
        let repositories = chosen(repositories, patterns)?;
        let plan = |repository: &Repository| {
            Entry::new(campaign, repository, Proposal::of(campaign, repository, patterns.is_empty()))
        };
        let repositories = organisation::read_each(&repositories, progress, plan)?;
        let mut rollout = Self { schema: 1, written: false, repositories, notes: Vec::new() };
        rollout.look_up_actions(campaign)?;
        Ok(rollout)
    }

    /// Whoever later takes a name that is free now would run with every repository's token.
    fn look_up_actions(&mut self, campaign: &Campaign) -> Result<()> {
        let chosen = campaign.setup.action.clone().or_else(release::action);
        for action in BTreeSet::from_iter(self.repositories.iter().filter_map(|entry| entry.action.as_ref())) {
            if !names::action_exists(campaign.client, action)? {
                let missing = format!("the token sees no Action at {}; name your copy with `--action`", code(action));
                ensure!(chosen.as_ref() != Some(action), "{missing}");
                self.notes.push(format!("Where an Action is named already it is kept, but {missing}."));
            }
        }
        Ok(())
    }

    fn lacks_action(&self) -> bool {
        self.repositories.iter().any(|entry| entry.lacks_action)
    }

    pub fn carry_out(
        &mut self,
        campaign: &Campaign,
        writes_per_hour: NonZeroU32,
        progress: &ProgressBar,
    ) -> Result<()> {
        ensure!(!self.lacks_action(), "nothing was written, because {NEEDS_ACTION}");
        let mut waiting: Vec<&mut Entry> = self.repositories.iter_mut().filter(|entry| entry.step.writes()).collect();
        // GitHub asks for a second between writes. More than an hour's worth are spread evenly.
        let even = HOUR / writes_per_hour.get();
        let fits_an_hour = waiting.len() as u32 * WRITES_OF_A_PULL <= writes_per_hour.get();
        let pause = if fits_an_hour { even.min(Duration::from_secs(1)) } else { even };
        progress.set_length(waiting.len() as u64);
        for entry in progress.wrap_iter(waiting.iter_mut()) {
            **entry = Entry::new(campaign, &entry.source, propose(campaign, &entry.source, pause));
        }
        self.written = true;
        Ok(())
    }

    pub fn failures(&self) -> usize {
        self.repositories.iter().filter(|entry| entry.step == Step::Failed).count()
    }

    pub fn write(&self, page: &mut Page, lists_launches: bool) {
        let row = |entry: &Entry| {
            let files = listed(&entry.files.iter().map(|path| code(path)).collect::<Vec<_>>());
            let detail = entry.error.as_deref().or(entry.pull_request.as_deref()).map_or(files, code);
            [code(&entry.repository), entry.step.words(self.written).to_owned(), detail]
        };
        let shown = self.repositories.iter().filter(|entry| entry.step != Step::NoClaudeCode);
        page.table(["Repository", "Pull request", ""], &shown.map(row).collect::<Vec<_>>());
        if lists_launches {
            reading::list_launches(page, self.repositories.iter().map(|entry| (&*entry.repository, &*entry.launches)));
        }
        for entry in &self.repositories {
            entry.notes.iter().for_each(|note| page.line(&format!("note: In {}: {note}", code(&entry.repository))));
        }
        self.notes.iter().for_each(|note| page.line(&format!("note: {note}")));
        let mut steps: Vec<Step> = self.repositories.iter().map(|entry| entry.step).collect();
        steps.sort();
        let counts: Vec<String> =
            steps.chunk_by(Step::eq).map(|alike| format!("{} {}", alike.len(), alike[0].words(self.written))).collect();
        page.line(&format!("{}: {}.", counted(steps.len(), "repository"), counts.join("; ")));
        if self.lacks_action() {
            page.line(&format!("Nothing was written, and `--write` would stop, because {NEEDS_ACTION}."));
        } else if !self.written && steps.iter().any(|step| step.writes()) {
            page.line("Nothing was written. Add `--write` to go ahead.");
        }
    }
}

fn chosen(mut repositories: Vec<Repository>, patterns: &[Glob]) -> Result<Vec<Repository>> {
    let mut matchers = Vec::new();
    for pattern in patterns {
        let matcher =
            globset::GlobBuilder::new(path::name(pattern.glob())).case_insensitive(true).build()?.compile_matcher();
        let is_used = repositories.iter().any(|repository| matcher.is_match(path::name(&repository.full_name)));
        ensure!(is_used, "--repo {} matches no active repository that the token can see", code(pattern.glob()));
        matchers.push(matcher);
    }
    if !matchers.is_empty() {
        repositories
            .retain(|repository| matchers.iter().any(|matcher| matcher.is_match(path::name(&repository.full_name))));
    }
    Ok(repositories)
}

/// The plan may be hours old, and a write that failed may have taken effect. So each attempt looks afresh.
fn propose(campaign: &Campaign, repository: &Repository, pause: Duration) -> Result<Proposal> {
    let writer = Writer { client: campaign.client, repository, pause };
    let mut first_step = None;
    let mut attempt = || {
        let mut proposal = Proposal::of(campaign, repository, false)?;
        let first_step = *first_step.get_or_insert(proposal.step);
        proposal.carry_out(&writer)?;
        let is_done = proposal.step.writes() || proposal.step == Step::UpToDate;
        Ok(Proposal { step: if is_done { first_step } else { proposal.step }, ..proposal })
    };
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(error) if may_pass(&error) => {}
            outcome => return outcome,
        }
    }
    attempt()
}

/// GitHub answers 422 for a branch or a pull request that turns out to exist.
fn may_pass(error: &anyhow::Error) -> bool {
    matches!(ApiError::of(error), Some(ApiError::Outage(_) | ApiError::Refused { status: 422, .. }))
}
