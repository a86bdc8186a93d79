//! GitHub: reading commits from it, and writing reviews and check runs to it.

pub mod approval;
mod blobs;
pub mod central;
mod client;
pub mod event;
mod hunks;
pub mod judge;
mod marker;
pub mod pull;
pub mod review;
pub mod trees;

pub use client::{ApiError, Client, Credential, Endpoint, encode, runtime};
