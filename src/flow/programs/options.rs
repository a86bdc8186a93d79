//! The options on a command line.

use crate::flow::value::Value;
use crate::source::syntax::argument::Argument;

pub fn is_option(word: &Value) -> bool {
    word.pieces()[0].known().is_some_and(|text| Argument::of(&text).is_option() && !text.contains([' ', '\n']))
}

pub fn is(word: &Value, text: &str) -> bool {
    word.known().is_some_and(|known| known == text)
}

pub fn operands(words: &[Value]) -> Vec<Value> {
    words.iter().filter(|word| !is_option(word)).cloned().collect()
}

/// Whether a short option is given, alone or among others.
pub fn has_letter(words: &[Value], letter: char) -> bool {
    words.iter().any(|word| is_option(word) && Argument::of(&word.sketch()).has_letter(letter))
}

/// Whether `--name` is given, with a value or without.
pub fn has_long(words: &[Value], name: &str) -> bool {
    words.iter().any(|word| Argument::of(&word.sketch()) == Argument::Long(name))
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

/// Removes an option from `words`, and gives its value. `-f x` may also be written `-fx` or `-sf x`.
pub fn take_option(words: &mut Vec<Value>, letters: &str, names: &[&str]) -> Option<Value> {
    let (at, separator) = words.iter().enumerate().filter(|(_, word)| is_option(word)).find_map(|(at, word)| {
        match Argument::of(&word.sketch()) {
            Argument::Long(name) => names.contains(&name).then_some((at, '=')),
            Argument::Short(given) => Some((
                at,
                given.chars().take_while(char::is_ascii_alphabetic).find(|letter| letters.contains(*letter))?,
            )),
            _ => None,
        }
    })?;
    let Some((before, attached)) = words[at].split_once(separator) else {
        words.remove(at);
        return (at < words.len()).then(|| words.remove(at));
    };
    let is_attached = separator == '=' || attached.is_empty() != Some(true);
    let value = if is_attached { Some(attached) } else { (at + 1 < words.len()).then(|| words.remove(at + 1)) };
    match Argument::of(&before) {
        Argument::Short(_) => words[at] = Value::text(before),
        _ => _ = words.remove(at),
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_taken_in_any_spelling() {
        for (line, value, rest) in [
            ("-f x y", Some("x"), "y"),
            ("-fx y", Some("x"), "y"),
            ("y -sf x", Some("x"), "y -s"),
            ("--file x y", Some("x"), "y"),
            ("--file=x y", Some("x"), "y"),
            ("--files x -j4f", None, "--files x -j4f"),
        ] {
            let mut words = Vec::from_iter(line.split(' ').map(Value::text));
            assert_eq!(take_option(&mut words, "f", &["file"]), value.map(Value::text), "{line}");
            assert_eq!(Value::joined(&words, " ").sketch(), rest, "{line}");
        }
    }
}
