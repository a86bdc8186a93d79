//! One file, by its path.

use anyhow::Result;

use super::blobs::Encoded;
use super::{Client, encode};

/// `None` if there is no such file. GitHub gives no bytes for one over 1 MB.
pub fn at(client: &Client, repository: &str, path: &str, revision: &str) -> Result<Option<Vec<u8>>> {
    let route = format!("/repos/{repository}/contents/{}?ref={}", encode(path), encode(revision));
    client.find::<Encoded>(&route)?.map(|file| file.decode()).transpose()
}
