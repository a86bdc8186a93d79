//! Whether a launch can fail the job or the hook that starts it. This is found by running the steps again, with the
//! launch saying nothing or failing.

use crate::flow::{Ending, Label, Origin, Shape, Value};

/// The status with which a hook blocks, and the decisions that it may print instead.
const BLOCKING_STATUS: i64 = 2;
const BLOCKING_DECISIONS: [&str; 2] = ["\"block\"", "\"deny\""];

/// What of a launch may fail its job. One walk shows that much.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FailsBy {
    #[default]
    Nothing,
    Status,
    Verdict,
    /// Its answer goes where it is not followed, such as to a function in another file.
    Unseen,
}

/// What the trials of one launch show.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    pub strength: Strength,
    /// It stops an empty answer, and lets an error through.
    pub passes_on_crash: bool,
    /// The line that passes the job without it, for want of a key or of the program.
    pub skipped_by: Option<u32>,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    None,
    /// The job fails if Claude Code itself does.
    OnCrash,
    /// It fails on a bad verdict, and passes with none.
    OnRejection,
    /// It passes only on a good verdict.
    OnSilence,
}

/// How one launch behaves in a run that tries a gate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trial {
    /// It succeeds, and says nothing.
    Silent,
    Crashes,
    /// There is no key, and no program. This holds for all launches at once.
    CannotStart,
}

/// The ways in which each job of a run ends. A script or a hook is one job.
#[derive(Default)]
pub struct Outcome {
    pub jobs: Vec<Vec<Ending>>,
    pub is_of_a_hook: bool,
}

/// What one ending does to its job.
struct Effect {
    may_fail: bool,
    may_pass: bool,
    /// Of all that is undecided on the way to it.
    origin: Origin,
}

impl Outcome {
    fn effect(&self, Ending { state, .. }: &Ending) -> Effect {
        let status = state.status.settled();
        let is_failure = |status: &Value| {
            status.as_number().map(|code| if self.is_of_a_hook { code == BLOCKING_STATUS } else { code != 0 })
        };
        let mut effect = Effect {
            may_fail: status
                .alternatives()
                .iter()
                .any(|status| is_failure(status).unwrap_or(status.origin.is_watched())),
            may_pass: status.alternatives().iter().any(|status| is_failure(status) != Some(true)),
            origin: if status.as_number().is_some() {
                state.control.clone()
            } else {
                state.control.union(&status.origin)
            },
        };
        let blocks = |printed: &Value| BLOCKING_DECISIONS.iter().any(|decision| printed.sketch().contains(decision));
        let printed = state.stdout.expanded(64).filter(|_| self.is_of_a_hook).unwrap_or_default();
        if printed.iter().any(blocks) {
            let undecided = state.stdout.pieces().iter().filter(|piece| matches!(piece.shape, Shape::OneOf(_)));
            effect.origin = undecided.fold(effect.origin, |origin, piece| origin.union(&piece.origin));
            (effect.may_fail, effect.may_pass) = (true, effect.may_pass && !printed.iter().all(blocks));
        }
        effect
    }

    /// Whether every job can pass after the launch. One that rests on a test that cannot be worked out is not known to.
    pub fn may_pass(&self, launch: usize) -> bool {
        let is_free =
            |effect: Effect| effect.may_pass && !verdicts(launch).iter().any(|label| effect.origin.has(*label));
        self.jobs.iter().flatten().any(|ending| ending.state.is_focused)
            && self.jobs.iter().all(|endings| {
                let mut focused = endings.iter().filter(|ending| ending.state.is_focused).peekable();
                focused.peek().is_none() || focused.any(|ending| is_free(self.effect(ending)))
            })
    }

    pub fn fails_by(&self, launch: usize) -> FailsBy {
        let effects = self.jobs.iter().flatten().map(|ending| self.effect(ending));
        let causes = Vec::from_iter(effects.filter(|effect| effect.may_fail).map(|effect| effect.origin));
        let by_verdict =
            Vec::from_iter(causes.iter().filter(|cause| verdicts(launch).iter().any(|label| cause.has(*label))));
        match by_verdict[..] {
            [] if causes.iter().any(|cause| cause.has(Label::Status(launch))) => FailsBy::Status,
            [] => FailsBy::Nothing,
            _ if by_verdict.iter().all(|cause| cause.has(Label::Unseen)) => FailsBy::Unseen,
            _ => FailsBy::Verdict,
        }
    }
}

impl FailsBy {
    /// `passes` runs the steps again, and says whether the job can pass.
    pub fn strength(self, mut passes: impl FnMut(Trial) -> bool) -> Strength {
        match self {
            Self::Nothing | Self::Unseen => Strength::None,
            Self::Status if passes(Trial::Crashes) => Strength::None,
            Self::Status => Strength::OnCrash,
            Self::Verdict if passes(Trial::Silent) => Strength::OnRejection,
            Self::Verdict => Strength::OnSilence,
        }
    }
}

fn verdicts(launch: usize) -> [Label; 2] {
    [Label::Output(launch), Label::Decision(launch)]
}
