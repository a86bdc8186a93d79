//! What a launch in a script needs of the commands around it.

use super::need::{Need, Requirement};
use super::run::Run;
use super::steps;
use crate::base::wording::code;
use crate::claude::operations::{self, Operation};
use crate::launch::invocation::{Command, Plumbing};

const MAX_FILES: usize = 8;

impl Command {
    fn texts(&self) -> Vec<&str> {
        self.words.iter().map(|word| &*word.text).collect()
    }

    pub(super) fn does(&self, operation: Operation) -> bool {
        operations::of_command(&self.texts()) == Some(operation)
    }

    pub(super) fn is(&self, known: &str) -> bool {
        operations::starts_with(&self.texts(), known)
    }
}

impl<'a> Run<'a> {
    pub(super) fn plumbing(&self) -> &'a Plumbing {
        &self.site.invocation.plumbing
    }

    /// Whether its own step, or the script that holds it, has one of these words.
    pub(super) fn script_has(&self, wanted: &[&str]) -> bool {
        let files = self.site.invocation.trail.iter().chain([&self.site.invocation.line]).skip(1);
        let is_in_file = |line: &u32| steps::words(self.site.file_holding(*line)).any(|word| wanted.contains(&word));
        self.step().is_some_and(|step| steps::has_word(step, wanted))
            || files.filter(|line| self.site.place(**line).path != self.site.start_path()).any(is_in_file)
    }
}

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let missing =
        run.plumbing().missing_inputs.iter().take(MAX_FILES).filter_map(|(line, path)| missing_input(run, *line, path));
    missing.chain(run_bit(run)).chain(token(run)).collect()
}

fn run_bit(run: &Run) -> Option<Need> {
    // A hook says this of its own command.
    let obstacle = run
        .plumbing()
        .not_executable
        .as_ref()
        .filter(|obstacle| !run.site.place(obstacle.line).path.ends_with(".json") || run.ci.is_some())?;
    let text = format!(
        "{} is not executable, so this line fails. Run `git update-index --chmod=+x` on it.",
        code(&obstacle.path)
    );
    Some(Requirement::Script.unmet(run.at(obstacle.line, text)).minor_if(run.earlier_steps().any(steps::is_opaque)))
}

fn missing_input(run: &Run, line: u32, path: &str) -> Option<Need> {
    if run.earlier_steps().any(|step| steps::names_file(step, path)) {
        return None;
    }
    let cause = run.at(
        line,
        format!("Its prompt is read from {}, which is not there. Restore the file, or correct the path.", code(path)),
    );
    let is_all_it_is_told = run.brief.own_words.len() < 3;
    let need = match is_all_it_is_told && run.is_on_a_new_machine() && !run.earlier_steps().any(steps::is_opaque) {
        true => Requirement::Instructions.unmet(cause),
        false => Requirement::Instructions.absent(cause).minor_if(!is_all_it_is_told),
    };
    Some(need.keyed(path))
}

/// In a job, `gh` has no token unless it is given one.
fn token(run: &Run) -> Option<Need> {
    let Plumbing { fed_by, read_by, .. } = run.plumbing();
    let command =
        fed_by.iter().chain(read_by).filter(|command| command.is("gh")).min_by_key(|command| command.has_token)?;
    let may_sign_in = |step| steps::is_opaque(step) || steps::has_word(step, &["GITHUB_ENV", "login"]);
    let is_certain = run.is_on_a_new_machine()
        && !run.site.invocation.env_unknown
        && !run.earlier_steps().any(may_sign_in)
        && !run.script_has(&["login"]);
    Some(match command.has_token {
        true => Requirement::Token.met(run.at(command.line, "`gh` is given a token.")),
        false if is_certain => Requirement::Token.unmet(run.at(
            command.line,
            "`gh` has no token here, so it fails. Set `GH_TOKEN: ${{ github.token }}` in the step's `env`.",
        )),
        false => Requirement::Token.unknown(
            run.at(command.line, "The token for `gh`, if it has one, comes from the machine or an earlier step."),
        ),
    })
}
