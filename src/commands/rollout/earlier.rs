//! The choices of an earlier run, read back from its branch, so that a flag changes only what it names.

use anyhow::Result;

use super::branch::Tip;
use crate::claude::SETTINGS_PATH;
use crate::commands::edit::setup::{ForkSetting, Setup};
use crate::commands::edit::{code_owners, settings, workflow};
use crate::github::trees::Trees;
use crate::source::{Entry, Snapshot};
use crate::{policy, rules};

/// `base` is the default branch as it is now, and `tip` is our own branch.
pub fn setup(trees: &mut Trees, base: &Tip, tip: &Tip) -> Result<Setup> {
    let ancestor = trees.revisions(&base.commit, &tip.commit)?.ancestor.unwrap_or_else(|| base.commit.clone());
    let (before, after) = (trees.snapshot(&ancestor)?, trees.snapshot(&tip.commit)?);
    let changes = before.changes(&after)?;
    after.store.prefetch(changes.iter().flat_map(|change| change.sides()).filter_map(Entry::file_id))?;

    let mut scopes = changes.iter().filter_map(|change| change.path.strip_suffix(SETTINGS_PATH));
    let sets_forks = scopes.any(|dir| {
        let dir = dir.trim_end_matches('/');
        settings::forks_in(&before, dir) != settings::forks_in(&after, dir)
    });
    let forks = match (settings::forks_in(&after, ""), settings::forks_in(&trees.snapshot(&base.commit)?, "")) {
        // The repository has since chosen the guard for itself.
        (Some(ForkSetting::Closed), now @ Some(ForkSetting::Guarded(_))) if now != settings::forks_in(&before, "") => {
            None
        }
        (forks, _) => forks.filter(|_| sets_forks),
    };
    let extends = |snapshot: &Snapshot| -> Result<Option<String>> {
        Ok(policy::read(snapshot, rules::ALL)?.ok().and_then(|file| file.extends).map(|item| item.value))
    };
    Ok(Setup {
        forks,
        extends: if extends(&before)?.is_none() { extends(&after)? } else { None },
        code_owners: code_owners::added(&before, &after)?,
        on_edit: settings::has_on_edit_hook(&after, "") && !settings::has_on_edit_hook(&before, ""),
        ..workflow::setup_between(&before, &after)?
    })
}
