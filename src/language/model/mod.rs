//! What the linear models share: words, the ideas that a lexicon finds in them, and trained weights.

mod lexicon;
mod words;

use foldhash::HashMap;

pub use lexicon::{Lexicon, Sighting};
pub use words::Words;

/// For each term, its log-odds in each of the places where it may stand, in hundredths.
pub struct Weights<'a, const SLOTS: usize>(HashMap<&'a str, [i16; SLOTS]>);

impl<'a, const SLOTS: usize> Weights<'a, SLOTS> {
    /// Reads what the trainer wrote: a term on each line, and its weights after tabs.
    pub fn parse(table: &'a str) -> Self {
        let row = |line: &'a str| {
            let mut cells = line.split('\t');
            (
                cells.next().unwrap_or_default(),
                std::array::from_fn(|_| cells.next().and_then(|cell| cell.parse().ok()).unwrap_or(0)),
            )
        };
        Self(table.lines().filter(|line| !line.starts_with('#')).map(row).collect())
    }

    /// The table's own copy of a term, and its log-odds in a slot.
    pub fn get(&self, term: &str, slot: usize) -> Option<(&'a str, f32)> {
        let (term, weights) = self.0.get_key_value(term)?;
        Some((term, f32::from(weights[slot]) / 100.0))
    }
}
