//! The commands of a `run:` as they are written, and whether each can fail its step.

use super::workflow::Step;
use crate::source::syntax::argument::ShellOptions;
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
        let ((mut has_errexit, mut has_pipefail), mut may_have_ended) = (self.shell_options(), false);
        let judge = |command: Command| {
            if let ["set", words @ ..] = &command.words()[..] {
                let options = ShellOptions::read(words);
                has_errexit = options.errexit.unwrap_or(has_errexit);
                has_pipefail = options.pipefail.unwrap_or(has_pipefail);
            }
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

    /// Whether its shell starts with `errexit`, and with `pipefail`. The runner sets the first, and for `shell: bash`
    /// both, unless the step has a command line of its own such as `bash -x {0}`.
    pub fn shell_options(&self) -> (bool, bool) {
        match self.shell.as_deref().and_then(|shell| shell.split_once(' ')) {
            Some((_, words)) => {
                let options = ShellOptions::read(words.split_whitespace());
                (options.errexit == Some(true), options.pipefail == Some(true))
            }
            None => (true, self.shell.as_deref() == Some("bash")),
        }
    }

    /// Whether it gives forkfence's Action the record of a run, so that it judges that and not the pull request.
    pub fn has_execution_file(&self) -> bool {
        self.with.get("execution-file").is_some_and(|file| file.expression.as_text() != Some(NO_EXECUTION_FILE))
    }
}
