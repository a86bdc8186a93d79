//! The few types and helpers that every stage shares.

pub mod cause;
pub mod edit;
pub mod finding;
pub mod release;
pub mod rule;
pub mod signals;
pub mod variables;
pub mod wording;
