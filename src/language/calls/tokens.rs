//! A passage as words and marks, each with the part that it plays in a sentence.

use std::sync::LazyLock;

use crate::language::model::{Lexicon, Words};
use crate::language::pattern;

const MAX_WORDS: usize = 60;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::parse(include_str!("lexicon.txt")));

pattern!(NOT_WORDS, r"`[^`]*`|[a-z0-9]+([-_][a-z0-9]+)+|[0-9]+|[-=]>| --? |[,:;()|+\x22，、：；（）—–→⇒➜►▶├└│❌]");

/// The parts that the grammar knows. The model also weighs the lexicon's other ideas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// Ends a clause.
    Break,
    Comma,
    /// Code, or a word with hyphens, which may be another name.
    Name,
    Article,
    Agent,
    Skill,
    /// A noun that makes the name something else's, as in "the `critic` label".
    OtherThing,
    /// "Run", "ask", "hand".
    Send,
    /// A verb of sending that follows its object, as in Japanese or a German infinitive.
    SendLast,
    Sending,
    Judge,
    /// "Reviewed", "invoked".
    Participle,
    Denies,
    Omit,
    RatherThan,
    Without,
    /// "Until", "before".
    Until,
    If,
    Must,
    May,
    And,
    Past,
    You,
    SomeoneElse,
    To,
    By,
    From,
    As,
    /// "With", "via".
    Through,
    Other,
}

pub struct Token {
    /// A word's stem, a phrase of the lexicon, or a mark.
    pub term: String,
    /// What it has in common with others: an idea of the lexicon, a mark, or `[word]`.
    pub idea: &'static str,
    pub part: Part,
}

pub const ANY_WORD: &str = "[word]";

/// `text` is in lower case.
pub fn of(text: &str) -> Vec<Token> {
    let (mut tokens, mut done) = (Vec::new(), 0);
    // "Re-run" and "sub-agent" are words.
    for found in
        NOT_WORDS.find_iter(text).filter(|found| found.as_str().starts_with('`') || !is_a_phrase(found.as_str()))
    {
        add_words(&text[done..found.start()], &mut tokens);
        let (idea, part) = match found.as_str() {
            "," | "，" | "、" | "+" => (",", Part::Comma),
            ":" | "：" => (":", Part::Break),
            ";" | "；" | "|" => (";", Part::Break),
            "—" | "–" | " - " | " -- " => ("—", Part::Break),
            "->" | "=>" | "→" | "⇒" | "➜" | "►" | "▶" => ("→", Part::Break),
            "(" | "（" => ("(", Part::Break),
            ")" | "）" => (")", Part::Break),
            "├" | "└" | "│" => ("│", Part::Break),
            "\"" => ("\"", Part::Other),
            "❌" => ("[denies]", Part::Denies),
            number if number.bytes().all(|byte| byte.is_ascii_digit()) => ("[number]", Part::Other),
            _ => ("[name]", Part::Name),
        };
        tokens.push(Token { term: idea.to_owned(), idea, part });
        done = found.end();
    }
    add_words(&text[done..], &mut tokens);
    tokens
}

fn is_a_phrase(text: &str) -> bool {
    LEXICON.ideas(&Words::new(text, 4)).first().is_some_and(|found| found.span.len() == text.len())
}

fn add_words(text: &str, tokens: &mut Vec<Token>) {
    let words = Words::new(text, MAX_WORDS);
    let (mut ideas, mut phrase_end) = (LEXICON.ideas(&words).into_iter().peekable(), 0);
    for (position, word) in words.tokens.iter().enumerate() {
        let term = words.stem(word);
        let before = tokens.len();
        while let Some(found) = ideas.next_if(|found| found.position == position) {
            tokens.push(Token { term: term.to_owned(), idea: found.idea, part: part_of(found.idea) });
            phrase_end = found.span.end;
        }
        if tokens.len() == before && word.source.start >= phrase_end {
            tokens.push(Token { term: term.to_owned(), idea: ANY_WORD, part: Part::Other });
        }
    }
}

fn part_of(idea: &str) -> Part {
    match idea {
        "[article]" => Part::Article,
        "[agent]" => Part::Agent,
        "[skill]" => Part::Skill,
        "[other-thing]" => Part::OtherThing,
        "[start]" | "[use]" | "[ask]" | "[hand]" => Part::Send,
        "[send-last]" => Part::SendLast,
        "[sending]" => Part::Sending,
        "[judge]" | "[approval]" => Part::Judge,
        "[judged]" | "[sent]" => Part::Participle,
        "[denies]" => Part::Denies,
        "[omit]" => Part::Omit,
        "[rather-than]" => Part::RatherThan,
        "[without]" => Part::Without,
        "[until]" => Part::Until,
        "[if]" => Part::If,
        "[must]" => Part::Must,
        "[may]" => Part::May,
        "[and]" => Part::And,
        "[past]" => Part::Past,
        "[you]" => Part::You,
        "[someone-else]" => Part::SomeoneElse,
        "[to]" => Part::To,
        "[by]" => Part::By,
        "[from]" => Part::From,
        "[as]" => Part::As,
        "[through]" => Part::Through,
        _ => Part::Other,
    }
}
