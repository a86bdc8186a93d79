//! What becomes of a result that Claude does not post.

use std::cell::LazyCell;

use super::permission::{Rules, Use};
use super::run::Run;
use super::steps;
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::ci::{Scenario, Step};
use crate::launch::ci::action_release::{RECORD_FILE, RESULT_OUTPUTS};
use crate::launch::gate::FailsBy;
use crate::launch::invocation::{Plumbing, Style};
use crate::source::path;

/// A step with none of these only shows or keeps what it reads.
const SENDING_WORDS: [&str; 5] = ["gh", "curl", "glab", "GITHUB_OUTPUT", "GITHUB_ENV"];
const RESULT_ENDINGS: [&str; 5] = ["md", "json", "txt", "sarif", "html"];
const WRITING_COMMANDS: [&str; 4] = ["tee", "cat", "echo", "printf"];

/// From the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Afterwards {
    Nothing,
    /// It is in an artifact, a summary or a job's output.
    Kept,
    MaybePosted,
}

fn uploads(step: &Step) -> bool {
    steps::uses(step, "actions/upload-artifact")
}

/// Whether a later job, or a workflow that starts when this one ends, may take what it keeps.
fn is_awaited(run: &Run) -> bool {
    run.ci.is_some_and(|ci| ci.job.is_awaited) || (run.later_steps().any(uploads) && run.site.neighbours().has_follower)
}

fn may_write(rules: &Rules) -> bool {
    WRITING_COMMANDS.into_iter().map(Use::Command).chain([Use::Tool("Write")]).any(|way| rules.of(way).may_be_given())
}

pub(super) fn of(run: &Run, rules: &Rules, scenario: Option<&Scenario>) -> Afterwards {
    let Some(((ci, step), scenario)) = run.ci.zip(run.step()).zip(scenario).filter(|_| run.release.is_some()) else {
        return after_a_script(run);
    };
    let is_result = |output: &str| output.is_empty() || RESULT_OUTPUTS.contains(&output);
    let may_read_files = may_write(rules);
    // Its file may be known to a later step by its folder, or by a name that an expression completes.
    let names_a_result = run
        .brief
        .own_words
        .iter()
        .any(|word| word.rsplit_once('.').is_some_and(|(_, ending)| RESULT_ENDINGS.contains(&ending)));
    let takes_any_file = |later: &Step| uploads(later) || steps::has_word(later, &["--body-file", "-F"]);
    let reads_it = |later: &&Step| {
        steps::outputs_read(later, step).any(is_result)
            || steps::names_file(later, RECORD_FILE)
            || run.scripts_among(steps::words_of(later)).any(|script| script.contains(RECORD_FILE))
            || (may_read_files
                && (steps::is_opaque(later)
                    || shared_file(run, later).is_some()
                    || (names_a_result && takes_any_file(later))))
    };
    let kept = if is_awaited(run) { Afterwards::MaybePosted } else { Afterwards::Kept };
    let fate = |later: &Step| match later.uses.is_none() && later.run.is_none()
        || steps::is_opaque(later)
        || steps::has_word(later, &SENDING_WORDS)
    {
        true => Afterwards::MaybePosted,
        false => kept,
    };
    let of_steps = run.later_steps().filter(|later| !super::verification::is_verify(later)).filter(reads_it).map(fate);
    let mut outputs = ci
        .job
        .outputs
        .values()
        .flat_map(|output| output.expression.contexts())
        .filter_map(|context| steps::output_of(context, step));
    let is_shown = run.input_on(scenario, "display_report").as_text().is_none_or(|text| text == "true");
    let others = [outputs.any(is_result).then_some(kept), is_shown.then_some(Afterwards::Kept)];
    of_steps.chain(others.into_iter().flatten()).max().unwrap_or(Afterwards::Nothing)
}

fn after_a_script(run: &Run) -> Afterwards {
    let (Plumbing { read_by, kept_in, is_printed, .. }, invocation) = (run.plumbing(), run.site.invocation);
    let takes_a_file = |later: &&Step| {
        steps::is_opaque(later) || kept_in.iter().any(|file| steps::names_file(later, file)) || uploads(later)
    };
    let takers = Vec::from_iter(run.later_steps().filter(takes_a_file).filter(|_| !kept_in.is_empty()));
    let may_post = |later: &&Step| match &later.uses {
        Some(_) => !uploads(later) || is_awaited(run),
        None => steps::is_opaque(later) || steps::has_word(later, &SENDING_WORDS),
    };
    let is_passed_on = kept_in.iter().any(|file| SENDING_WORDS.contains(&&**file));
    // A file may be taken by a pattern, as in `cat reviews/*.md`.
    let may_post_a_file = !kept_in.is_empty()
        && (run.script_has(&["comment"]) || run.later_steps().any(|later| steps::has_word(later, &["comment"])));
    // Only a shell's own plumbing is followed to its end.
    if invocation.style != Style::Shell
        || !read_by.is_empty()
        || is_passed_on
        || may_post_a_file
        || takers.iter().any(may_post)
    {
        return Afterwards::MaybePosted;
    }
    let is_seen = *is_printed
        || matches!(invocation.fails_by, FailsBy::Verdict | FailsBy::Unseen)
        || kept_in.contains("GITHUB_STEP_SUMMARY")
        || !takers.is_empty();
    if is_seen || !run.is_on_a_new_machine() { Afterwards::Kept } else { Afterwards::Nothing }
}

/// A file that both the review's instructions and a later step, or its script, name.
fn shared_file<'a>(run: &'a Run, later: &Step) -> Option<&'a str> {
    let is_file = |word: &&str| RESULT_ENDINGS.contains(&path::extension(word));
    let scripts = LazyCell::new(|| Vec::from_iter(run.scripts_among(steps::words_of(later))));
    let is_in_its_script = |file: &str| scripts.iter().any(|script| script.contains(path::name(file)));
    run.brief
        .files
        .iter()
        .copied()
        .filter(is_file)
        .find(|file| steps::names_file(later, file) || is_in_its_script(file))
}

pub(super) fn unwritten_file(run: &Run, rules: &Rules) -> Option<Cause> {
    let file = run.later_steps().find_map(|later| shared_file(run, later)).filter(|_| !may_write(rules))?;
    Some(rules.refusal(
        Use::Tool("Write"),
        &format!("A later step takes its result from {}, which it may not write.", code(file)),
    ))
}
