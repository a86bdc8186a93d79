//! The reason for a role: the whole phrases around the ideas that weighed most.

use std::ops::Range;

use serde::Serialize;

use super::subject::OUTSIDE;
use crate::base::wording::excerpt;
use crate::source::syntax::text::line_at;

const MAX_PHRASES: usize = 2;
/// A phrase reaches this far before its idea, and twice as far after it.
const REACH_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    pub line: u32,
    pub text: String,
}

/// `ideas` are places in `text`, or in `name` from [`OUTSIDE`] on, each with its weight for the role.
pub fn of(ideas: impl Iterator<Item = (Range<usize>, f32)>, name: &str, text: &str) -> Vec<Evidence> {
    let mut phrases: Vec<(Range<usize>, f32)> = Vec::new();
    for (span, weight) in ideas.filter(|(_, weight)| *weight > 0.0) {
        match phrases.iter_mut().find(|(phrase, _)| phrase.contains(&span.start)) {
            Some((_, sum)) => *sum += weight,
            None if span.start >= OUTSIDE => phrases.push((OUTSIDE..usize::MAX, weight)),
            None => phrases.push((phrase_around(text, span), weight)),
        }
    }
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    let best = phrases.first().map_or(0.0, |(_, weight)| *weight);
    let evidence = |(phrase, _): (Range<usize>, f32)| match text.get(phrase.clone()) {
        Some(words) => Evidence {
            line: line_at(text, phrase.start),
            text: excerpt(words.replace(['*', '`'], "").trim_matches(|c: char| !c.is_alphanumeric() && c != ')'), 100),
        },
        None => Evidence { line: 1, text: name.to_owned() },
    };
    phrases.into_iter().filter(|(_, weight)| *weight >= best / 4.0).take(MAX_PHRASES).map(evidence).collect()
}

/// The clause that holds `span`, cut at a space if it is long.
fn phrase_around(text: &str, span: Range<usize>) -> Range<usize> {
    const BREAKS: [&str; 11] = [". ", ": ", "; ", "\n", "\\n", " — ", " - ", "。", "：", " | ", "# "];
    let from = text.floor_char_boundary(span.start.saturating_sub(REACH_BYTES));
    let (before, after) =
        (&text[from..span.start], &text[span.end..text.floor_char_boundary(span.end + 2 * REACH_BYTES)]);
    let break_at = |text: &str, at: usize| {
        let rest = &text.as_bytes()[at..];
        let is_mark = !rest[0].is_ascii_alphanumeric()
            && (rest[0] != b' ' || !rest.get(1).is_some_and(u8::is_ascii_alphanumeric));
        is_mark
            .then(|| BREAKS.iter().find(|mark| rest.starts_with(mark.as_bytes())))
            .flatten()
            .map(|mark| at + mark.len())
    };
    let clause_start = (0..before.len()).rev().find_map(|at| break_at(before, at));
    let clause_end = (0..after.len())
        .find(|at| break_at(after, *at).is_some())
        .or((span.end + after.len() == text.len()).then_some(after.len()));
    let start = clause_start.or_else(|| before.rfind(", ").or(before.find(' ')).filter(|_| from > 0)).unwrap_or(0);
    from + start
        ..span.end
            + clause_end.or_else(|| after.rfind([',', '、', '，'])).or_else(|| after.rfind(' ')).unwrap_or(after.len())
}
