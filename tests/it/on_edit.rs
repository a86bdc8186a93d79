//! The hook that speaks while Claude edits.
