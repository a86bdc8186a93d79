//! Scripts, against the programs that really run them.

mod edits;
mod stub;
