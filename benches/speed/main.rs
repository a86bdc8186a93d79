//! Speed and memory, measured side by side in one run: `scripts/bench.sh [NAME...]`.

mod agents;
mod bot;
mod local;
mod repositories;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod verify;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let all: [(&str, fn()); 12] = [
        ("classifier", local::classifier),
        ("audit", local::audit),
        ("scripts", local::scripts),
        ("repositories", repositories::audit),
        ("fix", local::fix),
        ("check", local::check),
        ("growth", local::growth),
        ("hook", local::hook),
        ("on-edit", local::on_edit),
        ("delegations", local::delegations),
        ("verify", verify::records),
        ("bot", bot::load),
    ];
    for (name, benchmark) in
        all.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("{name}");
        benchmark();
    }
}

fn program(name: &str, dir: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(name);
    command.args(arguments).current_dir(dir);
    command
}

/// Each command's median wall time. They take turns, after one round to warm up.
fn side_by_side<const N: usize>(rounds: usize, commands: [&dyn Fn() -> Command; N]) -> [Duration; N] {
    let time = |command: &dyn Fn() -> Command| {
        let mut command = command();
        let started = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(status.code().is_some_and(|code| code < 2), "{command:?} failed");
        started.elapsed()
    };
    let rounds: Vec<[Duration; N]> = (0..=rounds).map(|_| commands.map(time)).collect();
    std::array::from_fn(|index| {
        let mut times: Vec<Duration> = rounds[1..].iter().map(|round| round[index]).collect();
        times.sort();
        times[times.len() / 2]
    })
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
