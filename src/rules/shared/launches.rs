//! How findings on a launch are worded and repaired.

use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::excerpt;
use crate::launch::{Launch, Style};
use crate::map::Map;
use crate::source::syntax::text;

pub fn finding(rule: Rule, launch: &Launch, predicate: &str, cause: Cause) -> Finding {
    let claim = Claim::Whole(format!("The launch at {} {predicate}", launch.place.quoted()));
    Finding::new(rule, &launch.place.path, claim, cause)
        .with_detail(&excerpt(&format!("{} {}", launch.prompt, launch.source), 300))
}

/// `cause` with a repair that edits the launch's own line, if that is shell and in the cause's file.
pub fn with_edit(cause: Cause, head: &Map, launch: &Launch, edit: impl Fn(&str) -> Option<String>) -> Cause {
    if launch.style != Style::Shell
        || cause.place.path != launch.place.path
        || launch.hook.as_ref() == Some(&launch.place)
    {
        return cause;
    }
    let source = head.text(&launch.place.path).unwrap_or_default();
    let line = text::line(&source, launch.place.line).and_then(edit);
    cause.with_repair(&source, line.and_then(|line| text::replace_line(&source, launch.place.line, &line)))
}
