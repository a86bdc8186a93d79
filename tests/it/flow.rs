//! Scripts, against the programs that really run them.

mod differential;
mod edits;
mod gates;
mod grammar;
mod stub;
