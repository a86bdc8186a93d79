//! The ideas that the phrases of `lexicon.txt` find in a text.

use std::ops::Range;
use std::sync::LazyLock;

use super::words::{Token, Words, is_unspaced, padded};

const BUCKETS: usize = 4096;
/// The lengths, in bytes, of the openings that the filter knows.
const OPENINGS: [usize; 4] = [8, 6, 4, 3];

/// One of the lexicon's phrases, found in a text.
pub struct Sighting {
    /// In square brackets.
    pub idea: &'static str,
    /// The number of tokens before it.
    pub position: usize,
    /// Its place in the source.
    pub span: Range<usize>,
}

struct Phrase {
    /// Its first eight bytes and which of them count, for a quick refusal.
    head: u64,
    mask: u64,
    text: &'static str,
    ends_a_word: bool,
    idea: &'static str,
}

/// Phrases by their first three bytes. An automaton would take longer to build than an audit takes.
struct Lexicon {
    /// By bucket, and the longest first.
    phrases: Vec<Phrase>,
    bucket_starts: Vec<u16>,
    /// A bit for the opening of each phrase, by which most words are passed over at once.
    filter: Box<[u64; 1024]>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::new);

fn head(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes)))
}

fn bucket(head: u64) -> usize {
    ((head << 40).wrapping_mul(0x009e_3779) >> 52) as usize
}

fn filter_bit(head: u64, length: usize) -> usize {
    ((head & u64::MAX >> (64 - 8 * length)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
}

impl Phrase {
    fn new(entry: &'static str, idea: &'static str) -> Self {
        let text = entry.trim_end_matches('*');
        let ends_a_word = text.len() == entry.len() && !text.starts_with(is_unspaced);
        let mask = u64::MAX >> (64 - 8 * (text.len() + usize::from(ends_a_word)).min(8));
        Self { head: head(text.as_bytes()) & mask, mask, text, ends_a_word, idea }
    }

    fn length(&self) -> usize {
        self.text.len() + usize::from(self.ends_a_word)
    }
}

impl Lexicon {
    fn new() -> Self {
        let (mut phrases, mut idea) = (Vec::with_capacity(2048), "");
        for line in include_str!("lexicon.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.starts_with('[') {
                true => idea = line,
                false => phrases.extend(line.split(',').map(|entry| Phrase::new(entry.trim_ascii(), idea))),
            }
        }
        phrases.sort_by_cached_key(|phrase| (bucket(phrase.head) << 8 | (255 - phrase.length())) as u32);
        let mut bucket_starts = vec![0; BUCKETS + 1];
        phrases.iter().for_each(|phrase| bucket_starts[bucket(phrase.head) + 1] += 1);
        (0..BUCKETS).for_each(|bucket| bucket_starts[bucket + 1] += bucket_starts[bucket]);
        let mut filter = Box::new([0; 1024]);
        for phrase in &phrases {
            let bit =
                filter_bit(phrase.head, OPENINGS.into_iter().find(|length| *length <= phrase.length()).unwrap_or(3));
            filter[bit / 64] |= 1 << (bit % 64);
        }
        Self { phrases, bucket_starts, filter }
    }

    /// The longest phrase that `text` starts with.
    #[inline(always)]
    fn opening(&self, text: &[u8]) -> Option<&Phrase> {
        let head = head(text);
        let bits = OPENINGS.map(|length| filter_bit(head, length)).map(|bit| self.filter[bit / 64] >> (bit % 64));
        if (bits[0] | bits[1] | bits[2] | bits[3]) & 1 == 0 {
            return None;
        }
        let [start, end] = [0, 1].map(|next| usize::from(self.bucket_starts[bucket(head) + next]));
        self.phrases[start..end].iter().find(|phrase| {
            head & phrase.mask == phrase.head
                && text.starts_with(phrase.text.as_bytes())
                && (!phrase.ends_a_word || text.get(phrase.text.len()) == Some(&b' '))
        })
    }
}

/// In order, and none overlapping another.
pub fn ideas(words: &Words) -> Vec<Sighting> {
    let (lexicon, text) = (&*LEXICON, words.text.as_bytes());
    let (mut found, mut done) = (Vec::with_capacity(words.tokens.len() / 3), 0);
    for (position, token) in words.tokens.iter().enumerate() {
        // The last character of an unspaced run starts no token, and may still be a phrase.
        let ends_run =
            matches!(text[token.stem.start], 0xe3..=0xed) && token.stem.len() == 6 && text[token.stem.end] == b' ';
        for start in [token.stem.start, token.stem.start + 3].into_iter().take(1 + usize::from(ends_run)) {
            if start < done {
                continue;
            }
            let Some(phrase) = lexicon.opening(&text[start..]) else { continue };
            done = start + phrase.text.len();
            let is_inside = |next: &&Token| {
                next.stem.start < done && (!phrase.text.ends_with(is_unspaced) || next.stem.end <= done)
            };
            let last = words.tokens[position + 1..].iter().take_while(is_inside).last().unwrap_or(token);
            found.push(Sighting { idea: phrase.idea, position, span: token.source.start..last.source.end });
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
        for phrase in &LEXICON.phrases {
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
