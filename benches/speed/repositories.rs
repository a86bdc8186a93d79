//! `audit` of real repositories, beside `grep` and agnix.

use std::time::Duration;

use crate::support::forkfence;
use crate::{peak_megabytes, program, side_by_side};

/// A folder that holds a checkout of each.
const VARIABLE: &str = "FORKFENCE_BENCH_REPOSITORIES";

pub fn audit() {
    let Some(folder) = std::env::var_os(VARIABLE) else { return println!("  {VARIABLE} is not set") };
    let (mut totals, mut count, mut wins, mut peak) = ([Duration::ZERO; 3], 0, 0, 0f64);
    for entry in std::fs::read_dir(folder).unwrap() {
        let dir = entry.unwrap().path();
        let audit = || forkfence(&dir, &["audit"]);
        let grep = || program("grep", &dir, ["-rIic", "--exclude-dir=.git", "claude", "."]);
        let times = side_by_side(3, [&audit, &grep, &|| program("agnix", &dir, ["."])]);
        let [own, grep, agnix] = times;
        println!("  {}: {own:.0?}; grep {grep:.0?}; agnix {agnix:.0?}", dir.file_name().unwrap().display());
        totals.iter_mut().zip(times).for_each(|(total, time)| *total += time);
        (count, wins, peak) = (count + 1, wins + usize::from(own < agnix), peak.max(peak_megabytes(audit())));
    }
    let [own, grep, agnix] = totals;
    println!(
        "  all {count}: {own:.2?}, {:.1} times grep and {:.1} times agnix; faster than agnix on {wins}; at most {peak:.0} MB",
        own.div_duration_f64(grep),
        own.div_duration_f64(agnix)
    );
}
