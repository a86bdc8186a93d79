//! What several rules have in common.

pub mod fork_requests;
pub mod launches;
pub mod opening;
pub mod reliance;
pub mod self_review;
