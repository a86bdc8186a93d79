//! Sees through the programs that start another one: `env`, `timeout`, `npx` and their kind.

use super::shell::{self, Environment};
use super::{Invocation, Output, Script, change_dir};
use crate::claude::flags::{Flags, UNKNOWN, Word};
use crate::claude::version::Version;
use crate::source::path;

const PACKAGE: &str = "@anthropic-ai/claude-code";
/// Bounds `bash -c` inside `bash -c`.
const MAX_NESTED_SHELLS: usize = 4;

/// The version in `@anthropic-ai/claude-code@2.1.200`.
pub fn pinned_version(word: &str) -> Option<Version> {
    word.split_once(PACKAGE)?.1.strip_prefix('@')?.parse().ok()
}

/// Records a launch if the command starts Claude Code. `environment` is the command's own copy.
pub fn run(mut words: &[Word], mut environment: Environment, output: Output, script: &mut Script) {
    while let Some((first, rest)) = words.split_first() {
        let program = path::name(&first.text);
        if matches!(program, "claude" | "claude.exe" | "claude.cmd")
            || first.text == PACKAGE
            || first.text.starts_with(&format!("{PACKAGE}@"))
        {
            let flags = Flags::parse(rest);
            let has_no_terminal = environment.unattended || output != Output::Shown;
            if !flags.starts_no_session && (flags.print || (has_no_terminal && !flags.prompt.is_empty())) {
                let version = if first.text.starts_with(PACKAGE) && first.text != PACKAGE {
                    pinned_version(&first.text)
                } else {
                    environment.installed
                };
                let (env, cwd) = (environment.switches(), environment.cwd.clone());
                script.invocations.push(Invocation {
                    line: first.line,
                    args: rest.to_vec(),
                    env,
                    env_unknown: environment.unknown_exports,
                    cwd,
                    version,
                    output,
                    ..Default::default()
                });
            }
            return;
        }
        words = match program {
            "env" | "cross-env" => after_assignments(rest, &mut environment),
            "command" if rest.first().is_some_and(|word| word.text.eq_ignore_ascii_case("-v")) => return,
            "exec" | "command" | "nohup" | "time" | "setsid" | "caffeinate" | "unbuffer" | "chronic" => {
                after_options(rest, &[])
            }
            "nice" | "stdbuf" | "ionice" => after_options(rest, &["-n", "-o", "-e", "-i", "-c"]),
            "timeout" | "gtimeout" => {
                after_options(rest, &["-s", "-k", "--signal", "--kill-after"]).get(1..).unwrap_or_default()
            }
            "xargs" => after_options(rest, &["-I", "-n", "-P", "-L", "-d", "-a"]),
            // These have too many options to know, so the command is found by its name.
            "uv" | "poetry" | "pipenv" | "mise" | "asdf" | "direnv" | "devbox" | "op" | "doppler" | "dotenv"
            | "aws-vault" | "flock" | "retry" | "parallel" | "find" | "docker" | "podman" => {
                let starts = |pair: &[Word]| {
                    matches!(&*pair[0].text, "claude" | "npx" | "bunx" | "env") && pair[1].text != "claude"
                };
                let Some(at) = rest.windows(2).position(starts) else { return };
                if matches!(program, "docker" | "podman") {
                    environment.clear();
                    (environment.cwd, environment.unknown_exports) = (Word::unknown(first.line), true);
                }
                &rest[at..]
            }
            "sudo" => {
                let command = after_options(rest, &["-u", "-g"]);
                let keeps = rest[..rest.len() - command.len()]
                    .iter()
                    .any(|word| word.text.contains('E') || word.text.starts_with("--preserve-env"));
                if !keeps {
                    environment.clear();
                }
                after_assignments(command, &mut environment)
            }
            "npx" | "bunx" | "pnpx" | "npm" | "pnpm" | "yarn" | "bun" => {
                let runs = |word: &Word| matches!(&*word.text, "exec" | "dlx" | "x");
                let rest = match rest.split_first() {
                    Some((verb, rest)) if runs(verb) => rest,
                    _ if program.ends_with('x') || rest.first().is_some_and(|word| word.text == "claude") => rest,
                    _ => return,
                };
                let command = after_options(rest, &["-p", "--package"]);
                environment.installed = rest[..rest.len() - command.len()]
                    .iter()
                    .find_map(|word| pinned_version(&word.text))
                    .or(environment.installed);
                // `npm exec PACKAGE -- ARGS`
                if let [package, dashes, args @ ..] = command
                    && dashes.text == "--"
                {
                    return run(&[std::slice::from_ref(package), args].concat(), environment, output, script);
                }
                command
            }
            "bash" | "sh" | "zsh" | "dash" | "eval" | "cross-env-shell" => {
                let takes_script = |word: &Word| {
                    word.text.starts_with('-') && !word.text.starts_with("--") && word.text.ends_with('c')
                };
                let code = if program.ends_with("sh") {
                    rest.iter().position(takes_script).and_then(|at| rest.get(at + 1..at + 2))
                } else {
                    Some(rest)
                };
                if let Some(code @ [start, ..]) = code.filter(|_| environment.nesting < MAX_NESTED_SHELLS) {
                    let text = code.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ");
                    let mut child = if program == "eval" { environment } else { environment.child() };
                    child.nesting += 1;
                    shell::run_with_output(&text, start.line, &mut child, output, script);
                }
                return;
            }
            _ => return,
        };
    }
}

fn after_options<'a>(mut words: &'a [Word], with_value: &[&str]) -> &'a [Word] {
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        words = words.get(if with_value.contains(&&*option.text) { 2 } else { 1 }..).unwrap_or_default();
    }
    words
}

/// Applies the options and assignments of `env`, and returns the command after them.
fn after_assignments<'a>(mut words: &'a [Word], environment: &mut Environment) -> &'a [Word] {
    while let Some((word, mut rest)) = words.split_first() {
        match (&*word.text, rest.split_first()) {
            ("-i" | "-" | "--ignore-environment", _) => environment.clear(),
            ("-u" | "--unset", Some((name, after))) => {
                environment.unset(&name.text);
                rest = after;
            }
            ("-C" | "--chdir", Some((dir, after))) => {
                environment.cwd = change_dir(&environment.cwd, dir);
                rest = after;
            }
            (text, _) if let Some(name) = text.strip_prefix("--unset=") => environment.unset(name),
            (text, _) if let Some(dir) = text.strip_prefix("--chdir=") => {
                environment.cwd = change_dir(&environment.cwd, &Word::new(dir, word.line))
            }
            (text, _) if text.starts_with('-') => {}
            (text, _) if let Some((name, value)) = text.split_once('=') => {
                environment.export(name, Word::new(value, word.line))
            }
            (text, _) if word.spreads && text.starts_with(UNKNOWN) => environment.unknown_exports = true,
            _ => break,
        }
        words = rest;
    }
    words
}
