//! An expression's value, where only some of its contexts are known.

use github_actions_expressions::Evaluation;
use github_actions_expressions::call::Function;

use super::expression::{Expression, Operator, Template};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Known(Evaluation),
    /// Not empty, and equal to any other of this name, as the pull request's number is.
    Named(String),
    /// The same, and like no text that the workflow looks for, as an ordinary comment is.
    Plain(String),
    /// Not empty.
    Set,
    Unknown,
}

impl Template {
    /// Whether a switch, such as `continue-on-error`, is `true` on every event.
    pub fn is_always_on(&self) -> bool {
        self.expression.evaluate(&|_| Value::Unknown).as_text().is_some_and(|text| text == "true")
    }
}

impl Value {
    pub const NULL: Self = Self::Known(Evaluation::Null);

    pub fn text(text: &str) -> Self {
        Self::Known(Evaluation::String(text.to_owned()))
    }

    pub fn flag(flag: bool) -> Self {
        Self::Known(Evaluation::Boolean(flag))
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Known(known) => Some(known.as_boolean()),
            Self::Unknown => None,
            _ => Some(true),
        }
    }

    /// As a step would be given it.
    pub fn as_text(&self) -> Option<String> {
        if let Self::Known(known) = self { Some(known.sema().to_string()) } else { None }
    }

    /// Text that two values share only if they are equal.
    pub fn identity(&self) -> Option<String> {
        match self {
            Self::Named(name) | Self::Plain(name) => Some(format!("<{name}>")),
            _ => self.as_text(),
        }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Known(one), Self::Known(other)) => Some(one.sema() == other.sema()),
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::Named(one), Self::Named(other)) | (Self::Plain(one), Self::Plain(other)) => {
                (one == other).then_some(true)
            }
            (Self::Plain(_), _) | (_, Self::Plain(_)) => Some(false),
            _ => (self.truth() != other.truth()).then_some(false),
        }
    }
}

impl From<Option<bool>> for Value {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::flag)
    }
}

impl Expression {
    /// Its value on a job that has gone well so far.
    pub fn evaluate(&self, context: &dyn Fn(&str) -> Value) -> Value {
        let (operator, operands) = match self {
            Self::Constant(constant) => return Value::Known(Evaluation::clone(constant)),
            Self::Context(path) => return context(path),
            Self::Opaque | Self::Invalid { .. } => return Value::Unknown,
            Self::Apply { operator, operands, .. } => (*operator, operands),
        };
        let values = Vec::from_iter(operands.iter().map(|operand| operand.evaluate(context)));
        match (operator, &values[..]) {
            (Operator::Not, [value]) => value.truth().map(|truth| !truth).into(),
            (Operator::And, _) => short_circuit(values, false),
            (Operator::Or, _) => short_circuit(values, true),
            (Operator::Equal, [one, other]) => one.equals(other).into(),
            (Operator::Less, [Value::Known(one), Value::Known(other)]) => Value::flag(one.sema() < other.sema()),
            (Operator::LessOrEqual, [Value::Known(one), Value::Known(other)]) => {
                Value::flag(one.sema() <= other.sema())
            }
            (Operator::Concat, _) => concat(&values),
            (Operator::Member, [Value::Known(Evaluation::Null)]) => Value::NULL,
            (Operator::Call(function), _) => call(function, &values),
            _ => Value::Unknown,
        }
    }

    /// The same, where `failure()` is known to be false too.
    pub fn evaluate_while_passing(&self, context: &dyn Fn(&str) -> Value) -> Value {
        self.without_failure().evaluate(context)
    }

    fn without_failure(&self) -> Self {
        match self {
            Self::Apply { operator: Operator::Call(Function::Failure), .. } => {
                Self::constant(Evaluation::Boolean(false))
            }
            Self::Apply { operator, operands, .. } => {
                Self::apply(*operator, operands.iter().map(Self::without_failure))
            }
            _ => self.clone(),
        }
    }

    /// Whether it holds or fails whatever the event is, as `${{ false }}` and `always()` do.
    pub fn constant_truth(&self) -> Option<bool> {
        self.evaluate(&|_| Value::Unknown).truth()
    }
}

/// `||` gives its first true operand and `&&` its first false one, or else the last.
fn short_circuit(values: Vec<Value>, stops_on: bool) -> Value {
    let deciding = values.iter().position(|value| value.truth() == Some(stops_on)).unwrap_or(values.len() - 1);
    if values[..deciding].iter().all(|value| value.truth().is_some()) {
        return values[deciding].clone();
    }
    match values[deciding].truth() {
        Some(true) if stops_on => Value::Set,
        Some(false) if !stops_on => Value::flag(false),
        _ => Value::Unknown,
    }
}

fn concat(values: &[Value]) -> Value {
    let is_filled = |value: &Value| value.as_text().map_or(value.truth() == Some(true), |text| !text.is_empty());
    if let Some(text) = values.iter().map(Value::as_text).collect::<Option<String>>() {
        Value::text(&text)
    } else if let [only] = values {
        only.clone()
    } else if let Some(name) = values.iter().map(Value::identity).collect::<Option<String>>() {
        Value::Named(name)
    } else if values.iter().any(is_filled) {
        Value::Set
    } else {
        Value::Unknown
    }
}

fn call(function: Function, values: &[Value]) -> Value {
    use Function::{Always, Cancelled, Case, Contains, EndsWith, FromJSON, Join, StartsWith, Success};
    match (function, values) {
        (Success | Always, _) => Value::flag(true),
        (Cancelled, _) => Value::flag(false),
        (Contains, [Value::Known(Evaluation::Array(items)), sought]) => {
            let found = items.iter().map(|item| Value::Known(item.clone()).equals(sought).into());
            short_circuit(found.chain([Value::flag(false)]).collect(), true).truth().into()
        }
        (Contains | StartsWith | EndsWith, [Value::Plain(_), Value::Known(_)] | [Value::Known(_), Value::Plain(_)]) => {
            Value::flag(false)
        }
        (Contains | StartsWith | EndsWith, [text, sought]) => {
            let [text, sought] = [text, sought].map(|value| value.as_text().map(|text| text.to_lowercase()));
            let has = |(text, sought): (String, String)| match function {
                StartsWith => text.starts_with(&sought),
                EndsWith => text.ends_with(&sought),
                _ => text.contains(&sought),
            };
            text.zip(sought).map(has).into()
        }
        (Join, [Value::Known(Evaluation::Array(items)), ..]) if items.is_empty() => Value::text(""),
        (FromJSON, [Value::Known(Evaluation::Null)]) => Value::NULL,
        (FromJSON, [text]) => {
            let parsed = text.as_text().and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
            parsed.and_then(|json| json.try_into().ok()).map_or(Value::Unknown, Value::Known)
        }
        (Case, [default]) => default.clone(),
        (Case, [test, chosen, rest @ ..]) => match test.truth() {
            Some(true) => chosen.clone(),
            Some(false) => call(Case, rest),
            None => Value::Unknown,
        },
        _ => Value::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        Expression::parse(text).evaluate(&|path| match path {
            "number" => Value::Named("number".into()),
            "body" => Value::Plain("body".into()),
            "event" => Value::text("push"),
            "absent" => Value::NULL,
            _ => Value::Unknown,
        })
    }

    #[test]
    fn what_is_known_decides_where_it_can() {
        for (text, truth) in [
            ("false && other", Some(false)),
            ("other && false", Some(false)),
            ("other || EVENT == 'PUSH'", Some(true)),
            ("other && event == 'push'", None),
            ("!(event != 'push')", Some(true)),
            ("number != ''", Some(true)),
            ("number == 7", None),
            ("contains(body, '@claude')", Some(false)),
            ("contains(fromJSON('[\"push\", \"x\"]'), event)", Some(true)),
            ("contains(fromJSON('[\"x\"]'), other)", None),
            ("startsWith(absent, 'a')", Some(false)),
            ("case(event == 'x', true, false)", Some(false)),
            ("!cancelled()", Some(true)),
            ("failure()", None),
            ("event = 'push'", None),
        ] {
            assert_eq!(value(text).truth(), truth, "{text}");
        }
    }

    #[test]
    fn a_fallback_keeps_the_identity_of_what_it_gives() {
        assert_eq!(value("absent || number"), Value::Named("number".into()));
        assert_eq!(value("format('{{{0}}}-{1}', event, absent)"), Value::text("{push}-"));
        assert_eq!(value("other || number"), Value::Set);
    }
}
