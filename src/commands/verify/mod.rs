//! `verify`: whether a review really happened, by the record of its run.

mod attempt;
mod file;
mod outcome;
mod run;
mod wording;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::base::rule::Level;
use crate::base::wording::counted;
use crate::github::posts::Posts;
use crate::report::{annotations, escape};
pub use file::RecordFile;
use outcome::{Evidence, Fault};
pub use run::Run;

const REVIEWED: &str = "The review ran to its end, and was delivered.";

#[derive(Serialize)]
pub struct Verification {
    schema: u32,
    verdict: &'static str,
    pub outcome: &'static str,
    /// One, unless the outcome is `reviewed`.
    findings: Vec<Finding>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Finding {
    rule: &'static str,
    severity: Level,
    /// What happened, and then `advice`.
    message: String,
    advice: String,
}

/// `None` if there is no file, or nothing in it.
pub fn read(path: &Path) -> Result<Option<Run>> {
    RecordFile::open(path)?.filter(|file| !file.is_empty()).map(|file| Run::read(&file)).transpose()
}

impl Verification {
    /// `posts` is what the pull request shows, if that was looked up.
    pub fn of(run: Option<&Run>, posts: Option<&Posts>) -> Result<Self> {
        let Some(run) = run else { return Ok(Self::new(Some(Fault::NoRecord))) };
        let evidence = Evidence { run, posts };
        let mut verification = Self::new(evidence.fault()?);
        let is_reviewed = verification.findings.is_empty();
        verification.notes.extend(match posts {
            Some(posts) => Some(format!(
                "Since the run began, the pull request has had {} from the accounts that a review posts as.",
                counted(posts.by_reviewer, "post")
            )),
            None if is_reviewed && !evidence.shows_delivery() => {
                Some("The record shows that a post was sent, and not that it arrived.".to_owned())
            }
            None if !run.has_conversation => {
                Some("A bare `json` result does not show the calls that succeeded.".to_owned())
            }
            None => None,
        });
        Ok(verification)
    }

    pub fn of_edited_workflow() -> Self {
        Self::new(Some(Fault::WorkflowEdited))
    }

    fn new(fault: Option<Fault>) -> Self {
        let finding = |fault: &Fault| {
            let (cause, advice) = wording::of(fault);
            Finding { rule: fault.outcome(), severity: fault.level(), message: format!("{cause} {advice}"), advice }
        };
        let fails = fault.as_ref().is_some_and(|fault| fault.level() == Level::Error);
        Self {
            schema: 1,
            verdict: if fails { "fail" } else { "pass" },
            outcome: fault.as_ref().map_or("reviewed", Fault::outcome),
            findings: fault.iter().map(finding).collect(),
            notes: Vec::new(),
        }
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.severity == level).count()
    }

    pub fn fails_at(&self, threshold: Level) -> bool {
        self.findings.iter().any(|finding| finding.severity >= threshold)
    }

    fn message(&self) -> &str {
        self.findings.first().map_or(REVIEWED, |finding| &finding.message)
    }

    pub fn text(&self) -> String {
        let label = self.findings.first().map(|finding| format!("{}[{}]", finding.severity.name(), finding.rule));
        let line = format!("{}: {}", label.as_deref().unwrap_or(self.outcome), self.message());
        textwrap::fill(
            &line,
            textwrap::Options::new(100)
                .subsequent_indent("  ")
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation),
        ) + "\n"
            + &self.note_lines()
    }

    pub fn markdown(&self) -> String {
        let notes = String::from_iter(self.notes.iter().map(|note| format!("- {}\n", escape::markdown(note))));
        format!("### forkfence verify: {}\n\n{}\n\n{notes}", self.outcome, escape::markdown(self.message()))
    }

    /// For a runner's log, with one annotation if there is a finding.
    pub fn workflow_commands(&self) -> String {
        let annotation = |finding: &Finding| {
            format!(
                "::{} title=forkfence verify%3A {}::{}\n",
                finding.severity.name(),
                finding.rule,
                annotations::data(&finding.message)
            )
        };
        String::from_iter(self.findings.iter().map(annotation))
            + &self.note_lines()
            + &format!("outcome: {}\n", self.outcome)
    }

    fn note_lines(&self) -> String {
        self.notes.iter().map(|note| format!("note: {}\n", escape::one_line(note))).collect()
    }
}
