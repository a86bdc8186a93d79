//! `fleet` and `rollout` at the command line.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::args::{self, Assumptions, FleetFormat, PlainFormat};
use super::{print, progress};
use crate::base::wording::counted;
use crate::check::Options;
use crate::commands::fleet::Fleet;
use crate::commands::rollout::Rollout;
use crate::commands::rollout::campaign::Campaign;
use crate::github::central::{Policies, token_from_env};
use crate::github::{Client, Endpoint};

/// The primary rate limit is reset every hour.
const PATIENCE: Duration = Duration::from_secs(3700);

fn client() -> Result<Client> {
    let token = token_from_env()
        .context("set GH_TOKEN or GITHUB_TOKEN to a token that can read the organisation's repositories")?;
    Ok(Endpoint::from_env()?.client(Some(token), PATIENCE))
}

pub fn fleet(org: &str, launches: bool, format: FleetFormat, assumptions: &Assumptions) -> Result<()> {
    let client = client()?;
    let (imposed, policies) = (assumptions.imposed()?, Policies::through(&client));
    let options = Options { version: assumptions.claude_code, imposed: imposed.as_ref(), ..Options::new(&policies) };
    let fleet = Fleet::survey(&client, org, &options, &progress("Reading repositories"))?;
    let plain = |format: PlainFormat| format.render(&fleet, |page| fleet.write(page, launches));
    print(&match format {
        FleetFormat::Text => plain(PlainFormat::Text),
        FleetFormat::Json => plain(PlainFormat::Json),
        FleetFormat::Markdown => plain(PlainFormat::Markdown),
        FleetFormat::Csv => fleet.csv()?,
        FleetFormat::Html => fleet.html()?,
    })?;
    let unread = fleet.unreadable.len();
    ensure!(unread == 0, "{unread} of the repositories could not be read; the report says why");
    Ok(())
}

pub fn rollout(arguments: &args::Rollout) -> Result<()> {
    let client = client()?;
    let policies = Policies::through(&client);
    let campaign = Campaign { client: &client, setup: arguments.choices.setup()?, options: Options::new(&policies) };
    let mut rollout = Rollout::plan(&campaign, &arguments.org, &arguments.repo, &progress("Reading repositories"))?;
    if arguments.write {
        rollout.carry_out(&campaign, arguments.writes_per_hour, &progress("Opening pull requests"))?;
    }
    print(&arguments.format.render(&rollout, |page| rollout.write(page, arguments.launches)))?;
    let failed = rollout.failures();
    ensure!(failed == 0, "{} failed; the report says why, and a second run tries again", counted(failed, "repository"));
    Ok(())
}
