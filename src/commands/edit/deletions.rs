//! What an edit takes out of a file with nothing in its place, such as a comment.

use jsonc_parser::Scanner;
use jsonc_parser::tokens::Token;
use similar::{DiffTag, TextDiff};

use crate::base::edit::Edit;
use crate::source::syntax::{json, text};

/// Each piece of text, with its line in `old`.
pub fn between(old: &str, new: &str) -> Vec<(usize, String)> {
    let (mut rest, mut deletions) = (old.to_owned(), Vec::new());
    // Strict JSON has no comment left.
    if json::parse(new).is_ok() {
        for span in json_comments(old).into_iter().rev() {
            let comment = &old[span.clone()];
            deletions.push((text::line_at(old, span.start) as usize, comment.trim_end().to_owned()));
            rest.replace_range(span, &"\n".repeat(comment.matches('\n').count()));
        }
        deletions.reverse();
    }
    deletions.extend(words_lost(&rest, new));
    deletions.sort_by_key(|(line, _)| *line);
    deletions
}

fn json_comments(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut scanner, mut comments) = (Scanner::new(text, &Default::default()), Vec::new());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            comments.push(scanner.token_start()..scanner.token_end());
        }
    }
    comments
}

fn words_lost(old: &str, new: &str) -> Vec<(usize, String)> {
    let (olds, news): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let mut deletions = Vec::new();
    for change in TextDiff::from_slices(&olds, &news).ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
        for index in change.old_range().filter(|index| !news.contains(&olds[*index])) {
            // What is left of the line is the new line that it differs from least.
            let nothing = (change.new_range().len() < change.old_range().len()).then_some(&"");
            let edits = news[change.new_range()].iter().chain(nothing).map(|new| Edit::between(olds[index], new));
            let Some(edit) = edits.min_by_key(|edit| edit.range.len() + edit.text.len()) else { continue };
            let lost = olds[index][edit.range].trim_start_matches([',', ' ', '\t', ']', '}']).trim_end();
            // A line that is spread over several loses nothing.
            let is_kept = |word: &str| news[change.new_range()].iter().any(|new| new.contains(word));
            // A number that is changed, as `1` to `0`, is not lost.
            if !lost.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).all(is_kept)
                && !edit.text.contains(char::is_alphanumeric)
            {
                deletions.push((index + 1, lost.to_owned()));
            }
        }
    }
    deletions
}
