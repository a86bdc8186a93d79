//! One mention of a name, and whether it is a call.

use super::features;
use super::grammar::{self, Mood, Sentence};
use super::names::Marking;
use super::tokens::{self, Part, Token};
use super::{Form, Model, Target, Wording};
use crate::language::blocks::{Kind, sentences};
use crate::language::mention::Mention;

/// So much is read of each side of a name.
const REACH_BYTES: usize = 200;
/// Above these log-odds a mention is a call. Both were chosen by cross-validation.
const CALL_SCORE: f32 = -0.3;
const SURE_SCORE: f32 = 0.2;

pub struct Reading<'a> {
    pub(super) mention: &'a Mention<'a>,
    /// The kind of what its file defines. An instruction file has none.
    pub(super) file: Option<Target>,
    pub(super) marking: Marking,
    pub(super) sentence: Sentence,
    pub(super) mood: Mood,
    pub(super) is_quoted: bool,
    /// The last sentence of what introduces its list, table or code.
    pub(super) lead_in: Vec<Token>,
    pub(super) heading: Vec<Token>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(mention: &'a Mention<'a>, file: Option<Target>) -> Self {
        let before = mention.before();
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(REACH_BYTES))..];
        let after = start_of(mention.after());
        let marking = Marking::of(mention, before, after);
        // The code that holds the name is left out, so that `/review --all` reads as the name does alone.
        let sentence = match (before.rsplit_once('`'), after.split_once('`')) {
            (Some((before, _)), Some((_, after))) if before.matches('`').count().is_multiple_of(2) => {
                Sentence::new(before, after)
            }
            _ => Sentence::new(before.trim_end_matches("@agent-"), after),
        };
        let lead_in = tokens::of(sentences(mention.lead_in()).pop().map_or("", |(_, last)| last));
        let is_listed = sentence.opens_with_its_name()
            && !is_in_a_menu(marking, &sentence)
            && grammar::orders_what_follows(&lead_in);
        let mood = Some(sentence.mood()).filter(|mood| !is_listed || *mood == Mood::Denial).unwrap_or(Mood::Order);
        let is_quoted = before.matches(['"', '“', '”']).count() % 2 == 1 && !before.ends_with(['"', '“']);
        Self {
            mention,
            file,
            marking,
            sentence,
            mood,
            is_quoted,
            lead_in,
            heading: tokens::of(start_of(mention.heading())),
        }
    }

    pub fn line(&self) -> u32 {
        self.mention.line
    }

    pub fn name(&self) -> &str {
        self.mention.text()
    }

    pub(super) fn target(&self) -> Target {
        match (self.marking, self.sentence.noun) {
            (Marking::Argument(target), _) => target,
            // `/name` may be the author's way to write an agent.
            (Marking::Slash, Some(Part::Agent)) => Target::Either,
            (Marking::Flag | Marking::AtSign, _) | (_, Some(Part::Agent)) => Target::Agent,
            (Marking::Slash, _) | (_, Some(Part::Skill)) => Target::Skill,
            _ => Target::Either,
        }
    }

    /// Whether the text forbids it, or uses the name for a thing of another kind.
    pub fn is_ruled_out(&self) -> bool {
        let label = self.sentence.before.get(..2).filter(|label| label[1].part == Part::Break);
        let above = [label.unwrap_or_default(), &self.lead_in, &self.heading];
        let is_another_thing = match Vec::from_iter(self.sentence.after.iter().take(3).map(|next| next.part))[..] {
            [Part::OtherThing, ..] => self.sentence.noun.is_none(),
            [Part::As, Part::Article, Part::OtherThing] => true,
            _ => false,
        };
        // "Merge without X" is no denial under "Never:".
        let is_forbidden = above.into_iter().any(grammar::forbids_what_follows);
        let leaves_it_out = self.sentence.before.iter().any(|token| matches!(token.part, Part::Without | Part::Omit));
        let is_denied = if is_forbidden { !leaves_it_out } else { self.mood == Mood::Denial };
        is_denied || (!self.is_literal() && (is_another_thing || self.is_another_programs_argument()))
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.marking, Marking::Argument(_) | Marking::Flag)
    }

    /// As in `` `npm run critic` ``.
    fn is_another_programs_argument(&self) -> bool {
        let code = self.mention.before().rsplit('`').next().unwrap_or_default();
        let is_no_command = |token: &Token| matches!(token.part, Part::You | Part::Agent | Part::Skill | Part::Break);
        let words = tokens::of(start_of(code));
        self.marking == Marking::InCode
            && words.first().is_some_and(|first| first.part != Part::Send)
            && !words.iter().any(is_no_command)
    }

    pub fn call(&self, model: &Model) -> Option<Wording> {
        if self.is_ruled_out() {
            return None;
        }
        let form = if self.is_literal() {
            Form::Literal
        } else {
            match self.score(model) {
                SURE_SCORE.. if self.is_plain_order() => Form::Ordered,
                CALL_SCORE.. => Form::Implied,
                _ => return None,
            }
        };
        let names_a_person = self.sentence.before.iter().any(|token| token.part == Part::SomeoneElse);
        let is_typed = self.marking == Marking::Flag
            || is_in_a_menu(self.marking, &self.sentence)
            || (self.target() == Target::Skill && names_a_person);
        Some(Wording { name: self.name().to_owned(), line: self.line(), target: self.target(), form, is_typed })
    }

    /// The log-odds that it is a call.
    pub fn score(&self, model: &Model) -> f32 {
        let weighted = |((term, slot), value): ((String, usize), f32)| Some(model.log_odds(&term, slot)? * value);
        features::of(self).into_iter().filter_map(weighted).sum()
    }

    /// An order in the file's own voice, with a name that can be nothing else.
    pub(super) fn is_plain_order(&self) -> bool {
        let is_a_name = self.sentence.noun.is_some()
            || !matches!(self.marking, Marking::Plain | Marking::Capital | Marking::InCode);
        let is_prose = matches!(self.mention.block().kind, Kind::Paragraph | Kind::Item | Kind::Cell(..));
        self.mood == Mood::Order && is_a_name && is_prose && !self.is_quoted
    }
}

/// "`/review`: checks the diff" tells a person what there is to type.
fn is_in_a_menu(marking: Marking, sentence: &Sentence) -> bool {
    let is_described = sentence.after.first().is_some_and(|next| next.part == Part::Break);
    marking == Marking::Slash && sentence.before.is_empty() && is_described
}

pub(super) fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(REACH_BYTES)]
}
