//! `replay`, `delegations` and `prove` at the command line.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::args::{Assumptions, PlainFormat, Prove};
use super::{local, print, progress};
use crate::base::wording::counted;
use crate::commands::delegations::Delegations;
use crate::commands::prove::{self, Proof};
use crate::commands::replay::Replay;
use crate::source::git::Repository;

pub fn replay(range: &str, format: PlainFormat, assumptions: &Assumptions) -> Result<()> {
    let mut repository = Repository::discover(&std::env::current_dir()?)?;
    let replay = local::with_options(assumptions, |options| {
        Replay::of(&mut repository, range, options, &progress("Checking commits"))
    })?;
    print(&format.render(&replay, |page| replay.write(page)))?;
    ensure!(
        replay.count("error") == 0,
        "{} could not be checked; the report says why",
        counted(replay.count("error"), "commit")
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
    let proof = Proof::make(&opened.snapshot, &opened.focus, &options, &progress("Trying calls"))?;
    print(&arguments.format.render(&proof, |page| proof.write(page)))?;
    Ok(proof.agrees())
}
