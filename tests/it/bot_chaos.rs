//! The bot under SIGKILL, duplicates, reordering and a GitHub that fails one call in ten.
//! `FORKFENCE_TEST_SOAK=1` runs 1,000 deliveries and 50 kills.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::support::bot::{Deployment, deliver};
use crate::support::files::*;
use crate::support::github::{Fault, GitHub};
use crate::support::repo::Repo;
use crate::support::text;

fn survive(replicas: usize) {
    let (deliveries, kills) = if std::env::var_os("FORKFENCE_TEST_SOAK").is_some() { (1000, 50) } else { (100, 5) };
    let mut rng = Rng::with_seed(replicas as u64);
    let (github, repo) = (GitHub::new(), Repo::new(&protected()));
    let names = ["one/app", "two/app"];
    for (installation, name) in (1..).zip(names) {
        github.host(name, &repo);
        github.with(name, |hosted| hosted.installation = installation);
    }
    github.state().app.token_uses = Some(200);
    let mut faults = rng.fork();
    github.fail(move |_, _, _| {
        (faults.u8(..10) == 0).then(|| [Fault::ServerError, Fault::ErrorAfterEffect, Fault::CutOff][faults.usize(..3)])
    });
    let deployment = Deployment::new(&github);
    let mut bots: Vec<_> = (0..replicas).map(|_| deployment.start()).collect();

    // Each pull request's repository, branch and number, and whether its head is broken.
    let mut pulls: Vec<_> =
        (0..deliveries / 20).map(|index| (names[index % 2], format!("topic{index}"), 0, false)).collect();
    let (mut waiting, mut sent) = (Vec::new(), 0);
    let kill_at: HashSet<usize> = rng.choose_multiple(0..deliveries, kills).into_iter().collect();
    for step in 0..deliveries {
        let index = if step < pulls.len() { step } else { rng.usize(..pulls.len()) };
        let (name, branch, number, is_broken) = &mut pulls[index];
        *is_broken = rng.bool();
        repo.commit(
            branch,
            &json!({SETTINGS: if *is_broken { trailing_comma() } else { CLOSED.to_owned() }, "step": step.to_string()}),
        );
        if *number == 0 {
            *number = github.open(name, branch);
        }
        let delivery = (
            format!("d{step}"),
            with(github.pull_event(name, "pull_request", *number), json!({"action": "synchronize"})).to_string(),
        );
        waiting.extend(std::iter::repeat_n(delivery, if rng.u8(..5) == 0 { 2 } else { 1 }));
        rng.shuffle(&mut waiting);

        let victim = kill_at.contains(&step).then(|| rng.usize(..replicas));
        let target = victim.map(|victim| {
            (rustix::process::Pid::from_child(&bots[victim].child), Duration::from_micros(rng.u64(..30_000)))
        });
        std::thread::scope(|scope| {
            scope.spawn(|| {
                target.map(|(pid, delay)| {
                    (std::thread::sleep(delay), rustix::process::kill_process(pid, rustix::process::Signal::KILL))
                })
            });
            // What gets no answer stays waiting, as GitHub's log keeps it for redelivery.
            while waiting.len() > 8
                && deliver(&bots[rng.usize(..replicas)].address, &waiting[0].0, "pull_request", waiting[0].1.as_bytes())
                    .is_some_and(|status| status < 300)
            {
                waiting.remove(0);
                sent += 1;
            }
        });
        if let Some(victim) = victim {
            drop(bots.remove(victim));
            bots.push(deployment.start());
        }
        std::thread::sleep(Duration::from_millis(rng.u64(..60)));
    }
    for (id, body) in &waiting {
        assert!(deliver(&bots[0].address, id, "pull_request", body.as_bytes()).is_some_and(|status| status < 300));
    }
    bots[0].settle();

    println!("{} deliveries, {kills} kills, {} requests", sent + waiting.len(), github.requests().len());
    for (name, branch, number, is_broken) in pulls {
        let conclusions: Vec<String> =
            github.check_runs(name, &repo.tip(&branch)).iter().map(|run| text(&run["conclusion"]).to_owned()).collect();
        assert_eq!(conclusions, [if is_broken { "failure" } else { "success" }], "{name} {number}");
        let pull = github.pull(name, number);
        assert!(
            pull.reviews.len() <= 1 && pull.standing_comments().len() == usize::from(is_broken),
            "{name} {number}: {:?}",
            pull.comments
        );
    }
    assert_eq!(bots[0].metric("forkfence_jobs_set_aside"), 0);
}

#[test]
#[ignore = "large"]
fn one_process() {
    survive(1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_replicas() {
    survive(2);
}
