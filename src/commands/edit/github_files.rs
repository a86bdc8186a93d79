//! What `init` writes under `.github`. A file that is there is added to, and never replaced.

use anyhow::Result;

use super::init::{Strictness, Wishes};
use crate::base::wording::code;
use crate::claude::posture::Posture;
use crate::policy::workflow::{self, Step};
use crate::source::syntax::text;
use crate::source::{Entry, Snapshot, path};
use crate::{policy, rules};

pub const DEFAULT_ACTION: &str = "forkfence/forkfence@v0";
const WORKFLOW_PATH: &str = ".github/workflows/forkfence.yml";
const STARTER_POLICY: &str =
    "# The policy is read from the base branch, so a pull request cannot excuse itself.\nversion: 1\n";
const WARN_ONLY: &str = "        with:\n          fail-on: never\n";
/// GitHub reads only the first of these that exists.
const CODE_OWNERS_PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// Whether a name can be written into YAML as it is.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "./@_-:".contains(c))
}

pub fn with_policy(
    snapshot: Snapshot,
    focus: &str,
    posture: &Posture,
    wishes: &Wishes,
    notes: &mut Vec<String>,
) -> Result<Snapshot> {
    let file = match policy::read(&snapshot, rules::ALL)? {
        Ok(file) => file,
        Err(cause) => {
            notes.push(format!("{} is left alone, and is unreadable. {}", cause.place.quoted(), cause.text));
            return Ok(snapshot);
        }
    };
    if let Some(require) = file.require.as_ref().filter(|require| !require.value.is_met_by(posture)) {
        notes.push(format!(
            "{} requires `{}`, which this does not meet. Lower that first, in a pull request of its own.",
            require.place.quoted(),
            require.value.name()
        ));
    }
    let mut lines = if file.exists { String::new() } else { STARTER_POLICY.to_owned() };
    match (wishes.extends, &file.extends) {
        (Some(wanted), None) => lines += &format!("extends: {wanted}\n"),
        (Some(wanted), Some(other)) if !other.value.eq_ignore_ascii_case(wanted) => {
            notes.push(format!("{} is left alone, and extends {}.", other.place.quoted(), code(&other.value)));
        }
        _ => {}
    }
    if !file.exists && focus.is_empty() {
        lines += &format!("require: {}\n", wishes.forks().name());
    }
    let path = if file.exists { &file.origin } else { policy::PATH };
    let after = with_lines(&snapshot, path, &lines)?;
    if policy::read(&after, rules::ALL)?.is_ok() {
        return Ok(after);
    }
    notes.push(format!("{} is left alone, because a line cannot be added to it. Add `extends` there.", code(path)));
    Ok(snapshot)
}

pub fn with_workflow(mut snapshot: Snapshot, wishes: &Wishes, notes: &mut Vec<String>) -> Result<Snapshot> {
    let steps = forkfence_steps(&snapshot)?;
    if steps.is_empty() && snapshot.entry(WORKFLOW_PATH).is_some() {
        notes.push(format!("{} is left alone, since it is there already.", code(WORKFLOW_PATH)));
    } else if steps.is_empty() {
        return with_lines(&snapshot, WORKFLOW_PATH, &new_workflow(wishes));
    }
    // From the bottom up, so that the lines of the other steps stay where they are.
    for step in steps.iter().rev() {
        if wishes.action != DEFAULT_ACTION && !text_at(&snapshot, &step.place.path)?.contains(wishes.action) {
            notes.push(format!(
                "{} is left alone. Edit its `uses` to name {}.",
                step.place.quoted(),
                code(wishes.action)
            ));
        }
        if wishes.strictness == Strictness::WarnOnly && step.can_block() {
            notes.push(format!("The check at {} already blocks, and is left so.", step.place.quoted()));
        }
        if wishes.strictness == Strictness::Enforce {
            snapshot = enforced(snapshot, step, notes)?;
        }
    }
    Ok(snapshot)
}

fn new_workflow(wishes: &Wishes) -> String {
    let branch = if is_plain(wishes.default_branch) { wishes.default_branch } else { "main" };
    let workflow =
        include_str!("workflow.yml").replace(DEFAULT_ACTION, wishes.action).replace("[main]", &format!("[{branch}]"));
    if wishes.strictness == Strictness::WarnOnly { workflow + WARN_ONLY } else { workflow }
}

/// With `fail-on: never` made `fail-on: error`.
fn enforced(snapshot: Snapshot, step: &Step, notes: &mut Vec<String>) -> Result<Snapshot> {
    let Some(place) = step.only_warns_at() else { return Ok(snapshot) };
    let source = text_at(&snapshot, &place.path)?;
    let line = text::line(&source, place.line).unwrap_or_default();
    if !line.contains("never") {
        notes.push(format!("{} is left alone, because it does not say `never`.", place.quoted()));
    }
    let edited = text::replace_line(&source, place.line, &line.replacen("never", "error", 1)).unwrap_or(source);
    Ok(snapshot.with_text(&place.path, &edited)?.unwrap_or(snapshot))
}

/// The last pattern that matches a file decides its owners, so these go at the end.
pub fn with_code_owners(snapshot: Snapshot, owners: &[String]) -> Result<Snapshot> {
    if owners.is_empty() {
        return Ok(snapshot);
    }
    let file =
        CODE_OWNERS_PATHS.into_iter().find(|path| snapshot.entry(path).is_some()).unwrap_or(CODE_OWNERS_PATHS[0]);
    let known = text_at(&snapshot, file)?;
    let mut lines = String::new();
    for guarded in [file, policy::PATH, ".github/workflows/"] {
        let pattern = format!("/{guarded}");
        let last = known.lines().rfind(|line| line.split_whitespace().next() == Some(&pattern)).unwrap_or_default();
        let present: Vec<&str> = last.split_whitespace().skip(1).take_while(|word| !word.starts_with('#')).collect();
        let missing: Vec<&str> = owners.iter().map(String::as_str).filter(|owner| !present.contains(owner)).collect();
        if !missing.is_empty() {
            lines += &format!("{pattern} {}\n", [present, missing].concat().join(" "));
        }
    }
    with_lines(&snapshot, file, &lines)
}

pub fn forkfence_steps(snapshot: &Snapshot) -> Result<Vec<Step>> {
    let folder = path::parent(WORKFLOW_PATH);
    let Some(Entry::Dir(dir)) = snapshot.entry(folder) else { return Ok(Vec::new()) };
    snapshot.store.prefetch(dir.entries().filter_map(|(_, entry)| entry.file_id()))?;
    let mut steps = Vec::new();
    for path in dir.entries().map(|(name, _)| path::join(folder, name)) {
        steps.extend(workflow::steps(&path, &text_at(snapshot, &path)?));
    }
    Ok(steps)
}

fn text_at(snapshot: &Snapshot, path: &str) -> Result<String> {
    snapshot.entry(path).and_then(Entry::file_id).map_or(Ok(String::new()), |id| snapshot.store.text(id))
}

/// With lines added to a file, which need not exist, in its own line ends.
fn with_lines(snapshot: &Snapshot, path: &str, lines: &str) -> Result<Snapshot> {
    if lines.is_empty() {
        return Ok(snapshot.clone());
    }
    let old = text_at(snapshot, path)?;
    let separator = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let added = format!("{separator}{lines}").replace('\n', text::newline(&old));
    let edited = snapshot.with_text(path, &(old + &added))?;
    edited.ok_or_else(|| anyhow::anyhow!("{path} is left alone, because it is not a plain file in UTF-8"))
}
