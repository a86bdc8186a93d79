//! Instructions that ask for a fork subagent, and whether the job that they give it is a review.
//!
//! Nearly every "fork" in a real file is of a repository or a process. So a mention counts only with
//! a clear sign of Claude's kind, and doubt means silence.

use std::ops::Range;

use super::blocks::{self, Kind};
use super::mention::{Mention, read_each};
use super::roles::{Job, Role, is_review_task, jobs};
use super::{pattern, stance};
use crate::claude::document::Document;
use crate::source::syntax::text::line_at;

/// In a longer sentence, a bare "fork" and a word for reviewing meet by chance.
const MAX_BARE_SENTENCE_BYTES: usize = 160;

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

pattern!(
    MAY_MENTION,
    r"[Ff]ork|FORK|/subtask|[Фф]орк|フォーク|포크|bifurcado|-inheriting|引き継|继承|물려받",
    r"(that|which|also)[ \r\n*]+(inherits|shares|carries|starts with|receives)|subagent_type[^.]*inherit"
);
pattern!(
    BY_TYPE,
    r"\b(no|without an?|omit|leave out) \W?subagent_type\W{1,4}(and |so |to )?fork (yourself|this)",
    r"(subagent_?type|(sub)?agent[ _-]type)\W{0,6}((of|to|is|as|set to)\s\W{0,2})?fork\b|\btype\W{1,4}fork\b|/subtask\b",
    r"(\bno|without an?|omit\w*|省略) \W?subagent_type[^.]{0,40}\binherits?\b|fork ?自己|форк (текущей )?сессии",
    r"\bfork ((\w+ )?cop(y|ies) of )?(yourself|this (session|conversation)|the (current )?(session|conversation))|\bself-fork|\bforks? of (yourself|this (session|conversation))",
);
pattern!(
    IN_WORDS,
    r"\bfork(ed)?\W{0,2}\s?(type\s)?(sub-?agent\w*|cop(y|ies) of (yourself|this)|サブエージェント|エージェント|子代理|子智能体|서브\s?에이전트|에이전트)",
    r"\b(conversation|context)-inheriting|\bfork (of the|da|de la) (conversa|session|chat)|fork ?一个(子代理|子智能体)|форк[а-я]* (текуще[а-я]+ )?(разговора|диалога)",
    r"\b(let|have|ask|get|spawn|dispatch|launch) (an?|one|two|three) forks?\b|\b(lanza|pide a|lance|peça a|demande à) u[nm] fork\b",
    r"\b(an?|one|each) \W?fork(ed)?\W? (agent|child|claude)\b|\b(conversation|session) fork|\bfork (off )?(an?|one|another) (sub-?agent|agent|reviewer|verifier|critic|auditor)",
    r"\b(sub-?agente?|sous-agent|sottoagente|agente)s?\s(de tipo\s|do tipo\s|de type\s|vom typ\s)?\W?(fork|forké|bifurcado)\b|geforkte\w* (sub)?agent|форк-?\s?(суб|саб)?агент|(суб|саб)агент[а-я]*[ -](типа\s)?\W?(fork|форк)|fork\W{1,2}(суб|саб)агент|フォーク(した)?(サブ)?エージェント|포크 ?(서브 ?)?에이전트",
    r"\b(sub-?agent|agent|type)\b[^.;]{0,30}?\b(that|which)\s(also\s)?(inherits|shares|carries( over)?|starts with|receives)\s(this|the|our|your|a full copy)[a-z' ]{0,25}(conversation|history|transcript|session|chat)",
    r"会話を[^。]{0,8}引き継[^。]{0,8}エージェント|继承[^。，]{0,8}(对话|会话)[^。，]{0,8}(代理|智能体)|대화를[^.]{0,10}물려받[^.]{0,8}에이전트",
);
pattern!(
    BARE,
    r"\b(use|prefer|start|open|to|in|as|via|by|with|be|is|from|until) (an?|one|two|three|another) \W?forks?\b|\bas forks\b",
    r"`fork`|\(fork\b|: fork\s*$|^\W?(a )?fork[.`]?$",
);
pattern!(
    OTHER_FORKS,
    r"\b(upstream|maintainers?|repos?|repositor\w+|github|gitlab|remote|contributors?|clone|origin|gh|prs?|pull requests?|branch|jvm|process(es)?|mainnet|chain|network)\b|fork of (an?|this|that|our|`)|fork\(|fork (in the|choice)",
);
pattern!(SPEAKS_OF_AGENTS, r"[Aa]gent|conversation|main thread|агент|エージェント|代理|에이전트");
pattern!(
    ONLY_DESCRIBES,
    r"^\W{0,3}\s?(\([^)]*\)\s)?(always\s|also\s|still\s)?(inherits?|sees?|shares?|is|are|gets?|keeps?|costs?|means?|copies|starts? with|runs? in|can)\b"
);
pattern!(
    ANOTHER_AGENT,
    r"`[a-z0-9_:-]*(review|audit|verif|critic|check|judge)[a-z0-9_-]*`|\b(human )?reviewers? (has|can|need|comments?)\b"
);

pattern!(REFERS_BACK, r"\b(it|that (sub-?)?agent|each|them|they|yourself)\b|^\W*(use )?(a )?\W?fork\W*$");
pattern!(LEAVES_OUT, r"\b(except|but not|other than|apart from)\b|\byourself\b[^.]*$");

pub fn fork_requests(document: &Document) -> ForkRequests {
    if !MAY_MENTION.is_match(&document.text) {
        return ForkRequests::default();
    }
    // In a file about `context: fork`, a "forked subagent" is that, which is isolation.
    let isolates = document.text.contains("context: fork");
    let speaks_of_agents = SPEAKS_OF_AGENTS.is_match(&document.text);
    let find = |sentence: &str| -> Vec<Range<usize>> {
        let signs = [(&BY_TYPE, true), (&IN_WORDS, !isolates), (&BARE, speaks_of_agents && !isolates)];
        let mut found = signs
            .into_iter()
            .filter(|(_, counts)| *counts)
            .map(|(sign, _)| Vec::from_iter(sign.find_iter(sentence).map(|found| found.range())));
        found.find(|ranges| !ranges.is_empty()).unwrap_or_default()
    };
    let (mut found, stopped_at) = read_each(document, find, request);
    found.sort_by_key(|request| (request.line, !request.is_review));
    found.dedup_by_key(|request| request.line);
    let unread_tail = blocks::unread_from(document).filter(|&at| MAY_MENTION.is_match(&document.text[at..]));
    ForkRequests { found, unread_from: stopped_at.or(unread_tail.map(|at| line_at(&document.text, at))) }
}

fn request(mention: &Mention) -> Option<ForkRequest> {
    let (kind, sentence) = (mention.block().kind, mention.sentence);
    let is_bare = !BY_TYPE.is_match(mention.text()) && !IN_WORDS.is_match(mention.text());
    if mention.text().ends_with(['k', 's'])
        && !BY_TYPE.is_match(mention.text())
        && !SPEAKS_OF_AGENTS.is_match(sentence)
        && OTHER_FORKS.is_match(sentence)
    {
        return None;
    }
    let own_job = match kind {
        Kind::Code => job_of_call(mention),
        Kind::Cell(0, _) => return None,
        Kind::Cell(..) => job_in_table(mention),
        _ => job_in_sentence(mention),
    };
    let is_a_plain_value = own_job.is_some()
        && matches!(kind, Kind::Cell(..))
        && SPEAKS_OF_AGENTS.is_match(&mention.table_rows().concat());
    let is_clear = !is_bare
        || is_a_plain_value
        || (sentence.len() < MAX_BARE_SENTENCE_BYTES
            && !OTHER_FORKS.is_match(&mention.block().text)
            && own_job.or_else(|| job_referred_to(mention)) == Some(Job::Review));
    let is_only_data = kind == Kind::Code && (sentence.contains("tool_input") || sentence.contains("deny"));
    let is_isolation = sentence.contains("fresh fork") || sentence.contains("isolated fork");
    let is_described =
        is_isolation || kind != Kind::Code && ONLY_DESCRIBES.is_match(mention.after()) && !mention.is_ordered();
    if !is_clear || is_only_data || is_described || !mention.is_asked_for() {
        return None;
    }
    let job = own_job.or_else(|| job_nearby(mention));
    Some(ForkRequest {
        line: mention.line,
        is_review: job == Some(Job::Review),
        typed_by_person: mention.text().contains("/subtask"),
    })
}

/// "Have a subagent verify it. It should be a fork."
fn job_referred_to(mention: &Mention) -> Option<Job> {
    let earlier = if mention.previous.is_empty() { mention.block_before() } else { mention.previous };
    if REFERS_BACK.is_match(mention.sentence) && !ANOTHER_AGENT.is_match(earlier) { first_job(earlier) } else { None }
}

fn job_nearby(mention: &Mention) -> Option<Job> {
    let next =
        if ANOTHER_AGENT.is_match(mention.next) || LEAVES_OUT.is_match(mention.next) { "" } else { mention.next };
    let below = mention.items_below();
    let is_any_a_review = named_jobs(&below).contains(&Job::Review) && mention.block().kind == Kind::Heading;
    let by_model = || Role::of_task(&[mention.sentence, next].join(" ")).is_sure_reviewer().then_some(Job::Review);
    [
        first_job(next),
        job_referred_to(mention),
        last_job(mention.lead_in()),
        is_any_a_review.then_some(Job::Review),
        first_job(&below),
        first_job(mention.heading()),
    ]
    .into_iter()
    .flatten()
    .next()
    .or_else(by_model)
    .or_else(|| BY_TYPE.is_match(mention.text()).then(|| first_job(mention.description())).flatten())
}

fn named_jobs(text: &str) -> Vec<Job> {
    let is_anothers = |job: &Range<usize>| ANOTHER_AGENT.find_iter(text).any(|name| name.range().contains(&job.start));
    jobs(text).into_iter().filter(|(_, place)| !is_anothers(place)).map(|(job, _)| job).collect()
}

fn first_job(text: &str) -> Option<Job> {
    named_jobs(text).first().copied()
}

fn last_job(text: &str) -> Option<Job> {
    named_jobs(text).pop()
}

/// "A fork subagent to review it", or else "review it with a fork subagent".
fn job_in_sentence(mention: &Mention) -> Option<Job> {
    let (sentence, range) = (mention.sentence, &mention.range);
    let clause = stance::clause(sentence, range);
    let (before, after) = (&sentence[clause.start..range.start], &sentence[range.end..clause.end]);
    if after.contains(" except ") {
        return Some(Job::Work);
    }
    // Japanese and Korean name the job last, whichever side of the mention it stands.
    let is_a_means = ["with a ", "in a ", "by a ", "via a ", "as a ", "using ", "to a ", "with `", "via `"]
        .iter()
        .any(|words| before.ends_with(words));
    let leading = || named_jobs(before).into_iter().max_by_key(|job| *job == Job::Review);
    let own = first_job(mention.text()).or_else(|| {
        if is_a_means { first_job(before).or_else(|| first_job(after)) } else { first_job(after).or_else(leading) }
    });
    let rest = &sentence[clause.end..];
    own.or_else(|| if ANOTHER_AGENT.is_match(rest) { None } else { first_job(rest) })
        .or_else(|| last_job(&sentence[..clause.start]))
}

/// The arguments of the call that the mention is in, up to the next call.
fn job_of_call(mention: &Mention) -> Option<Job> {
    let lines: Vec<&str> = mention.block().text.lines().collect();
    let own = (mention.line - mention.block().line) as usize;
    let opens_a_call = |line: &str| {
        line.contains("agent(")
            || line.contains("task(")
            || line.trim_start().starts_with("- ")
            || line.trim().is_empty()
    };
    let start = (own.saturating_sub(4)..=own)
        .rfind(|&at| lines.get(at).is_some_and(|line| opens_a_call(line)))
        .unwrap_or(own.saturating_sub(4));
    let rest =
        lines.iter().skip(own + 1).take(6).take_while(|line| !opens_a_call(line) && !line.contains("subagent_type"));
    let call = lines.iter().take(own + 1).skip(start).chain(rest).copied().collect::<Vec<_>>().join("\n");
    let task = call.split_once("prompt").map_or(&*call, |(_, prompt)| prompt);
    let job = first_job(&call).or_else(|| first_job(task))?;
    Some(if job == Job::Review || is_review_task(task, task) && first_job(task) == Some(Job::Review) {
        Job::Review
    } else {
        job
    })
}

/// The job is in its own row, or else at the head of its column.
fn job_in_table(mention: &Mention) -> Option<Job> {
    let ([header, row], Kind::Cell(_, column)) = (mention.table_rows(), mention.block().kind) else { return None };
    first_job(row.split(" | ").next().unwrap_or_default())
        .or_else(|| first_job(header.split(" | ").nth(column)?))
        .or_else(|| job_in_sentence(mention))
}
