//! The ideas that the phrases of `lexicon.txt` find in a text.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use super::words::{Words, is_unspaced};

struct Lexicon {
    search: AhoCorasick,
    /// The idea of each pattern.
    ideas: Vec<&'static str>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    // Words stand between spaces, so a space in a pattern is the edge of a word.
    let pattern = |phrase: &str| {
        let start = if phrase.starts_with(is_unspaced) { "" } else { " " };
        let end = if phrase.ends_with('*') || phrase.ends_with(is_unspaced) { "" } else { " " };
        [start, phrase.trim_end_matches('*'), end].concat()
    };
    let (ideas, patterns): (Vec<_>, Vec<_>) = phrases().map(|(idea, phrase)| (idea, pattern(phrase))).unzip();
    let search = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .prefilter(false)
        .build(patterns);
    Lexicon { search: search.expect("the lexicon is small"), ideas }
});

/// Each phrase of `lexicon.txt`, after its idea.
fn phrases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut idea = "";
    include_str!("lexicon.txt").lines().filter(|line| !line.starts_with('#')).flat_map(move |line| {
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

/// One of the lexicon's phrases, found in a text.
pub struct Sighting {
    /// In square brackets.
    pub idea: &'static str,
    /// The number of tokens before it.
    pub position: usize,
    /// Its place in the source.
    pub span: Range<usize>,
}

/// In order, and none overlapping another.
pub fn ideas(words: &Words) -> Vec<Sighting> {
    let (Words { text, tokens }, mut found, mut done) = (words, Vec::new(), 0);
    while let Some(phrase) = LEXICON.search.find(Input::new(text).range(done..)) {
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
            idea: LEXICON.ideas[phrase.pattern()],
            position,
            span: tokens[position].source.start..tokens[last].source.end,
        });
    }
    found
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
    ideas(&Words::new(text, 400)).into_iter().filter_map(|found| Some((job(found.idea)?, found.span))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_is_found_whole_in_its_own_text() {
        for (_, phrase) in phrases() {
            let phrase = phrase.trim_end_matches('*');
            assert_eq!(
                ideas(&Words::new(phrase, 20)).first().map(|found| found.span.clone()),
                Some(0..phrase.len()),
                "{phrase}"
            );
        }
    }

    #[test]
    fn the_longest_phrase_wins() {
        let found = ideas(&Words::new("Review comments, then review. Reviewership", 20));
        assert_eq!(
            found.iter().map(|found| found.idea).collect::<Vec<_>>(),
            ["[follow-up]", "[judge]", "[judge-noun]"]
        );
    }
}
