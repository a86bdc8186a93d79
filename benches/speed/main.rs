//! Speed and memory, measured side by side in one run: `cargo bench --features internals [NAME...]`.

mod bot;
mod local;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/it/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let all: [(&str, fn()); 6] = [
        ("classifier", local::classifier),
        ("audit", local::audit),
        ("check", local::check),
        ("hook", local::hook),
        ("delegations", local::delegations),
        ("bot", bot::load),
    ];
    for (name, benchmark) in
        all.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("{name}");
        benchmark();
    }
}

/// The median wall time of several runs, after one to warm up.
fn median(runs: usize, command: impl Fn() -> Command) -> Duration {
    let run = |_| {
        let mut command = command();
        let started = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(status.code().is_some_and(|code| code < 2), "{command:?} failed");
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..=runs).map(run).skip(1).collect();
    times.sort();
    times[runs / 2]
}

/// A line of a process's `/proc` status, in MB.
fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse::<f64>().ok()?
            * 1024.0
            / 1e6,
    )
}

/// The most memory that a command had resident, read until it ends.
fn peak_megabytes(mut command: Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let readings = std::iter::from_fn(|| megabytes(child.id(), "VmHWM:"))
        .inspect(|_| std::thread::sleep(Duration::from_micros(200)));
    let peak = readings.last().unwrap_or_default();
    child.wait().unwrap();
    peak
}
