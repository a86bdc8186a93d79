//! Decoding, line numbers and line edits.

use std::ops::Range;

use encoding_rs::UTF_8;

/// UTF-8 without its byte-order mark. Stray bytes become U+FFFD, as they do in Claude Code.
pub fn decode_utf8(bytes: &[u8]) -> String {
    UTF_8.decode_with_bom_removal(bytes).0.into_owned()
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF")
}

/// The text that an editor would show: UTF-16 if it is marked so, or else UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// White space as JavaScript's `trim` and `\s` see it.
pub fn is_js_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

/// The line, from 1, that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() as u32 + 1
}

/// The column, from 1 and in characters, of a byte offset.
pub fn column_at(text: &str, offset: usize) -> u32 {
    let before = &text[..text.floor_char_boundary(offset)];
    before[before.rfind('\n').map_or(0, |at| at + 1)..].chars().count() as u32 + 1
}

/// A line's text, without its line end.
pub fn line(text: &str, number: u32) -> Option<&str> {
    text.lines().nth(number.checked_sub(1)? as usize)
}

/// More than one word: a prompt or a command line, and not a name.
pub fn is_phrase(text: &str) -> bool {
    text.contains(' ')
}

/// Whether a line ends in a backslash, and so runs on into the next.
pub fn is_continued(line: &str) -> bool {
    line.trim_end_matches(['\r', '\n']).ends_with('\\')
}

/// Whether one of `words` stands in a name, as `upload` does in `actions/upload-artifact`.
pub fn has_word(name: &str, words: &[&str]) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|own| words.iter().any(|word| word.eq_ignore_ascii_case(own)))
}

pub fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub fn splice(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

/// `text` with one line replaced. The line keeps its own line end.
pub fn replace_line(text: &str, number: u32, with: &str) -> Option<String> {
    let old = line(text, number)?;
    let start = old.as_ptr() as usize - text.as_ptr() as usize;
    Some(splice(text, start..start + old.len(), with))
}

/// Finds lines by offset in logarithmic time.
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_byte_orders_of_utf16_decode() {
        assert_eq!(decode(b"\xFF\xFEa\0\n\0"), "a\n");
        assert_eq!(decode(b"\xFE\xFF\0a\0\n"), "a\n");
    }

    #[test]
    fn replacing_a_line_keeps_crlf() {
        assert_eq!(replace_line("a\r\nb\r\nc", 2, "x").unwrap(), "a\r\nx\r\nc");
    }
}
