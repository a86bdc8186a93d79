//! Whether a mention asks for a thing, or forbids, recalls or merely quotes it.

use std::ops::Range;

use super::blocks::{Block, Kind};
use super::pattern;

/// Only so much of the end of a heading or a lead-in bears on what follows it.
const MAX_LEAD_IN_BYTES: usize = 1000;

pattern!(
    CLAUSE_END,
    r"[;；，、]|\s[—–]\s|,?\s(while|whereas|but|meanwhile|because|since|so that|so|otherwise)\s|,\s(and\s)?then\s|,\sand\s",
    r"\s(mientras|pero|enquanto|mas|pendant que|mais|während|aber|пока|но|а)\s",
);
pattern!(
    DENIES_WHAT_FOLLOWS,
    r"\b(not|never|no|nor|neither|cannot|without|avoid|avoids|unlike|instead of|rather than|stop (using|suggesting|asking|sending)|refuses?|rejects?|blocks|denies|deny|forbids?|prevents?|bans?|disables?|resist|tempting|tempted|forget|rules? out|ruled out|abstain|refrain|steer clear|(replace|retire|remove|drop|cut|delete)d? the)\b|n't\b|\bnon-$|❌|🚫|✗",
    r"\b(nunca|jamás|ni|sin|evita|evite|en lugar de|en vez de|não|nem|sem|jamais|em vez de|ne|pas|sans|aucune?|évite|vedado|proibido|prohibido|interdit|plutôt que|au lieu|nicht|nie|niemals|kein\w*|ohne|statt|anstatt)\b|\bn'",
    r"(^|\s)(не|ни|нельзя|никогда|без|вместо|запрещ[а-я]*)\s|不要|不得|禁止|不能|不可|不使用|不用|不应|不许|不准|切勿|勿|避免|而不是|而非|严禁|别用|绝不",
);
pattern!(
    DENIES_WHAT_PRECEDES,
    r"\b(is|are|be|been|stays?|remains?)\s(now\s|all\s)?(not|never|no longer|forbidden|banned|prohibited|denied|disabled|blocked|refused|deprecated|off|wrong|useless|worthless|unsuitable|biased|ruled out|out of bounds|off.limits|obsolete|retired|a mistake|the (last|worst|wrong)|just your own|your own)\b",
    r"^[^,.]{0,40}?\b(must not|must never|should not|should never|may not|cannot|can't|isn't|aren't|shouldn't|mustn't|does not count|doesn't count|do not count|never|would|tends? to|rubber.stamps?|agrees? with)\b",
    r"使わ(ない|ず)|使用し(ない|ません)|てはいけ|てはなら|ないこと|しないで|せない|ではなく|禁止|不可|避け|지\s?않|지\s?마|지\s?말|금지|아니라|안\s?된다|위험|恐れ|おそれ|危険|不能|不得|不应|不适合|vedad|prohibid|proibid|interdit|verboten|untersagt|запрещ|\bnicht\b",
);
pattern!(
    DOUBLE_DENIAL,
    r"(\bnot|\bnever|n't)\s(ever\s)?(skip|omit|forget|bypass|drop|miss|hesitate|optional)|\b(other than|nothing but|deixe de|dejes de|oublie)\b|\b(not|never|no|nothing)\b[^,;]*\b(without|until|unless)\s|\bexcept(ion)?\b|\bno need\b"
);
pattern!(
    RECALLS_OR_QUOTES,
    r"\b(used to|previously|formerly|no longer|in the past|back then|originally|historically|we tried|we once|we (ran|used|had|sent|handed|let)|(was|were) (run|done|handed|sent|reviewed|started|launched|spawned|removed|replaced|deleted|renamed|retired|dropped)|has been (removed|replaced|deleted|renamed|retired)|until (v?[0-9]|last)|last (year|month|quarter))",
    r"\b(search|grep|scan|look)\w*\s.*\b(for|such as)\s.*[\x22“]|\b(flag|report|reject|replace|remove)\s(any|every|each|all)\b|\b(raise|flag|report|warn)\w*\s[^.]*\b(file|line|instruction|prompt)s? that\b|\bif you (are|were|can see|find yourself|notice)\b|\bif (someone|anyone|the user|a user) (asks|suggests|says)",
    r"以前は|かつて|廃止|曾经|以前|过去|已废弃|예전에|이전에는|폐지|antiguamente|antigamente|anteriormente|autrefois|auparavant|früher|раньше|ранее|反面|\b(desistimos|dejamos de|deixamos de|tentamos|probamos|[a-z]+[áí](ba|va)?mos|avons (essayé|abandonné|cessé))\b",
);
pattern!(
    WARNS_OF_WHAT_FOLLOWS,
    r"\b(never|don't|do not|must not|avoid|forbidden|prohibited|banned|bad|wrong|incorrect|anti-?patterns?|mistakes?|pitfalls?|counter-?examples?|not allowed|not permitted|may not|not this|smells?|red flags?|don'ts|violations?|rejected|blocked|myths?|not for|symptoms?|causes?|fires on|reject|find)\b|❌|🚫|✗",
    r"\b(history|changelog|proposal|proposed|considered|withdrawn|deprecated|legacy|retired|obsolete|superseded|post-?mortem|incident|fixtures? into|test (case|input|fixture)|old (way|setup|version|flow|process|workflow))\b|^\W*(before|old|was)\W*$",
    r"禁止|悪い例|してはいけ|\bng\b|反例|错误|不要|금지|나쁜|잘못된|prohibido|incorrecto|nunca|errado|proibido|interdit|à éviter|mauvais|verboten|falsch|запрещ|нельзя|плохо|неправильно",
);

pattern!(
    DISOWNS_WHAT_PRECEDES,
    r"\b(disregard|ignore|avoid|don't do|do not do|don't copy|do not copy|do not follow|don't follow|never do) (it|that|this|them)\b|\b(that|this|it)( [a-z]+)? (is|was) (now )?(obsolete|outdated|wrong|a mistake|forbidden|banned|no longer)|\bwe (stopped|gave up|no longer)|\b(throw away|discard|redo|rerun|re-run) (the|its|that) (result|verdict|review)|^\W*(don't|do not|never|no)\W*$"
);
pattern!(BAD_EXAMPLE, r"(#|//)\s*(bad|wrong|never|don't|do not|avoid|old|before|incorrect|not this)\b|❌");
pattern!(OPENS_A_CONDITION, r"^\W*(if|when\w*|where|while|in case)\b");
pattern!(SUPPOSES, r"^\W*(if|should|whenever|in case|unless)\b[^,]*$");
pattern!(
    PRESCRIBES,
    r"^\W*((then|next|afterwards|finally|always|now|please|just|also|and|first|last),?\s)*(use|spawn|start|launch|dispatch|open|create|kick|spin|fire|send|ask|have|let|get|call|run|hand|give|pass|delegate|fork|type|leave|omit|set|invoke|task|route|review|verify|audit|check|do|make|tell|put|finish|end|close)\b|\b(must|shall|always|goes? to|is (done|run|handled|performed) (by|in|as))\b",
    r"(する|して|させる|させて|こと|ください|任せる|依頼|한다|하라|하세요|맡긴다|할 것)[。.]?\s*$|(^|[，,])\s*(请|用|使用|让|启动|交给|派)",
    r"(^|,\s)(usa|use|lanza|pide|pídele|haz|delega|lance|peça|faça|utilise|utilisez|lancez|demande|fais|confie|starte|nutze|verwende|lass|lasse|запусти[а-я]*|используй[а-я]*|поручи[а-я]*|попроси[а-я]*)\s",
);

/// Whether a mention's clause is worded as an order.
pub fn prescribes(sentence: &str, mention: &Range<usize>) -> bool {
    let clause = clause(sentence, mention);
    let after_comma = sentence[..mention.start].rfind([',', ':']).map_or(0, |comma| comma + 1);
    [0, clause.start, after_comma]
        .into_iter()
        .any(|start| PRESCRIBES.is_match(sentence[start..clause.end].trim_start()))
}

/// Whether the words after a mention take it back, as in "That advice is obsolete".
pub fn disowns(after: &str) -> bool {
    DISOWNS_WHAT_PRECEDES.is_match(after)
}

/// Whether a line of a code block is marked, there or just above, as what not to do.
pub fn is_bad_example(code: &str, line: &str) -> bool {
    let above = code
        .find(line)
        .map_or("", |at| &code[..at])
        .lines()
        .rev()
        .take(4)
        .find(|above| above.trim_start().starts_with(['#', '/', '❌', '✅']));
    BAD_EXAMPLE.is_match(line) || above.is_some_and(|comment| BAD_EXAMPLE.is_match(comment))
}

/// Whether a mention stands in a quoted sentence, or is struck out.
fn is_cited(sentence: &str, mention: &Range<usize>) -> bool {
    let (before, after) = (&sentence[..mention.start], &sentence[mention.end..]);
    let inside = |open: &str, close: &str| {
        let is_open = if open == close {
            before.matches(open).count() % 2 == 1
        } else {
            before.rfind(open) > before.rfind(close)
        };
        let quoted = before.rsplit(open).next().unwrap_or_default();
        is_open && after.contains(close) && quoted.split_whitespace().count() >= 2
    };
    inside("\"", "\"") || inside("“", "”") || inside("<del>", "</del>") || inside("~~", "~~")
}

/// The clause of `sentence` that holds `mention`.
pub fn clause(sentence: &str, mention: &Range<usize>) -> Range<usize> {
    let outside_quotes =
        |at: usize| ['`', '"'].iter().all(|quote| sentence[..at].matches(*quote).count().is_multiple_of(2));
    let ends = || CLAUSE_END.find_iter(sentence).filter(|end| outside_quotes(end.start()));
    let start = ends().take_while(|end| end.end() <= mention.start).last().map_or(0, |end| end.end());
    start..ends().find(|end| end.start() >= mention.end).map_or(sentence.len(), |end| end.start())
}

/// Whether the words before a mention, in its own clause, deny it.
pub fn is_denied_by(before: &str) -> bool {
    let before = &before.replace("no-go", "");
    let before = before.as_str();
    // "Instead of the reviewer, use a fork": the denial ends at its comma.
    let fronted = ["instead of", "rather than", "unlike", "without"].iter().any(|words| before.contains(words));
    let before = before
        .rsplit_once(", ")
        .filter(|_| fronted || OPENS_A_CONDITION.is_match(before))
        .map_or(before, |(_, rest)| rest);
    let before = before
        .rsplit_once(": ")
        .filter(|(_, rest)| rest.split(' ').count() > 2 || PRESCRIBES.is_match(rest))
        .map_or(before, |(_, rest)| rest);
    DENIES_WHAT_FOLLOWS.is_match(before) && !DOUBLE_DENIAL.is_match(before)
}

/// Whether the sentence itself asks for what it mentions.
pub fn asks(sentence: &str, mention: &Range<usize>) -> bool {
    let clause = clause(sentence, mention);
    let (before, after) = (&sentence[clause.start..mention.start], &sentence[mention.end..clause.end]);
    // What a quoted prompt says is the child's business.
    let after = after.split(['"', ':', '「']).next().unwrap_or_default();
    let after = after
        .split([' '])
        .take_while(|word| !matches!(*word, "that" | "which" | "who" | "to" | "whose" | "and" | "whether" | "if"))
        .collect::<Vec<_>>()
        .join(" ");
    // "(formerly `critic`)" recalls a name, and takes nothing back.
    let aside = sentence[mention.end..clause.end].find("(formerly").map_or(clause.end, |at| mention.end + at);
    !(is_denied_by(before)
        || DENIES_WHAT_PRECEDES.is_match(&after)
        || SUPPOSES.is_match(&sentence[..mention.start])
        || is_cited(sentence, mention)
        || sentence.trim_end().ends_with(['?', '？'])
        || RECALLS_OR_QUOTES.is_match(&sentence[..aside]))
}

/// Whether a block stands under a heading, a lead-in or a column that warns of it.
pub fn is_warned_of(blocks: &[Block], index: usize) -> bool {
    let block = &blocks[index];
    let warns = |text: &str| WARNS_OF_WHAT_FOLLOWS.is_match(text) && !DOUBLE_DENIAL.is_match(text);
    let ending = |index: usize| {
        let text = &blocks[index].text;
        &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_LEAD_IN_BYTES))..]
    };
    let last_sentence =
        |index: usize| super::blocks::sentences(ending(index)).pop().map_or("", |(_, sentence)| sentence);
    let introduces = |text: &str| text.trim_end().ends_with([':', '：']) || text.split_whitespace().count() <= 6;
    let lead_ins = std::iter::successors(block.lead_in, |&above| blocks[above].lead_in)
        .map(last_sentence)
        .filter(|text| introduces(text));
    let column_header = match (block.kind, block.table) {
        (Kind::Cell(1.., column), Some(first)) => blocks.get(first + column).map(|header| &*header.text),
        _ => None,
    };
    let label = block
        .text
        .split_once([':', '：'])
        .map(|(label, _)| label)
        .filter(|label| label.split_whitespace().count() <= 3 && block.kind != Kind::Code);
    let is_good = |text: &str| {
        ["good", "correct", "right", "instead", "do", "after", "✅"]
            .iter()
            .any(|word| text.trim_matches(|c: char| c.is_ascii_punctuation() || c == ' ') == *word)
    };
    let nearest: Vec<&str> = label.into_iter().chain(column_header).chain(lead_ins).collect();
    !nearest.iter().any(|text| is_good(text))
        && nearest
            .into_iter()
            .chain(block.heading.map(ending))
            .any(|text| warns(text) || RECALLS_OR_QUOTES.is_match(text))
}
