//! Instructions that still call an agent by name.

use aho_corasick::{AhoCorasick, Match};
use foldhash::{HashMap, HashSet};

use super::blocks::{self, Block, Kind, sentences};
use super::{pattern, stance};
use crate::base::parallel;
use crate::claude::document::Document;

pattern!(MARKS_BEFORE, r"[`\x22'@]$|\b(agent|subagent|agent-|subagent_type\W{1,3})\s?$");
pattern!(MARKS_AFTER, r"^\s?(sub-?agent|agent|エージェント|サブエージェント|代理|子代理|에이전트)");

fn joins_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

/// For each name, the documents that have Claude call that agent: their indices, and the first such line.
pub type Callers<'a> = HashMap<&'a str, Vec<(usize, u32)>>;

pub fn callers<'a>(names: impl Iterator<Item = &'a str>, documents: &[&Document]) -> Callers<'a> {
    let names = Vec::from_iter(names.filter(|name| !name.is_empty()).collect::<HashSet<_>>());
    let search = AhoCorasick::new(&names).expect("names are short");
    let calls_in = |document: &&Document| -> Vec<(&str, u32)> {
        let is_whole =
            |found: &Match| !document.text[found.end()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let named: HashSet<&str> = search
            .find_overlapping_iter(&*document.text)
            .filter(is_whole)
            .map(|found| names[found.pattern()])
            .collect();
        let blocks = if named.is_empty() { Vec::new() } else { blocks::read(document) };
        named.into_iter().filter_map(|name| Some((name, line_calling(document, &blocks, name)?))).collect()
    };
    let mut callers = Callers::default();
    for (index, calls) in parallel::map(documents, calls_in).into_iter().enumerate() {
        calls.into_iter().for_each(|(name, line)| callers.entry(name).or_default().push((index, line)));
    }
    callers
}

fn line_calling(document: &Document, blocks: &[Block], name: &str) -> Option<u32> {
    if document.field("agent").and_then(|agent| agent.as_str()) == Some(name) {
        return document.line_of("agent");
    }
    let name = name.to_lowercase();
    // "reviewer" is also just a word, where "change-review" can only be the agent.
    let is_distinctive = name.contains(['-', '_', ':']);
    blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| {
            block.kind != Kind::Heading && block.text.contains(name.split(' ').next().unwrap_or_default())
        })
        .find_map(|(index, block)| {
            let flat = block.text.replace('\n', " ");
            let parts = if block.kind == Kind::Code { vec![(0, &*flat)] } else { sentences(&flat) };
            let offset = parts.into_iter().find_map(|(offset, sentence)| {
                let calls = |&(at, _): &(usize, &str)| {
                    let (before, after) = (&sentence[..at], &sentence[at + name.len()..]);
                    let is_whole = !(before.ends_with(joins_word) && !before.ends_with("agent-")
                        || after.starts_with(joins_word)
                        || before.ends_with('/') && !before.ends_with("agents/"));
                    let is_marked = is_distinctive || MARKS_BEFORE.is_match(before) || MARKS_AFTER.is_match(after);
                    is_whole
                        && is_marked
                        && (block.kind == Kind::Code || stance::asks(sentence, &(at..at + name.len())))
                };
                sentence.match_indices(&name).take(50).find(calls).map(|(at, _)| offset + at)
            })?;
            (!stance::is_warned_of(blocks, index)).then(|| block.line_at(offset))
        })
}
