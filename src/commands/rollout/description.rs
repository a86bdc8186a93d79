//! What the roll-out's pull request says, to someone who has never heard of forkfence.

use crate::base::wording::code;
use crate::claude::SETTINGS_PATH;
use crate::commands::edit::init::{Strictness, Wishes};
use crate::commands::edit::{Plan, Rewrite};
use crate::policy;
use crate::report::escape::markdown;
use crate::report::markdown::{map, table};

const MAX_FILES: usize = 50;
const MAX_NOTES: usize = 20;

const PURPOSE: &str = "forkfence checks that this repository's Claude Code reviews run, and run without their author's \
    conversation. Claude can hand a review to a *fork subagent*, which inherits that whole conversation and so tends to \
    agree with it. The check reports only what a pull request changes, and needs no model or key.";

pub fn write(plan: &Plan, rewrites: &[Rewrite], wishes: &Wishes) -> String {
    let rows: Vec<_> = rewrites.iter().map(|rewrite| [code(&rewrite.path), reason(rewrite, wishes)]).collect();
    let notes: String = plan.notes.iter().take(MAX_NOTES).map(|note| format!("- {}\n", markdown(note))).collect();
    let parts = [
        format!("{PURPOSE}\n"),
        table(["File", "Why"], &rows, MAX_FILES),
        notes,
        format!("Once this is merged:\n\n{}", map(&plan.left)),
        "To decline, close this pull request. It is not opened again, and not updated once you push to it.\n"
            .to_owned(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn reason(rewrite: &Rewrite, wishes: &Wishes) -> String {
    let path = &*rewrite.path;
    let is_new_workflow = path.starts_with(".github/workflows/") && rewrite.old.is_empty();
    let reason = if path.ends_with(SETTINGS_PATH) && wishes.guard.is_some() {
        "Refuses a fork subagent when its task is a review. Each person needs `forkfence` installed to keep other forks."
    } else if path.ends_with(SETTINGS_PATH) {
        "Refuses fork subagents. Named agents work as before."
    } else if let (policy::PATH, Some(central)) = (path, wishes.extends) {
        return format!("Takes the organisation's policy from {}.", code(central));
    } else if path == policy::PATH {
        "Keeps a later change from undoing that."
    } else if path.ends_with("CODEOWNERS") {
        "A pull request runs its own copy of the workflow, so edits to it and to the policy need an owner's review."
    } else if is_new_workflow && wishes.strictness == Strictness::WarnOnly {
        "Comments on pull requests, and fails none."
    } else if is_new_workflow {
        "Fails a pull request that stops a review, or takes away its independence."
    } else if wishes.strictness == Strictness::Enforce && path.starts_with(".github/workflows/") {
        "Makes the check fail on errors, where it only warned."
    } else {
        "Repairs an error that `forkfence audit` finds there."
    };
    reason.to_owned()
}
