//! A workflow's `${{ }}` expressions, filled in where the repository decides them.

use std::collections::BTreeMap;

use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::disk::{ELSEWHERE, ROOT};
use crate::launch::trace;
use crate::source::syntax::{Node, Value};

pub const MAX_FILLED_BYTES: usize = 32 << 10;

pub type Variables = BTreeMap<String, Word>;

#[derive(Clone, Default)]
pub struct Context {
    pub env: Variables,
    /// `None` where the caller is not known.
    pub inputs: Option<Variables>,
    /// For each step with an id, all that its outputs can have been made from.
    pub steps: BTreeMap<String, String>,
    pub action_path: String,
}

impl Context {
    /// Adds the `env` of a workflow, a job or a step.
    pub fn with_env_of(&self, level: &Node) -> Self {
        let mut inner = self.clone();
        inner.env.extend(self.values(level, "env"));
        inner
    }

    pub fn values(&self, level: &Node, key: &str) -> Variables {
        let members = level.members_at(key);
        members.iter().map(|member| (member.key.clone(), self.value(&member.value))).collect()
    }

    /// One of a step's `with` values, unless it is blank.
    pub fn input(&self, step: &Node, name: &str) -> Option<Word> {
        step.at(&["with", name]).map(|node| self.value(node)).filter(|word| !word.text.trim().is_empty())
    }

    pub fn value(&self, node: &Node) -> Word {
        let text = if node.value == Value::Null { String::new() } else { node.to_js_string() };
        let (mut filled, mut rest) = (Word::new("", node.line), &*text);
        while let Some((before, tail)) = rest.split_once("${{")
            && let Some((expression, after)) = tail.split_once("}}")
        {
            let value = self.evaluate(expression.trim());
            // A value that is only an input was written where the input was given.
            if text.trim().len() == expression.len() + 5 && expression.contains("inputs.") && value.line > 0 {
                return value;
            }
            filled.text += before;
            filled.text +=
                &if filled.text.len() < MAX_FILLED_BYTES { value.text.replace('\n', " ") } else { UNKNOWN.into() };
            rest = after;
        }
        filled.text += rest;
        filled
    }

    pub fn evaluate(&self, expression: &str) -> Word {
        if let Some((first, fallback)) = expression.split_once("||")
            && !expression.contains("&&")
            && expression.len() < 2000
        {
            let (first, fallback) = (self.evaluate(first.trim()), self.evaluate(fallback.trim()));
            return if first.text.is_empty() {
                fallback
            } else if !first.is_known() && fallback.text.contains(' ') && !fallback.text.starts_with('-') {
                // A default prompt says what the step is for, whoever may replace it.

                Word::new(first.text + &fallback.text, 0)
            } else {
                first
            };
        }
        let literal = expression.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let known = match expression.split_once('.') {
            _ if let Some(literal) = literal.filter(|inner| !inner.contains('\'')) => Some(Word::new(literal, 0)),
            Some(("github", "workspace")) => Some(Word::new(ROOT, 0)),
            Some(("github", "action_path")) => Some(Word::new(&*self.action_path, 0)),
            Some(("runner", "temp")) => Some(Word::new(ELSEWHERE, 0)),
            Some(("env", name)) => self.env.get(name).cloned(),
            Some(("inputs", name)) => self.inputs.as_ref().and_then(|inputs| inputs.get(name)).cloned(),
            _ => None,
        };
        known.unwrap_or_else(|| Word::new(self.made_from_steps(expression), 0))
    }

    fn made_from_steps(&self, expression: &str) -> String {
        let used = expression.split("steps.").skip(1).filter_map(|rest| self.steps.get(rest.split('.').next()?));
        let used: Vec<&str> = used.map(String::as_str).collect();
        match used[..] {
            _ if expression.contains("session_id") => trace::session_id_in(&used.concat()),
            // `name=value`, as a step writes it to `$GITHUB_OUTPUT`.
            [written] if let Some(value) = output_in(written, expression) => value.to_owned(),
            _ => trace::derived(used),
        }
    }
}

fn output_in<'a>(written: &'a str, expression: &str) -> Option<&'a str> {
    let name = expression.strip_prefix("steps.")?.split_once(".outputs.")?.1;
    let mut lines = written.lines().map(|line| line.trim_start_matches(UNKNOWN));
    if let Some((_, rest)) = written.split_once(&format!("{name}<<")) {
        let (end, body) = rest.split_once('\n')?;
        return Some(body.rsplit_once(end).map_or(body, |(value, _)| value));
    }
    let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    (written.matches(&format!("{name}=")).count() == 1).then_some(value)
}
