//! A fleet as a table, as CSV and as one HTML page.

use anyhow::Result;
use base64::Engine;

use super::{Fleet, Required, State};
use crate::base::wording::{code, counted};
use crate::claude::posture::Forks;
use crate::report::escape::{html, one_line};
use crate::report::page::Page;

const HEADER: [&str; 10] = [
    "Repository",
    "Forks",
    "Required",
    "Errors",
    "Warnings",
    "Reviewers",
    "Rules",
    "Waivers",
    "Open launches",
    "Problem",
];

impl State {
    fn row(&self) -> [String; 10] {
        let mut rules: Vec<&str> =
            self.findings.as_array().into_iter().flatten().filter_map(|finding| finding["rule"].as_str()).collect();
        rules.dedup();
        let forks = match (self.declared, self.uses_claude_code) {
            (true, _) => self.forks.name().to_owned(),
            (false, true) => format!("{}, undeclared", self.forks.name()),
            (false, false) => "no Claude Code files".to_owned(),
        };
        let launches = self
            .launches
            .as_ref()
            .map(|all| format!("{} of {}", all.iter().filter(|launch| launch.forks == "open").count(), all.len()));
        [
            self.repository.clone(),
            forks,
            self.required.name().to_owned(),
            self.errors.to_string(),
            self.warnings.to_string(),
            self.reviewers.join(", "),
            rules.join(", "),
            self.waivers.join("; "),
            launches.unwrap_or_default(),
            String::new(),
        ]
    }
}

impl Fleet {
    /// Every repository, those that could not be read included.
    fn rows(&self) -> impl Iterator<Item = [String; 10]> {
        let unreadable = self.unreadable.iter().map(|failure| {
            let mut row: [String; 10] = Default::default();
            (row[0], row[1], row[2], row[9]) =
                (failure.repository.clone(), "unreadable".to_owned(), "unknown".to_owned(), failure.error.clone());
            row
        });
        self.repositories.iter().map(State::row).chain(unreadable)
    }

    fn summary(&self) -> String {
        let count = |test: fn(&State) -> bool| {
            self.repositories.iter().filter(|state| state.uses_claude_code && test(state)).count()
        };
        format!(
            "{} read, {} unreadable, {} archived. Of the {} that use Claude Code, {} have forks open, {} have errors and {} require the check. Assuming Claude Code {}.",
            counted(self.repositories.len(), "repository"),
            self.unreadable.len(),
            self.archived.len(),
            count(|_| true),
            count(|state| state.forks == Forks::Open),
            count(|state| state.errors > 0),
            count(|state| state.required == Required::Yes),
            self.claude_code,
        )
    }

    pub fn write(&self, page: &mut Page) {
        let row = |state: &State| {
            let [name, forks, required, errors, warnings, _, rules, _, launches, _] = state.row();
            [
                code(&name),
                forks,
                required,
                state.reviewers.len().to_string(),
                errors,
                warnings,
                state.waivers.len().to_string(),
                launches,
                rules,
            ]
        };
        page.table(
            ["Repository", "Forks", "Required", "Reviewers", "Errors", "Warnings", "Waivers", "Open launches", "Rules"],
            &self.repositories.iter().map(row).collect::<Vec<_>>(),
        );
        page.table(
            ["Could not read", "Why"],
            &self
                .unreadable
                .iter()
                .map(|failure| [code(&failure.repository), code(&failure.error)])
                .collect::<Vec<_>>(),
        );
        page.line(&self.summary());
    }

    pub fn csv(&self) -> Result<String> {
        // A spreadsheet runs a cell that starts like a formula.
        let inert = |cell: String| {
            if cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
                format!("'{cell}")
            } else {
                cell
            }
        };
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
        writer.write_record(HEADER.map(|name| name.to_lowercase().replace(' ', "_")))?;
        self.rows().try_for_each(|row| writer.write_record(row.map(|cell| inert(one_line(&cell)))))?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    pub fn html(&self) -> String {
        let script = include_str!("page.js");
        let hash =
            base64::engine::general_purpose::STANDARD.encode(crate::source::sha256(script.as_bytes()).as_bytes());
        let header: String =
            HEADER.iter().map(|name| format!("<th scope=\"col\"><button>{name}</button></th>")).collect();
        let row = |row: [String; 10]| {
            let class = if !row[9].is_empty() || row[3] != "0" { " class=\"failing\"" } else { "" };
            format!(
                "<tr{class}>{}</tr>\n",
                row.iter().map(|cell| format!("<td>{}</td>", html(cell))).collect::<String>()
            )
        };
        let parts = [
            ("{org}", html(&self.org)),
            ("{summary}", html(&self.summary())),
            ("{hash}", hash),
            ("{header}", header),
            ("{rows}", self.rows().map(row).collect()),
            ("{script}", script.to_owned()),
        ];
        parts.iter().fold(include_str!("page.html").to_owned(), |page, (slot, text)| page.replace(slot, text))
    }
}
