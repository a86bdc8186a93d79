//! Adds code owners for the policy and the workflows, and takes no file from its present owners.

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::files::{inserted, text_at, with_text};
use super::plan::{Edits, Purpose};
use super::workflow;
use crate::base::wording::{code, listed};
use crate::policy;
use crate::source::Snapshot;

/// GitHub reads only the first of these that exists.
const PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];
/// Stands for a file that is not there yet: only a wildcard matches it.
const ANY_NAME: &str = "\u{1}";

/// One line of the file.
struct Rule {
    index: usize,
    owners: Vec<String>,
    glob: Gitignore,
    /// Unlike git's, `docs/*` does not reach into the folders of `docs`.
    is_one_level: bool,
}

impl Rule {
    /// `None` for a comment, and for what GitHub skips as invalid.
    fn parse(index: usize, line: &str) -> Option<Self> {
        let line = line.replace("\\ ", "\0");
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let pattern = words.next().filter(|pattern| !pattern.starts_with('!') && !pattern.contains('['))?;
        let glob = GitignoreBuilder::new("").add_line(None, &pattern.replace('\0', "\\ ")).ok()?.build().ok()?;
        Some(Self { index, owners: words.map(str::to_owned).collect(), glob, is_one_level: pattern.ends_with("/*") })
    }

    fn matches(&self, path: &str) -> bool {
        match self.is_one_level {
            true => self.glob.matched(path, false).is_ignore(),
            false => self.glob.matched_path_or_any_parents(path, false).is_ignore(),
        }
    }
}

fn rules(text: &str) -> Vec<Rule> {
    text.lines().enumerate().filter_map(|(index, line)| Rule::parse(index, line)).collect()
}

/// The last rule that matches a file decides its owners.
fn owners_of<'a>(rules: &'a [Rule], path: &str) -> &'a [String] {
    rules.iter().rfind(|rule| rule.matches(path)).map_or(&[], |rule| &rule.owners)
}

fn without<'a>(owners: &'a [String], others: &[String]) -> Vec<&'a String> {
    owners.iter().filter(|owner| !others.iter().any(|other| other.eq_ignore_ascii_case(owner))).collect()
}

fn path_in(snapshot: &Snapshot) -> &'static str {
    PATHS.into_iter().find(|path| snapshot.entry(path).is_some()).unwrap_or(PATHS[0])
}

/// Each pattern to write, with paths that stand for all that it matches.
fn guarded(snapshot: &Snapshot) -> Result<Vec<(String, Vec<String>)>> {
    let new = format!("{}/{ANY_NAME}", workflow::FOLDER);
    let mut guarded = vec![(format!("/{}/", workflow::FOLDER), vec![new.clone(), format!("{new}/{ANY_NAME}")])];
    // A later `*.yml` would keep every new workflow from the line above.
    guarded.extend(["yml", "yaml"].map(|end| (format!("/{}/*.{end}", workflow::FOLDER), vec![format!("{new}.{end}")])));
    let checks = workflow::check_steps(snapshot)?.into_iter().map(|step| step.place.path);
    let files = checks.chain([workflow::PATH, policy::PATH, path_in(snapshot)].map(str::to_owned));
    guarded.extend(files.map(|path| (format!("/{}", path.replace(' ', "\\ ")), vec![path])));
    Ok(guarded)
}

/// Each line goes right below the rule that covers its files now, and repeats that rule's owners. So it
/// overrides no other rule, and a narrower one further down still decides its own files.
pub fn add(edits: &mut Edits, owners: &[String]) -> Result<()> {
    let path = path_in(&edits.snapshot);
    let old = text_at(&edits.snapshot, path)?;
    let mut text = old.clone();
    for (pattern, samples) in guarded(&edits.snapshot)? {
        let rules = rules(&text);
        let covering = rules.iter().rfind(|rule| samples.iter().all(|sample| rule.matches(sample)));
        let present = covering.map_or(&[][..], |rule| &rule.owners);
        let missing = without(owners, present);
        if missing.is_empty() {
            continue;
        }
        let at = match (covering, rules.first()) {
            (Some(rule), _) => rule.index + 1,
            (None, Some(first)) if pattern.ends_with('/') => above_its_comment(&text, first.index),
            (None, _) => usize::MAX,
        };
        let all = Vec::from_iter(present.iter().chain(missing).map(String::as_str));
        text = inserted(&text, at, &format!("{pattern} {}\n", all.join(" ")));
    }
    if text == old {
        return Ok(());
    }
    note_other_owners(edits, &rules(&text), owners)?;
    edits.accept(Purpose::CodeOwners, with_text(&edits.snapshot, path, &text)?)
}

fn above_its_comment(text: &str, index: usize) -> usize {
    let above = Vec::from_iter(text.lines().take(index));
    index - above.iter().rev().take_while(|line| line.trim_start().starts_with('#')).count()
}

/// GitHub is content with an approval from any one of a file's owners.
fn note_other_owners(edits: &mut Edits, rules: &[Rule], owners: &[String]) -> Result<()> {
    let mut others = Vec::new();
    for path in workflow::all(&edits.snapshot)?.iter().map(|(path, _)| &**path).chain([policy::PATH]) {
        others.extend(without(owners_of(rules, path), owners).into_iter().map(|owner| code(owner)));
    }
    others.sort();
    others.dedup();
    if !others.is_empty() {
        let others = listed(&others);
        edits.note(format!("What is owned by {others} stays so, and any one owner can approve a change to a file."));
    }
    Ok(())
}

/// The owners that [`add`] was given, if it made `after` from `before`.
pub fn added(before: &Snapshot, after: &Snapshot) -> Result<Vec<String>> {
    let (old, new) = (rules(&text_at(before, path_in(before))?), rules(&text_at(after, path_in(after))?));
    let mut added: Vec<String> = Vec::new();
    for sample in guarded(after)?.iter().flat_map(|(_, samples)| samples) {
        let known = [owners_of(&old, sample), &added].concat();
        added.extend(without(owners_of(&new, sample), &known).into_iter().cloned());
    }
    Ok(added)
}
