//! The trained weights, and the sum that they make of a subject's features.

use std::ops::Range;

use super::features::{Feature, Features, Sink, Slot};
use super::table::Table;

/// What a weight is multiplied by: nothing, or a hundredth.
static UNITS: [f32; 2] = [0.0, 0.01];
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
            parts: Vec::with_capacity(128),
        };
        subject.extract(&mut sum);
        if IN_DOUBT.contains(&sum.score) {
            subject.extract_details(&mut sum);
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

impl Sink for Sum<'_> {
    #[inline(always)]
    fn take_all<'f>(&mut self, features: impl Iterator<Item = Feature<'f>>) {
        let (table, mut score) = (*self.table, self.score);
        let seen = &mut self.seen[..table.rows()];
        for Feature { term, slot, value, span } in features {
            let (row, is_known) = table.row_of(term.key);
            let is_first = !seen[row] >> slot as u8 & u8::from(is_known);
            seen[row] |= is_first << slot as u8;
            // A factor, because a branch here would mostly be mispredicted.
            let part = f32::from(table.weight(row, slot as usize)) * UNITS[usize::from(is_first)] * value;
            score += part;
            if slot <= Slot::Summary && speaks_of_judging(term.text) {
                self.stated = true;
            }
            if part.abs() >= 0.1 && !span.is_empty() {
                self.parts.push((span, part));
            }
        }
        self.score = score;
    }
}

fn speaks_of_judging(term: &[u8]) -> bool {
    term.starts_with(b"[")
        && matches!(term, b"[judge]" | b"[judge-noun]" | b"[check]" | b"[detect]" | b"[verdict]" | b"[studies-code]")
}

fn weightiest(mut parts: Vec<(Range<usize>, f32)>, for_reviewer: bool) -> Vec<Range<usize>> {
    parts.sort_by_key(|(span, _)| span.start);
    let mut phrases: Vec<(Range<usize>, f32)> = Vec::with_capacity(parts.len());
    for (span, part) in parts {
        let part = if for_reviewer { part } else { -part };
        match phrases.last_mut().filter(|(last, _)| span.start < last.end) {
            Some((last, sum)) => (last.end, *sum) = (last.end.max(span.end), *sum + part),
            None => phrases.push((span, part)),
        }
    }
    phrases.retain(|(_, sum)| *sum > 0.2);
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    phrases.into_iter().take(MAX_EVIDENCE).map(|(span, _)| span).collect()
}
