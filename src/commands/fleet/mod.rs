//! `fleet`: the state of every repository of an organisation, read through the API.

pub mod formats;
mod required;
mod stage;

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

use crate::base::rule::Level;
use crate::check::{self, Options};
use crate::claude::posture::Forks;
use crate::claude::version::Version;
use crate::commands::edit::ci_reviews::{self, CiReview};
use crate::commands::edit::workflow::check_steps;
use crate::commands::rollout::reading;
use crate::github::pull::Repository;
use crate::github::trees::Trees;
use crate::github::{ApiError, Client, organisation};
use crate::map::Standing;
use crate::policy;
use crate::report::{LaunchEntry, json, reviews};
use required::Required;
use stage::Stage;

#[derive(Serialize)]
pub struct Fleet {
    schema: u32,
    org: String,
    claude_code: String,
    repositories: Vec<State>,
    pub unreadable: Vec<Unreadable>,
    /// Archived repositories take no pull requests, so they are only named.
    archived: Vec<String>,
}

#[derive(Serialize)]
struct State {
    repository: String,
    uses_claude_code: bool,
    forks: Forks,
    declared: bool,
    required: Required,
    stage: Stage,
    /// How many have each standing.
    reviews: BTreeMap<Standing, usize>,
    reviewers: Vec<String>,
    errors: usize,
    warnings: usize,
    findings: serde_json::Value,
    waivers: Vec<String>,
    launches: Vec<LaunchEntry>,
    ci_reviews: Vec<CiReview>,
    notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Unreadable {
    repository: String,
    error: String,
}

impl Fleet {
    pub fn survey(client: &Client, org: &str, options: &Options, progress: &ProgressBar) -> Result<Self> {
        let all = organisation::repositories(client, org)?;
        let (archived, active): (Vec<_>, Vec<_>) = all.into_iter().partition(|repository| repository.archived);
        let read = |repository: &Repository| (repository.full_name.clone(), State::of(client, repository, options));
        let states = organisation::read_each(&active, progress, read)?;
        let mut fleet = Self {
            schema: 1,
            org: org.to_owned(),
            claude_code: options.version.unwrap_or(Version::MEASURED).to_string(),
            repositories: Vec::new(),
            unreadable: Vec::new(),
            archived: archived.into_iter().map(|repository| repository.full_name).collect(),
        };
        for (name, state) in states {
            match state {
                Ok(state) => fleet.repositories.push(state),
                Err(error) => fleet.unreadable.push(Unreadable { repository: name, error: format!("{error:#}") }),
            }
        }
        Ok(fleet)
    }
}

impl State {
    fn of(client: &Client, repository: &Repository, options: &Options) -> Result<Self> {
        let name = &repository.full_name;
        let snapshot = Trees::new(client, name).snapshot(&repository.default_branch)?;
        let has_configuration = reading::prefetch(&snapshot)?;
        let options = Options { repository: Some(name), ..*options };
        let (ci_reviews, report) =
            check::audit_with(&snapshot, "", &options, |map, report| (ci_reviews::of(map), report))?;
        let steps = check_steps(&snapshot)?;
        let required = match required::look_up(client, repository, &steps) {
            Err(error) if ApiError::of(&error).is_some() => Required::Unknown,
            required => required?,
        };
        let own = report
            .scopes
            .iter()
            .flat_map(|scope| &scope.agents)
            .filter(|agent| !agent.inherited && agent.callable && agent.role.is_reviewer());
        Ok(Self {
            repository: name.clone(),
            uses_claude_code: has_configuration || reading::starts_claude_code(&report),
            stage: Stage::of(client, name, required, &steps)?,
            reviews: reviews::by_standing(&report.reviews).map(|alike| (alike[0].standing, alike.len())).collect(),
            forks: report.scopes[0].forks,
            declared: report.scopes[0].declared,
            required,
            reviewers: own.map(|agent| agent.name.clone()).collect(),
            errors: report.count(Level::Error),
            warnings: report.count(Level::Warning),
            findings: serde_json::to_value(json::findings(&report))?,
            waivers: report
                .policy
                .iter()
                .filter(|setting| setting.key == policy::Key::Waivers)
                .map(|setting| setting.value.clone())
                .collect(),
            launches: report.launches,
            ci_reviews,
            notes: report.notes,
        })
    }
}
