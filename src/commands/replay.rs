//! `replay`: what the check would have said of each past merge.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::Value;

use crate::base::rule::Level;
use crate::base::wording::{code, counted, excerpt};
use crate::check::{self, Options};
use crate::report::page::Page;
use crate::report::{Report, json};
use crate::source::git::{Commit, Repository};
use crate::source::merge::Merge;

/// Trees are shared between commits, and let go this often.
const COMMITS_REMEMBERED: usize = 200;

#[derive(Serialize)]
pub struct Replay {
    schema: u32,
    commits: Vec<Entry>,
    totals: BTreeMap<&'static str, Totals>,
}

#[derive(Serialize)]
struct Entry {
    commit: String,
    date: String,
    subject: String,
    verdict: &'static str,
    claude_code: Option<String>,
    findings: Value,
    error: Option<String>,
    #[serde(skip)]
    summary: String,
}

#[derive(Default, Serialize)]
struct Totals {
    errors: usize,
    warnings: usize,
    waived: usize,
}

impl Replay {
    /// Each first-parent commit against its parent, which is what merging it did.
    pub fn of(repository: &mut Repository, range: &str, options: &Options, progress: &ProgressBar) -> Result<Self> {
        let mut replay = Self { schema: 1, commits: Vec::new(), totals: BTreeMap::new() };
        let commits = repository.history(range)?;
        progress.set_length(commits.len() as u64);
        for (index, commit) in progress.wrap_iter(commits.into_iter()).enumerate() {
            if index % COMMITS_REMEMBERED == 0 {
                repository.forget();
            }
            let head = repository.snapshot(commit.id)?;
            let base = commit.parent.map_or_else(|| Ok(head.emptied()), |parent| repository.snapshot(parent))?;
            replay.add(
                commit,
                check::check(&Merge::direct(base, head), &Options { skips_unaffected_definitions: true, ..*options }),
            )?;
        }
        Ok(replay)
    }

    fn add(&mut self, commit: Commit, outcome: Result<Report>) -> Result<()> {
        let date = jiff::Timestamp::from_second(commit.seconds).unwrap_or_default().strftime("%Y-%m-%d").to_string();
        let mut entry = Entry {
            commit: commit.id.to_string(),
            date,
            subject: commit.subject,
            verdict: "error",
            claude_code: None,
            findings: Value::Array(Vec::new()),
            error: None,
            summary: String::new(),
        };
        match outcome {
            Err(error) => (entry.summary, entry.error) = (code(&format!("{error:#}")), Some(format!("{error:#}"))),
            Ok(report) => {
                for finding in &report.findings {
                    let totals = self.totals.entry(finding.rule.name).or_default();
                    totals.errors += usize::from(finding.counts_as(Level::Error));
                    totals.warnings += usize::from(finding.counts_as(Level::Warning));
                    totals.waived += usize::from(finding.waived.is_some());
                }
                let mut rules: Vec<&str> = report.findings.iter().map(|finding| finding.rule.name).collect();
                rules.dedup();
                entry = Entry {
                    verdict: report.verdict(),
                    claude_code: Some(report.claude_code.to_string()),
                    findings: serde_json::to_value(json::findings(&report))?,
                    summary: rules.join(", "),
                    ..entry
                };
            }
        }
        self.commits.push(entry);
        Ok(())
    }

    pub fn count(&self, verdict: &str) -> usize {
        self.commits.iter().filter(|entry| entry.verdict == verdict).count()
    }

    pub fn write(&self, page: &mut Page) {
        let row = |entry: &Entry| {
            [
                format!("{:.7}", entry.commit),
                entry.date.clone(),
                code(&excerpt(&entry.subject, 40)),
                entry.verdict.to_owned(),
                entry.summary.clone(),
            ]
        };
        page.table(
            ["Commit", "Date", "Subject", "Verdict", "Findings"],
            &self.commits.iter().filter(|entry| !entry.summary.is_empty()).map(row).collect::<Vec<_>>(),
        );
        let totals = self.totals.iter().map(|(rule, totals)| {
            [(*rule).to_owned(), totals.errors.to_string(), totals.warnings.to_string(), totals.waived.to_string()]
        });
        page.table(["Rule", "Errors", "Warnings", "Waived"], &totals.collect::<Vec<_>>());
        let assuming = self
            .commits
            .iter()
            .rev()
            .find_map(|entry| entry.claude_code.as_ref())
            .map(|version| format!(" (assuming Claude Code {version})"))
            .unwrap_or_default();
        page.line(&format!(
            "{}: {} would have been blocked, {} could not be checked{assuming}",
            counted(self.commits.len(), "commit"),
            self.count("fail"),
            self.count("error")
        ));
    }
}
