//! Whether a later step checks that a review happened.

use super::need::{Need, Requirement, State};
use super::run::Run;
use super::steps;
use crate::base::wording::code;
use crate::ci::{Scenario, Step, StepCommand, Template, Value};
use crate::launch::ci::action_release::RESULT_OUTPUTS;
use crate::source::path;

/// A step that runs `forkfence verify`, or the Action with a record.
pub(super) fn is_verify(step: &Step) -> bool {
    step.has_execution_file() || verify_command(step).is_some()
}

fn verify_command(step: &Step) -> Option<StepCommand> {
    let is_ours = |pair: &[String]| path::name(&pair[0]) == "forkfence" && pair[1] == "verify";
    step.commands_around("forkfence")
        .into_iter()
        .find(|command| command.words[0] != "echo" && command.words.windows(2).any(is_ours))
}

pub(super) fn need(run: &Run) -> Option<Need> {
    let (ci, step) = (run.ci?, run.step()?);
    let reads_its_record = |later: &&Step| {
        run.release.is_none() || steps::outputs_read(later, step).any(|output| output == RESULT_OUTPUTS[0])
    };
    // `forkfence verify -` may be in the review's own pipe.
    let verifiers = ci.job.steps[ci.index..].iter().filter(|later| is_verify(later));
    let judged = verifiers.filter(reads_its_record).map(|verifier| match disarmed_by(run, verifier) {
        Some((line, how)) => Requirement::Verified
            .absent(run.at(line, format!("With this line the step that checks whether the review happened {how}."))),
        None => Requirement::Verified.met(run.at(verifier.line, "A later step checks that the review happened.")),
    });
    let missing = || {
        if let Some((line, id)) = step.id.as_ref().and_then(|id| Some((misdirected_verifier(run)?, id))) {
            let cure = code(&format!("${{{{ steps.{id}.outputs.{} }}}}", RESULT_OUTPUTS[0]));
            let text =
                format!("No step gives this output, so the step that checks the review finds no record. Write {cure}.");
            return Requirement::Verified.absent(run.at(line, text));
        }
        Requirement::Verified
            .absent(run.at(0, "No step checks any more that the review happened. `forkfence init --verify` adds one."))
    };
    Some(judged.min_by_key(|need| need.state != State::Met).unwrap_or_else(missing))
}

/// The line of an `execution-file` that reads a step which is not there, or an output that the review lacks.
fn misdirected_verifier(run: &Run) -> Option<u32> {
    let (ci, own) = (run.ci?, run.step()?.id.as_deref());
    let is_misdirected = |context: &str| {
        let id = context.strip_prefix("steps.").and_then(|rest| rest.split('.').next());
        id.is_some() && (id == own || ci.job.steps.iter().all(|step| step.id.as_deref() != id))
    };
    let mut files = ci.later().filter_map(|later| later.with.get("execution-file"));
    files.find(|file| file.expression.contexts().any(is_misdirected)).map(|file| file.line)
}

fn disarmed_by(run: &Run, verifier: &Step) -> Option<(u32, &'static str)> {
    let (ci, outcome) = (run.ci?, run.step()?.id.as_ref().map(|id| format!("steps.{id}.")));
    // The action passes after most faults, so the step must run when it does.
    let is_skipped = |condition: &&Template| {
        let skips = |scenario: &Scenario| {
            let context = |path: &str| match outcome.as_deref().and_then(|prefix| path.strip_prefix(prefix)) {
                Some("outcome" | "conclusion") => Value::text("success"),
                _ => scenario.context(path),
            };
            condition.expression.evaluate_while_passing(&context).truth() == Some(false)
        };
        !run.scenarios.is_empty() && run.scenarios.iter().all(skips)
    };
    let tolerated =
        verifier.continues_on_error.iter().chain(&ci.job.continues_on_error).find(|switch| switch.is_always_on());
    let never = verifier.with.get("fail-on").filter(|level| level.expression.as_text() == Some("never"));
    let is_harmless = |command: StepCommand| {
        !command.fails_the_step || command.words.iter().any(|word| word.rsplit('=').next() == Some("never"))
    };
    let discarding = verifier.run.as_ref().filter(|_| verify_command(verifier).is_some_and(is_harmless));
    let harmless = tolerated.or(never).or(discarding).map(|switch| (switch.line, "fails nothing"));
    verifier.conditions.iter().find(is_skipped).map(|condition| (condition.line, "is skipped")).or(harmless)
}
