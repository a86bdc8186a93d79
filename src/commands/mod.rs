//! The doors onto the pipeline.

mod action;
mod bot;
pub mod cli;
pub mod delegations;
mod edit;
mod fleet;
mod hook;
mod prove;
mod replay;
mod rollout;
mod running;
pub mod verify;
