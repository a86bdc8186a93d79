//! Who does the judging: the reader of a text, or an agent or a process that it starts.

use super::blocks::Kind;
use super::mention::{Mention, read_each};
use super::pattern;
use crate::claude::document::Document;
use crate::claude::short_name;

pattern!(
    STARTS_ANOTHER,
    r"\b(spawn|launch|dispatch|delegate|invoke|start|fan)\w{0,3}\b[^.\n]{0,60}?[ `](sub-?agents?|agents?|reviewers|teammates|sub-?tasks?)([^/a-z-]|$)",
    r"\b(run|use|using|call|have|ask|send|hand)\b[^.\n]{0,50}?(\b(sub-?agents?|sub-?tasks?)|(`|-\w+|parallel|review) agents?([^/a-z-]|$))",
    r"\b(fan out|dispatch)\b[^.\n]{0,60}?(`/|\b(roster|batch|in parallel|concurrent))|subagent_type|\b(agent|task)\(|\b(agent|task)`? tool|\b(codex|gemini|coderabbit|opencode|copilot) (exec|review|cli|-)|\bsend\b[^.]{0,80}\bto (codex|gemini)|\bclaude (-p|--print)",
    r"(エージェント|에이전트|agent)[^。.\n]{0,20}?(起動|呼[びぶん]|委譲|依頼|並列|호출|실행|위임|스폰)|(启动|调用|派发|派遣|委派|并行)[^。\n]{0,20}?(代理|agent|智能体)",
    r"(^|[ `])(bash |sh |\./|~/|\$\{?\w+\}?/)[a-z0-9_./-]*review[a-z0-9_-]*\.sh\b",
    r"(lanza|lance[rz]?|invoca|invoque|delega|délègue|starte|запусти)\w*[^.\n]{0,40}?(agent|агент)",
);
pattern!(
    EDITS,
    r"\b(auto-?fix|(fix|correct|address|resolve) (them|it|all|any|each|every|the|what|issues|findings)|apply (the |all |each )?(fix|change|edit)|commit (the|your|and))\w*",
    r"修正(する|して|を(行|実))|自动修复|直接修复|수정(한다|하세요|합니다)",
);
pattern!(
    ONLY_IF_NEEDED,
    r"\b(optional\w*|invoked (when|by)|check (if|whether|that)|if they confirm|if (needed|available|necessary)|may|can|consider|for large|when [^,]* is dispatched)\b|^\W*(if|si|se|wenn)\b"
);
pattern!(NAMES_AN_OCCASION, r"^\W*(when|where|on an?|in case|unless|should)\b[^,:]*[,:]");
pattern!(
    REVIEWS_OWN_WORK,
    r"\bself-?\s?(review|audit)\w*|\b(review|audit|critique|check|inspect|re-?read|go over|look over|verify)\b[^.]{0,30}?\b(diff|changes?|work|code|patch|branch|implementation|edits|yourself)\b",
    r"\b(apply|follow|go through|work through)\b[^.]{0,30}?\b(checklist|criteria|rubric)\b",
    r"\b(do|perform|run|carry out) (the|a) ([a-z]+ )?review\b|セルフレビュー|自己レビュー|(自分|自身)で[^。]{0,20}(レビュー|確認)|自己(审查|检查|评审)|自行(审查|检查)|自查|셀프 ?리뷰|(직접|스스로)[^.]{0,20}(검토|리뷰)",
    r"\b(revisa|revise|relis|relisez|prüfe|überprüfe)\b|проверь",
);
pattern!(
    BY_THE_AUTHOR,
    r"\bself-?\s?(review|audit)|\b(your ?self|your own|in this (conversation|session|context)|inline|same (conversation|session))\b",
    r"セルフ|自己|自分|自身|自行|自查|셀프|직접|스스로|\b(tu propi|tú mismo|você mesmo|seu própri|sua própri|toi-même|vous-même|ton propre|selbst|eigene)|сам",
);

pattern!(
    NAMES_NO_REVIEW,
    r"-(patterns|methodology|guide|guidelines|excellence|practices|standards|reference|conventions|principles)$",
    r"^(receiv|approve|address|apply|respond|handle|resolve|list)|\b(multi-agent|sast)\b",
    r"\b(deps|dependency|dependencies|licen[cs]es?)-(audit|scan|check)|(security|audit|scan)-(deps|dependencies)$",
);

/// Whether a skill's name says that it explains reviewing, follows a review up, or scans what others
/// published. The author's conversation does such a skill no harm.
pub fn is_beside_reviewing(name: &str) -> bool {
    NAMES_NO_REVIEW.is_match(&short_name(name).to_lowercase().replace('_', "-"))
}

fn asked_for(document: &Document, words: &regex::Regex, keep: impl Fn(&Mention) -> bool) -> Vec<u32> {
    let find = |sentence: &str| words.find_iter(sentence).map(|found| found.range()).take(1).collect();
    read_each(document, find, |mention| (keep(mention) && mention.is_asked_for()).then_some(mention.line)).0
}

/// The lines that start another agent or another model.
pub fn delegations(document: &Document) -> Vec<u32> {
    asked_for(document, &STARTS_ANOTHER, delegates)
}

fn delegates(mention: &Mention) -> bool {
    !ONLY_IF_NEEDED.is_match(mention.sentence) && !matches!(mention.block().kind, Kind::Heading | Kind::Cell(..))
}

/// The lines that tell their reader to review the work. With `plainly`, they must say "yourself" or the like.
pub fn self_reviews(document: &Document, plainly: bool) -> Vec<u32> {
    asked_for(document, &REVIEWS_OWN_WORK, |mention| {
        let is_by_the_author = BY_THE_AUTHOR.is_match(mention.sentence);
        let is_prose = !matches!(mention.block().kind, Kind::Heading | Kind::Description | Kind::Code);
        is_prose
            && (is_by_the_author
                || (!plainly && !STARTS_ANOTHER.is_match(mention.sentence) && mention.sentence.contains("review")))
    })
}

/// Whether a review skill leaves the judging to others, on every run.
pub fn hands_on(document: &Document) -> bool {
    !asked_for(document, &STARTS_ANOTHER, |mention| {
        // In "invoke the `x` agent skill", what starts is a skill, which runs inline.
        delegates(mention) && !mention.after().starts_with("skill") && !NAMES_AN_OCCASION.is_match(mention.before())
    })
    .is_empty()
}

/// Whether a review skill also changes what it reviews.
pub fn also_edits(document: &Document) -> bool {
    let may_edit = document.field("allowed-tools").is_some_and(|tools| tools.to_js_string().contains("Edit"));
    may_edit || !asked_for(document, &EDITS, |mention| mention.is_ordered() || mention.range.start < 8).is_empty()
}
