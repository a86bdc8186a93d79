//! A fleet as a table, as CSV and as one HTML page.

use anyhow::Result;
use base64::Engine;
use serde::Serialize;

use super::{Fleet, Stage, State, Unreadable};
use crate::base::wording::{code, counted};
use crate::claude::posture::Forks;
use crate::commands::edit::ci_reviews::CiReview;
use crate::commands::rollout::reading;
use crate::report::escape::one_line;
use crate::report::page::Page;
use crate::source::sha256;

/// One repository in words. The fields are the columns of the CSV, so new ones go at the end.
#[derive(Default, Serialize)]
struct Row {
    repository: String,
    forks: String,
    required: String,
    errors: String,
    warnings: String,
    reviewers: String,
    rules: String,
    waivers: String,
    open_launches: String,
    problem: String,
    stage: String,
    reviews: String,
    verified: String,
    unverified: String,
}

const CSV_HEADER: &str = "repository,forks,required,errors,warnings,reviewers,rules,waivers,open_launches,problem,stage,reviews,verified,unverified";

impl State {
    fn row(&self) -> Row {
        let findings = self.findings.as_array().into_iter().flatten();
        let mut rules: Vec<&str> = findings.filter_map(|finding| finding["rule"].as_str()).collect();
        rules.dedup();
        let forks = match (self.declared, self.uses_claude_code) {
            (true, _) => self.forks.name().to_owned(),
            (false, true) => format!("{}, undeclared", self.forks.name()),
            (false, false) => "no Claude Code files".to_owned(),
        };
        let open = self.launches.iter().filter(|launch| launch.forks == Forks::Open.name()).count();
        let reviews: Vec<String> =
            self.reviews.iter().map(|(standing, count)| format!("{count} {}", standing.name())).collect();
        let unverified =
            Vec::from_iter(self.unverified().map(|review| format!("{}:{}", review.place.path, review.place.line)));
        let in_ci = self.ci_reviews.len();
        Row {
            repository: self.repository.clone(),
            forks,
            required: self.required.name().to_owned(),
            errors: self.errors.to_string(),
            warnings: self.warnings.to_string(),
            reviewers: self.reviewers.join(", "),
            rules: rules.join(", "),
            waivers: self.waivers.join("; "),
            open_launches: format!("{open} of {}", self.launches.len()),
            problem: String::new(),
            stage: self.stage.name().to_owned(),
            reviews: reviews.join(", "),
            verified: if in_ci == 0 { String::new() } else { format!("{} of {in_ci}", in_ci - unverified.len()) },
            unverified: unverified.join(", "),
        }
    }

    fn unverified(&self) -> impl Iterator<Item = &CiReview> {
        self.ci_reviews.iter().filter(|review| !review.verified)
    }
}

impl Unreadable {
    fn row(&self) -> Row {
        let (repository, problem) = (self.repository.clone(), self.error.clone());
        Row { repository, forks: "unreadable".to_owned(), required: "unknown".to_owned(), problem, ..Row::default() }
    }
}

impl Fleet {
    fn rows(&self) -> Vec<Row> {
        self.repositories.iter().map(State::row).chain(self.unreadable.iter().map(Unreadable::row)).collect()
    }

    fn summary(&self) -> String {
        let count = |test: &dyn Fn(&State) -> bool| {
            self.repositories.iter().filter(|state| state.uses_claude_code && test(state)).count()
        };
        let stages = Stage::ALL.map(|stage| format!("{} {}", count(&|state| state.stage == stage), stage.name()));
        format!(
            "{} read, {} unreadable, {} archived. Of the {} that use Claude Code, {} have forks open and {} have errors. \
             The check: {}. Assuming Claude Code {}.",
            counted(self.repositories.len(), "repository"),
            self.unreadable.len(),
            self.archived.len(),
            count(&|_| true),
            count(&|state| state.forks == Forks::Open),
            count(&|state| state.errors > 0),
            stages.join(", "),
            self.claude_code,
        )
    }

    pub fn write(&self, page: &mut Page, lists_launches: bool) {
        let cells = |state: &State| {
            let Row { repository, stage, forks, required, reviews, errors, warnings, open_launches, verified, .. } =
                state.row();
            [
                code(&repository),
                stage,
                required,
                forks,
                errors,
                warnings,
                state.waivers.len().to_string(),
                open_launches,
                verified,
                reviews,
            ]
        };
        page.table(
            [
                "Repository",
                "Stage",
                "Required",
                "Forks",
                "Errors",
                "Warnings",
                "Waivers",
                "Open launches",
                "Verified",
                "Reviews",
            ],
            &self.repositories.iter().map(cells).collect::<Vec<_>>(),
        );
        let unverified = self
            .repositories
            .iter()
            .flat_map(|state| state.unverified().map(|review| [code(&state.repository), review.place.quoted()]));
        page.table(["Repository", "Review that is not verified"], &unverified.collect::<Vec<_>>());
        if lists_launches {
            reading::list_launches(page, self.repositories.iter().map(|state| (&*state.repository, &*state.launches)));
        }
        let failures = self.unreadable.iter().map(|failure| [code(&failure.repository), code(&failure.error)]);
        page.table(["Could not read", "Why"], &failures.collect::<Vec<_>>());
        page.line(&self.summary());
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
        writer.write_record(CSV_HEADER.split(','))?;
        for row in self.rows() {
            let cells = serde_json::to_value(row)?;
            writer
                .write_record(CSV_HEADER.split(',').map(|column| inert(cells[column].as_str().unwrap_or_default())))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    pub fn html(&self) -> Result<String> {
        let script = include_str!("page.js");
        let hash = base64::engine::general_purpose::STANDARD.encode(sha256(script.as_bytes()).as_bytes());
        let values = serde_json::json!({"org": self.org, "summary": self.summary(), "rows": self.rows(), "script": script, "hash": hash});
        // The name's ending turns on escaping.
        let page = minijinja::Environment::new().render_named_str(
            "page.html",
            include_str!("page.html"),
            minijinja::value::Serde(values),
        )?;
        Ok(page + "\n")
    }
}

/// A spreadsheet runs a cell that starts like a formula.
fn inert(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    one_line(&if is_formula { format!("'{cell}") } else { cell.to_owned() })
}
