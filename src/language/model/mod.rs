//! What the linear models share: words, the ideas that a lexicon finds in them, and trained weights.

mod lexicon;
mod words;

use foldhash::HashMap;

pub use lexicon::{Lexicon, Sighting};
pub use words::Words;

/// For each term, its log-odds in each of the places where it may stand, in hundredths.
pub struct Weights<'a, const SLOTS: usize>(HashMap<&'a [u8], [i16; SLOTS]>);

impl<'a, const SLOTS: usize> Weights<'a, SLOTS> {
    /// Reads what the trainer wrote: a term on each line, and its weights after tabs.
    pub fn parse(table: &'a str) -> Self {
        let mut rows = HashMap::with_capacity_and_hasher(table.len() / 20, Default::default());
        let (mut start, bytes) = (0, table.as_bytes());
        for end in memchr::memchr_iter(b'\n', bytes) {
            let mut cells = bytes[start..end].split(|byte| *byte == b'\t');
            let term = cells.next().unwrap_or_default();
            if !term.starts_with(b"#") {
                rows.insert(term, std::array::from_fn(|_| cells.next().map_or(0, number)));
            }
            start = end + 1;
        }
        Self(rows)
    }

    pub fn log_odds(&self, term: &str, slot: usize) -> Option<f32> {
        Some(f32::from(self.0.get(term.as_bytes())?[slot]) / 100.0)
    }
}

/// Each start of the program reads 60,000 of these, and `str::parse` takes twice as long.
fn number(cell: &[u8]) -> i16 {
    let digits = cell.iter().filter(|byte| byte.is_ascii_digit());
    let size = digits.fold(0, |size, digit| size * 10 + i16::from(digit - b'0'));
    if cell.starts_with(b"-") { -size } else { size }
}
