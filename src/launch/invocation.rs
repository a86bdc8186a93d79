//! One start of Claude Code, as a walk found it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ci::action_args::Arguments;
use super::ci::action_release::Release;
use super::disk::Disk;
use super::gate::Gate;
use crate::ci::{JobRun, Step};
use crate::claude::flags::{Flags, Word};
use crate::claude::version::Version;

/// How a launch is written, which decides how to advise on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Shell,
    /// A command that a program or PowerShell starts.
    Process,
    Action,
    Sdk,
    /// A reusable workflow in another repository.
    Remote,
}

/// What becomes of what a launch prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Output {
    #[default]
    Shown,
    Consumed,
    FirstResultTaken,
}

/// Something written to close forks that the launch never gets.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub line: u32,
    pub reason: &'static str,
    pub advice: &'static str,
}

/// A step that uses one of Anthropic's actions.
#[derive(Clone, Debug)]
pub struct ActionUse {
    pub release: Release,
    pub arguments: Arguments,
}

/// The step of a GitHub job that it starts in.
#[derive(Clone, Debug)]
pub struct CiStep {
    pub job: Arc<JobRun>,
    pub index: usize,
}

impl CiStep {
    pub fn step(&self) -> &Step {
        &self.job.steps[self.index]
    }

    pub fn earlier(&self) -> impl Iterator<Item = &Step> + Clone {
        self.job.steps[..self.index].iter().filter(|step| step.switched_off_by().is_none())
    }

    pub fn later(&self) -> impl Iterator<Item = &Step> + Clone {
        self.job.steps[self.index + 1..].iter().filter(|step| step.switched_off_by().is_none())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub line: u32,
    pub style: Style,
    pub args: Vec<Word>,
    pub stdin: Option<Word>,
    pub env: BTreeMap<String, Word>,
    /// The environment holds entries that cannot be known.
    pub env_unknown: bool,
    /// Absolute.
    pub cwd: Word,
    pub version: Option<Version>,
    pub user_settings: Vec<Word>,
    pub output: Output,
    pub mistake: Option<Mistake>,
    pub action: Option<ActionUse>,
    /// The line that passes the job without it, for want of a key or of the program.
    pub skipped_by: Option<u32>,
    /// It is a further turn on the client that this earlier invocation opened.
    pub turn_after: Option<usize>,

    // The walk fills in the rest.
    /// Tells apart two launches on one line.
    pub offset: usize,
    /// The lines of the calls that lead here from the start.
    pub trail: Vec<u32>,
    pub disk: Option<Arc<Disk>>,
    /// The first invocation of its CI job, before which the machine has no sessions.
    pub first_of_job: Option<usize>,
    /// An event starts its file, even if another file calls it too.
    pub is_triggered: bool,
    pub ci: Option<CiStep>,
    /// The line of a `when: never`, or of an `exit` just before it.
    pub switched_off: Option<u32>,
    pub gate: Gate,
    /// The line that throws away a failure.
    pub swallowed_by: Option<u32>,
}

impl Invocation {
    pub fn prompt(&self) -> (String, Option<&str>) {
        (Flags::parse(&self.args).prompt, self.stdin.as_ref().map(|stdin| &*stdin.text))
    }

    /// Whether both are the same command, reached the same way and run in the same surroundings.
    pub fn differs_only_in_prompt(&self, other: &Self) -> bool {
        let options = |invocation: &Self| {
            let prompt = invocation.prompt().0;
            Vec::from_iter(invocation.args.iter().map(|word| word.text.clone()).filter(|text| *text != prompt))
        };
        (self.line, self.offset, &self.trail, self.first_of_job)
            == (other.line, other.offset, &other.trail, other.first_of_job)
            && (&self.cwd.text, &self.env) == (&other.cwd.text, &other.env)
            && options(self) == options(other)
    }
}
