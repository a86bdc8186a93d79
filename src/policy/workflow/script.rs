//! A `run:` that runs the check.

use crate::ci::Step;
use crate::source::path;
use crate::source::syntax::shell::{self, Command, Status};

pub struct CheckCommand {
    pub line: u32,
    /// What follows the subcommand.
    arguments: Vec<String>,
    pub may_be_skipped: bool,
    pub fails_the_step: bool,
}

impl CheckCommand {
    pub fn of(step: &Step) -> Option<Self> {
        let run = step.run.as_ref()?;
        let script =
            String::from_iter(run.expression.parts().into_iter().map(|part| part.as_text().unwrap_or("$EXPRESSION")));
        let commands = if script.contains("forkfence") { shell::commands(&script) } else { return None };
        let (index, arguments) =
            commands.iter().enumerate().find_map(|(index, command)| Some((index, arguments_of_check(command)?)))?;
        let (before, check) = (&commands[..index], &commands[index]);
        // The runner starts bash with `-e`, and with `pipefail` too where `shell: bash` is written out.
        let has_errexit = last_setting(before, 'e', "errexit").unwrap_or(true);
        let has_pipefail = last_setting(before, ' ', "pipefail").unwrap_or(step.shell.as_deref() == Some("bash"));
        let is_kept = check.is_last || has_errexit;
        let passes_early = |command: &Command| matches!(command.words()[..], ["exit"] | ["exit", "0"]);
        Some(Self {
            line: run.line,
            arguments: arguments.to_vec(),
            may_be_skipped: check.is_conditional || before.iter().any(passes_early),
            fails_the_step: match check.status {
                Status::Returned => is_kept,
                Status::Chained => check.is_last,
                Status::Piped => is_kept && has_pipefail,
                Status::Dropped => false,
            },
        })
    }

    /// Of `--flag value` or `--flag=value`.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let apart = self.arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1]);
        apart.or_else(|| self.arguments.iter().find_map(|word| word.strip_prefix(flag)?.strip_prefix('=')))
    }
}

/// The program may be run through another, as in `docker run ghcr.io/acme/forkfence:1 check`.
fn arguments_of_check(command: &Command) -> Option<&[String]> {
    let is_check = |pair: &[String]| {
        path::name(&pair[0]).split([':', '@', '.']).next() == Some("forkfence")
            && matches!(&*pair[1], "check" | "action" | "audit")
    };
    let at = command.words.windows(2).position(is_check)?;
    let arguments = &command.words[at + 2..];
    let only_prints = matches!(&*command.words[0], "echo" | "printf" | ":" | "true")
        || arguments.iter().any(|word| matches!(&**word, "--help" | "-h"));
    (!only_prints).then_some(arguments)
}

/// Whether the last `set` that names an option turns it on, as `set -e` and `set -o errexit` do.
fn last_setting(commands: &[Command], letter: char, name: &str) -> Option<bool> {
    let sets = commands.iter().filter(|command| command.words[0] == "set");
    let settings =
        sets.flat_map(|set| set.words.iter().enumerate().map(|(index, word)| (word, set.words.get(index + 1))));
    let names_it = |(flags, next): &(&String, Option<&String>)| {
        flags.starts_with(['-', '+'])
            && (flags.contains(letter) || (flags.ends_with('o') && next.is_some_and(|next| next == name)))
    };
    settings.filter(names_it).last().map(|(flags, _)| flags.starts_with('-'))
}
