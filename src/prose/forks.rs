//! Instructions that ask for a fork, and whether the job that they give it is a review.

use std::ops::Range;

use super::blocks::{self, Block, Kind, sentences};
use super::{pattern, stance};
use crate::classify::features::Mention;
use crate::classify::model::MENTIONS;
use crate::classify::{Job, jobs};
use crate::claude::document::Document;

/// A file with more mentions than this is read no further.
const MAX_MENTIONS: usize = 200;
const MAX_SENTENCE_BYTES: usize = 4000;
/// In a longer sentence, a bare "fork" and a word for reviewing meet by chance.
const MAX_BARE_SENTENCE_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub struct ForkRequest {
    pub line: u32,
    pub is_review: bool,
    /// It is for a person to type, which no setting stops.
    pub typed_by_person: bool,
}

pattern!(
    PLAIN_MENTION,
    r"(subagent_type|subagenttype|agent[ _-]type|subagent type|agententyp|tipo de (sub)?agente|type d.agent|тип агента)\W{0,6}((of|to|is|as|set to)\s\W{0,2})?fork\b|\btype\W{1,4}fork\b|/subtask\b|\b(conversation|session) fork|<td>\W?fork\b",
    r"\bfork(ed)?\W{0,2}\s?(type\s)?(sub-?agent\w*|agent\w*|child(ren)? (agent|of this)|([a-z]+ )?cop(y|ies) of (yourself|this)|サブエージェント|エージェント|子代理|子智能体|代理|서브\s?에이전트|에이전트)|\bfork (yourself|this (session|conversation)|the (current )?(session|conversation))|\bself-fork|\bforks of (yourself|this (session|conversation))|\bfork an? (reviewer|verifier|critic|auditor)|\b(branch|clone) (this conversation|yourself)|\b(sottoagente|typu) fork|\bforked (off|from) (this|the|your|our) ([a-z]+ )?(conversation|session|chat)|\bfork (off )?(an?|one|another) (sub-?agent|agent|child|copy|helper)|\bfork of (yourself|this (session|conversation))",
    r"\b(sub-?agente?|sous-agent|agente?)s?\s(de tipo\s|do tipo\s|de type\s|vom typ\s)?\W?(fork|forké|forkeado|bifurcado)\b|geforkte\w* (sub)?agent|форк-?\s?(суб|саб)?агент|(суб|саб)агент[а-я]*[ -](типа\s)?\W?(fork|форк)|fork\W{1,2}(суб|саб)агент",
);
pattern!(
    UNNAMED_FORK,
    r"\b(leave|leaving) (out|off) (the )?\W?subagent_type|\b(omit\w*|without( an?| any)?|with no|drop) (the )?\W?subagent_type|subagent_type\W?\s(omitted|unset|left out|out)"
);
pattern!(
    INHERITING_AGENT,
    r"\b(sub-?agent|agent|type|kind|child|helper|copy)\b[^.;]{0,30}?\b(that|which|who)\s(also\s)?(inherits|shares|keeps|carries( over)?|gets|receives|starts (with|from)|sees|has)\s(this|the|our|your|all|everything|a (full |complete )?copy of)[a-z' ]{0,25}(conversation|history|transcript|session|chat|messages|said)",
    r"\b(sub-?)?agents? (must|should) inherit (the|this|your)[a-z ]{0,12} conversation|\bagent with (the|our|your) [a-z ]{0,10}(conversation|transcript|history) inherited",
    r"\b(conversation|context)-inheriting\s(sub-?)?agent|会話を[^。]{0,8}引き継[^。]{0,8}エージェント|继承[^。，]{0,8}(对话|会话)[^。，]{0,8}(代理|智能体)|대화를[^.]{0,10}(물려받|상속|이어받)[^.]{0,8}에이전트",
);
pattern!(BARE_MENTION, r"\bfork(s|ed|ing|é|en|e)?\b|форк[а-я]*|フォーク|포크");
pattern!(
    OTHER_FORKS,
    r"\b(upstream|maintainers?|fork the (project|code)|to the fork|push(ed|es)? [a-z ]{0,20}to|repo|repos|repository|repositories|github|gitlab|remote|contributors?|clone|origin|gh|(prs?|requests?|comes?|coming|contributions?) from (a |their )?forks?|(our|their|your|my|own|vendored|internal|private) fork|fork of [^yt]|fork-only|fork point|fork's|jvm|surefire|process(es)?|pid|exec|daemon|pool|cluster|saga|yield|mainnet|anvil|hardhat|foundry|chain|hard fork|soft fork|network|ansible|bomb|road|decision|design fork)\b",
    r"fork\(|[.\-_/]fork|forks?\s?=|context\W{1,4}fork|forked context|fork-session|fork_|dépôt|repositorio|repositório|репозитор|リポジトリ|仓库|저장소",
);
pattern!(
    HANDS_OVER,
    r"\b(use|using|spawn|start|launch|dispatch|open|create|kick off|spin up|fire off|send|ask|have|let|get|call|run|to|in|as|via|by|with|through|be|on|from|goes to)\s((a|an|one|two|three|four|five|another|each|its own|the|parallel|background|separate|single|new|quick|several|[0-9]+)\s){0,3}\W?$|^\W*((a|one|each|the)\s)?\W?$|\bthe\s$",
    r"\b(un|um|einen|einem|ein|en|em|con|com|avec|mit|per)\s\W?$|(^|\s)(в|через|запусти[а-я]*|используй[а-я]*|поручи[а-я]*)\s\W?$|[\p{Han}\p{Hiragana}\p{Hangul}、，]\s?\W?$",
);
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
pattern!(SPEAKS_OF_AGENTS, r"agent|агент|エージェント|代理|에이전트|delegat|conversation");
pattern!(VALUE_IN_CODE, r"(?m)\b(agent|task)\(fork\)|[:=]\s*\W?fork\W?\s*$");
pattern!(IS_COUNTED, r"(\b(an?|one|each|another|un|um|einen|einem|ein)\s([a-z]+\s)?|`)$");
pattern!(STEP_END, r"\n|-+>|→|=>");
pattern!(
    FINDS_FAULT,
    r"\b(find|finds|hunt\w*|look\w*|search\w*|list|lists|flag|flags|spot|report|point out)\b[^.]{0,40}\b(bugs|defects|flaws|mistakes|errors|problems|holes|regressions|vulnerabilit\w+|weakness\w*|wrong|issues)\b|\b(looks? over|go(es)? (over|through)|flag any|compare (each|every)|pass or fail|sign\w* (it )?off|second (look|pass|pair)|double-check|approve|(pick|poke)s? holes|tr(y|ies) to break|comb through|got wrong|missing or wrong|(establish|determine|confirm) whether|votes? on|disprove|refute|falsify|met or|pair of eyes|qa|re-?review|re-?check|controllare|verificare|whether [^.]{1,40} (is|are) (correct|right|sound|safe|done|complete)|weak (points|spots)|(test|see|say|decide|tell you)s? whether)",
);
pattern!(
    DESCRIBES,
    r"^\W{0,3}\s?(\([^)]*\)\s)?(always\s|also\s|still\s)?(inherits?|sees?|shares?|is|are|has|have|gets?|keeps?|costs?|means?|copies|starts? with|runs? in|can)\b"
);
pattern!(
    DEFINES_A_TERM,
    r"^\W*(an?\s|the\s|)\W?([a-z-]+)\W?\s(is an?|means)\s|\bwe (say|write|use)\s\W([a-z-]+)\W|^\W*([a-z-]+)\W{0,2}: an?\s"
);
pattern!(CALL_START, r"(?m)^\s*-\s|\b(agent|task)\s*\(|^\s*\{|<tool|<invoke|^\s*$|^\s*\[\[?[a-z]");
pattern!(BAD_EXAMPLE, r"(#|//)\s*(bad|wrong|never|don't|do not|avoid|old|before|incorrect|not this)\b|❌");

/// A mention of a fork, with what the rules make of it.
pub struct Candidate {
    line: u32,
    typed_by_person: bool,
    reads_as_request: bool,
    pub reads_as_review: bool,
    /// The score above which the weights make it a request for a review.
    pub bar: f32,
    pub mention: Mention,
}

/// Rules read the structure. Trained weights then weigh their reading against the wording, which
/// varies more than any list of patterns.
pub fn fork_requests(document: &Document) -> Vec<ForkRequest> {
    let request = |candidate: Candidate| {
        let is_review = MENTIONS.judge(&candidate.mention).score > candidate.bar;
        (is_review || (candidate.reads_as_request && !candidate.reads_as_review)).then_some(ForkRequest {
            line: candidate.line,
            is_review,
            typed_by_person: candidate.typed_by_person,
        })
    };
    let mut requests: Vec<ForkRequest> = candidates(document).into_iter().filter_map(request).collect();
    requests.sort_by_key(|request| (request.line, !request.is_review));
    requests.dedup_by_key(|request| request.line);
    requests
}

pub fn candidates(document: &Document) -> Vec<Candidate> {
    if !may_mention_forks(&document.text) {
        return Vec::new();
    }
    let blocks = blocks::read(document);
    // In a file about `context: fork`, "forked subagent" means that, which is isolation.
    let isolates = document.text.contains("context: fork") || document.field("context").is_some();
    let has_plain_mention = blocks.iter().any(|block| PLAIN_MENTION.is_match(&block.text));
    let mut reading = Reading { blocks: &blocks, isolates, has_plain_mention, terms: Vec::new(), mentions: 0 };
    (0..blocks.len()).flat_map(|index| reading.block(index)).collect()
}

fn may_mention_forks(text: &str) -> bool {
    static SIGNS: std::sync::LazyLock<aho_corasick::AhoCorasick> = std::sync::LazyLock::new(|| {
        let signs = [
            "fork",
            "Fork",
            "FORK",
            "/subtask",
            "форк",
            "Форк",
            "フォーク",
            "포크",
            "inherit",
            "this conversation",
            "whole conversation",
            "full conversation",
            "entire conversation",
            "our conversation",
            "carries over",
            "this chat",
            "copy of",
            "message history",
            "yourself with",
            "this session",
            "引き継",
            "继承",
            "물려받",
            "상속",
            "이어받",
        ];
        aho_corasick::AhoCorasick::new(signs).expect("the list is small")
    });
    SIGNS.is_match(text)
}

struct Reading<'a> {
    blocks: &'a [Block],
    isolates: bool,
    has_plain_mention: bool,
    /// Words that the file defines as meaning a fork.
    terms: Vec<String>,
    mentions: usize,
}

impl Reading<'_> {
    fn block(&mut self, index: usize) -> Vec<Candidate> {
        let block = &self.blocks[index];
        let flat = block.text.replace('\n', " ");
        let parts = if block.kind == Kind::Code { calls(&block.text) } else { sentences(&flat) };
        let mut candidates = Vec::new();
        for (at, &(_, part)) in parts.iter().enumerate().filter(|(_, (_, part))| part.len() < MAX_SENTENCE_BYTES) {
            let ours = self.mentions_in(index, part);
            let is_other = |bare: &Range<usize>| !ours.iter().any(|own| own.start < bare.end && bare.start < own.end);
            let others: Vec<Range<usize>> =
                BARE_MENTION.find_iter(part).map(|bare| bare.range()).filter(is_other).collect();
            if let Some(term) = DEFINES_A_TERM
                .captures(part)
                .and_then(|found| found.get(2).or(found.get(5)).or(found.get(6)))
                .filter(|_| !ours.is_empty())
            {
                let term = term.as_str();
                self.terms.extend(
                    (term.len() > 3
                        && !matches!(term, "this" | "that" | "there" | "here" | "each")
                        && !term.contains("fork")
                        && !term.contains("agent")
                        && jobs(term).is_empty())
                    .then(|| term.to_owned()),
                );
            }
            for (mention, is_ours) in
                ours.iter().map(|own| (own, true)).chain(others.iter().map(|other| (other, false)))
            {
                self.mentions += 1;
                candidates.extend(
                    (self.mentions <= MAX_MENTIONS).then(|| self.candidate(index, &parts, at, mention, is_ours)),
                );
            }
        }
        candidates
    }

    fn candidate(
        &self,
        index: usize,
        parts: &[(usize, &str)],
        at: usize,
        mention: &Range<usize>,
        is_ours: bool,
    ) -> Candidate {
        let (block, (offset, part)) = (&self.blocks[index], parts[at]);
        let own_job = match block.kind {
            Kind::Cell(row, column) => self.job_in_table(index, row, column, mention),
            Kind::Code => job_of_call(part, mention),
            _ => job_in_sentence(part, mention).or_else(|| job_nearby(parts, at)),
        };
        let asks = match block.kind {
            Kind::Code => {
                !BAD_EXAMPLE.is_match(&block.text[parts[at.saturating_sub(1)].0..offset + part.len()])
                    && !part.contains("tool_input")
                    && !part.contains("deny")
            }
            Kind::Cell(..) if own_job.is_none() => false,
            _ => stance::asks(part, mention) && !is_described(part, mention),
        };
        let (job, is_warned_of) =
            (own_job.or_else(|| self.job_around(index)), stance::is_warned_of(self.blocks, index));
        let is_disowned =
            stance::disowns(&part[mention.end..]) || parts.get(at + 1).is_some_and(|(_, next)| stance::disowns(next));
        let (asks, prescribes) = (asks && !is_disowned, stance::prescribes(part, mention));
        let is_denied = is_disowned || stance::is_denied_by(&part[stance::clause(part, mention).start..mention.start]);
        let is_counted = IS_COUNTED.is_match(&part[..mention.start]);
        let reads_as_request = is_ours && asks && !is_warned_of;
        let reads_as_review = reads_as_request && job == Some(Job::Review);
        let may_be_ours = || {
            asks && !is_warned_of
                && !self.isolates
                && !OTHER_FORKS.is_match(part)
                && part.len() < MAX_BARE_SENTENCE_BYTES
        };
        let bar = match (is_ours, reads_as_review) {
            (true, true) if prescribes || block.kind == Kind::Code => -2.0,
            (true, true) => -0.25,
            (true, false) if is_denied => 3.0,
            (true, false) if own_job == Some(Job::Work) => 1.0,
            (true, false) if reads_as_request => -0.25,
            (true, false) => 1.5,
            (false, _) if own_job == Some(Job::Review) && may_be_ours() => 0.25,
            // Nearly every bare "fork" in real files is some other kind of fork.
            (false, _) => f32::INFINITY,
        };
        let flags = [
            ("mention", true),
            ("ours", is_ours),
            ("asks", asks),
            ("warned-of", is_warned_of),
            ("request", reads_as_request),
            ("review-request", reads_as_review),
            ("isolates", self.isolates),
            ("other-forks", OTHER_FORKS.is_match(part)),
            ("of-agents", self.speaks_of_agents(index)),
            ("code", block.kind == Kind::Code),
            ("cell", block.table.is_some()),
            ("own-job", own_job.is_some()),
            ("asks-for-review", asks && !is_warned_of && job == Some(Job::Review)),
            ("review", job == Some(Job::Review)),
            ("work", job == Some(Job::Work)),
            ("names-another", NAMES_ANOTHER_AGENT.is_match(&block.text.replace("`fork`", ""))),
            ("prescribes", prescribes),
            ("prescribes-review", prescribes && asks && !is_warned_of && job != Some(Job::Work)),
            ("disowned", is_disowned),
            ("counted", is_counted),
            ("no-job", job.is_none()),
        ];
        let signs = flags.iter().filter(|(_, holds)| *holds).map(|(name, _)| format!("[is-{name}]")).collect();
        let mention_passages = self.passages(index, parts, at, mention);
        Candidate {
            line: block.line_at(offset + mention.start),
            typed_by_person: part[mention.clone()].contains("/subtask"),
            reads_as_request,
            reads_as_review,
            bar,
            mention: Mention { passages: mention_passages, signs },
        }
    }

    fn passages(&self, index: usize, parts: &[(usize, &str)], at: usize, mention: &Range<usize>) -> [String; 6] {
        let (block, part) = (&self.blocks[index], parts[at].1);
        let clause = stance::clause(part, mention);
        let (before, after) = (&part[clause.start..mention.start], &part[mention.end..clause.end]);
        let text_of = |near: Option<usize>| near.and_then(|near| self.blocks.get(near)).map_or("", |near| &near.text);
        let in_row = self.blocks[block.table.unwrap_or(index)..]
            .iter()
            .take_while(|cell| block.table.is_some() && cell.table == block.table)
            .filter(|cell| cell.line == block.line);
        let rest_of_sentence: Vec<&str> =
            [&part[..clause.start], &part[clause.end..]].into_iter().chain(in_row.map(|cell| &*cell.text)).collect();
        let previous = at
            .checked_sub(1)
            .map_or_else(|| text_of(block.lead_in.or(self.question_before(index))), |previous| parts[previous].1);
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

    fn mentions_in(&self, index: usize, sentence: &str) -> Vec<Range<usize>> {
        let block = &self.blocks[index];
        let explicit = |found: &regex::Match| {
            !self.isolates || found.as_str().contains("type") || found.as_str().contains("/subtask")
        };
        let mut found: Vec<Range<usize>> =
            PLAIN_MENTION.find_iter(sentence).filter(explicit).map(|found| found.range()).collect();
        if found.is_empty() && (block.text.contains("fork") || block.text.contains("inherit")) {
            found.extend(UNNAMED_FORK.find(sentence).map(|found| found.range()));
        }
        if found.is_empty()
            && block.kind == Kind::Code
            && !self.isolates
            && self.speaks_of_agents(index)
            && !OTHER_FORKS.is_match(&block.text.replace("(fork)", ""))
        {
            found.extend(VALUE_IN_CODE.find_iter(sentence).map(|found| found.range()));
        }
        if found.is_empty() && block.kind != Kind::Code && !self.isolates {
            found.extend(INHERITING_AGENT.find(sentence).map(|found| found.range()));
            found.extend(self.terms.iter().filter_map(|term| sentence.find(term).map(|at| at..at + term.len())));
        }
        let is_bare_value =
            matches!(block.kind, Kind::Cell(1.., _)) && sentence.trim_matches(['`', '"', ' ']) == "fork";
        let elsewhere = || match SPEAKS_OF_AGENTS.is_match(&block.text) && !block.text.contains("fork(") {
            true => OTHER_FORKS.is_match(sentence),
            false => [Some(index), block.lead_in, block.heading]
                .into_iter()
                .flatten()
                .any(|near| OTHER_FORKS.is_match(&self.blocks[near].text)),
        };
        if block.kind != Kind::Code
            && BARE_MENTION.is_match(sentence)
            && (is_bare_value || !found.is_empty() || !(self.isolates || elsewhere()))
        {
            let plain = found.clone();
            let is_new = |bare: &regex::Match| {
                !plain.iter().any(|plain| plain.start <= bare.start() && bare.start() < plain.end)
            };
            found.extend(
                BARE_MENTION
                    .find_iter(sentence)
                    .filter(is_new)
                    .filter(|bare| HANDS_OVER.is_match(&sentence[..bare.start()]))
                    .map(|bare| bare.range()),
            );
            // A bare "fork" is ours only beside a job, or in a file that speaks of agents.
            if plain.is_empty() && !is_bare_value && !self.speaks_of_agents(index) && !self.has_plain_mention {
                let beside_review = jobs(&block.text).iter().any(|(job, _)| *job == Job::Review);
                found.retain(|bare| {
                    beside_review
                        && (IS_COUNTED.is_match(&sentence[..bare.start])
                            || &sentence[bare.clone()] != "fork"
                            || !sentence.is_ascii())
                });
            }
        }
        found
    }

    fn speaks_of_agents(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        [Some(index), block.lead_in, block.heading, self.question_before(index)]
            .into_iter()
            .flatten()
            .any(|near| SPEAKS_OF_AGENTS.is_match(&self.blocks[near].text))
    }

    fn question_before(&self, index: usize) -> Option<usize> {
        index.checked_sub(1).filter(|&before| self.blocks[before].text.trim_end().ends_with('?'))
    }

    /// A table gives the job in the same cell, the same row or the same column's header.
    fn job_in_table(&self, index: usize, row: usize, column: usize, mention: &Range<usize>) -> Option<Job> {
        let table = self.blocks[index].table?;
        let cells = || self.blocks[table..].iter().take_while(|cell| cell.table == Some(table));
        let in_row =
            || cells().filter(|cell| matches!(cell.kind, Kind::Cell(other, at) if other == row && at != column));
        if row == 0
            || in_row().any(|cell| {
                matches!(cell.text.trim(), "no" | "never" | "forbidden" | "❌" | "✗")
                    || stance::is_denied_by(&cell.text) && column == 0
            })
        {
            return None;
        }
        let own = &self.blocks[index].text;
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
    fn job_around(&self, index: usize) -> Option<Job> {
        let block = &self.blocks[index];
        let following = self.blocks[index + 1..].iter().take(12);
        let introduces = block.text.trim_end().ends_with([':', '：']);
        let introduced = following.enumerate().filter(|(at, next)| {
            next.lead_in == Some(index)
                || (next.kind == Kind::Item && next.heading == Some(index))
                || (*at == 0 && (introduces || block.kind == Kind::Heading || REFERS_BACK.is_match(&next.text)))
        });
        let below: Vec<Job> = introduced.filter_map(|(_, next)| first_job(&next.text)).collect();
        let siblings = self.blocks[index.saturating_sub(2)..].iter().take(6).filter(|next| {
            block.lead_in.is_some() && next.lead_in == block.lead_in && REFERS_BACK.is_match(&next.text)
        });
        let above = [self.question_before(index), block.lead_in, block.heading]
            .into_iter()
            .flatten()
            .map(|above| &self.blocks[above]);
        let description = self.blocks.first().filter(|first| first.kind == Kind::Description && self.blocks.len() <= 4);
        let around = || {
            siblings
                .chain(above)
                .chain(description)
                .find_map(|near| sentences(&near.text).into_iter().rev().find_map(|(_, sentence)| first_job(sentence)))
        };
        below.iter().copied().find(|job| *job == Job::Review).or(below.first().copied()).or_else(around)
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

fn job_in_sentence(sentence: &str, mention: &Range<usize>) -> Option<Job> {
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
fn job_nearby(sentences: &[(usize, &str)], at: usize) -> Option<Job> {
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
fn calls(code: &str) -> Vec<(usize, &str)> {
    let mut starts: Vec<usize> =
        CALL_START.find_iter(code).map(|found| code[..found.start()].rfind('\n').map_or(0, |at| at + 1)).collect();
    starts.extend([0, code.len()]);
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|pair| (pair[0], &code[pair[0]..pair[1]])).collect()
}

fn job_of_call(call: &str, mention: &Range<usize>) -> Option<Job> {
    pattern!(PROMPT, r"\bprompt\W");
    let prompt = PROMPT.find(call).map(|found| &call[found.end()..]);
    let step_start = STEP_END.find_iter(&call[..mention.start]).last().map_or(0, |end| end.end());
    let step = &call[step_start..STEP_END.find_at(call, mention.end).map_or(call.len(), |end| end.start())];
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
