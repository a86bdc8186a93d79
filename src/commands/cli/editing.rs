//! `init` and `fix` at the command line.

use std::path::Path;

use anyhow::Result;

use super::args::{Assumptions, Init};
use super::local::{self, Opened};
use super::print;
use crate::base::rule::Level;
use crate::base::wording::code;
use crate::check::Options;
use crate::commands::edit::{self, Plan, Rewrite};
use crate::policy::central::Unread;
use crate::report::escape::one_line;
use crate::source::folder;
use crate::source::git::Repository;

pub fn init(arguments: &Init) -> Result<()> {
    let opened = local::open(&arguments.dir)?;
    let default_branch =
        Repository::discover(&opened.root).ok().and_then(|repository| repository.default_branch_name());
    let wishes = arguments.choices.wishes(default_branch.as_deref().unwrap_or("main"))?;
    let plan = edit::init::plan(&opened.snapshot, &opened.focus, &wishes, &Options::new(&Unread))?;
    carry_out(&plan, &opened, arguments.dry_run)?;
    if plan.left.fails_at(Level::Error) { say_what_is_left(&plan) } else { Ok(()) }
}

/// Passes if no error is left.
pub fn fix(dir: &Path, dry_run: bool, assumptions: &Assumptions) -> Result<bool> {
    let opened = local::open(dir)?;
    let plan = local::with_options(assumptions, |options| edit::fix::plan(&opened.snapshot, &opened.focus, options))?;
    carry_out(&plan, &opened, dry_run)?;
    let verb = if dry_run { "would fix" } else { "fixed" };
    for finding in &plan.fixed {
        say(&format!("{verb} {}: {}", finding.rule.name, finding.subject))?;
    }
    say_what_is_left(&plan)?;
    Ok(!plan.left.fails_at(Level::Error))
}

fn say(line: &str) -> Result<()> {
    print(&(one_line(line) + "\n"))
}

fn say_what_is_left(plan: &Plan) -> Result<()> {
    let advice = if plan.left.findings.is_empty() { "" } else { "; `forkfence audit` shows them" };
    say(&format!("left: {}{advice}", plan.left.tally()))
}

fn carry_out(plan: &Plan, opened: &Opened, dry_run: bool) -> Result<()> {
    plan.notes.iter().try_for_each(|note| say(&format!("note: {note}")))?;
    let rewrites = edit::rewrites(&opened.snapshot, &plan.after)?;
    if rewrites.is_empty() {
        return say("nothing to change");
    }
    if dry_run {
        return rewrites.iter().try_for_each(|rewrite| print(&rewrite.diff()));
    }
    for rewrite in &rewrites {
        rewrite.write(&opened.root)?;
        say(&format!("wrote {}", rewrite.path))?;
        for (line, words) in rewrite.deletions() {
            say(&format!("  deleted {} from line {line}", code(&words)))?;
        }
    }
    for path in ignored_by_git(&rewrites, opened)? {
        say(&format!("note: Git ignores {}, so only you would have it. Add it with `git add --force`.", code(path)))?;
    }
    Ok(())
}

fn ignored_by_git<'a>(rewrites: &'a [Rewrite], opened: &Opened) -> Result<Vec<&'a str>> {
    let unignored = folder::snapshot(&opened.root, "", &[])?;
    let committed = Repository::discover(&opened.root).and_then(|mut repository| {
        let head = repository.commit("HEAD")?;
        repository.snapshot(head)
    });
    let is_known = |path: &str| {
        [Some(&unignored), committed.as_ref().ok()].iter().flatten().any(|tree| tree.entry(path).is_some())
    };
    Ok(rewrites.iter().map(|rewrite| &*rewrite.path).filter(|path| !is_known(path)).collect())
}
