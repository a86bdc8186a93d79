//! Instructions that still call an agent by name.

use super::blocks::{self, Kind, sentences};
use super::{pattern, stance};
use crate::claude::document::Document;

pattern!(MARKS_BEFORE, r"[`\x22'@]$|\b(agent|subagent|agent-|subagent_type\W{1,3})\s?$");
pattern!(MARKS_AFTER, r"^\s?(sub-?agent|agent|エージェント|サブエージェント|代理|子代理|에이전트)");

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
    let joins_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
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
