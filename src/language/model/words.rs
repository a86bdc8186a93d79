//! A text as lower-case words and their stems.

use std::ops::Range;

/// Cutting words short stands in for stemming, in every language at once.
const STEM_LETTERS: usize = 6;

/// Japanese, Chinese and Korean, which are read as each two characters in a row.
pub fn is_unspaced(c: char) -> bool {
    ('\u{3000}'..='\u{d7ff}').contains(&c)
}

pub struct Token {
    /// In the normalised text.
    pub stem: Range<usize>,
    pub source: Range<usize>,
}

pub struct Words {
    /// In lower case, with a space before and after each word.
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
        let room = limit.min(source.len() / 2);
        let mut words = Self { text: String::with_capacity(room * 8), tokens: Vec::with_capacity(room) };
        words.text.push(' ');
        for word in pieces.flat_map(|piece| split(source, piece)) {
            if words.tokens.len() >= limit {
                break;
            }
            words.add(&source[word.clone()], word.start, limit);
        }
        words
    }

    pub fn stem(&self, token: &Token) -> &str {
        &self.text[token.stem.clone()]
    }

    fn add(&mut self, word: &str, offset: usize, limit: usize) {
        let start = self.text.len();
        if word.starts_with(is_unspaced) {
            let bounds: Vec<usize> =
                word.char_indices().map(|(at, _)| at).chain([word.len()]).take(limit - self.tokens.len() + 2).collect();
            self.text += &word[..bounds[bounds.len() - 1]];
            for pair in bounds.windows(3.min(bounds.len())) {
                let (from, to) = (pair[0], pair[pair.len() - 1]);
                self.tokens.push(Token { stem: start + from..start + to, source: offset + from..offset + to });
            }
        } else {
            let stem_length = if word.is_ascii() {
                self.text += word;
                self.text[start..].make_ascii_lowercase();
                word.len().min(STEM_LETTERS)
            } else {
                self.text += &word.to_lowercase();
                self.text[start..].chars().take(STEM_LETTERS).map(char::len_utf8).sum()
            };
            self.tokens.push(Token { stem: start..start + stem_length, source: offset..offset + word.len() });
        }
        self.text.push(' ');
    }
}

/// Runs of letters. A change of script starts a new word, and so does a capital after a small letter.
fn split(source: &str, piece: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (text, mut at) = (&source[..piece.end], piece.start);
    std::iter::from_fn(move || {
        let mut last = loop {
            let c = text[at..].chars().next()?;
            at += c.len_utf8();
            // Descriptions often hold a literal `\n`.
            if c.is_alphabetic() && !(c == 'n' && text[..at].ends_with("\\n")) {
                break c;
            }
        };
        let start = at - last.len_utf8();
        loop {
            // Most letters are small ASCII ones, which need no decoding.
            let small = text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
            if small > 0 && !is_unspaced(last) {
                (at, last) = (at + small, 'a');
            }
            let goes_on = |c: &char| {
                c.is_alphabetic()
                    && is_unspaced(*c) == is_unspaced(last)
                    && !(c.is_ascii_uppercase() && last.is_ascii_lowercase())
            };
            let Some(c) = text[at..].chars().next().filter(goes_on) else { return Some(start..at) };
            (at, last) = (at + c.len_utf8(), c);
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_at_case_script_and_punctuation() {
        let source = r"codeReviewer\nRévisions—Проверяет API를 代码审查";
        let words = Words::new(source, 20);
        let (stems, spans): (Vec<_>, Vec<_>) =
            words.tokens.iter().map(|token| (words.stem(token), &source[token.source.clone()])).unzip();
        assert_eq!(stems, ["code", "review", "révisi", "провер", "api", "를", "代码", "码审", "审查"]);
        assert_eq!(spans, ["code", "Reviewer", "Révisions", "Проверяет", "API", "를", "代码", "码审", "审查"]);
    }
}
