//! What surrounds a running Claude Code session. The hook writes it down, and `delegations` reads it.

pub mod manifest;
pub mod messages;
pub mod surroundings;
