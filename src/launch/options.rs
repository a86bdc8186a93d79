//! The options of the programs that stand before a launch.

use super::disk::change_dir;
use super::environment::Environment;
use crate::claude::flags::{UNKNOWN, Word};

/// Removes an option from `words`, and gives its value.
pub fn take_option(words: &mut Vec<Word>, names: &[&str]) -> Option<Word> {
    let at = words.iter().position(|word| names.contains(&word.text.split('=').next().unwrap_or_default()))?;
    let option = words.remove(at);
    match option.text.split_once('=') {
        Some((_, value)) => Some(Word::new(value, option.line)),
        None => (at < words.len()).then(|| words.remove(at)),
    }
}

pub fn after_options<'a>(mut words: &'a [Word], with_value: &[&str]) -> &'a [Word] {
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        words = words.get(if with_value.contains(&&*option.text) { 2 } else { 1 }..).unwrap_or_default();
    }
    words
}

/// The words from the first that is one of `wanted`, or is no option.
pub fn after_options_before<'a>(words: &'a [Word], wanted: &[&str]) -> &'a [Word] {
    let is_skipped = |word: &&Word| word.text.starts_with('-') && !wanted.contains(&&*word.text);
    &words[words.iter().take_while(is_skipped).count()..]
}

/// Applies the options and assignments of `env`, and returns the command after them.
pub fn after_assignments<'a>(mut words: &'a [Word], environment: &mut Environment) -> &'a [Word] {
    while let Some((word, mut rest)) = words.split_first() {
        match (&*word.text, rest.split_first()) {
            ("-i" | "-" | "--ignore-environment", _) => environment.clear(),
            ("-u" | "--unset", Some((name, after))) => {
                environment.unset(&name.text);
                rest = after;
            }
            ("-C" | "--chdir", Some((dir, after))) => {
                environment.cwd = change_dir(&environment.cwd, dir);
                rest = after;
            }
            (text, _) if let Some(name) = text.strip_prefix("--unset=") => environment.unset(name),
            (text, _) if let Some(dir) = text.strip_prefix("--chdir=") => {
                environment.cwd = change_dir(&environment.cwd, &Word::new(dir, word.line))
            }
            (text, _) if text.starts_with('-') => {}
            (text, _) if let Some((name, value)) = text.split_once('=') => {
                environment.export(name, Word::new(value, word.line))
            }
            (text, _) if word.spreads && text.starts_with(UNKNOWN) => environment.unknown_exports = true,
            _ => break,
        }
        words = rest;
    }
    words
}
