//! The Action's inputs, as the runner passes them.

use anyhow::{Result, anyhow, bail};

use crate::base::rule::Level;
use crate::base::variables::variable;
use crate::base::wording::code;
use crate::ci::NO_EXECUTION_FILE;
use crate::claude::version::Version;
use crate::policy::central::Imposed;

pub const DEPENDABOT_HINT: &str = "A run for Dependabot gets no Actions secrets, so the token is empty here; \
                                   store it as a Dependabot secret too, under the same name";

pub fn is_dependabots() -> bool {
    variable("GITHUB_ACTOR").is_some_and(|actor| actor == "dependabot[bot]")
}

pub struct Inputs {
    pub token: String,
    pub policy_token: Option<String>,
    pub fail_on: Option<Level>,
    pub comment: bool,
    pub version: Option<Version>,
    pub policy: Option<Imposed>,
    pub sarif_file: Option<String>,
}

/// The container gets an input's name with its hyphens. Shells drop such variables, so the native entry uses underscores.
fn names(input: &str) -> [String; 2] {
    let name = format!("INPUT_{}", input.to_uppercase());
    [name.clone(), name.replace('-', "_")]
}

fn input(name: &str) -> Option<String> {
    names(name).iter().find_map(|name| variable(name))
}

fn choice(name: &str) -> Option<String> {
    input(name).map(|value| value.trim().to_lowercase())
}

/// `None` if the workflow does not set it. A review that did not start sets it to nothing.
pub fn execution_file() -> Option<String> {
    let value = names("execution-file").iter().find_map(|name| std::env::var(name).ok())?;
    Some(value.trim().to_owned()).filter(|value| value != NO_EXECUTION_FILE)
}

pub fn token() -> Result<String> {
    input("github-token").or_else(|| variable("GITHUB_TOKEN")).ok_or_else(|| {
        let hint = if is_dependabots() { format!(". {DEPENDABOT_HINT}") } else { String::new() };
        anyhow!("the input `github-token` is empty; leave it out to use the workflow's token{hint}")
    })
}

/// The least level that fails the step. `None` is never.
pub fn fail_on() -> Result<Option<Level>> {
    Ok(match choice("fail-on").as_deref() {
        None | Some("error") => Some(Level::Error),
        Some("warning") => Some(Level::Warning),
        Some("never") => None,
        Some(other) => bail!("the input `fail-on` is {}; use error, warning or never", code(other)),
    })
}

impl Inputs {
    pub fn from_env() -> Result<Self> {
        Ok(Self {
            token: token()?,
            policy_token: input("policy-token"),
            fail_on: fail_on()?,
            comment: match choice("comment").as_deref() {
                None | Some("true") => true,
                Some("false") => false,
                Some(other) => bail!("the input `comment` is {}; use true or false", code(other)),
            },
            version: input("claude-code")
                .map(|text| text.parse())
                .transpose()
                .map_err(|problem| anyhow!("the input `claude-code` is wrong: {problem}"))?,
            policy: input("policy").map(|text| Imposed::from_input("the policy input", &text)),
            sarif_file: input("sarif-file"),
        })
    }
}
