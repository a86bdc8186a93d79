//! What is said of a fault. A record may hold source code and secrets, so every word here is our own,
//! apart from the names of tools and commands that we know.

use super::attempt::{Attempt, Failure, Purpose, State};
use super::outcome::Fault;
use super::run::Halt;
use crate::base::wording::code;
use crate::claude::operations::{INLINE_COMMENT_TOOL, PROGRESS_COMMENT_TOOL};

const GRANT_WRITE: &str = "Give the token that the review uses `pull-requests: write`. \
                           On a pull request from a forked repository, the job's token can only read.";

/// What happened, and what to do.
pub fn of(fault: &Fault) -> (String, String) {
    let (cause, advice) = match fault {
        Fault::Refused(attempts) => return refused(attempts),
        Fault::Halted(halt) => return halted(*halt),
        Fault::PostLost(attempt) => {
            let cause =
                format!("The shell hid whether {} worked, and nothing reached the pull request.", code(&attempt.name));
            return (cause, GRANT_WRITE.to_owned());
        }
        Fault::NoRecord => (
            "The review did not start: it left no record.",
            "The log of the review's step says why. claude-code-action skips when it has no `prompt`, and stops early \
             on a missing key, a bot that `allowed_bots` does not name, or a flag that Claude Code rejects.",
        ),
        Fault::WorkflowEdited => (
            "The review did not start: claude-code-action skips a workflow that differs from the default branch's, as this one does.",
            "No re-run can change that. Review this pull request by other means; reviews resume once the change is on the default branch.",
        ),
        Fault::NoTurn => (
            "The review did not start: the run ended before Claude's first turn.",
            "If the prompt is a `/skill`, see that it is `user-invocable`, and that a rule allows each command that it embeds.",
        ),
        Fault::UnknownSkill => (
            "The review did not start: Claude asked for a skill that was not found.",
            "Check the name in the prompt, and that its plugin is installed. On a pull request, claude-code-action \
             takes `.claude` from the base branch.",
        ),
        Fault::NoResult => (
            "The record stops before the run's result.",
            "Claude Code was killed or crashed. Look at the job's timeout and its concurrency group, and run it again.",
        ),
        Fault::ReviewerCrashed => (
            "A subagent that the review needed ended in an error, and nothing took its place.",
            "Run it again. If it fails again, check that the key may use the subagent's model.",
        ),
        Fault::Unfinished => (
            "The run ended while a reviewer was still working in the background.",
            "Set `CLAUDE_CODE_DISABLE_BACKGROUND_TASKS` to `1` in the review's `env`.",
        ),
        Fault::Forked => (
            "The run made changes and then handed their review to a fork, which inherits the conversation that made them.",
            "Add `Agent(fork)` to `--disallowedTools`, and have the prompt call a reviewer by name.",
        ),
        Fault::HeldAndLost => (
            "The action held Claude's inline comments for a later step, and none reached the pull request.",
            "See that the token has `pull-requests: write`, and tell Claude to pass `confirmed: true`, which posts at once.",
        ),
        Fault::NothingPosted => (
            "The run ended cleanly, and shows no post and no structured output.",
            "Unless a later step uses its answer, tell Claude to post with `gh pr comment`, and allow `Bash(gh pr comment:*)`.",
        ),
    };
    (cause.to_owned(), advice.to_owned())
}

fn halted(halt: Halt) -> (String, String) {
    let (cause, advice) = match halt {
        Halt::TurnLimit => ("The run reached its limit on turns.", "Raise `--max-turns`, or drop it."),
        Halt::CostLimit => ("The run reached its limit on cost.", "Raise `--max-budget-usd`, or drop it."),
        Halt::Billing => {
            ("The API refused the run for lack of credit.", "Add credit to the key's account, and run it again.")
        }
        Halt::Authentication => {
            ("The API rejected the key.", "Renew the secret that holds the key or the OAuth token.")
        }
        Halt::RateLimit => ("The key has reached its rate or usage limit.", "Run it again once the limit has lifted."),
        Halt::Api(Some(status)) => {
            let advice = if status >= 500 {
                "Run it again."
            } else {
                "Check the model's name, and that the change is not too large for it."
            };
            return (format!("The API answered with status {status}."), advice.to_owned());
        }
        Halt::Api(None) => ("A request to the API failed.", "Check that the runner can reach it, and run it again."),
        Halt::Program => ("Claude Code ended in an error.", "The log of the review's step says which."),
    };
    (cause.to_owned(), advice.to_owned())
}

/// Of several ways that were tried, the one whose failure says most, and then the first.
fn refused(attempts: &[&Attempt]) -> (String, String) {
    let failure = |attempt: &Attempt| if let State::Failed(failure) = attempt.state { failure } else { Failure::Other };
    // A call that was allowed and still failed shows a fault that no rule would cure.
    let rank = |attempt: &&&Attempt| (failure(attempt) == Failure::Forbidden, failure(attempt));
    let Some(attempt) = attempts.iter().rev().max_by_key(rank) else { return Default::default() };
    let name = code(&attempt.name);
    let times = match attempts.iter().filter(|other| other.name == attempt.name).count() {
        1 => String::new(),
        2 => " twice".to_owned(),
        3 => " three times".to_owned(),
        count => format!(" {count} times"),
    };
    let so = match attempt.purpose {
        Purpose::Posts | Purpose::UpdatesProgress => "so its review was not posted",
        Purpose::StartsReviewer | Purpose::StartsHelper | Purpose::StartsSkill => "so its reviewer did not start",
        _ => "so it did not read the change",
    };
    let cause = match failure(attempt) {
        Failure::NotAllowed | Failure::Denied => format!("Claude was refused {name}{times}"),
        Failure::Forbidden => format!("GitHub refused {name}{times}"),
        Failure::Missing if attempt.is_subagent() => {
            format!("Claude asked{times} for a type of agent that is not there")
        }
        Failure::Missing => format!("Claude asked{times} for {name}, which is not there"),
        Failure::Unauthenticated | Failure::Other => format!("{name} failed{times}"),
    };
    (format!("{cause}, {so}."), remedy(attempt, failure(attempt)))
}

fn remedy(attempt: &Attempt, failure: Failure) -> String {
    let rule = code(&if attempt.is_command { format!("Bash({}:*)", attempt.name) } else { attempt.name.clone() });
    match failure {
        Failure::NotAllowed if attempt.is_command => format!(
            "Add this rule to `--allowedTools`: {rule}. If it is there, the command's form was refused: \
             have Claude run it alone, with no shell variable, and with any body in a here-document."
        ),
        Failure::NotAllowed => format!("Add this rule to `--allowedTools`: {rule}."),
        Failure::Denied => "A deny rule or a hook blocks it, whatever is allowed. Narrow that rule, in the settings or in `--disallowedTools`.".to_owned(),
        Failure::Forbidden if attempt.is_post() => GRANT_WRITE.to_owned(),
        Failure::Forbidden => "Give the token that the review uses `pull-requests: read` and `contents: read`.".to_owned(),
        Failure::Unauthenticated => "It has no valid token. Set `GH_TOKEN` for the review's step.".to_owned(),
        Failure::Missing if attempt.is_subagent() => {
            "Check the agent's name and its file. `forkfence audit` says why an agent does not load.".to_owned()
        }
        _ if attempt.name == PROGRESS_COMMENT_TOOL => "That tool works only with `track_progress: true`.".to_owned(),
        Failure::Missing if attempt.name == INLINE_COMMENT_TOOL => {
            format!("Its server starts only on a pull request, and only if `--allowedTools` lists {rule} as an item of its own.")
        }
        Failure::Missing => "See that its server is set up, and that `--tools` and `--disallowedTools` leave it in.".to_owned(),
        _ if attempt.name.starts_with("git ") => {
            "The checkout may lack the base branch. Give `actions/checkout` `fetch-depth: 0`, or allow `Bash(gh pr diff:*)`.".to_owned()
        }
        _ => "Its output, which the record holds, says why.".to_owned(),
    }
}
