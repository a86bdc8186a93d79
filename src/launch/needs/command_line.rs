//! Flags that Claude Code refuses to start with.

use super::need::{Need, Requirement};
use super::permission::cut_rule;
use super::run::Run;
use crate::base::cause::Cause;
use crate::base::wording::{code, nearest};
use crate::claude::flags::Word;
use crate::claude::options;
use crate::source::path;

const MAX_UNKNOWN: usize = 5;

pub(super) fn needs(run: &Run) -> Vec<Need> {
    let unknown = |flag: &Word| {
        let meant = nearest(&flag.text, options::all()).map(|meant| format!(" Did you mean `{meant}`?"));
        let text = format!(
            "Claude Code exits on a flag that it does not have, and forkfence knows of no {}.{}",
            code(&flag.text),
            meant.unwrap_or_default()
        );
        Requirement::KnownName.unmet(run.at(flag.line, text)).minor_if(true).keyed(&flag.text)
    };
    // A pinned older version may have had it.
    let is_current = run.release.is_some() || run.site.invocation.version.is_none();
    let mut needs = Vec::from_iter(run.flags.unknown.iter().filter(|_| is_current).take(MAX_UNKNOWN).map(unknown));
    needs.extend(cut_rule(run).map(|cause| Requirement::KnownName.unmet(cause).minor_if(true).keyed("--allowedTools")));
    needs.push(
        match refused_value(run)
            .or_else(|| wrong_output(run))
            .or_else(|| lost_prompt(run))
            .or_else(|| agent_as_path(run))
        {
            Some(cause) => Requirement::Flags.unmet(cause),
            None if run.flags.open_ended.is_some() => {
                Requirement::Flags.unknown(run.at(0, "Some of its flags cannot be known."))
            }
            None => Requirement::Flags.met(run.at(0, "Claude Code accepts the values of its flags.")),
        },
    );
    needs
}

fn refused_value(run: &Run) -> Option<Cause> {
    let (option, value) = run.flags.refused.first()?;
    let wanted = match options::choices(option) {
        [] => "a number".to_owned(),
        choices => format!("one of {}", Vec::from_iter(choices.iter().map(|choice| code(choice))).join(", ")),
    };
    Some(run.at(
        value.line,
        format!("Claude Code exits, because {} is no value for `{option}`. Give it {wanted}.", code(&value.text)),
    ))
}

fn wrong_output(run: &Run) -> Option<Cause> {
    let format = run.flags.output_format.as_ref().filter(|format| format.is_known())?;
    let is_stream = format.text == "stream-json";
    if run.release.is_some() {
        return (!is_stream).then(|| {
            run.at(
                format.line,
                "The action chooses its own `--output-format`, and fails with any other. Drop the flag.",
            )
        });
    }
    let may_be_verbose = run.flags.is_verbose
        || run.flags.open_ended.is_some()
        || run.session.settings.iter().any(|layer| layer.is_verbose);
    (is_stream && !may_be_verbose).then(|| {
        run.at(format.line, "Claude Code exits, because `--output-format stream-json` needs `--verbose`. Add it.")
    })
}

fn lost_prompt(run: &Run) -> Option<Cause> {
    let has_none = run.flags.prompt.trim().is_empty() && run.flags.open_ended.is_none() && run.release.is_none();
    let (option, prompt) = run.flags.swallowed.as_ref().filter(|_| has_none)?;
    Some(run.at(
        prompt.line,
        format!(
            "`{option}` takes every word after it, the prompt too, so Claude is never given it. Put the prompt first."
        ),
    ))
}

fn agent_as_path(run: &Run) -> Option<Cause> {
    let agent = run.flags.agent.as_ref().filter(|agent| agent.is_known() && run.session.running_as().is_none())?;
    let text = format!(
        "`--agent` takes an agent's name, so it finds none at {}. Give it the `name` from that file.",
        code(&agent.text)
    );
    path::has_folder(&agent.text).then(|| run.at(agent.line, text))
}
