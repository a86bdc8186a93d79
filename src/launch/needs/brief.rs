//! What a review is told: its prompt, and the skill or the agent that the prompt brings in.

use super::steps::words;
use crate::claude::session::Session;
use crate::claude::skill::Skill;
use crate::launch::trace;
use crate::launch::weigh::Site;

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

pub(super) struct Brief<'a> {
    /// The prompt, the input and what is added to the system prompt.
    own: String,
    /// The text of the typed skill and of the main agent.
    brought_in: Vec<&'a str>,
    /// The `/name` that is the prompt's very first word.
    pub typed: Option<String>,
    /// The line of the prompt.
    pub line: u32,
}

impl<'a> Brief<'a> {
    pub fn new(site: &Site, session: &'a Session, instructions: &str) -> Self {
        let (prompt, input) = (&site.flags.prompt, site.invocation.stdin.as_ref());
        let first = if prompt.trim().is_empty() { input.map_or("", |input| &input.text) } else { prompt };
        let typed = first.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
        let skill = typed.and_then(|name| session.roster.skill(name)).map(|skill| &skill.definition.document);
        let documents = skill.into_iter().chain(session.running_as().map(|agent| &agent.definition.document));
        let own = format!("{prompt}\n{}\n{instructions}", input.map_or("", |input| &input.text));
        let is_the_prompt = |text: &str| !text.trim().is_empty() && prompt.starts_with(text);
        Self {
            own: trace::plain(&own[..own.floor_char_boundary(MAX_BYTES)]),
            brought_in: documents
                .map(|document| {
                    &document.text[document.body..document.text.floor_char_boundary(document.body + MAX_BYTES)]
                })
                .collect(),
            typed: typed.map(str::to_owned),
            line: site.invocation.args.iter().find(|word| is_the_prompt(&word.text)).map_or(0, |word| word.line),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.brought_in.iter().copied().chain([&*self.own]).flat_map(words)
    }

    pub fn own_words(&self) -> impl Iterator<Item = &str> {
        words(&self.own)
    }

    /// Whether the prompt itself has anything to say about posting.
    pub fn speaks_of_posting(&self) -> bool {
        self.own_words().any(|word| is_among(word, &POSTING_WORDS))
    }

    /// The words of each sentence of the prompt that gives a plain order.
    pub fn own_orders(&self) -> impl Iterator<Item = Vec<&str>> {
        orders(&self.own)
    }

    /// Whether it is plainly told to use a command or a tool.
    pub fn orders(&self, command: &str) -> bool {
        let command = Vec::from_iter(command.split(' '));
        let mut all = self.brought_in.iter().copied().chain([&*self.own]).flat_map(orders);
        all.any(|order| order.windows(command.len()).any(|window| window == command))
    }

    /// The names of the skills that the prompt tells Claude to call: `/name`, or a name beside the word "skill".
    pub fn called_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for order in self.own_orders() {
            names.extend(order.iter().filter_map(|word| word.strip_prefix('/')));
            for pair in order.windows(2) {
                names.extend((0..2).filter(|at| is_among(pair[*at], &["skill"])).map(|at| pair[1 - at]));
            }
        }
        names
    }

    pub fn called_skills<'s>(&self, session: &'s Session) -> Vec<&'s Skill> {
        self.called_names().into_iter().filter_map(|name| session.roster.skill(name)).collect()
    }
}

pub fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn orders(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let sentences = text.lines().flat_map(|line| line.split(". ")).map(|sentence| Vec::from_iter(words(sentence)));
    sentences.filter(|sentence| !sentence.iter().any(|word| is_among(word, &HEDGES)))
}
