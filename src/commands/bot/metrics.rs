//! What the bot counts, for Prometheus.

use prometheus::{IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};

pub struct Metrics {
    pub deliveries: Counter,
    pub jobs: Counter,
    pub checks: Counter,
    pub redeliveries: Counter,
    waiting: IntGauge,
    set_aside: IntGauge,
    registry: Registry,
}

/// A count for each value of one label.
pub struct Counter(IntCounterVec);

impl Counter {
    pub fn count(&self, value: &str) {
        self.0.with_label_values(&[value]).inc();
    }
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        let counter = |name: &str, label: &str, help: &str| {
            let counter = IntCounterVec::new(Opts::new(name, help), &[label])?;
            registry.register(Box::new(counter.clone())).map(|()| Counter(counter))
        };
        let gauge = |name: &str, help: &str| {
            let gauge = IntGauge::new(name, help)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        Ok(Self {
            deliveries: counter(
                "forkfence_deliveries_total",
                "outcome",
                "Webhook deliveries, by what became of them.",
            )?,
            jobs: counter("forkfence_jobs_total", "outcome", "Attempts at jobs, by how they ended.")?,
            checks: counter("forkfence_checks_total", "verdict", "Checks, by verdict.")?,
            redeliveries: counter(
                "forkfence_redeliveries_total",
                "outcome",
                "Missed deliveries that were asked for again.",
            )?,
            waiting: gauge("forkfence_jobs_waiting", "Jobs in the queue.")?,
            set_aside: gauge("forkfence_jobs_set_aside", "Jobs that kept failing.")?,
            registry,
        })
    }

    pub fn render(&self, (waiting, set_aside): (i64, i64)) -> Result<String> {
        self.waiting.set(waiting);
        self.set_aside.set(set_aside);
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
