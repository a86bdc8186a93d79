//! GitHub: reading commits from it, and writing reviews and check runs to it.

mod activity;
pub mod approval;
mod blobs;
pub mod central;
mod client;
pub mod contents;
mod endpoint;
mod error;
pub mod event;
mod history;
pub mod hunks;
pub mod judge;
mod listings;
mod marker;
pub mod organisation;
pub mod posts;
pub mod pull;
pub mod reruns;
pub mod review;
pub mod trees;

pub use client::{Client, Credential, encode};
pub use endpoint::{Endpoint, runtime};
pub use error::ApiError;
