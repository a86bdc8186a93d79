//! Stores deliveries. Those that arrive together share one commit, and so one wait for the disk.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::Bot;
use super::job::Job;
use crate::report::escape;

const MAX_BATCH: usize = 256;

struct Delivery {
    id: String,
    jobs: Vec<Job>,
    is_new: oneshot::Sender<bool>,
}

#[derive(Clone)]
pub struct Intake(mpsc::Sender<Delivery>);

impl Intake {
    pub fn start(bot: Arc<Bot>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<Delivery>(MAX_BATCH * 4);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, MAX_BATCH).await > 0 {
                batch.sort_by(|a, b| a.id.cmp(&b.id));
                let stored = bot
                    .database
                    .accept(&batch.iter().map(|delivery| (&*delivery.id, &*delivery.jobs)).collect::<Vec<_>>())
                    .await;
                let are_new = stored
                    .inspect_err(|error| tracing::error!("cannot store deliveries: {}", escape::error(error)))
                    .unwrap_or_default();
                batch.drain(..).zip(are_new).for_each(|(delivery, is_new)| _ = delivery.is_new.send(is_new));
                bot.bell.notify_one();
            }
        });
        Self(sender)
    }

    /// Whether the delivery was new, once it is on disk. `None` if it could not be stored.
    pub async fn store(&self, id: &str, jobs: Vec<Job>) -> Option<bool> {
        let (is_new, answer) = oneshot::channel();
        self.0.send(Delivery { id: id.to_owned(), jobs, is_new }).await.ok()?;
        answer.await.ok()
    }
}
