//! Whether a repository's default branch really requires the check.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::github::pull::Repository;
use crate::github::{ApiError, Client, encode};
use crate::policy::workflow::Step;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Required {
    Yes,
    No,
    Unknown,
}

impl Required {
    pub fn name(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Unknown => "unknown",
        }
    }
}

/// `steps` are those of the repository's workflows that run forkfence.
pub fn look_up(client: &Client, repository: &Repository, steps: &[Step]) -> Result<Required> {
    let Repository { full_name, default_branch, .. } = repository;
    // A required job that cannot fail requires nothing. With no such job, the name is the App's.
    let blocks = |check: &Value| {
        let name = check.as_str().unwrap_or_default();
        let mut own =
            steps.iter().filter(|step| name == step.job || name.starts_with(&format!("{} / ", step.job))).peekable();
        if own.peek().is_some() { own.any(Step::can_block) } else { name == "forkfence" }
    };
    let each = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();

    let rules = match client.list::<Value>(&format!("/repos/{full_name}/rules/branches/{}", encode(default_branch))) {
        Err(error) if ApiError::refusal(&error).is_some() => None,
        rules => Some(rules?),
    };
    let parameters =
        |key: &str| rules.iter().flatten().flat_map(|rule| each(&rule["parameters"][key])).collect::<Vec<_>>();
    let workflows = parameters("workflows");
    if parameters("required_status_checks").iter().any(|check| blocks(&check["context"]))
        || workflows.iter().any(|workflow| workflow["path"].as_str().is_some_and(|path| path.contains("forkfence")))
    {
        return Ok(Required::Yes);
    }
    let branch: Value = client.get(&format!("/repos/{full_name}/branches/{}", encode(default_branch)))?;
    let classic = &branch["protection"]["required_status_checks"];
    if classic["enforcement_level"] != "off" && each(&classic["contexts"]).iter().any(blocks) {
        return Ok(Required::Yes);
    }
    // A required workflow of another name may run forkfence, and protection may be hidden from the token.
    let is_hidden =
        rules.is_none() || !workflows.is_empty() || (branch["protected"] == true && branch["protection"].is_null());
    Ok(if is_hidden { Required::Unknown } else { Required::No })
}
