//! The options on a command line.

use crate::flow::value::Value;

pub fn is_option(word: &Value) -> bool {
    word.pieces()[0].known().is_some_and(|text| text.starts_with('-') && text.len() > 1 && !text.contains([' ', '\n']))
}

pub fn is(word: &Value, text: &str) -> bool {
    word.known().is_some_and(|known| known == text)
}

pub fn operands(words: &[Value]) -> Vec<Value> {
    words.iter().filter(|word| !is_option(word)).cloned().collect()
}

/// Whether a short option is given, alone or among others.
pub fn has_letter(words: &[Value], letter: char) -> bool {
    words
        .iter()
        .filter(|word| is_option(word))
        .map(Value::sketch)
        .any(|text| !text.starts_with("--") && text.contains(letter))
}

/// The options that words start with, and the rest.
pub fn split_options<'a>(words: &'a [Value], with_value: &[&str]) -> (&'a [Value], &'a [Value]) {
    let mut end = 0;
    while let Some(option) = words.get(end).filter(|word| is_option(word)) {
        end += if with_value.contains(&&*option.sketch()) { 2 } else { 1 };
        if is(option, "--") {
            break;
        }
    }
    words.split_at(end.min(words.len()))
}

pub fn after_options<'a>(words: &'a [Value], with_value: &[&str]) -> &'a [Value] {
    split_options(words, with_value).1
}

/// Removes an option from `words`, and gives its value.
pub fn take_option(words: &mut Vec<Value>, names: &[&str]) -> Option<Value> {
    let at = words.iter().position(|word| names.contains(&word.sketch().split('=').next().unwrap_or_default()))?;
    match words.remove(at).split_once('=') {
        Some((_, value)) => Some(value),
        None => (at < words.len()).then(|| words.remove(at)),
    }
}
