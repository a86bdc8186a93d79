//! forkfence reads a pull request as Claude Code would read the result, and says when a review has
//! lost its independence or will no longer run.
//!
//! The public interface is the command line, the Action and the bot. This library offers only their
//! entry point.

mod base;
mod check;
mod ci;
mod claude;
mod commands;
mod flow;
mod github;
mod language;
mod launch;
mod map;
mod policy;
mod report;
mod rules;
mod source;

/// Runs the command line of this process: 0 passed, 1 found errors, 2 could not check.
pub fn run() -> std::process::ExitCode {
    commands::cli::run()
}

/// What this project's own trainer, benchmarks and fuzzer need. It is not a public interface.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
