//! The commit and the pull request as they should be.

use anyhow::Result;

use super::branch::{ENFORCE_BRANCH, Tip};
use super::description;
use crate::check::Options;
use crate::commands::edit::off_limits::{Site, Target};
use crate::commands::edit::plan::{Plan, Purpose};
use crate::commands::edit::setup::Setup;
use crate::commands::edit::{init, rewrite};
use crate::github::pull::Repository;
use crate::report::LaunchEntry;
use crate::source::{Entry, Snapshot, sha256};

/// Once the check is merged, a pull request may still be opened for these.
const LATER_PARTS: [Purpose; 4] = [Purpose::CentralPolicy, Purpose::CodeOwners, Purpose::Verify, Purpose::OnEdit];

pub struct File {
    pub path: String,
    pub text: String,
    pub is_executable: bool,
}

pub struct Change {
    pub branch: &'static str,
    pub base: Tip,
    pub files: Vec<File>,
    /// The same for the same edits to the same files, wherever the default branch has moved.
    pub digest: String,
    pub title: &'static str,
    /// The part of the description that says what it changes.
    pub summary: String,
    pub notes: Vec<String>,
    pub adds_a_part: bool,
    pub action: Option<String>,
    pub lacks_action: bool,
    /// Those that it adds.
    pub code_owners: Vec<String>,
    pub launches: Vec<LaunchEntry>,
}

impl Change {
    pub fn of(
        repository: &Repository,
        snapshot: &Snapshot,
        mut setup: Setup,
        options: &Options,
        base: Tip,
        branch: &'static str,
    ) -> Result<Self> {
        // The repository that holds the central policy cannot extend itself.
        setup.extends.take_if(|central| central.eq_ignore_ascii_case(&repository.full_name));
        let plan = init::plan(
            snapshot,
            Site { target: Target::Commit(snapshot), focus: "" },
            &setup,
            &repository.default_branch,
            options,
        )?;
        let rewrites = rewrite::rewrites(snapshot, &plan.edits.snapshot)?;
        let (mut digested, mut files) = (Vec::new(), Vec::new());
        for rewrite in &rewrites {
            digested.extend([rewrite.path.as_bytes(), &rewrite.old, &rewrite.new]);
            files.push(File {
                path: rewrite.path.clone(),
                text: String::from_utf8(rewrite.new.clone())?,
                is_executable: matches!(snapshot.entry(&rewrite.path), Some(Entry::File { executable: true, .. })),
            });
        }
        let summary = description::summary(&plan, &setup);
        let Plan { edits, left, .. } = plan;
        let title = match branch {
            ENFORCE_BRANCH => "Make forkfence's check fail on errors",
            _ if edits.purposes.iter().all(|(purpose, _)| *purpose == Purpose::Verify) => {
                "Verify that Claude Code's reviews really happen"
            }
            _ => "Check that Claude Code's reviews run, and run fresh",
        };
        Ok(Self {
            branch,
            base,
            files,
            digest: sha256(&digested.join(&0)).to_string(),
            title,
            summary,
            adds_a_part: LATER_PARTS.into_iter().any(|purpose| edits.has(purpose)),
            code_owners: if edits.has(Purpose::CodeOwners) { setup.code_owners } else { Vec::new() },
            notes: edits.notes,
            action: edits.action,
            lacks_action: edits.lacks_action,
            launches: left.launches,
        })
    }
}
