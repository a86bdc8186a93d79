//! Marks in a word that say where an unknown value came from. They travel with it through
//! variables, pipes and files.

use std::collections::BTreeSet;

use crate::claude::flags::UNKNOWN;

/// One character for each launch's output, and one for each launch's session id. They are in a plane that
/// Unicode leaves empty, since icon fonts fill the private ones. A script could still spell one, so
/// an index that comes from a mark must be checked.
const OUTPUTS: u32 = 0xD_0000;
const SESSIONS: u32 = 0xD_8000;
/// The path or the text of a conversation.
pub const TRANSCRIPT: char = '\u{D_FFF0}';

pub fn is_mark(c: char) -> bool {
    (OUTPUTS..=TRANSCRIPT.into()).contains(&c.into())
}

pub fn output_of(launch: usize) -> String {
    [UNKNOWN].into_iter().chain(char::from_u32(OUTPUTS + launch as u32)).collect()
}

fn launches(text: &str, first: u32) -> impl Iterator<Item = usize> {
    text.chars()
        .filter_map(move |c| u32::from(c).checked_sub(first))
        .filter(|index| *index < 0x7000)
        .map(|index| index as usize)
}

pub fn outputs(text: &str) -> BTreeSet<usize> {
    launches(text, OUTPUTS).collect()
}

pub fn session(text: &str) -> Option<usize> {
    launches(text, SESSIONS).next()
}

/// An unknown value that was made from `texts`.
pub fn derived<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut marks = BTreeSet::new();
    for text in texts {
        marks.extend(text.chars().filter(|&c| is_mark(c)));
        if names_transcript(text) {
            marks.insert(TRANSCRIPT);
        }
    }
    [UNKNOWN].into_iter().chain(marks).collect()
}

/// What is left of a value once only a session id is taken from it.
pub fn session_id_in(text: &str) -> String {
    let marks = launches(text, OUTPUTS)
        .chain(launches(text, SESSIONS))
        .filter_map(|launch| char::from_u32(SESSIONS + launch as u32));
    [UNKNOWN].into_iter().chain(marks).collect()
}

pub fn names_transcript(text: &str) -> bool {
    text.contains("transcript_path")
        || text.contains("last_assistant_message")
        || (text.contains(".claude/projects") && !text.contains("memory"))
}

/// The text as a person would read it.
pub fn plain(text: &str) -> String {
    text.replace(is_mark, "").replace(UNKNOWN, " ").trim().to_owned()
}
