//! Keeps text from a repository plain text, wherever it is written.

/// A message as Markdown. Messages quote repositories only in code spans, where nothing is
/// special; what stands outside them is ours, and is escaped all the same.
pub fn markdown(message: &str) -> String {
    let message = one_line(message);
    let spans = message.matches('`').count() / 2 * 2;
    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 1 && index < spans && !piece.is_empty() {
            // Our own hidden markers are comments, so none may be formed even here.
            format!("`{}`", piece.replace("<!--", "<!\u{200b}--"))
        } else {
            piece.chars().map(plain).collect()
        }
    };
    message.split('`').enumerate().map(piece).collect()
}

fn plain(c: char) -> String {
    match c {
        // GitHub looks for mentions and issue numbers after it has decoded entities.
        '@' | '#' => format!("&#{};\u{200b}", u32::from(c)),
        _ if "\\*_[]<>&~$!".contains(c) => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    }
}

/// In a table, a bar ends the cell even inside a code span.
pub fn markdown_cell(message: &str) -> String {
    markdown(message).replace('\\', "＼").replace('|', "\\|")
}

/// A fence longer than any run of backticks in `text`.
pub fn fence(text: &str) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1)
}

/// Safe for a terminal and for a runner's log: no control characters, no reordering of text and no
/// workflow command.
pub fn one_line(text: &str) -> String {
    let line = text.replace(|c: char| c.is_control() || reorders_text(c), " ").replace("##[", "##\u{200b}[");
    if line.trim_start().starts_with("::") { line.replacen("::", ":\u{200b}:", 1) } else { line }
}

/// Line separators, and the marks that set the direction of writing.
fn reorders_text(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether lines are safe to print just as they are.
pub fn is_printable(text: &str) -> bool {
    text.replace('\t', " ").lines().all(|line| one_line(line) == line)
}

/// An error and its causes, on one line.
pub fn error(error: &anyhow::Error) -> String {
    one_line(&format!("{error:#}"))
}

/// JSON in which what a runner or a terminal would obey is spelt with `\u`. It decodes as it would have.
pub fn json(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default() + "\n";
    let json = if json.contains("##[") { json.replace("##[", "##\\u005b") } else { json };
    let is_obeyed = |c: char| reorders_text(c) || (c.is_control() && c != '\n');
    if json.is_ascii() || !json.contains(is_obeyed) {
        return json;
    }
    json.chars().map(|c| if is_obeyed(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;
    use crate::base::wording::code;

    #[test]
    fn quoted_text_stays_inside_its_code_span() {
        let (marks, mut rng) = (Vec::from_iter("`@#<>[]()!|\\\n *a:/-".chars()), fastrand::Rng::with_seed(1));
        for length in (0..24).cycle().take(1000) {
            let text: String = (0..length).map(|_| marks[rng.usize(..marks.len())]).collect();
            let table = format!("| a |\n|---|\n| x {} y |\n", markdown_cell(&code(&text)));
            for document in [format!("**x {} y**", markdown(&code(&text))), table] {
                for event in Parser::new_ext(&document, Options::ENABLE_TABLES) {
                    match event {
                        Event::Text(plain) => {
                            assert!(["a", "x ", " y"].contains(&&*plain), "{plain:?} in {document:?}")
                        }
                        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                            panic!("markup in {document:?}")
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    #[test]
    fn no_workflow_command_survives() {
        let line = one_line("  ::stop-commands::x\n::error::y ##[group]z\x1b[2J");
        assert!(
            !line.trim_start().starts_with("::") && !line.contains(['\n', '\x1b']) && !line.contains("##["),
            "{line:?}"
        );
    }
}
