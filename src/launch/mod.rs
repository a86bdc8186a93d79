//! Places that start Claude Code unattended.
//!
//! [`follow`] runs each script through the interpreter, from where a person or CI starts it. The [`recogniser`] records
//! each invocation of Claude Code on the way, and [`assembly`] makes each one a launch.

mod assembly;
mod ci;
pub mod edit;
pub mod follow;
mod found;
mod gate;
mod history;
pub mod hook;
mod invocation;
pub mod kinds;
pub mod needs;
mod recogniser;
mod signs;
mod site;
pub mod starts;
pub mod trials;
mod verdict;
mod walk;

pub use found::{Launch, Past, Turn};
pub use history::Way;
pub use invocation::Style;
pub use needs::{Effect, Need, Requirement, State, What};
pub use recogniser::names::names_transcript;
