//! Instructions that ask for a fork, and whether the job that they give it is a review.

mod candidate;
mod job;
mod mentions;

use super::blocks::{self, Block, Kind, sentences};
use crate::claude::document::Document;
use crate::language::roles::model::MENTIONS;
use crate::source::syntax::text::line_at;
use candidate::{Candidate, Site};
use mentions::Reading;

/// A file is read no further than this many mentions.
const MAX_MENTIONS: usize = 200;
const MAX_SENTENCE_BYTES: usize = 4000;

#[derive(Clone, Debug)]
pub struct ForkRequest {
    pub line: u32,
    pub is_review: bool,
    /// It is for a person to type, which no setting stops.
    pub typed_by_person: bool,
}

#[derive(Default)]
pub struct ForkRequests {
    pub found: Vec<ForkRequest>,
    /// The line where a limit was reached, if forks are mentioned after it.
    pub unread_from: Option<u32>,
}

/// Rules read the structure. Trained weights then weigh their reading against the wording, which
/// varies more than any list of patterns.
pub fn fork_requests(document: &Document) -> ForkRequests {
    let mut candidates = read(document, |site| site.may_ask());
    let unread_from = candidates.drain(MAX_MENTIONS.min(candidates.len())..).next().map(|candidate| candidate.line);
    let unread_tail = blocks::unread_from(document).filter(|&at| mentions::may_occur_in(&document.text[at..]));
    let unread_from = unread_from.or(unread_tail.map(|at| line_at(&document.text, at)));
    let request = |candidate: Candidate| {
        let is_review = MENTIONS.judge(&candidate.mention).score > candidate.bar;
        (is_review || (candidate.reads_as_request && !candidate.reads_as_review)).then_some(ForkRequest {
            line: candidate.line,
            is_review,
            typed_by_person: candidate.typed_by_person,
        })
    };
    let mut found: Vec<ForkRequest> = candidates.into_iter().filter_map(request).collect();
    found.sort_by_key(|request| (request.line, !request.is_review));
    found.dedup_by_key(|request| request.line);
    ForkRequests { found, unread_from }
}

/// Every mention, even those that cannot be a request, for the weights to learn from.
#[cfg(feature = "internals")]
pub fn candidates(document: &Document) -> Vec<Candidate> {
    read(document, |_| true)
}

fn read(document: &Document, is_wanted: fn(&Site) -> bool) -> Vec<Candidate> {
    if !mentions::may_occur_in(&document.text) {
        return Vec::new();
    }
    let blocks = blocks::read(document);
    let mut reading = Reading::new(document, &blocks);
    let mut candidates = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if !reading.may_find_any_in(block) {
            continue;
        }
        let flat = block.text.replace('\n', " ");
        let parts = if block.kind == Kind::Code { job::calls(&block.text) } else { sentences(&flat) };
        for (at, &(_, part)) in parts.iter().enumerate().filter(|(_, (_, part))| part.len() < MAX_SENTENCE_BYTES) {
            for (mention, is_ours) in reading.mentions_in(index, part) {
                let site = Site { reading: &reading, index, parts: &parts, at, mention, is_ours };
                candidates.extend(is_wanted(&site).then(|| site.candidate()));
                if candidates.len() > MAX_MENTIONS {
                    return candidates;
                }
            }
        }
    }
    candidates
}

/// The block before this one, if it is a question that this one answers.
fn question_before(blocks: &[Block], index: usize) -> Option<usize> {
    index.checked_sub(1).filter(|&before| blocks[before].text.trim_end().ends_with('?'))
}
