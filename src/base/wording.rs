//! The pieces that messages are made of.

/// In characters.
const MAX_QUOTED: usize = 160;

/// At most `limit` characters on one line, for quoting in a message.
pub fn excerpt(text: &str, limit: usize) -> String {
    let flat = text.split_whitespace().take(limit + 1).collect::<Vec<_>>().join(" ");
    match flat.char_indices().nth(limit) {
        Some((at, _)) => format!("{}…", &flat[..at]),
        None => flat,
    }
}

/// Untrusted text as a code span, which is how every message quotes a repository.
pub fn code(text: &str) -> String {
    if text.chars().all(|c| c.is_whitespace() || c.is_control()) {
        return format!("`\"{}\"`", " ".repeat(text.chars().count().min(MAX_QUOTED)));
    }
    let plain = |c: char| match c {
        '`' => '\'',
        _ if c.is_control() => ' ',
        _ => c,
    };
    let (mut span, mut chars) = (String::with_capacity(text.len().min(MAX_QUOTED) + 2), text.chars());
    span.push('`');
    span.extend(chars.by_ref().take(MAX_QUOTED).map(plain));
    span + if chars.next().is_some() { "…`" } else { "`" }
}

/// "a", "a and b", "a, b and c"; past six, the rest are counted.
pub fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] if items.len() <= 6 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", items[..5].join(", "), items.len() - 5),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// The candidate that a misspelt word most resembles.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(64).collect();
    candidates.into_iter().max_by(|a, b| strsim::jaro_winkler(&word, a).total_cmp(&strsim::jaro_winkler(&word, b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_span_cannot_be_closed_from_inside() {
        assert_eq!(code("a`\n@b"), "`a' @b`");
    }

    #[test]
    fn a_count_takes_the_right_plural() {
        assert_eq!(
            [counted(1, "repository"), counted(2, "repository"), counted(0, "error")],
            ["1 repository", "2 repositories", "0 errors"]
        );
    }
}
