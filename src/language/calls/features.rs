//! What the model sees of a mention: the shape of its sentence, and the words in each place around it.

use std::collections::BTreeMap;

use super::reading::{Reading, start_of};
use super::tokens::{self, ANY_WORD, Part, Token};
use crate::language::blocks::Kind;

/// The columns of the weights file.
pub const SLOTS: [&str; 9] =
    ["shape", "before", "after", "heading", "outer-heading", "lead-in", "header", "column", "row"];
/// How many ideas on each side of a name make up its frame.
const FRAME: usize = 3;

/// The value of each term in each slot.
pub type Features = BTreeMap<(String, usize), f32>;

pub fn of(reading: &Reading) -> Features {
    let (mention, sentence) = (reading.mention, &reading.sentence);
    let mut features: Features = shape(reading).into_iter().map(|(term, value)| ((term, 0), value)).collect();
    let mut add = |slot: usize, words: &mut dyn Iterator<Item = &Token>, weight: f32, half_at: f32| {
        for (position, token) in words.take(25).enumerate() {
            let value = weight / (1.0 + position as f32 / half_at);
            features.entry((token.term.clone(), slot)).or_insert(0.8 * value);
            features.entry((token.idea.to_owned(), slot)).or_insert(value);
        }
    };
    add(1, &mut sentence.before.iter().rev(), 1.0, 4.0);
    add(2, &mut sentence.after.iter(), 0.8, 4.0);
    add(3, &mut reading.heading.iter(), 1.0, 8.0);
    add(4, &mut tokens::of(start_of(mention.outer_heading())).iter(), 0.35, 8.0);
    // A lead-in says most of a name that has few words of its own.
    add(5, &mut reading.lead_in.iter(), if sentence.before.len() < 3 { 0.9 } else { 0.45 }, 15.0);
    if let Kind::Cell(_, column) = mention.block().kind {
        let [header, row] = mention.table_rows();
        add(6, &mut tokens::of(start_of(&header)).iter(), 0.6, 20.0);
        add(7, &mut tokens::of(start_of(header.split(" | ").nth(column).unwrap_or_default())).iter(), 0.7, 8.0);
        add(8, &mut tokens::of(start_of(&row)).iter(), 0.25, 20.0);
    }
    features
}

fn shape(reading: &Reading) -> Vec<(String, f32)> {
    let Reading { mention, file, marking, sentence, mood, .. } = reading;
    let block = match mention.block().kind {
        Kind::Item if mention.source_line.trim_start().starts_with(|c: char| c.is_ascii_digit()) => "Step".to_owned(),
        Kind::Cell(_, column) => format!("Column{}", column.min(2)),
        kind => format!("{kind:?}"),
    };
    let (before, after) = (frame(sentence.before.iter().rev(), "^"), frame(sentence.after.iter(), "$"));
    let verb =
        sentence.before.iter().rev().take(12).find(|token| token.part == Part::Send).map_or("", |verb| verb.idea);
    let mut terms = vec![
        (format!("block {block}"), 1.0),
        (format!("marked {marking:?}"), 1.0),
        (format!("noun {:?}", sentence.noun), 1.0),
        (format!("file {file:?}"), 1.0),
        (format!("mood {mood:?} {}", reading.is_plain_order()), 1.5),
        (format!("quoted {}", reading.is_quoted), 1.0),
        (format!("{marking:?} {:?} article {}", sentence.noun, sentence.has_article), 1.0),
        (format!("{block} {marking:?}"), 0.7),
        (format!("{block} {file:?}"), 0.7),
        (format!("{block} {mood:?}"), 0.7),
        (format!("{block} {} _", before[0]), 0.7),
        (format!("{block} _ {}", after[0]), 0.7),
        (format!("{marking:?} {file:?}"), 0.7),
        (format!("{marking:?} {mood:?}"), 0.7),
        (format!("{marking:?} {} _", before[0]), 0.5),
        (format!("{mood:?} {file:?}"), 0.7),
        (format!("{mood:?} _ {}", after[0]), 1.0),
        (format!("{} _ {}", before[0], after[0]), 0.7),
        (format!("verb {verb} {} _", before[0]), 0.7),
        (format!("opens {}", sentence.before.first().map_or("", |first| first.idea)), 0.5),
        (format!("lead-in opens {}", reading.lead_in.first().map_or("", |first| first.idea)), 0.6),
    ];
    terms.extend((1..=before.len()).map(|length| (format!("leftwards {}", before[..length].join(" ")), 0.8)));
    terms.extend((1..=after.len()).map(|length| (format!("rightwards {}", after[..length].join(" ")), 0.8)));
    terms
}

/// The ideas nearest to the name, with a run of unknown words as one, and `end` where the sentence ends.
fn frame<'a>(outwards: impl Iterator<Item = &'a Token>, end: &'static str) -> Vec<&'static str> {
    let mut ideas: Vec<&str> =
        outwards.filter(|token| token.part != Part::Article).map(|token| token.idea).chain([end]).collect();
    ideas.dedup_by(|next, last| next == last && *next == ANY_WORD);
    ideas.truncate(FRAME);
    ideas
}
