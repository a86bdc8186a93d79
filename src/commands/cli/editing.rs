//! `init` and `fix` at the command line.

use std::path::Path;

use anyhow::Result;

use super::args::{Assumptions, Init};
use super::local::{self, Opened};
use super::print;
use crate::base::rule::Level;
use crate::base::signals;
use crate::base::wording::code;
use crate::check::Options;
use crate::commands::edit::off_limits::{Site, Target};
use crate::commands::edit::plan::Plan;
use crate::commands::edit::{self, closing_words, rewrite};
use crate::policy::central::Unread;
use crate::report::escape::one_line;
use crate::source::git::Repository;

pub fn init(arguments: &Init) -> Result<()> {
    let (setup, opened) = (arguments.choices.setup()?, local::open(&arguments.dir)?);
    let branch = Repository::discover(&opened.root).ok().and_then(|repository| repository.default_branch_name());
    let branch = branch.as_deref().unwrap_or("main");
    let plan = edit::init::plan(&opened.snapshot, site(&opened), &setup, branch, &Options::new(&Unread))?;
    carry_out(&plan, &opened, arguments.dry_run)?;
    closing_words::of(&plan, !arguments.dry_run).iter().try_for_each(|line| say(line))
}

/// Passes if no error is left.
pub fn fix(dir: &Path, dry_run: bool, assumptions: &Assumptions) -> Result<bool> {
    let opened = local::open(dir)?;
    let plan = local::with_options(assumptions, |options| edit::fix::plan(&opened.snapshot, site(&opened), options))?;
    carry_out(&plan, &opened, dry_run)?;
    let verb = if dry_run { "would fix" } else { "fixed" };
    for finding in &plan.fixed {
        say(&format!("{verb} {}: {}", finding.rule.name, finding.subject))?;
    }
    let advice = if plan.left.findings.is_empty() { "" } else { "; `forkfence audit` shows them" };
    say(&format!("left: {}{advice}", plan.left.tally()))?;
    Ok(!plan.left.fails_at(Level::Error))
}

fn site(opened: &Opened) -> Site<'_> {
    Site { target: Target::Folder(&opened.root), focus: &opened.focus }
}

fn say(line: &str) -> Result<()> {
    print(&(one_line(line) + "\n"))
}

fn carry_out(plan: &Plan, opened: &Opened, dry_run: bool) -> Result<()> {
    plan.edits.notes.iter().try_for_each(|note| say(&format!("note: {note}")))?;
    let rewrites = rewrite::rewrites(&opened.snapshot, &plan.edits.snapshot)?;
    if rewrites.is_empty() {
        return say("nothing to change");
    }
    if dry_run {
        return rewrites.iter().try_for_each(|rewrite| print(&rewrite.diff()));
    }
    let ignored = site(opened).ignored_by_git(&Vec::from_iter(rewrites.iter().map(|rewrite| &*rewrite.path)))?;
    // Stopping now would leave a temporary file, and edits that were checked only as a whole.
    signals::finish_regardless()?;
    for rewrite in &rewrites {
        rewrite.write(&opened.root)?;
        say(&format!("wrote {}", rewrite.path))?;
        for (line, words) in rewrite.deletions() {
            say(&format!("  deleted {} from line {line}", code(&words)))?;
        }
    }
    for path in ignored {
        say(&format!(
            "note: Git ignores {}, so only you have it. If it holds nothing private, share it by changing `.gitignore`.",
            code(path)
        ))?;
    }
    Ok(())
}
