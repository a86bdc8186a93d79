//! Lists, pipelines and redirections. The grammar nests these otherwise than the shell does: it hangs `> file` on a
//! whole list, and `!` on a pipeline's first stage. So they are flattened first.

use tree_sitter::Node;

use super::{Shell, is_redirect, set_status};
use crate::flow::lower::grammar::{child_of_kind, children, field, fields, row, tokens};
use crate::flow::step::{Action, Block, Expr, Missing, Op, Redirect, Stream};

/// A longer list is taken in parts, so that its tests do not nest without bound.
const MAX_NESTED_TESTS: usize = 50;

#[derive(Default)]
struct Pipeline {
    /// It follows `||`, and not `&&`.
    follows_failure: bool,
    is_negated: bool,
    stages: Vec<Block>,
    row: u32,
}

impl Pipeline {
    fn into_block(mut self) -> Block {
        if self.stages.len() == 1 { self.stages.remove(0) } else { vec![Action::Pipe(self.stages).at(self.row)] }
    }

    fn into_test(self) -> Expr {
        let (is_negated, test) = (self.is_negated, Expr::Succeeds(self.into_block()));
        if is_negated { test.negated() } else { test }
    }
}

#[derive(Default)]
pub(super) struct Chain(Vec<Pipeline>);

impl Chain {
    pub fn into_test(self) -> Expr {
        let mut pipelines = self.0.into_iter();
        let first = pipelines.next().map_or(Expr::unknown(), Pipeline::into_test);
        let (before, test) =
            pipelines.enumerate().fold((Vec::new(), first), |(mut before, mut test), (index, next)| {
                if index % MAX_NESTED_TESTS == MAX_NESTED_TESTS - 1 {
                    before.push(status_of(std::mem::replace(&mut test, Expr::Succeeds(Vec::new())), next.row));
                }
                (
                    before,
                    if next.follows_failure {
                        test.or(next.into_test(), Missing::False)
                    } else {
                        test.and(next.into_test())
                    },
                )
            });
        if before.is_empty() { test } else { Expr::After(before, test.into()) }
    }

    /// Only the last command of a list can end the script under `set -e`, and not if it is negated.
    pub fn into_steps(mut self) -> Block {
        let Some(last) = self.0.pop() else { return Vec::new() };
        let (row, follows_failure) = (self.0.first().unwrap_or(&last).row, last.follows_failure);
        let body = if last.is_negated { vec![status_of(last.into_test(), row)] } else { last.into_block() };
        if self.0.is_empty() {
            return body;
        }
        let test = self.into_test();
        vec![Action::Branch(vec![(if follows_failure { test.negated() } else { test }, body)], Vec::new()).at(row)]
    }

    fn append(&mut self, mut more: Self, follows_failure: bool) {
        more.0.iter_mut().take(1).for_each(|first| first.follows_failure = follows_failure);
        self.0.append(&mut more.0);
    }

    fn pipe_into(&mut self, more: Self) {
        let mut more = more.0.into_iter();
        match self.0.last_mut() {
            Some(last) => last.stages.extend(more.next().into_iter().flat_map(|first| first.stages)),
            None => self.0.extend(more.next()),
        }
        self.0.extend(more);
    }
}

fn status_of(test: Expr, row: u32) -> crate::flow::step::Step {
    Action::Branch(vec![(test, vec![set_status(0, row)])], vec![set_status(1, row)]).at(row)
}

impl Shell<'_> {
    pub(super) fn chain(self, node: Node) -> Chain {
        let mut chain = Chain::default();
        let Some(_level) = self.source.descend() else { return chain };
        match node.kind() {
            "list" => {
                // A long list is nested to the left.
                let (mut left, mut rights) = (node, Vec::new());
                while left.kind() == "list"
                    && let [first, operator, .., right] = tokens(left)[..]
                {
                    rights.push((right, operator.kind() == "||"));
                    left = first;
                }
                chain = if left == node { Chain::default() } else { self.chain(left) };
                rights
                    .into_iter()
                    .rev()
                    .for_each(|(right, follows_failure)| chain.append(self.chain(right), follows_failure));
            }
            "pipeline" => children(node).into_iter().for_each(|stage| chain.pipe_into(self.chain(stage))),
            "negated_command" if let Some(inner) = children(node).pop() => {
                chain = self.chain(inner);
                chain.0.iter_mut().take(1).for_each(|first| first.is_negated ^= true);
            }
            "redirected_statement" => chain = self.redirected(node),
            _ => {
                let mut steps = Vec::new();
                self.statement(node, &mut steps);
                chain.0.push(Pipeline { stages: vec![steps], row: row(node), ..Pipeline::default() });
            }
        }
        chain
    }

    fn redirected(self, node: Node) -> Chain {
        let redirects = Vec::from_iter(children(node).into_iter().filter(is_redirect));
        let alone = || Chain(vec![Pipeline { stages: vec![Vec::new()], row: row(node), ..Pipeline::default() }]);
        let mut chain = field(node, &["body"]).map_or_else(alone, |body| self.chain(body));
        if let Some(last) = chain.0.last_mut().and_then(|last| last.stages.last_mut()) {
            *last = self.with_redirects(std::mem::take(last), &redirects);
        }
        // What follows a here-document's marker on its line.
        for redirect in redirects.into_iter().filter(|redirect| redirect.kind() == "heredoc_redirect") {
            child_of_kind(redirect, "pipeline").into_iter().for_each(|rest| chain.pipe_into(self.chain(rest)));
            let follows_failure = field(redirect, &["operator"]).is_some_and(|operator| operator.kind() == "||");
            fields(redirect, "right").into_iter().for_each(|right| chain.append(self.chain(right), follows_failure));
        }
        chain
    }

    pub(super) fn with_redirects(self, mut body: Block, nodes: &[Node]) -> Block {
        let Some(first) = nodes.first() else { return body };
        let (mut redirects, mut arguments) = (Vec::new(), Vec::new());
        let nested = nodes.iter().flat_map(|node| [*node].into_iter().chain(fields(*node, "redirect")));
        for node in nested {
            let mut targets = [fields(node, "destination"), fields(node, "argument")].concat();
            match node.kind() {
                "heredoc_redirect" => redirects.push(Redirect::Input(self.here_document(node))),
                "herestring_redirect" => redirects.extend(children(node).pop().map(|text| self.here_string(text))),
                _ if targets.is_empty() => {}
                _ => redirects.extend(self.file_redirect(node, targets.remove(0))),
            }
            arguments.extend(targets);
        }
        // The grammar files the arguments after a redirection under it.
        let row = body.first().map_or(row(*first), |step| step.row);
        if let Some(Action::Run { words, .. }) = body.last_mut().map(|last| &mut last.action) {
            words.extend(arguments.into_iter().map(|argument| self.argument_at(argument, row)));
        }
        vec![Action::Redirect(redirects, body).at(row)]
    }

    fn here_string(self, text: Node) -> Redirect {
        Redirect::Input(Op::Concat.of([self.value(text), Expr::text("\n")]))
    }

    fn file_redirect(self, node: Node, target: Node) -> Vec<Redirect> {
        let before = self.source.text.get(..target.start_byte()).unwrap_or_default().trim_end();
        let operator = tokens(node).into_iter().find(|token| !token.is_named()).map_or("", |operator| operator.kind());
        let file =
            |stream| Redirect::File { stream, path: self.value(target), appends: matches!(operator, ">>" | "&>>") };
        let stream = match field(node, &["descriptor"]).map(|descriptor| self.text(descriptor)) {
            None | Some("0" | "1") => Stream::Out,
            Some("2") => Stream::Error,
            Some(_) => return Vec::new(),
        };
        match (operator, target.kind(), self.text(target)) {
            _ if before.ends_with("<<<") => vec![self.here_string(target)],
            ("<", "process_substitution", _) => vec![Redirect::Input(self.value(target))],
            ("<", _, "/dev/tty") | ("<&", ..) | (_, "process_substitution", _) => Vec::new(),
            ("<", _, "/dev/null") => vec![Redirect::Input(Expr::text(""))],
            ("<", ..) => vec![Redirect::Input(Op::Contents.of([self.value(target)]))],
            (">&", _, "2") if stream == Stream::Out => vec![Redirect::Merge(stream)],
            (">&", _, "1") if stream == Stream::Error => vec![Redirect::Merge(stream)],
            (">&", ..) => Vec::new(),
            ("&>" | "&>>", ..) => vec![file(Stream::Out), Redirect::Merge(Stream::Error)],
            _ => vec![file(stream)],
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn a_redirection_and_a_negation_bind_as_in_the_shell() {
        assert_lowered(
            Language::Shell,
            &[
                ("a && b > f", "if {run 'a'} {{run 'b'} Out> 'f'} else {}"),
                ("a && b || c", "if not ({run 'a'} and {run 'b'}) {run 'c'} else {}"),
                ("! a | b", "if not {run 'a' | run 'b'} {} else {}"),
                ("a >&2 b", "{run 'a' 'b'} Out>&"),
                ("a <<E | b\nx\nE", "{run 'a'} < Concat('' 'x\n') | run 'b'"),
                ("a &", "{subshell {run 'a'}}; <jobs> = List(...$<jobs> $?)"),
                (
                    "case x in *) a & ;; esac",
                    "<case>#0 = 'x'; if MatchesGlob($<case>#0 '*') {{subshell {run 'a'}}; <jobs> = List(...$<jobs> $?)} else {}",
                ),
            ],
        );
    }
}
