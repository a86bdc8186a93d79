//! Markdown: the step summary, the review's body and its comments.

use super::escape::{fence, is_printable, markdown, markdown_cell};
use super::{Group, Report, mermaid, reviews};
use crate::base::cause::Side;
use crate::base::finding::{Remedy, Suggestion};
use crate::base::rule::Level;
use crate::base::wording::code;

const MAX_TABLE_ROWS: usize = 200;
const MANUAL: &str = "https://github.com/forkfence/forkfence/blob/main/docs";

/// The whole report, in at most about `limit` bytes.
pub fn render(report: &Report, failed: bool, limit: usize) -> String {
    let mut parts = overview(report, failed);
    parts.extend(report.groups().iter().map(standalone));
    if !report.is_welcome && (report.is_audit || report.is_watched()) {
        parts.push(map(report));
    }
    if report.is_audit {
        parts.push(folded("Every review", short_table(["Review", "Standing", "Why"], &reviews::rows(&report.reviews))));
        parts.push(folded("Ways to start Claude Code", short_table(["Way in", "Forks", "Why"], &report.ways_in())));
        let roles = [("Reviewer", true), ("Worker", false)]
            .map(|(role, reviewers)| short_table([role, "Kind", "Evidence"], &report.roster(reviewers)));
        parts.push(folded("Roles", roles.join("\n")));
    }
    let policy: Vec<_> = report
        .policy
        .iter()
        .map(|setting| {
            [code(setting.key.name()), code(&setting.value), code(&format!("{}:{}", setting.source, setting.line))]
        })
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
        match failed {
            true if report.is_advisory => format!("### forkfence, advisory only: {}\n", report.tally()),
            true => format!("### forkfence failed: {}\n", report.tally()),
            false => format!("### forkfence passed: {}\n", report.tally()),
        },
        if report.is_welcome { welcome(report) } else { String::new() },
        short_table(["", "Before", "After"], &shifts),
        notes,
    ]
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

fn folded(title: &str, body: String) -> String {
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
        group.explanation().iter().map(|sentence| markdown(sentence)).collect::<Vec<_>>().join(" ")
    );
    if headlines.len() > 1 {
        text += "\n";
        text.extend(headlines[1..].iter().take(10).map(|headline| format!("- {}\n", markdown(headline))));
    }
    let is_safe_to_show =
        |suggestion: &&Suggestion| suggestion.text.len() < 10_000 && !suggestion.text.contains("<!-- forkfence");
    text.extend(group.suggestion().filter(is_safe_to_show).map(|suggestion| suggested(suggestion, applicable)));
    text.extend(group.remedy().map(exact_text));
    let lead = group.lead();
    let links: Vec<String> = group.rules().iter().map(|rule| format!("[`{rule}`]({MANUAL}/rules.md#{rule})")).collect();
    let (level, decline) = match lead.level {
        _ if lead.waived.is_some() => ("waived", String::new()),
        Level::Error => (
            "error",
            format!(". If this is meant, [waive it]({MANUAL}/policy.md#waivers) in a pull request of its own."),
        ),
        _ => ("warning", format!(". If this is meant, merge it as it is, or [turn the rule off]({MANUAL}/policy.md).")),
    };
    text + &format!("\n<sub>{level}: {}{decline}</sub>\n", links.join(", "))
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
