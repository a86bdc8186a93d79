//! Finds a lexicon's phrases in a text, and gives the idea that each expresses.
//!
//! In a lexicon's file, a line such as `[judge]` names an idea, and its phrases follow between commas.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::words::{Words, is_unspaced};

/// The phrases by their first bytes, each list with its longest first.
pub struct Lexicon(HashMap<[u8; 3], Vec<Phrase>>);

struct Phrase {
    text: &'static str,
    /// It matches with any ending.
    is_open: bool,
    idea: &'static str,
}

/// One of the lexicon's phrases, found in a text.
pub struct Sighting {
    /// In square brackets.
    pub idea: &'static str,
    /// The number of tokens before it.
    pub position: usize,
    /// Its place in the source.
    pub span: Range<usize>,
}

impl Lexicon {
    pub fn parse(file: &'static str) -> Self {
        let mut lists: HashMap<[u8; 3], Vec<Phrase>> = HashMap::default();
        for (idea, written) in phrases(file) {
            let text = written.trim_end_matches('*');
            let is_open = text != written || text.ends_with(is_unspaced);
            lists.entry(key(text)).or_default().push(Phrase { text, is_open, idea });
        }
        lists.values_mut().for_each(|list| list.sort_by_key(|phrase| (Reverse(phrase.text.len()), phrase.is_open)));
        Self(lists)
    }

    /// In order, and none overlapping another.
    pub fn ideas(&self, words: &Words) -> Vec<Sighting> {
        let (Words { text, tokens }, mut found, mut done) = (words, Vec::new(), 0);
        for (position, token) in tokens.iter().enumerate() {
            // A phrase of Japanese, Chinese or Korean may start at either character of a pair.
            let second = text[token.stem.clone()].strip_prefix(is_unspaced).map(|rest| token.stem.end - rest.len());
            let is_last_pair = tokens.get(position + 1).is_none_or(|next| next.stem.start >= token.stem.end);
            for start in [token.stem.start].into_iter().chain(second.filter(|_| is_last_pair)) {
                let Some(phrase) = (start >= done).then(|| self.opening(&text[start..])).flatten() else { continue };
                done = start + phrase.text.len();
                let is_unspaced = phrase.text.ends_with(is_unspaced);
                let covered = tokens[position..]
                    .iter()
                    .take_while(|token| if is_unspaced { token.stem.end <= done } else { token.stem.start < done });
                let span = token.source.start..covered.last().unwrap_or(token).source.end;
                found.push(Sighting { idea: phrase.idea, position, span });
            }
        }
        found
    }

    /// The longest phrase that `text` starts with.
    fn opening(&self, text: &str) -> Option<&Phrase> {
        let matches = |phrase: &&Phrase| {
            text.strip_prefix(phrase.text).is_some_and(|rest| phrase.is_open || rest.starts_with(' '))
        };
        self.0.get(&key(text))?.iter().find(matches)
    }
}

/// The start of a text's first word.
fn key(text: &str) -> [u8; 3] {
    let mut bytes = text.bytes().map_while(|byte| (byte != b' ').then_some(byte)).fuse();
    std::array::from_fn(|_| bytes.next().unwrap_or(0))
}

/// Each phrase of a file, after its idea.
fn phrases(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut idea = "";
    file.lines().filter(|line| !line.starts_with('#')).flat_map(move |line| {
        let is_heading = line.starts_with('[');
        if is_heading {
            idea = line.trim();
        }
        line.split(',')
            .map(str::trim)
            .filter(move |phrase| !phrase.is_empty() && !is_heading)
            .map(move |phrase| (idea, phrase))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLES: &str = include_str!("../roles/lexicon.txt");

    #[test]
    fn every_phrase_is_found_whole_in_its_own_text() {
        for file in [ROLES, include_str!("../calls/lexicon.txt")] {
            let lexicon = Lexicon::parse(file);
            for (_, phrase) in phrases(file) {
                let phrase = phrase.trim_end_matches('*');
                let first = lexicon.ideas(&Words::new(phrase, 20)).first().map(|found| found.span.clone());
                assert_eq!(first, Some(0..phrase.len()), "{phrase}");
            }
        }
    }

    #[test]
    fn the_longest_phrase_wins() {
        let found = Lexicon::parse(ROLES).ideas(&Words::new("Review comments, then review. Reviewership", 20));
        assert_eq!(
            found.iter().map(|found| found.idea).collect::<Vec<_>>(),
            ["[follow-up]", "[judge]", "[judge-noun]"]
        );
    }
}
