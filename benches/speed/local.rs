//! The commands that read only this machine.

use std::io::Write;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::agents::{agent, agents, path, real_agents};
use crate::support::files::*;
use crate::support::forkfence;
use crate::support::repo::Repo;
use crate::{peak_megabytes, program, side_by_side};

pub fn classifier() {
    let classifiers: Vec<_> = (0..2000).map(|index| forkfence::internals::classifier(&agent(index))).collect();
    classifiers[0]();
    let started = Instant::now();
    let reviewers = classifiers.iter().filter(|classify| classify() > 0.0).count();
    println!(
        "  {:.0?} for an agent of {} bytes on average ({reviewers} reviewers in 2000)",
        started.elapsed() / 2000,
        (0..2000).map(|index| agent(index).len()).sum::<usize>() / 2000
    );
}

pub fn audit() {
    for count in [10, 2000] {
        let (kind, files) = real_agents(count).map_or_else(|| ("written", agents(count)), |files| ("real", files));
        let folder = Folder::of(&files);
        let audit = || forkfence(folder.path(), &["audit"]);
        let cat = || program("cat", folder.path(), (0..count).map(path));
        let start = || forkfence(folder.path(), &["--version"]);
        let [own, start, cat] = side_by_side(if count == 10 { 201 } else { 31 }, [&audit, &start, &cat]);
        println!(
            "  {count} {kind} agents: {own:.1?} ({start:.1?} to start) and {:.0} MB; cat {cat:.1?} ({:.1} times as long)",
            peak_megabytes(audit()),
            own.div_duration_f64(cat)
        );
        for (peer, arguments) in [("agnix", ["."]), ("cclint", ["--root=."])] {
            let peer_command = || program(peer, folder.path(), arguments);
            if program(peer, folder.path(), ["--version"]).output().is_err() {
                println!("    {peer} is not on PATH; scripts/bench.sh installs it");
                continue;
            }
            let [own, other] = side_by_side(if count == 10 { 31 } else { 3 }, [&audit, &peer_command]);
            println!("    {peer} {other:.1?}, against {own:.1?} ({:.1} times as fast)", other.div_duration_f64(own));
        }
    }
}

/// Most scripts only mention Claude Code. One in fifty launches it, through a library that they all source.
pub fn scripts() {
    let function = |index: usize| {
        format!(
            "step{index}() {{\n  if [ -f \"$1/.claude/log\" ]; then\n    grep -c error \"$1/.claude/log\" || true\n  fi\n}}\n"
        )
    };
    let functions: String = (0..60).map(function).collect();
    let script = |index: usize| {
        let last =
            if index.is_multiple_of(50) { "ask claude -p 'Review the diff'" } else { "echo 'Now start claude again'" };
        (
            format!("scripts/{}/s{index}.sh", index / 50),
            json!(format!("set -e\nsource scripts/lib.sh\n{functions}step1 .\n{last}\n")),
        )
    };
    let library = json!({"scripts/lib.sh": format!("{functions}ask() {{ timeout 60 \"$@\"; }}\n")});
    let folder = Folder::of(&with(with(agents(20), library), Value::Object((0..2000).map(script).collect())));
    assert_eq!(folder.audit()["launches"].as_array().unwrap().len(), 40);
    let audit = || forkfence(folder.path(), &["audit"]);
    let [own, grep] = side_by_side(11, [&audit, &|| program("grep", folder.path(), ["-rIic", "claude", "."])]);
    println!(
        "  2000 scripts, 40 launches: {own:.1?} and {:.0} MB; grep {grep:.1?} ({:.1} times as long)",
        peak_megabytes(audit()),
        own.div_duration_f64(grep)
    );
}

pub fn fix() {
    let scopes = (0..200).map(|index| (format!("p{index}/{SETTINGS}"), json!(trailing_comma())));
    let folder = Folder::of(&with(protected(), Value::Object(scopes.collect())));
    let [fix, audit] = [&["fix", "--dry-run"][..], &["audit"]].map(|arguments| || forkfence(folder.path(), arguments));
    let [fix, audit] = side_by_side(11, [&fix, &audit]);
    println!("  200 broken scopes: {fix:.1?}; audit {audit:.1?} ({:.1} times as long)", fix.div_duration_f64(audit));
}

fn check_topic(repo: &Repo) -> Command {
    forkfence(repo.path(), &["check", "--head", "topic"])
}

pub fn check() {
    let line = |rng: &mut fastrand::Rng| format!("export const v{} = f{}({});\n", rng.u16(..), rng.u8(..), rng.u16(..));
    for lines in [1, 60] {
        let mut rng = fastrand::Rng::with_seed(1);
        let source = |index: usize| {
            let text: String = (0..lines).map(|_| line(&mut rng)).collect();
            (format!("src/p{}/m{}/f{index}.ts", index / 2000, index / 40), json!(text))
        };
        println!("  200 agents, and 100,000 source files of {lines} lines");
        check_changes(&Repo::new(&with(agents(200), Value::Object((0..100_000).map(source).collect()))));
    }
}

fn check_changes(repo: &Repo) {
    let report = |what: &str, check: &dyn Fn() -> Command, peer: &[&str]| {
        let [own, git] = side_by_side(11, [check, &|| program("git", repo.path(), peer)]);
        println!("    {what}: {own:.1?}; git {} {git:.1?} ({:.1} times as long)", peer[0], own.div_duration_f64(git));
    };
    let listing = ["ls-tree", "-r", "topic"];
    for (what, change) in [
        ("the posture", json!({SETTINGS: OPEN})),
        ("a source file", json!({"src/p0/m0/f0.ts": "export {};\n"})),
        ("an agent", json!({path(0): agent(0) + "Be brief.\n"})),
    ] {
        repo.git(&["branch", "-f", "topic", "main"]);
        repo.commit("topic", &change);
        report(what, &|| check_topic(repo), &listing);
        // Any script might start Claude Code, so each must be read.
        if change.get(SETTINGS).is_some() {
            report(what, &|| check_topic(repo), &["grep", "-l", "claude", "topic"]);
        }
    }
    repo.git(&["checkout", "-qf", "topic"]);
    // Git distrusts an index that is no newer than its files, until the next command refreshes it.
    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.git(&["status", "--porcelain"]);
    for peer in [&listing[..], &["status", "--porcelain"]] {
        report("an agent, in the working tree", &|| forkfence(repo.path(), &["check"]), peer);
    }
}

pub fn growth() {
    let renamed = |count: usize| {
        let moves = (0..count).flat_map(|index| {
            let moved = agent(index).replacen("name: ", "name: new-", 1);
            [(path(index), Value::Null), (format!(".claude/agents/team/b{index}.md"), json!(moved))]
        });
        Repo::of_case(
            &json!({"base": agents(count), "head": Value::Object(moves.collect()), "base_later": {"README.md": "New\n"}}),
        )
    };
    let (few, many) = (renamed(200), renamed(2000));
    let [short, long] = side_by_side(11, [&|| check_topic(&few), &|| check_topic(&many)]);
    let [small, large] = [&few, &many].map(|repo| peak_megabytes(check_topic(repo)));
    println!(
        "  200 and 2000 agents, each moved and renamed: {short:.1?} and {long:.1?} ({:.1} times), {small:.0} and {large:.0} MB ({:.1} times)",
        long.div_duration_f64(short),
        large / small
    );
}

pub fn hook() {
    let call = |kind: &str, prompt: &str| {
        json!({"session_id": "s", "tool_use_id": "t", "tool_input": {"subagent_type": kind, "description": prompt, "prompt": prompt}}).to_string()
    };
    let calls = json!({"named": call("change-review", "Review the diff"), "work": call("fork", "Write the changelog"), "review": call("fork", "Review the diff")});
    let folder = Folder::of(&with(agents(20), calls));
    for (name, flags) in [("named", &[][..]), ("work", &[]), ("review", &[]), ("review", &["--manifest"])] {
        let hook = || {
            let mut hook = forkfence(folder.path(), &["hook"]);
            hook.args(flags)
                .env("XDG_STATE_HOME", folder.path().join(".git"))
                .stdin(std::fs::File::open(folder.path().join(name)).unwrap());
            hook
        };
        let [time, start] = side_by_side(101, [&hook, &|| forkfence(folder.path(), &["--version"])]);
        println!("  {name} {flags:?} with 20 agents: {time:.1?} ({:.1} times --version)", time.div_duration_f64(start));
    }
}

/// Each run is a session's first edit of the file, which costs the most.
pub fn on_edit() {
    for count in [1000, 50_000] {
        let sources =
            (0..count).map(|index| (format!("src/p{}/m{index}.py", index / 50), json!(format!("x = {index}\n"))));
        let repo = Repo::new(&with(with(agents(20), json!({SETTINGS: CLOSED})), sources.collect()));
        repo.git(&["checkout", "-qf", "main"]);
        // Git must read again each file that is no older than its index.
        std::thread::sleep(std::time::Duration::from_secs(1));
        repo.git(&["status"]);
        write(repo.path(), &json!({SETTINGS: trailing_comma(), "src/p0/m0.py": "x = 1\n"}));
        let hook = |path: &str, original: &str| {
            let input = repo.path().join(".git/input");
            let edit = json!({
                "session_id": fastrand::u64(..).to_string(), "hook_event_name": "PostToolUse", "tool_name": "Edit",
                "tool_input": {"file_path": repo.path().join(path)}, "tool_response": {"originalFile": original},
            });
            std::fs::write(&input, edit.to_string()).unwrap();
            let mut hook = forkfence(repo.path(), &["hook"]);
            hook.stdin(std::fs::File::open(input).unwrap());
            hook
        };
        assert!(crate::support::run(&mut hook(SETTINGS, CLOSED)).stdout.contains("settings-discarded"));
        let [other, start, watched, status] = side_by_side(
            31,
            [
                &|| hook("src/p0/m0.py", "x = 0\n"),
                &|| forkfence(repo.path(), &["--version"]),
                &|| hook(SETTINGS, CLOSED),
                &|| program("git", repo.path(), ["status"]),
            ],
        );
        println!(
            "  {count} files: not watched {other:.1?} ({:.1} times --version); watched {watched:.1?}, git status {status:.1?}",
            other.div_duration_f64(start)
        );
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
            let content = json!([{"type": "text", "text": "Now the next step."}, {"type": "tool_use", "id": id, "name": tool, "input": {"subagent_type": "fork", "description": "Do the next step", "prompt": &output[..output.floor_char_boundary(1000)]}}]);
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
        side_by_side(1, [&read])[0],
        peak_megabytes(read())
    );
}
