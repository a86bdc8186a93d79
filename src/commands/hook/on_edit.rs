//! Tells Claude what its edit has just broken.
//!
//! The working tree is compared with itself, with only the edited files as they were committed. So what
//! is wrong elsewhere is on both sides, and is not blamed on this edit.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::edited::Edited;
use super::input::HookInput;
use super::told::Told;
use crate::base::cause::Side;
use crate::base::finding::{Finding, Voice};
use crate::base::wording::{code, counted};
use crate::check::{self, Options};
use crate::claude::guard::ON_EDIT_EVENT;
use crate::policy::central::Unread;
use crate::report::escape::{self, fence, is_printable, one_line};
use crate::report::{Group, Report};
use crate::source::git::Repository;
use crate::source::merge::Merge;
use crate::source::{Snapshot, path};

const MAX_CAUSES: usize = 5;
const MAX_SENTENCES: usize = 3;
const MAX_SUGGESTED_BYTES: usize = 1000;

/// What to print, which is mostly nothing.
pub fn answer(call: &HookInput) -> Result<String> {
    let Some(Edited { root, paths }) = Edited::by(call) else { return Ok(String::new()) };
    let mut repository = Repository::discover(&root)?;
    let now = repository.working_tree()?;
    let committed = repository.commit("HEAD").map_or(Ok(now.emptied()), |head| repository.snapshot(head))?;
    let mut changes = committed.changes(&now)?;
    changes.retain(|change| paths.iter().any(|edited| path::below(&change.path, edited).is_some()));
    let told = Told::of(&root, &call.session_id, &paths)?;
    if changes.is_empty() {
        return told.keep(&BTreeSet::new()).map(|()| String::new());
    }
    let base = now.edited(changes.into_iter().map(|change| (change.path, change.old)).collect());
    let mut report = faults(&base, &now)?;
    let mut known = told.fingerprints();
    // What a person had left uncommitted in this file is not Claude's work.
    if let Some(original) = call.tool_response["originalFile"].as_str()
        && !report.findings.is_empty()
        && told.is_first_edit()
        && base.bytes(&paths[0])?.as_deref() != Some(original.as_bytes())
        && let Some(before) = now.with_text(&paths[0], original)?
    {
        known.extend(faults(&base, &before)?.findings.iter().map(Finding::fingerprint));
    }
    if let Err(error) = told.keep(&report.findings.iter().map(Finding::fingerprint).collect()) {
        tracing::warn!("this may be said again: {}", escape::error(&error));
    }
    report.findings.retain(|finding| !known.contains(&finding.fingerprint()));
    if report.findings.is_empty() {
        return Ok(String::new());
    }
    let output = json!({"hookEventName": ON_EDIT_EVENT, "additionalContext": message(&report.groups())});
    Ok(escape::json(&json!({"hookSpecificOutput": output})))
}

/// Without what is waived or usually meant. The work must not wait for the network, so no central policy is read.
fn faults(base: &Snapshot, head: &Snapshot) -> Result<Report> {
    let mut report = check::check(&Merge::direct(base.clone(), head.clone()), &Options::new(&Unread))?;
    report.findings.retain(|finding| finding.waived.is_none() && finding.voice() == Voice::Comment);
    Ok(report)
}

fn message(groups: &[Group]) -> String {
    let mut parts = vec!["forkfence checked this edit against the repository's Claude Code reviews.".to_owned()];
    parts.extend(groups.iter().take(MAX_CAUSES).map(fault));
    if groups.len() > MAX_CAUSES {
        parts.push(format!("`forkfence check` shows {}.", counted(groups.len() - MAX_CAUSES, "more cause")));
    }
    parts.push("Mend it now or, if the user asked for this, tell them what it costs.".to_owned());
    parts.join("\n\n")
}

fn fault(group: &Group) -> String {
    let lead = group.lead();
    let removed = if lead.cause.side == Side::Base { " (a line that was removed)" } else { "" };
    let sentences =
        group.headlines().into_iter().map(|headline| headline + ".").chain(group.explanation(MAX_SENTENCES));
    let mut text = one_line(&format!(
        "{} at {}{removed} [{}]: {}",
        lead.level.name(),
        lead.cause.place.quoted(),
        group.rules().join(", "),
        sentences.collect::<Vec<_>>().join(" ")
    ));
    if let Some(edit) =
        group.suggestion().filter(|edit| edit.text.len() < MAX_SUGGESTED_BYTES && is_printable(&edit.text))
    {
        let (file, fence) = (one_line(&code(&lead.cause.place.path)), fence(&edit.text));
        let (start, end) = (edit.start_line, edit.end_line);
        let lines = if start == end { format!("line {start}") } else { format!("lines {start} to {end}") };
        text += &format!("\nTo mend it, replace {lines} of {file} with:\n{fence}\n{}{fence}", edit.text);
    }
    text
}
