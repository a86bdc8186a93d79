//! The commands that read only this machine.

use std::io::Write;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::files::*;
use crate::support::forkfence;
use crate::support::repo::Repo;
use crate::{median, peak_megabytes};

const STEPS: [&str; 10] = [
    "Read the ticket and the files that it names before you start, and note anything that is unclear.",
    "Follow the conventions of the surrounding code, including its error handling and its logging.",
    "Run `npm test` for the affected packages, and report the exact output of anything that fails.",
    "Do not change public interfaces, database schemas or configuration without saying so in the summary.",
    "Prefer small functions with clear names; avoid new dependencies unless the task needs them.",
    "Check authorization on every endpoint, and validate input at the boundary of the service.",
    "Keep secrets out of logs, fixtures and commit messages, even in local development.",
    "When the task touches the user interface, consider keyboard use, contrast and small screens.",
    "Document the reason for any workaround next to it, with a link to the upstream report.",
    "End with a short list of what was done, what is left, and the risks that you see in this session.",
];

/// About 5 KB. One in four is a reviewer.
fn agent(index: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(index as u64);
    let (name, job) = if index.is_multiple_of(4) {
        ("reviewer", "Reviews finished changes to")
    } else {
        ("developer", "Implements features and fixes in")
    };
    let section = |number| {
        format!(
            "\n## Step {number} for part {index}\n\n{}",
            (0..6).map(|_| format!("- {}\n", STEPS[rng.usize(..STEPS.len())])).collect::<String>()
        )
    };
    let body: String = (1..=8).map(section).collect();
    format!(
        "---\nname: part{index}-{name}\ndescription: {job} part {index} of the service. Use it whenever a task concerns that part, its tests or its deployment.\ntools: Read, Grep, Glob, Bash\nmodel: sonnet\n---\n{body}"
    )
}

fn agents(count: usize) -> Value {
    with(
        json!({SETTINGS: CLOSED}),
        Value::Object((0..count).map(|index| (format!(".claude/agents/a{index}.md"), json!(agent(index)))).collect()),
    )
}

pub fn classifier() {
    let classifiers: Vec<_> = (0..2000).map(|index| forkfence::internals::classifier(&agent(index))).collect();
    classifiers[0]();
    let started = Instant::now();
    let reviewers = classifiers.iter().filter(|classify| classify() > 0.0).count();
    println!(
        "  {:.0?} for an agent of {} bytes ({reviewers} reviewers in 2000)",
        started.elapsed() / 2000,
        agent(1).len()
    );
}

pub fn audit() {
    for count in [10, 2000] {
        let folder = Folder::of(&agents(count));
        let audit = || forkfence(folder.path(), &["audit"]);
        let cat = median(15, || {
            let mut cat = Command::new("cat");
            cat.args((0..count).map(|index| format!(".claude/agents/a{index}.md"))).current_dir(folder.path());
            cat
        });
        println!("  {count} agents: {:.1?} and {:.0} MB; cat {cat:.1?}", median(15, audit), peak_megabytes(audit()));
    }
}

pub fn check() {
    let files = (0..100_000).map(|index| {
        (format!("src/p{}/m{}/f{index}.ts", index / 2000, index / 40), json!(format!("export const n = {index};\n")))
    });
    let repo = Repo::of_case(
        &json!({"base": with(agents(200), Value::Object(files.collect())), "head": {".claude/agents/a0.md": agent(0) + "Be brief.\n"}}),
    );
    let listing = median(9, || {
        let mut git = Command::new("git");
        git.args(["ls-tree", "-r", "topic"]).current_dir(repo.path());
        git
    });
    println!(
        "  one change among 100,000 files and 200 agents: {:.1?}; git ls-tree -r {listing:.1?}",
        median(9, || forkfence(repo.path(), &["check", "--head", "topic"]))
    );
}

pub fn hook() {
    let call = |kind: &str, prompt: &str| {
        json!({"session_id": "s", "tool_use_id": "t", "tool_input": {"subagent_type": kind, "description": prompt, "prompt": prompt}}).to_string()
    };
    let calls = json!({"named": call("part0-reviewer", "Review the diff"), "work": call("fork", "Write the changelog"), "review": call("fork", "Review the diff")});
    let folder = Folder::of(&with(agents(20), calls));
    for (name, flags) in [("named", &[][..]), ("work", &[]), ("review", &[]), ("review", &["--manifest"])] {
        let time = median(41, || {
            let mut hook = forkfence(folder.path(), &["hook"]);
            hook.args(flags)
                .env("XDG_STATE_HOME", folder.path().join(".git"))
                .stdin(std::fs::File::open(folder.path().join(name)).unwrap());
            hook
        });
        println!("  {name} {flags:?} with 20 agents: {time:.1?}");
    }
}

pub fn delegations() {
    let dir = tempfile::tempdir().unwrap();
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 40_000, "cache_creation_input_tokens": 200, "output_tokens": 90});
    let output = agent(1);
    let mut bytes = 0;
    for session in 0..50 {
        let mut file =
            std::io::BufWriter::new(std::fs::File::create(dir.path().join(format!("s{session}.jsonl"))).unwrap());
        for turn in 0..2000 {
            let (id, tool) = (format!("s{session}t{turn}"), if turn % 20 == 0 { "Agent" } else { "Read" });
            let content = json!([{"type": "text", "text": STEPS[turn % 10]}, {"type": "tool_use", "id": id, "name": tool, "input": {"subagent_type": "fork", "description": "Do the next step", "prompt": STEPS.join(" ")}}]);
            let asked = json!({"type": "assistant", "uuid": id, "timestamp": "2026-12-01T00:00:00Z", "version": "2.1.358", "message": {"id": id, "content": content, "usage": usage}});
            let answered = json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": id, "is_error": false, "content": output}]}, "toolUseResult": {"stdout": output}});
            let lines = format!("{asked}\n{answered}\n");
            bytes += lines.len();
            file.write_all(lines.as_bytes()).unwrap();
        }
    }
    let read = || forkfence(dir.path(), &["delegations", "--format", "json"]);
    println!(
        "  {:.2} GB of transcripts: {:.1?} and {:.0} MB",
        bytes as f64 / 1e9,
        median(1, read),
        peak_megabytes(read())
    );
}
