//! `serve`: the GitHub App. Deliveries become jobs in a database, and workers run the same check
//! and the same review as the Action.

mod app;
mod check_run;
mod config;
mod database;
mod intake;
mod job;
mod locks;
mod metrics;
mod server;
mod setup;
mod standings;
mod tasks;
mod upkeep;
mod workers;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::github::{Endpoint, runtime};
use app::App;
use config::Config;
use database::Database;
use metrics::Metrics;
pub use setup::setup;

/// What every part of the bot shares.
struct Bot {
    app: App,
    database: Database,
    metrics: Metrics,
    /// Rung when there may be work.
    bell: tokio::sync::Notify,
}

pub fn serve(listen: SocketAddr) -> Result<()> {
    let config = Config::from_env()?;
    let app = App::new(Endpoint::from_env()?, &config.app_id, &config.private_key)?;
    runtime().block_on(async {
        let stop = crate::base::signals::stop_requested()?;
        let locks = locks::Locks::new(&config::database_url())?;
        let bot = Arc::new(Bot {
            app,
            database: Database::open(&config::database_url()).await?,
            metrics: Metrics::new()?,
            bell: Default::default(),
        });
        let listener =
            tokio::net::TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
        tracing::info!("listening on {}", listener.local_addr()?);

        let (stopping, is_stopping) = tokio::sync::watch::channel(false);
        let workers = tokio::spawn(workers::run(bot.clone(), locks, config.workers, is_stopping));
        let upkeep = tokio::spawn(upkeep::run(bot.clone(), config.record_days));
        server::run(listener, bot, &config.webhook_secret, stop).await;
        tracing::info!("finishing the jobs under way");
        upkeep.abort();
        stopping.send_replace(true);
        Ok(workers.await?)
    })
}

pub fn export() -> Result<()> {
    let url = config::database_url();
    let missing = database::sqlite_file(&url).filter(|file| !std::path::Path::new(file).exists());
    anyhow::ensure!(
        missing.is_none(),
        "there is no database at {}; set FORKFENCE_DATABASE_URL as the bot has it",
        missing.unwrap_or_default()
    );
    runtime().block_on(async {
        let database = Database::open(&url).await?;
        let mut after = (0, String::new());
        loop {
            let page = database.records_after(&after).await?;
            let Some((at, id, _)) = page.last() else { return Ok(()) };
            after = (*at, id.clone());
            page.iter().try_for_each(|(.., line)| writeln!(std::io::stdout(), "{line}"))?;
        }
    })
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
