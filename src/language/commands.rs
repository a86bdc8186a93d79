//! The commands that a text orders its reader to run.

use std::ops::Range;

use super::blocks::{Kind, sentences};
use super::mention::{MAX_SENTENCE_BYTES, Mention, for_each};
use super::{pattern, stance};
use crate::claude::document::Document;

const MAX_COMMANDS: usize = 200;

// An order opens its clause: "Then run", and not "The caller runs".
pattern!(
    ORDERS_TO_RUN,
    r"(^\W*|[,:;] |\b(and|then|first|always|must|now|by) )(re-?)?(run|running|execute|use|ejecuta|exécute[rz]?|lance[rz]?|rode|führe)\b",
    r"(^\W*|[,:;] |\b(and|then|first) )(review|read|inspect|examine|get|fetch|find|identify)\b[^`.]{0,60}\b(from|with|via|using) $",
    r"(^|\s)(выполни|запусти)|运行|执行",
);
pattern!(RUNS_WHAT_PRECEDES, r"^\s*(を|で|를|을)?\s*(実行|실행)(する|して|し、|한다|하세요|하여|해)");
pattern!(
    MAY_BE_LEFT_OUT,
    r"\b(if|unless|optional\w*|may|can|could|consider|example|such as|otherwise|or|suggest\w*|recommend\w*|(ask|tell) the)\b|e\.g\."
);

/// Each span of code and each line of a code block that is to be run, in lower case, with its line.
pub fn commands_to_run(document: &Document) -> Vec<(u32, String)> {
    let find = |sentence: &str| {
        let spans = code_spans(sentence);
        if spans.is_empty() { std::iter::once(0..sentence.len()).collect() } else { spans }
    };
    let mut commands = Vec::new();
    for_each(document, find, |mention| {
        let has_room = commands.len() < MAX_COMMANDS && mention.sentence.len() <= MAX_SENTENCE_BYTES;
        if has_room && is_ordered(mention) && mention.is_asked_for() {
            commands.push((mention.line, mention.text().trim_matches(['`', ' ']).trim_start_matches("$ ").to_owned()));
        }
    });
    commands
}

/// With their backticks.
fn code_spans(sentence: &str) -> Vec<Range<usize>> {
    let ticks: Vec<usize> = sentence.match_indices('`').map(|(at, _)| at).collect();
    ticks.chunks_exact(2).map(|pair| pair[0]..pair[1] + 1).collect()
}

fn is_ordered(mention: &Mention) -> bool {
    let orders = |words: &str| ORDERS_TO_RUN.is_match(words) && !stance::is_denied_by(words);
    match mention.block().kind {
        Kind::Code => {
            let lead_in = sentences(mention.lead_in()).pop().map_or("", |(_, sentence)| sentence);
            let is_command = mention.text().trim_start().starts_with(|c: char| c.is_alphabetic() || "$.".contains(c));
            is_command && orders(lead_in) && !MAY_BE_LEFT_OUT.is_match(lead_in)
        }
        Kind::Paragraph | Kind::Item => {
            mention.text().starts_with('`')
                && (orders(mention.before()) || RUNS_WHAT_PRECEDES.is_match(mention.after()))
                && !MAY_BE_LEFT_OUT.is_match(mention.sentence)
        }
        Kind::Description | Kind::Heading | Kind::Cell(..) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(text: &str) -> Vec<String> {
        commands_to_run(&Document::from_text(text))
            .into_iter()
            .map(|(line, command)| format!("{line} {command}"))
            .collect()
    }

    #[test]
    fn an_order_names_its_commands() {
        assert_eq!(commands("Judge it.\n\n1. Run `git diff` to see the changes."), ["3 git diff"]);
        assert_eq!(commands("Get the staged work with `git diff`."), ["1 git diff"]);
        assert_eq!(commands("Start by running `git log`."), ["1 git log"]);
        assert_eq!(commands("First run:\n\n```sh\n# the change\n$ git diff main\n```"), ["5 git diff main"]);
        assert_eq!(commands("`git diff` を実行して差分を読む。"), ["1 git diff"]);
    }

    #[test]
    fn what_is_optional_forbidden_or_run_by_another_is_no_order() {
        for text in [
            "The caller gives you the output of `git diff`.",
            "The caller runs `git diff` for you.",
            "Do not run `git diff`.",
            "The patch that you review comes from `git diff`.",
            "Run `semgrep` if it is available.",
            "For example, run:\n\n```sh\ngit diff\n```",
        ] {
            assert_eq!(commands(text), [""; 0], "{text}");
        }
    }
}
