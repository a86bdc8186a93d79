//! Phrases that lean on a conversation which a fresh agent does not have.

use super::blocks::Kind;
use super::mention::{Mention, read_each};
use super::pattern;
use crate::base::wording::excerpt;
use crate::claude::document::Document;

#[derive(Clone, Debug, PartialEq)]
pub struct Reliance {
    pub line: u32,
    pub phrase: String,
    /// It asks the user something, where the rest read the conversation.
    pub asks_user: bool,
}

// Most files have none of these, and need no parsing.
pattern!(
    MAY_LEAN,
    r"onversa|chat|iscussion|(his|the|our)\s+session|iscussed|greed|ecided|talked|settled|just\W+(wr|made|did|edited|changed)|left\s+off",
    r"会話|議論|やり取り|先ほど|对话|讨论|商定|所议|대화|앞서|cordamos|ablamos|iscutimos|ombinamos|onvenu|iscuté|esprochen|ereinbart|isherige|обсужд|договор|разговор|диалог",
);
pattern!(
    LEANS,
    r"\b(earlier|previously|above|so far|already) in (this|the|our) (conversation|chat|session|discussion)\b",
    r"\b(as|what|whatever|everything|anything|that|approach|plan|design|decisions?|changes?) (we|you and the user|the user and you)('ve| have| had)? (just |already )?(discussed|agreed|decided|talked about|settled)\b",
    r"\bas (discussed|agreed|decided) (above|earlier|before|previously|with the user)\b|\b(discussed|agreed( on| upon)?|decided) (earlier|in this (conversation|chat|session))\b|\bagreed above\b",
    r"\b(from|in|of|on|using|use|read|review|analy[sz]e|summari[sz]e|check|consider|given|through|at|see) (the|this|our) (current |whole |entire |full |preceding |previous |parent('s)? |main )?(conversation|chat|discussion) (history|so far|above|context)\b",
    r"\b(from|based on|review|analy[sz]e|summari[sz]e) (this|our|the (current|preceding|parent|above)) (whole |entire )?conversation\b|\bour (earlier|previous|prior) (conversation|discussion)\b",
    r"\b(code|changes?|edits?|work|files?|patch) (that )?(you|we)('ve| have)? just (wrote|written|made|did|edited|changed)\b",
    r"\bwhere we left off\b|\byou (have|share|inherit) (access to )?the (full|whole|entire|parent's) conversation\b",
    r"これまでの(会話|議論|やり取り)|先ほどの(会話|議論)|上記の会話|先ほど(合意|議論|話し)|(之前|上面|刚才|前面)的(对话|讨论)|如前所议|刚才(讨论|商定)|(이전|앞선|위의?|지금까지의) 대화|앞서 (논의|합의)",
    r"como (acordamos|hablamos|discutimos|combinamos|conversamos)|conversación (anterior|previa)|(antes|anteriormente) (en esta conversación|nesta conversa)|conversa anterior",
    r"comme (convenu|discuté) (plus haut|précédemment|ci-dessus)|plus tôt dans (cette|la) conversation|conversation précédente",
    r"wie (oben|zuvor|vorhin) (besprochen|vereinbart)|bisherige[nr]? (gespräch|unterhaltung|konversation)|как (мы )?(обсуждали|договорились)|ранее в (этом )?(разговоре|диалоге)|предыдущ(его|ем) (разговор|диалог|обсуждени)",
);
// In an agent's prompt, "context" is more often the code around a line.
pattern!(
    INFERS_ITS_SUBJECT,
    r"\(infer(red)? from (the )?(context|conversation)\)|\binfer\w* (it |them )?from (the )?conversation\b"
);
pattern!(
    ASKS_USER,
    r"\baskuserquestion\b|\b(ask|prompt|interview|question|quiz) (the (user|author|human|developer)|me)\b|\b(confirm|check|clarify|agree|discuss|go through|walk through)( \w+){0,3} with (the user|me)\b",
    r"\b(wait|pause|stop) (for|until) (the |an? |their |my |explicit |each )*(user|human|confirmation|approval|answers?|reply|go-ahead)\b|\blet the user (choose|pick|decide|select)\b|\bget (the )?user('s)? (confirmation|approval)",
    r"ユーザーに(質問|確認|尋ね)|询问用户|向用户(提问|确认)|사용자에게 (질문|물어)|pregunta al usuario|pergunte ao usuário|demande à l'utilisateur|frage? den (be)?nutzer|спроси(те)? (у )?пользовател",
);
pattern!(
    TURNS_ON_AN_ANSWER,
    r"\b(if|when|once|after) the (user|human) (chooses|picks|selects|approves|confirms|accepts|declines|rejects|agrees|answers|replies)\b",
    r"\b(present|show|offer)\b[^.]{0,60}\bto the (user|human)\b[^.]{0,40}\b(triage|approval|decision|confirmation|options)\b",
);
pattern!(
    DISCOUNTS,
    r"\b(ignore|disregard|forget|regardless|lacks?|independent of|distrust|even if|anchored|biased?)\b|見え(ない|ません)|参照(しない|できない|せず)|無視|依存しない|知らない|引き継がない|持たない|看不到|无法|没有|忽略|없|않|무시"
);

pattern!(
    MAY_NEED_ITS_CALLER,
    r"\bconversation|\bchat history|\b(this|current|our) (session|chat)\b|\b(you|we)('ve| have)? just\b|\bdiscussed\b",
    r"\b(ask|prompt|tell|show) (the )?(user|me)\b|\b(confirm|check|clarify|agree|discuss)\b[^.\n]{0,40}\bwith (the )?(user|me)\b",
    r"\bwait (for|until)\b|\b(my|user's) (answer|approval|confirmation|reply|go-ahead)\b|\binteractive|\bwould you like\b|\bone at a time\b",
);

/// Whether anything in a skill hints at its caller's conversation or its user. A hint is too little for a
/// finding, and enough that no program should isolate the skill unasked.
pub fn may_need_its_caller(document: &Document) -> bool {
    let body = document.text[document.body..].to_lowercase();
    MAY_NEED_ITS_CALLER.is_match(&body) || ASKS_USER.is_match(&body) || LEANS.is_match(&body)
}

/// Questions for the user are looked for only if `with_questions`.
pub fn first_reliance(document: &Document, with_questions: bool) -> Option<Reliance> {
    if !with_questions && !MAY_LEAN.is_match(&document.text[document.body..]) {
        return None;
    }
    let find = |sentence: &str| {
        let question = || {
            if with_questions { INFERS_ITS_SUBJECT.find(sentence).or_else(|| ASKS_USER.find(sentence)) } else { None }
        };
        Vec::from_iter(LEANS.find(sentence).or_else(question).map(|phrase| phrase.range()))
    };
    let read = |mention: &Mention| {
        is_meant(mention).then(|| Reliance {
            line: mention.line,
            phrase: excerpt(mention.text(), 60),
            asks_user: ASKS_USER.is_match(mention.text()),
        })
    };
    read_each(document, find, read).0.into_iter().next()
}

/// The line of the first order to ask a person, or to wait for one.
pub fn waits_for_user(document: &Document) -> Option<u32> {
    let find = |sentence: &str| {
        Vec::from_iter(
            ASKS_USER.find(sentence).or_else(|| TURNS_ON_AN_ANSWER.find(sentence)).map(|phrase| phrase.range()),
        )
    };
    let ordered = read_each(document, find, |mention| is_meant(mention).then_some(mention.line)).0;
    let granted = document.field("allowed-tools").filter(|tools| tools.to_js_string().contains("AskUserQuestion"));
    ordered.first().copied().or(granted.map(|tools| tools.line))
}

fn is_meant(mention: &Mention) -> bool {
    // A description speaks to the parent, which does have the conversation.
    let is_prose = !matches!(mention.block().kind, Kind::Description | Kind::Code);
    let is_quoted = mention.before().matches(['"', '“', '”']).count() % 2 == 1;
    is_prose && !is_quoted && !DISCOUNTS.is_match(mention.sentence) && mention.is_asked_for()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_to_wait_for_a_person_is_found() {
        let line = |text: &str| waits_for_user(&Document::from_text(text));
        assert_eq!(line("Read it.\n\nList the gaps, and wait for the answers."), Some(3));
        assert_eq!(line("Interview the user about each risk."), Some(1));
        assert_eq!(line("If the user approves, write the report."), Some(1));
        assert_eq!(line("---\nallowed-tools: Read, AskUserQuestion\n---\nJudge it."), Some(2));
        assert_eq!(line("Do not wait for approval."), None);
        assert_eq!(line("Wait for the tests to end."), None);
    }
}
