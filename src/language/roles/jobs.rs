//! The ideas of `lexicon.txt`, and the jobs that they name.

use std::ops::Range;
use std::sync::LazyLock;

use crate::language::model::{Lexicon, Words};

pub static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::parse(include_str!("lexicon.txt")));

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
    let found = LEXICON.ideas(&Words::new(text, 400));
    found.into_iter().filter_map(|found| Some((job(found.idea)?, found.span))).collect()
}
