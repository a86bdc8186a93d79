//! Hands due jobs to workers, fairly between installations, and decides what a failure means.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::database::Claimed;
use super::job::{Job, Task};
use super::locks::{Lock, Locks};
use super::{Bot, now, tasks};
use crate::github::ApiError;
use crate::report::escape;

/// How often the queue is looked at for retries and for other replicas' jobs.
const POLL: Duration = Duration::from_millis(250);
const FIRST_RETRY_MS: i64 = 250;
const LONGEST_RETRY_MS: i64 = 60_000;
/// About a day of an outage, and about half a minute of anything else.
const ATTEMPTS_IN_AN_OUTAGE: i64 = 1500;
const ATTEMPTS_OTHERWISE: i64 = 7;

pub async fn run(bot: Arc<Bot>, locks: Locks, workers: usize, mut is_stopping: watch::Receiver<bool>) {
    let mut pool = Pool {
        bot,
        locks,
        workers,
        tasks: JoinSet::new(),
        running: HashMap::new(),
        paused_until: HashMap::new(),
        due: Vec::new(),
    };
    while !*is_stopping.borrow() {
        if let Err(error) = pool.fill().await {
            tracing::error!("cannot read the queue: {}", escape::error(&error));
            tokio::time::sleep(POLL).await;
        }
        tokio::select! {
            Some(Ok(done)) = pool.tasks.join_next() => pool.note(done),
            () = pool.bot.bell.notified(), if pool.running.len() < workers => {}
            () = tokio::time::sleep(POLL) => {}
            _ = is_stopping.changed() => {}
        }
    }
    pool.tasks.join_all().await;
}

struct Done {
    name: String,
    /// When the installation's rate limit lifts, if the job met it.
    paused_until: Option<i64>,
}

struct Pool {
    bot: Arc<Bot>,
    locks: Locks,
    workers: usize,
    tasks: JoinSet<Done>,
    /// Each running job's installation.
    running: HashMap<String, i64>,
    paused_until: HashMap<i64, i64>,
    /// What is left of the last look at the queue.
    due: Vec<(String, i64)>,
}

impl Pool {
    fn note(&mut self, done: Done) {
        let installation = self.running.remove(&done.name);
        self.paused_until.extend(installation.zip(done.paused_until));
    }

    /// No installation gets more than half of the workers, so a slow one leaves room for the rest.
    fn may_start(&self, name: &str, installation: i64) -> bool {
        let has = self.running.values().filter(|other| **other == installation).count();
        !self.running.contains_key(name)
            && has < self.workers.div_ceil(2)
            && !self.paused_until.contains_key(&installation)
    }

    async fn fill(&mut self) -> Result<()> {
        self.paused_until.retain(|_, until| *until > now());
        let mut has_looked = false;
        while self.running.len() < self.workers {
            let Some(at) = self.due.iter().position(|(name, installation)| self.may_start(name, *installation)) else {
                if std::mem::replace(&mut has_looked, true) {
                    break;
                }
                self.due = self.bot.database.due(self.workers * 4).await?;
                continue;
            };
            let (name, installation) = self.due.remove(at);
            if let Some(lock) = self.locks.try_lock(&name).await? {
                self.running.insert(name.clone(), installation);
                self.tasks.spawn(work(self.bot.clone(), name, lock));
            }
        }
        Ok(())
    }
}

async fn work(bot: Arc<Bot>, name: String, lock: Lock) -> Done {
    let paused_until = attempt(&bot, &name).await.unwrap_or_else(|error| {
        tracing::error!("cannot update the queue: {}", escape::error(&error));
        Some(now() + 1000)
    });
    lock.release().await;
    Done { name, paused_until }
}

/// Runs a job once. Gives the time until which its installation must pause, if it must.
async fn attempt(bot: &Arc<Bot>, name: &str) -> Result<Option<i64>> {
    let Some(claimed) = bot.database.claim(name).await? else { return Ok(None) };
    let (worker_bot, payload, attempts) = (bot.clone(), claimed.payload.clone(), claimed.attempts);
    let outcome =
        tokio::task::spawn_blocking(move || tasks::run(&worker_bot, &serde_json::from_str(&payload)?, attempts)).await;
    let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("the job crashed"))) else {
        bot.metrics.jobs.count("done");
        return bot.database.finish(&claimed).await.map(|()| None);
    };
    let cause = escape::error(&error);
    if let Some(ApiError::RateLimited(wait)) = ApiError::of(&error) {
        tracing::warn!("{}: {cause}", escape::one_line(name));
        bot.metrics.jobs.count("rate_limited");
        return Ok(Some(now() + (wait.as_millis() as i64).max(1000)));
    }
    let retry_in = retry_in(&claimed, &error);
    tracing::warn!(
        "{}: {cause} ({})",
        escape::one_line(name),
        if retry_in.is_some() { "will retry" } else { "set aside" }
    );
    bot.metrics.jobs.count(if retry_in.is_some() { "retried" } else { "set_aside" });
    bot.database.fail(&claimed, &cause, retry_in).await.map(|()| None)
}

fn retry_in(claimed: &Claimed, error: &anyhow::Error) -> Option<i64> {
    let is_outage = matches!(ApiError::of(error), Some(ApiError::Outage(_)));
    let is_publish =
        serde_json::from_str(&claimed.payload).is_ok_and(|job: Job| matches!(job.task, Task::Publish { .. }));
    // A check run must be completed as soon as GitHub answers, so it is tried more often.
    let longest = if is_publish { LONGEST_RETRY_MS / 4 } else { LONGEST_RETRY_MS };
    let allowed = if is_outage { ATTEMPTS_IN_AN_OUTAGE * LONGEST_RETRY_MS / longest } else { ATTEMPTS_OTHERWISE };
    (claimed.attempts + 1 < allowed).then(|| (FIRST_RETRY_MS << claimed.attempts.min(16)).min(longest))
}
