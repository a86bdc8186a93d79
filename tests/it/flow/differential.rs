//! forkfence may say `unknown` of a launch, but never what a real run contradicts.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::grammar::{CALLED, CALLER, Grammar, JAVASCRIPT, MAKE, PYTHON, SHELL};
use super::stub::{Start, Stub, is_installed};
use crate::support::files::*;
use crate::support::{items, sized, text};

const ENVIRONMENTS: [&[(&str, &str)]; 4] =
    [&[], &[("EARLY", "1")], &[("QUICK", "1")], &[("EARLY", "1"), ("QUICK", "1")]];

/// What Claude Code does when it is started so, below settings that deny forks.
fn forks(start: &Start) -> &'static str {
    let has = |word: &str| start.args.iter().any(|given| given == word);
    let loads_settings = start.dir.is_empty() && !has("--setting-sources");
    if loads_settings || has("Agent(fork)") || has("Agent") || start.fork_variable == "0" { "closed" } else { "open" }
}

/// Gives how many programs have one answer in every environment, and how many of those are `unknown`.
fn compare(grammar: &Grammar, count: usize) -> (usize, usize) {
    if !is_installed(grammar.runner[0]) {
        assert!(sized(true, false), "{} is not installed", grammar.runner[0]);
        return (0, 0);
    }
    let mut rng = Rng::with_seed(27);
    let programs =
        Vec::from_iter((0..count).map(|index| (format!("p{index}.{}", grammar.ending), grammar.program(&mut rng))));
    let pin = |value: u8| format!("export CLAUDE_CODE_FORK_SUBAGENT={value}\n");
    let around = json!({
        SETTINGS: r#"{"permissions": {"deny": ["Agent(fork)"]}}"#,
        "README.md": "# App\n", "web/index.html": "", "pin0.env": pin(0), "pin1.env": pin(1),
        (CALLED[0].0): CALLED[0].1, (CALLED[1].0): CALLED[1].1,
    });
    let folder = Folder::of(&with(
        around,
        Value::Object(programs.iter().map(|(path, code)| (path.clone(), json!(code))).collect()),
    ));
    let (report, mut said) = (folder.audit(), HashMap::<&str, BTreeSet<&str>>::new());
    for launch in items(&report["launches"]) {
        let start = if launch["started_at"].is_null() { launch } else { &launch["started_at"] };
        said.entry(text(&start["path"])).or_default().insert(text(&launch["forks"]));
    }
    let really = |stub: &mut Stub, (path, code): &(String, String)| -> BTreeSet<&str> {
        let command = [grammar.runner[0], grammar.runner[1], path, "review"];
        let matter = ENVIRONMENTS.iter().filter(|env| env.iter().all(|(name, _)| code.contains(name)));
        matter.flat_map(|env| stub.run(folder.path(), &command, env).starts).map(|start| forks(&start)).collect()
    };
    let real: Vec<_> = programs.par_iter().map_init(Stub::new, really).collect();
    let (mut fixed, mut unknown, mut contradicted) = (0, 0, Vec::new());
    for ((path, code), real) in programs.iter().zip(real).filter(|(_, real)| !real.is_empty()) {
        let said = said.remove(&**path).unwrap_or_default();
        let is_unknown = said == ["unknown"].into();
        (fixed, unknown) = (fixed + usize::from(real.len() == 1), unknown + usize::from(real.len() == 1 && is_unknown));
        contradicted
            .extend((!is_unknown && said != real).then(|| format!("{path} is {real:?}, not {said:?}:\n{code}")));
    }
    println!(
        "{count} .{} programs, {fixed} with one answer in every environment, {unknown} of those unknown",
        grammar.ending
    );
    contradicted.sort_by_key(String::len);
    assert!(
        contradicted.is_empty(),
        "{} contradictions\n{}",
        contradicted.len(),
        contradicted[..contradicted.len().min(3)].join("\n")
    );
    assert!(fixed > count / 2, "only {fixed} of {count} launch with one answer");
    (fixed, unknown)
}

#[test]
fn no_real_run_contradicts_a_verdict_and_few_are_unknown() {
    let sizes = [
        (&JAVASCRIPT, sized(20, 600)),
        (&MAKE, sized(50, 1200)),
        (&PYTHON, sized(40, 1000)),
        (&SHELL, sized(100, 2200)),
    ];
    let (fixed, unknown): (Vec<_>, Vec<_>) = sizes.into_iter().map(|(grammar, count)| compare(grammar, count)).unzip();
    let (fixed, unknown) = (fixed.iter().sum::<usize>(), unknown.iter().sum::<usize>());
    // A slice is too small for the ratio to be steady.
    assert!(unknown * sized(6, 10) <= fixed, "{unknown} of {fixed} are unknown");
}

#[test]
fn no_real_run_contradicts_a_verdict_on_a_caller() {
    let (fixed, unknown) = compare(&CALLER, sized(60, 1000));
    // A loop of unknown length may not run at all, so many are.
    assert!(unknown * sized(3, 4) <= 2 * fixed, "{unknown} of {fixed} are unknown");
}
