//! Python, JavaScript and TypeScript: branches, loops and exceptions.

use tree_sitter::Node;

use super::{Lowering, expression};
use crate::flow::lower::grammar::{child_of_kind, children, field, fields, row};
use crate::flow::step::{Action, Block, Expr, Leave, Missing, Name, Op, THROWN, Target};

const CATCH_ALL: [&str; 2] = ["Exception", "BaseException"];
/// The classes of Python's that the interpreter throws, each after the one that it extends.
const SUBCLASSES: [(&str, &str); 2] = [("ValueError", "JSONDecodeError"), ("SubprocessError", "CalledProcessError")];

impl Lowering<'_> {
    pub(super) fn conditional(&mut self, node: Node) -> Action {
        let (mut arms, mut pending) = (Vec::new(), vec![node]);
        while let Some(clause) = pending.pop() {
            match children(clause)[..] {
                [inner] if clause.kind() == "else_clause" && inner.kind() == "if_statement" && !self.is_python => {
                    pending.push(inner)
                }
                _ if clause.kind() == "else_clause" => return Action::Branch(arms, self.block(clause)),
                _ => {
                    arms.push((self.operand(clause, &["condition"]), self.part(clause, &["consequence"])));
                    pending.extend(fields(clause, "alternative").into_iter().rev());
                }
            }
        }
        Action::Branch(arms, Vec::new())
    }

    /// A `switch` is a loop of one turn, which `break` leaves. An arm that falls through goes on to the next.
    pub(super) fn switch(&mut self, node: Node) -> Action {
        let subject: Name = format!("<subject>#{}", node.start_byte()).into();
        let is_on = format!("<matched>#{}", node.start_byte());
        let value = self.operand(node, &["value", "subject"]);
        let mut steps = vec![
            Action::Set(Target::Variable(subject.clone()), value).at(row(node)),
            Action::set(&is_on, Expr::number(0)).at(row(node)),
        ];
        let mut arms = Vec::new();
        for arm in field(node, &["body"]).map(children).unwrap_or_default() {
            let literal = field(arm, &["value"]).or_else(|| {
                children(child_of_kind(arm, "case_pattern")?).pop().filter(|inner| inner.kind() == "string")
            });
            let is_default = arm.kind() == "switch_default"
                || child_of_kind(arm, "case_pattern").is_some_and(|pattern| self.text(pattern) == "_");
            let test = match literal.filter(|_| field(arm, &["guard"]).is_none()) {
                Some(literal) => Op::Equal.of([Expr::Variable(subject.clone()), self.expression(literal)]),
                None => {
                    if is_default {
                        Expr::number(1)
                    } else {
                        Expr::unknown()
                    }
                }
            };
            let mut body = Vec::new();
            self.sequence([fields(arm, "body"), fields(arm, "consequence")].concat(), &mut body);
            arms.push((test, body));
        }
        if self.is_python {
            steps.push(Action::Branch(arms, Vec::new()).at(row(node)));
            return Action::Branch(Vec::new(), steps);
        }
        for (test, mut body) in arms {
            Block::push(&mut body, Action::set(&is_on, Expr::number(1)).at(row(node)));
            steps.push(
                Action::Branch(vec![(Expr::variable(&is_on).or(test, Missing::False), body)], Vec::new()).at(row(node)),
            );
        }
        Action::Each(Target::Pattern(Vec::new()), Op::List.of([Expr::nothing()]), steps)
    }

    pub(super) fn repetition(&mut self, node: Node, steps: &mut Block) {
        let otherwise = field(node, &["alternative"]).map(|body| (format!("<broke>#{}", node.start_byte()), body));
        steps.extend(otherwise.iter().map(|(has_broken, _)| Action::set(has_broken, Expr::number(0)).at(row(node))));
        let outer = std::mem::replace(&mut self.on_break, otherwise.as_ref().map(|(has_broken, _)| has_broken.clone()));
        let mut lower = |lowering: &mut Self| {
            let action = if let Some(target) = field(node, &["left"]) {
                let items = lowering.operand(node, &["right"]);
                Action::Each(lowering.target(target, true), items, lowering.part(node, &["body"]))
            } else if node.kind() == "do_statement" {
                let mut body = lowering.part(node, &["body"]);
                let leave = vec![Action::Leave(Leave::Break, Expr::nothing()).at(row(node))];
                body.push(
                    Action::Branch(vec![(lowering.operand(node, &["condition"]), Vec::new())], leave).at(row(node)),
                );
                Action::While(Expr::number(1), body)
            } else {
                steps.extend(lowering.part(node, &["initializer"]));
                let test = field(node, &["condition"]).filter(|test| test.kind() != "empty_statement");
                let test = test.map_or(Expr::number(1), |test| lowering.expression(test));
                // The update is also done on `continue`.
                let update = lowering.part(node, &["increment"]);
                Action::While(
                    test,
                    vec![
                        Action::Try { body: lowering.part(node, &["body"]), catch: None, finally: update }
                            .at(row(node)),
                    ],
                )
            };
            steps.push(action.at(row(node)));
        };
        if self.is_python {
            lower(self)
        } else {
            self.in_scope(node, lower)
        }
        self.on_break = outer;
        if let Some((has_broken, body)) = otherwise {
            steps.push(Action::Branch(vec![(Expr::variable(&has_broken), Vec::new())], self.block(body)).at(row(node)));
        }
    }

    pub(super) fn attempt(&mut self, node: Node) -> Action {
        let (mut body, mut handlers, mut finally) = (self.part(node, &["body"]), Vec::new(), Vec::new());
        let is_suspended = self.has_yielded;
        for clause in children(node).into_iter().skip(1) {
            match (clause.kind(), &children(clause)[..]) {
                ("else_clause", _) => body.extend(self.block(clause)),
                // While a `with` block runs, its context manager has not got this far.
                ("finally_clause", _) if is_suspended => {
                    finally = vec![Action::Unknown(self.block(clause)).at(row(clause))]
                }
                ("finally_clause", _) => finally = self.block(clause),
                (_, [classes, .., handler]) if self.is_python => {
                    handlers.push((self.caught_by(*classes), self.block(*handler)))
                }
                (_, [.., handler]) => handlers.push((None, self.block(*handler))),
                _ => {}
            }
        }
        // What something unknown throws has no class, and is taken to be one that is caught.
        let (thrown, count) = (|| Expr::variable(THROWN), handlers.len());
        let arm = |(index, (classes, handler)): (usize, (Option<Expr>, Block))| {
            let is_unclassed =
                Op::IsUnset.of([thrown()]).and(if index + 1 == count { Expr::number(1) } else { Expr::unknown() });
            (
                classes.map_or(Expr::number(1), |classes| {
                    is_unclassed.or(Op::Contains.of([classes, thrown()]), Missing::False)
                }),
                handler,
            )
        };
        let catch = match &mut handlers[..] {
            [] => None,
            [(None, only)] => Some(std::mem::take(only)),
            _ => {
                let again = vec![Action::Leave(Leave::Throw, Expr::nothing()).at(row(node))];
                Some(vec![Action::Branch(handlers.into_iter().enumerate().map(arm).collect(), again).at(row(node))])
            }
        };
        Action::Try { body, catch, finally }
    }

    /// The names of the classes that an `except` catches. `None` for all.
    fn caught_by(&self, classes: Node) -> Option<Expr> {
        let classes = children(classes).first().copied().filter(|_| classes.kind() == "as_pattern").unwrap_or(classes);
        let each = if classes.kind() == "tuple" { children(classes) } else { vec![classes] };
        let mut names = Vec::from_iter(each.into_iter().map(|class| self.class_name(class)));
        let inherited = SUBCLASSES.iter().filter(|(class, _)| names.contains(class)).map(|(_, subclass)| *subclass);
        names.extend(Vec::from_iter(inherited));
        (!names.iter().any(|name| CATCH_ALL.contains(name))).then(|| Op::List.of(names.into_iter().map(Expr::text)))
    }

    /// `TimeoutExpired`, of `subprocess.TimeoutExpired` or a call of that.
    fn class_name(&self, node: Node) -> &str {
        let class = field(node, &["function", "constructor"]).unwrap_or(node);
        self.text(field(class, &["attribute"]).unwrap_or(class))
    }

    pub(super) fn throw(&mut self, node: Node, steps: &mut Block) {
        match children(node).first() {
            Some(thrown) => {
                steps.push(Action::Evaluate(self.expression(*thrown)).at(row(node)));
                steps.extend(throwing(self.class_name(*thrown), node));
            }
            None => steps.push(Action::Leave(Leave::Throw, Expr::nothing()).at(row(node))),
        }
    }

    /// `promise.catch(handler)`
    pub(super) fn caught(&mut self, promise: Node, handler: Node, node: Node) -> Expr {
        let result = format!("<result>#{}", node.end_byte());
        let set = |value: Expr| vec![Action::set(&result, value).at(row(node))];
        let body = set(self.expression(promise));
        let catch = Some(set(expression::call(self.expression(handler), None, vec![Expr::unknown()], node)));
        Expr::After(
            vec![Action::Try { body, catch, finally: Vec::new() }.at(row(node))],
            Expr::variable(&result).into(),
        )
    }

    /// What entering a context changes is undone on leaving it, so it may hold from here on and may not.
    pub(super) fn with(&mut self, node: Node, steps: &mut Block) {
        let items = child_of_kind(node, "with_clause").map(children).unwrap_or_default();
        for item in items.into_iter().filter_map(|item| field(item, &["value"])) {
            let (alias, held) = (field(item, &["alias"]), format!("<context>#{}", item.start_byte()));
            let context = self.expression(children(item).first().copied().filter(|_| alias.is_some()).unwrap_or(item));
            steps.push(Action::set(&held, context).at(row(item)));
            let enter = expression::call(Expr::variable(&held), Some("__enter__"), Vec::new(), item);
            steps.push(Action::Unknown(vec![Action::Evaluate(enter).at(row(item))]).at(row(item)));
            steps.extend(alias.map(|alias| Action::Set(self.target(alias, true), Expr::variable(&held)).at(row(item))));
        }
        steps.extend(self.part(node, &["body"]));
    }
}

pub fn throwing(class: &str, node: Node) -> Block {
    vec![
        Action::set(THROWN, Expr::text(class)).at(row(node)),
        Action::Leave(Leave::Throw, Expr::nothing()).at(row(node)),
    ]
}
