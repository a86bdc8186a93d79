//! One start of Claude Code, as a walk found it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ci::action_args::Arguments;
use super::ci::action_release::Release;
use super::gate::FailsBy;
use crate::ci::{JobRun, Step};
use crate::claude::flags::{Flags, Word};
use crate::claude::version::Version;
use crate::flow::{Disk, Obstacle, Origin, Sink};

/// How a launch is written, which decides how to advise on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Shell,
    /// A command that a program starts.
    Process,
    Action,
    Sdk,
    /// A reusable workflow in another repository.
    Remote,
}

/// What becomes of what a launch prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// Another command of the walk.
#[derive(Clone, Debug)]
pub struct Command {
    pub words: Vec<Word>,
    pub line: u32,
    /// `GH_TOKEN` or `GITHUB_TOKEN` is set for it.
    pub has_token: bool,
}

/// What a launch is connected to.
#[derive(Clone, Debug, Default)]
pub struct Plumbing {
    /// The runs of `git`, `gh` and `curl` whose output reaches its prompt or its input.
    pub fed_by: Vec<Command>,
    /// The files that were read for those and are not in the repository: the line, and the path.
    pub missing_inputs: Vec<(u32, String)>,
    /// Where its output goes first.
    pub sink: Sink,
    pub is_printed: bool,
    /// Something tests its output, or takes it apart.
    pub is_read: bool,
    /// The commands that are given its output, but for those that only filter it.
    pub read_by: Vec<Command>,
    /// The names of the files that hold its output at the end, such as `GITHUB_STEP_SUMMARY`.
    pub kept_in: BTreeSet<String>,
    /// The names of the keys and tokens that are set for it.
    pub credentials: Vec<String>,
    /// In seconds.
    pub time_limit: Option<u32>,
    /// A script on the way to it that is started by its path, and lacks its run bit.
    pub not_executable: Option<Obstacle>,
    /// The files that its own script has run or sourced by then, and that are not there.
    pub missing_scripts: Vec<Obstacle>,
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
    /// It is a further turn on the client that this earlier invocation opened.
    pub turn_after: Option<usize>,
    /// Where its prompt and its input came from, and the id of the session that it resumes.
    pub input: Origin,
    pub resumed: Origin,

    // The walk fills in the rest.
    /// Tells apart two launches on one line.
    pub offset: usize,
    /// The lines of the calls that lead here from the start.
    pub trail: Vec<u32>,
    pub disk: Disk,
    /// What an earlier command wrote to each file that an argument names.
    pub written_arguments: BTreeMap<String, Word>,
    pub plumbing: Plumbing,
    /// A test on the way to it has a `PATH` of its own.
    pub may_be_a_stub: bool,
    /// It is in a GitLab job that an ordinary change does not start.
    pub is_on_demand: bool,
    /// The first invocation of its CI job, before which the machine has no sessions.
    pub first_of_job: Option<usize>,
    /// An event starts its file, even if another file calls it too.
    pub is_triggered: bool,
    pub ci: Option<CiStep>,
    /// The line of a `when: never`, or of the `exit` or the test that keeps every run from it.
    pub switched_off: Option<u32>,
    pub fails_by: FailsBy,
    /// The line that throws away a failure.
    pub swallowed_by: Option<u32>,
}

impl Invocation {
    /// Whether both are run with the same options, in the same surroundings.
    pub fn differs_only_in_prompt(&self, other: &Self) -> bool {
        let options = |invocation: &Self| {
            let prompt = Flags::parse(&invocation.args).prompt;
            Vec::from_iter(
                invocation.args.iter().map(|word| word.text.clone()).filter(|text| text.trim() != prompt.trim()),
            )
        };
        (&self.cwd.text, &self.env) == (&other.cwd.text, &other.env) && options(self) == options(other)
    }
}
