//! Whether a launch can fail the job or the hook that starts it.

use super::trace;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    #[default]
    None,
    /// The job fails if Claude Code itself does.
    OnCrash,
    /// It fails on a bad verdict, and passes with none.
    OnRejection,
    /// It passes only on a good verdict.
    OnSilence,
}

#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub launch: usize,
    reads_verdict: bool,
    /// Which way it goes if the launch produces nothing.
    fails_on_silence: bool,
}

impl Check {
    pub fn gate(self) -> Gate {
        match (self.reads_verdict, self.fails_on_silence) {
            (true, true) => Gate::OnSilence,
            (true, false) => Gate::OnRejection,
            (false, true) => Gate::OnCrash,
            (false, false) => Gate::None,
        }
    }
}

/// How a command's exit status depends on launches.
#[derive(Clone, Debug, Default)]
pub struct Status(pub Vec<Check>);

impl Status {
    pub fn of_launch(launch: usize) -> Self {
        Self(vec![Check { launch, reads_verdict: false, fails_on_silence: true }])
    }

    /// Of a test that looks for something in `text`.
    pub fn of_test(text: &str) -> Self {
        Self(
            trace::outputs(text)
                .into_iter()
                .map(|launch| Check { launch, reads_verdict: true, fails_on_silence: true })
                .collect(),
        )
    }

    pub fn negated(self) -> Self {
        Self(self.0.into_iter().map(|check| Check { fails_on_silence: !check.fails_on_silence, ..check }).collect())
    }

    pub fn add(&mut self, other: Self) {
        // A long script tests the same few launches over and over.
        for check in other.0 {
            if !self.0.iter().any(|known| (known.launch, known.gate()) == (check.launch, check.gate())) {
                self.0.push(check);
            }
        }
    }

    /// `$?`, which stands for the verdicts that it depends on.
    pub fn as_text(&self) -> String {
        let verdicts = self.0.iter().filter(|check| check.reads_verdict).map(|check| trace::output_of(check.launch));
        trace::derived([&*verdicts.collect::<String>()])
    }
}
