//! Shell words: quotes, variables, defaults, arrays and substitutions.

use tree_sitter::Node;

use super::Shell;
use crate::flow::disk::ELSEWHERE;
use crate::flow::lower::grammar::{child_of_kind, children, field, fields, holds_kind, row, tokens};
use crate::flow::lower::{concat, pieces};
use crate::flow::step::{ARGUMENTS, Action, Expr, Leave, Missing, Op, SOURCE};
use crate::source::path;

const EXPANSIONS: [&str; 4] = ["simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"];
const QUOTES: [&str; 3] = ["string", "raw_string", "ansi_c_string"];

/// Whether nothing in it is quoted or expanded.
pub(super) fn is_verbatim(node: Node) -> bool {
    !holds_kind(node, &EXPANSIONS) && !holds_kind(node, &QUOTES)
}

/// A stretch of a word, and whether it stands outside quotes.
struct Part {
    value: Expr,
    is_bare: bool,
    is_literal: bool,
}

/// Drops each backslash before a character that `escapes` accepts.
fn unescape(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapes(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

fn push_literal(parts: &mut Vec<Part>, text: &str, is_bare: bool) {
    let part = |value: Expr| Part { is_literal: !matches!(value, Expr::Hole(_)), value, is_bare };
    parts.extend(pieces(text, None).into_iter().map(part));
}

fn scalar(part: Part) -> Expr {
    if let Expr::Spread(items) = part.value { *items } else { part.value }
}

fn variable(name: &str) -> Expr {
    match name {
        "@" | "*" => Expr::variable(ARGUMENTS).spread(),
        "#" => Op::Length.of([Expr::variable(ARGUMENTS)]),
        // A process's number is one word, which nothing here sets.
        "$" | "!" => Expr::variable("BASHPID"),
        "-" | "_" | "RANDOM" | "SECONDS" => Expr::unknown(),
        "BASH_SOURCE" => Expr::variable(SOURCE).or(Expr::variable("0"), Missing::Unset),
        _ if let Ok(index @ 1..) = name.parse::<i64>() => Expr::variable(ARGUMENTS).member(Expr::number(index - 1)),
        _ => Expr::variable(name),
    }
}

impl Shell<'_> {
    fn parts_of(self, node: Node) -> Vec<Part> {
        let mut parts = Vec::new();
        self.expand(node, true, &mut parts);
        parts
    }

    /// An argument, which may be any number of words.
    pub(super) fn argument(self, node: Node) -> Expr {
        let parts = self.parts_of(node);
        let may_split = |part: &Part| (part.is_bare && !part.is_literal) || matches!(part.value, Expr::Spread(_));
        if !parts.iter().any(may_split) {
            return concat(parts.into_iter().map(scalar).collect());
        }
        Expr::Fields(parts.into_iter().map(|part| (part.value, part.is_bare && !part.is_literal)).collect())
    }

    pub(super) fn argument_at(self, node: Node, first_row: u32) -> Expr {
        if row(node) == first_row { self.argument(node) } else { Expr::At(row(node), self.argument(node).into()) }
    }

    /// A value that is not split, as on the right of an assignment.
    pub(super) fn value(self, node: Node) -> Expr {
        concat(self.parts_of(node).into_iter().map(scalar).collect())
    }

    /// A glob, in which what is quoted stands for itself.
    pub(super) fn pattern(self, nodes: &[Node]) -> Expr {
        let part = |part: Part| if part.is_bare { scalar(part) } else { Op::EscapeGlob.of([scalar(part)]) };
        concat(nodes.iter().flat_map(|node| self.parts_of(*node)).map(part).collect())
    }

    /// Whether the shell makes several words of it: `*.sh` or `{1..5}`.
    pub(super) fn is_generated(self, node: Node) -> bool {
        let is_special = |part: &Node| {
            part.kind() == "brace_expression" || (part.kind() == "word" && path::is_pattern(self.text(*part)))
        };
        is_special(&node) || (node.kind() == "concatenation" && children(node).iter().any(is_special))
    }

    /// `[key]=value` in an array.
    pub(super) fn entry(self, item: Node) -> Option<(Option<Expr>, Expr)> {
        let (key, _) = self.text(item).strip_prefix('[')?.split_once("]=")?;
        let before = Expr::text("*]=");
        let value = Op::Trim { from_end: false, longest: false }.of([self.value(item), before]);
        let parts = children(item);
        let rest = parts
            .iter()
            .position(|part| self.text(*part) == "=")
            .map(|at| concat(parts[at + 1..].iter().map(|part| self.value(*part)).collect()));
        let mut of_key = parts.iter().filter(|part| part.start_byte() <= item.start_byte() + key.len());
        let is_computed = of_key.any(|part| holds_kind(*part, &EXPANSIONS));
        Some((
            Some(if is_computed { Expr::unknown() } else { Expr::text(key.trim_matches(['"', '\''])) }),
            rest.unwrap_or(value),
        ))
    }

    fn expand(self, node: Node, is_bare: bool, parts: &mut Vec<Part>) {
        let Some(_level) = self.source.descend() else { return };
        let text = self.text(node);
        let value = match node.kind() {
            "raw_string" => {
                return push_literal(parts, text.get(1..text.len().saturating_sub(1)).unwrap_or_default(), false);
            }
            "ansi_c_string" => {
                let inner = text.get(2..text.len().saturating_sub(1)).unwrap_or_default();
                return push_literal(
                    parts,
                    &unescape(&inner.replace("\\n", "\n").replace("\\t", "\t"), |c| c == '\''),
                    false,
                );
            }
            "string" => return self.expand_quoted(node, 1, "$`\"\\\n", parts),
            "concatenation" | "command_name" | "translated_string" => {
                return children(node).into_iter().for_each(|part| self.expand(part, is_bare, parts));
            }
            "simple_expansion" => variable(text.trim().strip_prefix('$').unwrap_or_default()),
            "expansion" => self.parameter(node, is_bare),
            "command_substitution"
                if let [redirect] = children(node)[..]
                    && let Some(file) = field(redirect, &["destination"]) =>
            {
                Expr::Printed(vec![Action::run(&["cat"], [self.value(file)], node.start_byte()).at(row(node))])
            }
            "command_substitution" => Expr::Printed(self.block(&tokens(node))),
            "process_substitution" => {
                return parts.push(Part {
                    value: Expr::Printed(self.block(&tokens(node))),
                    is_bare: false,
                    is_literal: false,
                });
            }
            "arithmetic_expansion" => {
                let last = children(node).pop().map_or(Expr::unknown(), |last| self.arithmetic(last));
                return parts.push(Part {
                    value: Expr::After(self.arithmetic_steps(&children(node)), last.into()),
                    is_bare: false,
                    is_literal: false,
                });
            }
            "ERROR" => Op::Derive.of(children(node).into_iter().map(|part| self.value(part))),
            "word" if is_bare && parts.is_empty() && path::below(text, "~").is_some() => {
                return push_literal(parts, &text.replacen('~', ELSEWHERE, 1), true);
            }
            _ => return push_literal(parts, &unescape(text, |_| true), is_bare),
        };
        parts.push(Part { value, is_bare, is_literal: false });
    }

    fn expand_quoted(self, node: Node, quotes: usize, escapes: &str, parts: &mut Vec<Part>) {
        let (mut done, end) = (node.start_byte() + quotes, node.end_byte().saturating_sub(quotes));
        let literal = |from: usize, to: usize, parts: &mut Vec<Part>| {
            let text = self.source.text.get(from..to).unwrap_or_default();
            if !text.is_empty() {
                push_literal(parts, &unescape(text, |c| escapes.contains(c)), false);
            }
        };
        let count = parts.len();
        for inner in
            children(node).into_iter().filter(|inner| !matches!(inner.kind(), "string_content" | "heredoc_content"))
        {
            literal(done, inner.end_byte() - self.text(inner).trim_start().len(), parts);
            self.expand(inner, false, parts);
            done = inner.end_byte();
        }
        literal(done, end, parts);
        if parts.len() == count {
            push_literal(parts, "", false);
        }
    }

    pub(super) fn here_document(self, redirect: Node) -> Expr {
        let Some(body) = child_of_kind(redirect, "heredoc_body") else { return Expr::text("") };
        let is_quoted = child_of_kind(redirect, "heredoc_start")
            .is_some_and(|marker| self.text(marker).contains(['\'', '"', '\\']));
        // The grammar leaves the first line's indentation out.
        let before = self.source.text.get(..body.start_byte()).unwrap_or_default();
        let mut parts = Vec::new();
        push_literal(&mut parts, &before[before.trim_end_matches(' ').len()..], false);
        if is_quoted {
            push_literal(&mut parts, self.text(body), false);
        } else {
            self.expand_quoted(body, 0, "$`\\", &mut parts);
        }
        Expr::At(row(body), concat(parts.into_iter().map(scalar).collect()).into())
    }

    /// `${name}`, `${name[@]}`, `${name:-default}` and the like.
    fn parameter(self, node: Node, is_bare: bool) -> Expr {
        let all = tokens(node);
        let Some(at) = all.iter().position(Node::is_named) else { return Expr::unknown() };
        let (subject, prefix) = (all[at], all[1.min(at)..at].first().map_or("", |prefix| prefix.kind()));
        let name = self.text(field(subject, &["name"]).unwrap_or(subject));
        let index = fields(subject, "index").pop();
        let is_whole = index.is_some_and(|index| matches!(self.text(index), "@" | "*"));
        let value = match (prefix, index) {
            ("!", _) if is_whole => return Op::Keys.of([Expr::variable(name)]).spread(),
            ("!", _) => return Expr::unknown(),
            ("#", _) if is_whole => return Op::Length.of([Op::Items.of([Expr::variable(name)])]),
            ("#", _) => return Op::Length.of([scalar(Part { value: variable(name), is_bare, is_literal: false })]),
            (_, Some(index)) if self.text(index) == "*" && !is_bare => Op::Items.of([Expr::variable(name)]),
            _ if is_whole => Op::Items.of([Expr::variable(name)]).spread(),
            _ if name == "BASH_SOURCE" => variable(name),
            (_, Some(index)) => Expr::variable(name).member(self.value(index)),
            (_, None) => variable(name),
        };
        let Some((operator, rest)) = all[at + 1..all.len().max(at + 2) - 1].split_first() else { return value };
        let is_array = matches!(value, Expr::Spread(_));
        let value = scalar(Part { value, is_bare, is_literal: false });
        let operands = Vec::from_iter(rest.iter().copied().filter(Node::is_named));
        let operand = || concat(operands.iter().map(|operand| self.value(*operand)).collect());
        let after_colon = operator.kind().strip_prefix(':');
        let missing = if after_colon.is_some() || is_array { Missing::Empty } else { Missing::Unset };
        match after_colon.unwrap_or(operator.kind()) {
            "-" if is_array => value.spread(),
            "-" => value.or(operand(), missing),
            "=" => {
                Expr::After(vec![Action::set(name, value.or(operand(), missing)).at(row(node))], variable(name).into())
            }
            "?" if is_array => value,
            "?" => {
                let held = || Expr::variable("<checked>");
                let is_missing = if missing == Missing::Empty { Op::IsEmpty } else { Op::IsUnset }.of([held()]);
                let stop = vec![(is_missing, vec![Action::Leave(Leave::Exit, Expr::number(1)).at(row(node))])];
                let steps = [Action::set("<checked>", value), Action::Branch(stop, Vec::new())];
                Expr::After(steps.map(|action| action.at(row(node))).into(), held().into())
            }
            // `${a[@]+"${a[@]}"}` is the array, for shells that take an empty one for unset.
            "+" if is_array && operands.len() == 1 => Op::List.of([self.argument(operands[0])]).spread(),
            "+" => {
                let is_missing = if missing == Missing::Empty { Op::IsEmpty } else { Op::IsUnset };
                let words = if is_bare { Op::List.of(self.words_among(&operands)) } else { operand() };
                let chosen =
                    is_missing.of([value]).choose(if is_bare { Op::List.of([]) } else { Expr::text("") }, words);
                if is_bare { Expr::After(Vec::new(), chosen.into()).spread() } else { chosen }
            }
            trim @ ("#" | "##" | "%" | "%%") => {
                Op::Trim { from_end: matches!(trim, "%" | "%%"), longest: trim.len() == 2 }
                    .of([value, self.pattern(&operands)])
            }
            "" if is_array => Op::Derive.of([value]).spread(),
            _ => Op::Resemble.of([value, operand()]),
        }
    }

    /// The words of `--model "$m"` in `${m:+--model "$m"}`.
    fn words_among(self, operands: &[Node]) -> Vec<Expr> {
        let mut parts = Vec::new();
        let mut end = None;
        for operand in operands
            .iter()
            .flat_map(|operand| if operand.kind() == "concatenation" { children(*operand) } else { vec![*operand] })
        {
            if end.replace(operand.end_byte()).is_some_and(|end| end < operand.start_byte()) {
                push_literal(&mut parts, " ", true);
            }
            self.expand(operand, true, &mut parts);
        }
        vec![Expr::Fields(parts.into_iter().map(|part| (part.value, part.is_bare)).collect())]
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn only_what_is_not_quoted_is_split() {
        assert_lowered(
            Language::Shell,
            &[
                (r#"A=1 a "$b c" $d '$e'"#, "run A='1' 'a' Concat($b ' c') fields($d) '$e'"),
                (r#"a "${b[@]}" "$1""#, "run 'a' fields(...Items($b)) Member($@ '0')"),
                ("export A=${B:-0}", "A = ($B or '0'); Exported(true) A"),
                ("a+=(b)", "a = List(...Items($a) 'b')"),
                ("a=$(b)", "a = printed {run 'b'}; test $?"),
                ("a=1 b=2\nc", "a = '1'; b = '2'; run 'c'"),
            ],
        );
    }
}
