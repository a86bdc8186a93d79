//! The models of agents and of skills.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;

use super::Split;
use super::corpus::{Labelled, labelled, written};
use super::figures::{HEADER, precision_and_recall, share};
use super::fit::{Example, Recipe, fit, is_idea};
use crate::claude::document::Document;
use crate::language;
use crate::language::roles::features::{Feature, PLAINLY_JUDGES, Subject};
use crate::language::roles::{Genre, Model, Role, subject};

const DEFINITIONS: [&str; 5] = ["software", "other-fields", "skills", "east-asian", "european"];
const BASELINE_WORDS: [&str; 6] = ["review", "verify", "audit", "validat", "critic", "inspect"];

pub const RECIPE: Recipe = Recipe {
    subject: "a review",
    slots: &["name", "name-end", "summary-lead", "summary", "body-lead", "body", "heading"],
    fits_slot: |term, slot| is_idea(term) || !slot.ends_with("lead"),
    min_sources: 4,
    min_weight: 4,
    stem_freedom: 0.8,
    idea_freedom: 0.35,
    positive_weight: 1.75,
    corrections: &[(PLAINLY_JUDGES, "name", 1.5), (PLAINLY_JUDGES, "summary", 1.5), ("[skill]", "summary", 0.3)],
};

#[derive(Deserialize)]
pub struct Label {
    kind: Genre,
    language: String,
    /// `reviewer`, `worker` or `unclear`.
    role: String,
    /// How a review skill runs: `inline`, `dispatches`, `isolated` or `unclear`.
    runs: String,
}

type File = Labelled<Label>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definition {
    kind: String,
    name: String,
    description: String,
    tools: String,
    body: String,
    role: String,
}

pub struct Data {
    files: Vec<(File, Example)>,
    written: Vec<Example>,
    /// Only skills learn from these, which mislead about agents.
    look_alikes: Vec<Example>,
}

pub fn example(subject: &Subject, source: String, is_positive: bool, weight: f64) -> Example {
    let mut features = BTreeMap::new();
    let mut take = |feature: Feature| {
        _ = features.entry((feature.term.to_owned(), feature.slot as usize)).or_insert(feature.value)
    };
    subject.extract(&mut take);
    subject.extract_details(&mut take);
    Example { source, is_positive, weight, features }
}

/// The examples written for this project favour hard cases, and so count for less.
pub fn written_examples(training: &Path, file: &str, weight: f64) -> Result<Vec<Example>> {
    let of_row = |(index, row): (usize, Definition)| {
        let text = format!("---\ndescription: {}\ntools: {}\n---\n{}", row.description, row.tools, row.body);
        let (genre, document) =
            (if row.kind == "skill" { Genre::Skill } else { Genre::Agent }, Document::from_text(text));
        let subject = subject::of_document(genre, &row.name, &document);
        example(&subject, format!("{file} {index}"), row.role == "reviewer", weight)
    };
    Ok(written(&training.join(file))?.into_iter().enumerate().map(of_row).collect())
}

impl Data {
    pub fn read(training: &Path, fetched: &Path) -> Result<Self> {
        let with_example = |file: File| {
            let subject = subject::of_document(file.label.kind, &file.name, &file.document);
            let example = example(&subject, file.repository.clone(), file.is_reviewer(), 1.0);
            (file, example)
        };
        let files: Vec<File> = labelled(&training.join("labels/roles.tsv"), fetched)?;
        let mut written = written_examples(training, "roles.jsonl", 0.05)?;
        for name in DEFINITIONS {
            written.extend(written_examples(training, &format!("definitions/{name}.jsonl"), 0.2)?);
        }
        Ok(Self {
            files: files.into_iter().filter(|file| file.label.role != "unclear").map(with_example).collect(),
            written,
            look_alikes: written_examples(training, "look-alike-skills.jsonl", 1.0)?,
        })
    }

    /// Each genre learns from the files of both.
    pub fn weights(&self, genre: Genre, learns_from: impl Fn(&File) -> bool) -> String {
        let files = self.files.iter().filter(|(file, _)| learns_from(file)).map(|(_, example)| example);
        let look_alikes = self.look_alikes.iter().filter(|_| genre == Genre::Skill);
        fit(&Vec::from_iter(files.chain(&self.written).chain(look_alikes)), &RECIPE)
    }

    pub fn figures(&self, split: Split) -> String {
        let score = |(round, genre): (usize, Genre)| {
            let weights = self.weights(genre, |file| split.learns_from(round, file));
            let model = Model::parse(&weights);
            let files = self.files.iter().map(|(file, _)| file);
            let scored = files.filter(|file| file.label.kind == genre && split.scores(round, file));
            Vec::from_iter(scored.map(|file| (file, file.role(&model), file.flips(&model))))
        };
        let rounds = Vec::from_iter(split.rounds().flat_map(|round| [(round, Genre::Agent), (round, Genre::Skill)]));
        let scored: Vec<(&File, Role, [bool; 4])> = rounds.into_par_iter().flat_map(score).collect();
        let of = |genre: Genre| scored.iter().filter(move |(file, ..)| file.label.kind == genre);
        let mut table = HEADER.to_owned();
        for (genre, title) in [(Genre::Agent, "Agents"), (Genre::Skill, "Skills and commands")] {
            let pair = |(file, role, _): &(&File, Role, _)| (file.is_reviewer(), role.is_reviewer);
            let sure = of(genre).map(|(file, role, _)| (file.is_reviewer(), role.is_sure_reviewer()));
            let foreign = of(genre).filter(|(file, ..)| file.label.language != "en");
            table += &precision_and_recall(title, of(genre).map(pair));
            table += &precision_and_recall(&format!("{title} not in English"), foreign.map(pair));
            table += &precision_and_recall(&format!("{title}, `high` confidence only"), sure);
        }
        let inline = of(Genre::Skill).filter(|(file, ..)| file.label.runs != "unclear");
        let inline = inline
            .map(|(file, role, _)| (file.label.runs == "inline", role.is_likely_reviewer() && file.judges_inline()));
        table += &precision_and_recall("Skills that judge inline", inline);
        let searched = of(Genre::Agent).map(|(file, ..)| (file.is_reviewer(), file.has_a_word_of_review()));
        table += &precision_and_recall("Agents, by word search", searched);
        format!("{table}\nRoles flipped by harmless edits: {}\n", share(scored.iter().flat_map(|(.., flips)| *flips)))
    }
}

impl File {
    fn is_reviewer(&self) -> bool {
        self.label.role == "reviewer"
    }

    fn role(&self, model: &Model) -> Role {
        Role::by(model, self.label.kind, &self.name, &self.document)
    }

    fn has_a_word_of_review(&self) -> bool {
        let text = self.document.text.to_lowercase();
        BASELINE_WORDS.iter().any(|word| text.contains(word))
    }

    /// Of a review skill, by its own words alone.
    fn judges_inline(&self) -> bool {
        let is_isolated = self.document.field("context").and_then(|context| context.as_str()) == Some("fork");
        !is_isolated && !language::hands_on(&self.document) && !language::is_beside_reviewing(&self.name)
    }

    /// For each harmless edit, whether it changes the role.
    fn flips(&self, model: &Model) -> [bool; 4] {
        let is_reviewer = |text| Role::by(model, self.label.kind, &self.name, &Document::from_text(text)).is_reviewer;
        let before = self.role(model).is_reviewer;
        harmless_edits(&self.document).map(|text| is_reviewer(text) != before)
    }
}

/// Reflowed, with CRLF, with a line of advice added, and with a typo in the description.
fn harmless_edits(document: &Document) -> [String; 4] {
    let text = &document.text;
    let (head, body) = text.split_at(document.body);
    let words: Vec<&str> = body.split_whitespace().collect();
    let reflowed = words.chunks(9).map(|line| line.join(" ")).collect::<Vec<_>>().join("\n");
    let advised = format!("{head}\nKeep your answers short, and write dates in ISO format.\n{body}");
    let start = text.find("description:").map_or(0, |at| at + 12);
    let long_words = text[start..].split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() >= 6).take(8);
    let mistyped = long_words.collect::<Vec<_>>().into_iter().cycle().nth(text.len() % 8).map_or_else(
        || text.to_string(),
        |word| {
            format!(
                "{}{}",
                &text[..start],
                text[start..].replacen(word, &[&word[..2], &word[3..4], &word[2..3], &word[4..]].concat(), 1)
            )
        },
    );
    [format!("{head}\n{reflowed}"), text.replace("\r\n", "\n").replace('\n', "\r\n"), advised, mistyped]
}
