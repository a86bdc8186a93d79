//! A workflow's `${{ }}` expressions, filled in where the repository decides them.

use std::collections::BTreeMap;

use crate::ci::{Expression, JobRun, Step, Template, Value};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::disk::{ELSEWHERE, ROOT};
use crate::launch::trace;

pub const MAX_FILLED_BYTES: usize = 32 << 10;

/// What a step's expressions can read.
pub struct Context<'a> {
    pub job: &'a JobRun,
    /// For each step with an id, all that its outputs can have been made from.
    pub steps: &'a BTreeMap<String, String>,
    /// What earlier steps wrote to `$GITHUB_ENV`.
    pub exported: BTreeMap<String, Word>,
}

impl Context<'_> {
    /// One of a step's `with` values, unless it is blank.
    pub fn input(&self, step: &Step, name: &str) -> Option<Word> {
        step.with.get(name).map(|template| self.value(template)).filter(|word| !word.text.trim().is_empty())
    }

    pub fn value(&self, template: &Template) -> Word {
        let parts = template.expression.parts();
        let mut filled = Word::new("", template.line);
        for part in &parts {
            match part.as_text() {
                Some(text) => filled.text += text,
                None if filled.text.len() >= MAX_FILLED_BYTES => filled.text.push(UNKNOWN),
                // What follows must stay on the line where it is written.
                None => filled.text += &self.text_of(part).replace('\n', " "),
            }
        }
        filled
    }

    fn text_of(&self, expression: &Expression) -> String {
        if let Expression::Context(path) = expression
            && let Some(text) = self.on_the_runner(path)
        {
            return text;
        }
        self.on_every_event(expression).unwrap_or_else(|| {
            // A default prompt says what the step is for, whoever may replace it.
            let wordings = expression
                .alternatives()
                .into_iter()
                .map(|alternative| String::from_iter(alternative.parts().into_iter().filter_map(Expression::as_text)));
            let prose = wordings.filter(|text| text.contains(' ') && !text.starts_with('-')).max_by_key(String::len);
            self.made_from_steps(expression) + &prose.unwrap_or_default()
        })
    }

    /// Its text, if that is the same whichever event starts the job.
    fn on_every_event(&self, expression: &Expression) -> Option<String> {
        let known = |path: &str| self.on_the_runner(path).filter(|text| !text.contains(UNKNOWN));
        let mut texts = self.job.scenarios().map(|scenario| {
            expression
                .evaluate(&|path| known(path).map_or_else(|| scenario.context(path), |text| Value::text(&text)))
                .as_text()
        });
        let first = texts.next()??;
        texts.all(|text| text.as_ref() == Some(&first)).then_some(first)
    }

    fn on_the_runner(&self, path: &str) -> Option<String> {
        match Vec::from_iter(path.split('.'))[..] {
            ["github", "workspace"] => Some(ROOT.to_owned()),
            ["runner", "temp"] => Some(ELSEWHERE.to_owned()),
            ["env", name] => self
                .exported
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(name))
                .map(|(_, word)| word.text.clone()),
            ["steps", id, "outputs", "session_id"] => Some(trace::session_id_in(self.steps.get(id)?)),
            ["steps", id, "outputs", name] => output_in(self.steps.get(id)?, name).map(str::to_owned),
            _ => None,
        }
    }

    /// An unknown value, with the marks of the steps that it reads.
    pub fn made_from_steps(&self, expression: &Expression) -> String {
        let read = expression.contexts().filter_map(|path| path.strip_prefix("steps.")?.split('.').next());
        trace::derived(read.filter_map(|id| Some(&**self.steps.get(id)?)))
    }
}

/// From `name=value` or `name<<END`, as a step writes them to `$GITHUB_OUTPUT`.
fn output_in<'a>(written: &'a str, name: &str) -> Option<&'a str> {
    let lowered = written.to_ascii_lowercase();
    if let Some(at) = lowered.find(&format!("{name}<<")) {
        let (end, body) = written[at + name.len() + 2..].split_once('\n')?;
        return Some(body.rsplit_once(end).map_or(body, |(value, _)| value));
    }
    let entries = written.lines().filter_map(|line| line.trim_start_matches(UNKNOWN).split_once('='));
    let mut values = entries.filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    values.next().filter(|_| lowered.matches(&format!("{name}=")).count() == 1)
}
