//! What one file holds, and how much work may still go into finding out.

use super::Invocation;

pub const TOO_MUCH: &str = "it is too long or too deeply nested to follow";
/// A unit is about the work of copying one variable, or one byte of a word.
const MAX_WORK: usize = 6_000_000;
const WORK_OF_A_NODE: usize = 10;
const MAX_DEPTH: usize = 150;

#[derive(Default)]
pub struct Script {
    pub invocations: Vec<Invocation>,
    /// The line and the reason, if part of it could not be read.
    pub fault: Option<(u32, String)>,
    work: usize,
    depth: usize,
}

impl Script {
    pub(super) fn fail(&mut self, line: u32, why: impl Into<String>) {
        self.fault.get_or_insert_with(|| (line, why.into()));
    }

    /// Counts work, and says whether to go on.
    pub(super) fn spend(&mut self, line: u32, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            self.fail(line, TOO_MUCH);
        }
        self.work <= MAX_WORK
    }

    /// Whether a walk may go one level deeper. If so, `leave` must follow.
    pub(super) fn enter(&mut self, line: u32) -> bool {
        if self.depth == MAX_DEPTH {
            self.fail(line, TOO_MUCH);
            return false;
        }
        let may_go_on = self.spend(line, WORK_OF_A_NODE);
        self.depth += usize::from(may_go_on);
        may_go_on
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Whether there is plenty left for work that can be done without.
    pub(super) fn has_room(&self) -> bool {
        self.work < MAX_WORK / 3 && self.depth < MAX_DEPTH / 2
    }
}
