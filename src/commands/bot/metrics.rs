//! Counters, in Prometheus's text format.

use std::collections::BTreeMap;

use parking_lot::Mutex;

const HELP: [(&str, &str); 4] = [
    ("forkfence_deliveries_total", "Webhook deliveries, by what became of them."),
    ("forkfence_jobs_total", "Attempts at jobs, by how they ended."),
    ("forkfence_checks_total", "Checks, by verdict."),
    ("forkfence_redeliveries_total", "Missed deliveries that were asked for again."),
];

#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<[&'static str; 3], u64>>);

impl Metrics {
    pub fn count(&self, name: &'static str, label: &'static str, value: &'static str) {
        *self.0.lock().entry([name, label, value]).or_default() += 1;
    }

    pub fn render(&self, (waiting, set_aside): (i64, i64)) -> String {
        let counts = self.0.lock();
        let mut text = String::new();
        for (name, help) in HELP {
            text += &format!("# HELP {name} {help}\n# TYPE {name} counter\n");
            text.extend(
                counts
                    .iter()
                    .filter(|([own, ..], _)| *own == name)
                    .map(|([_, label, value], count)| format!("{name}{{{label}=\"{value}\"}} {count}\n")),
            );
        }
        for (name, help, value) in [
            ("forkfence_jobs_waiting", "Jobs in the queue.", waiting),
            ("forkfence_jobs_set_aside", "Jobs that kept failing.", set_aside),
        ] {
            text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n{name} {value}\n");
        }
        text
    }
}
