//! Fits the weights: logistic regression, by a fixed number of plain steps so that it repeats exactly.

use std::collections::{BTreeMap, BTreeSet};

use super::features::{self, SLOTS, Subject, p};

pub struct Example {
    /// Where it comes from. A stem must occur in several sources to be kept.
    pub source: String,
    pub is_reviewer: bool,
    pub weight: f64,
    pub features: BTreeMap<(String, usize), f64>,
}

impl Example {
    pub fn new(subject: &Subject, source: &str, is_reviewer: bool, weight: f64) -> Self {
        let mut found = BTreeMap::new();
        features::extract(subject, &mut |feature| _ = found.entry((feature.term.to_owned(), feature.slot as usize)).or_insert(f64::from(feature.value)));
        Self { source: source.to_owned(), is_reviewer, weight, features: found }
    }
}

pub type Weights = BTreeMap<String, [f64; SLOTS]>;

pub fn fit(examples: &[&Example]) -> Weights {
    let mut sources: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for example in examples {
        example.features.keys().for_each(|(term, _)| _ = sources.entry(term).or_default().insert(&example.source));
    }
    let terms: Vec<&str> = sources.iter().filter(|(term, sources)| term.starts_with('[') || sources.len() >= p("MINS", 4.0) as usize).map(|(term, _)| *term).collect();
    // Each term has a parameter for each slot, and one more that its slots share.
    const WIDTH: usize = SLOTS + 1;
    let freedom = |term: &str| f64::from(if term.starts_with('[') { p("FI", 1.5) } else { p("FW", 0.5) });
    let shared = f64::from(p("SH", 1.0));
    let rows: Vec<Vec<(usize, f64)>> = examples.iter().map(|example| {
        let known = example.features.iter().filter_map(|((term, slot), value)| Some((terms.binary_search(&term.as_str()).ok()? * WIDTH, slot, value * freedom(term))));
        known.flat_map(|(base, slot, value)| [(base + slot, value), (base + SLOTS, value * shared)]).collect()
    }).collect();

    let size = terms.len() * WIDTH;
    let (mut parameters, mut momentum, mut scale) = (vec![0.0; size], vec![0.0; size], vec![0.0; size]);
    let steps = p("STEPS", 150.0) as usize;
    let penalty = f64::from(p("L2", 1.0));
    let pos = f64::from(p("POS", 1.5));
    let q = f64::from(p("Q", 0.0));
    for step in 0..steps {
        let mut gradient: Vec<f64> = parameters.iter().map(|parameter| penalty * parameter).collect();
        for (example, row) in examples.iter().zip(&rows) {
            let score: f64 = row.iter().map(|(index, value)| parameters[*index] * value).sum();
            let sign = if example.is_reviewer { 1.0 } else { -1.0 };
            let right = 1.0 / (1.0 + (-sign * score).exp());
            let error = -sign * (1.0 - right) * right.powf(q) * example.weight * if example.is_reviewer { pos } else { 1.0 };
            row.iter().for_each(|(index, value)| gradient[*index] += error * value);
        }
        let rate = 0.1 * (1.0 - step as f64 / steps as f64);
        for index in 0..size {
            momentum[index] = 0.85 * momentum[index] + 0.15 * gradient[index];
            scale[index] = 0.95 * scale[index] + 0.05 * gradient[index] * gradient[index];
            parameters[index] -= rate * momentum[index] / (scale[index].sqrt() + 1e-3);
        }
    }
    let row = |(term, own): (&&str, &[f64])| ((*term).to_owned(), std::array::from_fn(|slot| (own[slot] + own[SLOTS] * shared) * freedom(term)));
    let mut weights: Weights = terms.iter().zip(parameters.chunks(WIDTH)).map(row).collect();
    weights.get_mut("[plainly-judges]").into_iter().flatten().for_each(|w| *w += f64::from(p("BONUS", 0.0)));
    weights.get_mut("[agent]").into_iter().flatten().for_each(|w| *w += f64::from(p("SHIFT", 0.0)));
    weights
}
