//! The bot's configuration, from its environment.

use anyhow::{Context, Result};

use crate::base::variables::variable;

pub struct Config {
    pub app_id: String,
    pub private_key: Vec<u8>,
    pub webhook_secret: String,
    pub workers: usize,
    pub record_days: u16,
}

fn required(name: &str) -> Result<String> {
    variable(name)
        .with_context(|| format!("{name} is not set; `forkfence serve setup` registers an App and writes it down"))
}

fn number(name: &str, default: u16) -> Result<u16> {
    variable(name)
        .map_or(Some(default), |text| text.trim().parse().ok().filter(|number| *number > 0))
        .with_context(|| format!("{name} is not a positive number"))
}

pub fn database_url() -> String {
    variable("FORKFENCE_DATABASE_URL").unwrap_or_else(|| "sqlite:forkfence.db".to_owned())
}

impl Config {
    pub fn from_env() -> Result<Self> {
        let (webhook_secret, app_id, key_file) = (
            required("FORKFENCE_WEBHOOK_SECRET")?,
            required("FORKFENCE_APP_ID")?,
            required("FORKFENCE_PRIVATE_KEY_FILE")?,
        );
        anyhow::ensure!(
            app_id.trim().parse::<u64>().is_ok(),
            "FORKFENCE_APP_ID must be the App's number, not its client id"
        );
        // The value is not repeated, since it is sometimes the key itself by mistake.
        let private_key =
            std::fs::read(key_file).context("cannot read the file that FORKFENCE_PRIVATE_KEY_FILE names")?;
        Ok(Self {
            app_id,
            private_key,
            webhook_secret,
            workers: number("FORKFENCE_WORKERS", 8)?.into(),
            record_days: number("FORKFENCE_RECORD_DAYS", 400)?,
        })
    }
}
