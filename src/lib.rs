//! forkfence reads a pull request as Claude Code would read the result, and says when a review has
//! lost its independence.
//!
//! The public interface is the command line, the Action and the bot. This library offers only their
//! entry point.

mod action;
mod catalog;
mod cause;
mod check;
mod classify;
mod claude;
mod cli;
mod finding;
mod github;
mod launch;
mod policy;
mod project;
mod prose;
mod report;
mod rules;
mod source;
mod syntax;

/// Runs the command line of this process: 0 passed, 1 found errors, 2 could not check.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
