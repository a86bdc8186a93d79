//! What the bot does between deliveries: asks again for those it missed, and prunes old rows.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::job::EVENTS;
use super::{Bot, now};
use crate::github::runtime;
use crate::report::escape;

const INTERVAL: Duration = Duration::from_secs(300);
const AFTER_A_FAILURE: Duration = Duration::from_secs(5);
/// GitHub keeps deliveries for three days.
const REDELIVERY_WINDOW_MS: i64 = 3 * 86_400_000;
/// Each look overlaps the last, for clocks that differ and deliveries still in flight.
const OVERLAP_MS: i64 = 120_000;

#[derive(Deserialize)]
struct Delivery {
    id: u64,
    guid: String,
    event: String,
    status_code: u16,
    delivered_at: Timestamp,
}

pub async fn run(bot: Arc<Bot>, record_days: u16) {
    let mut since = now() - REDELIVERY_WINDOW_MS;
    let mut failures = 0;
    loop {
        let (started, own) = (now(), bot.clone());
        let recovered = tokio::task::spawn_blocking(move || recover(&own, since))
            .await
            .map_err(Into::into)
            .and_then(|outcome| outcome);
        match recovered.and(bot.database.prune(record_days).await) {
            Ok(()) => (since, failures) = (started - OVERLAP_MS, 0),
            Err(error) => {
                tracing::warn!("upkeep failed, and will be tried again: {}", escape::error(&error));
                failures += 1;
            }
        }
        tokio::time::sleep(if failures == 0 { INTERVAL } else { (AFTER_A_FAILURE * failures).min(INTERVAL) }).await;
    }
}

/// GitHub never retries a failed delivery by itself.
fn recover(bot: &Bot, since: i64) -> Result<()> {
    let mut handled = HashSet::new();
    let mut next = Some("/app/hook/deliveries?per_page=100".to_owned());
    while let Some(path) = next.take() {
        let (newest_first, after): (Vec<Delivery>, _) = bot.app.client.get_page(&path)?;
        next =
            after.filter(|_| newest_first.last().is_some_and(|oldest| oldest.delivered_at.as_millisecond() >= since));
        for delivery in newest_first
            .into_iter()
            .filter(|delivery| delivery.delivered_at.as_millisecond() >= since && EVENTS.contains(&&*delivery.event))
        {
            // A malformed or oversized one would only be refused again.
            let is_answered = matches!(delivery.status_code, 200..300 | 400 | 413);
            if handled.insert(delivery.guid.clone())
                && !is_answered
                && !runtime().block_on(bot.database.has_delivery(&delivery.guid))?
            {
                bot.app.client.update::<IgnoredAny>(
                    http::Method::POST,
                    &format!("/app/hook/deliveries/{}/attempts", delivery.id),
                    None,
                )?;
                bot.metrics.redeliveries.count("requested");
            }
        }
    }
    Ok(())
}
