//! The launches of one walk. A command that is reached again and again, as in a loop, is one launch.

use std::collections::BTreeMap;

use super::words::{takes_a_session, word, words};
use crate::claude::flags::Flags;
use crate::claude::version::Version;
use crate::flow::{Disk, Language, Machine, Map, Obstacle, Origin, Shape, Sink, Value};
use crate::launch::invocation::{Invocation, Output, Style};
use crate::launch::kinds;
use crate::source::path;
use crate::source::syntax::text;

const MAX_LAUNCHES: usize = 500;
/// A helper may be called with any number of prompts. The first ones say what it is for.
const MAX_PROMPTS_OF_A_LINE: usize = 20;
/// The variables that Claude Code's own switches are among, and its keys.
const SWITCHES: &str = "CLAUDE_CODE_";
const CREDENTIALS: [&str; 4] = ["ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/// What a launch is given, as the interpreter knows it.
#[derive(Clone, Default, PartialEq)]
pub struct Given {
    pub args: Value,
    pub stdin: Option<Value>,
    env: Value,
    cwd: Value,
}

impl Given {
    pub fn of(args: &[Value], machine: &Machine) -> Self {
        let state = &machine.state;
        let switches = state.exported().filter(|(name, _)| name.starts_with(SWITCHES));
        let env = Map {
            entries: switches.map(|(name, value)| (name.clone(), value)).collect(),
            is_open: state.has_unknown_exports,
            ..Map::default()
        };
        Self {
            args: Value::list(args.iter().cloned()),
            stdin: state.stdin.clone(),
            env: Value::map(env),
            cwd: state.cwd.clone(),
        }
    }

    fn join(&self, other: &Self) -> Self {
        let stdin = Value::join_all(self.stdin.iter().chain(&other.stdin).cloned());
        Self {
            args: self.args.join(&other.args),
            stdin,
            env: self.env.join(&other.env),
            cwd: self.cwd.join(&other.cwd),
        }
    }

    /// An invocation with all that follows from this, and nothing else.
    pub fn invocation(&self) -> Invocation {
        let args = self.args.items();
        let (mut resumed, mut input) =
            (Origin::default(), self.stdin.iter().fold(Origin::default(), |all, text| all.union(&text.origin)));
        for (index, value) in args.iter().enumerate() {
            let follows_flag = index > 0 && takes_a_session(&args[index - 1].sketch());
            let is_attached = value.sketch().split([' ', '=']).next().is_some_and(takes_a_session);
            let origin = if follows_flag || is_attached || value.is_spread() && !value.origin.is_watched() {
                &mut resumed
            } else {
                &mut input
            };
            *origin = origin.union(&value.origin);
        }
        let env = if let Shape::Map(env) = &self.env.shape {
            Map::clone(env)
        } else {
            Map { is_open: true, ..Map::default() }
        };
        let set = env.entries.iter().filter(|(_, value)| value.shape != Shape::Nothing);
        Invocation {
            args: words(&args),
            stdin: self.stdin.as_ref().map(word),
            env: set.map(|(name, value)| (name.to_string(), word(value))).collect(),
            env_unknown: env.is_open,
            cwd: word(&self.cwd),
            resumed,
            input,
            ..Invocation::default()
        }
    }
}

#[derive(Clone)]
pub struct Record {
    pub invocation: Invocation,
    given: Given,
    pub job: usize,
    /// Each chain of calls that leads to it.
    stacks: Vec<u64>,
    prompt: String,
}

impl Record {
    /// Takes in another way in which the same launch is reached.
    fn add(&mut self, given: &Given, version: Option<Version>, disk: &Disk) {
        let own = &mut self.invocation;
        own.version.take_if(|own| Some(*own) != version);
        let earlier = std::mem::replace(&mut own.disk, disk.clone());
        own.disk.join(&earlier);
        let joined = self.given.join(given);
        // A client that is opened again starts without the prompt of its last first turn.
        if joined != self.given || own.style == Style::Sdk {
            let Invocation { args, stdin, env, env_unknown, cwd, resumed, input, .. } = joined.invocation();
            *own = Invocation { args, stdin, env, env_unknown, cwd, resumed, input, ..std::mem::take(own) };
            self.given = joined;
        }
    }
}

#[derive(Clone, Default)]
pub struct Records(pub Vec<Record>);

/// `round 1` and `round 2` are one prompt. `Write it` and `Review it` are two.
fn is_alike(one: &str, other: &str) -> bool {
    let start = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let is_one_word = |prompt: &str| !text::is_phrase(prompt.trim());
    2 * start >= one.len().min(other.len()).min(60) || is_one_word(one) || is_one_word(other)
}

impl Records {
    pub fn have_one_prompt(&self, one: usize, other: usize) -> bool {
        self.0[one].prompt == self.0[other].prompt
    }

    /// Gives the launch's index. Unless `may_add`, it only looks for one that is known.
    pub fn note(
        &mut self,
        seen: Invocation,
        given: Given,
        job: usize,
        may_add: bool,
        machine: &mut Machine,
    ) -> Option<usize> {
        machine.spend(200 + 10 * self.0.len() + given.args.size() / 4);
        let prompt = Flags::parse(&seen.args).prompt + seen.stdin.as_ref().map_or("", |input| &input.text);
        let (stack, site) = (machine.context.stack, (seen.line, machine.offset, job));
        let is_here = |record: &Record| {
            (record.invocation.line, record.invocation.offset, record.job) == site
                && record.invocation.trail == machine.trail
        };
        let here = Vec::from_iter((0..self.0.len()).filter(|&index| is_here(&self.0[index])));
        let again = here
            .iter()
            .copied()
            .find(|&index| self.0[index].stacks.contains(&stack) && is_alike(&self.0[index].prompt, &prompt));
        if !may_add || (machine.state.unreached.is_some() && !here.is_empty()) {
            return again.or(here.first().copied().filter(|_| may_add));
        }
        let repeated = || {
            let is_alike = |index: &&usize| self.0[**index].invocation.differs_only_in_prompt(&seen);
            let alike = Vec::from_iter(here.iter().filter(is_alike).copied());
            alike
                .iter()
                .find(|&&index| self.0[index].prompt == prompt)
                .or(alike.get(MAX_PROMPTS_OF_A_LINE - 1))
                .copied()
        };
        let unreached = here.iter().copied().find(|&index| self.0[index].invocation.switched_off.is_some());
        if let Some(index) = again.or_else(repeated).filter(|_| unreached.is_none()) {
            let record = &mut self.0[index];
            record.stacks.extend((!record.stacks.contains(&stack)).then_some(stack));
            if again.is_some() && given.args.shape != Shape::Nothing {
                record.add(&given, seen.version, &machine.state.disk);
            }
            return Some(index);
        }
        if self.0.len() == MAX_LAUNCHES {
            machine.fail(seen.line, format!("it has more than {MAX_LAUNCHES} launches"));
            return None;
        }
        let record = Record { invocation: surrounded(seen, &given, machine), given, job, stacks: vec![stack], prompt };
        match unreached {
            Some(index) => self.0[index] = record,
            None => self.0.push(record),
        }
        unreached.or(Some(self.0.len() - 1))
    }
}

/// With all that the machine knows of where it runs.
fn surrounded(mut invocation: Invocation, given: &Given, machine: &Machine) -> Invocation {
    let state = &machine.state;
    let file_of = |value: &Value| {
        let name = value.split_once('=').map_or(value.clone(), |(_, name)| name);
        Some((word(&name).text, word(state.disk.written(&machine.resolve(&name))?)))
    };
    invocation.written_arguments =
        BTreeMap::from_iter(given.args.parts().filter(|value| !value.is_phrase()).filter_map(file_of));
    (invocation.offset, invocation.trail, invocation.disk) =
        (machine.offset, machine.trail.clone(), state.disk.clone());
    invocation.switched_off = state.unreached;
    let passes_a_test =
        machine.trail.iter().any(|line| *line > 0 && kinds::is_test(&machine.files.holding(*line).path));
    invocation.may_be_a_stub = passes_a_test && !matches!(state.get("PATH").shape, Shape::Outside(_));
    let plumbing = &mut invocation.plumbing;
    (plumbing.sink, plumbing.time_limit) = (machine.context.sink, machine.context.time_limit);
    let is_credential = |name: &&std::sync::Arc<str>| CREDENTIALS.iter().any(|start| name.starts_with(start));
    plumbing.credentials =
        state.exported().map(|(name, _)| name).filter(is_credential).map(ToString::to_string).collect();
    let is_on_the_way = |line: u32| machine.trail.contains(&line);
    plumbing.not_executable =
        machine.obstacles.iter().find(|obstacle| !obstacle.is_missing && is_on_the_way(obstacle.line)).cloned();
    let own_file = machine.files.holding(invocation.line);
    let is_in_its_script = |obstacle: &&Obstacle| {
        machine.files.holding(obstacle.line).first_line == own_file.first_line
            && Language::by_name(path::name(&own_file.path)) == Some(Language::Shell)
    };
    plumbing.missing_scripts =
        machine.obstacles.iter().filter(|obstacle| obstacle.is_missing).filter(is_in_its_script).cloned().collect();
    if plumbing.sink == Sink::Variable && invocation.style != Style::Sdk {
        invocation.output = invocation.output.max(Output::Consumed);
    }
    invocation
}
