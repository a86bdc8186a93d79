//! What the model sees of a text: word stems and the lexicon's ideas, by where they stand.
//!
//! Positions count words and not lines, so reflowing a file changes nothing.

use std::ops::Range;

use serde::Deserialize;

use super::jobs::LEXICON;
use crate::language::model::{Sighting, Words};

/// Where a term stands. Each slot is a column of the weights files. In a task, the name is its
/// description, the summary is its prompt, and the body is the start of each sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Name,
    NameEnd,
    SummaryLead,
    Summary,
    BodyLead,
    Body,
    Heading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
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
    /// Where in the file an idea first stands. Empty for any other feature.
    pub span: Range<usize>,
}

/// The first idea of a passage that names a job usually is the job.
fn names_a_job(idea: &str) -> bool {
    matches!(
        idea,
        "[judge]"
            | "[judge-noun]"
            | "[check]"
            | "[detect]"
            | "[analyse]"
            | "[studies-code]"
            | "[make]"
            | "[make-noun]"
            | "[fix]"
            | "[plan]"
            | "[research]"
            | "[coordinate]"
            | "[operate]"
            | "[follow-up]"
            | "[test]"
            | "[reference]"
    )
}

/// Stands for a name that ends in "reviewer", or a summary that opens with "Reviews".
pub const PLAINLY_JUDGES: &str = "[plainly-judges]";

/// How much a passage counts: its first words fully, and later ones less and less.
/// The numbers were chosen by cross-validation.
#[derive(Clone, Copy)]
struct Emphasis {
    slot: Slot,
    /// Where the first job that it names goes.
    lead: Option<Slot>,
    words: usize,
    weight: f32,
    /// The position at which a word counts half.
    half_at: f32,
    /// Its job is named last, as in `code-reviewer`, and not first, as in a sentence.
    job_comes_last: bool,
    /// A word of judging in this many first words says plainly what the job is.
    plain_within: usize,
}

const NAME: Emphasis = Emphasis {
    slot: Slot::Name,
    lead: Some(Slot::NameEnd),
    words: 12,
    weight: 0.6,
    half_at: f32::INFINITY,
    job_comes_last: true,
    plain_within: 0,
};
const SUMMARY: Emphasis = Emphasis {
    slot: Slot::Summary,
    lead: Some(Slot::SummaryLead),
    words: 80,
    weight: 1.0,
    half_at: 12.0,
    job_comes_last: false,
    plain_within: 5,
};
const BODY: Emphasis = Emphasis {
    slot: Slot::Body,
    // One added line could change which job comes first.
    lead: None,
    words: 400,
    weight: 0.35,
    half_at: 200.0,
    job_comes_last: false,
    plain_within: 0,
};
const HEADINGS: Emphasis = Emphasis { slot: Slot::Heading, words: 60, weight: 0.5, half_at: 60.0, ..BODY };
/// A heading is this many words after a `#`, wherever its line ends.
const HEADING_WORDS: usize = 4;
const MAX_BYTES_ABOVE_TITLE: usize = 400;
const MAX_HEADING_BYTES: usize = 48;
const TASK_TITLE: Emphasis = Emphasis { weight: 1.3, half_at: 3.0, job_comes_last: false, plain_within: 1, ..NAME };
const TASK_PROMPT: Emphasis = Emphasis { words: 200, weight: 0.8, half_at: 60.0, plain_within: 0, ..SUMMARY };
const TASK_SENTENCE: Emphasis =
    Emphasis { lead: Some(Slot::BodyLead), words: 2, weight: 1.0, half_at: 1.0, plain_within: 1, ..BODY };
const MAX_TASK_SENTENCES: usize = 30;

/// Takes each feature. One may come several times, and only the first counts.
pub type Sink<'s> = &'s mut dyn FnMut(Feature);

impl Subject<'_> {
    pub fn extract(&self, sink: Sink) {
        let genre = match self.genre {
            Genre::Agent => "[agent]",
            Genre::Skill => "[skill]",
            Genre::Task => "[task]",
        };
        sink(Feature { term: genre, slot: Slot::Summary, value: 1.0, span: 0..0 });
        if self.genre == Genre::Task {
            return self.extract_task(sink);
        }
        read(self.name, NAME, sink);
        let summary = self.summary.text;
        let examples = ["<example", "Examples:", "Example:"].iter().filter_map(|marker| summary.find(marker)).min();
        match &summary[..examples.filter(|&at| at > 20).unwrap_or(summary.len())] {
            "" => read(from_title(self.body), Emphasis { words: 40, ..SUMMARY }, sink),
            text => read(Passage { text, ..self.summary }, SUMMARY, sink),
        }
        if let Some(Passage { text, .. }) = self.tools {
            let term = if text.contains("Edit") || text.contains('*') {
                "[can-edit]"
            } else if text.contains("Write") {
                "[can-write]"
            } else {
                "[cannot-write]"
            };
            sink(Feature { term, slot: Slot::Summary, value: 0.7, span: 0..0 });
        }
    }

    fn extract_task(&self, sink: Sink) {
        read(self.name, TASK_TITLE, sink);
        read(self.body, TASK_PROMPT, sink);
        // A request is usually the first word of its sentence.
        let sentences =
            self.body.text.split(['.', '\n', ':', ';', '?', '!', '。']).flat_map(|sentence| sentence.split(" and "));
        sentences.take(MAX_TASK_SENTENCES).for_each(|text| read(Passage { text, offset: 0 }, TASK_SENTENCE, sink));
    }

    /// The many weak features of the body, which are needed only where the others leave doubt.
    pub fn extract_details(&self, sink: Sink) {
        if self.genre != Genre::Task {
            read(self.body, BODY, sink);
            add_words(
                &Words::of_pieces(self.body.text, headings(self.body.text), HEADINGS.words),
                self.body,
                HEADINGS,
                sink,
            );
        }
    }
}

/// A body from its title on, since what stands above that is seldom about the job.
fn from_title(body: Passage) -> Passage {
    let title = body.text.bytes().take(MAX_BYTES_ABOVE_TITLE).position(|byte| byte == b'#').unwrap_or(0);
    Passage { text: &body.text[title..], offset: body.offset + title }
}

fn headings(body: &str) -> impl Iterator<Item = Range<usize>> {
    let marks = memchr::memchr_iter(b'#', body.as_bytes()).filter(|at| body[at + 1..].starts_with(' '));
    marks.map(|at| at + 2).map(|start| {
        let rest = &body[start..body.floor_char_boundary(start + MAX_HEADING_BYTES)];
        let words = rest.split_inclusive(char::is_whitespace).take_while(|word| !word.starts_with('#'));
        let mut counted = 0;
        let length: usize = words
            .take_while(|word| {
                counted += usize::from(!word.trim().is_empty());
                counted <= HEADING_WORDS
            })
            .map(str::len)
            .sum();
        start..start + length
    })
}

fn read(passage: Passage, emphasis: Emphasis, sink: Sink) {
    add_words(&Words::new(passage.text, emphasis.words), passage, emphasis, sink);
}

impl Emphasis {
    fn fade(self, position: usize) -> f32 {
        1.0 / (1.0 + position as f32 / self.half_at)
    }
}

fn add_words(words: &Words, passage: Passage, emphasis: Emphasis, sink: Sink) {
    let Emphasis { slot, weight, half_at, .. } = emphasis;
    // A long passage must not outweigh a short one by length alone.
    let energy: f32 = (0..words.tokens.len()).map(|position| emphasis.fade(position).powi(2)).sum();
    let evened = if slot == Slot::Name { 1.0 } else { (half_at * 0.8 / (energy + half_at * 0.1)).sqrt() };
    for (position, token) in words.tokens.iter().enumerate() {
        sink(Feature { term: words.stem(token), slot, value: weight * emphasis.fade(position) * evened, span: 0..0 });
    }
    if emphasis.job_comes_last
        && let Some(last) = words.tokens.last()
    {
        sink(Feature { term: words.stem(last), slot: Slot::NameEnd, value: 0.5, span: 0..0 });
    }
    add_ideas(words, passage, emphasis, sink);
}

fn add_ideas(words: &Words, passage: Passage, emphasis: Emphasis, sink: Sink) {
    let slot = emphasis.slot;
    let (mut totals, mut lead): (Vec<Feature>, _) = (Vec::new(), None);
    for Sighting { idea, position, span } in LEXICON.ideas(words) {
        let (value, placed) =
            (emphasis.weight * emphasis.fade(position), passage.offset + span.start..passage.offset + span.end);
        match totals.iter_mut().find(|total| total.term == idea) {
            Some(total) => total.value += value,
            None => totals.push(Feature { term: idea, slot, value, span: placed.clone() }),
        }
        let is_last = span.start > 0 && span.end + 1 >= passage.text.len();
        let ends_name =
            emphasis.job_comes_last && (is_last || passage.text[span].ends_with("iewer") || words.tokens.len() == 1);
        let opens = lead.is_none() && position < emphasis.plain_within;
        if (idea == "[judge-noun]" && (ends_name || opens)) || (idea == "[judge]" && opens) {
            sink(Feature { term: PLAINLY_JUDGES, slot, value: 1.0, span: placed.clone() });
        }
        if let Some(lead_slot) = emphasis.lead
            && (lead.is_none() || emphasis.job_comes_last)
            && names_a_job(idea)
        {
            let value = if slot == Slot::Summary { 1.0 / (1.0 + position as f32 / 20.0) } else { value.sqrt() };
            lead = Some(Feature { term: idea, slot: lead_slot, value, span: placed });
        }
    }
    let all: f32 = totals.iter().map(|total| total.value).sum();
    let evened = if slot == Slot::Name { 1.0 } else { (2.0 / (2.0 + all)).sqrt() };
    totals.into_iter().map(|total| Feature { value: total.value.sqrt() * evened, ..total }).chain(lead).for_each(sink);
}
