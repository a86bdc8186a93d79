//! Rebuilds the weights files from the labelled corpus, and measures how they are made.

mod calls;
mod corpus;
mod figures;
mod fit;
mod roles;
mod tasks;

use std::path::Path;

use anyhow::Result;

use crate::language::roles::Genre;
use corpus::{FOLDS, Labelled};

/// Which repositories are scored, by weights that were fitted without them.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    /// Each of five folds in turn, leaving out those set aside. These are the figures to tune by.
    CrossValidation,
    SetAside,
}

impl Split {
    fn rounds(self) -> std::ops::Range<usize> {
        0..if self == Self::SetAside { 1 } else { FOLDS }
    }

    fn scores<T>(self, round: usize, file: &Labelled<T>) -> bool {
        match self {
            Self::CrossValidation => !file.is_set_aside() && file.fold() == round,
            Self::SetAside => file.is_set_aside(),
        }
    }

    fn learns_from<T>(self, round: usize, file: &Labelled<T>) -> bool {
        !file.is_set_aside() && !self.scores(round, file)
    }
}

/// Writes the weights files of the checkout at `root`.
pub fn rebuild(fetched: &Path, root: &Path) -> Result<()> {
    let (training, language) = (root.join("training"), root.join("src/language"));
    let roles = roles::Data::read(&training, fetched)?;
    for (file, weights) in [
        ("roles/agent-weights.tsv", roles.weights(Genre::Agent, |_| true)),
        ("roles/skill-weights.tsv", roles.weights(Genre::Skill, |_| true)),
        ("roles/task-weights.tsv", tasks::Data::read(&training)?.weights(|_| true)),
        ("calls/weights.tsv", calls::Data::read(&training, fetched)?.weights(|_| true)),
    ] {
        std::fs::write(language.join(file), weights)?;
    }
    Ok(())
}

/// The figures of roles, tasks and calls, in Markdown.
pub fn measure(fetched: &Path, root: &Path, split: Split) -> Result<String> {
    let training = root.join("training");
    Ok([
        roles::Data::read(&training, fetched)?.figures(split),
        tasks::Data::read(&training)?.figures(root, split)?,
        calls::Data::read(&training, fetched)?.figures(split),
    ]
    .join("\n"))
}
