//! A `run:` that runs the check.

use crate::ci::{Step, StepCommand};
use crate::source::path;

pub struct CheckCommand {
    pub line: u32,
    /// With only the words that follow the subcommand.
    pub command: StepCommand,
}

impl CheckCommand {
    pub fn of(step: &Step) -> Option<Self> {
        let line = step.run.as_ref()?.line;
        step.commands_around("forkfence").into_iter().find_map(|command| {
            let words = arguments_of_check(&command.words)?.to_vec();
            Some(Self { line, command: StepCommand { words, ..command } })
        })
    }

    /// Of `--flag value` or `--flag=value`.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let apart = self.command.words.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1]);
        apart.or_else(|| self.command.words.iter().find_map(|word| word.strip_prefix(flag)?.strip_prefix('=')))
    }
}

/// The program may be run through another, as in `docker run ghcr.io/acme/forkfence:1 check`.
fn arguments_of_check(words: &[String]) -> Option<&[String]> {
    let is_check = |pair: &[String]| {
        path::name(&pair[0]).split([':', '@', '.']).next() == Some("forkfence")
            && matches!(&*pair[1], "check" | "action" | "audit")
    };
    let at = words.windows(2).position(is_check)?;
    let arguments = &words[at + 2..];
    let only_prints = matches!(&*words[0], "echo" | "printf" | ":" | "true")
        || arguments.iter().any(|word| matches!(&**word, "--help" | "-h"));
    (!only_prints).then_some(arguments)
}
