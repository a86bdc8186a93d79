//! The flags that say how forkfence is to be installed, which `init` and `rollout` share.

use anyhow::{Result, ensure};
use clap::Args;

use crate::claude::guard;
use crate::commands::edit::setup::{ForkSetting, Setup, Strictness};

#[derive(Args)]
pub struct Choices {
    /// What becomes of forks [default: closed, unless they are guarded already]
    #[arg(long, value_parser = ["closed", "guarded"])]
    posture: Option<String>,
    /// With `guarded`: send reviews to a reviewer, instead of refusing them
    #[arg(long)]
    redirect: bool,
    /// With `guarded`: record the files in force at each delegation
    #[arg(long)]
    manifest: bool,
    /// Where workflows find the Action [default: in a release's binary, that release]
    #[arg(long, value_name = "OWNER/REPO@REF", value_parser = action)]
    action: Option<String>,
    /// Post reviews, and fail nothing
    #[arg(long)]
    warn_only: bool,
    /// Make a workflow that only warns fail on errors
    #[arg(long, conflicts_with = "warn_only")]
    enforce: bool,
    /// The repository that holds a central policy
    #[arg(long, value_name = "OWNER/REPO", value_parser = crate::policy::repository)]
    extends: Option<String>,
    /// Who must review changes to the policy and to workflows
    #[arg(long, value_name = "@ORG/TEAM", value_delimiter = ',', value_parser = code_owner)]
    code_owners: Vec<String>,
    /// Add a step after each review that uses claude-code-action, to check that it really happened
    #[arg(long)]
    verify: bool,
    /// Add a hook that tells Claude when its edit breaks a review
    #[arg(long)]
    on_edit: bool,
}

/// Whether a name can be written into a file as it is.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "./_-+".contains(c))
}

fn action(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    let is_valid = name.split_once('@').is_some_and(|(place, reference)| {
        let is_a_name = |part: &str| is_plain(part) && !matches!(part, "." | "..");
        place.contains('/') && place.split('/').all(is_a_name) && is_plain(reference)
    });
    if is_valid { Ok(name.to_owned()) } else { Err("it is not of the form OWNER/REPO@REF") }
}

fn code_owner(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    if !is_plain(&name.replacen('@', "", 1)) {
        return Err("it is not a `@user`, an `@org/team` or an email address");
    }
    Ok(if name.contains('@') { name.to_owned() } else { format!("@{name}") })
}

impl Choices {
    pub fn setup(&self) -> Result<Setup> {
        let Self { redirect, manifest, .. } = *self;
        let is_guarded = self.posture.as_deref() == Some("guarded");
        ensure!(is_guarded || !(redirect || manifest), "--redirect and --manifest go with `--posture guarded`");
        let forks =
            if is_guarded { ForkSetting::Guarded(guard::Options { redirect, manifest }) } else { ForkSetting::Closed };
        Ok(Setup {
            forks: self.posture.is_some().then_some(forks),
            action: self.action.clone(),
            strictness: self.warn_only.then_some(Strictness::WarnOnly).or(self.enforce.then_some(Strictness::Enforce)),
            extends: self.extends.clone(),
            code_owners: self.code_owners.clone(),
            on_edit: self.on_edit,
            verify: self.verify,
        })
    }
}
