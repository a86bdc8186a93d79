//! `claude_args`, split as the action splits it, which is not quite as a shell would.

use super::action_release::{Behaviour, Release};
use crate::claude::flags::{UNKNOWN, Word};
use crate::claude::options::{self, Takes};
use crate::launch::recogniser::words::takes_a_session;
use crate::source::syntax::argument::Argument;

/// These add up when they are repeated, and take every word up to the next flag. Of any other, the last wins.
const LISTS: [&str; 6] =
    ["--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--mcp-config", "--add-dir"];

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// What Claude Code is given.
    pub words: Vec<Word>,
    /// The allow rules by which the action decides which MCP servers to start.
    pub listed_rules: Vec<String>,
    pub losses: Vec<Loss>,
}

/// Text that Claude Code never gets.
#[derive(Clone, Debug)]
pub struct Loss {
    pub text: String,
    pub line: u32,
    pub reason: &'static str,
    pub advice: &'static str,
}

pub fn split(input: &Word, release: Release) -> Arguments {
    let mut arguments = Arguments::default();
    let tokens = tokenize(input, release, &mut arguments.losses);
    let is_flag = |word: &Word| Argument::of(&word.text).is_long();
    let mut groups: Vec<Vec<Word>> = Vec::new();
    for group in tokens.chunk_by(|_, next| !is_flag(next)) {
        let (flag, values) = (&group[0], &group[1..]);
        let is_list = LISTS.contains(&&*flag.text);
        let needs_a_value = matches!(options::takes(&flag.text), Some(Takes::One | Takes::All));
        let taken = match values.first() {
            Some(first) if first.text.is_empty() && needs_a_value => {
                arguments.losses.push(Loss {
                    text: String::from_iter(group.iter().map(|word| format!("{} ", word.text))),
                    line: flag.line,
                    reason: "the action takes a backslash at the end of a line for the flag's value, and loses the real one",
                    advice: "Delete the backslash, and put the value on its flag's line.",
                });
                0
            }
            _ if is_list => values.len(),
            _ => values.len().min(usize::from(options::takes(&flag.text) != Some(Takes::Nothing))),
        };
        if is_flag(flag) && (taken > 0 || !needs_a_value) && flag.text != "--setting-sources=" {
            groups.retain(|earlier| is_list || earlier[0].text != flag.text);
            groups.push(group[..=taken].iter().filter(|word| !word.text.is_empty()).cloned().collect());
        }
        if LISTS[..2].contains(&&*flag.text) {
            let items = values[..taken].iter().flat_map(|value| value.text.split(','));
            arguments.listed_rules.extend(items.map(|item| item.trim().to_owned()));
        }
        // A value that is not known may hold further flags.
        let dropped = if is_flag(flag) { &values[taken..] } else { group };
        groups.extend(dropped.iter().filter(|word| word.spreads).map(|word| vec![word.clone()]));
    }
    arguments.words = groups.concat();
    arguments
}

fn tokenize(input: &Word, release: Release, losses: &mut Vec<Loss>) -> Vec<Word> {
    const MAX_WORDS: usize = 5000;
    let lines = input.text.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line });
    let text = Vec::from_iter(lines).join("\n");
    let (mut words, mut word, mut quote, mut line) = (Vec::new(), None::<Word>, None, input.line);
    let mut letters = text.char_indices().peekable();
    while let Some((at, letter)) = letters.next() {
        let mut add = |text: Option<char>, spreads| {
            word.get_or_insert_with(|| Word { spreads, ..Word::new("", line) }).text.extend(text)
        };
        match (letter, quote) {
            _ if words.len() == MAX_WORDS => return vec![Word::any_words(input.line)],
            (_, Some(open)) if letter == open => quote = None,
            (_, Some('\'')) => add(Some(letter), false),
            ('$', _) if letters.peek().is_some_and(|(_, next)| next.is_alphabetic() || matches!(next, '_' | '{')) => {
                let is_braced = letters.next_if(|(_, next)| *next == '{').is_some();
                while letters.next_if(|(_, next)| next.is_alphanumeric() || *next == '_').is_some() {}
                letters.next_if(|(_, next)| is_braced && *next == '}');
                add(None, false);
            }
            ('\\', Some(_)) => add(
                letters.next_if(|(_, next)| matches!(next, '"' | '\\' | '$')).map(|(_, next)| next).or(Some(letter)),
                false,
            ),
            ('\\', None) => add(letters.next_if(|(_, next)| *next != '\n').map(|(_, next)| next), false),
            (_, Some(_)) => add(Some(letter), false),
            ('"' | '\'', None) => {
                quote = Some(letter);
                add(None, false);
            }
            ('#', None) => {
                losses.push(Loss {
                    text: text[at..].to_owned(),
                    line,
                    reason: "the action drops every flag after a `#` that is outside quotes",
                    advice: "Quote the `#`, or move the comment to a line of its own.",
                });
                break;
            }
            ('(' | ')', None) if release.has(Behaviour::DropsBareBrackets) => words.extend(word.take()),
            _ if letter.is_whitespace() => words.extend(word.take()),
            _ => add(Some(letter), letter == UNKNOWN),
        }
        line += u32::from(letter == '\n');
    }
    words.extend(word);
    (1..words.len()).for_each(|at| words[at].spreads &= !takes_a_session(&words[at - 1].text));
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ci::{Step, Uses};

    #[test]
    fn the_split_is_the_actions_own() {
        let split = |pin: &str, text: &str| {
            let uses = Uses { target: "anthropics/claude-code-action".into(), pin: pin.into(), line: 1 };
            let release = Release::of(&Step { uses: Some(uses), ..Step::default() }, "").unwrap();
            Vec::from_iter(split(&Word::new(text, 1), release).words.into_iter().map(|word| word.text)).join("|")
        };
        for (text, expected) in [
            ("--allowedTools Bash(gh pr diff:*)", "--allowedTools|Bash(gh|pr|diff:*)"),
            ("--allowedTools a --allowedTools 'b c'", "--allowedTools|a|--allowedTools|b c"),
            ("--max-turns 1 --tools Read Bash --max-turns 2", "--tools|Read|--max-turns|2"),
            ("# note\n--name a#1 --verbose\n--bare", "--name|a"),
            ("-c --name \"$USER's #1\"", "--name|'s #1"),
            ("--verbose \\\n--model \\\n opus", "--verbose"),
            ("--setting-sources '' --bare", "--bare"),
        ] {
            assert_eq!(split("v1", text), expected, "{text}");
        }
        assert_eq!(split("v1.0.148", "--disallowedTools Agent(fork)"), "--disallowedTools|Agent|fork");
    }
}
