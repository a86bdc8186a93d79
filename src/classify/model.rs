//! The trained weights, and the sum that they make of a subject's features.

use std::ops::Range;

use super::features::{Feature, Features, Slot};
use super::table::Table;

const MAX_EVIDENCE: usize = 3;
/// Outside these scores the body is not read. In cross-validation it overturns no such role.
const IN_DOUBT: Range<f32> = -3.0..5.0;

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
        let mut sum = Sum {
            table: &self.0,
            seen: vec![0; self.0.rows()],
            score: 0.0,
            stated: false,
            parts: Vec::with_capacity(64),
        };
        subject.extract(&mut |feature| sum.add(feature));
        if IN_DOUBT.contains(&sum.score) {
            subject.extract_details(&mut |feature| sum.add(feature));
        }
        Verdict { score: sum.score, stated: sum.stated, spans: weightiest(sum.parts, sum.score > 0.0) }
    }
}

struct Sum<'a> {
    table: &'a Table<'a>,
    /// For each row, a bit for each slot that has been counted.
    seen: Vec<u8>,
    score: f32,
    stated: bool,
    parts: Vec<(Range<usize>, f32)>,
}

impl Sum<'_> {
    #[inline(always)]
    fn add(&mut self, Feature { term, slot, value, span }: Feature) {
        let Some(row) = self.table.row_of(term) else { return };
        let is_first = self.seen[row] >> slot as u8 & 1 == 0;
        self.seen[row] |= 1 << slot as u8;
        let part = self.table.weight(row, slot as usize) * value * f32::from(is_first);
        self.score += part;
        self.stated |= slot <= Slot::Summary
            && matches!(term, "[judge]" | "[judge-noun]" | "[check]" | "[detect]" | "[verdict]" | "[studies-code]");
        if part.abs() >= 0.1 && !span.is_empty() {
            self.parts.push((span, part));
        }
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
