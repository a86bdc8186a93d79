//! The flags that say how forkfence is to be installed, which `init` and `rollout` share.

use anyhow::{Result, ensure};
use clap::Args;

use crate::claude::guard;
use crate::commands::edit::github_files::{DEFAULT_ACTION, is_plain};
use crate::commands::edit::init::{Strictness, Wishes};

#[derive(Args)]
pub struct Choices {
    #[arg(long, default_value = "closed", value_parser = ["closed", "guarded"])]
    posture: String,
    /// With `guarded`: send reviews to a reviewer, instead of refusing them
    #[arg(long)]
    redirect: bool,
    /// With `guarded`: record the files in force at each delegation
    #[arg(long)]
    manifest: bool,
    /// Where the workflow finds the Action
    #[arg(long, value_name = "OWNER/REPO@REF", default_value = DEFAULT_ACTION)]
    action: String,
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
}

fn code_owner(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    if !is_plain(name) {
        return Err("it is not a `@user`, an `@org/team` or an email address");
    }
    Ok(if name.contains('@') { name.to_owned() } else { format!("@{name}") })
}

impl Choices {
    pub fn wishes<'a>(&'a self, default_branch: &'a str) -> Result<Wishes<'a>> {
        let Self { redirect, manifest, .. } = *self;
        let guard = (self.posture == "guarded").then_some(guard::Options { redirect, manifest });
        ensure!(guard.is_some() || !(redirect || manifest), "--redirect and --manifest go with `--posture guarded`");
        ensure!(is_plain(&self.action), "--action is not of the form OWNER/REPO@REF");
        let strictness = match (self.warn_only, self.enforce) {
            (true, _) => Strictness::WarnOnly,
            (_, true) => Strictness::Enforce,
            _ => Strictness::Unchanged,
        };
        let (action, extends, code_owners) = (&*self.action, self.extends.as_deref(), &*self.code_owners);
        Ok(Wishes { guard, action, default_branch, strictness, extends, code_owners })
    }
}
