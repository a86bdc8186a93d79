//! The check of a pull request, a merge group or a push, with approvals applied.

use anyhow::Result;

use super::approval::Approvals;
use super::central::Policies;
use super::event::{MergeGroup, Push};
use super::pull::Pull;
use super::trees::Trees;
use super::{ApiError, Client};
use crate::catalog::Level;
use crate::check::{self, Options};
use crate::claude::version::Version;
use crate::policy::central::Imposed;
use crate::report::Report;
use crate::source::merge::Merge;
use crate::wording::code;

/// A push is searched for merged pull requests through this many of its newest commits.
const MAX_COMMITS_SEARCHED: usize = 30;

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
        }
    }

    fn options(&self, frugal: bool) -> Options<'_> {
        Options {
            version: self.version,
            imposed: self.imposed.as_ref(),
            repository: Some(self.repository),
            frugal,
            ..Options::new(&self.policies)
        }
    }

    fn check(&self, merge: &Merge) -> Result<Report> {
        check::check(merge, &self.options(true))
    }

    pub fn audit(&mut self, revision: &str) -> Result<Report> {
        let snapshot = self.trees.snapshot(revision)?;
        check::audit(&snapshot, "", &self.options(false))
    }

    pub fn pull_request(&mut self, pull: &Pull) -> Result<Report> {
        // Once it is merged, its base branch holds it, and would show no change.
        let base = if pull.is_open() { &pull.base.name } else { &pull.base.sha };
        let merge = self.trees.merge(base, &pull.head.sha)?;
        let mut report = self.check(&merge)?;
        self.apply_approvals(&mut report, false, |_| Ok(vec![pull.clone()]));
        Ok(report)
    }

    pub fn merge_group(&mut self, group: &MergeGroup) -> Result<Report> {
        let merge = self.trees.direct(&group.base_sha, &group.head_sha)?;
        let mut report = self.check(&merge)?;
        self.apply_approvals(&mut report, true, |judge| {
            group.pull_number().map(|number| Pull::get(judge.client, judge.repository, number)).into_iter().collect()
        });
        Ok(report)
    }

    pub fn push(&mut self, push: &Push) -> Result<Report> {
        let (merge, note) = self.pushed_change(push)?;
        let mut report = self.check(&merge)?;
        report.notes.extend(note.map(str::to_owned));
        self.apply_approvals(&mut report, true, |judge| judge.merged_by(push));
        Ok(report)
    }

    fn pushed_change(&mut self, push: &Push) -> Result<(Merge, Option<&'static str>)> {
        if push.is_deletion() {
            return Ok((
                Merge::direct(self.trees.empty(), self.trees.empty()),
                Some("The push deletes a ref, so there is nothing to check."),
            ));
        }
        let default_branch = &push.repository.default_branch;
        let is_side_branch = push.branch() != Some(default_branch) && !default_branch.is_empty();
        let is_missing = |error: &anyhow::Error| matches!(ApiError::refusal(error), Some(404 | 422));
        // A rebased branch takes in the default branch's commits, which are not its doing.
        if is_side_branch && (push.is_first() || push.forced) {
            match self.trees.merge(default_branch, push.head()) {
                Err(error) if is_missing(&error) => {}
                merge => {
                    return Ok((
                        merge?,
                        Some("The push starts or rewrites a branch, so it is compared with the default branch."),
                    ));
                }
            }
        }
        if !push.is_first() {
            match self.trees.direct(&push.before, push.head()) {
                Err(error) if push.forced && is_missing(&error) => {}
                merge => return Ok((merge?, None)),
            }
        }
        Ok((
            Merge::direct(self.trees.empty(), self.trees.snapshot(push.head())?),
            Some("There is no earlier commit to compare with, so everything counts as new."),
        ))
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
        }
    }

    fn waive(&mut self, report: &mut Report, pull: &Pull, only_own: bool) -> Result<()> {
        let approvals = Approvals {
            client: self.client,
            team_client: self.policy_client,
            repository: self.repository,
            approvers: &report.approvers,
        };
        let Some(waived) = approvals.find(pull, &mut report.notes)? else { return Ok(()) };
        // What the pull request does on its own, to the commit that it started from. Whatever it does
        // only together with other changes, nobody has approved.
        let own = match only_own {
            true => {
                let (_, ancestor) = self.trees.compare(&pull.base.sha, &pull.head.sha)?;
                let alone = self.trees.direct(&ancestor, &pull.head.sha)?;
                Some(
                    self.check(&alone)?
                        .findings
                        .iter()
                        .map(|finding| (finding.rule, finding.subject.clone(), finding.level))
                        .collect::<Vec<_>>(),
                )
            }
            false => None,
        };
        for finding in report.findings.iter_mut().filter(|finding| finding.counts_as(Level::Error)) {
            let is_own = |(rule, subject, level): &(crate::catalog::Rule, String, Level)| {
                *rule == finding.rule
                    && *subject == finding.subject
                    && (*level == Level::Error || rule.default_level() == Level::Warning)
            };
            if own.as_ref().is_none_or(|own| own.iter().any(is_own)) {
                finding.waived = Some(waived.clone());
            }
        }
        Ok(())
    }
}
