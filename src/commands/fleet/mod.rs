//! `fleet`: the state of every repository of an organisation, read through the API.

pub mod formats;
mod required;

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::base::rule::Level;
use crate::check::{self, Options};
use crate::claude::layout::is_claude_path;
use crate::claude::posture::Forks;
use crate::github::pull::Repository;
use crate::github::trees::Trees;
use crate::github::{ApiError, Client, encode};
use crate::policy::{self, workflow};
use crate::report::{LaunchEntry, json};
use crate::source::{Entry, Id, Snapshot, path};
use required::Required;

/// GitHub asks for few requests at once.
const READERS: usize = 4;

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
    reviewers: Vec<String>,
    errors: usize,
    warnings: usize,
    findings: serde_json::Value,
    waivers: Vec<String>,
    /// `None` unless scripts were read.
    launches: Option<Vec<LaunchEntry>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Unreadable {
    repository: String,
    error: String,
}

impl Fleet {
    /// `progress` gets the number of repositories done, and of all.
    pub fn survey(
        client: &Client,
        org: &str,
        options: &Options,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Self> {
        let mut all: Vec<Repository> = client
            .list(&format!("/orgs/{}/repos?type=all", encode(org)))
            .with_context(|| format!("cannot list the repositories of {org}"))?;
        all.sort_by(|a, b| a.full_name.cmp(&b.full_name));
        let (archived, active): (Vec<_>, Vec<_>) = all.into_iter().partition(|repository| repository.archived);
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let read = || {
            let taken = std::iter::from_fn(|| active.get(next.fetch_add(1, Ordering::Relaxed)));
            let states = taken.map(|repository| (&repository.full_name, State::of(client, repository, options)));
            states.inspect(|_| progress(done.fetch_add(1, Ordering::Relaxed) + 1, active.len())).collect::<Vec<_>>()
        };
        let mut states: Vec<_> = std::thread::scope(|scope| {
            let readers: Vec<_> = (0..READERS).map(|_| scope.spawn(read)).collect();
            readers
                .into_iter()
                .flat_map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        states.sort_by_key(|(name, _)| *name);

        let claude_code = options.version.unwrap_or(crate::claude::version::Version::MEASURED).to_string();
        let archived = archived.into_iter().map(|repository| repository.full_name).collect();
        let mut fleet = Self {
            schema: 1,
            org: org.to_owned(),
            claude_code,
            repositories: Vec::new(),
            unreadable: Vec::new(),
            archived,
        };
        for (name, state) in states {
            match state {
                Ok(state) => fleet.repositories.push(state),
                Err(error) => {
                    fleet.unreadable.push(Unreadable { repository: name.clone(), error: format!("{error:#}") })
                }
            }
        }
        Ok(fleet)
    }
}

impl State {
    fn of(client: &Client, repository: &Repository, options: &Options) -> Result<Self> {
        let name = &repository.full_name;
        let snapshot = Trees::new(client, name).snapshot(&repository.default_branch)?;
        let (configuration, workflows) = files_to_read(&snapshot)?;
        snapshot.store.prefetch(configuration.iter().chain(&workflows).copied())?;
        let report = check::audit(&snapshot, "", &Options { repository: Some(name), ..*options })?;
        let mut steps = Vec::new();
        for id in workflows {
            steps.extend(workflow::steps("", &snapshot.store.text(id)?));
        }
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
            uses_claude_code: configuration.len() > usize::from(snapshot.entry(policy::PATH).is_some()),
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
                .filter(|setting| setting.key == "waivers")
                .map(|setting| setting.value.clone())
                .collect(),
            launches: (!options.frugal).then_some(report.launches),
            notes: report.notes,
        })
    }
}

/// What an audit is likely to read, and the workflows, so that one request fetches them all.
fn files_to_read(snapshot: &Snapshot) -> Result<(Vec<Id>, Vec<Id>)> {
    let (mut configuration, mut workflows) = (Vec::new(), Vec::new());
    snapshot.walk(&mut |dir, name, entry| {
        let path = path::join(dir, name);
        let is_read =
            name.ends_with(".json") || (name.ends_with(".md") && (name == "SKILL.md" || !dir.contains("/skills/")));
        match *entry {
            Entry::File { id, .. } if dir == ".github/workflows" => workflows.push(id),
            Entry::File { id, .. } if path == policy::PATH || (is_read && is_claude_path(&path)) => {
                configuration.push(id)
            }
            Entry::Symlink(id) if is_claude_path(&path) => configuration.push(id),
            _ => {}
        }
        Ok(name != "node_modules")
    })?;
    Ok((configuration, workflows))
}
