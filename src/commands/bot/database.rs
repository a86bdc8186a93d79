//! The bot's database, and the queue of jobs in it.

use anyhow::{Context, Result, bail};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, Executor, SqlSafeStr};

use super::job::Job;
use super::now;

/// Released migrations are never edited. A change is a new file.
const MIGRATIONS: [(i64, &str, &str); 1] = [(1, "start", include_str!("migrations/0001_start.sql"))];
const DAY: i64 = 86_400_000;
/// GitHub redelivers for at most seven days.
const DELIVERY_DAYS: i64 = 8;
const SET_ASIDE_DAYS: i64 = 30;
const STANDING_DAYS: i64 = 180;

pub struct Database {
    pub(super) pool: AnyPool,
}

pub struct Claimed {
    pub name: String,
    pub payload: String,
    generation: i64,
    pub attempts: i64,
}

/// The file of a SQLite URL. `None` for any other.
pub fn sqlite_file(url: &str) -> Option<&str> {
    url.strip_prefix("sqlite:").map(|rest| rest.trim_start_matches("//").split('?').next().unwrap_or_default())
}

impl Database {
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let pool = match sqlite_file(url) {
            // One connection, so that writers queue here and never meet a lock.
            Some(file) => {
                let options = AnyPoolOptions::new().max_connections(1).after_connect(|connection, _| {
                    Box::pin(async {
                        connection.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").await.map(drop)
                    })
                });
                options.connect(&format!("sqlite:{file}?mode=rwc")).await
            }
            None if url.starts_with("postgres") => {
                AnyPoolOptions::new()
                    .max_connections(8)
                    .acquire_timeout(std::time::Duration::from_secs(8))
                    .connect(url)
                    .await
            }
            None => bail!("FORKFENCE_DATABASE_URL must start with `sqlite:` or `postgres://`"),
        };
        let pool = pool.context("cannot open the database that FORKFENCE_DATABASE_URL names")?;
        let migrations = MIGRATIONS.map(|(version, name, sql)| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.into())
            .run(&pool)
            .await
            .context("cannot migrate the database; was it written by a newer forkfence?")?;
        Ok(Self { pool })
    }

    /// Stores deliveries with their jobs, all or nothing, and says of each whether it was new.
    pub async fn accept(&self, deliveries: &[(&str, &[Job])]) -> Result<Vec<bool>> {
        let mut transaction = self.pool.begin().await?;
        let (mut are_new, mut jobs) = (Vec::new(), Vec::new());
        for (id, asked_for) in deliveries {
            let insert =
                sqlx::query("INSERT INTO deliveries VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(*id).bind(now());
            let is_new = insert.execute(&mut *transaction).await?.rows_affected() > 0;
            if is_new {
                jobs.extend(asked_for.iter().cloned());
            }
            are_new.push(is_new);
        }
        enqueue(&mut transaction, jobs).await?;
        transaction.commit().await?;
        Ok(are_new)
    }

    pub async fn enqueue(&self, jobs: Vec<Job>) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        enqueue(&mut transaction, jobs).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn has_delivery(&self, id: &str) -> Result<bool> {
        Ok(sqlx::query("SELECT 1 FROM deliveries WHERE id = $1").bind(id).fetch_optional(&self.pool).await?.is_some())
    }

    /// Jobs that are due, as name and installation. Installations take turns, however long their queues.
    pub async fn due(&self, each: usize) -> Result<Vec<(String, i64)>> {
        let query = "SELECT name, installation FROM (
            SELECT name, installation, run_at, ROW_NUMBER() OVER (PARTITION BY installation ORDER BY run_at) AS turn
            FROM jobs WHERE set_aside = 0 AND run_at <= $1
        ) AS due WHERE turn <= $2 ORDER BY turn, run_at LIMIT 500";
        Ok(sqlx::query_as(query).bind(now()).bind(each as i64).fetch_all(&self.pool).await?)
    }

    /// A job as it stands now that its lock is held. `None` if another worker has dealt with it.
    pub async fn claim(&self, name: &str) -> Result<Option<Claimed>> {
        let query = sqlx::query_as(
            "SELECT payload, generation, attempts FROM jobs WHERE name = $1 AND set_aside = 0 AND run_at <= $2",
        );
        let row = query.bind(name).bind(now()).fetch_optional(&self.pool).await?;
        Ok(row.map(|(payload, generation, attempts)| Claimed { name: name.to_owned(), payload, generation, attempts }))
    }

    /// Removes a job, unless an event came while it ran.
    pub async fn finish(&self, job: &Claimed) -> Result<()> {
        sqlx::query("DELETE FROM jobs WHERE name = $1 AND generation = $2")
            .bind(&job.name)
            .bind(job.generation)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Counts a failure. `retry_in` is in milliseconds, and `None` sets the job aside.
    pub async fn fail(&self, job: &Claimed, error: &str, retry_in: Option<i64>) -> Result<()> {
        let query = sqlx::query(
            "UPDATE jobs SET attempts = attempts + 1, last_error = $1, run_at = $2, set_aside = $3 WHERE name = $4 AND generation = $5",
        );
        query
            .bind(error)
            .bind(now() + retry_in.unwrap_or(0))
            .bind(i64::from(retry_in.is_none()))
            .bind(&job.name)
            .bind(job.generation)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The number of jobs waiting, and of those set aside.
    pub async fn backlog(&self) -> Result<(i64, i64)> {
        Ok(sqlx::query_as(
            "SELECT (SELECT COUNT(*) FROM jobs WHERE set_aside = 0), (SELECT COUNT(*) FROM jobs WHERE set_aside = 1)",
        )
        .fetch_one(&self.pool)
        .await?)
    }

    pub async fn prune(&self, record_days: u16) -> Result<()> {
        let statements = [
            ("DELETE FROM deliveries WHERE received_at < $1", DELIVERY_DAYS),
            ("DELETE FROM jobs WHERE set_aside = 1 AND run_at < $1", SET_ASIDE_DAYS),
            ("DELETE FROM standings WHERE checked_at < $1", STANDING_DAYS),
            ("DELETE FROM records WHERE recorded_at < $1", record_days.into()),
        ];
        for (statement, days) in statements {
            sqlx::query(statement).bind(now() - days * DAY).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The next page of the record, as time, id and line.
    pub async fn records_after(&self, (at, id): &(i64, String)) -> Result<Vec<(i64, String, String)>> {
        let query = sqlx::query_as(
            "SELECT recorded_at, id, line FROM records WHERE (recorded_at, id) > ($1, $2) ORDER BY recorded_at, id LIMIT 1000",
        );
        Ok(query.bind(at).bind(id).fetch_all(&self.pool).await?)
    }
}

/// A job that is already there keeps its place in the queue, and starts its attempts afresh.
pub(super) async fn enqueue(connection: &mut AnyConnection, mut jobs: Vec<Job>) -> Result<()> {
    // In one order everywhere, so that two replicas cannot deadlock.
    jobs.sort_by_cached_key(Job::name);
    for job in jobs {
        let (name, payload) = (job.name(), serde_json::to_string(&job)?);
        let upsert = sqlx::query_scalar(
            "INSERT INTO jobs VALUES ($1, $2, $3, 1, $4, 0, 0, '') ON CONFLICT (name) DO UPDATE SET
                generation = jobs.generation + 1, attempts = 0, set_aside = 0,
                run_at = CASE WHEN jobs.run_at < excluded.run_at THEN jobs.run_at ELSE excluded.run_at END
            RETURNING payload",
        );
        let upsert = upsert.bind(&name).bind(job.installation).bind(&payload).bind(now());
        let stored: String = upsert.fetch_one(&mut *connection).await?;
        if stored != payload {
            let job = match serde_json::from_str(&stored) {
                Ok(earlier) => job.replacing(earlier),
                Err(_) => job,
            };
            let update = sqlx::query("UPDATE jobs SET payload = $1 WHERE name = $2");
            update.bind(serde_json::to_string(&job)?).bind(name).execute(&mut *connection).await?;
        }
    }
    Ok(())
}
