//! The model that tells a call from a mention.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Deserialize;

use super::Split;
use super::corpus::{Labelled, labelled, written};
use super::figures::{HEADER, precision_and_recall};
use super::fit::{Example, Recipe, fit};
use crate::claude::document::Document;
use crate::claude::{name_key, short_name};
use crate::language::calls::{Form, Model, Names, Reading, Target, features};

const RECIPE: Recipe = Recipe {
    subject: "a call",
    slots: &features::SLOTS,
    // Only the terms that tell of a sentence's shape have spaces.
    fits_slot: |term, slot| term.contains(' ') == (slot == "shape"),
    min_sources: 3,
    min_weight: 4,
    stem_freedom: 0.45,
    idea_freedom: 0.45,
    positive_weight: 1.0,
    corrections: &[],
};
/// For each of the three kinds of file that a written sentence is tried in.
const WRITTEN_WEIGHT: f64 = 1.0;

#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd, Eq, Ord)]
#[serde(rename_all = "lowercase")]
enum Label {
    Mention,
    /// It sends a person or a request elsewhere: "Next steps: run `/review`".
    Referral,
    Unclear,
    Implied,
    Sure,
}

#[derive(Deserialize)]
pub struct Row {
    /// `agent`, `skill` or `instructions`.
    kind: String,
    name: String,
    /// As in `12:sure 40:mention`.
    lines: String,
}

#[derive(Deserialize)]
struct Sentence {
    label: Label,
    name: String,
    text: String,
}

/// A file and a reviewer's name in it.
struct Pair {
    file: Labelled<Row>,
    lines: Vec<(u32, Label)>,
    examples: Vec<Example>,
}

pub struct Data {
    pairs: Vec<Pair>,
    written: Vec<Example>,
}

/// Gives `take` each mention of one name.
fn read(document: &Document, kind: Option<Target>, name: &str, mut take: impl FnMut(Reading)) {
    let names = Names::new([name].into_iter()).expect("one name is not too many");
    names.read(document, kind.map(|kind| ("", kind)), |reading| {
        if name_key(short_name(reading.name())) == name_key(name) {
            take(reading);
        }
    });
}

/// The model learns only from what it is left to decide.
fn example(reading: &Reading, source: &str, label: Label, weight: f64) -> Option<Example> {
    (label != Label::Unclear && !reading.is_ruled_out() && !reading.is_literal()).then(|| Example {
        source: source.to_owned(),
        is_positive: label >= Label::Implied,
        weight,
        features: features::of(reading),
    })
}

impl Pair {
    fn new(file: Labelled<Row>) -> Result<Self> {
        let line = |entry: &str| {
            let (number, label) = entry.split_once(':')?;
            Some((number.parse().ok()?, serde_json::from_value(label.into()).ok()?))
        };
        let lines = file.label.lines.split(' ').map(line).collect::<Option<_>>();
        let lines = lines.with_context(|| format!("malformed labels of lines: {}", file.label.lines))?;
        let (mut pair, mut examples, mut last_line) = (Self { file, lines, examples: Vec::new() }, Vec::new(), 0);
        pair.read(|reading, label| {
            // A line's label is that of its surest mention, which is usually its first.
            if std::mem::replace(&mut last_line, reading.line()) != reading.line() {
                examples.extend(example(&reading, &pair.file.repository, label, 1.0));
            }
        });
        pair.examples = examples;
        Ok(pair)
    }

    /// Gives `take` each mention on a labelled line.
    fn read(&self, mut take: impl FnMut(Reading, Label)) {
        let kind = match &*self.file.label.kind {
            "agent" => Some(Target::Agent),
            "skill" => Some(Target::Skill),
            _ => None,
        };
        read(&self.file.document, kind, &self.file.label.name, |reading| {
            if let Some(&(_, label)) = self.lines.iter().find(|(line, _)| *line == reading.line()) {
                take(reading, label);
            }
        });
    }

    /// Its surest label, and its surest call.
    fn outcome(&self, model: &Model) -> (Label, Option<Form>) {
        let mut surest = None;
        self.read(|reading, _| surest = surest.max(reading.call(model).map(|call| call.form)));
        (self.lines.iter().map(|(_, label)| *label).max().unwrap_or(Label::Unclear), surest)
    }
}

impl Data {
    pub fn read(training: &Path, fetched: &Path) -> Result<Self> {
        let files = labelled(&training.join("labels/calls.tsv"), fetched)?;
        let mut examples = Vec::new();
        for (index, Sentence { label, name, text }) in written(&training.join("calls.jsonl"))?.into_iter().enumerate() {
            let (document, source) = (Document::from_text(text), format!("call {index}"));
            for kind in [None, Some(Target::Agent), Some(Target::Skill)] {
                read(&document, kind, &name, |reading| {
                    examples.extend(example(&reading, &source, label, WRITTEN_WEIGHT))
                });
            }
        }
        Ok(Self { pairs: files.into_par_iter().map(Pair::new).collect::<Result<_>>()?, written: examples })
    }

    pub fn weights(&self, learns_from: impl Fn(&Labelled<Row>) -> bool) -> String {
        let pairs = self.pairs.iter().filter(|pair| learns_from(&pair.file));
        fit(&Vec::from_iter(pairs.flat_map(|pair| &pair.examples).chain(&self.written)), &RECIPE)
    }

    pub fn figures(&self, split: Split) -> String {
        let score = |round: usize| {
            let weights = self.weights(|file| split.learns_from(round, file));
            let model = Model::parse(&weights);
            Vec::from_iter(
                self.pairs.iter().filter(|pair| split.scores(round, &pair.file)).map(|pair| pair.outcome(&model)),
            )
        };
        let outcomes: Vec<(Label, Option<Form>)> = split.rounds().into_par_iter().flat_map(score).collect();
        let row = |title: &str, left_out: &[Label], least: Form| {
            let kept = outcomes.iter().filter(|(label, _)| *label != Label::Unclear && !left_out.contains(label));
            precision_and_recall(title, kept.map(|(label, form)| (*label >= Label::Implied, *form >= Some(least))))
        };
        [
            HEADER.to_owned(),
            row("Calls", &[], Form::Implied),
            row("Calls, leaving out referrals", &[Label::Referral], Form::Implied),
            row("Orders against mentions", &[Label::Referral, Label::Implied], Form::Implied),
            row("Sure calls only", &[], Form::Ordered),
            row("Sure calls only, leaving out referrals", &[Label::Referral], Form::Ordered),
        ]
        .concat()
    }
}
