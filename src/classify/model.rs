//! The trained weights, and the sum that they make of a subject's features.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::features::{self, Features, SLOTS, Slot};

const MAX_EVIDENCE: usize = 3;

pub static ROLES: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("role-weights.tsv")));
pub static TASKS: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("task-weights.tsv")));

pub static MENTIONS: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("mention-weights.tsv")));

pub struct Model<'a> {
    rows: foldhash::HashMap<&'a str, usize>,
    weights: Vec<[f32; SLOTS]>,
}

pub struct Verdict {
    pub score: f32,
    /// The name or the description itself speaks of judging.
    pub stated: bool,
    /// The phrases that weighed most on the winning side.
    pub spans: Vec<Range<usize>>,
}

impl<'a> Model<'a> {
    pub fn parse(table: &'a str) -> Self {
        let mut model = Self { rows: HashMap::with_capacity_and_hasher(6000, Default::default()), weights: Vec::new() };
        for line in table.lines().filter(|line| !line.starts_with('#')) {
            let mut cells = line.split('\t');
            model.rows.insert(cells.next().unwrap_or_default(), model.weights.len());
            model.weights.push(std::array::from_fn(|_| {
                cells
                    .next()
                    .and_then(|cell| cell.parse::<i16>().ok())
                    .map_or(0.0, |hundredths| f32::from(hundredths) / 100.0)
            }));
        }
        model
    }

    pub fn judge(&self, subject: &impl Features) -> Verdict {
        let mut seen = vec![0_u8; self.weights.len()];
        let (mut score, mut stated) = (0.0, false);
        let mut parts: Vec<(Range<usize>, f32)> = Vec::with_capacity(64);
        subject.extract(&mut |feature: features::Feature| {
            let Some(&row) = self.rows.get(feature.term) else { return };
            let slot_bit = 1 << feature.slot as u8;
            if seen[row] & slot_bit != 0 {
                return;
            }
            seen[row] |= slot_bit;
            let part = self.weights[row][feature.slot as usize] * feature.value;
            score += part;
            stated |= feature.slot <= Slot::Summary
                && matches!(feature.term, "[judge]" | "[judge-noun]" | "[check]" | "[detect]" | "[verdict]");
            if part.abs() >= 0.1 && !feature.span.is_empty() {
                parts.push((feature.span, part));
            }
        });
        Verdict { score, stated, spans: weightiest(parts, score > 0.0) }
    }
}

fn weightiest(mut parts: Vec<(Range<usize>, f32)>, for_reviewer: bool) -> Vec<Range<usize>> {
    parts.sort_by_key(|(span, _)| span.start);
    let mut phrases: Vec<(Range<usize>, f32)> = Vec::new();
    for (span, part) in parts {
        let part = if for_reviewer { part } else { -part };
        match phrases.last_mut().filter(|(last, _)| span.start < last.end) {
            Some((last, sum)) => (last.end, *sum) = (last.end.max(span.end), *sum + part),
            None => phrases.push((span, part)),
        }
    }
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    phrases.into_iter().take(MAX_EVIDENCE).filter(|(_, sum)| *sum > 0.2).map(|(span, _)| span).collect()
}
