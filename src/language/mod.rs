//! What instructions in plain language ask for.

mod blocks;
pub mod calls;
mod commands;
mod context;
mod forks;
mod handing_on;
mod mention;
mod model;
pub mod roles;
mod stance;

use regex::Regex;

pub use commands::commands_to_run;
pub use context::{Reliance, first_reliance, may_need_its_caller, waits_for_user};
pub use forks::{ForkRequest, ForkRequests, fork_requests};
pub use handing_on::{also_edits, delegations, hands_on, is_beside_reviewing, self_reviews};

/// Unicode's own class of non-letters is slow to compile, and this one covers the nine languages.
const NOT_A_LETTER: &str = r"[^0-9A-Z_a-z\u{c0}-\u{7ff}\u{3040}-\u{d7af}]";

/// For lower-case text. `\b` and `\w` in it are ASCII.
fn compile(source: &str) -> Regex {
    let source = source.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z0-9_]").replace(r"\W", NOT_A_LETTER);
    Regex::new(&source).expect("the pattern is valid")
}

/// A regular expression of alternatives, compiled on first use.
macro_rules! pattern {
    ($name:ident, $($alternative:expr),+ $(,)?) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::language::compile(&[$($alternative),+].join("|")));
    };
}
use pattern;
