//! The trained weights, and the sum that they make of a subject's features.

use std::ops::Range;

use super::features::{self, Features, Slot};
use super::table::Table;

const MAX_EVIDENCE: usize = 3;

pub static ROLES: Model = Model::new(include_bytes!(concat!(env!("OUT_DIR"), "/role")));
pub static TASKS: Model = Model::new(include_bytes!(concat!(env!("OUT_DIR"), "/task")));
pub static MENTIONS: Model = Model::new(include_bytes!(concat!(env!("OUT_DIR"), "/mention")));

pub struct Model<'a>(Table<'a>);

pub struct Verdict {
    pub score: f32,
    /// The name or the description itself speaks of judging.
    pub stated: bool,
    /// The phrases that weighed most on the winning side.
    pub spans: Vec<Range<usize>>,
}

impl<'a> Model<'a> {
    pub const fn new(compiled: &'a [u8]) -> Self {
        Self(Table::new(compiled))
    }

    pub fn judge(&self, subject: &impl Features) -> Verdict {
        let mut seen = vec![0_u8; self.0.rows()];
        let (mut score, mut stated) = (0.0, false);
        let mut parts: Vec<(Range<usize>, f32)> = Vec::with_capacity(64);
        subject.extract(&mut |feature: features::Feature| {
            let Some(row) = self.0.row_of(feature.term) else { return };
            let slot_bit = 1 << feature.slot as u8;
            if seen[row] & slot_bit != 0 {
                return;
            }
            seen[row] |= slot_bit;
            let part = self.0.weight(row, feature.slot as usize) * feature.value;
            score += part;
            stated |= feature.slot <= Slot::Summary
                && matches!(
                    feature.term,
                    "[judge]" | "[judge-noun]" | "[check]" | "[detect]" | "[verdict]" | "[studies-code]"
                );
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
