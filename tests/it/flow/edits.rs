//! An edit of a launch adds one flag or one variable, and the script does all else as it did.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::stub::{Outcome, Stub, is_installed};
use crate::support::files::*;
use crate::support::sized;

const ESCAPE: &str = "--setting-sources user";

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A launch in shell, broken over lines in any place if `may_break`.
fn command(rng: &mut Rng, escape: &str, may_break: bool) -> String {
    let prompt = pick(rng, &["\"Review it\"", "'Review it'", "\"Review claude -p, it's new\"", "Review"]);
    let mut parts = vec![prompt, escape, pick(rng, &["", "--model opus"]), pick(rng, &["-p", "--print", ""])];
    parts.retain(|part| !part.is_empty());
    rng.shuffle(&mut parts);
    let mut code = pick(rng, &["claude", "claude", "timeout 60 claude", "env A=1 claude", "A=1 claude"]).to_owned();
    for part in parts {
        code += if may_break && rng.u8(..3) == 0 { " \\\n  " } else { " " };
        code += part;
    }
    let around = [
        "echo diff | @",
        "echo diff | @ # a comment",
        "echo claude -p | @ | tr -d x",
        "echo 'claude is next'; echo diff | @; echo done",
        "echo diff | @ > out.txt && cat out.txt",
        "if echo diff | @; then echo good; fi",
        "echo diff | { @; }",
        "echo \"`echo diff | @`\"",
    ];
    pick(rng, &around).replace('@', &code)
}

fn indented(code: &str, indent: &str) -> String {
    code.lines().map(|line| format!("{indent}{line}\n")).collect()
}

fn workflow(shell: &str, run: &str) -> String {
    format!(
        "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v5\n      - shell: {shell}\n        run: {run}\n"
    )
}

/// A file's path and text.
fn script(rng: &mut Rng, index: usize, escape: &str) -> (String, String) {
    let (long, short) = (command(rng, escape, true), command(rng, escape, false));
    let flow = format!(".github/workflows/w{index}.yml");
    let list = json!(Vec::from_iter(["-p", "Review"].into_iter().chain(escape.split_whitespace()))).to_string();
    let items = list.trim_matches(['[', ']']);
    let line = pick(rng, &["'claude -p Review @'", "\"claude -p 'Review it' @\"", "'echo diff | claude Review @'"]);
    let line = line.replace('@', escape);
    let (python, node) = (format!("s{index}.py"), format!("s{index}.js"));
    match index % 10 {
        0 | 1 => (format!("s{index}.sh"), format!("#!/bin/bash\n{long}\necho after\n")),
        2 => (flow, workflow("bash", &format!("|\n{}", indented(&long, "          ")))),
        3 if rng.bool() => (flow, workflow("bash", &json!(short).to_string())),
        3 => (flow, workflow("bash", &format!("'{}'", short.replace('\'', "''")))),
        4 => (format!("s{index}.mk"), format!("review:\n{}", indented(&format!("@{long}"), "\t"))),
        5 => (format!("s{index}.sh"), format!("bash -c {}\n", shell_words::quote(&short))),
        6 => (python, format!("import subprocess\nsubprocess.run([\"claude\", {items}])\n")),
        7 => (python, format!("import subprocess\nsubprocess.run({line}, shell=True)\n")),
        8 => {
            let options = pick(rng, &["{}", "{ shell: true }", "options", "{ ...options }"]);
            let call = format!("require('child_process').spawnSync('claude', {list}, {options});\n");
            (node, format!("const options = {{ shell: true }};\n{call}"))
        }
        _ => (node, format!("require('child_process').execSync({line});\n")),
    }
}

fn run(stub: &Stub, folder: &Folder, path: &str) -> Option<Outcome> {
    let document: Value = serde_norway::from_str(&folder.read(path)).unwrap_or_default();
    let command = match path.rsplit('.').next()? {
        "sh" => ["bash", "--", path],
        "mk" => ["make", "-f", path],
        "py" => ["python3", "-S", path],
        "js" => ["node", "--", path],
        _ => ["bash", "-c", document["jobs"]["a"]["steps"][1]["run"].as_str().expect(path)],
    };
    is_installed(command[0]).then(|| stub.run(folder.path(), &command, &[]))
}

/// Fixes generated scripts, and compares their runs once `undo` has taken the addition out again.
fn assert_only_added(settings: &str, escape: &str, undo: fn(&mut Outcome) -> bool) {
    let (mut rng, stub, count) = (Rng::with_seed(23), Stub::new(), sized(30, 600));
    let scripts = (0..count).map(|index| script(&mut rng, index, escape)).map(|(path, text)| (path, json!(text)));
    let scripts: Map<_, _> = scripts.collect();
    let files = with(json!({SETTINGS: settings, REVIEWER: reviewer("change-review")}), scripts.clone().into());
    let (before, after) = (Folder::of(&files), Folder::of(&files));
    assert_ne!(after.run(&["fix"]).code, 2);
    let edited = Vec::from_iter(scripts.keys().filter(|path| before.read(path) != after.read(path)));
    assert!(edited.len() >= count / 4, "only {} of {count} were edited", edited.len());
    for path in edited {
        let Some((old, mut new)) = run(&stub, &before, path).zip(run(&stub, &after, path)) else { continue };
        assert!(undo(&mut new) && old == new, "{}\n{old:?}\n{new:?}", after.read(path));
    }
}

#[test]
fn the_deny_flag_changes_nothing_else() {
    assert_only_added(CLOSED, ESCAPE, |outcome| {
        let [start] = &mut outcome.starts[..] else { return false };
        let words = Vec::from_iter(start.args.iter().map(String::as_str));
        let added = match words[..] {
            ["--disallowedTools", "Agent(fork)", next, ..] if next.starts_with('-') => 2,
            ["--disallowedTools=Agent(fork)", ..] => 1,
            // No quotes are left for it in backquotes inside `bash -c '…'`, so the variable is set instead.
            _ => return std::mem::take(&mut start.fork_variable) == "0",
        };
        start.args.drain(..added);
        true
    });
}

#[test]
fn the_variable_changes_nothing_else() {
    assert_only_added(OPEN, ESCAPE, |outcome| {
        matches!(&mut outcome.starts[..], [start] if start.fork_variable == "0")
            && !std::mem::take(&mut outcome.starts[0].fork_variable).is_empty()
    });
}

/// No test can count on PowerShell or `cmd`, so these are compared as text.
#[test]
fn each_shell_gets_its_own_quotes_or_no_edit() {
    let (flow, launch) = (".github/workflows/a.yml", "claude -p Review --setting-sources user");
    let denying =
        |quote: char| launch.replace("claude", &format!("claude --disallowedTools {quote}Agent(fork){quote}"));
    let broken = |program: &str| format!("git diff | {program} --setting-sources user `\n  -p Review\n");
    let package = |script: &str| json!({"scripts": {"review": script}}).to_string();
    let by_ssh = format!("ssh host {launch}\n");
    for (settings, path, old, new) in [
        (CLOSED, "a.ps1", broken("claude"), broken("claude --disallowedTools 'Agent(fork)'")),
        (CLOSED, flow, workflow("cmd", launch), workflow("cmd", &denying('"'))),
        (CLOSED, flow, workflow("pwsh", launch), workflow("pwsh", &denying('\''))),
        (CLOSED, "package.json", package(launch), package(&denying('"'))),
        (CLOSED, "a.sh", by_ssh.clone(), by_ssh),
        (OPEN, "a.ps1", broken("claude"), broken("claude")),
        (OPEN, flow, workflow("cmd", launch), workflow("cmd", launch)),
        (OPEN, flow, workflow("pwsh", launch), workflow("pwsh", launch)),
    ] {
        let folder = Folder::of(&json!({SETTINGS: settings, REVIEWER: reviewer("change-review"), path: old}));
        folder.run(&["fix"]);
        assert_eq!(folder.read(path), new);
    }
}
