//! The newest verdict of each pull request, merge group and push, and the record of all of them.

use anyhow::Result;
use serde_json::{Value, json};

use super::database::{Database, enqueue};
use super::job::{Job, Sighting, Task};
use super::now;
use crate::base::rule::Level;
use crate::report::{Report, json, markdown};

/// A check run's summary holds 65,535 characters, and may be shared by several pull requests.
const MAX_SUMMARY_BYTES: usize = 20_000;

pub struct Standing {
    pub job: Job,
    /// `pass`, `fail` or `error`.
    pub verdict: String,
    pub title: String,
    pub summary: String,
}

impl Database {
    /// Stores the outcome of a check, and with it the jobs that will write its check runs.
    pub async fn record(&self, job: &Job, head: &str, outcome: Result<&Report, &str>) -> Result<()> {
        let (verdict, title, summary) = match outcome {
            Ok(report) => (
                report.verdict(),
                report.tally(),
                markdown::render(report, report.fails_at(Level::Error), MAX_SUMMARY_BYTES),
            ),
            Err(cause) => ("error", "could not check".to_owned(), markdown::could_not_check(cause)),
        };
        let name = job.name();
        let mut transaction = self.pool.begin().await?;
        let before: Option<(String, String)> =
            sqlx::query_as("SELECT head_sha, summary FROM standings WHERE name = $1")
                .bind(&name)
                .fetch_optional(&mut *transaction)
                .await?;
        let upsert = sqlx::query(
            "INSERT INTO standings VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (name) DO UPDATE SET head_sha = excluded.head_sha,
                payload = excluded.payload, verdict = excluded.verdict, title = excluded.title,
                summary = excluded.summary, checked_at = excluded.checked_at",
        );
        let upsert = upsert
            .bind(&name)
            .bind(job.installation)
            .bind(&job.repository)
            .bind(head)
            .bind(serde_json::to_string(job)?);
        upsert.bind(verdict).bind(title).bind(&summary).bind(now()).execute(&mut *transaction).await?;
        if before.as_ref().is_none_or(|before| before.0 != head || before.1 != summary) {
            let insert = sqlx::query("INSERT INTO records VALUES ($1, $2, $3)")
                .bind(now())
                .bind(format!("{:016x}", fastrand::u64(..)));
            insert.bind(record_line(job, head, verdict, outcome).to_string()).execute(&mut *transaction).await?;
        }
        // The commit that it left may still head another pull request.
        let heads = before.map(|(sha, _)| sha).into_iter().chain([head.to_owned()]);
        enqueue(&mut transaction, heads.map(|sha| job.with(Task::Publish { sha })).collect()).await?;
        Ok(transaction.commit().await?)
    }

    /// Forgets a closed pull request, so that it no longer weighs on a commit that it shared.
    pub async fn withdraw(&self, job: &Job) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let heads: Vec<(String,)> = sqlx::query_as("DELETE FROM standings WHERE name = $1 RETURNING head_sha")
            .bind(job.name())
            .fetch_all(&mut *transaction)
            .await?;
        enqueue(&mut transaction, heads.into_iter().map(|(sha,)| job.with(Task::Publish { sha })).collect()).await?;
        Ok(transaction.commit().await?)
    }

    /// The state in which a pull request was last checked.
    pub async fn last_sighting(&self, job: &Job) -> Result<Option<Sighting>> {
        let query = sqlx::query_as("SELECT head_sha, payload FROM standings WHERE name = $1").bind(job.name());
        let Some((head, payload)): Option<(String, String)> = query.fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        Ok(match serde_json::from_str::<Job>(&payload)?.task {
            Task::Pull { seen, .. } => Some(Sighting::new(&head, seen.updated_at)),
            _ => None,
        })
    }

    pub async fn standings_of(&self, job: &Job, sha: &str) -> Result<Vec<Standing>> {
        let query = sqlx::query_as(
            "SELECT payload, verdict, title, summary FROM standings WHERE repository = $1 AND head_sha = $2 AND installation = $3 ORDER BY name",
        );
        let rows: Vec<(String, String, String, String)> =
            query.bind(&job.repository).bind(sha).bind(job.installation).fetch_all(&self.pool).await?;
        rows.into_iter()
            .map(|(payload, verdict, title, summary)| {
                Ok(Standing { job: serde_json::from_str(&payload)?, verdict, title, summary })
            })
            .collect()
    }
}

fn record_line(job: &Job, head: &str, verdict: &str, outcome: Result<&Report, &str>) -> Value {
    let (event, pull) = match &job.task {
        Task::Pull { number, .. } => ("pull_request", Some(*number)),
        Task::MergeGroup(group) => ("merge_group", group.pull_number()),
        _ => ("push", None),
    };
    json!({
        "schema": 1,
        "time": jiff::Timestamp::now(),
        "installation": job.installation,
        "repository": job.repository,
        "event": event,
        "pull_request": pull,
        "head_sha": head,
        "verdict": verdict,
        "claude_code": outcome.ok().map(|report| report.claude_code),
        "findings": outcome.map(json::findings).unwrap_or_default(),
        "error": outcome.err(),
    })
}
