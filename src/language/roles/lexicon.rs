//! The ideas that the phrases of `lexicon.txt` find in a text.

use std::ops::Range;

use super::phrases::{Phrases, head_of, is_unspaced};
use super::words::{Token, Words};

static PHRASES: Phrases =
    Phrases::new(include_str!("lexicon.txt"), include_bytes!(concat!(env!("OUT_DIR"), "/phrases")));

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
    let Words { text, tokens, .. } = words;
    let head = |start: usize| head_of(&text[start..]);
    // The last character of an unspaced run starts no token, and may still be a phrase.
    let ends_run =
        |head: u64| head & 0x80 != 0 && matches!(head.to_le_bytes(), [0xe3..=0xed, _, _, 0xe3..=0xed, _, _, b' ', _]);
    let is_hopeful = |head: u64| ends_run(head) || PHRASES.openings(head) != 0;

    let (mut found, mut done) = (Vec::with_capacity(tokens.len() / 3), 0);
    let mut look_at = |position: usize, start: usize| {
        let Some(phrase) = PHRASES.longest(head(start), &text[start..]).filter(|_| start >= done) else { return };
        done = start + phrase.text.len();
        let is_inside =
            |next: &&Token| next.stem.start < done && (!phrase.text.ends_with(is_unspaced) || next.stem.end <= done);
        let last = tokens[position + 1..].iter().take_while(is_inside).last().unwrap_or(&tokens[position]);
        found.push(Sighting { idea: phrase.idea, position, span: tokens[position].source.start..last.source.end });
    };
    // Sifting 64 words at a time saves a mispredicted branch on each.
    for (batch, batch_tokens) in tokens.chunks(64).enumerate() {
        let mut hopeful =
            batch_tokens.iter().rfold(0, |bits, token| bits << 1 | u64::from(is_hopeful(head(token.stem.start))));
        while hopeful != 0 {
            let position = batch * 64 + hopeful.trailing_zeros() as usize;
            let start = tokens[position].stem.start;
            look_at(position, start);
            if ends_run(head(start)) {
                look_at(position, start + 3);
            }
            hopeful &= hopeful - 1;
        }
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
        for phrase in PHRASES.all() {
            let found = ideas(&Words::new(phrase.text, 20));
            assert_eq!(found.first().map(|found| found.span.clone()), Some(0..phrase.text.len()), "{}", phrase.text);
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
