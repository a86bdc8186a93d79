//! Literal words that a phrase cannot occur without. Most files have none, and need no parsing.

use aho_corasick::packed::Searcher;

/// No phrase reaches further from its sign than this.
const REACH_BYTES: usize = 120;

pub fn any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}

/// Finds many signs in one pass.
pub struct Signs {
    words: Vec<&'static str>,
    /// `None` on a processor without vector instructions.
    searcher: Option<Searcher>,
}

impl Signs {
    pub fn new(words: impl IntoIterator<Item = &'static str>) -> Self {
        let mut words = Vec::from_iter(words);
        words.sort_unstable_by_key(|word| (std::cmp::Reverse(word.len()), *word));
        words.dedup();
        Self { searcher: Searcher::new(&words), words }
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.searcher.as_ref().map_or_else(|| any(text, &self.words), |searcher| searcher.find(text).is_some())
    }

    /// Each sign in `text`, and its offset.
    pub fn find(&self, text: &str) -> Vec<(&'static str, usize)> {
        match &self.searcher {
            Some(searcher) => {
                searcher.find_iter(text).map(|found| (self.words[found.pattern()], found.start())).collect()
            }
            None => {
                self.words.iter().flat_map(|&word| text.match_indices(word).map(move |(at, _)| (word, at))).collect()
            }
        }
    }
}

/// The text around an offset, in lower case and with plain single spaces.
pub fn surroundings(text: &str, at: usize) -> String {
    let near =
        &text[text.floor_char_boundary(at.saturating_sub(REACH_BYTES))..text.ceil_char_boundary(at + REACH_BYTES)];
    let mut flat = String::with_capacity(near.len() + 1);
    for word in
        near.split_ascii_whitespace().map(|word| word.trim_matches('*')).filter(|word| !matches!(*word, "" | ">"))
    {
        flat.push_str(word);
        flat.push(' ');
    }
    flat.to_lowercase()
}
