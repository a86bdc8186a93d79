//! Finds the name, the description, the tools and the body, even in a file that does not load.

use super::features::{Genre, Passage, Subject};
use crate::claude::document::Document;

/// Offsets from here on are into a name that the file itself does not hold.
pub const OUTSIDE: usize = usize::MAX / 2;
/// Frontmatter that starts further down than this is part of the body.
const MAX_PREAMBLE: usize = 300;

pub fn of_task<'a>(description: &'a str, prompt: &'a str) -> Subject<'a> {
    let prompt = Passage { text: prompt, offset: 0 };
    Subject {
        genre: Genre::Task,
        name: Passage { text: description, offset: OUTSIDE },
        summary: prompt,
        body: prompt,
        tools: None,
    }
}

pub fn of_document<'a>(genre: Genre, name: &'a str, document: &'a Document) -> Subject<'a> {
    let text = &*document.text;
    let (header, body) = split(text);
    let field = |key: &str| header.and_then(|header| field(header, key));
    // A plugin's or a folder's name says nothing of this job.
    let own_name = name.rfind(':').map_or(0, |at| at + 1);
    let given_name = Passage { text: &name[own_name..], offset: OUTSIDE + own_name };
    Subject {
        genre,
        name: if genre == Genre::Agent { field("name").unwrap_or(given_name) } else { given_name },
        summary: field("description").unwrap_or_default(),
        body: Passage { text: &text[body..], offset: body },
        tools: field("tools").or_else(|| field("allowed-tools")),
    }
}

/// What the author meant as frontmatter, and where the body starts.
fn split(text: &str) -> (Option<Passage<'_>>, usize) {
    let header = || {
        let start = text.as_bytes()[..text.len().min(MAX_PREAMBLE)].windows(3).position(|three| three == b"---")? + 3;
        let length = text[start..].find("\n---")?;
        let header = Passage { text: &text[start..start + length], offset: start };
        (start == 3 || field(header, "description").is_some()).then_some((Some(header), start + length + 4))
    };
    header().unwrap_or((None, 0))
}

/// A key's raw value, with the indented lines that continue it.
fn field<'a>(header: Passage<'a>, key: &str) -> Option<Passage<'a>> {
    let mut lines = header.text.split_inclusive('\n');
    let mut start = 0;
    let first = lines.find_map(|line| {
        start += line.len();
        line.trim_start_matches([' ', '"', '\''])
            .strip_prefix(key)
            .filter(|_| !line.starts_with("    "))?
            .trim_start_matches(['"', '\''])
            .strip_prefix(':')
    })?;
    let starts_key = |line: &str| {
        line.split_once(':')
            .is_some_and(|(key, _)| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')))
    };
    let continued: usize = lines.take_while(|line| key != "name" && !starts_key(line)).map(str::len).sum();
    let value = header.text[start - first.len()..start + continued].trim_end();
    let text = value.trim_start();
    (!text.is_empty()).then(|| Passage { text, offset: header.offset + start - first.len() + value.len() - text.len() })
}
