//! A weights file as a hash table in plain bytes. The build script makes one of each.

/// The columns of a weights file.
pub const SLOTS: usize = 7;
/// A term's key, then its weights in hundredths. A key of zero marks a free row.
const ROW_BYTES: usize = 8 + 2 * SLOTS;

pub struct Table<'a>(&'a [[u8; ROW_BYTES]]);

#[cfg_attr(not(feature = "internals"), allow(dead_code))]
pub fn compile(weights: &str) -> Vec<u8> {
    let lines: Vec<&str> = weights.lines().filter(|line| !line.starts_with('#')).collect();
    let mut rows = vec![[0; ROW_BYTES]; lines.len() * 2 + 1];
    for line in lines {
        let mut cells = line.split('\t');
        let key = key(cells.next().unwrap_or_default());
        let (Ok(at) | Err(at)) = Table(&rows).probe(key);
        let weights = cells.flat_map(|cell| cell.parse::<i16>().expect("a weight is a whole number").to_le_bytes());
        rows[at].iter_mut().zip(key.to_le_bytes().into_iter().chain(weights)).for_each(|(cell, byte)| *cell = byte);
    }
    rows.concat()
}

/// A term of up to eight bytes is its own key.
fn key(term: &str) -> u64 {
    let bytes = term.as_bytes();
    let four = |at: usize| u64::from(u32::from_le_bytes(std::array::from_fn(|index| bytes[at..at + 4][index])));
    match bytes.len() {
        0..4 => bytes.iter().fold(0, |key, &byte| key << 8 | u64::from(byte)),
        length @ 4..=8 => four(0) | four(length - 4) << (8 * (length - 4)),
        _ => {
            bytes.iter().fold(0xcbf2_9ce4_8422_2325, |key, &byte| (key ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        }
    }
}

impl<'a> Table<'a> {
    pub const fn new(compiled: &'a [u8]) -> Self {
        Self(compiled.as_chunks().0)
    }

    pub fn rows(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn row_of(&self, term: &str) -> Option<usize> {
        self.probe(key(term)).ok()
    }

    pub fn weight(&self, row: usize, slot: usize) -> f32 {
        f32::from(i16::from_le_bytes([self.0[row][8 + 2 * slot], self.0[row][9 + 2 * slot]])) * 0.01
    }

    /// The row that has a key, or the free one that would take it.
    fn probe(&self, key: u64) -> Result<usize, usize> {
        let mut at = (((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * self.0.len() as u64) >> 32) as usize;
        loop {
            match u64::from_le_bytes(std::array::from_fn(|index| self.0[at][index])) {
                0 => return Err(at),
                found if found == key => return Ok(at),
                _ => at = if at + 1 == self.0.len() { 0 } else { at + 1 },
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_term_of_a_weights_file_gets_its_own_weights() {
        let weights = include_str!("role-weights.tsv");
        let compiled = compile(weights);
        let table = Table::new(&compiled);
        for line in weights.lines().filter(|line| !line.starts_with('#')) {
            let (term, cells) = line.split_once('\t').unwrap();
            let row = table.row_of(term).unwrap();
            let found = (0..SLOTS).map(|slot| ((table.weight(row, slot) * 100.0).round() as i16).to_string());
            assert_eq!(found.collect::<Vec<_>>().join("\t"), cells, "{term}");
        }
        assert_eq!(table.row_of("no such term"), None);
    }
}
