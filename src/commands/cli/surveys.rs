//! `replay`, `fleet`, `delegations` and `prove` at the command line.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::args::{Assumptions, FleetFormat, PlainFormat, Prove};
use super::{local, print};
use crate::base::wording::counted;
use crate::check::Options;
use crate::commands::delegations::Delegations;
use crate::commands::fleet::Fleet;
use crate::commands::prove::{self, Proof};
use crate::commands::replay::Replay;
use crate::github::Endpoint;
use crate::github::central::{Policies, token_from_env};
use crate::source::git::Repository;

/// The primary rate limit is reset every hour.
const FLEET_PATIENCE: Duration = Duration::from_secs(3700);

pub fn replay(range: &str, format: PlainFormat, assumptions: &Assumptions) -> Result<()> {
    let mut repository = Repository::discover(&std::env::current_dir()?)?;
    let replay = local::with_options(assumptions, |options| Replay::of(&mut repository, range, options))?;
    print(&format.render(&replay, |page| replay.write(page)))?;
    ensure!(
        replay.count("error") == 0,
        "{} could not be checked; the report says why",
        counted(replay.count("error"), "commit")
    );
    Ok(())
}

pub fn fleet(org: &str, launches: bool, format: FleetFormat, assumptions: &Assumptions) -> Result<()> {
    let token = token_from_env()
        .context("set GH_TOKEN or GITHUB_TOKEN to a token that can read the organisation's repositories")?;
    let client = Endpoint::from_env()?.client(Some(token), FLEET_PATIENCE);
    let (imposed, policies) = (assumptions.imposed()?, Policies::through(&client));
    let options = Options {
        version: assumptions.claude_code,
        imposed: imposed.as_ref(),
        frugal: !launches,
        ..Options::new(&policies)
    };
    let is_terminal = std::io::stderr().is_terminal();
    let progress = |done: usize, all: usize| match is_terminal && done < all {
        true => eprint!("read {done} of {all} repositories\r"),
        false if done.is_multiple_of(100) || done == all => eprintln!("read {done} of {all} repositories"),
        false => {}
    };
    let fleet = Fleet::survey(&client, org, &options, &progress)?;
    let plain = |format: PlainFormat| format.render(&fleet, |page| fleet.write(page));
    print(&match format {
        FleetFormat::Text => plain(PlainFormat::Text),
        FleetFormat::Json => plain(PlainFormat::Json),
        FleetFormat::Markdown => plain(PlainFormat::Markdown),
        FleetFormat::Csv => fleet.csv()?,
        FleetFormat::Html => fleet.html(),
    })?;
    ensure!(
        fleet.unreadable.is_empty(),
        "{} of the repositories could not be read; the report says why",
        fleet.unreadable.len()
    );
    Ok(())
}

pub fn delegations(dir: &Path, format: PlainFormat) -> Result<()> {
    let delegations = Delegations::read(dir)?;
    print(&format.render(&delegations, |page| delegations.write(page)))
}

/// Passes if Claude Code does all that the audit predicts.
pub fn prove(arguments: &Prove) -> Result<bool> {
    let opened = local::open(&arguments.dir)?;
    let options = prove::Options {
        claude: &arguments.claude,
        only: &arguments.only,
        keep: arguments.keep.as_deref(),
        run_project_code: arguments.run_project_code,
        timeout: Duration::from_secs(arguments.timeout.into()),
        version: arguments.claude_code,
    };
    let proof = Proof::make(&opened.snapshot, &opened.focus, &options)?;
    print(&arguments.format.render(&proof, |page| proof.write(page)))?;
    Ok(proof.agrees())
}
