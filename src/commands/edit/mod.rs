//! `init` and `fix`. Both edit a snapshot, check the result, and only then write what differs.

pub mod ci_reviews;
pub mod closing_words;
pub mod code_owners;
mod deletions;
mod draft;
mod files;
pub mod fix;
mod forks_in_use;
pub mod init;
pub mod off_limits;
mod packages;
pub mod plan;
mod policy_file;
pub mod rewrite;
pub mod settings;
pub mod setup;
mod step_list;
mod verify_steps;
pub mod workflow;
