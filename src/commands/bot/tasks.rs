//! What each kind of job does. All of it may be done twice, since a crash can come at any moment.

use anyhow::Result;

use super::job::{Job, Sighting, Task};
use super::{Bot, check_run};
use crate::base::rule::Level;
use crate::github::event::Push;
use crate::github::judge::Judge;
use crate::github::pull::Pull;
use crate::github::{ApiError, Client, encode, review, runtime};
use crate::policy::central::Imposed;
use crate::report::Report;
use crate::report::escape;

/// One failed attempt is not worth a red check. After this many, the check run says why.
const QUIET_ATTEMPTS: i64 = 1;
const ATTEMPTS_IN_DOUBT: i64 = 4;

pub fn run(bot: &Bot, job: &Job, attempts: i64) -> Result<()> {
    let client = bot.app.installation(job.installation);
    let work = Work { bot, job, client: &client, attempts };
    match &job.task {
        Task::Pull { number, seen } => work.pull_request(*number, seen.clone()),
        Task::MergeGroup(group) => work.check(&group.head_sha, |judge| judge.merge_group(group), |_| Ok(())),
        Task::Push(push) => work.push(push),
        Task::Rerun { sha } => {
            let standings = runtime().block_on(bot.database.standings_of(job, sha))?;
            work.enqueue(standings.into_iter().map(|standing| standing.job).collect())
        }
        Task::Publish { sha } => check_run::publish(
            &client,
            &bot.app.id,
            &job.repository,
            sha,
            &runtime().block_on(bot.database.standings_of(job, sha))?,
        ),
    }
}

struct Work<'a> {
    bot: &'a Bot,
    job: &'a Job,
    client: &'a Client,
    attempts: i64,
}

impl Work<'_> {
    fn enqueue(&self, jobs: Vec<Job>) -> Result<()> {
        runtime().block_on(self.bot.database.enqueue(jobs))
    }

    /// Each job reads for itself, so nothing that one installation read can serve another.
    fn judge(&self) -> Judge<'_> {
        let mut judge = Judge::new(self.client, self.client, &self.job.repository);
        judge.imposed =
            self.job.repository.split_once('/').map(|(owner, _)| Imposed::RepositoryIfAny(format!("{owner}/.github")));
        judge
    }

    /// Records a verdict, or that there could be none, and then does what follows from a report.
    fn check(
        &self,
        head: &str,
        check: impl FnOnce(&mut Judge) -> Result<Report>,
        then: impl FnOnce(&Report) -> Result<()>,
    ) -> Result<()> {
        let mut judge = self.judge();
        let report = match check(&mut judge) {
            Ok(report) => report,
            Err(error) => return self.could_not_check(head, error),
        };
        runtime().block_on(self.bot.database.record(self.job, head, Ok(&report)))?;
        self.bot.metrics.checks.count(report.verdict());
        then(&report)?;
        if judge.approvals_unread {
            Err(ApiError::Outage("approvals could not be read".to_owned()).into())
        } else {
            Ok(())
        }
    }

    fn could_not_check(&self, head: &str, error: anyhow::Error) -> Result<()> {
        // What GitHub did not cause, such as an unreadable policy, no retry will cure.
        let may_pass = ApiError::of(&error).is_some();
        if !may_pass || self.attempts >= QUIET_ATTEMPTS {
            runtime().block_on(self.bot.database.record(self.job, head, Err(&escape::error(&error))))?;
            self.bot.metrics.checks.count("error");
        }
        if may_pass { Err(error) } else { Ok(()) }
    }

    fn pull_request(&self, number: u64, mut seen: Sighting) -> Result<()> {
        if let Some(checked) = runtime().block_on(self.bot.database.last_sighting(self.job))? {
            seen = checked.newest(seen);
        }
        // The verdict is stored with the state that it is for, so that no late event can displace it.
        let job_for = |seen| self.job.with(Task::Pull { number, seen });
        let pull = match Pull::get(self.client, &self.job.repository, number) {
            Ok(pull) => pull,
            Err(error) => return Work { job: &job_for(seen.clone()), ..*self }.could_not_check(&seen.head_hint, error),
        };
        // Times are in whole seconds, so an equal one does not say which of two heads is the newer.
        let is_in_doubt = (seen.is_tied || pull.head.sha != seen.head_hint)
            && seen.updated_at.is_some()
            && pull.updated_at == seen.updated_at;
        if pull.is_older_than(seen.updated_at) || (is_in_doubt && self.attempts < ATTEMPTS_IN_DOUBT) {
            return Err(ApiError::Outage("its reply is older than its event".to_owned()).into());
        }
        if !pull.is_open() {
            return runtime().block_on(self.bot.database.withdraw(self.job));
        }
        let post = |report: &Report| {
            review::post(self.client, &self.job.repository, &pull, report, report.fails_at(Level::Error))
        };
        let job = job_for(Sighting::new(&pull.head.sha, pull.updated_at));
        Work { job: &job, ..*self }.check(&pull.head.sha, |judge| judge.pull_request(&pull), post)
    }

    /// A push can change the verdict of every pull request against its branch.
    fn push(&self, push: &Push) -> Result<()> {
        let branch = push.branch().unwrap_or_default();
        let pulls: Vec<Pull> =
            self.client.list(&format!("/repos/{}/pulls?state=open&base={}", self.job.repository, encode(branch)))?;
        let is_default = branch == push.repository.default_branch;
        if pulls.is_empty() && !is_default {
            return Ok(());
        }
        let outcome = self.judge().push(push);
        let is_watched = outcome.as_ref().map_or_else(|error| ApiError::of(error).is_none(), Report::is_watched);
        if is_watched || push.forced {
            self.enqueue(
                pulls
                    .into_iter()
                    .map(|pull| {
                        self.job.with(Task::Pull {
                            number: pull.number,
                            seen: Sighting::new(&pull.head.sha, pull.updated_at),
                        })
                    })
                    .collect(),
            )?;
        }
        // Changes that are each harmless can still add up on the default branch.
        match outcome {
            outcome if is_default && is_watched => self.check(&push.after, |_| outcome, |_| Ok(())),
            Err(error) if !is_watched => Err(error),
            _ => Ok(()),
        }
    }
}
