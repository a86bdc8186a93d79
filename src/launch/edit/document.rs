//! Edits of a string inside YAML or JSON. Each is read back, and kept only if that string alone has changed.

use super::shell::{self, Addition, Dialect};
use crate::claude::FORK_RULE;
use crate::launch::kinds::Kind;
use crate::source::syntax::{Node, Value, json, text, yaml};

/// Bounds the readings of a line that names Claude many times.
const MAX_PLACES_TRIED: usize = 8;

/// In a step's `run`, a GitLab job's script or a package's script.
pub fn in_script(source: &str, kind: Kind, line: u32, addition: Addition) -> Option<String> {
    let parse = |text: &str| if kind == Kind::PackageJson { json::parse(text).ok() } else { yaml::parse(text).ok() };
    let root = parse(source)?;
    let covers = |node: &Node| {
        node.as_str().is_some_and(|code| (node.line..node.line + code.lines().count() as u32).contains(&line))
    };
    let (script, dialect) = match kind {
        Kind::Workflow => steps(&root).find_map(|(job, step)| {
            Some((step.get("run").filter(|run| covers(run))?, dialect_of(step, job, &root)?))
        })?,
        Kind::GitLab => (leaves(&root).into_iter().find(|(_, node)| covers(node))?.1, Dialect::Posix),
        _ => (root.members_at("scripts").iter().map(|script| &script.value).find(|node| covers(node))?, Dialect::Any),
    };
    let code = script.as_str()?;
    let (at, forms) = shell::insertion(code, line - script.line, dialect, addition)?;
    let written = text::line(source, line)?;
    // The same word stands beside the place in the file as in the string.
    let is_part = |c: char| c.is_ascii_alphanumeric();
    let places: Vec<usize> = match addition {
        Addition::Variable => {
            written.match_indices(code[at..].split([' ', '\t', '\n']).next()?).map(|(start, _)| start).collect()
        }
        Addition::DenyFlag => {
            let word = code[..at].rsplit(|c| !is_part(c)).next()?;
            written.match_indices(word).map(|(start, _)| start + word.len()).collect()
        }
    };
    forms.iter().find_map(|form| {
        let wanted = text::splice(code, at..at, form);
        let spellings = [form.clone(), form.replace('"', "\\\"")];
        let tries = places.iter().take(MAX_PLACES_TRIED).flat_map(|at| spellings.iter().map(move |added| (*at, added)));
        tries
            .filter_map(|(at, added)| text::replace_line(source, line, &text::splice(written, at..at, added)))
            .find(|edited| parse(edited).is_some_and(|new| differs_only_in(&root, &new, script, &wanted)))
    })
}

/// In the `claude_args` of the step whose `uses` is on that line.
pub fn in_claude_args(source: &str, uses: u32) -> Option<String> {
    let root = yaml::parse(source).ok()?;
    let (_, step) = steps(&root).find(|(_, step)| step.get("uses").is_some_and(|node| node.line == uses))?;
    let inputs = step.member("with")?;
    let flags = ['\'', '"'].map(|quote| format!("--disallowedTools {quote}{FORK_RULE}{quote}"));
    let Some(arguments) = inputs.value.member("claude_args") else {
        let edited = with_line_below(source, inputs.line, &format!("claude_args: {}", flags[0]))?;
        let new = yaml::parse(&edited).ok()?;
        let mut added = texts(&new);
        added.remove(added.iter().position(|(key, value)| *key == "claude_args" && *value == flags[0])?);
        return (added == texts(&root)).then_some(edited);
    };
    // The flag would take a first word that is no flag for its own.
    let old = arguments.value.as_str().filter(|old| old.starts_with(['-', '#']))?;
    let line = text::line(source, arguments.line)?;
    flags.iter().find_map(|flag| {
        let in_line = line.find("--").map(|at| text::splice(line, at..at, &format!("{flag} ")));
        let in_line = in_line.and_then(|line| text::replace_line(source, arguments.line, &line));
        let is_right = |edited: &String| {
            yaml::parse(edited).is_ok_and(|new| {
                [' ', '\n']
                    .iter()
                    .any(|gap| differs_only_in(&root, &new, &arguments.value, &format!("{flag}{gap}{old}")))
            })
        };
        in_line.into_iter().chain(with_line_below(source, arguments.line, flag)).find(is_right)
    })
}

/// Each step of a workflow or a composite action, after its job.
fn steps(root: &Node) -> impl Iterator<Item = (&Node, &Node)> {
    let jobs = root.members_at("jobs").iter().map(|job| &job.value).chain(root.get("runs"));
    jobs.flat_map(|job| job.items_at("steps").iter().map(move |step| (job, step)))
}

/// `None` if the step runs no shell.
fn dialect_of(step: &Node, job: &Node, workflow: &Node) -> Option<Dialect> {
    let default = || [job, workflow].into_iter().find_map(|level| level.at(&["defaults", "run", "shell"]));
    let Some(named) = step.get("shell").or_else(default) else {
        let labels = job.get("runs-on")?.one_or_many().iter().filter_map(Node::as_str);
        let is_unix = |label: &str| ["ubuntu", "macos", "linux"].iter().any(|os| label.to_lowercase().starts_with(os));
        return Some(if labels.into_iter().any(is_unix) { Dialect::Posix } else { Dialect::Any });
    };
    match named.as_str()?.split(' ').next()? {
        "pwsh" | "powershell" => Some(Dialect::PowerShell),
        "cmd" => Some(Dialect::Any),
        other => shell::is_posix(other).then_some(Dialect::Posix),
    }
}

/// Every scalar in order, with the nearest key above it.
fn leaves(root: &Node) -> Vec<(&str, &Node)> {
    let (mut found, mut pending) = (Vec::new(), vec![("", root)]);
    while let Some((key, node)) = pending.pop() {
        match &node.value {
            Value::List(items) => pending.extend(items.iter().rev().map(|item| (key, item))),
            Value::Map(members) => pending.extend(members.iter().rev().map(|member| (&*member.key, &member.value))),
            _ => found.push((key, node)),
        }
    }
    found
}

fn texts(root: &Node) -> Vec<(&str, String)> {
    leaves(root).into_iter().map(|(key, node)| (key, node.to_js_string())).collect()
}

/// An alias repeats a string, and each copy has the line of the original.
fn differs_only_in(old: &Node, new: &Node, changed: &Node, wanted: &str) -> bool {
    let expected = |(key, node)| (key, if node == changed { wanted.to_owned() } else { Node::to_js_string(node) });
    leaves(old).into_iter().map(expected).eq(texts(new))
}

/// Adds a first line to the block that `above` opens.
fn with_line_below(source: &str, above: u32, added: &str) -> Option<String> {
    let first = text::line(source, above + 1)?;
    let indent = &first[..first.len() - first.trim_start().len()];
    text::replace_line(source, above + 1, &format!("{indent}{added}{}{first}", text::newline(source)))
}
