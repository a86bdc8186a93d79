//! Places that start Claude Code unattended.
//!
//! [`follow`] walks each script from where a person or CI starts it, without running it, and records
//! invocations. [`weigh`] makes each one a session.

mod ci;
mod command;
mod disk;
pub mod edit;
mod environment;
mod files;
pub mod follow;
mod found;
mod gate;
mod grammar;
mod history;
mod invocation;
pub mod kinds;
mod needs;
mod options;
mod powershell;
mod program;
mod recipes;
mod script;
mod shell;
mod signs;
pub mod starts;
mod trace;
mod verdict;
mod weigh;

pub use found::{Launch, Past, Turn};
pub use history::Way;
pub use invocation::Style;
pub use needs::{Effect, Need, Requirement, State, What};
pub use trace::names_transcript;
