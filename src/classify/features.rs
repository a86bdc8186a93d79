//! What the model sees of a text: word stems and the lexicon's ideas, by where they stand.
//!
//! Positions count words and not lines, so reflowing a file changes nothing.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Where a term stands. Each slot is a column of the weights file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Name,
    NameEnd,
    SummaryLead,
    Summary,
    BodyLead,
    Body,
}

pub const SLOTS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Genre {
    Agent,
    Skill,
    /// What Claude asks of one subagent.
    Task,
}

/// A piece of a file, and its offset there.
#[derive(Clone, Copy, Default)]
pub struct Passage<'a> {
    pub text: &'a str,
    pub offset: usize,
}

pub struct Subject<'a> {
    pub genre: Genre,
    pub name: Passage<'a>,
    pub summary: Passage<'a>,
    pub body: Passage<'a>,
    pub tools: Option<Passage<'a>>,
}

pub struct Feature<'a> {
    /// A stem, or an idea in square brackets.
    pub term: &'a str,
    pub slot: Slot,
    pub value: f32,
    /// Where in the file it first stands. Empty for what the file does not say.
    pub span: Range<usize>,
}

pub fn p(name: &str, default: f32) -> f32 { static E: LazyLock<std::collections::HashMap<String,String>> = LazyLock::new(|| std::env::vars().collect()); E.get(name).map_or(default, |v| v.parse().unwrap()) }

/// Ideas that name a job. The first of them in a passage usually is the job.
const JOBS: [&str; 14] = ["[judge]", "[judge-noun]", "[check]", "[detect]", "[analyse]", "[make]", "[make-noun]", "[fix]", "[plan]", "[research]", "[coordinate]", "[operate]", "[follow-up]", "[test]"];

struct Lexicon {
    phrases: AhoCorasick,
    idea_of_phrase: Vec<usize>,
    ideas: Vec<&'static str>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let (mut patterns, mut idea_of_phrase, mut ideas) = (Vec::new(), Vec::new(), Vec::new());
    for line in include_str!("lexicon.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            ideas.push(line);
            continue;
        }
        for entry in line.split(", ") {
            let words = Words::new(entry, usize::MAX).text;
            patterns.push(match entry.chars().next() {
                Some(first) if is_unspaced(first) => words.trim().to_owned(),
                _ if entry.ends_with('*') => words.trim_end().to_owned(),
                _ => words,
            });
            idea_of_phrase.push(ideas.len() - 1);
        }
    }
    let phrases = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).prefilter(false).dense_depth(2).build(patterns).expect("the lexicon is small");
    Lexicon { phrases, idea_of_phrase, ideas }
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
struct Words {
    text: String,
    tokens: Vec<Token>,
}

impl Words {
    fn new(source: &str, limit: usize) -> Self {
        let stem_length = p("STEM", 6.0) as usize;
        let mut words = Self { text: String::with_capacity(source.len().min(4096) * 2), tokens: Vec::with_capacity(limit.min(512)) };
        let (mut previous, mut length) = (' ', 0);
        let mut chars = source.char_indices();
        while let Some((at, c)) = chars.next() {
            // Descriptions often hold a literal `\n`.
            let is_escape = c == '\\' && source[at..].starts_with("\\n") && chars.next().is_some();
            let is_letter = !is_escape && c.is_alphabetic();
            let continues = is_letter && length > 0 && is_unspaced(c) == is_unspaced(previous) && !(previous.is_ascii_lowercase() && c.is_ascii_uppercase());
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
            if c.is_ascii() { words.text.push(c.to_ascii_lowercase()) } else { words.text.extend(c.to_lowercase()) }
            length += 1;
            if let Some(token) = words.tokens.last_mut() {
                token.source.end = at + c.len_utf8();
                if length <= stem_length || is_unspaced(c) {
                    token.stem.end = words.text.len();
                }
            }
            previous = c;
        }
        words.text.extend((length > 0).then_some(' '));
        words
    }

    /// Each of the lexicon's phrases: its idea, its first token's position and its source.
    fn ideas(&self) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        LEXICON.phrases.find_iter(&self.text).map(|found| {
            let token_at = |offset: usize| self.tokens.partition_point(|token| token.stem.start <= offset).saturating_sub(1);
            let first = token_at(found.start() + 1);
            let last = token_at(found.end() - 4.min(found.len() - 1)).max(first);
            (LEXICON.idea_of_phrase[found.pattern()], first, self.tokens[first].source.start..self.tokens[last].source.end)
        })
    }
}

/// How much a passage counts: its first words fully, and later ones less and less.
struct Emphasis {
    slot: Slot,
    lead: Slot,
    words: usize,
    weight: f32,
    half_at: f32,
}

/// Hands each feature to `take`. A stem comes once for each time it occurs, the weightiest first.
pub fn extract(subject: &Subject, take: &mut dyn FnMut(Feature)) {
    let mut summary = subject.summary;
    let examples = ["<example", "Examples:", "Example:"].iter().filter_map(|marker| summary.text.find(marker)).min();
    summary.text = &summary.text[..examples.filter(|&at| at > 20).unwrap_or(summary.text.len())];
    let mut summary_words = p("NS", 80.0) as usize;
    if summary.text.trim().is_empty() {
        (summary, summary_words) = (subject.body, 40);
    }
    let passages = [
        (subject.name, Emphasis { slot: Slot::Name, lead: Slot::NameEnd, words: 12, weight: p("WN", 1.0), half_at: f32::INFINITY }),
        (summary, Emphasis { slot: Slot::Summary, lead: Slot::SummaryLead, words: summary_words, weight: 1.0, half_at: p("HS", 12.0) }),
        (subject.body, Emphasis { slot: Slot::Body, lead: Slot::BodyLead, words: p("NB", 300.0) as usize, weight: p("WB", 0.5), half_at: p("HB", 60.0) }),
    ];
    for (passage, emphasis) in passages {
        read(passage, &emphasis, take);
    }
    if let Some(Passage { text, offset }) = subject.tools {
        let term = if text.contains("Edit") || text.contains('*') { "[can-edit]" } else if text.contains("Write") { "[can-write]" } else { "[cannot-write]" };
        take(Feature { term, slot: Slot::Summary, value: p("WT", 0.7), span: offset..offset + text.len() });
    }
    let term = match subject.genre {
        Genre::Agent => "[agent]",
        Genre::Skill => "[skill]",
        Genre::Task => "[task]",
    };
    take(Feature { term, slot: Slot::Summary, value: 1.0, span: 0..0 });
}

fn read(passage: Passage, emphasis: &Emphasis, take: &mut dyn FnMut(Feature)) {
    let words = Words::new(passage.text, emphasis.words);
    let placed = |span: Range<usize>| passage.offset + span.start..passage.offset + span.end;
    let value_at = |position: usize| emphasis.weight / (1.0 + position as f32 / emphasis.half_at);
    let energy: f32 = (0..words.tokens.len()).map(|position| (value_at(position) / emphasis.weight).powi(2)).sum();
    let wnorm = if emphasis.slot == Slot::Name { 1.0 } else { (emphasis.half_at * 0.8 / (energy + emphasis.half_at * 0.1)).powf(p("LN", 0.0)) };
    let mut previous: Option<(usize, usize)> = None;
    for (position, token) in words.tokens.iter().enumerate() {
        take(Feature { term: &words.text[token.stem.clone()], slot: emphasis.slot, value: value_at(position) * wnorm, span: placed(token.source.clone()) });
    }
    let mut totals: Vec<(f32, Range<usize>)> = vec![(0.0, 0..0); LEXICON.ideas.len()];
    let mut lead = None;
    for (idea, position, span) in words.ideas() {
        if let Some((before, at)) = previous.replace((idea, position)).filter(|(_, at)| position - at <= p("GAP", 3.0) as usize && p("BI", 0.0) > 0.0) {
            take(Feature { term: &format!("{}{}", LEXICON.ideas[before], LEXICON.ideas[idea]), slot: emphasis.slot, value: value_at(at) * p("BI", 0.0), span: placed(span.clone()) });
        }
        let (total, first) = &mut totals[idea];
        if *total == 0.0 {
            *first = placed(span.clone());
        }
        *total += value_at(position);
        // A summary that opens with "Reviews", or a name that ends in "reviewer", settles the matter.
        let is_plain = match emphasis.slot {
            Slot::Name => LEXICON.ideas[idea] == "[judge-noun]" && span.end + 1 >= passage.text.len() && span.start > 0 || LEXICON.ideas[idea] == "[judge-noun]" && passage.text[span.clone()].ends_with("iewer"),
            Slot::Summary => lead.is_none() && matches!(LEXICON.ideas[idea], "[judge]" | "[judge-noun]") && position <= p("PP", 4.0) as usize,
            _ => false,
        };
        if is_plain {
            take(Feature { term: "[plainly-judges]", slot: emphasis.slot, value: 1.0, span: placed(span.clone()) });
        }
        // A name ends with its job; a sentence starts with it.
        if JOBS.contains(&LEXICON.ideas[idea]) && (lead.is_none() || emphasis.slot == Slot::Name) {
            lead = Some(Feature { term: LEXICON.ideas[idea], slot: emphasis.lead, value: if emphasis.slot == Slot::Summary { p("WL", 1.0) / (1.0 + position as f32 / p("HL", 20.0)) } else { value_at(position).sqrt() * p("WL2", 1.0) }, span: placed(span) });
        }
    }
    let all: f32 = totals.iter().map(|(total, _)| total).sum();
    let norm = if emphasis.slot == Slot::Name { 1.0 } else { (p("N0", 2.0) / (p("N0", 2.0) + all)).powf(p("NP", 0.0)) };
    for (term, (total, span)) in LEXICON.ideas.iter().zip(totals).filter(|(_, (total, _))| *total > 0.0) {
        take(Feature { term, slot: emphasis.slot, value: total.powf(p("PW", 0.5)) * norm, span });
    }
    lead.into_iter().for_each(take);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Review,
    Work,
}

/// The jobs that a sentence names, in order, each with its place.
pub fn jobs(text: &str) -> Vec<(Job, Range<usize>)> {
    let job = |idea: usize| match LEXICON.ideas[idea] {
        "[judge]" | "[judge-noun]" | "[check]" | "[verdict]" => Some(Job::Review),
        "[make]" | "[fix]" | "[research]" | "[follow-up]" => Some(Job::Work),
        _ => None,
    };
    Words::new(text, 400).ideas().filter_map(|(idea, _, span)| Some((job(idea)?, span))).collect()
}
