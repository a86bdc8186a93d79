//! The fuzz targets. Each panics if a reader does, or if what it gives cannot be right.

use anyhow::Result;

use crate::check::{self, Options};
use crate::claude::SETTINGS_PATH;
use crate::delegations::transcript::Transcript;
use crate::github::hunks::Hunks;
use crate::policy::central::Central;
use crate::report::{annotations, json, markdown, sarif, text};
use crate::source::merge::Merge;
use crate::source::{Entry, Snapshot};

const AGENT: &str = ".claude/agents/change-review.md";
const SKILL: &str = ".claude/skills/review/SKILL.md";
const BASE: [(&str, &str); 3] = [
    (SETTINGS_PATH, r#"{"permissions": {"deny": ["Agent(fork)"]}}"#),
    (AGENT, "---\nname: change-review\ndescription: Reviews a change.\n---\n"),
    (SKILL, "---\ndescription: Reviews a change.\ncontext: fork\n---\n"),
];
const SCRIPTS: [&str; 8] =
    ["a.sh", ".github/workflows/a.yml", "Makefile", "justfile", "package.json", "a.py", "a.ts", "a.js"];

pub fn fuzz(reader: &str, input: &[u8]) {
    match reader {
        "frontmatter" => check(&[AGENT, SKILL], input),
        "settings" => check(&[SETTINGS_PATH, ".claude-plugin/plugin.json"], input),
        "policy" => check(&[crate::policy::PATH], input),
        "instructions" => check(&["CLAUDE.md"], input),
        // The first byte picks the kind of file.
        "launches" => {
            input.split_first().into_iter().for_each(|(kind, rest)| check(&[SCRIPTS[usize::from(kind % 8)]], rest))
        }
        "hunks" => {
            let hunks = Hunks::parse(&String::from_utf8_lossy(input));
            assert!((1..40).all(|line| !hunks.shows(line, line + 2) || hunks.shows(line + 1, line + 1)));
        }
        "transcripts" => {
            let transcript = Transcript::read(input).expect("memory can be read");
            assert!(transcript.skipped.unreadable_lines as usize <= input.split(|&byte| byte == b'\n').count());
        }
        _ => panic!("{reader} is not a reader"),
    }
}

struct NoCentral;

impl Central for NoCentral {
    fn fetch(&self, _: &str) -> Result<Option<(String, String)>> {
        Ok(None)
    }
}

/// Checks a change that writes `input` to `paths`, and renders the report in every format.
fn check(paths: &[&str], input: &[u8]) {
    let base = Snapshot::of(BASE.map(|(path, text)| (path, text.as_bytes())));
    let file = Entry::file(base.store.add(input));
    let head = base.edited(paths.iter().map(|&path| (path.to_owned(), Some(file.clone()))).collect());
    let options = Options::new(&NoCentral);
    if paths == [crate::policy::PATH] {
        // Only the base's policy is applied, and it may name a central one that is not there.
        _ = check::audit(&head, "", &options);
    }
    let report = check::check(&Merge::direct(base, head), &options).expect("one small file can be checked");
    assert!(report.findings.iter().all(|finding| finding.cause.place.line > 0));
    assert!(annotations::render(&report).lines().all(|line| line.starts_with("::")));
    assert!(!markdown::render(&report, true, usize::MAX).contains("<!-- forkfence"));
    assert!(text::render(&report).contains(&report.tally()));
    for rendered in [json::render(&report), sarif::render(&report)] {
        serde_json::from_str::<serde::de::IgnoredAny>(&rendered).expect("the report is JSON");
    }
}
