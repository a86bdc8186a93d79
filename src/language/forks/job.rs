//! The job that a text gives to the fork that it mentions.

use std::ops::Range;

use super::question_before;
use crate::language::blocks::{Block, Kind, sentences};
use crate::language::roles::{Job, jobs};
use crate::language::{pattern, stance};

pattern!(
    NAMES_ANOTHER_AGENT,
    r"`[a-z][a-z0-9-]+`|named agent|by name|fresh|general-purpose|yourself|main (session|thread|conversation)"
);
pattern!(
    REFERS_BACK,
    r"^\W*(it|its|they|their|each( one| fork)?|the (fork|forks|prompt|task|job|child|subagent)|that (fork|subagent|agent)|this fork|the first|one of them|both|prompt|task|(have|ask|tell|let|give|instruct) (it|them|each|the fork))\b"
);
pattern!(POINTS_BACK, r"\b(that|this|it|them|these|both)\b");
pattern!(GIVES_A_PURPOSE, r"^[^.]{0,40}?\b(to|that|which)\s[a-z]+\s");
pattern!(LEAVES_OUT, r"\b(except|other than|apart from|excluding|but not|save for)\b");
pattern!(MAKES_A_NOUN, r"\b(the|an?|this|that|your|my|our|each|every|its|their|bug)\s([a-z]+ed\s)?$");
pattern!(MAKES_A_THING, r"\b(turns?|converts?)\s[^.]{1,50}\binto\b");
pattern!(STEP_END, r"\n|-+>|→|=>");
pattern!(
    FINDS_FAULT,
    r"\b(find|finds|hunt\w*|look\w*|search\w*|list|lists|flag|flags|spot|report|point out)\b[^.]{0,40}\b(bugs|defects|flaws|mistakes|errors|problems|holes|regressions|vulnerabilit\w+|weakness\w*|wrong|issues)\b|\b(looks? over|go(es)? (over|through)|flag any|compare (each|every)|pass or fail|sign\w* (it )?off|second (look|pass|pair)|double-check|approve|(pick|poke)s? holes|tr(y|ies) to break|comb through|got wrong|missing or wrong|(establish|determine|confirm) whether|votes? on|disprove|refute|falsify|met or|pair of eyes|qa|re-?review|re-?check|controllare|verificare|whether [^.]{1,40} (is|are) (correct|right|sound|safe|done|complete)|weak (points|spots)|(test|see|say|decide|tell you)s? whether)",
);
pattern!(CALL_START, r"(?m)^\s*-\s|\b(agent|task)\s*\(|^\s*\{|<tool|<invoke|^\s*$|^\s*\[\[?[a-z]");

pub fn names_another_agent(text: &str) -> bool {
    NAMES_ANOTHER_AGENT.is_match(&text.replace("`fork`", ""))
}

/// A table gives the job in the same cell, the same row or the same column's header.
pub fn in_table(blocks: &[Block], index: usize, row: usize, column: usize, mention: &Range<usize>) -> Option<Job> {
    let table = blocks[index].table?;
    let cells = || blocks[table..].iter().take_while(|cell| cell.table == Some(table));
    let in_row = || cells().filter(|cell| matches!(cell.kind, Kind::Cell(other, at) if other == row && at != column));
    if row == 0
        || in_row().any(|cell| {
            matches!(cell.text.trim(), "no" | "never" | "forbidden" | "❌" | "✗")
                || stance::is_denied_by(&cell.text) && column == 0
        })
    {
        return None;
    }
    let own = &blocks[index].text;
    let header = cells().find(|cell| cell.kind == Kind::Cell(0, column));
    let is_transposed =
        in_row().next().is_some_and(|first| first.text.contains("type") || first.text.contains("agent"));
    let from_header = header.and_then(|header| first_job(&header.text).or(is_transposed.then_some(Job::Work)));
    own.get(mention.end..)
        .and_then(first_job)
        .or(from_header.filter(|_| is_transposed))
        .or_else(|| in_row().find_map(|cell| first_job(&cell.text)))
        .or(from_header)
}

/// The job that the blocks around a mention give: those it introduces, then those that introduce it.
pub fn around(blocks: &[Block], index: usize) -> Option<Job> {
    let block = &blocks[index];
    let following = blocks[index + 1..].iter().take(12);
    let introduces = block.text.trim_end().ends_with([':', '：']);
    let introduced = following.enumerate().filter(|(at, next)| {
        next.lead_in == Some(index)
            || (next.kind == Kind::Item && next.heading == Some(index))
            || (*at == 0 && (introduces || block.kind == Kind::Heading || REFERS_BACK.is_match(&next.text)))
    });
    let below: Vec<Job> = introduced.filter_map(|(_, next)| first_job(&next.text)).collect();
    let siblings = blocks[index.saturating_sub(2)..]
        .iter()
        .take(6)
        .filter(|next| block.lead_in.is_some() && next.lead_in == block.lead_in && REFERS_BACK.is_match(&next.text));
    let above = [question_before(blocks, index), block.lead_in, block.heading]
        .into_iter()
        .flatten()
        .map(|above| &blocks[above]);
    let description = blocks.first().filter(|first| first.kind == Kind::Description && blocks.len() <= 4);
    let around = || {
        siblings
            .chain(above)
            .chain(description)
            .find_map(|near| sentences(&near.text).into_iter().rev().find_map(|(_, sentence)| first_job(sentence)))
    };
    below.iter().copied().find(|job| *job == Job::Review).or(below.first().copied()).or_else(around)
}

fn first_job(text: &str) -> Option<Job> {
    let text = LEAVES_OUT.find(text).map_or(text, |exception| &text[..exception.start()]);
    if MAKES_A_THING.find(text).is_some_and(|making| jobs(&text[..making.start()]).is_empty()) {
        return Some(Job::Work);
    }
    // "The draft" and "your fix" are things to be judged, not jobs.
    let mut named =
        jobs(text).into_iter().filter(|(job, span)| *job == Job::Review || !MAKES_A_NOUN.is_match(&text[..span.start]));
    let verb_comes_last = text.contains(|c| matches!(c, '\u{3040}'..='\u{309f}' | '\u{ac00}'..='\u{d7af}'));
    let named = if verb_comes_last { named.next_back() } else { named.next() };
    match FINDS_FAULT.find(text) {
        Some(fault) if named.as_ref().is_none_or(|(_, span)| fault.start() <= span.start) => Some(Job::Review),
        _ => named.map(|(job, _)| job),
    }
}

pub fn in_sentence(sentence: &str, mention: &Range<usize>) -> Option<Job> {
    let clause = stance::clause(sentence, mention);
    let (before, after) = (&sentence[clause.start..mention.start], &sentence[mention.end..clause.end]);
    // "After the audit, spawn a fork" and "once it is written" set the time, not the job.
    let opens_with_time =
        ["after", "once", "when", "before", "if"].iter().any(|word| before.trim_start().starts_with(word));
    let before = before.rsplit_once(", ").filter(|_| opens_with_time).map_or(before, |(_, rest)| rest);
    let review_before = || jobs(before).iter().any(|(job, _)| *job == Job::Review).then_some(Job::Review);
    let has_purpose = GIVES_A_PURPOSE.is_match(after);
    let leads =
        first_job(before).filter(|job| *job == Job::Review && !has_purpose && !NAMES_ANOTHER_AGENT.is_match(before));
    leads
        .or_else(|| first_job(after))
        .or_else(|| review_before().filter(|_| !NAMES_ANOTHER_AGENT.is_match(before)))
        .or_else(|| first_job(before).filter(|job| *job == Job::Work))
        .or_else(|| {
            let others = [&sentence[clause.end..], &sentence[..clause.start]];
            has_purpose.then_some(Job::Work).or_else(|| {
                others
                    .into_iter()
                    .filter(|other| POINTS_BACK.is_match(before) || !NAMES_ANOTHER_AGENT.is_match(other))
                    .find_map(first_job)
            })
        })
}

/// The job in the next sentence if that goes on about the fork, or in the one before.
pub fn nearby(sentences: &[(usize, &str)], at: usize) -> Option<Job> {
    let next = sentences.get(at + 1).map(|(_, next)| *next).filter(|next| REFERS_BACK.is_match(next));
    let previous = at
        .checked_sub(1)
        .map(|before| sentences[before].1)
        .filter(|previous| POINTS_BACK.is_match(sentences[at].1) || !NAMES_ANOTHER_AGENT.is_match(previous));
    let is_next_step =
        ["then", "next", "after", "finally"].iter().any(|word| sentences[at].1.trim_start().starts_with(word));
    next.and_then(first_job)
        .or_else(|| previous.and_then(first_job).map(|job| if is_next_step { Job::Work } else { job }))
}

/// A code block cut into its separate calls or entries.
pub fn calls(code: &str) -> Vec<(usize, &str)> {
    let mut starts: Vec<usize> =
        CALL_START.find_iter(code).map(|found| code[..found.start()].rfind('\n').map_or(0, |at| at + 1)).collect();
    starts.extend([0, code.len()]);
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|pair| (pair[0], &code[pair[0]..pair[1]])).collect()
}

pub fn of_call(call: &str, mention: &Range<usize>) -> Option<Job> {
    pattern!(PROMPT, r"\bprompt\W");
    let prompt = PROMPT.find(call).map(|found| &call[found.end()..]);
    let step_start = STEP_END.find_iter(&call[..mention.start]).last().map_or(0, |end| end.end());
    let step =
        &call[step_start..STEP_END.find(&call[mention.end..]).map_or(call.len(), |end| mention.end + end.start())];
    let is_one_of_many = prompt.is_none() && !call[mention.clone()].contains("type");
    if is_one_of_many {
        return first_job(step).or(Some(Job::Work));
    }
    prompt
        .and_then(first_job)
        .or_else(|| first_job(&call[..mention.start]))
        .or_else(|| first_job(&call[mention.end..]))
        .or(prompt.filter(|prompt| prompt.len() > 30).map(|_| Job::Work))
}
