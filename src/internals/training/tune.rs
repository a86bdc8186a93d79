//! Five-fold cross-validation on the data that is not set aside. These are the figures to tune by.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::measure::{flips, role_table, share_of};
use super::{Row, Sample, corpus, role_weights, rows, task_weights};
use crate::language::roles::model::Model;
use crate::language::roles::{Genre, subject};
use crate::source::sha256;

const FOLDS: usize = 5;

pub fn cross_validate(corpus_dir: &Path, root: &Path) -> Result<String> {
    let written = root.join("training");
    let samples: Vec<Sample> = corpus(corpus_dir)?.into_iter().filter(|sample| !sample.is_set_aside()).collect();
    let mut roles = Vec::new();
    for genre in [Genre::Agent, Genre::Skill] {
        let scored = folds(
            &samples,
            |_, sample| sha256(sample.repository.as_bytes()).as_bytes()[1].into(),
            |rest| role_weights(genre, rest.into_iter(), &written),
            |model, sample| (sample.genre == genre).then(|| ((sample, sample.role(model)), flips(model, sample))),
        )?;
        roles.extend(scored.into_iter().flatten());
    }
    let (roles, flips): (Vec<_>, Vec<_>) = roles.into_iter().unzip();
    let (table, roles) =
        (role_table(&roles), roles.iter().map(|(sample, role)| (sample.is_reviewer, role.score)).collect());
    // Neighbouring rows are often a contrasting pair, and stay on one side.
    let by_tens = |index: usize, _: &Row| index / 10;
    let tasks = folds(
        &rows(&written.join("tasks.jsonl"))?,
        by_tens,
        |rest| task_weights(rest.into_iter(), &written),
        |model, task| (task.review, model.judge(&subject::of_task(&task.description, &task.prompt)).score),
    )?;
    let curves = [("roles", roles), ("tasks", tasks)].map(|(name, scored)| curve(name, &scored));
    Ok(format!("{table}\nRoles flipped by harmless edits: {}\n{}", share_of(&flips.concat()), curves.concat()))
}

/// Each item as scored by weights that were fitted without its fold.
fn folds<'a, T: Sync, S: Send>(
    items: &'a [T],
    group: impl Fn(usize, &T) -> usize + Sync,
    fit: impl Fn(Vec<&T>) -> Result<String> + Sync,
    score: impl Fn(&Model, &'a T) -> S + Sync,
) -> Result<Vec<S>> {
    let fold = |fold: usize| {
        let (own, rest): (Vec<_>, Vec<_>) =
            items.iter().enumerate().partition(|(index, item)| group(*index, item) % FOLDS == fold);
        let weights = fit(rest.into_iter().map(|(_, item)| item).collect())?;
        let model = Model::parse(&weights);
        Ok(own.into_iter().map(|(_, item)| score(&model, item)).collect())
    };
    Ok((0..FOLDS).into_par_iter().map(fold).collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
}

fn curve(name: &str, scored: &[(bool, f32)]) -> String {
    let line = |threshold: f32| {
        let count = |label: bool, above: bool| {
            scored.iter().filter(|(is, score)| *is == label && (*score > threshold) == above).count() as f32
        };
        let (hits, false_alarms) = (count(true, true), count(false, true));
        format!(
            "{name} above {threshold:+.2}: precision {:.3}, recall {:.3}, false alarms {:.3}\n",
            hits / (hits + false_alarms),
            hits / (hits + count(true, false)),
            false_alarms / (false_alarms + count(false, false))
        )
    };
    [-0.5, -0.25, 0.0, 0.25, 0.5, 2.0, 2.5].map(line).concat()
}
