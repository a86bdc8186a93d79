//! Where a text holds a reviewer's name, and how the name is written there.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::Target;
use crate::claude::short_name;
use crate::language::mention::{MAX_SENTENCE_BYTES, Mention};
use crate::language::pattern;

// The forms that show a word to be an agent's or a skill's name, even if nothing has that name.
pattern!(
    SPELLED_OUT,
    r"(subagent_type[^a-zA-Z]{1,6}|([Aa]gent|[Tt]ask)\((subagent_type[^a-zA-Z]{1,6})?[`'\x22]?|@agent-)[A-Za-z][A-Za-z0-9_:-]*",
    r"`/?[a-z][a-z0-9_:-]*`\**( (sub-?)?agent| skill)|`/[a-z][a-z0-9_:-]*[` ]",
    r"\b[a-z0-9]+(-[a-z0-9]+)+ (sub-?)?agent",
);
pattern!(
    AGENT_ARGUMENT,
    r#"(subagent_?type['"`]?\s*[:=]\s*['"`]{0,2}|subagent_type\W{1,4}|\b(agent|task)\(\s*['"`]?|@agent-)$"#
);
pattern!(SKILL_ARGUMENT, r#"\bskill\(\s*(skill\s*[:=]\s*)?['"`]?/?$"#);
pattern!(AGENT_FLAG, r#"\bclaude\b[^`]*--agent[ =]['"]?$"#);

const JUDGES: [&str; 10] =
    ["review", "audit", "critic", "verif", "validat", "judge", "inspect", "checker", "evaluat", "skeptic"];
/// The fastest search takes a table of some 250 bytes for each byte of the names.
const MAX_BYTES_FOR_A_TABLE: usize = 60_000;
/// Names that are also everyday words for the work itself. They count only where something sets them off.
const ACTIVITIES: [&str; 10] =
    ["review", "audit", "check", "verify", "validate", "test", "analyze", "security", "quality", "qa"];

/// The names that calls are looked for to.
pub struct Names {
    /// In alphabetical order and lower case, with hyphens between words.
    spellings: Vec<String>,
    search: AhoCorasick,
}

/// How a name is set off from the words around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marking {
    /// As in `subagent_type: "critic"` or `Skill(critic)`.
    Argument(Target),
    /// `claude --agent critic`.
    Flag,
    Slash,
    AtSign,
    Code,
    /// One word of a longer piece of code, as in `npm run critic`.
    InCode,
    Bold,
    Hyphens,
    Capital,
    Plain,
}

impl Names {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> anyhow::Result<Self> {
        let names = names.map(short_name).filter(|name| name.len() > 1);
        let spellings =
            Vec::from_iter(BTreeSet::from_iter(names.map(|name| name.to_lowercase().replace(['_', ' '], "-"))));
        let is_small = spellings.iter().map(String::len).sum::<usize>() <= MAX_BYTES_FOR_A_TABLE;
        let search = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(is_small.then_some(AhoCorasickKind::DFA))
            .build(&spellings)?;
        Ok(Self { spellings, search })
    }

    /// Each listed name, and each other that is written as a reviewer's, with any plugin's prefix.
    pub(super) fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        // Claude Code finds `code-reviewer` for "Code Reviewer" too.
        let respelt = Vec::from_iter(
            text.bytes().map(|byte| if matches!(byte, b'_' | b' ') { b'-' } else { byte.to_ascii_lowercase() }),
        );
        let listed = self.search.find_iter(&respelt).map(|found| found.range()).filter(|name| is_set_off(text, name));
        let spelled = SPELLED_OUT.find_iter(text).filter_map(|found| name_within(text, found.range()));
        let unlisted = spelled.filter(|name| {
            let name = text[name.clone()].to_lowercase().replace('_', "-");
            is_a_reviewers_name(&name) || self.has_one_like(&name)
        });
        let mut places: Vec<_> = listed
            .chain(unlisted)
            .filter(|name| stands_alone(text, name))
            .map(|name| with_prefix(text, name))
            .collect();
        places.sort_by_key(|place| place.start);
        places.dedup();
        places
    }

    /// A slip seldom comes early in a name, so only its neighbours in the alphabet are compared.
    fn has_one_like(&self, name: &str) -> bool {
        let at = self.spellings.partition_point(|known| **known < *name);
        self.spellings[at.saturating_sub(10)..].iter().take(20).any(|known| is_a_slip_for(name, known))
    }
}

pub fn is_a_reviewers_name(name: &str) -> bool {
    let name = short_name(name).to_lowercase();
    JUDGES.iter().any(|stem| name.contains(stem))
}

pub fn is_a_slip_for(written: &str, name: &str) -> bool {
    let most_edits = (name.len() / 6).min(2);
    written.len().abs_diff(name.len()) <= most_edits
        && name.len() < 100
        && written.chars().filter(|letter| !name.contains(*letter)).count() <= most_edits
        && strsim::osa_distance(written, name) <= most_edits
}

/// The name in a match of `SPELLED_OUT`, without its prefix.
fn name_within(text: &str, written: Range<usize>) -> Option<Range<usize>> {
    let form = &text[written.clone()];
    let is_part = |c: char| joins(c) || c == ':';
    let name = match form.strip_prefix("@agent-") {
        Some(name) => name,
        None if form.starts_with("subagent_type") || form.contains('(') => form.rsplit(|c| !is_part(c)).next()?,
        None => form.split(|c| !is_part(c)).find(|word| !word.is_empty())?,
    };
    let end = written.start + form.rfind(name)? + name.trim_end_matches(':').len();
    Some(end - short_name(name.trim_end_matches(':')).len()..end)
}

fn joins(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '\u{c0}'..='\u{24f}')
}

/// Whether it is no part of a longer name, of a path or of a plugin's prefix.
fn stands_alone(text: &str, name: &Range<usize>) -> bool {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let in_a_path =
        before.ends_with('.') || ["agents/", "skills/", "commands/"].iter().any(|dir| before.ends_with(dir));
    let goes_on = after.strip_prefix(['.', ':', '/']).unwrap_or(after).starts_with(joins) && !after.starts_with("->");
    (!before.ends_with(joins) || before.ends_with("@agent-")) && !in_a_path && !goes_on
}

fn is_set_off(text: &str, name: &Range<usize>) -> bool {
    let written = &text[name.clone()];
    let last_word = written.rsplit(' ').next().unwrap_or(written);
    let (before, after) = (&text[..name.start], text[name.end..].trim_start_matches(['*', ' ']));
    !ACTIVITIES.iter().any(|word| word.eq_ignore_ascii_case(last_word))
        || before.ends_with(['`', '/', '@', '"', '\'', '(', ':', '=', '-'])
        || ["type: ", "--agent "].iter().any(|key| before.ends_with(key))
        || ["agent", "subagent", "sub-agent", "skill"].iter().any(|noun| after.starts_with(noun))
}

fn with_prefix(text: &str, mut name: Range<usize>) -> Range<usize> {
    let has_prefix = |rest: &&str| rest.ends_with(joins) && !rest.ends_with("subagent_type");
    while let Some(rest) =
        text[..name.start].strip_suffix(':').map(|rest| rest.trim_end_matches(':')).filter(has_prefix)
    {
        name.start = rest.trim_end_matches(joins).len();
    }
    if text[..name.start].ends_with('@') && text[name.clone()].starts_with("agent-") {
        name.start += "agent-".len();
    }
    name
}

impl Marking {
    /// `before` and `after` are the words on each side of the mention.
    pub fn of(mention: &Mention, before: &str, after: &str) -> Self {
        let (name, line) = (mention.text(), mention.source_line);
        let line = &line[..line.floor_char_boundary(MAX_SENTENCE_BYTES)];
        // In `Task("review the diff")` the name only opens a sentence.
        let opens_a_string = before.ends_with(['`', '"', '\'']) && after.starts_with(' ');
        let is_slashed =
            before.strip_suffix('/').is_some_and(|rest| !rest.ends_with(|c: char| joins(c) || "./~}*>".contains(c)));
        if AGENT_FLAG.is_match(before) {
            Self::Flag
        } else if AGENT_ARGUMENT.is_match(before) && !opens_a_string {
            Self::Argument(Target::Agent)
        } else if SKILL_ARGUMENT.is_match(before) {
            Self::Argument(Target::Skill)
        } else if is_slashed {
            Self::Slash
        } else if before.ends_with('@') {
            Self::AtSign
        } else if before.ends_with('`') && after.starts_with('`') {
            Self::Code
        } else if before.matches('`').count() % 2 == 1 {
            Self::InCode
        } else if line.to_lowercase().contains(&format!("**{name}")) {
            Self::Bold
        } else if name.contains(['-', '_', ':']) {
            Self::Hyphens
        } else if line.contains(name) {
            Self::Plain
        } else {
            Self::Capital
        }
    }
}
