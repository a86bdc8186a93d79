//! One mention of a fork, as the rules read it and as the weights get it.

use std::ops::Range;

use super::mentions::{Reading, is_counted, is_of_other_forks};
use super::{job, question_before};
use crate::language::blocks::{Block, Kind};
use crate::language::roles::features::Mention;
use crate::language::roles::{Job, jobs};
use crate::language::{pattern, stance};

/// In a longer sentence, a bare "fork" and a word for reviewing meet by chance.
const MAX_BARE_SENTENCE_BYTES: usize = 200;

pattern!(
    DESCRIBES,
    r"^\W{0,3}\s?(\([^)]*\)\s)?(always\s|also\s|still\s)?(inherits?|sees?|shares?|is|are|has|have|gets?|keeps?|costs?|means?|copies|starts? with|runs? in|can)\b"
);
pattern!(BAD_EXAMPLE, r"(#|//)\s*(bad|wrong|never|don't|do not|avoid|old|before|incorrect|not this)\b|❌");

pub struct Candidate {
    pub line: u32,
    pub typed_by_person: bool,
    pub reads_as_request: bool,
    pub reads_as_review: bool,
    /// The score above which the weights make it a request for a review.
    pub bar: f32,
    pub mention: Mention,
}

/// Where a mention stands: in part `at` of block `index`.
pub struct Site<'a> {
    pub reading: &'a Reading<'a>,
    pub index: usize,
    /// The block's sentences or calls, each with its offset.
    pub parts: &'a [(usize, &'a str)],
    pub at: usize,
    pub mention: Range<usize>,
    /// It is of a forked subagent, and not a bare "fork".
    pub is_ours: bool,
}

impl Site<'_> {
    fn block(&self) -> &Block {
        &self.reading.blocks[self.index]
    }

    fn sentence(&self) -> &str {
        self.parts[self.at].1
    }

    /// Nearly every bare "fork" in real files is some other kind of fork.
    pub fn may_ask(&self) -> bool {
        self.is_ours || (self.may_be_ours() && self.own_job() == Some(Job::Review))
    }

    fn may_be_ours(&self) -> bool {
        !self.reading.isolates && self.sentence().len() < MAX_BARE_SENTENCE_BYTES && !is_of_other_forks(self.sentence())
    }

    fn own_job(&self) -> Option<Job> {
        match self.block().kind {
            Kind::Cell(row, column) => job::in_table(self.reading.blocks, self.index, row, column, &self.mention),
            Kind::Code => job::of_call(self.sentence(), &self.mention),
            _ => job::in_sentence(self.sentence(), &self.mention).or_else(|| job::nearby(self.parts, self.at)),
        }
    }

    fn asks(&self, own_job: Option<Job>) -> bool {
        let (offset, part) = self.parts[self.at];
        match self.block().kind {
            Kind::Code => {
                let with_comment = &self.block().text[self.parts[self.at.saturating_sub(1)].0..offset + part.len()];
                !BAD_EXAMPLE.is_match(with_comment) && !part.contains("tool_input") && !part.contains("deny")
            }
            Kind::Cell(..) if own_job.is_none() => false,
            _ => stance::asks(part, &self.mention) && !is_described(part, &self.mention),
        }
    }

    fn is_disowned(&self) -> bool {
        stance::disowns(&self.sentence()[self.mention.end..])
            || self.parts.get(self.at + 1).is_some_and(|(_, next)| stance::disowns(next))
    }

    pub fn candidate(&self) -> Candidate {
        let Self { reading, index, ref mention, is_ours, .. } = *self;
        let (block, part, own_job) = (self.block(), self.sentence(), self.own_job());
        let job = own_job.or_else(|| job::around(reading.blocks, index));
        let (clause, is_warned_of) = (stance::clause(part, mention), stance::is_warned_of(reading.blocks, index));
        let (is_disowned, prescribes) = (self.is_disowned(), stance::prescribes(part, mention));
        let asks = self.asks(own_job) && !is_disowned;
        let reads_as_request = is_ours && asks && !is_warned_of;
        let reads_as_review = reads_as_request && job == Some(Job::Review);
        let bar = match (is_ours, reads_as_review) {
            (true, true) if prescribes || block.kind == Kind::Code => -2.0,
            (true, true) => -0.25,
            (true, false) if is_disowned || stance::is_denied_by(&part[clause.start..mention.start]) => 3.0,
            (true, false) if own_job == Some(Job::Work) => 1.0,
            (true, false) if reads_as_request => -0.25,
            (true, false) => 1.5,
            (false, _) if asks && !is_warned_of && self.may_be_ours() && own_job == Some(Job::Review) => 0.25,
            (false, _) => f32::INFINITY,
        };
        let flags = [
            ("mention", true),
            ("ours", is_ours),
            ("asks", asks),
            ("warned-of", is_warned_of),
            ("request", reads_as_request),
            ("review-request", reads_as_review),
            ("isolates", reading.isolates),
            ("other-forks", is_of_other_forks(part)),
            ("of-agents", reading.speaks_of_agents(index)),
            ("code", block.kind == Kind::Code),
            ("cell", block.table.is_some()),
            ("own-job", own_job.is_some()),
            ("asks-for-review", asks && !is_warned_of && job == Some(Job::Review)),
            ("review", job == Some(Job::Review)),
            ("work", job == Some(Job::Work)),
            ("names-another", job::names_another_agent(&block.text)),
            ("prescribes", prescribes),
            ("prescribes-review", prescribes && asks && !is_warned_of && job != Some(Job::Work)),
            ("disowned", is_disowned),
            ("counted", is_counted(&part[..mention.start])),
            ("no-job", job.is_none()),
        ];
        let signs = flags.iter().filter(|(_, holds)| *holds).map(|(name, _)| format!("[is-{name}]")).collect();
        Candidate {
            line: block.line_at(self.parts[self.at].0 + mention.start),
            typed_by_person: part[mention.clone()].contains("/subtask"),
            reads_as_request,
            reads_as_review,
            bar,
            mention: Mention { passages: self.passages(clause), signs },
        }
    }

    fn passages(&self, clause: Range<usize>) -> [String; 6] {
        let Self { index, parts, at, ref mention, .. } = *self;
        let (blocks, block, part) = (self.reading.blocks, self.block(), self.sentence());
        let (before, after) = (&part[clause.start..mention.start], &part[mention.end..clause.end]);
        let text_of = |near: Option<usize>| near.and_then(|near| blocks.get(near)).map_or("", |near| &near.text);
        let in_row = blocks[block.table.unwrap_or(index)..]
            .iter()
            .take_while(|cell| block.table.is_some() && cell.table == block.table)
            .filter(|cell| cell.line == block.line);
        let rest_of_sentence: Vec<&str> =
            [&part[..clause.start], &part[clause.end..]].into_iter().chain(in_row.map(|cell| &*cell.text)).collect();
        let previous = at
            .checked_sub(1)
            .map_or_else(|| text_of(block.lead_in.or(question_before(blocks, index))), |previous| parts[previous].1);
        let next =
            parts.get(at + 1).map_or_else(|| text_of(Some(index + 1).filter(|_| block.table.is_none())), |next| next.1);
        let beside = format!(
            "{} {} {}",
            &before[before.floor_char_boundary(before.len().saturating_sub(18))..],
            &part[mention.clone()],
            &after[..after.floor_char_boundary(18)]
        );
        [
            before.to_owned(),
            after.to_owned(),
            rest_of_sentence.join(" "),
            format!("{} {previous}", text_of(block.heading)),
            next.to_owned(),
            beside,
        ]
    }
}

/// "A fork inherits the conversation" says what one is, and asks for none.
fn is_described(sentence: &str, mention: &Range<usize>) -> bool {
    let clause = stance::clause(sentence, mention);
    let (before, after) = (&sentence[clause.start..mention.start], &sentence[mention.end..]);
    let is_subject = before.split_whitespace().count() <= 1;
    is_subject
        && DESCRIBES.is_match(after)
        && !after.contains("signed")
        && !jobs(&sentence[mention.end..clause.end]).iter().any(|(job, _)| *job == Job::Review)
}
