//! What the structure of a sentence says of a name in it: that it is ordered, or ruled out.

use super::tokens::Part::{self, *};
use super::tokens::{self, Token};

/// A verb that follows its object does so within this many tokens.
const MAX_TOKENS_TO_VERB: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    /// "Ask X", "X must review it", "Never merge without X".
    Order,
    /// "Do not run X", "Use Y instead of X".
    Denial,
    /// "The lead runs X", "You may ask X".
    Statement,
}

/// The two sides of a name, without the article and the noun that go with it.
pub struct Sentence {
    pub before: Vec<Token>,
    pub after: Vec<Token>,
    /// `Agent` or `Skill`, as in "the X agent".
    pub noun: Option<Part>,
    pub has_article: bool,
}

impl Sentence {
    pub fn new(before: &str, after: &str) -> Self {
        let (mut before, mut after) = (tokens::of(before), tokens::of(after));
        let is_noun = |token: &mut Token| matches!(token.part, Agent | Skill);
        let following = after.first_mut().is_some_and(is_noun).then(|| after.remove(0));
        let noun = following.or_else(|| before.pop_if(is_noun)).map(|noun| noun.part);
        let articles = std::iter::from_fn(|| before.pop_if(|token| token.part == Article)).count();
        Self { before, after, noun, has_article: articles > 0 }
    }

    /// The parts between the start of its clause and the list of names that it stands in.
    fn clause(&self) -> Vec<Part> {
        let mut parts = &*parts_of(&self.before);
        while let [rest @ .., Name, Comma | And] | [rest @ .., Name, Comma, And] | [rest @ .., Name, Agent, And] = parts
        {
            parts = rest.strip_suffix(&[Article]).unwrap_or(rest);
        }
        last_clause(parts).to_vec()
    }

    pub fn mood(&self) -> Mood {
        let (clause, after) = (self.clause(), parts_of(&self.after));
        let rest = after.split(|part| matches!(part, Break | Comma)).next().unwrap_or_default();
        match mood_before(&clause) {
            // Dutch and German deny at the end: "Gebruik X niet."
            Some(_) if rest == [Denies] => Mood::Denial,
            Some(mood) => mood,
            None => mood_after(rest, &clause),
        }
    }

    /// Whether nothing stands before it but other names.
    pub fn opens_with_its_name(&self) -> bool {
        self.before.iter().all(|token| matches!(token.part, Name | Comma | Break))
    }
}

fn parts_of(tokens: &[Token]) -> Vec<Part> {
    tokens.iter().map(|token| token.part).collect()
}

fn last_clause(parts: &[Part]) -> &[Part] {
    parts.rsplit(|part| matches!(part, Break | Comma)).next().unwrap_or_default()
}

/// By the words before the name, if they have a verb or a denial that bears on it.
fn mood_before(clause: &[Part]) -> Option<Mood> {
    // In "Skip the docs but run X", a denial ends at the conjunction.
    let clause = clause.strip_suffix(&[And]).unwrap_or(clause);
    let phrase = clause.rsplit(|part| *part == And).next().unwrap_or_default();
    let waits = phrase.iter().rposition(|part| matches!(part, Until | Without | Omit));
    if let Some(at) = waits {
        let is_denied_twice = clause[..clause.len() - phrase.len() + at].contains(&Denies);
        if is_denied_twice && !phrase[at..].contains(&Denies) {
            return Some(Mood::Order);
        }
    }
    // In "Hand the review to X", "review" is no verb.
    let last = |verbs: [Part; 2]| phrase.iter().rposition(|part| verbs.contains(part));
    let verb = last([Send, Sending]).or_else(|| last([Judge, Participle]));
    let (subject, object) = phrase.split_at(verb.unwrap_or(phrase.len().saturating_sub(3)));
    let denies = |part: &Part| matches!(part, Denies | Omit | RatherThan | Without);
    // In "If there is no ticket run X", the denial belongs to the condition.
    let is_conditional = matches!(phrase.first(), Some(If | Until));
    if object.iter().rev().take(3).any(denies) || (verb.is_some() && !is_conditional && subject.iter().any(denies)) {
        return Some(Mood::Denial);
    }
    let is_linked = match object {
        [Send | Sending] | [Send, Other] | [Send | Sending, .., To | Through] | [Judge, .., Through] => true,
        [Send, Article, .., From] | [Send, .., Judge, From] => true,
        [Send, between @ .., By] => !between.contains(&Past),
        [Participle | Judge, By | To | Through | From] => subject.iter().any(|part| matches!(part, Must | Send)),
        _ => false,
    };
    let is_described = object.first() == Some(&Sending) && !matches!(subject.last(), Some(By));
    verb.map(|_| if is_linked && !is_described && is_the_reader(subject) { Mood::Order } else { Mood::Statement })
        .filter(|mood| *mood == Mood::Order || matches!(object.first(), Some(Send | Sending)))
}

/// Whether the words before a verb leave it an order to the reader.
fn is_the_reader(subject: &[Part]) -> bool {
    let is_anothers = subject.iter().any(|part| matches!(part, SomeoneElse | May | Past));
    let has_its_own = matches!(subject.first(), Some(Article | Name)) && !subject.contains(&Must);
    !is_anothers && !has_its_own
}

/// By the words that follow the name in its clause.
fn mood_after(rest: &[Part], clause: &[Part]) -> Mood {
    if let Some(verb) = rest.iter().take(MAX_TOKENS_TO_VERB).position(|part| *part == SendLast) {
        // The verb's endings deny it, or make it a mere occasion: "before you hand it to X".
        let ending = rest.iter().skip(verb.saturating_sub(1)).take(7).find(|part| matches!(part, Denies | Until));
        return match ending {
            Some(Denies) => Mood::Denial,
            None if !clause.contains(&Past) => Mood::Order,
            _ => Mood::Statement,
        };
    }
    match rest {
        [Must, Denies, ..] => Mood::Denial,
        [Must, Judge, ..] | [Must, _, Send | Participle, ..] => Mood::Order,
        _ => Mood::Statement,
    }
}

/// Whether a lead-in orders what is listed under it, as "Launch these in parallel:" does.
pub fn orders_what_follows(lead_in: &[Token]) -> bool {
    let parts = parts_of(lead_in);
    let Some((Break, words)) = parts.split_last() else { return false };
    let opens_with_a_verb = |phrase: &[Part]| phrase.iter().find(|part| !matches!(part, Must | You)) == Some(&Send);
    words.split(|part| matches!(part, Break | Comma | And)).any(opens_with_a_verb)
}

/// Whether a heading, a lead-in or a label says no more than "Never:" or "Do not use".
pub fn forbids_what_follows(words: &[Token]) -> bool {
    let says_little = words.len() <= 4 && words.iter().filter(|token| token.part == Other).count() <= 2;
    let is_qualified = words.iter().any(|token| matches!(token.part, Until | Without | Omit | Name | Judge));
    says_little && !is_qualified && words.iter().take(2).any(|token| token.part == Denies)
}
