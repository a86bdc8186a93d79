//! Tests of the real binary. Those marked `ignore` need something installed, and `.ci/run` runs them.

mod action;
mod approvals;
mod bot;
mod bot_chaos;
mod cases;
mod cli;
mod container;
mod delegations;
mod editing;
mod faults;
mod fleet;
mod generator;
mod hook;
mod limits;
mod loosening;
mod manual;
mod native;
mod on_disk;
mod policy;
mod properties;
mod prove;
mod real_claude;
mod release;
mod released;
mod review;
mod support;
