//! The GitHub token with which a review reads and posts.

use super::need::{Need, Requirement};
use super::run::Run;
use super::steps;
use crate::ci::{Access, Scenario, Value};
use crate::launch::invocation::Plumbing;

const TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const NO_TOKEN: &str = "`gh` has no token here, so it fails. Set `GH_TOKEN: ${{ github.token }}` in the step's `env`.";

fn is_surely_signed_out(run: &Run) -> bool {
    let may_sign_in = |step| steps::is_opaque(step) || steps::has_word(step, &["GITHUB_ENV", "login"]);
    run.is_on_a_new_machine()
        && !run.site.invocation.env_unknown
        && !run.earlier_steps().any(may_sign_in)
        && !run.script_has(&["login"])
        && !run.session.settings.iter().flat_map(|layer| &layer.hook_env).any(|(name, _)| TOKENS.contains(&&**name))
}

/// The job's own token posts only as its `permissions` let it.
pub(super) fn of_posting(run: &Run, scenario: &Scenario) -> Option<Need> {
    let (ci, env) = (run.ci?, &run.step()?.env);
    if run.is_main_action() && run.input("github_token").is_none() {
        return Some(Requirement::Permission.met(run.at(0, "It posts with the Claude app's token, which may write.")));
    }
    let token = match TOKENS.iter().find_map(|name| env.get(name)) {
        _ if run.is_main_action() => run.input("github_token")?,
        _ if run.script_has(&TOKENS) => return None,
        Some(token) => token,
        None if is_surely_signed_out(run) && run.plumbing().read_by.is_empty() => {
            return Some(Requirement::Permission.unmet(run.at(0, NO_TOKEN)));
        }
        None => return None,
    };
    if scenario.value(token) != scenario.context("github.token") || scenario.value(token) == Value::Unknown {
        return None;
    }
    let Some((access, line)) = ci.job.access("pull-requests") else {
        return Some(
            Requirement::Permission
                .unknown(run.at(token.line, "The repository's settings decide whether the job's token may post.")),
        );
    };
    let writes_issues = ci.job.access("issues").is_some_and(|(access, _)| access == Access::Write);
    if access == Access::Write || (writes_issues && !scenario.trigger.is_pull_request()) {
        return Some(Requirement::Permission.met(run.at(line, "The job's token may post.")));
    }
    let cause = run.at(
        line,
        "It posts with the job's token, which may not write to pull requests. Give the job `pull-requests: write`.",
    );
    let raise = |entry: &str, _: &str| {
        ["read", "none"].iter().filter(|_| !ci.job.shares_permissions()).find_map(|access| {
            entry
                .trim_end()
                .strip_suffix(&format!("pull-requests: {access}"))
                .map(|before| format!("{before}pull-requests: write"))
        })
    };
    Some(Requirement::Permission.unmet(run.with_edit(cause, line, raise)).minor_if(writes_issues))
}

/// In a job, `gh` has no token unless it is given one.
pub(super) fn of_script(run: &Run) -> Option<Need> {
    let Plumbing { fed_by, read_by, .. } = run.plumbing();
    let command =
        fed_by.iter().chain(read_by).filter(|command| command.is("gh")).min_by_key(|command| command.has_token)?;
    Some(match command.has_token {
        true => Requirement::Token.met(run.at(command.line, "`gh` is given a token.")),
        false if is_surely_signed_out(run) => Requirement::Token.unmet(run.at(command.line, NO_TOKEN)),
        false => Requirement::Token.unknown(
            run.at(command.line, "The token for `gh`, if it has one, comes from the machine or an earlier step."),
        ),
    })
}
