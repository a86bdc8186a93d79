//! `@path` imports in a file of instructions.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::source::path;

/// The paths in the repository that a file names after an `@`, outside code.
pub fn of(file: &str, markdown: &str) -> impl Iterator<Item = String> + use<> {
    let (mut targets, mut seen) = (Vec::new(), HashSet::new());
    let mut in_code = false;
    for event in TextMergeStream::new(Parser::new(if markdown.contains('@') { markdown } else { "" })) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => {
                let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('#').next());
                let relative = named.filter(|target| !target.is_empty() && !target.starts_with(['/', '~']));
                targets.extend(relative.map(str::to_owned).filter(|target| seen.insert(target.clone())));
            }
            _ => {}
        }
    }
    let dir = path::parent(file).to_owned();
    targets.into_iter().filter_map(move |target| path::normalize(&path::join(&dir, &target)))
}

/// The Markdown files that a plugin's skill attaches, as in `@${CLAUDE_PLUGIN_ROOT}/flows/review.md`.
pub fn of_plugin<'a>(dir: &'a str, markdown: &'a str) -> impl Iterator<Item = String> + 'a {
    const MAX_FILES: usize = 50;
    let names = markdown.split("@${CLAUDE_PLUGIN_ROOT}/").skip(1).filter_map(|rest| rest.split_whitespace().next());
    let names = names.map(|name| name.trim_end_matches(['.', ',', ';', ':', ')', '`']));
    names
        .filter(|name| name.ends_with(".md"))
        .take(MAX_FILES)
        .filter_map(|name| path::normalize(&path::join(dir, name)))
}
