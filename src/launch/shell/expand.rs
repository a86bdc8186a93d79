//! Shell words: quotes, variables, defaults, arrays and command substitution.

use tree_sitter::Node;

use super::Walk;
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::environment::Environment;
use crate::launch::grammar::{children, fields};
use crate::launch::invocation::Output;
use crate::launch::trace;
use crate::source::path;

/// The words that one argument expands to, built piece by piece.
struct Words {
    done: Vec<Word>,
    open: Option<Word>,
    line: u32,
    /// All that was pushed, with a little for each push.
    bytes: usize,
}

impl Words {
    fn on_line(line: u32) -> Self {
        Self { done: Vec::new(), open: None, line, bytes: 0 }
    }

    fn push(&mut self, text: &str, spreads: bool) {
        let open = self.open.get_or_insert_with(|| Word::new("", self.line));
        self.bytes += text.len() + 4;
        open.text += text;
        open.spreads |= spreads;
    }

    fn split(&mut self) {
        self.done.extend(self.open.take());
    }

    fn push_value(&mut self, values: &[Word], quoted: bool) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.split();
            }
            if quoted {
                self.push(&value.text, value.spreads);
            } else {
                for (index, piece) in value.text.split([' ', '\t', '\n']).enumerate() {
                    if index > 0 {
                        self.split();
                    }
                    if !piece.is_empty() {
                        self.push(piece, piece.starts_with(UNKNOWN));
                    }
                }
            }
            // An array's items keep the lines that they were written on.
            if values.len() > 1
                && value.line > 0
                && let Some(open) = self.open.as_mut()
            {
                open.line = value.line;
            }
        }
    }
}

impl<'a> Walk<'a> {
    /// An argument, split as the shell would split it.
    pub(super) fn words(&mut self, node: Node<'a>, environment: &mut Environment) -> Vec<Word> {
        self.expanded(node, environment, false)
    }

    /// A value that is not split, as on the right of an assignment.
    pub(super) fn word(&mut self, node: Node<'a>, environment: &mut Environment) -> Word {
        let words = self.expanded(node, environment, true);
        Word::new(words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "), self.line(node))
    }

    fn expanded(&mut self, node: Node<'a>, environment: &mut Environment, quoted: bool) -> Vec<Word> {
        let mut words = Words::on_line(self.line(node));
        self.expand(node, environment, quoted, &mut words);
        words.split();
        words.done
    }

    fn expand(&mut self, node: Node<'a>, environment: &mut Environment, quoted: bool, words: &mut Words) {
        if !self.script.enter(self.line(node)) {
            return;
        }
        let (text, bytes_before) = (self.text(node), words.bytes);
        match node.kind() {
            "raw_string" | "ansi_c_string" => {
                let inner = text.trim_start_matches('$');
                words.push(inner.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(inner), false);
            }
            "string" | "heredoc_body" => self.expand_quoted(node, environment, words),
            "concatenation" | "command_name" | "translated_string" => {
                children(node).into_iter().for_each(|part| self.expand(part, environment, quoted, words))
            }
            "simple_expansion" if text.trim() == "$?" => words.push(&self.last_status.as_text(), false),
            "simple_expansion" => {
                words.push_value(&environment.get(text.trim().trim_start_matches('$')).unwrap_or_default(), quoted)
            }
            "expansion" => {
                let values = self.parameter(node, environment);
                words.push_value(&values, quoted);
            }
            "command_substitution" | "process_substitution" => {
                let printed = self.substitute(node, environment);
                words.push_value(&[printed], quoted || node.kind() == "process_substitution");
            }
            "arithmetic_expansion" => words.push_value(&[Word::unknown(0)], true),
            _ => words.push(&unescape(text, |_| true), !quoted && text.starts_with(UNKNOWN)),
        }
        self.script.spend(self.line(node), words.bytes - bytes_before);
        self.script.leave();
    }

    fn expand_quoted(&mut self, node: Node<'a>, environment: &mut Environment, words: &mut Words) {
        let quotes = usize::from(node.kind() == "string");
        let (mut done, end) = (node.start_byte() + quotes, node.end_byte().saturating_sub(quotes));
        let parts: Vec<Node> = children(node).into_iter().filter(|part| !part.kind().ends_with("_content")).collect();
        let source = self.source;
        let literal =
            |from: usize, to: usize| unescape(source.get(from..to).unwrap_or_default(), |c| "$`\"\\\n".contains(c));
        // `"${empty[@]}"` is no word at all, where `""` is one.
        let is_lone_array = parts.len() == 1 && self.text(node).contains('@') && parts[0].byte_range() == (done..end);
        if !is_lone_array {
            words.push("", false);
        }
        for part in parts {
            let start = part.end_byte() - self.text(part).trim_start().len();
            if !is_lone_array {
                words.push(&literal(done, start), false);
            }
            self.expand(part, environment, true, words);
            done = part.end_byte();
        }
        if !is_lone_array {
            words.push(&literal(done, end), false);
        }
    }

    /// `${name}`, `${name[@]}`, `${name:-default}` and the like.
    fn parameter(&mut self, node: Node<'a>, environment: &mut Environment) -> Vec<Word> {
        let inner = self.text(node).trim().trim_start_matches("${");
        let length = inner
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(inner.len())
            .max(usize::from(inner.starts_with(['@', '*'])));
        let (name, mut rest) = inner.split_at(length);
        let mut value = environment.get(name);
        if let Some((index, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            rest = after;
            if !matches!(index, "@" | "*") {
                value = value
                    .and_then(|items| {
                        index.parse().map_or(Some(Word::unknown(0)), |index: usize| items.get(index).cloned())
                    })
                    .map(|item| vec![item]);
            }
        }
        let operator = rest.trim_start_matches(':').chars().next().unwrap_or('}');
        let counts_as_unset =
            value.as_ref().is_none_or(|words| rest.starts_with(':') && words.iter().all(|word| word.text.is_empty()));
        let operand_start = node.end_byte() - rest.trim_start_matches(':').len() + 1;
        let mut operand = |environment: &mut Environment| {
            let mut words = Words::on_line(self.line(node));
            let mut previous_end = None;
            for part in children(node).into_iter().filter(|part| part.start_byte() >= operand_start) {
                if previous_end.replace(part.end_byte()).is_some_and(|end| end < part.start_byte()) {
                    words.push(" ", false);
                }
                self.expand(part, environment, true, &mut words);
            }
            words.split();
            words.done
        };
        // The outside environment is taken as empty, and so are a script's own arguments here.
        let is_argument = name.parse::<u8>().is_ok() && environment.parameters.is_none() && name != "0";
        match operator {
            _ if name.is_empty() => vec![Word::unknown(0)],
            '-' if counts_as_unset && !is_argument => operand(environment),
            '=' if counts_as_unset => {
                let default = operand(environment);
                environment.set(name, default.clone());
                default
            }
            '+' if counts_as_unset => Vec::new(),
            '+' => operand(environment),
            '?' if counts_as_unset => vec![Word::unknown(0)],
            '}' | '-' | '=' | '?' => value.unwrap_or_default(),
            '%' if rest == "%/*}" => {
                value.unwrap_or_default().iter().map(|word| Word::new(path::parent(&word.text), word.line)).collect()
            }
            // A template with something put in is much the same prompt.
            '/' if let Some([template]) = value.as_deref()
                && template.text.contains(' ') =>
            {
                vec![Word::new(format!("{UNKNOWN}{}", template.text), 0)]
            }
            _ => vec![Word::new(trace::derived(value.iter().flatten().map(|word| &*word.text)), 0)],
        }
    }

    /// Runs `$(...)`, and gives what it prints.
    fn substitute(&mut self, node: Node<'a>, environment: &Environment) -> Word {
        let mut inner = Environment { exits_on_failure: false, ..environment.clone() };
        let statements = children(node);
        // `$(<file)`
        if let [redirect] = statements[..]
            && let [file] = fields(redirect, "destination")[..]
        {
            let file = self.word(file, &mut inner);
            return self.script.contents(&inner.cwd, &file);
        }
        let (printed, status) =
            self.capture(|walk| walk.in_process(|walk| walk.sequence(&statements, &mut inner, Output::Consumed)));
        self.substituted = status;
        Word::new(printed.trim_end_matches('\n'), 0)
    }
}

/// Drops each backslash before a character that `escapes` accepts.
fn unescape(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapes(next)) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}
