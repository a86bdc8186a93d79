//! Roles: whether an agent, a skill or a task mainly judges work that someone else did.

mod evidence;
pub mod features;
mod jobs;
pub mod subject;
mod verdict;

use serde::Serialize;

use crate::base::wording::code;
use crate::claude::document::Document;
pub use evidence::Evidence;
pub use features::Genre;
pub use jobs::{Job, jobs};
pub use verdict::Model;
use verdict::{AGENTS, SKILLS, TASKS};

/// From here on, a score is safe to block on. Chosen by cross-validation.
const HIGH_SCORE: f32 = 1.5;
/// Below this, most skills that look like reviews only run a tool or explain a practice.
const LIKELY_SCORE: f32 = 0.75;
/// As `HIGH_SCORE`, for a prompt.
const HIGH_TASK_SCORE: f32 = 2.5;
/// A role that crosses the line by a smaller step than this was a near tie.
const NEAR_TIE: f32 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    High,
    Declared,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub is_reviewer: bool,
    pub confidence: Confidence,
    /// Log-odds of being a reviewer.
    pub score: f32,
    pub evidence: Vec<Evidence>,
}

impl Role {
    pub fn of(genre: Genre, name: &str, document: &Document) -> Self {
        Self::by(if genre == Genre::Skill { &SKILLS } else { &AGENTS }, genre, name, document)
    }

    pub fn by(model: &Model, genre: Genre, name: &str, document: &Document) -> Self {
        let verdict = model.judge(&subject::of_document(genre, name, document));
        let for_its_role = verdict.ideas.iter().map(|(span, weight)| (span.clone(), weight * verdict.score.signum()));
        let evidence = evidence::of(for_its_role, name, &document.text);
        let is_plain = verdict.score.abs() >= HIGH_SCORE && (verdict.stated || verdict.score < 0.0);
        let confidence = if is_plain { Confidence::High } else { Confidence::Low };
        Self { is_reviewer: verdict.score > 0.0, confidence, score: verdict.score, evidence }
    }

    pub fn declared(is_reviewer: bool) -> Self {
        Self {
            is_reviewer,
            confidence: Confidence::Declared,
            score: if is_reviewer { f32::MAX } else { f32::MIN },
            evidence: Vec::new(),
        }
    }

    /// Of a prompt.
    pub fn of_task(prompt: &str) -> Self {
        let score = TASKS.judge(&subject::of_task(prompt, prompt)).score;
        let confidence = if score.abs() >= HIGH_TASK_SCORE { Confidence::High } else { Confidence::Low };
        Self { is_reviewer: score > 0.0, confidence, score, evidence: Vec::new() }
    }

    /// Of what is a review by its very kind.
    pub fn certain() -> Self {
        Self { confidence: Confidence::High, ..Self::declared(true) }
    }

    /// Where there is only a name to go by.
    pub fn guessed(is_reviewer: bool) -> Self {
        Self { score: 0.0, ..Self::declared(is_reviewer).unsure() }
    }

    pub fn unsure(self) -> Self {
        Self { confidence: Confidence::Low, ..self }
    }

    pub fn is_sure_reviewer(&self) -> bool {
        self.is_reviewer && self.confidence > Confidence::Low
    }

    /// Sure enough to be worth a warning.
    pub fn is_likely_reviewer(&self) -> bool {
        self.score >= LIKELY_SCORE
    }

    pub fn is_sure_worker(&self) -> bool {
        !self.is_reviewer && self.confidence > Confidence::Low
    }

    pub fn name(&self) -> &'static str {
        if self.is_reviewer { "reviewer" } else { "worker" }
    }

    pub fn confidence_name(&self) -> &'static str {
        match self.confidence {
            Confidence::Low => "low",
            Confidence::High => "high",
            Confidence::Declared => "declared",
        }
    }

    /// Whether an edit really changed the job, and did not just tip a near tie.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.is_reviewer != other.is_reviewer && (self.score - other.score).abs() >= NEAR_TIE
    }

    pub fn reason(&self) -> String {
        let phrases: Vec<String> = self.evidence.iter().map(|evidence| code(&evidence.text)).collect();
        match self.confidence {
            Confidence::Declared => "the policy says so".to_owned(),
            _ if phrases.is_empty() => "nothing in it speaks of judging work".to_owned(),
            _ => phrases.join("; "),
        }
    }
}

/// Whether a delegated task is mainly a review.
pub fn is_review_task(description: &str, prompt: &str) -> bool {
    TASKS.judge(&subject::of_task(description, prompt)).score > 0.0
}

/// Whether a prompt may have its reader write or change something, as against read or judge it.
pub fn is_authoring_task(prompt: &str) -> bool {
    let only_reads = ["read ", "look ", "list ", "summar"].iter().any(|verb| prompt.to_lowercase().starts_with(verb));
    let changes = || jobs(prompt).iter().any(|(job, range)| *job == Job::Work && range.start > 0);
    !Role::of_task(prompt).is_reviewer && (!only_reads || changes())
}
