//! What the model sees of a text: word stems and the lexicon's ideas, by where they stand.
//!
//! Positions count words and not lines, so reflowing a file changes nothing.

use std::ops::Range;

use super::lexicon::{Sighting, ideas};
use super::words::{Term, Words};

/// Where a term stands. Each slot is a column of the weights files. In a task, the name is its
/// description, the summary is its prompt, and the body is the start of each sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Name,
    NameEnd,
    SummaryLead,
    Summary,
    BodyLead,
    Body,
    Heading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub term: Term<'a>,
    pub slot: Slot,
    pub value: f32,
    /// Where in the file it first stands. Empty for what the file does not say.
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

pub trait Sink {
    /// A feature may come several times, and only the first counts.
    fn take_all<'f>(&mut self, features: impl Iterator<Item = Feature<'f>>);

    fn take(&mut self, feature: Feature) {
        self.take_all(std::iter::once(feature));
    }
}

pub trait Features {
    fn extract(&self, sink: &mut impl Sink);

    /// The many weak features, which are needed only where the others leave doubt.
    fn extract_details(&self, _sink: &mut impl Sink) {}
}

impl Features for Subject<'_> {
    fn extract(&self, sink: &mut impl Sink) {
        extract(self, sink);
    }

    fn extract_details(&self, sink: &mut impl Sink) {
        if self.genre != Genre::Task {
            read(self.body, BODY, sink);
            weigh(
                &Words::of_pieces(self.body.text, headings(self.body.text), HEADINGS.words),
                self.body,
                HEADINGS,
                sink,
            );
        }
    }
}

/// A mention of a fork in an instruction.
pub struct Mention {
    /// One for each slot: its clause before it and after it, the rest of its sentence, what leads
    /// up to that, what follows it, and the few words on either side of the mention.
    pub passages: [String; 6],
    /// What the rules make of it, each in square brackets.
    pub signs: Vec<String>,
}

impl Features for Mention {
    fn extract(&self, sink: &mut impl Sink) {
        self.signs
            .iter()
            .for_each(|sign| sink.take(Feature { term: Term::new(sign), slot: Slot::Name, value: 1.0, span: 0..0 }));
        let slots = [
            (Slot::Name, 0.8),
            (Slot::NameEnd, 0.8),
            (Slot::SummaryLead, 0.6),
            (Slot::Summary, 0.5),
            (Slot::BodyLead, 0.5),
            (Slot::Body, 0.7),
        ];
        for (text, (slot, value)) in self.passages.iter().zip(slots) {
            let words = Words::new(text, 40);
            let evened = (8.0 / words.stems().len().max(8) as f32).sqrt();
            words.stems().for_each(|(term, _)| sink.take(Feature { term, slot, value: value * evened, span: 0..0 }));
            ideas(&words)
                .iter()
                .for_each(|found| sink.take(Feature { term: Term::new(found.idea), slot, value, span: 0..0 }));
        }
    }
}

fn extract(subject: &Subject, sink: &mut impl Sink) {
    let genre = match subject.genre {
        Genre::Agent => "[agent]",
        Genre::Skill => "[skill]",
        Genre::Task => "[task]",
    };
    sink.take(Feature { term: Term::new(genre), slot: Slot::Summary, value: 1.0, span: 0..0 });
    if subject.genre == Genre::Task {
        read(subject.name, TASK_TITLE, sink);
        read(subject.body, TASK_PROMPT, sink);
        // A request is usually the first word of its sentence.
        let sentences =
            subject.body.text.split(['.', '\n', ':', ';', '?', '!', '。']).flat_map(|sentence| sentence.split(" and "));
        return sentences
            .take(MAX_TASK_SENTENCES)
            .for_each(|text| read(Passage { text, offset: 0 }, TASK_SENTENCE, sink));
    }
    read(subject.name, NAME, sink);
    let summary = subject.summary.text;
    let examples = memchr::memchr_iter(b'x', summary.as_bytes()).find_map(|x| {
        let starts = |(marker, before): (&str, usize)| {
            x.checked_sub(before).filter(|&at| summary.as_bytes()[at..].starts_with(marker.as_bytes()))
        };
        [("<example", 2), ("Examples:", 1), ("Example:", 1)].into_iter().find_map(starts)
    });
    match &summary[..examples.filter(|&at| at > 20).unwrap_or(summary.len())] {
        "" => read(from_title(subject.body), Emphasis { words: 40, ..SUMMARY }, sink),
        text => read(Passage { text, ..subject.summary }, SUMMARY, sink),
    }
    if let Some(Passage { text, offset }) = subject.tools {
        let term = if text.contains("Edit") || text.contains('*') {
            "[can-edit]"
        } else if text.contains("Write") {
            "[can-write]"
        } else {
            "[cannot-write]"
        };
        sink.take(Feature {
            term: Term::new(term),
            slot: Slot::Summary,
            value: 0.7,
            span: offset..offset + text.len(),
        });
    }
}

/// A body from its title on, since what stands above that is seldom about the job.
fn from_title(body: Passage) -> Passage {
    let title = body.text.bytes().take(MAX_BYTES_ABOVE_TITLE).position(|byte| byte == b'#').unwrap_or(0);
    Passage { text: &body.text[title..], offset: body.offset + title }
}

fn headings(body: &str) -> impl Iterator<Item = Range<usize>> {
    let marks = memchr::memchr_iter(b'#', body.as_bytes()).map(|at| at + 1);
    marks.filter(|&at| body.as_bytes().get(at).is_some_and(u8::is_ascii_whitespace)).map(|start| {
        let (mut end, mut bytes) = (start, 0);
        for word in body[start..].split_ascii_whitespace().take(HEADING_WORDS).take_while(|word| !word.starts_with('#'))
        {
            let kept = word.floor_char_boundary(MAX_HEADING_BYTES.saturating_sub(bytes));
            end += body[end..].len() - body[end..].trim_ascii_start().len() + kept;
            bytes += kept;
            if kept < word.len() {
                break;
            }
        }
        start..end
    })
}

fn read(passage: Passage, emphasis: Emphasis, sink: &mut impl Sink) {
    weigh(&Words::new(passage.text, emphasis.words), passage, emphasis, sink);
}

fn weigh(words: &Words, passage: Passage, emphasis: Emphasis, sink: &mut impl Sink) {
    let Emphasis { slot, weight, half_at, .. } = emphasis;
    let placed = |span: &Range<usize>| passage.offset + span.start..passage.offset + span.end;
    let fade = |position: usize| 1.0 / (1.0 + f32::from(position as u16) / half_at);
    // A long passage must not outweigh a short one by length alone. This sums the squared fades.
    let last = fade(words.tokens.len());
    let energy = words.tokens.len() as f32 * last + (1.0 - last * last) / 2.0;
    let evened = if slot == Slot::Name { 1.0 } else { (half_at * 0.8 / (energy + half_at * 0.1)).sqrt() };
    let values = Vec::from_iter((0..words.tokens.len()).map(|position| weight * fade(position) * evened));
    sink.take_all(words.stems().zip(values).map(|((term, span), value)| Feature {
        term,
        slot,
        value,
        span: placed(&span),
    }));

    let mut totals: Vec<Feature> = Vec::with_capacity(32);
    let mut lead = None;
    for Sighting { idea, position, span } in ideas(words) {
        let value = weight * fade(position);
        match totals.iter_mut().find(|total| std::ptr::eq(total.term.text, idea.as_bytes())) {
            Some(total) => total.value += value,
            None => totals.push(Feature { term: Term::new(idea), slot, value, span: placed(&span) }),
        }
        let ends_name = emphasis.job_comes_last
            && ((span.start > 0 && span.end + 1 >= passage.text.len())
                || passage.text[span.clone()].ends_with("iewer"));
        let opens = lead.is_none() && position < emphasis.plain_within;
        if (idea == "[judge-noun]" && (ends_name || opens)) || (idea == "[judge]" && opens) {
            sink.take(Feature { term: Term::new(PLAINLY_JUDGES), slot, value: 1.0, span: placed(&span) });
        }
        if let Some(lead_slot) =
            emphasis.lead.filter(|_| (lead.is_none() || emphasis.job_comes_last) && names_a_job(idea))
        {
            let value = if slot == Slot::Summary { 1.0 / (1.0 + position as f32 / 20.0) } else { value.sqrt() };
            lead = Some(Feature { term: Term::new(idea), slot: lead_slot, value, span: placed(&span) });
        }
    }
    let all: f32 = totals.iter().map(|total| total.value).sum();
    let evened = if slot == Slot::Name { 1.0 } else { (2.0 / (2.0 + all)).sqrt() };
    sink.take_all(totals.into_iter().map(|total| Feature { value: total.value.sqrt() * evened, ..total }).chain(lead));
}
