//! The interpreter's values, as the words that Claude Code's flags are read from.

use crate::claude::flags::{Flags, UNKNOWN, Word};
use crate::claude::tools;
use crate::flow::{Shape, Value};
use crate::source::syntax::argument::Argument;

/// The flags that decide whether a launch can fork.
const DECIDING_FLAGS: [&str; 7] =
    ["--setting", "--disallowed", "--tools", "--bare", "--restricted", "--safe-mode", "--managed-settings"];
const TAKE_A_SESSION: [&str; 3] = ["--resume", "-r", "--session-id"];

pub fn word(value: &Value) -> Word {
    Word::new(value.sketch(), value.line)
}

/// The text as a person would read it.
pub fn plain(text: &str) -> String {
    text.replace(UNKNOWN, " ").trim().to_owned()
}

pub fn takes_a_session(flag: &str) -> bool {
    TAKE_A_SESSION.contains(&flag)
}

fn is_option(word: &Word) -> bool {
    Argument::of(&word.text).is_option()
}

pub fn words(values: &[Value]) -> Vec<Word> {
    let mut words = Vec::new();
    values.iter().for_each(|value| push(&mut words, value));
    words
}

fn push(words: &mut Vec<Word>, value: &Value) {
    let is_a_session = words.last().is_some_and(|flag| takes_a_session(&flag.text));
    let is_flag = |choice: &Value| is_option(&word(choice)) && !choice.is_phrase();
    let settled = value.settled();
    match &settled.shape {
        // Two variables that are set outside are two sessions.
        Shape::Outside(name) if is_a_session => words.push(Word::new(format!("{UNKNOWN}{name}"), value.line)),
        Shape::Spread(inner) if inner.is_opaque() => words.push(Word {
            spreads: !is_a_session && !inner.origin.is_watched(),
            ..Word::new(inner.sketch(), value.line)
        }),
        Shape::Spread(inner) => push_one_of(words, inner.settled().alternatives().iter().map(Value::items).collect()),
        Shape::OneOf(choices) if choices.iter().any(is_flag) => {
            push_one_of(words, choices.iter().map(|choice| vec![choice.clone().at(value.line)]).collect())
        }
        _ => words.push(word(&settled)),
    }
}

/// Flags that only some paths give are kept, unless they bear on forks.
fn push_one_of(words: &mut Vec<Word>, choices: Vec<Vec<Value>>) {
    // A flag before them may take the first of them for its value.
    let open = words.split_off(words.iter().rposition(is_option).unwrap_or(words.len()));
    let with_choice = |choice: &Vec<Value>| {
        let mut words = open.clone();
        for value in choice {
            match &value.shape {
                Shape::Spread(inner) if !matches!(inner.settled().shape, Shape::OneOf(_) | Shape::List(_)) => {
                    words.push(Word::any_words(value.line))
                }
                _ => push(&mut words, value),
            }
        }
        words
    };
    let all = Vec::from_iter(choices.iter().map(with_choice));
    let size = |words: &&Vec<Word>| (words.len(), words.iter().map(|word| word.text.len()).sum::<usize>());
    let longest = all.iter().max_by_key(size).cloned().unwrap_or_default();
    if all.iter().all(|choice| bearing_on_forks(choice) == bearing_on_forks(&longest)) {
        return words.extend(longest);
    }
    let shared = (0..open.len()).take_while(|&at| all.iter().all(|choice| choice.get(at) == open.get(at))).count();
    let is_deciding = |word: &Word| DECIDING_FLAGS.iter().any(|flag| word.text.starts_with(flag));
    let line = all.iter().flat_map(|choice| &choice[shared..]).map(|word| word.line).max().unwrap_or(0);
    let groups = longest[shared..].chunk_by(|_, next| !is_option(next));
    let is_open_value = |group: &[Word]| !is_option(&group[0]) && open.first().is_some_and(is_deciding);
    words.extend(longest[..shared].iter().cloned());
    words.extend(groups.filter(|group| !is_deciding(&group[0]) && !is_open_value(group)).flatten().cloned());
    // As a flag, so that no list before it takes it for a value.
    words.push(Word { spreads: true, ..Word::new(format!("--{UNKNOWN}"), line) });
}

fn bearing_on_forks(words: &[Word]) -> impl PartialEq + use<> {
    let flags = Flags::parse(words);
    let text = |word: &Option<Word>| word.as_ref().map(|word| word.text.clone());
    let may_name_agent = |rule: &&Word| !rule.is_known() || tools::tool_of(&rule.text) == "Agent";
    let denied = Vec::from_iter(flags.denied.iter().filter(may_name_agent).map(|rule| rule.text.clone()));
    let switches = [flags.bare, flags.safe_mode, flags.open_ended, flags.withholds("Agent")].map(|line| line.is_some());
    (denied, switches, [&flags.settings, &flags.setting_sources, &flags.managed_settings].map(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn either(one: &str, other: &str) -> Flags {
        let [one, other] = [one, other].map(|text| Value::list(text.split(' ').map(Value::text)));
        Flags::parse(&words(&one.join(&other).items()))
    }

    #[test]
    fn only_a_flag_that_bears_on_forks_leaves_them_open_to_doubt() {
        for (one, other, is_in_doubt) in [
            ("-p Go", "-p Go --model opus", false),
            ("-p Go", "-p Go --disallowedTools WebFetch", false),
            ("-p Go --bare", "--bare -p Stop", false),
            ("-p Go", "-p Go --setting-sources user", true),
            ("-p Go --verbose", "-p Go --bare", true),
            ("-p Go --disallowedTools Edit", "-p Go --disallowedTools Edit Agent(fork)", true),
        ] {
            let flags = either(one, other);
            assert_eq!((flags.open_ended.is_some(), flags.print), (is_in_doubt, true), "{other}");
            assert!(!is_in_doubt || flags.denied.iter().all(|rule| rule.text == "Edit"), "{other}");
        }
    }
}
