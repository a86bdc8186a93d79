//! Markdown: the step summary, the review's body and its comments.

use super::escape::{fence, markdown, markdown_cell};
use super::{Group, Report};
use crate::base::catalog::Level;
use crate::base::cause::Side;
use crate::base::wording::code;

const MAX_TABLE_ROWS: usize = 200;

/// The whole report, in at most about `limit` bytes.
pub fn render(report: &Report, failed: bool, limit: usize) -> String {
    let mut parts = overview(report, failed);
    parts.extend(report.groups().iter().map(standalone));
    if report.is_audit {
        parts.push(short_table(["Way in", "Forks", "Why"], &report.ways_in()));
        parts.push(short_table(["Must start fresh", "Kind", "Why"], &report.roster(true)));
        parts.push(short_table(["May inherit", "Kind", "Why"], &report.roster(false)));
    }
    let policy: Vec<_> = report
        .policy
        .iter()
        .map(|setting| [code(setting.key), code(&setting.value), code(&format!("{}:{}", setting.source, setting.line))])
        .collect();
    parts.push(short_table(["Policy", "Value", "From"], &policy));
    assemble(parts, report, limit)
}

/// A review's body: the overview, then the causes that have no comment of their own.
pub fn review_body(report: &Report, failed: bool, without_comment: &[&Group], limit: usize) -> String {
    let mut parts = overview(report, failed);
    parts.extend(without_comment.iter().map(|group| standalone(group)));
    assemble(parts, report, limit)
}

fn overview(report: &Report, failed: bool) -> Vec<String> {
    let shifts: Vec<_> = report
        .shifts
        .iter()
        .take(30)
        .map(|shift| [shift.what.clone(), shift.before.clone(), shift.after.clone()])
        .collect();
    let notes: String = report.notes.iter().take(50).map(|note| format!("- {}\n", markdown(note))).collect();
    vec![
        format!("### forkfence {}: {}\n", if failed { "failed" } else { "passed" }, report.tally()),
        short_table(["", "Before", "After"], &shifts),
        notes,
    ]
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
        group.explanation().iter().map(|sentence| markdown(sentence)).collect::<Vec<_>>().join(" ")
    );
    if headlines.len() > 1 {
        text += "\n";
        text.extend(headlines[1..].iter().take(10).map(|headline| format!("- {}\n", markdown(headline))));
    }
    if let Some(suggestion) = group
        .suggestion()
        .filter(|suggestion| suggestion.text.len() < 10_000 && !suggestion.text.contains("<!-- forkfence"))
    {
        let fence = fence(&suggestion.text);
        let lines = if suggestion.start_line == suggestion.end_line {
            format!("line {}", suggestion.start_line)
        } else {
            format!("lines {} to {}", suggestion.start_line, suggestion.end_line)
        };
        text += &match applicable {
            true => format!("\n{fence}suggestion\n{}{fence}\n", suggestion.text),
            false if suggestion.text.is_empty() => format!("\nTo fix it, delete {lines}.\n"),
            false => format!("\nTo fix it, replace {lines} with:\n\n{fence}\n{}{fence}\n", suggestion.text),
        };
    }
    let lead = group.lead();
    let level = if lead.waived.is_some() { "waived" } else { lead.level.max(Level::Warning).name() };
    text + &format!("\n<sub>{level}: {}</sub>\n", group.rules().into_iter().map(code).collect::<Vec<_>>().join(", "))
}

/// A comment that names its own place.
fn standalone(group: &Group) -> String {
    let cause = &group.lead().cause;
    format!(
        "---\n\n{}{}\n\n{}",
        markdown(&cause.place.quoted()),
        if cause.side == Side::Base { " (removed)" } else { "" },
        comment(group, false)
    )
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
