//! Rebuilds the weights files from a corpus, and measures the recipe on repositories set aside.

mod fit;
mod measure;
mod tune;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::claude::document::Document;
use crate::language::roles::features::{Genre, PLAINLY_JUDGES, Slot};
use crate::language::roles::model::Model;
use crate::language::roles::{Role, subject};
use crate::source::syntax::text::decode_utf8;
use crate::source::{path, sha256};
use fit::{Example, Recipe, fit};
pub use measure::measure;
pub use tune::cross_validate;

const DEFINITIONS: [&str; 5] = ["software", "other-fields", "skills", "east-asian", "european"];

const ROLE_RECIPE: Recipe = Recipe {
    min_sources: 4,
    idea_freedom: 0.4,
    reviewer_weight: 1.75,
    columns: &["name", "name-end", "summary-lead", "summary", "body-lead", "body", "heading"],
    corrections: &[(PLAINLY_JUDGES, &[Slot::Name, Slot::Summary], 2.0), ("[agent]", &[Slot::Summary], -0.1)],
};
const TASK_RECIPE: Recipe = Recipe {
    min_sources: 2,
    idea_freedom: 1.0,
    reviewer_weight: 1.0,
    columns: &["title", "title-lead", "prompt-lead", "prompt", "sentence-lead", "sentence"],
    corrections: &[(PLAINLY_JUDGES, &[Slot::Name, Slot::Body], 1.0)],
};

/// A public file of the corpus.
struct Sample {
    repository: String,
    genre: Genre,
    name: String,
    is_english: bool,
    is_reviewer: bool,
    /// How a review skill runs: `inline`, `dispatches`, `isolated` or `unclear`.
    runs: Option<String>,
    document: Document,
}

impl Sample {
    fn role(&self, model: &Model) -> Role {
        Role::by(model, self.genre, &self.name, &self.document)
    }

    /// A fifth of the repositories, picked by name alone.
    fn is_set_aside(&self) -> bool {
        sha256(self.repository.as_bytes()).as_bytes()[0].is_multiple_of(5)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    repo: String,
    path: String,
    lang: String,
    role: String,
    runs: Option<String>,
    text: String,
    kind: String,
    name: String,
    description: String,
    tools: String,
    body: String,
    prompt: String,
    review: bool,
}

fn rows(file: &Path) -> Result<Vec<Row>> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.lines()
        .map(|line| serde_json::from_str(line).with_context(|| format!("{} has a malformed line", file.display())))
        .collect()
}

fn corpus(dir: &Path) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for (file, genre) in [("agents.jsonl", Genre::Agent), ("skills.jsonl", Genre::Skill)] {
        for row in rows(&dir.join(file))?.into_iter().filter(|row| row.role != "unclear") {
            let name = if path::name(&row.path) == "SKILL.md" {
                path::name(path::parent(&row.path))
            } else {
                path::stem(&row.path)
            }
            .to_owned();
            let document = Document::from_text(decode_utf8(row.text.as_bytes()));
            samples.push(Sample {
                repository: row.repo,
                genre,
                name,
                is_english: row.lang == "en",
                is_reviewer: row.role == "reviewer",
                runs: row.runs,
                document,
            });
        }
    }
    Ok(samples)
}

/// The examples written for this project, which favour hard cases and so count for less.
fn written_roles(file: &Path, weight: f64) -> Result<Vec<Example>> {
    let example = |(index, row): (usize, Row)| {
        let document = Document::from_text(format!(
            "---\ndescription: {}\ntools: {}\n---\n{}",
            row.description, row.tools, row.body
        ));
        let genre = if row.kind == "skill" { Genre::Skill } else { Genre::Agent };
        Example::new(
            &subject::of_document(genre, &row.name, &document),
            &format!("{} {index}", file.display()),
            row.role == "reviewer",
            weight,
        )
    };
    Ok(rows(file)?.into_iter().enumerate().map(example).collect())
}

/// Each genre learns from both. Only skills learn from the look-alikes, which mislead about agents.
fn role_weights<'a>(genre: Genre, samples: impl Iterator<Item = &'a Sample>, written: &Path) -> Result<String> {
    let example = |sample: &Sample| {
        Example::new(
            &subject::of_document(sample.genre, &sample.name, &sample.document),
            &sample.repository,
            sample.is_reviewer,
            1.0,
        )
    };
    let mut examples: Vec<Example> = samples.map(example).collect();
    examples.extend(written_roles(&written.join("roles.jsonl"), 0.05)?);
    if genre == Genre::Skill {
        examples.extend(written_roles(&written.join("look-alike-skills.jsonl"), 1.0)?);
    }
    for name in DEFINITIONS {
        examples.extend(written_roles(&written.join(format!("definitions/{name}.jsonl")), 0.2)?);
    }
    Ok(fit(&examples, &ROLE_RECIPE))
}

fn task_weights<'a>(tasks: impl Iterator<Item = &'a Row>, written: &Path) -> Result<String> {
    let examples = tasks.enumerate().map(|(index, row)| {
        Example::new(&subject::of_task(&row.description, &row.prompt), &format!("task {index}"), row.review, 1.0)
    });
    Ok(fit(&examples.chain(written_roles(&written.join("roles.jsonl"), 0.3)?).collect::<Vec<_>>(), &TASK_RECIPE))
}

/// Writes the weights files of the checkout at `root`.
pub fn rebuild(corpus_dir: &Path, root: &Path) -> Result<()> {
    let written = root.join("training");
    for (genre, file) in [(Genre::Agent, "agent-weights.tsv"), (Genre::Skill, "skill-weights.tsv")] {
        std::fs::write(
            root.join("src/language/roles").join(file),
            role_weights(genre, corpus(corpus_dir)?.iter(), &written)?,
        )?;
    }
    Ok(std::fs::write(
        root.join("src/language/roles/task-weights.tsv"),
        task_weights(rows(&written.join("tasks.jsonl"))?.iter(), &written)?,
    )?)
}
