//! What the roll-out's pull request says, to someone who has never heard of forkfence.
//!
//! The summary of its changes stands between two markers, with its hash. Only that is ever rewritten, and
//! only while the hash shows that nobody has edited it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::base::wording::code;
use crate::commands::edit::plan::{Plan, Purpose};
use crate::commands::edit::setup::Setup;
use crate::report::escape::markdown;
use crate::report::markdown::{map, table};
use crate::source::sha256;

const MAX_FILES: usize = 50;
const MAX_NOTES: usize = 20;

const OPENING: &str = "forkfence checks that this repository's Claude Code reviews run, and run without their author's \
    conversation. Claude can hand a review to a *fork subagent*, which inherits that whole conversation and so tends to \
    agree with it. The check reports only what a pull request changes, and needs no model or key.";
const CLOSING: &str =
    "To decline, close this pull request. It is not opened again, and not updated once you push to it.";
const START: &str = "<!-- forkfence:summary ";
const END: &str = "<!-- forkfence:end -->";

pub fn new(summary: &str) -> String {
    format!("{OPENING}\n\n{}\n\n{CLOSING}\n", marked(summary))
}

/// With the summary renewed. If ours is gone or was edited, the new one goes below all that is there.
pub fn updated(body: &str, summary: &str) -> String {
    match untouched_summary(body) {
        Some(_) if !is_stale(body, summary) => body.to_owned(),
        Some(span) => [&body[..span.start], &marked(summary), &body[span.end..]].concat(),
        None => format!(
            "{body}\n\n---\n\n**This pull request was updated. It now makes these changes.**\n\n{}\n",
            marked(summary)
        ),
    }
}

pub fn is_stale(body: &str, summary: &str) -> bool {
    untouched_summary(body).is_some_and(|span| body[span].replace('\r', "") != marked(summary))
}

fn marked(summary: &str) -> String {
    let summary = summary.trim();
    format!("{START}{} -->\n\n{summary}\n\n{END}", &sha256(summary.as_bytes()).to_string()[..16])
}

fn untouched_summary(body: &str) -> Option<Range<usize>> {
    let start = body.rfind(START)?;
    let span = start..start + body[start..].find(END)? + END.len();
    // Saving the description in a browser changes its line ends.
    let found = body[span.clone()].replace('\r', "");
    (marked(found.split_once("-->")?.1.strip_suffix(END)?) == found).then_some(span)
}

pub fn summary(plan: &Plan, setup: &Setup) -> String {
    let mut reasons: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (purpose, path) in &plan.edits.purposes {
        reasons.entry(path).or_default().push(reason(*purpose, setup));
    }
    let rows = Vec::from_iter(reasons.into_iter().map(|(path, reasons)| [code(path), reasons.join(" ")]));
    let notes: String = plan.edits.notes.iter().take(MAX_NOTES).map(|note| format!("- {}\n", markdown(note))).collect();
    let parts =
        [table(["File", "Why"], &rows, MAX_FILES), notes, format!("Once this is merged:\n\n{}", map(&plan.left))];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn reason(purpose: Purpose, setup: &Setup) -> String {
    let reason = match purpose {
        Purpose::CloseForks => "Refuses fork subagents. Named agents work as before.",
        Purpose::GuardForks => {
            "Refuses a fork subagent when its task is a review. Each person needs `forkfence` installed to keep other forks."
        }
        Purpose::OnEdit => "Tells Claude when its edit breaks a review, wherever `forkfence` is installed.",
        Purpose::Policy => "The repository's policy, which a pull request cannot loosen for itself.",
        Purpose::CentralPolicy => {
            return format!(
                "Takes the organisation's policy from {}.",
                code(setup.extends.as_deref().unwrap_or_default())
            );
        }
        Purpose::Check => "Fails a pull request that stops a review, or takes away its independence.",
        Purpose::WarningCheck => "Comments on pull requests, and fails none.",
        Purpose::Enforce => "Makes forkfence fail on errors, where it only warned.",
        Purpose::Verify => {
            "Reads the record of each review's run, and says when the review did not happen. The review may skip this pull request, which edits its workflow."
        }
        Purpose::CodeOwners => {
            "A pull request runs its own copy of the workflow, so edits to it and to the policy need an owner's review."
        }
        Purpose::Repair => "Repairs an error that `forkfence audit` finds there.",
    };
    reason.to_owned()
}
