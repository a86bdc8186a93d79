//! A review's body, and the top of the step summary: one screen, with the rest folded.

use super::markdown::{folded, list, standalone, table, welcome};
use super::{Group, Report};
use crate::base::wording::counted;

/// Further comments are shown whole only while all of them stay within this many lines of `LINE_BYTES`.
const MAX_SHOWN_COMMENT_LINES: usize = 30;
const LINE_BYTES: usize = 120;
const MAX_SHOWN_ROWS: usize = 6;
const MAX_SHOWN_NOTES: usize = 2;
/// In each fold. `forkfence check` prints the rest.
const MAX_FOLDED_ITEMS: usize = 20;
const ROW_COLUMNS: [&str; 3] = ["Change", "Where", "Rule"];

/// `groups` are the causes that have no comment on a line.
pub fn parts(report: &Report, failed: bool, groups: &[&Group]) -> Vec<String> {
    let verdict = match failed {
        true if report.is_advisory => "forkfence, advisory only",
        true => "forkfence failed",
        false => "forkfence passed",
    };
    let mut parts = vec![format!("### {verdict}: {}\n", report.tally())];
    parts.extend(report.is_welcome.then(|| welcome(report)));
    // An audit is read as a document, and has already taken alike causes together.
    let room = if report.is_audit { usize::MAX } else { MAX_SHOWN_COMMENT_LINES };
    let (rows, shown) = (report.rows(), comments_that_fit(groups, room));
    let (rows, more_rows) = rows.split_at(rows.len().min(MAX_SHOWN_ROWS));
    let (notes, more_notes) = report.notes.split_at(report.notes.len().min(MAX_SHOWN_NOTES));
    let more_causes = Vec::from_iter(groups[shown.len()..].iter().map(|group| in_brief(group)));
    let shifts =
        Vec::from_iter(report.shifts.iter().map(|shift| [&shift.what, &shift.before, &shift.after].map(String::clone)));
    parts.extend([table(ROW_COLUMNS, rows, MAX_SHOWN_ROWS), list(notes, MAX_SHOWN_NOTES)]);
    parts.extend(shown);
    parts.extend([
        folded(&counted(more_causes.len(), "more problem"), list(&more_causes, MAX_FOLDED_ITEMS)),
        folded(&counted(more_rows.len(), "more change"), table(ROW_COLUMNS, more_rows, MAX_FOLDED_ITEMS)),
        folded(&counted(more_notes.len(), "more note"), list(more_notes, MAX_FOLDED_ITEMS)),
        folded("Before and after", table(["", "Before", "After"], &shifts, MAX_FOLDED_ITEMS)),
        folded("Policy", table(["Key", "Value", "From"], &report.policy_rows(), MAX_FOLDED_ITEMS)),
    ]);
    parts
}

/// The first always does.
fn comments_that_fit(groups: &[&Group], room: usize) -> Vec<String> {
    let mut lines = 0;
    let fits = |comment: &String| {
        let is_first = lines == 0;
        lines += comment.lines().map(|line| line.len().div_ceil(LINE_BYTES).max(1)).sum::<usize>();
        is_first || lines <= room
    };
    groups.iter().map(|group| standalone(group)).take_while(fits).collect()
}

fn in_brief(group: &Group) -> String {
    let lead = group.lead();
    format!("{} ({}): {}. {}", lead.cause.place.quoted(), lead.level.name(), group.headlines()[0], lead.cause.text)
}
