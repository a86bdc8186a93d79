//! Keeps two processes off one job. Both kinds of lock die with their holder, so a crash needs no
//! timeout and no clean-up.

use std::fs::File;

use anyhow::{Context, Result, anyhow};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgPool, PgPoolOptions, Postgres};

use super::database::sqlite_file;
use crate::source::sha256;

pub enum Locks {
    /// SQLite serves one process, which holds a lock on this file for as long as it runs.
    Sole { _file: File },
    /// PostgreSQL's advisory locks, each held by a connection for as long as its job runs.
    Advisory(PgPool),
}

/// Released only by [`Lock::release`]. Dropping it closes its connection, which does the same.
pub struct Lock(Option<PoolConnection<Postgres>>);

impl Locks {
    pub fn new(url: &str) -> Result<Self> {
        let Some(database) = sqlite_file(url) else {
            let pool = PgPoolOptions::new().max_connections(u16::MAX.into()).connect_lazy(url);
            return pool
                .map(Self::Advisory)
                .map_err(|_| anyhow!("FORKFENCE_DATABASE_URL must be a `sqlite:` or a `postgres://` URL"));
        };
        let file =
            File::create(format!("{database}.lock")).with_context(|| format!("cannot write beside {database}"))?;
        file.try_lock()
            .map_err(|_| anyhow!("another forkfence is serving from {database}; replicas need PostgreSQL"))?;
        Ok(Self::Sole { _file: file })
    }

    /// `None` if another process has the job.
    pub async fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        let Self::Advisory(pool) = self else { return Ok(Some(Lock(None))) };
        let key = i64::from_be_bytes(sha256(name.as_bytes()).as_bytes()[..8].try_into()?);
        let mut connection = pool.acquire().await?;
        let is_ours: bool =
            sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(key).fetch_one(&mut *connection).await?;
        Ok(is_ours.then(|| Lock(Some(connection))))
    }
}

impl Lock {
    pub async fn release(mut self) {
        if let Some(connection) = &mut self.0
            && sqlx::query("SELECT pg_advisory_unlock_all()").execute(&mut **connection).await.is_ok()
        {
            self.0 = None;
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(PoolConnection::close_on_drop);
    }
}
