//! What a launch in a script needs of the commands around it.

use super::need::{Need, Requirement};
use super::run::Run;
use super::steps;
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::operations::{self, Operation};
use crate::launch::invocation::{Command, Plumbing};
use crate::launch::kinds;
use crate::source::path;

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

    /// The text of each of the repository's files that one of these words names.
    pub(super) fn scripts_among<'w>(&self, words: impl Iterator<Item = &'w str>) -> impl Iterator<Item = String> {
        let paths = words.filter(|word| steps::is_script(word)).take(MAX_FILES);
        let inside = paths.map(|word| {
            if word.starts_with(['$', '/']) { word.split_once('/').map_or(word, |(_, rest)| rest) } else { word }
        });
        inside.filter_map(|word| self.site.source_of(&path::normalize(word)?))
    }

    /// Whether its own step, or the script that holds it, has one of these words.
    pub(super) fn script_has(&self, wanted: &[&str]) -> bool {
        let files = self.site.invocation.trail.iter().chain([&self.site.invocation.line]).skip(1);
        let is_in_file = |line: &u32| {
            let mut lines =
                self.site.file_holding(*line).lines().filter(|line| wanted.iter().any(|word| line.contains(word)));
            lines.any(|line| steps::words(line).any(|word| steps::is_one_of(word, wanted)))
        };
        self.step().is_some_and(|step| steps::has_word(step, wanted))
            || files.filter(|line| self.site.place(**line).path != self.site.start_path()).any(is_in_file)
    }
}

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let missing =
        run.plumbing().missing_inputs.iter().take(MAX_FILES).filter_map(|(line, path)| missing_input(run, *line, path));
    let missing_scripts = run.plumbing().missing_scripts.iter().take(MAX_FILES).map(|obstacle| {
        let text = format!(
            "{} is not there, so this line fails. Restore the file, or correct the path.",
            code(&obstacle.path)
        );
        Requirement::Script.absent(run.at(obstacle.line, text)).minor_if(true).keyed(&obstacle.path)
    });
    missing.chain(missing_scripts).chain(run_bit(run)).chain(git_hook(run)).collect()
}

/// Git passes over a hook that cannot be run. An installer may set the bit, so it is a fault only to lose it.
fn git_hook(run: &Run) -> Option<Need> {
    let hook = Some(run.site.start_path())
        .filter(|file| kinds::is_git_hook(file) && path::name(path::parent(file)) != ".husky")?;
    let at = |text: &str| Cause::new(Place::new(hook, 1), text);
    let need = if run.site.snapshot.is_executable(hook) {
        Requirement::Script.met(at("Git can run its hook."))
    } else {
        let text = "Git passes over a hook that is not executable. Run `git update-index --chmod=+x` on it.";
        Requirement::Script.absent(at(text)).minor_if(true)
    };
    Some(need.keyed("git"))
}

fn run_bit(run: &Run) -> Option<Need> {
    // A hook says this of its own command.
    let obstacle = run
        .plumbing()
        .not_executable
        .as_ref()
        .filter(|obstacle| path::extension(&run.site.place(obstacle.line).path) != "json" || run.ci.is_some())?;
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
