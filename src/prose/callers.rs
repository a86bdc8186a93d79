//! Instructions that still call an agent by name.

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};

use super::blocks::{self, Kind, sentences};
use super::{pattern, stance};
use crate::claude::document::Document;
use crate::parallel;

pattern!(MARKS_BEFORE, r"[`\x22'@]$|\b(agent|subagent|agent-|subagent_type\W{1,3})\s?$");
pattern!(MARKS_AFTER, r"^\s?(sub-?agent|agent|エージェント|サブエージェント|代理|子代理|에이전트)");

fn joins_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

/// For each name, the indices of the documents that hold it. Each document is read once for all names.
pub fn documents_naming<'a>(
    names: impl Iterator<Item = &'a str>,
    documents: &[&Document],
) -> HashMap<&'a str, Vec<usize>> {
    let mut naming: HashMap<&str, Vec<usize>> = names.map(|name| (name, Vec::new())).collect();
    let names: Vec<&str> = naming.keys().copied().filter(|name| !name.is_empty()).collect();
    let search = AhoCorasick::new(&names).expect("names are short");
    let names_in = |document: &&Document| -> HashSet<&str> {
        let found = search
            .find_overlapping_iter(&*document.text)
            .filter(|found| !document.text[found.end()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-'));
        found.map(|found| names[found.pattern()]).collect()
    };
    for (index, found) in parallel::map(documents, names_in).into_iter().enumerate() {
        found.into_iter().for_each(|name| naming.entry(name).or_default().push(index));
    }
    naming
}

/// The first line of `document` that has Claude call the agent `name`.
pub fn line_calling(document: &Document, name: &str) -> Option<u32> {
    if name.is_empty() || !document.text.contains(name) {
        return None;
    }
    if document.field("agent").and_then(|agent| agent.as_str()) == Some(name) {
        return document.line_of("agent");
    }
    let name = name.to_lowercase();
    // "reviewer" is also just a word, where "change-review" can only be the agent.
    let is_distinctive = name.contains(['-', '_', ':']);
    let blocks = blocks::read(document);
    blocks.iter().enumerate().filter(|(_, block)| block.kind != Kind::Heading).find_map(|(index, block)| {
        let flat = block.text.replace('\n', " ");
        let parts = if block.kind == Kind::Code { vec![(0, &*flat)] } else { sentences(&flat) };
        let offset = parts.into_iter().find_map(|(offset, sentence)| {
            let calls = |&(at, _): &(usize, &str)| {
                let (before, after) = (&sentence[..at], &sentence[at + name.len()..]);
                let is_whole = !(before.ends_with(joins_word) && !before.ends_with("agent-")
                    || after.starts_with(joins_word)
                    || before.ends_with('/') && !before.ends_with("agents/"));
                let is_marked = is_distinctive || MARKS_BEFORE.is_match(before) || MARKS_AFTER.is_match(after);
                is_whole && is_marked && (block.kind == Kind::Code || stance::asks(sentence, &(at..at + name.len())))
            };
            sentence.match_indices(&name).take(50).find(calls).map(|(at, _)| offset + at)
        })?;
        (!stance::is_warned_of(&blocks, index)).then(|| block.line_at(offset))
    })
}
