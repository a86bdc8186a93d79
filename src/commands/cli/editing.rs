//! `init` and `fix` at the command line.

use std::path::Path;

use anyhow::{Result, ensure};

use super::args::{Assumptions, Init};
use super::local::{self, Opened};
use super::print;
use crate::base::rule::Level;
use crate::claude::guard;
use crate::commands::edit::{self, Plan};
use crate::report::escape::one_line;
use crate::source::git::Repository;

pub fn init(arguments: &Init) -> Result<()> {
    let guard = (arguments.posture == "guarded")
        .then_some(guard::Options { redirect: arguments.redirect, manifest: arguments.manifest });
    ensure!(
        guard.is_some() || !(arguments.redirect || arguments.manifest),
        "--redirect and --manifest go with `--posture guarded`"
    );
    let opened = local::open(&arguments.dir)?;
    let default_branch =
        Repository::discover(&opened.root).ok().and_then(|repository| repository.default_branch_name());
    let wishes = edit::init::Wishes {
        guard,
        action: &arguments.action,
        default_branch: default_branch.as_deref().unwrap_or("main"),
    };
    carry_out(&edit::init::plan(&opened.snapshot, &opened.focus, &wishes)?, &opened, arguments.dry_run)
}

/// Passes if no error is left.
pub fn fix(dir: &Path, dry_run: bool, assumptions: &Assumptions) -> Result<bool> {
    let opened = local::open(dir)?;
    let outcome =
        local::with_options(assumptions, |options| edit::fix::plan(&opened.snapshot, &opened.focus, options))?;
    carry_out(&outcome.plan, &opened, dry_run)?;
    let verb = if dry_run { "would fix" } else { "fixed" };
    let fixed: String = outcome
        .fixed
        .iter()
        .map(|finding| one_line(&format!("{verb} {}: {}", finding.rule.name, finding.subject)) + "\n")
        .collect();
    let advice = if outcome.left.findings.is_empty() { "" } else { "; `forkfence audit` shows them" };
    print(&format!("{fixed}left: {}{advice}\n", outcome.left.tally()))?;
    Ok(!outcome.left.fails_at(Level::Error))
}

fn carry_out(plan: &Plan, opened: &Opened, dry_run: bool) -> Result<()> {
    plan.notes.iter().try_for_each(|note| print(&format!("note: {}\n", one_line(note))))?;
    let rewrites = edit::rewrites(&opened.snapshot, &plan.after)?;
    for rewrite in &rewrites {
        if dry_run {
            print(&rewrite.diff())?;
        } else {
            rewrite.write(&opened.root)?;
            print(&format!("wrote {}\n", one_line(&rewrite.path)))?;
        }
    }
    if rewrites.is_empty() { print("nothing to change\n") } else { Ok(()) }
}
