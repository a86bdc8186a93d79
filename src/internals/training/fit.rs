//! Logistic regression, by a fixed number of plain steps so that it repeats exactly.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

const STEPS: usize = 150;

pub struct Example {
    /// Its repository, or its line of `training/`.
    pub source: String,
    pub is_positive: bool,
    pub weight: f64,
    /// The value of each term in each slot.
    pub features: BTreeMap<(String, usize), f32>,
}

/// The settings of one fit, chosen by cross-validation.
pub struct Recipe {
    /// What the weights are the log-odds of.
    pub subject: &'static str,
    pub slots: &'static [&'static str],
    /// Whether a term can stand in a slot at all.
    pub fits_slot: fn(&str, &str) -> bool,
    /// A stem must occur in this many sources, so that none of one author's words is kept.
    pub min_sources: usize,
    /// A stem is left out if no weight of it reaches this many hundredths.
    pub min_weight: i32,
    /// How freely the weight of a stem, and of an idea, may grow.
    pub stem_freedom: f64,
    pub idea_freedom: f64,
    pub positive_weight: f64,
    /// Added to a term's weight in a slot after the fit, which underrates what is rare and decisive.
    pub corrections: &'static [(&'static str, &'static str, f64)],
}

pub fn is_idea(term: &str) -> bool {
    term.starts_with('[')
}

/// The text of a weights file.
pub fn fit(examples: &[&Example], recipe: &Recipe) -> String {
    let terms = vocabulary(examples, recipe.min_sources);
    // Each term has a parameter for each slot, and one more that its slots share.
    let (shared, width) = (recipe.slots.len(), recipe.slots.len() + 1);
    let starts: HashMap<&str, usize> = terms.iter().enumerate().map(|(index, term)| (*term, index * width)).collect();
    let freedom = |term: &str| if is_idea(term) { recipe.idea_freedom } else { recipe.stem_freedom };
    let row = |example: &&Example| -> Vec<(usize, f64)> {
        let known = example
            .features
            .iter()
            .filter_map(|((term, slot), value)| Some((starts.get(&**term)?, slot, f64::from(*value) * freedom(term))));
        known.flat_map(|(start, slot, value)| [(start + slot, value), (start + shared, value)]).collect()
    };
    let rows: Vec<_> = examples.iter().map(row).collect();
    let parameters = descend(examples, &rows, terms.len() * width, recipe.positive_weight);

    let mut table = format!(
        "# Log-odds of {}, in hundredths, for a word's stem or an idea in brackets. Written by examples/train.rs.\n# term\t{}\n",
        recipe.subject,
        recipe.slots.join("\t")
    );
    for (term, own) in terms.iter().zip(parameters.chunks(width)) {
        let hundredths = |(index, slot): (usize, &&str)| {
            let correction = recipe.corrections.iter().find(|(corrected, at, _)| corrected == term && at == slot);
            let weight = (own[index] + own[shared]) * freedom(term) + correction.map_or(0.0, |(.., by)| *by);
            if (recipe.fits_slot)(term, slot) { (weight * 100.0).round() as i32 } else { 0 }
        };
        let cells: Vec<i32> = recipe.slots.iter().enumerate().map(hundredths).collect();
        if is_idea(term) || cells.iter().any(|cell| cell.abs() >= recipe.min_weight) {
            let used = cells.iter().rposition(|cell| *cell != 0).unwrap_or(0);
            table += &format!("{term}\t{}\n", cells[..=used].iter().map(i32::to_string).collect::<Vec<_>>().join("\t"));
        }
    }
    table
}

/// In alphabetical order.
fn vocabulary<'a>(examples: &[&'a Example], min_sources: usize) -> Vec<&'a str> {
    let mut sources: HashMap<&str, BTreeSet<&str>> = HashMap::default();
    for example in examples {
        for (term, _) in example.features.keys() {
            let own = sources.entry(term).or_default();
            if own.len() < min_sources {
                own.insert(&example.source);
            }
        }
    }
    let common = sources.into_iter().filter(|(term, sources)| is_idea(term) || sources.len() >= min_sources);
    Vec::from_iter(common.map(|(term, _)| term).collect::<BTreeSet<_>>())
}

/// Minimises the weighted log loss plus half the squared parameters.
fn descend(examples: &[&Example], rows: &[Vec<(usize, f64)>], size: usize, positive_weight: f64) -> Vec<f64> {
    let (mut parameters, mut momentum, mut scale) = (vec![0.0; size], vec![0.0; size], vec![0.0_f64; size]);
    for step in 0..STEPS {
        let mut gradient = parameters.clone();
        for (example, row) in examples.iter().zip(rows) {
            let score: f64 = row.iter().map(|(index, value)| parameters[*index] * value).sum();
            let (target, weight) =
                if example.is_positive { (1.0, example.weight * positive_weight) } else { (0.0, example.weight) };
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
