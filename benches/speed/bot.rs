//! The bot under a steady stream of deliveries, against the fake GitHub with no limits.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::megabytes;
use crate::support::bot::{Deployment, deliver};
use crate::support::files::*;
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::repo::Repo;

const PER_SECOND: u32 = 500;
const ROUNDS: u32 = 5;
const PER_ROUND: u32 = 10_000;
const SENDERS: u32 = 32;
const PULLS: usize = 200;

pub fn load() {
    let repo = Repo::new(&protected());
    let github = GitHub::hosting(&repo);
    let event = |index: usize| {
        let branch = format!("topic{index}");
        // One pull request in ten has a finding.
        repo.commit(
            &branch,
            &if index.is_multiple_of(10) { json!({SETTINGS: OPEN, "a": branch}) } else { json!({"src/a.ts": branch}) },
        );
        github.pull_event(REPOSITORY, "pull_request", github.open(REPOSITORY, &branch)).to_string()
    };
    let events: Vec<String> = (0..PULLS).map(event).collect();
    let deployment = Deployment::new(&github);
    let bot = deployment.start();
    let check_each = |pass: &str| {
        events.iter().enumerate().for_each(|(index, body)| {
            assert_eq!(deliver(&bot.address, &format!("{pass}{index}"), "pull_request", body.as_bytes()), Some(202))
        });
        bot.settle();
    };
    // The first pass fills the fake's own cache of git's answers.
    check_each("warm");
    println!("  {:.1} requests for a first check", github.requests().len() as f64 / PULLS as f64);
    let started = Instant::now();
    check_each("timed");
    println!(
        "  {:.0} checks a second, on {}",
        PULLS as f64 / started.elapsed().as_secs_f64(),
        deployment.database.split(':').next().unwrap()
    );

    let mut waits = Vec::new();
    for round in 0..ROUNDS {
        let started = Instant::now();
        // Each wait counts from when the delivery was due, so that a stall cannot hide.
        let send = |number: u32| {
            let due = started + Duration::from_secs(1) * number / PER_SECOND;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            assert_eq!(
                deliver(
                    &bot.address,
                    &format!("{round}-{number}"),
                    "pull_request",
                    events[number as usize % PULLS].as_bytes()
                ),
                Some(202)
            );
            due.elapsed()
        };
        std::thread::scope(|scope| {
            let senders: Vec<_> = (0..SENDERS)
                .map(|first| {
                    scope.spawn(move || (first..PER_ROUND).step_by(SENDERS as usize).map(send).collect::<Vec<_>>())
                })
                .collect();
            waits.extend(senders.into_iter().flat_map(|sender| sender.join().unwrap()));
        });
        github.requests();
        let rate = f64::from(PER_ROUND) / started.elapsed().as_secs_f64();
        println!(
            "  after {} deliveries, at {rate:.0} a second: {:.0} MB",
            waits.len(),
            megabytes(bot.child.id(), "VmRSS:").unwrap()
        );
    }
    waits.sort();
    println!(
        "  acknowledged in {:.1?} at the median and {:.1?} at p99; peak {:.0} MB",
        waits[waits.len() / 2],
        waits[waits.len() * 99 / 100],
        megabytes(bot.child.id(), "VmHWM:").unwrap()
    );
}
