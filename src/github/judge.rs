//! The check of a pull request, a merge group or a push, with approvals applied.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::activity::Pushes;
use super::approval::{Approval, Approvals};
use super::central::Policies;
use super::event::{MergeGroup, Push, QueueEntry};
use super::history::Object;
use super::pull::Pull;
use super::trees::{Revisions, Trees};
use super::{ApiError, Client, encode};
use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::base::wording::code;
use crate::check::{self, Options};
use crate::claude::version::Version;
use crate::policy::central::Imposed;
use crate::report::Report;

/// A push is searched for merged pull requests through this many of its newest commits.
const MAX_COMMITS_SEARCHED: usize = 30;

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "ref")]
    name: String,
    object: Object,
}

pub struct Judge<'a> {
    client: &'a Client,
    /// For central policies and teams.
    policy_client: &'a Client,
    repository: &'a str,
    trees: Trees,
    policies: Policies,
    pub version: Option<Version>,
    pub imposed: Option<Imposed>,
    /// A look-up of approvals met an outage, so a later check may waive more.
    pub approvals_unread: bool,
    /// The token may not read one of the approvers' teams.
    pub has_unread_team: bool,
    /// When the approval that was applied was given.
    pub approved_at: Option<Timestamp>,
}

impl<'a> Judge<'a> {
    pub fn new(client: &'a Client, policy_client: &'a Client, repository: &'a str) -> Self {
        Self {
            client,
            policy_client,
            repository,
            trees: Trees::new(client, repository),
            policies: Policies::through(policy_client),
            version: None,
            imposed: None,
            approvals_unread: false,
            has_unread_team: false,
            approved_at: None,
        }
    }

    fn options(&self) -> Options<'_> {
        Options {
            version: self.version,
            imposed: self.imposed.as_ref(),
            repository: Some(self.repository),
            skips_unaffected_definitions: true,
            ..Options::new(&self.policies)
        }
    }

    fn check(&mut self, revisions: &Revisions) -> Result<Report> {
        let merge = self.trees.merge(revisions)?;
        check::check(&merge, &self.options())
    }

    pub fn audit(&mut self, revision: &str) -> Result<Report> {
        let snapshot = self.trees.snapshot(revision)?;
        check::audit(&snapshot, "", &self.options())
    }

    pub fn pull_request(&mut self, pull: &Pull) -> Result<Report> {
        let mut report = self.check(&self.trees.revisions(pull.base_revision(), &pull.head.sha)?)?;
        self.apply_approvals(&mut report, false, |_| Ok(vec![pull.clone()]));
        Ok(report)
    }

    pub fn merge_group(&mut self, group: &MergeGroup) -> Result<Report> {
        let report = self.queued_since(&group.base_sha, group)?;
        let Some(entry) = QueueEntry::named(&group.head_ref) else { return Ok(report) };
        // A queue may need only its last entry to pass, so each entry answers for those before it too.
        let (_, start) = self.trees.history().compare(entry.target, &group.base_sha)?;
        if start == group.base_sha || report.fails_at(Level::Error) {
            return Ok(report);
        }
        let mut whole = self.queued_since(&start, group)?;
        whole
            .notes
            .push("This includes the pull requests ahead in the merge queue, which would merge with it.".to_owned());
        Ok(whole)
    }

    fn queued_since(&mut self, start: &str, group: &MergeGroup) -> Result<Report> {
        let mut report = self.check(&Revisions::direct(Some(start), Some(&group.head_sha)))?;
        self.apply_approvals(&mut report, true, |judge| judge.queued_pulls(start, group));
        Ok(report)
    }

    fn queued_pulls(&self, start: &str, group: &MergeGroup) -> Result<Vec<Pull>> {
        let Some(last) = QueueEntry::named(&group.head_ref) else { return Ok(Vec::new()) };
        let mut queue: Vec<Reference> = Vec::new();
        if group.base_sha != start {
            let branches = encode(&format!("heads/gh-readonly-queue/{}/", last.target));
            queue = self.client.get(&format!("/repos/{}/git/matching-refs/{branches}", self.repository))?;
        }
        let before = |entry: &QueueEntry| {
            let reference = queue.iter().find(|other| other.object.sha == entry.parent && entry.parent != start)?;
            QueueEntry::named(&reference.name)
        };
        let entries = std::iter::successors(Some(last), before).take(queue.len() + 1);
        entries.map(|entry| Pull::get(self.client, self.repository, entry.number)).collect()
    }

    pub fn push(&mut self, push: &Push) -> Result<Report> {
        let (mut report, note) = self.pushed_change(push)?;
        report.notes.extend(note.map(str::to_owned));
        self.apply_approvals(&mut report, true, |judge| judge.merged_by(push));
        Ok(report)
    }

    fn pushed_change(&mut self, push: &Push) -> Result<(Report, Option<&'static str>)> {
        if push.is_deletion() {
            let note = "The push deletes a ref, so there is nothing to check.";
            return Ok((self.check(&Revisions::direct(None, None))?, Some(note)));
        }
        let default_branch = &push.repository.default_branch;
        let is_side_branch = push.branch() != Some(default_branch) && !default_branch.is_empty();
        let is_missing = |error: &anyhow::Error| matches!(ApiError::refusal(error), Some(404 | 422));
        // A rebased branch takes in the default branch's commits, which are not its doing.
        if is_side_branch && (push.is_first() || push.forced) {
            match self.trees.revisions(default_branch, push.head()) {
                Err(error) if is_missing(&error) => {}
                revisions => {
                    let note = "The push starts or rewrites a branch, so it is compared with the default branch.";
                    return Ok((self.check(&revisions?)?, Some(note)));
                }
            }
        }
        if !push.is_first() {
            match self.check(&Revisions::direct(Some(&push.before), Some(push.head()))) {
                Err(error) if push.forced && is_missing(&error) => {}
                report => return Ok((report?, None)),
            }
        }
        let note = "There is no earlier commit to compare with, so everything counts as new.";
        Ok((self.check(&Revisions::direct(None, Some(push.head())))?, Some(note)))
    }

    fn merged_by(&self, push: &Push) -> Result<Vec<Pull>> {
        let mut commits = vec![&*push.after];
        commits.extend(
            push.commits
                .iter()
                .rev()
                .map(|commit| &*commit.id)
                .filter(|id| *id != push.after)
                .take(MAX_COMMITS_SEARCHED),
        );
        let mut pulls: Vec<Pull> = Vec::new();
        for commit in &commits {
            let associated: Vec<Pull> =
                self.client.list(&format!("/repos/{}/commits/{commit}/pulls", self.repository))?;
            let is_merged_here = |pull: &Pull| {
                pull.merged_at.is_some()
                    && pull.merge_commit_sha.as_deref() == Some(commit)
                    && Some(&*pull.base.name) == push.branch()
            };
            pulls.extend(associated.into_iter().filter(is_merged_here));
        }
        Ok(pulls)
    }

    /// A look-up that fails waives nothing, and the report says why.
    fn apply_approvals(&mut self, report: &mut Report, only_own: bool, pulls: impl FnOnce(&Self) -> Result<Vec<Pull>>) {
        if report.approvers.is_empty() || report.count(Level::Error) == 0 {
            return;
        }
        if let Err(error) =
            pulls(self).and_then(|pulls| pulls.iter().try_for_each(|pull| self.waive(report, pull, only_own)))
        {
            self.approvals_unread |=
                matches!(ApiError::of(&error), Some(ApiError::Outage(_) | ApiError::RateLimited(_)));
            report.notes.push(format!(
                "Approvals could not be looked up, so they waive nothing: {}.",
                code(&format!("{error:#}"))
            ));
        } else if self.approved_at.is_some() && report.fails_at(Level::Error) {
            report.notes.push(
                "An approval waives only what its pull request did when it was approved. The rest needs a new one."
                    .to_owned(),
            );
        }
    }

    fn waive(&mut self, report: &mut Report, pull: &Pull, only_own: bool) -> Result<()> {
        let mut approvals = Approvals {
            client: self.client,
            team_client: self.policy_client,
            repository: self.repository,
            approvers: &report.approvers,
            has_unread_team: false,
        };
        let found = approvals.find(pull, &mut self.trees, &mut report.notes);
        self.has_unread_team |= approvals.has_unread_team;
        let Some(approval) = found? else { return Ok(()) };
        let is_limited = only_own || approval.commit != pull.head.sha;
        let approved = is_limited.then(|| self.approved_findings(pull, &approval)).transpose()?;
        for finding in report.findings.iter_mut().filter(|finding| finding.counts_as(Level::Error)) {
            if approved.as_ref().is_none_or(|approved| approved.contains(&finding.fingerprint())) {
                finding.waived = Some(approval.waived.clone());
            }
        }
        self.approved_at = Some(approval.given_at);
        Ok(())
    }

    /// The fingerprints of what the approver saw: the approved commit, merged into the base as it was
    /// then. Whatever it does only together with later changes, nobody has approved.
    fn approved_findings(&mut self, pull: &Pull, approval: &Approval) -> Result<HashSet<String>> {
        let pushes = Pushes::back_to(self.client, self.repository, &pull.base.name, approval.given_at)?;
        let revisions = match pushes.tip_at(approval.given_at) {
            Some(base) => self.trees.revisions(base, &approval.commit)?,
            None => {
                let (_, ancestor) = self.trees.history().compare(pull.base_revision(), &approval.commit)?;
                Revisions::direct(Some(&ancestor), Some(&approval.commit))
            }
        };
        // A later policy may have made an error of a rule's warnings. A guess is not approved as a fact.
        let counts = |finding: &&Finding| finding.level == Level::Error || finding.rule.level == Level::Warning;
        Ok(self.check(&revisions)?.findings.iter().filter(counts).map(Finding::fingerprint).collect())
    }
}
