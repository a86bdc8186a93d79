//! The commands of a `run:` as they are written, and whether each can fail its step.

use super::workflow::Step;
use crate::source::syntax::shell::{self, Command, Status};

/// The default of the Action's `execution-file`. An empty value means that the review did not start.
pub const NO_EXECUTION_FILE: &str = "unset";
/// Stands in a script for each `${{ }}`.
const EXPRESSION: &str = "$EXPRESSION";

pub struct StepCommand {
    pub words: Vec<String>,
    pub may_be_skipped: bool,
    pub fails_the_step: bool,
}

impl Step {
    /// Empty unless the script has `word` in it, which spares most steps the parsing.
    pub fn commands_around(&self, word: &str) -> Vec<StepCommand> {
        let parts = self.run.iter().flat_map(|run| run.expression.parts());
        let script = String::from_iter(parts.map(|part| part.as_text().unwrap_or(EXPRESSION)));
        let commands = if script.contains(word) { shell::commands(&script) } else { Vec::new() };
        // The runner starts bash with `-e`, and with `pipefail` too where `shell: bash` is written out.
        let (mut has_errexit, mut has_pipefail, mut may_have_ended) =
            (true, self.shell.as_deref() == Some("bash"), false);
        let judge = |command: Command| {
            has_errexit = setting(&command, 'e', "errexit").unwrap_or(has_errexit);
            has_pipefail = setting(&command, ' ', "pipefail").unwrap_or(has_pipefail);
            may_have_ended |= matches!(command.words()[..], ["exit"] | ["exit", "0"]);
            let is_kept = command.is_last || has_errexit;
            StepCommand {
                may_be_skipped: command.is_conditional || may_have_ended,
                fails_the_step: match command.status {
                    Status::Returned => is_kept,
                    Status::Chained => command.is_last,
                    Status::Piped => is_kept && has_pipefail,
                    Status::Dropped => false,
                },
                words: command.words,
            }
        };
        commands.into_iter().map(judge).collect()
    }

    /// Whether it gives forkfence's Action the record of a run, so that it judges that and not the pull request.
    pub fn has_execution_file(&self) -> bool {
        self.with.get("execution-file").is_some_and(|file| file.expression.as_text() != Some(NO_EXECUTION_FILE))
    }
}

/// Whether a `set` turns an option on, as `set -e` and `set -o errexit` do. `None` if it does not name it.
fn setting(command: &Command, letter: char, name: &str) -> Option<bool> {
    let words = command.words.split_first().filter(|(program, _)| *program == "set")?.1;
    let names_it = |(index, flags): &(usize, &String)| {
        flags.starts_with(['-', '+'])
            && (flags.contains(letter)
                || (flags.ends_with('o') && words.get(index + 1).is_some_and(|next| next == name)))
    };
    words.iter().enumerate().rfind(names_it).map(|(_, flags)| flags.starts_with('-'))
}
