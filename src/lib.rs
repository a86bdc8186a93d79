//! forkfence reads a pull request as Claude Code would read the result, and says when a review has
//! lost its independence.
//!
//! The public interface is the command line, the Action and the bot. This library offers only their
//! entry point.

mod action;
mod bot;
mod catalog;
mod cause;
mod check;
mod classify;
mod claude;
mod cli;
mod delegations;
mod edit;
mod finding;
mod fleet;
mod github;
mod hook;
mod launch;
mod parallel;
mod policy;
mod project;
mod prose;
mod prove;
mod replay;
mod report;
mod rules;
mod session;
mod signals;
mod source;
mod syntax;
#[cfg(feature = "internals")]
mod training;
mod variables;
mod wording;

/// Runs the command line of this process: 0 passed, 1 found errors, 2 could not check.
pub fn run() -> std::process::ExitCode {
    cli::run()
}

/// What this project's own trainer, benchmarks and fuzzer need. It is not a public interface.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
