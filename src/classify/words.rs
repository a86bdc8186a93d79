//! A text as word stems, and as the ideas that `lexicon.txt` finds in it.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Cutting words short stands in for stemming, in every language at once.
const STEM_LETTERS: usize = 6;

struct Lexicon {
    phrases: AhoCorasick,
    /// For each phrase.
    ideas: Vec<&'static str>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let (mut patterns, mut ideas, mut idea) = (Vec::new(), Vec::new(), "");
    for line in include_str!("lexicon.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            idea = line;
            continue;
        }
        for entry in line.split(", ") {
            let words = Words::new(entry, usize::MAX).text;
            patterns.push(match entry.chars().next() {
                Some(first) if is_unspaced(first) => words.trim().to_owned(),
                _ if entry.ends_with('*') => words.trim_end().to_owned(),
                _ => words,
            });
            ideas.push(idea);
        }
    }
    let phrases = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .prefilter(false)
        .dense_depth(2)
        .build(patterns)
        .expect("the lexicon is small");
    Lexicon { phrases, ideas }
});

/// Japanese, Chinese and Korean, which are read two characters at a time.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

struct Token {
    /// In the normalised text.
    stem: Range<usize>,
    source: Range<usize>,
}

/// A text in lower case, each word between two spaces of its own.
pub struct Words {
    text: String,
    tokens: Vec<Token>,
}

impl Words {
    pub fn new(source: &str, limit: usize) -> Self {
        let mut words = Self {
            text: String::with_capacity(source.len().min(4096) * 2),
            tokens: Vec::with_capacity(limit.min(512)),
        };
        let (mut previous, mut length) = (' ', 0);
        let mut chars = source.char_indices();
        while let Some((at, c)) = chars.next() {
            // Descriptions often hold a literal `\n`.
            let is_escape = c == '\\' && source[at..].starts_with("\\n") && chars.next().is_some();
            let is_letter = !is_escape && c.is_alphabetic();
            let continues = is_letter
                && length > 0
                && is_unspaced(c) == is_unspaced(previous)
                && !(previous.is_ascii_lowercase() && c.is_ascii_uppercase());
            if length > 0 && !continues {
                words.text.push(' ');
                length = 0;
            }
            if !is_letter {
                continue;
            }
            if words.tokens.len() >= limit && (length == 0 || is_unspaced(c)) {
                break;
            }
            if length == 0 {
                words.text.push(' ');
                words.tokens.push(Token { stem: words.text.len()..words.text.len(), source: at..at });
            } else if length >= 2 && is_unspaced(c) {
                let back = previous.len_utf8();
                words.tokens.push(Token { stem: words.text.len() - back..0, source: at.saturating_sub(back)..at });
            }
            if c.is_ascii() {
                words.text.push(c.to_ascii_lowercase())
            } else {
                words.text.extend(c.to_lowercase())
            }
            length += 1;
            if let Some(token) = words.tokens.last_mut() {
                token.source.end = at + c.len_utf8();
                if length <= STEM_LETTERS || is_unspaced(c) {
                    token.stem.end = words.text.len();
                }
            }
            previous = c;
        }
        words.text.extend((length > 0).then_some(' '));
        words
    }

    /// Each stem, and its place in the source.
    pub fn stems(&self) -> impl ExactSizeIterator<Item = (&str, Range<usize>)> {
        self.tokens.iter().map(|token| (&self.text[token.stem.clone()], token.source.clone()))
    }

    /// Each of the lexicon's phrases: its idea, the position of its first word, and its place in the source.
    pub fn ideas(&self) -> impl Iterator<Item = (&'static str, usize, Range<usize>)> {
        LEXICON.phrases.find_iter(&self.text).map(|found| {
            let token_at =
                |offset: usize| self.tokens.partition_point(|token| token.stem.start <= offset).saturating_sub(1);
            let first = token_at(found.start() + 1);
            let last = token_at(found.end() - 4.min(found.len() - 1)).max(first);
            (LEXICON.ideas[found.pattern()], first, self.tokens[first].source.start..self.tokens[last].source.end)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Review,
    Work,
}

/// The jobs that a sentence names, in order, each with its place.
pub fn jobs(text: &str) -> Vec<(Job, Range<usize>)> {
    let job = |idea: &str| match idea {
        "[judge]" | "[judge-noun]" | "[check]" | "[verdict]" => Some(Job::Review),
        "[make]" | "[fix]" | "[research]" | "[follow-up]" => Some(Job::Work),
        _ => None,
    };
    Words::new(text, 400).ideas().filter_map(|(idea, _, span)| Some((job(idea)?, span))).collect()
}
