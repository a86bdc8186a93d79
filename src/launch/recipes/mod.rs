//! Makefiles, justfiles and package.json: files that hand lines to a shell.

pub mod just;
pub mod make;
pub mod package;

use super::environment::Environment;
use super::gate::Status;
use super::kinds::Kind;
use super::script::{Script, Source};

/// One line of a recipe, in a shell of its own.
fn run_line(source: Source, code: &str, first_line: u32, environment: &Environment, script: &mut Script) -> Status {
    let source = Source { kind: Kind::Shell, text: code, first_line, ..source };
    script.in_process(|script| {
        script.run(source, &mut Environment { parameters: Some(Vec::new()), ..environment.clone() })
    })
}

/// Lines with their numbers. One that ends in a backslash runs on into the next.
fn logical_lines(text: &str, first_line: u32) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    for (number, line) in (first_line..).zip(text.lines()) {
        match lines.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => *last += &format!("\n{line}"),
            None => lines.push((number, line.to_owned())),
        }
    }
    lines
}

/// A recipe's lines, each for a shell of its own unless `one_shell`. Any of them can fail it.
fn run_recipe(
    source: Source,
    lines: &[(u32, String)],
    one_shell: bool,
    environment: &Environment,
    script: &mut Script,
) -> Status {
    let bare = |code: &str| code.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned();
    let Some((first, _)) = lines.first() else { return Status::default() };
    if one_shell {
        let (mut whole, mut at) = (String::new(), *first);
        for (line, code) in lines {
            whole += &("\n".repeat(line.saturating_sub(at) as usize) + &bare(code));
            at = at.max(*line) + code.matches('\n').count() as u32;
        }
        return run_line(source, &whole, *first, environment, script);
    }
    let mut all = Status::default();
    for (line, code) in lines {
        let status = run_line(source, &bare(code), *line, environment, script);
        if code.trim_start_matches([' ', '\t', '@']).starts_with('-') {
            script.swallow(&status, *line);
        } else {
            all.add(status);
        }
    }
    all
}

/// The recipes that a call for `wanted` runs, each after those that it needs. `recipes` gives each
/// one's names and needs. With no call, every recipe is a start of its own.
fn order(recipes: &[(Vec<&str>, Vec<&str>)], wanted: Option<Vec<&str>>, line: u32, script: &mut Script) -> Vec<usize> {
    let Some(mut wanted) = wanted else { return (0..recipes.len()).collect() };
    if wanted.is_empty() {
        wanted.extend(recipes.iter().flat_map(|(names, _)| names).find(|name| !name.starts_with('.')));
    }
    let (mut ordered, mut seen) = (Vec::new(), std::collections::HashSet::new());
    let mut pending: Vec<(&str, Option<usize>)> = wanted.into_iter().rev().map(|name| (name, None)).collect();
    while let Some((name, ready)) = pending.pop() {
        if let Some(index) = ready {
            ordered.push(index);
        } else if seen.insert(name) && script.spend(line, recipes.iter().map(|(names, _)| names.len()).sum()) {
            let own = || recipes.iter().enumerate().filter(|(_, (names, _))| names.iter().any(|own| builds(own, name)));
            pending.extend(own().map(|(index, _)| (name, Some(index))));
            pending.extend(own().flat_map(|(_, (_, needs))| needs.iter().rev().map(|need| (*need, None))));
        }
    }
    ordered
}

/// A target of Make may be a pattern, such as `review-%`.
fn builds(target: &str, wanted: &str) -> bool {
    target
        .split_once('%')
        .map_or(target == wanted, |(start, end)| target != "%" && wanted.starts_with(start) && wanted.ends_with(end))
}
