//! `${{ }}` expressions, parsed once into a tree that outlives its file.

use std::sync::Arc;

use github_actions_expressions::call::Function;
use github_actions_expressions::literal::Literal;
use github_actions_expressions::op::{BinExpr, BinOp};
use github_actions_expressions::{Error, Evaluation, Expr};

use crate::source::syntax::{Node, Value};

/// GitHub's own limits.
const MAX_BYTES: usize = 21_000;
const MAX_DEPTH: usize = 50;
/// Inputs that are passed on twice at each level would double at each level.
const MAX_WEIGHT: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Not,
    And,
    Or,
    Equal,
    Less,
    LessOrEqual,
    /// Text with expressions in it, or `format()`.
    Concat,
    /// A member of a computed value, as in `fromJSON(x).verdict`.
    Member,
    Call(Function),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Constant(Arc<Evaluation>),
    /// In lower case, as GitHub ignores case: `github.event.pull_request.labels.*.name`.
    Context(Arc<str>),
    Apply {
        operator: Operator,
        operands: Arc<[Expression]>,
        weight: usize,
    },
    /// Past a limit.
    Opaque,
    Invalid {
        text: Arc<str>,
        is_unknown_function: bool,
    },
}

/// A value in a workflow: text, an expression, or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub expression: Expression,
    pub line: u32,
}

/// `secrets` in `secrets.KEY`.
pub fn context_name(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// An `if`.
pub type Condition = Template;

impl Template {
    pub fn read(node: &Node) -> Self {
        let expression = match &node.value {
            Value::Null => Expression::constant(Evaluation::Null),
            Value::Bool(flag) => Expression::constant(Evaluation::Boolean(*flag)),
            _ => Expression::in_text(&node.to_js_string()),
        };
        Self { expression, line: node.line }
    }

    /// An `if` is an expression even without `${{ }}`.
    pub fn condition(node: &Node) -> Condition {
        match (Self::read(node), node.as_str()) {
            (Self { expression: Expression::Constant(_), line }, Some(text)) if !text.contains("${{") => {
                Self { expression: Expression::parse(if text.trim().is_empty() { "true" } else { text }), line }
            }
            (template, _) => template,
        }
    }
}

impl Expression {
    pub fn constant(value: Evaluation) -> Self {
        Self::Constant(Arc::new(value))
    }

    pub fn text(text: &str) -> Self {
        Self::constant(Evaluation::String(text.to_owned()))
    }

    pub(super) fn apply(operator: Operator, operands: impl IntoIterator<Item = Self>) -> Self {
        let operands: Arc<[Self]> = operands.into_iter().collect();
        let weight = 64 + operands.iter().map(Self::weight).sum::<usize>();
        if weight > MAX_WEIGHT { Self::Opaque } else { Self::Apply { operator, operands, weight } }
    }

    /// About the bytes that it takes when it is written out.
    pub fn weight(&self) -> usize {
        match self {
            Self::Apply { weight, .. } => *weight,
            _ => 16 + self.as_text().map_or(0, str::len),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Constant(constant) if let Evaluation::String(text) = &**constant => Some(text),
            _ => None,
        }
    }

    /// Whether a text holds no `${{ }}`.
    pub fn is_plain(text: &str) -> bool {
        Self::in_text(text).as_text() == Some(text)
    }

    fn in_text(mut rest: &str) -> Self {
        let mut parts = Vec::new();
        while let Some((before, tail)) = rest.split_once("${{") {
            parts.extend((!before.is_empty()).then(|| Self::text(before)));
            let Some(end) = closing_braces(tail) else {
                return Self::Invalid {
                    text: tail.lines().next().unwrap_or_default().into(),
                    is_unknown_function: false,
                };
            };
            parts.push(Self::parse(&tail[..end]));
            rest = &tail[end + 2..];
        }
        parts.extend((!rest.is_empty() || parts.is_empty()).then(|| Self::text(rest)));
        if parts.len() == 1 { parts.remove(0) } else { Self::apply(Operator::Concat, parts) }
    }

    pub fn parse(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self::Opaque;
        }
        match Expr::parse(text.trim()) {
            Ok(parsed) => Self::lower(&parsed, 0),
            Err(Error::Depth) => Self::Opaque,
            Err(error) => {
                Self::Invalid { text: text.trim().into(), is_unknown_function: matches!(error, Error::Call(_)) }
            }
        }
    }

    fn lower(parsed: &Expr, depth: usize) -> Self {
        let lower = |inner: &Expr| Self::lower(inner, depth + 1);
        match parsed {
            _ if depth > MAX_DEPTH => Self::Opaque,
            Expr::Literal(_) => parsed.consteval().map_or(Self::Opaque, Self::constant),
            Expr::Identifier(name) => Self::Context(name.as_str().to_lowercase().into()),
            Expr::Context(context) => match (context.as_pattern(), context.parts.first()) {
                (Some(path), _) => Self::Context(path.to_lowercase().into()),
                (None, first) => Self::apply(Operator::Member, first.map(|part| lower(part))),
            },
            Expr::UnExpr { expr, .. } => Self::apply(Operator::Not, [lower(expr)]),
            Expr::BinExpr(BinExpr { lhs, op, rhs }) => match op {
                BinOp::And => Self::apply(Operator::And, chain(parsed, op).map(lower)),
                BinOp::Or => Self::apply(Operator::Or, chain(parsed, op).map(lower)),
                BinOp::Eq => Self::apply(Operator::Equal, [lower(lhs), lower(rhs)]),
                BinOp::Neq => Self::apply(Operator::Not, [Self::apply(Operator::Equal, [lower(lhs), lower(rhs)])]),
                BinOp::Lt => Self::apply(Operator::Less, [lower(lhs), lower(rhs)]),
                BinOp::Gt => Self::apply(Operator::Less, [lower(rhs), lower(lhs)]),
                BinOp::Le => Self::apply(Operator::LessOrEqual, [lower(lhs), lower(rhs)]),
                BinOp::Ge => Self::apply(Operator::LessOrEqual, [lower(rhs), lower(lhs)]),
            },
            Expr::Call(call) => {
                let arguments = Vec::from_iter(call.args.iter().map(|argument| lower(argument)));
                match call.args.first().map(|first| &first.inner) {
                    Some(Expr::Literal(Literal::String(pattern))) if call.func == Function::Format => {
                        Self::formatted(pattern, &arguments[1..])
                    }
                    _ => Self::apply(Operator::Call(call.func), arguments),
                }
            }
            Expr::Star | Expr::Index(_) => Self::Opaque,
        }
    }

    /// `format('a {0}', x)` is `a ${{ x }}`.
    fn formatted(mut pattern: &str, arguments: &[Self]) -> Self {
        let mut parts = Vec::new();
        while let Some((before, tail)) = pattern.split_once('{') {
            parts.push(Self::text(&before.replace("}}", "}")));
            let placeholder = || {
                let (index, after) = tail.split_once('}')?;
                Some((arguments.get(index.parse::<usize>().ok()?)?.clone(), after))
            };
            let Some((part, after)) = tail.strip_prefix('{').map(|after| (Self::text("{"), after)).or_else(placeholder)
            else {
                return Self::Opaque;
            };
            parts.push(part);
            pattern = after;
        }
        parts.push(Self::text(&pattern.replace("}}", "}")));
        Self::apply(Operator::Concat, parts)
    }

    /// With each context that `replacement` knows put in its place.
    pub fn substituted(&self, replacement: &dyn Fn(&str) -> Option<Self>) -> Self {
        match self {
            Self::Context(path) => replacement(path).unwrap_or_else(|| self.clone()),
            Self::Apply { operator, operands, .. } => {
                Self::apply(*operator, operands.iter().map(|operand| operand.substituted(replacement)))
            }
            _ => self.clone(),
        }
    }

    /// Itself, and all that is inside it.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            if let Self::Apply { operands, .. } = next {
                waiting.extend(operands.iter().rev());
            }
            Some(next)
        })
    }

    pub fn contexts(&self) -> impl Iterator<Item = &str> {
        self.nodes().filter_map(|node| if let Self::Context(path) = node { Some(&**path) } else { None })
    }

    /// Every piece of literal text in it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.nodes().filter_map(Self::as_text)
    }

    /// The pieces of text and the expressions between them.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Apply { operator: Operator::Concat, operands, .. } => operands.iter().flat_map(Self::parts).collect(),
            _ => vec![self],
        }
    }

    /// What it may come to: `a` and `b` in `test && a || b`.
    pub fn alternatives(&self) -> Vec<&Self> {
        match self {
            Self::Apply { operator: Operator::Or, operands, .. } => {
                operands.iter().flat_map(Self::alternatives).collect()
            }
            Self::Apply { operator: Operator::And, operands, .. } if let Some(last) = operands.last() => {
                last.alternatives()
            }
            Self::Apply { operator: Operator::Concat, operands, .. } if let [only] = &operands[..] => {
                only.alternatives()
            }
            _ => vec![self],
        }
    }

    /// Whether it calls `always()`, `cancelled()` or `failure()`, and so may hold after a job or step has not passed.
    pub fn overrides_status(&self) -> bool {
        use Function::{Always, Cancelled, Failure};
        self.nodes()
            .any(|node| matches!(node, Self::Apply { operator: Operator::Call(Always | Cancelled | Failure), .. }))
    }
}

/// The operands of `a || b || c`, which the parser nests to the left.
fn chain<'a, 's>(mut parsed: &'a Expr<'s>, operator: &BinOp) -> impl Iterator<Item = &'a Expr<'s>> {
    let mut operands = Vec::new();
    while let Expr::BinExpr(BinExpr { lhs, op, rhs }) = parsed
        && op == operator
    {
        operands.push(&rhs.inner);
        parsed = lhs;
    }
    operands.into_iter().chain([parsed]).rev()
}

/// Where `}}` first stands outside a string.
fn closing_braces(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    text.as_bytes().windows(2).position(|pair| {
        is_quoted ^= pair[0] == b'\'';
        !is_quoted && pair == b"}}"
    })
}
