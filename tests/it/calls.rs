//! Calls in prose.
