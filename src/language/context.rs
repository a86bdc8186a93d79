//! Phrases that lean on a conversation which a fresh agent does not have.

use std::sync::{LazyLock, OnceLock};

use regex_automata::Match;
use regex_automata::meta::Regex;

use super::blocks::{self, Kind, sentences};
use super::signs::{self, Signs};
use super::{compile, pattern, stance};
use crate::base::wording::excerpt;
use crate::claude::document::Document;

#[derive(Clone, Debug, PartialEq)]
pub struct Reliance {
    pub line: u32,
    pub phrase: String,
    /// It asks the user something, where the rest read the conversation.
    pub asks_user: bool,
}

/// A way of leaning on the conversation.
struct Leaning {
    /// Words of which each of its wordings has one.
    signs: &'static [&'static str],
    /// The same, in lower case and rarer, for those whose signs are in many files. Compiling is slow.
    cores: &'static [&'static str],
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Leaning {
    const fn new(signs: &'static [&'static str], source: &'static str) -> Self {
        Self { signs, cores: &[""], source, compiled: OnceLock::new() }
    }

    const fn with_cores(mut self, cores: &'static [&'static str]) -> Self {
        self.cores = cores;
        self
    }

    fn find(&self, text: &str) -> Option<Match> {
        signs::any(text, self.cores).then(|| self.compiled.get_or_init(|| compile(self.source)).find(text))?
    }
}

static LEANINGS: [Leaning; 11] = [
    Leaning::new(
        &["onversation", "chat", "ession", "iscussion"],
        r"\b(earlier|previously|above|so far|already) in (this|the|our) (conversation|chat|session|discussion)\b",
    ).with_cores(&["earlier in ", "previously in ", "above in ", "so far in ", "already in "]),
    Leaning::new(
        &["iscussed", "greed", "ecided", "talked", "ettled"],
        r"\b(as|what|whatever|everything|anything|that|approach|plan|design|decisions?|changes?) (we|you and the user|the user and you)('ve| have| had)? (just |already )?(discussed|agreed|decided|talked about|settled)\b",
    ).with_cores(&["we discussed", "we agreed", "we decided", "we talked", "we settled", "we've ", "we ha", "we just", "we already", "and the user", "user and you"]),
    Leaning::new(
        &["iscussed", "greed", "ecided"],
        r"\bas (discussed|agreed|decided) (above|earlier|before|previously|with the user)\b|\b(discussed|agreed( on| upon)?|decided) (earlier|in this (conversation|chat|session))\b|\bagreed above\b",
    ).with_cores(&["as discussed", "as agreed", "as decided", "earlier", "ed in this", "on in this", "agreed above"]),
    Leaning::new(
        &["onversation", "chat", "iscussion"],
        r"\b(from|in|of|on|using|use|read|review|analy[sz]e|summari[sz]e|check|consider|given|through|at|see) (the|this|our) (current |whole |entire |full |preceding |previous |parent('s)? |main )?(conversation|chat|discussion) (history|so far|above|context)\b",
    ).with_cores(&["n history", "n so far", "n above", "n context", "chat history", "chat so far", "chat above", "chat context"]),
    Leaning::new(
        &["onversation", "iscussion"],
        r"\b(from|based on|review|analy[sz]e|summari[sz]e) (this|our|the (current|preceding|parent|above)) (whole |entire )?conversation\b|\bour (earlier|previous|prior) (conversation|discussion)\b",
    ).with_cores(&["this conversation", "our conversation", "whole conversation", "entire conversation", "current conversation", "preceding conversation", "parent conversation", "above conversation", "our earlier", "our previous", "our prior"]),
    Leaning::new(
        &["just"],
        r"\b(code|changes?|edits?|work|files?|patch) (that )?(you|we)('ve| have)? just (wrote|written|made|did|edited|changed)\b",
    ).with_cores(&["just wr", "just made", "just did", "just edited", "just changed"]),
    Leaning::new(
        &["left off", "onversation"],
        r"\bwhere we left off\b|\byou (have|share|inherit) (access to )?the (full|whole|entire|parent's) conversation\b",
    ).with_cores(&["we left off", "full conversation", "whole conversation", "entire conversation", "parent's conversation"]),
    Leaning::new(
        &["会話", "議論", "やり取り", "先ほど", "对话", "讨论", "商定", "所议", "대화", "앞서"],
        r"これまでの(会話|議論|やり取り)|先ほどの(会話|議論)|上記の会話|先ほど(合意|議論|話し)|(之前|上面|刚才|前面)的(对话|讨论)|如前所议|刚才(讨论|商定)|(이전|앞선|위의?|지금까지의) 대화|앞서 (논의|합의)",
    ),
    Leaning::new(
        &[
            "cordamos",
            "ablamos",
            "iscutimos",
            "ombinamos",
            "onversamos",
            "onversación",
            "conversa anterior",
            "nesta conversa",
            "Conversa anterior",
        ],
        r"como (acordamos|hablamos|discutimos|combinamos|conversamos)|conversación (anterior|previa)|(antes|anteriormente) (en esta conversación|nesta conversa)|conversa anterior",
    ),
    Leaning::new(
        &["onvenu", "iscuté", "plus tôt", "Plus tôt", "précédente"],
        r"comme (convenu|discuté) (plus haut|précédemment|ci-dessus)|plus tôt dans (cette|la) conversation|conversation précédente",
    ),
    Leaning::new(
        &["esprochen", "ereinbart", "isherige", "обсужд", "договор", "разговор", "диалог"],
        r"wie (oben|zuvor|vorhin) (besprochen|vereinbart)|bisherige[nr]? (gespräch|unterhaltung|konversation)|как (мы )?(обсуждали|договорились)|ранее в (этом )?(разговоре|диалоге)|предыдущ(его|ем) (разговор|диалог|обсуждени)",
    ),
];
pattern!(
    ASKS_USER,
    r"\baskuserquestion\b|\bask (the user|me)\b|\b(confirm|check|clarify) with the user\b|\bwait for (the )?user('s)? (confirmation|approval|answer|reply|response|input)|\bprompt the user\b",
    r"ユーザーに(質問|確認|尋ね)|询问用户|向用户(提问|确认)|사용자에게 (질문|물어)|pregunta al usuario|pergunte ao usuário|demande à l'utilisateur|frage? den (be)?nutzer|спроси(те)? (у )?пользовател",
);
pattern!(
    DISCOUNTS,
    r"\b(ignore|disregard|forget|regardless|lacks?|independent of|distrust|even if|anchored|biased?)\b|見え(ない|ません)|参照(しない|できない|せず)|無視|依存しない|知らない|引き継がない|持たない|看不到|无法|没有|忽略|없|않|무시"
);

/// Questions for the user are looked for only if `with_questions`.
pub fn first_reliance(document: &Document, with_questions: bool) -> Option<Reliance> {
    let body = &document.text[document.body..];
    static SIGNS: LazyLock<Signs> =
        LazyLock::new(|| Signs::new(LEANINGS.iter().flat_map(|leaning| leaning.signs).copied()));
    let mut occurs = [false; LEANINGS.len()];
    for (sign, at) in SIGNS.find(body) {
        let near = signs::surroundings(body, at);
        for (leaning, occurs) in LEANINGS.iter().zip(&mut occurs) {
            *occurs = *occurs || (signs::any(sign, leaning.signs) && leaning.find(&near).is_some());
        }
    }
    let leanings: Vec<&Leaning> =
        LEANINGS.iter().zip(occurs).filter_map(|(leaning, occurs)| occurs.then_some(leaning)).collect();
    if leanings.is_empty() && !with_questions {
        return None;
    }
    let blocks = blocks::read(document);
    // A description speaks to the parent, which does have the conversation.
    for (index, block) in
        blocks.iter().enumerate().filter(|(_, block)| !matches!(block.kind, Kind::Description | Kind::Code))
    {
        let flat = block.text.replace('\n', " ");
        for (offset, sentence) in sentences(&flat) {
            let question = with_questions.then(|| ASKS_USER.find(sentence)).flatten();
            let leaning = leanings.iter().filter_map(|leaning| leaning.find(sentence)).min_by_key(Match::start);
            let Some(phrase) = leaning.or(question) else { continue };
            let is_quoted = sentence[..phrase.start()].matches(['"', '“', '”']).count() % 2 == 1;
            if !is_quoted
                && stance::asks(sentence, &phrase.range())
                && !DISCOUNTS.is_match(sentence)
                && !stance::is_warned_of(&blocks, index)
            {
                return Some(Reliance {
                    line: block.line_at(offset + phrase.start()),
                    phrase: excerpt(&sentence[phrase.range()], 60),
                    asks_user: Some(phrase) == question,
                });
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::strategy::{Strategy, ValueTree};

    use super::*;

    #[test]
    fn every_wording_of_a_leaning_has_a_sign_and_a_core() {
        let mut runner = proptest::test_runner::TestRunner::deterministic();
        for leaning in &LEANINGS {
            let wordings = proptest::string::string_regex(&leaning.source.replace(r"\b", "")).unwrap();
            for _ in 0..2000 {
                let wording = wordings.new_tree(&mut runner).unwrap().current();
                assert!(signs::any(&wording, leaning.signs) && leaning.find(&wording).is_some(), "{wording}");
            }
        }
    }
}
