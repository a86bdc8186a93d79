//! Limits on work. Running out is a fault that is reported, and never another answer.

/// A unit is about a tenth of a microsecond.
const MAX_WORK: usize = 20_000_000;
const MAX_WORK_OF_ALL_RUNS: usize = 3 * MAX_WORK;
/// Of steps and expressions inside one another, through all calls and files.
const MAX_DEPTH: usize = 300;

pub const TOO_MUCH: &str = "it is too long or too deeply nested to follow";

#[derive(Default)]
pub struct Budget {
    work: usize,
    /// The work of earlier runs of the same start.
    earlier: usize,
    depth: usize,
    is_exhausted: bool,
}

impl Budget {
    pub fn work(&self) -> usize {
        self.earlier + self.work
    }

    /// For another run.
    pub fn renew(&mut self) {
        self.earlier += std::mem::take(&mut self.work);
        self.is_exhausted |= self.earlier > MAX_WORK_OF_ALL_RUNS;
    }

    pub fn left(&self) -> usize {
        MAX_WORK.saturating_sub(self.work)
    }

    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Says whether to go on.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        self.is_exhausted |= self.work > MAX_WORK;
        !self.is_exhausted
    }

    /// Says whether to go one level deeper. If so, [`Self::leave`] must follow.
    pub fn enter(&mut self) -> bool {
        self.is_exhausted |= self.depth == MAX_DEPTH;
        let may_go_on = self.spend(3);
        self.depth += usize::from(may_go_on);
        may_go_on
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}
