//! Workflow commands that put findings on a run and beside the diff.

use super::{Group, Report, escape};
use crate::base::cause::Side;
use crate::base::rule::Level;

const MAX_CAUSES: usize = 3;

struct Annotation {
    /// `Off` is a notice.
    level: Level,
    path: String,
    line: u32,
    title: String,
    message: String,
}

impl Annotation {
    fn of(group: &Group) -> Self {
        let lead = group.lead();
        let place = &lead.cause.place;
        let removed = (lead.cause.side == Side::Base).then(|| format!("(Line {} of the base.)", place.line));
        let sentences = group
            .headlines()
            .into_iter()
            .map(|headline| headline + ".")
            .chain(group.explanation(MAX_CAUSES))
            .chain(removed);
        Self {
            level: if lead.waived.is_some() { Level::Off } else { lead.level },
            path: place.path.clone(),
            line: if lead.cause.side == Side::Base { 1 } else { place.line },
            title: group.rules().join(", "),
            message: sentences.map(|sentence| escape::one_line(&sentence)).collect::<Vec<_>>().join("\n"),
        }
    }
}

pub fn render(report: &Report) -> String {
    let line = |annotation: Annotation| {
        let command = if annotation.level == Level::Off { "notice" } else { annotation.level.name() };
        format!(
            "::{command} file={},line={},title={}::{}\n",
            property(&annotation.path),
            annotation.line,
            property(&annotation.title),
            data(&annotation.message)
        )
    };
    report.groups().iter().map(Annotation::of).map(line).collect()
}

pub fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&escape::one_line(text)).replace(':', "%3A").replace(',', "%2C")
}
