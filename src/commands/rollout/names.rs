//! Whether GitHub knows the Action and the code owners that a pull request names.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::wording::code;
use crate::github::{Client, encode};
use crate::source::path;

/// `action` is `OWNER/REPO@REF`, perhaps with a folder after `REPO`.
pub fn action_exists(client: &Client, action: &str) -> Result<bool> {
    let Some((place, reference)) = action.split_once('@') else { return Ok(false) };
    let mut parts = place.splitn(3, '/');
    let [owner, name, dir] = [(); 3].map(|()| encode(parts.next().unwrap_or_default()));
    for file in ["action.yml", "action.yaml"] {
        let route = format!("/repos/{owner}/{name}/contents/{}?ref={}", path::join(&dir, file), encode(reference));
        if client.find::<IgnoredAny>(&route).with_context(|| format!("cannot look up {}", code(action)))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Deserialize)]
struct Faults {
    errors: Vec<Fault>,
}

#[derive(Deserialize)]
struct Fault {
    /// Where in `source` the word at fault starts, from 1.
    column: usize,
    #[serde(default)]
    source: String,
    suggestion: Option<String>,
}

impl Fault {
    fn is_about(&self, owner: &str) -> bool {
        let rest: String = self.source.chars().skip(self.column.saturating_sub(1)).collect();
        let advice = self.suggestion.as_deref().unwrap_or_default();
        rest.split_whitespace().take(1).chain(advice.split_whitespace()).any(|word| word.eq_ignore_ascii_case(owner))
    }
}

/// A note for each of `owners` whom GitHub would not ask for a review, going by the file on `branch`.
pub fn unassignable(client: &Client, repository: &str, branch: &str, owners: &[String]) -> Vec<String> {
    if owners.is_empty() {
        return Vec::new();
    }
    let faults = match client.get::<Faults>(&format!("/repos/{repository}/codeowners/errors?ref={}", encode(branch))) {
        Ok(faults) => faults.errors,
        Err(error) => return vec![format!("The code owners could not be checked: {}.", code(&format!("{error:#}")))],
    };
    let note = |owner: &String| {
        format!(
            "GitHub cannot assign {}, so it guards nothing. It must exist, be visible and have write access to this repository.",
            code(owner)
        )
    };
    owners.iter().filter(|owner| faults.iter().any(|fault| fault.is_about(owner))).map(note).collect()
}
