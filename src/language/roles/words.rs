//! A text as lower-case words and their stems.

use std::ops::Range;

use wide::u8x16;

use super::phrases::{cut, head_of, is_unspaced, padded};
use super::table::key;

/// Cutting words short stands in for stemming, in every language at once.
const STEM_LETTERS: usize = 6;
const LOWER_CASE: u8 = 0x20;

/// The common scripts and symbols are told without Unicode's tables, which are slow.
fn is_letter(c: char) -> bool {
    match c {
        'à'..='ö'
        | 'А'..='я'
        | 'ぁ'..='ゖ'
        | 'ァ'..='ヺ'
        | 'ー'
        | '\u{4e00}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}' => true,
        '\u{2000}'..='\u{2bff}' | '、' | '。' | '，' | '：' | '（' | '）' | '\u{1f000}'..='\u{1faff}' => false,
        _ => c.is_alphabetic(),
    }
}

/// A stem, or an idea in square brackets.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub text: &'a [u8],
    /// What the weights are looked up by.
    pub key: u64,
}

impl<'a> Term<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), key: key(text.as_bytes()) }
    }
}

#[derive(Debug, PartialEq)]
pub struct Token {
    /// In the normalised text.
    pub stem: Range<usize>,
    pub source: Range<usize>,
    key: u64,
}

pub struct Words {
    /// In lower case, with one space after each word.
    pub text: Vec<u8>,
    pub tokens: Vec<Token>,
    limit: usize,
}

impl Words {
    /// The first `limit` tokens of `source`.
    pub fn new(source: &str, limit: usize) -> Self {
        Self::of_pieces(source, std::iter::once(0..source.len()), limit)
    }

    /// The first `limit` tokens of some pieces of `source`.
    pub fn of_pieces(source: &str, pieces: impl Iterator<Item = Range<usize>>, limit: usize) -> Self {
        let room = limit.min(source.len() / 2 + 1);
        let mut words = Self { text: Vec::with_capacity(room * 9 + 16), tokens: Vec::with_capacity(room), limit };
        for piece in pieces {
            if words.is_full() {
                break;
            }
            words.add(source, piece);
        }
        words
    }

    /// Each stem, and its place in the source.
    pub fn stems(&self) -> impl ExactSizeIterator<Item = (Term<'_>, Range<usize>)> {
        let term = |token: &Token| Term { text: &self.text[token.stem.clone()], key: token.key };
        self.tokens.iter().map(move |token| (term(token), token.source.clone()))
    }

    fn is_full(&self) -> bool {
        self.tokens.len() >= self.limit
    }

    fn add(&mut self, source: &str, Range { start: mut at, end: stop }: Range<usize>) {
        while at < stop && !self.is_full() {
            let Runs { mut starts, mut ends, foreign } = Runs::find(source.as_bytes(), at..stop);
            while ends != 0 && !self.is_full() {
                let (start, end) = (starts.trailing_zeros(), ends.trailing_zeros());
                let mut run = at + start as usize..at + end as usize;
                if run.len() < 16 && (foreign >> start) & !(u64::MAX << run.len()) == 0 {
                    self.add_ascii(source.as_bytes(), run);
                } else {
                    while !run.is_empty() && !self.is_full() {
                        run.start = self.add_by_character(&source[..stop], run.start);
                    }
                }
                (starts, ends) = (starts & (starts - 1), ends & (ends - 1));
            }
            // The last run may go on past the bytes that were looked at.
            at = match starts.trailing_zeros() {
                0 if !self.is_full() => self.add_by_character(&source[..stop], at),
                start => at + start as usize,
            };
        }
    }

    #[inline(always)]
    fn add_ascii(&mut self, source: &[u8], word: Range<usize>) {
        let lower = (u8x16::from_array(padded(&source[word.start..])) | u8x16::splat(LOWER_CASE)).to_array();
        let (start, stem_length) = (self.text.len(), word.len().min(STEM_LETTERS));
        self.text.extend_from_slice(&lower);
        self.text[start + word.len()] = b' ';
        self.text.truncate(start + word.len() + 1);
        let key = short_key(&lower, stem_length);
        self.tokens.push(Token { stem: start..start + stem_length, source: word, key });
    }

    /// Adds the word at `start`, if there is one, and says where to go on.
    fn add_by_character(&mut self, source: &str, start: usize) -> usize {
        match source[start..].chars().next().unwrap_or(' ') {
            first if !is_letter(first) => start + first.len_utf8(),
            first if is_unspaced(first) => self.add_unspaced(source, start),
            _ => self.add_spaced(source, start),
        }
    }

    /// Each two characters in a row are a token. All of these characters take three bytes.
    fn add_unspaced(&mut self, source: &str, start: usize) -> usize {
        let run = source[start..].chars().take_while(|&c| is_unspaced(c) && is_letter(c));
        let length = 3 * run.take(self.limit - self.tokens.len() + 2).count();
        let (first, size) = (self.text.len(), length.min(6));
        self.text.extend_from_slice(&source.as_bytes()[start..start + length]);
        self.text.push(b' ');
        self.tokens.extend((0..(length / 3 - 1).max(1)).map(|index| 3 * index).map(|at| Token {
            stem: first + at..first + at + size,
            source: start + at..start + at + size,
            key: short_key(&source.as_bytes()[start + at..], size),
        }));
        start + length
    }

    fn add_spaced(&mut self, source: &str, start: usize) -> usize {
        let (mut stem, mut end, mut previous) = (self.text.len()..self.text.len(), start, ' ');
        for (index, c) in source[start..].chars().enumerate() {
            match c {
                'A'..='Z' if previous.is_ascii_lowercase() => break,
                'a'..='z' | 'A'..='Z' => self.text.push(c as u8 | LOWER_CASE),
                'а'..='я' | 'à'..='ö' => self.text.extend_from_slice(&source.as_bytes()[end..end + 2]),
                _ if c.is_ascii() || is_unspaced(c) || !is_letter(c) => break,
                _ => c.to_lowercase().for_each(|lower| self.text.extend(lower.encode_utf8(&mut [0; 4]).bytes())),
            }
            end += c.len_utf8();
            if index < STEM_LETTERS {
                stem.end = self.text.len();
            }
            previous = c;
        }
        self.tokens.push(Token { key: key(&self.text[stem.clone()]), stem, source: start..end });
        self.text.push(b' ');
        end
    }
}

/// The [`key`] of the first `length` bytes, which are fewer than eight.
#[inline(always)]
fn short_key(bytes: &[u8], length: usize) -> u64 {
    cut(head_of(bytes), length)
}

/// The runs of letters and of bytes outside ASCII among 64 bytes, as a bit for each byte. A branch on
/// each byte would mostly be mispredicted.
struct Runs {
    starts: u64,
    /// The byte after each run.
    ends: u64,
    foreign: u64,
}

impl Runs {
    #[inline(always)]
    fn find(source: &[u8], piece: Range<usize>) -> Self {
        let window: [u8; 64] = padded(&source[piece.start..]);
        let mask = |test: fn(u8x16) -> u8x16| {
            let sixteens = window.as_chunks().0.iter().map(|bytes| test(u8x16::from_array(*bytes)).to_bitmask());
            sixteens.rfold(0, |mask, bits| mask << 16 | u64::from(bits))
        };
        let is_after_backslash = source[..piece.start].ends_with(b"\\");
        // Descriptions often hold a literal `\n`.
        let escapes = (mask(|bytes| bytes.simd_eq(b'\\')) << 1 | u64::from(is_after_backslash))
            & mask(|bytes| bytes.simd_eq(b'n'));
        let wanted = u64::MAX >> 64_usize.saturating_sub(piece.len()) & !escapes;
        let small = mask(|bytes| (bytes - u8x16::splat(b'a')).simd_lt(26)) & wanted;
        let capital = mask(|bytes| (bytes - u8x16::splat(b'A')).simd_lt(26)) & wanted;
        let foreign = mask(|bytes| bytes) & wanted;
        let inside = small | capital | foreign;
        // A capital after a small letter starts a new word.
        let splits = capital & small << 1;
        Self { starts: inside & !(inside << 1) | splits, ends: !inside & inside << 1 | splits, foreign }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_at_case_script_and_punctuation() {
        let source = r"codeReviewer\nRévisions—Проверяет API를 代码审查";
        let words = Words::new(source, 20);
        let (stems, spans): (Vec<_>, Vec<_>) =
            words.stems().map(|(stem, span)| (str::from_utf8(stem.text).unwrap(), &source[span])).unzip();
        assert_eq!(stems, ["code", "review", "révisi", "провер", "api", "를", "代码", "码审", "审查"]);
        assert_eq!(spans, ["code", "Reviewer", "Révisions", "Проверяет", "API", "를", "代码", "码审", "审查"]);
    }

    #[test]
    fn a_literal_line_break_is_no_letter_wherever_it_stands() {
        for gap in 0..140 {
            let source = format!("a{}\\nb", " ".repeat(gap));
            assert_eq!(Words::new(&source, 9).text, b"a b ", "{gap}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_stems_key_is_that_of_its_text(source in "[a-zA-Z éÖ語りЯя]{0,40}") {
            Words::new(&source, 99).stems().for_each(|(term, _)| assert_eq!(term.key, key(term.text)));
        }

        #[test]
        fn the_fast_path_agrees_with_reading_by_character(source in "([a-zA-Z@\\[`{ é語—]|[a-z]{14,18}|[a-z]{60,70}|語{19,24}| {14,18}){0,40}") {
            let mut slow = Words { text: Vec::new(), tokens: Vec::new(), limit: 9999 };
            let mut at = 0;
            while at < source.len() {
                at = slow.add_by_character(&source, at);
            }
            let fast = Words::new(&source, 9999);
            assert_eq!((fast.text, fast.tokens), (slow.text, slow.tokens));
        }
    }
}
