//! The model of delegated tasks, which learns only from text written for it.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::corpus::{FOLDS, written};
use super::figures::share;
use super::fit::{Example, Recipe, fit};
use super::{Split, roles};
use crate::language::roles::features::PLAINLY_JUDGES;
use crate::language::roles::{Model, is_review_task, subject};

const RECIPE: Recipe = Recipe {
    slots: &["title", "title-lead", "prompt-lead", "prompt", "sentence-lead", "sentence", "heading"],
    min_sources: 2,
    min_weight: 2,
    stem_freedom: 1.0,
    idea_freedom: 1.0,
    positive_weight: 1.0,
    corrections: &[(PLAINLY_JUDGES, "title", 1.0), (PLAINLY_JUDGES, "sentence", 1.0)],
    fits_slot: |term, slot| slot != "heading" && (roles::RECIPE.fits_slot)(term, slot),
    ..roles::RECIPE
};

#[derive(Deserialize)]
struct Task {
    #[serde(default)]
    description: String,
    prompt: String,
    review: bool,
}

pub struct Data {
    tasks: Vec<(Task, Example)>,
    definitions: Vec<Example>,
}

impl Data {
    pub fn read(training: &Path) -> Result<Self> {
        let with_example = |(index, task): (usize, Task)| {
            let subject = subject::of_task(&task.description, &task.prompt);
            let example = roles::example(&subject, format!("task {index}"), task.review, 1.0);
            (task, example)
        };
        let tasks = written(&training.join("tasks.jsonl"))?.into_iter().enumerate().map(with_example).collect();
        Ok(Self { tasks, definitions: roles::written_examples(training, "roles.jsonl", 0.3)? })
    }

    pub fn weights(&self, learns_from: impl Fn(usize) -> bool) -> String {
        let tasks = self.tasks.iter().enumerate().filter(|(index, _)| learns_from(*index));
        fit(&Vec::from_iter(tasks.map(|(_, (_, example))| example).chain(&self.definitions)), &RECIPE)
    }

    pub fn figures(&self, root: &Path, split: Split) -> Result<String> {
        let mut stopped: Vec<(bool, bool)> = Vec::new();
        if split == Split::SetAside {
            let held_out: Vec<Task> = written(&root.join("tests/cases/tasks-held-out.jsonl"))?;
            stopped.extend(held_out.iter().map(|task| (task.review, is_review_task(&task.description, &task.prompt))));
        } else {
            for round in split.rounds() {
                // Neighbouring rows are often a contrasting pair, and stay on one side.
                let is_scored = |index: usize| index / 10 % FOLDS == round;
                let weights = self.weights(|index| !is_scored(index));
                let model = Model::parse(&weights);
                for (_, (task, _)) in self.tasks.iter().enumerate().filter(|(index, _)| is_scored(*index)) {
                    stopped.push((
                        task.review,
                        model.judge(&subject::of_task(&task.description, &task.prompt)).score > 0.0,
                    ));
                }
            }
        }
        let of = |reviews: bool| share(stopped.iter().filter(|(is, _)| *is == reviews).map(|(_, said)| *said));
        Ok(format!("Reviews that the guard stops: {}\nOther tasks that it stops: {}\n", of(true), of(false)))
    }
}
