//! What instructions in plain language ask for.

mod blocks;
mod callers;
mod context;
mod forks;
mod stance;

pub use callers::line_calling;
pub use context::reliances;
#[cfg(feature = "internals")]
pub use forks::candidates;
pub use forks::{ForkRequest, fork_requests};

/// A regular expression that is compiled on first use. It is matched against lower-case text, and
/// `\b` in it is an ASCII word boundary.
macro_rules! pattern {
    ($name:ident, $($alternative:expr),+ $(,)?) => {
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let source = [$($alternative),+].join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", r"[a-z0-9_]");
            regex::Regex::new(&source).expect("the pattern is valid")
        });
    };
}
use pattern;
