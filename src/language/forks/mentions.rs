//! Where a text mentions a fork, and whether it means a forked subagent.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::Match;

use super::question_before;
use crate::claude::document::Document;
use crate::language::blocks::{Block, Kind};
use crate::language::pattern;
use crate::language::roles::{Job, jobs};
use crate::language::signs::{self, Signs};

const FORK_WORDS: [&str; 9] = ["fork", "Fork", "FORK", "/subtask", "форк", "Форк", "フォーク", "포크", "bifurcado"];
static FORK_SIGNS: LazyLock<Signs> = LazyLock::new(|| Signs::new(FORK_WORDS));
/// A fork can also be described: something that takes the conversation with it.
const TAKING_WORDS: [&str; 17] = [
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
const CONVERSATION_WORDS: [&str; 12] = [
    "conversation",
    "history",
    "transcript",
    "session",
    "chat",
    "messages",
    "said",
    "subagent_type",
    "会話",
    "对话",
    "会话",
    "대화",
];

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
pattern!(SPEAKS_OF_AGENTS, r"agent|агент|エージェント|代理|에이전트|delegat|conversation");
pattern!(VALUE_IN_CODE, r"(?m)\b(agent|task)\(fork\)|[:=]\s*\W?fork\W?\s*$");
pattern!(IS_COUNTED, r"(\b(an?|one|each|another|un|um|einen|einem|ein)\s([a-z]+\s)?|`)$");
pattern!(
    DEFINES_A_TERM,
    r"^\W*(an?\s|the\s|)\W?([a-z-]+)\W?\s(is an?|means)\s|\bwe (say|write|use)\s\W([a-z-]+)\W|^\W*([a-z-]+)\W{0,2}: an?\s"
);

pub fn may_occur_in(text: &str) -> bool {
    static SIGNS: LazyLock<Signs> = LazyLock::new(|| Signs::new(FORK_WORDS.into_iter().chain(TAKING_WORDS)));
    let takes_the_conversation =
        |near: String| signs::any(&near, &CONVERSATION_WORDS) || near.contains("clone yourself");
    SIGNS.find(text).into_iter().any(|(sign, at)| {
        // `model: inherit` is in one agent in eight.
        FORK_WORDS.contains(&sign)
            || (!text[..at].ends_with("model: ") && takes_the_conversation(signs::surroundings(text, at)))
    })
}

/// Whether a sentence speaks of repositories, processes or the like.
pub fn is_of_other_forks(sentence: &str) -> bool {
    OTHER_FORKS.is_match(sentence)
}

/// Whether the words before a mention end in "a", "one" or "each".
pub fn is_counted(before: &str) -> bool {
    IS_COUNTED.is_match(before)
}

pub struct Reading<'a> {
    pub blocks: &'a [Block],
    /// In a file about `context: fork`, "forked subagent" means that, which is isolation.
    pub isolates: bool,
    has_plain_mention: bool,
    /// Words that the file defines as meaning a fork.
    terms: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn new(document: &Document, blocks: &'a [Block]) -> Self {
        Self {
            blocks,
            isolates: document.text.contains("context: fork") || document.field("context").is_some(),
            has_plain_mention: blocks
                .iter()
                .any(|block| FORK_SIGNS.occur_in(&block.text) && PLAIN_MENTION.is_match(&block.text)),
            terms: Vec::new(),
        }
    }

    pub fn may_find_any_in(&self, block: &Block) -> bool {
        static SIGNS: LazyLock<Signs> =
            LazyLock::new(|| Signs::new(FORK_WORDS.into_iter().chain(CONVERSATION_WORDS).chain(["yourself"])));
        SIGNS.occur_in(&block.text) || self.terms.iter().any(|term| block.text.contains(term))
    }

    /// Each mention in a sentence of a block, and whether it is of a forked subagent.
    pub fn mentions_in(&mut self, index: usize, sentence: &str) -> Vec<(Range<usize>, bool)> {
        // Each pattern takes a while to compile, and most need the word itself.
        let names_forks = FORK_SIGNS.occur_in(sentence);
        let ours = self.ours_in(index, sentence, names_forks);
        if !ours.is_empty() {
            self.terms.extend(defined_term(sentence));
        }
        let is_other = |bare: &Range<usize>| !ours.iter().any(|own| own.start < bare.end && bare.start < own.end);
        let others = names_forks
            .then(|| BARE_MENTION.find_iter(sentence))
            .into_iter()
            .flatten()
            .map(|bare| bare.range())
            .filter(is_other);
        ours.iter().map(|own| (own.clone(), true)).chain(others.map(|other| (other, false))).collect()
    }

    fn ours_in(&self, index: usize, sentence: &str, names_forks: bool) -> Vec<Range<usize>> {
        let block = &self.blocks[index];
        let explicit = |found: &Match| !self.isolates || signs::any(&sentence[found.range()], &["type", "/subtask"]);
        let mut found: Vec<Range<usize>> = Vec::new();
        if names_forks || signs::any(sentence, &["branch ", "clone "]) {
            found.extend(PLAIN_MENTION.find_iter(sentence).filter(explicit).map(|found| found.range()));
        }
        if found.is_empty() && sentence.contains("subagent_type") && signs::any(&block.text, &["fork", "inherit"]) {
            found.extend(UNNAMED_FORK.find(sentence).map(|found| found.range()));
        }
        if found.is_empty()
            && names_forks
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
            && names_forks
            && BARE_MENTION.is_match(sentence)
            && (is_bare_value || !found.is_empty() || !(self.isolates || elsewhere()))
        {
            let plain = found.clone();
            let is_new =
                |bare: &Match| !plain.iter().any(|plain| plain.start <= bare.start() && bare.start() < plain.end);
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

    pub fn speaks_of_agents(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        [Some(index), block.lead_in, block.heading, question_before(self.blocks, index)]
            .into_iter()
            .flatten()
            .any(|near| SPEAKS_OF_AGENTS.is_match(&self.blocks[near].text))
    }
}

/// The word that a sentence such as "A twin is a forked subagent" defines.
fn defined_term(sentence: &str) -> Option<String> {
    let mut found = DEFINES_A_TERM.create_captures();
    DEFINES_A_TERM.captures(sentence, &mut found);
    let term = &sentence[[2, 5, 6].into_iter().find_map(|group| found.get_group(group))?];
    let is_ordinary =
        matches!(term, "this" | "that" | "there" | "here" | "each") || signs::any(term, &["fork", "agent"]);
    (term.len() > 3 && !is_ordinary && jobs(term).is_empty()).then(|| term.to_owned())
}
