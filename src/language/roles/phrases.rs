//! The lexicon as a table in plain bytes, which the build script makes so that no run has to.

use std::ops::Range;

const FILTER_BYTES: usize = 1 << 14;
const BYTES_PER_BUCKET: usize = 4;
const BUCKETS: usize = FILTER_BYTES / BYTES_PER_BUCKET;
/// The lengths, in bytes, of the openings that the filter knows.
const OPENINGS: [usize; 4] = [8, 6, 4, 3];
/// A phrase's head, where its text and its idea start in the lexicon, their lengths, and a flag.
const ROW_BYTES: usize = 8 + 2 + 2 + 1 + 1 + 1;

/// Japanese, Chinese and Korean, which are read two characters at a time.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

pub struct Phrases {
    lexicon: &'static str,
    /// For the opening of each phrase, a bit that says how long it is, by which most words are passed over at once.
    filter: &'static [u8; FILTER_BYTES],
    bucket_starts: &'static [[u8; 2]],
    /// By their place in the filter, and the longest first.
    rows: &'static [[u8; ROW_BYTES]],
}

pub struct Phrase {
    pub text: &'static str,
    /// In square brackets.
    pub idea: &'static str,
}

/// The first `N` bytes, with spaces for any that are missing.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [b' '; N];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    })
}

/// The first eight bytes of a text.
#[inline(always)]
pub fn head_of(text: &[u8]) -> u64 {
    u64::from_le_bytes(padded(text))
}

/// The first `length` bytes of a head. `length` is not zero.
#[inline(always)]
pub fn cut(head: u64, length: usize) -> u64 {
    head & u64::MAX >> (64 - 8 * length.min(8))
}

fn place(head: u64, length: usize) -> usize {
    (head.wrapping_mul(0x9e37_79b9_7f4a_7c15 << (64 - 8 * length)) >> (64 - FILTER_BYTES.ilog2())) as usize
}

#[allow(dead_code, reason = "only the build script calls it")]
pub fn compile(lexicon: &str) -> Vec<u8> {
    let offset = |part: &str| {
        u16::try_from(part.as_ptr().addr() - lexicon.as_ptr().addr())
            .expect("the lexicon is under 64 KiB")
            .to_le_bytes()
    };
    let (mut filter, mut rows, mut idea) = (vec![0; FILTER_BYTES], Vec::new(), "");
    for line in lexicon.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            idea = line;
            continue;
        }
        for entry in line.split(',').map(str::trim_ascii) {
            let text = entry.trim_end_matches('*');
            let ends_a_word = text.len() == entry.len() && !text.starts_with(is_unspaced);
            let length = text.len() + usize::from(ends_a_word);
            let head = cut(head_of(text.as_bytes()), length);
            let opening = OPENINGS.iter().position(|opening| *opening <= length).expect("a phrase has three bytes");
            let place = place(head, OPENINGS[opening]);
            filter[place] |= 1 << opening;
            let sizes = [text.len() as u8, idea.len() as u8, u8::from(ends_a_word)];
            let row = [&head.to_le_bytes()[..], &offset(text), &offset(idea), &sizes].concat();
            rows.push((place / BYTES_PER_BUCKET, std::cmp::Reverse(length), row));
        }
    }
    rows.sort_by_key(|&(bucket, length, _)| (bucket, length));
    let starts = (0..=BUCKETS).flat_map(|bucket| (rows.partition_point(|row| row.0 < bucket) as u16).to_le_bytes());
    filter.into_iter().chain(starts).chain(rows.iter().flat_map(|(.., row)| row.clone())).collect()
}

impl Phrases {
    pub const fn new(lexicon: &'static str, compiled: &'static [u8]) -> Self {
        let (filter, rest) = compiled.split_first_chunk().expect("the table is whole");
        let (bucket_starts, rows) = rest.split_at(2 * (BUCKETS + 1));
        Self { lexicon, filter, bucket_starts: bucket_starts.as_chunks().0, rows: rows.as_chunks().0 }
    }

    /// A bit for each length of opening that some phrase might share with this head.
    #[inline(always)]
    pub fn openings(&self, head: u64) -> u8 {
        (0..OPENINGS.len()).fold(0, |bits, opening| bits | self.filter[place(head, OPENINGS[opening])] & 1 << opening)
    }

    /// The longest phrase that `text` starts with.
    #[inline]
    pub fn longest(&self, head: u64, text: &[u8]) -> Option<Phrase> {
        let mut hopeful = self.openings(head);
        while let Some(&opening) = OPENINGS.get(hopeful.trailing_zeros() as usize) {
            hopeful &= hopeful - 1;
            let bucket = place(head, opening) / BYTES_PER_BUCKET;
            let start_of = |bucket: usize| usize::from(u16::from_le_bytes(self.bucket_starts[bucket]));
            let matches = |row: &&[u8; ROW_BYTES]| {
                let (phrase, ends_a_word) = (&self.lexicon.as_bytes()[part(row, 0)], row[14] == 1);
                let length = phrase.len() + usize::from(ends_a_word);
                row.starts_with(&cut(head, length).to_le_bytes())
                    && length >= opening
                    && (length <= 8
                        || text.starts_with(phrase) && (!ends_a_word || text.get(phrase.len()) == Some(&b' ')))
            };
            if let Some(row) = self.rows[start_of(bucket)..start_of(bucket + 1)].iter().find(matches) {
                return Some(self.phrase(row));
            }
        }
        None
    }

    fn phrase(&self, row: &[u8; ROW_BYTES]) -> Phrase {
        Phrase { text: &self.lexicon[part(row, 0)], idea: &self.lexicon[part(row, 1)] }
    }

    #[cfg(test)]
    pub fn all(&self) -> impl Iterator<Item = Phrase> {
        self.rows.iter().map(|row| self.phrase(row))
    }
}

/// Where a row's text (0) or idea (1) stands in the lexicon.
fn part(row: &[u8; ROW_BYTES], which: usize) -> Range<usize> {
    let start = usize::from(u16::from_le_bytes([row[8 + 2 * which], row[9 + 2 * which]]));
    start..start + usize::from(row[12 + which])
}
