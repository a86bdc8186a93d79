//! What a launch needs in order to start, read the change, deliver its review and fail its job.

mod action;
mod afterwards;
mod brief;
mod command_line;
mod delivery;
pub(super) mod gate;
pub mod hook;
mod instructions;
mod labels;
mod need;
mod permission;
mod plugins;
mod reading;
mod references;
mod run;
mod schedule;
mod script;
mod steps;
mod token;
mod verification;
mod workflow;

use std::collections::BTreeSet;

use anyhow::Result;

use super::invocation::Style;
use super::recogniser::words::plain;
use super::site::Site;
use crate::claude::session::Session;
pub use need::{Effect, Need, Requirement, State, What};
use run::Run;
pub use schedule::runs_on;

pub(super) fn of(
    site: &Site,
    session: &Session,
    instructions: &str,
    reads: &mut BTreeSet<String>,
) -> Result<Vec<Need>> {
    let input = site.invocation.stdin.as_ref().map_or("", |input| &input.text);
    let task = plain(&format!("{}\n\n{input}", site.flags.prompt));
    let run = Run::new(site, session, &[&task, instructions], reads)?;
    let mut needs =
        [schedule::needs(&run), workflow::needs(&run), references::needs(&run), action::needs(&run)].concat();
    needs.extend(verification::need(&run));
    needs.extend(labels::needs(&run, reads));
    // The rest of these is out of sight: in another repository, in the cloud, or in a program's callbacks.
    if !matches!(site.invocation.style, Style::Remote | Style::Sdk) && !site.flags.is_ultrareview {
        needs.extend(
            [
                command_line::needs(&run),
                script::needs(&run),
                plugins::needs(&run),
                reading::needs(&run),
                delivery::needs(&run),
            ]
            .concat(),
        );
        needs.extend(token::of_script(&run));
        needs.extend(instructions::needs(&run, reads)?);
    }
    needs.sort_by_key(|need| need.requirement);
    Ok(needs)
}
