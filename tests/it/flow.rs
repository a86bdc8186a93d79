//! The interpreter against real ones.
