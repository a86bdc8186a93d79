//! CI configuration: GitHub workflows and actions, and GitLab pipelines.

pub mod action_args;
pub mod action_release;
mod artifacts;
mod checkout;
pub mod claude_action;
mod context;
pub mod gitlab;
pub mod neighbours;
mod step_files;
mod steps;
pub mod summary;
pub mod workflow;

use crate::flow::Machine;
use crate::source::syntax::{Node, yaml};

/// YAML that starts on a line of the walk, with its own lines numbered as the walk numbers them.
fn parse(text: &str, first_line: u32, machine: &mut Machine) -> Option<Node> {
    let parsed = machine.spend(text.len()).then(|| yaml::parse(text))?;
    let mut root = parsed.map_err(|error| machine.fail(first_line + error.line - 1, "it is not valid YAML")).ok()?;
    root.shift(first_line - 1);
    Some(root)
}
