//! Places where a text sends work to a reviewer by name, told from those that only mention it.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::blocks::Kind;
use super::mention::{Mention, read_each};
use super::pattern;
use crate::claude::document::Document;
use crate::claude::{name_key, short_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Agent,
    Skill,
    Either,
}

/// From the least sure to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A table, an arrow or a loose hand-off.
    Implied,
    /// A verb and the name.
    Ordered,
    /// As a tool's argument, which must be exact.
    Literal,
}

#[derive(Clone, Debug)]
pub struct Wording {
    /// As it is written, with any plugin's prefix.
    pub name: String,
    pub line: u32,
    pub target: Target,
    pub form: Form,
    /// A person is to type it.
    pub is_typed: bool,
}

pattern!(JUDGES, r"review|audit|critic|verif|validat|judge|inspect|checker|evaluat|skeptic");
pattern!(
    SPELLED_OUT,
    r#"(\b(Agent|Task)\(subagent_type\W{1,6}|subagent_type\W{1,6}|\b(Agent|Task)\(\W{0,2}|@agent-)[A-Za-z][A-Za-z0-9_:-]*"#,
    r"`/?[a-z][a-z0-9_:-]*`\**( (sub-?)?agent| skill)|`/[a-z][a-z0-9_:-]*[` ]",
    r"\b[a-z0-9]+(-[a-z0-9]+)+ (sub-?)?agent",
);
pattern!(
    AGENT_ARGUMENT,
    r#"(subagent(_?type)?['"`]?\s*[:=]\s*['"`]{0,2}|subagent_type\W{1,4}|\b(agent|task)\(\s*['"`]?|@agent-|--agent[ =]['"]?)$"#
);
pattern!(SKILL_ARGUMENT, r#"\bskill\(\s*(skill\s*[:=]\s*)?['"`]?/?$"#);
pattern!(
    AGENT_AFTER,
    r#"^[`'"”]?\s?(sub-?)?(agent|エージェント|サブエージェント|代理|子代理|智能体|에이전트|서브에이전트|агент)"#
);
pattern!(AGENT_BEFORE, r#"((sub-?)?agente?|агент[а-я]*|エージェント|에이전트)\W{0,3}$|@$"#);
pattern!(SKILL_AFTER, r#"^[`'"”]?\s?(skill|slash command|command|スキル|コマンド|技能|스킬)"#);
pattern!(SKILL_BEFORE, r#"\b(skill|command):? ?[`'"/]{0,2}$"#);
pattern!(
    SOMETHING_ELSE,
    r#"^[`'"]?\s(checks?|job|workflow|label|file|branch|status|plugin|hook|mode|script|folder|directory|team|role|field|comments?|findings?|reports?|output|feedback|verdict|results?|template|prompt|checklist|definition)\b"#,
    r#"^[`'"]?( (sub-?)?agent)?('s|s')|^[`'"]?( (sub-?)?agent)? (has|have|had) (passed|approved|finished|run|completed)"#,
    r#"^[`'"]?( (sub-?)?agent)? (found|caught|flagged|reported|noticed|spotted|suggested|said)\b"#,
    r#"^[`'"]?( (sub-?)?agent)? as (an?|the|your) ([a-z]+ )?(template|example|model|reference|guide|starting point|basis|pattern)\b"#,
);
pattern!(STARTS_A_COMMAND, r"^[a-z.][a-z0-9_./-]* ([^`]* )?$");
pattern!(OF_CLAUDE_CODE, r"claude|agent|skill|^(use|run|invoke|launch|spawn|ask|call|delegate|have) ");
pattern!(NEEDLESS, r"\b(no need|not necessary|unnecessary|no longer need\w*) to [^,;:]*$");
pattern!(
    SENDS,
    r"\b(use|run|invoke|launch|spawn|dispatch|call|delegate|have|ask|start|trigger|engage|consult|request|execute|re-?run|fire|kick off|fan out|spin up|bring in|task|send|hand|give|submit|get|let|convene|message|launch_agent)\b",
    r"\b(invokes|launches|spawns|dispatches|delegates|spawning|launching|dispatching|invoking|delegating|(reviewed|checked|verified|audited|approved|validated|judged) by|go(es)? through|without (first )?(running|using|calling|asking|consulting))\b",
    r"\b(usa|usar|utiliza|utilize|utilise[rz]?|lanza|lance[rz]?|invoca|invoque[rz]?|llama|chame|acione|ejecuta|execute|delega|delegue|délègue|appelle[rz]?|pide|peça|demande[rz]?|nutze|verwende|starte|rufe?|delegiere|lass|beauftrage)\b",
    r"\b(gebruik|laat|vraag|roep|uruchom|wywołaj|poproś|użyj|esegui|lancia|chiama|avvia|använd|kör|gunakan|jalankan|panggil|gọi|dùng)(\W|$)",
    r"использу|запус|вызов|вызв|поруч|делегир|передай|попроси|使用|调用|調用|启动|啟動|交给|委派|派发|派遣|运行|执行|让|请",
);
pattern!(
    SENDS_AFTERWARDS,
    r"^`?エージェントによる|^[^。、.]{0,24}?(を|に|へ|で)[^。]{0,30}?(使|起動|呼|実行|依頼|委譲|委任|渡|任せ|レビュー|検証|回す|投げ)",
    r"^[^.]{0,24}?(를|을|에게|에|로)[^.]{0,30}?(호출|실행|사용|위임|요청|맡|검토|리뷰|검증|스폰)|^\W{0,3}(에이전트 )?(호출|실행|위임)",
    r#"^[`'"]?( (sub-?)?agent)? (must|should|shall) (be (run|used|invoked|called|launched)|review|approve|check|verify|sign)"#,
    r"^[^.,]{0,40} (aufrufen|ausführen|starten|verwenden|nutzen|benutzen|beauftragen|lassen|çalıştır|kullan|çağır)(ın)?([.!,]|$)",
);
pattern!(SENDS_AGENTS, r"\b(run|invoke|launch|spawn|dispatch|call|start|delegate)\b[^.]*$");
pattern!(
    HINTS,
    r"\b(hand(s|ed)?[ -]?off|handoff|escalat\w+|pass(es)? (\w+ ){0,3}to|rout\w+|forward|via|through|uses|runs|calls|using|running|followed by|then|next|surface to|refer to|defer to)\b|@$|^\W*agents?( type)?\W"
);
pattern!(
    ONLY_ADVISES,
    r"\b(recommend|suggest|consider|may|might|could|can|for example|such as|like|instead|see|not for|that's|that is)\b|e\.g\.|\bfor [^,]*, use\b"
);
pattern!(
    IS_CALLED_BY,
    r"\b(invoked|called|spawned|dispatched|used|triggered|found|flagged|caught|produced|generated|reported|handled|covered|owned|provided|raised) (by|from)\W+(the\W+)?$",
    r"\b(from|after|unlike|than|vs|versus|with|alongside|complements?|replaces?|like|of)\W+(the\W+)?$",
);
pattern!(
    ASKS_OF,
    r"\b(get|obtain|request|ask for|seek|needs?|requires?) (an? |the )?([a-z]+ )?(sign-?off|approval|review|verdict|opinion) from\W+(the\W+)?$"
);
pattern!(
    SENT_TO,
    r"\b(route|delegate|send|hand|escalate|pass|submit)\b[^.]*\b(to|or) $|\b(spawn|dispatch|invoke|launch) $"
);
pattern!(
    FORBIDS_WHAT_FOLLOWS,
    r"^\W*(never|don't|do not|avoid|forbidden|bad|wrong|before|old)\W*$|\b(anti-?patterns?|changelog|history|deprecated|retired|removed|legacy|migration)\b",
    r"\b(never|don't|do not|must not) (use|call|run|invoke|spawn|launch|do)\b[^,]*:\W*$",
);
pattern!(SETS_ASIDE, r"^\W*(instead of|rather than) [^,]*, ");
pattern!(WAITS, r"\b(until|unless|only (after|once|when)) (the )?\W?$");
pattern!(FOR_A_PERSON, r"\b(user|they|human|developer|suggest|recommend|type)\b|ユーザー|用户|사용자");
pattern!(ARROW_BEFORE, r"(→|->|⇒|=>|➜|▶|─►|──>)\W{0,4}((sub-?)?agent|субагент)?\W{0,2}$");
pattern!(ARROW_AFTER, r"^\W{0,3}(\([^)]*\))?\W{0,3}(→|->|⇒|=>|➜|▶)");
pattern!(
    SAYS_WHEN,
    r"\b(when|trigger\w*|situation|scenario|condition|stage|phase|step|task|signal|invoke|dispatch\w*|spawn|delegat\w+|rout\w+|use for|if|pipeline|gate|subagent_type|mode|level|tier|type|change|scope|priority|order|action|request|need|case)\b",
    r"いつ|タイミング|場面|条件|フェーズ|起動|何时|场景|时机|触发|阶段|언제|상황|시점|단계|트리거|cuándo|quando|quand|wann|когда|任务|类型|需求|작업|유형|タスク|用途|담당|担当",
);
pattern!(
    SEQUENCE,
    r"\b(step|phase|stage|pipeline|workflow|process|hand-?offs?|gates?|before|after|wave|round)\b|フロー|手順|流程|步骤|단계|워크플로"
);
pattern!(
    ROSTER,
    r"\b(related|see also|available|integrat\w+|collaborat\w+|works with|boundar\w+|structure|install\w*|references?|out of scope|example)\b"
);

/// The names that calls are looked for to.
pub struct Names {
    spellings: Vec<String>,
    search: AhoCorasick,
}

impl Names {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> anyhow::Result<Self> {
        let mut spellings = BTreeSet::new();
        for name in names.map(short_name).filter(|name| name.len() > 1).map(str::to_lowercase) {
            spellings.extend([
                name.replace([' ', '_'], "-"),
                name.replace([' ', '-'], "_"),
                name.replace(['-', '_'], " "),
                name,
            ]);
        }
        let spellings = Vec::from_iter(spellings);
        Ok(Self { search: AhoCorasick::builder().ascii_case_insensitive(true).build(&spellings)?, spellings })
    }

    /// The surest call to each name. A name that is not listed counts if it is written as a reviewer's.
    /// `own` is the name and the kind of what the document defines.
    pub fn calls_in(&self, document: &Document, own: Option<(&str, Target)>) -> Vec<Wording> {
        let text = &*document.text;
        let listed = self.search.find_overlapping_iter(text).filter(|found| may_be_a_name(text, &found.range()));
        let mut names: BTreeSet<String> = listed.map(|found| self.spellings[found.pattern()].clone()).collect();
        let spelled = SPELLED_OUT.find_iter(text).filter_map(|found| spelled_name(&text[found.range()]));
        names.extend(spelled.filter(|name| is_a_reviewers_name(name) || self.has_one_like(name)));
        if let Some((name, Target::Agent)) = own {
            names.retain(|other| name_key(other) != name_key(short_name(name)));
        }
        if names.is_empty() {
            return Vec::new();
        }
        let find = |sentence: &str| {
            let ranges =
                names.iter().flat_map(|name| sentence.match_indices(name).map(|(at, name)| at..at + name.len()));
            ranges.filter(|range| is_whole(sentence, range)).map(|range| with_prefix(sentence, range)).collect()
        };
        let mut calls = read_each(document, find, read).0;
        calls.retain(|call| {
            call.target == Target::Agent
                || own.is_none_or(|(name, _)| name_key(short_name(name)) != name_key(short_name(&call.name)))
        });
        calls.extend(granted(document).filter(|call| names.contains(&short_name(&call.name).to_lowercase())));
        calls.sort_by_cached_key(|call| {
            (name_key(&call.name), std::cmp::Reverse(call.form), call.is_typed, call.target, call.line)
        });
        calls.dedup_by_key(|call| name_key(&call.name));
        calls
    }

    /// A slip seldom comes early in a name, so only its neighbours in the alphabet are compared.
    fn has_one_like(&self, name: &str) -> bool {
        let at = self.spellings.partition_point(|known| **known < *name);
        self.spellings[at.saturating_sub(10)..].iter().take(20).any(|known| is_a_slip_for(name, known))
    }
}

/// `tools: Agent(a, b)` says whom it is there to call.
fn granted(document: &Document) -> impl Iterator<Item = Wording> {
    let lists = ["tools", "allowed-tools"]
        .into_iter()
        .filter_map(|key| document.field(key))
        .flat_map(|tools| tools.one_or_many());
    lists.flat_map(|tools| {
        let names = tools
            .as_str()
            .and_then(|text| text.split_once("Agent(")?.1.split(')').next())
            .unwrap_or_default()
            .split(',');
        names.map(|name| Wording {
            name: name.trim().to_owned(),
            line: tools.line,
            target: Target::Agent,
            form: Form::Implied,
            is_typed: false,
        })
    })
}

pub fn is_a_reviewers_name(name: &str) -> bool {
    JUDGES.is_match(&short_name(name).to_lowercase())
}

pub fn is_a_slip_for(written: &str, name: &str) -> bool {
    let most_edits = (name.len() / 6).min(2);
    written.len().abs_diff(name.len()) <= most_edits
        && name.len() < 100
        && strsim::osa_distance(written, name) <= most_edits
}

fn spelled_name(written: &str) -> Option<String> {
    let written = written
        .split_once('(')
        .map_or(written, |(_, argument)| argument)
        .trim_start_matches("subagent_type")
        .trim_start_matches("@agent-");
    let name = written
        .split(|c: char| !joins(c) && c != ':')
        .map(|word| word.trim_matches(':'))
        .find(|word| !word.is_empty())?;
    Some(short_name(name).to_lowercase())
}

fn joins(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

fn is_whole(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    (!before.ends_with(joins) || before.ends_with("@agent-")) && (!after.starts_with(joins) || after.starts_with("->"))
}

/// `review` and `code reviewer` are ordinary words, unless something sets them off.
fn may_be_a_name(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (text[..range.start].trim_end_matches(' '), text[range.end..].trim_start_matches(' '));
    let is_set_off = before.ends_with(['`', '*', '/', '@', '"', '\'', '(', ':', '|', '→', '>', '-', '='])
        || ["agent", "Agent", "sub", "skill", "→"].iter().any(|noun| after.starts_with(noun))
        || after.starts_with(|c: char| !c.is_ascii() && c.is_alphabetic())
        || before.ends_with("agent");
    is_whole(text, range)
        && (is_set_off
            || text[range.clone()].contains(['-', '_'])
            || (before.ends_with([',', 'o']) && !text[range.clone()].ends_with(['w', 't', 'y', 'k'])))
}

fn with_prefix(sentence: &str, mut range: Range<usize>) -> Range<usize> {
    while let Some(rest) = sentence[..range.start]
        .strip_suffix(':')
        .filter(|rest| rest.ends_with(joins) && !rest.ends_with("subagent_type"))
    {
        range.start = rest.trim_end_matches(joins).len();
    }
    range.start += if sentence[..range.start].ends_with('@') && sentence[range.clone()].starts_with("agent-") {
        "agent-".len()
    } else {
        0
    };
    range
}

fn read(mention: &Mention) -> Option<Wording> {
    let (before, after, name) = (mention.before(), mention.after(), mention.text());
    let is_slashed =
        before.strip_suffix('/').is_some_and(|rest| !rest.ends_with(|c: char| joins(c) || "./~}*>".contains(c)));
    let is_in_a_path = (before.ends_with(['/', '.']) && !is_slashed)
        || after.starts_with('/')
        || after.strip_prefix(['.', ':']).is_some_and(|rest| rest.starts_with(joins));
    let target = if is_slashed
        || SKILL_ARGUMENT.is_match(before)
        || SKILL_AFTER.is_match(after)
        || SKILL_BEFORE.is_match(before)
    {
        Target::Skill
    } else if AGENT_ARGUMENT.is_match(before) || AGENT_AFTER.is_match(after) || AGENT_BEFORE.is_match(before) {
        Target::Agent
    } else {
        Target::Either
    };
    let opens_a_sentence = before.ends_with(['`', '"', '\'']) && after.starts_with(' ');
    let is_literal = (AGENT_ARGUMENT.is_match(before) && !opens_a_sentence) || SKILL_ARGUMENT.is_match(before);
    let is_bold = mention.source_line.to_lowercase().contains(&format!("**{name}**"));
    let is_quoted = before.ends_with(['`', '"', '(']) && after.starts_with(['`', '"', ')', ',']);
    let is_marked = name.contains(['-', '_', ':']) || target != Target::Either || is_quoted;
    let is_in_a_chain = ARROW_BEFORE.is_match(before) || ARROW_AFTER.is_match(after);
    let stands_alone = before.trim().is_empty() && !after.trim_start().starts_with(char::is_alphabetic);
    let is_of_a_person = name.ends_with(['r', 'c', 'a']) || mention.source_line.contains(&capitalised(name));
    let is_a_name =
        is_marked || ((is_bold || stands_alone || is_in_a_chain || SENT_TO.is_match(before)) && is_of_a_person);
    if is_in_a_path
        || !is_a_name
        || (!is_literal && (SOMETHING_ELSE.is_match(after) || is_another_programs_argument(before)))
        || NEEDLESS.is_match(before)
        || mention.sentence.trim_start().starts_with("assistant:")
    {
        return None;
    }
    let form = if is_literal { Form::Literal } else { form_of(mention, target, is_in_a_chain)? };
    let is_asked_for =
        mention.is_asked_by_its_sentence() || (ARROW_BEFORE.is_match(before) && before.trim_start().starts_with('❌'));
    if !is_asked_for
        || FORBIDS_WHAT_FOLLOWS.is_match(mention.heading())
        || FORBIDS_WHAT_FOLLOWS.is_match(mention.lead_in().rsplit(". ").next().unwrap_or_default())
    {
        return None;
    }
    let form = if is_marked && mention.is_asked_for() { form } else { Form::Implied };
    let is_typed = target == Target::Skill && FOR_A_PERSON.is_match(before);
    // `/name` may be the author's way to write an agent.
    let target = if is_slashed && after.contains("agent)") { Target::Either } else { target };
    Some(Wording { name: name.to_owned(), line: mention.line, target, form, is_typed })
}

/// As in `` `npm run critic` ``.
fn is_another_programs_argument(before: &str) -> bool {
    let is_in_code = before.matches('`').count() % 2 == 1;
    let code = before.rsplit('`').next().unwrap_or_default();
    is_in_code && STARTS_A_COMMAND.is_match(code) && !OF_CLAUDE_CODE.is_match(code)
}

fn capitalised(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

fn form_of(mention: &Mention, target: Target, is_in_a_chain: bool) -> Option<Form> {
    let (before, kind) = (mention.before(), mention.block().kind);
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(90))..];
    let near = near.rsplit([';', '|', '—']).next().unwrap_or(near);
    let near = SETS_ASIDE.find(near).map_or(near, |aside| &near[aside.end()..]);
    let is_in_roster = ROSTER.is_match(mention.heading());
    // A table that does not say when may only compare or translate.
    let is_in_a_plain_table = matches!(kind, Kind::Cell(..)) && !SAYS_WHEN.is_match(&mention.table_rows()[0]);
    if ASKS_OF.is_match(near) && !ONLY_ADVISES.is_match(near) && !is_in_roster {
        return Some(Form::Ordered);
    }
    if IS_CALLED_BY.is_match(near) && !(near.contains("with") && SENDS.is_match(near) && target != Target::Either) {
        return None;
    }
    if is_in_a_chain && !is_in_roster && kind != Kind::Description && !SENDS.is_match(near) {
        return Some(Form::Implied);
    }
    if SENDS.is_match(near) || SENDS_AFTERWARDS.is_match(mention.after()) {
        return if ONLY_ADVISES.is_match(near) || mention.after().contains("instead") {
            None
        } else if kind == Kind::Description {
            near.contains("spawn").then_some(Form::Implied)
        } else if is_in_roster || kind == Kind::Code || is_in_a_plain_table {
            Some(Form::Implied)
        } else {
            Some(Form::Ordered)
        };
    }
    let opens_its_block = before.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count() <= 2;
    let lead_in = mention.lead_in();
    if opens_its_block
        && kind != Kind::Heading
        && (SENDS.is_match(lead_in) || SENDS_AFTERWARDS.is_match(lead_in))
        && !is_in_roster
    {
        return Some(
            if kind == Kind::Item
                && lead_in.trim_end().ends_with([':', '：'])
                && !ONLY_ADVISES.is_match(lead_in)
                && SENDS_AGENTS.is_match(lead_in)
            {
                Form::Ordered
            } else {
                Form::Implied
            },
        );
    }
    let is_a_step = || {
        mention.source_line.trim_start().starts_with(|c: char| c.is_ascii_digit())
            || (kind != Kind::Code && SEQUENCE.is_match(mention.heading()))
    };
    let is_implied = match kind {
        _ if is_in_roster => false,
        Kind::Description => false,
        Kind::Cell(..) => {
            SAYS_WHEN.is_match(&mention.table_rows()[0])
                || SAYS_WHEN.is_match(mention.heading())
                || is_in_a_chain
                || mention.block().text.contains(',')
        }
        Kind::Heading => SEQUENCE.is_match(before),
        _ => {
            is_in_a_chain
                || (WAITS.is_match(near) && target == Target::Agent)
                || (HINTS.is_match(near) && !ONLY_ADVISES.is_match(near))
                || (opens_its_block && is_a_step())
        }
    };
    is_implied.then_some(Form::Implied)
}
