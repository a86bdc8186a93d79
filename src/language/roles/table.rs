//! A weights file as a perfect hash table in plain bytes. The build script makes one of each.
//!
//! Keys fall into small groups, and each group has a salt that sends its keys to rows of their own.
//! A lookup thus has no branch, where probing would have one that is mostly mispredicted.

/// The columns of a weights file.
pub const SLOTS: usize = 7;
/// A term's key, then its weights in hundredths.
const ROW_BYTES: usize = 8 + 2 * SLOTS;
const ROWS_PER_GROUP: usize = 4;

#[derive(Clone, Copy)]
pub struct Table<'a> {
    salts: &'a [[u8; 2]],
    rows: &'a [[u8; ROW_BYTES]],
}

#[cfg_attr(not(feature = "internals"), allow(dead_code))]
pub fn compile(weights: &str) -> Vec<u8> {
    let lines: Vec<&str> = weights.lines().filter(|line| !line.starts_with('#')).collect();
    let mut groups = vec![Vec::new(); lines.len() * 9 / 8 / ROWS_PER_GROUP + 1];
    let (mut salts, mut rows) = (vec![[0; 2]; groups.len()], vec![[0; ROW_BYTES]; groups.len() * ROWS_PER_GROUP]);
    for line in lines {
        let (term, cells) = line.split_once('\t').expect("a term has weights");
        let key = key(term.as_bytes());
        groups[spread(key, 0, salts.len())].push((key, cells));
    }
    let mut largest_first = Vec::from_iter(0..groups.len());
    largest_first.sort_by_key(|&group| std::cmp::Reverse(groups[group].len()));
    for group in largest_first {
        let places = |salt: u16| Vec::from_iter(groups[group].iter().map(|&(key, _)| spread(key, salt, rows.len())));
        let are_free = |places: &[usize]| {
            (0..places.len()).all(|at| rows[places[at]] == [0; ROW_BYTES] && !places[..at].contains(&places[at]))
        };
        let salt = (1..=u16::MAX).find(|&salt| are_free(&places(salt))).expect("no two terms have one key");
        salts[group] = salt.to_le_bytes();
        for (place, (key, cells)) in places(salt).into_iter().zip(&groups[group]) {
            let weights =
                cells.split('\t').flat_map(|cell| cell.parse::<i16>().expect("a weight is whole").to_le_bytes());
            rows[place]
                .iter_mut()
                .zip(key.to_le_bytes().into_iter().chain(weights))
                .for_each(|(cell, byte)| *cell = byte);
        }
    }
    [salts.concat(), rows.concat()].concat()
}

/// A term of up to eight bytes is its own key.
pub fn key(term: &[u8]) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |key, &byte| key << 8 | u64::from(byte));
    let (whole, rest) = term.as_chunks();
    match term.len() {
        0..=8 => word(term),
        _ => whole.iter().fold(word(rest), |key, eight| mix(key) ^ u64::from_le_bytes(*eight)),
    }
}

fn mix(key: u64) -> u64 {
    let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// One of `count` places.
fn spread(key: u64, salt: u16, count: usize) -> usize {
    let factor = 0xd6e8_feb8_6659_fd93_u64.wrapping_mul(2 * u64::from(salt) + 1);
    (((mix(key).wrapping_mul(factor) >> 32) * count as u64) >> 32) as usize
}

impl<'a> Table<'a> {
    pub const fn new(compiled: &'a [u8]) -> Self {
        let (salts, rows) = compiled.split_at(2 * (compiled.len() / (2 + ROWS_PER_GROUP * ROW_BYTES)));
        Self { salts: salts.as_chunks().0, rows: rows.as_chunks().0 }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The only row that could have a key, and whether it does.
    #[inline]
    pub fn row_of(&self, key: u64) -> (usize, bool) {
        let salt = u16::from_le_bytes(self.salts[spread(key, 0, self.salts.len())]);
        let row = spread(key, salt, self.rows.len());
        (row, self.rows[row].starts_with(&key.to_le_bytes()))
    }

    /// In hundredths.
    #[inline]
    pub fn weight(&self, row: usize, slot: usize) -> i16 {
        i16::from_le_bytes(self.rows[row][8..].as_chunks().0[slot])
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
            let (row, is_found) = table.row_of(key(term.as_bytes()));
            assert!(is_found, "{term}");
            let found = (0..SLOTS).map(|slot| table.weight(row, slot).to_string());
            assert_eq!(found.collect::<Vec<_>>().join("\t"), cells, "{term}");
        }
        assert!(!table.row_of(key(b"no such term")).1);
    }
}
