//! A workflow's `${{ }}` expressions, filled in where the repository or an earlier step decides them.

use github_actions_expressions::Evaluation;
use github_actions_expressions::call::Function;

use crate::ci::{self, Condition, Expression, JobRun, Operator, Step, Template};
use crate::claude::flags::Word;
use crate::flow::{ELSEWHERE, Machine, Origin, ROOT, Shape, Value};
use crate::launch::recogniser::words::word;
use crate::source::syntax::argument::Argument;
use crate::source::syntax::text;

pub const MAX_FILLED_BYTES: usize = 32 << 10;
/// The variable that holds the status of the first step that failed.
pub const JOB_STATUS: &str = "<job status>";

/// What a step's expressions can read.
pub struct Context<'a, 'm> {
    pub job: &'a JobRun,
    pub machine: &'a Machine<'m>,
}

impl Context<'_, '_> {
    /// One of a step's `with` values, unless it is blank.
    pub fn given(&self, step: &Step, name: &str) -> Option<Value> {
        step.with.get(name).map(|template| self.value(template)).filter(|value| !value.sketch().trim().is_empty())
    }

    pub fn input(&self, step: &Step, name: &str) -> Option<Word> {
        self.given(step, name).as_ref().map(word)
    }

    pub fn value(&self, template: &Template) -> Value {
        let part = |part: &Expression| match part.as_text() {
            Some(text) => Value::text(text),
            // What follows must stay on the line where it is written.
            None => self.value_of(part).edited(&|text, _, _| text.replace('\n', " ")),
        };
        Value::concat(template.expression.parts().into_iter().map(part)).at(template.line)
    }

    fn value_of(&self, expression: &Expression) -> Value {
        if let Expression::Context(path) = expression
            && let Some(value) = self.on_the_runner(path)
        {
            return value;
        }
        let origin = self.origin_of(expression);
        let known = self.on_every_event(expression, ci::Value::as_text).map(Value::text);
        let value = known.unwrap_or_else(|| {
            // A default prompt says what the step is for, whoever may replace it.
            let wordings = expression.alternatives().into_iter();
            let wordings =
                wordings.map(|wording| String::from_iter(wording.parts().into_iter().filter_map(Expression::as_text)));
            let prose = wordings
                .filter(|wording| text::is_phrase(wording) && !Argument::of(wording).is_option())
                .max_by_key(String::len);
            prose.map_or(Value::unknown(0), |prose| Value::resembling(&prose, 0))
        });
        value.tainted(&origin)
    }

    /// Whether a step runs. One that no condition of its own lets run after a failure is only asked on a passing job.
    pub fn holds(&self, conditions: &[&Condition]) -> Value {
        let status = self.machine.state.get(JOB_STATUS);
        let has_failed = status.decide(&mut |status| Some(status.as_number()? != 0));
        let mut origin = Origin::default();
        let truths = Vec::from_iter(conditions.iter().map(|condition| {
            let expression = with_status(&condition.expression, has_failed);
            origin = origin.union(&self.origin_of(&expression));
            self.on_every_event(&expression, ci::Value::truth)
        }));
        let holds = if truths.contains(&Some(false)) {
            Some(false)
        } else {
            truths.iter().all(Option::is_some).then_some(true)
        };
        Value::truth(holds, &origin)
    }

    /// Whether a job runs, as far as the jobs before it decide that.
    pub fn on_earlier_jobs(&self, condition: &Condition) -> Value {
        let origin = self.origin_of(&condition.expression);
        let holds = origin.is_watched().then(|| self.on_every_event(&condition.expression, ci::Value::truth));
        Value::truth(holds.unwrap_or(Some(true)), &origin)
    }

    pub fn reads_withheld(&self, step: &Step) -> bool {
        step.conditions.iter().flat_map(|condition| condition.expression.contexts()).any(|path| self.is_withheld(path))
    }

    fn is_withheld(&self, path: &str) -> bool {
        path.strip_prefix("secrets.")
            .is_some_and(|name| self.machine.withheld.iter().any(|key| key.eq_ignore_ascii_case(name)))
    }

    fn origin_of(&self, expression: &Expression) -> Origin {
        let read = expression.contexts().filter_map(|path| self.on_the_runner(path));
        read.fold(Origin::default(), |all, value| all.union(&value.origin))
    }

    /// What `read` makes of its value, if that is the same whichever event starts the job.
    fn on_every_event<T: PartialEq>(&self, expression: &Expression, read: fn(&ci::Value) -> Option<T>) -> Option<T> {
        let known = |path: &str| {
            Some(self.on_the_runner(path)?.as_text().map_or(ci::Value::Unknown, |text| match &*text {
                "" => ci::Value::NULL,
                text => ci::Value::text(text),
            }))
        };
        if expression.contexts().all(|path| known(path).is_some()) {
            return read(&expression.evaluate(&|path| known(path).unwrap_or(ci::Value::Unknown)));
        }
        let mut all = self
            .job
            .scenarios()
            .map(|scenario| read(&expression.evaluate(&|path| known(path).unwrap_or_else(|| scenario.context(path)))));
        let first = all.next()??;
        all.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    fn on_the_runner(&self, path: &str) -> Option<Value> {
        let state = &self.machine.state;
        let stored = |path: &str| Some(state.get(&format!("<{path}>"))).filter(|value| value.shape != Shape::Nothing);
        match path.split_once('.')? {
            _ if self.is_withheld(path) => Some(Value::text("")),
            ("github", "workspace") => Some(Value::text(ROOT)),
            ("runner", "temp") => Some(Value::text(ELSEWHERE)),
            ("env", name) => {
                state.exported().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
            }
            ("matrix", _) => stored(path),
            ("steps" | "needs", _) => stored(path).or_else(|| stored(&format!("{}.*", path.rsplit_once('.')?.0))),
            _ => None,
        }
    }
}

/// With `success()` and `failure()` as they stand.
fn with_status(expression: &Expression, has_failed: Option<bool>) -> Expression {
    let Expression::Apply { operator, operands, weight } = expression else { return expression.clone() };
    match operator {
        Operator::Call(function @ (Function::Success | Function::Failure)) => has_failed
            .map_or(Expression::Opaque, |has_failed| {
                Expression::constant(Evaluation::Boolean(has_failed == (*function == Function::Failure)))
            }),
        _ => {
            let operands = operands.iter().map(|operand| with_status(operand, has_failed)).collect();
            Expression::Apply { operator: *operator, operands, weight: *weight }
        }
    }
}
