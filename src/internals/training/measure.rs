//! The classifier's figures, from data that the measured weights never saw.

use std::path::Path;

use anyhow::Result;

use super::{Sample, corpus, role_weights, rows};
use crate::claude::document::Document;
use crate::language;
use crate::language::roles::features::Genre;
use crate::language::roles::model::Model;
use crate::language::roles::{Confidence, Role, is_review_task};

const BASELINE_WORDS: [&str; 6] = ["review", "verify", "audit", "validat", "critic", "inspect"];

/// A Markdown table.
pub fn measure(corpus_dir: &Path, root: &Path) -> Result<String> {
    let (set_aside, tuning): (Vec<Sample>, Vec<Sample>) =
        corpus(corpus_dir)?.into_iter().partition(Sample::is_set_aside);
    let (mut judged, mut flipped): (Vec<(&Sample, Role)>, Vec<bool>) = Default::default();
    for genre in [Genre::Agent, Genre::Skill] {
        let weights = role_weights(genre, tuning.iter(), &root.join("training"))?;
        let model = Model::parse(&weights);
        for sample in set_aside.iter().filter(|sample| sample.genre == genre) {
            judged.push((sample, sample.role(&model)));
            flipped.extend(flips(&model, sample));
        }
    }
    let table = role_table(&judged);
    let tasks = rows(&root.join("tests/cases/tasks-held-out.jsonl"))?;
    let stopped = |are_reviews: bool| {
        let verdicts: Vec<bool> = tasks
            .iter()
            .filter(|task| task.review == are_reviews)
            .map(|task| is_review_task(&task.description, &task.prompt))
            .collect();
        share_of(&verdicts)
    };
    let repositories =
        set_aside.iter().map(|sample| &sample.repository).collect::<std::collections::HashSet<_>>().len();
    Ok(format!(
        "{table}\nRepositories set aside: {repositories}\nRoles flipped by harmless edits: {}\nReviews that the guard stops: {}\nOther tasks that it stops: {}\n",
        share_of(&flipped),
        stopped(true),
        stopped(false),
    ))
}

pub(super) fn role_table(judged: &[(&Sample, Role)]) -> String {
    let row = |title: &str, is_in: &dyn Fn(&Sample) -> bool, says: &dyn Fn(&Sample, &Role) -> bool| {
        let pairs: Vec<(bool, bool)> = judged
            .iter()
            .filter(|(sample, _)| is_in(sample))
            .map(|(sample, role)| (sample.is_reviewer, says(sample, role)))
            .collect();
        precision_and_recall(title, &pairs)
    };
    let is_agent = |sample: &Sample| sample.genre == Genre::Agent;
    let mut table = "| Set | Files | Precision | Recall |\n|---|---|---|---|\n".to_owned();
    table += &row("Agents", &is_agent, &|_, role| role.is_reviewer);
    table +=
        &row("Agents not in English", &|sample| is_agent(sample) && !sample.is_english, &|_, role| role.is_reviewer);
    table += &row("Agents, `high` confidence only", &is_agent, &|_, role| {
        role.is_reviewer && role.confidence == Confidence::High
    });
    table += &row("Skills and commands", &|sample| !is_agent(sample), &|_, role| role.is_reviewer);
    let inline: Vec<(bool, bool)> = judged
        .iter()
        .filter(|(sample, _)| !is_agent(sample) && sample.runs.as_deref() != Some("unclear"))
        .map(|(sample, role)| {
            (sample.runs.as_deref() == Some("inline"), role.is_likely_reviewer() && judges_inline(sample))
        })
        .collect();
    table += &precision_and_recall("Skills that judge inline", &inline);
    table += &row("Agents, by word search", &is_agent, &|sample, _| {
        BASELINE_WORDS.iter().any(|word| sample.document.text.to_lowercase().contains(word))
    });
    table
}

/// Of a review skill, by its own words alone.
fn judges_inline(skill: &Sample) -> bool {
    let is_isolated = skill.document.field("context").and_then(|context| context.as_str()) == Some("fork");
    !is_isolated && !language::hands_on(&skill.document) && !language::is_beside_reviewing(&skill.name)
}

/// For each harmless edit, whether it changes the role.
pub(super) fn flips(model: &Model, sample: &Sample) -> [bool; 4] {
    let is_reviewer = |text| Role::by(model, sample.genre, &sample.name, &Document::from_text(text)).is_reviewer;
    let before = sample.role(model).is_reviewer;
    harmless_edits(&sample.document).map(|text| is_reviewer(text) != before)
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

fn precision_and_recall(title: &str, pairs: &[(bool, bool)]) -> String {
    let count = |test: fn(&&(bool, bool)) -> bool| pairs.iter().filter(test).count();
    let hits = count(|(is, said)| *is && *said);
    format!(
        "| {title} | {} | {} | {} |\n",
        pairs.len(),
        share(hits, count(|(_, said)| *said)),
        share(hits, count(|(is, _)| *is))
    )
}

pub(super) fn share_of(outcomes: &[bool]) -> String {
    share(outcomes.iter().filter(|holds| **holds).count(), outcomes.len())
}

/// A proportion, with its counts and its 95% Wilson interval.
fn share(hits: usize, all: usize) -> String {
    let (n, z) = (all as f64, 1.96_f64);
    let p = hits as f64 / n;
    let (centre, spread) = (p + z * z / (2.0 * n), z * (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt());
    let [low, high] = [centre - spread, centre + spread].map(|bound| (bound / (1.0 + z * z / n)).abs());
    format!("{p:.3} ({hits}/{all}; {low:.3} to {high:.3})")
}
