//! A launch as the map and the rules see it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::history::Way;
use super::invocation::Style;
use super::kinds;
use super::needs::{Need, Requirement, State};
use super::verdict::Verdict;
use super::walk::Walk;
use crate::base::cause::Place;
use crate::claude::flags::{Flags, Word};
use crate::claude::session::Session;
use crate::claude::settings::Settings;
use crate::claude::version::Version;

pub struct Launch {
    /// Its index among the launches of its map.
    pub id: usize,
    /// Whether the policy names its file under `reviewers` or `workers`.
    pub is_declared_a_review: Option<bool>,
    pub place: Place,
    /// Tells apart two launches on one line.
    pub offset: usize,
    /// The first call on the way to it, if it is not in the file that is started.
    pub started_at: Option<Place>,
    /// The hook that starts it.
    pub hook: Option<Place>,
    pub style: Style,
    /// It is a further turn on an earlier launch's client.
    pub is_turn: bool,
    /// The source line, by which it is followed across an edit.
    pub source: String,
    pub args: Vec<Word>,
    /// The prompt on its command line.
    pub prompt: String,
    /// It is given a prompt, even if that cannot be read.
    pub has_prompt: bool,
    /// All that it is asked to do, on its input too.
    pub task: String,
    /// What it adds to the system prompt, and the files that its prompt attaches.
    pub instructions: String,
    pub session: Arc<Session>,
    pub version: Version,
    /// Its folder, if that is known and in the repository.
    pub dir: Option<String>,
    /// It may load more than `session` has: its folder or its flags cannot be known, or a step installs agents.
    pub may_load_more: bool,
    pub is_in_another_repository: bool,
    /// A CI job starts it.
    pub is_in_ci: bool,
    pub job: Option<Job>,
    pub verdict: Verdict,
    /// Progress messages or an early result would be taken for its answer.
    pub reads_output_early: bool,
    /// Those that its gate meets are there once that has been tried.
    pub needs: Vec<Need>,
    /// The seconds that its script gives it.
    pub time_limit: Option<u32>,
    pub past: Vec<Past>,
    /// `None` if it depends on more than its flags and the repository's files.
    pub rerun: Option<Rerun>,
    /// The walk that found it, and its index there.
    pub(super) walk: Arc<Walk>,
    pub(super) invocation: usize,
}

/// The GitHub job that a launch runs in.
pub struct Job {
    /// As GitHub shows its check: "PR review / review".
    pub title: String,
    pub id: String,
    /// Those of its workflow, its job, its step and its plugins.
    pub names: Vec<String>,
    pub runs_on: &'static str,
    /// Those of its workflow.
    pub events: BTreeSet<String>,
    pub is_on_pull_requests: bool,
    /// The `on` of a workflow that no event starts.
    pub only_on_demand: Option<Place>,
    /// It is allowed to change files, or to commit.
    pub may_edit: bool,
    /// Its step can do nothing else, as with Anthropic's security review.
    pub only_reviews: bool,
}

/// What it takes to start a launch's session without its script.
pub struct Rerun {
    pub flags: Flags,
    pub env: BTreeMap<String, Word>,
    pub settings: Option<Arc<Settings>>,
}

/// An earlier conversation that a launch is given.
#[derive(Clone)]
pub struct Past {
    pub way: Way,
    pub place: Place,
    pub is_guess: bool,
    /// The launches that made it, the latest first. Empty for a person's.
    pub turns: Vec<Turn>,
}

#[derive(Clone)]
pub struct Turn {
    pub place: Place,
    pub task: String,
    pub agent: Option<String>,
}

impl Launch {
    /// Where a person or CI sets it off.
    pub fn start(&self) -> &Place {
        self.started_at.as_ref().unwrap_or(&self.place)
    }

    /// CI or a hook sets it off, and not a person.
    pub fn is_automatic(&self) -> bool {
        self.is_in_ci
            || self.hook.is_some()
            || kinds::is_git_hook(&self.place.path)
            || self.started_at.as_ref().is_some_and(|start| kinds::is_among_hooks(&start.path))
    }

    /// The line that keeps it from ever running, on purpose.
    pub fn switched_off(&self) -> Option<&Place> {
        self.needs.iter().find(|need| need.requirement == Requirement::SwitchedOn).map(|need| &need.because.place)
    }

    /// Whether both are the same step of the action, with another pin of its version 1.
    pub fn differs_only_in_release(&self, other: &Self) -> bool {
        let words = |launch: &Self| Vec::from_iter(launch.args.iter().map(|word| word.text.clone()));
        self.style == Style::Action
            && self.source != other.source
            && self.version.has_forks()
            && other.version > self.version
            && words(self) == words(other)
    }

    /// Whether a later step checks that it happened. `None` outside a GitHub job.
    pub fn is_verified(&self) -> Option<bool> {
        self.needs.iter().find(|need| need.requirement == Requirement::Verified).map(|need| need.state == State::Met)
    }

    /// The `/name` that its prompt starts with.
    pub fn typed_command(&self) -> Option<&str> {
        let name = self.task.strip_prefix('/')?.split_whitespace().next()?;
        name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c)).then_some(name)
    }

    /// Its conversation, the latest turn first.
    pub(super) fn turns(&self) -> Vec<Turn> {
        let agent = self.session.main_agent.as_ref().map(|agent| agent.value.clone());
        let own = Turn { place: self.place.clone(), task: self.task.clone(), agent };
        let earlier = self.past.iter().filter(|past| past.way != Way::Piped).flat_map(|past| past.turns.clone());
        std::iter::once(own).chain(earlier).take(8).collect()
    }
}
