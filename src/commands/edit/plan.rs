//! The files as they should be, why each changes, and what the user should know first.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::finding::Finding;
use crate::report::Report;
use crate::source::Snapshot;

/// Why a file changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    CloseForks,
    GuardForks,
    OnEdit,
    Policy,
    CentralPolicy,
    Check,
    WarningCheck,
    Enforce,
    Verify,
    CodeOwners,
    Repair,
}

pub struct Edits {
    pub snapshot: Snapshot,
    /// With the path of each file that was changed for it.
    pub purposes: BTreeSet<(Purpose, String)>,
    pub notes: Vec<String>,
    /// The Action that new steps name.
    pub action: Option<String>,
    /// A step was left out, because no Action is known.
    pub lacks_action: bool,
}

impl Edits {
    pub fn of(snapshot: &Snapshot) -> Self {
        let snapshot = snapshot.clone();
        Self { snapshot, purposes: BTreeSet::new(), notes: Vec::new(), action: None, lacks_action: false }
    }

    pub fn accept(&mut self, purpose: Purpose, after: Snapshot) -> Result<()> {
        self.purposes.extend(self.snapshot.changes(&after)?.into_iter().map(|change| (purpose, change.path)));
        self.snapshot = after;
        Ok(())
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn has(&self, wanted: Purpose) -> bool {
        self.purposes.iter().any(|(purpose, _)| *purpose == wanted)
    }
}

pub struct Plan {
    pub edits: Edits,
    pub fixed: Vec<Finding>,
    /// The audit of the result.
    pub left: Report,
}
