//! The few types and helpers that every stage shares.

pub mod catalog;
pub mod cause;
pub mod finding;
pub mod parallel;
pub mod signals;
pub mod variables;
pub mod wording;
