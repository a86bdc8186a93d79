//! What a review is told: its prompt, and the skill or the agent that the prompt brings in.

use std::collections::BTreeSet;

use super::steps::words;
use crate::claude::session::Session;
use crate::launch::site::Site;

/// A sentence with one of these gives no plain order.
const HEDGES: [&str; 16] = [
    "if",
    "when",
    "unless",
    "optional",
    "optionally",
    "may",
    "can",
    "e.g",
    "example",
    "not",
    "don",
    "never",
    "no",
    "without",
    "avoid",
    "otherwise",
];
const POSTING_WORDS: [&str; 6] = ["post", "comment", "comments", "publish", "submit", "gh"];
const MAX_BYTES: usize = 64 << 10;
const MAX_NAMES: usize = 32;

pub(super) struct Brief<'a> {
    /// Of the prompt, the input and what is added to the system prompt.
    pub own_words: Vec<&'a str>,
    /// The words of each of those sentences that gives a plain order.
    pub own_orders: Vec<Vec<&'a str>>,
    /// The same, of the typed skill and of the main agent.
    other_orders: Vec<Vec<&'a str>>,
    /// The words of them all that may be names of files.
    pub files: Vec<&'a str>,
    /// The skills that the prompt tells Claude to call: each `/name`, and each name beside the word "skill".
    pub called_names: Vec<&'a str>,
    /// The `/name` that is the prompt's very first word.
    pub typed: Option<&'a str>,
    /// The line of the prompt.
    pub line: u32,
}

impl<'a> Brief<'a> {
    /// `own` is the prompt, the input and what is added to the system prompt.
    pub fn new(site: &'a Site, session: &'a Session, own: &[&'a str]) -> Self {
        let (prompt, input) = (&site.flags.prompt, site.invocation.stdin.as_ref());
        let first = if prompt.trim().is_empty() { input.map_or("", |input| &input.text) } else { prompt };
        let typed = first.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
        let skill = typed.and_then(|name| session.roster.skill(name)).map(|skill| &skill.definition.document);
        let documents = skill.into_iter().chain(session.running_as().map(|agent| &agent.definition.document));
        let start = |text: &'a str| &text[..text.floor_char_boundary(MAX_BYTES)];
        let (own, others) =
            (own.iter().copied().map(start), documents.map(|document| start(&document.text[document.body..])));
        let own_orders = Vec::from_iter(own.clone().flat_map(orders));
        let is_file = |word: &&str| {
            word.rsplit_once('.').is_some_and(|(_, ending)| ending.chars().all(|c| c.is_ascii_lowercase()))
        };
        let is_the_prompt = |text: &str| !text.trim().is_empty() && prompt.starts_with(text);
        Self {
            own_words: own.clone().flat_map(words).collect(),
            called_names: own_orders.iter().flat_map(|order| skills_in(order)).take(MAX_NAMES).collect(),
            own_orders,
            other_orders: others.clone().flat_map(orders).collect(),
            files: BTreeSet::from_iter(own.chain(others).flat_map(words).filter(is_file))
                .into_iter()
                .take(4 * MAX_NAMES)
                .collect(),
            typed,
            line: site.invocation.args.iter().find(|word| is_the_prompt(&word.text)).map_or(0, |word| word.line),
        }
    }

    /// Whether the prompt itself has anything to say about posting.
    pub fn speaks_of_posting(&self) -> bool {
        self.own_words.iter().any(|word| is_among(word, &POSTING_WORDS))
    }

    pub fn speaks_of_comments(&self) -> bool {
        self.own_words.iter().any(|word| is_among(word, &["comment", "comments", "inline"]))
    }

    /// Whether one sentence has both a command's words and a word for posting.
    pub fn posts_with(&self, command: &[&str]) -> bool {
        let has_it =
            |order: &&Vec<&str>| !command.is_empty() && order.windows(command.len()).any(|window| window == command);
        self.own_orders
            .iter()
            .chain(&self.other_orders)
            .filter(has_it)
            .flatten()
            .any(|word| is_among(word, &POSTING_WORDS[..5]))
    }

    /// Whether it is plainly told to use a command or a tool.
    pub fn orders(&self, command: &str) -> bool {
        let command = Vec::from_iter(command.split(' '));
        self.own_orders
            .iter()
            .chain(&self.other_orders)
            .any(|order| order.windows(command.len()).any(|window| window == command))
    }
}

fn skills_in<'a>(order: &[&'a str]) -> Vec<&'a str> {
    let beside =
        order.windows(2).flat_map(|pair| (0..2).filter(|at| is_among(pair[*at], &["skill"])).map(|at| pair[1 - at]));
    order.iter().filter_map(|word| word.strip_prefix('/')).chain(beside).collect()
}

pub fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn orders(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let sentences = text.lines().flat_map(|line| line.split(". ")).map(|sentence| Vec::from_iter(words(sentence)));
    sentences.filter(|sentence| !sentence.iter().any(|word| is_among(word, &HEDGES)))
}
