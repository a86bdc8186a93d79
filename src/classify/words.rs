//! A text as lower-case words and their stems.

use std::ops::Range;

/// Cutting words short stands in for stemming, in every language at once.
const STEM_LETTERS: usize = 6;

/// Japanese, Chinese and Korean, which are read two characters at a time.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The common scripts and symbols are told without Unicode's tables, which are slow.
fn is_letter(c: char) -> bool {
    match c {
        'А'..='я' | 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => true,
        '\u{2000}'..='\u{2bff}' | '、' | '。' | '\u{1f000}'..='\u{1faff}' => false,
        _ => c.is_alphabetic(),
    }
}

#[derive(Debug, PartialEq)]
pub struct Token {
    /// In the normalised text.
    pub stem: Range<usize>,
    pub source: Range<usize>,
}

pub struct Words {
    /// In lower case, with one space after each word.
    pub text: String,
    pub tokens: Vec<Token>,
}

impl Words {
    /// The first `limit` tokens of `source`.
    pub fn new(source: &str, limit: usize) -> Self {
        Self::of_pieces(source, std::iter::once(0..source.len()), limit)
    }

    /// The first `limit` tokens of some pieces of `source`.
    pub fn of_pieces(source: &str, pieces: impl Iterator<Item = Range<usize>>, limit: usize) -> Self {
        let room = limit.min(source.len() / 2 + 1);
        let mut splitter =
            Splitter { text: Vec::with_capacity(room * 9 + 16), tokens: Vec::with_capacity(room), limit };
        for piece in pieces {
            if splitter.is_full() {
                break;
            }
            splitter.add(&source[..piece.end], piece.start);
        }
        Self {
            text: String::from_utf8(splitter.text).expect("only whole characters are added"),
            tokens: splitter.tokens,
        }
    }

    /// Each stem, and its place in the source.
    pub fn stems(&self) -> impl ExactSizeIterator<Item = (&str, Range<usize>)> {
        self.tokens.iter().map(|token| (&self.text[token.stem.clone()], token.source.clone()))
    }
}

/// Sixteen bytes are looked at together, since a branch on each would mostly be mispredicted.
const EACH_BYTE: u128 = u128::MAX / 255;
const TOP_BITS: u128 = EACH_BYTE * 0x80;
const LOWER_CASE: u128 = EACH_BYTE * 0x20;

#[inline(always)]
fn sixteen(bytes: &[u8], at: usize) -> u128 {
    u128::from_le_bytes(bytes[at..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[at..])))
}

#[cold]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(b' '))
}

/// The top bit of each byte that is a small ASCII letter.
fn small_letters(bytes: u128) -> u128 {
    let low = bytes & !TOP_BITS;
    (low + EACH_BYTE * u128::from(0x80 - b'a')) & !(low + EACH_BYTE * u128::from(0x7f - b'z')) & !bytes & TOP_BITS
}

fn first_marked(top_bits: u128) -> usize {
    top_bits.trailing_zeros() as usize / 8
}

struct Splitter {
    text: Vec<u8>,
    tokens: Vec<Token>,
    limit: usize,
}

impl Splitter {
    fn is_full(&self) -> bool {
        self.tokens.len() >= self.limit
    }

    fn add(&mut self, source: &str, mut at: usize) {
        let bytes = source.as_bytes();
        while at < bytes.len() && !self.is_full() {
            let ahead = sixteen(bytes, at);
            let gap = first_marked(small_letters(ahead | LOWER_CASE) | ahead & TOP_BITS);
            at += gap;
            if gap == 16 {
                continue;
            }
            // Descriptions often hold a literal `\n`.
            if gap > 0 && bytes[at - 1] == b'\\' && bytes[at] == b'n' {
                at += 1;
                continue;
            }
            let word = sixteen(bytes, at);
            let (letters, small) = (small_letters(word | LOWER_CASE), small_letters(word));
            // A capital after a small letter starts a new word.
            let length = first_marked(!letters & TOP_BITS | small << 8 & !small);
            if length == 16 || bytes.get(at + length).is_some_and(|next| !next.is_ascii()) {
                at = self.add_by_character(source, at);
                continue;
            }
            let start = self.text.len();
            self.text.extend_from_slice(&(word | LOWER_CASE).to_le_bytes());
            self.text[start + length] = b' ';
            self.text.truncate(start + length + 1);
            self.tokens.push(Token { stem: start..start + length.min(STEM_LETTERS), source: at..at + length });
            at += length;
        }
    }

    fn push(&mut self, c: char) {
        self.text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }

    /// Adds the word at `start`, if there is one, and says where to go on.
    fn add_by_character(&mut self, source: &str, start: usize) -> usize {
        let first = source[start..].chars().next().unwrap_or(' ');
        if !is_letter(first) {
            return start + first.len_utf8();
        }
        let unspaced = is_unspaced(first);
        let mut token = Token { stem: self.text.len()..self.text.len(), source: start..start };
        let mut previous = ' ';
        for (index, c) in source[start..].chars().enumerate() {
            let starts_another =
                is_unspaced(c) != unspaced || (previous.is_ascii_lowercase() && c.is_ascii_uppercase());
            if starts_another || !is_letter(c) || self.is_full() {
                break;
            }
            if unspaced && index >= 2 {
                let back = |range: &Range<usize>| range.end - previous.len_utf8()..range.end;
                let next = Token { stem: back(&token.stem), source: back(&token.source) };
                self.tokens.push(std::mem::replace(&mut token, next));
            }
            match c {
                _ if unspaced || c.is_ascii() || matches!(c, 'а'..='я') => self.push(c.to_ascii_lowercase()),
                _ => c.to_lowercase().for_each(|lower| self.push(lower)),
            }
            token.source.end += c.len_utf8();
            if unspaced || index < STEM_LETTERS {
                token.stem.end = self.text.len();
            }
            previous = c;
        }
        let end = token.source.end;
        self.tokens.push(token);
        self.text.push(b' ');
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_at_case_script_and_punctuation() {
        let source = r"codeReviewer\nRévisions—Проверяет API를 代码审查";
        let words = Words::new(source, 20);
        let (stems, spans): (Vec<_>, Vec<_>) = words.stems().map(|(stem, span)| (stem, &source[span])).unzip();
        assert_eq!(stems, ["code", "review", "révisi", "провер", "api", "를", "代码", "码审", "审查"]);
        assert_eq!(spans, ["code", "Reviewer", "Révisions", "Проверяет", "API", "를", "代码", "码审", "审查"]);
    }

    proptest::proptest! {
        #[test]
        fn the_fast_path_agrees_with_reading_by_character(source in "([a-zA-Z@\\[`{ é語]|[a-z]{14,18}| {14,18}){0,30}") {
            let mut slow = Splitter { text: Vec::new(), tokens: Vec::new(), limit: 999 };
            let mut at = 0;
            while at < source.len() {
                at = slow.add_by_character(&source, at);
            }
            let fast = Words::new(&source, 999);
            assert_eq!((fast.text.into_bytes(), fast.tokens), (slow.text, slow.tokens));
        }
    }
}
