//! A launch as the map and the rules see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::gate::Gate;
use super::history::Way;
use super::invocation::Style;
use super::verdict::Verdict;
use crate::base::cause::{Cause, Place};
use crate::claude::flags::{Flags, Word};
use crate::claude::session::Session;
use crate::claude::settings::Settings;
use crate::claude::version::Version;

pub struct Launch {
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
    /// The `on` of a workflow that no event starts.
    pub only_on_demand: Option<Place>,
    pub verdict: Verdict,
    /// Progress messages or an early result would be taken for its answer.
    pub reads_output_early: bool,
    pub switched_off: Option<Place>,
    pub gate: Gate,
    pub swallowed_by: Option<Place>,
    /// The line that passes the job without it, for want of a key or of the program.
    pub skipped_by: Option<Place>,
    pub undelivered: Option<Cause>,
    pub past: Vec<Past>,
    /// `None` if it depends on more than its flags and the repository's files.
    pub rerun: Option<Rerun>,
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
            || self
                .started_at
                .as_ref()
                .is_some_and(|start| start.path.contains("hooks/") || start.path.contains(".husky/"))
    }

    /// It is written in a hook's own command, and so inside a JSON string.
    pub fn is_in_a_hooks_command(&self) -> bool {
        self.hook.as_ref() == Some(&self.place)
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
