//! The fuzz targets. Each panics if a reader does, or if what it gives cannot be right.

use anyhow::Result;

use crate::base::rule::Level;
use crate::check::{self, Options};
use crate::claude::SETTINGS_PATH;
use crate::claude::agent::Agent;
use crate::claude::document::Document;
use crate::claude::settings::Settings;
use crate::claude::version::Version;
use crate::commands::delegations::transcript::Transcript;
use crate::commands::verify::{RecordFile, Run, Verification};
use crate::github::hunks::Hunks;
use crate::language;
use crate::language::roles::{Genre, Role};
use crate::policy::central::Central;
use crate::policy::{self, PolicyFile};
use crate::report::{annotations, json, markdown, text};
use crate::source::merge::Merge;
use crate::source::syntax::text::decode;
use crate::source::{Blob, Entry, Snapshot, sha256};

const AGENT: &str = ".claude/agents/change-review.md";
const SKILL: &str = ".claude/skills/review/SKILL.md";
const BASE: [(&str, &str); 3] = [
    (SETTINGS_PATH, r#"{"permissions": {"deny": ["Agent(fork)"]}}"#),
    (AGENT, "---\nname: change-review\ndescription: Reviews a change.\n---\n"),
    (SKILL, "---\ndescription: Reviews a change.\ncontext: fork\n---\n"),
];
const SCRIPTS: [&str; 10] = [
    "a.sh",
    ".github/workflows/a.yml",
    "Makefile",
    "justfile",
    "package.json",
    "a.py",
    "a.ts",
    "a.js",
    "a.ps1",
    ".gitlab-ci.yml",
];

pub fn fuzz(reader: &str, input: &[u8]) {
    // A whole check is slow, so most inputs go to the reader alone.
    let check = |paths: &[&str], input: &[u8]| input.len().is_multiple_of(8).then(|| check(paths, input));
    let document = || Document::read(sha256(b""), Blob::new(input));
    match reader {
        "frontmatter" => {
            let agent = Agent::in_project(AGENT.to_owned(), AGENT.to_owned(), document().into());
            assert!(Role::of(Genre::Agent, &agent.definition.name, &agent.definition.document).score.is_finite());
            check(&[AGENT, SKILL], input);
        }
        "settings" => {
            Settings::read(SETTINGS_PATH, Blob::new(input), Version::MEASURED).with_forks_off();
            check(&[SETTINGS_PATH, ".claude-plugin/plugin.json"], input);
        }
        "policy" => {
            _ = PolicyFile::parse(policy::PATH, &decode(input), crate::rules::ALL);
            check(&[policy::PATH], input);
        }
        "instructions" => {
            let document = document();
            assert!(language::fork_requests(&document).found.is_sorted_by_key(|request| request.line));
            language::first_reliance(&document, true);
            language::calls::Names::new(["reviewer"].into_iter()).expect("one name").calls_in(&document, None);
            check(&["CLAUDE.md"], input);
        }
        // The first byte picks the kind of file.
        "launches" => {
            let Some((first, source)) = input.split_first() else { return };
            self::check(&[SCRIPTS[usize::from(*first) % SCRIPTS.len()]], source);
        }
        "hunks" => {
            let hunks = Hunks::parse(&String::from_utf8_lossy(input));
            assert!((1..40).all(|line| !hunks.shows(line, line + 2) || hunks.shows(line + 1, line + 1)));
        }
        "transcripts" => {
            let transcript = Transcript::read(input).expect("memory can be read");
            assert!(transcript.skipped.unreadable_lines as usize <= input.split(|&byte| byte == b'\n').count());
        }
        "records" => {
            let run = RecordFile::read(input, None).and_then(|file| Run::read(&file));
            if let Ok(verification) = run.and_then(|run| Verification::of(Some(&run), None)) {
                assert_eq!(verification.outcome == "reviewed", !verification.fails_at(Level::Warning));
            }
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

/// Checks a change that writes `input` to `paths`, and renders the report.
fn check(paths: &[&str], input: &[u8]) {
    let base = Snapshot::of(BASE.map(|(path, text)| (path, text.as_bytes())));
    let file = Entry::file(base.store.add(input));
    let head = base.edited(paths.iter().map(|&path| (path.to_owned(), Some(file.clone()))).collect());
    let options = Options::new(&NoCentral);
    if paths == [policy::PATH] {
        // Only the base's policy is applied, and it may name a central one that is not there.
        _ = check::audit(&head, "", &options);
    }
    let report = check::check(&Merge::direct(base, head), &options).expect("one small file can be checked");
    assert!(report.findings.iter().all(|finding| finding.cause.place.line > 0));
    assert!(annotations::render(&report).lines().all(|line| line.starts_with("::")));
    assert!(!markdown::render(&report, true, usize::MAX).contains("<!-- forkfence"));
    assert!(text::render(&report).contains(&report.tally()));
    serde_json::from_str::<serde::de::IgnoredAny>(&json::render(&report)).expect("the report is JSON");
}
