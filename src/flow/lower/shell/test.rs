//! `[ … ]`, `[[ … ]]` and arithmetic. The grammar gives a test's operators the wrong precedence, so it is read as a
//! row of words.

use tree_sitter::Node;

use super::Shell;
use super::word::is_verbatim;
use crate::flow::lower::concat;
use crate::flow::lower::grammar::{children, field, row, tokens};
use crate::flow::step::{Action, Block, Expr, Missing, Op};

const MAX_WORDS: usize = 200;
const OPERATIONS: [&str; 5] =
    ["binary_expression", "parenthesized_expression", "postfix_expression", "ternary_expression", "unary_expression"];
const ASSIGNING: [&str; 14] = ["++", "--", "=", "+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", "&=", "^=", "|="];

/// Nodes that stand side by side with no space between them.
type Word<'t> = Vec<Node<'t>>;

fn less(left: Expr, right: Expr) -> Expr {
    Op::Less.of([left, right])
}

fn compared(operator: &str, left: Expr, right: Expr) -> Option<Expr> {
    Some(match operator {
        "-eq" | "==" => Op::EqualNumber.of([left, right]),
        "-ne" | "!=" => Op::EqualNumber.of([left, right]).negated(),
        "-lt" | "<" => less(left, right),
        "-gt" | ">" => less(right, left),
        "-le" | "<=" => less(right, left).negated(),
        "-ge" | ">=" => less(left, right).negated(),
        _ => return None,
    })
}

impl Shell<'_> {
    pub(super) fn test_command(self, node: Node) -> Expr {
        let all = tokens(node);
        match all.first().map(Node::kind) {
            Some("((") => {
                Expr::After(self.arithmetic_steps(&children(node)), self.arithmetic_test(children(node).pop()).into())
            }
            opening => self.test_of(all.get(1..all.len().saturating_sub(1)).unwrap_or_default(), opening == Some("[[")),
        }
    }

    pub(super) fn test_of(self, nodes: &[Node], has_patterns: bool) -> Expr {
        let (mut words, mut pending) = (Vec::<Word>::new(), Vec::from_iter(nodes.iter().rev().copied()));
        while let Some(node) = pending.pop() {
            match words.last_mut() {
                _ if OPERATIONS.contains(&node.kind()) => pending.extend(tokens(node).into_iter().rev()),
                Some(word)
                    if node.is_named()
                        && word.last().is_some_and(|last| last.is_named() && last.end_byte() == node.start_byte()) =>
                {
                    word.push(node)
                }
                _ => words.push(vec![node]),
            }
        }
        if words.len() > MAX_WORDS { self.unknown_test(&words) } else { self.test(&words, has_patterns) }
    }

    fn spelling(self, word: &Word) -> String {
        word.iter().map(|node| self.text(*node)).collect()
    }

    fn operand(self, word: &Word) -> Expr {
        concat(word.iter().map(|node| self.value(*node)).collect())
    }

    fn unknown_test(self, words: &[Word]) -> Expr {
        Op::Derive.of(words.iter().map(|word| self.operand(word)))
    }

    fn test(self, words: &[Word], has_patterns: bool) -> Expr {
        let Some(_level) = self.source.descend() else { return Expr::unknown() };
        let spelt = Vec::from_iter(words.iter().map(|word| self.spelling(word)));
        let spelt = Vec::from_iter(spelt.iter().map(|word| word.trim_start_matches('\\')));
        let test = |words: &[Word]| self.test(words, has_patterns);
        for operators in [["||", "-o"], ["&&", "-a"]] {
            let mut depth = 0;
            let is_operator = |&(at, word): &(usize, &&str)| {
                depth += i32::from(*word == "(") - i32::from(*word == ")");
                depth == 0 && at > 0 && operators.contains(word)
            };
            if let Some((at, _)) = spelt.iter().enumerate().find(is_operator) {
                let (left, right) = (test(&words[..at]), test(&words[at + 1..]));
                return if operators[0] == "||" { left.or(right, Missing::False) } else { left.and(right) };
            }
        }
        let operand = |index: usize| self.operand(&words[index]);
        match spelt[..] {
            ["!", _, ..] => test(&words[1..]).negated(),
            ["(", .., ")"] => test(&words[1..words.len() - 1]),
            [_] => Op::IsEmpty.of([operand(0)]).negated(),
            ["-n", _] => Op::IsEmpty.of([operand(1)]).negated(),
            ["-z", _] => Op::IsEmpty.of([operand(1)]),
            ["-f" | "-e" | "-d" | "-r", _] => Op::Exists.of([operand(1)]),
            ["-s", _] => Op::HasContents.of([operand(1)]),
            [_, operator @ ("=" | "==" | "!="), _] => {
                let same = if has_patterns {
                    Op::MatchesGlob.of([operand(0), self.pattern(&words[2])])
                } else {
                    Op::Equal.of([operand(0), operand(2)])
                };
                if operator == "!=" { same.negated() } else { same }
            }
            [_, "=~", _] if words[2][0].kind() == "regex" || words[2].iter().all(|part| is_verbatim(*part)) => {
                Op::MatchesRegex.of([operand(0), Expr::text(&self.spelling(&words[2]))])
            }
            [_, operator @ ("-eq" | "-ne" | "-lt" | "-gt" | "-le" | "-ge"), _]
                if let Some(test) = compared(operator, operand(0), operand(2)) =>
            {
                test
            }
            _ => self.unknown_test(words),
        }
    }

    /// Each variable that these expressions change becomes unknown. They mostly count.
    pub(super) fn arithmetic_steps(self, nodes: &[Node]) -> Block {
        let (mut steps, mut pending) = (Vec::new(), nodes.to_vec());
        while let Some(node) = pending.pop() {
            let operator = field(node, &["operator"]).map_or("", |operator| operator.kind());
            let parts = if OPERATIONS.contains(&node.kind()) { children(node) } else { Vec::new() };
            match parts.first() {
                _ if node.kind() == "variable_assignment" => steps.push(self.assignment(node)),
                Some(name) if ASSIGNING.contains(&operator) => {
                    let (name, added) =
                        (self.text(*name), parts.get(1).map_or(Expr::number(1), |added| self.arithmetic(*added)));
                    let value = if matches!(operator, "++" | "+=") {
                        Op::Add.of([Expr::variable(name), added])
                    } else {
                        Expr::unknown()
                    };
                    steps.push(Action::set(name, value).at(row(node)));
                }
                _ => pending.extend(parts),
            }
        }
        steps
    }

    pub(super) fn arithmetic_test(self, node: Option<Node>) -> Expr {
        let Some(node) = node else { return Expr::number(1) };
        let sides = field(node, &["left"]).zip(field(node, &["right"])).zip(field(node, &["operator"]));
        let comparison = sides.and_then(|((left, right), operator)| {
            compared(operator.kind(), self.arithmetic(left), self.arithmetic(right))
        });
        comparison.unwrap_or_else(|| Op::EqualNumber.of([self.arithmetic(node), Expr::number(0)]).negated())
    }

    pub(super) fn arithmetic(self, node: Node) -> Expr {
        let Some(_level) = self.source.descend() else { return Expr::unknown() };
        let parts = || children(node).into_iter().map(|part| self.arithmetic(part));
        match (node.kind(), field(node, &["operator"]).map(|operator| operator.kind())) {
            ("variable_name" | "word", _) => Expr::variable(self.text(node)).or(Expr::number(0), Missing::Empty),
            ("binary_expression", Some("+")) => Op::Add.of(parts()),
            ("binary_expression", Some("-")) => Op::Subtract.of(parts()),
            (kind, _) if OPERATIONS.contains(&kind) => Op::Derive.of(parts()),
            _ => self.value(node),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn a_test_has_the_shells_precedence() {
        assert_lowered(
            Language::Shell,
            &[
                (r#"[ ! "$a" = b -a -f c ]"#, "test (not Equal($a 'b') and Exists('c'))"),
                (
                    r#"[[ -z $a || $a == *"b"* ]]"#,
                    "test (IsEmpty($a) or MatchesGlob($a Concat('*' EscapeGlob('b') '*')))",
                ),
                ("test $a -gt 0", "test Less('0' $a)"),
                ("[ -t 0 ]", "test Derive('-t' '0')"),
            ],
        );
    }
}
