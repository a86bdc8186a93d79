//! Markdown: the step summary, the review's body and its comments.

use super::escape::{fence, is_printable, markdown, markdown_cell};
use super::{Group, Report, body, mermaid, reviews};
use crate::base::cause::Side;
use crate::base::finding::{Remedy, Suggestion};
use crate::base::release;
use crate::base::rule::Level;
use crate::base::wording::code;
use crate::policy;

const MAX_TABLE_ROWS: usize = 200;
const MAX_CAUSES_IN_A_COMMENT: usize = 3;
const MAX_HEADLINES_IN_A_COMMENT: usize = 5;

/// The whole report, in at most about `limit` bytes.
pub fn render(report: &Report, failed: bool, limit: usize) -> String {
    let groups = report.groups();
    let mut parts = body::parts(report, failed, &Vec::from_iter(&groups));
    if !report.is_welcome && (report.is_audit || report.is_watched()) {
        parts.push(map(report));
    }
    if report.is_audit {
        parts.push(folded("Every review", short_table(reviews::COLUMNS, &reviews::rows(&report.reviews))));
        parts.push(folded("Ways to start Claude Code", short_table(["Way in", "Forks", "Why"], &report.ways_in())));
        let roles = [("Reviewer", true), ("Worker", false)]
            .map(|(role, reviewers)| short_table([role, "Kind", "Evidence"], &report.roster(reviewers)));
        parts.push(folded("Roles", roles.join("\n")));
    }
    assemble(parts, report, limit)
}

/// A review's body, which holds the causes that have no comment of their own.
pub fn review_body(report: &Report, failed: bool, without_comment: &[&Group], limit: usize) -> String {
    assemble(body::parts(report, failed, without_comment), report, limit)
}

/// What the pull request that installs forkfence is told.
pub fn welcome(report: &Report) -> String {
    let purpose = "forkfence checks that this repository's Claude Code reviews run, and run without their author's conversation. \
                   It reports only what a pull request changes, so nothing below fails this one.";
    let warning = "**Forks are open.** Claude can hand a review to a fork subagent, which inherits the whole conversation. \
                   Until they are closed, a pull request that adds a reviewer will fail.";
    let edit = report.remedy.as_ref().map(|remedy| format!("{warning}\n{}", exact_text(remedy))).unwrap_or_default();
    format!("{purpose}\n\n{}\n{edit}", map(report))
}

pub fn map(report: &Report) -> String {
    format!("**{}**\n\n{}", markdown(&reviews::tally(&report.reviews)), mermaid::render(&report.reviews))
}

pub(super) fn folded(title: &str, body: String) -> String {
    if body.trim().is_empty() {
        String::new()
    } else {
        format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
    }
}

fn exact_text(remedy: &Remedy) -> String {
    let (file, command) = (markdown(&code(&remedy.path())), markdown(&code(&remedy.command())));
    let action = if remedy.has_settings { format!("add this to {file}") } else { format!("create {file} with this") };
    format!("\nTo close forks, run {command}, or {action}:\n\n```json\n{}```\n", Remedy::settings())
}

fn suggested(suggestion: &Suggestion, is_applicable: bool) -> String {
    let Suggestion { start_line, end_line, text } = suggestion;
    let fence = fence(text);
    let lines =
        if start_line == end_line { format!("line {start_line}") } else { format!("lines {start_line} to {end_line}") };
    match is_applicable {
        true => format!("\n{fence}suggestion\n{text}{fence}\n"),
        false if !is_printable(text) => "\nTo fix it, run `forkfence fix`.\n".to_owned(),
        false if text.is_empty() => format!("\nTo fix it, run `forkfence fix`, or delete {lines}.\n"),
        false => format!("\nTo fix it, run `forkfence fix`, or replace {lines} with:\n\n{fence}\n{text}{fence}\n"),
    }
}

fn assemble(parts: Vec<String>, report: &Report, limit: usize) -> String {
    let mut document = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if document.len() + part.len() > limit {
            document += "The rest does not fit here. Run `forkfence check` to see it.\n\n";
            break;
        }
        document += part;
        document += "\n";
    }
    document + &format!("<sub>Assuming Claude Code {}.</sub>\n", report.claude_code)
}

/// A comment on the line itself. Only there can a suggestion be applied with a click.
pub fn comment(group: &Group, applicable: bool) -> String {
    let headlines = group.headlines();
    let mut text = format!(
        "**{}**\n\n{}\n",
        markdown(&headlines[0]),
        group
            .explanation(MAX_CAUSES_IN_A_COMMENT)
            .iter()
            .map(|sentence| markdown(sentence))
            .collect::<Vec<_>>()
            .join(" ")
    );
    if headlines.len() > 1 {
        text += "\n";
        text += &list(&headlines[1..], MAX_HEADLINES_IN_A_COMMENT);
    }
    let is_safe_to_show =
        |suggestion: &&Suggestion| suggestion.text.len() < 10_000 && !suggestion.text.contains("<!-- forkfence");
    text.extend(group.suggestion().filter(is_safe_to_show).map(|suggestion| suggested(suggestion, applicable)));
    text.extend(group.remedy().map(exact_text));
    let lead = group.lead();
    let links = Vec::from_iter(group.rules().iter().map(|rule| link(&code(rule), &format!("rules.md#{rule}"))));
    let (level, decline) = match lead.level {
        _ if lead.waived.is_some() => ("waived", String::new()),
        Level::Error => {
            let waive = link("waive it", "policy.md#waivers");
            ("error", format!(". If this is meant, {waive} in `{}`, in a pull request of its own.", policy::PATH))
        }
        _ => ("warning", ". If this is meant, merge it as it is.".to_owned()),
    };
    text + &format!("\n<sub>{level}: {}{decline}</sub>\n", links.join(", "))
}

/// Only a release knows where its manual is.
fn link(text: &str, page: &str) -> String {
    release::manual().map_or_else(|| text.to_owned(), |manual| format!("[{text}]({manual}/{page})"))
}

/// A comment that names its own place.
pub(super) fn standalone(group: &Group) -> String {
    let cause = &group.lead().cause;
    format!(
        "---\n\n{}{}\n\n{}",
        markdown(&cause.place.quoted()),
        if cause.side == Side::Base { " (removed)" } else { "" },
        comment(group, false)
    )
}

/// Past `limit`, the rest are counted.
pub(super) fn list(items: &[String], limit: usize) -> String {
    let rest = (items.len() > limit).then(|| format!("And {} more.", items.len() - limit));
    items.iter().take(limit).chain(&rest).map(|item| format!("- {}\n", markdown(item))).collect()
}

fn short_table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    table(header, rows, MAX_TABLE_ROWS)
}

pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]], limit: usize) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    table.extend(
        rows.iter()
            .take(limit)
            .map(|row| format!("| {} |\n", row.each_ref().map(|cell| markdown_cell(cell)).join(" | "))),
    );
    if rows.len() > limit {
        table += &format!("\nAnd {} more.\n", rows.len() - limit);
    }
    table
}

/// The cause may quote anything, so it goes in a code block.
pub fn could_not_check(cause: &str) -> String {
    format!("### forkfence could not check\n\n{0}\n{cause}\n{0}\n", fence(cause))
}
