//! Programs that read text and print or test it. They are worked out where the text is known, as an empty answer is.

use super::jq;
use super::options::{has_letter, is, is_option, operands, take_option};
use crate::flow::machine::{Machine, Use};
use crate::flow::run::regex_matches;
use crate::flow::value::Value;
use crate::source::syntax::text;

/// These print much what they read, and nothing for nothing. Each has its number of operands before any file, and
/// its short options that take a value.
const FILTERS: [(&str, usize, &str); 11] = [
    ("sed", 1, ""),
    ("awk", 1, "Fv"),
    ("tr", 2, ""),
    ("envsubst", 1, ""),
    ("head", 0, "nc"),
    ("tail", 0, "nc"),
    ("cut", 0, "bcdf"),
    ("sort", 0, "kt"),
    ("uniq", 0, "f"),
    ("xargs", 0, "nd"),
    ("tac", 0, ""),
];

/// A basic regular expression has the meanings of `(` and `\(` the other way round.
fn extended(basic: &str) -> String {
    let (mut pattern, mut chars) = (String::new(), basic.chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some(operator @ ('(' | ')' | '|' | '+' | '?' | '{' | '}'))) => pattern.push(operator),
            ('(' | ')' | '|' | '+' | '?' | '{' | '}', _) => pattern.extend(['\\', c]),
            (_, escaped) => pattern.extend([c].into_iter().chain(escaped)),
        }
    }
    pattern
}

impl Machine<'_> {
    /// Says whether `name` was one.
    pub(super) fn filter(&mut self, name: &str, arguments: &[Value]) -> bool {
        let mut words = arguments.to_vec();
        match name {
            "grep" | "egrep" | "fgrep" | "rg" => self.grep(name, words),
            "jq" => self.jq(words),
            "wc" => {
                let input = self.text_of(&operands(arguments));
                let is_empty = input.as_text().is_some_and(|text| text.is_empty());
                self.print(
                    if is_empty { Value::text("0\n") } else { Value::unknown(self.line) }
                        .tainted(&input.origin.decided()),
                );
                self.succeed();
            }
            _ if let Some((_, skipped, with_value)) = FILTERS.iter().find(|(own, ..)| *own == name) => {
                while take_option(&mut words, with_value, &[]).is_some() {}
                let files = operands(&words);
                let input =
                    self.text_of(files.get((*skipped).max(files.len().saturating_sub(1))..).unwrap_or_default());
                if name == "head" {
                    self.note(&input.origin, Use::Cut);
                }
                let prints_anyway =
                    files.iter().any(|script| name == "awk" && text::has_word(&script.sketch(), &["BEGIN", "END"]));
                let is_blank = input.as_text().is_some_and(|text| text.trim().is_empty()) && !prints_anyway;
                self.print(if is_blank {
                    Value::text("").tainted(&input.origin)
                } else {
                    self.resemble(&input, arguments)
                });
                let may_fail = name == "awk" && files.iter().any(|script| text::has_word(&script.sketch(), &["exit"]));
                self.set_status((!may_fail).then_some(true), &input);
            }
            _ => return false,
        }
        true
    }

    /// The text of these files, or else standard input.
    fn text_of(&mut self, files: &[Value]) -> Value {
        let input = match files {
            [] => self.state.stdin.clone().unwrap_or(Value::unknown(self.line)),
            _ => Value::concat(Vec::from_iter(files.iter().map(|file| self.contents(file)))),
        };
        self.note(&input.origin, Use::Read);
        input
    }

    fn grep(&mut self, name: &str, mut words: Vec<Value>) {
        let mut patterns = Vec::from_iter(std::iter::from_fn(|| take_option(&mut words, "e", &["regexp"])));
        let first_only = take_option(&mut words, "m", &["max-count"]).is_some();
        while take_option(&mut words, "ABC", &[]).is_some() {}
        let mut files = operands(&words);
        patterns.extend((patterns.is_empty() && !files.is_empty()).then(|| files.remove(0)));
        let (input, has) = (self.text_of(&files), |letter| has_letter(&words, letter));
        if first_only {
            self.note(&input.origin, Use::Cut);
        }
        let regex = |pattern: &Value| {
            let (pattern, is_extended) = (pattern.as_text()?, has('E') || has('P') || name != "grep");
            let pattern = match pattern.into_owned() {
                fixed if has('F') || name == "fgrep" => regex::escape(&fixed),
                basic if !is_extended => extended(&basic),
                pattern => pattern,
            };
            let edge = |whole: &'static str| {
                if has('x') {
                    whole
                } else if has('w') {
                    "\\b"
                } else {
                    ""
                }
            };
            Some(format!("(?{}:{}(?:{pattern}){})", if has('i') { "i" } else { "" }, edge("^"), edge("$")))
        };
        let regex = patterns.iter().map(regex).collect::<Option<Vec<_>>>().map(|all| all.join("|"));
        let matches = |line: &str| Some(regex_matches(regex.as_ref()?, line)? != has('v'));
        let text = input.as_text().filter(|text| text.len() < 2000 && self.spend(2000 * text.lines().count()));
        let found: Option<Vec<(&str, bool)>> =
            text.as_ref().and_then(|text| text.lines().map(|line| Some((line, matches(line)?))).collect());
        let found = found
            .map(|lines| Vec::from_iter(lines.into_iter().filter(|(_, is_found)| *is_found).map(|(line, _)| line)));
        let printed = match &found {
            _ if has('q') => Value::text(""),
            Some(lines) if has('c') => Value::text(format!("{}\n", lines.len())).tainted(&input.origin.decided()),
            None if has('c') => Value::unknown(self.line).tainted(&input.origin.decided()),
            Some(lines) if lines.is_empty() || !has('o') => {
                Value::text(String::from_iter(lines.iter().map(|line| format!("{line}\n")))).tainted(&input.origin)
            }
            _ => self.derive(patterns.iter().chain([&Value::unknown(0).tainted(&input.origin)])),
        };
        self.print(printed);
        self.set_status(found.map(|lines| !lines.is_empty()), &input);
    }

    fn jq(&mut self, mut words: Vec<Value>) {
        let mut given = Vec::new();
        while let Some(at) =
            words.iter().position(|word| matches!(&*word.sketch(), "--arg" | "--argjson" | "--rawfile" | "--slurpfile"))
        {
            let reads_a_file = is(&words[at], "--rawfile") || is(&words[at], "--slurpfile");
            let value = words.drain(at..words.len().min(at + 3)).nth(2);
            given.extend(value.map(|value| if reads_a_file { self.contents(&value) } else { value }));
        }
        let filter = words.iter().position(|word| !is_option(word)).map_or(Value::text("."), |at| words.remove(at));
        let has = |letter| has_letter(&words, letter);
        let sets_status = has('e') || words.iter().any(|word| is(word, "--exit-status"));
        if has('n') {
            // What it builds is much like its filter and the values that go into it.
            let quoted = |value: Value| Value::joined(&[Value::text("\""), value, Value::text("\"")], "");
            let parts = Vec::from_iter([filter].into_iter().chain(given.into_iter().map(quoted)));
            self.print(self.resemble(&Value::joined(&parts, " "), &parts));
            return self.succeed();
        }
        let input = self.text_of(&operands(&words));
        if ["first(", "[0]"].iter().any(|sign| filter.sketch().contains(sign)) {
            self.note(&input.origin, Use::Cut);
        }
        let known = filter.as_text().zip(input.as_text()).filter(|_| !has('s') && !has('R'));
        match known.and_then(|(filter, input)| jq::run(&filter, &input, has('r') || has('j'), sets_status)) {
            Some((printed, status)) => {
                self.print(Value::text(printed).tainted(&input.origin));
                self.state.status = Value::number(status);
            }
            None => {
                self.print(self.derive(given.iter().chain([&filter, &Value::unknown(0).tainted(&input.origin)])));
                self.set_status((!sets_status).then_some(true), &if sets_status { input } else { Value::default() });
            }
        }
    }
}
