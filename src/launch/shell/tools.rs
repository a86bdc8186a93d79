//! What the usual programs print, write and test, as far as a launch can depend on it.

use std::sync::Arc;

use globset::Glob;

use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::disk::change_dir;
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::script::Script;
use crate::launch::trace;
use crate::source::path;

/// These print much what they read.
const FILTERS: [&str; 6] = ["sed", "envsubst", "head", "tail", "tr", "awk"];

pub fn run(program: &str, arguments: &[Word], environment: &mut Environment, script: &mut Script) -> Status {
    let operands: Vec<&Word> =
        arguments.iter().filter(|word| !word.text.starts_with('-') || word.text.contains(' ')).collect();
    let has = |option: &str| arguments.iter().any(|word| word.text == option);
    let (cwd, stdin) = (&environment.cwd, environment.stdin.clone().unwrap_or_else(|| Word::unknown(0)));
    let line = arguments.first().map_or(0, |word| word.line);
    let printed = match (path::name(program), &operands[..]) {
        ("echo", words) => words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ") + "\n",
        ("printf", [format, values @ ..]) if !has("-v") => formatted(&format.text, values),
        ("cat", []) => stdin.text,
        ("cat", files) => files.iter().map(|file| script.contents(cwd, file).text).collect(),
        ("tee", [file]) if file.text.ends_with("GITHUB_ENV") => {
            script.export_to_later_steps(&stdin.text, file.line);
            stdin.text
        }
        ("tee", files) => {
            files.iter().for_each(|file| script.write(cwd, file, stdin.clone()));
            stdin.text
        }
        ("pwd", _) => cwd.text.clone(),
        ("dirname", [file]) if file.is_known() => path::shown(path::parent(file.text.trim_end_matches('/'))).to_owned(),
        ("realpath" | "readlink", [file]) => change_dir(cwd, file).text,
        ("which" | "command", [name]) => name.text.clone(),
        ("mktemp", _) => format!("{UNKNOWN}/temporary-{}", script.work),
        ("git", _) if has("--show-toplevel") => script.disk.root(),
        ("git" | "gh", [verb, rest @ ..]) => {
            let verbs = [Some(verb), rest.first()].into_iter().flatten().map(|word| &*word.text);
            if verbs.clone().any(|verb| matches!(verb, "clone" | "worktree" | "init")) {
                environment.has_cloned |= verb.text != "init";
                Arc::make_mut(&mut script.disk).is_uncertain = true;
            }
            if matches!(&*verb.text, "checkout" | "restore") {
                rest.iter().for_each(|file| Arc::make_mut(&mut script.disk).restore(&change_dir(cwd, file).text));
            }
            UNKNOWN.into()
        }
        ("rm", files) => {
            files.iter().filter(|file| file.text.contains(".claude")).for_each(|file| remove(file, cwd, script));
            String::new()
        }
        (name @ ("cp" | "mv" | "install" | "ln" | "rsync"), [sources @ .., target]) => {
            for source in sources {
                copy(source, target, cwd, script);
                if name == "mv" {
                    script.write(cwd, source, Word::new("", source.line));
                }
            }
            String::new()
        }
        ("sed", [.., file]) if arguments.iter().any(|word| word.text.starts_with("-i")) => {
            script.write(cwd, file, Word::unknown(line));
            String::new()
        }
        (name, _) => return other(name, arguments, environment, script),
    };
    script.print(&printed);
    Status::default()
}

/// What any other program prints is unknown, but is made from what it was given.
fn other(name: &str, arguments: &[Word], environment: &Environment, script: &mut Script) -> Status {
    let cwd = &environment.cwd;
    let written = arguments.iter().filter_map(|word| script.disk.written(&change_dir(cwd, word).text));
    let inputs = arguments.iter().chain(written).chain(&environment.stdin).map(|word| &*word.text);
    let mut printed = trace::derived(inputs);
    let has = |option: char| arguments.iter().any(|word| word.text.starts_with('-') && word.text.contains(option));
    let status = match name {
        "grep" | "egrep" | "rg" if has('v') => Status::of_test(&printed).negated(),
        "grep" | "egrep" | "rg" | "python" | "python3" | "node" | "bash" | "sh" | "test" | "[" | "[[" => {
            Status::of_test(&printed)
        }
        "jq" if has('e') => Status::of_test(&printed),
        _ if name.contains('.') => Status::of_test(&printed),
        _ => Status::default(),
    };
    if arguments.iter().any(|word| word.text.contains("session_id")) {
        printed = trace::session_id_in(&printed);
    } else if matches!(name, "wc" | "basename" | "date") {
        printed = UNKNOWN.into();
    } else if FILTERS.contains(&name) {
        let file = arguments.last().filter(|last| last.text.ends_with(".md") || last.text.ends_with(".txt"));
        let input = file.map(|file| script.contents(cwd, file)).or_else(|| environment.stdin.clone());
        printed.extend(input.map(|input| input.text).filter(|text| text.contains(' ')));
    }
    script.print(&printed);
    status
}

/// A pattern is tried on the names that Claude Code reads.
fn remove(file: &Word, cwd: &Word, script: &mut Script) {
    let (folder, name) = (path::parent(&file.text), path::name(&file.text));
    let pattern = match Glob::new(name) {
        Ok(pattern) if name.contains(['*', '{']) && name.len() < 100 => pattern.compile_matcher(),
        _ => return script.write(cwd, file, Word::new("", file.line)),
    };
    for name in ["settings.json", "settings.local.json", "agents", "skills", "commands"] {
        if pattern.is_match(name) {
            script.write(cwd, &Word::new(path::join(folder, name), file.line), Word::new("", file.line));
        }
    }
}

fn copy(source: &Word, target: &Word, cwd: &Word, script: &mut Script) {
    let name = path::name(source.text.trim_end_matches('/'));
    let is_into_folder = target.text.ends_with('/')
        || target.text == "."
        || (target.text.ends_with(".claude") && name.contains(".json"));
    let target =
        if is_into_folder { Word::new(format!("{}/{name}", target.text), target.line) } else { target.clone() };
    let contents = script.contents(cwd, source);
    script.write(cwd, &target, Word { line: target.line, ..contents });
}

fn formatted(format: &str, values: &[&Word]) -> String {
    let format = format.replace("\\n", "\n");
    let (mut values, mut printed) = (values.iter().peekable(), String::new());
    loop {
        let mut pieces = format.split('%');
        printed += pieces.next().unwrap_or_default();
        for piece in pieces {
            printed.extend(values.next().map(|value| &*value.text));
            printed += piece.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).get(1..).unwrap_or_default();
        }
        // The format is used again while there are values left.
        if values.peek().is_none() || !format.contains('%') || printed.len() > 1 << 16 {
            return printed;
        }
    }
}
