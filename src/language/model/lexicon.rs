//! Finds a lexicon's phrases in a text, and gives the idea that each expresses.
//!
//! In a lexicon's file, a line such as `[judge]` names an idea, and its phrases follow between commas.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use super::words::{Words, is_unspaced};

pub struct Lexicon {
    search: AhoCorasick,
    /// The idea of each pattern.
    ideas: Vec<&'static str>,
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
        // Words stand between spaces, so a space in a pattern is the edge of a word.
        let pattern = |phrase: &str| {
            let start = if phrase.starts_with(is_unspaced) { "" } else { " " };
            let end = if phrase.ends_with('*') || phrase.ends_with(is_unspaced) { "" } else { " " };
            [start, phrase.trim_end_matches('*'), end].concat()
        };
        let (ideas, patterns): (Vec<_>, Vec<_>) = phrases(file).map(|(idea, phrase)| (idea, pattern(phrase))).unzip();
        let search = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(patterns);
        Self { search: search.expect("the lexicon is small"), ideas }
    }

    /// In order, and none overlapping another.
    pub fn ideas(&self, words: &Words) -> Vec<Sighting> {
        let (Words { text, tokens }, mut found, mut done) = (words, Vec::new(), 0);
        while let Some(phrase) = self.search.find(Input::new(text).range(done..)) {
            let start = phrase.start() + usize::from(text[phrase.start()..].starts_with(' '));
            // The space after one phrase is also the space before the next.
            done = phrase.end() - usize::from(text[..phrase.end()].ends_with(' '));
            let position = tokens.partition_point(|token| token.stem.start <= start) - 1;
            let is_unspaced = text[..done].ends_with(is_unspaced);
            let last = tokens
                .partition_point(|token| if is_unspaced { token.stem.end <= done } else { token.stem.start < done })
                .max(position + 1)
                - 1;
            found.push(Sighting {
                idea: self.ideas[phrase.pattern()],
                position,
                span: tokens[position].source.start..tokens[last].source.end,
            });
        }
        found
    }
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
