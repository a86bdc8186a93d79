//! Logistic regression, by a fixed number of plain steps so that it repeats exactly.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::roles::features::{Feature, Slot, Subject};
use crate::language::roles::model::SLOTS;

const STEPS: usize = 150;
/// Each term has a parameter for each slot, and one more that its slots share.
const WIDTH: usize = SLOTS + 1;

pub struct Example {
    source: String,
    is_reviewer: bool,
    weight: f64,
    features: BTreeMap<(String, usize), f64>,
}

/// The settings of one fit, chosen by cross-validation.
pub struct Recipe {
    /// A stem must occur in this many sources, so that none of one author's words is kept.
    pub min_sources: usize,
    /// How freely an idea's weight may grow, where a stem's is 1.
    pub idea_freedom: f64,
    pub reviewer_weight: f64,
    pub columns: &'static [&'static str],
    /// Added after the fit, which underrates what is rare and decisive.
    pub corrections: &'static [(&'static str, &'static [Slot], f64)],
}

impl Example {
    pub fn new(subject: &Subject, source: &str, is_reviewer: bool, weight: f64) -> Self {
        let mut features = BTreeMap::new();
        let mut take = |feature: Feature| {
            _ = features.entry((feature.term.to_owned(), feature.slot as usize)).or_insert(feature.value.into())
        };
        subject.extract(&mut take);
        subject.extract_details(&mut take);
        Self { source: source.to_owned(), is_reviewer, weight, features }
    }
}

/// The text of a weights file.
pub fn fit(examples: &[Example], recipe: &Recipe) -> String {
    let mut sources: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for example in examples {
        example.features.keys().for_each(|(term, _)| _ = sources.entry(term).or_default().insert(&example.source));
    }
    let terms: Vec<&str> = sources
        .iter()
        .filter(|(term, sources)| term.starts_with('[') || sources.len() >= recipe.min_sources)
        .map(|(term, _)| *term)
        .collect();
    let freedom = |term: &str| if term.starts_with('[') { recipe.idea_freedom } else { 1.0 };
    let row = |example: &Example| -> Vec<(usize, f64)> {
        let known = example.features.iter().filter_map(|((term, slot), value)| {
            Some((terms.binary_search(&term.as_str()).ok()? * WIDTH, slot, value * freedom(term)))
        });
        known.flat_map(|(base, slot, value)| [(base + slot, value), (base + SLOTS, value)]).collect()
    };
    let parameters =
        descend(examples, &examples.iter().map(row).collect::<Vec<_>>(), terms.len() * WIDTH, recipe.reviewer_weight);

    let mut table = format!(
        "# Log-odds of a review, in hundredths, for a word's stem or an idea in brackets. Written by examples/train.rs.\n# term\t{}\n",
        recipe.columns.join("\t")
    );
    for (term, own) in terms.iter().zip(parameters.chunks(WIDTH)) {
        let correction = |slot: usize| {
            recipe
                .corrections
                .iter()
                .filter(|(corrected, slots, _)| corrected == term && slots.iter().any(|one| *one as usize == slot))
                .map(|(.., by)| by)
                .sum::<f64>()
        };
        let is_used = |slot: usize| term.starts_with('[') || !recipe.columns[slot].ends_with("lead");
        let hundredths =
            |slot: usize| (((own[slot] + own[SLOTS]) * freedom(term) + correction(slot)) * 100.0).round() as i32;
        let cells: Vec<i32> =
            (0..recipe.columns.len()).map(|slot| if is_used(slot) { hundredths(slot) } else { 0 }).collect();
        if term.starts_with('[') || cells.iter().any(|cell| cell.abs() >= 2) {
            table += &format!("{term}\t{}\n", cells.iter().map(i32::to_string).collect::<Vec<_>>().join("\t"));
        }
    }
    table
}

/// Minimises the weighted log loss plus half the squared parameters.
fn descend(examples: &[Example], rows: &[Vec<(usize, f64)>], size: usize, reviewer_weight: f64) -> Vec<f64> {
    let (mut parameters, mut momentum, mut scale) = (vec![0.0; size], vec![0.0; size], vec![0.0_f64; size]);
    for step in 0..STEPS {
        let mut gradient = parameters.clone();
        for (example, row) in examples.iter().zip(rows) {
            let score: f64 = row.iter().map(|(index, value)| parameters[*index] * value).sum();
            let (target, weight) =
                if example.is_reviewer { (1.0, example.weight * reviewer_weight) } else { (0.0, example.weight) };
            let error = (1.0 / (1.0 + (-score).exp()) - target) * weight;
            row.iter().for_each(|(index, value)| gradient[*index] += error * value);
        }
        let rate = 0.1 * (1.0 - step as f64 / STEPS as f64);
        for index in 0..size {
            momentum[index] = 0.85 * momentum[index] + 0.15 * gradient[index];
            scale[index] = 0.95 * scale[index] + 0.05 * gradient[index] * gradient[index];
            parameters[index] -= rate * momentum[index] / (scale[index].sqrt() + 1e-3);
        }
    }
    parameters
}
