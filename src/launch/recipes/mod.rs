//! Makefiles, justfiles and package.json: files that hand lines to a shell.

pub mod just;
pub mod make;
pub mod package;

use super::Script;
use super::shell::{self, Environment};

fn run_if_relevant(code: &str, line: u32, environment: &Environment, script: &mut Script) {
    if code.to_lowercase().contains("claude") {
        shell::run(code, line, &mut environment.clone(), script);
    }
}

/// Lines with their numbers. One that ends in a backslash runs on into the next.
fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match lines.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => *last += &format!("\n{line}"),
            None => lines.push((number, line.to_owned())),
        }
    }
    lines
}

/// A recipe's lines, each for a shell of its own unless `one_shell`.
fn run_recipe(lines: &[(u32, String)], one_shell: bool, environment: &Environment, script: &mut Script) {
    let bare = |code: &str| code.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned();
    if !one_shell {
        return lines.iter().for_each(|(line, code)| run_if_relevant(&bare(code), *line, environment, script));
    }
    let Some((first, _)) = lines.first() else { return };
    let (mut whole, mut at) = (String::new(), *first);
    for (line, code) in lines {
        whole += &("\n".repeat(line.saturating_sub(at) as usize) + &bare(code));
        at = at.max(*line) + code.matches('\n').count() as u32;
    }
    run_if_relevant(&whole, *first, environment, script);
}
