//! CI configuration: GitHub workflows and actions, and GitLab pipelines.

pub mod action_args;
pub mod action_release;
mod checkout;
pub mod claude_action;
mod context;
pub mod gitlab;
pub mod summary;
pub mod workflow;

use super::script::{Script, Source};
use crate::source::syntax::{Node, yaml};

/// A YAML file, with its lines numbered as the walk numbers them.
fn parse(source: Source, script: &mut Script) -> Option<Node> {
    let parsed = yaml::parse(source.text);
    let mut root =
        parsed.map_err(|error| script.fail(source.first_line + error.line - 1, "it is not valid YAML")).ok()?;
    root.shift(source.first_line - 1);
    Some(root)
}
