//! What a hook's command does when it is run: whether it can start, and how it can end.

use std::collections::BTreeSet;

use anyhow::Result;

use super::recogniser::Recogniser;
use super::starts::HookStart;
use super::walk::{self, Start};
use crate::base::cause::Place;
use crate::flow::{Cache, Ending, Machine, Value};
use crate::source::Snapshot;

pub struct HookRun {
    pub obstacles: Vec<Obstacle>,
    /// None if the command could not be followed.
    pub endings: Vec<HookEnding>,
    pub reads: BTreeSet<String>,
}

/// A script of the repository that is started and cannot run.
pub struct Obstacle {
    /// Of the command that starts it.
    pub place: Place,
    pub path: String,
    /// Otherwise it lacks its run bit.
    pub is_missing: bool,
}

pub struct HookEnding {
    pub place: Place,
    /// `None` where it cannot be known.
    pub status: Option<i64>,
    /// All that may have been written, on any path to here.
    pub stdout: String,
    pub stderr: String,
    /// A launch's answer has a say in whether it ends so.
    pub follows_answer: bool,
}

pub fn run(snapshot: &Snapshot, hook: &HookStart) -> Result<HookRun> {
    super::follow::on_a_deep_stack(|| {
        let (recogniser, cache) = (Recogniser::new(None, ""), Cache::default());
        let mut machine = Machine::new(snapshot, &cache, &recogniser);
        let outcome = walk::run(&Start::Hook(hook.clone()), &mut machine, &recogniser);
        let endings = |Ending { line, state }: &Ending| {
            let origin = state.control.union(&state.status.origin).union(&state.stdout.origin.decided());
            let ending = |status: &Value| HookEnding {
                place: machine.files.place(*line),
                status: status.as_number(),
                stdout: every_wording(&state.stdout),
                stderr: every_wording(&state.stderr),
                follows_answer: origin.is_watched(),
            };
            Vec::from_iter(state.status.settled().alternatives().iter().map(ending))
        };
        let endings = outcome.jobs.iter().flatten().filter(|_| machine.faults.is_empty()).flat_map(endings).collect();
        let obstacles = machine.obstacles.iter().map(|obstacle| Obstacle {
            place: machine.files.place(obstacle.line),
            path: obstacle.path.clone(),
            is_missing: obstacle.is_missing,
        });
        let run = HookRun { obstacles: obstacles.collect(), endings, reads: machine.reads };
        machine.error.map_or(Ok(run), Err)
    })
}

fn every_wording(text: &Value) -> String {
    if text.parts().next().is_some() { text.parts().map(every_wording).collect() } else { text.sketch().into_owned() }
}
