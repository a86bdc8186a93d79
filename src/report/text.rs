//! The report for a terminal, with each offending line shown as a compiler would show it.

use annotate_snippets::{AnnotationKind, Origin, Patch, Renderer, Snippet};
use unicode_width::UnicodeWidthStr;

use super::escape::one_line;
use super::{Group, Report, reviews};
use crate::base::cause::Side;
use crate::base::rule::Level;
use crate::base::wording::excerpt;

const MAX_COLUMN_WIDTH: usize = 44;
const MAX_CAUSES: usize = 12;

/// With colour codes, which the stream that prints it strips where they are not wanted.
pub fn render(report: &Report) -> String {
    let mut out = String::new();
    if report.is_audit {
        out += &format!("{}\n\n", bold(&reviews::tally(&report.reviews)));
    }
    let renderer = Renderer::styled();
    out.extend(report.groups().iter().map(|group| diagnostic(group, &renderer) + "\n\n"));
    if report.is_audit {
        out += &table(reviews::COLUMNS, &reviews::rows(&report.reviews));
        out += &table(["Way in", "Forks", "Why"], &report.ways_in());
        out += &table(["Reviewer", "Kind", "Evidence"], &report.roster(true));
        out += &table(["Worker", "Kind", "Evidence"], &report.roster(false));
    }
    out += &table(["Change", "Where", "Rule"], &report.rows());
    out += &table(["Policy", "Value", "From"], &report.policy_rows());
    if !report.findings.is_empty() {
        out += "`forkfence explain RULE` says more, with an example and its fix.\n\n";
    }
    out + &closing_lines(report)
}

/// The notes and the verdict.
pub fn closing_lines(report: &Report) -> String {
    let out: String = report.notes.iter().map(|note| format!("{}: {}\n", bold("note"), one_line(note))).collect();
    out + &verdict_line(report)
}

pub fn verdict_line(report: &Report) -> String {
    let verdict = match report.fails_at(Level::Error) {
        true if report.is_advisory => "advisory",
        true => "failed",
        false => "passed",
    };
    format!("{}: {} (assuming Claude Code {})\n", bold(verdict), report.tally(), report.claude_code)
}

pub fn bold(text: &str) -> String {
    let style = anstyle::Style::new().bold();
    format!("{style}{text}{style:#}")
}

fn diagnostic(group: &Group, renderer: &Renderer) -> String {
    use annotate_snippets::Level as Style;
    let lead = group.lead();
    let style = match lead.level {
        _ if lead.waived.is_some() => Style::NOTE,
        Level::Error => Style::ERROR,
        _ => Style::WARNING,
    };
    let headlines: Vec<String> = group.headlines().iter().map(|headline| one_line(headline)).collect();
    let (place, rules) = (&lead.cause.place, group.rules().join(", "));
    let path = one_line(&place.path);
    let mut main = annotate_snippets::Group::with_title(style.primary_title(&*headlines[0]).id(&*rules));
    let source = lead
        .source_line
        .as_deref()
        .map(|line| one_line(&line.replace('\t', " ").chars().take(2000).collect::<String>()));
    main = match &source {
        Some(source) => {
            let start = place
                .column
                .and_then(|column| source.char_indices().nth(column as usize - 1))
                .map_or(source.len() - source.trim_start().len(), |(at, _)| at);
            let label = (lead.cause.side == Side::Base).then_some("removed by this change");
            let mark = AnnotationKind::Primary.span(start..source.trim_end().len().max(start)).label(label);
            main.element(Snippet::source(source).path(&*path).line_start(place.line as usize).annotation(mark))
        }
        None => main.element(Origin::path(&*path)),
    };
    let others = headlines[1..].iter().map(|headline| format!("{headline}."));
    let mut parts = vec![
        main.elements(
            group
                .explanation(MAX_CAUSES)
                .into_iter()
                .chain(others)
                .chain(group.remedy().and_then(|_| group.command()))
                .map(|note| Style::NOTE.message(one_line(&note))),
        ),
    ];
    if let Some((suggestion, source)) = group.suggestion().zip(source.as_ref()) {
        let replacement =
            suggestion.text.lines().map(|line| one_line(&excerpt_line(line))).collect::<Vec<_>>().join("\n");
        parts.push(if suggestion.start_line == suggestion.end_line {
            Style::HELP.secondary_title("this fixes it").element(
                Snippet::source(source)
                    .path(&*path)
                    .line_start(place.line as usize)
                    .patch(Patch::new(0..source.len(), replacement)),
            )
        } else {
            annotate_snippets::Group::with_title(Style::HELP.secondary_title("`forkfence fix` repairs it"))
        });
    }
    renderer.render(&parts)
}

fn excerpt_line(line: &str) -> String {
    if line.len() > 2000 { excerpt(line, 2000) } else { line.replace('\t', " ") }
}

/// Aligned columns under a bold header, and a blank line. Nothing if there are no rows.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let measured = |cell: &String| {
        let cell = one_line(&cell.replace('`', ""));
        (cell.width(), cell)
    };
    let rows = Vec::from_iter(rows.iter().map(|row| row.each_ref().map(measured)));
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].0)
            .filter(|width| *width <= MAX_COLUMN_WIDTH)
            .fold(header[column].len(), usize::max)
    });
    let write = |out: &mut String, cells: &[(usize, String); N]| {
        for ((width, cell), column) in cells.iter().zip(widths) {
            out.push_str(cell);
            out.extend(std::iter::repeat_n(' ', column.saturating_sub(*width) + 2));
        }
        out.truncate(out.trim_end_matches(' ').len());
    };
    let mut title = String::new();
    write(&mut title, &header.map(|name| (name.len(), name.to_owned())));
    let mut out = bold(&title);
    for row in &rows {
        out.push('\n');
        write(&mut out, row);
    }
    out + "\n\n"
}
